"""From what the user names to the files to read."""

import glob
import os
import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import fsspec
import pandas as pd
from fsspec.implementations.local import LocalFileSystem

from workbench.corpus import Problem
from workbench.corpus.store.manifest import FORMAT, MANIFEST, OWN_NAMES
from workbench.corpus.table_files import frame_table
from workbench.errors import WorkbenchError
from workbench.files import PathLike, local_path
from workbench.labels import events
from workbench.labels.event_log import BEHAVIORS_FOLDER
from workbench.readers.entries import shared_depth
from workbench.readers.folder import Folder
from workbench.readers.log_file import DAMAGED, LogFile, RowsInMemory
from workbench.readers.objects import as_sources, is_record
from workbench.readers.options import Options
from workbench.readers.remote import RemoteFolder

_Source: TypeAlias = PathLike | pd.DataFrame | Iterable[Any]
Logs: TypeAlias = _Source | Mapping[str, _Source]
_NO_LOG = re.compile(
    r"(^|/)(\._[^/]*|\.DS_Store|\.git\w+|Thumbs\.db|(LICEN[CS]E|README)(-\w+)?(\.md|\.txt)?)$"
)
_OF_LABELS = {
    re.compile(r"-\d{8}-[0-9a-f]{12}[^/]*\.jsonl$"): events.FORMAT,
    re.compile(rf"\b{BEHAVIORS_FOLDER}/[^/]+\.json$"): '"kind": "behavior"',
    re.compile(r"\b(study\.(yaml|keys)|regression-sets/[^/]+\.yaml)$"): "",
}
"""The files of a labels folder, which may lie among the logs: how each is named, and what it opens with."""


@dataclass(slots=True)
class SourceFiles:
    """Files to read in one folder, or rows that were passed in."""

    folder: Folder
    paths: list[str]
    group: str | None = None
    rows: list[Any] | None = None
    stores: list[str] = field(default_factory=list)
    """Folders among the paths that are stores. Read as tables, their files would give each run twice."""

    def __post_init__(self) -> None:
        # A file comes before its likely companions, so that they are not also read alone.
        self.paths = sorted(
            set(self.paths), key=lambda path: (path.count("/"), path.split(".")[0], len(path), path)
        )

    @property
    def problems(self) -> list[Problem]:
        """The folders whose files are not read."""
        causes = [(path, f"This folder cannot be listed: {cause}.") for path, cause in self.folder.unlisted]
        causes += [(path or ".", "It is a store. Pass it to wb.load by itself.") for path in self.stores]
        return [Problem(self.folder.prefix + path, None, "skipped", message) for path, message in causes]

    def file(self, path: str, options: Options) -> LogFile:
        if self.rows is None:
            return LogFile(self.folder, path, options)
        return RowsInMemory(self.folder, path, options, self.rows)


def discover(source: Any) -> list[SourceFiles]:
    """The files that a path, glob, URL or DataFrame names, or a list of them, or a dict of groups."""
    if isinstance(source, Mapping) and not source:
        raise WorkbenchError('A dict names groups, as in {"v1": "logs/a"}. Put records of runs in a list.')
    try:
        if not isinstance(source, Mapping) or is_record(source):
            return _discover_group(source, None)
        return [found for group, logs in source.items() for found in _discover_group(logs, str(group))]
    except RecursionError:
        raise WorkbenchError("A record is nested too deeply, or holds itself.") from None


def logs_in(folder: Folder, directory: str = "") -> list[str]:
    return [path for path in folder.under(directory) if _may_be_log(folder, path)]


def _may_be_log(folder: Folder, path: str) -> bool:
    marks = (mark for name, mark in _OF_LABELS.items() if name.search(path))
    return not _NO_LOG.search(path) and not any(_opens_with(folder, path, mark) for mark in marks)


def _discover_group(source: Any, group: str | None) -> list[SourceFiles]:
    sources = as_sources(source)
    if not sources:
        raise WorkbenchError("The list of logs is empty. Check the pattern that made it.")
    if all(
        isinstance(one, dict) or (isinstance(one, list) and one and isinstance(one[0], dict))
        for one in sources
    ):
        parts = [SourceFiles(_nowhere(0), ["records"], rows=sources)]
    else:
        parts = [_discover_one(one, place) for place, one in enumerate(sources)]
    # Files of one folder are read together, so that they can claim each other.
    by_place: dict[str, list[SourceFiles]] = {}
    for part in parts:
        by_place.setdefault(part.folder.location, []).append(part)
    shared = shared_depth(list(by_place))
    found = []
    for place, same in by_place.items():
        folder = same[0].folder
        folder.prefix = "".join(f"{name}/" for name in (group, *place.split("/")[shared:]) if name)
        paths = [path for part in same for path in part.paths]
        stores = [posixpath.dirname(path) for path in paths if _is_manifest(folder, path)]
        inside = tuple(posixpath.join(store, own) for store in stores for own in OWN_NAMES)
        found.append(
            SourceFiles(folder, [p for p in paths if not p.startswith(inside)], group, same[0].rows, stores)
        )
    return found


def _is_manifest(folder: Folder, path: str) -> bool:
    return path.rpartition("/")[2] == MANIFEST and _opens_with(folder, path, FORMAT)


def _opens_with(folder: Folder, path: str, mark: str) -> bool:
    try:
        with folder.open(path) as stream:
            return mark.encode() in stream.read(100)
    except (WorkbenchError, *DAMAGED):
        return False


def _discover_one(source: Any, place: int) -> SourceFiles:
    if isinstance(source, pd.DataFrame):
        return SourceFiles(_nowhere(place), ["DataFrame"], rows=frame_table(source).rows)
    if not isinstance(source, str | os.PathLike) or not os.fspath(source):
        raise WorkbenchError(
            f"Cannot load {source!r:.60}. Pass a path, a glob, a URL, a DataFrame, or a list or dict of them."
        )
    named = os.fspath(source)
    try:
        found = _at_url(named) if "://" in named else _on_disk(named)
    except ImportError as error:
        raise WorkbenchError(f"{named} needs a package that is not installed. {error}") from error
    except Exception as error:  # Each file system has errors of its own.
        raise WorkbenchError(f"{named} cannot be opened: {error or type(error).__name__}") from error
    if found is None:
        raise WorkbenchError(f"There is nothing at {named}. Check the path.")
    return found


def _on_disk(named: str) -> SourceFiles | None:
    path = Path(os.path.abspath(local_path(named)))  # noqa: PTH100 - links keep their names
    if path.exists() and not path.is_dir():
        return SourceFiles(Folder(LocalFileSystem(), path.parent.as_posix()), [path.name])
    return _listed(LocalFileSystem(), path.as_posix())


def _at_url(url: str) -> SourceFiles | None:
    fs, path = fsspec.url_to_fs(url)
    if isinstance(fs, LocalFileSystem):
        return _on_disk(path)
    fs.invalidate_cache()  # fsspec remembers listings for as long as the process lives.
    address, mark, query = path.partition("?")
    if url.startswith(("http://", "https://")) and not address.endswith("/") and "*" not in address:
        # To fsspec, any page with links is a folder.
        root, _, name = address.rpartition("/")
        return SourceFiles(RemoteFolder(fs, root, query=mark + query), [name])
    if fs.isfile(path) and not path.endswith("/"):
        return SourceFiles(RemoteFolder(fs, posixpath.dirname(path)), [posixpath.basename(path)])
    return _listed(fs, path)


def _listed(fs: fsspec.AbstractFileSystem, path: str) -> SourceFiles | None:
    """A folder, or what a glob matches."""
    kind = Folder if isinstance(fs, LocalFileSystem) else RemoteFolder
    if fs.isdir(path):
        folder = kind(fs, path)
        _ = folder.paths  # Listed once, for all the readers.
        return SourceFiles(folder, logs_in(folder))
    if not glob.has_magic(path):
        return None
    folder = kind(fs, re.split(r"[*?\[]", path)[0].rpartition("/")[0])
    paths = []
    for match, details in fs.glob(path, detail=True).items():
        relative = match.removeprefix(folder.root).strip("/")
        if details["type"] == "directory":
            paths += logs_in(folder, relative)
        elif _may_be_log(folder, relative):
            paths.append(relative)
    return SourceFiles(folder, paths) if paths else None


def _nowhere(place: int) -> Folder:
    folder = Folder(None, "", location=f"table {place + 1}")
    folder.paths = []
    return folder
