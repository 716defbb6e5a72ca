"""The process that runs UMAP: vectors on standard input, points on standard output.

It is run by path and imports nothing from the package. See ``umap_job.UmapJob``.
"""

import os
import sys
import threading
import warnings

import numpy as np
from numpy.typing import NDArray

LANDMARKS = 4000
_NEIGHBOURS = 15


def layout(vectors: NDArray[np.float32], seed: int, min_dist: float) -> NDArray[np.float64]:
    """Lay out up to ``LANDMARKS`` vectors, and put each of the rest among its nearest landmarks."""
    from sklearn.neighbors import NearestNeighbors
    from umap import UMAP

    chosen = np.random.default_rng(seed).permutation(len(vectors))[:LANDMARKS]
    index = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(chosen) - 1)).fit(vectors[chosen])
    distances, neighbours = index.kneighbors(vectors[chosen])
    # Given its neighbours, UMAP never compiles its own search, which is most of a first fit.
    placed = UMAP(
        n_neighbors=index.n_neighbors,
        precomputed_knn=(neighbours, distances.astype(np.float32)),
        init="pca",
        min_dist=min_dist,
        n_epochs=200,
        random_state=seed,
    ).fit_transform(vectors[chosen])
    distances, neighbours = index.kneighbors(vectors, n_neighbors=3)
    pull = 1 / (distances + 1e-3) ** 2
    points = (placed[neighbours] * pull[..., None]).sum(axis=1) / pull.sum(axis=1, keepdims=True)
    # Neighbours on different islands would leave a point at sea.
    nearest = placed[neighbours[:, 0]]
    points = nearest + (points - nearest).clip(-min_dist, min_dist)
    points[chosen] = placed
    return points


def _exit_with_parent() -> None:
    """The parent holds standard input open, so it closes however the parent ends."""
    os.read(0, 1)
    os._exit(1)


def main() -> None:
    if hasattr(os, "nice"):
        os.nice(15)
    warnings.simplefilter("ignore")
    (rows, columns, seed), min_dist = map(int, sys.argv[1:4]), float(sys.argv[4])
    vectors = np.frombuffer(sys.stdin.buffer.read(4 * rows * columns), np.float32).reshape(rows, columns)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    sys.stdout.buffer.write(layout(vectors, seed, min_dist).astype(np.float64).tobytes())


if __name__ == "__main__":
    main()
