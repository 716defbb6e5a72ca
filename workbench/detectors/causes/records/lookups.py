"""Lookups that the agent left out, or left to the user."""

import re
from typing import NamedTuple

from workbench.corpus import Step
from workbench.detectors.causes.records.mismatch import (
    Mismatch,
    changes_to,
    is_particular,
    speaks_of,
)
from workbench.detectors.causes.records.types import (
    ASKED_INSTEAD_OF_LOOKUP,
    RECORD_NOT_OPENED,
)
from workbench.detectors.changes import Wanted, target_of
from workbench.detectors.observation import Observation
from workbench.readers.values import decoded
from workbench.trace import english
from workbench.trace.conversation import Conversation, between
from workbench.trace.effects import tool_words
from workbench.trace.quoting import quoted
from workbench.trace.trace import Trace, leaves

_ASKS_FOR = r"\b(?:provide|share|send|give|tell me|type)\b[^.?\n]{0,80}"
_ASKS_FOR_IDS = english.compiled(
    r"\b(?:provide|share|send|give|tell me|type|need|do you have|specify|what is|what's)\b[^.?\n]{0,120}"
)
_ID_OF = english.compiled(r"\b(\w+)[ _](?:id|number)s?\b")
_LIST_OF_TEXTS = re.compile(r'\[\s*"')
_ID_WORDS = (b" id", b"_id", b"number")
_INSISTS = 3
_FIRST_RESULTS = 30


class _Listing(NamedTuple):
    """Ids that one result listed, of which the agent opened only some."""

    step: int
    ids: list[str]
    opened: list[int]
    """The steps that opened them."""
    bare: list[Step]
    """The messages that showed the user the ids before any was opened."""


def not_opened(case: Mismatch, want: Wanted) -> Observation | None:
    """A lookup listed the record among others, and the agent never fetched it."""
    talk, target = case.talk, target_of(want)
    changed = {str(value) for call in changes_to(talk, want) for _, value in leaves(call.args)}
    for _, value in sorted(leaves(want.args), key=lambda item: item != target)[:10]:
        if talk.opened(value) or str(value) in talk.records or str(value) in changed:
            continue
        for listing in talk.trace.once(_unfinished_listings):
            if value in listing.ids:
                return _left_unopened(
                    talk, listing, f"but not {quoted(value)}, on which {case.whose} has {want.tool}"
                )
    return None


def not_found(talk: Conversation, want: Wanted) -> Observation | None:
    """The change needs a value that nobody gave and no lookup returned, and records were left unopened."""
    listing = next(iter(talk.trace.once(_unfinished_listings)), None)
    for value in filter(is_particular, want.args.values()):
        if (
            listing
            and " " in value
            and not (talk.in_script(value) or talk.first_holding(talk.heard + talk.results, value))
        ):
            return _left_unopened(
                talk, listing, f"without finding the {quoted(value)} that {want.tool} needs"
            )
    return None


def left_the_pick_to_the_user(talk: Conversation) -> Observation | None:
    """For a run that changed nothing: the user had to pick from ids, and the rest were never opened."""
    listing = next((each for each in talk.trace.once(_unfinished_listings) if each.bare), None)
    return listing and _left_unopened(talk, listing, "then changed nothing")


def asked_for_its_id(talk: Conversation, want: Wanted) -> Observation | None:
    """The agent asked the user for the id of the record, which never came up."""
    target = target_of(want)
    if not target or talk.first_holding(talk.heard + talk.results, target[1]):
        return None
    noun = "".join(tool_words(target[0])[-2:-1])
    asks = talk.trace.once(_asks_for_ids).get(noun)
    return _asked(noun, asks, quoted(target[1])) if asks else None


def insisted_on_an_id(talk: Conversation) -> Observation | None:
    """For a run that changed nothing: the agent kept asking for an id, and saw no record of that kind."""
    for noun, asks in sorted(
        talk.trace.once(_asks_for_ids).items(), key=lambda item: (-len(item[1]), item[0])
    )[:1]:
        if len(asks) >= _INSISTS and not any(speaks_of(talk.words(step), (noun,)) for step in talk.results):
            return _asked(noun, asks, "one")
    return None


def asked_for_known_values(case: Mismatch, want: Wanted) -> Observation | None:
    """A result held all the details of the change, and the agent asked the user to supply them."""
    talk, target, noun = case.talk, target_of(want), (tool_words(want.tool) or (want.tool,))[-1]
    values = [
        value
        for name, value in want.args.items()
        if isinstance(value, str) and value and (name, value) != target
    ]
    sources = talk.results if len(values) > 2 else []
    for value in values[:10]:
        sources = talk.holding(sources, value)
    if not sources or talk.first_holding(talk.heard, values[0]):
        return None
    cue = english.compiled(rf"{_ASKS_FOR}\b{re.escape(noun)}")
    for step in between(talk.said, sources[0].step):
        if english.sentence_with(cue, step.text):
            message = (
                f"The agent asked the user for the {noun}, although step {sources[0].step} had returned "
                f"the one that {case.whose} has for {want.tool} ({quoted(values[0])})."
            )
            return ASKED_INSTEAD_OF_LOOKUP.at(step.step, message, subject=want.tool, detail=noun)
    return None


def _unfinished_listings(trace: Trace) -> list[_Listing]:
    talk, listings = trace.once(Conversation), []
    for result in talk.results[:_FIRST_RESULTS]:
        data = decoded(result.result) if _LIST_OF_TEXTS.search(result.result or "") else None
        for items in data.values() if isinstance(data, dict) else [data]:
            if not (isinstance(items, list) and all(isinstance(item, str) for item in items)):
                continue
            ids = list(dict.fromkeys(items))
            opened = sorted(call.step for call in map(talk.opened, ids) if call)
            if 0 < len(opened) < len(ids):
                said = between(talk.said, result.step, opened[0])
                bare = talk.holding(talk.holding(said, ids[0]), ids[1])
                listings.append(_Listing(result.step, ids, opened, bare))
    return listings


def _left_unopened(talk: Conversation, listing: _Listing, consequence: str) -> Observation:
    last = max(listing.step, listing.opened[-1])
    step = next((each.step for each in listing.bare or between(talk.said, last)), last)
    message = (
        f"Step {listing.step} listed {len(listing.ids)} records. "
        f"The agent opened {len(listing.opened)}, {consequence}."
    )
    detail = "gave the user bare ids to pick from" if listing.bare else "stopped searching early"
    return RECORD_NOT_OPENED.at(step, message, detail=detail, evidence=[listing.step])


def _asks_for_ids(trace: Trace) -> dict[str, list[int]]:
    """The messages that ask for an id, by what it is the id of."""
    asks: dict[str, list[int]] = {}
    for step in trace.messages:
        text = english.folded((step.text or "")[: english.HEAD])
        requests = _ASKS_FOR_IDS.findall(text) if english.says(text, _ID_WORDS) else []
        for noun in set(_ID_OF.findall(b". ".join(requests))) if requests else ():
            asks.setdefault(noun.decode(), []).append(step.step)
    return asks


def _asked(noun: str, asks: list[int], unseen: str) -> Observation:
    where = " and again in ".join(f"step {step}" for step in asks[:2])
    message = f"The agent asked the user for the {noun} id in {where}, and no lookup returned {unseen}."
    # To ask once is natural. The fault is to ask again.
    return ASKED_INSTEAD_OF_LOOKUP.at(asks[:2][-1], message, detail=f"{noun} id", evidence=asks)
