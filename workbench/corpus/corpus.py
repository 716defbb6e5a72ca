"""The Corpus: runs, their steps, and what came with them."""

import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from workbench.arguments import require_whole
from workbench.corpus import selection, summary
from workbench.corpus.schema import LABELS, PROBLEMS, RUNS, Label, Problem, Run, as_frame
from workbench.corpus.step_source import MemorySteps, StepSource
from workbench.corpus.store.folder import Place
from workbench.corpus.store.manifest import Manifest
from workbench.corpus.store.opening import StoredSteps, read_store
from workbench.corpus.store.saving import save
from workbench.corpus.tables import records_of, row_ranges, runs_table, steps_table, table_of
from workbench.corpus.text_search import hits_of, matching_steps
from workbench.errors import WorkbenchError
from workbench.intervals import task_codes

BATCH_STEPS = 50_000
T = TypeVar("T")
ImageLoader = Callable[[str], bytes]
"""Gives the bytes behind an entry of ``steps.images``, or raises WorkbenchError."""


class Corpus:
    """Agent runs as tables. Get one from :func:`workbench.load`.

    Parameters
    ----------
    runs, steps, problems, labels, name, images
        What :func:`workbench.load` has read. There is no need to make a corpus by hand.

    Attributes
    ----------
    runs : DataFrame
        A row per attempt at a task.
    problems : DataFrame
        Input that was skipped, or read with a warning.
    labels : DataFrame
        The labels that came with the data.
    name : str
        What views call it.
    """

    def __init__(
        self,
        runs: pd.DataFrame,
        steps: StepSource,
        *,
        problems: pd.DataFrame | None = None,
        labels: pd.DataFrame | None = None,
        name: str = "runs",
        images: ImageLoader | None = None,
    ) -> None:
        self.runs = runs
        self.problems = as_frame(PROBLEMS.empty_table()) if problems is None else problems
        self.labels = as_frame(LABELS.empty_table()) if labels is None else labels
        self.name = name
        self._step_source = steps
        self._images = images
        self._whole: Corpus | None = None
        self._memos: dict[Hashable, Any] = {}
        self._memos_of: list[Any] = []
        self._by_id: tuple[Any, dict[Hashable, Any]] = (None, {})

    @cached_property
    def steps(self) -> pd.DataFrame:
        """A row per thing that happened, in order. This loads the steps of every run."""
        return as_frame(self._read_steps())

    def steps_of(self, run_id: str) -> pd.DataFrame:
        """The steps of one run.

        Parameters
        ----------
        run_id : str
            One of ``runs["run_id"]``.

        Returns
        -------
        DataFrame
            A row per step, with the columns of ``steps``.
        """
        self._position(run_id)
        return as_frame(self._step_source.read([run_id]))

    def batches(self, *, steps: int = BATCH_STEPS) -> Iterator["Corpus"]:
        """Split into corpora of about ``steps`` steps, each task's runs in the same one.

        Parameters
        ----------
        steps : int
            The size to aim at. A task with more steps is not split.

        Returns
        -------
        Iterator of Corpus
            Together they hold every run once.
        """
        batches = batch_rows(self.runs, require_whole("steps", steps, 1))
        for positions in batches:
            yield self if len(batches) == 1 else self._with_runs(self.runs.iloc[positions])

    def filter(self, which: str | Iterable[str] | Iterable[bool]) -> "Corpus":
        """Keep some runs.

        Parameters
        ----------
        which : str, boolean mask or run ids
            A string is a pandas query over ``runs``, or one run id. Runs for which the query or
            the mask is null are left out. Ids give the runs in that order.

        Returns
        -------
        Corpus
            The chosen runs, with their steps and labels.

        Examples
        --------
        >>> corpus.filter("success == False and n_steps > 20")
        """
        return at_rows(self, selection.positions_of(self.runs, which, partial(run_index, self)))

    def search(self, text: str, *, regex: bool = False, case: bool = False) -> pd.DataFrame:
        """The steps whose text, tool, arguments or result contain ``text``.

        Parameters
        ----------
        text : str
            What to look for.
        regex : bool
            Read ``text`` as an RE2 regular expression.
        case : bool
            Match upper and lower case exactly.

        Returns
        -------
        DataFrame
            The matching rows of ``steps``.

        Examples
        --------
        >>> corpus.search("permission denied")
        """
        return as_frame(matching_steps(self.runs, self._step_source, text, regex=regex, case=case))

    def with_columns(self, frame: pd.DataFrame) -> "Corpus":
        """Add run columns of your own, to filter, colour and compare by.

        Parameters
        ----------
        frame : DataFrame
            Matched on its ``run_id`` or ``task_id`` (a column or the index), or else row for row with
            ``runs``. Runs that it leaves out get nulls, but keep what they had in a standard column
            such as ``success``.

        Returns
        -------
        Corpus
            The same runs with the new columns.

        Examples
        --------
        >>> corpus.with_columns(pd.read_csv("difficulty.csv"))
        """
        return self._with_runs(selection.with_columns(self.runs, frame))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a Parquet store, which :func:`workbench.load` opens at once and DuckDB reads as it is.

        Your own columns, the labels and problems, and the images go with it.

        Parameters
        ----------
        path : path or URL
            A new or empty folder, or a store, which is then replaced in one step.
        """
        frames = {"runs": self.runs, "labels": self.labels, "problems": self.problems[PROBLEMS.names]}
        batches = ((batch.runs, batch._read_steps()) for batch in self.batches())
        save(path, self.name, frames, batches, partial(read_image, self))

    def __len__(self) -> int:
        return len(self.runs)

    def __repr__(self) -> str:
        return summary.as_text(self.name, self.runs, self.problems, self.labels)

    def _repr_html_(self) -> str:
        return summary.as_html(self.name, self.runs, self.problems, self.labels)

    @property
    def _derived(self) -> dict[Hashable, Any]:
        """What has been worked out from these runs. Editing ``runs`` in place empties it."""
        columns = [_identity(self.runs[name]) for name in RUNS.names if name in self.runs]
        if len(columns) != len(self._memos_of) or not all(map(_is_same, columns, self._memos_of)):
            self._memos, self._memos_of = {}, columns
        return self._memos

    def _position(self, run_id: str) -> int:
        index = run_index(self)
        if not isinstance(run_id, str) or run_id not in index:
            raise selection.unknown_runs([run_id], index.tolist())
        return index.get_loc(run_id)

    def _read_steps(self) -> pa.Table:
        return self._step_source.read(self.runs["run_id"].tolist())

    def _with_runs(self, runs: pd.DataFrame) -> "Corpus":
        labels = self.labels
        if len(labels):
            labels = labels[labels["run_id"].isin(runs["run_id"])].reset_index(drop=True)
        part = Corpus(
            runs.reset_index(drop=True),
            self._step_source,
            problems=self.problems,
            labels=labels,
            name=self.name,
            images=self._images,
        )
        part._whole = as_loaded(self)
        return part


# The functions below are for the library's own use, which is why they are not methods.


def corpus_of(
    runs: Sequence[Run],
    *,
    labels: Sequence[Label] = (),
    problems: Sequence[Problem] = (),
    name: str = "runs",
    images: ImageLoader | None = None,
) -> Corpus:
    """Make a corpus in memory from records whose run ids are unique and whose steps are numbered."""
    return Corpus(
        as_frame(table_of(runs, RUNS)),
        MemorySteps(steps_table(runs), [run.run_id for run in runs], [run.n_steps for run in runs]),
        problems=as_frame(table_of(problems, PROBLEMS)),
        labels=as_frame(table_of(labels, LABELS)),
        name=name,
        images=images,
    )


def open_store(place: Place, manifest: Manifest, *, name: str | None = None) -> Corpus:
    tables, steps = read_store(place, manifest)
    runs, labels, problems = (as_frame(tables[table]) for table in ("runs", "labels", "problems"))
    return Corpus(
        runs, steps, problems=problems, labels=labels, name=name or steps.manifest.name, images=steps.image
    )


def stored_steps(corpus: Corpus) -> StoredSteps | None:
    """The store behind a corpus, if it has one."""
    return corpus._step_source if isinstance(corpus._step_source, StoredSteps) else None


def batch_rows(runs: pd.DataFrame, steps: int | None = None) -> list[NDArray[np.intp]]:
    """The row numbers of each of ``corpus.batches()``."""
    tasks = task_codes(runs)
    sizes = np.bincount(tasks, runs["n_steps"].to_numpy(dtype=float))
    batch_of_run = ((np.cumsum(sizes) - sizes) // (steps or BATCH_STEPS))[tasks]
    return list(pd.Series(batch_of_run).groupby(batch_of_run).indices.values())


def run_records(batch: Corpus) -> list[Run]:
    """Every run as a record. Call it on each of ``corpus.batches()``, so that memory stays bounded."""
    return records_of(runs_table(batch.runs), batch._read_steps())


def iter_runs(corpus: Corpus) -> Iterator[Run]:
    """Every run as a record, read a batch at a time."""
    return (run for batch in corpus.batches() for run in run_records(batch))


def steps_table_of(batch: Corpus) -> pa.Table:
    """The steps of every run, in the order of ``runs``. Call it on each of ``corpus.batches()``."""
    return batch._read_steps()


def steps_containing(corpus: Corpus, text: str) -> pd.DataFrame:
    """``run_id``, ``step`` and ``kind`` of the steps that ``corpus.search`` finds."""
    return as_frame(hits_of(corpus.runs, corpus._step_source, text))


def run_record(corpus: Corpus, run_id: str) -> Run:
    """One run as a record."""
    return records_by_id(corpus, [run_id])[0]


def records_by_id(corpus: Corpus, run_ids: Sequence[str]) -> list[Run]:
    """A few runs as records, in a fraction of the time that filtering the corpus takes."""
    runs = derived(corpus, "runs table", lambda: runs_table(corpus.runs))
    rows = row_ranges(runs, ((corpus._position(run_id), 1) for run_id in run_ids))
    return records_of(rows, corpus._step_source.read(list(run_ids)))


def read_image(corpus: Corpus, reference: str) -> bytes:
    """The bytes of a file that ``steps.images`` names."""
    if corpus._images is None:
        raise WorkbenchError(f"The image {reference} did not come with these runs.")
    return corpus._images(reference)


def derived(corpus: Corpus, key: Hashable, compute: Callable[[], T]) -> T:
    """Compute something once for this corpus. Callers must not change the result."""
    memos = corpus._derived
    if key not in memos:
        memos[key] = compute()
    return memos[key]


def derived_by_id(corpus: Corpus, key: Hashable, compute: Callable[[], T]) -> T:
    """As :func:`derived`, for what only a change of run ids outdates. Checking that takes far less time."""
    ids = _identity(corpus.runs["run_id"])
    if not _is_same(ids, corpus._by_id[0]):
        corpus._by_id = ids, {}
    memos = corpus._by_id[1]
    if key not in memos:
        memos[key] = compute()
    return memos[key]


def memos_of(corpus: Corpus) -> dict[Hashable, Any]:
    """All that :func:`derived` holds."""
    return corpus._derived


def as_loaded(corpus: Corpus) -> Corpus:
    """The corpus before any ``filter`` or ``with_columns``."""
    return corpus if corpus._whole is None else corpus._whole


def run_index(corpus: Corpus) -> pd.Index:
    """The run ids in order. What holds many of them should share these strings, and not make its own."""
    return derived_by_id(corpus, "index", lambda: pd.Index(corpus.runs["run_id"].to_numpy(object), object))


def run_ids_of(corpus: Corpus) -> frozenset[str]:
    return derived_by_id(corpus, "run ids", lambda: frozenset(run_index(corpus)))


def at_rows(corpus: Corpus, rows: NDArray[np.intp]) -> Corpus:
    return corpus._with_runs(corpus.runs.iloc[rows])


def step_source_of(corpus: Corpus) -> StepSource:
    return corpus._step_source


def require_corpus(value: object) -> Corpus:
    """Refuse a path or a frame given where a corpus belongs, with the remedy."""
    if not isinstance(value, Corpus):
        raise WorkbenchError(f"Expected a Corpus, not {type(value).__name__}. Pass it to wb.load() first.")
    return value


def _identity(column: pd.Series) -> Any:
    """Arrow arrays never change, so an edit replaces them. Comparing those costs nothing at any size."""
    return column.array.__arrow_array__() if isinstance(column.dtype, pd.ArrowDtype) else column.copy()


def _is_same(now: Any, before: Any) -> bool:
    return now is before or (isinstance(now, pd.Series) and now.equals(before))
