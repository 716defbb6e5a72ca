"""The conditions that recur among the failures, and how much each one says about failing."""

from collections.abc import Mapping
from functools import cache, cached_property

import numpy as np
import scipy
from numpy.typing import NDArray

from workbench.detectors.observation import Family, ObservationType, Tag
from workbench.patterns.clues import FORMS, Clue
from workbench.patterns.focus import Focus
from workbench.patterns.index import ClueIndex, Mask
from workbench.patterns.priors import LIFT_NEEDED, Numbers, background, prior_of
from workbench.patterns.rules import Condition, conditions_met_by

_FAULT_SEVERITY = 0.16
# Fewer passes than this say nothing of what is rare among them.
FEW_RUNS = 8
_MOST_CONDITIONS = 600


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
        self._meeting = {condition: meeting[condition] for condition in self.conditions}
        self._fitted = closeness[:, kept].tocsr()
        self.of_failures = self._fitted[self.failures]
        self.weight: Numbers = weight[kept]
        self._steps: dict[int, NDArray[np.int64]] = {}

    @cached_property
    def closeness(self) -> "scipy.sparse.csr_array":
        """Left until it is needed, which it is not where a store keeps the patterns."""
        return self._fitted if self.index.fitted.all() else _closeness(self.index, self._meeting).tocsr()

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
