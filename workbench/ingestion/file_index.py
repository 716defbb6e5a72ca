"""The files of ``ingest/``: what each log file gave, before it was joined with the others.

A page is two tables, ``files`` and ``runs``, named after the generation of the store that it belongs to.
Page 0 is written with that generation. Each finished task adds a page, which is how an ingest resumes.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from workbench.corpus import Label, Run
from workbench.corpus.schema import RUNS, TEXT, fill_columns
from workbench.corpus.store.folder import PENDING, Place
from workbench.corpus.store.manifest import Manifest
from workbench.corpus.store.parts import INDEX, pending_part, ranges, taken
from workbench.corpus.tables import table_of
from workbench.readers.reading import ReadRun
from workbench.readers.walk import Key

FOLDER = "ingest"
FILES = pa.schema(
    dict.fromkeys(("key", "questions", "answers", "look_ups", "claims", "gave"), TEXT)
    | {"n_runs": pa.int64()}
)
READ_RUNS = pa.schema([*RUNS, ("besides", TEXT), ("written_as", TEXT), *INDEX.remove(0)])
"""``besides`` is the rest of a ReadRun. ``written_as`` is the run id that its steps have in their part."""
_NO_GENERATION = "0" * 32


@dataclass(slots=True)
class FileReading:
    """One file that was read, with its companions. All the texts but ``answers`` are JSON."""

    key: str
    questions: str
    answers: str
    """A hash of the answers, and of the options that it was read with."""
    look_ups: str
    """What it looked up in indexes of the whole folder, and found."""
    claims: str
    gave: str
    """Its origins (an archive has several), problems, attachments and pictures."""
    n_runs: int
    first_run: int = 0

    @property
    def claimed(self) -> list[Key]:
        return [(group, location) for group, location in json.loads(self.claims)]


class Page(NamedTuple):
    """Readings, and their runs in the same order."""

    files: pa.Table
    runs: pa.Table


class FileIndex:
    """The latest reading of each file."""

    def __init__(self, place: Place, manifest: Manifest) -> None:
        self.readings: dict[Key, FileReading] = {}
        self._place, self._generation = place, manifest.generation or _NO_GENERATION
        self._runs = [READ_RUNS.empty_table()]
        self._n_runs = self._last_page = 0
        parts = part_paths(place).keys()
        for name in place.names(FOLDER):
            if name.startswith(self._generation) and name.endswith(".files.parquet"):
                self._last_page = int(name.split(".")[1])
                page = Page(*map(place.read_table, page_paths(self._generation, self._last_page)))
                # Someone may have tidied up after a killed ingest.
                if not self._last_page or parts >= set(page.runs["part"].unique().to_pylist()):
                    self._take(page)

    @property
    def has_news(self) -> bool:
        """Whether any file has been read since the store was last written."""
        return self._last_page > 0

    def is_settled(self) -> bool:
        """Whether the last ingest ran to its end, its tidying included, and nothing has been read since."""
        pages = {f"{FOLDER}/{name}" for name in self._place.names(FOLDER) if name.count(".") == 3}
        return pages == set(page_paths(self._generation, 0))

    def add(self, page: Page) -> list[Key]:
        """Write a page. Gives the files that it holds."""
        self._last_page += 1
        write_page(self._place, self._generation, self._last_page, page)
        return self._take(page)

    def hand_over(self, readings: Sequence[FileReading]) -> pa.Table:
        """The runs of these readings. The file index lets go of its own, which may take gigabytes."""
        runs, self._runs = pa.concat_tables(self._runs), []
        starts, counts = np.array([(each.first_run, each.n_runs) for each in readings], int).reshape(-1, 2).T
        return taken(runs, ranges(starts, counts))

    def _take(self, page: Page) -> list[Key]:
        keys = []
        for reading in map(FileReading, *(page.files[name].to_pylist() for name in FILES.names)):
            group, location = json.loads(reading.key)
            keys.append((group, location))
            self.readings[keys[-1]] = reading
            reading.first_run = self._n_runs
            self._n_runs += reading.n_runs
        self._runs.append(fill_columns(page.runs, READ_RUNS).select(READ_RUNS.names))
        return keys


def pack_run(read: ReadRun, origin: int) -> str:
    """What ``besides`` holds. Stores keep it, so new fields go at the end, with a default."""
    labels, anchors = list(map(astuple, read.labels)), list(read.anchors.items())
    flags = read.takes_verdict, read.details, read.is_excerpt, read.is_redacted
    return as_json([origin, read.digest, read.scores, labels, read.keys, anchors, *flags])


def unpack_run(run: Run, besides: str) -> tuple[ReadRun, int]:
    """The run as it was read, and the number of its origin."""
    origin, digest, scores, labels, keys, anchors, *flags = json.loads(besides)
    return ReadRun(run, digest, scores, [Label(*row) for row in labels], keys, dict(anchors), *flags), origin


def page_of(readings: Sequence[FileReading], runs: Iterable[pa.Table]) -> Page:
    return Page(table_of(readings, FILES), pa.concat_tables([READ_RUNS.empty_table(), *runs]))


def page_paths(generation: str, number: int) -> list[str]:
    return [f"{FOLDER}/{generation}.{number:09}.{table}.parquet" for table in Page._fields]


def write_page(place: Place, generation: str, number: int, page: Page) -> None:
    # The files table comes last, since it says that the page is whole.
    for path, table in reversed(list(zip(page_paths(generation, number), page, strict=True))):
        place.write_table(path, table)


def part_paths(place: Place) -> dict[str, str]:
    """Where each part lies: in the store, waiting, or set aside with the steps of runs that are left out."""
    waiting = (name.removesuffix(".steps") for name in place.names(PENDING) if name.endswith(".steps"))
    return {name: pending_part(name) for name in waiting} | {
        name: f"{folder}/{name}" for folder in (FOLDER, "steps") for name in place.names(folder)
    }


def as_json(value: Any) -> str:
    return json.dumps(value, default=str)
