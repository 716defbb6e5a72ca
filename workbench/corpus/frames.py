"""Between frames and plain rows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from workbench.corpus.schema import as_frame
from workbench.corpus.tables import valid_text


def frame_of(
    rows: Iterable[Sequence[Any] | Mapping[str, Any]], columns: pa.Schema | Mapping[str, pa.DataType]
) -> pd.DataFrame:
    """An Arrow-backed frame of rows in column order, or by column name. NaN or no entry becomes null."""
    schema = pa.schema(columns)
    names = schema.names
    cells = [list(map(row.get, names)) if isinstance(row, Mapping) else row for row in rows]
    arrays = [
        pa.array([valid_text(v) if isinstance(v, str) else v for v in values], kind, from_pandas=True)
        for kind, *values in zip(schema.types, *cells, strict=True)
    ]
    return as_frame(pa.table(arrays, schema=schema))


def rows_in(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Each row by column name, with None for every way of being missing."""
    values = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    return [dict(zip(frame.columns, row, strict=True)) for row in values]
