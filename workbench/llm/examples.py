"""Labelled failures as worked examples, after CORRECT."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from workbench.corpus import Corpus, Run, iter_runs
from workbench.detectors.policy import task_of
from workbench.diagnosis.inputs import labelled_mistakes, rows_by_run
from workbench.errors import WorkbenchError
from workbench.labels.sources import LabelSource, labels_frame
from workbench.llm.calls import Caller
from workbench.llm.transcript import indent
from workbench.trace.quoting import shortened

_EXCERPT_BYTES = 1500
_COMPARED_PER_STEP = 300


class _LabelledFailure(NamedTuple):
    run: Run
    step: int
    category: str | None
    note: str | None


class Examples:
    """Finds the labelled failures that read most like a run, by TF-IDF, among other tasks only."""

    def __init__(self, corpus: Corpus, labels: LabelSource, k: int) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer  # Slow to load.

        self.corpus, self._k = corpus, k
        self._examples = list(_labelled(corpus, labels))
        if not self._examples:
            raise WorkbenchError(
                "The examples hold no critical label for these runs, other than a model's. "
                "If they are labels of other runs, give those as example_runs=."
            )
        self.notes = [example.note for example in self._examples if example.note]
        self._words = TfidfVectorizer(sublinear_tf=True)
        self._vectors = self._words.fit_transform(_wording(example.run) for example in self._examples)

    def text_for(self, run: Run, caller: Caller) -> str:
        likeness = (self._vectors @ self._words.transform([_wording(run)]).T).toarray().ravel()
        nearest = (self._examples[position] for position in np.argsort(-likeness, kind="stable"))
        others = [example for example in nearest if not _same_task(example.run, run)]
        return "\n".join(_shown(n, example, caller) for n, example in enumerate(others[: self._k], 1))


def excerpt_around(run: Run, step: int, caller: Caller, *, room: int = _EXCERPT_BYTES) -> str:
    """A run's task, and a step with those next to it, indented so as not to pass for the run on trial."""
    steps = caller.transcript(run).excerpt(room, [step], first=max(step - 2, 0), last=step + 1)
    task = f"Task: {shortened(caller.clean(run.task), 300)}\n" if run.task else ""
    return indent(task + steps.text)


def _labelled(corpus: Corpus, labels: LabelSource) -> Iterator[_LabelledFailure]:
    frame = labels_frame(corpus, labels)
    frame = frame[~frame["origin"].isin(["model"])]
    mistakes, rows = labelled_mistakes(corpus, frame), rows_by_run(corpus, frame, "examples")
    for run in iter_runs(corpus.filter(sorted(mistakes))):
        critical = next(mistake for mistake in mistakes[run.run_id] if mistake.critical)
        notes = (r["note"] for r in rows[run.run_id] if r.get("step") == critical.step and r.get("note"))
        yield _LabelledFailure(run, critical.step, critical.category, next(notes, None))


def _same_task(one: Run, other: Run) -> bool:
    return (
        one.run_id == other.run_id
        or task_of(one) == task_of(other)
        or bool(one.task) & (one.task == other.task)
    )


def _wording(run: Run) -> str:
    said = (
        f"{s.kind} {s.tool or s.text or ''}"[:_COMPARED_PER_STEP] for s in run.steps if s.kind != "system"
    )
    return " ".join(["task", run.task or "", *said])


def _shown(number: int, example: _LabelledFailure, caller: Caller) -> str:
    excerpt = excerpt_around(example.run, example.step, caller)
    said = shortened(caller.clean(" ".join(str(part) for part in example[2:] if part)), 400)
    return f"Example {number}:\n{excerpt}\n  Its critical step is {example.step}. {said}".rstrip()
