"""Runs that could not go on: the user stopped or never let them begin, or a record was locked."""

import re
from functools import lru_cache

from workbench.corpus import Step
from workbench.detectors.causes.records.mismatch import (
    asks_for_consent,
    changes_to,
    excerpt,
    items_of,
    mentions,
    named,
    record_of,
    speaks_of,
    verb_stems,
)
from workbench.detectors.causes.records.types import (
    RECORD_LOCKED,
    USER_LEFT_EARLY,
    USER_WITHHELD,
)
from workbench.detectors.changes import Wanted
from workbench.detectors.observation import Observation
from workbench.readers.values import decoded
from workbench.trace import english
from workbench.trace.conversation import Conversation, between
from workbench.trace.lineage import is_id
from workbench.trace.quoting import quoted
from workbench.trace.text import plain_words
from workbench.trace.trace import Call

_STOP_TOKEN = re.compile(r"\W{2,}[A-Z][A-Z_-]{3,}\W{2,}$")
_GO_AHEAD = english.compiled(r"^\W*yes\b|\bgo ahead\b|\bplease (?:proceed|do (?:it|so|that))\b|\bi confirm\b")
_CLOSES = english.compiled(r"\b(?:that's|that is|that will be) (?:all|everything)|\bnothing (?:else|more)")
_HANDOVER = english.compiled(r"\b(?:transfer|escalat|connect me|human agent)")
_TOKEN = re.compile(r"[\w.@-]+\w")
_IDENTITY = english.compiled(r"\byou(?: are|'re)\b|\b(?:id|e-?mail)\b")
_ACCOUNT_ID = english.compiled(r"\b(?:user|customer|account|member)[ _](?:id|number)\b")
_ADDRESS = english.compiled(r"\be-?mail\b")
_OF_STATE = english.compiled(r"\b(?:cannot|can't|already|status|state|locked|no longer|not allowed)\b")
_LACKS = english.compiled(
    r"(?:n't|\bnot) (?:\w+ ){0,3}(?:have|know|remember|recall|find|provide|reveal|share)"
)


def left_early(
    talk: Conversation, want: Wanted | None = None, *, handover: bool = False
) -> Observation | None:
    """The last turn gives consent and stops, or stops where the agent asks to confirm the change wanted.

    Consent to a handover counts only where a ``handover`` is what was wanted.
    """
    text, step = _closing_words(talk), len(talk.trace.steps) - 1
    if text is None or not asks_for_consent(talk.said[-1]) or english.sentence_with(_CLOSES, text):
        return None
    consent = next(filter(english.agrees, english.sentences_with(_GO_AHEAD, text)), None)
    if consent and handover == bool(english.sentence_with(_HANDOVER, consent)):
        message = (
            f"The user said {excerpt(consent)} and stopped in the same message, so no call could follow."
        )
        return USER_LEFT_EARLY.at(step, message, detail="consent and stop in one message")
    if want and not text and _proposes(talk, talk.said[-1], want):
        message = f"The agent asked to confirm {named(want)}, and the user stopped without a reply."
        return USER_LEFT_EARLY.at(step, message, detail="stop instead of a reply")
    return None


def took_a_handover(talk: Conversation) -> bool:
    """Whether the user accepted the offer of a handover and stopped, so that no call shows it."""
    text = _closing_words(talk)
    return bool(text) and all(english.sentence_with(_HANDOVER, each) for each in (text, talk.said[-1].text))


def withheld_identity(talk: Conversation) -> Observation | None:
    """The agent never got into the account, and asked in vain for an id that the script gives."""
    for value in _accounts_in(talk.script):
        if talk.first_holding(talk.heard + talk.results, value) or talk.first_holding(talk.results, "id"):
            continue
        cue, what = (_ADDRESS, "e-mail address") if "@" in value else (_ACCOUNT_ID, "account id")
        asks = [step.step for step in talk.said if english.sentence_with(cue, step.text)]
        if cue is _ADDRESS:  # Someone who has two gives the other, and need deny nothing.
            replies = between(talk.heard, asks[1]) if asks[1:] and not talk.results else []
        else:
            replies = between(talk.heard, asks[0]) if asks else []
            replies = [turn for turn in replies if _denies_account(turn, turn.step - 1 in asks)]
        if replies:
            message = (
                f"The script gives {quoted(value)}. The agent asked for the {what} in step {asks[0]}, "
                "and the user never said it."
            )
            return USER_WITHHELD.at(replies[0].step, message, detail=what)
    return None


def locked_out(talk: Conversation, attempts: list[Call], by: Call | None = None) -> Observation | None:
    """One of the attempts was rejected for the state of its record, which an earlier change had set."""
    for rejected in filter(is_barred_by_state, attempts[:50]):
        made = changes_to(talk, rejected)
        if (
            made
            and made[-1].step < rejected.step
            and (by is None or by is made[-1])
            and not _kept_status(talk, made[-1])
        ):
            message = (
                f"After {named(made[-1])}, {rejected.tool} was rejected in step {rejected.step}: "
                f"{quoted(rejected.error)}"
            )
            detail = "called twice" if made[-1].tool == rejected.tool else f"before {rejected.tool}"
            return RECORD_LOCKED.at(made[-1].step, message, subject=made[-1].tool, detail=detail)
    return None


def is_barred_by_state(call: Call) -> bool:
    return english.sentence_with(_OF_STATE, call.error) is not None


@lru_cache(maxsize=64)  # The trials of a task share it.
def _accounts_in(script: str) -> tuple[str, ...]:
    """The ids and addresses that it says are the user's. A code in capitals is a booking or an order."""
    sentences = english.sentences_with(_IDENTITY, script)
    known = " ".join(each for each in sentences if not english.sentence_with(_LACKS, each))
    return tuple(value for value in _TOKEN.findall(known)[:200] if is_id(value) and not value.isupper())


def _kept_status(talk: Conversation, change: Call) -> bool:
    """Whether its result shows the status that the record had when it was opened, so it locked nothing."""
    record, result = talk.records.get(record_of(change)), decoded(change.result)
    before = record.fields.get("status") if record and record.step < change.step else None
    return before is not None and isinstance(result, dict) and result.get("status") == before


def _denies_account(turn: Step, was_just_asked: bool) -> bool:
    """To lack only the id of a booking or an order is to be expected, and the agent's to get round."""
    return any(
        english.sentence_with(_ACCOUNT_ID, denial) or (was_just_asked and " id " not in plain_words(denial))
        for denial in english.sentences_with(_LACKS, turn.text)
    )


def _closing_words(talk: Conversation) -> str | None:
    """What comes before the token, such as ###STOP###, with which a simulated user ended the run."""
    last = talk.trace.steps[-1]
    text = (last.text or "").strip()
    token = _STOP_TOKEN.search(text[-60:]) if last.kind == "user" and talk.said else None
    return token and text[: -len(token[0].lstrip(".!?"))].strip()


def _proposes(talk: Conversation, message: Step, want: Wanted) -> bool:
    is_on_topic = speaks_of(talk.words(message), verb_stems(want.tool))
    return is_on_topic and all(mentions(talk, message, each) for each in (record_of(want), *items_of(want)))
