"""``history``: the pass rate, the cost and each way of failing, by version or by date."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.arguments import BehaviorsLike, RulesLike
from workbench.comparison.change_points import Cut, Trend
from workbench.comparison.comparing import patterns_for
from workbench.comparison.occurrences import Shown, occurrences, shown_by
from workbench.comparison.periods import natural_periods, periods_of
from workbench.comparison.sides import By
from workbench.corpus import Corpus, require_corpus
from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.diagnosis.explanation import Explanation, attribution_of
from workbench.errors import WorkbenchError
from workbench.intervals import LEVEL, benjamini_hochberg, mean_interval, share_interval, task_codes
from workbench.labels.sources import LabelSource
from workbench.patterns.patterns import PatternsLike

KINDS = {
    "pass_rate": "Overall",
    "cost": "Overall",
    "cause": "Cause",
    "rule": "Broken rule",
    "behavior": "Behaviour",
    "pattern": "Pattern",
    "finding": "Finding",
}
OVERALL = ("pass_rate", "cost")
_NEW_IF_RARER_BY = 5
_COLUMNS = pa.schema(
    dict.fromkeys(["period", "kind", "name"], TEXT)
    | dict.fromkeys(["rate", "low", "high", "adjusted"], pa.float64())
    | dict.fromkeys(["count", "runs"], pa.int64())
    | {"change": TEXT, "before": pa.float64(), "after": pa.float64(), "paired": pa.bool_()}
    | {"new": pa.bool_(), "first_seen": TEXT, "id": TEXT}
)


def history(
    corpus: Corpus,
    *,
    by: By | None = None,
    rules: RulesLike | None = None,
    behaviors: BehaviorsLike | None = None,
    patterns: PatternsLike | None = None,
    causes: Explanation | None = None,
    use_reference: bool = True,
    labels: "LabelSource | None" = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Follow the pass rate, the cost and each cause, pattern and behaviour over versions or dates.

    Changes are tested on the tasks that the periods share, as in :func:`compare`, and corrected for every
    cut that is tried. An unchanged agent shows a change of one kind at most one time in twenty.

    Parameters
    ----------
    corpus : Corpus
        The runs of all periods.
    by : str or list of str, optional
        A run column, such as "group", or "day", "week" or "month" (in UTC). By default the versions, or
        else dates. Versions are put in the order that they began or, without times, were numbered or loaded.
        Runs with no value are left out.
    patterns : Patterns or path, optional
        The patterns to follow. By default they are found on all periods together.
    causes : Explanation, optional
        The causes to follow, in place of those of :func:`workbench.explain`.
    rules, behaviors, use_reference, labels
        As in :func:`workbench.explain`.
    seed : int
        For the intervals and the pattern search.

    Returns
    -------
    DataFrame
        A row per ``period``, ``kind`` (pass_rate, cost, cause, rule, behavior, pattern and, where a period
        has no verdicts, finding) and ``name``, whose id is ``id``. ``rate`` is ``count`` over ``runs``, or
        dollars per run, with a 95% interval from ``low`` to ``high``. ``adjusted`` estimates it had every
        period run the same tasks, and is null where too few are shared. ``change`` is up or down in the
        period where a rate changed, from ``before`` to ``after``; if not ``paired``, the tasks differed too.
        ``new`` marks a first rise from under a fifth of the later rate. ``first_seen`` is a period.

    Examples
    --------
    >>> trend = wb.history(corpus, by="week")
    >>> trend.dropna(subset="change")
    >>> wb.charts.history(trend)
    """
    runs = require_corpus(corpus).runs
    if by is None and not (by := next(iter(natural_periods(runs)), "")):
        raise WorkbenchError(
            "These runs are of one version and one day, so they have no history. Load several, as in "
            'wb.load({"v1": ..., "v2": ...}), or name a run column with by=.'
        )
    periods = periods_of(runs, by)
    diagnosis = Diagnosis(corpus, rules=rules, behaviors=behaviors, use_reference=use_reference)
    found = patterns_for(diagnosis, patterns, seed)
    why = Explanation(diagnosis, labels, found, attribution_of(causes, corpus))
    return history_of(runs, periods, occurrences(findings=diagnosis.findings, why=why, patterns=found), seed)


def history_of(
    runs: pd.DataFrame, periods: pd.Categorical, found: pd.DataFrame, seed: int = 0
) -> pd.DataFrame:
    """:func:`history`, from a table of occurrences."""
    codes, names, tasks = periods.codes.astype(np.intp), periods.categories.tolist(), task_codes(runs)
    if not tasks.any():  # With one task, its trials are what was sampled.
        tasks = np.arange(len(runs))
    in_period = [np.flatnonzero(codes == number) for number in range(len(names))]
    measures = list(_measures(runs, codes, found))
    trends = [Trend(each.values, codes, tasks, share=each.kind != "cost") for each in measures]
    rows = []
    for each, trend, cuts in zip(measures, trends, _changes(measures, trends, len(names)), strict=True):
        adjusted = trend.for_all_tasks()
        is_fault = each.kind not in OVERALL
        seen = codes[(each.values > 0) & (codes >= 0)]
        about = {"kind": each.kind, "name": each.title, "id": each.name}
        about |= {"first_seen": names[seen.min()]} if is_fault else {}
        for number, members in enumerate(in_period):
            members = members[~np.isnan(each.values[members])]
            values, cut = each.values[members], cuts.get(number)
            interval = mean_interval if each.kind == "cost" else share_interval
            row: dict[str, Any] = about | {"period": names[number], "adjusted": adjusted.get(number)}
            row |= zip(("rate", "low", "high"), interval(values, tasks[members], seed=seed), strict=True)
            row |= {"count": None if each.kind == "cost" else int(values.sum()), "runs": len(members)}
            is_first = is_fault and number == min(cuts, default=None)
            earlier = each.values[(codes >= 0) & (codes < number)] if is_first else None
            rows.append(row | _change(cut) | {"new": _is_new(cut, earlier)})
    return frame_of(rows, _COLUMNS)


def _measures(runs: pd.DataFrame, periods: np.ndarray, found: pd.DataFrame) -> Iterator[Shown]:
    """In the order of ``KINDS``, the commonest of each kind first."""
    passed, cost = (runs[name].to_numpy(dtype=float, na_value=np.nan) for name in ("success", "cost_usd"))
    is_graded, is_placed = ~np.isnan(passed), periods >= 0
    if is_graded[is_placed].any():
        yield Shown("pass_rate", "pass_rate", "Pass rate", passed)
    if np.nansum(cost[is_placed]):
        yield Shown("cost", "cost_usd", "Cost per run", cost)
    if set(periods[is_placed]) <= set(periods[is_graded]):  # Causes then say more than findings.
        found = found[found["kind"] != "finding"]
    shown = shown_by(runs, found[found["run_id"].isin(runs["run_id"][is_placed])])
    for each in sorted(shown, key=lambda each: (list(KINDS).index(each.kind), -each.values.sum(), each.name)):
        yield each._replace(values=np.where(is_graded, each.values, np.nan)) if each.kind == "cause" else each


def _changes(measures: list[Shown], trends: list[Trend], periods: int) -> Iterator[dict[int, Cut]]:
    """Each one's changes by period. Each kind is corrected by itself, like each table of a comparison."""
    clearest = [trend.clearest_cut(0, periods) for trend in trends]
    p_values = pd.Series([cut.p_value if cut else np.nan for cut in clearest], dtype=float)
    # The threshold that Benjamini and Hochberg's correction arrives at also serves for further changes.
    levels = p_values.groupby([each.kind for each in measures]).transform(
        lambda own: LEVEL * (benjamini_hochberg(own.dropna()) < LEVEL).mean()
    )
    for trend, p_value, level in zip(trends, p_values, levels, strict=True):
        yield {cut.at: cut for cut in trend.cuts(level, 0, periods)} if p_value < level else {}


def _change(cut: Cut | None) -> dict[str, Any]:
    if cut is None:
        return {}
    before, after, paired = cut.found.baseline_value, cut.found.value, cut.found.paired
    return {"change": "up" if after > before else "down", "before": before, "after": after, "paired": paired}


def _is_new(cut: Cut | None, earlier: np.ndarray | None) -> bool:
    if cut is None or earlier is None:
        return False
    return bool(_NEW_IF_RARER_BY * max(np.nanmean(earlier), cut.found.baseline_value) < cut.found.value)
