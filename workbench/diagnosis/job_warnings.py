"""Faults of the harness that touch much of a job. This needs no verdicts and no passing runs."""

from typing import Any

import pandas as pd
import pyarrow as pa

from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT
from workbench.detectors.causes.harness import MALFORMED_CALLS
from workbench.detectors.causes.stops import OUT_OF_STEPS
from workbench.phrasing import counted

_COLUMNS = pa.schema(
    {"cause": TEXT, "share": pa.float64(), "message": TEXT, "runs": pa.int64(), "group": TEXT}
)
# From this severity, a fault of the harness leaves a run no fair chance.
_GRAVE = 0.8
_SHARE, _FEWEST_RUNS = 0.15, 3


def job_warnings(runs: pd.DataFrame, candidates: pd.DataFrame) -> pd.DataFrame:
    """The grave faults that may have failed many runs of the corpus, or else of one of its groups."""
    rows: list[list[Any]] = []
    for cause, seen in candidates[candidates["source"] == "harness"].groupby("cause"):
        grave = seen if cause == OUT_OF_STEPS.name else seen[seen["severity"] >= _GRAVE]
        for group, job in [(None, runs), *runs.groupby("group")]:
            touched = job["run_id"].isin(grave["run_id"])
            if _is_common(touched & ~job["success"].isin([True])):
                message = f"{_extent(seen, job, touched, group)} {_effect(seen, job, touched)}"
                rows.append([cause, touched.mean(), message, int(touched.sum()), group])
                if group is None:
                    break
    # Garbled calls come first, since the other faults of such a job tend to follow from them.
    return frame_of(sorted(rows, key=lambda row: (row[0] != MALFORMED_CALLS.name, -row[3])), _COLUMNS)


def job_notes(runs: pd.DataFrame, candidates: pd.DataFrame, told: set[str], also: list[str]) -> pd.DataFrame:
    """What is common and worth mending, but is neither a warning nor the cause of a failure (``told``).

    With verdicts, only the harness's faults: the agent's are counted where they explain a failure.
    The messages in ``also`` come first, and are about no one cause.
    """
    is_graded = runs["success"].notna().any()
    wanted = candidates[
        ~candidates["cause"].isin(told) & ((candidates["source"] == "harness") | (not is_graded))
    ]
    rows: list[list[Any]] = []
    for cause, seen in wanted.groupby("cause"):
        touched = runs["run_id"].isin(seen["run_id"])
        if _is_common(touched):
            failed, passed = (touched[runs["success"].isin([verdict])] for verdict in (False, True))
            both = len(failed) and len(passed)
            split = (
                f" That is {failed.mean():.0%} of failures and {passed.mean():.0%} of passes." if both else ""
            )
            message = f"{_extent(seen, runs, touched, None)}{split} {seen['advice'].iloc[0]}"
            rows.append([cause, touched.mean(), message, int(touched.sum()), None])
    first = [[None, None, message, None, None] for message in also]
    return frame_of([*first, *sorted(rows, key=lambda row: -row[3])], _COLUMNS)


def _is_common(touched: pd.Series) -> bool:
    return bool(touched.sum() >= max(_FEWEST_RUNS, _SHARE * len(touched)))


def _extent(seen: pd.DataFrame, job: pd.DataFrame, touched: pd.Series, group: object) -> str:
    where = f"{touched.sum():,} of {counted(len(job), 'run')}{f' of {group}' if group else ''}"
    # Each garbled call has a row of its own.
    times, calls = seen["run_id"].isin(job["run_id"]).sum(), job["n_tool_calls"].sum()
    if seen["cause"].iloc[0] == MALFORMED_CALLS.name and touched.sum() < times <= calls:
        where += f" ({times / calls:.0%} of all {calls:,} calls)"
    return f"{seen['title'].iloc[0]} in {where}."


def _effect(seen: pd.DataFrame, job: pd.DataFrame, touched: pd.Series) -> str:
    rest, advice = job.loc[~touched, "success"].dropna(), seen["advice"].iloc[0]
    if touched.mean() > 0.5:
        return "The score says little about the agent until the harness is fixed."
    if rest.empty or f"{rest.mean():.0%}" == f"{job['success'].mean():.0%}":
        return str(advice)
    return f"Without them the pass rate is {rest.mean():.0%}, not {job['success'].mean():.0%}. {advice}"
