"""Whether anything got worse: one-sided paired tests, corrected together, and the user's fixed limits."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.comparison.differences import Difference, Numbers, PerTask, difference
from workbench.comparison.display import USAGE
from workbench.comparison.gate.faults import COMPLETENESS, Fault, FaultTable
from workbench.comparison.gate.sensitivity import Design
from workbench.comparison.gate.settings import NO_VERDICT, PASS_RATE, TASKS_NOT_RUN, Settings
from workbench.errors import WorkbenchError
from workbench.intervals import LEVEL, holm, task_codes

Mask = NDArray[np.bool_]
Reason = Literal["clear", "never", "lost", "limit", "chance", "margin", "outweighed"]
LIMIT = "limit"
_FAILING = ("clear", "never", "lost", "limit")
# How the 5% is shared out. The pass rate would otherwise be one test among dozens.
_WEIGHTS = {PASS_RATE: 0.4, COMPLETENESS: 0.2, "faults": 0.4}
# What fewer runs show, on both sides together, cannot rise clearly. Testing it would only weaken the rest.
_FEWEST_RUNS = 8
# Where the baseline is complete, losing this share and this many is no matter of chance.
_LOST_SHARE, _LOST_COUNT = 0.1, 3
_SAME_RUNS = 0.75
_RUN_THEM = "See why the job left them out. If you meant to run only some tasks, pass --subset."


@dataclass
class Result:
    """One measure of both sides. ``runs`` are the rows of the new runs that show it."""

    fault: Fault
    change: Difference
    runs: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))
    p_adjusted: float = np.nan
    """NaN for a limit, and for what too few runs show."""
    limit: float = np.nan
    names: list[str] = field(default_factory=list)
    """Whose settings apply to it, the narrowest first."""
    reason: Reason | None = None
    """Why it fails, or why it got worse and does not."""

    @property
    def worse_by(self) -> float:
        return -self.change.difference if self.fault.kind == PASS_RATE else self.change.difference

    @property
    def p_value(self) -> float:
        """One-sided, since only a change for the worse matters."""
        return self.change.one_sided(-1 if self.fault.kind == PASS_RATE else 1)

    def restates(self, other: "Result") -> bool:
        """Whether this is a built-in or mined name for what ``other`` measures, or for a part of it."""
        if self.fault.is_own or self.fault.is_unsafe or _family(self.fault) != "faults":
            return False
        if self.fault.based_on == other.fault.name:
            return True
        both, either = np.intersect1d(self.runs, other.runs), np.union1d(self.runs, other.runs)
        return other.fault.kind != PASS_RATE and len(both) >= _SAME_RUNS * len(either) > 0

    @property
    def status(self) -> str:
        return "failed" if self.reason in _FAILING else "warning" if self.reason else "passed"


class GateDecision(NamedTuple):
    """The results, and the designs of the test of the pass rate, if any, and of a fault that is new."""

    results: list[Result]
    of_pass_rate: Design | None
    of_faults: Design

    @property
    def has_failed(self) -> bool:
        return any(each.status == "failed" for each in self.results)


def decide(evidence: FaultTable, is_new: Mask, settings: Settings, *, retired: int = 0) -> GateDecision:
    """``retired`` counts the baseline's tasks that have no new run and were left out of the evidence."""
    sides = _Sides(evidence.runs, is_new)
    measured = [*sides.pass_rate(), sides.tasks_not_run(retired)]
    measured += [sides.result(each) for each in evidence.faults if each.name != NO_VERDICT or sides.is_graded]
    _give_names(measured, {*settings.ignore, *settings.margins})
    results = [e for e in measured if e.fault.name in settings.never or settings.ignore.isdisjoint(e.names)]
    tested = [each for each in results if _family(each.fault) != "faults" or sides.is_common(each.fault)]
    weights = _correct(tested)
    is_better = any(each.fault.kind == PASS_RATE and each.change.low > 0 for each in measured)
    for each in results:
        each.reason = _reason(each, settings, sides, is_better)
    results += sides.limits(settings)
    faults = [weight for each, weight in zip(tested, weights, strict=True) if _family(each.fault) == "faults"]
    passing = [weight for each, weight in zip(tested, weights, strict=True) if each.fault.kind == PASS_RATE]
    return GateDecision(
        results,
        sides.design(sides.passed, LEVEL * passing[0]) if passing else None,
        sides.design(np.zeros(len(is_new)), LEVEL * _WEIGHTS["faults"] / (len(faults) + 1)),
    )


def _give_names(results: list[Result], in_settings: set[str]) -> None:
    """Otherwise a fault that the user accepts would still fail the gate under its other names."""
    named = [each for each in results if each.fault.name in in_settings]
    for each in results:
        fault = each.fault
        others = [other.fault.name for other in named if each.restates(other)]
        origins = [f"{other.fault.kind}s" for other in results if other.fault.name == fault.based_on]
        each.names = [
            fault.name,
            fault.based_on,
            *others,
            f"{fault.kind}s",
            *origins * (fault.kind == "pattern"),
        ]


def _correct(tested: list[Result]) -> Numbers:
    """Give each its corrected p-value, and return the share of the level that each had."""
    families = pd.Series([_family(each.fault) for each in tested], dtype=object)
    weights = families.map(_WEIGHTS).astype(float) / families.map(families.value_counts())
    weights /= weights.sum()
    for each, adjusted in zip(
        tested, holm(pd.Series([each.p_value for each in tested]), weights), strict=True
    ):
        each.p_adjusted = adjusted
    return weights.to_numpy(float)


def _reason(result: Result, settings: Settings, sides: "_Sides", is_better: bool) -> Reason | None:
    fault, worse = result.fault, result.worse_by
    if fault.name in settings.never and len(result.runs):
        return "never"
    is_lost = fault.kind == COMPLETENESS and sides.is_lost(result)
    if not (is_lost or worse > 0):
        return None
    if not (is_lost or result.p_adjusted < LEVEL):
        return "chance" if fault.kind == COMPLETENESS or result.p_value < LEVEL / 2 else None
    margin = next((settings.margins[name] for name in result.names if name in settings.margins), 0)
    if margin and worse <= margin + 1e-9:
        return "margin"
    # Runs that get further show more: a fix for a crash makes every other finding commoner.
    is_chosen = fault.is_own or not settings.margins.keys().isdisjoint(result.names)
    if is_better and _family(fault) == "faults" and not (is_chosen or fault.is_unsafe):
        return "outweighed"
    return "clear" if result.p_adjusted < LEVEL else "lost"


def _family(fault: Fault) -> str:
    return fault.kind if fault.kind in _WEIGHTS else "faults"


class _Sides:
    """The runs of the baseline and the new ones. Rates are compared on the tasks that both have."""

    def __init__(self, runs: pd.DataFrame, is_new: Mask) -> None:
        self._runs, self._is_new, self._tasks = runs, is_new, task_codes(runs)
        self._old_tasks, self._new_tasks = np.unique(self._tasks[~is_new]), np.unique(self._tasks[is_new])
        self._shared_tasks = np.intersect1d(self._old_tasks, self._new_tasks)
        self._shared = np.isin(self._tasks, self._shared_tasks)
        # With one task, its trials are what was sampled.
        self._units = np.arange(len(runs)) if len(self._shared_tasks) == 1 else self._tasks
        self.passed = self._numbers("success")
        self.is_graded = not np.isnan(self.passed[~is_new]).all()

    def result(self, fault: Fault) -> Result:
        change = difference(*self._per_task(fault.values), share=True)
        return Result(fault, change, np.flatnonzero(self._is_new & (fault.values == 1)))

    def pass_rate(self) -> Iterator[Result]:
        """Its runs are the failures in the tasks that got worse."""
        result = self.result(Fault(PASS_RATE, PASS_RATE, "Pass rate", self.passed))
        old, new = (PerTask.of(self.passed, self._tasks, side) for side in (~self._is_new, self._is_new))
        is_worse = new.totals * old.runs < old.totals * new.runs
        result.runs = np.flatnonzero(self._is_new & (self.passed == 0) & is_worse[self._tasks])
        if result.change.tasks:
            yield result

    def tasks_not_run(self, retired: int) -> Result:
        """A job that dies leaves no log of its other tasks. Tasks that only it has count the other way."""
        shared = len(self._shared_tasks)
        sizes = [len(self._new_tasks) - shared, len(self._old_tasks) - shared + retired, shared]
        old, new = (PerTask(np.repeat(side, sizes), np.ones(sum(sizes))) for side in np.eye(3)[:2])
        fault = Fault(COMPLETENESS, TASKS_NOT_RUN, "Tasks that were not run", new.totals, _RUN_THEM)
        return Result(fault, difference(old, new, share=True))

    def is_common(self, fault: Fault) -> bool:
        return bool(np.nansum(fault.values[self._shared]) >= min(_FEWEST_RUNS, self._shared.sum() / 2))

    def is_lost(self, result: Result) -> bool:
        values = result.fault.values
        new = values if result.fault.name == TASKS_NOT_RUN else values[self._is_new]
        if result.change.difference > 0.5 or (new.all() and result.change.baseline_value < 1):
            return True
        return bool(
            not result.change.baseline_value and new.sum() >= max(_LOST_COUNT, _LOST_SHARE * len(new))
        )

    def limits(self, settings: Settings) -> Iterator[Result]:
        for name, (amount, is_relative) in settings.limits.items():
            values = self._numbers(name)
            change = difference(*self._per_task(values), share=False)
            new = values[self._is_new & ~np.isnan(values)]
            if 2 * len(new) < self._is_new.sum() or (is_relative and not change.tasks):
                whose = "Most new runs" if 2 * len(new) < self._is_new.sum() else "The baseline's runs"
                raise WorkbenchError(f"{whose} have no {name}, so its limit cannot be checked. Remove it.")
            change = change if is_relative else change._replace(value=new.mean())
            limit = change.baseline_value * (1 + amount) if is_relative else amount
            fault = Fault(LIMIT, name, f"{USAGE[name][0]} per run", values)
            yield Result(
                fault, change, limit=limit, reason="limit" if change.value > limit * (1 + 1e-9) else None
            )

    def design(self, values: Numbers, level: float) -> Design:
        old, new = self._per_task(values)
        both = old.runs * new.runs > 0
        if both.sum() < 2:  # The trials of one task, or too few tasks.
            spread = sum(float(np.var(side.means(side.runs > 0))) for side in (old, new))
            return Design(int(min((old.runs > 0).sum(), (new.runs > 0).sum())), 1, spread, level)
        spread = float(np.var(new.means(both) - old.means(both), ddof=1))
        return Design(int(both.sum()), float(new.runs[both].mean()), spread, level)

    def _per_task(self, values: Numbers) -> tuple[PerTask, PerTask]:
        old, new = (
            PerTask.of(values, self._units, self._shared & side) for side in (~self._is_new, self._is_new)
        )
        return old, new

    def _numbers(self, column: str) -> Numbers:
        return self._runs[column].to_numpy(dtype=float, na_value=np.nan)
