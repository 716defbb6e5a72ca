"""Splitting runs into periods: versions in the order that they ran, or days, weeks or months."""

import re

import pandas as pd

from workbench.comparison.sides import By, columns_of, models_share_a_task, oldest_first, side_names
from workbench.errors import WorkbenchError

MOST_PERIODS = 400
CALENDAR = ("day", "week", "month")
_MOST_UNASKED = 24
_FEW_RUNS = 10


def periods_of(runs: pd.DataFrame, by: By) -> pd.Categorical:
    """Each run's period, with the periods as categories, oldest first. A week is named by its Monday."""
    if isinstance(by, str) and by in CALENDAR and by not in runs:
        names = _dated(runs, by)
        order = sorted(names.dropna().unique())
        remedy = "These logs have no times. Name a run column, such as group."
    else:
        names = side_names(runs, by)
        order = oldest_first(runs, names, _by_number(list(names.dropna().unique())))
        remedy = 'Name the versions as you load them: wb.load({"v1": ..., "v2": ...}), with by="group".'
    what = by if isinstance(by, str) else " and ".join(columns_of(runs, by))
    if not order:
        raise WorkbenchError(f"No run has a {what}. {remedy}")
    if len(order) > MOST_PERIODS:
        raise WorkbenchError(
            f"{what} has {len(order):,} values, and the limit is {MOST_PERIODS}. Filter the corpus, or use "
            'something coarser, such as by="month".'
        )
    return pd.Categorical(names, order, ordered=True)


def version_column(runs: pd.DataFrame) -> str | None:
    """The column that names versions: version, group, or else model if two models share a task."""
    for column in ("version", "group"):
        if column in runs and runs[column].astype("string").nunique() > 1:
            return column
    return "model" if models_share_a_task(runs) else None


def natural_periods(runs: pd.DataFrame) -> list[str]:
    """The values of ``by`` that give these runs a history short enough to read, the most telling first."""
    column = version_column(runs)
    counts = {column: runs[column].astype("string").nunique()} if column else {}
    counts |= {unit: _dated(runs, unit).nunique() for unit in CALENDAR if unit not in runs}
    # One job that ran over midnight has no history.
    times = runs["started_at"].dropna()
    if len(times) and times.max() - times.min() < pd.Timedelta(hours=20):
        counts = {by: count for by, count in counts.items() if by == column}
    readable = [by for by, count in counts.items() if 1 < count <= _MOST_UNASKED]
    # Dates with too few runs each come last, the coarsest first.
    readable.sort(key=lambda by: counts[by] if by != column and len(runs) < _FEW_RUNS * counts[by] else 0)
    return readable or [by for by, count in reversed(counts.items()) if 1 < count <= MOST_PERIODS][:1]


def _dated(runs: pd.DataFrame, unit: str) -> pd.Series:
    days = runs["started_at"].astype("datetime64[us, UTC]").dt.floor("D")
    if unit == "week":
        days -= pd.to_timedelta(days.dt.day_of_week, unit="D")
    return days.map(
        {day: f"{day:%Y-%m}" if unit == "month" else f"{day:%Y-%m-%d}" for day in days.dropna().unique()}
    )


def _by_number(names: list[str]) -> list[str]:
    """v2 before v10, if the names differ only in their numbers."""
    if len({re.sub(r"\d+(\.\d+)*", "#", name) for name in names}) > 1:
        return names
    return sorted(names, key=lambda name: [int(number) for number in re.findall(r"\d{1,18}", name)])
