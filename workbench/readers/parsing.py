"""Bytes to records: one JSON document, or JSON Lines and Parquet read as a stream."""

import codecs
import gc
import io
import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from workbench.errors import WorkbenchError
from workbench.readers.options import LimitError, Options

HEAD = 50
"""How many records detection sees. Many logs open with bookkeeping."""
_AHEAD_BYTES = 20_000_000
_CHUNK = 1 << 18
_SHORT_RECORD = 8_000
"""Up to this many bytes, counting brackets is quicker than following them."""
# Records that passed through pandas have NaN wherever they had null.
_decode = json.JSONDecoder(parse_constant=lambda name: None if name == "NaN" else float(name)).decode


class JsonContent:
    """A file of JSON. Either ``document`` is its one value, or ``lines()`` gives one per line."""

    def __init__(self, opener: Callable[[], IO[bytes]], options: Options) -> None:
        self._opener = opener
        self._options = options
        self._record_bytes = options.record_bytes
        self.document: Any = None
        self.is_lines = False
        self.head: list[tuple[int, Any]] = []
        self.bad_lines: dict[int, tuple[bool, str]] = {}
        """Line number to (whether it is a cut-off last line, the cause)."""
        self._ended = False
        self._is_past_limit = False
        self._bytes_read = self._text_starts = 0

    def start(self) -> None:
        """Parse the document, or the first lines."""
        with self._open() as stream:
            lines = self._numbered(stream)
            first = next(lines, (1, b""))
            self.head = list(self._parsed([first]))
            if not self.head and not self._is_past_limit:
                self.bad_lines.clear()
                if self._start_on_several_lines(b"\n" * (first[0] - 1) + first[1], stream):
                    return
                stream.seek(self._text_starts)
                lines = self._numbered(stream)
            self.head += islice(self._parsed(lines), HEAD - len(self.head))
        self._ended = len(self.head) < HEAD
        if not self.head:
            cause = self.bad_lines[first[0]][1]
            self.bad_lines.clear()
            raise LimitError(cause)
        self.is_lines = len(self.head) > 1 or bool(self.bad_lines)
        self.document = None if self.is_lines else self.head[0][1]

    def look_ahead(self, count: int) -> None:
        """Keep the first ``count`` lines in ``head``."""
        if not self._ended and len(self.head) < count and self._bytes_read <= _AHEAD_BYTES:
            head = []
            for line in self.lines():
                head.append(line)
                if len(head) >= len(self.head) and (len(head) == count or self._bytes_read > _AHEAD_BYTES):
                    break
            else:
                self._ended = True
            self.head = head

    def lines(self) -> Iterator[tuple[int, Any]]:
        """Each line's number and value. Those of ``head`` are not parsed again."""
        yield from self.head
        if not self._ended:
            with self._open() as stream:
                yield from self._parsed(self._numbered(stream, after=self.head[-1][0]))

    def _start_on_several_lines(self, first: bytes, stream: IO[bytes]) -> bool:
        """Parse all of a file whose first line is no value. False for JSON Lines too large to hold."""
        second = stream.readline(self._record_bytes)
        try:
            data = read_at_most(stream, self._record_bytes, self._options, start=first + second)
        except LimitError:
            if second.startswith(b"{") and second.rstrip().endswith(b"}"):
                return False
            raise
        self._ended = True
        try:
            self.document = self._parse(data)
            return True
        except ValueError as error:
            cause = _cause(error, with_line=True)
        # Indented documents one after another, as jq writes them, or JSON Lines with a bad first line.
        is_indented = b"\n}" in data or b"\n " in data or b"\n\t" in data
        self.head = list(self._parsed(_at_margin(data) if is_indented else self._numbered(io.BytesIO(data))))
        self.is_lines = True
        if len(self.head) < max(len(self.bad_lines) / 2, 1) or data.lstrip().startswith((b"[\n", b"[\r")):
            self.bad_lines.clear()
            raise WorkbenchError(f"It is not valid JSON: {cause}. Was it cut off, or edited by hand?")
        return True

    def _open(self) -> IO[bytes]:
        stream = self._opener()
        encoding = json.detect_encoding(stream.read(4))
        self._text_starts = 3 if encoding == "utf-8-sig" else 0
        stream.seek(self._text_starts)
        if encoding.startswith("utf-8"):
            return stream
        # Lines can only be split in an encoding where a newline is one byte.
        copy = tempfile.SpooledTemporaryFile(_AHEAD_BYTES)  # noqa: SIM115 - the caller closes it
        with stream:
            for text in codecs.iterdecode(iter(lambda: stream.read(_CHUNK), b""), encoding, "replace"):
                copy.write(text.encode())
        copy.seek(0)
        return copy

    def _numbered(self, stream: IO[bytes], *, after: int = 0) -> Iterator[tuple[int, bytes]]:
        """The lines that are not blank. Of one past the limit, only as much as shows that."""
        limit, number, self._bytes_read = self._record_bytes, 0, 0
        while line := stream.readline(limit + 1):
            number += 1
            self._bytes_read += len(line)
            rest = line if len(line) > limit else b""
            while rest and not rest.endswith(b"\n"):
                rest = stream.readline(_CHUNK)
            if number > after and not line.isspace():
                yield number, line

    def _parsed(self, lines: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, Any]]:
        bad = None
        for number, line in lines:
            bad = None
            try:
                value = self._parse(line)
            except LimitError as error:
                self.bad_lines[number], self._is_past_limit = (False, str(error)), True
            except ValueError as error:
                bad = None if "Extra data" in str(error) else number
                self.bad_lines[number] = (False, f"This line is not valid JSON: {_cause(error)}.")
            else:
                yield number, value
        if bad:
            self.bad_lines[bad] = (True, "The last line is cut off, as when the agent is still running.")

    def _parse(self, data: bytes) -> Any:
        if len(data) > self._record_bytes:
            raise self._options.past("max_record_mb", "It is larger than")
        try:
            # Files that were joined keep their byte order marks.
            value = _decode(data.decode("utf-8", "surrogatepass").removeprefix("\ufeff"))
        except RecursionError:
            raise self._options.past("max_depth", "It is nested deeper than") from None
        if len(data) < _SHORT_RECORD and data.count(b"{") + data.count(b"[") < self._options.max_depth:
            return value
        # The collector's own walk lists a whole level at C speed, where a recursive function would
        # cost more than the parsing did.
        if is_deeper([value], self._options.max_depth, gc.get_referents):
            raise self._options.past("max_depth", "It is nested deeper than")
        return value


def _members(*values: Any) -> list[Any]:
    """What the dicts and lists hold. Other objects, as from a user's reader, are not entered."""
    return gc.get_referents(*[each for each in values if isinstance(each, (dict, list))])


def is_deeper(level: list[Any], limit: float, members: Callable[..., list[Any]] = _members) -> bool:
    """Whether any of these values is nested deeper than ``limit``."""
    return all(level := members(*level) for _ in range(int(min(limit, 1e6)) + 1))


def parquet_rows(stream: IO[bytes], options: Options) -> Iterator[dict[str, Any]]:
    """Each row, read a few hundred at a time. Closes the stream."""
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


def looks_like_json(start: bytes) -> bool:
    text = start.decode(json.detect_encoding(start), "replace").lstrip()
    return text[:1] in ("{", "[")


def read_at_most(stream: IO[bytes], size: int, options: Options, *, start: bytes = b"") -> bytes:
    """``start`` and the rest of a stream, unless they are longer than ``size``."""
    chunks, size = [start], size - len(start)
    while chunk := stream.read(min(max(size, 0) + 1, _CHUNK)):
        size -= len(chunk)
        if size < 0:
            raise options.past("max_record_mb", "It is larger than")
        chunks.append(chunk)
    return b"".join(chunks)


def _at_margin(data: bytes) -> Iterator[tuple[int, bytes]]:
    number = 1
    for index, piece in enumerate(data.split(b"\n{")):
        if piece.strip() or index:
            yield number, b"{" + piece if index else piece
        number += piece.count(b"\n") + 1


def _cause(error: ValueError, *, with_line: bool = False) -> str:
    if isinstance(error, json.JSONDecodeError):
        line = f"line {error.lineno}, " if with_line else ""
        return f"{error.msg.removesuffix(' at')} at {line}column {error.colno}"
    return "it is not saved as UTF-8" if isinstance(error, UnicodeDecodeError) else str(error)
