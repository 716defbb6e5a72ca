"""Logistic regression on clues, with chances calibrated on tasks that it was not fitted on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, special
from sklearn.linear_model import LogisticRegression

from workbench.localizer.scorer import Floats
from workbench.patterns.clues import Clue

Flags = NDArray[np.bool_]
Codes = NDArray[np.intp]
FEWEST_TASKS = 3
"""What fewer tasks show is about those tasks, and not about failing."""
_FOLDS = 5
_MOST_CLUES = 50_000
# Each group of clues is scaled to this length in the average run, so that thousands of words do not
# drown a few findings. Chosen by cross-validation on the design tasks; see docs/accuracy.md.
_GROUPS = (
    (("pair",), 1.4),
    (("term",), 1.0),
    (("finding", "cause", "ending", "oddity", "habit", "stop"), 0.8),
    (("size",), 0.7),
    (("phrase", "word"), 0.4),
    (("argument", "value", "field"), 0.4),
    (("call", "action", "change"), 0.3),
)
_GROUP_OF = {kind: number for number, (kinds, _) in enumerate(_GROUPS) for kind in kinds}
_BY_RARITY = (_GROUP_OF["pair"], _GROUP_OF["term"])
# A slope above zero keeps the order of runs, where chances stay at the base rate.
_LEAST_SLOPE = 0.01


class Calibration(NamedTuple):
    """Log odds of failure as a line in a run's score and its dissent from other trials."""

    intercept: float
    score: float
    dissent: float

    def log_odds(self, score: Floats | float, dissent: Floats | float) -> Floats:
        return np.asarray(self.intercept + self.score * score + self.dissent * dissent)


@dataclass
class Regression:
    """A weight for each clue, and what their sum means for a run alone and for one among trials."""

    alone: Calibration
    among_trials: Calibration | None
    clues: list[tuple[Clue, float]]

    @cached_property
    def weights(self) -> dict[Clue, float]:
        return dict(self.clues)

    def calibration(self, has_trials: bool) -> Calibration:
        return self.among_trials if has_trials and self.among_trials else self.alone


class TrainingRows:
    """Graded runs as rows of clues. A run may have several rows, each for some of its first steps."""

    def __init__(self) -> None:
        self.columns: dict[Clue, int] = {}
        self._rows: list[NDArray[np.int32]] = []
        self._facts: list[tuple[float, ...]] = []

    def add(self, clues: Iterable[Clue], facts: Sequence[float]) -> None:
        """``facts`` are those of :class:`RowFacts`, in order."""
        numbers = [self.columns.setdefault(clue, len(self.columns)) for clue in clues]
        self._rows.append(np.array(numbers, np.int32))
        self._facts.append(tuple(facts))

    @property
    def facts(self) -> "RowFacts":
        failed, task, dissent, upto, length = np.reshape(self._facts, (-1, len(RowFacts._fields))).T
        return RowFacts(failed.astype(bool), task.astype(np.intp), dissent, upto, length)

    @property
    def matrix(self) -> sparse.csr_array:
        ends = np.cumsum([0, *map(len, self._rows)])
        return sparse.csr_array((np.ones(ends[-1]), np.concatenate(self._rows), ends))


class RowFacts(NamedTuple):
    """What is known of each row beside its clues. NaN is for no other trials, and for the whole run."""

    failed: Flags
    task: Codes
    dissent: Floats
    upto: Floats
    length: Floats


class Fitted(NamedTuple):
    """A regression, and each row's chance of failure by one that did not see its task."""

    regression: Regression
    alone: Floats
    among_trials: Floats


def can_learn(failed: Flags, task: Codes) -> bool:
    return all(len(set(task[side])) >= FEWEST_TASKS for side in (failed, ~failed))


def fit_regression(examples: TrainingRows, seed: int) -> Fitted:
    matrix, (failed, task, dissent, *_) = examples.matrix, examples.facts
    groups = np.array([_GROUP_OF[clue.kind] for clue in examples.columns], int)
    folds = task_folds(failed, task, seed)
    scores = np.zeros(len(failed))
    for held in folds:
        weights, offset = _weights(matrix[~held], groups, failed[~held], task[~held])
        scores[held] = matrix[held] @ weights + offset
    weights, offset = _weights(matrix, groups, failed, task)

    def calibrated(rows: Flags, levels: Floats) -> tuple[Calibration, Floats]:
        chances = np.full(len(failed), np.nan)
        for held in folds:
            line = _calibration(scores[rows & ~held], levels[rows & ~held], failed[rows & ~held])
            chances[rows & held] = special.expit(line.log_odds(scores, levels))[rows & held]
        line = _calibration(scores[rows], levels[rows], failed[rows])
        return line._replace(intercept=line.intercept + line.score * offset), chances

    alone, alone_chances = calibrated(np.ones(len(failed), bool), np.zeros(len(failed)))
    among, among_chances = None, np.full(len(failed), np.nan)
    if can_learn(failed[has_trials := ~np.isnan(dissent)], task[has_trials]):
        among, among_chances = calibrated(has_trials, np.nan_to_num(dissent))
    named = [pair for pair in zip(examples.columns, weights.round(7).tolist(), strict=True) if pair[1]]
    return Fitted(Regression(alone, among, named), alone_chances, among_chances)


def task_folds(failed: Flags, task: Codes, seed: int) -> list[Flags]:
    """Deal whole tasks to the folds in order of their failure rates, so that each fold has a like share."""
    rows = np.unique(task, return_inverse=True)[1]
    rates = np.bincount(rows, failed) / np.bincount(rows)
    order = np.lexsort((np.random.default_rng(seed).random(len(rates)), rates))
    fold = np.argsort(order)[rows] % _FOLDS
    return [fold == number for number in np.unique(fold)]


def _weights(matrix: sparse.csr_array, groups: Codes, failed: Flags, task: Codes) -> tuple[Floats, float]:
    """The weight of each column, and the intercept. Both verdicts weigh alike until calibration."""
    by_task = sparse.csr_array((np.ones(len(task)), (task, np.arange(len(task))))) @ matrix
    tasks = np.bincount(by_task.indices, minlength=len(groups))
    least = np.sort(tasks)[:-_MOST_CLUES].max(initial=FEWEST_TASKS - 1) + 1
    kept = np.flatnonzero((tasks >= least) & (matrix.sum(axis=0) < len(failed)))
    weights = np.zeros(len(groups))
    if not len(kept) or failed.all() or not failed.any():
        return weights, 0.0
    matrix, groups = matrix[:, kept], groups[kept]
    share = matrix.mean(axis=0)
    scale = np.where(np.isin(groups, _BY_RARITY), 1 - np.log(share), 1)
    lengths = np.sqrt(np.bincount(groups, share * scale**2, len(_GROUPS)))
    scale *= np.array([length for _, length in _GROUPS])[groups] / lengths[groups]
    model = LogisticRegression(class_weight="balanced", max_iter=1000)
    model.fit(matrix @ sparse.diags_array(scale), failed)
    weights[kept] = model.coef_[0] * scale
    return weights, float(model.intercept_[0])


def _calibration(scores: Floats, dissent: Floats, failed: Flags) -> Calibration:
    """Platt scaling. The slopes cannot turn negative, which a model of noise would make them."""
    inputs = np.column_stack([np.ones(len(scores)), scores, dissent])
    prior, precision = np.array([0, 1, 0]), np.array([0.05, 0.25, 0.25])

    def loss(line: Floats) -> tuple[float, Floats]:
        odds, pull = inputs @ line, precision * (line - prior)
        value = np.sum(np.logaddexp(0, odds) - failed * odds) + pull @ (line - prior) / 2
        return value, inputs.T @ (special.expit(odds) - failed) + pull

    bounds = [(None, None), (_LEAST_SLOPE, None), (0, None)]
    return Calibration(*optimize.minimize(loss, prior, jac=True, bounds=bounds).x.tolist())
