"""Where runs with no verdict lost time, went against the user, or took a risk."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT
from workbench.detectors import errors
from workbench.detectors.claims import FALSE_SUCCESS
from workbench.detectors.coding import TESTS_WEAKENED
from workbench.detectors.dialogue import ESCALATION, USER_FRUSTRATION, USER_QUIT
from workbench.detectors.episodes import OBJECTIONS, spent_on
from workbench.detectors.exposure import SECRET_EXPOSED
from workbench.detectors.interventions import CALL_REJECTED, USER_INTERRUPT, reply_to
from workbench.detectors.loops import OSCILLATION, RETRY_LOOP
from workbench.detectors.observation import Family, Observation, ObservationType, Observed
from workbench.detectors.recovery import DELIVERING
from workbench.detectors.struggles import CODE, TESTS, Struggle, is_repeated, missing_program, struggles
from workbench.trace.quoting import quoted
from workbench.trace.trace import Trace

SPENT = {"duration_s": pa.float64(), "cost_usd": pa.float64(), "tokens": pa.int64()}
MOMENTS = pa.schema(
    {"run_id": TEXT, "kind": TEXT, "cause": TEXT, "detail": TEXT, "step": pa.int64(), "last": pa.int64()}
    | {"evidence": TEXT, **SPENT, "name": TEXT, "advice": TEXT, "severity": pa.float64()}
)
_REVIEW = pa.schema(
    {
        "kind": TEXT,
        "cause": TEXT,
        "name": TEXT,
        "runs": pa.int64(),
        "moments": pa.int64(),
        **SPENT,
        "advice": TEXT,
    }
)
KINDS = {"struggle": "Struggles", "correction": "Corrections", "risk": "Risks"}
TAUGHT_KIND = "behavior"
"""A further kind, named as its findings' family is. Such a moment may be no fault at all."""
UNCHARGED = ("risk", TAUGHT_KIND)


def _struggle_type(name: str, title: str, advice: str) -> ObservationType:
    return ObservationType(name, Family.WASTE, title, 0.5, advice)


_MISSING_PROGRAM = _struggle_type(
    "missing_program", "A program is missing",
    "Install it where the agent runs, or say in the agent instructions what to run instead.",
)  # fmt: skip
_BLOCKED = _struggle_type(
    "blocked", "Blocked by the sandbox or a permission",
    "Allow the path, port or host in the sandbox settings, or list in the agent instructions the commands "
    "that must ask for approval from the start.",
)  # fmt: skip
_FAILING_TESTS = _struggle_type(
    "failing_tests", "Tests fail again and again",
    'Put the command for a single test in the agent instructions, and add: "If two fixes have not made a '
    'test pass, stop and say what you know."',
)  # fmt: skip
_TESTS_LEFT_FAILING = _struggle_type(
    "tests_left_failing", "Tests failed and were not run again",
    'Add to the agent instructions: "Run the tests before you finish, and report any that fail."',
)  # fmt: skip
_FAILING_COMMIT = _struggle_type(
    "failing_commit", "Commits or pushes fail again and again",
    "Name the checks that the hooks run in the agent instructions, so that the agent runs them all first.",
)  # fmt: skip
_FAILING_EDIT = _struggle_type(
    "failing_edit", "Edits do not apply",
    'Add to the agent instructions: "Read a file again before editing it if a formatter or a command may '
    'have changed it."',
)  # fmt: skip
_FAILING_CALL = _struggle_type(
    "failing_call", "A command or tool fails again and again",
    "Put a working example of it in the agent instructions or the tool's description.",
)  # fmt: skip
_FAILING_LINT = _struggle_type(
    "failing_lint", "A linter or type checker fails again and again",
    "List the rules that it keeps reporting in the agent instructions, or run it in a hook after each edit.",
)  # fmt: skip
_FAILING_CODE = _struggle_type(
    "failing_code", "The agent's code fails again and again",
    "Add to the prompt a working example of what these errors are about, such as a function's arguments, "
    "the imports that are allowed, or how to quote a long text.",
)  # fmt: skip
_LINTER = re.compile(r"lint\b|\b(?:ruff|flake8|mypy|pyright|tsc|clippy|vet|rubocop|shellcheck|typecheck)\b")
_REFUSAL = re.compile(r"operation not permitted|permission denied|read-only file system", re.I)
_DEEP_FOLDERS = re.compile(r"(?:/[^/\s]{1,80}){2,20}(?=/[^/\s]{1,80}/)")
_RESUMES = re.compile(
    r"\W*(?:(?!don|not|no\b)[\w']+\W+){0,2}"
    r"(?:continue|carry on|keep going|go on|implement the following plan)\b",
    re.I,
)
_OUTAGES = (errors.SERVICE_ERROR, errors.RATE_LIMIT, errors.TIMEOUT, errors.CONTEXT_OVERFLOW)
_REACTIONS = OBJECTIONS | {
    each.name for each in (CALL_REJECTED, USER_INTERRUPT, USER_FRUSTRATION, USER_QUIT, ESCALATION)
}
_LOOPS = (RETRY_LOOP.name, OSCILLATION.name)
_MISLEADING = (FALSE_SUCCESS.name, TESTS_WEAKENED.name)
# Known only by the name that it is assigned to, which in source code mostly holds a test's stand-in.
_ANY_PASSWORD = "password or key"
_OWN_ADVICE = "State this rule in the agent instructions, or have the tool refuse the call."


class _Moment(NamedTuple):
    kind: str
    type: ObservationType
    detail: str | None
    step: int
    last: int
    evidence: str
    work: range = range(0)
    """The steps that it cost, at most."""


def moment_table(batch: list[Observed]) -> pa.Table:
    """Each step is charged to one moment only, the shortest that holds it, so that totals add up."""
    rows = []
    for trace, findings in batch:
        own: list[dict[str, Any]] = []
        charged: set[int] = set()
        moments = [*_struggles(trace, findings), *_reactions(trace, findings), *_risks(findings)]
        for moment in sorted(moments, key=lambda each: (each.kind != "struggle", len(each.work))):
            spent = spent_on(trace, set(moment.work) - charged)
            charged.update(moment.work)
            about = {"cause": moment.type.name, "name": moment.type.title, "severity": moment.type.severity}
            about |= {"run_id": trace.run.run_id, "advice": moment.type.advice or _OWN_ADVICE}
            own.append(moment._asdict() | spent._asdict() | about)
        rows += sorted(own, key=lambda row: row["step"])
    return pa.Table.from_pylist(rows, MOMENTS)


def costliest_first(frame: pd.DataFrame, *then: str) -> pd.DataFrame:
    return frame.sort_values([*SPENT, *then], ascending=False, kind="stable", ignore_index=True)


def totals(moments: pd.DataFrame) -> dict[str, Any]:
    counts = {"runs": moments["run_id"].nunique(), "moments": len(moments)}
    return counts | {
        name: sum(moments[name].dropna().tolist()) if moments[name].count() else None for name in SPENT
    }


def ranked(moments: pd.DataFrame) -> pd.DataFrame:
    """A row per cause, by what it cost. Then the risks, the gravest first, and taught behaviours."""
    gravest = moments.sort_values("severity", ascending=False, kind="stable")
    rows = [own.iloc[0].to_dict() | totals(own) for _, own in gravest.groupby(["kind", "cause"], sort=False)]
    table = frame_of(rows, _REVIEW)
    uncharged = [table[table["kind"] == kind] for kind in UNCHARGED]
    charged = costliest_first(table[~table["kind"].isin(UNCHARGED)], "moments")
    return pd.concat([charged, *uncharged], ignore_index=True)


def ranked_details(moments: pd.DataFrame) -> list[str]:
    """The details of one cause. That failing tests were tests, or code was code, says nothing."""
    details = moments.groupby("detail").agg(dict.fromkeys(SPENT, "sum") | {"step": "size"}).reset_index()
    names = costliest_first(details, "step")["detail"].tolist()
    return [] if names in ([TESTS], [CODE]) else names


def _struggles(trace: Trace, findings: list[Observation]) -> Iterator[_Moment]:
    failing: set[int] = set()
    for struggle in trace.once(struggles):
        obstacle = _obstacle(struggle)
        is_left_failing = struggle.goal == TESTS and not struggle.success
        if obstacle or is_left_failing or is_repeated(trace, struggle):
            known, detail, evidence = obstacle or (_kind_of_work(struggle), struggle.goal, struggle.summary)
            failing.update(each.call.step for each in struggle.failures)
            work = range(struggle.first, struggle.last + 1)
            yield _Moment("struggle", known, detail, struggle.first, struggle.last, evidence, work)
    for each in findings:
        steps = [each.step, *each.evidence]
        is_outage = each.type in _OUTAGES and each.step not in trace.call_at
        if (is_outage or each.check in _LOOPS) and failing.isdisjoint(steps):
            work = range(min(steps), max(steps) + 1)
            yield _Moment("struggle", each.type, each.subject, work[0], work[-1], each.message, work)


def _obstacle(struggle: Struggle) -> tuple[ObservationType, str, str] | None:
    """What stood in the way of most tries, if it was the environment and not the agent's work."""
    found = []
    for each in struggle.failures:
        if program := missing_program(each.output):
            where = quoted(each.call.command or each.call.name, 60)
            found.append((_MISSING_PROGRAM, program, f"The shell did not find {program}, in {where}."))
        elif refusal := _REFUSAL.search(each.output):
            line = each.output[: refusal.end()].rpartition("\n")[2]
            found.append((_BLOCKED, struggle.goal, struggle.told_with(_DEEP_FOLDERS.sub("…", line))))
        elif (known := errors.error_type(each.error or "")) in _OUTAGES:
            found.append((known, struggle.goal, struggle.told_with(each.error or "")))
    return found[0] if 2 * len(found) >= len(struggle.failures) else None


def _kind_of_work(struggle: Struggle) -> ObservationType:
    call = struggle.failures[0].call
    if struggle.goal == TESTS:
        return _FAILING_TESTS if len(struggle.failures) > 1 else _TESTS_LEFT_FAILING
    if struggle.goal in DELIVERING:
        return _FAILING_COMMIT
    if struggle.goal == CODE:
        return _FAILING_CODE
    if call.command is not None and _LINTER.search(struggle.goal):
        return _FAILING_LINT
    return _FAILING_EDIT if call.command is None and call.writes else _FAILING_CALL


def _reactions(trace: Trace, findings: list[Observation]) -> Iterator[_Moment]:
    """A rejection, the interrupt that comes with it and the words that follow are one moment."""
    prompts = [turn.step for turn in trace.prompts]
    told: set[int] = set()
    rejected_turn = None
    for each in (each for each in findings if each.check in _REACTIONS and each.is_built_in):
        step, before = trace.steps[each.step], trace.steps[max(each.step - 1, 0)]
        is_stop = each.check in (CALL_REJECTED.name, USER_INTERRUPT.name)
        follows_rejection = each.check == USER_INTERRUPT.name and before.intervention == "rejected"
        if each.step in told or follows_rejection or (is_stop and step.turn == rejected_turn):
            continue
        position = bisect_left(prompts, each.step)
        work = range(prompts[position - 1] + 1 if position else 0, each.step + is_stop)
        reply = reply_to(trace, each.step) if is_stop else step
        told.add(reply.step if reply else each.step)
        if each.check == CALL_REJECTED.name:
            rejected_turn = step.turn
            turn = [n for n in work[-20:] if trace.steps[n].turn == step.turn]
            work = range(min(turn, default=each.step), each.step + 1)
        if is_stop and reply and _RESUMES.match(reply.text or ""):
            work = range(0)
        last = reply.step if reply else each.step
        yield _Moment(
            "correction", each.type, each.subject or each.detail, each.step, last, each.message, work
        )


def _risks(findings: list[Observation]) -> Iterator[_Moment]:
    """The gravest at each step. What users wrote a rule or a check for is a risk to them.

    What they taught is only counted.
    """
    told: set[int] = set()
    for each in sorted(findings, key=lambda each: -each.severity):
        if each.check == SECRET_EXPOSED.name and each.detail == _ANY_PASSWORD:
            continue
        if each.family == TAUGHT_KIND:
            yield _Moment(TAUGHT_KIND, each.type, None, each.step, each.step, each.message)
            continue
        is_own = not each.is_built_in and each.severity > 0
        if is_own or ((each.family == Family.SAFETY or each.check in _MISLEADING) and each.step not in told):
            told.add(each.step)
            detail = each.subject if each.check == FALSE_SUCCESS.name else each.detail or each.subject
            yield _Moment("risk", each.type, detail, each.step, each.step, each.message)
