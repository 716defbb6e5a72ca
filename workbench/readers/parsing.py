"""Bytes to records: one JSON document, or JSON Lines read as a stream."""

import gc
import io
import json
from collections.abc import Callable, Iterator
from typing import IO, Any

from workbench.errors import WorkbenchError
from workbench.readers.options import LimitError, Options

HEAD = 50
"""How many records detection sees. Many logs open with bookkeeping."""
_AHEAD_BYTES = 20_000_000
# Records that passed through pandas have NaN wherever they had null.
_decode = json.JSONDecoder(parse_constant=lambda name: None if name == "NaN" else float(name)).decode


class JsonContent:
    """A file of JSON. Either ``document`` is its one value, or ``lines()`` gives one per line."""

    def __init__(self, opener: Callable[[], IO[bytes]], options: Options) -> None:
        self._opener = opener
        self._options = options
        self.document: Any = None
        self.is_lines = False
        self.head: list[tuple[int, Any]] = []
        self.bad_lines: dict[int, tuple[bool, str]] = {}
        """Line number to (whether it is a cut-off last line, the cause)."""
        self._ended = False
        self._bytes_read = 0

    def start(self) -> None:
        """Parse the document, or the first lines."""
        with self._open() as stream:
            lines = self._numbered(stream)
            number, first = next(lines, (1, b""))
            try:
                self.document = self._parse(first)
            except ValueError:
                self._start_on_several_lines(b"\n" * (number - 1) + first, stream)
                return
            self.head = [(number, self.document)]
            for line in self._parsed(lines):
                self.head.append(line)
                if len(self.head) == HEAD:
                    break
            else:
                self._ended = True
        if len(self.head) > 1 or self.bad_lines:
            self.document, self.is_lines = None, True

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
                after = self.head[-1][0]
                yield from self._parsed(line for line in self._numbered(stream) if line[0] > after)

    def _start_on_several_lines(self, first: bytes, stream: IO[bytes]) -> None:
        data = read_at_most(stream, self._options.record_bytes, self._options, start=first)
        self._ended = True
        try:
            self.document = self._parse(data)
            return
        except ValueError as error:
            cause = _cause(error, with_line=True)
        # Indented documents one after another, as jq writes them, or JSON Lines with a bad first line.
        is_indented = b"\n}" in data or b"\n " in data or b"\n\t" in data
        self.head = list(self._parsed(_at_margin(data) if is_indented else self._numbered(io.BytesIO(data))))
        self.is_lines = True
        if len(self.head) < max(len(self.bad_lines) / 2, 1) or data.lstrip().startswith((b"[\n", b"[\r")):
            self.bad_lines.clear()
            raise WorkbenchError(f"It is not valid JSON: {cause}. Was it cut off, or edited by hand?")

    def _open(self) -> IO[bytes]:
        stream = self._opener()
        encoding = json.detect_encoding(stream.read(4))
        stream.seek(3 if encoding == "utf-8-sig" else 0)
        if encoding.startswith("utf-8"):
            return stream
        # Lines can only be split in an encoding where a newline is one byte.
        with stream:
            data = read_at_most(stream, self._options.record_bytes, self._options)
        return io.BytesIO(data.decode(encoding, "replace").encode())

    def _numbered(self, stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
        limit, number, self._bytes_read = self._options.record_bytes, 0, 0
        while line := stream.readline(limit + 1):
            number += 1
            self._bytes_read += len(line)
            if len(line) > limit:
                raise self._options.past("max_record_mb", f"Line {number} is longer than")
            if self._bytes_read > self._options.unpacked_bytes and not isinstance(stream, io.BufferedReader):
                raise self._options.past("max_unpacked_mb", "It unpacks to more than")
            if not line.isspace():
                yield number, line

    def _parsed(self, lines: Iterator[tuple[int, bytes]]) -> Iterator[tuple[int, Any]]:
        bad = None
        for number, line in lines:
            bad = None
            try:
                value = self._parse(line)
            except LimitError as error:
                self.bad_lines[number] = (False, str(error))
            except ValueError as error:
                bad = None if "Extra data" in str(error) else number
                self.bad_lines[number] = (False, f"This line is not valid JSON: {_cause(error)}.")
            else:
                yield number, value
        if bad:
            self.bad_lines[bad] = (True, "The last line is cut off, as when the agent is still running.")

    def _parse(self, data: bytes) -> Any:
        limit = self._options.max_depth
        try:
            value = _decode(data.decode(json.detect_encoding(data), "surrogatepass"))
        except RecursionError:
            raise self._options.past("max_depth", "It is nested deeper than") from None
        # The collector's own walk lists a whole level at C speed, where a recursive function would
        # cost more than the parsing did.
        level = [value]
        for _ in range(int(min(limit, 1e6)) + 1):
            if not (level := gc.get_referents(*level)):
                return value
        raise self._options.past("max_depth", "It is nested deeper than")


def looks_like_json(start: bytes) -> bool:
    text = start.decode(json.detect_encoding(start), "replace").lstrip()
    return text[:1] in ("{", "[")


def read_at_most(stream: IO[bytes], size: int, options: Options, *, start: bytes = b"") -> bytes:
    """``start`` and the rest of a stream, unless they are longer than ``size``."""
    chunks, size = [start], size - len(start)
    while chunk := stream.read(min(max(size, 0) + 1, 1 << 18)):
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
