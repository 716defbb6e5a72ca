"""Taking a store from one generation to the next."""

import json
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.corpus import Corpus, Problem
from workbench.corpus.corpus import open_store
from workbench.corpus.schema import LABELS, PROBLEMS, as_frame
from workbench.corpus.store.folder import new_name
from workbench.corpus.store.manifest import Manifest
from workbench.corpus.store.opening import StoredSteps
from workbench.corpus.store.parts import RowLocation, taken
from workbench.corpus.store.saving import publish
from workbench.corpus.tables import table_of
from workbench.corpus.workers import Workers
from workbench.errors import WorkbenchError
from workbench.ingestion.arranging import arrange_parts
from workbench.ingestion.file_index import FileIndex, FileReading, page_of, page_paths, part_paths, write_page
from workbench.ingestion.joining import add_readings, settled_runs
from workbench.ingestion.kept_outcomes import keep_outcomes
from workbench.ingestion.planning import ReadPlan
from workbench.ingestion.tasks import IngestJob
from workbench.ingestion.watching import digest
from workbench.phrasing import counted, listed
from workbench.readers.assembly import Assembly, labels_of
from workbench.readers.loading import name_of, nothing_read
from workbench.readers.outcomes import Outcomes
from workbench.readers.walk import Key


class StoreUpdate:
    """Reads what is new, joins it with the rest, and switches the store over."""

    def __init__(self, job: IngestJob, before: Manifest, workers: Workers) -> None:
        if before.generation and before.ingest is None:
            raise WorkbenchError(
                f"{job.place.shown} was written by corpus.save, so ingest cannot add to it. Use a new folder."
            )
        self._job, self._before, self._workers = job, before, workers
        self._index = FileIndex(job.place, before)
        self._notes = [problem for found in job.sources for problem in found.problems]

    def read(self, outcomes: Any, *, prune: bool) -> None:
        plan = ReadPlan(self._job, self._index, outcomes)
        self._readings = plan.carry_out(self._workers)
        self._claimed = {key for reading in self._readings.values() for key in reading.claimed}
        if not prune:
            present = {location for _, location in plan.files}
            self._keep({key: each for key, each in self._index.readings.items() if key[1] not in present})

    def finish(self, logs: Any, name: str | None, verdicts: Outcomes | None) -> Manifest:
        place, before, readings = self._job.place, self._before, list(self._readings.values())
        name = name or (before.name if before.generation else name_of(logs))
        state = digest([(each.key, each.answers, each.look_ups) for each in readings], self._notes, name)
        state = new_name() if verdicts else state
        if before.ingest == {"state": state} and self._index.is_settled():
            return before
        assembly, runs = Assembly(self._job.options, problems=self._notes), self._index.hand_over(readings)
        pictures = add_readings(assembly, self._readings, self._claimed, runs)
        assembly.settle(verdicts)
        if not assembly.entries:
            raise nothing_read(logs, assembly.problems)
        rows = np.array([entry.first_row for entry in assembly.entries], np.intp)
        self._add_outcomes(assembly, runs, rows, verdicts)
        tables = {
            "runs": settled_runs(runs, assembly.entries),
            "labels": table_of(labels_of(assembly.entries), LABELS),
            "problems": table_of(assembly.problems, PROBLEMS),
        }
        has_outcome = pa.array([entry.has_outcome for entry in assembly.entries], pa.bool_())
        del assembly
        runs, parts, aside = arrange_parts(
            place, runs, rows, tables["runs"]["run_id"].to_pylist(), self._workers
        )
        tables["index"] = taken(runs.select(RowLocation._fields), rows).append_column(
            "has_outcome", has_outcome
        )
        generation = new_name()
        write_page(place, generation, 0, page_of(readings, [runs]))
        after = Manifest(name, generation, parts, {"state": state})
        results = (f"results/{file}" for file in place.names("results"))
        publish(place, before, after, tables, pictures, keep=[*page_paths(generation, 0), *aside, *results])
        return after

    def _add_outcomes(
        self, assembly: Assembly, runs: pa.Table, rows: np.ndarray, verdicts: Outcomes | None
    ) -> None:
        """Apply ``outcomes=``, and then the verdicts that it gave in earlier ingests."""
        place, before, entries = self._job.place, self._before, assembly.entries

        @cache
        def corpus() -> Corpus:
            table = settled_runs(runs, entries)
            index = taken(runs.select([*RowLocation._fields, "n_steps"]), rows).append_column(
                "run_id", table["run_id"]
            )
            return Corpus(as_frame(table), StoredSteps(place, before, index, part_paths(place)))

        if verdicts:
            assembly.problems += verdicts.apply(entries, corpus)
        if before.generation and not (verdicts and verdicts.is_empty):
            stored, checksums = open_store(place, before), runs["checksum"].take(rows).to_pylist()
            assembly.problems += keep_outcomes(stored, entries, checksums, corpus, assembly.options)

    def _keep(self, gone: dict[Key, FileReading]) -> None:
        """People delete logs once they are stored, and some agents delete their own."""
        claimed = {key for reading in gone.values() for key in reading.claimed} | self._claimed
        sources = []
        for key, reading in gone.items():
            gave = json.loads(reading.gave)
            if key not in claimed and (reading.n_runs or gave["attachments"]):
                self._readings[key] = reading
                sources.append(gave["origins"][0][0])
        if sources:
            message = (
                f"Kept from {counted(len(sources), 'file')} no longer among the logs ({listed(sources, 5)}). "
                "To drop what they gave, ingest with prune."
            )
            self._notes.append(Problem(sources[0], None, "warning", message))
