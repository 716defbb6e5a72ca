"""How a run ends."""

import re
from collections.abc import Iterator

from workbench.corpus import Step
from workbench.detectors.errors import INVALID_CALL
from workbench.detectors.observation import NO_STEP, Family, Observation, ObservationType, Tag, Wording
from workbench.detectors.registry import detector
from workbench.trace import english
from workbench.trace.quoting import normalised, quoted
from workbench.trace.stop_reasons import is_forced
from workbench.trace.trace import Trace

CUT_OFF = ObservationType(
    "cut_off", Family.ENDING, "Run cut off", 0.5,
    "Raise the limit that stopped the run, or find what used it up.",
    source="harness",
)  # fmt: skip
UNANSWERED = ObservationType(
    "unanswered", Family.ENDING, "Request left unanswered", 0.4,
    "Let the agent reply before the conversation is closed.",
    source="harness",
)  # fmt: skip
GAVE_UP = ObservationType(
    "gave_up", Family.ENDING, "Agent gives up", 0.35,
    "Check that the reason given is true; if not, state in the prompt what the agent may do.",
    tags=Tag.EXPLAINS,
)  # fmt: skip
NEVER_ACTED = ObservationType(
    "never_acted", Family.ENDING, "No agent step was logged", 0.9,
    "Find why the agent did not start, and rerun.",
    Wording(short="Nothing logged"), kind="ending", source="harness",
)  # fmt: skip
NO_REPLY = ObservationType(
    "no_reply", Family.ENDING, "Stops after a call, with no closing message", 0.4,
    "Find what ended the run, and record it as the stop reason.",
    Wording(with_tool="Stops after {}, with no closing message", short="Stops mid-task"),
    kind="ending", source="harness",
)  # fmt: skip
FAILED_CALL = ObservationType(
    "failed_call", Family.ENDING, "Stops on a failed call", 0.5,
    "Return tool errors to the agent instead of ending the run.",
    Wording(with_tool="Stops on a failed {}", short="Stops on error"), kind="ending", source="harness",
)  # fmt: skip
HANDOFF = ObservationType(
    "handoff", Family.ENDING, "Ends by handing the task over", 0,
    "State in the prompt what to try before handing over.",
    Wording(with_tool="Ends by handing over with {}", short="Handed over"), kind="ending",
)  # fmt: skip
REFUSAL = ObservationType(
    "refusal", Family.ENDING, "Ends with the agent saying it cannot or will not", 0.3,
    "State in the prompt what the agent may do.",
    Wording(short="Declines"), kind="ending",
)  # fmt: skip
AGENT_QUESTION = ObservationType(
    "agent_question", Family.ENDING, "Stops with the agent's question unanswered", 0,
    "Tell the agent when nobody is there to answer.",
    Wording(short="Stops on question"), kind="ending",
)  # fmt: skip
USER_QUESTION = ObservationType(
    "user_question", Family.ENDING, "Stops with the user's question unanswered", 0,
    "Let the agent reply before the conversation is closed.",
    Wording(short="User left waiting"), kind="ending", source="harness",
)  # fmt: skip

# A simulated user signs off with a marker in capitals.
_MARKER = re.compile(r"[A-Z]{4,}\W*$")
_BAD_FORMAT = english.compiled(
    r"pars(?:e|ing) error|(?:error|failed|unable|could not) (?:\w+ ){0,3}pars(?:e|ing)|format ?error"
    r"|(?:no valid|invalid|malformed) (?:json|format|xml)|not (?:\w+ )?formatted"
    r"|exactly one (?:action|tool|command)"
    r"|no (?:tool calls?|action|code block)s? (?:was |were )?found|did not use a tool"
)


@detector(CUT_OFF, UNANSWERED)
def early_endings(trace: Trace) -> Iterator[Observation]:
    """A run stopped by a limit or ending on a call; a request with no reply."""
    reason = trace.stop_reason or ""
    last = next((step for step in reversed(trace.steps) if step.kind not in ("system", "span")), None)
    if last is None:
        return
    action, text = trace.actions[last.step], (last.text or "")[-1000:].strip()
    if is_forced(reason):
        message = f"The run was stopped here: {quoted(reason)}."
        yield CUT_OFF.at(trace.last_agent_step, message, detail=normalised(reason))
    elif last.kind == "tool" and last.actor != "user" and action.kind not in ("finish", "delegate"):
        message = f"The log ends on a call to {last.tool or 'a tool'}, with no closing message."
        yield CUT_OFF.at(last.step, message, detail="no closing message", severity=0.35)
    elif last.kind == "user" and _awaits_a_reply(text):
        message = f"The run ends with no reply to the user's {quoted(text, 120)}"
        yield UNANSWERED.at(last.step, message, evidence=[trace.last_agent_step])


@detector(GAVE_UP)
def giving_up(trace: Trace) -> Iterator[Observation]:
    """A last message in which the agent says that it cannot or will not do the task."""
    for last in trace.messages[-1:]:
        if sentence := english.giving_up(last.text):
            message = f"The agent's last message says: {quoted(sentence, 140)}"
            yield GAVE_UP.at(last.step, message, quote=sentence)


@detector(NEVER_ACTED, NO_REPLY, FAILED_CALL, HANDOFF, REFUSAL, AGENT_QUESTION, USER_QUESTION)
def endings(trace: Trace) -> Iterator[Observation]:
    """What the last act of the run was."""
    step = next((each for each in reversed(trace.steps) if each.kind in ("tool", "message")), None)
    if step is None:
        yield NEVER_ACTED.at(len(trace.steps) - 1 if trace.steps else NO_STEP)
        return
    final, action = trace.steps[-1], trace.actions[step.step]
    if final.kind == "user" and "?" in (final.text or "")[-200:]:
        yield USER_QUESTION.at(final.step)
    if step.kind == "message":
        if english.giving_up(step.text) or english.refusal((step.text or "")[:400]):
            yield REFUSAL.at(step.step)
        elif final is step and (step.text or "").rstrip().endswith("?"):
            yield AGENT_QUESTION.at(step.step)
    elif action.kind == "delegate":
        yield HANDOFF.at(step.step, subject=action.name)
    elif action.kind not in ("finish", "talk"):
        yield (FAILED_CALL if step.has_failed else NO_REPLY).at(step.step, subject=action.name)


@detector(INVALID_CALL)
def unparsed_replies(trace: Trace) -> Iterator[Observation]:
    """A reply that the harness rejected for its format."""
    for step in trace.once(rejected_replies):
        message = f"The harness rejected the model's reply: {quoted(step.text, 120)}"
        yield INVALID_CALL.at(step.step, message, detail="format of the reply", severity=0.2)


def rejected_replies(trace: Trace) -> list[Step]:
    """The harness's messages that it could not parse the model's reply."""
    return [
        step
        for step in trace.after_the_request()
        if step.kind == "system" and _BAD_FORMAT.search(english.folded((step.text or "")[:200]))
    ]


def _awaits_a_reply(text: str) -> bool:
    return not (english.signs_off(text) or _MARKER.search(text)) and (
        english.asks(text) or english.agrees(text)
    )
