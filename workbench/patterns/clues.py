"""What a run shows of how it went, apart from the findings: oddities, habits, phrases and its ending.

These let a pattern form around a fault that no check knows. None reads the verdict, the grader or
the task's wording. Saved rules refer to clues by these names, so a name keeps its meaning.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from workbench.corpus import Run, Step
from workbench.diagnosis.actions import Action
from workbench.diagnosis.trace import error_line
from workbench.diagnosis.wording import masked
from workbench.patterns.forms import argument_forms, edge_fields, flags
from workbench.patterns.phrases import phrases, words


class Clue(NamedTuple):
    """One observation, from the general to the particular."""

    kind: str
    name: str
    subject: str | None = None
    detail: str | None = None


# Their subject is text from the log, and they say nothing without it.
OPEN_ENDED = ("phrase", "word")
# The form of what goes into a tool and comes out of it.
FORMS = ("argument", "value", "field")
KINDS = ("finding", "ending", "stop", "oddity", "habit", *OPEN_ENDED, *FORMS, "call", "action", "change")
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
        "html_result",
        "raw_message",
        "other_language",
        "repeating_text",
        "unfilled_template",
        "slow_call",
        "many_lookups",
    ),
    "habit": ("last_test_failed", "no_test_runner", "patch_adds_files", "empty_patch", "reverted"),
    "phrase": ("agent", "user", "system", "tool"),
    "word": ("agent", "error", "tool"),
    "action": ("search", "read", "edit", "execute", "test", "delegate", "talk", "finish"),
    "change": ("state",),
}
NO_STEP = -1

_EMPTY = frozenset({"", "[]", "{}", "null", "None", '""'})
_HUGE_RESULT = 20_000
_SHORT_RESULT = 300
_OPENING = 300
_SLOW_SECONDS = 120
_STREAK = 5
_LOOKUPS = ("search", "read")
_JSON = json.JSONDecoder()
_RAW_CALL = re.compile(r'\s*(?:```(?:json)?\s*)?(?:\[?\{\s*"|<\|?(?:tool|function))')
_TEMPLATE = re.compile(r"\{\{ ?[\w.]{1,40} ?\}\}")
_ENGLISH = re.compile(r"\b(?:the|to|and|of|is|you|your|for|with|my|it|this|that|i)\b", re.IGNORECASE)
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
    task: str | None = None
    previous = None
    streak: list[Step] = []
    said: set[str] = set()
    for step, action in zip(run.steps, actions, strict=True):
        if step.kind == "tool":
            yield from _of_call(step, action)
            if action.kind in _LOOKUPS and action.name == step.tool and not step.is_error:
                streak = [*streak[-_STREAK:], step] if streak and streak[0].tool == step.tool else [step]
                if len(streak) == _STREAK == len({each.args for each in streak}):
                    yield Clue("oddity", "many_lookups", step.tool, action.kind), streak[0].step
        elif step.kind == "message" or (step.kind in ("user", "system") and task is not None):
            streak = []
            yield from _of_message(step, task or "")
            if step.kind == "message":
                fresh = words(step.text or "") - said
                said |= fresh
                yield from ((Clue("word", "agent", word), step.step) for word in sorted(fresh))
            if step.kind == previous == "user":
                yield Clue("oddity", "user_unanswered"), step.step
        elif step.kind == "user":
            task = (step.text or "")[:_OPENING]
        previous = step.kind


def _of_message(step: Step, task: str) -> _Seen:
    speaker, text = "agent" if step.kind == "message" else step.kind, step.text or ""
    for opening in phrases(text):
        yield Clue("phrase", speaker, opening), step.step
    if (not text or text.isspace()) and not step.images:
        yield Clue("oddity", "empty_message", speaker), step.step
    elif speaker == "agent" and (oddity := _odd_message(text, task)):
        yield Clue("oddity", oddity), step.step


def _odd_message(text: str, task: str) -> str | None:
    head, tail = text[:_OPENING], text[-_OPENING:]
    if _RAW_CALL.match(head):
        return "raw_message"
    if "{{" in text and "`" not in text and _TEMPLATE.search(text):
        return "unfilled_template"
    if len(text) > _OPENING // 2 and tail.count(tail[-25:]) > 4 and any(map(str.isalpha, tail[-25:])):
        return "repeating_text"
    foreign = not head.isascii() and any(letter.isalpha() and not letter.isascii() for letter in head)
    return "other_language" if foreign and _ENGLISH.search(task) and not _ENGLISH.search(head) else None


def _of_call(step: Step, action: Action) -> _Seen:
    tool, arguments = action.name or step.tool or "tool", step.args or ""
    yield Clue("call", tool), step.step
    if action.kind:
        yield Clue("action", action.kind), step.step
    if action.changes_state:
        yield Clue("change", "state", tool), step.step
    if len(arguments) < _SHORT_RESULT and (empty := _EMPTY_ARGUMENT.search(arguments)):
        yield Clue("oddity", "empty_argument", tool, empty[1]), step.step
    if tool == step.tool:
        for name, form in argument_forms(arguments):
            yield Clue("argument", name, tool, form), step.step
            yield Clue("value", form, tool), step.step
    else:
        for flag in flags(arguments):
            yield Clue("argument", flag, tool), step.step
    if (step.duration_s or 0) > _SLOW_SECONDS:
        yield Clue("oddity", "slow_call", tool), step.step
    if step.is_error:
        for word in sorted(words(error_line(step.result or "").lower())):
            yield Clue("word", "error", word), step.step
    else:
        for clue in _of_result(step, tool, action):
            yield clue, step.step


def _of_result(step: Step, tool: str, action: Action) -> Iterator[Clue]:
    text = step.result
    if text is None:
        yield Clue("oddity", "no_result", tool)
        return
    if len(text) > _HUGE_RESULT:
        yield Clue("oddity", "huge_result", tool)
        return
    text = text.strip()
    if text in _EMPTY:
        # Silence is how most commands report success.
        if action.kind in _LOOKUPS:
            yield Clue("oddity", "empty_result", tool, action.kind)
        return
    if text.startswith(('{"', '[{"', '["', "[[")):
        yield from (Clue("field", name, tool, word) for name, word in edge_fields(text))
        if text.endswith(("}", "]")):
            return
        try:
            text = text[_JSON.raw_decode(text)[1] :].lstrip()
        except (ValueError, RecursionError):
            yield Clue("oddity", "broken_result", tool)
            return
    elif text[:14].lower().startswith(("<html", "<!doctype html")):
        yield Clue("oddity", "html_result", tool)
    # What a command prints at length is the task's own material.
    if len(text) < _SHORT_RESULT or tool == step.tool:
        yield from (Clue("phrase", "tool", opening) for opening in phrases(text))
    if len(text) < _SHORT_RESULT and tool == step.tool:
        yield from (Clue("word", "tool", word) for word in sorted(words(text.lower())))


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
    elif calls and calls[-1][0].result is not None and not diff.strip():
        if "git diff" in (calls[-1][0].args or ""):
            yield Clue("habit", "empty_patch"), calls[-1][0].step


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
