"""How a wrong value in a change relates to the right one."""

import re
from typing import Any

from rapidfuzz.distance import OSA

from workbench.corpus import Step
from workbench.detectors.causes.records import simulated_user
from workbench.detectors.causes.records.dead_ends import locked_out
from workbench.detectors.causes.records.mismatch import (
    NEGATION,
    Mismatch,
    first_naming,
    items_of,
    named,
    proposal_of,
    record_of,
)
from workbench.detectors.causes.records.types import (
    ASKED_INSTEAD_OF_LOOKUP,
    GENERAL,
    GUESSED_VALUE,
    MISCOPIED_ID,
    SCRIPT_OMITS_DETAIL,
    SPELLING_ONLY,
    WRONG_FIGURE,
    WRONG_ITEMS,
    WRONG_OPTION,
    WRONG_RECORD,
)
from workbench.detectors.changes import Wanted, contrast, unpaired
from workbench.detectors.observation import Observation
from workbench.phrasing import listed
from workbench.trace import english
from workbench.trace.conversation import Conversation, between
from workbench.trace.lineage import is_id
from workbench.trace.quoting import quoted
from workbench.trace.text import plain_words
from workbench.trace.trace import Call, leaves

_MOST_ITEMS = 50
_DIGITS, _CODE = re.compile(r"-?\d+"), re.compile(r"[A-Z]{2,3}")


def why_wrong(case: Mismatch, call: Call, want: Wanted, names: list[str]) -> Observation:
    """The cause of a change to the right record with a wrong argument."""
    # An amount to pay follows from the other arguments, so they come first.
    names = sorted(names, key=lambda name: any(key == "amount" for key, _ in leaves(want.args[name], name)))
    contrasts = [contrast(name, call.args.get(name), want.args[name]) for name in names]
    real = [each for each in contrasts if call.error or not _same_but_for_spelling(*each[1:])]
    argument, given, wanted = (real or contrasts)[0]
    if not real:
        message = f"{call.tool} got {quoted(given)} as {argument}, and {case.whose} has {quoted(wanted)}."
        return SPELLING_ONLY.at(call.step, message, subject=call.tool, detail=argument)
    sent, right = call.args.get(argument), want.args.get(argument)
    if isinstance(sent, list) and isinstance(right, list) and len(sent) + len(right) <= _MOST_ITEMS:
        surplus, lacking = unpaired(sent, right)
        name_of = case.talk.name_of
        alike = [(one, other) for one in surplus for other in lacking if name_of(one) == name_of(other)]
        are_named = all(map(name_of, surplus + lacking))
        if not (surplus and lacking) or (are_named and not alike):
            return _wrong_items(case, call, argument, surplus, lacking)
        given, wanted = alike[0] if alike else (given, wanted)
    if all(isinstance(each, int | float) and not isinstance(each, bool) for each in (given, wanted)):
        message = f"{call.tool} got {given} as {argument}, where {case.whose} has {wanted}."
        return WRONG_FIGURE.at(call.step, message, subject=call.tool, detail=argument)
    return (
        simulated_user.invented_value(case.talk, call, argument, given)
        or simulated_user.open_choice(case, call, argument, given, wanted)
        or (
            simulated_user.other_choice(case, call, argument, given, wanted)
            if _all_named(case.talk, call, want, argument)
            else None
        )
        or _wrong_value(case, call, argument, given, wanted)
    )


def wrong_record(case: Mismatch, call: Call, want: Wanted) -> Observation:
    talk, given, wanted = case.talk, record_of(call), record_of(want)
    change = "it" if want.tool == call.tool else want.tool
    first = talk.first_holding(talk.speech, given)
    # The script wants one thing for each of two records, and the user had them the other way round.
    both_change = any(given in each.args.values() for each in case.wanted)
    if first and first.kind == "user" and both_change and talk.in_script(given) and talk.in_script(wanted):
        message = (
            f"{call.tool} went to {quoted(given)}; {case.whose} has {change} on {quoted(wanted)}. "
            "The script names both."
        )
        return SCRIPT_OMITS_DETAIL.at(first.step, message, subject=call.tool, detail="which record")
    sent, right = talk.shown(given, wanted), talk.shown(wanted, given)
    message = f"{call.tool} went to {sent}; {case.whose} has {change} on {right}."
    return WRONG_RECORD.at(proposal_of(talk, call), message, subject=call.tool, evidence=[call.step])


def _wrong_items(
    case: Mismatch, call: Call, argument: str, surplus: list[Any], lacking: list[Any]
) -> Observation:
    talk, step = case.talk, proposal_of(case.talk, call)
    change = named(call) if call.error is None else f"The rejected {named(call)}"
    later = [each for each in talk.changes if any(item in lacking for item in items_of(each))]
    if surplus and lacking:
        detail = "one item for another"
        message = f"{change} has {talk.shown(surplus[0])}, where {case.whose} has {talk.shown(lacking[0])}."
    elif cause := simulated_user.skipped_change_of_mind(talk, call) or locked_out(talk, later, by=call):
        return cause
    elif surplus:
        detail, step = "item added", call.step if _is_declined(talk, call, surplus[0]) else step
        message = f"{change} includes {talk.shown(surplus[0])}, which {case.whose} does not."
    elif cause := simulated_user.named_the_items(case, call, call.args[argument], lacking):
        return cause
    else:
        detail = "item left out"
        message = f"{change} lacks {listed(map(talk.shown, lacking), 2)}, which {case.whose} has."
        if listing := first_naming(talk, between(talk.said, -1, call.step)[-1:], lacking[0]):
            which = "the first" if lacking[1:] else "it"
            message, step = f"{message} The agent had just named {which}, in step {listing.step}.", call.step
    return WRONG_ITEMS.at(step, message, subject=call.tool, detail=detail, evidence=[call.step])


def _all_named(talk: Conversation, call: Call, want: Wanted, argument: str) -> bool:
    """Whether the agent named every record that the argument lacks. Half of a pair is no option."""
    name = argument if argument in want.args else argument.partition(".")[0]
    sent, right = ({str(value) for _, value in leaves(each.args.get(name))} for each in (call, want))
    said = between(talk.said, -1, call.step)
    lacking = sorted((right - sent) & talk.records.keys())[:_MOST_ITEMS]
    return len(lacking) < 2 or all(first_naming(talk, said, each) for each in lacking)


def _is_declined(talk: Conversation, call: Call, item: Any) -> bool:
    """Whether the user's last words before the call ruled the item out."""
    name = talk.name_of(item) or str(item)
    said = (
        each
        for turn in between(talk.heard, -1, call.step)[-1:]
        for each in english.sentences_with(NEGATION, turn.text)
    )
    return any(plain_words(name).rsplit(" ", 2)[0] in plain_words(each) for each in said)


def _wrong_value(case: Mismatch, call: Call, argument: str, given: Any, wanted: Any) -> Observation:
    talk = case.talk
    results, said = (between(steps, -1, call.step) for steps in (talk.results, talk.said))
    offered, taken = _returning(talk, results, wanted), _returning(talk, results, given)
    sent, right = talk.shown(given, wanted), talk.shown(wanted, given)
    since = offered[0].step if offered and taken else -1
    proposal = first_naming(talk, between(said, since), given, wanted)
    step = proposal.step if proposal else call.step
    about: dict[str, Any] = {"subject": call.tool, "detail": argument, "evidence": [call.step]}
    source = f"step {offered[0].step} returned" if offered else "no lookup had returned"
    instead = f"{case.whose} has {right}, which {source}."
    if given in ("", None):
        return GUESSED_VALUE.at(call.step, f"The agent sent an empty value in {argument}; {instead}", **about)
    if offered and taken:
        return WRONG_OPTION.at(step, f"{call.tool} got {sent}; {instead}", **about)
    if offered and (heard := talk.first_holding(between(talk.heard, -1, call.step), given)):
        message = f"The agent took {sent} from the user in step {heard.step}; {instead}"
        asked = between(said, -1, heard.step)
        return ASKED_INSTEAD_OF_LOOKUP.at(asked[-1].step if asked else step, message, **about)
    if offered and is_id(str(wanted)) and OSA.distance(str(given), str(wanted), score_cutoff=1) == 1:
        message = (
            f"{call.tool} got {sent}, which no result holds; step {offered[0].step} had returned {right}."
        )
        return MISCOPIED_ID.at(step, message, **about)
    if offered:
        message = f"No result holds {sent}, sent as {argument}; step {offered[0].step} had returned {right}."
        return GUESSED_VALUE.at(step, message, **about)
    origin = f" from step {taken[0].step}" if taken else ""
    message = f"The agent sent {sent}{origin} as {argument}; {instead}"
    is_told = talk.first_holding(talk.heard, wanted) is not None
    return GUESSED_VALUE.at(step, message, severity=GENERAL if is_told else None, **about)


def _returning(talk: Conversation, results: list[Step], value: Any) -> list[Step]:
    """The results that have a value. "economy" is not in "basic_economy"."""
    word = re.compile(rf"\b{value}\b" if str(value).isalpha() else "", re.IGNORECASE)
    return [step for step in talk.holding(results, value) if word.search(step.result or "")]


def _same_but_for_spelling(given: Any, wanted: Any) -> bool:
    """Equal but for punctuation and abbreviations: "St." for "Street", "NY" for "New York"."""
    if not (isinstance(given, str) and isinstance(wanted, str)) or len(given) + len(wanted) > 200:
        return False
    if _DIGITS.findall(given) != _DIGITS.findall(wanted):
        return False
    code, name = sorted((given.replace(".", ""), wanted.replace(".", "")), key=len)
    short, long = plain_words(code).split(), plain_words(name).split()
    if _CODE.fullmatch(code) and long:
        initials = "".join(word[0] for word in long) if long[1:] else long[0]
        is_state = len(code) == 2 and _abbreviates(short[0], long[0])
        return is_state or (
            len(initials) <= 3 and (initials.startswith(short[0]) or short[0].startswith(initials))
        )
    is_abbreviated = len(short) == len(long) > 1 and all(map(_abbreviates, short, long))
    return is_abbreviated or "".join(short) == "".join(long) != ""


def _abbreviates(short: str, long: str) -> bool:
    letters = iter(long)
    is_short = short.isalpha() and 2 <= len(short) <= min(4, len(long) - 2) and short[0] == long[0]
    return short == long or (is_short and all(letter in letters for letter in short))
