"""Working something out once: batch by batch, remembered by the corpus, and kept with its store."""

import gc
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workbench.corpus.corpus import (
    Corpus,
    at_rows,
    batch_rows,
    derived,
    memos_of,
    step_source_of,
    stored_steps,
)
from workbench.corpus.gc_tuning import fewer_collections
from workbench.corpus.packing import pack_table, unpack_table
from workbench.corpus.schema import TEXT, as_frame
from workbench.corpus.step_source import MemorySteps
from workbench.corpus.store.folder import in_one_piece
from workbench.corpus.store.opening import StoredSteps
from workbench.corpus.store.parts import ranges, taken
from workbench.corpus.store.results import ResultCache
from workbench.corpus.tables import runs_table
from workbench.corpus.workers import Workers

Rows = NDArray[np.intp]
# Starting processes takes seconds, which a job of this many steps repays.
_LARGE_STEPS = 200_000
# A corpus in memory whose steps take no more than this also keeps what its batches have parsed.
_KEPT_BYTES = 250_000_000
_CHECKPOINT_SECONDS = 120


@dataclass(frozen=True)
class Analysis:
    """Rows with a ``run_id``, each of which depends only on the runs of that run's task."""

    name: str
    key: Hashable
    """With the name, tells it from every other analysis."""
    compute: Callable[[Corpus], pa.Table] = field(compare=False)
    """Gets a corpus of one batch."""
    options: str | None = field(default=None, compare=False)
    """The key as text. None where it holds a user's function: that is neither kept nor sent to a worker."""
    needs: tuple["Analysis", ...] = field(default=(), compare=False)


class _Known(NamedTuple):
    table: pa.Table
    starts: Rows
    """Where each run's rows start, and last where they all end."""
    is_in_store: bool

    def of(self, rows: Rows) -> pa.Table:
        return taken(self.table, ranges(self.starts[rows], self.starts[rows + 1] - self.starts[rows]))


def run_analyses(
    corpus: Corpus, *wanted: Analysis, meanwhile: Sequence[Analysis] = (), workers: Workers | None = None
) -> list[pa.Table]:
    """The table of each analysis, in the order of the runs. Those still to do share one pass.

    ``meanwhile`` will be wanted soon, so it joins that pass if another would parse the runs again.
    """
    if any(each not in memos_of(corpus) for each in wanted):
        with fewer_collections():
            walk = _Pass(corpus)
            walk.take_up(wanted)
            if walk.is_needed:
                walk.take_up(() if _keeps_batches(corpus) else meanwhile)
                walk.run(workers or Workers())
    return [memos_of(corpus)[each].table for each in wanted]


def batches_with(corpus: Corpus, *wanted: Analysis) -> Iterator[Corpus]:
    """Like ``corpus.batches()``, but each batch already knows these analyses."""
    for rows in batch_rows(corpus.runs):
        run_analyses(corpus, *wanted)
        yield _batch(corpus, rows, wanted)


def release(corpus: Corpus, *analyses: Analysis) -> None:
    """Free the memory of those tables that the store can give again."""
    for each in analyses:
        if each in memos_of(corpus) and memos_of(corpus)[each].is_in_store:
            del memos_of(corpus)[each]
    pa.default_memory_pool().release_unused()


def read_or_compute(
    corpus: Corpus, name: str, options: str | None, compute: Callable[[], pa.Table]
) -> pa.Table:
    """A table about the corpus as a whole: from its store if it is kept there, and else computed and kept."""
    if options is None or (results := _results(corpus)) is None:
        return compute()
    if found := results.read(name, options, results.corpus_key):
        return found[0]
    results.write(name, options, table := compute(), results.corpus_key)
    return table


class _Pass:
    """One walk over the runs that some of the analyses lack."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus, self._results = corpus, _results(corpus)
        self._done = np.ones(len(corpus), dtype=bool)
        self._tables: dict[Analysis, list[pa.Table]] = {}
        self._given: list[Analysis] = []

    @property
    def is_needed(self) -> bool:
        return bool(self._tables)

    def take_up(self, analyses: Iterable[Analysis]) -> None:
        """Read what the store keeps. What is left to do comes after all that it needs."""
        for each in analyses:
            if each in self._tables or each in self._given:
                continue
            so_far = None if each in memos_of(self._corpus) else self._read_kept(each)
            if so_far is None:
                self._given.append(each)
            else:
                self.take_up(each.needs)
                self._tables[each] = so_far

    def run(self, workers: Workers) -> None:
        finished = _ids(self._corpus).filter(self._done)
        # Rows wait compressed, since at ten million steps they would not fit beside the workers.
        pieces: dict[Analysis, list[pa.Buffer]] = {each: [] for each in self._tables}
        for each, kept in self._tables.items():
            while kept:
                pieces[each].append(pack_table(_of_runs(kept.pop(), finished)))
        saved_at = time.monotonic()
        for rows, tables in self._computed(workers):
            for so_far, table in zip(pieces.values(), tables, strict=True):
                so_far.append(pack_table(table))
            self._done[rows] = True
            if time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
                for each, so_far in pieces.items():
                    self._keep(each, unpack_table(*so_far))
                    pa.default_memory_pool().release_unused()
                saved_at = time.monotonic()
        for each in list(pieces):
            known = _known(self._corpus, in_one_piece(unpack_table(*pieces.pop(each))))
            memos_of(self._corpus)[each] = known._replace(is_in_store=self._keep(each, known.table))
            pa.default_memory_pool().release_unused()

    def _read_kept(self, each: Analysis) -> list[pa.Table] | None:
        """The rows that the store has; None if it has them all, which the corpus then remembers."""
        results, options = self._results, each.options
        found = results.read(each.name, options, results.task_keys) if results and options else None
        if found and found[1].all():
            memos_of(self._corpus)[each] = _known(self._corpus, found[0])._replace(is_in_store=True)
            return None
        self._done &= found[1] if found else False
        return [found[0]] if found else []

    def _computed(self, workers: Workers) -> Iterator[tuple[Rows, list[pa.Table]]]:
        corpus, lacking, todo = self._corpus, list(self._tables), np.flatnonzero(~self._done)
        sizes = corpus.runs[["task_id", "n_steps"]].iloc[todo]
        batches = [todo[rows] for rows in batch_rows(sizes)] or [todo]
        large, steps = sizes["n_steps"].sum() >= _LARGE_STEPS, stored_steps(corpus)
        if steps and all(each.options for each in lacking) and workers.are_elsewhere(large=large):
            tasks = (self._task(steps, rows) for rows in batches)
            results = workers.map(_run_task, tasks, large=large)
        else:
            results = ((rows, _compute(_batch(corpus, rows, self._given), lacking)) for rows in batches)
        if len(batches) == 1:
            yield from results
            return
        with workers.bar("Diagnosing", len(todo), "runs") as bar:
            for rows, tables in results:
                bar.update(len(rows))
                yield rows, tables

    def _task(self, steps: StoredSteps, rows: Rows) -> "_AnalysisTask":
        runs = runs_table(self._corpus.runs.iloc[rows]).take(
            np.arange(len(rows))
        )  # A slice would pickle whole.
        given = {each: memos_of(self._corpus)[each].of(rows) for each in self._given if each.options}
        return _AnalysisTask(rows, runs, steps.only(runs["run_id"]), given, list(self._tables))

    def _keep(self, each: Analysis, table: pa.Table) -> bool:
        if self._results is None or each.options is None:
            return False
        return self._results.write(each.name, each.options, table, self._results.task_keys[self._done])


class _AnalysisTask(NamedTuple):
    rows: Rows
    runs: pa.Table
    steps: StoredSteps
    given: dict[Analysis, pa.Table]
    lacking: list[Analysis]


@fewer_collections()
def _run_task(task: _AnalysisTask) -> tuple[Rows, list[pa.Table]]:
    gc.collect()  # What detectors worked out for the last batch refers back to its runs.
    run_ids, counts = task.runs["run_id"].to_pylist(), task.runs["n_steps"].to_pylist()
    batch = Corpus(as_frame(task.runs), MemorySteps(task.steps.read(run_ids), run_ids, counts))
    for each, table in task.given.items():
        memos_of(batch)[each] = _known(batch, table)
    return task.rows, _compute(batch, task.lacking)


def _compute(batch: Corpus, lacking: Sequence[Analysis]) -> list[pa.Table]:
    for each in lacking:
        if each not in memos_of(batch):
            memos_of(batch)[each] = _known(batch, each.compute(batch))
    return [memos_of(batch)[each].table for each in lacking]


def _batch(corpus: Corpus, rows: Rows, given: Iterable[Analysis]) -> Corpus:
    if len(rows) == len(corpus) and len(batch_rows(corpus.runs)) < 2:
        return corpus
    is_small = _keeps_batches(corpus)
    batches: dict[int, Corpus] = derived(corpus, "batches", dict) if is_small else {}
    if (first := int(rows[0])) not in batches:
        if not is_small:
            gc.collect()  # As in a worker, or the batches of a large store would pile up.
        batches[first] = at_rows(corpus, rows)
    for each in given:
        if each not in memos_of(batches[first]):
            memos_of(batches[first])[each] = _known(batches[first], memos_of(corpus)[each].of(rows))
    return batches[first]


def _keeps_batches(corpus: Corpus) -> bool:
    source = step_source_of(corpus)
    return isinstance(source, MemorySteps) and derived(corpus, "bytes", source.size) <= _KEPT_BYTES


def _known(corpus: Corpus, table: pa.Table) -> _Known:
    """Put the rows in the order of the runs, and leave out those of other runs."""
    owners = pc.index_in(table["run_id"], _ids(corpus)).fill_null(-1).to_numpy()
    order = np.argsort(owners, kind="stable")[(owners < 0).sum() :]
    return _Known(taken(table, order), np.searchsorted(owners[order], np.arange(len(corpus) + 1)), False)


def _of_runs(table: pa.Table, run_ids: pa.Array) -> pa.Table:
    return table.filter(pc.is_in(table["run_id"], run_ids))


def _ids(corpus: Corpus) -> pa.Array:
    return pa.table({"ids": pa.array(corpus.runs["run_id"], TEXT)})["ids"].combine_chunks()


def _results(corpus: Corpus) -> ResultCache | None:
    steps = stored_steps(corpus)
    return None if steps is None else derived(corpus, "kept results", lambda: ResultCache(steps, corpus.runs))
