"""``Behavior``: a detector that a user teaches by example."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from workbench.arguments import BehaviorsLike
from workbench.corpus import Corpus
from workbench.corpus.corpus import corpus_of
from workbench.detectors.observation import Observation, ObservationType
from workbench.documents import read_json, write_document
from workbench.errors import WorkbenchError
from workbench.files import local_path
from workbench.intervals import share_interval, task_codes
from workbench.meaning.search import search
from workbench.meaning.terms import WIDTH
from workbench.meaning.vectors import step_vectors
from workbench.trace.trace import Trace


class Accuracy(NamedTuple):
    """Of the ``answers`` that were predicted before they were learnt from, how many were ``right``."""

    answers: int
    right: int


class Behavior:
    """Something that agents do, taught by answering yes or no about steps.

    Parameters
    ----------
    name : str
        What findings and tables call it.
    description : str
        A phrase to start from, as for :func:`search`.

    Attributes
    ----------
    accuracy_ : named tuple
        Of the ``answers`` that it predicted before learning from them, how many it got ``right``.
    """

    def __init__(self, name: str, description: str = "") -> None:
        self.name, self.description = name, description
        self._weights: Any = None
        self._bias = 0.0
        self.accuracy_ = Accuracy(0, 0)

    def fit(self, corpus: Corpus, examples: pd.DataFrame) -> Self:
        """Learn from answers.

        Parameters
        ----------
        corpus : Corpus
            The runs.
        examples : DataFrame
            ``run_id``, ``step`` and ``present``, in the order of answering.

        Returns
        -------
        Behavior
            Itself.
        """
        from sklearn.linear_model import LogisticRegression

        vectors = step_vectors(corpus)
        rows, present = vectors.rows_of(examples), examples["present"].to_numpy(bool)
        if not present.any():
            raise WorkbenchError(f"{self.name} has no positive example. Answer yes for at least one step.")
        others = np.random.default_rng(0).integers(len(vectors.steps), size=100)
        terms = vectors.terms[np.r_[rows, others]]
        used = np.unique(terms.indices)
        features = terms[:, used].multiply(vectors.rarity[used] / 10).tocsr()
        model = LogisticRegression(C=3).fit(features, np.r_[present, [False] * len(others)])
        self._weights, self._bias = np.zeros(WIDTH), float(model.intercept_[0])
        self._weights[used] = model.coef_[0] * vectors.rarity[used] / 10
        return self

    def predict(self, corpus: Corpus) -> pd.DataFrame:
        """Score every step that it could apply to.

        Parameters
        ----------
        corpus : Corpus
            Any runs.

        Returns
        -------
        DataFrame
            ``run_id``, ``step``, ``score`` (0 to 1), ``present`` and ``sentence``.
        """
        if self._weights is None:
            raise WorkbenchError(f"{self.name} has not been taught. Call fit with some examples first.")
        vectors = step_vectors(corpus)
        scores = expit(vectors.terms @ self._weights + self._bias)
        best = vectors.best_sentences(np.arange(len(scores)), vectors.sentence_terms @ self._weights)
        return vectors.steps[["run_id", "step"]].assign(
            score=scores, present=scores >= 0.5, sentence=pd.arrays.ArrowExtensionArray(best)
        )

    def questions(self, corpus: Corpus, *, n: int = 10, answered: pd.DataFrame | None = None) -> pd.DataFrame:
        """The steps to ask about next.

        Parameters
        ----------
        corpus : Corpus
            The runs.
        n : int
            How many.
        answered : DataFrame, optional
            The answers so far, which are not asked again.

        Returns
        -------
        DataFrame
            ``run_id``, ``step``, ``sentence`` and ``purpose`` ("learn" or "audit").
        """
        if self._weights is None:
            found = search(corpus, self.description or self.name, top=None)
        else:
            found = self.predict(corpus).sort_values("score", ascending=False, kind="stable")
        if answered is not None and len(answered):
            done = set(zip(answered["run_id"], answered["step"], strict=True))
            found = found[[each not in done for each in zip(found["run_id"], found["step"], strict=True)]]
        found = found.drop_duplicates("sentence").head(n)
        return found[["run_id", "step", "sentence"]].assign(purpose="learn").reset_index(drop=True)

    def rate(self, corpus: Corpus, by: str | None = None) -> pd.DataFrame:
        """The share of runs that show it.

        Parameters
        ----------
        corpus : Corpus
            Any runs.
        by : str, optional
            A column of ``runs``, for a row per value.

        Returns
        -------
        DataFrame
            ``runs``, ``flagged``, ``audited``, and ``share``, ``share_failed`` and ``share_passed``, each
            with a 95% interval (``_low``, ``_high``).
        """
        found = self.predict(corpus)
        runs = corpus.runs.assign(flagged=corpus.runs["run_id"].isin(found.loc[found["present"], "run_id"]))
        rows = []
        for value, own in runs.groupby(by, dropna=False) if by else [(None, runs)]:
            row = ({by: value} if by else {}) | {
                "runs": len(own),
                "flagged": own["flagged"].sum(),
                "audited": 0,
            }
            sides = {"": own} | {
                name: own[own["success"].isin([verdict])]
                for name, verdict in (("_failed", False), ("_passed", True))
            }
            for name, side in sides.items():
                estimate = share_interval(side["flagged"], task_codes(side))
                row |= dict(
                    zip((f"share{name}{end}" for end in ("", "_low", "_high")), estimate, strict=True)
                )
            rows.append(row)
        return pd.DataFrame(rows)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a small JSON file, for ``behaviors=`` or :meth:`load`.

        Parameters
        ----------
        path : path
            The file, ending in ``.json``.
        """
        write_document(local_path(path), self._content())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what :meth:`save` wrote.

        Parameters
        ----------
        path : path
            The file.

        Returns
        -------
        Behavior
        """
        content = read_json(local_path(path))
        behavior = cls(content["name"], content["description"])
        behavior._weights, behavior._bias = np.zeros(WIDTH), content["bias"]
        behavior._weights[content["terms"]] = content["weights"]
        return behavior

    def _content(self) -> dict[str, Any]:
        used = np.flatnonzero(self._weights)
        about = {"name": self.name, "description": self.description, "bias": self._bias}
        return about | {"terms": used.tolist(), "weights": self._weights[used].tolist()}


def read_behaviors(given: BehaviorsLike | None) -> list[Behavior]:
    """What ``behaviors=`` stands for: a Behavior, a file, a folder of them, or a list of these."""
    if given is None or isinstance(given, Behavior):
        return [given] if given else []
    if isinstance(given, str | os.PathLike):
        path = Path(given)
        return [Behavior.load(each) for each in (sorted(path.glob("*.json")) if path.is_dir() else [path])]
    return [behavior for each in given for behavior in read_behaviors(each)]


def fingerprint(behavior: Behavior) -> str:
    return json.dumps(behavior._content())


def shown_steps(behavior: Behavior, traces: list[Trace]) -> Iterator[tuple[Trace, Observation]]:
    known = ObservationType(behavior.name, "behavior", behavior.name.replace("_", " ").capitalize(), 0.5)
    found, by_id = (
        behavior.predict(corpus_of([each.run for each in traces])),
        {t.run.run_id: t for t in traces},
    )
    for row in found[found["present"]].itertuples():
        yield by_id[row.run_id], known.at(row.step, f"{known.title}.", quote=row.sentence)
