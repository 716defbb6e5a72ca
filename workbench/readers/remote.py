"""A folder at a URL that the user gave."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from fsspec import AbstractFileSystem

from workbench.readers.folder import Folder, is_clutter

_KEPT_FILES = 16
# What file systems call a file's version. One is used, since a listing and a lookup word the rest apart.
_VERSIONS = ("ETag", "etag", "md5Hash", "blob_id", "mtime", "LastModified", "Last-Modified", "created")


class RemoteFolder(Folder):
    """Downloads a file once, however often its reader opens it. ``query`` ends every URL."""

    def __init__(self, fs: AbstractFileSystem, root: str, *, query: str = "") -> None:
        super().__init__(fs, root, location=fs.unstrip_protocol(root.rstrip("/")))
        self._query = query
        self._listed: dict[str, tuple[Any, ...]] = {}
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

    def __getstate__(self) -> dict[str, Any]:
        """A worker downloads for itself."""
        return self.__dict__ | {"_downloads": {}, "_scratch": None}

    def _details(self, path: str) -> tuple[Any, ...]:
        if (full := self._full(path)) not in self._listed:
            try:
                self._listed[full] = _version_of(self.fs.info(full + self._query))
            except Exception:  # noqa: BLE001 - a server may refuse to say
                return _version_of({})
        return self._listed[full]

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
            found = self.fs.find(self._full(directory), maxdepth=None if deep else 1, detail=True)
        except Exception as error:  # noqa: BLE001 - a server may refuse to list
            self.unlisted.append((directory or ".", str(error)))
            return
        self._listed |= {path: _version_of(details) for path, details in found.items()}
        inside = (path.removeprefix(self.root).lstrip("/") for path in found if path.startswith(self.root))
        yield from (path for path in inside if path and not is_clutter(path))


def _version_of(details: dict[str, Any]) -> tuple[Any, ...]:
    """A file whose server gives no version always counts as changed."""
    version = next((details[name] for name in _VERSIONS if details.get(name)), time.time())
    return details.get("size") or 0, str(version)
