"""From signatures to rules: propose, choose and refine, then do it again on resampled tasks."""

from typing import NamedTuple

import numpy as np

from workbench.patterns.candidates import Sample
from workbench.patterns.evidence import Mask
from workbench.patterns.proposals import proposed_rules
from workbench.patterns.refinement import Refiner
from workbench.patterns.rules import Rule
from workbench.patterns.selection import Selection
from workbench.patterns.signatures import Signatures
from workbench.patterns.traits import LIFT_NEEDED

_RESAMPLES = 10
_RESAMPLED_SHARE = 0.8
_RESAMPLED_RUNS = 600
_STABLE = 0.6


class Found(NamedTuple):
    """A rule, and how surely it would be found again."""

    rule: Rule
    stability: float


def discover(signatures: Signatures, explained: Mask, *, granularity: float, seed: int) -> list[Found]:
    """The rules for the failures not yet ``explained``, in the order in which they claim runs.

    A rule's stability is the mean Jaccard overlap of its failures with those of the most similar rule
    that is found when a fifth of the tasks, or more in a large corpus, are left out.
    """
    traits = signatures.traits
    refiner, vectors = Refiner(traits, granularity), signatures.of_runs(traits.failures)

    def rules_among(runs: Mask, barred: Mask | None = None) -> list[Rule]:
        kept = runs[traits.failures]
        failures, passes = traits.failures[kept], traits.passes[runs[traits.passes]]
        failing, passing = (traits.closeness[rows].toarray(order="F") for rows in (failures, passes))
        if barred is not None:
            failing[:, barred] = 0
        sample = Sample(traits, failures, failing, passing, ~explained[failures])
        proposals = proposed_rules(sample, vectors[kept], seed=seed)
        chosen = Selection(sample, granularity).choose(proposals) if proposals else []
        rules = [tuple(traits.conditions[column] for column in each.columns) for each in chosen]
        return refiner.refined(rules, kept, ~explained[traits.failures])

    tasks = traits.evidence.tasks
    every_run = np.ones(len(tasks), dtype=bool)
    rules = rules_among(every_run)
    if not rules:
        return []
    random, n_tasks = np.random.default_rng(seed), tasks.max() + 1
    drawn = max(1, n_tasks * min(_RESAMPLED_SHARE, _RESAMPLED_RUNS / len(traits.failures)))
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
            nature.source in LIFT_NEEDED and stability(refiner.matched((condition,))) < _STABLE
            for condition, nature in zip(traits.conditions, traits.natures, strict=True)
        ]
    )
    if any(chancy[traits.conditions.index(rule[0])] for rule in rules if rule[0] in traits.conditions):
        rules = rules_among(every_run, chancy)
    return [Found(rule, stability(refiner.matched(rule))) for rule in rules]
