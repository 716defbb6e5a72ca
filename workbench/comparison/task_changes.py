"""Which tasks a side fixed or broke, and which of those changes are more than luck."""

from collections.abc import Iterator
from functools import cache
from math import comb
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy
from numpy.typing import NDArray

from workbench.comparison.differences import PerTask
from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT
from workbench.intervals import LEVEL, benjamini_hochberg, task_codes
from workbench.phrasing import counted

_COLUMNS = pa.schema(
    dict.fromkeys(["baseline", "side", "task_id", "change"], TEXT)
    | dict.fromkeys(["baseline_passed", "baseline_runs", "passed", "runs"], pa.int64())
    | {"difference": pa.float64(), "task": TEXT, "p_value": pa.float64(), "clear": pa.bool_()}
    | dict.fromkeys(["baseline_run_id", "run_id"], TEXT)
)
_MOST_LISTED = 500


class TaskGroup(NamedTuple):
    """The tasks that changed in one way, and words for any that are too many to list."""

    title: str
    tasks: list[dict[str, Any]]
    rest: str


def task_table(runs: pd.DataFrame, on_side: dict[str, NDArray[np.bool_]]) -> pd.DataFrame:
    """The frame of ``Comparison.tasks``. The first side is the baseline."""
    tasks, passed = task_codes(runs), runs["success"].to_numpy(dtype=float, na_value=np.nan)
    first_run = np.unique(tasks, return_index=True)[1]
    ids, texts = (runs[column].iloc[first_run].tolist() for column in ("task_id", "task"))
    baseline, *others = on_side
    graded = zip(tasks.tolist(), passed.tolist(), runs["run_id"].tolist(), *on_side.values(), strict=True)
    examples: dict[tuple[str, int, float], str] = {}
    for task, verdict, run_id, *is_on in graded:
        if any(is_on):
            examples.setdefault(([*on_side][is_on.index(True)], task, verdict), run_id)

    def example(side: str, task: int, passes: bool) -> str:
        return examples.get((side, task, passes)) or examples[side, task, not passes]

    old, rows = PerTask.of(passed, tasks, on_side[baseline]), []
    for side in others:
        new = PerTask.of(passed, tasks, on_side[side])
        shared = np.flatnonzero(old.runs * new.runs)
        counts = np.column_stack([*old, *new])[shared].astype(int).tolist()
        tests = pd.DataFrame([_fisher(*each) for each in counts], columns=["p_value", "least"], dtype=float)
        # Tasks whose trials could not have shown a change do not count against those that could.
        is_clear = benjamini_hochberg(tests["p_value"].where(tests["least"] < LEVEL)) < LEVEL
        for task, own, p_value, clear in zip(
            shared.tolist(), counts, tests["p_value"], is_clear, strict=True
        ):
            before, after = own[0] / own[1], own[2] / own[3]
            pair = example(baseline, task, before > after), example(side, task, after > before)
            names = [baseline, side, ids[task], _change(before, after)]
            rows.append([*names, *own, after - before, texts[task], p_value, clear, *pair])
    return frame_of(rows, _COLUMNS).sort_values("difference", kind="stable", ignore_index=True)


def noise_remark(tasks: pd.DataFrame) -> str:
    """How much of one side's changes is luck, which moves as many tasks up as down."""
    down, up = (int((tasks["difference"] * sign > 0).sum()) for sign in (-1, 1))
    if not down + up:
        return "No task changed." * bool(len(tasks))
    counts = (
        f"{counted(up, 'task') if up else 'No task'} did better and {f'{down:,}' if down else 'none'} worse"
    )
    if 2 * scipy.special.bdtr(min(down, up), down + up, 0.5) < LEVEL:
        remark = f"{counts}, which chance alone would seldom give."
    elif tasks["clear"].any():
        remark = f"{counts}."
    else:
        remark = f"{counts}, as may happen when one version is run twice."
    return remark + " With this few trials, any one task's change may be luck." * (not tasks["clear"].any())


def task_groups(tasks: pd.DataFrame) -> Iterator[TaskGroup]:
    """One side's changed tasks, the bad news and the largest changes first."""
    # Where no change is clear, the remark says so once for all.
    doubt = ", perhaps by luck" if tasks["clear"].any() else ""
    for change in ("broken", "worse", "fixed", "better"):
        for is_clear in (True, False):
            own = tasks[(tasks["change"] == change) & (tasks["clear"] == is_clear)]
            own = own.sort_values("difference", key=abs, ascending=False, kind="stable")
            words = f"clearly {change}" if is_clear else change + doubt
            rest = f"and {len(own) - _MOST_LISTED:,} more" * (len(own) > _MOST_LISTED)
            if len(own):
                rows = own.head(_MOST_LISTED).to_dict("records")
                yield TaskGroup(f"{counted(len(own), 'task')} {words}", rows, rest)


@cache
def _fisher(old_passed: int, old_runs: int, passed: int, runs: int) -> tuple[float, float]:
    """Fisher's exact p-value, and the least that any split of this many passes could have."""
    total = old_passed + passed
    splits = range(max(0, total - old_runs), min(runs, total) + 1)
    ways = {k: comb(runs, k) * comb(old_runs, total - k) for k in splits}

    def as_rare_as(most: int) -> float:
        return sum(each for each in ways.values() if each <= most) / sum(ways.values())

    return as_rare_as(ways[passed]), as_rare_as(min(ways.values()))


def _change(before: float, after: float) -> str:
    if after > before:
        return "fixed" if before < 0.5 < after else "better"
    if after < before:
        return "broken" if after < 0.5 < before else "worse"
    return "same"
