"""Parquet files as records."""

from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa

from workbench.errors import WorkbenchError
from workbench.readers.options import Options


def parquet_rows(stream: IO[bytes], options: Options) -> Iterator[dict[str, Any]]:
    """Each row, read a few hundred at a time. Closes the stream."""
    import pyarrow.parquet as pq

    try:
        with stream:
            table = pq.ParquetFile(stream)
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            if sum(group.total_byte_size for group in groups) > options.unpacked_bytes:
                raise options.past("max_unpacked_mb", "It unpacks to more than")
            for batch in table.iter_batches(200):
                yield from batch.to_pylist()
    except pa.ArrowException as error:
        raise WorkbenchError(f"It is a damaged Parquet file: {error}") from error
