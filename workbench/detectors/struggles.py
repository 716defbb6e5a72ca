"""Failures at one thing, joined from the first of them to the try that worked."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, takewhile

from workbench.detectors.recovery import culprit
from workbench.phrasing import counted
from workbench.trace.effects import LOOKUPS, tool_words
from workbench.trace.error_text import error_line
from workbench.trace.paths import file_name
from workbench.trace.quoting import normalised, quoted, shortened
from workbench.trace.shell import TASK_RUNNERS, parts_of, simple_commands, unwrapped
from workbench.trace.text import clipped, without_colours
from workbench.trace.trace import Call, Trace

TESTS, CODE = "tests", "code"
_MALFORMED_COMMAND = "A malformed command"
# Behind a pipe or before a semicolon, a program's exit code is lost and only its output tells.
_SHOWS_FAILURE = re.compile(
    r"^(?:\[[\w:-]+\] )?\s*(?:--- FAIL: .*|FAIL(?:ED)?\b.*|=* ?(?:Tests: +)?[1-9]\d* failed\b.*"
    r"|test result: FAILED.*|\d+ (?:tests|examples), [1-9]\d* failures?|\S+\.go:\d+:\d+: .*"
    r"|error(?:\[E\d+\]| TS\d+): .*"
    r"|Traceback \(most recent call last\):|\S*sh:.{0,60}command not found.*)$",
    re.MULTILINE,
)
_SHOWS_PASS = re.compile(
    r"^ok\b(?!.*no tests to run)|^PASS(?!\n.*no tests to run)|\bpassed\b|\b0 failures|^OK\b|result: ok",
    re.MULTILINE,
)
# A call dropped because another in its turn failed, and a merge that stops for its conflicts to be resolved.
_NO_FAULT = re.compile(r"\A.{0,30}Sibling tool call errored|^CONFLICT \(", re.MULTILINE)
_STILL_RUNNING = re.compile(r"running with session ID (\d+)")
_NO_SUCH_PROGRAM = re.compile(
    r"command not found: (\w[\w.+-]*)|(?<!\S)(\w[\w.+-]*): (?:command )?not found$", re.MULTILINE
)
_MALFORMED = re.compile(r"sh:.*(?:syntax error|parse error|unexpected EOF|command not found)")
_RUNS_ITS_OPERAND = re.compile(r"(?:python|pypy)[\d.]*|node|ruby|bash|sh|zsh|make|npm|pnpm|yarn|uv|gh")
_OPERAND = re.compile(r"[\w./:-]+")
_TIMING = re.compile(r"\s+\(?[\d.]+s\)?$")
# A failure that comes so many calls after the last one is a new problem.
_LONGEST_LULL = 30


@dataclass(slots=True)
class Try:
    """A call, together with the polls that read the rest of its output."""

    call: Call
    last: int
    output: str
    error: str | None


@dataclass(slots=True)
class Struggle:
    """The failed tries at one goal. A single failure that is put right at once is kept too."""

    goal: str
    failures: list[Try] = field(default_factory=list)
    success: Try | None = None
    last: int = 0
    """Where the success came, unless the agent had turned to other things by then."""

    @property
    def first(self) -> int:
        return self.failures[0].call.step

    @property
    def summary(self) -> str:
        errors = [_TIMING.sub("", each.error) for each in self.failures if each.error]
        return self.told_with(max(dict.fromkeys(errors), key=errors.count, default=""))

    def told_with(self, error: str) -> str:
        """The error comes before the outcome, or it would read as the output of the try that worked."""
        subject = {TESTS: "Tests", CODE: "The agent's code"}.get(self.goal, self.goal)
        times = "once" if len(self.failures) == 1 else counted(len(self.failures), "time")
        is_same = len({normalised(each.error or "") for each in self.failures}) == 1
        how = f"{' with' if is_same else ', for example with'} {quoted(error, 140)}" if error else ""
        return f"{subject} failed {times}{how}.{self._outcome}"

    @property
    def _outcome(self) -> str:
        if self.success is None:
            # Nothing that works is malformed, so that goal never has a success.
            return "" if self.goal == _MALFORMED_COMMAND else " No later try worked."
        call = self.success.call
        if call.command is None and not call.writes and self.failures[-1].call.writes:
            return f" The file was read in step {call.step}."
        return f" {'Some passed' if self.goal == TESTS else 'It worked'} in step {call.step}."


def struggles(trace: Trace) -> list[Struggle]:
    """In the order in which they began. Use it through ``trace.once``."""
    if not any(call.error is not None or call.runner for call in trace.calls):
        return []
    by_goal: dict[str, list[Struggle]] = {}
    steps = [call.step for call in trace.calls]
    edits = [call.step for call in trace.calls if call.kind == "edit"]
    for each in _tries(trace):
        step = each.call.step
        for goal in _goals(each) if by_goal or each.error is not None else ():
            earlier = by_goal.get(goal, [])
            is_recent = bool(earlier) and _between(steps, earlier[-1].last, step) <= _LONGEST_LULL
            if each.error is None:
                for struggle in takewhile(lambda struggle: not struggle.success, reversed(earlier)):
                    struggle.success = each
                    if is_recent and struggle is earlier[-1]:
                        struggle.last = max(struggle.last, each.last)
                continue
            # A narrower test that passes, with nothing edited before the next failure, fixed nothing.
            passed = earlier[-1].success if earlier else None
            was_fixed = passed and (goal != TESTS or _between(edits, passed.call.step, step))
            if was_fixed or not is_recent:
                by_goal.setdefault(goal, []).append(Struggle(goal))
            struggle = by_goal[goal][-1]
            struggle.success, struggle.last = None, max(struggle.last, each.last)
            struggle.failures.append(each)
    return sorted(chain(*by_goal.values()), key=lambda struggle: struggle.first)


def is_repeated(trace: Trace, struggle: Struggle) -> bool:
    """Calls that were sent together are one attempt."""
    return len({trace.steps[each.call.step].turn for each in struggle.failures}) > 1


def missing_program(output: str) -> str | None:
    match = _NO_SUCH_PROGRAM.search(output)
    return (match[1] or match[2]) if match else None


def _between(steps: list[int], start: int, end: int) -> int:
    return bisect_left(steps, end) - bisect_left(steps, start + 1)


def _tries(trace: Trace) -> Iterator[Try]:
    """Those whose outcome the log shows."""
    tries: list[Try] = []
    running: dict[str, Try] = {}
    for call in trace.calls:
        output = without_colours(clipped(call.result))
        session = _STILL_RUNNING.search(output[:600])
        if tool_words(call.tool)[-1:] != ("stdin",):
            tries.append(Try(call, call.result_step, output, call.error))
            if session:
                running[session[1]] = tries[-1]
        elif polled := running.get(str(call.args.get("session_id"))):
            polled.last, polled.output = call.step, clipped(f"{polled.output}\n{output}")
            polled.error = polled.error if call.error is None else call.error
    for each in tries:
        call = each.call
        runs_code = call.command is not None and call.runner is not None
        if runs_code and (shown := [line.strip() for line in _SHOWS_FAILURE.findall(each.output)]):
            telling = (line for line in shown if line != "FAIL" and not line.startswith("Traceback"))
            each.error = next(telling, None) or error_line(each.output)
        is_filtered = (
            "|" in (call.command or "") and TESTS in _goals(each) and not _SHOWS_PASS.search(each.output)
        )
        if each.error is None and (is_filtered or not call.recorded):
            continue
        if not _NO_FAULT.search(each.output):
            yield each


def _goals(each: Try) -> list[str]:
    """What failed, or all that worked."""
    call = each.call
    if call.command is None:
        files = call.writes or call.reads
        return [TESTS if call.kind == "test" else " of ".join([call.name, *map(file_name, files[:1])])]
    goals, lookups = {}, set()
    for part, (words, _) in zip(parts_of(call.command), simple_commands(call.command), strict=True):
        goals[part.name] = TESTS if part.kind == "test" else _with_operand(part.name, words)
        lookups |= {part.name} if part.kind in LOOKUPS and part.name != "curl" else set()
    if each.error is None:
        return list(dict.fromkeys(goals.values()))
    if program := missing_program(each.output):
        return [goals.get(program, program)]
    if _MALFORMED.search(each.error):
        return [_MALFORMED_COMMAND]
    name = (culprit(call) if call.error is not None else None) or call.runner or call.name
    # That a file is not there, or nothing matches, is the answer to a lookup.
    return [] if name in lookups or name == "garbled command" else [goals.get(name, name)]


def _with_operand(name: str, words: list[str]) -> str:
    """``npm run lint`` and ``npm run build`` are two goals, and so are two scripts."""
    program, rest = unwrapped(words)
    if program not in TASK_RUNNERS and not _RUNS_ITS_OPERAND.fullmatch(program):
        return name
    operands = [file_name(word) for word in rest if word[:1] != "-" and _OPERAND.fullmatch(word)]
    takes = 2 if program == "gh" else {"run": 2, "exec": 3}.get("".join(operands[:1]), 1)
    return shortened(" ".join([program, *operands[:takes]]), 50)
