"""Which steps a rule's selector picks, and how to say what it picks."""

import json
from typing import Any

from workbench.corpus import Step
from workbench.detectors.policy.comparing import Facts, failure_of, values_at
from workbench.detectors.policy.model import Match, named, regex
from workbench.phrasing import listed
from workbench.trace.quoting import quoted
from workbench.trace.trace import Call, Trace


def matching(match: Match, trace: Trace) -> list[Step]:
    return [step for step in trace.steps if matches(match, trace, step)]


def matches(match: Match, trace: Trace, step: Step) -> bool:
    action, call = trace.actions[step.step], trace.call_at.get(step.step)
    return (
        (not match.tool or named(step.tool, match.tool) or named(action.name, match.tool))
        and (not match.kind or step.kind in match.kind)
        and (not match.action or action.kind in match.action)
        and (not match.actor or named(step.actor, match.actor))
        and match.changes_state in (None, action.changes_state)
        and (match.error is None or (call is not None and match.error == (call.error is not None)))
        and _found(match.text, step.text)
        and _found(match.command, call and call.command)
        and _found(match.result, call and call.result)
        and all(_any_found(pattern, values_of(call, name)) for name, pattern in (match.args or {}).items())
        and not any(failure_of(each, facts_of(trace, step)) for each in match.compare or ())
        and not (match.unless and matches(match.unless, trace, step))
    )


def values_of(call: Call | None, path: str) -> list[str]:
    """The plain values of an argument, as text."""
    return values_at(call.args, path) if call else []


def facts_of(trace: Trace, step: Step, source: Step | None = None) -> Facts:
    """The arguments and time of a step, with its own result or that of an earlier one."""
    call, number = trace.call_at.get(step.step), (source or step).step
    results = trace.once(_parsed_results)
    if number not in results:
        results[number] = _parsed(getattr(trace.call_at.get(number), "result", None))
    now = trace.run.started_at if step.started_at is None else step.started_at
    return Facts(call and call.args, results[number], now)


def _parsed_results(_: Trace) -> dict[int, Any]:
    return {}


def _parsed(result: str | None) -> Any:
    """A result as JSON, which may be a bare number; None if it is not JSON."""
    try:
        return json.loads(result or "")
    except (ValueError, RecursionError):
        return None


def in_words(match: Match) -> str:
    """A noun phrase without its article: "successful call to get_order"."""
    outcome = {True: "failed ", False: "successful ", None: ""}[match.error]
    if match.tool:
        noun = f"call to {listed(match.tool, last='or')}"
    elif match.action or match.kind:
        noun = f"{listed(match.action or match.kind or (), last='or')} step"
    else:
        noun = "change" if match.changes_state else "step"
    by = f" by {listed(match.actor, last='or')}" if match.actor else ""
    patterns = {"text": match.text, "command": match.command, "result": match.result, **(match.args or {})}
    tests = [f"{name} matching {quoted(pattern, 40)}" for name, pattern in patterns.items() if pattern]
    tests += match.compare or ()
    other = f" other than a {in_words(match.unless)}" if match.unless else ""
    return f"{outcome}{noun}{by}{f' with {listed(tests)}' if tests else ''}{other}"


def _found(pattern: str | None, text: Any) -> bool:
    return pattern is None or (isinstance(text, str) and _any_found(pattern, [text]))


def _any_found(pattern: str, texts: list[str]) -> bool:
    return any(regex(pattern).search(text.encode(errors="replace")) for text in texts)
