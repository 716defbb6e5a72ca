"""Joining the file index's runs as ``load`` joins those that it has just read, without their steps."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.corpus import Label, Problem, Run
from workbench.corpus.schema import COUNTS, RUNS
from workbench.corpus.store.parts import taken
from workbench.corpus.tables import array_of, column_values, table_of
from workbench.ingestion.file_index import FileReading, unpack_run
from workbench.phrasing import counted, listed
from workbench.readers.assembly import Assembly
from workbench.readers.attachment import Attachment
from workbench.readers.entries import Entry, FileOrigin
from workbench.readers.reading import ReadRun
from workbench.readers.walk import Key

# Joining reads or sets only these columns, and the reference. The others stay in Arrow.
_SETTLED = ("run_id", "task_id", "trial", "group", "agent", "model", "success", "score")


def add_readings(
    assembly: Assembly, readings: Mapping[Key, FileReading], claimed: set[Key], runs: pa.Table
) -> dict[str, str]:
    """Give the assembly all that the files gave, and return the stored file of each picture.

    An entry's ``first_row`` is its row in ``runs``.
    """
    pictures: dict[str, str] = {}
    clashing, rows = [], enumerate(_read_runs(runs))
    counts = zip(*(runs[name].to_pylist() for name in COUNTS), strict=True)
    for key, reading in readings.items():
        gave = json.loads(reading.gave)
        origins = [FileOrigin(*fields) for fields in gave["origins"]]
        for origin in origins:
            origin.claimed |= key in claimed
        for number, *problem in gave["problems"]:
            assembly.add(origins[number], [Problem(*problem)])
        for number, fields in gave["attachments"]:
            labels = [Label(**label) for label in fields["labels"]]
            assembly.add(origins[number], [Attachment(**fields | {"labels": labels})])
        for row, (read, number) in islice(rows, reading.n_runs):
            assembly.entries.append(Entry(read, origins[number], row, next(counts), read.run.run_id))
        clashing += [
            name for name, file in gave["pictures"].items() if pictures.setdefault(name, file) != file
        ]
    if clashing:
        message = (
            f"{counted(len(clashing), 'path')} of images name other images in logs ingested earlier "
            f"({listed(clashing, 5)}). Ingest a folder that holds both sets of logs, with prune=True."
        )
        assembly.problems.append(Problem(clashing[0], None, "warning", message))
    return pictures


def settled_runs(runs: pa.Table, entries: Sequence[Entry]) -> pa.Table:
    """The entries' rows of ``runs``, with what assembly has changed in their records."""
    table = taken(runs.select(RUNS.names), np.array([entry.first_row for entry in entries], np.intp))
    records: list[Any] = [entry.run for entry in entries]
    changed = table_of(records, pa.schema(map(RUNS.field, _SETTLED)))
    columns = {name: (changed if name in _SETTLED else table)[name] for name in RUNS.names}
    same = [
        getattr(run.reference, "row", None) == e.first_row for run, e in zip(records, entries, strict=True)
    ]
    references = [
        None if kept else dict(run.reference or {}) for run, kept in zip(records, same, strict=True)
    ]
    if any(references):
        columns["reference"] = pc.if_else(
            same, table["reference"], array_of(references, RUNS.field("reference"))
        )
    return pa.table(columns, schema=RUNS)


class _Reference(Mapping[str, Any]):
    """A run's ``reference``, parsed only if joining looks inside it. Most are never touched."""

    def __init__(self, column: pa.ChunkedArray, row: int) -> None:
        self._column, self.row = column, row

    @cached_property
    def _parsed(self) -> dict[str, Any]:
        return json.loads(self._column[self.row].as_py())

    def __getitem__(self, name: str) -> Any:
        return self._parsed[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._parsed)

    def __len__(self) -> int:
        return len(self._parsed)

    def __eq__(self, other: object) -> bool:
        return bool(other) and self._parsed == other

    __hash__ = None  # type: ignore[assignment]


def _read_runs(runs: pa.Table) -> Iterator[tuple[ReadRun, int]]:
    names, references = (*_SETTLED, "started_at", "duration_s", "source"), runs["reference"]
    columns = [
        runs["besides"].to_pylist(),
        references.is_valid().to_pylist(),
        *(column_values(runs, n) for n in names),
    ]
    for row, (besides, has_reference, *values) in enumerate(zip(*columns, strict=True)):
        reference: Any = _Reference(references, row) if has_reference else None
        yield unpack_run(Run(**dict(zip(names, values, strict=True)), reference=reference), besides)
