"""A long run as the user's requests and the agent's struggles, with what each took."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from workbench.corpus import Step
from workbench.detectors.dialogue import USER_CORRECTION, USER_REPHRASE, WORK_UNDONE
from workbench.detectors.interventions import USER_INTERRUPT
from workbench.detectors.struggles import is_repeated, struggles
from workbench.readers.formats.claude_code import SLASH_COMMAND
from workbench.trace.english import compiled, folded
from workbench.trace.quoting import shortened
from workbench.trace.trace import Trace

OBJECTIONS = frozenset(each.name for each in (USER_CORRECTION, USER_REPHRASE, WORK_UNDONE))
LONGEST_WAIT_S = 600
"""A longer gap is mostly a wait for someone's approval, or a laptop asleep."""
_GO_ON = compiled(
    r"^\W*(?:(?:y|yes|yeah|yep|ok(?:ay)?|sure|please|let's|sorry|thanks|thank you|great|do it|go (?:ahead|on)"
    r"|proceed|continue|keep going|carry on|sounds good|lgtm)\b\W*)+$"
)


class Spent(NamedTuple):
    """Each is None where the log does not say."""

    duration_s: float | None = None
    tokens: int | None = None
    cost_usd: float | None = None


class Episode(NamedTuple):
    """A row of :func:`workbench.episodes`."""

    first: int
    last: int
    kind: str
    summary: str
    resolved: bool | None
    spent: Spent


def episodes_of(trace: Trace, checks: list[tuple[int, str]]) -> list[Episode]:
    """The requests, which cover every step, each followed by the struggles that began in it.

    ``checks`` has the step and the name of each finding.
    """
    repeated = [each for each in trace.once(struggles) if is_repeated(trace, each)]
    found = [
        Episode(
            s.first,
            s.last,
            "struggle",
            s.summary,
            bool(s.success),
            spent_on(trace, range(s.first, s.last + 1)),
        )
        for s in repeated
    ]
    objections = {step for step, check in checks if check in OBJECTIONS}
    stops = {step for step, check in checks if check == USER_INTERRUPT.name}
    stops |= {call.step for call in trace.call_at.values() if call.intervention}
    given_up = {each.last for each in repeated if not each.success}
    openings = dict(_openings(trace))
    for first, end in pairwise([*openings, len(trace.steps)]):
        steps = range(first, end)
        final = next(
            (n for n in reversed(steps) if n in stops or trace.steps[n].kind in ("message", "tool")), None
        )
        resolved = None
        if final in stops or end in objections or not given_up.isdisjoint(steps):
            resolved = False
        elif final is not None and (
            trace.steps[final].kind == "message" or trace.actions[final].kind == "finish"
        ):
            resolved = True
        found.append(Episode(first, end - 1, "request", openings[first], resolved, spent_on(trace, steps)))
    return sorted(found, key=lambda episode: (episode.first, episode.kind))


def spent_on(trace: Trace, steps: Iterable[int]) -> Spent:
    spending = trace.once(_spending)
    columns = zip(*(spending[step] for step in steps), strict=True)
    known = ([value for value in column if value is not None] for column in columns)
    return Spent(*(sum(values) if values else None for values in known))


def _only_says_go_on(turn: Step) -> bool:
    return len(turn.text or "") < 60 and _GO_ON.search(folded(turn.text or "")) is not None


def _openings(trace: Trace) -> Iterator[tuple[int, str]]:
    """A request opens with the user's words or slash command. What comes before the first belongs to it."""
    prompts = {turn.step for turn in trace.prompts}
    is_first, command = True, None
    for step in trace.steps:
        opening = None
        if step.step in prompts:
            command = None
            opening = (step.step, step.text or "") if is_first or not _only_says_go_on(step) else None
        elif step.kind == "system" and (words := SLASH_COMMAND.findall((step.text or "")[:2000])):
            command = step.step, " ".join(words)
        elif step.kind in ("message", "tool"):
            opening, command = command, None
        if opening:
            yield 0 if is_first else opening[0], shortened(opening[1], 120)
            is_first = False
    if is_first and trace.steps:
        yield 0, shortened(trace.run.task or "The whole run", 120)


def _spending(trace: Trace) -> list[Spent]:
    """A step takes the time since the one before it ended, unless that was spent waiting for the user."""
    steps, run = trace.steps, trace.run
    tokens = [(step.input_tokens or 0) + (step.output_tokens or 0) for step in steps]
    total = sum(tokens)
    is_timed = any(step.started_at is not None or step.duration_s is not None for step in steps)
    is_priced = any(step.cost_usd is not None for step in steps)
    spending, clock = [], None
    for step, used in zip(steps, tokens, strict=True):
        call = trace.call_at.get(step.step)
        own = 0 if step.kind == "span" and step.started_at is not None else step.duration_s or 0
        seconds = own
        if step.started_at is not None:
            end = step.started_at + own
            seconds = max(end - (step.started_at if clock is None else clock), 0)
            clock = max(end, clock or end)
        if call and call.intervention == "rejected":
            seconds = max(seconds - own, 0)
        is_waiting = step.kind in ("user", "system") and trace.actions[step.step].kind != "read"
        cost = run.cost_usd * used / total if run.cost_usd is not None and total else None
        spending.append(
            Spent(
                (0 if is_waiting else min(seconds, LONGEST_WAIT_S)) if is_timed else None,
                used if total else None,
                step.cost_usd or 0 if is_priced else cost,
            )
        )
    return spending
