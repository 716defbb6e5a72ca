"""``outcomes=``: verdicts from a table, joined by run or task id."""

import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import pandas as pd

from workbench.corpus import Problem
from workbench.corpus.summary import counted, listed
from workbench.corpus.table_files import (
    Row,
    Table,
    cell_flag,
    cell_number,
    cell_text,
    is_empty,
    plain_name,
    read_table,
)
from workbench.errors import WorkbenchError
from workbench.readers.builder import Attachment
from workbench.readers.columns import RUN_NAMES, renamed
from workbench.readers.discovery import discover
from workbench.readers.entries import Entry
from workbench.readers.options import Options
from workbench.readers.reading import read_file
from workbench.readers.values import as_flag, first_of
from workbench.readers.verdicts import passes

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

    def apply(self, entries: list[Entry]) -> list[Problem]:
        """Overrule the logs' verdicts, and report the rows and the runs that found no partner."""
        index = _Index(entries)
        given: dict[Entry, int] = {}
        unmatched, shared = [], []
        for place, row in enumerate(self._table.rows):
            name, matches = index.matches(row, self._ids)
            if not matches:
                unmatched.append(name or self._table.place(place).rpartition(", ")[2])
            elif len(matches) > 1:
                shared.append(name)
            for entry in matches if self._verdicts[place] != (None, None) else ():
                if self._verdicts[given.setdefault(entry, place)] != self._verdicts[place]:
                    raise WorkbenchError(
                        f"{self._table.place(place)} contradicts an earlier row about {entry.run.run_id}. "
                        "Remove one, or add a run_id or trial column to tell the runs apart."
                    )
                entry.run.success, entry.run.score = self._verdicts[place]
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
    if isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(".json"):
        source = _verdicts_in_json(os.fspath(source), options) or source
    if isinstance(source, Mapping):
        is_number = any(isinstance(value, float) for value in source.values())
        source = pd.DataFrame(
            {"id": list(source), "score" if is_number else "success": list(source.values())}
        )
    return read_table(source, expected=(*_EXPECTED, *map(plain_name, options.columns.values())))


def _verdicts_in_json(path: str, options: Options) -> dict[str, Any]:
    """A grader's report that a reader knows, or one object from id to verdict."""
    found = discover(path)[0]
    files = [found.file(name, Options(max_record_mb=options.max_record_mb)) for name in found.paths]
    items = [item for file in files for item in read_file(file) if isinstance(item, Attachment)]
    if items or len(files) != 1:
        return {item.key: item.score if item.success is None else item.success for item in items}
    document = files[0].json
    is_map = isinstance(document, dict) and set(document).isdisjoint(_EXPECTED)
    return document if is_map and not any(isinstance(v, dict | list) for v in document.values()) else {}
