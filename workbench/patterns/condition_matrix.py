"""The conditions that recur among the failures, and how much each one says about failing."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from workbench.detectors.errors import EMPTY_RESULT, TOOL_ERROR
from workbench.detectors.observation import Family, ObservationType, Tag
from workbench.patterns.clues import FORMS, Clue
from workbench.patterns.focus import Focus
from workbench.patterns.index import ClueIndex, Mask
from workbench.patterns.rules import Condition, conditions_met_by

Numbers = NDArray[np.float64]

# Main patterns are given in this order: a cause before the difference that it made, then how the
# user took it, and last what merely describes the run.
CAUSE, AGAINST_KEY, AGAINST_TRIALS, REACTION, CONTEXT = range(5)
_REACTIONS = (Family.MISALIGNMENT, Family.DISENGAGEMENT)
_TIER_OF_FAMILY: dict[str, int] = {Family.ANSWER_KEY: AGAINST_KEY, Family.CONTRAST: AGAINST_TRIALS}
_SOURCE_OF_FAMILY: dict[str, str] = {Family.EXECUTION: "errors", Family.EXHAUSTION: "errors"}
_FAULT_SEVERITY = 0.16
# Fewer passes than this say nothing of what is rare among them.
FEW_RUNS = 8
# How many passing runs the severity is worth as evidence of how rare a fault is among passes.
_PRIOR_RUNS = 6
# Rarer than this counts no more, so that thousands of passes do not favour ever narrower rules.
_RAREST = 0.004
_MOST_CONDITIONS = 600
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


class ConditionMatrix:
    """A column for each condition that two or more runs that did not pass meet, and a row for each run.

    ``closeness`` is 0 where the run does not meet the condition, and otherwise how close to the run's
    focus it does.
    """

    def __init__(self, index: ClueIndex) -> None:
        self.index = index
        failures = ~index.passed
        self.failures = np.flatnonzero(failures & index.fitted)
        self.passes = np.flatnonzero(index.passed & index.fitted & (index.passed.sum() >= FEW_RUNS))
        meeting = _conditions(index, failures & index.fitted)
        conditions, closeness = list(meeting), _closeness(index, meeting, index.fitted)
        priors = [prior_of(condition, index.checks) for condition in conditions]
        in_failures = (closeness[self.failures] > 0).sum(axis=0)
        share = in_failures / max(1, len(self.failures))
        severity = np.array([prior.severity for prior in priors])
        in_passes = (closeness[self.passes] > 0).T @ index.weights[self.passes]
        rate = background(share, in_passes, len(self.passes), severity)
        trust = np.array([prior.trust for prior in priors])
        contrast = np.clip(1 - rate / np.maximum(share, 1e-9), 0, 1)
        weight = trust**3 * (contrast + 0.05 + 0.25 * severity)
        recurring = np.flatnonzero((in_failures > 1) & ~self._usual_forms(conditions, closeness, share))
        kept = np.sort(
            recurring[np.argsort(-(weight * np.sqrt(share))[recurring], kind="stable")[:_MOST_CONDITIONS]]
        )
        self.conditions = [conditions[column] for column in kept]
        self.priors = [priors[column] for column in kept]
        chosen = {condition: meeting[condition] for condition in self.conditions}
        self.closeness = (closeness[:, kept] if index.fitted.all() else _closeness(index, chosen)).tocsr()
        self.weight: Numbers = weight[kept]
        self._steps: dict[int, NDArray[np.int64]] = {}

    def _usual_forms(
        self, conditions: list[Condition], closeness: "scipy.sparse.csr_array", share: Numbers
    ) -> Mask:
        """A form is a clue only where passing runs call the same tools without it.

        Any other only says again which tool was called.
        """
        index = self.index
        usual = np.array([condition.kind in FORMS for condition in conditions], dtype=bool)
        in_passes = (closeness[self.passes] > 0).sum(axis=0)
        rare = usual & (in_passes * LIFT_NEEDED["form"] < share * len(self.passes))

        @cache
        def passes_calling(tool: str) -> Mask:
            return index.match([(Condition("call", tool),)])[0][self.passes]

        for column in np.flatnonzero(rare & (share >= 0.01)):
            tools = index.subjects(conditions[column], index.fitted & ~index.passed)
            runs = np.array([mask.sum() for mask in tools.values()])
            control = np.array([passes_calling(tool).sum() for tool in tools])
            usual[column] = runs[control >= 3 + 5 * in_passes[column]].sum() < 0.6 * runs.sum()
        return usual

    def steps(self, column: int) -> NDArray[np.int64]:
        """The step at which each run meets a condition, for the runs that do."""
        if column not in self._steps:
            self._steps[column] = self.index.match([(self.conditions[column],)])[1]
        return self._steps[column]

    def row_of(self, seen: Mapping[Clue, tuple[float, int]], focus: Focus) -> "scipy.sparse.csr_array":
        """A row like those of ``closeness``, for a run's clues under some other focus."""
        met: dict[Condition, float] = {}
        for clue, (close, _) in seen.items():
            for condition in conditions_met_by(clue):
                met[condition] = max(close, met.get(condition, 0))
        row = [
            focus.elsewhere * (c._replace(absent=False) not in met) if c.absent else met.get(c, 0)
            for c in self.conditions
        ]
        return scipy.sparse.csr_array(np.array([row], dtype=np.float32))


def _conditions(index: ClueIndex, failures: Mask) -> dict[Condition, list[int]]:
    """The conditions that recur, each with the numbers of the clues that meet it, and then the absences."""
    meeting: dict[Condition, list[int]] = {}
    for number, clue in enumerate(index.vocabulary):
        if clue.kind != "finding" or _says_how(index.checks[clue.name]):
            for condition in conditions_met_by(clue):
                meeting.setdefault(condition, []).append(number)
    counts = index.counts(failures).tolist()
    present = [c for c, numbers in meeting.items() if sum(counts[number] for number in numbers) > 1]
    present.sort(key=lambda c: c.order)
    return {condition: meeting[condition] for condition in present} | {c: [] for c in _absences(index)}


def _closeness(
    index: ClueIndex, meeting: Mapping[Condition, list[int]], among: Mask | None = None
) -> "scipy.sparse.csc_array":
    """A column for each condition, filled in for the runs ``among``. Nothing is sorted, for speed."""
    rows, values = [np.empty(0, np.int32)], [np.empty(0, np.float32)]
    for condition, numbers in meeting.items():
        if condition.absent:
            runs = np.flatnonzero(index.match([(condition,)])[0]).astype(np.int32)
            close = np.full(len(runs), Focus().elsewhere, np.float32)
        else:
            runs, close = index.closest(numbers)
        wanted = slice(None) if among is None else among[runs]
        rows.append(runs[wanted])
        values.append(close[wanted])
    starts = np.cumsum(list(map(len, rows)), dtype=np.int32)
    return scipy.sparse.csc_array(
        (np.concatenate(values), np.concatenate(rows), starts), (len(index.run_ids), len(meeting))
    )


def _says_how(check: ObservationType) -> bool:
    return check.severity >= _FAULT_SEVERITY and Tag.RESTATES_VERDICT not in check.tags


def _absences(index: ClueIndex) -> list[Condition]:
    """Things left undone: a change of state, and whatever most passing runs do."""
    counts = index.counts(index.passed)
    usual = counts >= max(5, 0.6 * index.passed.sum())
    clues = sorted(index.vocabulary[number][:2] for number in np.flatnonzero(usual))
    absent = [Condition(kind, name, absent=True) for kind, name in clues if kind in ("call", "action")]
    # Without verdicts nothing says that a change was due, and an answer key says better which.
    keyed = any(check.family == Family.ANSWER_KEY for check in index.checks.values())
    if index.failed.any() and not keyed and any(clue.kind == "change" for clue in index.vocabulary):
        absent.append(Condition("change", "state", absent=True))
    return absent
