"""The files of ``steps/``. A run lies in one row group of one part, so it is read in one go."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from workbench.corpus.schema import STEPS, TEXT, fill_columns
from workbench.corpus.store.checksums import checksums
from workbench.corpus.store.folder import PENDING, Place, new_name
from workbench.corpus.store.manifest import pending_name

INDEX = pa.schema(
    {"run_id": TEXT, "part": TEXT, "row_group": pa.int64(), "row": pa.int64(), "checksum": pa.int64()}
)
# Opening one run decodes its whole group; each group adds about 2 kB to the part's footer.
_GROUP_BYTES = 2_000_000
_PART_BYTES = 128_000_000
_FOOTERS_KEPT = 64
_CONTENT = ("text", "args", "result")
_REPETITIVE = ["run_id", "kind", "actor", "tool", "model"]


class RowLocation(NamedTuple):
    """Where a run's steps lie, and a checksum of them."""

    part: str
    row_group: int
    row: int
    checksum: int


class PartWriter:
    """Takes runs' steps, and leaves parts in the store's pending folder."""

    def __init__(self, place: Place) -> None:
        self.parts: list[str] = []
        self._place = place
        self._writer: pq.ParquetWriter | None = None
        self._groups = self._bytes = 0

    def add(self, steps: pa.Table, counts: Sequence[int]) -> list[RowLocation]:
        """Write whole runs, of ``counts`` steps each."""
        if not len(counts):
            return []
        starts = np.concatenate([[0], np.cumsum(counts)])
        sizes = np.full(len(steps), 200) + sum(
            pc.binary_length(steps[name]).fill_null(0).to_numpy() for name in _CONTENT
        )
        group_of_run = np.concatenate([[0], np.cumsum(sizes)])[starts[:-1]] // _GROUP_BYTES
        locations = []
        for first, last in pairwise([0, *(np.flatnonzero(np.diff(group_of_run)) + 1), len(counts)]):
            group = steps.slice(starts[first], starts[last] - starts[first]).combine_chunks()
            rows = (starts[first : last + 1] - starts[first]).tolist()
            part, number = self._write(group)
            sums = checksums(group.drop_columns("run_id"), rows)
            locations += [RowLocation(part, number, *pair) for pair in zip(rows[:-1], sums, strict=True)]
        return locations

    def close(self, *, even_if_empty: bool = False) -> None:
        if even_if_empty and not self.parts:
            self._write(STEPS.empty_table())
        if self._writer is not None:
            self._writer.close()
            self._place.write(pending_part(self.parts[-1]), self._sink.getvalue())
            self._writer = None

    def _write(self, group: pa.Table) -> tuple[str, int]:
        if self._bytes >= _PART_BYTES:
            self.close()
        if self._writer is None:
            self.parts.append(f"{new_name()}.parquet")
            self._sink = pa.BufferOutputStream()
            self._writer = pq.ParquetWriter(
                self._sink,
                STEPS,
                compression="zstd",
                use_dictionary=_REPETITIVE,
                write_statistics=["run_id", "kind", "is_error", "started_at"],
            )
            self._groups = self._bytes = 0
        self._writer.write_table(group, row_group_size=max(len(group), 1))
        self._groups += 1
        self._bytes += group.nbytes
        return self.parts[-1], self._groups - 1


def row_locations(table: pa.Table) -> list[RowLocation]:
    return list(map(RowLocation, *(table[name].to_pylist() for name in RowLocation._fields)))


def pending_part(part: str) -> str:
    return f"{PENDING}/{pending_name(f'steps/{part}')}"


class PartReader:
    """Reads runs from parts, each row group once however many of its runs are wanted."""

    def __init__(self, open_part: Callable[[str], IO[bytes]]) -> None:
        self._open_part = open_part
        self._footers: dict[str, pq.FileMetaData] = {}

    def read(
        self, locations: Sequence[RowLocation], counts: Sequence[int], schema: pa.Schema = STEPS
    ) -> pa.Table:
        """The steps of the runs at these locations, in this order. Only the schema's columns are decoded."""
        wanted: dict[str, dict[int, list[int]]] = {}
        for position, location in enumerate(locations):
            if counts[position]:
                wanted.setdefault(location.part, {}).setdefault(location.row_group, []).append(position)
        sizes = np.asarray(counts, dtype=np.int64)
        tables, order = [schema.empty_table()], []
        for part, groups in wanted.items():
            with self._open_part(part) as stream:
                file = self._parquet_file(part, stream)
                for number, positions in groups.items():
                    group = file.read_row_group(number, columns=schema.names, use_threads=False)
                    rows = ranges(np.array([locations[p].row for p in positions]), sizes[positions])
                    tables.append(fill_columns(taken(group, rows), schema).select(schema.names).cast(schema))
                    order += positions
        starts = np.zeros(len(locations), dtype=np.int64)
        starts[order] = np.cumsum(sizes[order]) - sizes[order]
        return taken(pa.concat_tables(tables), ranges(starts, sizes))

    def _parquet_file(self, part: str, stream: IO[bytes]) -> pq.ParquetFile:
        is_remote = not isinstance(stream, pa.NativeFile)
        file = pq.ParquetFile(stream, metadata=self._footers.get(part), pre_buffer=is_remote)
        if len(self._footers) > _FOOTERS_KEPT:
            self._footers.clear()
        self._footers[part] = file.metadata
        return file


def ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The numbers of several ranges, one after the other."""
    return np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())


def taken(table: pa.Table, rows: np.ndarray) -> pa.Table:
    """These rows as a copy, where a slice would keep the whole table in memory."""
    return table if np.array_equal(rows, np.arange(len(table))) else table.take(rows)
