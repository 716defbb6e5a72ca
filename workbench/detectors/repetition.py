"""A speaker who says the same thing again."""

import re
from collections.abc import Iterator

from rapidfuzz import fuzz

from workbench.corpus import Step
from workbench.detectors.dialogue import USER_REPHRASE
from workbench.detectors.observation import Family, Observation, ObservationType
from workbench.detectors.registry import detector
from workbench.phrasing import counted
from workbench.trace.domains import Topic
from workbench.trace.trace import Trace

REPEATED_MESSAGE = ObservationType(
    "repeated_message", Family.STAGNATION, "Agent repeats itself", 0.4,
    "End the run, or change approach, when a message would be repeated.",
)  # fmt: skip

_NEARLY_THE_SAME = 92


@detector(REPEATED_MESSAGE, USER_REPHRASE)
def repetitions(trace: Trace) -> Iterator[Observation]:
    """A speaker saying nearly what they said in one of their last two messages.

    A remark that comes with a call is left out: "Run the tests again" is how work gets done.
    """
    calls = [trace.steps[call.step] for call in trace.calls if call.step == call.result_step]
    calling = {call.turn for call in calls}
    # In a table with a row per step, the remark has a turn of its own.
    for call in calls:
        if call.step and (remark := trace.steps[call.step - 1]).actor == call.actor:
            calling.add(remark.turn)
    recent: dict[str | None, list[Step]] = {}
    repeats: dict[int, list[Step]] = {}
    for step in trace.messages + trace.user_turns:
        if len(step.text or "") < 20 or step.turn in calling:
            continue
        before = recent.setdefault(step.actor if step.kind == "message" else None, [])
        original = next((other for other in before[-2:] if _nearly_equal(other, step)), None)
        # At work, "review the changes" is asked for many times. Only the turn just before was left unmet.
        if original and step.kind == "user" and Topic.CODE in trace.topics:
            between = [each.kind for each in trace.steps[original.step + 1 : step.step]]
            original = original if "message" in between and "user" not in between else None
        before.append(step)
        if original:
            repeats[step.step] = repeats.setdefault(original.step, [original])
            repeats[step.step].append(step)
    for start, (first, second, *more) in repeats.items():
        if start == first.step:
            who = "The user" if first.kind == "user" else _speaker(first.actor)
            again = f", and does so {counted(len(more), 'more time')}" if more else ""
            yield (USER_REPHRASE if first.kind == "user" else REPEATED_MESSAGE).at(
                second.step,
                f"{who} repeats step {first.step} almost word for word{again}.",
                evidence=[first.step, *(step.step for step in more)],
                severity=min(0.3 + 0.15 * len(more), 0.75),
            )


def _speaker(actor: str | None) -> str:
    return "The agent" if actor in (None, "agent", "assistant") else str(actor)


def _nearly_equal(first: Step, second: Step) -> bool:
    """Alike at both ends and with the same figures: a template filled in anew is no repeat."""
    a, b = first.text or "", second.text or ""
    if a == b:
        return True
    if abs(len(a) - len(b)) * 7 > len(a):
        return False
    alike = all(
        fuzz.ratio(x, y, score_cutoff=_NEARLY_THE_SAME) for x, y in ((a[:300], b[:300]), (a[-300:], b[-300:]))
    )
    return alike and re.findall(r"\d+", a[:3000]) == re.findall(r"\d+", b[:3000])
