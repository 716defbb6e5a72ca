"""The files of a labels folder: appended to durably, and read from where the last reading stopped."""

import os
import re
import time
import unicodedata
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from workbench.corpus import Problem
from workbench.errors import WorkbenchError
from workbench.labels.events import Event, decode, encode

ANSWERS_FOLDER, BEHAVIORS_FOLDER = "behavior-answers", "behaviors"
"""Subfolders of a labels folder that hold no labels: see meaning/answers.py."""
_TAIL = 256


@dataclass
class _Bookmark:
    """How far a file has been read."""

    stamp: tuple[int, int, int] | None = None
    offset: int = 0
    lines: int = 0
    tail: bytes = b""
    problems: list[Problem] = field(default_factory=list)


class RewrittenError(Exception):
    """A file changed other than by growing, so what was read from it no longer holds."""


class EventLog:
    """Reads every writer's file, and writes only to files that it made itself. Not thread-safe."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._bookmarks: dict[str, _Bookmark] = {}
        self._own: dict[tuple[int, str], tuple[Path, int]] = {}

    @property
    def problems(self) -> list[Problem]:
        return [problem for _, mark in sorted(self._bookmarks.items()) for problem in mark.problems]

    def rewind(self) -> None:
        self._bookmarks = {}

    def read(self) -> list[Event]:
        """The events written since the last call. After any exception, rewind before reading again."""
        try:
            stamps = self._stamps()
            if not self._bookmarks.keys() <= stamps.keys():
                raise RewrittenError
            events = []
            for name, stamp in stamps.items():
                mark = self._bookmarks.setdefault(name, _Bookmark())
                if mark.stamp != stamp:
                    with suppress(FileNotFoundError):
                        events += self._read_file(name, mark, stamp)
        except OSError as error:
            raise WorkbenchError(
                f"Cannot read the labels in {error.filename or self.folder}: {error.strerror}. "
                "The labels path must be a folder that you may read."
            ) from error
        return events

    def append(self, annotator: str, events: Sequence[Event]) -> None:
        """Put events on disk, or raise WorkbenchError having stored none."""
        # The process id keeps a forked child out of its parent's file. A file is forgotten until its
        # write succeeds, so that nothing is ever appended to a torn line.
        writer = (os.getpid(), annotator)
        path, size = self._own.pop(writer, (None, 0))
        data = b"".join(map(encode, events))
        try:
            if path is None or not path.exists() or path.stat().st_size != size:
                path, size = self.folder / _file_name(annotator), 0
            _append_durably(path, data, size)
        except OSError as error:
            raise WorkbenchError(
                f"Not saved: cannot write to {self.folder}: {error.strerror}. "
                "Free some space or make the folder writable, then try again."
            ) from error
        self._own[writer] = (path, size + len(data))

    def _stamps(self) -> dict[str, tuple[int, int, int]]:
        stamps = {}
        with suppress(FileNotFoundError), os.scandir(self.folder) as entries:
            for entry in entries:
                if entry.name.endswith(".jsonl") and not entry.name.startswith(".") and entry.is_file():
                    with suppress(FileNotFoundError):
                        stat = entry.stat()
                        stamps[entry.name] = (stat.st_size, stat.st_mtime_ns, stat.st_ino)
        return stamps

    def _read_file(self, name: str, mark: _Bookmark, stamp: tuple[int, int, int]) -> list[Event]:
        path = self.folder / name
        if mark.stamp and (stamp[0] <= mark.stamp[0] or stamp[2] != mark.stamp[2]):
            raise RewrittenError
        with path.open("rb") as file:
            file.seek(mark.offset - len(mark.tail))
            if file.read(len(mark.tail)) != mark.tail:
                raise RewrittenError
            data = file.read()
        # The last piece has no newline yet. It is tried now and read again when the file grows.
        pieces = data.split(b"\n")
        if mark.problems and mark.problems[-1].line == mark.lines + 1:
            mark.problems.pop()
        events, source = [], str(path)
        for number, line in enumerate(pieces, mark.lines + 1):
            try:
                events.append(decode(line, source))
            except ValueError as cause:
                if line.strip():
                    mark.problems.append(Problem(name, number, "skipped", str(cause)))
        whole = len(data) - len(pieces[-1])
        mark.tail = (mark.tail + data[max(0, whole - _TAIL) : whole])[-_TAIL:]
        mark.stamp, mark.offset, mark.lines = stamp, mark.offset + whole, mark.lines + len(pieces) - 1
        return events


def file_stem(name: str) -> str:
    """A name cut down to what is safe in a file name on any system."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall(r"[a-z0-9]+", letters))[:32] or "labels"


def _file_name(annotator: str) -> str:
    """Readable, but only the random part matters: the name that counts is in each line."""
    return f"{file_stem(annotator)}-{time.strftime('%Y%m%d', time.gmtime())}-{uuid.uuid4().hex[:12]}.jsonl"


def _append_durably(path: Path, data: bytes, size: int) -> None:
    made = [folder for folder in path.parents if not folder.exists()] if size == 0 else []
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("ab") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        # Take back what may have got through, or a retry would find it and believe it durable.
        with suppress(OSError):
            if size:
                os.truncate(path, size)
            else:
                path.unlink()
        raise
    if size == 0:
        for entry in (path, *made):
            _sync_folder(entry.parent)


def _sync_folder(folder: Path) -> None:
    """Make a new entry survive a power cut. Windows and some network drives cannot sync a folder."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
