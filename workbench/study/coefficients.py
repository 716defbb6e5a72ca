"""Chance-corrected agreement on categories, with intervals from resampling whole tasks."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from workbench.intervals import RESAMPLES, UNMEASURED, Estimate, share_interval

Numbers = NDArray[np.float64]
_CELLS_AT_ONCE = 2_000_000


class Rated(NamedTuple):
    """Two annotators' categories for one run."""

    task: int
    annotators: tuple[str, str]
    first: str
    second: str


def corrected(share: Estimate, chance: float) -> Estimate:
    """(observed - chance) / (1 - chance). Undefined where chance alone guarantees agreement."""
    if not chance < 1 - 1e-12:
        return UNMEASURED
    value, low, high = ((observed - chance) / (1 - chance) for observed in share)
    return Estimate(value, max(low, min(value, -1.0)), high)


def cohen_kappa(pairs: Sequence[Rated], *, seed: int = 0) -> Estimate:
    """Cohen's kappa. With several pairs of annotators, each pair's chance comes from its own margins."""
    if not pairs:
        return UNMEASURED
    who = _codes([p.annotators for p in pairs])
    cells = _codes([(p.annotators, p.first) for p in pairs] + [(p.annotators, p.second) for p in pairs])
    first, second = np.split(cells, 2)
    owner = np.zeros(cells.max() + 1, dtype=int)
    owner[cells] = np.tile(who, 2)
    hits = first == second
    parts = [hits[:, None], _one_hot(who), _one_hot(first, len(owner)), _one_hot(second, len(owner))]

    def observed_and_chance(sums: Numbers) -> tuple[Numbers, Numbers]:
        agreed, sizes, ones, others = np.split(sums, np.cumsum([p.shape[1] for p in parts[:-1]]), axis=1)
        n = sizes.sum(axis=1)
        return agreed[:, 0] / n, (ones * others / np.maximum(sizes[:, owner], 1)).sum(axis=1) / n

    tasks = [p.task for p in pairs]
    return _coefficient(observed_and_chance, parts, tasks, share_interval(hits, tasks, seed=seed), seed)


def krippendorff_alpha(units: Sequence[Sequence[str]], tasks: Sequence[int], *, seed: int = 0) -> Estimate:
    """Nominal alpha. A unit lists the ratings that one run got, two or more; missing ones are left out."""
    if not units:
        return UNMEASURED
    sizes = np.array([len(unit) for unit in units])
    rows = np.repeat(np.arange(len(units)), sizes)
    counts = sparse.csr_array((np.ones(len(rows)), (rows, _codes([c for unit in units for c in unit]))))
    coincidences = (counts.power(2).sum(axis=1) - sizes) / (sizes - 1)

    def observed_and_chance(sums: Numbers) -> tuple[Numbers, Numbers]:
        totals = sums[:, 1:]
        n = totals.sum(axis=1)
        return sums[:, 0] / n, (totals * (totals - 1)).sum(axis=1) / (n * (n - 1))

    share = share_interval(coincidences / sizes, tasks, seed=seed)
    return _coefficient(observed_and_chance, [coincidences[:, None], counts], tasks, share, seed)


def resampled(
    statistic: Callable[[Numbers], Numbers], rows: sparse.sparray, tasks: Sequence[int], *, seed: int
) -> Estimate:
    """A statistic of the column sums of ``rows``, with a percentile interval. NaN draws are dropped."""
    per_task = _one_hot(_codes(tasks)).T @ rows
    n, random = per_task.shape[0], np.random.default_rng(seed)
    at_once = min(RESAMPLES, max(1, _CELLS_AT_ONCE // max(per_task.shape)))
    with np.errstate(divide="ignore", invalid="ignore"):
        value = float(statistic(np.ones((1, n)) @ per_task)[0])
        draws = np.concatenate(
            [
                statistic(random.multinomial(n, np.full(n, 1 / n), size=at_once) @ per_task)
                for _ in range(-(-RESAMPLES // at_once))
            ]
        )
    if not np.isfinite(value):
        return UNMEASURED
    low, high = np.quantile([value, *draws[np.isfinite(draws)]], [0.025, 0.975])
    return Estimate(value, min(value, float(low)), max(value, float(high)))


def _coefficient(
    observed_and_chance: Callable[[Numbers], tuple[Numbers, Numbers]],
    parts: Sequence[sparse.sparray],
    tasks: Sequence[int],
    share: Estimate,
    seed: int,
) -> Estimate:
    def coefficient(sums: Numbers) -> Numbers:
        observed, chance = observed_and_chance(sums)
        return np.where(chance < 1 - 1e-12, (observed - chance) / (1 - chance), np.nan)

    rows = sparse.hstack([sparse.csr_array(part, dtype=float) for part in parts], format="csr")
    estimate = resampled(coefficient, rows, tasks, seed=seed)
    if share.value not in (0, 1) or np.isnan(estimate.value):
        return estimate
    # When everyone always agrees (or never does) so does every resample, which would claim certainty.
    bounds = corrected(share, float(observed_and_chance(rows.sum(axis=0)[None, :])[1][0]))
    return Estimate(estimate.value, min(estimate.low, bounds.low), max(estimate.high, bounds.high))


def _codes(values: Sequence[Hashable]) -> NDArray[np.intp]:
    return pd.factorize(pd.Series(values, dtype=object))[0]


def _one_hot(codes: NDArray[np.intp], width: int | None = None) -> sparse.csr_array:
    shape = (len(codes), width or codes.max() + 1)
    return sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)), shape=shape)
