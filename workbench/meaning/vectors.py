"""The steps of a corpus as vectors of terms, and as dense vectors for the atlas."""

import warnings
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy
from numpy.typing import ArrayLike, NDArray

from workbench.corpus import Corpus, derived, require_corpus
from workbench.corpus.analyses import read_or_compute
from workbench.corpus.corpus import at_rows, memos_of
from workbench.corpus.schema import as_frame
from workbench.corpus.store.parts import ranges
from workbench.errors import WorkbenchWarning
from workbench.intervals import task_codes
from workbench.meaning.sentences import sentence_table
from workbench.meaning.terms import Keys, is_concept, terms_of
from workbench.patterns.embedders import Embedder, embedded, embedder_from, unit_rows
from workbench.redaction.secrets import find_secrets, redact_secrets

T = TypeVar("T")
Floats = NDArray[Any]
Rows = NDArray[np.intp]
Keep = Callable[[str, Callable[[], pa.Table]], pa.Table]
"""Gives the table of that name from the store, or else computes it and keeps it there."""
MOST_STEPS = 300_000
CONCEPT_WEIGHT = 3.0
"""A concept counts as this many words."""
_SHORT = 30.0
"""Added to a sentence's squared length, or one of two words would match best."""
_AXES, _RANDOM_AXES = 96, 32
_FITTED_STEPS = 6000
_STEPS_AT_ONCE = 20_000
_RECENT = 16


class Weights(NamedTuple):
    """A number for each of some terms, which means the same in any corpus."""

    terms: Keys
    values: Floats

    def rounded(self) -> "Weights":
        """As they are saved, so that a loaded behaviour gives the same scores."""
        return self._replace(values=self.values.astype(float).round(4).astype(np.float32))


def step_vectors(corpus: Corpus, *, embedder: str | Embedder | None = None) -> "StepVectors":
    """The vectors of a corpus, which it remembers and keeps with its store."""
    embed = embedder_from("tfidf" if embedder is None else embedder)

    def keep(name: str, compute: Callable[[], pa.Table]) -> pa.Table:
        is_own = embed is not None and name not in ("sentences", "terms")
        options = None if is_own and callable(embedder) else f"{MOST_STEPS} {embedder if is_own else ''}"
        return read_or_compute(corpus, name, options, compute)

    def compute() -> StepVectors:
        covered = _within_limit(corpus)
        return StepVectors(covered.runs, keep("sentences", partial(_sentences, covered)), embed, keep)

    return derived(require_corpus(corpus), ("step vectors", embed), compute)


def batch_vectors(batch: Corpus) -> "StepVectors":
    """The vectors of every step of one of ``corpus.batches()``. They are not kept with a store."""
    known = memos_of(batch).get(("step vectors", None))
    if known is not None and len(known.runs) == len(batch):
        return known
    return derived(batch, "batch vectors", lambda: StepVectors(batch.runs, sentence_table(batch)))


class StepVectors:
    """The steps that can be searched or taught on: what agents and users said, and the calls.

    Attributes
    ----------
    runs : DataFrame
        The runs that are covered, which are all of them up to ``MOST_STEPS`` steps.
    steps : DataFrame
        ``run_id``, ``step`` and ``kind``, in the order of the corpus.
    is_output : array
        The steps that a terminal wrote. They can be searched, but are nobody's behaviour.
    keys : array
        The term of each column of ``sentence_terms`` (a row per distinct sentence) and ``terms`` (per step).
    """

    def __init__(
        self,
        runs: pd.DataFrame,
        table: pa.Table,
        embedder: Embedder | None = None,
        keep: Keep = lambda name, compute: compute(),
    ) -> None:
        self.runs, self.embedder, self._keep = runs, embedder, keep
        self._recent: dict[Hashable, Any] = {}
        self._run_ids = pd.Index(runs["run_id"].tolist(), dtype=object)
        owners = self._run_ids.get_indexer(table["run_id"].to_pylist())
        table = table.take(order := np.argsort(owners, kind="stable"))
        self.steps, self.owners = as_frame(table.select(["run_id", "step", "kind"])), owners[order]
        self.is_users = (self.steps["kind"] == "user").to_numpy(bool)
        self.is_output = table["is_output"].to_numpy()
        self._places = pd.Index(self.owners << 32 | table["step"].to_numpy())
        lists = table["sentences"].combine_chunks()
        coded = lists.flatten().dictionary_encode()
        self.sentences, self._ids = coded.dictionary, coded.indices.to_numpy()
        self._starts = _starts_of(lists)

        listed = keep("terms", lambda: pa.table({"terms": terms_of(self.sentences)}))[
            "terms"
        ].combine_chunks()
        columns, self.keys = pd.factorize(listed.flatten().to_numpy(), sort=True)
        self.sentence_terms = _ones(columns, _starts_of(listed), len(self.keys))
        self._holds = _ones(self._ids.copy(), self._starts.copy(), len(self.sentences))
        self.terms = self._holds @ self.sentence_terms
        self.terms.data[:] = 1
        self.is_concept = is_concept(self.keys)
        steps_with = np.bincount(self.terms.indices, minlength=len(self.keys))
        self.rarity = (1 + np.log((1 + len(table)) / (1 + steps_with))).astype(np.float32)
        self.emphasis = np.where(self.is_concept, CONCEPT_WEIGHT, 1).astype(np.float32)
        # Lengths leave rarity out, so that a step's score does not depend on the other steps.
        self.lengths = np.sqrt(self.terms @ self.emphasis**2 + _SHORT)
        self._sentence_lengths = np.sqrt(self.sentence_terms @ self.emphasis**2 + _SHORT)

    @property
    def dense(self) -> Floats:
        """A unit row for each step. With no embedder they are not remembered: the atlas keeps its own."""
        if self.steps.empty:
            return np.zeros((0, 1), np.float32)
        if self.embedder:
            return self.recall("dense", lambda: unit_rows(self._holds @ self.embeddings))
        return self._kept_matrix("dense", self._reduced)

    @cached_property
    def embeddings(self) -> Floats:
        """The embedder's unit vector of each sentence."""
        embedder = self.embedder
        assert embedder is not None
        return self._kept_matrix("embeddings", lambda: embedded(embedder, self.sentences.to_pylist()))

    @cached_property
    def is_template(self) -> NDArray[np.bool_]:
        """The sentences with which a user opens many of the runs: a system prompt in all but name."""
        opening = self._holds[np.flatnonzero((np.diff(self.owners, prepend=-1) > 0) & self.is_users)]
        return opening.sign().sum(axis=0) >= max(3, len(self.runs) / 4)

    def secret_terms(self, sentences: Rows) -> Keys:
        """The terms that redaction would remove. Even the hash of a weak password gives it away."""
        texts = self.sentences.take(np.unique(sentences)).to_pylist()
        if not find_secrets("\0".join(texts)):
            return self.keys[:0]
        before, after = (
            terms_of(each).flatten().to_numpy() for each in (texts, [*map(redact_secrets, texts)])
        )
        return np.setdiff1d(before, after)

    def texts(self, rows: Iterable[int]) -> list[str]:
        """What was read of some steps, a sentence to a line."""
        return ["\n".join(self.sentences.take(self.sentences_in(row)).to_pylist()) for row in rows]

    def sentences_in(self, row: int) -> NDArray[np.int32]:
        return self._ids[self._starts[row] : self._starts[row + 1]]

    def rows_of(self, steps: pd.DataFrame) -> Rows:
        """The row of each ``run_id`` and ``step``, or -1."""
        owners = self._run_ids.get_indexer(steps["run_id"].tolist())
        return self._places.get_indexer(owners << 32 | steps["step"].to_numpy(np.int64))

    def column_values(self, weights: Weights) -> Floats:
        """A value for each column. Terms that no step has are left out."""
        values, columns = np.zeros(len(self.keys), np.float32), np.searchsorted(self.keys, weights.terms)
        is_known = np.searchsorted(self.keys, weights.terms, "right") > columns
        values[columns[is_known]] = weights.values[is_known]
        return values

    def match(self, weights: Weights) -> Floats:
        """A score for each sentence."""
        return self.recall(
            ("sentences", *map(bytes, weights)),
            lambda: self.sentence_terms @ self.column_values(weights) / self._sentence_lengths,
        )

    def match_steps(self, weights: Weights) -> Floats:
        """A score for each step as a whole."""
        return self.recall(
            ("steps", *map(bytes, weights)), lambda: self.terms @ self.column_values(weights) / self.lengths
        )

    def recall(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something unless that was done lately: fitting, asking and counting repeat each other."""
        value = self._recent[key] = self._recent.pop(key) if key in self._recent else compute()
        if len(self._recent) > _RECENT:
            del self._recent[next(iter(self._recent))]
        return value

    def best(self, of_sentences: Floats) -> Floats:
        """For each step, the highest score of its sentences."""
        return np.maximum.reduceat(of_sentences[self._ids], self._starts[:-1])

    def best_sentences(self, rows: Rows, of_sentences: Floats) -> NDArray[np.int32]:
        """The sentence that scores highest in each of some steps."""
        sizes = np.diff(self._starts)[rows]
        ids, starts = self._ids[ranges(self._starts[rows], sizes)], np.cumsum(sizes) - sizes
        scores = of_sentences[ids]
        places = np.flatnonzero(scores == np.repeat(np.maximum.reduceat(scores, starts), sizes))
        return ids[places[np.searchsorted(places, starts)]]

    def quoted(self, rows: Rows, of_sentences: Floats, **columns: ArrayLike) -> pd.DataFrame:
        """``run_id``, ``step`` and ``columns`` of some steps, with the ``sentence`` that scores highest."""
        best = self.sentences.take(self.best_sentences(rows, of_sentences))
        steps = self.steps.iloc[rows][["run_id", "step"]].reset_index(drop=True)
        return steps.assign(**columns, sentence=pd.arrays.ArrowExtensionArray(best))

    def _reduced(self) -> Floats:
        """Latent semantic analysis of the terms that several tasks share."""
        from sklearn.preprocessing import normalize
        from sklearn.utils.extmath import randomized_svd

        tasks, rows = task_codes(self.runs)[self.owners], np.arange(len(self.steps))
        owns = _ones(tasks, np.arange(len(rows) + 1, dtype=np.int32), tasks.max() + 1).T.tocsr()
        tasks_with = np.bincount((owns @ self.terms).indices, minlength=len(self.keys))
        fewest = 1 if tasks.max() < 5 else np.clip(tasks.max() / 25, 2, 3 + len(rows) / 5000)
        shared = np.flatnonzero(tasks_with >= fewest)
        is_call = (self.steps["kind"] == "tool").to_numpy(np.float32)
        weights = scipy.sparse.diags_array((self.rarity * self.emphasis)[shared])

        def weighted(some: Rows) -> "scipy.sparse.csr_array":
            # What a call does is mostly in its tool's name, which is its first sentence.
            names = (
                scipy.sparse.diags_array(is_call[some]) @ self.sentence_terms[self._ids[self._starts[some]]]
            )
            # The constant column places the steps that share nothing together.
            columns = [(self.terms[some] + names)[:, shared] @ weights, np.ones((len(some), 1), np.float32)]
            return normalize(scipy.sparse.hstack(columns, format="csr"))

        random = np.random.default_rng(0)
        fitted = weighted(random.permutation(rows)[:_FITTED_STEPS])
        axes = randomized_svd(fitted, _AXES, n_iter=2, random_state=0)[2].T
        # The main axes miss what is rare. Random ones, across them, keep it apart.
        others = random.standard_normal((len(axes), _RANDOM_AXES), np.float32) / _RANDOM_AXES**0.5
        axes = np.hstack([axes, (others - axes @ (axes.T @ others)) / 2])
        dense = np.empty((len(rows), axes.shape[1]), np.float32)
        for some in np.array_split(rows, len(rows) // _STEPS_AT_ONCE + 1):
            dense[some] = unit_rows(weighted(some) @ axes)
        return dense

    def _kept_matrix(self, name: str, compute: Callable[[], Floats]) -> Floats:
        def as_table() -> pa.Table:
            matrix = compute()
            return pa.table({"row": pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])})

        rows = self._keep(name, as_table)["row"].combine_chunks()
        return rows.flatten().to_numpy().reshape(len(rows), -1)


def _within_limit(corpus: Corpus) -> Corpus:
    """The corpus, or a sample of its runs that stays much the same as it grows."""
    sizes = corpus.runs["n_steps"].to_numpy(np.int64)
    if sizes.sum() <= MOST_STEPS:
        return corpus
    order = np.argsort(pd.util.hash_array(corpus.runs["run_id"].to_numpy(object)), kind="stable")
    chosen = np.sort(order[np.cumsum(sizes[order]) - sizes[order] < MOST_STEPS])
    warnings.warn(
        f"Search by meaning, the atlas and teaching cover {MOST_STEPS:,} steps: here {len(chosen):,} of "
        f"{len(sizes):,} runs, drawn at random. Choose others with corpus.filter(). Findings cover all.",
        WorkbenchWarning,
        stacklevel=2,
    )
    return at_rows(corpus, chosen)


def _sentences(corpus: Corpus) -> pa.Table:
    return pa.concat_tables(map(sentence_table, list(corpus.batches()) or [corpus]))


def _starts_of(lists: pa.Array) -> NDArray[np.int32]:
    return np.r_[0, np.cumsum(pc.list_value_length(lists).to_numpy())].astype(np.int32)


def _ones(columns: NDArray[np.integer], starts: NDArray[np.int32], width: int) -> "scipy.sparse.csr_array":
    cells = np.ones(len(columns), np.float32), columns.astype(np.int32), starts
    return scipy.sparse.csr_array(cells, shape=(len(starts) - 1, width))
