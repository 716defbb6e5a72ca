"""Clustering proposes: every cluster of signatures, at every granularity, is distilled into rules."""

from collections import defaultdict

import numpy as np
import scipy
from numpy.typing import NDArray

from workbench.patterns.candidates import Sample
from workbench.patterns.priors import background
from workbench.patterns.projection import Vectors, distinct_rows

_LEAVES = 300
_FIT_NEEDED = 0.45


def proposed_rules(sample: Sample, vectors: Vectors, *, seed: int) -> list[int]:
    """The columns of the conditions that best pick out some cluster of the failures' signatures."""
    matrix, failing, passing = sample.matrix, sample.failing, sample.passing
    if not failing.size or len(failing) < 2:
        return []
    met = (failing > 0).astype(np.float32)
    clusters = _clusters(vectors, seed)
    sizes, inside = clusters.sum(axis=1, keepdims=True), clusters @ met
    fit = 2 * inside / (sizes + met.sum(axis=0))
    severity = np.array([prior.severity for prior in matrix.priors])
    share = met.mean(axis=0)
    rate = background(share, sample.in_passes, len(passing), severity)
    telling = np.array([prior.trust for prior in matrix.priors]) * share / (share + rate + 1e-9)
    merit = fit * telling * np.sqrt((clusters @ failing) / np.maximum(inside, 1))
    merit[fit < _FIT_NEEDED] = 0
    # Each source offers its own account of a cluster: the best at each depth, from mechanism to wording.
    accounts = defaultdict(list)
    for column, (prior, condition) in enumerate(zip(matrix.priors, matrix.conditions, strict=True)):
        accounts[prior.source, condition.depth].append(column)
    rules: set[int] = set()
    for columns in map(np.array, accounts.values()):
        offered = merit[:, columns]
        rules.update(columns[offered.argmax(axis=1)[offered.any(axis=1)]].tolist())
    # A fault that passes share weighs too little to shape a cluster, but may be all that some runs show.
    general = enumerate(zip(matrix.priors, matrix.conditions, strict=True))
    rules.update(column for column, (prior, each) in general if prior.severity and not each.depth)
    return sorted(rules)


def _clusters(vectors: Vectors, seed: int) -> NDArray[np.float32]:
    """Which runs are under each node of a Ward tree: a row per node, a column per run."""
    leaves, leaf_of = distinct_rows(vectors)
    if len(leaves) > _LEAVES:
        from sklearn.cluster import MiniBatchKMeans  # Slow to import, and a small corpus does without it.

        means = MiniBatchKMeans(_LEAVES // 2, n_init=1, init="random", max_iter=5, random_state=seed).fit(
            vectors
        )
        leaves, leaf_of = means.cluster_centers_, means.labels_
    nodes = np.zeros((2 * len(leaves) - 1, len(vectors)), dtype=np.float32)
    nodes[leaf_of, np.arange(len(vectors))] = 1
    if len(leaves) > 1:
        tree = scipy.cluster.hierarchy.ward(scipy.spatial.distance.pdist(leaves))
        for node, (left, right) in enumerate(tree[:, :2].astype(int), start=len(leaves)):
            nodes[node] = nodes[left] + nodes[right]
    return nodes[nodes.sum(axis=1) >= max(2, len(vectors) / 200)]
