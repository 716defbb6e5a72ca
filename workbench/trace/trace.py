"""A run as the detectors read it, with everything that several of them need worked out once."""

import re
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from workbench.corpus import Corpus, Run, Step, derived, run_records
from workbench.corpus.interventions import Intervention
from workbench.readers.failures import opens_as_failure
from workbench.trace.actions import Reading, read_steps
from workbench.trace.domains import Topic
from workbench.trace.effects import Action
from workbench.trace.error_text import error_line, names_an_error

T = TypeVar("T")
# Converted logs can have a harness's notices in the user's name.
_NOTIFICATION = re.compile(r"\s*<(?:task-notification|local-command-\w+)>")
# Some logs give the grade, or trouble with grading, as the reason for stopping.
_A_VERDICT = re.compile(
    r"verif|grad(?:e|ing)|reward|scor|succe|solved|correct|^pass|^fail\w*$|wrong"
    r"|(?:test|task|check|eval|not)\w*[ -]?(?:pass|fail)|fail\w*[ -]?(?:test|task|check|eval)",
    re.IGNORECASE,
)
# Arguments that explain a call or pace it, and do not change what it does.
_COMMENTARY = frozenset(["description", "explanation", "thought", "reasoning", "timeout", "duration"])


@dataclass(slots=True)
class Call:
    """A tool call, or a call written in a message together with the step that holds its result."""

    step: int
    result_step: int
    actor: str | None
    tool: str
    name: str
    kind: str | None
    changes_state: bool
    args: dict[str, Any]
    command: str | None
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    result: str
    error: str | None
    """The line that says what went wrong, or None if the call worked."""
    key: tuple[str, str]
    """Equal for calls that ask for the same thing."""
    runner: str | None
    """The program or test that it runs, whatever else it does."""
    topics: Topic
    exchange: int
    """How many turns the user has had by now. A call in a later exchange may have been asked for anew."""
    recorded: bool
    """Whether the log holds its result."""
    intervention: Intervention | None = None

    @property
    def is_api(self) -> bool:
        """Whether it calls a service, rather than working with a shell, files or a page."""
        return Topic.RECORDS in self.topics


class Trace:
    """A run, its actions and its calls."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.steps = run.steps
        self._results: dict[object, Any] = {}

    def once(self, compute: Callable[["Trace"], T]) -> T:
        """``compute(self)``, worked out the first time only. It must not read the grader's output."""
        if compute not in self._results:
            self._results[compute] = compute(self)
        return self._results[compute]

    def ungraded(self) -> "Trace":
        """The same run without the grader's output. It shares the calls, and the results of ``once``."""
        return self._ungraded if "grader" in (self.run.reference or {}) else self

    @cached_property
    def actions(self) -> list[Action]:
        return [reading.action for reading in self._read]

    @cached_property
    def topics(self) -> Topic:
        """The topics of all the domains that the run is in."""
        found = Topic(0)
        for topics in {reading.domain.topics for reading in self._read if reading.domain}:
            found |= topics
        return found

    @property
    def stop_reason(self) -> str | None:
        """Why the run stopped, unless that gives its verdict away."""
        reason = self.run.stop_reason
        return reason if reason and not _A_VERDICT.search(reason) else None

    @cached_property
    def call_at(self) -> dict[int, Call]:
        """Every call that was asked for, by its step."""
        calls, exchange = {}, 0
        for step, reading in zip(self.steps, self._read, strict=True):
            if step.kind == "tool" or reading.written:
                calls[step.step] = _call(step, reading, exchange)
            elif step.kind == "user" and step.text and reading.action.kind == "talk":
                exchange += 1
        return calls

    @cached_property
    def all_calls(self) -> list[Call]:
        """A user's own calls too, but none that a person stopped: those neither worked nor failed."""
        return [call for call in self.call_at.values() if not call.intervention]

    @cached_property
    def calls(self) -> list[Call]:
        """The agents' calls."""
        return [call for call in self.all_calls if call.actor != "user"]

    @cached_property
    def messages(self) -> list[Step]:
        """What the agents said, without the code output and pages that a chat carries as messages."""
        return self._spoken("message")

    @cached_property
    def user_turns(self) -> list[Step]:
        return self._spoken("user")

    @cached_property
    def prompts(self) -> list[Step]:
        """The user's own turns. A sub-agent's user is the agent that called it."""
        own = (turn for turn in self.user_turns if turn.parent == self.user_turns[0].parent)
        return [
            turn for number, turn in enumerate(own) if not (number and _NOTIFICATION.match(turn.text or ""))
        ]

    @cached_property
    def last_agent_step(self) -> int:
        acting = (s.step for s in reversed(self.steps) if s.kind in ("message", "tool") and s.actor != "user")
        return next(acting, len(self.steps) - 1)

    def after_the_request(self) -> Iterator[Step]:
        """Everything said, without the system prompt and first user message that word the task."""
        asked = False
        for step in self.steps:
            if step.kind == "message" or (asked and step.kind in ("user", "system")):
                yield step
            asked = asked or step.kind == "user"

    @cached_property
    def _read(self) -> list[Reading]:
        return read_steps(self.run)

    @cached_property
    def _ungraded(self) -> "Trace":
        other, reference = copy(self), self.run.reference or {}
        other.run = replace(self.run, reference={k: v for k, v in reference.items() if k != "grader"})
        other.call_at = self.call_at
        return other

    def _spoken(self, kind: str) -> list[Step]:
        return [
            step
            for step, action in zip(self.steps, self.actions, strict=True)
            if step.kind == kind and step.text and action.kind in ("talk", "finish")
        ]


def traces_of(batch: Corpus) -> list[Trace]:
    """The runs of one batch, parsed once for every analysis of it."""
    return derived(batch, "traces", lambda: list(map(Trace, run_records(batch))))


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Every plain value inside parsed JSON, with the name of the nearest key above it."""
    pending = [(name, value)]
    while pending:
        name, value = pending.pop()
        if isinstance(value, dict):
            pending.extend(reversed(value.items()))
        elif isinstance(value, list):
            pending.extend((name, item) for item in reversed(value))
        else:
            yield name, value


def _call(step: Step, reading: Reading, exchange: int) -> Call:
    action, domain, effect, arguments, written = reading
    assert domain is not None
    assert effect is not None
    assert arguments is not None
    if written:
        step = replace(step, tool=written.tool, result=written.result, is_error=written.failed)
    result_step = written.reply if written and written.reply else step.step
    tool, result = step.tool or "tool", step.result or ""
    if effect.command is None:
        asked = repr(sorted(item for item in arguments.items() if item[0] not in _COMMENTARY) or arguments)
    else:
        asked = effect.command.strip()
    exit_code = (step.meta or {}).get("exit_code")
    failed = step.is_error or (isinstance(exit_code, int) and exit_code > 0)
    intervention = step.intervention
    error = error_line(result) if not intervention and (failed or opens_as_failure(result)) else None
    # grep and diff exit with 1 to say "no match" and "they differ".
    if (
        error is not None
        and effect.command is not None
        and (action.kind == "search" or effect.name == "diff")
    ):
        error = error if names_an_error(error) else None
    # The user's correction of a tool's class also says whether it reads or writes its file.
    files = effect.reads + effect.writes
    corrected = effect.command is None and action.kind != effect.kind
    reads, writes = (((), files) if action.kind == "edit" else (files, ())) if corrected else effect[3:5]
    return Call(
        step.step, result_step, step.actor, tool, action.name or tool, action.kind, action.changes_state,
        arguments, effect.command, reads, writes, result, error, (tool, asked), effect.runner, domain.topics,
        exchange, step.result is not None, intervention,
    )  # fmt: skip


def by_task(traces: Iterable[Trace]) -> list[list[Trace]]:
    """The trials of each task. A run with no task id is a task of its own."""
    trials: dict[object, list[Trace]] = {}
    for trace in traces:
        trials.setdefault(trace if trace.run.task_id is None else trace.run.task_id, []).append(trace)
    return list(trials.values())


def passing_trials(trials: list[Trace]) -> dict[Trace, list[Trace]]:
    """For each trial of a task, up to eight others that passed. More would make a large task quadratic."""
    passing = sorted((trace for trace in trials if trace.run.success), key=lambda trace: trace.run.run_id)
    return {trace: [other for other in passing[:9] if other is not trace][:8] for trace in trials}
