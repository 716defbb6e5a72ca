"""Where a corpus gets its steps from."""

from collections.abc import Sequence
from typing import Protocol

import pyarrow as pa


class StepSource(Protocol):
    """Gives the steps of some runs without loading the others."""

    def read(self, run_ids: Sequence[str]) -> pa.Table:
        """The steps of these runs, in this order."""


class MemorySteps:
    """Steps held in one table, each run's together."""

    def __init__(self, steps: pa.Table, run_ids: Sequence[str], counts: Sequence[int]) -> None:
        self._steps = steps
        self._rows: dict[str, tuple[int, int]] = {}
        start = 0
        for run_id, count in zip(run_ids, counts, strict=True):
            self._rows[run_id] = (start, start + count)
            start += count

    def size(self) -> int:
        """The bytes that it holds."""
        return self._steps.nbytes

    def read(self, run_ids: Sequence[str]) -> pa.Table:
        # Slices share memory with the table, and neighbours join so that a whole corpus is one slice.
        spans = [[0, 0]]
        for start, end in map(self._rows.__getitem__, run_ids):
            if start == spans[-1][1]:
                spans[-1][1] = end
            else:
                spans.append([start, end])
        return pa.concat_tables(self._steps.slice(start, end - start) for start, end in spans)
