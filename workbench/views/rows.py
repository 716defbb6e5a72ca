"""Rows as the views send them to a browser."""

from bisect import bisect_left
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workbench.corpus.schema import TEXT

Row = dict[str, Any]


class RowsByRun:
    """Some columns of a frame as a dict a row, by run."""

    def __init__(self, frame: pd.DataFrame, *columns: str) -> None:
        self._run_ids, self._frame = frame["run_id"], frame[list(columns)]

    def of(self, run_id: str) -> list[Row]:
        rows, run_ids, starts, ends = self._index
        place = bisect_left(run_ids, run_id, key=pa.LargeStringScalar.as_py)
        if place == len(run_ids) or run_ids[place].as_py() != run_id:
            return []
        return rows[starts[place] : ends[place]].to_pylist()

    @cached_property
    def _index(self) -> tuple[pa.Table, pa.Array, NDArray[np.intp], NDArray[np.intp]]:
        """The rows with each run's together, since Arrow slices many times as fast as pandas takes.

        Then the ids in order, and where the rows of each lie: a dict takes 100 MB for half a million runs.
        """
        codes, run_ids = pd.factorize(self._run_ids)
        rows = pa.table({name: pa.array(column) for name, column in self._frame.items()})
        if (np.diff(codes) < 0).any():
            rows = rows.take(order := np.argsort(codes, kind="stable"))
            codes = codes[order]
        ids = pa.array(run_ids, TEXT)
        numbers = pc.sort_indices(ids).to_numpy().astype(np.intp)
        return rows, ids.take(numbers), np.searchsorted(codes, numbers), np.searchsorted(codes, numbers + 1)
