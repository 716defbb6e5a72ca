"""CSV files, Parquet files and DataFrames as records."""

from collections.abc import Callable, Iterator
from typing import IO, Any

from workbench.readers.options import Options


def rows_of(
    opener: Callable[[], IO[bytes]], name: str, options: Options
) -> Iterator[tuple[int | None, dict[str, Any]]]:
    """Each row with its line number, if it has one."""
    with opener() as stream:
        if stream.read(4) == b"PAR1":
            import pyarrow.parquet as pq

            for batch in pq.ParquetFile(stream).iter_batches(1000):
                yield from ((None, row) for row in batch.to_pylist())
