"""Checksums of rows, by which a store tells whether a run has changed."""

import zlib
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.corpus.schema import TEXT, TIME

_BETWEEN = pa.scalar("\x1f", TEXT)


def checksums(table: pa.Table, bounds: Sequence[int]) -> list[int]:
    """A checksum of the rows between each two neighbouring bounds."""
    if not len(table):
        return [0] * (len(bounds) - 1)
    rows = pc.binary_join_element_wise(
        *map(_as_text, table.columns), _BETWEEN, null_handling="replace", null_replacement="\0"
    ).combine_chunks()
    _, offsets, data = rows.buffers()
    ends, text = np.frombuffer(offsets, np.int64)[rows.offset :][bounds].tolist(), memoryview(data)
    return [zlib.crc32(text[start:end]) for start, end in pairwise(ends)]


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_list(column.type):
        return pc.binary_join(column, _BETWEEN)
    return (column.cast(pa.int64()) if column.type == TIME else column).cast(TEXT)
