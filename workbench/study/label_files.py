"""The records of a file of labels, whichever of the exported formats it is in."""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from workbench.corpus.schema import LABELS
from workbench.errors import WorkbenchError
from workbench.files import read_whole
from workbench.labels.event_log import ANSWERS_FOLDER, BEHAVIORS_FOLDER
from workbench.labels.events import FORMAT, Event, decode
from workbench.readers.log_file import BytesInMemory
from workbench.study.cells import unguarded

_MOST_BYTES = 1_000_000_000
_OWN_LINE = re.compile(rf'"format"\s*:\s*"{FORMAT}"'.encode())

Located = tuple[str, dict[str, Any] | Event | ValueError]
"""Where in which file, and a row, a line of a label store, or why such a line cannot be read."""


def records_of_path(path: Path) -> Iterator[Located]:
    files = [path]
    if path.is_dir():
        found = (f for f in path.rglob("*.json*") if f.is_file() and not _is_taught(f.relative_to(path)))
        files = sorted(
            f for f in found if not any(part.startswith(".") for part in f.relative_to(path).parts)
        )
    for file in files:
        yield from records_of_file(str(file), read_whole(file))


def records_of_file(name: str, data: bytes) -> Iterator[Located]:
    start = data[:200].removeprefix(b"\xef\xbb\xbf").lstrip()
    try:
        if start.startswith(b"PK\x03\x04"):
            yield from _of_archive(name, data)
        elif start.startswith(b"{") and _OWN_LINE.search(data.lstrip().partition(b"\n")[0]):
            yield from _of_label_file(name, data)
        elif start:
            yield from _of_table(BytesInMemory(name, data))
    except (zipfile.BadZipFile, OSError, ValueError) as error:
        raise WorkbenchError(f"Cannot read {name}: {error}. Nothing was imported.") from error


def _is_taught(path: Path) -> bool:
    """Whether it is a saved behaviour or the answers that taught one, which are kept beside the labels."""
    return ANSWERS_FOLDER in path.parts or (path.parent.name == BEHAVIORS_FOLDER and path.suffix != ".jsonl")


def _of_archive(name: str, data: bytes) -> Iterator[Located]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            raise WorkbenchError(f"{name} is a workbook. In the spreadsheet, save it as CSV (UTF-8).")
        if sum(entry.file_size for entry in archive.infolist()) > _MOST_BYTES:
            raise WorkbenchError(f"{name} unpacks to over 1 GB, the most for labels. Split it.")
        for entry in archive.namelist():
            path = Path(entry)
            if path.suffix in (".json", ".jsonl") and not path.name.startswith(".") and not _is_taught(path):
                content = archive.read(entry)
                if not content.startswith(b"PK"):
                    yield from records_of_file(f"{name}/{entry}", content)


def _of_label_file(name: str, data: bytes) -> Iterator[Located]:
    for number, line in enumerate(data.split(b"\n"), 1):
        try:
            if line.strip():
                yield f"{name}, line {number}", decode(line, name)
        except ValueError as cause:
            yield f"{name}, line {number}", cause


def _of_table(file: BytesInMemory) -> Iterator[Located]:
    table = file.table(LABELS.names)
    is_csv = not file.kind.startswith("json") and not file.start.startswith(b"PAR1")
    for number, row in enumerate(table.rows):
        place = f"{file.source}, record {number + 1}" if file.kind == "json" else table.place(number)
        yield place, {name: cell and unguarded(cell) for name, cell in row.items()} if is_csv else row
