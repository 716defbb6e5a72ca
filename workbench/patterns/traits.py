"""The conditions that recur among the failures, and how much each one says about failing."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from workbench.patterns.clues import Clue
from workbench.patterns.evidence import Check, Evidence, Mask
from workbench.patterns.focus import Focus
from workbench.patterns.rules import Condition, conditions_met_by

Numbers = NDArray[np.float64]

# Main patterns are given in this order: a cause before the difference that it made, and last what
# merely describes the run.
CAUSE, AGAINST_KEY, AGAINST_TRIALS, CONTEXT = range(4)
_TIER_OF_FAMILY = {"answer_key": AGAINST_KEY, "contrast": AGAINST_TRIALS}
_FAULT_SEVERITY = 0.15
_ENDING_SEVERITY = {"never_acted": 0.9, "no_reply": 0.4, "failed_call": 0.5, "refusal": 0.3}
# How many passing runs the severity is worth as evidence of how rare a fault is among passes.
_PRIOR_RUNS = 6
_MOST_TRAITS = 600


class Nature(NamedTuple):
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


def nature_of(condition: Condition, checks: Mapping[str, Check]) -> Nature:
    detailed = 0.75 * condition.depth
    if condition.kind == "finding":
        check = checks[condition.name]
        tier = _TIER_OF_FAMILY.get(check.family, CAUSE)
        source = "outcome" if tier else "errors" if check.family in ("execution", "exhaustion") else "conduct"
        return Nature(tier, source, check.severity, 0.8 + 0.25 * check.severity, 2.5 + detailed, 2)
    if condition.kind == "ending":
        return Nature(CAUSE, "ending", _ENDING_SEVERITY.get(condition.name, 0), 0.9, 3 + detailed, 3)
    if condition.kind == "stop":
        return Nature(CAUSE, "ending", 0, 0.9, 3, 3)
    if condition.kind == "oddity":
        return Nature(CAUSE, "errors", 0, 0.85, 4 + detailed, 3)
    if condition.kind == "phrase":
        return Nature(CAUSE, "phrase", 0, 0.75, 9, 5)
    if condition.kind == "change" and condition.absent:
        return Nature(CONTEXT, "context", 0.2, 0.7, 3, 3)
    return Nature(CONTEXT, "context", 0, 0.65 + 0.05 * (condition.kind == "change"), 4, 4)


def background(share: Numbers, in_passes: Numbers, passes: int, severity: Numbers) -> Numbers:
    """The chance that a passing run meets a condition.

    With few passes it leans on the severity: a grave finding is taken to be rare among them, and a clue
    that is no fault in itself as common as among the failures. Half a run is added so that "never seen"
    means more after a hundred passes than after ten.
    """
    prior = share * np.where(severity > 0, 0.7 * (1 - severity) + 0.03, 1)
    weight = _PRIOR_RUNS * 10 / (10 + passes) + 0.5
    return np.clip((in_passes + weight * prior + 0.5 * passes / (passes + 10)) / (passes + weight), 1e-4, 1)


class Traits:
    """A column for each condition that two or more of the ``failures`` meet, and a row for each run.

    ``closeness`` is 0 where the run does not meet the condition, and otherwise how close to the run's
    focus it does.
    """

    def __init__(self, evidence: Evidence, failures: Mask) -> None:
        self.evidence = evidence
        self.failures = np.flatnonzero(failures & evidence.fitted)
        self.passes = np.flatnonzero(evidence.passed & evidence.fitted)
        conditions, closeness = _conditions(evidence, failures & evidence.fitted)
        natures = [nature_of(condition, evidence.checks) for condition in conditions]
        in_failures = (closeness[self.failures] > 0).sum(axis=0)
        share = in_failures / max(1, len(self.failures))
        severity = np.array([nature.severity for nature in natures])
        rate = background(share, (closeness[self.passes] > 0).sum(axis=0), len(self.passes), severity)
        trust = np.array([nature.trust for nature in natures])
        contrast = np.clip(1 - rate / np.maximum(share, 1e-9), 0, 1)
        weight = trust**3 * (contrast + 0.05 + 0.25 * severity)
        recurring = np.flatnonzero(in_failures > 1)
        kept = np.sort(
            recurring[np.argsort(-(weight * np.sqrt(share))[recurring], kind="stable")[:_MOST_TRAITS]]
        )
        self.conditions = [conditions[column] for column in kept]
        self.natures = [natures[column] for column in kept]
        self.closeness = closeness[:, kept].tocsr()
        self.weight: Numbers = weight[kept]

    def row_of(self, seen: Mapping[Clue, tuple[float, int]], focus: Focus) -> sparse.csr_array:
        """A row like those of ``closeness``, for a run's clues under some other focus."""
        met: dict[Condition, float] = {}
        for clue, (close, _) in seen.items():
            for condition in conditions_met_by(clue):
                met[condition] = max(close, met.get(condition, 0))
        row = [
            focus.elsewhere * (c._replace(absent=False) not in met) if c.absent else met.get(c, 0)
            for c in self.conditions
        ]
        return sparse.csr_array(np.array([row], dtype=np.float32))


def _conditions(evidence: Evidence, failures: Mask) -> tuple[list[Condition], sparse.csr_array]:
    met = {
        number: conditions_met_by(clue)
        for number, clue in enumerate(evidence.vocabulary)
        if clue.kind != "finding" or evidence.checks[clue.name].severity >= _FAULT_SEVERITY
    }
    counts = np.bincount(evidence.clue[failures[evidence.run]], minlength=len(evidence.vocabulary)).tolist()
    seen: dict[Condition, int] = {}
    for number, conditions in met.items():
        for condition in conditions:
            seen[condition] = seen.get(condition, 0) + counts[number]
    present = sorted((c for c, count in seen.items() if count > 1), key=lambda c: c.order)
    column_of = {condition: column for column, condition in enumerate(present)}
    columns = np.full((len(evidence.vocabulary), 4), -1, dtype=np.int32)
    for number, conditions in met.items():
        columns[number, : len(conditions)] = [column_of.get(condition, -1) for condition in conditions]
    entry, level = np.nonzero(columns[evidence.clue] >= 0)
    cell = evidence.run[entry].astype(np.int64) * max(1, len(present)) + columns[evidence.clue[entry], level]
    order = np.lexsort((-evidence.closeness[entry], cell))
    cells, first = np.unique(cell[order], return_index=True)
    closeness = sparse.csr_array(
        (evidence.closeness[entry[order[first]]], np.divmod(cells, max(1, len(present)))),
        shape=(len(failures), len(present)),
    )
    absent = _absences(evidence)
    lacking = np.zeros((len(failures), len(absent)), dtype=np.float32)
    for column, condition in enumerate(absent):
        lacking[:, column] = evidence.match([(condition,)])[0] * Focus().elsewhere
    return present + absent, sparse.hstack([closeness, sparse.csr_array(lacking)], format="csr")


def _absences(evidence: Evidence) -> list[Condition]:
    """Things left undone: a change of state, and whatever most passing runs do."""
    counts = np.bincount(evidence.clue[evidence.passed[evidence.run]], minlength=len(evidence.vocabulary))
    usual = counts >= max(5, 0.6 * evidence.passed.sum())
    clues = sorted(evidence.vocabulary[number][:2] for number in np.flatnonzero(usual))
    absent = [Condition(kind, name, absent=True) for kind, name in clues if kind in ("call", "action")]
    if any(clue.kind == "change" for clue in evidence.vocabulary):
        absent.append(Condition("change", "state", absent=True))
    return absent
