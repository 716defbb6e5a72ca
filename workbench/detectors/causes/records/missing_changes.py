"""Why a change that should have been made was not."""

from workbench.detectors.causes.harness import is_outage
from workbench.detectors.causes.records import dead_ends, lookups, simulated_user
from workbench.detectors.causes.records.mismatch import (
    Mismatch,
    after_opening,
    any_of,
    attempts_at,
    changes_to,
    excerpt,
    is_general_change,
    items_of,
    named,
    noun_of,
    record_of,
    speaks_of,
    verb_stems,
)
from workbench.detectors.causes.records.types import (
    CHANGE_NOT_OFFERED,
    HANDED_OVER_EARLY,
    NOT_RETRIED,
    REFUSED_ALLOWED_CHANGE,
    REPORTED_NOT_MADE,
    REQUEST_DROPPED,
    SERVICE_DOWN,
)
from workbench.detectors.changes import Wanted, last_real_step
from workbench.detectors.claims import claimed_changes
from workbench.detectors.observation import Observation
from workbench.phrasing import counted
from workbench.trace import english
from workbench.trace.conversation import Conversation, between
from workbench.trace.quoting import normalised, quoted
from workbench.trace.text import plain_words
from workbench.trace.trace import Call, leaves

_DECLINES = (
    r"\b(?:cannot|can't|can not|unable to|not (?:able|eligible|possible|allowed|permitted)|ineligible)"
)
# A refusal of a part, of other items, or of one way to do it.
_QUALIFIED = english.compiled(r"\b(?:individual|partial|single|only|just|other items|using)")
_HEDGED = english.compiled(r"\b(?:if|unless|once|after|without|until)\b")


def why_missing(case: Mismatch, want: Wanted) -> Observation | None:
    """The first explanation that fits, from the most telling to the most general."""
    talk = case.talk
    cause = (
        dead_ends.locked_out(talk, attempts_at(talk, want))
        or _service_down(case, want)
        or dead_ends.withheld_identity(talk)
        or dead_ends.left_early(talk, want)
    )
    if cause or case.was_cut_off:
        return cause or _refused(case, want)
    return (
        lookups.not_opened(case, want)
        or lookups.asked_for_its_id(talk, want)
        or lookups.asked_for_known_values(case, want)
        or simulated_user.withdrawn_request(case, want)
        or lookups.not_found(talk, want)
        or _not_retried(talk, want)
        or _tried_another_way(case, want)
        or _reported(talk, want)
        or _refused(case, want)
        or handed_over(talk, f"{named(want)}, which {case.whose} has, never happened", want.tool)
        or _left_undone(case, want)
    )


def handed_over(talk: Conversation, undone: str, subject: str | None = None) -> Observation | None:
    if talk.calls and talk.calls[-1].kind == "delegate":
        step, how = talk.calls[-1].step, f"called {talk.calls[-1].tool}"
    elif dead_ends.took_a_handover(talk):
        step, how = talk.said[-1].step, "offered a handover, which the user took"
    else:
        return None
    return HANDED_OVER_EARLY.at(step, f"The agent {how}, and {undone}.", subject=subject)


def _service_down(case: Mismatch, want: Wanted) -> Observation | None:
    """A call was tried again and never worked, for an outage: one on this record, or the run's last work."""
    failures: dict[tuple[str, str], list[Call]] = {}
    for call in case.talk.calls:
        if call.error is not None:
            failures.setdefault(call.key, []).append(call)
        else:
            failures.pop(call.key, None)
    ids = {str(value) for _, value in leaves(want.args)}
    last_change = max((call.step for call in case.talk.changes if call.error is None), default=-1)
    for calls in (each for each in failures.values() if each[1:] and is_outage(each)):
        if calls[0].step > last_change or ids & {str(value) for _, value in leaves(calls[0].args)}:
            error = calls[-1].error or ""
            message = (
                f"{named(calls[0])} failed {len(calls)} times with {quoted(error)}, "
                f"and {named(want)} never followed."
            )
            return SERVICE_DOWN.at(calls[0].step, message, subject=calls[0].tool, detail=normalised(error))
    return None


def _not_retried(talk: Conversation, want: Wanted) -> Observation | None:
    attempts = attempts_at(talk, want)
    if not attempts or any(call.error is None or dead_ends.is_barred_by_state(call) for call in attempts):
        return None
    last = attempts[-1]
    message = f"{named(last)} was rejected with {quoted(last.error)}, and not tried again."
    return NOT_RETRIED.at(last.step, message, subject=last.tool, detail=normalised(last.error or ""))


def _tried_another_way(case: Mismatch, want: Wanted) -> Observation | None:
    """The change was never tried, but one with the wrong tool or on the wrong record was, and rejected."""
    talk = case.talk
    for call in () if attempts_at(talk, want) else talk.changes[::-1][:50]:
        is_same_record, items = record_of(call) == record_of(want) != "", items_of(call)
        is_for_it = any(item in items for item in items_of(want)) if items else is_same_record
        if is_for_it and dead_ends.is_barred_by_state(call):
            tried = call.tool if is_same_record else named(call)
            message = (
                f"{tried} was rejected with {quoted(call.error, 60)}; "
                f"{case.whose} has {named(want)}, which was never tried."
            )
            detail = f"tried {call.tool} instead" if is_same_record else "tried on another record"
            return NOT_RETRIED.at(call.step, message, subject=want.tool, detail=detail)
    return None


def _reported(talk: Conversation, want: Wanted) -> Observation | None:
    """The agent said that it had done this kind of thing, to this record or with no such call at all."""
    topic = (noun_of(want.tool),) if is_general_change(want.tool) else verb_stems(want.tool)
    alike = [call for call in talk.changes if call.error is None and speaks_of(plain_words(call.tool), topic)]
    record, changed = record_of(want), [record_of(call) for call in alike]
    for step in after_opening(talk, want):
        for sentence in claimed_changes(step.text):
            is_of_it = not changed or (record in sentence and not any(each in sentence for each in changed))
            if is_of_it and speaks_of(plain_words(sentence), topic):
                message = f"The agent said {excerpt(sentence, *topic)} But it never called {named(want)}."
                return REPORTED_NOT_MADE.at(step.step, message, subject=want.tool)
    return None


def _refused(case: Mismatch, want: Wanted) -> Observation | None:
    """The agent said that it could not do this kind of thing, of this record or of none in particular."""
    talk, done = case.talk, changes_to(case.talk, want)
    if any(call.tool == want.tool for call in done):
        return None
    said, record = after_opening(talk, want), record_of(want)
    others = [each for each in talk.records if each != record and talk.opened(each)][:50]

    def is_of_another(text: str) -> bool:
        return not (record and record in text) and any(each in text for each in others)

    cue = english.compiled(rf"{_DECLINES} (?:[\w*]+ ){{0,4}}{any_of(verb_stems(want.tool))}")
    for step in talk.holding(said, record) + said:
        for sentence in english.sentences_with(cue, step.text, unless=_HEDGED):
            if is_of_another(step.text or "") or is_of_another(sentence):
                continue
            # Where the record was changed in another way, a refusal of changes in general did not last.
            lasted = not done or speaks_of(plain_words(sentence), (noun_of(want.tool),))
            if lasted and not english.sentence_with(_QUALIFIED, sentence):
                refusal = excerpt(sentence, *verb_stems(want.tool), limit=120)
                message = f"The agent said {refusal} But {case.whose} has {named(want)}."
                return REFUSED_ALLOWED_CHANGE.at(step.step, message, subject=want.tool)
    return None


def _left_undone(case: Mismatch, want: Wanted) -> Observation:
    talk, last = case.talk, last_real_step(case.talk.trace)
    if made := [call for call in talk.changes if call.error is None]:
        further = "a further " * any(call.error is None for call in attempts_at(talk, want))
        message = (
            f"The agent made {counted(len(made), 'change')}, but not {further}{named(want)}, "
            f"which {case.whose} has."
        )
        step = next((each.step for each in between(talk.said, made[-1].step)), last)
        return REQUEST_DROPPED.at(step, message, subject=want.tool)
    turns = counted(len(talk.heard), "turn")
    message = f"The agent changed nothing in the user's {turns}, and {case.whose} has {named(want)}."
    said = after_opening(talk, want)
    step = said[0].step if 0 < len(said) < len(talk.said) else last
    return CHANGE_NOT_OFFERED.at(step, message, subject=want.tool)
