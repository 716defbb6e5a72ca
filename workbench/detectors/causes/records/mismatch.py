"""A run beside the changes that it should have made, and the phrases that its causes share."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeGuard

from workbench.corpus import Step
from workbench.detectors.causes.stops import forced_stop
from workbench.detectors.changes import Differences, Wanted, target_of
from workbench.trace import english
from workbench.trace.conversation import Conversation, between
from workbench.trace.effects import class_of_verb, tool_words
from workbench.trace.quoting import quoted, shortened
from workbench.trace.trace import Call, Trace

NEGATION = english.compiled(r"n't\b|\b(?:not|keep)\b")
_AWAITS_CONSENT = english.compiled(r"\bconfirm|\bproceed|\b(?:shall|should|may) i\b|\blike me to\b")
_MARKUP = re.compile(r'\*\*|^(?:[-*] |\d\) |"\w+": ")')
# People say any of these for any other.
_CHANGE_STEMS = ("updat", "modif", "chang", "upgrad", "downgrad", "switch", "swap", "edit")


@dataclass(frozen=True)
class Mismatch:
    """How a run departs from the answer key, or from a passing trial."""

    talk: Conversation
    wanted: list[Wanted]
    found: Differences
    whose: str
    """"the key" or "a passing trial"."""

    @property
    def was_cut_off(self) -> bool:
        """Whether the run ended before the agent had, so that what is left undone says nothing of it."""
        trace = self.talk.trace
        last = trace.call_at.get(len(trace.steps) - 1)
        return bool(trace.once(forced_stop) or (last and last.kind not in ("finish", "delegate")))


def named(change: Call | Wanted) -> str:
    """A change in a few words: its tool and its record."""
    target = target_of(change)
    return f"{change.tool} on {quoted(target[1])}" if target else change.tool


def record_of(change: Call | Wanted) -> str:
    """The id of the record that it changes. Empty if it names none."""
    return (target_of(change) or ("", ""))[1]


def items_of(change: Call | Wanted) -> list[Any]:
    """What its arguments list."""
    return [item for value in change.args.values() if isinstance(value, list) for item in value[:20]]


def excerpt(sentence: str, *cues: str, limit: int = 100) -> str:
    """A sentence in quotes. A long one is cut between words, and keeps the first of the cues that it has."""
    text = _MARKUP.sub("", shortened(sentence, 1000))
    at = next((found for cue in cues if (found := text.lower().find(cue)) >= 0), 0)
    start = min(at - limit // 2, len(text) - limit)
    if start > 0 and at > limit * 2 // 3:
        text = "…" + text[text.find(" ", start, at) + 1 or start :]
    if len(text) > limit + 1:
        text = text[:limit].rsplit(" ", 1)[0] + "…"
    return f'"{text}"'


def noun_of(tool: str) -> str:
    """What a tool changes: the last word of its name, in the singular."""
    return (tool_words(tool) or (tool,))[-1].removesuffix("s")


def is_general_change(tool: str) -> bool:
    """Whether its verb, like "update" and unlike "cancel", says nothing without its object."""
    return verb_stems(tool) is _CHANGE_STEMS


@lru_cache(maxsize=1024)
def verb_stems(tool: str) -> tuple[str, ...]:
    """How the words begin with which people ask for what a tool does."""
    verb = next((word for word in tool_words(tool) if class_of_verb(word)), tool.lower())
    return _CHANGE_STEMS if verb.startswith(_CHANGE_STEMS) else (verb.removesuffix("e"),)


def speaks_of(words: str, stems: tuple[str, ...]) -> bool:
    return any(f" {stem}" in words for stem in stems)


def any_of(stems: tuple[str, ...]) -> str:
    return f"(?:{'|'.join(map(re.escape, stems))})"


def asks_for_consent(message: Step) -> bool:
    return english.sentence_with(_AWAITS_CONSENT, message.text) is not None


def is_particular(value: Any) -> TypeGuard[str]:
    """Whether it has letters and digits, like an address or an id, and so is hardly ever reworded."""
    return isinstance(value, str) and any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def mentions(talk: Conversation, step: Step, item: Any) -> bool:
    """Whether a step has an item's id or name."""
    return bool(talk.holding([step], item) or talk.holding([step], talk.name_of(item) or ""))


def changes_to(talk: Conversation, change: Call | Wanted) -> list[Call]:
    """The changes to the same record that went through."""
    target = target_of(change)
    return [
        call for call in talk.trace.once(_changes_by_target).get(target, ()) if target and call.error is None
    ]


def attempts_at(talk: Conversation, change: Call | Wanted) -> list[Call]:
    """The calls of the same tool on the same record, rejected ones too."""
    alike = talk.trace.once(_changes_by_target).get(target_of(change), ())
    return [call for call in alike if call.tool == change.tool]


def _changes_by_target(trace: Trace) -> dict[tuple[str, str] | None, list[Call]]:
    changes: dict[tuple[str, str] | None, list[Call]] = {}
    for call in trace.once(Conversation).changes:
        changes.setdefault(target_of(call), []).append(call)
    return changes


def after_opening(talk: Conversation, change: Call | Wanted) -> list[Step]:
    """What the agent said once it had opened the record; all that it said, if it never did."""
    lookup = talk.opened(record_of(change))
    return between(talk.said, lookup.step if lookup else -1)


def first_naming(talk: Conversation, steps: list[Step], value: Any, rival: Any = None) -> Step | None:
    found = (talk.first_holding(steps, name) for name in talk.aliases_of(value, rival))
    return min(filter(None, found), key=lambda step: step.step, default=None)


def proposal_of(talk: Conversation, call: Call) -> int:
    """The message in which the agent first put this change to the user, or else the call itself."""
    lookup = talk.opened(record_of(call))
    since = lookup.step if lookup and lookup.step < call.step else -1
    since = max([since, *(other.step for other in changes_to(talk, call) if other.exchange < call.exchange)])
    messages = between(talk.said, since, call.step)
    on_topic = [step for step in messages if speaks_of(talk.words(step), verb_stems(call.tool))]
    naming = talk.holding(on_topic, record_of(call))
    return next((step.step for step in naming or on_topic[-1:]), call.step)
