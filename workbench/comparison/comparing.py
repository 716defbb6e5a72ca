"""Did the new version help? Each side against a baseline, task by task."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.arguments import BehaviorsLike, RulesLike
from workbench.comparison import display
from workbench.comparison.differences import Difference, Numbers, PerTask, difference
from workbench.comparison.occurrences import occurrences, shown_by
from workbench.comparison.sides import By, columns_of, models_share_a_task, oldest_first, side_names
from workbench.comparison.task_changes import task_table
from workbench.corpus import Corpus
from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT
from workbench.diagnosis.causes import Attribution
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.diagnosis.explanation import Explanation, attribution_of
from workbench.errors import WorkbenchError
from workbench.intervals import LEVEL, benjamini_hochberg, holm, share_interval, task_codes
from workbench.labels.sources import LabelSource, labels_frame
from workbench.patterns.patterns import Patterns, PatternsLike
from workbench.phrasing import counted

MOST_SIDES = 50
_MOST_SIDES_UNASKED = 8
_PAIR = {"baseline": TEXT, "side": TEXT}
_DIFFERENCE = dict.fromkeys(Difference._fields, pa.float64()) | {"tasks": pa.int64(), "paired": pa.bool_()}
_SIDES = pa.schema(
    {"side": TEXT}
    | dict.fromkeys(["runs", "graded", "tasks"], pa.int64())
    | dict.fromkeys(["pass_rate", "low", "high"], pa.float64())
)
# What is measured: the columns that name it, and its value for each run (NaN to leave the run out).
_Measure = tuple[Mapping[str, Any], Numbers]


def compare(
    corpus: Corpus,
    *,
    by: By = "model",
    baseline: object = None,
    patterns: PatternsLike | None = None,
    rules: RulesLike | None = None,
    behaviors: BehaviorsLike | None = None,
    use_reference: bool = True,
    labels: "LabelSource | None" = None,
    causes: Explanation | None = None,
    seed: int = 0,
) -> "Comparison":
    """Compare models, harnesses or any groups of runs, paired by task.

    Parameters
    ----------
    corpus : Corpus
        The runs of all sides.
    by : str or list of str
        The run column whose values are the sides, or several, such as ``["agent", "model"]``.
    baseline : optional
        The side that the others are measured against: a value of ``by``, or a tuple for several columns.
        By default the one that ran first or, for groups and without timestamps, was loaded first.
    patterns : Patterns or path, optional
        The patterns to count. By default they are found on all sides together.
    rules, behaviors, use_reference, labels
        As in :func:`workbench.explain`. Rules and behaviours are counted in ``checks``.
    causes : Explanation, optional
        The causes to count, such as those of :meth:`Judge.explain`. It must cover these runs.
    seed : int
        For the resampled intervals and the pattern search.

    Returns
    -------
    Comparison
        ``verdict`` says whether each side did better, and ``causes`` why.

    Examples
    --------
    >>> result = wb.compare(corpus, by="model")
    >>> result.tasks.query("change == 'broken'")
    """
    diagnosis = Diagnosis(corpus, rules=rules, behaviors=behaviors, use_reference=use_reference)
    attribution = attribution_of(causes, corpus)
    return compare_sides(
        diagnosis, by, baseline, patterns=patterns, labels=labels, attribution=attribution, seed=seed
    )


def patterns_for(diagnosis: Diagnosis, given: PatternsLike | None, seed: int = 0) -> Patterns:
    """A caller's patterns, applied to these runs if they were found on others; or else these runs' own."""
    if given is None:
        return diagnosis.patterns(seed=seed)
    if not isinstance(given, Patterns | str | os.PathLike):
        kind = type(given).__name__
        raise WorkbenchError(f"patterns= takes what wb.find_patterns() returns or a saved file, not {kind}.")
    if not isinstance(given, Patterns) or not len(given.corpus):
        return diagnosis.patterns(known=given, seed=seed)
    ours, theirs = (set(each.corpus.runs["run_id"].tolist()) for each in (diagnosis, given))
    return given if ours == theirs else given.apply(diagnosis.corpus)


def natural_sides(runs: pd.DataFrame) -> str | None:
    """The column to compare by when none is named: group, or else model if two models share a task."""
    if 1 < runs["group"].nunique() <= _MOST_SIDES_UNASKED:
        return "group"
    return "model" if models_share_a_task(runs) and runs["model"].nunique() <= _MOST_SIDES_UNASKED else None


def compare_sides(
    diagnosis: Diagnosis,
    by: By,
    baseline: object = None,
    *,
    patterns: PatternsLike | None = None,
    labels: "LabelSource | None" = None,
    attribution: Attribution | None = None,
    seed: int = 0,
) -> "Comparison":
    """:func:`compare`, for a view that has a diagnosis already."""
    runs = diagnosis.corpus.runs
    sides = side_names(runs, by)
    what = " and ".join(columns_of(runs, by))
    # Groups are in the order that the user wrote them.
    names = list(sides.dropna().unique()) if what == "group" else oldest_first(runs, sides)
    if len(names) < 2:
        found = f"only {names[0]!r}" if names else "no value"
        raise WorkbenchError(
            f"There is nothing to compare: {what} has {found}. Load the other side with it, as in "
            'wb.load({"old": ..., "new": ...}) with by="group", or name another column.'
        )
    if len(names) > MOST_SIDES:
        raise WorkbenchError(
            f"{what} has {len(names):,} values, and at most {MOST_SIDES} can be compared. "
            "Filter the corpus, or add a coarser column with corpus.with_columns()."
        )
    counted_patterns = None if patterns is None else patterns_for(diagnosis, patterns, seed)
    if baseline is not None:
        chosen = " / ".join(map(str, baseline if isinstance(baseline, tuple | list) else [baseline]))
        if chosen not in names:
            raise WorkbenchError(f"There is no side {chosen!r}. The sides are {', '.join(map(repr, names))}.")
        names.sort(key=lambda name: name != chosen)
    labelled = None if labels is None else labels_frame(diagnosis.corpus, labels)
    return Comparison(diagnosis, sides, names, counted_patterns, labelled, seed, attribution)


def share_changes(comparison: "Comparison", kinds: Mapping[str, Iterable[str]]) -> pd.DataFrame:
    """Like ``Comparison.causes``, for any kinds of failure, each given by its ``key`` and its runs."""
    graded = comparison._graded
    measures = (({"key": key}, comparison._among(run_ids) * graded) for key, run_ids in kinds.items())
    return _clearest_first(comparison._table(["key"], measures, benjamini_hochberg))


class Comparison:
    """What :func:`workbench.compare` found. Each table is worked out when it is first asked for.

    ``summary``, ``causes``, ``patterns``, ``checks`` and ``usage`` have a row per side and measure, with
    ``baseline``, ``side``, ``baseline_value`` and ``value`` (means over tasks), ``difference`` and its
    95% interval ``low`` to ``high``, ``p_value``, ``tasks``, ``paired``, ``p_adjusted`` (corrected for
    the table's other rows) and ``change`` (``up``, ``down`` or ``unclear``, by ``p_adjusted``).

    Attributes
    ----------
    baseline : str
        The side that the others are measured against.
    """

    def __init__(
        self,
        diagnosis: Diagnosis,
        sides: pd.Series,
        names: list[str],
        patterns: Patterns | None,
        labels: pd.DataFrame | None,
        seed: int,
        attribution: Attribution | None = None,
    ) -> None:
        self._attribution = attribution
        self.baseline, *self._others = names
        self._diagnosis, self._runs = diagnosis, diagnosis.corpus.runs
        self._given_patterns, self._labels, self._seed = patterns, labels, seed
        self._on_side = {name: (sides == name).to_numpy(dtype=bool, na_value=False) for name in names}
        self._has_side = sides.notna().to_numpy()
        self._passed = self._numbers("success")
        self._tasks = task_codes(self._runs)
        # With one task there is no other to generalise to, and its trials are what was sampled.
        self._one_task = len(set(self._tasks[self._has_side])) == 1
        self._units = np.arange(len(self._runs)) if self._one_task else self._tasks

    @property
    def verdict(self) -> str:
        """Whether each side did better than the baseline, in a sentence each."""
        return " ".join(display.verdicts(self))

    @cached_property
    def sides(self) -> pd.DataFrame:
        """A row per side: ``runs``, ``graded``, ``tasks``, and ``pass_rate`` over all its graded runs."""
        rows = []
        for name, on_side in self._on_side.items():
            graded = on_side & ~np.isnan(self._passed)
            rate = share_interval(self._passed[graded], self._units[graded], seed=self._seed)
            rows.append([name, on_side.sum(), graded.sum(), len(set(self._tasks[on_side])), *rate])
        return frame_of(rows, _SIDES)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The pass rate of each side against the baseline's."""
        return self._table([], [({}, self._passed)], holm)

    @cached_property
    def tasks(self) -> pd.DataFrame:
        """A row per side and task that it shares with the baseline, worst change first.

        ``change`` is ``fixed`` where most trials failed and now most pass, ``broken`` for the reverse,
        and otherwise ``better``, ``worse`` or ``same``. With few trials, luck alone moves some tasks, so
        ``clear`` says whether the task's own trials show the change (Fisher's ``p_value``, corrected for
        the other tasks). ``baseline_run_id`` and ``run_id`` are two runs that show it, to read side by side.
        """
        return task_table(self._runs, self._on_side)

    @cached_property
    def causes(self) -> pd.DataFrame:
        """For each ``cause`` of :func:`workbench.explain`, the share of graded runs that failed by it.

        ``source`` and ``name`` are the cause's. A failed run has one cause, so with the row for the
        unexplained runs these add up to the change in the failure rate.
        """
        why = Explanation(self._diagnosis, self._labels, self._found, self._attribution)
        sources = dict(zip(why.causes["cause"], why.causes["source"], strict=True))
        measures = (
            (
                {"source": sources[each.name], "cause": each.name, "name": each.title},
                each.values * self._graded,
            )
            for each in shown_by(self._runs, occurrences(why=why))
        )
        return _clearest_first(self._table(["source", "cause", "name"], measures, benjamini_hochberg))

    @cached_property
    def patterns(self) -> pd.DataFrame:
        """For each ``pattern`` and its ``name``, the share of all runs that match it, passing runs too.

        A run may match several. The row with no ``pattern`` is of the runs that failed and match none.
        """
        members = self._found.members
        shown = shown_by(self._runs, occurrences(patterns=self._found))
        measures: list[_Measure] = [({"pattern": e.name, "name": e.title}, e.values) for e in shown]
        if len(others := members.loc[members["pattern"].isna(), "run_id"]):
            measures.append(
                ({"pattern": None, "name": "No clear pattern"}, self._among(others) * self._graded)
            )
        return _clearest_first(self._table(["pattern", "name"], measures, benjamini_hochberg))

    @cached_property
    def checks(self) -> pd.DataFrame:
        """For each ``check`` and its title (``name``), the share of all runs in which it fires."""
        findings = self._diagnosis.findings
        measures = (
            ({"check": check, "name": found["title"].iloc[0]}, self._among(found["run_id"]))
            for check, found in findings.loc[findings["severity"] > 0, ["check", "title", "run_id"]].groupby(
                "check"
            )
        )
        return _clearest_first(self._table(["check", "name"], measures, benjamini_hochberg))

    @cached_property
    def usage(self) -> pd.DataFrame:
        """Steps, errors, tokens, cost and time per run (``measure``), where the logs have them."""
        measures = [({"measure": column}, self._numbers(column)) for column in display.USAGE]
        table = self._table(["measure"], measures, benjamini_hochberg, share=False)
        return table.dropna(subset="difference", ignore_index=True)

    @cached_property
    def notes(self) -> list[str]:
        """What was left out, and what weakens the comparison."""
        return list(self._notes())

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)

    @cached_property
    def _found(self) -> Patterns:
        return patterns_for(self._diagnosis, self._given_patterns, self._seed)

    def _notes(self) -> Iterator[str]:
        if sideless := int((~self._has_side).sum()):
            yield f"Left out: {counted(sideless, 'run')} with no value to compare by."
        for side in self.sides.itertuples():
            if 0 < side.graded < side.runs:
                ungraded = counted(side.runs - side.graded, "ungraded run")
                yield f"Left out of the pass rate of {side.side}: {ungraded}."
        if self._one_task:
            yield "All runs are of one task, so the result says nothing about other tasks."
            return
        graded = ~np.isnan(self._passed)
        for row in self.summary.dropna(subset="difference").itertuples():
            either = self._on_side[row.side] | self._on_side[self.baseline]
            pair = f"{row.side} and {self.baseline}"
            if not row.paired:
                yield f"{pair} have few or no tasks in common, so one may just have had easier tasks."
            elif alone := len(set(self._tasks[either & graded])) - row.tasks:
                yield f"Left out: {counted(alone, 'task')} graded for only one of {pair}."

    @property
    def _graded(self) -> Numbers:
        """Leaves ungraded runs out of a share of failures, unless a side has no others."""
        return np.where(np.isnan(self._passed) & self.sides["graded"].all(), np.nan, 1)

    def _table(
        self,
        keys: list[str],
        measures: Iterable[_Measure],
        adjust: Callable[[pd.Series], pd.Series],
        *,
        share: bool = True,
    ) -> pd.DataFrame:
        rows = []
        for names, values in measures:
            old = PerTask.of(values, self._units, self._on_side[self.baseline])
            for side in self._others:
                found = difference(old, PerTask.of(values, self._units, self._on_side[side]), share=share)
                if self._one_task:
                    found = found._replace(tasks=min(found.tasks, 1))
                rows.append([*names.values(), self.baseline, side, *found])
        table = frame_of(rows, pa.schema(dict.fromkeys(keys, TEXT) | _PAIR | _DIFFERENCE))
        adjusted = adjust(table["p_value"].astype(float))
        direction = np.where(table["difference"].astype(float) > 0, "up", "down")
        return table.assign(
            p_adjusted=adjusted.astype(pd.ArrowDtype(pa.float64())),
            change=pd.array(np.where(adjusted < LEVEL, direction, "unclear").tolist(), pd.ArrowDtype(TEXT)),
        )

    def _numbers(self, column: str) -> Numbers:
        return self._runs[column].to_numpy(dtype=float, na_value=np.nan)

    def _among(self, run_ids: Iterable[str]) -> Numbers:
        return self._runs["run_id"].isin(set(run_ids)).to_numpy(dtype=float)


def _clearest_first(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values("p_value", kind="stable", ignore_index=True)
