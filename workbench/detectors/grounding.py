"""Values that came from nowhere."""

import re
from collections.abc import Iterator

from rapidfuzz import fuzz, process

from workbench.detectors.observation import Family, Observation, ObservationType, Tag, Wording
from workbench.detectors.registry import detector
from workbench.trace.lineage import Link, first_mentions, links, text_of
from workbench.trace.paths import file_name
from workbench.trace.quoting import quoted
from workbench.trace.trace import Call, Trace

UNGROUNDED_ARGUMENT = ObservationType(
    "ungrounded_argument", Family.GROUNDING, "Ungrounded argument", 0.75,
    "Have the agent look ids and paths up instead of guessing them.",
    Wording("A call uses a value found nowhere earlier",
            "{} given a value found nowhere earlier", "Invented value"),
    tags=Tag.ARGUMENT, prior=1.0,
)  # fmt: skip
UNGROUNDED_STATEMENT = ObservationType(
    "ungrounded_statement", Family.GROUNDING, "Ungrounded statement", 0.45,
    "Tell the agent to cite only ids and addresses that a tool returned.",
    Wording("The agent states a value found nowhere earlier", "", "Invented claim"),
)  # fmt: skip

_TOKEN = re.compile(r"[\w#][\w@.-]{2,}\w")
_PLAIN_ID = re.compile(
    r"#?(?:[A-Za-z]++[_-]?){1,3}\d{4,}[A-Z]?|#?\d{7,12}|(?=.*\d.*\d)(?=.*[A-Z].*[A-Z])[A-Z\d]{6,10}"
)
_PLAIN_PATH = re.compile(r"[\w./~\\][^\n{}]{0,300}")
_NUMBERED_FILE = re.compile(r"\d{4}[^/]*$")
_EXAMPLE = re.compile(r"(\d)\1{4}|12345|example|localhost|127\.0|[{<]")
_NO_SUCH_FILE = re.compile(r"no such file|not found|does not exist|can't open|cannot open", re.IGNORECASE)
_NO_SUCH_PAGE = re.compile(
    r"\b4(?:04|10)\b|not.?found|no such|not exist|invalid|resol[uv]|not known|getaddrinfo", re.IGNORECASE
)
# A look for the closest value reads this much of the run, this many times, to keep long runs linear.
_LOOK_BACK = 30_000
_LOOKS = 10


@detector(UNGROUNDED_ARGUMENT, UNGROUNDED_STATEMENT)
def ungrounded_values(trace: Trace) -> Iterator[Observation]:
    """An id or address that no user or tool gave, with the closest one that was given.

    In a call, a path or address counts if it then proves not to exist, and so does a numbered file that is
    read.
    """
    reported: set[int] = set()
    for link in _unsourced(trace):
        call = trace.call_at.get(link.step)
        severity = _argument_severity(link, call) if call else _statement_severity(trace, link)
        if not severity or link.step in reported or link.value.lower() in trace.once(_given):
            continue
        reported.add(link.step)
        closest = _closest(trace, link) if len(reported) <= _LOOKS else None
        hint = f" Closest: {quoted(closest[0])} in step {closest[1]}." if closest else ""
        origin = (
            "appears nowhere earlier"
            if link.source is None
            else f"comes only from the agent's own words in step {link.source}"
        )
        yield (UNGROUNDED_ARGUMENT if call else UNGROUNDED_STATEMENT).at(
            link.step,
            f"{quoted(link.value)} {origin}.{hint}",
            evidence=[step for step in (link.source, closest and closest[1]) if isinstance(step, int)],
            subject=call.name if call else None,
            detail=link.argument or link.sort,
            quote=link.value,
            severity=severity,
        )


def _unsourced(trace: Trace) -> list[Link]:
    """Values with no source, and ids passed to a tool whose only source is the agent having said them."""
    unsourced = []
    self_sourced: dict[str, Link] = {}
    for link in trace.once(links):
        if link.source is None:
            if link.sort != "number":
                unsourced.append(link)
        elif link.argument and link.sort == "id" and _is_own_words(trace, link.source):
            self_sourced.setdefault(link.value.lstrip("#"), link)
    if self_sourced:
        heard = ("" if _is_own_words(trace, step.step) else text_of(step) for step in trace.steps)
        first = first_mentions(heard, self_sourced)
        unsourced += [
            link for value, link in self_sourced.items() if first.get(value, link.step) >= link.step
        ]
    return unsourced


def _is_own_words(trace: Trace, step: int) -> bool:
    return trace.steps[step].kind in ("message", "thought") and trace.actions[step].kind == "talk"


def _argument_severity(link: Link, call: Call) -> float:
    """Agents rightly make up file names and recall addresses, so those count only when they prove wrong."""
    if link.sort == "path":
        # A command that names a file twice makes it, then uses it.
        if not _PLAIN_PATH.fullmatch(link.value) or (call.command or "").count(link.value) > 1:
            return 0
        named = call.kind == "read" or call.command is None or file_name(link.value) in (call.error or "")
        if named and _NO_SUCH_FILE.search(call.error or ""):
            return 0.6
        return 0.4 if call.kind == "read" and _NUMBERED_FILE.search(link.value) else 0
    if link.sort == "url":
        return 0.5 if call.error is not None and _NO_SUCH_PAGE.search(call.result[:2000]) else 0
    if call.kind in ("talk", "finish"):
        return 0
    # A word that the tool took, such as the name of a state, comes from its description, which logs omit.
    if call.error is None and link.value.replace("_", "").isalpha():
        return 0
    # Above the checks of its consequences, so that the cause is read first.
    return 0.95 if call.error is not None or call.changes_state else 0.65


def _statement_severity(trace: Trace, link: Link) -> float:
    """Prose is full of ranges, versions and examples, so only an address or a plain id counts."""
    if _EXAMPLE.search(link.value):
        return 0
    # An agent that writes code talks about addresses without citing them.
    cited = link.sort == "url" and not trace.once(_uses_a_shell)
    return UNGROUNDED_STATEMENT.severity if cited or _PLAIN_ID.fullmatch(link.value) else 0


def _uses_a_shell(trace: Trace) -> bool:
    return any(call.command is not None for call in trace.calls)


def _given(trace: Trace) -> str:
    """What the agent knew that the steps may not show: its tools, its policy and its task."""
    meta = trace.run.meta or {}
    # Where a user takes part, the task may be that user's private script.
    task = "" if trace.user_turns else trace.run.task
    return f"{meta.get('tools', '')} {meta.get('policy', '')} {task}".lower()


def _closest(trace: Trace, link: Link) -> tuple[str, int] | None:
    seen: dict[str, int] = {}
    room = _LOOK_BACK
    for position in range(link.step - 1, -1, -1):
        text = text_of(trace.steps[position])[:room]
        seen.update(dict.fromkeys(_TOKEN.findall(text), position))
        room -= len(text) + 1
        if room <= 0:
            break
    wanted = file_name(link.value)
    match = process.extractOne(wanted, seen.keys(), scorer=fuzz.ratio, score_cutoff=75)
    return (match[0], seen[match[0]]) if match and match[0] not in wanted else None
