"""The list of runs at the side of a screen."""

from collections.abc import Callable, Mapping, Sequence

import pandas as pd

from workbench.corpus import Corpus, Run, records_by_id
from workbench.views import captions
from workbench.views.advice import NOTABLE, Advice
from workbench.views.requests import Pages, request
from workbench.views.rows import Row, RowsByRun

_MOST_CELLS = 36
_MARKS = ".!x^*"  # Where steps share a cell, the later mark in this list wins.


class RunQueue(Pages):
    """An ordered choice of runs, and the step that each opens at.

    Parameters
    ----------
    progress : callable
        Gives "started", "labelled", "done" or "skipped" for each run that the annotator has worked on.
    """

    def __init__(
        self, corpus: Corpus, advice: Advice | None, progress: Callable[[], Mapping[str, str]] = dict
    ) -> None:
        self.advice = advice
        self.heading = "Runs"
        self.empty = "No run matches these filters."
        self.complaint: str | None = None
        self.note = ""
        self._corpus = corpus
        sides = corpus.runs["group"].fillna(corpus.runs["model"]).dropna().unique().tolist()
        self._side_names = captions.told_apart(sides) if len(sides) > 1 else {}
        self._progress = progress
        self.show([])

    def show(
        self,
        run_ids: Sequence[str],
        opening_steps: Mapping[str, int] | None = None,
        matches: pd.DataFrame | None = None,
    ) -> None:
        """``matches`` has ``run_id``, ``step`` and the ``quote`` to mark, the best of each run first."""
        self._matches = None if matches is None else RowsByRun(matches, "step", "quote")
        self.run_ids = list(run_ids)
        self._positions = {run_id: position for position, run_id in enumerate(run_ids)}
        self._opening_steps = opening_steps or {}

    def opening_step(self, run_id: str) -> int | None:
        """The step that was labelled critical, else the one given to ``show``, else the top suspect."""
        if run_id not in self._positions:
            self._corpus.filter([run_id])  # Refuses an id that is not in the corpus.
        if labelled := self._labelled_steps(run_id):
            return labelled[0]
        if run_id in self._opening_steps:
            return self._opening_steps[run_id]
        advice = self._advice_on(run_id)
        return advice.top_suspect(run_id) if advice else None

    def first(self) -> Row:
        """The cursor of the first run."""
        run_id = next(iter(self.run_ids), None)
        return {"run_id": run_id, "step": run_id and self.opening_step(run_id)}

    @request()
    def position(self, run_id: str | None) -> int:
        return self._positions.get(run_id or "", -1)

    def matches(self, run_id: str) -> list[Row]:
        """``Match`` of widgets/types.js."""
        return [] if self._matches is None else self._matches.of(run_id)

    @request("queue")
    def summary(self) -> Row:
        """``Queue`` of widgets/types.js."""
        at = self._positions
        states = {at[run_id]: state for run_id, state in self._progress().items() if run_id in at}
        return {
            "total": len(self.run_ids),
            "done": sum(state in ("labelled", "done") for state in states.values()),
            "progress": states,
            "heading": self.heading,
            "empty": self.empty,
            "complaint": self.complaint,
            "note": self.note,
        }

    @request("runs")
    def rows(self, start: int, count: int) -> list[Row]:
        runs, progress = records_by_id(self._corpus, self.run_ids[start : start + count]), self._progress()
        return [self.row_of(run) | {"progress": progress.get(run.run_id)} for run in runs]

    def row_of(self, run: Run) -> Row:
        """``RunRow`` of widgets/types.js."""
        return {
            "run_id": run.run_id,
            "title": captions.title_of(run, self._corpus),
            "model": self._side_names.get(run.group or run.model or "", ""),
            "verdict": captions.verdict_of(run),
            "cells": self._cells(run),
            "opens_at": self.opening_step(run.run_id),
            "progress": None,
            **self._best_match(run),
        }

    def _best_match(self, run: Run) -> Row:
        if not (matches := self.matches(run.run_id)):
            return {}
        best, steps = matches[0], len({match["step"] for match in matches})
        return {
            "match": best | {"steps": steps, "text": captions.excerpt(run.steps[best["step"]], best["quote"])}
        }

    def _advice_on(self, run_id: str) -> Advice | None:
        return self.advice

    def _labelled_steps(self, run_id: str) -> list[int]:
        return []

    def _cells(self, run: Run) -> str:
        marks: list[tuple[int | None, str]] = [(step.step, "x") for step in run.steps if step.has_failed]
        marks += [(step, "*") for step in self._labelled_steps(run.run_id)]
        if advice := self._advice_on(run.run_id):
            marks += [(f["step"], "!") for f in advice.findings_of(run.run_id) if f["severity"] >= NOTABLE]
            marks.append((advice.top_suspect(run.run_id), "^"))
        cells = ["."] * min(run.n_steps, _MOST_CELLS)
        for step, mark in sorted(marks, key=lambda pair: _MARKS.index(pair[1])):
            if step is not None and 0 <= step < run.n_steps:
                cells[step * len(cells) // run.n_steps] = mark
        return "".join(cells)
