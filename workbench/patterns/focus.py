"""Where in each run to look: the labelled critical step, or else the top suspects."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import pandas as pd

_BY_RANK = {1: 1.0, 2: 0.85, 3: 0.75}
_FADE_PER_STEP = 0.8
_REACH = 2


class Focus(NamedTuple):
    """Steps with their weights. A person's label leaves far less weight to the rest than a guess does."""

    steps: tuple[tuple[int, float], ...] = ()
    labelled: bool = False

    @property
    def elsewhere(self) -> float:
        return 0.15 if self.labelled else 0.55

    def closeness(self, n_steps: int) -> dict[int, float]:
        """The weight of each step that is near the focus."""
        near: dict[int, float] = {}
        for centre, weight in self.steps:
            for step in range(max(0, centre - _REACH), min(n_steps, centre + _REACH + 1)):
                faded = weight * _FADE_PER_STEP ** abs(step - centre)
                near[step] = max(faded, near.get(step, self.elsewhere))
        return near


class Foci:
    """The focus of every run."""

    def __init__(self, suspects: pd.DataFrame, critical: Mapping[str, Sequence[int]]) -> None:
        self._suspects = suspects
        self.labelled = {
            run_id: Focus(tuple((step, 1.0) for step in steps), True) for run_id, steps in critical.items()
        }

    def of(self, run_id: str) -> Focus:
        return self.labelled.get(run_id) or Focus(tuple(self._guessed.get(run_id, ())))

    @cached_property
    def _guessed(self) -> dict[str, list[tuple[int, float]]]:
        """Left until it is needed, which it is not where a store keeps the evidence."""
        steps = defaultdict(list)
        top = self._suspects.loc[self._suspects["rank"] <= len(_BY_RANK), ["run_id", "step", "rank"]]
        for run_id, step, rank in zip(*(top[name].tolist() for name in top), strict=True):
            steps[run_id].append((step, _BY_RANK[rank]))
        return steps
