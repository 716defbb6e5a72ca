"""The folder that a load reads from. Subclasses read from URLs and archives."""

# ruff: noqa: PTH113, PTH116, PTH123 - pathlib would cost as much as reading the small files does.
import os
import posixpath
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import IO, Any, TypeVar

from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

T = TypeVar("T")
COMPRESSIONS = (".gz", ".zst", ".zstd", ".bz2", ".xz")
_CLUTTER = {".git", ".ipynb_checkpoints", ".venv", "__MACOSX", "__pycache__", "node_modules"}


class Folder:
    """Files under one root. Paths are relative to it and use ``/``.

    ``prefix`` goes before a path wherever it is shown, and ``location`` says where the root lies.
    """

    def __init__(
        self, fs: AbstractFileSystem | None, root: str, *, prefix: str = "", location: str = ""
    ) -> None:
        self.fs: Any = fs
        self.root = root.rstrip("/")
        self.prefix = prefix
        self.location = location or self.root
        self._is_local = isinstance(fs, LocalFileSystem)
        self.unlisted: list[tuple[str, str]] = []
        """Directories that could not be listed, each with the cause."""
        self._memos: dict[Hashable, Any] = {}

    @cached_property
    def paths(self) -> list[str]:
        """Every file under the root, sorted."""
        return sorted(self._walk(""))

    @property
    def is_listed(self) -> bool:
        """Whether the whole folder is being loaded, so that ``paths`` costs nothing more."""
        return "paths" in self.__dict__

    def under(self, directory: str) -> list[str]:
        """Every file under a directory, sorted."""
        if not self.is_listed:
            # One file was loaded, perhaps from a home folder: list no more than is asked for.
            return self.memo(("under", directory), lambda: sorted(self._walk(directory)))
        if not directory:
            return self.paths
        # "0" is the character after "/".
        return self.paths[bisect_left(self.paths, f"{directory}/") : bisect_left(self.paths, f"{directory}0")]

    def glob(self, directory: str, pattern: str) -> list[str]:
        """Files that match a pattern from a directory. ``*`` stays within a name; ``**/`` goes deeper."""
        parts = pattern.split("/")
        while len(parts) > 1 and "*" not in parts[0]:
            directory = posixpath.normpath(posixpath.join(directory, parts.pop(0)))
        if _leaves(directory):
            return []
        directory = "" if directory == "." else directory
        pattern, start = "/".join(parts).replace("[", "[[]"), len(directory) + bool(directory)
        deep = "**" in pattern
        if len(parts) == 1 and not deep and not self.is_listed:
            candidates = self.memo(("in", directory), lambda: sorted(self._walk(directory, deep=False)))
        else:
            candidates = self.under(directory)
        return [
            path
            for path in candidates
            if (deep or path.count("/", start) == len(parts) - 1)
            and fnmatchcase(uncompressed(path)[start:], pattern.replace("**/", "*"))
        ]

    def find(self, path: str) -> str | None:
        """The path of this file or of a compressed copy of it, if there is one."""
        if self._has(path):
            return path
        if self.is_listed and not _leaves(path):
            place = bisect_left(self.paths, f"{path}.")
            if not "".join(self.paths[place : place + 1]).startswith(f"{path}."):
                return None
        return next(filter(self._has, (path + suffix for suffix in COMPRESSIONS)), None)

    def contains(self, path: str) -> bool:
        """Whether a normalised path stays under the root, also through links."""
        if _leaves(path) or "\0" in path:
            return False
        return not self._is_local or Path(self._full(path)).resolve().is_relative_to(self._real_root)

    def open(self, path: str) -> IO[bytes]:
        """The file's bytes as they are stored."""
        full = self._full(path)
        if not os.path.isfile(full):
            raise OSError("it is not a regular file")  # Reading a pipe would wait for ever.
        return open(full, "rb", buffering=1 << 14)

    def size(self, path: str) -> int:
        return self._details(path)[0]

    def stamp(self, path: str) -> str:
        """A text that changes whenever the file does."""
        return repr(self._details(path))

    def look_up(self, name: str, index: Callable[[], Mapping[str, list[str]]], item: str) -> list[str]:
        """The files that an index of this folder, made once per load, lists under ``item``."""
        return self.memo(name, index).get(item, [])

    def memo(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something once per load."""
        if key not in self._memos:
            self._memos[key] = compute()
        return self._memos[key]

    def forget(self) -> None:
        """Let go of what only the load needed."""
        self._memos.clear()

    @cached_property
    def _real_root(self) -> Path:
        return Path(self.root or "/").resolve()

    def _full(self, path: str) -> str:
        return f"{self.root}/{path}" if path else self.root or "/"

    def _details(self, path: str) -> tuple[Any, ...]:
        """The file's size, and then whatever else shows a change."""
        try:
            details = os.stat(self._full(path))
        except OSError:
            return (0,)
        # Copying tools set the time of modification back, but cannot set the time of change.
        return details.st_size, details.st_mtime_ns, details.st_ctime_ns

    def _has(self, path: str) -> bool:
        if self.is_listed and not _leaves(path):
            place = bisect_left(self.paths, path)
            return self.paths[place : place + 1] == [path]
        return self._is_local and os.path.isfile(self._full(path))

    def _walk(self, directory: str, *, deep: bool = True) -> Iterator[str]:
        def note(error: OSError) -> None:
            if isinstance(error, PermissionError):
                self.unlisted.append((error.filename[len(self.root) + 1 :] or ".", str(error.strerror)))

        # fsspec neither follows linked folders nor prunes, and takes several times as long.
        seen = set()
        for parent, folders, names in os.walk(self._full(directory), onerror=note, followlinks=True):
            details = os.stat(parent)
            if (identity := (details.st_dev, details.st_ino or parent)) in seen:
                folders.clear()
                continue
            seen.add(identity)
            folders[:] = sorted(set(folders) - _CLUTTER) if deep else []
            relative = parent[len(self.root) + 1 :].replace(os.sep, "/")
            yield from (f"{relative}/{name}" if relative else name for name in names)


def is_clutter(path: str) -> bool:
    return not _CLUTTER.isdisjoint(path.split("/"))


def uncompressed(path: str) -> str:
    """The path without a suffix such as ``.gz``."""
    stem, suffix = posixpath.splitext(path)
    return stem if suffix.lower() in COMPRESSIONS else path


def _leaves(path: str) -> bool:
    return path == ".." or path.startswith(("../", "/"))
