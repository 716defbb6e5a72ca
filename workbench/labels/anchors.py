"""Fingerprints, by which a label finds its step again however a reader numbers the steps."""

import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from workbench.corpus import Corpus, Step, derived, run_records
from workbench.errors import WorkbenchError
from workbench.labels.events import Event


class Anchor(NamedTuple):
    """A step's fingerprint, which of the run's steps with that fingerprint it is, and their number."""

    fingerprint: str
    occurrence: int
    occurrences: int

    def as_text(self, step: int) -> str:
        """One cell of an export, which a spreadsheet leaves alone: ``3fa9…:0/1@12``."""
        return f"{self.fingerprint}:{self.occurrence}/{self.occurrences}@{step}"

    @classmethod
    def from_text(cls, text: str) -> tuple["Anchor", int]:
        """The anchor, and the number that its step had."""
        parts = re.fullmatch(r"([0-9a-f]{16}):([0-9]{1,9})/([0-9]{1,9})@([0-9]{1,9})", text.lower())
        if not parts or int(parts[2]) >= int(parts[3]):
            raise WorkbenchError(f"Its fingerprint {text!r} is not as it was exported. Empty that cell.")
        return cls(parts[1], int(parts[2]), int(parts[3])), int(parts[4])


class RunAnchors:
    """The fingerprints of one run's steps."""

    def __init__(self, steps: Iterable[Step]) -> None:
        self._fingerprints = [fingerprint(step) for step in steps]
        self._steps: dict[str | None, list[int]] = {}
        for number, digest in enumerate(self._fingerprints):
            self._steps.setdefault(digest, []).append(number)

    def __len__(self) -> int:
        return len(self._fingerprints)

    def of(self, step: int) -> Anchor:
        alike = self._steps[self._fingerprints[step]]
        return Anchor(self._fingerprints[step], alike.index(step), len(alike))

    def find(self, label: Event) -> int | None:
        """The number that the label's step has now, or None if that cannot be told."""
        alike = self._steps.get(label.fingerprint, [])
        if len(alike) < label.occurrences:
            return None  # One of the identical steps is gone, and it may be this one.
        step = alike[label.occurrence]
        # More identical steps than before are harmless only if the log grew at its end.
        return step if len(alike) == label.occurrences or step == label.step else None


def fingerprint(step: Step) -> str:
    """Kind, tool, and arguments or text. Stored labels depend on this staying exactly as it is."""
    content = " ".join((step.text or "").split())
    if step.kind == "tool":
        content = step.args or "{}"
        with suppress(ValueError, RecursionError):
            content = json.dumps(json.loads(content), sort_keys=True)
    return hashlib.sha256(json.dumps([step.kind, step.tool, content]).encode()).hexdigest()[:16]


def anchors_of(corpus: Corpus, run_ids: Iterable[str]) -> dict[str, RunAnchors]:
    """Anchors by run id, covering those of ``run_ids`` that are in the corpus. Computed once a run."""
    known: dict[str, RunAnchors] = derived(corpus, "label anchors", dict)
    present = run_ids_of(corpus)
    if wanted := [run_id for run_id in dict.fromkeys(run_ids) if run_id not in known and run_id in present]:
        for batch in corpus.filter(wanted).batches():
            known.update({run.run_id: RunAnchors(run.steps) for run in run_records(batch)})
    return known


def run_ids_of(corpus: Corpus) -> frozenset[str]:
    return derived(corpus, "run ids", lambda: frozenset(corpus.runs["run_id"].tolist()))


def locate(label: Event, anchors: RunAnchors | None) -> tuple[int | None, str]:
    """The label's step now, and its status: ok, moved or orphaned."""
    if anchors is None:
        return None, "orphaned"
    if label.step is None:
        return None, "ok"
    step = anchors.find(label)
    return step, "orphaned" if step is None else "ok" if step == label.step else "moved"
