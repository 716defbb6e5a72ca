"""``outcomes=``: verdicts from a table, joined by run or task id."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import PurePath
from typing import Any, TypeAlias

import pandas as pd

from workbench.corpus import Corpus, Problem
from workbench.corpus.cells import cell_flag, cell_number, cell_text, is_empty
from workbench.corpus.identity import run_finder
from workbench.corpus.table_files import Row, Table, frame_table, plain_name
from workbench.errors import WorkbenchError
from workbench.files import PathLike
from workbench.phrasing import counted, listed
from workbench.readers.attachment import Attachment
from workbench.readers.columns import RUN_NAMES, renamed
from workbench.readers.discovery import discover
from workbench.readers.entries import Entry
from workbench.readers.folder import uncompressed
from workbench.readers.log_file import LogFile
from workbench.readers.options import Options
from workbench.readers.reading import read_file
from workbench.readers.values import as_flag, first_of
from workbench.readers.verdicts import passes

OutcomesLike: TypeAlias = pd.DataFrame | pd.Series | PathLike | Mapping[str, bool | float | str | None]
_RUN_IDS = (*RUN_NAMES["run_id"], "run")
_TASK_IDS = (*RUN_NAMES["task_id"], "task")
_VERDICTS = (*RUN_NAMES["success"], "pass", "result", "status")
_NARROWING = ("group", "model", "trial")
_EXPECTED = (*_RUN_IDS, *_TASK_IDS, "id", *_VERDICTS, *RUN_NAMES["score"], *_NARROWING)


class Outcomes:
    """Read before the logs, so that a bad table is refused at once."""

    def __init__(self, source: Any, options: Options) -> None:
        self._options = options
        self._table = table = _table_of(source, options)
        self.name = PurePath(table.name).name if isinstance(source, str | os.PathLike) else "outcomes"
        table.rows = [renamed(row, options.columns) for row in table.rows]
        columns = list(renamed(dict.fromkeys(table.columns), options.columns))

        def column(*names: str) -> str | None:
            return next((name for name in names if name in columns), None)

        self._scorer = column(plain_name(options.scorer or ""))
        self._ids = [name for name in (*_RUN_IDS, *_TASK_IDS, "id") if name in columns]
        self._score = self._scorer or column(*RUN_NAMES["score"])
        self._verdict = (
            None if self._scorer else column(*(RUN_NAMES["success"] if self._score else _VERDICTS))
        )
        if not self._ids or not (self._verdict or self._score):
            raise WorkbenchError(
                f"{table.name} needs a run_id or task_id column and a success or score column, "
                f"but has {', '.join(columns) or 'none'}. Rename them, or map them with columns=."
            )
        if self._verdict and not self._score and options.success_threshold is not None:
            # Among marks out of ten, a 1 is a low mark and no pass.
            cells = (row[self._verdict] for row in table.rows)
            if any(as_flag(cell) is None and not is_empty(cell) for cell in cells):
                self._score, self._verdict = self._verdict, None
        self._verdicts = [self._verdict_of(place, row) for place, row in enumerate(table.rows)]

    @property
    def has_scorer(self) -> bool:
        """Whether ``scorer=`` names one of its columns."""
        return self._scorer is not None

    @property
    def is_empty(self) -> bool:
        return not self._table.rows

    def apply(self, entries: list[Entry], corpus: Callable[[], Corpus]) -> list[Problem]:
        """Overrule the logs' verdicts, and report the rows and the runs that found no partner.

        ``corpus`` gives the entries with their steps, which only rows with a ``run_key`` need.
        """
        index, rows = _Index(entries), self._table.rows
        keys = [(cell_text(row.get("run_id")) or "", cell_text(row.get("run_key")) or "") for row in rows]
        keyed = [pair for pair in keys if pair[1]]
        found = run_finder(corpus()).find(keyed) if keyed else {}
        by_id = {entry.run.run_id: [entry] for entry in entries}
        given: dict[Entry, int] = {}
        unmatched, shared = [], []
        for place, (row, key) in enumerate(zip(rows, keys, strict=True)):
            name, matches = (
                (key[0], by_id.get(found[key] or "", [])) if key[1] else index.matches(row, self._ids)
            )
            if not matches:
                unmatched.append(name or self._table.place(place).rpartition(", ")[2])
            elif len(matches) > 1:
                shared.append(name)
            for entry in matches if self._verdicts[place] != (None, None) else ():
                # A run that was graded again after it grew has a row for each key, and the later one stands.
                if self._verdicts[given.setdefault(entry, place)] != self._verdicts[place] and not keyed:
                    raise WorkbenchError(
                        f"{self._table.place(place)} contradicts an earlier row about {entry.run.run_id}. "
                        "Remove one, or add a run_id or trial column to tell the runs apart."
                    )
                entry.run.success, entry.run.score = self._verdicts[place]
                entry.has_outcome = True
        missed = [entry.run.run_id for entry in entries if entry not in given]
        notes = {
            f"No run matches {counted(len(unmatched), 'row')}": unmatched,
            f"It has no outcome for {counted(len(missed), 'run')}": missed,
            f"Several runs share the outcome in {counted(len(shared), 'row')}": shared,
        }
        return [
            Problem(self.name, None, "warning", f"{note}: {listed(ids, 5)}.")
            for note, ids in notes.items()
            if ids
        ]

    def _verdict_of(self, place: int, row: Row) -> tuple[bool | None, float | None]:
        try:
            score = _score(row[self._score]) if self._score else None
            success = None
            if self._verdict and (score is None or self._options.success_threshold is None):
                success = cell_flag(row[self._verdict])
        except WorkbenchError as error:
            raise WorkbenchError(f"{self._table.place(place)}: {error}") from None
        return passes(score, self._options) if success is None and score is not None else success, score


class _Index:
    """Runs by every name that a table may know them by."""

    def __init__(self, entries: list[Entry]) -> None:
        self._runs: dict[str | None, list[Entry]] = defaultdict(list)
        self._tasks: dict[str | None, list[Entry]] = defaultdict(list)
        unqualified = defaultdict(list)
        for entry in entries:
            for name in {entry.run.run_id, entry.own_id, *entry.read.keys}:
                self._runs[name].append(entry)
            if task := entry.run.task_id:
                self._tasks[task].append(entry)
                unqualified[task.rpartition("/")[2]].append(entry)
        for name, runs in unqualified.items():
            if len({entry.run.task_id for entry in runs}) == 1:
                self._tasks.setdefault(name, runs)

    def matches(self, row: Row, id_columns: list[str]) -> tuple[str, list[Entry]]:
        """The id in the row, and the runs that it means."""
        column = next((name for name in id_columns if cell_text(row[name])), id_columns[0])
        name = cell_text(row[column]) or ""
        by_run = [] if column in _TASK_IDS else self._runs.get(name, [])
        found = by_run or ([] if column in _RUN_IDS else self._tasks.get(name, []))
        for field in _NARROWING if not by_run or len(by_run) > 1 else ():
            if (wanted := cell_text(first_of(row, *RUN_NAMES[field]))) is not None:
                found = [entry for entry in found if cell_text(getattr(entry.run, field)) in (wanted, None)]
        return name, [entry for entry in found if entry.run.run_id == name and by_run] or found


def _score(value: Any) -> float | None:
    try:
        flag = cell_flag(value)
    except WorkbenchError:
        return cell_number(value)
    return None if flag is None else float(flag)


def _table_of(source: Any, options: Options) -> Table:
    if isinstance(source, pd.Series):
        source = source.to_dict()
    if isinstance(source, str | os.PathLike):
        found = discover(source)[0]
        files = [found.file(path, replace(options, format=None, columns={})) for path in found.paths]
        graded = _graders_verdicts(files) if uncompressed(os.fspath(source)).lower().endswith(".json") else {}
        if not graded:
            if len(files) != 1:
                raise WorkbenchError(f"outcomes= takes one table, but {source} has {len(files)} files.")
            files = [files[0].at(files[0].path)]  # Afresh, since a reader may have given up on it.
            files[0].source = os.fspath(source)
            table = files[0].table((*_EXPECTED, *map(plain_name, options.columns.values())))
            if files[0].kind != "json" or not _is_by_id(files[0].json):
                return table.with_plain_names()
        source = graded or files[0].json
    if isinstance(source, Mapping):
        column = "score" if any(isinstance(value, float) for value in source.values()) else "success"
        source = pd.DataFrame({"id": list(source), column: list(source.values())})
    if not isinstance(source, pd.DataFrame):
        raise WorkbenchError(f"Expected a DataFrame or the path of a table, not {type(source).__name__}.")
    return frame_table(source).with_plain_names()


def _graders_verdicts(files: list[LogFile]) -> dict[str, Any]:
    """The verdicts in a grader's report that a reader knows."""
    items = [item for file in files for item in read_file(file) if isinstance(item, Attachment)]
    return {item.key: item.score if item.success is None else item.success for item in items}


def _is_by_id(document: Any) -> bool:
    """Whether a JSON document is one object from id to verdict."""
    is_map = isinstance(document, dict) and set(document).isdisjoint(_EXPECTED)
    return is_map and not any(isinstance(value, dict | list) for value in document.values())
