"""How small a change some runs could have shown, and how many would show a given one."""

from typing import NamedTuple

import numpy as np
from scipy import special

from workbench.comparison.differences import Numbers

POWER = 0.8
_POINTS = np.arange(1, 101) / 100


class Design(NamedTuple):
    """A one-sided paired test at ``level``, on tasks whose differences vary by ``variance``."""

    tasks: int
    trials: float
    variance: float
    level: float

    def smallest_change(self) -> float | None:
        """The least whole number of points, as a share, that would be shown four times in five."""
        shown = _POINTS[self._shows(_POINTS, np.array(float(self.tasks)))]
        return float(shown[0]) if len(shown) else None

    def tasks_for(self, change: float) -> int | None:
        """How many tasks would show it four times in five. None if that takes over a million."""
        sizes = np.unique(np.ceil(np.geomspace(2, 1e6, 1500)))
        enough = sizes[self._shows(np.array(change), sizes)]
        return int(enough[0]) if len(enough) else None

    def _shows(self, change: Numbers, tasks: Numbers) -> np.ndarray:
        # Sides that agree on every task have no spread, but a change in some of their runs would add its own.
        variance = np.maximum(self.variance, change * (1 - change) / self.trials) + self.trials**-2 / tasks
        errors = special.stdtrit(tasks - 1, 1 - self.level) + special.stdtrit(tasks - 1, POWER)
        return change >= errors * np.sqrt(variance / tasks)
