"""Signs that the answer key is at fault, in the key itself or across the trials of its task."""

from typing import NamedTuple

from workbench.detectors.causes.records import types
from workbench.detectors.causes.records.mismatch import Mismatch, attempts_at, is_general_change, named
from workbench.detectors.changes import (
    Wanted,
    differing,
    last_real_step,
    target_of,
)
from workbench.detectors.observation import Observation
from workbench.phrasing import listed
from workbench.trace.trace import Trace

_FEWEST_TRIALS = 3
_NEARLY_ALL, _MOST = 0.8, 2 / 3


class TaskOutcomes(NamedTuple):
    """How the trials of a task went."""

    trials: int
    served: int
    """The trials in which the agent answered a user. An empty one says nothing of the key."""
    any_passed: bool
    refusals: int


def shared_fault(task: TaskOutcomes, alike: list[Trace], cause: Observation) -> Observation | None:
    """One model that keeps making a mistake is no sign. Several that all make it, or all refusing, is."""
    share = len(alike) / task.served if len(alike) >= _FEWEST_TRIALS else 0
    models = len({each.run.model for each in alike[:100]})
    if share >= _NEARLY_ALL and not task.any_passed and (models > 1 or task.refusals == task.served):
        detail = "every model fails in the same way" if models > 1 else "refused in every trial"
    elif share > _MOST and models > 1 and cause.type is types.USER_OFF_SCRIPT:
        detail = "the script leads the user elsewhere"
    else:
        return None
    by = f", by {models} models," if models > 1 else ""
    message = f"{cause.message} {len(alike)} of {task.trials} trials{by} differ from the key in this way."
    return types.DOUBTFUL_KEY.at(cause.step, message, detail=detail)


def out_of_reach(case: Mismatch, want: Wanted) -> Observation | None:
    """A change that a careful agent would not make: an item for itself, or one that the next overwrites."""
    talk, made = case.talk, attempts_at(case.talk, want)
    step = made[0].step if made else last_real_step(talk.trace)
    lists = {name: value for name, value in want.args.items() if isinstance(value, list) and value}
    items = list(lists.values())
    if len(items) == 2 and items[0] == items[1] and all(differing(call.args, lists) for call in made):
        message = f"For {want.tool}, {case.whose} has {talk.shown(items[0][0])} in both {listed(lists)}."
        return types.DOUBTFUL_KEY.at(step, message, detail="replaces an item by itself")
    alike = [each for each in case.wanted if (each.tool, target_of(each)) == (want.tool, target_of(want))]
    is_overwritten = target_of(want) and is_general_change(want.tool) and alike[-1] is not want
    if (
        is_overwritten
        and [call.error for call in made] == [None]
        and not differing(made[0].args, alike[-1].args)
    ):
        message = f"One call of {named(want)} reached the result for which {case.whose} takes {len(alike)}."
        return types.DOUBTFUL_KEY.at(step, message, detail="takes several calls where one will do")
    return None
