"""Runs that did not end of their own accord: limits, provider errors, crashes and empty replies."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from workbench.detectors.causes.harness import REPLIES_REJECTED, many_rejected_replies
from workbench.detectors.ending import rejected_replies
from workbench.detectors.observation import NO_STEP, Family, Observation, ObservationType
from workbench.detectors.registry import detector
from workbench.phrasing import counted
from workbench.readers.values import as_number
from workbench.trace.domains import Topic
from workbench.trace.error_text import error_line
from workbench.trace.quoting import normalised, quoted
from workbench.trace.shell import WAIT
from workbench.trace.stop_reasons import Stopper, is_interruption, stopper_of
from workbench.trace.trace import Call, Trace

OUT_OF_TIME = ObservationType(
    "out_of_time", Family.EXHAUSTION, "Time ran out", 0.9,
    "Raise the time limit, or shorten what took the time: slow commands, long replies or rejected ones. "
    "Have the agent save a first result early.",
    kind="cause", source="harness",
)  # fmt: skip
OUT_OF_STEPS = ObservationType(
    "out_of_steps", Family.EXHAUSTION, "Step or cost limit reached while still working", 0.8,
    "Raise the limit and rerun these tasks, or tell the agent how much of it is left.",
    kind="cause", source="harness",
)  # fmt: skip
OUT_OF_CONTEXT = ObservationType(
    "out_of_context", Family.EXHAUSTION, "Context or output token limit reached", 0.9,
    "Truncate long tool results and compact the history, or raise the limit on a reply's length.",
    kind="cause", source="harness",
)  # fmt: skip
PROVIDER_ERROR = ObservationType(
    "provider_error", Family.EXHAUSTION, "An error from the model's provider ended the run", 0.92,
    "Retry model calls with backoff, and rerun these tasks before comparing scores.",
    kind="cause", source="harness",
)  # fmt: skip
HARNESS_CRASH = ObservationType(
    "harness_crash", Family.EXECUTION, "An error in the harness ended the run", 0.9,
    "Fix the error, and rerun these tasks instead of scoring them as failures.",
    kind="cause", source="harness",
)  # fmt: skip
EMPTY_RUN = ObservationType(
    "empty_run", Family.ENDING, "The agent never started, or its log was lost", 0.95,
    "Write the log as the run goes and keep the agent's own error output. Rerun these tasks.",
    kind="cause", source="harness",
)  # fmt: skip
EMPTY_REPLY = ObservationType(
    "empty_reply", Family.ENDING, "An empty reply ended the run", 0.88,
    "Retry a reply that has no text and no call, instead of taking it for the end of the task.",
    kind="cause", source="harness",
)  # fmt: skip
ENDED_MID_TASK = ObservationType(
    "ended_mid_task", Family.ENDING, "The log stops in the middle of the work", 0.49,
    "Record why each run ends. Look for a turn limit, or a model call that failed on the last result.",
    kind="cause", source="harness",
)  # fmt: skip
STUCK_IN_LOOP = ObservationType(
    "stuck_in_loop", Family.LOOPS, "Repeats itself until it is stopped", 0.9,
    "Have the harness refuse a third identical call or message and ask for a new plan. "
    "A higher limit will not help.",
    kind="cause",
)  # fmt: skip
TOO_MANY_ERRORS = ObservationType(
    "too_many_errors", Family.EXECUTION, "Keeps making calls that fail until it is stopped", 0.55,
    "Make each error say what would be valid, and tell the agent to change course after two failures.",
    kind="cause",
)  # fmt: skip

_CAUSES = {
    Stopper.LOOP: STUCK_IN_LOOP,
    Stopper.ERRORS: TOO_MANY_ERRORS,
    Stopper.FORMAT: REPLIES_REJECTED,
    Stopper.CONTEXT: OUT_OF_CONTEXT,
    Stopper.PROVIDER: PROVIDER_ERROR,
    Stopper.CRASH: HARNESS_CRASH,
    Stopper.TIME: OUT_OF_TIME,
    Stopper.STEPS: OUT_OF_STEPS,
}
_LIMIT_REACHED = re.compile(
    r"max\w* [\w ()]{1,40} (?:reached|exceeded)|reached (?:the )?max\w* \w+"
    r"|agent stopped due to [\w ]{1,40}",
    re.IGNORECASE,
)
_AGENTS_STEPS = ("message", "tool", "thought")
_LOOP_WINDOW, _LOOP_REPEATS = 12, 4
_LONG_REPLY, _FEW_TURNS = 8000, 20


class Stop(NamedTuple):
    """Why a run was stopped, in the log's words and as a cause."""

    reason: str
    kind: ObservationType


@detector(OUT_OF_TIME, OUT_OF_STEPS, OUT_OF_CONTEXT, PROVIDER_ERROR, HARNESS_CRASH, EMPTY_RUN, EMPTY_REPLY,
          ENDED_MID_TASK, STUCK_IN_LOOP, TOO_MANY_ERRORS)  # fmt: skip
def stops(trace: Trace) -> Iterator[Observation]:
    """What ended the run, by its stop reason, the harness's last message, or how the log breaks off.

    A limit that was spent on repeating one call is put down to the loop.
    """
    reason, kind = trace.once(forced_stop) or ("", None)
    reason = error_line(reason)
    acted = any(step.kind in _AGENTS_STEPS for step in trace.steps)
    end = trace.last_agent_step if trace.steps else NO_STEP
    stopped = f"The run was stopped with {quoted(reason, 100)}"
    # Spans that were logged without their content say nothing of whether the agent acted.
    if not acted and kind is None and any(step.kind == "span" for step in trace.steps):
        return
    if not acted and kind in (None, HARNESS_CRASH):
        message = (
            f"{stopped} before any step of the agent's." if kind else "The log holds no step of the agent's."
        )
        yield EMPTY_RUN.at(end, message, detail=normalised(reason), proven=kind is not None)
    elif kind in (OUT_OF_TIME, OUT_OF_STEPS, STUCK_IN_LOOP, TOO_MANY_ERRORS) and (loop := _last_loop(trace)):
        message = f"The same call to {loop[0].name} is made {len(loop)} times from here. {stopped}."
        steps = [call.step for call in loop]
        yield STUCK_IN_LOOP.at(steps[0], message, evidence=steps, subject=loop[0].name)
    elif kind is OUT_OF_TIME:
        detail, where = (
            _time_spent(trace) if acted else ("nothing logged", "The log holds no step of the agent's.")
        )
        after = f" after {trace.run.duration_s:,.0f} s" if trace.run.duration_s else ""
        yield OUT_OF_TIME.at(end, f"{stopped}{after}. {where}".strip(), detail=detail)
    elif kind is not None:
        # A wrong change to a record cannot be undone, so more steps would not have saved such a run.
        severity = 0.58 if kind is OUT_OF_STEPS and trace.topics == Topic.RECORDS else None
        yield kind.at(end, f"{stopped}.", detail=normalised(reason), severity=severity)
    elif not is_interruption(trace.stop_reason or ""):
        yield from _broken_off(trace)


def forced_stop(trace: Trace) -> Stop | None:
    """What stopped the run, by its stop reason or else the harness's last words."""
    reasons = [trace.stop_reason or ""]
    for last in trace.steps[-1:]:
        is_feedback = last in trace.once(rejected_replies)[-1:] or any(
            call.result_step == last.step for call in trace.calls[-1:]
        )
        if last.kind in ("system", "span") and last.is_error and not is_feedback:
            reasons.append((last.result if last.kind == "span" else last.text) or "")
        elif last.kind != "user" and (limit := _LIMIT_REACHED.match(last.text or "")):
            reasons.append(limit[0])
    return next((Stop(text, _CAUSES[by]) for text in reasons if (by := stopper_of(text))), None)


def _broken_off(trace: Trace) -> Iterator[Observation]:
    *earlier, last = (step for step in trace.steps if step.kind not in ("system", "span"))
    # A note to itself after a message to others leaves nobody waiting.
    is_awaited = not earlier or earlier[-1].kind != "message"
    if (trace.run.meta or {}).get("ended_on_empty_reply") or (
        is_awaited and last.kind == "message" and not last.text
    ):
        yield EMPTY_REPLY.at(last.step, "The model's last reply had no text and no call.", detail="no output")
    elif is_awaited and last.kind == "thought":
        message = "The model's last reply had reasoning, but no text and no call."
        yield EMPTY_REPLY.at(last.step, message, detail="reasoning only")
    elif (call := trace.call_at.get(last.step)) and _awaits_more(trace, call):
        detail = "after a result" if call.recorded else "on a call with no result"
        message = f"The log ends on a call to {call.tool}, with no closing message or reason for stopping."
        yield ENDED_MID_TASK.at(last.step, message, detail=detail)


def _awaits_more(trace: Trace, call: Call) -> bool:
    is_work = call.actor != "user" and call.kind not in ("finish", "delegate", "talk")
    handed_in = (trace.run.meta or {}).get("submission")
    return is_work and not handed_in and trace.stop_reason in (None, "tool_use", "tool_calls")


def _last_loop(trace: Trace) -> list[Call]:
    """The repeats of a call that, with one result, fills half of the last calls. Waiting is no loop."""
    recent = [call for call in trace.calls[-_LOOP_WINDOW:] if call.key[1] and call.name != "sleep"]
    for same, times in Counter((call.key, call.result) for call in recent).most_common(1):
        if times >= max(_LOOP_REPEATS, len(recent) / 2):
            return [call for call in trace.calls if (call.key, call.result) == same]
    return []


def _time_spent(trace: Trace) -> tuple[str, str]:
    """What most of the time went on, as a detail and a sentence."""
    if seen := next((each for each in many_rejected_replies(trace) if each.severity), None):
        return "replies rejected for their format", seen.message
    turns = len({step.turn for step in trace.steps if step.kind in _AGENTS_STEPS})
    longest = max(step.output_tokens or 0 for step in trace.steps)
    if longest >= _LONG_REPLY and turns <= _FEW_TURNS:
        return "very long replies", f"The longest reply, of {turns}, had {longest:,} output tokens."
    waited, slowest = max(
        ((trace.steps[call.step].duration_s or 0, call.step) for call in trace.calls), default=(0, 0)
    )
    much = (trace.run.duration_s or math.inf) / 3
    if waited >= much:
        return "one slow call", f"The call in step {slowest} took {waited:,.0f} s."
    waits = [as_number(call.args.get("duration")) or 0 for call in trace.calls if call.name == WAIT]
    if sum(waits) >= much:
        times = counted(len(waits), "time")
        return "waiting for commands", f"The agent waited for output {times}, for {sum(waits):,.0f} s in all."
    if len({step.actor for step in trace.steps if step.kind == "message"}) > 1:
        # A team's log counts notes and handovers as turns.
        return "still working", "The agents were still working."
    return "still working", f"The agent was still working, after {counted(turns, 'turn')}."
