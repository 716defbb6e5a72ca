"""Calls that added nothing, and what they cost."""

from collections.abc import Iterator

from workbench.detectors.observation import Family, Observation, ObservationType
from workbench.detectors.registry import detector
from workbench.phrasing import counted, listed
from workbench.trace.domains import Topic
from workbench.trace.lineage import first_mentions, links
from workbench.trace.shell import IDLE
from workbench.trace.trace import Call, Trace

DUPLICATE_CALL = ObservationType(
    "duplicate_call", Family.WASTE, "Duplicate call", 0.2,
    "Cache the result, or keep it in the context.",
)  # fmt: skip
REPEATED_CHANGE = ObservationType(
    "repeated_change", Family.LOOPS, "Same change made twice", 0.6,
    "Make the tool idempotent, and have it say that the change is already made.",
)  # fmt: skip
DEAD_STEPS = ObservationType(
    "dead_steps", Family.WASTE, "Lookups never used", 0.1,
    "Add a search tool, so that records need not be fetched one by one.",
)  # fmt: skip

_FEWEST_DEAD = 3
_CHARACTERS_PER_TOKEN = 4


@detector(DUPLICATE_CALL, REPEATED_CHANGE)
def duplicates(trace: Trace) -> Iterator[Observation]:
    """The same result fetched again with nothing changed between, and its cost; one change made twice."""
    current: dict[tuple[str | None, int, tuple[str, str]], list[Call]] = {}
    groups: list[list[Call]] = []
    last_change: Call | None = None
    for call in trace.all_calls:
        if call.changes_state and call.error is None:
            current.clear()
            if last_change and last_change.key == call.key and call.kind == "edit" and call.command is None:
                message = (
                    f"{call.name} had already gone through with these arguments in step {last_change.step}."
                )
                yield REPEATED_CHANGE.at(call.step, message, evidence=[last_change.step], subject=call.name)
            last_change = call if call.recorded else None
        elif (
            call.kind in ("read", "search", "execute")
            and call.actor != "user"
            and call.name not in ("sleep", *IDLE)
        ):
            same = current.get((call.actor, call.exchange, call.key))
            if same and same[0].result == call.result and call.recorded:
                same.append(call)
            else:
                groups.append([call])
                current[call.actor, call.exchange, call.key] = groups[-1]
    for first, *again in (group for group in groups if len(group) > 1):
        yield DUPLICATE_CALL.at(
            again[0].step,
            f"{first.name} already gave this result in step {first.step}, and nothing has changed since. "
            f"{counted(len(again), 'repeat')} cost {_cost(trace, again)}.",
            evidence=[first.step, *(call.step for call in again)],
            subject=first.name,
            severity=min(DUPLICATE_CALL.severity * len(again), 0.6),
        )


@detector(DEAD_STEPS, topic=Topic.RECORDS)
def dead_steps(trace: Trace) -> Iterator[Observation]:
    """Three or more API lookups, and at least half of all, whose values are never used, and what they cost.

    Files are left out: what an agent learns from reading code leaves no trace that can be matched.
    """
    lookups = [call for call in trace.calls if call.kind == "read" and call.error is None and call.is_api]
    if len(lookups) < _FEWEST_DEAD:
        return
    every_link = trace.once(links)
    sources = {link.source for link in every_link}
    last_use = {link.value: link.step for link in every_link}
    still_used: dict[int, bool] = {}
    for link in every_link:
        still_used[link.step] = still_used.get(link.step, False) or last_use[link.value] > link.step
    dead = [call for call in lookups if not still_used.get(call.step, True) and call.step not in sources]
    needed = max(_FEWEST_DEAD, len(lookups) / 2)
    if len(dead) >= needed and len(dead := _never_named_again(trace, dead)) >= needed:
        yield DEAD_STEPS.at(
            dead[0].step,
            f"No later step uses an id, path or number from {len(dead)} of the {len(lookups)} lookups "
            f"({listed(f'step {call.step}' for call in dead)}). They cost {_cost(trace, dead)}.",
            evidence=[call.step for call in dead],
            subject=dead[0].name,
        )


def _never_named_again(trace: Trace, calls: list[Call]) -> list[Call]:
    """Links miss the values inside a note or a handover, so the agent's words are searched too."""
    steps = {call.step for call in calls}
    asked = [link for link in trace.once(links) if link.step in steps]
    backwards = [step for step in reversed(trace.steps) if step.kind != "user"]
    last = first_mentions((f"{s.text}\n{s.args}" for s in backwards), {k.value.lstrip("#") for k in asked})
    for link in asked:
        if backwards[last.get(link.value.lstrip("#"), -1)].step > link.step:
            steps.discard(link.step)
    return [call for call in calls if call.step in steps]


def _cost(trace: Trace, calls: list[Call]) -> str:
    """What the log records for these calls' turns, or else an estimate of what they added to the context."""
    turns = {}
    for call in calls:
        first = call.step
        while first and trace.steps[first - 1].turn == trace.steps[call.step].turn:
            first -= 1
        turns[first] = trace.steps[first]
    tokens = sum((step.input_tokens or 0) + (step.output_tokens or 0) for step in turns.values())
    dollars = sum(step.cost_usd or 0 for step in turns.values())
    if tokens:
        return counted(tokens, "token") + (f" (${dollars:.3f})" if dollars >= 0.0005 else "")
    characters = sum(len(call.key[1]) + len(call.result) for call in calls)
    return f"about {counted(characters // _CHARACTERS_PER_TOKEN, 'token')} of context"
