"""Where in each run to look: the labelled critical step, or else the top suspects."""

from collections import defaultdict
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


def focus_of(suspects: pd.DataFrame, labels: pd.DataFrame | None) -> dict[str, Focus]:
    """The focus of each run that has suspects or a critical label."""
    steps = defaultdict(list)
    top = suspects[suspects["rank"] <= len(_BY_RANK)]
    for run_id, step, rank in zip(*(top[name].tolist() for name in ("run_id", "step", "rank")), strict=True):
        steps[run_id].append((int(step), _BY_RANK.get(rank, 1.0)))
    focus = {run_id: Focus(tuple(weighted)) for run_id, weighted in steps.items()}
    if labels is not None:
        critical = labels[labels["kind"] == "critical"].dropna(subset=["run_id", "step"])
        if "mode" in critical:
            settled = critical["mode"].isin(["adjudicated"])
            critical = critical[settled | ~critical["run_id"].isin(critical.loc[settled, "run_id"])]
        marked = defaultdict(list)
        for run_id, step in zip(critical["run_id"].tolist(), critical["step"].tolist(), strict=True):
            marked[run_id].append((int(step), 1.0))
        focus.update({run_id: Focus(tuple(weighted), True) for run_id, weighted in marked.items()})
    return focus
