"""Faults between the model and its tools: garbled calls, rejected replies, and tools that do not work."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from workbench.corpus import Step
from workbench.detectors.ending import rejected_replies
from workbench.detectors.errors import (
    ACCESS_DENIED,
    INVALID_CALL,
    RATE_LIMIT,
    SERVICE_ERROR,
    TIMEOUT,
    error_type,
)
from workbench.detectors.observation import Family, Observation, ObservationType
from workbench.detectors.registry import detector
from workbench.phrasing import counted
from workbench.trace.domains import Topic
from workbench.trace.domains.terminal import is_typed
from workbench.trace.quoting import normalised, quoted, shortened
from workbench.trace.shell import starts_test_runner
from workbench.trace.trace import Call, Trace

MALFORMED_CALLS = ObservationType(
    "malformed_calls", Family.EXECUTION, "Tool calls arrive garbled", 0.96,
    "Fix how this model's tool calls are parsed (the provider's tool parser, chat template or API adapter), "
    "have the harness reject and retry a garbled call, and rerun.",
    kind="cause", source="harness",
)  # fmt: skip
REPLIES_REJECTED = ObservationType(
    "replies_rejected", Family.EXECUTION, "Replies rejected for their format", 0.8,
    "Use native tool calling or structured output, or have the parser accept what this model writes.",
    kind="cause", source="harness",
)  # fmt: skip
TOOL_UNAVAILABLE = ObservationType(
    "tool_unavailable", Family.EXECUTION, "A tool never works", 0.8,
    "Call each tool once in the task's environment before a job, and repair or remove those that fail.",
    kind="cause", source="harness",
)  # fmt: skip
RUNNER_MISSING = ObservationType(
    "runner_missing", Family.EXECUTION, "The test runner that the agent tries is not installed", 0.38,
    "Activate the project's environment in the agent's shell, and put its test command in the prompt.",
    kind="cause", source="harness",
)  # fmt: skip
RESULTS_MISSING = ObservationType(
    "results_missing", Family.EXECUTION, "Calls get no result", 0.8,
    "Have the harness answer every call, parallel ones too, with a result or an error.",
    kind="cause", source="harness",
)  # fmt: skip

# What is left of the JSON or the chat template around a value, when a parser cuts in the wrong place.
_DEBRIS = re.compile(r"\s*(?:[,;})\]]|:(?!\s*>)|>(?!\s*\S+\s*(?:$|[;&\n]))|$)")
_DEBRIS_IN_TEXT = re.compile(r"""[:,](?:\s|["'])""")
_LEAKED_CALL = re.compile(r"(?:<\|tool_calls?_\w+\|>|</(?:tool_call|function|invoke|parameter)>)\s*$")
_ADDRESSES = re.compile(r"path|file_?name|^file$|^url$", re.IGNORECASE)
_OUTAGES = (ACCESS_DENIED, RATE_LIMIT, SERVICE_ERROR, TIMEOUT)
_CANNOT_START = re.compile(
    r"\bspawn\b|failed to (?:start|launch)|sandbox|not (?:installed|configured|running)"
)
NO_RUNNER = re.compile(
    r"(?:test|tox|nox|jest|mocha|npm|cargo|go|mvn|uvx?): (?:command )?not found|No module named '?pytest"
)
_ONLY_COUNTED = 0.0
"""The severity of what is too slight to explain a run, but counts towards the notes on a job."""


class _Damage(NamedTuple):
    kind: str
    received: str
    is_sure: bool = True
    """Free text may start with a comma on purpose. A command or a path does not."""


@detector(MALFORMED_CALLS)
def malformed_calls(trace: Trace) -> Iterator[Observation]:
    """Arguments that are not JSON, empty or led by stray punctuation, in two calls and a tenth of all.

    Also a last call that was left in the reply's text, and so ended the run.
    """
    garbled = _garbled_calls(trace)
    last = trace.steps[-1] if trace.steps else Step()
    leaked = last.kind in ("thought", "message") and _LEAKED_CALL.search((last.text or "")[-80:])
    if garbled:
        # Noise that does not start with punctuation goes uncounted.
        count = f"At least {len(garbled)} of {counted(len(trace.calls), 'call')} arrived garbled."
        severity = None if leaked or len(garbled) >= max(2, len(trace.calls) / 10) else _ONLY_COUNTED
        proven = len(garbled) > max(1, len(trace.calls) / 2)
        for call, damage in garbled:
            message = f"{count} Here {shortened(call.tool)} got {damage.received}."
            yield MALFORMED_CALLS.at(call.step, message, detail=damage.kind, severity=severity, proven=proven)
    elif leaked:
        message = (
            f"The last reply ends in {quoted(leaked[0].strip())}: its call stayed text and was never run."
        )
        yield MALFORMED_CALLS.at(last.step, message, detail="call left in the text")


@detector(REPLIES_REJECTED)
def many_rejected_replies(trace: Trace) -> Iterator[Observation]:
    """The harness could not parse the model's reply. It is a cause from five replies and a fifth of all."""
    if rejected := trace.once(rejected_replies):
        replies = len(rejected) + len({trace.steps[call.step].turn for call in trace.calls})
        yield REPLIES_REJECTED.at(
            rejected[0].step,
            f"The harness rejected {len(rejected)} of {replies} replies for their format.",
            evidence=[step.step for step in rejected],
            severity=None if len(rejected) >= max(5, replies / 5) else _ONLY_COUNTED,
        )


@detector(RUNNER_MISSING, topic=Topic.CODE)
def missing_runners(trace: Trace) -> Iterator[Observation]:
    """A test runner is not installed where the agent looks for it. It is a cause if none ever starts."""
    starts = [call for call in trace.calls if call.runner and starts_test_runner(call.key[1])]
    missing = [call for call in starts if call.error and NO_RUNNER.search(call.error)]
    for call in missing[:1]:
        severity = None if len(missing) == len(starts) else _ONLY_COUNTED
        yield RUNNER_MISSING.at(
            call.step, f"The tests did not start: {quoted(call.error)}.", severity=severity
        )


@detector(TOOL_UNAVAILABLE)
def unavailable_tools(trace: Trace) -> Iterator[Observation]:
    """Every call to a tool fails, twice or more, for a reason that is not in its arguments."""
    by_tool: dict[str, list[Call]] = defaultdict(list)
    for call in trace.calls:
        by_tool[call.tool] += [call] if call.recorded and call.step == call.result_step else []
    for tool, calls in by_tool.items():
        if len(calls) > 1 and all(call.error for call in calls) and is_outage(calls):
            error = calls[0].error or ""
            message = f"All {len(calls)} calls to {tool} failed, the first with {quoted(error, 100)}."
            # The agent can often work around one tool that it seldom needs.
            severity = None if len(calls) >= len(trace.calls) / 4 else 0.3
            yield TOOL_UNAVAILABLE.at(
                calls[0].step, message, subject=tool, detail=normalised(error), severity=severity
            )


@detector(RESULTS_MISSING)
def missing_results(trace: Trace) -> Iterator[Observation]:
    """Three or more calls, and a quarter of all, have no result, in a log that records results."""
    answered = max((call.step for call in trace.calls if call.recorded), default=-1)
    lost = [
        call
        for call in trace.calls
        if not call.recorded
        and call.step < answered
        and call.kind not in ("talk", "finish", "delegate")
        and not (trace.steps[call.step].meta or {}).get("shares_output")
    ]
    if len(lost) >= max(3, len(trace.calls) / 4):
        message = (
            f"{len(lost)} of {len(trace.calls)} calls have no result, the first a call to {lost[0].tool}."
        )
        yield RESULTS_MISSING.at(lost[0].step, message, evidence=[call.step for call in lost])


def _garbled_calls(trace: Trace) -> list[tuple[Call, _Damage]]:
    found, is_running = [], False
    for call in trace.calls:
        step = trace.steps[call.step]
        is_keys = is_running or is_typed(call.args)
        if not is_keys and (damage := max(_damage(call, step), key=lambda each: each.is_sure, default=None)):
            found.append((call, damage))
        is_running = (step.meta or {}).get("exit_code") == -1
    # A separator that is given on purpose is the same each time.
    is_varied = len({damage.received for _, damage in found}) >= 3
    return found if is_varied or any(damage.is_sure for _, damage in found) else []


def _damage(call: Call, step: Step) -> Iterator[_Damage]:
    if (step.args or "").startswith("{") and call.args == {"input": step.args}:  # As it was, unparsed.
        yield _Damage("not JSON", f"{quoted(step.args, 40)}, which is not JSON")
    elif not call.args and call.error and error_type(call.error) is INVALID_CALL:
        yield _Damage("empty arguments", "no arguments")
    for name, value in call.args.items():
        if not isinstance(value, str):
            continue
        is_command, is_address = value == call.command, _ADDRESSES.search(name) is not None
        if not value.strip():
            if is_command or (is_address and call.error):
                yield _Damage("empty arguments", f"an empty {shortened(name)}")
        elif (_DEBRIS if is_command or is_address else _DEBRIS_IN_TEXT).match(value[:200]):
            shown = f"{quoted(value, 40)} as its {shortened(name)}"
            yield _Damage("stray punctuation in arguments", shown, is_command or is_address)


def is_outage(calls: list[Call]) -> bool:
    errors = [call.error or "" for call in calls]
    if calls[0].command is not None:
        # Each program fails in its own words, unless it is the shell that does not start.
        return len({call.name for call in calls}) > 1 and len(set(errors)) == 1
    return all(error_type(error) in _OUTAGES or _CANNOT_START.search(error.lower()) for error in errors)
