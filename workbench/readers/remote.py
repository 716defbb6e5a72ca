"""A folder at a URL that the user gave."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from fsspec import AbstractFileSystem

from workbench.readers.folder import Folder, is_clutter

_KEPT_FILES = 16


class RemoteFolder(Folder):
    """Downloads a file once, however often its reader opens it. ``query`` ends every URL."""

    def __init__(self, fs: AbstractFileSystem, root: str, *, query: str = "") -> None:
        super().__init__(fs, root, location=fs.unstrip_protocol(root.rstrip("/")))
        self._query = query
        self._downloads: dict[str, Path] = {}
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    def open(self, path: str) -> IO[bytes]:
        if path not in self._downloads:
            self._scratch = self._scratch or tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
            copy = Path(tempfile.mkdtemp(dir=self._scratch.name), "file")
            try:
                self.fs.get_file(self._full(path) + self._query, str(copy))
            except Exception as error:  # Each file system has errors of its own.
                raise OSError(f"{type(error).__name__} {error}".replace(self._query or "\0", "")) from error
            self._downloads[path] = copy
            if len(self._downloads) > _KEPT_FILES:
                self._downloads.pop(next(iter(self._downloads))).unlink()
        return self._downloads[path].open("rb")

    def forget(self) -> None:
        super().forget()
        self._downloads.clear()
        if self._scratch:
            self._scratch.cleanup()
            self._scratch = None

    def _has(self, path: str) -> bool:
        if self.is_listed or path.startswith(".."):
            # Above what the user named, a server is not asked for anything.
            return not path.startswith("..") and super()._has(path)
        try:
            return bool(self.fs.isfile(self._full(path) + self._query))
        except Exception:  # noqa: BLE001 - a server may refuse to say
            return False

    def _walk(self, directory: str, *, deep: bool = True) -> Iterator[str]:
        try:
            found = self.fs.find(self._full(directory), maxdepth=None if deep else 1)
        except Exception as error:  # noqa: BLE001 - a server may refuse to list
            self.unlisted.append((directory or ".", str(error)))
            return
        inside = (path.removeprefix(self.root).lstrip("/") for path in found if path.startswith(self.root))
        yield from (path for path in inside if path and not is_clutter(path))
