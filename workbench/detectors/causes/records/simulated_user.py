"""What a simulated user asked for, against its script. Nothing here applies to a run with no script."""

import re
from typing import Any

from workbench.corpus import Step
from workbench.detectors.causes.records.mismatch import (
    Mismatch,
    after_opening,
    any_of,
    asks_for_consent,
    excerpt,
    first_naming,
    is_general_change,
    is_particular,
    items_of,
    mentions,
    named,
    noun_of,
    speaks_of,
    verb_stems,
)
from workbench.detectors.causes.records.types import (
    DOUBTFUL_KEY,
    SCRIPT_OMITS_DETAIL,
    SPECIFIC,
    USER_INVENTED,
    USER_OFF_SCRIPT,
)
from workbench.detectors.changes import Wanted
from workbench.detectors.observation import Observation
from workbench.trace import english
from workbench.trace.conversation import Conversation, between
from workbench.trace.effects import tool_words
from workbench.trace.lineage import is_id
from workbench.trace.quoting import quoted
from workbench.trace.text import plain_words
from workbench.trace.trace import Call

_ON_CONFIRMATION = english.compiled(r"\b(?:if|when|once|after)\b[^.,\n]{0,60}\bconfirm")
_AGAIN = english.compiled(r"\bagain\b|\bsecond time\b")
_IF_AVAILABLE = english.compiled(r"\bif (?:\w+ ){0,2}available|\bif there (?:is|are)\b")
_NONE_AVAILABLE = english.compiled(r"\b(?:there (?:is|are) no|no [^.\n]{0,50}available|none (?:is|are|of))\b")
_BY_NUMBER = re.compile(r" option \w ")
_AS_BEFORE = re.compile(r" (?:original(?:ly)?|same) ")
_LAST_MESSAGES = 20


def invented_value(talk: Conversation, call: Call, argument: str, value: Any) -> Observation | None:
    """An address or an id that the user said first, and that neither script nor records hold."""
    if not (talk.script and is_particular(value)) or talk.in_script(value):
        return None
    first = talk.first_holding(between(talk.heard, -1, call.step), value)
    earlier = (*between(talk.results, -1, call.step), *between(talk.said, -1, first.step)) if first else ()
    if not first or talk.first_holding(earlier, value):
        return None
    message = (
        f"The user gave {quoted(value)}, which is in neither its script nor any earlier result, "
        f"and the agent sent it as {argument}."
    )
    return USER_INVENTED.at(first.step, message, subject=call.tool, detail=argument, evidence=[call.step])


def open_choice(case: Mismatch, call: Call, argument: str, given: Any, wanted: Any) -> Observation | None:
    """The user settled a value on which the script says nothing, or says otherwise in its own words."""
    talk = case.talk
    is_unknown = is_id(str(given), argument) and str(given) not in talk.records
    if not talk.script or not given or is_unknown or _script_covers(talk, argument, given, wanted):
        return None
    heard = between(talk.heard, -1, call.step)
    turns = [turn for turn in heard if talk.holding([turn], given) or _leaning(talk, turn, given, wanted) > 0]
    asks = [step.step for step in talk.said if speaks_of(talk.words(step), _topics(argument)[:1])]
    if asks and not turns and not any(_leaning(talk, turn, given, wanted) for turn in heard):
        turns = [turn for turn in between(heard, asks[0]) if _AS_BEFORE.search(talk.words(turn))]
    if not turns:
        return None
    sent, right = talk.shown(given, wanted), talk.shown(wanted, given)
    settled = f"The user settled on {sent} for {argument}; {case.whose} has {right}"
    if _script_paraphrases(talk, wanted):
        message = f"{settled}, which the script puts in other words."
        return USER_OFF_SCRIPT.at(turns[-1].step, message, subject="chose another option", detail=argument)
    if _script_paraphrases(talk, given):
        return None
    message = f"{settled}; the script names neither."
    return SCRIPT_OMITS_DETAIL.at(turns[0].step, message, subject=call.tool, detail=argument)


def other_choice(case: Mismatch, call: Call, argument: str, given: Any, wanted: Any) -> Observation | None:
    """Shown the right option, the user picked another, and the agent had not steered it there."""
    talk = case.talk
    if not talk.script or any(str(each) not in talk.records for each in (given, wanted)):
        return None
    said = between(talk.said, -1, call.step)[-_LAST_MESSAGES:]
    offers = [step for step in said if first_naming(talk, [step], wanted, given)]
    choice = None
    for turn in between(talk.heard, offers[0].step, call.step) if offers else ():
        offer, leaning = between(offers, -1, turn.step)[-1], _leaning(talk, turn, given, wanted)
        since = between(said, offer.step, turn.step)
        by_number = _BY_NUMBER.search(talk.words(turn)) and first_naming(talk, [offer], given, wanted)
        if leaning < 0:
            choice = None
        elif choice is None and (leaning or (by_number and not since)):
            if any(_leaning(talk, step, given, wanted) > 0 for step in since):
                return None
            choice = offer.step, turn.step
    if choice is None:
        return None
    message = (
        f"The agent named {talk.shown(wanted, given)}, which {case.whose} has, in step {choice[0]}. "
        f"The user chose {talk.shown(given, wanted)}."
    )
    return USER_OFF_SCRIPT.at(choice[1], message, subject="chose another option", detail=argument)


def skipped_change_of_mind(talk: Conversation, call: Call, *, by_name: bool = False) -> Observation | None:
    """The script has the user change the request when asked to confirm, and the user only agreed.

    With ``by_name``, the script's sentence must speak of this kind of change.
    """
    lines = list(english.sentences_with(_ON_CONFIRMATION, talk.script))
    if by_name:
        lines = [line for line in lines if speaks_of(plain_words(line), verb_stems(call.tool)[:1])]
    replies = between(talk.heard, -1, call.step)
    if not (lines and replies and english.agrees(replies[-1].text or "")):
        return None
    step = replies[-1].step
    was_asked = any(map(asks_for_consent, between(after_opening(talk, call), -1, step)[-1:]))
    was_obeyed = any(plain_words(str(item)) in plain_words(lines[-1]) for item in items_of(call))
    if was_obeyed or not was_asked:
        return None
    message = (
        f"The script says {excerpt(lines[-1], limit=140)} Asked to confirm, the user agreed to {named(call)}."
    )
    if english.sentence_with(_AGAIN, lines[-1]):
        return DOUBTFUL_KEY.at(step, message, detail="needs the agent to ask twice", severity=SPECIFIC)
    return USER_OFF_SCRIPT.at(step, message, subject="skipped a scripted change of mind")


def named_the_items(case: Mismatch, call: Call, sent: list[Any], absent: list[Any]) -> Observation | None:
    """Shown all the items, the user listed just those that were sent."""
    talk = case.talk
    offer = first_naming(talk, between(talk.said, -1, call.step), absent[0]) if talk.script else None
    for turn in between(talk.heard, offer.step, call.step)[::-1] if offer else ():
        if any(mentions(talk, turn, item) for item in absent):
            break
        if sent and all(mentions(talk, turn, item) for item in sent):
            message = (
                f"The user listed the items sent, and not {talk.shown(absent[0])}, which the agent had "
                f"shown and {case.whose} has."
            )
            return USER_OFF_SCRIPT.at(turn.step, message, subject="asked for fewer items")
    return None


def improvised_request(talk: Conversation, call: Call) -> Observation | None:
    """The script wants a change only if some option exists. Told that none does, the user took another."""
    line = english.sentence_with(_IF_AVAILABLE, talk.script)
    for step in between(talk.said, -1, call.step) if line else ():
        replies = between(talk.heard, step.step, call.step)
        if replies and (none := english.sentence_with(_NONE_AVAILABLE, step.text)):
            message = (
                f"The script says {excerpt(line or '', 'if ', limit=80)} "
                f"Told {excerpt(none, ' no', limit=60)}, the user went on to {named(call)}."
            )
            return USER_OFF_SCRIPT.at(replies[0].step, message, subject="added a request", detail=call.tool)
    return None


def withdrawn_request(case: Mismatch, want: Wanted) -> Observation | None:
    """The user's last word on a change was not to make it."""
    talk, topic = case.talk, verb_stems(want.tool)
    what = any_of(topic)
    if is_general_change(want.tool):
        topic = (noun_of(want.tool),)
        what += rf"\w* (?:[\w#]+ ){{0,7}}{any_of(topic)}"
    cue = english.compiled(rf"\b(?:don't|do not|no need to|rather not) (?:(?:want|need|to|you) )*{what}")
    turns = [turn for turn in talk.heard[1:] if speaks_of(talk.words(turn), topic)]
    if not (talk.script and turns and (sentence := english.sentence_with(cue, turns[-1].text))):
        return None
    message = f"The user said {excerpt(sentence, *topic)} But {case.whose} has {named(want)}."
    return USER_OFF_SCRIPT.at(turns[-1].step, message, subject="withdrew a request", detail=want.tool)


def _leaning(talk: Conversation, step: Step, given: Any, wanted: Any) -> int:
    """1 where a step speaks of the value given and not of the one wanted, -1 for the reverse, or 0."""
    for names in (talk.aliases_of, talk.traits_of):
        own, other = (
            any(talk.holding([step], name) for name in names(*pair))
            for pair in ((given, wanted), (wanted, given))
        )
        if own or other:
            return own - other
    return 0


def _topics(argument: str) -> tuple[str, ...]:
    return tuple(word.removesuffix("s") for word in tool_words(argument) if len(word) > 3)


def _script_paraphrases(talk: Conversation, value: Any) -> bool:
    """Whether the script has the stem of each word of a phrase: "no longer need" for "no longer needed"."""
    stems = [word[:4] for word in str(value).lower().split() if len(word) > 3]
    script = plain_words(talk.script)
    return len(stems) > 1 and all(speaks_of(script, (stem,)) for stem in stems)


def _script_covers(talk: Conversation, argument: str, *values: Any) -> bool:
    """Whether the script speaks of an argument, of either value, or of anything in their records."""
    records = {value: record for value in map(str, values) if (record := talk.records.get(value))}
    text = " ".join(
        " ".join([value, each.name or "", *each.fields.values()]) for value, each in records.items()
    )
    words = (word for word in plain_words(text).split() if word.isalpha() and len(word) > 2)
    return any(map(talk.in_script, values)) or speaks_of(
        plain_words(talk.script), (*_topics(argument), *words)
    )
