"""A run without its text: what the strip and the tree are drawn from."""

from collections.abc import Sequence
from typing import Any

from workbench.corpus import Step
from workbench.detectors.episodes import episodes_of
from workbench.trace.trace import Trace

_FOLDS_FROM = 80
"""A run with fewer steps is read faster than unfolded."""


def outline_of(trace: Trace, findings: list[dict[str, Any]] | None) -> dict[str, Any]:
    """``actors``, ``by_state``, ``episodes`` and ``outline`` of ``RunData`` in widgets/types.js."""
    steps = trace.steps
    episodes = _episodes(trace, findings) if len(steps) >= _FOLDS_FROM else []
    requests = {each["first"] for each in episodes if each["kind"] == "request"}
    names = _actor_names(steps)
    actors = sorted(dict.fromkeys(names), key=lambda name: (name != "system", name != "user"))
    lanes = {name: lane for lane, name in enumerate(actors)}
    by_state = all(step.parent is None for step in steps)
    began = min((step.started_at for step in steps if step.started_at is not None), default=0)
    return {
        "actors": actors,
        "by_state": by_state,
        "episodes": episodes,
        "outline": {
            "kind": [step.kind for step in steps],
            "actor": [lanes[name] for name in names],
            "parent": _parents_by_state(trace, requests) if by_state else [s.parent for s in steps],
            "error": [step.has_failed for step in steps],
            "start": [None if s.started_at is None else round(s.started_at - began, 3) for s in steps],
            "duration": [step.duration_s for step in steps],
            "tokens": [(step.input_tokens or 0) + (step.output_tokens or 0) or None for step in steps],
        },
    }


def _actor_names(steps: Sequence[Step]) -> list[str]:
    """Who took each step. Sub-agents of one name that were started together are numbered, by their calls."""
    names = [step.actor or ("system" if step.kind == "system" else "agent") for step in steps]
    under: list[int] = []  # The nearest call above each step, or -1.
    calls: dict[str, set[int]] = {}
    for name, step in zip(names, steps, strict=True):
        parent = step.parent
        under.append(call := -1 if parent is None else parent if steps[parent].tool else under[parent])
        if call >= 0 and name != names[call] and step.kind not in ("user", "system"):
            calls.setdefault(name, set()).add(call)
    numbered = {
        (name, call): f"{name} {number}"
        for name, own in calls.items()
        if len({steps[call].turn for call in own}) < len(own)
        for number, call in enumerate(sorted(own), start=1)
    }
    return [numbered.get((name, call), name) for name, call in zip(names, under, strict=True)]


def _episodes(trace: Trace, findings: list[dict[str, Any]] | None) -> list[dict[str, Any]]:
    """A reader who is shown no findings gets the requests alone, with no word on how they went."""
    found = episodes_of(trace, [(each["step"], each["check"]) for each in findings or ()])
    if findings is None:
        found = [each._replace(resolved=None) for each in found if each.kind == "request"]
    return [each._asdict() | {"spent": each.spent._asdict()} for each in found] if len(found) > 1 else []


def _parents_by_state(trace: Trace, requests: set[int]) -> list[int | None]:
    """Each change opens a node. The first step of a request stands for the state that it began in."""
    parents: list[int | None] = []
    state = None
    for step, action in zip(trace.steps, trace.actions, strict=True):
        opens = state is None or step.step in requests or (action.changes_state and not step.is_error)
        parents.append(None if opens else state)
        if opens and step.kind != "system":
            state = step.step
    return parents
