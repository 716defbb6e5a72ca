"""Where a corpus gets its steps from."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Protocol

import pyarrow as pa

from workbench.corpus.schema import STEPS
from workbench.corpus.tables import row_ranges


class StepSource(Protocol):
    """Gives the steps of some runs without loading the others."""

    def read(self, run_ids: Sequence[str], schema: pa.Schema = STEPS) -> pa.Table:
        """The steps of these runs, in this order, with at least the columns of ``schema``."""


class MemorySteps:
    """Steps held in one table, each run's together."""

    def __init__(self, steps: pa.Table, run_ids: Sequence[str], counts: Sequence[int]) -> None:
        self._steps = steps
        self._rows = dict(zip(run_ids, zip(accumulate(counts, initial=0), counts, strict=False), strict=True))

    def size(self) -> int:
        """The bytes that it holds."""
        return self._steps.nbytes

    def read(self, run_ids: Sequence[str], schema: pa.Schema = STEPS) -> pa.Table:
        return row_ranges(self._steps, map(self._rows.__getitem__, run_ids))
