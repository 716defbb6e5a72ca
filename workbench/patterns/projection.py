"""Vectors as points in the unit square, by PCA or from a layout that is given."""

from hashlib import sha1

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Points = NDArray[np.float64]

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


def _in_unit_square(points: Points) -> Points:
    low, extent = points.min(axis=0), np.ptp(points, axis=0)
    return np.where(extent > 1e-6, (points - low) / np.maximum(extent, 1e-6), 0.5)
