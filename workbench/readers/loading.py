"""``load``: discovery, then each file read by itself, then assembly."""

import gc
import os
import posixpath
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from workbench.corpus import Corpus, Problem
from workbench.errors import WorkbenchError
from workbench.readers.archives import Archive, is_archive
from workbench.readers.assembly import Assembly
from workbench.readers.columns import checked_columns
from workbench.readers.discovery import Found, discover, logs_in
from workbench.readers.entries import Origin
from workbench.readers.folder import Folder
from workbench.readers.images import Images
from workbench.readers.log_file import DAMAGED, MISSHAPEN, LogFile, cause_of
from workbench.readers.options import Options
from workbench.readers.outcomes import Outcomes
from workbench.readers.reading import Item, read_file
from workbench.readers.registry import reader_named
from workbench.readers.stores import stored_corpus

_DEFAULTS = Options()


def load(
    source: Any,
    *,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    outcomes: Any = None,
    success_threshold: float | None = None,
    scorer: str | None = None,
    name: str | None = None,
    progress: bool = True,
    max_record_mb: float = _DEFAULTS.max_record_mb,
    max_depth: int = _DEFAULTS.max_depth,
    max_unpacked_mb: float = _DEFAULTS.max_unpacked_mb,
) -> Corpus:
    """Read agent logs. Each file's format is told from its content, and a folder may mix them.

    What cannot be read is listed in ``corpus.problems``, and the rest loads.

    Parameters
    ----------
    source : path, glob, URL, DataFrame, list or dict
        A file, folder, archive or store; a table; or a list of those, or of records. A dict names
        several, giving the ``group`` column.
    format : str, optional
        Read only the files of this format.
    columns : dict, optional
        Which of a table's columns holds what, as in ``{"run_id": "episode", "text": "utterance"}``.
    outcomes : DataFrame, path or dict, optional
        Verdicts or scores by ``run_id`` or ``task_id``. They overrule those in the logs.
    success_threshold : float, optional
        The lowest score that passes. By default the log's verdict stands, and else 1 passes.
    scorer : str, optional
        Which score counts, where runs have several.
    name : str, optional
        What views call the corpus.
    progress : bool
        Show a bar once loading takes two seconds.
    max_record_mb, max_depth, max_unpacked_mb
        Limits on one JSON document or line, on nesting, and on what an archive unpacks to.

    Raises
    ------
    WorkbenchError
        If no run could be read.

    Examples
    --------
    >>> wb.load("logs/")
    >>> wb.load({"v1": "jobs/monday", "v2": "jobs/friday.zip"}, outcomes="grades.csv")
    """
    options = Options(
        format=format and reader_named(format).name,
        columns=checked_columns({} if columns is None else columns),
        success_threshold=success_threshold,
        scorer=scorer,
        max_record_mb=max_record_mb,
        max_depth=max_depth,
        max_unpacked_mb=max_unpacked_mb,
    )
    if (stored := stored_corpus(source, options, outcomes, name)) is not None:
        return stored
    with _fewer_collections():
        return _corpus_of(source, options, outcomes, name=name, progress=progress)


def _corpus_of(source: Any, options: Options, outcomes: Any, *, name: str | None, progress: bool) -> Corpus:
    verdicts = None if outcomes is None else Outcomes(outcomes, options)
    found = discover(source)
    assembly = Assembly(options)
    hidden = None if progress else True  # None hides the bar where output goes to a file.
    with tqdm(
        total=0, desc="Reading", unit=" files", delay=2, leave=False, miniters=0, disable=hidden
    ) as bar:
        walk = _Walk(assembly, bar, outcomes)
        for files in found:
            walk.read(files)
    assembly.settle(verdicts)
    if not assembly.entries:
        raise _nothing_read(source, assembly.problems)
    return assembly.corpus(name or _name_of(source), Images(walk.folders, options))


class _Walk:
    """Reads each file that no other has claimed, and goes into archives."""

    def __init__(self, assembly: Assembly, bar: Any, outcomes: Any) -> None:
        self.folders: list[Folder] = []
        self._assembly, self._bar = assembly, bar
        self._origins: dict[tuple[str | None, str], Origin] = {}
        self._claimed: set[tuple[str | None, str]] = set()
        is_file = isinstance(outcomes, str | os.PathLike)
        self._outcomes = Path(outcomes).expanduser().absolute().as_posix() if is_file else ""

    def read(self, found: Found) -> None:
        folder = found.folder
        self.folders.append(folder)
        self._bar.total += len(found.paths)
        for path in found.paths:
            key = (found.group, _location(folder, path))
            is_outcomes = key[1] == posixpath.normpath(self._outcomes)
            if key not in self._claimed and key not in self._origins and not is_outcomes:
                file = found.file(path, self._assembly.options)
                self._origins[key] = origin = Origin(file.source, key[1], found.group)
                if is_archive(path):
                    self._unpack(file, origin)
                else:
                    self._assembly.add(origin, self._with_progress(read_file(file)))
                    self._claim(file, found.group)
            self._bar.update()
        self._assembly.problems += [
            Problem(folder.prefix + directory, None, "skipped", f"This folder cannot be listed: {cause}.")
            for directory, cause in folder.unlisted
        ]
        folder.forget()

    def _unpack(self, file: LogFile, origin: Origin) -> None:
        try:
            archive = Archive(file)
        except (WorkbenchError, *DAMAGED, *MISSHAPEN) as error:
            self._assembly.add(origin, [Problem(file.source, None, "skipped", cause_of(error))])
        else:
            self.read(Found(archive, logs_in(archive), origin.group))

    def _claim(self, file: LogFile, group: str | None) -> None:
        for path in file.report.claimed - {file.path}:
            key = (group, _location(file.folder, path))
            self._claimed.add(key)
            if key in self._origins:
                self._origins[key].claimed = True

    def _with_progress(self, items: Iterator[Item]) -> Iterator[Item]:
        """One file may hold all the runs, so the bar counts those too."""
        for item in items:
            yield item
            if len(self._assembly.entries) % 50 == 0:
                self._bar.set_postfix_str(f"{len(self._assembly.entries):,} runs", refresh=False)
                self._bar.update(0)


@contextmanager
def _fewer_collections() -> Iterator[None]:
    """Parsed JSON has no cycles, yet Python would search it for some again and again."""
    before = gc.get_threshold()
    gc.set_threshold(500_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)


def _location(folder: Folder, path: str) -> str:
    return posixpath.normpath(f"{folder.location}/{path}")


def _name_of(source: Any) -> str:
    if isinstance(source, Mapping):
        return ", ".join(map(str, source))
    if not isinstance(source, str | os.PathLike):
        return "runs"
    named = os.fspath(source)
    return Path(named.partition("?")[0]).name if "://" in named else Path(named).absolute().name or "runs"


def _nothing_read(source: Any, problems: list[Problem]) -> WorkbenchError:
    where = os.fspath(source) if isinstance(source, str | os.PathLike) else "what was passed"
    causes = [f"{p.source}{f', line {p.line}' if p.line else ''}: {p.message}" for p in problems[:5]]
    if len(problems) > 5:
        causes.append(f"and {len(problems) - 5} more.")
    lines = [f"No runs could be read from {where}.", *(causes or ["It holds no logs."])]
    return WorkbenchError(("\n  " if len(causes) > 1 else " ").join(lines))
