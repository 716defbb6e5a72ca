"""A user's own table, with a row per step or a row per run that holds a list of steps.

A row per run that holds chat messages is read by the chat formats.
"""

from collections.abc import Iterator
from typing import Any

from workbench.corpus.cells import cell_text, is_empty
from workbench.errors import WorkbenchError
from workbench.readers.builder import RunBuilder
from workbench.readers.columns import RUN_NAMES, STEP_NAMES, missing_columns, renamed
from workbench.readers.log_file import LogFile
from workbench.readers.own_runs import run_of_record
from workbench.readers.run_fields import apply_run_fields
from workbench.readers.step_rows import add_step_rows
from workbench.readers.values import decoded, dicts, first_of

NAME = "table"
PRIORITY = 15

Row = dict[str, Any]
_RUN_IDS = (*RUN_NAMES["run_id"], "run", "episode", "thread_id")
_RUN_COLUMNS = frozenset(_RUN_IDS).union(*RUN_NAMES.values(), ("reference",))
_ORDER = " place"  # A key that no plain name is, for a row's place in the file.
_VERDICTS = {*RUN_NAMES["success"], *RUN_NAMES["score"]}


def detect(file: LogFile) -> bool:
    rows = [renamed(row, file.options.columns) for row in file.head]
    names = {name for row in rows for name in row}
    if "messages" in names:
        return False
    if any(_has_steps(renamed(step, file.options.columns)) for step in _nested_steps(file)):
        return True
    if not any(map(_has_steps, rows)) or isinstance(file.json, dict):
        return False
    is_ordered = not names.isdisjoint((*STEP_NAMES["step"], *STEP_NAMES["kind"], "actor", "speaker", "tool"))
    if not names.isdisjoint(_RUN_IDS) or not names.isdisjoint(RUN_NAMES["task_id"]):
        return is_ordered or "run_id" in names or bool(file.options.columns)
    # Without an id it is one run. Chat messages are left to their own reader.
    return "role" not in names and (bool(file.options.columns) or {"step", "kind"} <= names)


def read(file: LogFile) -> Iterator[RunBuilder]:
    columns = file.options.columns
    fields = {name: value for row in (*_nested_steps(file), *file.head) for name, value in row.items()}
    if missing := missing_columns(fields, columns):
        have = ", ".join(file.first)
        message = f"columns= names {', '.join(map(repr, missing))}, but its columns are {have}."
        if set(renamed(file.first, columns)).isdisjoint(_RUN_IDS):
            raise WorkbenchError(message)
        file.warn(message)
    if "steps" in renamed(file.first, columns) and not _has_steps(renamed(file.first, columns)):
        return file.each(lambda row: run_of_record(renamed(row, columns), file))
    return file.each(lambda rows: _run(rows, file), _by_run(file))


def _nested_steps(file: LogFile) -> list[Row]:
    rows = (renamed(row, file.options.columns) for row in file.head)
    return [step for row in rows for step in dicts(decoded(row.get("steps")))[:5]]


def _has_steps(row: Row) -> bool:
    names = {name.lower() for name, value in row.items() if value is not None}
    return not names.isdisjoint((*STEP_NAMES["text"], *STEP_NAMES["tool"]))


def _by_run(file: LogFile) -> list[list[Row]]:
    runs: dict[tuple[str | None, ...], list[Row]] = {}
    head = [renamed(row, file.options.columns) for row in file.head]
    id_column = next((name for name in _RUN_IDS if any(row.get(name) is not None for row in head)), None)
    parts = [RUN_NAMES[name] for name in ("task_id", "trial", "group")]
    for place, (line, record) in enumerate(file.numbered()):
        row = renamed(record, file.options.columns) if isinstance(record, dict) else {}
        if not row or (id_column and cell_text(row.get(id_column)) is None):
            file.skip(f"This row has no {id_column or 'columns'}, so it belongs to no run.", line=line)
            continue
        if id_column:
            row["run_id"] = cell_text(row.pop(id_column))
        row[_ORDER] = place
        key = [cell_text(first_of(row, *names)) for names in parts]
        runs.setdefault((row.get("run_id"), *key), []).append(row)
    return _with_sparse_rows(runs)


def _with_sparse_rows(runs: dict[tuple[str | None, ...], list[Row]]) -> list[list[Row]]:
    """Tasks and trials tell apart runs that share an id, unless they are written on some rows only."""
    by_id: dict[str | None, list[tuple[str | None, ...]]] = {}
    for key in runs:
        by_id.setdefault(key[0], []).append(key)
    joined = []
    for run_id, keys in by_id.items():
        if run_id and all(len(set(values) - {None}) <= 1 for values in zip(*keys, strict=True)):
            joined.append(sorted((row for key in keys for row in runs[key]), key=lambda row: row[_ORDER]))
        else:
            joined += [part for key in keys for part in _by_model(runs[key], run_id)]
    return joined


def _by_model(rows: list[Row], run_id: str | None) -> list[list[Row]]:
    """With no run id, the attempts of two models at a task are two runs."""
    models = [cell_text(first_of(row, *RUN_NAMES["model"])) for row in rows]
    if run_id or None in models:
        return [rows]
    return [[row for row, own in zip(rows, models, strict=True) if own == m] for m in dict.fromkeys(models)]


def _run(rows: list[Row], file: LogFile) -> RunBuilder:
    facts: Row = {}
    for name in {name: None for row in rows for name in row if name in _RUN_COLUMNS}:
        values = [row[name] for row in rows if row.get(name) is not None]
        if name in _VERDICTS:
            values = [value for value in values if not is_empty(value)]
        if values and all(value == values[0] for value in values):
            facts[name] = values[0]
        elif values and name in RUN_NAMES["score"]:
            facts[name] = values[-1]
        elif values and name in _VERDICTS:
            file.unknown(f"verdicts of runs whose rows disagree about {name}")
    run = RunBuilder()
    apply_run_fields(run, facts)
    steps = []
    for row in rows:
        step = {name: value for name, value in row.items() if name not in facts and name != _ORDER}
        step["model"] = cell_text(first_of(row, *RUN_NAMES["model"]))
        if "agent" in step:
            step.setdefault("actor", step.pop("agent"))
        steps.append(step)
    add_step_rows(run, steps, file)
    if not run.steps and run.run.success is None and run.run.score is None:
        raise WorkbenchError(
            f"{run.run.run_id or run.run.task_id!r} has no steps and no verdict, so it is no run."
        )
    return run
