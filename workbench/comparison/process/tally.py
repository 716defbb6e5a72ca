"""Counting the failed and passing runs in which something occurs."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from math import nan
from typing import Generic, TypeVar

import pyarrow as pa

from workbench.corpus import Run

Item = TypeVar("Item", bound=Hashable)
OUTCOMES = dict.fromkeys(["runs", "tasks"], pa.int64()) | dict.fromkeys(
    ["share_failed", "share_passed", "success_rate"], pa.float64()
)


@dataclass(slots=True)
class Seen:
    """The runs that have one item. The example is from a failed run, if any has it."""

    runs: int = 0
    tasks: int = 0
    failed: int = 0
    passed: int = 0
    example: tuple[str, int] = ("", 0)
    last_task: str | None = None

    @property
    def success_rate(self) -> float:
        return _share(self.passed, self.passed + self.failed)

    def add(self, run: Run, step: int) -> None:
        if not self.runs or (run.success is False and not self.failed):
            self.example = (run.run_id, step)
        self.runs += 1
        self.tasks += run.task_id is None or run.task_id != self.last_task
        self.failed += run.success is False
        self.passed += run.success is True
        self.last_task = run.task_id


class Tally(Generic[Item]):
    """Counts only, so that its size does not grow with the number of runs."""

    def __init__(self) -> None:
        self.all = Seen()
        self.items: dict[Item, Seen] = defaultdict(Seen)

    def add(self, batch: Iterable[tuple[Run, Mapping[Item, int]]]) -> None:
        """Count runs, each with the step of its items. The batch must hold all runs of its tasks."""
        for run, items in sorted(batch, key=lambda pair: pair[0].task_id or ""):
            self.all.add(run, 0)
            for item, step in items.items():
                self.items[item].add(run, step)

    def outcomes(self, seen: Seen) -> list[float]:
        """The values of the ``OUTCOMES`` columns."""
        shares = [_share(seen.failed, self.all.failed), _share(seen.passed, self.all.passed)]
        return [seen.runs, seen.tasks, *shares, seen.success_rate]


def _share(part: int, whole: int) -> float:
    return part / whole if whole else nan
