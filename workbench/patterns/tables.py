"""Matching patterns against a corpus, and the three tables that result."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT, as_frame
from workbench.detectors.observation import NO_STEP
from workbench.intervals import share_interval
from workbench.patterns.clues import OPEN_ENDED
from workbench.patterns.condition_matrix import FEW_RUNS
from workbench.patterns.index import ClueIndex, Mask
from workbench.patterns.rules import Definition
from workbench.patterns.wording import rule_text
from workbench.phrasing import listed

TABLE = pa.schema(
    {
        "pattern": TEXT,
        "name": TEXT,
        "short_name": TEXT,
        "rule": TEXT,
        "runs": pa.int64(),
        "main_runs": pa.int64(),
        "tasks": pa.int64(),
        **{
            f"share_{side}{end}": pa.float64()
            for side in ("failed", "passed")
            for end in ("", "_low", "_high")
        },
        "common_in_passes": pa.bool_(),
        "uses_reference": pa.bool_(),
        "new": pa.bool_(),
        "tools": TEXT,
        "cost": pa.float64(),
        "tokens": pa.int64(),
        "stability": pa.float64(),
        "examples": pa.list_(pa.struct({"run_id": TEXT, "step": pa.int64()})),
    }
)
NO_PATTERN = -1
_EXAMPLES = 5
_FEWEST_PASSES = 3
# A pattern counts as common among passes unless failures have it at least this many times as often.
_CLEARLY_COMMONER = 1.5


class Matching:
    """Which runs each pattern matches, and each run's main pattern: the first that it matches."""

    def __init__(self, index: ClueIndex, definitions: Sequence[Definition]) -> None:
        self.index = index
        self.definitions = definitions
        self._matched = [index.match(definition.rules) for definition in definitions]
        self.main = np.full(len(index.run_ids), NO_PATTERN)
        self.step = np.full(len(index.run_ids), NO_STEP)
        # A labelled run goes to a pattern at its critical step, if there is one.
        labelled = np.array([i in index.focus.labelled for i in index.run_ids], bool)
        best = np.full(len(labelled), -1.0)
        for number, (held, steps, closeness) in enumerate(self._matched):
            claim = np.where(labelled & (closeness > 0.5), closeness, 0)
            won = held & (claim > best)
            self.main[won], self.step[won], best[won] = number, steps[won], claim[won]

    def release(self) -> None:
        """Keep only the main patterns, once the tables are made. The rest has a cell per run and pattern."""
        del self._matched
        self.index.release()

    def members(self) -> pd.DataFrame:
        rows = np.flatnonzero(~self.index.passed)
        return self._frame(rows, self.step[rows], self.main[rows])

    def matches(self) -> pd.DataFrame:
        shape = (len(self._matched), len(self.main))
        held, steps = (
            np.array([each[part] for each in self._matched], int).reshape(shape) for part in (0, 1)
        )
        rows, patterns = np.nonzero(held.T)
        return self._frame(rows, steps[patterns, rows], patterns)

    def run_ids(self, rows: NDArray[np.intp]) -> pa.Array:
        return pa.array(self.index.runs["run_id"], TEXT).take(rows)

    def identifiers(self, patterns: NDArray[np.intp]) -> pa.Array:
        known = pa.array([definition.pattern for definition in self.definitions], TEXT)
        return known.take(pa.array(patterns, mask=patterns == NO_PATTERN))

    def table(self, stability: Mapping[str, float], new: Mapping[str, bool | None]) -> pd.DataFrame:
        """A row per pattern: those that mark failures first, each kind by falling size."""
        rows: list[dict[str, Any]] = [
            self._row(number) | {"stability": stability.get(each.pattern), "new": new.get(each.pattern)}
            for number, each in enumerate(self.definitions)
        ]
        passes = self.index.passed.sum()

        def harmless(row: dict[str, Any]) -> bool:
            """A few passes show that only if every one of them matches."""
            shown = passes >= FEW_RUNS or (passes >= _FEWEST_PASSES and row["share_passed"] == 1)
            return bool(shown and row["common_in_passes"])

        rows.sort(key=lambda row: (harmless(row), -row["runs"], -row["main_runs"]))
        return frame_of(rows, TABLE)

    def _row(self, number: int) -> dict[str, Any]:
        index, definition, held = self.index, self.definitions[number], self._matched[number][0]
        own = held & ~index.passed
        weighted = held * index.weights
        failed, passed = (share_interval(weighted[s], index.tasks[s]) for s in (index.failed, index.passed))
        graded = index.failed.any() and index.passed.any()
        spent = index.runs.loc[own, ["cost_usd", "input_tokens", "output_tokens"]]
        return {
            "pattern": definition.pattern,
            "name": definition.name,
            "short_name": definition.short_name,
            "rule": rule_text(definition.rules, index.checks),
            "runs": int(own.sum()),
            "main_runs": int((own & (self.main == number)).sum()),
            "tasks": len(np.unique(index.tasks[own])),
            **failed.columns("share_failed"),
            **passed.columns("share_passed"),
            "common_in_passes": bool(held.any() and failed.value < _CLEARLY_COMMONER * passed.value)
            if graded
            else None,
            "uses_reference": definition.uses_reference,
            "tools": self._tools(definition, own),
            "cost": _sum(spent[["cost_usd"]]),
            "tokens": _sum(spent[["input_tokens", "output_tokens"]]),
            "examples": self._examples(number, own),
        }

    def _tools(self, definition: Definition, own: Mask) -> str | None:
        runs: dict[str, Mask] = {}
        for first, *_ in definition.rules:
            for tool, mask in self.index.subjects(first, own).items() if first.kind not in OPEN_ENDED else ():
                runs[tool] = mask | runs.get(tool, False)
        counts = sorted((-int(mask.sum()), tool) for tool, mask in runs.items() if mask.any())
        return listed(f"{tool} ({-count:,})" for count, tool in counts) or None

    def _examples(self, number: int, own: Mask) -> list[dict[str, Any]]:
        """Runs of different tasks where there are enough, the pattern's own and nearest the focus first."""
        _, steps, closeness = self._matched[number]
        rows = np.flatnonzero(own)
        rows = rows[np.lexsort((-closeness[rows], self.main[rows] != number))]
        repeat = np.ones(len(rows), dtype=bool)
        repeat[np.unique(self.index.tasks[rows], return_index=True)[1]] = False
        return [
            {"run_id": self.index.run_ids[row], "step": None if steps[row] == NO_STEP else int(steps[row])}
            for row in rows[np.lexsort((repeat, self.main[rows] != number))][:_EXAMPLES]
        ]

    def _frame(
        self, rows: NDArray[np.intp], steps: NDArray[np.intp], patterns: NDArray[np.intp]
    ) -> pd.DataFrame:
        step = pa.array(steps, pa.int64(), mask=steps == NO_STEP)
        return as_frame(
            pa.table({"run_id": self.run_ids(rows), "step": step, "pattern": self.identifiers(patterns)})
        )


def _sum(columns: pd.DataFrame) -> float | None:
    return sum(columns[name].sum() for name in columns) if columns.notna().any(axis=None) else None
