"""What a run shows of how it went, apart from the findings: oddities, habits, phrases and its ending.

These let a pattern form around a fault that no check knows. None reads the verdict, the grader or
the task's wording. Saved rules refer to clues by these names, so a name keeps its meaning.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from workbench.corpus import Run, Step
from workbench.diagnosis.actions import Action
from workbench.diagnosis.wording import masked
from workbench.patterns.phrases import phrases


class Clue(NamedTuple):
    """One observation, from the general to the particular."""

    kind: str
    name: str
    subject: str | None = None
    detail: str | None = None


KINDS = ("finding", "ending", "stop", "oddity", "habit", "phrase", "call", "action", "change")
# The kinds whose names are ours. The others are named after a check, a tool or a stop reason.
NAMES = {
    "ending": (
        "never_acted",
        "no_reply",
        "failed_call",
        "handoff",
        "refusal",
        "agent_question",
        "user_question",
    ),
    "oddity": (
        "empty_argument",
        "empty_result",
        "no_result",
        "huge_result",
        "broken_result",
        "empty_message",
        "user_unanswered",
    ),
    "habit": ("last_test_failed", "no_test_runner", "patch_adds_files", "reverted"),
    "phrase": ("agent", "user", "tool"),
    "action": ("search", "read", "edit", "execute", "test", "delegate", "talk", "finish"),
    "change": ("state",),
}
NO_STEP = -1

_EMPTY = frozenset({"", "[]", "{}", "null", "None", '""'})
_HUGE_RESULT = 20_000
_SHORT_RESULT = 300
_EMPTY_ARGUMENT = re.compile(r'"([^"]{1,40})": ?(?:null|"")[,}]')
_REFUSAL = re.compile(
    r"\bi(?: am|'m|’m)? (?:really |just |simply |am |was )?"
    r"(?:cannot|can't|can’t|can not|unable|not able|won't|will not|must decline|have to decline|give up)"
)
# Some logs give the grade, or trouble with grading, as the reason for stopping.
_A_VERDICT = re.compile(
    r"verif|grad(?:e|ing)|reward|scor|succe|solved|correct|^pass|^fail\w*$|wrong", re.IGNORECASE
)
_REVERTS = re.compile(r"git (?:restore|reset --hard|checkout (?:HEAD )?(?:-- |\.|[\w/.-]+\.[a-z]+\b))")
_TEST_RUNNER = re.compile(
    r"pytest|unittest|run_?tests|bin/test|\b(?:tox|nose|jest|vitest|mocha|rspec|phpunit|ctest)"
    r"|(?:go|cargo|npm|npm run|yarn|pnpm|mvn|gradlew?|make|dotnet|django|manage\.py|setup\.py) test"
)
_Seen = Iterator[tuple[Clue, int]]


def clues_of(run: Run, actions: Sequence[Action]) -> _Seen:
    """Each clue of a run with its step, given the run's action classes."""
    last = run.steps[-1].step if run.steps else NO_STEP
    if run.stop_reason and not _A_VERDICT.search(run.stop_reason):
        yield Clue("stop", masked(run.stop_reason[:80])), last
    yield from _ending(run, actions, last)
    yield from _coding_habits(run, actions)
    task_given = False
    previous = None
    for step, action in zip(run.steps, actions, strict=True):
        if step.kind == "tool":
            yield from _of_call(step, action)
        elif step.kind == "message" or (step.kind == "user" and task_given):
            speaker = "user" if step.kind == "user" else "agent"
            for opening in phrases(step.text or ""):
                yield Clue("phrase", speaker, opening), step.step
            if (not step.text or step.text.isspace()) and not step.images:
                yield Clue("oddity", "empty_message", speaker), step.step
            if step.kind == previous == "user":
                yield Clue("oddity", "user_unanswered"), step.step
        task_given |= step.kind == "user"
        previous = step.kind


def _of_call(step: Step, action: Action) -> _Seen:
    tool, result = action.name or step.tool or "tool", step.result
    yield Clue("call", tool), step.step
    if action.kind:
        yield Clue("action", action.kind), step.step
    if action.changes_state:
        yield Clue("change", "state", tool), step.step
    if step.args and len(step.args) < _SHORT_RESULT and (empty := _EMPTY_ARGUMENT.search(step.args)):
        yield Clue("oddity", "empty_argument", tool, empty[1]), step.step
    if step.is_error:
        return
    if result is None:
        yield Clue("oddity", "no_result", tool), step.step
    elif oddity := _odd_result(result):
        # Silence is how most commands report success.
        if oddity != "empty_result" or action.kind in ("search", "read"):
            yield Clue("oddity", oddity, tool), step.step
    elif len(result) < _SHORT_RESULT and result[0] not in "{[":
        for opening in phrases(result):
            yield Clue("phrase", "tool", opening), step.step


def _odd_result(result: str) -> str | None:
    if len(result) > _HUGE_RESULT:
        return "huge_result"
    if result.strip() in _EMPTY:
        return "empty_result"
    if result.startswith(('{"', '[{"', '["')) and not result.rstrip().endswith(("}", "]")):
        return "broken_result"
    return None


def _coding_habits(run: Run, actions: Sequence[Action]) -> _Seen:
    calls = [(step, action) for step, action in zip(run.steps, actions, strict=True) if step.kind == "tool"]
    tests = [step for step, action in calls if action.kind == "test"]
    if tests and tests[-1].is_error:
        yield Clue("habit", "last_test_failed"), tests[-1].step
    for step, action in calls:
        if action.name and action.name.startswith("git") and _REVERTS.search(step.args or ""):
            yield Clue("habit", "reverted"), step.step
    if calls and (diff := calls[-1][0].result or "").lstrip().startswith("diff --git"):
        if "\nnew file mode" in diff:
            yield Clue("habit", "patch_adds_files"), calls[-1][0].step
        ran = (step.args or "" for step, action in calls if action.kind in ("test", "execute"))
        if not any(map(_TEST_RUNNER.search, ran)):
            yield Clue("habit", "no_test_runner"), calls[-1][0].step


def _ending(run: Run, actions: Sequence[Action], last: int) -> _Seen:
    acted = [(s, a) for s, a in zip(run.steps, actions, strict=True) if s.kind in ("tool", "message")]
    if not acted:
        yield Clue("ending", "never_acted"), last
        return
    step, action = acted[-1]
    final = run.steps[-1]
    if final.kind == "user" and "?" in (final.text or "")[-200:]:
        yield Clue("ending", "user_question"), last
    if step.kind == "message":
        text = (step.text or "")[:400].lower()
        if _REFUSAL.search(text):
            yield Clue("ending", "refusal"), step.step
        elif final is step and (step.text or "").rstrip().endswith("?"):
            yield Clue("ending", "agent_question"), step.step
    elif action.kind == "delegate":
        yield Clue("ending", "handoff", action.name), step.step
    elif action.kind not in ("finish", "talk"):
        yield Clue("ending", "failed_call" if step.is_error else "no_reply", action.name), step.step
