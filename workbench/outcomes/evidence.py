"""All that an outcome model may know of a run. No chance of failure rests on anything else."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from workbench.corpus import Run, Step
from workbench.detectors.changes import Wanted, described, differences, last_real_step
from workbench.detectors.observation import NO_STEP, Family, Observation, Tag
from workbench.detectors.registry import observations
from workbench.patterns.clues import Clue, clues_of
from workbench.phrasing import counted
from workbench.readers.spans import is_evaluator
from workbench.redaction.secrets import redact_secrets
from workbench.trace.text import prose
from workbench.trace.trace import Call, Trace

# What the agent was given, and what it left. Any other entry of a run's meta may hold a grade.
_SETUP = ("tools", "policy", "action_classes")
_ENDING = ("submission", "ended_on_empty_reply")
_WORD = re.compile(r"\b[^\W\d_]{2,20}\b")
_SPEAKERS = {"user": "user", "message": "agent", "thought": "agent"}
_SMALLEST_SIZE = 64
_MOST_CHANGES = 4
_MOST_TRIALS = 8


class Evidence(NamedTuple):
    """A run, or its first steps, without anything that a grader made or a simulated user kept private."""

    trace: Trace
    ended: bool
    clues: dict[Clue, int]
    """Each with the first step that shows it."""
    sentences: dict[Clue, str]
    """What the detectors said of their clues."""


class Dissent(NamedTuple):
    """How a run's changes stand to those of other trials, whatever the verdicts of either."""

    level: float
    """From -2, where many trials all agree with it, to 2, where none does."""
    step: int
    sentence: str


def evidence_of(trace: Trace, upto: int | None = None) -> Evidence:
    """With ``upto``, a run that has that many steps is taken to go on, whether or not it did."""
    steps = _without_evaluators(trace.steps)
    ended = upto is None or len(steps) < upto
    meta, allowed = trace.run.meta or {}, _SETUP + _ENDING * ended
    # Made from a list of what is allowed, so that a field added to runs later stays out.
    blind = Trace(
        Run(
            trace.run.run_id,
            stop_reason=trace.stop_reason if ended else None,
            meta={key: meta[key] for key in allowed if key in meta},
            steps=steps[:upto],
        )
    )
    clues: dict[Clue, int] = {}
    sentences: dict[Clue, str] = {}
    for seen in sorted(_observed(blind, ended), key=lambda each: each.step):
        clues.setdefault(clue := Clue(seen.kind, seen.check), seen.step)
        sentences.setdefault(clue, f"{seen.title}: {seen.message}")
    for clue, step in chain(next(clues_of([blind])), _wording(blind), _sizes(blind)):
        if clue.kind in ("ending", "oddity", "habit"):
            clue = Clue(clue.kind, clue.name)
        if ended or clue.kind != "ending":
            clues.setdefault(clue, step)
    return Evidence(blind, ended, clues, sentences)


def dissents(trials: list[Evidence]) -> list[Dissent | None]:
    """Compare the records that each trial of a task changed. None where there is nothing to compare."""
    changes = {
        each.trace: [call for call in _changes(each.trace) if call.is_api] for each in trials if each.ended
    }
    if len(changes) < 2 or not any(call.is_api for trace in changes for call in trace.calls):
        return [None] * len(trials)
    witnesses = sorted(changes, key=lambda trace: trace.run.run_id)[: _MOST_TRIALS + 1]
    return [
        _dissent(trace, changes[trace], [changes[other] for other in witnesses if other is not trace])
        if trace in changes
        else None
        for trace in (each.trace for each in trials)
    ]


def _dissent(trace: Trace, own: list[Call], others: list[list[Call]]) -> Dissent:
    compared = [differences(own, (Wanted(c.tool, c.args) for c in other)) for other in others[:_MOST_TRIALS]]
    differing = sum(found.size() > 0 for found in compared)
    level = 4 * (differing - len(compared) / 2) / (len(compared) + 1)
    trials = counted(len(compared), "other trial")
    unshared = Counter(
        call.step for found in compared for call in chain((wrong[0] for wrong in found.wrong), found.extra)
    )
    lacking = Counter(tool for found in compared for tool in sorted({want.tool for want in found.missing}))
    step = min(unshared, key=lambda step: (-unshared[step], step), default=NO_STEP)
    if lacking and (commonest := lacking.most_common(1)[0])[1] > unshared[step]:
        sentence = f"It lacks a call to {commonest[0]} that {commonest[1]} of {trials} made."
        return Dissent(level, last_real_step(trace), sentence)
    if not unshared:
        return Dissent(level, NO_STEP, "")
    call = trace.call_at[step]
    change = described(call.tool, call.args)
    return Dissent(level, step, f"{unshared[step]} of {trials} did not make this change: {change}.")


def _without_evaluators(steps: list[Step]) -> list[Step]:
    """A trace may hold a grader's span, with its model calls. Blank ones keep the later steps' numbers."""
    hidden: set[int] = set()
    for step in steps:
        if step.parent in hidden or is_evaluator(step.meta or {}):
            hidden.add(step.step)
    last = max((step.step for step in steps if step.step not in hidden), default=NO_STEP)
    return [Step(s.step, turn=s.turn, kind="span") if s.step in hidden else s for s in steps[: last + 1]]


def _observed(blind: Trace, ended: bool) -> Iterator[Observation]:
    """The run is alone and has no verdict, so nothing is seen by contrast with passing trials."""
    # Causes explain how a run came out, which one that goes on has not yet.
    for _, seen in chain(observations([blind], "findings"), observations([blind] * ended, "causes")):
        is_of_the_end = seen.family == Family.ENDING or Tag.OMISSION in seen.type.tags
        if seen.severity > 0 and (ended or not is_of_the_end):
            yield seen


def _wording(trace: Trace) -> Iterator[tuple[Clue, int]]:
    for step in trace.steps:
        if speaker := _SPEAKERS.get(step.kind):
            words = _WORD.findall(redact_secrets(prose(step.text or "")).lower())
            yield from ((Clue("term", speaker, word), step.step) for word in words)
            yield from ((Clue("pair", speaker, " ".join(pair)), step.step) for pair in pairwise(words))


def _sizes(trace: Trace) -> Iterator[tuple[Clue, int]]:
    """A clue each time that what was written doubles, and for each of the first changes."""
    written: Counter[str] = Counter()
    marks = defaultdict[str, int](lambda: _SMALLEST_SIZE)
    for step in trace.steps:
        if writer := _SPEAKERS.get(step.kind, "calls" if step.kind == "tool" else None):
            written[writer] += len(step.text or step.args or "")
            while written[writer] >= marks[writer]:
                yield Clue("size", writer, str(marks[writer])), step.step
                marks[writer] *= 2
    for number, call in enumerate(_changes(trace)[:_MOST_CHANGES], 1):
        yield Clue("size", "changes", str(number)), call.step


def _changes(trace: Trace) -> list[Call]:
    return [call for call in trace.calls if call.changes_state and call.error is None]
