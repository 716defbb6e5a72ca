"""The steps of a corpus as vectors."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from workbench.corpus import Corpus, derived, require_corpus
from workbench.corpus.analyses import Analysis, run_analyses
from workbench.corpus.schema import as_frame
from workbench.meaning.sentences import sentence_table
from workbench.meaning.terms import WIDTH, term_matrix
from workbench.patterns.embedders import embedder_from
from workbench.patterns.signatures import Embedder

Floats = NDArray[np.float32]
_SENTENCES = Analysis("sentences", None, sentence_table, "sentences")
_DIMENSIONS = 64


def step_vectors(corpus: Corpus, *, embedder: str | Embedder | None = None) -> "StepVectors":
    """The vectors of a corpus, which it remembers."""
    embed = embedder_from(embedder or "tfidf")
    return derived(
        require_corpus(corpus),
        ("step vectors", embed),
        lambda: StepVectors(run_analyses(corpus, _SENTENCES)[0], embed),
    )


class StepVectors:
    """The steps that can be searched or taught on: what agents and users said, and the calls.

    Attributes
    ----------
    steps : DataFrame
        ``run_id``, ``step`` and ``kind``, in the order of the corpus.
    """

    def __init__(self, table: pa.Table, embedder: Embedder | None = None) -> None:
        self.steps = as_frame(table.drop_columns("sentences"))
        self.embedder = embedder
        self._lists = table["sentences"].combine_chunks()
        coded = self._lists.flatten().dictionary_encode()
        self._ids = coded.indices.to_numpy()
        self._starts = np.r_[0, np.cumsum(pc.list_value_length(self._lists).to_numpy())]
        self.sentence_terms = term_matrix(coded.dictionary)
        cells = np.ones(len(self._ids), np.float32), self._ids, self._starts
        self.terms = (
            sparse.csr_array(cells, (len(table), len(coded.dictionary))) @ self.sentence_terms
        ).sign()
        self.rarity = 1 + np.log((1 + len(table)) / (1 + np.bincount(self.terms.indices, minlength=WIDTH)))

    @cached_property
    def dense(self) -> Floats:
        """A unit row for each step."""
        from sklearn.preprocessing import normalize
        from sklearn.utils.extmath import randomized_svd

        if self.steps.empty:
            return np.zeros((0, 1), np.float32)
        if self.embedder:
            return normalize(np.asarray(self.embedder(self.texts(range(len(self.steps)))), np.float32))
        weighted = normalize(self.terms.multiply(self.rarity).tocsr()[:, np.unique(self.terms.indices)])
        left, values, _ = randomized_svd(weighted, _DIMENSIONS, n_iter=2, random_state=0)
        return normalize(left * values).astype(np.float32)

    def texts(self, rows: Iterable[int]) -> list[str]:
        """What was read of some steps, a sentence to a line."""
        return ["\n".join(each) for each in self._lists.take(np.fromiter(rows, np.intp)).to_pylist()]

    def rows_of(self, steps: pd.DataFrame) -> NDArray[np.intp]:
        """The row of each ``run_id`` and ``step``, or -1."""
        return self._index.get_indexer(list(zip(steps["run_id"], steps["step"], strict=True)))

    def best(self, of_sentences: NDArray[np.floating]) -> NDArray[np.floating]:
        """For each step, the highest score of its sentences."""
        return np.maximum.reduceat(of_sentences[self._ids], self._starts[:-1])

    def best_sentences(self, rows: ArrayLike, of_sentences: NDArray[np.floating]) -> pa.Array:
        """The sentence that scores highest in each of some steps."""
        scores, sizes = of_sentences[self._ids], np.diff(self._starts)
        places = np.flatnonzero(scores == np.repeat(self.best(of_sentences), sizes))
        return self._lists.flatten().take(places[np.searchsorted(places, self._starts[rows])])

    @cached_property
    def _index(self) -> pd.MultiIndex:
        return pd.MultiIndex.from_frame(self.steps[["run_id", "step"]])
