"""Answers to what the History tab asks for, in the explorer and in a report."""

from collections.abc import Iterator
from functools import cached_property
from itertools import count
from pathlib import Path

import pandas as pd

from workbench.comparison.occurrences import occurrences
from workbench.comparison.periods import natural_periods, periods_of, version_column
from workbench.comparison.regression_sets import RegressionSet, regression_set_of, would_replace
from workbench.comparison.trends import KINDS, OVERALL, history_of
from workbench.corpus.frames import rows_in
from workbench.diagnosis.explanation import Explanation
from workbench.errors import WorkbenchError
from workbench.labels.event_log import file_stem
from workbench.patterns import Patterns
from workbench.phrasing import counted
from workbench.views.requests import Pages, request
from workbench.views.rows import Row

_CELL = ["rate", "low", "high", "adjusted", "count", "runs", "change", "before", "after", "paired", "new"]


class HistoryPages(Pages):
    """The history by each kind of period that suits the runs. Nothing is worked out until it is asked for."""

    def __init__(self, why: Explanation, patterns: Patterns, findings: pd.DataFrame) -> None:
        self._why, self._patterns, self._findings = why, patterns, findings
        self._runs = why.corpus.runs

    @request(recorded="once")
    def history(self) -> list[Row]:
        """``History`` of widgets/history.js, for each way of dividing the runs."""
        return self._histories

    @cached_property
    def run_sets(self) -> dict[str, pd.DataFrame]:
        """``run_id`` and ``step`` of the runs behind each period and each row, by its key."""
        if not self._periods:
            return {}
        runs = self._runs[["run_id"]].assign(step=None).astype({"step": self._found["step"].dtype})
        sets = {
            f"period/{by}/{number}": runs[periods.codes == number]
            for by, periods in self._periods.items()
            for number in range(len(periods.categories))
        }
        shown = {row["key"] for each in self._histories for row in each["rows"]}
        for (kind, name), own in self._found.groupby(["kind", "name"]):
            if (key := self._key(kind, name)) in shown:
                sets[key] = own[["run_id", "step"]]
        return sets | {"shown/pass_rate/pass_rate": runs[self._runs["success"].isin([False])]}

    def runs_of(self, key: str) -> pd.DataFrame:
        """Labels may have taken the last run from a cause."""
        return self.run_sets.get(key, pd.DataFrame(columns=["run_id"]))

    def save_regression_set(self, folder: Path, cause: str, detail: str | None, period: str | None) -> str:
        """Save the cause's tasks in the chosen period, or else in the newest version that has it."""
        for where, runs in self._baselines(period):
            if kept := regression_set_of(self._why, cause, detail, runs):
                return f"Saved {counted(len(kept), 'task')}{where}. {_save_as_new(kept, folder)}"
        raise WorkbenchError("The runs that failed by this cause have no task_id, or are of another period.")

    def _baselines(self, period: str | None) -> Iterator[tuple[str, pd.DataFrame]]:
        """Never several versions together: a rerun of the newest would pass for a fix of older faults."""
        runs = self._runs
        if period is not None:
            runs = runs[runs["run_id"].isin(self.runs_of(period)["run_id"])]
        if column := version_column(runs):
            versions = periods_of(runs, column)
            yield from ((f" of {name}", runs[versions == name]) for name in reversed(versions.categories))
        else:
            yield " of the chosen period" * (period is not None), runs

    @cached_property
    def _periods(self) -> dict[str, pd.Categorical]:
        return {by: periods_of(self._runs, by) for by in natural_periods(self._runs)}

    @cached_property
    def _found(self) -> pd.DataFrame:
        return occurrences(findings=self._findings, why=self._why, patterns=self._patterns)

    @cached_property
    def _histories(self) -> list[Row]:
        return [
            {
                "by": by,
                "periods": [
                    {
                        "key": f"period/{by}/{number}",
                        "name": name,
                        "runs": int((periods.codes == number).sum()),
                    }
                    for number, name in enumerate(periods.categories)
                ],
                "left_out": int((periods.codes < 0).sum()),
                "rows": list(self._rows(history_of(self._runs, periods, self._found))),
            }
            for by, periods in self._periods.items()
        ]

    def _rows(self, table: pd.DataFrame) -> Iterator[Row]:
        for (kind, name), own in table.groupby(["kind", "id"], sort=False):
            yield {
                "key": self._key(kind, name),
                "kind": kind,
                "heading": "" if kind in OVERALL else f"{KINDS[kind]}s",
                "name": own["name"].iloc[0],
                "cells": rows_in(own[_CELL].round(6)),
            }

    def _key(self, kind: str, name: str) -> str:
        """A pattern goes by number, because its id spells out log text."""
        patterns = self._patterns.table["pattern"].tolist()
        return f"shown/{kind}/{patterns.index(name) if kind == 'pattern' else name}"


def _save_as_new(kept: RegressionSet, folder: Path) -> str:
    """Save under a name that holds nothing else, and say how to use the file."""
    paths = (folder / f"{file_stem(kept.cause)}{f'-{n}' * (n > 1)}.yaml" for n in count(1))
    kept.save(path := next(path for path in paths if not would_replace(kept, path)))
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return f"After your fix: `wb.RegressionSet.load({str(shown)!r}).check(later)`"
