"""What a worker does: read some files, write their steps as parts, and hand back the rest."""

import threading
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, astuple, dataclass, replace
from functools import cached_property
from pickle import PicklingError
from typing import Any, NamedTuple, cast

import cloudpickle
import pyarrow as pa

from workbench.corpus import Problem
from workbench.corpus.gc_tuning import fewer_collections
from workbench.corpus.schema import RUNS
from workbench.corpus.store.folder import Place
from workbench.corpus.store.parts import INDEX, PartWriter
from workbench.corpus.store.saving import copy_pictures
from workbench.corpus.tables import steps_table, table_of
from workbench.errors import WorkbenchError
from workbench.ingestion.file_index import READ_RUNS, FileReading, Page, as_json, pack_run, page_of
from workbench.ingestion.watching import Watched, digest
from workbench.readers.discovery import SourceFiles
from workbench.readers.entries import FileOrigin
from workbench.readers.folder import Folder
from workbench.readers.images import Images
from workbench.readers.options import Options
from workbench.readers.reading import Item, ReadRun
from workbench.readers.registry import Reader, register_only
from workbench.readers.walk import Key, Walk, location_of

_CHUNK_STEPS = 4_000
_opened = threading.local()


@dataclass(eq=False)
class IngestJob:
    """What all the tasks of one ingest share."""

    place: Place
    options: Options
    sources: list[SourceFiles]
    readers: list[Reader]
    """The user's own."""
    signature: str
    """Stands for all that decides how a file is read."""
    token: str
    """Tells a worker that this is another ingest, of files that may have changed."""

    @cached_property
    def packed(self) -> bytes:
        """The job for other processes."""
        try:
            return zlib.compress(cloudpickle.dumps(replace(self)), 1)
        except (PicklingError, TypeError) as error:
            raise WorkbenchError(
                f"Your reader cannot be sent to workers: {error}. Pass workers=1."
            ) from error

    @cached_property
    def watched(self) -> list[Watched]:
        """The folder of each source, which keeps what readers work out about it from task to task."""
        return [Watched(found.folder) for found in self.sources]

    def answers(self, folder: Folder, answers: list[Any]) -> str:
        return digest(self.signature, folder.location, folder.prefix, folder.is_listed, answers)


class ReadTask(NamedTuple):
    """Some files of one of the job's sources."""

    job: IngestJob | bytes
    source: int
    paths: list[str]


class Done(NamedTuple):
    """A task's page for the file index, and the indexes of the folder that it had to make."""

    page: Page
    n_files: int
    indexes: dict[tuple[int, str], Mapping[str, list[str]]]


@fewer_collections()
def read_files(task: ReadTask) -> Done:
    job = task.job if isinstance(task.job, IngestJob) else _unpack_job(task.job)
    folder = job.watched[task.source]
    found = replace(job.sources[task.source], folder=cast("Folder", folder), paths=[])
    writer, known = _RunWriter(job.place), set(folder.indexes)
    readings: list[FileReading] = []
    claimed: set[Key] = set()
    with job.place.explaining("written"):
        for path in task.paths:
            if (found.group, location_of(found.folder, path)) not in claimed:
                readings.append(_read(job, found, path, writer))
                claimed.update(readings[-1].claimed)
        page = page_of(readings, writer.close())
    found.folder.forget()
    made = {(task.source, name): index for name, index in folder.indexes.items() if name not in known}
    return Done(page, len(task.paths), made)


def _unpack_job(packed: bytes) -> IngestJob:
    """Each thread of a worker unpacks a job once."""
    if getattr(_opened, "packed", None) != packed:
        _opened.job, _opened.packed = cloudpickle.loads(zlib.decompress(packed)), packed
    register_only(_opened.job.readers)
    return _opened.job


def _read(job: IngestJob, found: SourceFiles, path: str, writer: "_RunWriter") -> FileReading:
    folder = cast("Watched", found.folder)
    folder.start()
    origins: list[FileOrigin] = []
    problems, attachments, first_run = [], [], writer.n_runs
    references: dict[str, None] = {}

    def take(origin: FileOrigin, items: Iterable[Item]) -> None:
        number = len(origins)
        origins.append(origin)
        for item in items:
            if isinstance(item, ReadRun):
                item.run.group = origin.group or item.run.group
                shown = (image for step in item.run.steps if step.images for image in step.images)
                references.update(
                    {i: None for i in shown if isinstance(i, str) and not i.startswith("data:")}
                )
                writer.add(item, number)
            elif isinstance(item, Problem):
                problems.append((number, *astuple(item)))
            else:
                attachments.append((number, asdict(item)))

    walk = Walk(job.options, take)
    walk.read(found, path)
    pictures, lost = copy_pictures(references, Images(walk.folders, job.options), job.place)
    problems += [(0, *astuple(problem)) for problem in lost]
    gave = {"origins": list(map(astuple, origins)), "problems": problems, "attachments": attachments}
    location = location_of(found.folder, path)
    return FileReading(
        key=as_json([found.group, location]),
        questions=as_json(list(folder.answers)),
        answers=job.answers(found.folder, list(folder.answers.values())),
        look_ups=as_json(folder.look_ups),
        claims=as_json(sorted(key for key in walk.claimed if not key[1].startswith(f"{location}/"))),
        gave=as_json(gave | {"pictures": pictures}),
        n_runs=writer.n_runs - first_run,
    )


class _RunWriter:
    """Moves runs out of Python a few thousand steps at a time, so that a file may be of any size."""

    def __init__(self, place: Place) -> None:
        self._parts = PartWriter(place)
        self._tables: list[pa.Table] = []
        self._waiting: list[tuple[ReadRun, int]] = []
        self.n_runs = self._steps = 0

    def add(self, read: ReadRun, origin: int) -> None:
        self._waiting.append((read, origin))
        self.n_runs += 1
        self._steps += read.run.n_steps + 1
        if self._steps >= _CHUNK_STEPS:
            self._flush()

    def close(self) -> list[pa.Table]:
        self._flush()
        self._parts.close()
        return self._tables

    def _flush(self) -> None:
        runs = [read.run for read, _ in self._waiting]
        table = table_of(runs, RUNS)
        locations = table_of(
            self._parts.add(steps_table(runs), [run.n_steps for run in runs]), INDEX.remove(0)
        )
        besides = [pack_run(*each) for each in self._waiting]
        self._tables.append(
            pa.table([*table.columns, besides, table["run_id"], *locations.columns], schema=READ_RUNS)
        )
        self._waiting, self._steps = [], 0
