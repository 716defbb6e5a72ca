"""Calls that failed: why, whether the agent recovered, and whether it claimed success anyway."""

import re
from collections.abc import Iterator

from workbench.diagnosis.checks.finding import Check, Finding
from workbench.diagnosis.trace import Call, Trace
from workbench.diagnosis.wording import masked, quoted

TOOL_ERROR = Check("tool_error", "execution", "Call failed", 0.25)
INVALID_CALL = Check("invalid_call", "execution", "Call rejected as invalid", 0.35)
UNKNOWN_TOOL = Check("unknown_tool", "execution", "No such tool", 0.4)
ACCESS_DENIED = Check("access_denied", "execution", "Access denied", 0.35)
EMPTY_RESULT = Check("empty_result", "execution", "Lookups found nothing", 0.2)
UNRECOVERED_ERROR = Check("unrecovered_error", "execution", "Error never recovered from", 0.55)
TIMEOUT = Check("timeout", "exhaustion", "Call timed out", 0.35)
RATE_LIMIT = Check("rate_limit", "exhaustion", "Rate limit reached", 0.35)
SERVICE_ERROR = Check("service_error", "exhaustion", "Service or network failed", 0.35)
CONTEXT_OVERFLOW = Check("context_overflow", "exhaustion", "Context window overflowed", 0.6)

_CAUSES = [
    (check, re.compile(pattern))
    for check, pattern in (
        (CONTEXT_OVERFLOW, r"context.(?:length|window)|prompt is too long|too many tokens"),
        (RATE_LIMIT, r"rate.?limit|too many requests|quota exceeded|(?:error|http|status)\W+429\b"),
        (TIMEOUT, r"timed out|timeout(?:error|expired)|\btimeout\b(?![=:'])|deadline exceeded"),
        (
            SERVICE_ERROR,
            r"service unavailable|internal server error|bad gateway|overloaded|temporarily unavailable"
            r"|connection ?(?:refused|reset|error|aborted)|network is unreachable|could not resolve"
            r"|name resolution|(?:error|http|status)\W+50[0234]\b|(?:malformed|invalid) response",
        ),
        (
            ACCESS_DENIED,
            r"permission ?(?:denied|error)|access denied|unauthori[sz]ed|forbidden|not authenticated"
            r"|authentication (?:failed|required)|invalid (?:api.key|credentials|token)|not permitted",
        ),
        (UNKNOWN_TOOL, r"(?:unknown|no such) (?:tool|action|function)|(?:command|tool \S+|tool) not found"),
        (
            INVALID_CALL,
            r"(?:invalid|missing|unexpected|unrecognized|required) (?:\w+ ){0,3}(?:argument|parameter|option)"
            r"|validation ?error|invalid (?:json|input)|syntax error near",
        ),
    )
]
_NOTHING = re.compile(
    r"\s*(?:\[\s*\]|\{\s*\}|null|none|no (?:results?|matches|files?)(?: \w+)?\.?)?\s*", re.I
)
_EMPTY_STREAK = 3


def failed_calls(trace: Trace) -> Iterator[Finding]:
    """One finding for each failed call, by its cause, and one for each failure left standing."""
    for call in trace.calls:
        if call.error is not None:
            lowered = call.error.lower()
            check = next((check for check, cause in _CAUSES if cause.search(lowered)), TOOL_ERROR)
            yield _about(call, check, f"{_failure(call)}.")
    for first, *retries in unrecovered(trace):
        after = f"Retried up to step {retries[-1].step}, it never worked" if retries else "It was not retried"
        severity = 0.7 if first.changes_state or first.kind == "test" else None
        message = f"{_failure(first)}. {after}."
        yield _about(first, UNRECOVERED_ERROR, message, [call.step for call in retries], severity)


def empty_results(trace: Trace) -> Iterator[Finding]:
    streak: list[Call] = []
    for call in [*(call for call in trace.calls if call.kind in ("search", "read")), None]:
        if call and _came_back_empty(trace, call):
            streak.append(call)
            continue
        if len(streak) >= _EMPTY_STREAK:
            message = f"{len(streak)} lookups in a row came back empty, up to step {streak[-1].step}."
            steps = [empty.step for empty in streak]
            yield EMPTY_RESULT.at(steps[0], message, evidence=steps, subject=streak[0].name)
        streak = []


def unrecovered(trace: Trace) -> list[list[Call]]:
    """The failed calls that nothing later made good, grouped by what they attempted."""
    standing: dict[object, list[Call]] = {}
    for call in trace.calls:
        if call.error is not None:
            standing.setdefault(goal_of(call), []).append(call)
        elif standing:
            for goal in goals_met(call):
                standing.pop(goal, None)
    return list(standing.values())


def goal_of(call: Call) -> tuple[str, str | None]:
    """What a call attempts. A shell or an editor has many ways to one end; an API has one tool for it."""
    if call.command is not None or call.reads or call.writes or not call.changes_state:
        return "kind", "read" if call.kind == "search" else call.kind
    return "tool", call.tool


def goals_met(call: Call) -> list[tuple[str, str | None]]:
    ran_code = call.runs_code and call.command is not None
    return [goal_of(call), ("kind", "execute"), ("kind", "read")] if ran_code else [goal_of(call)]


def _came_back_empty(trace: Trace, call: Call) -> bool:
    recorded = trace.steps[call.result_step].result is not None
    return recorded and len(call.result) < 40 and _NOTHING.fullmatch(call.result) is not None


def _failure(call: Call) -> str:
    what = "The code" if call.step != call.result_step else call.name
    return f"{what} failed with {quoted(call.error, 120)}" if call.error else f"{what} failed with no message"


def _about(
    call: Call, check: Check, message: str, evidence: list[int] | None = None, severity: float | None = None
) -> Finding:
    return check.at(
        call.step,
        message,
        evidence=[call.result_step, *(evidence or ())],
        subject=call.name,
        detail=masked(call.error or ""),
        quote=call.error if call.step == call.result_step else None,
        severity=severity,
    )
