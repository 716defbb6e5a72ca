"""Choosing among the proposed rules the set that best explains the failures.

Each failure goes to the first chosen rule that it matches. A rule earns, for each of its runs, the log
of how much likelier that run is as a failure of this kind than as a passing run, and pays a fixed
cost. Splitting a pattern then pays only if the parts are rarer in passes than the whole, or differ in
evidence from a second source. That is what sets the granularity.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import log, sqrt

import numpy as np

from workbench.patterns.candidates import Candidate, Sample, bits, candidates_of
from workbench.patterns.priors import CAUSE, CONTEXT, REACTION, Numbers

MOST_PATTERNS = 12
_SUPPORT_WEIGHT = 0.5
_SUPPORT_SHARE = 0.55
_CANDIDATES = 60
_WORDING = frozenset({"phrase", "word", "form"})


class RuleSelector:
    """A local search over sets of rules."""

    def __init__(self, sample: Sample, granularity: float) -> None:
        self._sample = sample
        self._n = len(sample.rows)
        self._unexplained = bits(sample.unexplained)
        self._granularity = granularity
        self._most = MOST_PATTERNS * granularity
        # More runs make everything significant, but nobody wants more patterns for it.
        self._scale = max(1.0, self._n / 150) ** 0.85 * min(1.0, sqrt(self._n / 30)) / granularity
        self._fewest = max(
            2 if self._n < 20 else 3 if self._n < 60 else 4, round(self._n * 0.015 / granularity)
        )
        self._scores: dict[tuple[Candidate, int], float] = {}
        self._causes: dict[Candidate, set[Candidate]] = {}
        self._support: list[Candidate] = []

    def choose(self, proposals: Sequence[int]) -> list[Candidate]:
        """The chosen rules, in the order in which they claim runs."""
        candidates = candidates_of(self._sample, proposals, self._fewest)
        telling = [c for c in candidates if c.size / self._n > 1.5 * c.rate]
        telling = sorted(telling, key=lambda c: -self._own(c, (c.runs & self._unexplained).bit_count()))[
            :_CANDIDATES
        ]
        # Which tool a run differs on says which task it had, and is no support for a rule.
        self._support = [
            c
            for c in telling
            if c.tier != CONTEXT and c.source != "word" and (c.source != "outcome" or not c.depth)
        ]
        steps = {rule: self._sample.steps(rule) for rule in telling}
        self._causes = {
            rule: {other for other in telling if _leads_to(other, rule, steps)} for rule in telling
        }
        chosen = self._search(telling)
        return chosen + self._for_the_rest(chosen, candidates)

    def _search(self, candidates: list[Candidate]) -> list[Candidate]:
        chosen: list[Candidate] = []
        score = self._total(chosen)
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
        if len(chosen) < self._most:
            yield from (self._ordered([new, *chosen]) for new in pool if new not in chosen)
        yield from ([kept for kept in chosen if kept is not old] for old in chosen)

    def _swaps(self, chosen: list[Candidate], pool: list[Candidate]) -> Iterator[list[Candidate]]:
        for new in pool:
            alike = [
                old for old in chosen if 2 * (old.runs & new.runs).bit_count() >= min(old.size, new.size)
            ]
            if new not in chosen:
                for dropped in [[old] for old in alike] + [alike] * (len(alike) > 1):
                    yield self._ordered([new, *(kept for kept in chosen if kept not in dropped)])

    def _ordered(self, rules: list[Candidate]) -> list[Candidate]:
        """By rank, except that a cause goes before what follows from it."""
        waiting, ordered = sorted(rules, key=lambda rule: rule.rank), []
        while waiting:
            ordered.append(next((r for r in waiting if self._causes[r].isdisjoint(waiting)), waiting[0]))
            waiting.remove(ordered[-1])
        return ordered

    def _total(self, rules: list[Candidate]) -> float:
        left, total = self._unexplained, 0.0
        for rule in rules:
            group = rule.runs & left
            left ^= group
            if (rule, group) not in self._scores:
                self._scores[rule, group] = self._score(rule, group)
            total += self._scores[rule, group]
        return total + self._share_cost(left.bit_count())

    def _score(self, rule: Candidate, group: int) -> float:
        size = group.bit_count()
        if size < self._fewest:
            return -1e9
        # A fault explains a difference from the key. The difference does not explain the fault.
        support: dict[str, float] = {}
        for other in self._support if rule.tier == CAUSE and size / self._n > rule.rate else ():
            if other.source != rule.source and other not in self._causes[rule]:
                share = (other.runs & group).bit_count() / size
                if share >= _SUPPORT_SHARE:
                    gain = (
                        other.trust * size * _surprise(share, max(other.rate, 0.1 * bool(other.depth)))
                        - other.cost * self._scale
                    )
                    support[other.source] = max(gain, support.get(other.source, 0))
        supported = _SUPPORT_WEIGHT * sum(sorted(support.values())[-2:])
        return self._own(rule, size) + supported

    def _own(self, rule: Candidate, size: int) -> float:
        return rule.trust * (self._share_cost(size) - size * log(rule.rate)) - rule.cost * self._scale

    def _share_cost(self, size: int) -> float:
        """The log chance of ``size`` failures falling in a group of that size."""
        return size * log(size / self._n) / sqrt(self._granularity) if size else 0

    def _for_the_rest(self, chosen: list[Candidate], candidates: list[Candidate]) -> list[Candidate]:
        """Faults that recur among the runs left over, even if passing runs have them as often."""
        left = self._unexplained
        for rule in chosen:
            left &= ~rule.runs
        fewest = max(self._fewest, round(self._n * 0.04 / self._granularity))
        faults = [c for c in candidates if c.severity > 0]
        if len(self._sample.passing):
            # How users react is no fault in itself, if they do the same in passing runs.
            faults = [c for c in faults if c.tier != REACTION or c.size / self._n > 1.5 * c.rate]

        def worth(rule: Candidate) -> float:
            size = (rule.runs & left).bit_count()
            if size < fewest or 3 * size < rule.size:
                return 0
            return sqrt(size) * rule.severity * min(2, rule.size / self._n / rule.rate) / rule.cost

        added: list[Candidate] = []
        while faults and len(chosen) + len(added) < self._most and worth(best := max(faults, key=worth)):
            added.append(best)
            left &= ~best.runs
        return added


def _leads_to(first: Candidate, then: Candidate, steps: Mapping[Candidate, Numbers]) -> bool:
    """Whether ``first`` is about as rare in passes, and comes earlier in most runs that have both."""
    # Words after a wrong or unusual change are about that change.
    may_cause = first.tier == CAUSE or (first.source in ("outcome", "change") and then.source in _WORDING)
    commoner = first.rate > 2 * then.rate + (0.02 if first.tier == CAUSE else 0.05)
    if not may_cause or then.tier != CAUSE or commoner:
        return False
    both = (first.runs & then.runs).bit_count()
    return both > 1 and int(np.count_nonzero(steps[first] < steps[then])) > 0.7 * both


def _surprise(share: float, rate: float) -> float:
    """Kullback-Leibler divergence of a share from a lower rate."""
    if share <= rate:
        return 0
    return share * log(share / rate) + ((1 - share) * log((1 - share) / (1 - rate)) if share < 1 else 0)
