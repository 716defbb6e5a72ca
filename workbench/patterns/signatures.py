"""A failure signature as a vector: what went wrong in a run, weighted by how near the focus it did."""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from workbench.detectors.observation import NO_STEP
from workbench.patterns.clues import OPEN_ENDED
from workbench.patterns.condition_matrix import ConditionMatrix
from workbench.patterns.embedders import Embedder, embedded, unit_rows
from workbench.patterns.projection import Vectors
from workbench.patterns.wording import name_of

_DIMENSIONS = 32
_WORDED_CONDITIONS = 6


class Signatures:
    """Turns rows of the condition matrix into unit vectors, by TF-IDF or through an embedder of text."""

    def __init__(self, matrix: ConditionMatrix, embedder: Embedder | None) -> None:
        self.matrix = matrix
        self._embedder = embedder
        self._embedded: dict[str, Vectors] = {}
        failures = matrix.of_failures
        rarity = 1 + np.log((1 + len(matrix.failures)) / (1 + (failures > 0).sum(axis=0)))
        # The mechanism outweighs the tool, and the tool the argument or error text.
        depth = np.array([0.6 ** (c.depth - (c.kind in OPEN_ENDED)) for c in matrix.conditions])
        self._weights = scipy.sparse.diags_array(matrix.weight * depth * np.sqrt(rarity))
        whole = self._whole(failures)
        self._axes = np.linalg.eigh(whole.T @ whole)[1][:, ::-1][:, :_DIMENSIONS]

    def of_runs(self, rows: ArrayLike) -> Vectors:
        return self.of(self.matrix.closeness[rows])

    def of(self, closeness: "scipy.sparse.csr_array") -> Vectors:
        parts = [np.zeros((0, self._axes.shape[1]))]
        parts += [
            self._whole(closeness[at : at + 5000]) @ self._axes for at in range(0, closeness.shape[0], 5000)
        ]
        return unit_rows(np.concatenate(parts))

    def shared(self, closeness: "scipy.sparse.csr_array", row: int) -> tuple[int, str | None]:
        """The weightiest condition that a signature shares with a run: its step there, and its name."""
        both = (closeness.multiply(self.matrix.closeness[[row]]) @ self._weights).toarray()[0]
        if not both.any():
            return NO_STEP, None
        rule, index = (self.matrix.conditions[both.argmax()],), self.matrix.index
        return int(index.match([rule])[1][row]), name_of(rule, index.checks)

    def _whole(self, closeness: "scipy.sparse.csr_array") -> Vectors:
        weighted = (closeness @ self._weights).toarray()
        if self._embedder is None or not weighted.size:
            return unit_rows(weighted)
        texts = [self._text(row) for row in weighted]
        if unseen := sorted(set(texts) - self._embedded.keys()):
            vectors = embedded(self._embedder, unseen, like=next(iter(self._embedded.values()), None))
            self._embedded.update(zip(unseen, vectors, strict=True))
        return np.array([self._embedded[text] for text in texts])

    def _text(self, weights: Vectors) -> str:
        heaviest = np.argsort(-weights, kind="stable")[:_WORDED_CONDITIONS]
        conditions = [self.matrix.conditions[column] for column in heaviest if weights[column] > 0]
        checks = self.matrix.index.checks
        return ". ".join(name_of((condition,), checks) for condition in conditions) or "Nothing unusual"
