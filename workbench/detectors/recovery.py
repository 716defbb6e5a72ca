"""Which part of a call failed, and which failures a run never recovered from."""

import re
from collections.abc import Callable

from workbench.trace.shell import IDLE, failed_part, parts_of
from workbench.trace.trace import Call, Trace

_COULD_NOT_START = re.compile(r"command not found|No module named|can't open file")
DELIVERING = ("git commit", "git push")
_TIDYING = ("rm", "rmdir", "kill", "pkill")


def unrecovered(trace: Trace) -> list[list[Call]]:
    """The failed calls that never succeeded later, grouped by what they attempted."""
    standing = Standing()
    for call in trace.calls:
        standing.note(call)
    return list(standing.groups.values())


class Standing:
    """The failures that still stand, as a run's calls are noted in order.

    A change through an API is recovered only by the same tool. A lookup, an edit or a program can be
    done another way, failing tests only by passing ones, and a commit or push only by another.
    """

    def __init__(self) -> None:
        self.groups: dict[str, list[Call]] = {}

    def note(self, call: Call) -> None:
        if call.error is not None:
            if call.name not in _TIDYING:
                self.groups.setdefault(self.goal(call), []).append(call)
        elif self.groups and call.name not in IDLE:
            also = ["execute", "read"] if call.runner else []
            parts = parts_of(call.command or "")
            also += [part.kind for part in parts if part.kind in ("edit", "test")]
            also += [part.name for part in parts if part.name in DELIVERING]
            for goal in (self.goal(call), call.kind or "", *also):
                self.groups.pop(goal, None)

    def drop(self, which: Callable[[Call], bool]) -> None:
        self.groups = {goal: calls for goal, calls in self.groups.items() if not which(calls[-1])}

    @staticmethod
    def goal(call: Call) -> str:
        if call.is_api and call.changes_state:
            return f"tool {call.tool}"
        part = failed_part(call.command, call.error) if call.command and call.error is not None else None
        if part and part.name in DELIVERING:
            return part.name
        kind = part.kind if part else "execute" if call.runner and call.kind != "test" else call.kind
        if kind == "test" and _COULD_NOT_START.search(call.error or ""):
            return "execute"
        return "read" if kind == "search" else kind or ""


def culprit(call: Call) -> str | None:
    """The tool or program that failed. None where it is one of several in a command line."""
    if call.command is None:
        return call.name
    part = failed_part(call.command, call.error or "")
    return part.name if part else None
