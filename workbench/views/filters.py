"""Turning the explorer's filters into runs."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from typing import Any

import pandas as pd

from workbench.corpus import Corpus
from workbench.corpus.corpus import searched
from workbench.errors import WorkbenchError
from workbench.patterns import Patterns

Filter = dict[str, Any]
"""``Filter`` of widgets/types.js."""

# Typed conditions are parsed here and never evaluated as code.
_CONDITION = re.compile(r"(\w+)\s*(==|!=|>=|<=|=|>|<)\s*(\S.*)")
_COMPARISONS = {
    "==": operator.eq,
    "=": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
_NAMES = ("run_id", "task_id", "task", "model", "group")


@dataclass
class Selection:
    """The runs that pass every filter, and the step that matched in each, where a filter matches steps."""

    run_ids: set[str]
    steps: dict[str, int] = field(default_factory=dict)

    def narrow(self, matches: pd.DataFrame) -> None:
        self.run_ids &= set(matches["run_id"].tolist())
        if "step" in matches:
            first = matches.dropna(subset="step").drop_duplicates("run_id")
            self.steps |= zip(first["run_id"].tolist(), map(int, first["step"].tolist()), strict=True)


class Filters:
    """Applies filters to one corpus."""

    def __init__(self, corpus: Corpus, patterns: Patterns, points: Callable[[], pd.DataFrame]) -> None:
        self.chosen_in_python: Sequence[str] = ()
        self._corpus = corpus
        self._patterns = patterns
        self._points = points
        self._searched = lru_cache(maxsize=32)(self._typed)
        # Remembered, so that a brushed area keeps its runs when UMAP moves the points.
        self._brushed = lru_cache(maxsize=1)(self._inside)

    def select(self, filters: Sequence[Filter]) -> Selection:
        selection = Selection(set(self._corpus.runs["run_id"].tolist()))
        for each in filters:
            selection.narrow(self._matches(each["kind"], each["value"]))
        return selection

    def _matches(self, kind: str, value: Any) -> pd.DataFrame:
        if kind == "python":
            return pd.DataFrame({"run_id": self.chosen_in_python})
        if kind == "brush":
            return self._brushed(*sorted(value["x"]), *sorted(value["y"]))
        if kind == "text":
            return self._searched(value)
        if value is None:
            return self._patterns.members[self._patterns.members["pattern"].isna()]
        runs, matches = self._corpus.runs, self._patterns.matches
        passed = matches["run_id"].isin(runs["run_id"][runs["success"].fillna(False)])
        return matches[(matches["pattern"] == value) & (passed == (kind == "passing"))]

    def _inside(self, left: float, right: float, bottom: float, top: float) -> pd.DataFrame:
        points = self._points()
        return points[points["x"].between(left, right) & points["y"].between(bottom, top)]

    def _typed(self, text: str) -> pd.DataFrame:
        runs = self._corpus.runs
        conditions = [_CONDITION.fullmatch(part) for part in re.split(r"\s+and\s+", text)]
        if all(condition and condition[1] in runs for condition in conditions):
            holds = [
                _COMPARISONS[comparison](runs[column], _value_for(runs[column], value)).fillna(False)
                for column, comparison, value in (condition.groups() for condition in conditions if condition)
            ]
            return runs[["run_id"]][reduce(operator.and_, holds)]
        named = [
            runs["run_id"][runs[name].str.contains(text, case=False, regex=False, na=False)]
            for name in _NAMES
        ]
        return pd.concat([searched(self._corpus, text, ["run_id", "step"]), pd.concat(named).to_frame()])


def _value_for(column: pd.Series, typed: str) -> Any:
    text = typed.strip().strip("\"'")
    try:
        if pd.api.types.is_bool_dtype(column):
            return ("false", "true").index(text.lower()) == 1
        if pd.api.types.is_datetime64_any_dtype(column):
            return pd.to_datetime(text, utc=True, format="ISO8601")
        return float(text) if pd.api.types.is_numeric_dtype(column) else text
    except ValueError as error:
        example = column.dropna().head(1).tolist()
        like = f" Its values look like {example[0]}." if example else ""
        raise WorkbenchError(f"{column.name} cannot be compared with {text}.{like}") from error
