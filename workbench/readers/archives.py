"""Zip and tar archives as folders. Nothing is extracted under a name that the archive chose."""

import posixpath
import re
import tarfile
import tempfile
import weakref
import zipfile
from collections.abc import Callable
from functools import partial
from typing import IO

from workbench.errors import WorkbenchError
from workbench.readers.folder import Folder, is_clutter
from workbench.readers.log_file import LogFile

_ARCHIVE = re.compile(r"\.(zip|tgz|tar(\.(gz|zst|zstd|bz2|xz))?)$", re.IGNORECASE)
_MAX_NESTING = 3


def is_archive(path: str) -> bool:
    """By name, since a zip of another name (Inspect's ``.eval``) is a log that its reader wants whole."""
    return bool(_ARCHIVE.search(path))


class Archive(Folder):
    """The files inside an archive, which stays open so that pictures can be read later."""

    def __init__(self, file: LogFile) -> None:
        outer = file.folder
        super().__init__(None, "", prefix=f"{file.source}/", location=f"{outer.location}/{file.path}")
        self._nesting: int = outer._nesting + 1 if isinstance(outer, Archive) else 1
        if self._nesting > _MAX_NESTING:
            raise WorkbenchError(f"It lies inside {_MAX_NESTING} other archives. Unpack those first.")
        # Archives inside an archive share its allowance.
        self._allowance: list[int] = (
            outer._allowance if isinstance(outer, Archive) else [file.options.unpacked_bytes]
        )
        members = self._zip_members(file) if file.name.lower().endswith(".zip") else self._tar_members(file)
        self._members = {_inside(name): opener for name, opener in members.items()}
        self.paths = sorted(path for path in self._members if not is_clutter(path))

    def open(self, path: str) -> IO[bytes]:
        try:
            return self._members[path]()
        except RuntimeError as error:  # zipfile's word for a password or an unknown method
            raise WorkbenchError(f"It cannot be unpacked: {error}.") from error

    def _has(self, path: str) -> bool:
        return path in self._members

    def _spend(self, size: int, file: LogFile) -> None:
        self._allowance[0] -= size
        if self._allowance[0] < 0:
            raise file.options.past("max_unpacked_mb", "It unpacks to more than")

    def _zip_members(self, file: LogFile) -> dict[str, Callable[[], IO[bytes]]]:
        stream = self._spooled(file) if self._nesting > 1 else file.open()
        weakref.finalize(self, stream.close)
        try:
            archive = zipfile.ZipFile(stream)
        except NotImplementedError as error:
            raise WorkbenchError(f"It cannot be unpacked: {error}.") from error
        # zipfile never reads past the size that a member declares.
        self._spend(sum(member.file_size for member in archive.infolist()), file)
        return {m.filename: partial(archive.open, m) for m in archive.infolist() if not m.is_dir()}

    def _tar_members(self, file: LogFile) -> dict[str, Callable[[], IO[bytes]]]:
        # A compressed tar can only be read from its start, and readers jump between files.
        archive = tarfile.TarFile(fileobj=self._spooled(file))
        self._spend(sum(member.size for member in archive if member.issparse()), file)
        return {m.name: partial(_extracted, archive, m) for m in archive if m.isfile() or m.islnk()}

    def _spooled(self, file: LogFile) -> IO[bytes]:
        copy = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as this folder
        weakref.finalize(self, copy.close)
        with file.open() as stream:
            while chunk := stream.read(1 << 20):
                self._spend(len(chunk), file)
                copy.write(chunk)
        copy.seek(0)
        return copy


def _extracted(archive: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    stream = archive.extractfile(member)
    if stream is None:
        raise WorkbenchError("It is a link to something that is not a file.")
    return stream


def _inside(name: str) -> str:
    return posixpath.normpath("/" + name.replace("\\", "/")).lstrip("/")
