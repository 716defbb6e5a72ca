"""A run as the localizer sees it: turns, each with a role, in one of four settings."""

from collections.abc import Iterable
from collections.abc import Set as AbstractSet
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from workbench.corpus import Step
from workbench.localizer.scorer import Example, Features
from workbench.trace.text import CODE_OUTPUT, is_terminals_reply
from workbench.trace.trace import Call, Trace


class Feature(NamedTuple):
    """What a feature is worth before any label is seen, in log odds, and how a reason words it."""

    prior: float
    reason: str = ""
    is_evidence: bool = True
    """False for what says only where a turn stands, or of which kind it is."""


class Reason(NamedTuple):
    """A sentence about one run, and the step that it is about if that is known."""

    text: str
    step: int | None = None


_ROLES = {"context": -8.0, "output": -3.5, "request": -2.5, "user": -1.0, "thought": -1.0, "direction": -0.7}
FEATURES = {
    role: Feature(prior) for role, prior in (_ROLES | {"briefing": -0.3, "message": 0, "call": 0}).items()
}
# An agent that only ever directs is told from a talkative one by this many handovers.
_HANDOVERS = 3


@dataclass(slots=True)
class Turn:
    """Steps that were decided together. ``step`` is the one that a suspect points at."""

    step: Step
    first: int
    last: int
    size: int
    role: str
    text: str
    features: Features = field(default_factory=dict)
    reasons: dict[str, Reason] = field(default_factory=dict)
    unsourced: AbstractSet[bytes] = frozenset()
    """The numbers it states that no earlier step holds."""

    def mark(self, feature: str, value: float = 1.0, reason: Reason | None = None) -> None:
        """Raise a feature to this value."""
        if value > self.features.get(feature, 0.0):
            self.features[feature] = float(value)
            if reason:
                self.reasons[feature] = reason


class Turns:
    """The turns of one run.

    ``setting`` is ``led`` where one agent only directs others, ``dialogue`` where a user takes part
    throughout, ``chat`` where agents only write messages, and ``tools`` otherwise. ``seeks_answer`` holds
    where all that the run makes is an answer: it serves no user along the way, and edits nothing.
    """

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.all: list[Turn] = []
        self.position_of: list[int] = []
        """For each step, the position of its turn."""
        roles, edits = _roles_by_calls(trace), any(map(_edits, trace.calls))
        only_prompts = "call" in roles.values() and not edits
        self._gather(trace.steps, roles)
        self.active = [turn for turn in self.all if turn.role != "context"]
        self._mark_opening(only_prompts=only_prompts)
        led, seen = not only_prompts and self._mark_coordinator(), {turn.role for turn in self.all}
        self.setting = (
            "led" if led else "dialogue" if "user" in seen else "tools" if "call" in seen else "chat"
        )
        self.seeks_answer = self.setting in ("led", "chat") or (self.setting == "tools" and not edits)
        for turn in self.all:
            turn.mark(turn.role)
        self.example = Example([turn.features for turn in self.all], self.setting)

    @property
    def task(self) -> str:
        run = self.trace.run
        return run.run_id if run.task_id is None else run.task_id

    def at(self, step: int) -> Turn:
        return self.all[self.position_of[step]]

    def _gather(self, steps: list[Step], roles: dict[int, str]) -> None:
        positions: dict[int, int] = {}
        for step in steps:
            role, text = _role(step, roles.get(step.step)), step.text or ""
            position = positions.setdefault(step.turn, len(positions))
            self.position_of.append(position)
            if position == len(self.all):
                self.all.append(Turn(step, step.step, step.step, 1, role, text))
                continue
            turn = self.all[position]
            turn.last, turn.size = step.step, turn.size + 1
            if step.kind == "message":
                turn.text = text
            if turn.role != "call" and role in ("call", "message"):
                turn.step, turn.role = step, role

    def _mark_opening(self, *, only_prompts: bool) -> None:
        """Whatever comes before an agent's first move sets the task, as do a harness's later prompts."""
        active = self.active
        if active and active[0].role == "message" and len({turn.step.actor for turn in active}) > 1:
            opening, task = active[0].text[:200].lower(), self.trace.run.task
            if opening.startswith(("you are", "you will", "your task")) or (
                task and task[:80] in active[0].text
            ):
                active[0].role = "briefing"
                return
        for turn in active:
            if turn.role == "user":
                turn.role = "request"
            elif not only_prompts and (turn.role != "message" or turn is not active[0]):
                return

    def _mark_coordinator(self) -> bool:
        spoken = [turn for turn in self.all if turn.role in ("message", "thought", "call")]
        leader = spoken[0].step.actor if spoken else None
        own = [turn for turn in spoken if turn.step.actor == leader]
        if len(own) == len(spoken) or any(turn.role == "briefing" for turn in self.all):
            return False
        actions = self.trace.actions
        if any(actions[turn.step.step].kind not in ("talk", "delegate", "finish") for turn in own):
            return False
        actors = [turn.step.actor for turn in spoken]
        handovers = [before for before, after in pairwise(actors) if before != after != leader]
        deliberates = any(turn.role != "message" for turn in own)
        if any(actor != leader for actor in handovers) or not (deliberates or len(handovers) >= _HANDOVERS):
            return False
        for turn in own:
            if turn.role != "thought":
                turn.role = "direction"
        return True


def mark_first(feature: str, turns: Iterable[Turn], reason: Reason | None = None) -> None:
    if first := next(iter(turns), None):
        first.mark(feature, reason=reason)


def _edits(call: Call) -> bool:
    """The first word of an action in free text, such as "make a guess", is too weak a sign."""
    is_free_text = call.args.keys() <= {"input"} and (call.result_step != call.step or not call.recorded)
    return call.kind == "edit" and bool(call.writes or not is_free_text)


def _roles_by_calls(trace: Trace) -> dict[int, str]:
    """The roles of messages that hold a call, and of the steps that answer them."""
    roles = {}
    for call in (call for call in trace.calls if trace.steps[call.step].kind == "message"):
        # Code that another agent runs is a message of their chat.
        roles[call.step] = "message" if CODE_OUTPUT.match(call.result) else "call"
        if call.result_step > call.step:
            roles[call.result_step] = "output"
        elif call.kind == "finish" and call.step + 1 in trace.call_at:
            # A program answers through a tool, whose step is no decision of its own.
            roles[call.step + 1] = "output"
    return roles


def _role(step: Step, known: str | None) -> str:
    # A span that failed in itself, such as a retriever or a model call, is no mere container.
    if step.kind == "tool" or (step.kind == "span" and step.is_error):
        return known or "call"
    if step.kind in ("system", "span"):
        return "context"
    if known or is_terminals_reply(step.text or ""):
        return known or "output"
    if step.kind == "user":
        # What opens a sub-agent's work is its caller's brief.
        return "user" if step.actor in ("user", None) else "direction"
    return "thought" if step.kind == "thought" else "message"
