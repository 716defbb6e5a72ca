"""Choosing among the proposed rules the set that best explains the failures.

Each failure goes to the first chosen rule that it matches. A rule earns, for each of its runs, the log
of how much likelier that run is as a failure of this kind than as a passing run, and pays a fixed
cost. Splitting a pattern pays only if the parts also differ in evidence from another source, which is
what sets the granularity. Sets of runs are integers used as bit masks.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import log, sqrt

import numpy as np
from numpy.typing import NDArray

from workbench.patterns.traits import AGAINST_KEY, AGAINST_TRIALS, CAUSE, CONTEXT, Numbers, Traits, background

MOST_PATTERNS = 12
_SUPPORT_WEIGHT = 0.5
_SUPPORT_SHARE = 0.75
_CANDIDATES = 70
# What was done wrong is more telling than what was left undone as a result.
_OMISSIONS = ("missing_", "skipped_", "wrong_answer")


@dataclass(frozen=True, eq=False)
class Candidate:
    """A proposed rule with what the runs say of it."""

    columns: tuple[int, ...]
    runs: int
    tier: int
    source: str
    severity: float
    rate: float
    """Its chance in a passing run."""
    trust: float
    cost: float
    rank: tuple[float, ...]


def bits(mask: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


class Selection:
    """A search over sets of rules, for one sample of failures and passes."""

    def __init__(
        self, traits: Traits, failing: Numbers, passing: Numbers, tasks: NDArray[np.intp], granularity: float
    ) -> None:
        self._traits, self._failing, self._passing, self._tasks = traits, failing, passing > 0, tasks
        self._n = len(failing)
        self._n_tasks = len(np.unique(tasks))
        self._granularity = granularity
        # More runs make everything significant, but nobody wants more patterns for it.
        self._scale = max(1.0, self._n / 150) ** 0.85 * min(1.0, sqrt(self._n / 40)) / granularity
        self._fewest = max(2 if self._n < 30 else 3, round(self._n * 0.015 / granularity))
        self._scores: dict[tuple[Candidate, int], float] = {}
        self._support: list[Candidate] = []

    def choose(self, proposals: Sequence[tuple[int, ...]]) -> list[Candidate]:
        """The chosen rules, in the order in which they claim runs."""
        candidates = _distinct([c for columns in proposals if (c := self._candidate(columns))])
        telling = [c for c in candidates if c.runs.bit_count() / self._n > 1.25 * c.rate]
        telling = sorted(telling, key=lambda c: -self._own(c, c.runs.bit_count()))[:_CANDIDATES]
        self._support = [c for c in telling if len(c.columns) == 1 and c.tier != CONTEXT and self._general(c)]
        chosen = self._search(telling)
        return chosen + self._for_the_rest(chosen, candidates)

    def _search(self, candidates: list[Candidate]) -> list[Candidate]:
        chosen: list[Candidate] = []
        score = 0.0
        while True:
            for moves in (self._one_more_or_less, self._swaps):
                options = [(self._total(option), option) for option in moves(chosen, candidates)]
                best, option = max(options, key=lambda scored: scored[0], default=(score, chosen))
                if best > score + 1e-6:
                    score, chosen = best, option
                    break
            else:
                return chosen

    def _one_more_or_less(self, chosen: list[Candidate], pool: list[Candidate]) -> Iterator[list[Candidate]]:
        if len(chosen) < MOST_PATTERNS * max(1, self._granularity):
            yield from (_ordered([*chosen, new]) for new in pool if new not in chosen)
        yield from ([kept for kept in chosen if kept is not old] for old in chosen)

    def _swaps(self, chosen: list[Candidate], pool: list[Candidate]) -> Iterator[list[Candidate]]:
        for new in pool:
            overlapped = [old for old in chosen if _mostly_within(old, new) or _mostly_within(new, old)]
            if new not in chosen and overlapped:
                for dropped in [[old] for old in overlapped] + [overlapped] * (len(overlapped) > 1):
                    yield _ordered([new, *(kept for kept in chosen if kept not in dropped)])

    def _total(self, rules: list[Candidate]) -> float:
        left, total = (1 << self._n) - 1, 0.0
        for rule in rules:
            group = rule.runs & left
            left ^= group
            if (rule, group) not in self._scores:
                self._scores[rule, group] = self._score(rule, group)
            total += self._scores[rule, group]
        return total

    def _score(self, rule: Candidate, group: int) -> float:
        size = group.bit_count()
        if size < self._fewest:
            return -1e9
        # A fault explains a difference from the key. The difference does not explain the fault.
        support: dict[str, float] = {}
        for other in self._support if rule.tier == CAUSE else ():
            if (
                other.source != rule.source
                and (both := (other.runs & group).bit_count()) >= _SUPPORT_SHARE * size
            ):
                gain = other.trust * size * _surprise(both / size, other.rate) - other.cost
                support[other.source] = max(gain, support.get(other.source, 0))
        own = self._own(rule, size)
        return own + _SUPPORT_WEIGHT * max(support.values(), default=0) * (own > 0)

    def _own(self, rule: Candidate, size: int) -> float:
        # A rule that also fires in other patterns' failures is no more theirs than the passes'.
        return (
            rule.trust * size * (log(size / self._n) / sqrt(self._granularity) - log(rule.rate)) - rule.cost
        )

    def _for_the_rest(self, chosen: list[Candidate], candidates: list[Candidate]) -> list[Candidate]:
        """Faults that recur among the runs left over, even if passing runs have them as often."""
        left = (1 << self._n) - 1
        for rule in chosen:
            left &= ~rule.runs
        fewest = max(self._fewest, round(self._n * 0.04 / self._granularity))
        faults = [c for c in candidates if c.severity > 0 and len(c.columns) == 1]

        def worth(rule: Candidate) -> float:
            size, matched = (rule.runs & left).bit_count(), rule.runs.bit_count()
            if size < fewest or 4 * size < matched:
                return 0
            return sqrt(size) * rule.severity * min(2, matched / self._n / rule.rate) / sqrt(rule.cost)

        added: list[Candidate] = []
        while faults and len(chosen) + len(added) < MOST_PATTERNS * min(1, self._granularity):
            best = max(faults, key=worth)
            if not worth(best):
                break
            added.append(best)
            left &= ~best.runs
        return added

    def _candidate(self, columns: tuple[int, ...]) -> Candidate | None:
        natures = [self._traits.natures[column] for column in columns]
        first, condition = natures[0], self._traits.conditions[columns[0]]
        met = (self._failing[:, columns] > 0).all(axis=1)
        size, tasks = int(met.sum()), len(np.unique(self._tasks[met]))
        if size < self._fewest or tasks < min(first.fewest_tasks, (self._n_tasks + 1) // 2):
            return None
        in_passes = self._passing[:, columns].all(axis=1).sum()
        rate = float(
            background(np.array(size / self._n), in_passes, len(self._passing), np.array(first.severity))
        )
        trust = first.trust * (float(self._failing[met, columns[0]].mean()) / 0.8) ** 0.25
        # Trials of one task fail alike, so they are not independent evidence.
        repeats = sqrt(max(1, (size / tasks) / max(1, self._n / self._n_tasks / 4)))
        cost = sum(nature.cost for nature in natures) * len(columns) * repeats * self._scale
        if first.tier in (AGAINST_KEY, AGAINST_TRIALS):
            within = (
                condition.name.startswith(_OMISSIONS),
                "argument" not in condition.name,
                -first.severity,
            )
        else:
            within = (False, False, trust * log(rate))
        rank = (first.tier, *within, size, *columns)
        return Candidate(
            columns, bits(met), first.tier, first.source, first.severity, rate, trust, cost, rank
        )

    def _general(self, rule: Candidate) -> bool:
        """Which tool a run differs on says which task it had, and is no support for a rule."""
        return rule.tier == CAUSE or not self._traits.conditions[rule.columns[0]].depth


def _surprise(share: float, rate: float) -> float:
    """Kullback-Leibler divergence of a share from a lower rate."""
    if share <= rate:
        return 0
    return share * log(share / rate) + ((1 - share) * log((1 - share) / (1 - rate)) if share < 1 else 0)


def _distinct(candidates: list[Candidate]) -> list[Candidate]:
    """Of the rules of one source that match the same failures, the strongest."""
    best: dict[tuple[str, int, int], Candidate] = {}
    for rule in sorted(candidates, key=lambda c: c.cost + c.trust * c.runs.bit_count() * log(c.rate)):
        best.setdefault((rule.source, rule.tier, rule.runs), rule)
    return list(best.values())


def _mostly_within(part: Candidate, whole: Candidate) -> bool:
    return 2 * (part.runs & whole.runs).bit_count() >= part.runs.bit_count()


def _ordered(rules: list[Candidate]) -> list[Candidate]:
    return sorted(rules, key=lambda rule: rule.rank)
