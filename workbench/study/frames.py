"""Between frames and plain rows."""

from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import Any

import pandas as pd
import pyarrow as pa

from workbench.corpus.schema import as_frame
from workbench.corpus.tables import table_of


def frame_of(rows: Iterable[Sequence[object]], schema: pa.Schema) -> pd.DataFrame:
    """An Arrow-backed frame of rows that have a value for each column, in order."""
    names = schema.names
    return as_frame(table_of([SimpleNamespace(**dict(zip(names, row, strict=True))) for row in rows], schema))


def rows_in(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Each row by column name, with None for every way of being missing."""
    values = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    return [dict(zip(frame.columns, row, strict=True)) for row in values]
