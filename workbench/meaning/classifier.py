"""A logistic regression over a step's terms that starts from a phrase, and is moved by answers."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import optimize, sparse
from scipy.special import expit

from workbench.meaning.search import phrase_scores
from workbench.meaning.vectors import Floats, Rows, StepVectors, Weights

Flags = NDArray[np.bool_]
FLAGGED = 0.5
MOST_TERMS = 4000
# Random steps stand in as faint negatives: the answers are all about steps that look alike.
_RANDOM_STEPS, _RANDOM_WEIGHT = 300, 0.06
# Prior means and standard deviations, in log odds.
_TERM_SPREAD = 6.0
_PHRASE_MEAN, _PHRASE_SPREAD = 2.0, 2.0
_BIAS_MEAN, _BIAS_SPREAD = -3.0, 3.0
_SHORTFALL_SPREAD = 0.5
# Early predictions say less and less of a later fit, so together they never count as more answers than this.
_SHORTFALL_ANSWERS = 12
_TRIALS = 3


class Classifier(NamedTuple):
    """Its score for a step depends on that step alone, so it means the same in next week's logs."""

    phrase: Weights
    words: Weights
    phrase_weight: float
    bias: float
    sides: tuple[str, ...]
    """Whose steps it applies to: agent, user or both."""

    def scores(self, vectors: StepVectors) -> Floats:
        """The chance for each step, and 0 where it does not apply."""
        of_words, of_phrase = vectors.match_steps(self.words), phrase_scores(vectors, self.phrase)
        return expit(of_words + self.phrase_weight * of_phrase + self.bias) * self.applies(vectors)

    def predict(self, vectors: StepVectors) -> pd.DataFrame:
        scores = self.scores(vectors)[rows := np.flatnonzero(self.applies(vectors))].astype(float)
        return vectors.quoted(rows, self.sentence_scores(vectors), score=scores, present=scores >= FLAGGED)

    def applies(self, vectors: StepVectors) -> Flags:
        return np.where(vectors.is_users, "user" in self.sides, "agent" in self.sides) & ~vectors.is_output

    def sentence_scores(self, vectors: StepVectors) -> Floats:
        return vectors.match(self.words) + self.phrase_weight * vectors.match(self.phrase)


def train(vectors: StepVectors, phrase: Weights, rows: Rows, present: Flags) -> tuple[Classifier, Flags]:
    """The classifier, and which of the later answers were predicted rightly from the earlier ones."""
    sides = np.unique(vectors.is_users[rows[present]])
    others = np.setdiff1d(np.flatnonzero(np.isin(vectors.is_users, sides)), rows)
    others = np.random.default_rng(0).choice(others, min(len(others), _RANDOM_STEPS), replace=False)
    steps = np.r_[others, rows]
    truth = np.r_[np.zeros(len(others)), present]
    weights = np.r_[np.full(len(others), _RANDOM_WEIGHT), np.ones(len(rows))]

    terms = vectors.terms[steps]
    counts = (weights + truth) @ terms
    secret = vectors.secret_terms(np.concatenate([*map(vectors.sentences_in, steps)]))
    columns = np.flatnonzero(counts > 1.5 * _RANDOM_WEIGHT)
    columns = columns[~np.isin(vectors.keys[columns], secret)]
    columns = np.sort(columns[np.argsort(-counts[columns], kind="stable")[:MOST_TERMS]])
    spread = (
        _TERM_SPREAD * (vectors.emphasis * np.sqrt(vectors.rarity / vectors.rarity.max(initial=1)))[columns]
    )
    of_phrase = phrase_scores(vectors, phrase)[steps]
    scaled = sparse.diags_array(1 / vectors.lengths[steps]) @ terms[:, columns] @ sparse.diags_array(spread)
    rest = np.column_stack([_PHRASE_SPREAD * of_phrase, np.full(len(steps), _BIAS_SPREAD)])
    features, prior = sparse.hstack([scaled, rest], format="csr"), _PHRASE_MEAN * of_phrase + _BIAS_MEAN

    # Refitting after every answer would be slow, so answers are predicted a few at a time.
    cuts = np.geomspace(present.argmax() + 1, len(rows), _TRIALS + 1).round().astype(int)
    found, right, foreseen = np.zeros(features.shape[1]), [np.zeros(0, bool)], np.zeros(0)
    for known, end in pairwise(np.unique(cuts) + len(others)):
        found = _most_likely(features[:known], prior[:known], truth[:known], weights[:known], found)
        odds = features[known:end] @ found + prior[known:end]
        right.append((odds + _shortfall(foreseen, truth[:known]) >= 0) == truth[known:end])
        foreseen = np.r_[foreseen, odds]
    found = _most_likely(features, prior, truth, weights, found)
    classifier = Classifier(
        phrase,
        Weights(vectors.keys[columns], found[:-2] * spread).rounded(),
        round(float(_PHRASE_MEAN + _PHRASE_SPREAD * found[-2]), 4),
        round(float(_BIAS_MEAN + _BIAS_SPREAD * found[-1] + _shortfall(foreseen, truth)), 4),
        tuple("user" if each else "agent" for each in sides),
    )
    return classifier, np.concatenate(right)


def _shortfall(odds: Floats, truth: Floats) -> float:
    """By how much the log odds of the last answers were too low, before they were learnt from.

    A fit to a few answers scores those far above other steps that are just as good, and so flags too few.
    """
    spread = sparse.csr_array(np.full((len(odds), 1), _SHORTFALL_SPREAD))
    weights = np.full(len(odds), _SHORTFALL_ANSWERS / max(len(odds), _SHORTFALL_ANSWERS))
    found = _most_likely(spread, odds, truth[len(truth) - len(odds) :], weights, np.zeros(1))
    return _SHORTFALL_SPREAD * float(found[0])


def _most_likely(
    features: sparse.csr_array, prior: Floats, truth: Floats, weights: Floats, start: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Coefficients under a standard normal prior. scikit-learn's regression takes no offset."""
    transposed = features.T

    def loss(coefficients: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        odds = features @ coefficients + prior
        misfit = weights @ (np.logaddexp(0, odds) - truth * odds)
        slope = transposed @ (weights * (expit(odds) - truth))
        return misfit + coefficients @ coefficients / 2, slope + coefficients

    return optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-4, "maxcor": 5}).x
