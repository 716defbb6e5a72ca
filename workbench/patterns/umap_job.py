"""UMAP, run in a process of its own."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np
import platformdirs

from workbench.patterns.projection import Points, Vectors, distinct_rows, spread

# With fewer distinct vectors there is no neighbourhood graph to speak of.
_FEWEST = 10
_WORKER = Path(__file__).with_name("umap_worker.py")


class UmapJob:
    """UMAP running in the background, at low priority.

    Its first use compiles for a minute, and in a thread that would stall every widget. ``on_done`` is
    called once from another thread, with the points, or with None if there are too few or ``error`` is
    set. It is not called after ``cancel``.
    """

    def __init__(
        self,
        vectors: Callable[[], Vectors],
        on_done: Callable[[Points | None], None],
        *,
        seed: int = 0,
        min_dist: float = 0.7,
    ) -> None:
        self.error: str | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._min_dist = min_dist
        self._cancelled = False
        self._starting = threading.Lock()
        self._thread = threading.Thread(target=self._run, args=(vectors, on_done, seed), daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Block until it is over. An interrupt cancels it."""
        try:
            self._thread.join()
        finally:
            self.cancel()

    def cancel(self) -> None:
        with self._starting:
            self._cancelled = True
            if self._process:
                self._process.kill()

    def _run(
        self, vectors: Callable[[], Vectors], on_done: Callable[[Points | None], None], seed: int
    ) -> None:
        distinct, rows = distinct_rows(vectors())
        points = None
        if len(distinct) >= _FEWEST:
            try:
                points = spread(self._layout(distinct, seed)[rows])
            except OSError as error:
                self.error = str(error)
        if not self._cancelled:
            on_done(points)

    def _layout(self, vectors: Vectors, seed: int) -> Points:
        options = map(str, (*vectors.shape, seed, self._min_dist))
        cache = platformdirs.user_cache_path("trajectory-workbench") / "numba"
        with tempfile.TemporaryFile() as log:
            with self._starting:
                if self._cancelled:
                    raise ChildProcessError("UMAP was cancelled")
                process = self._process = subprocess.Popen(
                    [sys.executable, "-P", str(_WORKER), *options],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env={"NUMBA_CACHE_DIR": str(cache), **os.environ},
                    # Interrupting a cell signals the kernel's whole process group.
                    start_new_session=True,
                )
            assert process.stdin
            assert process.stdout
            answer = b""
            with contextlib.suppress(BrokenPipeError), process:
                process.stdin.write(np.ascontiguousarray(vectors, np.float32).data)
                process.stdin.flush()
                answer = process.stdout.read()
                process.wait()
            if process.wait() or len(answer) != len(vectors) * 16:
                log.seek(0)
                last_line = log.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise ChildProcessError(f"UMAP stopped: {last_line or f'exit code {process.returncode}'}")
        return np.frombuffer(answer).reshape(-1, 2)


def warm_umap() -> None:
    """Compile UMAP into its cache now, so that the first map does not wait. For building images."""
    job = UmapJob(lambda: np.random.default_rng(0).random((50, 8), dtype=np.float32), lambda points: None)
    job.wait()
    if job.error:
        raise ChildProcessError(job.error)
