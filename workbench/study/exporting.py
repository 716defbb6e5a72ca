"""Writing labels with their steps: as tables, and in the published forms."""

import csv
import io
import json
import os
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from workbench.arguments import require_choice
from workbench.corpus import Corpus, Run, iter_runs
from workbench.corpus.corpus import run_ids_of
from workbench.corpus.frames import rows_in
from workbench.corpus.schema import LABELS, RUNS, STEPS, TEXT
from workbench.errors import WorkbenchError
from workbench.files import local_path, write_whole
from workbench.labels import LabelStore
from workbench.labels.anchors import Anchor, anchor_event
from workbench.labels.events import RUN_KINDS, Event
from workbench.labels.sources import labels_frame, labels_with_orphans
from workbench.labels.store import lock_history
from workbench.study import published
from workbench.study.cells import guarded, within_cell
from workbench.study.decisions import consensus_of
from workbench.study.label_rows import version_of

_SUFFIXES = {
    "csv": ".csv",
    "jsonl": ".jsonl",
    "parquet": ".parquet",
    "agentrx": ".json",
    "who-and-when": ".zip",
}

_OF_RUN = ("task_id", "trial", "model", "success")
_OF_STEP = {"step_kind": "kind"} | {
    name: name for name in ("turn", "source_index", "actor", "tool", "args", "text", "result", "is_error")
}
_COLUMNS = pa.schema(
    [*LABELS, ("status", TEXT), ("fingerprint", TEXT), *map(RUNS.field, _OF_RUN)]
    + [STEPS.field(source).with_name(name) for name, source in _OF_STEP.items()]
)
_KEYS = dict.fromkeys(("version", "run_key", "step_key"), TEXT)
_CONSENSUS_COLUMNS = {"basis": TEXT, "votes": pa.int64(), "raters": pa.int64()}


def write(
    corpus: Corpus,
    store: LabelStore,
    path: str | os.PathLike[str],
    *,
    format: str | None,
    labels: pd.DataFrame | None,
) -> None:
    target = local_path(path)
    format = format or next((name for name, end in _SUFFIXES.items() if end == target.suffix.lower()), None)
    if format is None:
        raise WorkbenchError(
            f"Cannot tell a format from {target.name!r}. Pass format=: {', '.join(_SUFFIXES)}."
        )
    if target.suffix == ".jsonl" and target.resolve().parent == store.folder.resolve():
        raise WorkbenchError(f"{store.folder} keeps the labels themselves in .jsonl files. Export elsewhere.")
    if format == "who-and-when" and target.suffix.lower() != ".zip":
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise WorkbenchError(f"{target} is in use, and old files would mix with new. Name a new folder.")
        for name, data in _who_and_when_files(corpus, store, labels):
            write_whole(target / name, data)
    else:
        write_whole(target, as_bytes(corpus, store, format, labels))


def as_bytes(corpus: Corpus, store: LabelStore, format: str, labels: pd.DataFrame | None = None) -> bytes:
    """An export as the content of one file."""
    require_choice("format", format, list(_SUFFIXES))
    buffer = io.BytesIO()
    if format == "who-and-when":
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in _who_and_when_files(corpus, store, labels):
                archive.writestr(name, data)
        return buffer.getvalue()
    if format == "agentrx":
        return _json([published.agentrx_record(*case) for case in _cases(corpus, store, labels)], indent=2)
    frame = labels_with_orphans(corpus, store if labels is None else labels)
    votes = [(name, kind) for name, kind in _CONSENSUS_COLUMNS.items() if name in frame]
    schema = pa.schema([*_COLUMNS, *votes, *_KEYS.items()])
    rows = _rows(frame)
    for _ in _joined(corpus, store, rows):  # It fills the rows in, a run at a time.
        pass
    table = pa.Table.from_pylist(rows, schema)
    if format == "parquet":
        pq.write_table(table, buffer)
        return buffer.getvalue()
    return _csv(table) if format == "csv" else b"".join(map(_json, table.to_pylist()))


def _rows(labels: pd.DataFrame) -> list[dict[str, Any]]:
    return rows_in(
        labels[[name for name in (*LABELS.names, "status", *_CONSENSUS_COLUMNS) if name in labels]]
    )


def _joined(
    corpus: Corpus, store: LabelStore, rows: list[dict[str, Any]]
) -> Iterator[tuple[Run, list[dict[str, Any]]]]:
    """Add the columns of its run and step to each row, and give each run with its rows."""
    of_run: dict[str, list[dict[str, Any]]] = {}
    with lock_history(store) as history:
        for row in rows:
            # An orphan keeps its keys, so that it finds its step in a corpus that has it.
            if stored := history.events.get(row["label_id"]):
                row |= _keys(row, stored)
            is_placed = row["step"] is not None or row["kind"] in RUN_KINDS
            if is_placed and row.get("status") != "orphaned" and row["run_id"] in run_ids_of(corpus):
                of_run.setdefault(row["run_id"], []).append(row)
            row["status"] = "orphaned"
    for run in iter_runs(corpus.filter(list(of_run))):
        for row in of_run[run.run_id]:
            if row["step"] is not None:
                if row["step"] not in range(len(run.steps)):
                    raise WorkbenchError(
                        f"Run {run.run_id} has no step {row['step']!r}. Use store.frame(corpus)."
                    )
                row |= {name: getattr(run.steps[row["step"]], field) for name, field in _OF_STEP.items()}
            anchored = anchor_event(corpus, Event("label", "", "", run.run_id, 0, row["step"]))
            row |= {name: getattr(run, name) for name in _OF_RUN} | _keys(row, anchored) | {"status": "ok"}
        yield run, of_run[run.run_id]


def _keys(row: dict[str, Any], anchored: Event) -> dict[str, str | None]:
    """The cells by which a row finds its run and step again, and shows whether it was edited."""
    label = replace(anchored, **{name: row[name] for name in ("run_id", "kind", "category", "note")})
    keys = {"version": version_of(label), "run_key": label.run_key, "step_key": label.step_key}
    if label.fingerprint and label.step is not None:
        keys["fingerprint"] = Anchor(label.fingerprint, label.occurrence, label.occurrences).as_text(
            label.step
        )
    return keys


def _cases(
    corpus: Corpus, store: LabelStore, labels: pd.DataFrame | None
) -> Iterator[tuple[Run, dict[str, Any], list[dict[str, Any]]]]:
    """Each critical label with its run, and with the other errors that its annotator marked there."""
    frame = consensus_of(corpus, store) if labels is None else labels_frame(corpus, labels)
    empty = True
    for run, rows in _joined(corpus, store, _rows(frame)):
        placed = [row for row in rows if row["step"] is not None]
        for critical in (row for row in placed if row["kind"] == "critical"):
            theirs = [row for row in placed if row.get("annotator") == critical.get("annotator")]
            empty = False
            yield run, critical, [row for row in theirs if row["kind"] == "error"]
    if empty:
        raise WorkbenchError("There is no critical step to export. Label some runs, or adjudicate them.")


def _who_and_when_files(
    corpus: Corpus, store: LabelStore, labels: pd.DataFrame | None
) -> list[tuple[str, bytes]]:
    return [
        (f"{number}.json", _json(published.who_and_when_record(run, critical), indent=2))
        for number, (run, critical, _) in enumerate(_cases(corpus, store, labels), 1)
    ]


def _json(value: object, *, indent: int | None = None) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=indent, default=datetime.isoformat).encode() + b"\n"


def _csv(table: pa.Table) -> bytes:
    def cell(name: str, value: object) -> object:
        if isinstance(value, str):
            return guarded(within_cell(value) if name in _OF_STEP else value)
        return value.isoformat() if isinstance(value, datetime) else value

    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(table.column_names)
    writer.writerows([cell(*item) for item in row.items()] for row in table.to_pylist())
    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    return text.getvalue().encode("utf-8-sig")
