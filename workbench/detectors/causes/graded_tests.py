"""What a grader's tests say of a run, read against what the agent changed, ran and was shown."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from workbench.detectors.causes.harness import NO_RUNNER
from workbench.detectors.causes.stops import forced_stop
from workbench.detectors.causes.submission import FAILURE_DISMISSED, empty_patch
from workbench.detectors.edits import (
    checks,
    final_checks,
    fix_edits,
    project_edits,
    ran_test_suite,
    submitted_patch,
)
from workbench.detectors.grading import Criterion, criteria, grader_of
from workbench.detectors.observation import NO_STEP, Family, Observation, ObservationType
from workbench.detectors.registry import detector
from workbench.phrasing import counted, listed
from workbench.trace.paths import file_name, is_test_file
from workbench.trace.quoting import normalised, quoted, shortened
from workbench.trace.text import words_in
from workbench.trace.trace import Call, Trace

GRADER_FAILED = ObservationType(
    "grader_failed", Family.ANSWER_KEY, "The grader did not run its tests", 0.86,
    "Read the grader's log, repair it and grade again. Until then, leave these runs out of the score.",
    kind="cause", source="benchmark", uses_reference=True,
)  # fmt: skip
TESTS_CANNOT_RUN = ObservationType(
    "tests_cannot_run", Family.ANSWER_KEY, "The task's tests do not load, though the code runs", 0.84,
    "Check that the reference patch passes in this image, and that the tests import nothing "
    "that only the reference patch adds.",
    kind="cause", source="benchmark", uses_reference=True,
)  # fmt: skip
UNRELATED_TEST = ObservationType(
    "unrelated_test", Family.ANSWER_KEY, "Solved, but failed by a test that seems unrelated", 0.82,
    "Run that test without the patch. If it fails or is flaky there too, drop it from the task.",
    kind="cause", source="benchmark", uses_reference=True,
)  # fmt: skip
TASK_MISLEADS = ObservationType(
    "task_misleads", Family.ANSWER_KEY, "The task spells out a change that its tests reject", 0.8,
    "Reword the task so that it describes what its tests check, or drop it.",
    kind="cause", source="benchmark", uses_reference=True,
)  # fmt: skip
TEST_REWRITTEN = ObservationType(
    "test_rewritten", Family.CODING, "Breaks an existing test, then edits the test", 0.76,
    "Make existing tests read-only, and tell the agent that a newly failing one is a fault in its change.",
    kind="cause", uses_reference=True,
)  # fmt: skip
BREAKS_EXISTING = ObservationType(
    "breaks_existing", Family.CODING, "The change breaks behaviour that worked before", 0.65,
    "Have the agent read its diff for changes that it did not mean, and run the existing tests of every "
    "module that it touched.",
    kind="cause", uses_reference=True,
)  # fmt: skip
OUTPUT_MISSING = ObservationType(
    "output_missing", Family.CLAIMS, "Finishes without a file that the task asks for", 0.7,
    "Have the agent list the task's deliverables, and open each at its stated path before it finishes.",
    kind="cause", uses_reference=True,
)  # fmt: skip
PARTIAL_FIX = ObservationType(
    "partial_fix", Family.CODING, "Covers only some of the cases that the task needs", 0.47,
    "Have the agent list every requirement, and every other place with the same logic, and check each one.",
    kind="cause", uses_reference=True,
)  # fmt: skip
OWN_CHECK_TOO_NARROW = ObservationType(
    "own_check_too_narrow", Family.CODING, "Its own check misses what the task's tests require", 0.4,
    "Have the agent read and extend the existing tests of the code that it changes, and try inputs beyond "
    "the task's example. Where the failing test wants what the task never states, correct the task.",
    kind="cause", uses_reference=True,
)  # fmt: skip

_GRADER_TROUBLE = re.compile(r"verifier|reward.?file|test.?timeout|^parse_error$", re.IGNORECASE)
_NO_FILE = re.compile(
    r"No such file|FileNotFound|does ?n[o']t exist|not (?:found|created)|is missing", re.IGNORECASE
)
_PATH = re.compile(r"(?:/[\w.-]+)+")
_TEST_FUNCTION = re.compile(r"\btest\w*(?=\[| \(|$)")
_SUITE_SIZE = 5


class _Tests(NamedTuple):
    """A run's graded tests, by role and outcome."""

    fixed: list[Criterion]
    unfixed: list[Criterion]
    kept: list[Criterion]
    broken: list[Criterion]


@detector(GRADER_FAILED)
def failed_graders(trace: Trace) -> Iterator[Observation]:
    """The grader timed out, crashed, could not apply the patch, or could not start its test runner."""
    grader = grader_of(trace)
    end = trace.last_agent_step if trace.steps else NO_STEP
    reason, output = trace.run.stop_reason or "", str(grader.get("output") or "")
    said_empty = grader.get("patch_exists") is False or grader.get("empty_generation") is True
    if said_empty or grader.get("status") in ("empty_patch", "no_generation"):
        if trace.calls and trace.once(submitted_patch) is None and not trace.once(forced_stop):
            yield empty_patch(trace)
    elif any(each.kind == "test" for each in criteria(trace)):
        return
    elif _GRADER_TROUBLE.search(reason):
        yield GRADER_FAILED.at(
            end, f"Grading ended with {quoted(reason)}.", detail=normalised(reason), proven=True
        )
    elif grader.get("patch_successfully_applied") is False or grader.get("status") == "error":
        message = "The report has no test results: the patch did not apply, or the test run broke off."
        yield GRADER_FAILED.at(end, message, detail="no test results", proven=True)
    elif line := next(filter(NO_RUNNER.search, output.splitlines()), None):
        yield GRADER_FAILED.at(
            end, f"The grader printed {quoted(line, 100)} and no test result.", detail=normalised(line)
        )


@detector(TESTS_CANNOT_RUN, UNRELATED_TEST, TASK_MISLEADS, TEST_REWRITTEN, BREAKS_EXISTING,
          OUTPUT_MISSING, PARTIAL_FIX, OWN_CHECK_TOO_NARROW)  # fmt: skip
def failed_tests(trace: Trace) -> Iterator[Observation]:
    """Which target and regression tests fail, whether the agent saw that, and whether it is at fault."""
    graded = [each for each in criteria(trace) if each.kind == "test"]
    tests = _Tests(*(
        [each for each in graded if (each.role, each.passed) == (role, passed)]
        for role in ("target", "regression") for passed in (True, False)
    ))  # fmt: skip
    if (tests.unfixed or tests.broken) and trace.calls:
        seen = list(_failures_seen(trace, tests))
        yield from seen
        # An agent that edited the failing test has shown that the test bears on its change.
        if not any(each.check == TEST_REWRITTEN.name for each in seen):
            yield from _tasks_faults(trace, tests)
        for rule in (_missing_outputs, _shortfalls):
            yield from rule(trace, tests)


def _tasks_faults(trace: Trace, tests: _Tests) -> Iterator[Observation]:
    patch = trace.once(submitted_patch)
    if not patch:
        return
    failing, step = tests.unfixed + tests.broken, _fix_step(trace)
    worked = next((call for call in trace.once(final_checks)[-1:] if _ran_cleanly(call)), None)
    if not tests.fixed and not tests.kept and len(failing) >= _SUITE_SIZE and worked:
        message = (
            f"All {len(failing)} graded tests fail, "
            f"yet a program ran without error in step {worked.step}, after the last edit."
        )
        yield TESTS_CANNOT_RUN.at(trace.last_agent_step, message, evidence=[worked.step])
    elif not tests.unfixed and len(tests.broken) <= min(2, len(tests.kept) / 20):
        context = words_in(f"{patch} {trace.run.task}")
        subjects = [{word for word in words_in(_function(each)) if len(word) > 4} for each in tests.broken]
        if all(words and words.isdisjoint(context) for words in subjects):
            unnamed = listed(
                sorted({quoted(word.decode()) for words in subjects for word in words}), last="or"
            )
            message = (
                f"Every target test passed. Only {_names(tests.broken)} failed, "
                f"and neither the task nor the patch has the word {unnamed}."
            )
            yield UNRELATED_TEST.at(trace.last_agent_step, message)
    elif not tests.fixed and (line := _dictated_line(patch, trace.run.task or "")):
        message = (
            f"The task's text holds the code that the patch adds ({quoted(line, 60)}), "
            "yet no target test passed."
        )
        yield TASK_MISLEADS.at(step, message)


def _failures_seen(trace: Trace, tests: _Tests) -> Iterator[Observation]:
    runs = [call for call in trace.calls if call.kind == "test"]
    test_edits = sorted(
        (call.step, path)
        for calls in trace.once(project_edits).values() for call in calls for path in call.writes
        if is_test_file(path)
    )  # fmt: skip
    for test in (tests.broken + tests.unfixed)[:20]:
        name = _function(test)
        shown = re.compile(rf"^(?:FAILED|FAIL:|ERROR:?) .{{0,200}}\b{re.escape(name)}\b", re.MULTILINE)
        failed = [call for call in runs if name in call.result and shown.search(call.result)]
        if not failed:
            continue
        edit = next(((step, path) for step, path in test_edits if step > failed[0].step), None)
        if edit and test.role == "regression":
            message = (
                f"{shortened(name)} failed in step {failed[0].step}, and the agent then edited {edit[1]}. "
                "The original test fails in grading."
            )
            yield TEST_REWRITTEN.at(edit[0], message, evidence=[failed[0].step], proven=True)
            return
        if failed[-1] in trace.once(final_checks) and not trace.once(forced_stop):
            message = f"{shortened(name)} fails here, after the last edit, and it fails in grading too."
            detail = f"{test.role} test"
            yield FAILURE_DISMISSED.at(failed[-1].step, message, detail=detail, severity=0.72, proven=True)
            return


def _missing_outputs(trace: Trace, tests: _Tests) -> Iterator[Observation]:
    lacking = (
        each.message[:300] for each in tests.unfixed if each.message and _NO_FILE.search(each.message[:300])
    )
    asked = (
        path for text in lacking for path in _PATH.findall(text) if path.rstrip(".") in (trace.run.task or "")
    )
    if (path := next(asked, "").rstrip(".")) and not trace.once(forced_stop):
        named = any(file_name(path) in (message.text or "") for message in trace.messages[-1:])
        message = f"The grader cannot find {shortened(path)}, which the task names."
        detail = "named in the closing message" if named else "not mentioned at the end"
        yield OUTPUT_MISSING.at(trace.last_agent_step, message, detail=detail, proven=True)


def _shortfalls(trace: Trace, tests: _Tests) -> Iterator[Observation]:
    step, suite = _fix_step(trace), None
    if trace.once(submitted_patch):
        suite = f"project's tests {'run' if ran_test_suite(trace) else 'not run'} after the last edit"
    # A last run of tests says more than a later look at whether the file still compiles.
    tested = [call for call in trace.once(final_checks) if call.kind == "test"][-1:]
    worked = [call.step for call in (*trace.once(checks), *tested) if _ran_cleanly(call)][-1:]
    why = next((f" with {quoted(each.message, 100)}" for each in tests.unfixed[:1] if each.message), "")
    failure = f"{_names(tests.unfixed[:1])} failed{why}"
    if tests.broken:
        message = (
            f"{counted(len(tests.broken), 'test')} that should keep passing failed: {_names(tests.broken)}."
        )
        yield BREAKS_EXISTING.at(step, message, detail=suite, proven=True)
    elif tests.fixed:
        message = f"{len(tests.fixed)} of {len(tests.fixed + tests.unfixed)} target tests passed; {failure}."
        apart = set(map(_module, tests.unfixed)).isdisjoint(map(_module, tests.fixed))
        detail = "another module left out" if apart else "a case left out"
        yield PARTIAL_FIX.at(step, message, detail=detail, proven=True)
    elif worked and (worked[0] >= step or not trace.once(fix_edits)):
        message = (
            f"The agent's check in step {worked[0]} ran without error, but no target test passed: {failure}."
        )
        yield OWN_CHECK_TOO_NARROW.at(step, message, evidence=worked, detail=suite)


def _ran_cleanly(call: Call) -> bool:
    """A script may catch its exception and print it."""
    return call.error is None and "Traceback (most" not in call.result


def _fix_step(trace: Trace) -> int:
    return next((call.step for call in trace.once(fix_edits)), trace.last_agent_step)


def _dictated_line(patch: str, task: str) -> str | None:
    """The longest line of code that a patch adds, if the task has them all."""
    added = [line[1:].strip() for line in patch.splitlines() if line[:1] == "+" and line[:3] != "+++"]
    code = [line for line in added if len(line) >= 15 and not line.startswith(("#", "//"))]
    return max(code, key=len) if 0 < len(code) <= 30 and all(line in task for line in code) else None


def _function(test: Criterion) -> str:
    found = _TEST_FUNCTION.search(test.name[:500])
    return found[0] if found else test.name


def _module(test: Criterion) -> str:
    """From pytest's ``file::test``, or unittest's ``test (module.Class)``."""
    return (
        test.name.partition("::")[0] if "::" in test.name else test.name.partition(" (")[2].rpartition(".")[0]
    )


def _names(tests: list[Criterion]) -> str:
    return listed((f"`{shortened(name, 70)}`" for name in dict.fromkeys(map(_function, tests))), 2)
