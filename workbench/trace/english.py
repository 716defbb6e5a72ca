"""The English cues that several analyses share. A cue that one detector needs stays with that detector."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, AnyStr

import re2

from workbench.trace.text import sentence_around

Cue = Any
"""A compiled RE2 pattern, which has no public type."""
HEAD = 4000
"""How much of a message is searched."""
_ONE_BYTE = re2.Options()
_ONE_BYTE.encoding = re2.Options.Encoding.LATIN1  # An automaton for UTF-8 has several times the states.


@lru_cache(maxsize=256)  # Some cues are built from a tool's name, for every run that calls it.
def compiled(pattern: str) -> Cue:
    """A pattern for :func:`folded` text. RE2 tries a long list of phrases in a single pass."""
    return re2.compile(pattern.encode(), _ONE_BYTE)


def folded(text: str) -> bytes:
    """Lower-case ASCII with a byte for each character, so that positions hold in ``text`` too."""
    return text.replace("’", "'").encode("ascii", "replace").lower()


def sentences_with(cue: Cue, text: str | None, *, unless: Cue | None = None) -> Iterator[str]:
    """The sentences that have the cue, with nothing that matches ``unless`` before it."""
    head = (text or "")[:HEAD]
    lowered = folded(head)
    for match in cue.finditer(lowered):
        start, end = sentence_around(head, match.start())
        if unless is None or not unless.search(lowered[start : match.start()]):
            yield head[start:end].strip()


def sentence_with(cue: Cue, text: str | None, *, unless: Cue | None = None) -> str | None:
    return next(sentences_with(cue, text, unless=unless), None) if text else None


def says(lowered: AnyStr, cues: tuple[AnyStr, ...]) -> bool:
    return any(map(lowered.__contains__, cues))


MADE_UP = "hypothetical|simulated|synthetic|fictional|made-up|fabricated|mock(?:ed)?|placeholder|dummy"
_AGREES = compiled(
    r"\b(?:yes|yeah|yep|yup|sure|ok(?:ay)?|alright|confirm(?:ed)?|correct|proceed|go (?:ahead|with|for it)"
    r"|agreed?|approved?|please do|do (?:it|that|so)|that works|sounds (?:good|great|fine|perfect)"
    r"|that's (?:fine|right)|let's (?:do|go))\b"
)
_NEGATED = compiled(
    r"(?:n't|\bnot|\bnever|\bbefore (?:i|you|we)|\b(?:can|could) you(?: please)?|\bmake"
    r"|\bare you|\bis (?:that|this|it)) (?:\w+ ){0,2}$"
)
_CANNOT = (
    r"\bi(?: am|'m)? (?:really |just |simply |still )?"
    r"(?:cannot|can't|can not|unable to|not able to|won't|will not|must decline|have to decline)\b"
)
_COULD_NOT = r"\bi (?:could not|couldn't|was unable to|was not able to|wasn't able to)"
_THE_TASK = (
    rf"(?:{_CANNOT}|{_COULD_NOT}) (?:complete|finish|solve|determine|fix|continue|do (?:it|this|that)\b)"
    r"|\bi(?: am|'m| was) (?:unable|not able) to find|\bi(?: will|'ll| have to| must)? give up"
    r"|\bunable to determine|^(?:that|this|it)(?:'s| is) not possible\W*$"
)
_GIVES_UP, _REFUSES = compiled(_THE_TASK), compiled(rf"{_THE_TASK}|{_CANNOT}|not possible")
_CONDITIONAL = compiled(r"\b(?:if|unless|whether)\b")
_THANKS = compiled(r"\b(?:thank|appreciate)")
_FAREWELL = compiled(r"bye|that'?s all|that is all|nothing else")
_ASKS = compiled(r"\?|\bplease\b|\bi(?:'d| would) like\b|\bi (?:want|need)\b")
_COMMON_WORDS = compiled(r"\b(?:the|to|and|of|is|you|your|for|with|my|it|this|that|i)\b")


def agrees(text: str) -> bool:
    """Whether a reply gives consent: "yes, go ahead" does, "don't proceed" and "can you confirm?" do not."""
    return sentence_with(_AGREES, text[:1000], unless=_NEGATED) is not None


def refusal(text: str | None) -> str | None:
    """The sentence in which an agent says that it cannot or will not do something."""
    return sentence_with(_REFUSES, text, unless=_CONDITIONAL)


def giving_up(text: str | None) -> str | None:
    """A :func:`refusal` of the task itself. Declining one request, as a policy may demand, is not one."""
    return sentence_with(_GIVES_UP, text, unless=_CONDITIONAL)


def thanks(text: str) -> bool:
    return _THANKS.search(folded(text[:HEAD])) is not None


def signs_off(text: str) -> bool:
    return thanks(text) or _FAREWELL.search(folded(text[:HEAD])) is not None


def asks(text: str) -> bool:
    return _ASKS.search(folded(text[:HEAD])) is not None


def is_english(text: str) -> bool:
    return _COMMON_WORDS.search(folded(text[:300])) is not None
