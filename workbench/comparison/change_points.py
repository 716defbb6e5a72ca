"""Where a rate changed, and what it would have been had every period run the same tasks."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench.comparison.differences import Difference, Numbers, PerTask, difference
from workbench.intervals import LEVEL

# Where this share of the tasks recur, periods are compared on shared tasks or not at all. Below it the runs
# are traffic, in which nearly every task is another.
_RECURRING = 0.1
_ENOUGH_SHARED = 10
_MOST_SWEEPS = 200


class Cut(NamedTuple):
    """The periods from ``at`` on against those before. ``p_value`` allows for every place that was tried."""

    at: int
    p_value: float
    found: Difference


class Trend:
    """One number per run, added up by period and task."""

    def __init__(
        self, values: Numbers, periods: NDArray[np.intp], tasks: NDArray[np.intp], *, share: bool
    ) -> None:
        known = ~np.isnan(values) & (periods >= 0)
        self._size, self._share = tasks.max(initial=0) + 1, share
        cells, cell_of_run = np.unique(periods[known] * self._size + tasks[known], return_inverse=True)
        self._periods, self._tasks = np.divmod(cells, self._size)
        self._totals, self._runs = np.bincount(cell_of_run, values[known]), np.bincount(cell_of_run)
        self._measured = np.unique(self._periods).tolist()
        periods_of_task = np.bincount(self._tasks)
        self._is_paired = (periods_of_task > 1).sum() >= _RECURRING * (periods_of_task > 0).sum()

    def clearest_cut(self, start: int, stop: int) -> Cut | None:
        """The likeliest change among the periods from ``start`` up to ``stop``."""
        inside = [period for period in self._measured if start <= period < stop]
        tried, sizes = [], []
        for before, at in pairwise(inside):
            # Neighbours show a change that was soon undone, and the whole span a small one that lasted.
            for first, last in dict.fromkeys([(before, at), (inside[0], inside[-1])]):
                old, new = self._between(first, at), self._between(at, last + 1)
                if not np.isnan((found := self._difference(old, new)).p_value):
                    tried.append(Cut(at, found.p_value, found))
                    sizes.append(found.difference**2 / (1 / old.runs.sum() + 1 / new.runs.sum()))
        if not tried:
            return None
        # The smallest p says whether there is a change. The fit of a step says better where.
        p_values = np.array([cut.p_value for cut in tried]) * len(tried)
        best = np.argmax(np.where(p_values <= max(LEVEL, p_values.min()), sizes, -1))
        return tried[best]._replace(p_value=min(1.0, p_values.min()))

    def cuts(self, level: float, start: int, stop: int) -> Iterator[Cut]:
        """Binary segmentation: the clearest change, if it is below ``level``, then the same on each side."""
        cut = self.clearest_cut(start, stop)
        if cut and cut.p_value < level:
            yield from self.cuts(level, start, cut.at)
            yield cut
            yield from self.cuts(level, cut.at, stop)

    def for_all_tasks(self) -> dict[int, float]:
        """Each period's mean over all the tasks of all periods, from an additive fit of task and period.

        Empty unless shared tasks link every period to the others.
        """
        periods, tasks = (np.unique(each, return_inverse=True)[1] for each in (self._periods, self._tasks))
        if not len(periods) or not _linked(periods, tasks):
            return {}
        means, effects = self._totals / self._runs, np.zeros(len(self._measured))
        for _ in range(_MOST_SWEEPS):
            of_task = np.bincount(tasks, means - effects[periods]) / np.bincount(tasks)
            last, effects = effects, np.bincount(periods, means - of_task[tasks]) / np.bincount(periods)
            if np.allclose(last, effects, rtol=0, atol=1e-7):
                break
        fitted = np.clip(of_task.mean() + effects, 0, 1 if self._share else None)
        return dict(zip(self._measured, fitted.tolist(), strict=True))

    def _between(self, start: int, stop: int) -> PerTask:
        cells = slice(*np.searchsorted(self._periods, [start, stop]))
        return PerTask(
            *(
                np.bincount(self._tasks[cells], each[cells], self._size).astype(float)
                for each in (self._totals, self._runs)
            )
        )

    def _difference(self, old: PerTask, new: PerTask) -> Difference:
        if self._is_paired:
            shared = (old.runs > 0) & (new.runs > 0)
            old, new = (PerTask(side.totals[shared], side.runs[shared]) for side in (old, new))
        return difference(old, new, share=self._share)


def _linked(periods: NDArray[np.intp], tasks: NDArray[np.intp]) -> bool:
    reached = np.arange(periods.max() + 1) == 0
    enough = np.clip(np.bincount(periods) / 2, 1, _ENOUGH_SHARED)
    while True:
        seen = np.bincount(tasks, reached[periods]) > 0
        further = reached | (np.bincount(periods, seen[tasks]) >= enough)
        if (further == reached).all():
            return bool(reached.all())
        reached = further
