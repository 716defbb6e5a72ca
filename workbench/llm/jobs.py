"""Working through many runs on a few threads, which needs no event loop and so disturbs none."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
from tqdm.auto import tqdm

from workbench.corpus import Corpus
from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT
from workbench.errors import WorkbenchWarning
from workbench.llm.budget import USAGE
from workbench.llm.calls import WAITING, Caller, Setup
from workbench.llm.circuit_breaker import CircuitBreaker
from workbench.llm.replies import UnansweredError
from workbench.phrasing import counted, listed
from workbench.redaction.redaction import Redaction
from workbench.redaction.redactor import Redactor, redaction_for, redactor_of

Row = dict[str, Any]
STEPS = pa.list_(pa.int64())
OUTCOME = {"condensed": pa.bool_(), "error": TEXT}
_PLAN = dict.fromkeys(USAGE, pa.int64()) | OUTCOME | {"prompt": TEXT}
_PROMPTS_KEPT = 100


class Job(NamedTuple):
    """Work in units, each a run, a task or a pattern."""

    key: str
    """The column that names a unit."""
    names: list[str | None]
    """The units, in the order of the result."""
    units: Iterable[tuple[str | None, Callable[[Caller], Iterable[Row]]]]
    """Made as they are needed, in any order."""
    corpora: Sequence[Corpus]
    texts: Sequence[str] = ()
    """With the corpora, all that the prompts are made of. Secrets are looked for in them first."""


class Runner:
    """Runs the jobs of one judge."""

    def __init__(self, setup: Setup, *, concurrency: int, progress: bool, mask: bool | Redactor) -> None:
        self._setup, self._concurrency, self._progress = setup, concurrency, progress
        self._mask = redactor_of(mask) or False
        self.redaction = Redaction(None)
        """That of the last job."""
        self.is_waiting = False
        """Whether the last job awaits replies in batch files, so that a later stage should not start."""
        self._overflows: list[str] = []
        self._pool: ThreadPoolExecutor | None = None

    def rows(self, job: Job) -> list[Row]:
        """The rows of every unit, with a warning if any is an error."""
        self._setup.require_route()
        self._setup.cache.open()
        if batch := self._setup.batch:
            batch.read()
        self.is_waiting, self._overflows = False, []
        rows = _ordered(job, self._send(job))
        if batch and (files := batch.write()):
            message = (
                f"Waiting for replies to {counted(len(batch.waiting), 'request')} in {listed(files)}. "
                "Save them in that folder under another name that ends in .jsonl, and call this again."
            )
            warnings.warn(message, WorkbenchWarning, stacklevel=3)
        noun = job.key.removesuffix("_id") if job.key != "task_id" else "request"
        if self._overflows:
            message = (
                f"The judge condensed {counted(len(self._overflows), noun)} further. {min(self._overflows)}"
            )
            warnings.warn(message, WorkbenchWarning, stacklevel=3)
        faulty = [row for row in rows if row.get("error") and not row["error"].endswith(WAITING)]
        if errors := Counter(row["error"] for row in faulty):
            failed = len({row[job.key] for row in faulty})
            message = (
                f"The judge has errors for {failed:,} of {counted(len(job.names), noun)}. "
                f"The commonest: {errors.most_common(1)[0][0]}"
            )
            warnings.warn(message, WorkbenchWarning, stacklevel=3)
        return rows

    def plan(self, job: Job) -> pd.DataFrame:
        """What the job would send."""
        rows: list[Row] = []
        if self._setup.batch:
            self._setup.batch.read()
        self.redaction = redaction_for(self._mask, *job.corpora, texts=job.texts)
        with self._bar(job, "Counting") as bar:
            for name, work in job.units:
                caller = Caller(self._setup, None, self.redaction)
                errors = [row["error"] for row in _run_unit(job, name, work, caller) if row.get("error")]
                prompt = caller.first_prompt if len(rows) < _PROMPTS_KEPT else None
                rows.append(
                    {job.key: name, **caller.plan, "condensed": caller.condensed}
                    | {"error": errors[0] if errors else None}
                    | {"prompt": prompt and f"{prompt.system}\n\n{prompt.user}"}
                )
                bar.update()
        return frame_of(_ordered(job, rows), {job.key: TEXT} | _PLAN)

    def _send(self, job: Job) -> Iterator[Row]:
        if self._pool:
            # Calls that an interrupt left in flight reach the cache first.
            self._pool.shutdown()
        self.redaction = redaction_for(self._mask, *job.corpora, texts=job.texts)
        breaker, units = CircuitBreaker(), iter(job.units)
        self._pool = pool = ThreadPoolExecutor(self._concurrency, "judge")
        pending: set[Future[list[Row]]] = set()
        try:
            with self._bar(job, "Judging") as bar:
                while True:
                    while len(pending) < 2 * self._concurrency and (unit := next(units, None)):
                        pending.add(pool.submit(self._work_on, job, *unit, breaker))
                    if not pending:
                        return
                    # A wait with no timeout cannot be interrupted on Windows.
                    finished, pending = wait(pending, 0.25, FIRST_COMPLETED)
                    for future in finished:
                        yield from future.result()
                    bar.set_postfix_str(f"{self._setup.budget.spent:,} tokens", refresh=False)
                    bar.update(len(finished))
        finally:
            breaker.stopped = breaker.stopped or "the job was stopped."
            pool.shutdown(wait=False, cancel_futures=True)

    def _work_on(
        self, job: Job, name: str | None, work: Callable[[Caller], Iterable[Row]], breaker: CircuitBreaker
    ) -> list[Row]:
        rows = _run_unit(job, name, work, caller := Caller(self._setup, breaker, self.redaction))
        if caller.is_waiting:
            self.is_waiting = True
        if caller.overflow and not all(row.get("error") for row in rows):
            self._overflows.append(caller.overflow)
        return rows

    def _bar(self, job: Job, doing: str) -> Any:
        hidden = None if self._progress else True  # None hides the bar where output goes to a file.
        return tqdm(total=len(job.names), desc=doing, delay=1, leave=False, miniters=0, disable=hidden)


def _run_unit(
    job: Job, name: str | None, work: Callable[[Caller], Iterable[Row]], caller: Caller
) -> list[Row]:
    try:
        rows = list(work(caller))
    except UnansweredError as error:
        rows = [{"error": str(error)}]
    return [{job.key: name, "condensed": caller.condensed, **row} for row in rows]


def _ordered(job: Job, rows: Iterable[Row]) -> list[Row]:
    positions = {name: position for position, name in enumerate(job.names)}
    return sorted(rows, key=lambda row: positions[row[job.key]])
