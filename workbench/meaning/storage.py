"""The file of a saved behaviour. It holds hashes of terms and their weights, and no text of any run."""

from pathlib import Path
from typing import Any

import numpy as np

from workbench.documents import fields_of, read_json
from workbench.errors import WorkbenchError
from workbench.meaning.classifier import Classifier
from workbench.meaning.vectors import Weights
from workbench.redaction.secrets import redact_secrets

_KEYS = ("kind", "name", "description", "accuracy", *Classifier._fields)


def content_of(
    name: str, description: str, accuracy: tuple[int, int], classifier: Classifier
) -> dict[str, Any]:
    about = {
        "kind": "behavior",
        "name": name,
        "description": redact_secrets(description),
        "accuracy": accuracy,
    }
    return (
        about
        | classifier._asdict()
        | {"phrase": _as_text(classifier.phrase), "words": _as_text(classifier.words)}
    )


def read_behavior(path: Path) -> tuple[str, str, tuple[int, int], Classifier]:
    """The arguments of :func:`content_of`."""
    content = read_json(path)
    if not isinstance(content, dict) or content.get("kind") != "behavior":
        raise WorkbenchError(f"{path} is not a saved behaviour. Give a file that Behavior.save wrote.")
    fields = fields_of(content, _KEYS, path)
    try:
        answers, right = map(int, fields["accuracy"])
        phrase, words = (_from_text(fields.get(name, "")) for name in ("phrase", "words"))
        numbers = float(fields["phrase_weight"]), float(fields["bias"])
        sides = tuple(fields["sides"])
        if not np.isfinite(np.r_[numbers, phrase.values, words.values]).all():
            raise ValueError("a weight is not a number")
        if not sides or not {"agent", "user"}.issuperset(sides):
            raise ValueError("its sides are not agent or user")
        return (
            fields["name"],
            fields.get("description", ""),
            (answers, right),
            Classifier(phrase, words, *numbers, sides),
        )
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise WorkbenchError(f"{path} is damaged: {cause}. Fit the behaviour and save it again.") from None


def _as_text(weights: Weights) -> str:
    return " ".join(
        f"{term:x}:{value:.4f}"
        for term, value in zip(weights.terms.tolist(), weights.values.tolist(), strict=True)
    )


def _from_text(text: str) -> Weights:
    pairs = [each.split(":") for each in text.split()]
    terms = np.array([int(term, 16) for term, _ in pairs], np.uint32)
    return Weights(terms, np.array([float(value) for _, value in pairs], np.float32))
