"""What is believed of a condition before runs are counted: its tier, its cost and its rate in passes."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench.detectors.errors import EMPTY_RESULT, TOOL_ERROR
from workbench.detectors.observation import Family, ObservationType
from workbench.patterns.clues import FORMS
from workbench.patterns.rules import Condition

Numbers = NDArray[np.float64]

# Main patterns are given in this order: a cause before the difference that it made, then how the
# user took it, and last what merely describes the run.
CAUSE, AGAINST_KEY, AGAINST_TRIALS, REACTION, CONTEXT = range(5)
_REACTIONS = (Family.MISALIGNMENT, Family.DISENGAGEMENT)
_TIER_OF_FAMILY: dict[str, int] = {Family.ANSWER_KEY: AGAINST_KEY, Family.CONTRAST: AGAINST_TRIALS}
_SOURCE_OF_FAMILY: dict[str, str] = {Family.EXECUTION: "errors", Family.EXHAUSTION: "errors"}
# How many passing runs the severity is worth as evidence of how rare a fault is among passes.
_PRIOR_RUNS = 6
# Rarer than this counts no more, so that thousands of passes do not favour ever narrower rules.
_RAREST = 0.004
# What is no fault in itself is a pattern only where failures show it this many times as often, by source.
LIFT_NEEDED = {"call": 7, "change": 7, "phrase": 15, "word": 15, "form": 15}


class ConditionPrior(NamedTuple):
    """What is believed of a condition before any runs are counted."""

    tier: int
    source: str
    """Conditions of one source tend to say the same thing, so only the best of them counts."""
    severity: float
    """0 where it is no fault in itself, and only a contrast with passing runs can make it one."""
    trust: float
    cost: float
    """The evidence that a rule needs. It is highest where there are most conditions to find by chance."""
    fewest_tasks: int


def prior_of(condition: Condition, checks: Mapping[str, ObservationType]) -> ConditionPrior:
    kind, depth = condition.kind, condition.depth
    if kind == "finding":
        return _prior_of_finding(condition, checks[condition.name])
    severity = condition.type.severity if condition.type else 0
    if kind in ("ending", "stop"):
        return ConditionPrior(CAUSE, kind, severity, 0.85, 3.5 + 1.25 * depth, 3)
    if kind == "habit":
        return ConditionPrior(CAUSE, kind, severity, 0.85, 2.5, 3)
    if kind == "oddity":
        return ConditionPrior(CAUSE, "errors", severity, 0.85, 4.5 + 1.25 * depth, 4)
    if kind == "phrase":
        return ConditionPrior(REACTION if condition.name == "user" else CAUSE, "phrase", 0, 0.7, 9, 5)
    if kind == "word":
        return ConditionPrior(CAUSE, kind, 0, 0.7, 10 if condition.name == "agent" else 6, 5)
    if kind in FORMS:
        return ConditionPrior(CAUSE, "form", 0, 0.7, 7 + depth, 5)
    if condition.absent:
        return ConditionPrior(CONTEXT, "context", 0.2 * (kind == "change"), 0.7, 4, 4)
    # That a run reads or edits shapes its signature, but is nothing to report.
    return ConditionPrior(
        CONTEXT, kind, 0, 0.6, 1e6 if kind == "action" or (kind == "change" and not depth) else 7, 5
    )


def _prior_of_finding(condition: Condition, check: ObservationType) -> ConditionPrior:
    depth = condition.depth
    trust = 0.75 + 0.3 * check.severity
    if check.family == Family.WASTE or (condition.type is TOOL_ERROR and condition.detail is None):
        # Waste, or that some call failed, explains no failure unless passing runs are free of it.
        return ConditionPrior(CAUSE, _SOURCE_OF_FAMILY.get(check.family, check.family), 0, trust, 6, 3)
    if tier := _TIER_OF_FAMILY.get(check.family):
        # The tool is named later, and only for a broad pattern: here it would just find the tasks.
        return ConditionPrior(
            tier,
            "outcome",
            check.severity,
            trust * (1 if tier == AGAINST_KEY else 0.85),
            2.5 + 5 * depth,
            3,
        )
    source = _SOURCE_OF_FAMILY.get(check.family, check.family)
    # One error is slight, but the same cause or wording in run after run is something to fix.
    recurs = (
        source == "errors"
        and condition.type is not EMPTY_RESULT
        and (condition.detail is not None or check.source == "harness")
    )
    return ConditionPrior(
        REACTION if check.family in _REACTIONS else CAUSE,
        source,
        0.6 + 0.3 * check.severity if recurs else check.severity,
        trust,
        2.5 + 1.25 * depth,
        3,
    )


def background(
    share: Numbers | float, in_passes: Numbers | float, passes: int, severity: Numbers | float
) -> Numbers:
    """The chance that a passing run meets a condition that ``share`` of the failures meet.

    With few passes it leans on the severity: a grave finding is taken to be rare among them, and a slight
    one as common as among the failures. Half a run is added so that "never seen" means more after a
    hundred passes than after ten.
    """
    prior = np.minimum(1, 1.3 * np.subtract(1.02, severity)) ** 1.5 * share
    weight = _PRIOR_RUNS * 10 / (10 + passes) + 0.5
    seen = in_passes + weight * prior + 0.5 * passes / (passes + 10)
    return np.minimum(np.maximum(seen / (passes + weight), _RAREST), 1)
