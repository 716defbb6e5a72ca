"""The difference between two sides in any per-run number, with the task as the unit that was sampled."""

from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from workbench.intervals import LEVEL

Numbers = NDArray[np.float64]


class Difference(NamedTuple):
    """Two means over tasks, and the second less the first with its 95% interval. NaN is unknown."""

    baseline_value: float
    value: float
    difference: float
    low: float
    high: float
    p_value: float
    tasks: int
    paired: bool

    def one_sided(self, direction: int) -> float:
        """The p-value of a rise, for a ``direction`` of 1, or of a fall, for -1."""
        return self.p_value / 2 if self.difference * direction > 0 else 1 - self.p_value / 2


class PerTask(NamedTuple):
    """One side's total and number of runs in each task."""

    totals: Numbers
    runs: Numbers

    @classmethod
    def of(cls, values: Numbers, tasks: NDArray[np.intp], side: NDArray[np.bool_]) -> "PerTask":
        known, size = side & ~np.isnan(values), tasks.max(initial=0) + 1
        totals, runs = np.bincount(tasks[known], values[known], size), np.bincount(tasks[known], None, size)
        return cls(totals.astype(float), runs.astype(float))

    def means(self, tasks: NDArray[np.bool_]) -> Numbers:
        return self.totals[tasks] / self.runs[tasks]


def difference(old: PerTask, new: PerTask, *, share: bool) -> Difference:
    """A paired t test on task means, or Welch's where the sides have few tasks in common.

    For a ``share``, the spread includes that of one more run going the other way. Without it, three
    tasks that all agree would give an interval of no width.
    """
    in_old, in_new = old.runs > 0, new.runs > 0
    if not (in_old.any() and in_new.any()):
        return Difference(np.nan, np.nan, np.nan, np.nan, np.nan, np.nan, 0, False)
    both = in_old & in_new
    paired = bool(both.sum() >= max(2, min(in_old.sum(), in_new.sum()) / 2))
    if paired:
        in_old = in_new = both
    before, after = old.means(in_old), new.means(in_new)
    one_run = share / np.concatenate([old.runs[in_old], new.runs[in_new]]).mean()
    change = float(after.mean() - before.mean())
    error, freedom = _standard_error([after - before] if paired else [before, after], one_run)
    reach = scipy.special.stdtrit(freedom, 1 - LEVEL / 2) * error
    p_value = 2 * scipy.special.stdtr(freedom, -abs(change) / error) if error else float(change == 0)
    low, high = np.clip([change - reach, change + reach], *((-1, 1) if share else (-np.inf, np.inf)))
    tasks = int((in_old | in_new).sum())
    return Difference(before.mean(), after.mean(), change, low, high, p_value, tasks, paired)


def _standard_error(samples: list[Numbers], one_run: float) -> tuple[float, float]:
    """Of the sum of the samples' means, with its degrees of freedom (Welch and Satterthwaite)."""
    sizes = np.array([len(sample) for sample in samples])
    if sizes.min() < 2:
        return np.nan, np.nan
    squares = np.array([((sample - sample.mean()) ** 2).sum() for sample in samples])
    variances = (squares + one_run**2 / len(samples)) / (sizes * (sizes - 1))
    if not variances.any():
        return 0.0, float(sizes.min() - 1)
    return np.sqrt(variances.sum()), variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
