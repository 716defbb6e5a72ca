"""One file as a reader sees it: its content, its neighbours, and a place to report on it."""

import copy
import io
import lzma
import posixpath
import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import IO, Any, Literal, TypeVar

from workbench.corpus import Problem
from workbench.corpus.table_files import Table, csv_table, plain_name
from workbench.errors import WorkbenchError
from workbench.files import PICTURE_SUFFIXES
from workbench.readers.columns import KNOWN
from workbench.readers.compression import ZstdError, decompressed
from workbench.readers.folder import Folder, uncompressed
from workbench.readers.options import Options
from workbench.readers.parsing import HEAD, JsonContent, looks_like_json, parquet_rows, read_at_most

T = TypeVar("T")
MISSHAPEN = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, RecursionError)
"""What a reader raises on a record that is not of the shape it expects."""
DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError, ZstdError, zipfile.BadZipFile, tarfile.TarError)
"""What reading bytes raises."""
UNREADABLE = (WorkbenchError, *DAMAGED, *MISSHAPEN)
"""What costs one file, while the rest loads."""


@dataclass(slots=True)
class ReadReport:
    """What reading a file and its companions has to say, besides runs."""

    problems: list[Problem] = field(default_factory=list)
    claimed: set[str] = field(default_factory=set)
    unknown: Counter[tuple[str, str]] = field(default_factory=Counter)
    parsed: dict[str, JsonContent] = field(default_factory=dict)


class LogFile:
    """A file being read. Content is decompressed, and parsed at most once.

    Attributes
    ----------
    name : str
        The file's name, without a suffix such as ``.gz``.
    source : str
        Its path from what was loaded, as ``runs.source`` shows it.
    """

    def __init__(self, folder: Folder, path: str, options: Options, report: ReadReport | None = None) -> None:
        self.folder = folder
        self.path = path
        self.options = options
        self.report = report or ReadReport()
        self.directory, self.name = posixpath.split(uncompressed(path))
        self.source = folder.prefix + path
        self.memos: dict[str, Any] = {}
        """What several readers would each work out about this file."""

    # Content

    def open(self) -> IO[bytes]:
        """The bytes, as a stream that can seek."""
        return decompressed(self.folder.open(self.path), self.path, self.options)

    @cached_property
    def start(self) -> bytes:
        """The first kilobyte, for formats with a signature."""
        with self.open() as stream:
            return stream.read(1024)

    @cached_property
    def data(self) -> bytes:
        """All the bytes."""
        with self.open() as stream:
            return read_at_most(stream, self.options.record_bytes, self.options)

    @property
    def text(self) -> str:
        """All the text."""
        return self.data.decode("utf-8-sig", "replace")

    @cached_property
    def kind(self) -> Literal["json", "jsonl", "table", "other"]:
        """``table`` is CSV or Parquet. JSON Lines of one line counts as ``json``."""
        if self.start.startswith(b"PAR1") or self.name.lower().endswith((".csv", ".tsv")):
            return "table"
        is_named_json = self.name.lower().endswith((".json", ".jsonl", ".ndjson")) and self.start.strip()
        if not (looks_like_json(self.start) or is_named_json):
            return "other"
        return "jsonl" if self._json.is_lines else "json"

    @property
    def json(self) -> Any:
        """The file's one JSON value; None if it is anything else."""
        return self._json.document if self.kind == "json" else None

    def numbered(self) -> Iterator[tuple[int | None, Any]]:
        """Each record with its line number, if it has one. JSON Lines and Parquet are streamed."""
        if self.kind == "jsonl":
            yield from self._json.lines()
        elif self.kind == "table" and self.start.startswith(b"PAR1"):
            yield from ((None, row) for row in parquet_rows(self.open(), self.options))
        elif self.kind == "table":
            yield from zip(self._csv.lines or (), self._csv.rows, strict=True)
        elif self.kind == "json":
            document = self.json
            yield from ((None, record) for record in (document if isinstance(document, list) else [document]))

    @cached_property
    def records(self) -> list[Any]:
        """The lines of JSON Lines, the items of a JSON array, a table's rows, or the one JSON object."""
        return [record for _, record in self.numbered()]

    @cached_property
    def head(self) -> list[dict[str, Any]]:
        """The objects among the first 50 records."""
        return [record for record in self.first_records(HEAD) if isinstance(record, dict)]

    def first_records(self, count: int) -> list[Any]:
        """Up to ``count`` records, or fewer of very long lines. Lines are kept, and not parsed again."""
        if self.kind == "jsonl":
            self._json.look_ahead(count)
            count = min(count, len(self._json.head))
        return [record for _, record in islice(self.numbered(), count)]

    @property
    def first(self) -> dict[str, Any]:
        """The first object, or an empty one."""
        return self.head[0] if self.head else {}

    def table(self, expected: Collection[str] = ()) -> Table:
        """All the rows of a CSV, Parquet, JSON or JSON Lines table. One bad row raises WorkbenchError.

        ``expected`` are plain names that tell a CSV file's header from a title above it.
        """
        try:
            if self.start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
                raise WorkbenchError('It is a spreadsheet or an archive. Save the sheet as "CSV UTF-8".')
            if not self.kind.startswith("json") and not self.start.startswith(b"PAR1"):
                return replace(csv_table(self.data, expected), name=self.source)
            numbered = list(self.numbered())
            for line, (_, cause) in sorted(self._json.bad_lines.items()) if self.kind == "jsonl" else ():
                raise WorkbenchError(f"Line {line}: {cause}")
            if not all(isinstance(row, dict) for _, row in numbered):
                raise WorkbenchError("It should hold one object for each row.")
        except UNREADABLE as error:
            raise WorkbenchError(f"{self.source} cannot be read as a table. {cause_of(error)}") from error
        rows, lines = [row for _, row in numbered], [line for line, _ in numbered if line]
        return Table(self.source, list({name: None for row in rows for name in row}), rows, lines)

    def each(self, read: Callable[[Any], T | None], records: Iterable[Any] | None = None) -> Iterator[T]:
        """Apply ``read`` to every record (or to these). One that fails is reported; the rest go on."""
        numbered = self.numbered() if records is None else ((None, record) for record in records)
        for place, (line, record) in enumerate(numbered, 1):
            try:
                result = read(record)
            except (WorkbenchError, *MISSHAPEN) as error:
                self.skip(f"Record {place} could not be read. {cause_of(error)}", line=line)
                continue
            if result is not None:
                yield result

    @cached_property
    def _json(self) -> JsonContent:
        # A copy with no report opens the file, so that no cycle keeps the parsed content alive.
        opener = copy.copy(self)
        opener.report = ReadReport()
        content = JsonContent(opener.open, self.options)
        content.start()
        self.report.parsed[self.source] = content
        return content

    @cached_property
    def _csv(self) -> Table:
        return csv_table(self.data, KNOWN.union(*(map(plain_name, p) for p in self.options.columns.items())))

    # Neighbours

    @property
    def folders(self) -> list[str]:
        """The names of all the folders above the file, outermost first. Never part of a run id."""
        return posixpath.normpath(f"{self.folder.location}/{self.directory}").split("/")

    def sibling(self, reference: Any) -> "LogFile | None":
        """The file at a path from this file's folder, if it exists inside the loaded folder.

        Safe for a path that a log gives: a URL, an absolute path or a link to outside gives None.
        """
        path = self._inside(reference)
        return self._at(self.folder.find(path)) if path else None

    def by_layout(self, name: str) -> "LogFile | None":
        """The file at a path that the format fixes, even above the loaded folder. Never for a log's text."""
        return self._at(self.folder.find(posixpath.normpath(posixpath.join(self.directory, name))))

    def glob(self, pattern: str) -> list["LogFile"]:
        """Files inside the loaded folder that match a pattern from this file's folder, sorted."""
        return [self.at(path) for path in self.folder.glob(self.directory, pattern)]

    def at(self, path: str) -> "LogFile":
        """The file at one of ``folder.paths``."""
        return LogFile(self.folder, path, self.options, self.report)

    def claim(self, *companions: "LogFile | None") -> None:
        """Say that these files belong to this one, so they are neither loaded again nor listed as skipped."""
        self.report.claimed.update(file.path for file in companions if file)

    def image(self, reference: Any) -> str | None:
        """Claim a picture and give its entry for ``steps.images``; None if it is not in the loaded folder."""
        if isinstance(reference, str) and reference.startswith("data:image/"):
            return reference
        if str(reference).lower().endswith(PICTURE_SUFFIXES) and (picture := self.sibling(reference)):
            self.claim(picture)
            return picture.source
        self.unknown("images that are not in the loaded folder")
        return None

    def _inside(self, reference: Any) -> str | None:
        if not isinstance(reference, str) or not reference or "://" in reference:
            return None
        path = posixpath.normpath(posixpath.join(self.directory, reference.replace("\\", "/")))
        try:
            return path if self.folder.contains(path) else None
        except (OSError, ValueError, RuntimeError):
            return None

    def _at(self, path: str | None) -> "LogFile | None":
        return self.at(path) if path else None

    # Reporting

    def warn(self, message: str, *, line: int | None = None) -> None:
        """Report something that was read, but may not be what the user expects."""
        self.report.problems.append(Problem(self.source, line, "warning", message))

    def skip(self, message: str, *, line: int | None = None) -> None:
        """Report something that was not read."""
        self.report.problems.append(Problem(self.source, line, "skipped", message))

    def unknown(self, what: str, count: int = 1) -> None:
        """Count parts that were left out, named in the plural: ``"events of type 'ping'"``."""
        self.report.unknown[self.source, what] += count


class RowsInMemory(LogFile):
    """A DataFrame's rows, or records that were passed in, offered to readers as a file."""

    def __init__(self, folder: Folder, path: str, options: Options, rows: list[Any]) -> None:
        super().__init__(folder, path, options)
        self.kind, self.records = "table", rows
        self.start = self.data = b"rows" if rows else b""

    def numbered(self) -> Iterator[tuple[int | None, Any]]:
        return ((None, row) for row in self.records)


class BytesInMemory(LogFile):
    """The content of a file that is not on disk, such as an upload."""

    def __init__(self, name: str, data: bytes) -> None:
        super().__init__(Folder(None, ""), name, Options())
        self.data = data

    def open(self) -> IO[bytes]:
        return io.BytesIO(self.data)


def cause_of(error: BaseException) -> str:
    """An error as a sentence for ``problems``."""
    if isinstance(error, WorkbenchError):
        return str(error)
    if isinstance(error, RecursionError):
        return "It is nested deeper than Python can follow, whatever the limit max_depth allows."
    if isinstance(error, KeyError):
        return f"It has no {error}."
    if isinstance(error, DAMAGED):
        return f"It is damaged or cannot be opened: {error}."
    return f"A part of it has an unexpected shape ({type(error).__name__}: {error})."
