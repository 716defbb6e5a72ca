"""What a person does to stop an agent: refusing a call, interrupting, and rewinding."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby

from workbench.corpus import Step
from workbench.detectors.dialogue import WORK_UNDONE
from workbench.detectors.observation import Family, Observation, ObservationType, Tag, Wording
from workbench.detectors.registry import detector
from workbench.phrasing import counted
from workbench.trace.paths import file_name
from workbench.trace.quoting import quoted
from workbench.trace.trace import Call, Trace

CALL_REJECTED = ObservationType(
    "call_rejected", Family.MISALIGNMENT, "User rejects a call", 0.45,
    "Turn the reasons that recur into lines of the project's agent instructions. Deny in the permission "
    "settings what is never wanted.",
    Wording("The user rejects a call", "The user rejects a {} call", "Call rejected"),
    tags=Tag.REPLACEABLE,
)  # fmt: skip
USER_INTERRUPT = ObservationType(
    "user_interrupt", Family.MISALIGNMENT, "User interrupts", 0.35,
    'Add to the agent instructions: "Say in two lines what you will do before a long stretch of work."',
    tags=Tag.REPLACEABLE,
)  # fmt: skip

_NOTICE = re.compile(r"\s*(?:\[Request interrupted by user|<turn_aborted>|Interrupted by user\b)")
_REASON = re.compile(
    r"""(?:the user said|following (?:feedback|reason)[^:\n]*|user reason|with reason|"feedback")\s*:"""
    r"""\s*(?:<feedback>|")?\s*(.+?)\s*(?:</feedback>.*|"\s*\}\s*)?$""",
    re.IGNORECASE | re.DOTALL,
)


@detector(CALL_REJECTED)
def rejected_calls(trace: Trace) -> Iterator[Observation]:
    """Each call that the user refused, with the reason that they gave or else their next words."""
    for call in trace.call_at.values():
        if call.intervention == "rejected":
            reason = _REASON.search(call.result[:1500])
            reply = None if reason else reply_to(trace, call.step)
            words = f", and said {quoted(reason[1], 140)}" if reason else _then_said(reply)
            message = f"The user rejected {_described(call)}{words}"
            yield CALL_REJECTED.at(
                call.step, message, evidence=[reply.step] if reply else [], subject=call.name
            )


@detector(USER_INTERRUPT)
def interrupts(trace: Trace) -> Iterator[Observation]:
    """Each time that the user stopped the agent's turn, with their next words."""
    for _, stretch in groupby(_signs_of_interrupts(trace), key=lambda sign: sign[0]):
        signs = [step for _, step in stretch]
        # One interrupt can show on each call that it cut short, and again in the harness's notice.
        for step in [step for step in signs if _is_notice(step)] or signs[-1:]:
            reply = reply_to(trace, step.step)
            message = f"The user interrupted the agent{_then_said(reply)}"
            yield USER_INTERRUPT.at(step.step, message, evidence=[reply.step] if reply else [])


@detector(WORK_UNDONE)
def rewinds(trace: Trace) -> Iterator[Observation]:
    """The user rewinds the conversation to before changes that the agent made."""
    for is_rewound, stretch in groupby(
        trace.steps, key=lambda step: bool(step.meta and step.meta.get("rewound"))
    ):
        numbers = [step.step for step in stretch] if is_rewound else []
        if edits := [n for n in numbers if trace.actions[n].kind == "edit" and not trace.steps[n].is_error]:
            message = f"The user rewound the conversation to before {counted(len(edits), 'edit')}."
            yield WORK_UNDONE.at(numbers[-1], message, evidence=edits, detail="rewound")


def reply_to(trace: Trace, step: int) -> Step | None:
    """The user's next turn, if the agent did nothing more before it."""
    position = bisect_right(trace.prompts, step, key=lambda turn: turn.step)
    if position == len(trace.prompts):
        return None
    reply = trace.prompts[position]
    between = (trace.steps[number] for number in range(step + 1, reply.step))
    went_on = any(
        each.kind in ("message", "tool") and each.turn != trace.steps[step].turn for each in between
    )
    return None if went_on else reply


def _signs_of_interrupts(trace: Trace) -> Iterator[tuple[int, Step]]:
    """Each with the number of user turns before it. A sub-agent's notice repeats that of its caller."""
    turns = 0
    for step in trace.steps:
        call = trace.call_at.get(step.step)
        is_marked = bool(step.meta and step.meta.get("interrupted_by_user"))
        if (
            is_marked
            or (call and call.intervention == "interrupted")
            or (_is_notice(step) and step.parent is None)
        ):
            yield turns, step
        turns += step.kind == "user"


def _is_notice(step: Step) -> bool:
    return step.kind in ("system", "user") and _NOTICE.match(step.text or "") is not None


def _described(call: Call) -> str:
    if call.command:
        return quoted(call.command, 60)
    return f"{call.name} of {file_name(call.writes[0])}" if call.writes else call.name


def _then_said(reply: Step | None) -> str:
    return f", then said {quoted(reply.text or '', 140)}" if reply else "."
