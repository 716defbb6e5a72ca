"""Traces that lie in several files, as when a collector starts a new file in the middle of one."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from workbench.readers.log_file import UNREADABLE, LogFile

Link = tuple[str | None, str, str | None]
"""The ids of a span's trace, of the span and of its parent."""
ELSEWHERE = "elsewhere"
"""In place of a parent, for a record that by its kind is only a piece of a trace."""
_LinksIn = Callable[[LogFile], Iterable[Link]]


def with_other_parts(file: LogFile, links_in: _LinksIn) -> list[LogFile]:
    """The file, and those beside it that complete its traces, which it claims.

    They are looked for only in a folder that is loaded whole, and only if a span lacks its parent.
    """
    if not file.folder.is_listed or not _unfinished(list(links_in(file))):
        return [file]
    name = f"traces of {links_in.__module__} in {file.directory}"
    paths = file.folder.look_up(name, lambda: _groups(file, links_in), file.path)
    others = [file.at(path) for path in paths if path != file.path]
    file.claim(*others)
    return [file, *others]


def _unfinished(links: list[Link]) -> set[str | None]:
    held = {(trace, span) for trace, span, _ in links}
    return {trace for trace, _, parent in links if parent and (trace, parent) not in held}


def _groups(file: LogFile, links_in: _LinksIn) -> dict[str, list[str]]:
    holders: dict[str | None, set[str]] = {}
    unfinished: set[str | None] = set()
    for path in file.folder.glob(file.directory, "*"):
        # A damaged file is reported when it is read for itself.
        with suppress(*UNREADABLE):
            links = list(links_in(LogFile(file.folder, path, file.options)))
            unfinished |= _unfinished(links)
            for trace, _, _ in links:
                holders.setdefault(trace, set()).add(path)
    groups: dict[str, list[str]] = {}
    for trace in unfinished:
        joined = sorted({member for path in holders[trace] for member in groups.get(path, [path])})
        groups |= dict.fromkeys(joined, joined)
    return groups
