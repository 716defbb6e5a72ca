"""Splitting runs into the sides that are compared."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from workbench.arguments import require_column
from workbench.errors import WorkbenchError

By = str | Sequence[str]


def columns_of(runs: pd.DataFrame, by: By) -> list[str]:
    """The run columns that ``by`` names."""
    columns: list[Any] = list(by) if isinstance(by, list | tuple) else [by]
    if not columns or not all(isinstance(column, str) for column in columns):
        raise WorkbenchError('by= takes the name of a run column, or a list of them: by=["agent", "model"].')
    return [require_column(column, runs.columns) for column in dict.fromkeys(columns)]


def side_names(runs: pd.DataFrame, by: By) -> pd.Series:
    """Each run's side as text, such as ``aider / gpt-5``; null where every column is."""
    parts = runs[columns_of(runs, by)].astype("string")
    first, *others = (parts[column].fillna("unknown") for column in parts)
    names = first.str.cat(others, sep=" / ") if others else first
    return names.where(parts.notna().any(axis=1))


def oldest_first(runs: pd.DataFrame, sides: pd.Series, untimed: Sequence[str] | None = None) -> list[str]:
    """The sides by when they began to run. Where the logs do not say, as in ``untimed`` or as loaded."""
    began = runs["started_at"].groupby(sides, sort=False).min().reindex(untimed)
    return list((began.sort_values(kind="stable") if began.notna().all() else began).index)


def models_share_a_task(runs: pd.DataFrame) -> bool:
    return bool((runs.groupby("task_id")["model"].nunique() > 1).any())
