"""``ingest``: check the arguments, update the store, and diagnose it."""

import os
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import asdict
from importlib.metadata import version
from typing import Any, Protocol

from workbench.arguments import RulesLike, require_whole
from workbench.corpus import Corpus
from workbench.corpus.corpus import open_store
from workbench.corpus.gc_tuning import fewer_collections
from workbench.corpus.store.folder import Place, new_name
from workbench.corpus.store.manifest import writing
from workbench.corpus.store.search_index import write_search_index
from workbench.corpus.workers import Workers
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.diagnosis.inputs import read_rules
from workbench.errors import WorkbenchError, import_extra
from workbench.ingestion.tasks import IngestJob
from workbench.ingestion.updating import StoreUpdate
from workbench.ingestion.watching import digest
from workbench.readers.discovery import Logs, SourceFiles, discover
from workbench.readers.loading import checked_options
from workbench.readers.options import Options
from workbench.readers.outcomes import Outcomes, OutcomesLike
from workbench.readers.registry import registered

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
            update = StoreUpdate(job, before, pool)
            update.read(outcomes, prune=prune)
            manifest = update.finish(logs, name, verdicts)
            del update
            write_search_index(place, manifest)
        corpus = open_store(place, manifest)
        if diagnose:
            Diagnosis(corpus, rules=rules, use_reference=use_reference).fill_store(pool)
    return corpus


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
