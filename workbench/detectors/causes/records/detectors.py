"""Finding the first fault of a run: by the answer key, by a passing trial, or by the log alone."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from workbench.detectors.answer_key import expected_changes, key_differences, unsaid_outputs
from workbench.detectors.causes.records import dead_ends, lookups, simulated_user, types
from workbench.detectors.causes.records.answers import why_unsaid
from workbench.detectors.causes.records.doubtful_keys import TaskOutcomes, out_of_reach, shared_fault
from workbench.detectors.causes.records.mismatch import Mismatch, attempts_at, named
from workbench.detectors.causes.records.missing_changes import why_missing
from workbench.detectors.causes.records.unwanted_changes import whole_for_part, why_unwanted
from workbench.detectors.causes.records.wrong_values import why_wrong, wrong_record
from workbench.detectors.changes import (
    Differences,
    Wanted,
    contrast,
    differences,
    differing,
    target_of,
)
from workbench.detectors.grading import criteria
from workbench.detectors.observation import Family, Observation
from workbench.detectors.registry import detector, task_detector
from workbench.readers.values import dicts
from workbench.trace.conversation import Conversation
from workbench.trace.effects import class_of_verb
from workbench.trace.quoting import quoted
from workbench.trace.trace import Call, Trace, passing_trials

# The key says more than a passing trial, and that more than the log alone.
_BY_TRIAL, _BY_LOG = 0.11, 0.2
_MOST_FAULTS = 8
# Where one of these is a run's only difference from the key, the log shows all of it.
_PLAIN_TO_SEE = (
    types.WRONG_OPTION, types.WRONG_ITEMS, types.WRONG_RECORD, types.WHOLE_FOR_PART, types.SPELLING_ONLY,
    types.RECORD_LOCKED, types.USER_INVENTED, types.USER_LEFT_EARLY,
)  # fmt: skip


class _RecordFault(NamedTuple):
    difference: str
    """What differs, in words that are equal for trials that went wrong in the same way."""
    cause: Observation | None


@task_detector(*types.RECORD_CAUSES, uses_reference=True)
def against_the_key(trials: list[Trace]) -> Iterator[tuple[Trace, Observation]]:
    """The earliest fault behind the differences from the expected changes and words."""
    faults = {trace: _faults_by_key(trace) for trace in trials if _serves_a_user(trace)}
    sharing: dict[str, list[Trace]] = {}
    for trace, own in faults.items():
        for difference in {each.difference for each in own}:
            sharing.setdefault(difference, []).append(trace)
    passes = {
        difference: sum(bool(each.run.success) for each in alike) for difference, alike in sharing.items()
    }
    first = {}
    for trace, own in faults.items():
        # A difference that another trial passed with is none: a key may list a call that is always rejected.
        telling = [each for each in own if passes[each.difference] <= bool(trace.run.success)]
        if found := _first(telling):
            difference, cause = found
            proven = len(telling) == 1 and cause.type in _PLAIN_TO_SEE and not _key_was_rejected(trace)
            first[trace] = difference, replace(cause, proven=proven)
    task = TaskOutcomes(
        trials=len(trials),
        served=len(faults),
        any_passed=any(trace.run.success for trace in trials),
        refusals=sum(cause.type is types.REFUSED_ALLOWED_CHANGE for _, cause in first.values()),
    )
    for trace, (difference, cause) in first.items():
        yield trace, shared_fault(task, sharing[difference], cause) or cause


@task_detector(*types.RECORD_CAUSES)
def against_a_passing_trial(trials: list[Trace]) -> Iterator[tuple[Trace, Observation]]:
    """The same, with the changes of the most similar passing trial in place of the key."""
    for trace, others in passing_trials(trials).items():
        if others and _serves_a_user(trace):
            talk = trace.once(Conversation)
            cases = (
                Mismatch(talk, wanted, differences(_attempts(trace), wanted), "a passing trial")
                for wanted in (other.once(_achieved) for other in others)
            )
            if found := _first(list(_faults(min(cases, key=lambda case: case.found.size())))):
                yield trace, replace(_lowered(found[1], _BY_TRIAL), family=str(Family.CONTRAST))


@detector(*types.RECORD_CAUSES)
def from_the_log_alone(trace: Trace) -> Iterator[Observation]:
    """The faults that show without knowing what should have been done."""
    if not _serves_a_user(trace) or len(trace.user_turns) < 2:
        return
    talk = trace.once(Conversation)
    causes = [dead_ends.left_early(talk), dead_ends.withheld_identity(talk)]
    causes.append(dead_ends.locked_out(talk, talk.changes))
    for call in (each for each in talk.changes[:_MOST_FAULTS] if each.error is None):
        causes.append(whole_for_part(talk, call))
        causes += (simulated_user.invented_value(talk, call, *each) for each in list(call.args.items())[:20])
    if all(call.error is not None for call in talk.changes) and not any(causes):
        causes += [lookups.insisted_on_an_id(talk), lookups.left_the_pick_to_the_user(talk)]
    if found := _first([_RecordFault("", each) for each in causes]):
        yield _lowered(found[1], _BY_LOG)


def _faults_by_key(trace: Trace) -> list[_RecordFault]:
    if trace.once(expected_changes) is None:
        return []
    found = trace.once(key_differences)
    for state in (each for each in criteria(trace) if each.kind == "state"):
        if state.role != "target":  # Only what is achieved counts, and a needless change costs nothing.
            found = found._replace(extra=[] if found.missing else found.extra)
        elif state.passed:
            found = Differences([], [], [])
    # The grader seldom changes them, and then the localizer, which may not read it, needs the same faults.
    return (
        trace.once(_faults_behind) if found == trace.once(key_differences) else _faults_behind(trace, found)
    )


def _faults_behind(trace: Trace, found: Differences | None = None) -> list[_RecordFault]:
    wanted, found = trace.once(expected_changes) or [], found or trace.once(key_differences)
    case = Mismatch(trace.once(Conversation), wanted, found, "the key")
    faults = list(_faults(case))
    # A figure is often wrong only because a change was.
    has_changes = bool(faults)
    for output in map(str, unsaid_outputs(trace)[:_MOST_FAULTS]):
        faults.append(
            _RecordFault(f"no mention of {quoted(output)}", None if has_changes else why_unsaid(case, output))
        )
    kinds = (class_of_verb(str(each.get("tool"))) for each in dicts((trace.run.reference or {})["actions"]))
    if not faults and ("delegate", False) in kinds:
        left = dead_ends.left_early(case.talk, handover=True)
        return [_RecordFault("no handover", left)] if left else []
    return faults


def _faults(case: Mismatch) -> Iterator[_RecordFault]:
    missing, extra = list(case.found.missing), list(case.found.extra)
    for call, want, names in case.found.wrong[:_MOST_FAULTS]:
        given, wanted = target_of(call), target_of(want)
        where, value, _ = contrast(names[0], call.args.get(names[0]), want.args[names[0]])
        difference = f"{quoted(value)} in {where} of {call.tool}"
        if unseen := lookups.not_opened(case, want):
            yield _RecordFault(difference, unseen)
        elif _was_put_right(case.talk, call, names[0]):
            missing.append(want)
        elif not (given and wanted and given[0] in names):
            yield _RecordFault(difference, out_of_reach(case, want) or why_wrong(case, call, want, names))
        elif call.error is None and (len(names) == 1 or _share_an_item(case.talk, given[1], wanted[1])):
            yield _RecordFault(difference, wrong_record(case, call, want))
        else:  # The two have only their tool in common.
            missing.append(want)
            extra.append(call)
    case = replace(case, found=Differences(case.found.wrong, extra, missing))
    for call in extra[:_MOST_FAULTS]:
        if call.error is None and call.actor != "user":
            yield _RecordFault(named(call), why_unwanted(case, call))
    for want in missing[:_MOST_FAULTS]:
        yield _RecordFault(f"no {named(want)}", out_of_reach(case, want) or why_missing(case, want))


def _key_was_rejected(trace: Trace) -> bool:
    """Whether a tool turned down the very call that the key has, on a record that nothing had changed."""
    talk = trace.once(Conversation)
    return any(
        first.error is not None
        and not differing(first.args, want.args)
        and not dead_ends.locked_out(talk, [first])
        for want in trace.once(expected_changes) or []
        for first in attempts_at(talk, want)[:1]
    )


def _was_put_right(talk: Conversation, call: Call, argument: str) -> bool:
    """Whether a rejected call went through later with the same argument, and so was for another change."""
    return call.error is not None and any(
        later.error is None and later.step > call.step and later.args.get(argument) == call.args.get(argument)
        for later in attempts_at(talk, call)
    )


def _share_an_item(talk: Conversation, given: str, wanted: str) -> bool:
    return not set(talk.parts_of(given).values()).isdisjoint(talk.parts_of(wanted).values())


def _first(faults: list[_RecordFault]) -> tuple[str, Observation] | None:
    """The earliest of the faults that say most."""
    explained = [(difference, cause) for difference, cause in faults if cause]
    return min(explained, key=lambda each: (-each[1].severity, each[1].step), default=None)


def _lowered(cause: Observation, by: float) -> Observation:
    return replace(cause, severity=round(cause.severity - by, 2))


def _serves_a_user(trace: Trace) -> bool:
    """Whether the agent answered a user, and worked mostly through API tools."""
    has_acted = bool(trace.messages or trace.calls)
    return (
        bool(trace.user_turns)
        and has_acted
        and 2 * sum(call.is_api for call in trace.calls) >= len(trace.calls)
    )


def _attempts(trace: Trace) -> list[Call]:
    return [call for call in trace.all_calls if call.changes_state and call.is_api]


def _achieved(trace: Trace) -> list[Wanted]:
    return [Wanted(call.tool, call.args) for call in _attempts(trace) if call.error is None]
