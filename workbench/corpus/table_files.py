"""Tables as people save them: CSV with any delimiter and a title on top, or a DataFrame.

CSV cells stay text, so an id such as ``007`` survives. The caller says which cells are numbers.
"""

import csv
import io
import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError

Row = dict[str, Any]
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30


@dataclass(slots=True)
class Table:
    """Rows by header, with None for an empty cell."""

    name: str
    columns: list[str]
    rows: list[Row]
    lines: list[int] | None = None
    """Where each row starts in a text file."""

    def place(self, row: int) -> str:
        """Where a row is, for a message: ``results.csv, line 7``."""
        return f"{self.name}, line {self.lines[row]}" if self.lines else f"{self.name}, row {row + 1}"

    def with_plain_names(self) -> "Table":
        """The table with headers as :func:`plain_name` gives them, and every column in every row."""
        try:
            plain = dict(zip(self.columns, _distinct(list(map(plain_name, self.columns))), strict=True))
        except WorkbenchError as error:
            raise WorkbenchError(f"{self.name} cannot be read as a table. {error}") from None
        rows = [{new: row.get(old) for old, new in plain.items()} for row in self.rows]
        return Table(self.name, list(plain.values()), rows, self.lines)


def csv_table(data: bytes, expected: Collection[str] = ()) -> Table:
    """Parse CSV, keeping the headers' own spelling."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise WorkbenchError(f'Line {line} is not UTF-8. Save the file as "CSV UTF-8".') from None
    csv.field_size_limit(2**31 - 1)  # One cell can hold a whole conversation.
    _, header_line, delimiter = max(_header(text, delimiter, expected) for delimiter in _DELIMITERS)
    cells = _cells(text, delimiter, strict=True, skip=-header_line - 1)
    header = [cell.strip() for cell in next(cells, (0, []))[1]]
    lines: list[int] = []
    table = Table("", _distinct([name for name in header if name]), [], lines)
    for line, row in cells:
        if any(cell.strip() for cell in row[len(header) :]):
            raise WorkbenchError(
                f"Line {line} has {len(row)} cells and the header has {len(header)}. "
                f"Put quotes around any cell that contains {delimiter!r}."
            )
        if row[0].strip() != header[0] or [cell.strip() for cell in row] != header:
            filled = {name: cell for name, cell in zip(header, row, strict=False) if cell.strip()}
            table.rows.append({name: filled.get(name) for name in table.columns})
            lines.append(line)
    return table


def frame_table(frame: pd.DataFrame) -> Table:
    """A frame's rows as plain values. A named index counts as columns."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    columns = _distinct(list(map(str, frame.columns)))
    values = [map(plain_value, frame.iloc[:, place].tolist()) for place in range(len(columns))]
    return Table(
        "The DataFrame", columns, [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]
    )


@lru_cache(maxsize=1024)
def plain_name(header: str) -> str:
    """``Run ID``, ``run-id`` and ``runId`` are all ``run_id``."""
    return (
        re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", "_", normalize("NFKC", header)))
        .strip("_")
        .lower()
        or header
    )


def plain_value(value: Any) -> Any:
    """NumPy's and pandas' values as Python's own, with None for every kind of missing."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        return {str(key): plain_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(plain_value, value))
    if pd.isna(value) is True:
        return None
    return value.item() if isinstance(value, np.generic) else value


def _header(text: str, delimiter: str, expected: Collection[str]) -> tuple[tuple[int, int], int, str]:
    """The likeliest header under this delimiter: how well it fits, and its line (negated: earlier wins)."""
    best = ((0, 0), -1, delimiter)
    for line, row in islice(_cells(text[:1_000_000], delimiter, strict=False), _HEADER_WITHIN):
        names = {plain_name(cell) for cell in row if cell.strip() and len(cell) < 100}
        known = len(names.intersection(expected))
        # Without known names, the header is the first row of three cells or more, else of two.
        best = max(best, ((known, min(len(names), 3)), -line, delimiter))
        if known >= 2 and len(names) > 2:
            break
    return best


def _cells(text: str, delimiter: str, *, strict: bool, skip: int = 0) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the line on which it starts."""
    lines = islice(io.StringIO(text, newline=""), skip, None)
    reader = csv.reader(
        lines, delimiter=delimiter, strict=strict, skipinitialspace=_is_spaced(text, delimiter)
    )
    start = skip + 1
    try:
        for row in reader:
            if any(cell.strip() for cell in row):
                yield start, row
            start = skip + reader.line_num + 1
    except csv.Error as error:
        raise WorkbenchError(f"The row on line {start} has an unmatched quote ({error}).") from None


def _is_spaced(text: str, delimiter: str) -> bool:
    """Whether the file was typed with a space after each delimiter. Elsewhere a cell's own spaces count."""
    first = text[:10_000].lstrip().partition("\n")[0]
    return 0 < first.count(delimiter) == first.count(f"{delimiter} ")


def _distinct(columns: list[str]) -> list[str]:
    if repeated := next((name for place, name in enumerate(columns) if name in columns[:place]), None):
        raise WorkbenchError(f"Two columns are both called {repeated!r}. Rename or remove one.")
    return columns
