"""Where tasks run: in this process, on the local cores, or on a Dask cluster."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from workbench.errors import WorkbenchError

T = TypeVar("T")
R = TypeVar("R")
# Each process takes about half a gigabyte.
_MOST_PROCESSES = 8


@dataclass(frozen=True)
class Workers:
    """``processes`` of None means the local cores for a large job, and else this process."""

    processes: int | None = None
    client: Any = None
    progress: bool = True

    def count(self, *, large: bool) -> int:
        """How many tasks can run at once."""
        if self.client is not None:
            return max(sum(self.client.nthreads().values()), 1)
        if self.processes is not None or not large:
            return self.processes or 1
        from loky import cpu_count

        return min(cpu_count(), _MOST_PROCESSES)

    def are_elsewhere(self, *, large: bool) -> bool:
        return self.client is not None or self.count(large=large) > 1

    def map(self, function: Callable[[T], R], tasks: Iterable[T], *, large: bool) -> Iterator[R]:
        """Each task's result, in any order. A task may run twice, if a Dask worker dies."""
        count = self.count(large=large)
        if self.client is not None:
            yield from self._on_cluster(function, iter(tasks), count)
        elif count > 1:
            yield from _on_cores(function, iter(tasks), count)
        else:
            yield from map(function, tasks)

    def bar(self, doing: str, total: int, unit: str) -> Any:
        """A progress bar that appears after two seconds, unless output goes to a file."""
        from tqdm.auto import tqdm

        hidden = None if self.progress else True
        return tqdm(
            total=total, desc=doing, unit=f" {unit}", delay=2, leave=False, miniters=0, disable=hidden
        )

    def _on_cluster(self, function: Callable[[T], R], tasks: Iterator[T], count: int) -> Iterator[R]:
        from distributed import KilledWorker

        executor = self.client.get_executor(pure=False)
        try:
            yield from _results(executor, function, tasks, max(4 * count, 16))
        except KilledWorker as error:
            raise WorkbenchError(
                "Dask workers keep dying on one task. Check that they have Trajectory Workbench installed "
                "and enough memory, then run this again: finished work is kept."
            ) from error
        finally:
            executor.shutdown(wait=False)


def _on_cores(function: Callable[[T], R], tasks: Iterator[T], count: int) -> Iterator[R]:
    # Unlike the standard pool, loky needs no __main__ guard and can send functions from a notebook.
    from loky import ProcessPoolExecutor

    executor = ProcessPoolExecutor(count, initializer=_end_with, initargs=(os.getpid(),))
    try:
        yield from _results(executor, function, tasks, 2 * count)
    except BrokenExecutor as error:
        raise WorkbenchError(
            "A worker process died, perhaps for lack of memory. Run this again: finished work is kept. "
            "wb.ingest takes workers=1 to use less."
        ) from error
    finally:
        executor.shutdown(kill_workers=True)


def _results(executor: Executor, function: Callable[[T], R], tasks: Iterator[T], window: int) -> Iterator[R]:
    """Only ``window`` tasks are out at once, so that neither they nor their results pile up."""
    running: set[Future[R]] = set()
    while running := running | {executor.submit(function, t) for t in islice(tasks, window - len(running))}:
        done, running = wait(running, return_when=FIRST_COMPLETED)
        while done:
            yield done.pop().result()


def _end_with(parent: int) -> None:
    """A worker whose parent is killed would otherwise wait for ever."""

    def watch() -> None:
        started_by = os.getppid() if sys.platform == "win32" else parent
        while os.getppid() == started_by:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
