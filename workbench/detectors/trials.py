"""How a run departs from the other trials of its task that passed.

Passing and failed runs go through the same procedure, and no run is its own witness.
"""

from collections.abc import Iterator
from typing import NamedTuple

from workbench.detectors.changes import (
    Wanted,
    described,
    differences,
    differing,
    outcome_of,
    where_missed,
    wrong_call,
)
from workbench.detectors.observation import Family, Observation, ObservationType, Tag, Wording
from workbench.detectors.registry import task_detector
from workbench.trace.effects import LOOKUPS
from workbench.trace.paths import file_name, is_test_file
from workbench.trace.trace import Call, Trace, passing_trials

UNUSUAL_ARGUMENTS = ObservationType(
    "unusual_arguments", Family.CONTRAST, "Arguments unlike passing trials", 0.7,
    "Compare the run with a passing trial to see how each chose the value.",
    Wording("A change made with other arguments than in passing trials",
            "{} called with other arguments than in passing trials", "Odd args"),
    tags=Tag.WRONG_CHANGE | Tag.ARGUMENT,
)  # fmt: skip
UNUSUAL_ACTION = ObservationType(
    "unusual_action", Family.CONTRAST, "Change that passing trials do not make", 0.7,
    "Compare the run with a passing trial, and state in the prompt when this action applies.",
    Wording("Takes an action that passing trials do not take",
            "{} called, unlike in passing trials", "Extra action"),
    tags=Tag.WRONG_CHANGE,
)  # fmt: skip
SKIPPED_ACTION = ObservationType(
    "skipped_action", Family.CONTRAST, "Skipped a change that passing trials make", 0.6,
    "Compare the run with a passing trial to see why it left the change out.",
    Wording("Skips a change that passing trials make",
            "Skips a {} that passing trials make", "Skipped change"),
    tags=Tag.MISSING_CHANGE | Tag.OMISSION, prior=-1.5,
)  # fmt: skip
SKIPPED_LOOKUP = ObservationType(
    "skipped_lookup", Family.CONTRAST, "Skipped a lookup that passing trials make", 0.3,
    "Require this lookup in the prompt.",
    Wording("Skips a lookup that passing trials make",
            "Skips the {} that passing trials use", "Skipped lookup"),
)  # fmt: skip


class _Trial(NamedTuple):
    trace: Trace
    changes: list[Call]
    files: dict[str, Call]
    tools: dict[str, Call]

    @property
    def achieved(self) -> list[Wanted]:
        return [Wanted(call.tool, call.args) for call in self.changes if call.error is None]


@task_detector(UNUSUAL_ARGUMENTS, UNUSUAL_ACTION, SKIPPED_ACTION, SKIPPED_LOOKUP)
def against_passing_trials(traces: list[Trace]) -> Iterator[tuple[Trace, Observation]]:
    """What the run did, or left undone, unlike every other passing trial of its task (up to eight)."""
    if len(traces) < 2 or not any(trace.run.success for trace in traces):
        return
    trials = {trace: _trial(trace) for trace in traces}
    for trace, others in passing_trials(traces).items():
        witnesses = [trials[other] for other in others]
        for compare in (_changes, _files, _lookups) if witnesses else ():
            yield from ((trace, finding) for finding in compare(trials[trace], witnesses))


def _trial(trace: Trace) -> _Trial:
    worked = [call for call in trace.calls if call.error is None]
    api = [call for call in trace.calls if call.is_api]
    read = {file_name(path) for call in worked if call.kind == "read" for path in call.reads}
    edits = (
        (file_name(path), call) for call in reversed(worked) if call.kind == "edit" for path in call.writes
    )
    return _Trial(
        trace,
        [call for call in api if call.kind == "edit" and call.changes_state],
        # Scratch files are named at whim. A file that was read before it was written is the project's.
        {name: call for name, call in edits if name in read and not is_test_file(name)},
        {call.tool: call for call in reversed(api)},
    )


def _changes(trial: _Trial, witnesses: list[_Trial]) -> Iterator[Observation]:
    """Differences from the closest witness, unless another witness did as this run did."""
    compared = (differences(trial.changes, w.achieved) for w in witnesses)
    found = min(compared, key=lambda each: each.size())
    whom = _whom(witnesses)
    for call, want, names in found.wrong:
        if not _made_by_any(call, witnesses):
            yield wrong_call(UNUSUAL_ARGUMENTS, call, want, names, "a passing trial of this task")
    for call in found.extra:
        if not _made_by_any(call, witnesses):
            message = f"{outcome_of(call)}. {whom} did not."
            yield UNUSUAL_ACTION.at(
                call.step, message, subject=call.tool, severity=None if call.error is None else 0.35
            )
    for want in found.missing:
        if all(want.tool in witness.tools for witness in witnesses):
            step, why = where_missed(trial.trace, want.tool)
            message = f"A passing trial of this task called {described(*want)}, and this run did not.{why}"
            yield SKIPPED_ACTION.at(step, message, subject=want.tool)
    for call in trial.tools.values():
        if call.kind == "delegate" and not any(call.tool in witness.tools for witness in witnesses):
            message = f"The agent handed over with {call.tool}. {whom} did not."
            yield UNUSUAL_ACTION.at(call.step, message, subject=call.tool, severity=0.4)


def _files(trial: _Trial, witnesses: list[_Trial]) -> Iterator[Observation]:
    written = {file_name(path) for call in trial.trace.calls for path in call.writes}
    for name, call in witnesses[0].files.items():
        if name not in written and all(name in witness.files for witness in witnesses):
            message = f"{_whom(witnesses)} edited {name}, and this run did not."
            first_edit = min(
                (edit.step for edit in trial.files.values()), default=trial.trace.last_agent_step
            )
            yield SKIPPED_ACTION.at(first_edit, message, subject=call.name, detail="file", severity=0.5)


def _lookups(trial: _Trial, witnesses: list[_Trial]) -> Iterator[Observation]:
    if len(witnesses) < 2:
        return
    for tool, call in witnesses[0].tools.items():
        skipped = call.kind in LOOKUPS and tool not in trial.tools
        if skipped and all(tool in witness.tools for witness in witnesses):
            step = trial.changes[0].step if trial.changes else trial.trace.last_agent_step
            message = f"{_whom(witnesses)} used {tool}, and this run did not."
            yield SKIPPED_LOOKUP.at(step, message, subject=tool)


def _made_by_any(call: Call, witnesses: list[_Trial]) -> bool:
    return any(
        other.tool == call.tool and not differing(call.args, other.args)
        for witness in witnesses
        for other in witness.changes[:100]
    )


def _whom(witnesses: list[_Trial]) -> str:
    return (
        f"{len(witnesses)} passing trials of this task" if witnesses[1:] else "A passing trial of this task"
    )
