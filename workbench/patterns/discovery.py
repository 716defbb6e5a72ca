"""From signatures to rules: propose, choose and refine, then do it again on resampled tasks."""

from typing import NamedTuple

import numpy as np

from workbench.patterns.candidates import Sample
from workbench.patterns.index import Mask
from workbench.patterns.priors import LIFT_NEEDED
from workbench.patterns.proposals import proposed_rules
from workbench.patterns.refinement import Refiner
from workbench.patterns.rules import Rule
from workbench.patterns.selection import RuleSelector
from workbench.patterns.signatures import Signatures

_RESAMPLES = 10
_RESAMPLED_SHARE = 0.8
_RESAMPLED_RUNS = 600
_STABLE = 0.6


class FoundRule(NamedTuple):
    """A rule, and how surely it would be found again."""

    rule: Rule
    stability: float


def discover(signatures: Signatures, explained: Mask, *, granularity: float, seed: int) -> list[FoundRule]:
    """The rules for the failures not yet ``explained``, in the order in which they claim runs.

    A rule's stability is the mean Jaccard overlap of its failures with those of the most similar rule
    that is found when a fifth of the tasks, or more in a large corpus, are left out.
    """
    matrix = signatures.matrix
    refiner, vectors = Refiner(matrix, granularity), signatures.of_runs(matrix.failures)

    def rules_among(runs: Mask, barred: Mask | None = None) -> list[Rule]:
        kept = runs[matrix.failures]
        failures, passes = matrix.failures[kept], matrix.passes[runs[matrix.passes]]
        failing, passing = (matrix.closeness[rows].toarray(order="F") for rows in (failures, passes))
        if barred is not None:
            failing[:, barred] = 0
        in_passes = matrix.index.weights[passes] @ (passing > 0)
        sample = Sample(matrix, failures, failing, passing, in_passes, ~explained[failures])
        proposals = proposed_rules(sample, vectors[kept], seed=seed)
        chosen = RuleSelector(sample, granularity).choose(proposals) if proposals else []
        conditions = [matrix.conditions[each.column] for each in chosen]
        return refiner.refined(conditions, kept, ~explained[matrix.failures])

    tasks = matrix.index.tasks
    every_run = np.ones(len(tasks), dtype=bool)
    rules = rules_among(every_run)
    if not rules:
        return []
    random, n_tasks = np.random.default_rng(seed), tasks.max() + 1
    drawn = max(1, n_tasks * min(_RESAMPLED_SHARE, _RESAMPLED_RUNS / len(matrix.failures)))
    refits = [rules_among((random.permutation(n_tasks) < drawn)[tasks]) for _ in range(_RESAMPLES)]
    again = [
        np.array([refiner.matched(rule) for rule in refit], dtype=np.float32) for refit in refits if refit
    ]

    def stability(matched: Mask) -> float:
        overlaps = ((each @ matched) / np.maximum(each, matched).sum(axis=1) for each in again)
        return sum(float(overlap.max()) for overlap in overlaps) / _RESAMPLES

    # Among thousands of words and forms, some mark the failures by chance. Those are not found again.
    chancy = np.array(
        [
            prior.source in LIFT_NEEDED and stability(refiner.matched((condition,))) < _STABLE
            for condition, prior in zip(matrix.conditions, matrix.priors, strict=True)
        ]
    )
    if any(chancy[matrix.conditions.index(rule[0])] for rule in rules if rule[0] in matrix.conditions):
        rules = rules_among(every_run, chancy)
    return [FoundRule(rule, stability(refiner.matched(rule))) for rule in rules]
