"""Working something out once: batch by batch, remembered by the corpus, and kept with its store."""

import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workbench.corpus.collector import fewer_collections
from workbench.corpus.corpus import Corpus, batch_rows, derived, runs_table
from workbench.corpus.schema import LABELS, PROBLEMS, TEXT, as_frame
from workbench.corpus.step_source import MemorySteps
from workbench.corpus.store.opening import StoredSteps, stored_steps
from workbench.corpus.store.parts import ranges, taken
from workbench.corpus.store.results import Results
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

    def of(self, rows: Rows) -> pa.Table:
        return taken(self.table, ranges(self.starts[rows], self.starts[rows + 1] - self.starts[rows]))


def analysed(
    corpus: Corpus, *wanted: Analysis, meanwhile: Sequence[Analysis] = (), workers: Workers | None = None
) -> list[pa.Table]:
    """The table of each analysis, in the order of the runs. Those still to do share one pass.

    ``meanwhile`` will be wanted soon, so it joins that pass if there is one.
    """
    every = list(dict.fromkeys(_with_needs(wanted)))
    if any(each not in corpus._derived for each in every):
        with fewer_collections():
            walk = _Pass(corpus)
            walk.take_up(every)
            if walk.is_needed:
                walk.take_up(_with_needs(meanwhile))
                walk.run(workers or Workers())
    return [corpus._derived[each].table for each in wanted]


def batches_with(corpus: Corpus, *wanted: Analysis) -> Iterator[Corpus]:
    """Like ``corpus.batches()``, but each batch already knows these analyses."""
    analysed(corpus, *wanted)
    for rows in batch_rows(corpus.runs):
        yield _batch(corpus, rows, wanted)


def release(corpus: Corpus, analysis: Analysis) -> None:
    """Free the memory of a table that the store can give again."""
    if stored_steps(corpus):
        corpus._derived.pop(analysis, None)


def kept(corpus: Corpus, name: str, options: str | None, compute: Callable[[], pa.Table]) -> pa.Table:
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
        for each in analyses:
            if each not in self._corpus._derived and each not in self._tables:
                self._read_kept(each)
            if each not in self._tables:
                self._given.append(each)

    def run(self, workers: Workers) -> None:
        finished = _ids(self._corpus).filter(self._done)
        for tables in self._tables.values():
            tables[:] = [table.filter(pc.is_in(table["run_id"], finished)) for table in tables]
        saved_at = time.monotonic()
        for rows, tables in self._computed(workers):
            for so_far, table in zip(self._tables.values(), tables, strict=True):
                so_far.append(table)
            self._done[rows] = True
            if time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
                self._keep()
                saved_at = time.monotonic()
        self._keep()
        while self._tables:
            each, tables = self._tables.popitem()
            _remember(self._corpus, each, pa.concat_tables(tables))

    def _read_kept(self, each: Analysis) -> None:
        results, options = self._results, each.options
        found = results.read(each.name, options, results.task_keys) if results and options else None
        if found and found[1].all():
            _remember(self._corpus, each, found[0])
        else:
            self._tables[each] = [found[0]] if found else []
            self._done &= found[1] if found else False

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

    def _task(self, steps: StoredSteps, rows: Rows) -> "_Task":
        runs = runs_table(self._corpus.runs.iloc[rows]).take(
            np.arange(len(rows))
        )  # A slice would pickle whole.
        given = {each: self._corpus._derived[each].of(rows) for each in self._given if each.options}
        return _Task(rows, runs, steps.only(runs["run_id"]), given, list(self._tables))

    def _keep(self) -> None:
        for each, tables in self._tables.items():
            if self._results and each.options:
                covered = self._results.task_keys[self._done]
                self._results.write(each.name, each.options, pa.concat_tables(tables), covered)


class _Task(NamedTuple):
    rows: Rows
    runs: pa.Table
    steps: StoredSteps
    given: dict[Analysis, pa.Table]
    lacking: list[Analysis]


@fewer_collections()
def _run_task(task: _Task) -> tuple[Rows, list[pa.Table]]:
    run_ids, counts = task.runs["run_id"].to_pylist(), task.runs["n_steps"].to_pylist()
    batch = Corpus(
        as_frame(task.runs),
        MemorySteps(task.steps.read(run_ids), run_ids, counts),
        problems=as_frame(PROBLEMS.empty_table()),
        labels=as_frame(LABELS.empty_table()),
        name="batch",
    )
    for each, table in task.given.items():
        _remember(batch, each, table)
    return task.rows, _compute(batch, task.lacking)


def _compute(batch: Corpus, lacking: Sequence[Analysis]) -> list[pa.Table]:
    for each in lacking:
        if each not in batch._derived:
            _remember(batch, each, each.compute(batch))
    return [batch._derived[each].table for each in lacking]


def _batch(corpus: Corpus, rows: Rows, given: Iterable[Analysis]) -> Corpus:
    if len(rows) == len(corpus) and len(batch_rows(corpus.runs)) < 2:
        return corpus
    source = corpus._step_source
    is_small = isinstance(source, MemorySteps) and derived(corpus, "bytes", source.size) <= _KEPT_BYTES
    batches: dict[int, Corpus] = derived(corpus, "batches", dict) if is_small else {}
    if (first := int(rows[0])) not in batches:
        batches[first] = corpus._with_runs(corpus.runs.iloc[rows])
    for each in given:
        if each not in batches[first]._derived:
            _remember(batches[first], each, corpus._derived[each].of(rows))
    return batches[first]


def _remember(corpus: Corpus, each: Analysis, table: pa.Table) -> None:
    """Put the rows in the order of the runs, and leave out those of other runs."""
    owners = pc.index_in(table["run_id"], _ids(corpus)).fill_null(-1).to_numpy()
    order = np.argsort(owners, kind="stable")[(owners < 0).sum() :]
    corpus._derived[each] = _Known(
        taken(table, order), np.searchsorted(owners[order], np.arange(len(corpus) + 1))
    )


def _ids(corpus: Corpus) -> pa.Array:
    return pa.table({"ids": pa.array(corpus.runs["run_id"], TEXT)})["ids"].combine_chunks()


def _results(corpus: Corpus) -> Results | None:
    if (steps := stored_steps(corpus)) is None:
        return None
    results = derived(corpus, "kept results", lambda: Results(steps, corpus.runs.copy(deep=False)))
    # Once runs are edited in place, what is computed from them must not be kept under their old keys.
    return results if results.runs.equals(corpus.runs) else None


def _with_needs(wanted: Iterable[Analysis]) -> Iterator[Analysis]:
    for each in wanted:
        yield from _with_needs(each.needs)
        yield each
