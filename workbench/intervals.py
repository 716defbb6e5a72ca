"""95% intervals that treat the task as the unit that was sampled, and corrections for many tests."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from workbench.arguments import require_whole

LEVEL = 0.05
RESAMPLES = 1000
_Z = 1.959964


class Estimate(NamedTuple):
    """A value with its 95% interval; all NaN where there was nothing to measure."""

    value: float
    low: float
    high: float

    def columns(self, name: str) -> dict[str, float]:
        """As cells of a row: ``name``, ``name_low`` and ``name_high``."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


UNMEASURED = Estimate(np.nan, np.nan, np.nan)


def task_codes(runs: pd.DataFrame) -> NDArray[np.intp]:
    """Number each run's task from 0. A run with no ``task_id`` is a task of its own."""
    codes, known = pd.factorize(runs["task_id"])
    unknown = codes < 0
    codes[unknown] = len(known) + np.arange(unknown.sum())
    return codes


def mean_interval(values: ArrayLike, tasks: ArrayLike, *, seed: int = 0) -> Estimate:
    """Mean of ``values``, with a percentile interval from resampling whole tasks."""
    seed = require_whole("seed", seed, 0)
    numbers = np.asarray(values, dtype=float)
    if not len(numbers):
        return UNMEASURED
    codes = pd.factorize(np.asarray(tasks))[0]
    # Tasks with the same sum and size are interchangeable, so one draw per distinct pair is enough.
    # As one complex number, a pair sorts many times as fast.
    pairs, counts = np.unique(np.bincount(codes, numbers) + 1j * np.bincount(codes), return_counts=True)
    distinct = np.column_stack([pairs.real, pairs.imag])
    draws = np.random.default_rng(seed).multinomial(counts.sum(), counts / counts.sum(), size=RESAMPLES)
    sums, sizes = (draws @ distinct).T
    low, high = np.quantile(sums / sizes, [0.025, 0.975])
    return Estimate(float(numbers.mean()), float(low), float(high))


def share_interval(
    hits: ArrayLike, tasks: ArrayLike, *, seed: int = 0, trials: int | None = None
) -> Estimate:
    """Share of true values, with an interval from resampling whole tasks.

    Resampling gives 0 of 5 the interval 0 to 0, so the result is never narrower than Wilson's. Where each
    value is itself a share, ``trials`` says how many outcomes they stand for in all.
    """
    share, low, high = mean_interval(hits, tasks, seed=seed)
    n = np.size(hits) if trials is None else trials
    if not n:
        return Estimate(share, low, high)
    shrink = 1 + _Z**2 / n
    centre = (share + _Z**2 / (2 * n)) / shrink
    reach = _Z * np.sqrt(share * (1 - share) / n + _Z**2 / (4 * n**2)) / shrink
    return Estimate(share, max(0.0, min(low, centre - reach)), min(1.0, max(high, centre + reach)))


def holm(p_values: pd.Series, weights: "pd.Series | float" = 1.0) -> pd.Series:
    """Adjust so that the chance of any false finding is at most the level, which ``weights`` share out."""
    ranked = (p_values / weights).dropna().sort_values()
    remaining = pd.Series(weights, p_values.index)[ranked.index[::-1]].cumsum().iloc[::-1]
    return (ranked * remaining).cummax().clip(upper=1).reindex(p_values.index)


def benjamini_hochberg(p_values: pd.Series) -> pd.Series:
    """Adjust so that the expected share of false findings is at most the level."""
    ranked = p_values.dropna().sort_values(ascending=False)
    return (ranked * len(ranked) / np.arange(len(ranked), 0, -1)).cummin().reindex(p_values.index)
