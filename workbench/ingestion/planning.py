"""Which files to read, and in which tasks."""

import json
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

from workbench.corpus.workers import Workers
from workbench.ingestion.file_index import FileIndex, FileReading
from workbench.ingestion.tasks import IngestJob, ReadTask, read_files
from workbench.ingestion.watching import answers_now
from workbench.readers.walk import Key, location_of, paths_to_read

# A task is the most work that a kill can lose.
_TASK_BYTES = 64_000_000
_TASK_FILES = 500
# Starting processes takes seconds, which this much reading repays.
_LARGE_BYTES = 200_000_000
_LARGE_FILES = 3_000


class _File(NamedTuple):
    source: int
    path: str


class ReadPlan:
    """Reads what the file index lacks, until it holds every file that ``load`` would read.

    ``load`` passes over a file that an earlier one has claimed. Claims mostly reach into deeper folders,
    so files are read in rounds, one depth at a time.
    """

    def __init__(self, job: IngestJob, index: FileIndex, outcomes: Any) -> None:
        self._job, self._index = job, index
        self.files: dict[Key, _File] = {}
        for number, found in enumerate(job.sources):
            for path in paths_to_read(found, outcomes):
                self.files.setdefault((found.group, location_of(found.folder, path)), _File(number, path))
        self._fresh: set[Key] = set()
        self._indexes: dict[tuple[int, str], Mapping[str, list[str]]] = {}
        self._outdated = {key for key in self.files if key in index.readings and self._has_changed(key)}

    def carry_out(self, workers: Workers) -> dict[Key, FileReading]:
        """The reading of each file that counts, in the order in which ``load`` takes them."""
        while True:
            readings, unread = self._walked()
            if unread:
                depth = min(file.path.count("/") for file in unread)
                self._read([file for file in unread if file.path.count("/") == depth], workers)
            elif doubtful := self._with_new_companions(readings):
                self._outdated |= doubtful
            else:
                return readings

    def _has_changed(self, key: Key) -> bool:
        folder, reading = self._job.sources[self.files[key].source].folder, self._index.readings[key]
        return self._job.answers(folder, answers_now(folder, reading.questions)) != reading.answers

    def _walked(self) -> tuple[dict[Key, FileReading], list[_File]]:
        readings, unread = {}, []
        claimed: set[Key] = set()
        for key, file in self.files.items():
            if key in claimed:
                continue
            if key in self._fresh or (key in self._index.readings and key not in self._outdated):
                readings[key] = self._index.readings[key]
                claimed.update(readings[key].claimed)
            else:
                unread.append(file)
        return readings, unread

    def _read(self, files: list[_File], workers: Workers) -> None:
        sizes = [self._job.sources[file.source].folder.size(file.path) for file in files]
        large = sum(sizes) >= _LARGE_BYTES or len(files) >= _LARGE_FILES
        is_sent = workers.are_elsewhere(large=large)
        job = self._job.packed if is_sent else self._job
        share = 1 / (4 * workers.count(large=large)) if is_sent else 1
        limits = min(_TASK_BYTES, sum(sizes) * share), min(_TASK_FILES, len(files) * share)
        tasks = (ReadTask(job, source, paths) for source, paths in _split(files, sizes, *limits))
        with workers.bar("Reading", len(files), "files") as bar:
            for done in workers.map(read_files, tasks, large=large):
                self._fresh.update(self._index.add(done.page))
                self._indexes |= done.indexes
                bar.update(done.n_files)

    def _with_new_companions(self, readings: Mapping[Key, FileReading]) -> set[Key]:
        """The files that new ones belong to, as a sub-agent's does to its session.

        Only a reader can make an index, so where none has, one file that needs it is read again.
        """
        outdated, to_make = set(), {}
        for key in readings.keys() - self._fresh if self._index.has_news else ():
            for name, item, paths in json.loads(readings[key].look_ups):
                if (index := (self.files[key].source, name)) not in self._indexes:
                    to_make[index] = key
                elif self._indexes[index].get(item, []) != paths:
                    outdated.add(key)
        return outdated | set(to_make.values())


def _split(
    files: list[_File], sizes: list[int], most_bytes: float, most_files: float
) -> Iterator[tuple[int, list[str]]]:
    for source, sized in groupby(zip(files, sizes, strict=True), key=lambda pair: pair[0].source):
        paths: list[str] = []
        held = 0
        for file, size in sized:
            if paths and (held + size > most_bytes or len(paths) >= most_files):
                yield source, paths
                paths, held = [], 0
            paths.append(file.path)
            held += size
        yield source, paths
