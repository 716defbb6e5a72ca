"""Calls that failed or came back empty, by their cause."""

import re
from collections.abc import Iterator

from workbench.detectors.observation import Family, Observation, ObservationType, Tag, Wording
from workbench.detectors.recovery import culprit, unrecovered
from workbench.detectors.registry import detector
from workbench.phrasing import counted
from workbench.trace.domains import Topic
from workbench.trace.effects import LOOKUPS
from workbench.trace.error_text import error_line
from workbench.trace.quoting import normalised, quoted, shortened
from workbench.trace.shell import NO_COMMAND
from workbench.trace.trace import Call, Trace

TOOL_ERROR = ObservationType(
    "tool_error", Family.EXECUTION, "Call failed", 0.25,
    "Read the commonest error text, and say in the tool's description how to avoid it.",
    Wording("A call fails", "{} fails", "Call fails"),
    tags=Tag.VAGUE,
)  # fmt: skip
INVALID_CALL = ObservationType(
    "invalid_call", Family.EXECUTION, "Call rejected as invalid", 0.35,
    "Give the tool's description an example of a valid call.",
    Wording("A call is rejected as invalid", "A {} call is rejected as invalid", "Invalid call"),
)  # fmt: skip
UNKNOWN_TOOL = ObservationType(
    "unknown_tool", Family.EXECUTION, "No such tool or command", 0.4,
    "Install the missing program, or list what is available in the prompt.",
)  # fmt: skip
ACCESS_DENIED = ObservationType(
    "access_denied", Family.EXECUTION, "Access denied", 0.35,
    "Grant the permission, or tell the agent what it may not access.",
    source="harness",
)  # fmt: skip
EMPTY_RESULT = ObservationType(
    "empty_result", Family.EXECUTION, "Lookups found nothing", 0.2,
    "Have the tool say why nothing matched, and how to widen the search.",
)  # fmt: skip
EMPTY_COMMAND = ObservationType(
    "empty_command", Family.EXECUTION, "Empty command", 0.35,
    "Check how the harness parses tool calls, and reject an empty command with an error.",
    Wording("A shell command that does nothing is sent",
            "{} given a command that does nothing", "Empty command"),
)  # fmt: skip
UNRECOVERED_ERROR = ObservationType(
    "unrecovered_error", Family.EXECUTION, "Error never recovered from", 0.55,
    "Tell the agent to fix or report a failed call before it goes on.",
    Wording("A call fails and never succeeds later", "{} fails and never succeeds later", "Unfixed error"),
    tags=Tag.VAGUE,
)  # fmt: skip
TIMEOUT = ObservationType(
    "timeout", Family.EXHAUSTION, "Call timed out", 0.35,
    "Raise the tool's time limit, or run long commands in the background.",
    Wording("A call times out", "{} times out", "Timeout"),
    source="harness",
)  # fmt: skip
RATE_LIMIT = ObservationType(
    "rate_limit", Family.EXHAUSTION, "Rate limit reached", 0.35,
    "Retry with backoff in the harness, or lower the concurrency.",
    source="harness",
)  # fmt: skip
SERVICE_ERROR = ObservationType(
    "service_error", Family.EXHAUSTION, "Service or network failed", 0.35,
    "Retry in the harness, and rerun the affected runs before comparing scores.",
    source="harness",
)  # fmt: skip
CONTEXT_OVERFLOW = ObservationType(
    "context_overflow", Family.EXHAUSTION, "Context window overflowed", 0.6,
    "Truncate long tool results, or compact the history.",
    source="harness",
)  # fmt: skip

_CAUSES = [
    (check, re.compile(pattern))
    for check, pattern in (
        (CONTEXT_OVERFLOW, r"context.(?:length|window)|prompt is too long|too many tokens"),
        (RATE_LIMIT, r"rate.?limit|too many requests|quota exceeded|(?:error|http|status)\W+429\b"),
        (TIMEOUT, r"timed out|timeout(?:error|expired)|\btimeout\b(?![=:'-])|deadline exceeded"),
        (
            SERVICE_ERROR,
            r"service ?unavailable|internal ?server ?error|bad gateway|overloaded|temporarily unavailable"
            r"|connection ?(?:refused|reset|error|aborted)|network is unreachable|could not resolve"
            r"|name resolution|(?:error|http|status)\W+50[0234]\b|(?:malformed|invalid) response",
        ),
        (
            ACCESS_DENIED,
            r"permission ?(?:denied|error)|access denied|unauthori[sz]ed|forbidden|not authenticated"
            r"|authentication (?:failed|required)|invalid (?:api.key|credentials|token)"
            r"|operation not permitted|\beacces\b",
        ),
        (UNKNOWN_TOOL, r"(?:unknown|no such) (?:tool|action|function)|(?:command|tool \S+|tool) not found"),
        (
            INVALID_CALL,
            r"(?:invalid|missing|unexpected|unrecognized|required) (?:\w+ ){0,3}(?:argument|parameter"
            r"|option|field)"
            r"|validation ?error|invalid (?:json|input)|syntax error near|unexpected eof while looking",
        ),
    )
]
_NOTHING = re.compile(
    r"\s*(?:\[\s*\]|\{\s*\}|null|none|no (?:results?|matches|files?)(?: \w+)?\.?)?\s*", re.I
)
_EMPTY_STREAK = 3
# Words in these are names and data, whatever they would mean in a message.
_NAMES = re.compile(r"""(?<!\w)'[^'\n]*'(?!\w)|"[^"\n]*"|\S*/\S*(?<!:)|\b[\w-]+\.[a-z]{1,4}\b|\btest_\w+""")
# What a test or a compiler says is about the code under it.
_ABOUT_THE_CODE = re.compile(r"(?:E +)?(?:AssertionError|assert |Failed: |-* ?FAIL)|\S+\.\w+:\d+[:,(]")
_USAGE = re.compile(
    r"(?:unrecognized|invalid|unknown) (?:argument|option|flag)s?(?!: \*)|arguments are required|sh: |sh:\d"
)
_FROM_THE_SHELL = re.compile(r"(?:/\S*/)?(?:ba|z|da)?sh:")


@detector(TOOL_ERROR, UNRECOVERED_ERROR, *(check for check, _ in _CAUSES))
def failed_calls(trace: Trace) -> Iterator[Observation]:
    """A failed call, by its cause; `tool_error` is any other.

    It is also unrecovered unless the same tool later works (for a change through an API), tests later pass,
    or a lookup, edit or program works another way.
    """
    for call in trace.calls:
        if call.error is not None:
            check = error_type(call.error)
            # A program that rejects its own data has a bug. The call that ran it was valid.
            if check in (INVALID_CALL, UNKNOWN_TOOL) and call.runner and not _USAGE.search(call.error):
                check = TOOL_ERROR
            yield _about(call, check, f"{_failure(call)}.")
    for first, *retries in unrecovered(trace):
        severity = 0.7 if first.changes_state or first.kind == "test" else None
        message = f"{_failure(first)}. {_aftermath(first, retries)}."
        yield _about(first, UNRECOVERED_ERROR, message, [call.step for call in retries], severity)


@detector(TOOL_ERROR)
def failed_spans(trace: Trace) -> Iterator[Observation]:
    """A model call or a retriever that failed, by its cause as above.

    A span that only passes on its child's error is left out.
    """
    passing_on = {step.parent for step in trace.steps if step.is_error}
    passing_on |= {trace.steps[call.step].parent for call in trace.calls if call.error is not None}
    for step in trace.steps:
        if step.is_error and step.kind == "span" and step.step not in passing_on:
            error = error_line(step.result or "")
            name = shortened(step.text or "", 40) or None
            what = quoted(name) if name else "This step"
            message = f"{what} failed with {quoted(error, 120) if error else 'no message'}."
            yield error_type(error).at(step.step, message, subject=name, detail=normalised(error))


@detector(EMPTY_RESULT)
def empty_results(trace: Trace) -> Iterator[Observation]:
    """Three lookups in a row that found nothing."""
    streak: list[Call] = []
    for call in [*(call for call in trace.calls if call.kind in LOOKUPS), None]:
        if call and came_back_empty(call):
            streak.append(call)
            continue
        if len(streak) >= _EMPTY_STREAK:
            message = f"{len(streak)} lookups in a row came back empty, up to step {streak[-1].step}."
            steps = [empty.step for empty in streak]
            yield EMPTY_RESULT.at(steps[0], message, evidence=steps, subject=streak[0].name)
        streak = []


@detector(EMPTY_COMMAND, topic=Topic.CODE)
def empty_commands(trace: Trace) -> Iterator[Observation]:
    """A shell command that does nothing. Sending a terminal no keys, to wait for output, is not one."""
    if steps := [call.step for call in trace.calls if call.name == NO_COMMAND]:
        again = f", here and {counted(len(steps) - 1, 'more time')}" if steps[1:] else ""
        message = f"The shell was given a command that does nothing{again}."
        severity = min(EMPTY_COMMAND.severity + 0.05 * (len(steps) - 1), 0.8)
        yield EMPTY_COMMAND.at(
            steps[0], message, evidence=steps, subject=trace.call_at[steps[0]].tool, severity=severity
        )


def error_type(error: str) -> ObservationType:
    if _ABOUT_THE_CODE.match(error) and "command not found" not in error:
        return TOOL_ERROR
    # The whole message of a JSON error is in quotes.
    lowered = (error if error.startswith(("{", '"')) else _NAMES.sub("…", error)).lower()
    return next((check for check, cause in _CAUSES if cause.search(lowered)), TOOL_ERROR)


def _aftermath(first: Call, later: list[Call]) -> str:
    """Later failures of the same kind of work are retries only if they use the same tool or program."""
    if retries := [call for call in later if (culprit(call) or call.key) == (culprit(first) or first.key)]:
        return f"Retried up to step {retries[-1].step}, it never worked"
    return (
        "It was not retried"
        if first.command is None and not first.runner
        else "No later call of its kind succeeded"
    )


def came_back_empty(call: Call) -> bool:
    return call.recorded and len(call.result) < 40 and _NOTHING.fullmatch(call.result) is not None


def _failure(call: Call) -> str:
    what = "The code" if call.tool == "code" else culprit(call)
    # Where the shell itself objects, the program never started.
    if what is None or what.endswith(" command") or _FROM_THE_SHELL.match(call.error or ""):
        what = "The command"
    return f"{what} failed with {quoted(call.error, 120)}" if call.error else f"{what} failed with no message"


def _about(
    call: Call,
    check: ObservationType,
    message: str,
    evidence: list[int] | None = None,
    severity: float | None = None,
) -> Observation:
    return check.at(
        call.step,
        message,
        evidence=[call.result_step, *(evidence or ())],
        subject=culprit(call) or call.name,
        detail=normalised(call.error or ""),
        quote=call.error if call.step == call.result_step and call.error != call.result.strip() else None,
        severity=severity,
    )
