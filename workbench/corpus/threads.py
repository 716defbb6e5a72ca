"""Using the local cores for work in Arrow, which lets go of the GIL."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
_MOST_THREADS = 8


def map_on_threads(function: Callable[[T], R], tasks: Iterable[T]) -> list[R]:
    """Each task's result, in order."""
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
        return list(threads.map(function, tasks))
