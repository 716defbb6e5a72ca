"""Values that came from nowhere."""

import re
from collections.abc import Iterator

from rapidfuzz import fuzz, process

from workbench.diagnosis.checks.finding import Check, Finding
from workbench.diagnosis.lineage import Link, links, text_of
from workbench.diagnosis.trace import Call, Trace
from workbench.diagnosis.wording import quoted

UNGROUNDED_ARGUMENT = Check("ungrounded_argument", "grounding", "Ungrounded argument", 0.75)
UNGROUNDED_STATEMENT = Check("ungrounded_statement", "grounding", "Ungrounded statement", 0.45)

_TOKEN = re.compile(r"[\w#][\w@.-]{2,}\w")
_NO_SUCH_FILE = re.compile(r"no such file|not found|does not exist|can't open|cannot open", re.IGNORECASE)
# A look for the closest value reads this much of the run, this many times, to keep long runs linear.
_LOOK_BACK = 30_000
_LOOKS = 10


def ungrounded_values(trace: Trace) -> Iterator[Finding]:
    calls = {call.step: call for call in trace.calls}
    looks = 0
    reported = set()
    for link in trace.once(links):
        if link.source is not None or link.sort == "number" or link.step in reported:
            continue
        call = calls.get(link.step)
        severity = _argument_severity(link, call) if call else _statement_severity(link, bool(calls))
        if not severity or _was_given(trace, link.value):
            continue
        reported.add(link.step)
        looks += 1
        closest = _closest(trace, link) if looks <= _LOOKS else None
        hint = f" Closest: {quoted(closest[0])} in step {closest[1]}." if closest else ""
        yield (UNGROUNDED_ARGUMENT if call else UNGROUNDED_STATEMENT).at(
            link.step,
            f"{quoted(link.value)} appears nowhere earlier.{hint}",
            evidence=closest[1:] if closest else (),
            subject=call.name if call else None,
            detail=link.argument or link.sort,
            quote=link.value,
            severity=severity,
        )


def _argument_severity(link: Link, call: Call) -> float:
    """Agents rightly make up file names and recall addresses, so those count only when they prove wrong."""
    if link.sort == "path":
        name = link.value.rpartition("/")[2]
        missing = call.error and _NO_SUCH_FILE.search(call.error)
        return 0.5 if missing and (call.command is None or name in (call.error or "")) else 0
    if link.sort == "url":
        return 0.5 if call.error is not None else 0
    if call.kind in ("talk", "finish"):
        return 0
    return 0.85 if call.error is not None or call.changes_state else 0.65


def _statement_severity(link: Link, has_calls: bool) -> float:
    return UNGROUNDED_STATEMENT.severity if sum(map(str.isdigit, link.value)) >= 4 else 0


def _was_given(trace: Trace, value: str) -> bool:
    """Whether the tools' descriptions hold the value, or a task that the steps do not repeat."""
    given = str((trace.run.meta or {}).get("tools", ""))
    if not trace.user_turns:
        given += trace.run.task or ""
    return value.lower() in given.lower()


def _closest(trace: Trace, link: Link) -> tuple[str, int] | None:
    seen: dict[str, int] = {}
    room = _LOOK_BACK
    for position in range(link.step - 1, -1, -1):
        text = text_of(trace.steps[position])[:room]
        seen.update(dict.fromkeys(_TOKEN.findall(text), position))
        room -= len(text) + 1
        if room <= 0:
            break
    wanted = link.value.rpartition("/")[2]
    match = process.extractOne(wanted, seen.keys(), scorer=fuzz.ratio, score_cutoff=75)
    return (match[0], seen[match[0]]) if match else None
