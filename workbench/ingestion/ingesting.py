"""``ingest``: read what is new, join it with the rest, switch the store over, and diagnose."""

import json
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from workbench.arguments import RulesLike, require_whole
from workbench.corpus import Corpus, Problem
from workbench.corpus.corpus import open_store
from workbench.corpus.gc_tuning import fewer_collections
from workbench.corpus.schema import LABELS, PROBLEMS, as_frame
from workbench.corpus.store.folder import Place, new_name
from workbench.corpus.store.manifest import Manifest, writing
from workbench.corpus.store.opening import StoredSteps
from workbench.corpus.store.parts import RowLocation, taken
from workbench.corpus.store.saving import publish
from workbench.corpus.store.search_index import write_search_index
from workbench.corpus.summary import counted, listed
from workbench.corpus.tables import table_of
from workbench.corpus.workers import Workers
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.diagnosis.inputs import read_rules
from workbench.errors import WorkbenchError, import_extra
from workbench.ingestion.arranging import arrange_parts
from workbench.ingestion.file_index import FileIndex, FileReading, page_of, page_paths, part_paths, write_page
from workbench.ingestion.joining import add_readings, settled_runs
from workbench.ingestion.kept_outcomes import keep_outcomes
from workbench.ingestion.planning import ReadPlan
from workbench.ingestion.tasks import IngestJob
from workbench.ingestion.watching import digest
from workbench.readers.assembly import Assembly, labels_of
from workbench.readers.discovery import Logs, SourceFiles, discover
from workbench.readers.loading import checked_options, name_of, nothing_read
from workbench.readers.options import Options
from workbench.readers.outcomes import Outcomes, OutcomesLike
from workbench.readers.registry import registered
from workbench.readers.walk import Key

_DEFAULTS = Options()
_CONNECT_SECONDS = 10


class DaskClient(Protocol):
    """What is used of a ``distributed.Client``, which only an extra installs."""

    def get_executor(self, **options: Any) -> Executor: ...


def ingest(
    logs: Logs,
    store: str | os.PathLike[str],
    *,
    prune: bool = False,
    diagnose: bool = True,
    rules: RulesLike | None = None,
    use_reference: bool = True,
    workers: int | None = None,
    client: DaskClient | str | None = None,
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
    """Read logs of any size into a Parquet store, and open it. It gives the runs that :func:`load` gives.

    Run it again to add new and changed files, or to resume after it was stopped. Until it has finished,
    readers see the store as it was. Verdicts from ``outcomes=`` stay with their runs until others replace
    them, or ``outcomes={}`` drops them all.

    Parameters
    ----------
    logs : path, glob, URL, list or dict
        As for :func:`load`.
    store : path or URL
        A new or empty folder, or a store that ``ingest`` made.
    prune : bool
        Drop the runs of files that were ingested earlier and are no longer among the logs.
    diagnose : bool
        Also work out findings, suspects, triage and patterns, so that the explorer opens at once.
    rules : Rules, path, dict or list, optional
        The policy rules to diagnose with.
    use_reference : bool
        Whether the diagnosis may use the answer key.
    workers : int, optional
        How many local processes to use. By default one for a small job, and else one per core, up to 8.
    client : distributed.Client or str, optional
        A Dask client, or a scheduler's address. Its workers must reach the logs and the store.
    format, columns, outcomes, success_threshold, scorer, name, progress
        As for :func:`load`.
    max_record_mb, max_depth, max_unpacked_mb : float
        The limits of :func:`load`.

    Returns
    -------
    Corpus
        The store, opened. Its steps stay on disk until they are asked for.

    Examples
    --------
    >>> wb.explore(wb.ingest("logs/", "store/"))
    >>> wb.ingest("s3://team/logs", "s3://team/store", client="tcp://scheduler:8786")
    """
    limits = {"max_record_mb": max_record_mb, "max_depth": max_depth, "max_unpacked_mb": max_unpacked_mb}
    options = checked_options(format, columns, success_threshold=success_threshold, scorer=scorer, **limits)
    place = Place.of(store)
    rules = read_rules(rules)  # Bad rules are refused before any work.
    verdicts = None if outcomes is None else Outcomes(outcomes, options)
    signature = digest(
        version("trajectory-workbench"), asdict(options), [r.name + r.code for r in registered()]
    )
    job = IngestJob(place, options, _sources(logs, place), registered(), signature, new_name())
    with _workers(workers, client, progress) as pool:
        with writing(place) as before, fewer_collections():
            update = _Update(job, before, pool)
            update.read(outcomes, prune=prune)
            manifest = update.finish(logs, name, verdicts)
            del update
            write_search_index(place, manifest)
        corpus = open_store(place, manifest)
        if diagnose:
            Diagnosis(corpus, rules=rules, use_reference=use_reference).fill_store(pool)
    return corpus


class _Update:
    """Takes a store from one generation to the next."""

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


def _sources(logs: Any, place: Place) -> list[SourceFiles]:
    sources = discover(logs)
    for found in sources:
        if found.rows is not None:
            raise WorkbenchError("ingest reads files. For a table or records, use wb.load(...).save(store).")
        if "" in found.stores:
            raise WorkbenchError(
                f"{found.folder.root} is already a store. Name the logs first, then the store."
            )
        # The store may lie among the logs, and that needs no mention.
        found.stores = [path for path in found.stores if not place.is_at(found.folder.root, path)]
    return sources


@contextmanager
def _workers(processes: int | None, client: Any, progress: bool) -> Iterator[Workers]:
    processes = None if processes is None else require_whole("workers", processes, 1)
    if processes is not None and client is not None:
        raise WorkbenchError("Give either a number of local workers or a Dask scheduler, not both.")
    if not isinstance(client, str):
        if client is not None and not hasattr(client, "get_executor"):
            raise WorkbenchError(
                f"client must be a Dask Client or a scheduler's address, not {client!r:.60}."
            )
        yield Workers(processes, client, progress)
        return
    dask = import_extra("distributed", extra="dask")
    try:
        dask.comm.resolve_address(client)  # A Client that is given a malformed one hangs as it closes.
        connected = dask.Client(client, set_as_default=False, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise WorkbenchError(f"No Dask scheduler answers at {client}: {error}. Check the address.") from error
    with connected:
        yield Workers(None, connected, progress)
