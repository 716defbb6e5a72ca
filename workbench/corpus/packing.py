"""Tables compressed in Arrow's own format, which unpacks several times as fast as Parquet."""

import pyarrow as pa

PACKING = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
UNPACKING = pa.ipc.IpcReadOptions(use_threads=False)


def pack_table(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=PACKING) as writer:
        writer.write_table(table)
    return sink.getvalue()


def unpack_table(*pieces: pa.Buffer) -> pa.Table:
    """The rows of one or more packed tables."""
    return pa.concat_tables(pa.ipc.open_stream(piece, options=UNPACKING).read_all() for piece in pieces)
