"""From signatures to rules: propose, choose, name the tool where the data supports it, and resample."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench.patterns.evidence import Evidence, Mask
from workbench.patterns.proposals import proposed_rules
from workbench.patterns.rules import Condition, Rule
from workbench.patterns.selection import Selection
from workbench.patterns.signatures import Signatures
from workbench.patterns.traits import AGAINST_KEY, AGAINST_TRIALS, Traits, nature_of

_RESAMPLES = 10
_RESAMPLED_SHARE = 0.8
_RESAMPLED_RUNS = 600
# A difference from the key that holds more of the failures than this is too broad to act on.
_TOO_BROAD = 0.28
_TOOL_SHARE = 0.35


class Found(NamedTuple):
    rule: Rule
    stability: float


def discover(signatures: Signatures, *, granularity: float, seed: int) -> list[Found]:
    """The rules for the failures that ``signatures`` was fitted on, in the order in which they claim runs.

    A rule's stability is the mean Jaccard overlap of its failures with those of the most similar rule
    found from scratch on 80% of the tasks (Hennig 2007, "Cluster-wise assessment of cluster stability").
    """
    traits = signatures.traits
    fit = _Fit(traits, signatures, granularity, seed)
    rules = fit.rules(np.ones(len(traits.evidence.tasks), dtype=bool))
    if not rules:
        return []
    tasks, failures = traits.evidence.tasks, traits.failures
    kept = min(_RESAMPLED_SHARE, _RESAMPLED_RUNS / len(failures))
    random = np.random.default_rng(seed)
    matched = np.array([fit.matched(rule)[failures] for rule in rules], dtype=np.float32)
    overlaps = np.zeros((_RESAMPLES, len(rules)))
    for overlap in overlaps:
        drawn = (random.permutation(tasks.max() + 1) < max(1, kept * (tasks.max() + 1)))[tasks]
        if again := [fit.matched(rule)[failures] for rule in fit.rules(drawn)]:
            both = matched @ np.transpose(again)
            overlap[:] = (both / (matched.sum(axis=1)[:, None] + np.sum(again, axis=1) - both)).max(axis=1)
    return [
        Found(fit.sharpened(rule), float(mean))
        for rule, mean in zip(rules, overlaps.mean(axis=0), strict=True)
    ]


class _Fit:
    def __init__(self, traits: Traits, signatures: Signatures, granularity: float, seed: int) -> None:
        self._traits, self._granularity, self._seed = traits, granularity, seed
        self._evidence: Evidence = traits.evidence
        self._failing = traits.closeness[traits.failures].toarray()
        self._passing = traits.closeness[traits.passes].toarray()
        self._vectors = signatures.of_runs(traits.failures)
        self._matched: dict[Rule, Mask] = {}
        self._is_failure = np.zeros(len(self._evidence.tasks), dtype=bool)
        self._is_failure[traits.failures] = True

    def matched(self, rule: Rule) -> Mask:
        if rule not in self._matched:
            self._matched[rule] = self._evidence.match([rule])[0]
        return self._matched[rule]

    def rules(self, among: Mask) -> list[Rule]:
        traits = self._traits
        rows = among[traits.failures]
        failing, passing = self._failing[rows], self._passing[among[traits.passes]]
        proposals = proposed_rules(traits, failing, passing, self._vectors[rows], seed=self._seed)
        if not proposals:
            return []
        tasks = self._evidence.tasks[traits.failures[rows]]
        left = self._is_failure & among
        rules = []
        for chosen in Selection(traits, failing, passing, tasks, self._granularity).choose(proposals):
            rule = tuple(traits.conditions[column] for column in chosen.columns)
            rules += self._by_tool(rule, left & self.matched(rule), len(failing))
            left = left & ~self.matched(rule)
        return rules

    def sharpened(self, rule: Rule) -> Rule:
        """Name the tool, argument or wording that every one of the rule's failures has in common."""
        first, failures = rule[0], self.matched(rule) & self._is_failure
        if first.absent or first.other_than or failures.sum() < 4:
            return rule
        narrower = [c for c in self._traits.conditions if c.depth > first.depth and _narrows(c, first)]
        for condition in sorted(narrower, key=lambda c: -c.depth):
            if self.matched((condition, *rule[1:]))[failures].all():
                return (condition, *rule[1:])
        return rule

    def _by_tool(self, rule: Rule, group: Mask, failures: int) -> list[Rule]:
        """Split a broad pattern into its main tools and the rest."""
        first = rule[0]
        compares = nature_of(first, self._evidence.checks).tier in (AGAINST_KEY, AGAINST_TRIALS)
        broad = group.sum() > max(_TOO_BROAD * failures, 11) / self._granularity
        if len(rule) > 1 or first.subject or first.kind != "finding" or not broad:
            return [rule]
        if not compares and self._granularity < 2:
            return [rule]
        runs_of = self._evidence.subjects(first, group)
        fewest = max(4, _TOOL_SHARE * group.sum() / self._granularity)
        named: list[str] = []
        for tool in sorted(runs_of, key=lambda tool: -runs_of[tool].sum()):
            runs = runs_of[tool] & group
            if runs.sum() >= fewest and _count_distinct(self._evidence.tasks[runs]) >= 4:
                named.append(tool)
                group = group & ~runs
        if not named:
            return [rule]
        parts = [(first._replace(subject=tool),) for tool in named]
        return [*parts, *[(first._replace(other_than=tuple(sorted(named))),)] * int(group.sum() > 1)]


def _narrows(narrow: Condition, wide: Condition) -> bool:
    same_clue = narrow[:2] == wide[:2] and not narrow.absent
    return same_clue and wide.subject in (None, narrow.subject) and wide.detail in (None, narrow.detail)


def _count_distinct(values: NDArray[np.intp]) -> int:
    return len(np.unique(values))
