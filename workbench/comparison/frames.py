"""Rows as a frame with fixed columns."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from workbench.corpus.schema import as_frame


def frame_of(rows: Sequence[Sequence[Any]], schema: pa.Schema) -> pd.DataFrame:
    """An Arrow-backed frame of rows in column order. NaN becomes null."""
    columns = zip(*rows, strict=True) if rows else [()] * len(schema)
    arrays = [
        pa.array(values, field.type, from_pandas=True) for values, field in zip(columns, schema, strict=True)
    ]
    return as_frame(pa.table(arrays, schema=schema))
