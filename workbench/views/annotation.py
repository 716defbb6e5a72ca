"""The annotator's screen: their queue, one run, and its labels."""

import os
import threading
from typing import Any

import pandas as pd

from workbench.arguments import RulesLike
from workbench.corpus import Corpus
from workbench.corpus.frames import rows_in
from workbench.errors import WorkbenchError
from workbench.labels import LabelStore, Taxonomy
from workbench.phrasing import counted
from workbench.study.session import Session
from workbench.study.study import Study
from workbench.views.advice import Advice
from workbench.views.annotation_advice import LearningAdvice
from workbench.views.labelling import Labelling
from workbench.views.panel import Answers, Panel, Position, Screen
from workbench.views.rows import Row
from workbench.views.run_pages import RunPages
from workbench.views.run_queue import RunQueue

_HEADINGS = {
    "priority": "Queue · by priority",
    "patterns": "Queue · over patterns",
    "uncertainty": "Queue · by uncertainty",
    "random": "Queue · at random",
}


def annotate(
    corpus: Corpus,
    labels: str | os.PathLike[str] | LabelStore = "labels/",
    *,
    annotator: str,
    mode: str | None = None,
    order: str | None = None,
    taxonomy: Taxonomy | str | os.PathLike[str] | None = None,
    seed: int | None = None,
    suspects: pd.DataFrame | None = None,
    rules: RulesLike | None = None,
    use_reference: bool = True,
) -> "Annotation":
    """Label a queue of runs, from where this annotator left off.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    labels : path or LabelStore
        Its study file, from :meth:`Study.create`, gives the queue. With none, that is every run that did not
        pass; they are blind if the folder is new and a study lies beside it.
    annotator : str
        Who is labelling, as the study file spells it.
    mode : {"blind", "assisted"}, optional
        By default as the study says. Of a blind run the browser gets no suggestion, finding or label of
        anyone else's. An assisted one opens at its top suspect.
    order, taxonomy, seed : optional
        As in :meth:`Study.create`, for a folder with no study file.
    suspects : DataFrame, optional
        Shown in place of the localizer's, which is otherwise refitted as runs are done.
    rules, use_reference
        As in :func:`workbench.detect`.

    Returns
    -------
    Annotation
        The screen.

    Examples
    --------
    >>> wb.annotate(corpus, "labels/", annotator="annotator-1")
    """
    session = Session(Study(corpus, labels, order=order, taxonomy=taxonomy, seed=seed), annotator, mode=mode)
    return Annotation(session, LearningAdvice(session, suspects, rules=rules, use_reference=use_reference))


class Annotation(Screen, Position):
    """What :func:`annotate` returns.

    Attributes
    ----------
    run_id, step
        The open run and its current step. Both can be set, observed and linked.
    study : Study
    labels : LabelStore
    """

    def __init__(self, session: Session, advice: LearningAdvice) -> None:
        self.study, self.labels = session.study, session.study.store
        self._session, self._advice = session, advice
        corpus = session.study.corpus
        self._labelling = Labelling(
            corpus,
            self.labels,
            annotator=session.annotator,
            taxonomy=session.study.taxonomy,
            role="annotator",
            assisted=session.assisted,
            team=session.study.annotators,
        )
        self._queue = _Queue(session, advice, self._labelling)
        self._blind, self._assisted = RunPages(corpus, None), RunPages(corpus, advice.to_send)
        self._reordering = threading.Lock()
        answers: Answers = {
            **self._blind.answers(),
            "run": self._run,
            "chain": lambda run_id: self._pages_of(run_id).chain(run_id),
            "alignment": self._alignment,
            **self._queue.answers(),
            **self._labelling.answers(),
            "study": self._header,
            "coverage": self._coverage,
        }
        start = session.resume_at()
        cursor = {"run_id": start, "step": start and self._queue.opening_step(start)}
        self._desk = Panel("desk", answers, _cursor=cursor)
        super().__init__(self._desk, Panel("study", answers), self._desk)
        self._track(self._desk, self._queue.opening_step)
        self._labelling.changed = lambda: self._desk._announce("labels")
        if suggestions := advice.suggestions:
            suggestions.on_refit = lambda: self._refitted(suggestions.suspects)
            self._labelling.finished = self._labelling.arrived = suggestions.refresh
            suggestions.refresh()

    @property
    def queue(self) -> pd.DataFrame:
        """The runs as listed: run_id, mode, and status (open, started, done or skipped)."""
        session, statuses = self._session, self._session.statuses()
        rows = [(run_id, session.mode_of(run_id), statuses.get(run_id, "open")) for run_id in session.run_ids]
        return pd.DataFrame(rows, columns=["run_id", "mode", "status"])

    def __repr__(self) -> str:
        summary = self._queue.summary()
        return f"{self._session.annotator}: {summary['done']:,} of {counted(summary['total'], 'run')} done"

    def _run(self, run_id: str) -> Row:
        with self._reordering:
            return self._pages_of(run_id).run(run_id) | {"mode": self._session.mode_of(run_id)}

    def _pages_of(self, run_id: str) -> RunPages:
        return self._assisted if self._session.mode_of(run_id) == "assisted" else self._blind

    def _alignment(self, run_id: str) -> Row:
        if self._session.mode_of(run_id) == "blind":
            raise WorkbenchError("This run is blind, and where it leaves a passing run is a suggestion.")
        return self._assisted.alignment(run_id)

    def _refitted(self, suspects: pd.DataFrame) -> None:
        with self._reordering:
            self._session.reorder(suspects, keep=self._advice.sent)
            self._queue.show(self._session.run_ids)
        self._desk._announce("labels")

    def _header(self) -> Row:
        """``StudyHeader`` of widgets/types.js."""
        session, suggestions = self._session, self._advice.suggestions
        total, assisted = len(session.run_ids), len(session.assisted)
        split = f"{total - assisted:,} blind" if assisted else "all blind"
        facts: list[Any] = [
            self.study.corpus.name,
            counted(total, "run") + (f", {split}" if assisted < total else ""),
            suggestions
            and suggestions.fitted_on
            and f"suggestions refitted on {counted(suggestions.fitted_on, 'run')}",
        ]
        warnings: list[Any] = [
            session.warning,
            session.missing and f"These logs lack {session.missing:,} of your runs.",
            suggestions and suggestions.problem and f"Suggestions were not refitted: {suggestions.problem}",
        ]
        return {
            "title": session.annotator,
            "facts": [fact for fact in facts if fact],
            "warnings": [warning for warning in warnings if warning],
            "has_coverage": True,
        }

    def _coverage(self) -> Row:
        table, held_back = self._session.coverage()
        return {"rows": rows_in(table[["by", "value", "runs", "seen"]]), "note": held_back}


class _Queue(RunQueue):
    """Runs open at the annotator's own critical step, else at the top suspect or, blind, at the start."""

    def __init__(self, session: Session, advice: LearningAdvice, labelling: Labelling) -> None:
        super().__init__(session.study.corpus, None, session.statuses)
        self.heading, self.empty = _HEADINGS[session.order], "The study gives you no runs."
        self._session, self._learning, self._labelling = session, advice, labelling
        self.show(session.run_ids)

    def rows(self, start: int, count: int) -> list[Row]:
        rows = super().rows(start, count)
        if len(self._session.assisted) in (0, len(self.run_ids)):
            return rows
        return [row | {"tag": "" if row["run_id"] in self._session.assisted else "blind"} for row in rows]

    def _advice_on(self, run_id: str) -> Advice | None:
        return self._learning.on(run_id)

    def _labelled_steps(self, run_id: str) -> list[int]:
        return [
            label.step
            for label in self._labelling.own_labels(run_id)
            if label.kind == "critical" and label.step is not None
        ]
