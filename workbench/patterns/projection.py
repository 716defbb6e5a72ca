"""Vectors as points in the unit square: PCA at once, UMAP from a process of its own."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from hashlib import sha1
from pathlib import Path

import numpy as np
import platformdirs
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Points = NDArray[np.float64]

# With fewer distinct vectors there is no neighbourhood graph to speak of.
FEWEST_FOR_UMAP = 10
_WORKER = Path(__file__).with_name("umap_worker.py")
_LARGE_DISC, _MOST_CLEARED = 20, 60
_ROWS_AT_ONCE = 20_000
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def pca_points(vectors: Vectors) -> Points:
    """The first two principal components."""
    points = np.zeros((len(vectors), 2))
    if vectors.size:
        mean, pieces = vectors.mean(axis=0), np.array_split(vectors, len(vectors) // _ROWS_AT_ONCE + 1)
        scatter = sum(centred.T @ centred for centred in (piece.astype(float) - mean for piece in pieces))
        axes = np.linalg.eigh(scatter)[1][:, ::-1][:, :2]
        # An eigenvector's sign is arbitrary, and would mirror the map from one machine to the next.
        axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), range(axes.shape[1])])
        points[:, : axes.shape[1]] = np.concatenate([(piece.astype(float) - mean) @ axes for piece in pieces])
    return spread(points)


def spread(points: Points) -> Points:
    """Fit points in the unit square, fanning those that coincide into a disc whose area shows how many."""
    if not len(points):
        return points
    points = _in_unit_square(points)
    gap = min(0.016, 0.2 / np.sqrt(len(points)))
    codes = np.round(points / gap).astype(np.int64) @ [1 << 32, 1]
    _, first, cells, sizes = np.unique(codes, return_index=True, return_inverse=True, return_counts=True)
    # A large disc moves all else out of its way, keeping their order, or it would bury its neighbours.
    for cell in np.argsort(-sizes, kind="stable")[: min(_MOST_CLEARED, np.sum(sizes >= _LARGE_DISC))]:
        centre, others = points[first[cell]].copy(), cells != cell
        away = points[others] - centre
        squares = np.maximum((away**2).sum(axis=1, keepdims=True), 1e-12)
        points[others] = centre + away * np.sqrt(1 + 1.5 * gap**2 * sizes[cell] / squares)
    # In the order of the rows, the runs of each model would form a ring.
    order = np.lexsort([np.random.default_rng(0).random(len(points)), cells])
    place = np.empty(len(points))
    place[order] = np.arange(len(points)) - np.searchsorted(cells[order], cells[order])
    angle = place * _GOLDEN_ANGLE
    points = points + gap * np.sqrt(place)[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    low, high = np.minimum(points.min(axis=0), 0), np.maximum(points.max(axis=0), 1)
    return (points - low) / (high - low)


def distinct_rows(vectors: Vectors) -> tuple[Vectors, NDArray[np.intp]]:
    """The distinct vectors in order of appearance, and which of them each row is."""
    seen: dict[bytes, int] = {}
    digests = (sha1(row.tobytes()).digest() for row in vectors)
    rows = np.array([seen.setdefault(digest, len(seen)) for digest in digests], dtype=np.intp)
    return vectors[np.unique(rows, return_index=True)[1]], rows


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
        if len(distinct) >= FEWEST_FOR_UMAP:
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


def _in_unit_square(points: Points) -> Points:
    low, extent = points.min(axis=0), np.ptp(points, axis=0)
    return np.where(extent > 1e-6, (points - low) / np.maximum(extent, 1e-6), 0.5)
