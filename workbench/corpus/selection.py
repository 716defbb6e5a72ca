"""Choosing runs, and matching a user's columns to runs."""

from collections.abc import Callable, Iterable, Sequence
from tokenize import TokenError
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.arguments import did_you_mean
from workbench.corpus.schema import COUNTS, RUNS, TEXT
from workbench.corpus.tables import typed
from workbench.errors import WorkbenchError

_BAD_QUERY = (SyntaxError, TokenError, NameError, TypeError, ValueError, LookupError, AttributeError)


def positions_of(
    runs: pd.DataFrame, which: str | Iterable[Any], index: Callable[[], pd.Index]
) -> NDArray[np.intp]:
    """Row numbers of the runs chosen by a query, a mask or ids. ``index`` gives the runs' ids."""
    if isinstance(which, str):
        which = [which] if (runs["run_id"] == which).any() else _evaluated(runs, which)
    if isinstance(which, pd.DataFrame) or not isinstance(which, Iterable):
        raise WorkbenchError(
            f"Cannot filter by a {type(which).__name__}. Give a query, a mask or a column of run ids."
        )
    chosen = which if isinstance(which, pd.Series) else pd.Series(list(which), dtype=object)
    if pd.api.types.infer_dtype(chosen) == "boolean":
        if len(chosen) != len(runs):
            raise WorkbenchError(f"The mask has {len(chosen)} values, but there are {len(runs)} runs.")
        if chosen.index.sort_values().equals(runs.index):
            chosen = chosen.sort_index()
        return np.flatnonzero(chosen.to_numpy(dtype=bool, na_value=False))
    ids = chosen.drop_duplicates().tolist()
    positions = index().get_indexer(ids)
    if (positions < 0).any():
        raise unknown_runs([ids[i] for i in np.flatnonzero(positions < 0)], runs["run_id"].tolist())
    return positions


def unknown_runs(missing: Sequence[object], known: Sequence[str]) -> WorkbenchError:
    """The error for ids that are not in a corpus."""
    others = f" (nor {len(missing) - 1} more of the ids given)" if len(missing) > 1 else ""
    remedy = did_you_mean(missing[0], known[:5000]) or "The ids are in corpus.runs['run_id']."
    return WorkbenchError(f"There is no run {missing[0]!r} in this corpus{others}. {remedy}")


def with_columns(runs: pd.DataFrame, frame: pd.DataFrame) -> pd.DataFrame:
    """``runs`` with the columns of ``frame``, which replace any of the same name."""
    try:
        frame = pd.DataFrame(frame)
    except (TypeError, ValueError) as error:
        raise WorkbenchError(f"Give the columns as a DataFrame, not {frame!r:.60}.") from error
    if frame.index.name in ("run_id", "task_id"):
        frame = frame.reset_index(drop=frame.index.name in frame)
    key = next((name for name in ("run_id", "task_id") if name in frame), None)
    covered = pd.Series(True, runs.index)
    if key:
        frame, covered = _matched_on(key, runs, frame)
    elif not frame.index.sort_values().equals(runs.index):
        raise WorkbenchError("The frame needs a run_id or task_id column, or the index of corpus.runs.")
    if counted := sorted(set(COUNTS).intersection(frame.columns)):
        raise WorkbenchError(f"{counted[0]} is counted from the steps. Give your column another name.")
    columns = {str(name): typed(frame[name]) for name in frame}
    # Correcting three verdicts must not erase all the others.
    for name in columns.keys() & set(RUNS.names) & set(runs.columns) if not covered.all() else ():
        columns[name] = columns[name].where(covered, runs[name])
    return runs.assign(**columns)


def _evaluated(runs: pd.DataFrame, query: str) -> pd.Series:
    try:
        mask = runs.eval(query, local_dict={}, global_dict={}, engine="python")
    except (*_BAD_QUERY, NotImplementedError) as error:
        raise WorkbenchError(
            f"Cannot filter by {query!r}: {error}. The columns are {', '.join(runs.columns)}."
        ) from error
    if not isinstance(mask, pd.Series) or not pd.api.types.is_bool_dtype(mask):
        raise WorkbenchError(f'{query!r} is not true or false for each run. Try "success == False".')
    return mask


def _matched_on(key: str, runs: pd.DataFrame, frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """A row of the frame for each run, and which runs had one."""
    frame = frame.dropna(subset=key)
    ids = frame[key].astype(object).convert_dtypes().astype(str).astype(pd.ArrowDtype(TEXT))
    if ids.duplicated().any():
        raise WorkbenchError(f"The frame has {key} {ids[ids.duplicated()].iloc[0]!r} twice. Keep one row.")
    if len(runs) and not ids.isin(runs[key]).any():
        raise WorkbenchError(f"No {key} in the frame is in the corpus, whose first is {runs[key].iloc[0]!r}.")
    values = frame.drop(columns=key).convert_dtypes(dtype_backend="pyarrow")
    return values.set_axis(ids).reindex(runs[key]).set_axis(runs.index), runs[key].isin(ids)
