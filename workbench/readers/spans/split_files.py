"""Traces that lie in several files, as when a collector starts a new file in the middle of one."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from workbench.errors import WorkbenchError
from workbench.readers.log_file import DAMAGED, MISSHAPEN, LogFile

Link = tuple[str | None, str, str | None]
"""The ids of a span's trace, of the span and of its parent."""
_Key = tuple[str | None, str]
_LinksIn = Callable[[LogFile], Iterable[Link]]


def other_parts(file: LogFile, links: Iterable[Link], links_in: _LinksIn) -> list[LogFile]:
    """Claim the files beside this one that complete its traces, and those that complete theirs.

    They are looked for only in a folder that is loaded whole, and only if a span lacks its parent.
    """
    if not file.folder.is_listed or not _held_and_missing(links)[1]:
        return []
    paths = file.folder.look_up(f"traces in {file.directory}", lambda: _groups(file, links_in), file.path)
    others = [file.at(path) for path in paths if path != file.path]
    file.claim(*others)
    return others


def _held_and_missing(links: Iterable[Link]) -> tuple[set[_Key], set[_Key]]:
    listed = list(links)
    held = {(trace, span) for trace, span, _ in listed}
    return held, {(trace, parent) for trace, _, parent in listed if parent} - held


def _groups(file: LogFile, links_in: _LinksIn) -> dict[str, list[str]]:
    holders: dict[_Key, str] = {}
    wanted: list[tuple[str, _Key]] = []
    for path in file.folder.glob(file.directory, "*"):
        # A damaged file is reported when it is read for itself.
        with suppress(WorkbenchError, *DAMAGED, *MISSHAPEN):
            held, missing = _held_and_missing(links_in(LogFile(file.folder, path, file.options)))
            holders |= dict.fromkeys(held, path)
            wanted += [(path, span) for span in missing]
    groups: dict[str, list[str]] = {}
    for pair in {(path, holders[span]) for path, span in wanted if span in holders}:
        joined = sorted({member for path in pair for member in groups.get(path, [path])})
        groups |= dict.fromkeys(joined, joined)
    return groups
