"""Why a change was made that should not have been."""

from workbench.detectors.causes.records import simulated_user
from workbench.detectors.causes.records.dead_ends import locked_out
from workbench.detectors.causes.records.mismatch import (
    NEGATION,
    Mismatch,
    any_of,
    changes_to,
    excerpt,
    is_general_change,
    named,
    noun_of,
    proposal_of,
    verb_stems,
)
from workbench.detectors.causes.records.types import (
    CHANGED_TWICE,
    SHOULD_HAVE_DECLINED,
    USER_OFF_SCRIPT,
    WHOLE_FOR_PART,
)
from workbench.detectors.causes.records.wrong_values import wrong_record
from workbench.detectors.changes import Wanted, target_of
from workbench.detectors.observation import Observation
from workbench.phrasing import counted, listed
from workbench.trace import english
from workbench.trace.conversation import Conversation, between
from workbench.trace.text import plain_words
from workbench.trace.trace import Call, leaves

_WHOLE = english.compiled(r"\b(?:entire|whole|full|all|everything)\b")


def why_unwanted(case: Mismatch, call: Call) -> Observation:
    """The cause of a change that went through and has no counterpart."""
    talk, missing = case.talk, case.found.missing
    # A scripted change of mind bears on this call if it names it, or wants another change of the record.
    instead = next((want for want in missing if target_of(want) == target_of(call)), None)
    return (
        whole_for_part(talk, call)
        or simulated_user.skipped_change_of_mind(talk, call, by_name=instead is None)
        or _made_twice(case, call)
        or locked_out(talk, talk.changes, by=call)
        or _in_place_of_another(case, call)
        or (None if missing else simulated_user.improvised_request(talk, call))
        or _not_declined(case, call, instead)
    )


def whole_for_part(talk: Conversation, call: Call) -> Observation | None:
    """A call that names no item, on a record of several, after the user asked for it about only some."""
    target, stems = target_of(call), verb_stems(call.tool)
    has_items = any(isinstance(value, list) for value in call.args.values())
    parts = talk.parts_of(target[1]) if target and not (has_items or is_general_change(call.tool)) else {}
    if len(parts) < 2 or any(str(value) in parts for _, value in leaves(call.args)):
        return None
    cue, names = english.compiled(rf"\b{any_of(stems)}"), set(parts.values())
    for turn in between(talk.heard, -1, call.step)[::-1][:4]:
        for sentence in english.sentences_with(cue, turn.text):
            if english.sentence_with(_WHOLE, sentence):
                return None
            words = plain_words(sentence).partition(f" {stems[0]}")[2].split()[:7]
            meant = sorted(
                name for name in names if noun_of(name) in (word.removesuffix("s") for word in words)
            )
            if 0 < len(meant) < len(names) and noun_of(call.tool) not in words[:3]:
                message = (
                    f"The user said {excerpt(sentence, f' {stems[0]}', limit=90)} in step {turn.step}, "
                    f"but {named(call)} covers its {len(parts)} items."
                )
                return WHOLE_FOR_PART.at(
                    proposal_of(talk, call), message, subject=call.tool, evidence=[call.step]
                )
    return None


def _made_twice(case: Mismatch, call: Call) -> Observation | None:
    again = [other for other in changes_to(case.talk, call) if other.tool == call.tool]
    expected = sum(want.tool == call.tool and target_of(want) == target_of(call) for want in case.wanted)
    if not 0 < expected < len(again):
        return None
    steps = listed(other.step for other in again)
    message = f"{named(call)} went through in steps {steps}; {case.whose} has {counted(expected, 'call')}."
    turns = between(case.talk.heard, again[-2].step, call.step) if call is again[-1] else []
    if turns and case.talk.script and not case.found.missing and call.args != again[-2].args:
        message = (
            f"The user had {named(call)} made again in step {call.step}, "
            f"after step {again[-2].step} had matched {case.whose}."
        )
        return USER_OFF_SCRIPT.at(turns[-1].step, message, subject="added a request", detail=call.tool)
    return CHANGED_TWICE.at(call.step, message, subject=call.tool)


def _in_place_of_another(case: Mismatch, call: Call) -> Observation | None:
    """The change went to one record, and a change to the same kind of item in another is missing."""
    talk, given = case.talk, target_of(call)
    for want in case.found.missing[:10]:
        wanted = target_of(want)
        if given and wanted and given != wanted and _item_names(talk, call) & _item_names(talk, want):
            return wrong_record(case, call, want)
    return None


def _item_names(talk: Conversation, change: Call | Wanted) -> set[str]:
    return {name for _, value in leaves(change.args) if (name := talk.name_of(value))}


def _not_declined(case: Mismatch, call: Call, instead: Wanted | None) -> Observation:
    talk, step, stems = case.talk, proposal_of(case.talk, call), verb_stems(call.tool)
    has = f"{instead.tool} instead" if instead else "no such change"
    message = f"{named(call)} ran in step {call.step}; {case.whose} has {has}."
    cue = english.compiled(rf"\b(?:eligible|can|able to|qualif\w+) [^.\n]{{0,40}}\b{any_of(stems)}")
    if reason := english.sentence_with(
        cue, talk.trace.steps[step].text if step < call.step else None, unless=NEGATION
    ):
        message += f" The agent had said {excerpt(reason, *stems)}"
    detail = f"in place of {instead.tool}" if instead else None
    return SHOULD_HAVE_DECLINED.at(step, message, subject=call.tool, detail=detail, evidence=[call.step])
