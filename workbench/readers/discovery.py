"""From what the user names to the files to read."""

import glob
import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

import fsspec

from workbench.errors import WorkbenchError
from workbench.readers.folder import Folder

_NO_LOG = re.compile(r"(^|/)(\._.*|\.DS_Store|\.git\w+|Thumbs\.db|(LICEN[CS]E|README|NOTICE)[^/]*)$")


@dataclass(slots=True)
class Found:
    """Files to read in one folder, in an order that puts a file before its likely companions."""

    folder: Folder
    paths: list[str]
    group: str | None = None


def discover(source: str | os.PathLike[str]) -> Iterator[Found]:
    """The files that a path, glob or URL names."""
    named = os.fspath(source)
    fs, path = fsspec.url_to_fs(named)
    if fs.isdir(path):
        folder = Folder(fs, path)
        paths = [path for path in folder.paths if not _NO_LOG.search(path)]
    elif fs.exists(path):
        folder, paths = Folder(fs, posixpath.dirname(path)), [posixpath.basename(path)]
    elif glob.has_magic(path) and (matches := fs.glob(path)):
        folder = Folder(fs, posixpath.dirname(re.split(r"[*?\[]", path)[0]))
        paths = [match.removeprefix(folder.root).lstrip("/") for match in matches]
    else:
        raise WorkbenchError(f"There is nothing at {named}. Check the path.")
    yield Found(folder, sorted(paths, key=lambda path: (path.count("/"), path)))
