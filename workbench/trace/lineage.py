"""Where each id, path and number that an agent used came from.

Letter case and a leading ``#`` are ignored, and a path is matched by its file name. The run view follows
these links back from a step, as a chain from symptom to cause.
"""

import re
import string
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from ahocorasick_rs import BytesAhoCorasick, Implementation

from workbench.corpus import Step
from workbench.trace.domains import Topic
from workbench.trace.english import HEAD
from workbench.trace.paths import file_name
from workbench.trace.text import prose
from workbench.trace.trace import Call, Trace, leaves

_VALUE = re.compile(r"[\w#~/][\w.@/:+=?&%#-]{2,199}", re.ASCII)
_URL = re.compile(r"https?://[^\s)\]>\"'`*]+")
_FROM_A_DIGIT = re.compile(r"[0-9][\w-]*+(?:[.,/:]\d+)*+", re.ASCII)
_ID_LETTERS = string.ascii_letters + "_#-"
_IN_COMMAND = re.compile(r"(?<![\w./-])\w[\w-]{5,}+(?![./(])")
_DATE_OR_RANGE = re.compile(
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?:[T ].*)?|\d{1,4}[-/]\d{1,4}|\d\d?:\d\d.*|\d+(?:st|nd|rd|th|am|pm|s)",
    re.I,
)
_NUMBER = re.compile(r"[\d,.]+")
_DIGIT = re.compile(r"\d")
_CODE = re.compile(r"[A-Z]{6}")
_ID_ARGUMENT = re.compile(r"(?:^|_)(?:ids?|number|code|key|ref|reference|sku|zip|token)$|[a-z]Ids?$")
_CHAIN_LIMIT = 8
_VALUES_PER_STEP = 50


class Link(NamedTuple):
    """``step`` used ``value``, which first appeared in ``source``, or in no earlier step."""

    step: int
    source: int | None
    value: str
    sort: str = "id"
    """id, path, url or number."""
    argument: str | None = None
    """The argument that held the value; None if the step said it."""


def links(trace: Trace) -> list[Link]:
    """A link for every value that the agents passed to a tool or said, in step order."""
    uses = [use for call in trace.calls for use in _argument_values(call)]
    uses += [
        use
        for message in trace.messages
        if not _thinks_aloud(trace, message)
        for use in _spoken_values(message)
    ]
    if not uses:
        return []
    uses.sort(key=lambda use: use.step)
    failed = {call.step for call in trace.calls if call.error is not None}
    needles = [_needle(use, use.step in failed) for use in uses]
    first = first_mentions(map(text_of, trace.steps[: uses[-1].step]), set(needles))
    return [
        Link(use.step, first[needle], *use[2:]) if first.get(needle, use.step) < use.step else use
        for use, needle in zip(uses, needles, strict=True)
    ]


def chain(trace: Trace, step: int) -> list[Link]:
    """Follow a step's values back, from symptom to cause.

    At each step the chain takes a value that came from nowhere if there is one, and else the one
    learned last. It ends at such a value, or at a step that took nothing from an earlier one.
    """
    by_step: dict[int, list[Link]] = {}
    for link in links(trace):
        # A number with no source was most likely worked out, which is no lead.
        if link.source is not None or link.sort != "number":
            by_step.setdefault(link.step, []).append(link)
    found: list[Link] = []
    at: int | None = step
    while at is not None and at in by_step and len(found) < _CHAIN_LIMIT:
        found.append(max(by_step[at], key=lambda k: (k.source is None, k.sort != "number", k.source)))
        at = found[-1].source
    return found


@lru_cache(maxsize=8192)
def is_id(value: str, field: str = "") -> bool:
    """Whether a value looks like an identifier, and so does the name of its field, if it has one."""
    is_named = not field or _ID_ARGUMENT.search(field) is not None
    return is_named and _VALUE.fullmatch(value) is not None and _sort_of(value, field) == "id"


def text_of(step: Step) -> str:
    """Everything that a step shows."""
    if step.kind != "tool":
        return step.text or step.result or ""
    return f"{step.text or ''}\n{step.args or ''}\n{step.result or ''}"


def first_mentions(texts: Iterable[str], values: Iterable[str]) -> dict[str, int]:
    """The first text that holds each value, in any letter case. One pass finds them all, however many."""
    spellings: dict[bytes, list[str]] = {}
    for value in values:
        spellings.setdefault(_folded(value), []).append(value)
    if not spellings:
        return {}
    needles, folded = list(spellings), list(map(_folded, texts))
    ends = list(accumulate(len(text) + 1 for text in folded))
    haystack = b"\n".join([*folded, b""])
    finder = BytesAhoCorasick(needles, implementation=Implementation.NoncontiguousNFA)
    first: dict[int, int] = {}
    for index, start, end in finder.find_matches_as_indexes(haystack, overlapping=True):
        if index not in first and _stands_alone(haystack, start, end):
            first[index] = bisect_right(ends, start)
    return {value: position for index, position in first.items() for value in spellings[needles[index]]}


def _folded(text: str) -> bytes:
    return text.encode(errors="replace").lower()


def _needle(use: Link, failed: bool) -> str:
    """The part of a value that must have been seen: people drop an id's #, and paths are joined up.

    A path that did not work must have been seen with its folder.
    """
    value = use.value
    if use.sort == "path":
        value = "/".join(value.removeprefix("./").strip("/").split("/")[-2 if failed else -1 :]) or value
    elif use.sort == "url":
        value = value.partition("://")[2].removeprefix("www.").rstrip("/") or value
    elif use.sort == "number":
        value = (value.rstrip("0").rstrip(".") if "." in value else value).replace(",", "") or value
    return value.lstrip("#") or value


def _stands_alone(text: bytes, start: int, end: int) -> bool:
    """Whether a match is not just part of a longer number, as 774 is of 7741."""
    before, after = text[max(start - 1, 0) : start + 1], text[end - 1 : end + 1]
    return not ((start and before.isdigit()) or after.isdigit())


def _argument_values(call: Call) -> Iterator[Link]:
    for path in dict.fromkeys((call.reads + call.writes)[:_VALUES_PER_STEP]):
        # A name such as "." or "a" is found in any text, which shows nothing.
        if len(file_name(path.rstrip("/"))) > 2:
            yield Link(call.step, None, path, "path", "path")
    if Topic.CODE not in call.topics:
        seen = set()
        for name, value in leaves(call.args):
            text = value if isinstance(value, str) else str(value)
            if text not in seen and _VALUE.fullmatch(text) and (sort := _sort_of(text, name)):
                seen.add(text)
                yield Link(call.step, None, text, sort, name)
    elif call.error and call.command and len(call.command) < 300 and "command not found" not in call.error:
        # A command line is full of figures. The one that its error throws back is an id that it relied on.
        for word in _IN_COMMAND.findall(call.command):
            if word in call.error and _sort_of(word, "") == "id":
                yield Link(call.step, None, word, "id", "command")


def _thinks_aloud(trace: Trace, message: Step) -> bool:
    """Remarks before a shell command are full of line numbers and examples, which are no claims."""
    call = trace.call_at.get(message.step + 1)
    return (
        call is not None
        and Topic.CODE in call.topics
        and call.kind != "finish"
        and trace.steps[call.step].turn == message.turn
    )


def _spoken_values(message: Step) -> Iterator[Link]:
    # Code samples are full of examples, so only the prose between the fences is read.
    text, values = prose((message.text or "")[:HEAD]), {}
    if "://" in text:
        values = dict.fromkeys(url.rstrip(".,:;?") for url in _URL.findall(text))
        text = _URL.sub(" ", text)
    # Scanning for the first digit and then looking back is ten times as fast as trying every word.
    for match in _FROM_A_DIGIT.finditer(text):
        start, value = match.start(), match[0].rstrip("-_")
        if text[start - 1] in _ID_LETTERS:
            before = text[max(start - 40, 0) : start]
            value = before[len(before.rstrip(_ID_LETTERS)) :].lstrip("-") + value
        if 2 < len(value) < 200:
            values[value] = None
    for value in list(values)[:_VALUES_PER_STEP]:
        if sort := _sort_of(value, ""):
            yield Link(message.step, None, value, sort)


@lru_cache(maxsize=4096)
def _sort_of(value: str, argument: str) -> str | None:
    if "://" in value:
        return "url"
    named_id = bool(argument and _ID_ARGUMENT.search(argument))
    if _DATE_OR_RANGE.fullmatch(value) and not named_id:
        return None
    if _NUMBER.fullmatch(value):
        return "id" if named_id or (len(value) > 6 and value.isdigit() and value[-3:] != "000") else "number"
    if "@" in value or (_DIGIT.search(value) and (named_id or len(value) > 4)):
        return "id"
    return "id" if named_id and (_CODE.fullmatch(value) or argument.lower().endswith(("id", "ids"))) else None
