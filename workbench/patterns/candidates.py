"""A proposed rule, with what a sample of runs says of it. Sets of runs are integers used as bit masks."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log, sqrt

import numpy as np
from numpy.typing import NDArray

from workbench.detectors.observation import Tag
from workbench.patterns.condition_matrix import ConditionMatrix
from workbench.patterns.index import Mask
from workbench.patterns.priors import AGAINST_KEY, AGAINST_TRIALS, CONTEXT, LIFT_NEEDED, Numbers, background

# Among differences, a wrong call comes before a needless one, and both before what was left undone.
_DIFFERENCES = (Tag.ARGUMENT, Tag.WRONG_CHANGE, Tag.MISSING_CHANGE)
# These are symptoms. However rare in passes, they give way to a cause, and are not worth narrowing.
_RAREST_BY_TIER = {AGAINST_KEY: 0.035, AGAINST_TRIALS: 0.05, CONTEXT: 0.055}
# Unrelated errors all fail and go unrecovered, so those findings give way to rules that say which it was.
_VAGUENESS = 2.5


@dataclass(frozen=True)
class Sample:
    """Some of the fitted runs, as rows of ``ConditionMatrix.closeness``."""

    matrix: ConditionMatrix
    rows: NDArray[np.intp]
    """The failures, by their place in the corpus."""
    failing: Numbers
    passing: Numbers
    in_passes: Numbers
    """How many passing runs meet each condition, weighted to the failures' mix of domains."""
    unexplained: Mask
    """The failures that no known pattern has claimed."""

    def steps(self, rule: "Candidate") -> NDArray[np.float64]:
        """Where each failure meets a rule, or NaN."""
        return np.where(self.failing[:, rule.column], self.matrix.steps(rule.column)[self.rows], np.nan)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A rule of one condition."""

    column: int
    runs: int
    tier: int
    source: str
    severity: float
    depth: int
    rate: float
    """Its chance in a passing run."""
    trust: float
    cost: float
    rank: tuple[float, ...]

    @property
    def size(self) -> int:
        return self.runs.bit_count()


def bits(mask: Mask) -> int:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def candidates_of(sample: Sample, proposals: Sequence[int], fewest: int) -> list[Candidate]:
    """The proposals that recur across tasks. Of those that say the same of the same runs, the strongest."""
    tasks = sample.matrix.index.tasks[sample.rows]
    n_tasks = len(set(tasks.tolist()))
    # Most proposals are neither faults nor commoner among failures, and this finds them all at once.
    priors, shares = sample.matrix.priors, (sample.failing > 0).mean(axis=0)
    telling = shares * len(sample.passing) > 1.5 * (sample.in_passes + 0.5)
    proposals = [each for each in proposals if telling[each] or priors[each].severity]
    measured = [rule for column in proposals if (rule := _measured(sample, column, tasks, n_tasks, fewest))]
    best: dict[tuple[str, int, int], Candidate] = {}
    for rule in sorted(measured, key=lambda c: c.cost + c.trust * c.size * log(c.rate)):
        best.setdefault((rule.source, rule.tier, rule.runs), rule)
    wordings = [
        rule
        for rule in best.values()
        if rule.source in ("errors", "phrase") and not sample.matrix.conditions[rule.column].is_vague
    ]
    return [rule for rule in best.values() if rule.source != "word" or not _said_better(rule, wordings)]


def _said_better(word: Candidate, wordings: Sequence[Candidate]) -> bool:
    """Whether a whole wording picks out nearly the same runs as one word, which makes a worse name."""
    return any((each.runs & word.runs).bit_count() >= 0.85 * max(each.size, word.size) for each in wordings)


def _measured(
    sample: Sample, column: int, tasks: NDArray[np.intp], n_tasks: int, fewest: int
) -> Candidate | None:
    prior, condition = sample.matrix.priors[column], sample.matrix.conditions[column]
    met = sample.failing[:, column] > 0
    size, spanned = int(met.sum()), len(set(tasks[met].tolist()))
    if size < fewest or spanned < min(prior.fewest_tasks, (n_tasks + 2) // 3):
        return None
    in_passes, share = float(sample.in_passes[column]), size / len(met)
    lift = 0 if condition.absent else LIFT_NEEDED.get(prior.source, 0)
    if in_passes * lift > share * len(sample.passing):
        return None
    rate = float(background(share, in_passes, len(sample.passing), prior.severity))
    # Trials of one task fail alike, so they are not independent evidence.
    repeats = sqrt(max(1, (size / spanned) / max(1, len(met) / n_tasks / 4)))
    if condition.is_vague:
        rate = min(1, rate * _VAGUENESS)
    rate = max(rate, _RAREST_BY_TIER.get(prior.tier, 0))
    within = log(rate)
    if prior.tier in (AGAINST_KEY, AGAINST_TRIALS):
        within = next((n for n, tag in enumerate(_DIFFERENCES) if condition.has(tag)), 10 - prior.severity)
    return Candidate(
        column,
        runs=bits(met),
        tier=prior.tier,
        source=prior.source,
        severity=prior.severity,
        depth=condition.depth,
        rate=rate,
        trust=sqrt(prior.trust) * (float(sample.failing[met, column].mean()) / 0.8) ** 0.2,
        cost=prior.cost * repeats,
        rank=(prior.tier, within, size, column),
    )
