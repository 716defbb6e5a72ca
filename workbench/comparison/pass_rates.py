"""pass@k and pass^k."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from workbench.comparison.sides import By, columns_of, models_share_a_task
from workbench.corpus import Corpus, require_corpus
from workbench.corpus.schema import as_frame
from workbench.errors import WorkbenchWarning
from workbench.intervals import share_interval, task_codes

_RATES = ("pass_at_k", "pass_hat_k")
_COLUMNS = pa.schema(
    {"k": pa.int64()}
    | dict.fromkeys(_RATES, pa.float64())
    | {"tasks": pa.int64()}
    | {f"{rate}_{end}": pa.float64() for rate in _RATES for end in ("low", "high")}
)


def pass_k(corpus: Corpus, *, by: By | None = None, seed: int = 0) -> pd.DataFrame:
    """The chance that a task passes at least once in k trials (pass@k), and every time (pass^k).

    Both are the unbiased estimates from each task's graded runs, averaged over the tasks that have k.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    by : str or list of str, optional
        Run columns, such as ``"model"``, whose values each get their own rows.
    seed : int
        For the intervals, which resample tasks.

    Returns
    -------
    DataFrame
        The ``by`` columns, ``k``, ``pass_at_k``, ``pass_hat_k``, ``tasks``, and the ``_low`` and
        ``_high`` ends of each rate's 95% interval. It is empty if no run has a verdict.

    Notes
    -----
    For a task with c passes in n graded runs they are 1 - C(n-c, k) / C(n, k) and C(c, k) / C(n, k).

    Examples
    --------
    >>> wb.pass_k(corpus, by="model")
    """
    runs = require_corpus(corpus).runs
    graded = runs[runs["success"].notna()]
    if by is None:
        if models_share_a_task(graded):
            message = 'Runs of different models count as trials of one agent. Pass by="model" to part them.'
            warnings.warn(message, WorkbenchWarning, stacklevel=2)
        return _rates(graded, seed)
    columns = columns_of(runs, by)
    groups = [group for _, group in graded.groupby(columns, dropna=False)] or [graded]
    frames = []
    for group in groups:
        rates = _rates(group, seed)
        keys = group[columns].iloc[[0] * len(rates)].reset_index(drop=True)
        frames.append(pd.concat([keys, rates], axis=1))
    return pd.concat(frames, ignore_index=True)


def _rates(graded: pd.DataFrame, seed: int) -> pd.DataFrame:
    tasks = task_codes(graded)
    trials = np.bincount(tasks)
    passes = np.bincount(tasks, graded["success"].to_numpy(dtype=float))
    rows = []
    all_pass, all_fail = np.ones(len(trials)), np.ones(len(trials))
    for k in range(1, trials.max(initial=0) + 1):
        all_pass = all_pass * _next_draw(passes, trials, k)
        all_fail = all_fail * _next_draw(trials - passes, trials, k)
        enough = np.flatnonzero(trials >= k)
        row: dict[str, float] = {"k": k, "tasks": len(enough)}
        # A task's runs hold this many separate sets of k. At k = 1, the interval is then the pass rate's.
        sets = int((trials // k).sum())
        for rate, chances in zip(_RATES, (1 - all_fail, all_pass), strict=True):
            row |= share_interval(chances[enough], enough, seed=seed, trials=sets).columns(rate)
        rows.append(row)
    return as_frame(pa.Table.from_pylist(rows, _COLUMNS))


def _next_draw(hits: NDArray[np.generic], trials: NDArray[np.intp], k: int) -> NDArray[np.float64]:
    """The chance that the k-th run drawn without replacement is a hit, if all before it were."""
    return np.maximum(hits.astype(float) - (k - 1), 0) / np.maximum(trials - (k - 1), 1)
