"""Going through the files of a load, each once."""

import os
import posixpath
from collections.abc import Callable, Iterable
from typing import Any

from workbench.corpus import Problem
from workbench.files import local_path
from workbench.readers.archives import Archive, is_archive
from workbench.readers.discovery import SourceFiles, logs_in
from workbench.readers.entries import FileOrigin
from workbench.readers.folder import Folder
from workbench.readers.log_file import UNREADABLE, LogFile, cause_of
from workbench.readers.options import Options
from workbench.readers.reading import Item, read_file

Key = tuple[str | None, str]
"""A file's group, and where it lies."""


class Walk:
    """Reads each file that no other has claimed, and goes into archives. ``take`` gets what each gives."""

    def __init__(self, options: Options, take: Callable[[FileOrigin, Iterable[Item]], None]) -> None:
        self.folders: dict[Folder, None] = {}
        self.claimed: set[Key] = set()
        self._options, self._take = options, take
        self._origins: dict[Key, FileOrigin] = {}

    def read(self, found: SourceFiles, path: str) -> None:
        key = (found.group, location_of(found.folder, path))
        if key in self.claimed or key in self._origins:
            return
        self.folders[found.folder] = None
        file = found.file(path, self._options)
        self._origins[key] = origin = FileOrigin(file.source, key[1], found.group)
        if is_archive(path):
            self._unpack(file, origin)
            return
        self._take(origin, read_file(file))
        for companion in file.report.claimed - {path}:
            self.claimed.add(key := (found.group, location_of(file.folder, companion)))
            if key in self._origins:
                self._origins[key].claimed = True

    def _unpack(self, file: LogFile, origin: FileOrigin) -> None:
        try:
            archive = Archive(file)
        except UNREADABLE as error:
            self._take(origin, [Problem(file.source, None, "skipped", cause_of(error))])
            return
        inside = SourceFiles(archive, logs_in(archive), origin.group)
        for path in inside.paths:
            self.read(inside, path)
        archive.forget()


def location_of(folder: Folder, path: str) -> str:
    return posixpath.normpath(f"{folder.location}/{path}")


def paths_to_read(found: SourceFiles, outcomes: Any) -> list[str]:
    """Without the file of ``outcomes=``, which may lie among the logs."""
    if not isinstance(outcomes, str | os.PathLike) or "://" in os.fspath(outcomes):
        return found.paths
    table = posixpath.normpath(local_path(outcomes).as_posix())
    return [path for path in found.paths if location_of(found.folder, path) != table]
