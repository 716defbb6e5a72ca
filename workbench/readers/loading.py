"""``load``: discovery, then each file read by itself, then assembly."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from workbench.corpus import Corpus, Problem
from workbench.corpus.gc_tuning import fewer_collections
from workbench.corpus.workers import Workers
from workbench.errors import WorkbenchError
from workbench.files import local_path
from workbench.readers.assembly import Assembly
from workbench.readers.columns import checked_columns
from workbench.readers.discovery import Logs, discover
from workbench.readers.images import Images
from workbench.readers.objects import is_record
from workbench.readers.options import Options
from workbench.readers.outcomes import Outcomes, OutcomesLike
from workbench.readers.reading import Item
from workbench.readers.registry import reader_named
from workbench.readers.stores import stored_corpus
from workbench.readers.walk import Walk, paths_to_read

_DEFAULTS = Options()


def load(
    source: Logs,
    *,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    outcomes: OutcomesLike | None = None,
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
        A file, folder, archive or store; a table; or a list of those, or of records; or what a
        framework returned, such as its messages, its result or a graph's state. A dict names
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
    max_record_mb : float
        The largest JSON document, line of JSON Lines, CSV file or picture that is read.
    max_depth : int
        The deepest nesting of JSON, sub-agents and spans that is read.
    max_unpacked_mb : float
        The most that one archive or compressed file may unpack to.

    Returns
    -------
    Corpus
        The runs, their steps, and the labels and problems that came with them.

    Raises
    ------
    WorkbenchError
        If no run could be read.

    Examples
    --------
    >>> wb.load("logs/")
    >>> wb.load({"v1": "jobs/monday", "v2": "jobs/friday.zip"}, outcomes="grades.csv")
    """
    limits = {"max_record_mb": max_record_mb, "max_depth": max_depth, "max_unpacked_mb": max_unpacked_mb}
    options = checked_options(format, columns, success_threshold=success_threshold, scorer=scorer, **limits)
    if (stored := stored_corpus(source, options, outcomes, name)) is not None:
        return stored
    return _corpus_of(source, options, outcomes, name=name, progress=progress)


def checked_options(format: str | None, columns: Mapping[str, str] | None, **others: Any) -> Options:
    return Options(
        format and reader_named(format).name, checked_columns({} if columns is None else columns), **others
    )


@fewer_collections()
def _corpus_of(source: Any, options: Options, outcomes: Any, *, name: str | None, progress: bool) -> Corpus:
    verdicts = None if outcomes is None else Outcomes(outcomes, options)
    sources = discover(source)
    assembly = Assembly(options)
    total = sum(len(found.paths) for found in sources)
    with Workers(progress=progress).bar("Reading", total, "files") as bar:
        walk = Walk(options, lambda origin, items: assembly.add(origin, _shown(items, assembly, bar)))
        for found in sources:
            for path in paths_to_read(found, outcomes):
                walk.read(found, path)
                bar.update()
            assembly.problems += found.problems
            found.folder.forget()
    assembly.settle(verdicts)
    if not assembly.entries:
        raise nothing_read(source, assembly.problems)
    if verdicts:
        assembly.problems += verdicts.apply(assembly.entries, lambda: assembly.corpus(""))
    return assembly.corpus(name or name_of(source), Images(walk.folders, options))


def _shown(items: Iterable[Item], assembly: Assembly, bar: Any) -> Iterator[Item]:
    """One file may hold all the runs, so the bar counts those too."""
    for item in items:
        yield item
        if len(assembly.entries) % 50 == 0:
            bar.set_postfix_str(f"{len(assembly.entries):,} runs", refresh=False)
            bar.update(0)


def name_of(source: Any) -> str:
    if isinstance(source, Mapping) and not is_record(source):
        return ", ".join(map(str, source))
    if not isinstance(source, str | os.PathLike):
        return "runs"
    named = os.fspath(source)
    path = named.partition("?")[0] if "://" in named else os.path.normpath(local_path(named))
    return Path(path).name or "runs"


def nothing_read(source: Any, problems: list[Problem]) -> WorkbenchError:
    where = os.fspath(source) if isinstance(source, str | os.PathLike) else "what was passed"
    causes = [f"{p.source}{f', line {p.line}' if p.line else ''}: {p.message}" for p in problems[:5]]
    if len(problems) > 5:
        causes.append(f"and {len(problems) - 5} more.")
    lines = [f"No runs could be read from {where}.", *(causes or ["It holds no logs."])]
    return WorkbenchError(("\n  " if len(causes) > 1 else " ").join(lines))
