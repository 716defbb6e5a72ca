"""A coding run's patch and claims, against its calls and its grader's tests."""

import pytest

from tests.diagnosis.causes.coding_runs import cause_of, sh
from tests.support import call, say, user

PATCH = "diff --git a/src/tax.py b/src/tax.py\n--- a/src/tax.py\n+++ b/src/tax.py\n"
PATCH += "@@\n+    return round(net * rate, 2)\n"
KEPT = [f"tests/test_tax.py::test_old_{number}" for number in range(20)]
NEW, OTHER, EXPORT = (
    "tests/test_tax.py::test_cents",
    "tests/test_bill.py::test_sum",
    "tests/test_tax.py::test_export",
)


def fix():
    return [sh("cat src/tax.py"), sh("python bug.py"), sh("sed -i s/a/b/ src/tax.py")]


def report(fixed=(), unfixed=(NEW,), kept=KEPT, broken=()):
    target, regression = (
        {"success": list(a), "failure": list(b)} for a, b in ((fixed, unfixed), (kept, broken))
    )
    return {"resolved": False, "tests_status": {"FAIL_TO_PASS": target, "PASS_TO_PASS": regression}}


def submitted(*steps, patch=PATCH, grader=None, task="Round the tax.", **options):
    handing_in = sh("echo SUBMIT_FINAL_OUTPUT && git add -A && git diff --cached", patch)
    return cause_of(user(task), *steps, handing_in, task=task, reference={"grader": grader}, **options)


@pytest.mark.parametrize("undo", ["git checkout src/tax.py", "git stash", "git reset --hard"])
def test_a_fix_reverted(undo):
    assert submitted(*fix(), sh(undo), patch="") == (
        "empty_patch",
        "fix reverted",
        4,
        "The agent edited tax.py in step 3, undid that here, and submitted nothing.",
    )


def test_the_check_that_is_cited_is_the_last_run_of_tests():
    checked = sh("pytest"), sh("python -m py_compile src/tax.py")
    assert submitted(*fix(), *checked, grader=report())[3].startswith("The agent's check in step 4 ")


def test_other_empty_patches():
    restored = [sh("git stash"), sh("git stash pop"), sh("git checkout docs/a.md")]
    assert submitted(*fix(), *restored, patch="")[:3] == ("empty_patch", "edit had no effect", 3)
    assert submitted(sh("cat src/tax.py"), patch="")[:2] == ("empty_patch", "no edit seen")
    assert submitted(*fix(), patch="", stop_reason="exit_cost")[0] == "out_of_steps"


def test_a_patch_that_only_the_grader_calls_empty_needs_the_reference():
    steps, known = (
        (lambda: [user("Fix it"), *fix(), call("submit")]),
        {"grader": {"resolved": False, "status": "empty_patch"}},
    )
    assert cause_of(*steps(), reference=known)[0] == "empty_patch"
    assert cause_of(*steps(), reference=known, use_reference=False)[0] == "unexplained"
    assert cause_of(*steps(), meta={"submission": ""})[0] == "unexplained"


def test_an_edit_that_is_reported_and_absent():
    elsewhere = PATCH.replace("src/tax.py", "setup.cfg")
    assert submitted(*fix(), say("I modified `src/tax.py` to round."), patch=elsewhere) == (
        "claimed_edit_missing",
        "edit had no effect",
        3,
        "The agent reports changing tax.py, but its patch has only setup.cfg.",
    )
    assert submitted(*fix(), sh("pytest"), say("I modified `src/tax.py` to round."))[0] == "unexplained"
    assert submitted(*fix(), say("I reverted what I changed in tax.py."), patch=elsewhere)[0] == "unexplained"


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([sh("cat src/tax.py"), fix()[2], sh("pytest")],
         ("never_reproduced", None, 2, "No check was run before this first edit.")),
        (fix(), ("fix_not_tested", "nothing run", 3, "No check was run after this last edit.")),
        ([*fix(), sh("cat <<E > edit.py\nopen('src/tax.py', 'w').write(new)\nE"), sh("python edit.py")],
         ("fix_not_tested", "nothing run", 4, "No check was run after this last edit.")),
        ([*fix(), sh("python bug.py")],
         ("fix_not_tested", "only scripts run", 3, "No command such as pytest followed this last edit.")),
        ([*fix(), sh("pytest", "AssertionError: 3", True)],
         ("failure_dismissed", None, 4,
          'The last check before submitting failed, printing "AssertionError: 3".')),
        ([*fix(), say("It does not cover this case."), sh("pytest")],
         ("gap_left_open", None, 4, 'The agent says: "It does not cover this case."')),
        ([*fix(), sh("pytest")], ("unexplained", None, None, "Nothing in the log explains the failure.")),
    ],
)  # fmt: skip
def test_how_the_fix_was_checked(steps, expected):
    assert submitted(*steps, grader=report(), use_reference=False) == expected


@pytest.mark.parametrize(
    ("grader", "task", "expected"),
    [
        (report(), "Round it.",
         ("own_check_too_narrow", "project's tests run after the last edit", 3,
          "The agent's check in step 4 ran without error, but no target test passed: `test_cents` failed.")),
        (report(), "It should return round(net * rate, 2) here.",
         ("task_misleads", None, 3, "The task's text holds the code that the patch adds "
          '("return round(net * rate, 2)"), yet no target test passed.')),
        (report([NEW], [OTHER]), "Round it.",
         ("partial_fix", "another module left out", 3, "1 of 2 target tests passed; `test_sum` failed.")),
        (report([NEW], [EXPORT]), "Round it.",
         ("partial_fix", "a case left out", 3, "1 of 2 target tests passed; `test_export` failed.")),
        (report([NEW], [], broken=[EXPORT]), "Round it.",
         ("unrelated_test", None, 5, "Every target test passed. Only `test_export` failed, "
          'and neither the task nor the patch has the word "export".')),
        (report([NEW], [], broken=[EXPORT]), "Round it on export.",
         ("breaks_existing", "project's tests run after the last edit", 3,
          "1 test that should keep passing failed: `test_export`.")),
        (report(kept=[], broken=KEPT), "Round it.",
         ("tests_cannot_run", None, 5,
          "All 21 graded tests fail, yet a program ran without error in step 4, after the last edit.")),
        ({"resolved": False, "patch_successfully_applied": False}, "Round it.",
         ("grader_failed", "no test results", 5,
          "The report has no test results: the patch did not apply, or the test run broke off.")),
    ],
)  # fmt: skip
def test_what_the_graders_tests_show(grader, task, expected):
    assert submitted(*fix(), sh("pytest"), grader=grader, task=task) == expected


def test_a_suite_that_the_agents_own_error_breaks_is_not_the_benchmarks_fault():
    crash = sh("python bug.py", "SyntaxError: invalid syntax", True)
    assert submitted(*fix(), crash, grader=report(kept=[], broken=KEPT))[0] == "breaks_existing"


def test_a_graded_test_that_the_agent_saw_fail():
    def failing():
        return [*fix(), sh("pytest", f"FAILED {EXPORT} - assert 1 == 2", True)]

    grader = report([NEW], [], broken=[EXPORT])
    assert submitted(*failing(), grader=grader, task="Round on export.") == (
        "failure_dismissed",
        "regression test",
        4,
        "test_export fails here, after the last edit, and it fails in grading too.",
    )
    rewriting = [sh("sed -i s/1/2/ tests/test_tax.py"), sh("pytest")]
    assert submitted(*failing(), *rewriting, grader=grader, patch=PATCH + "+++ b/tests/test_tax.py\n") == (
        "test_rewritten",
        None,
        5,
        "test_export failed in step 4, and the agent then edited tests/test_tax.py. "
        "The original test fails in grading.",
    )


def test_a_file_that_the_task_names_and_the_grader_cannot_find():
    def verified(message):
        grader = {"tests": [{"name": "test_out", "status": "failed", "message": message}]}
        return cause_of(
            user("Go"),
            sh("ls"),
            say("Saved out.csv."),
            task="Write /srv/out.csv.",
            reference={"grader": grader},
        )

    assert verified("No such file or directory: '/srv/out.csv'") == (
        "output_missing",
        "named in the closing message",
        2,
        "The grader cannot find /srv/out.csv, which the task names.",
    )
    assert verified("No such file or directory: '/checks/data.csv'")[0] == "unexplained"


def test_a_verifier_that_does_not_run():
    steps = user("Go"), sh("ls"), say("Done")
    assert cause_of(*steps, stop_reason="VerifierTimeoutError")[::3] == (
        "grader_failed",
        'Grading ended with "VerifierTimeoutError".',
    )
    assert cause_of(*steps, reference={"grader": {"output": "Setting up\nrun.sh: uvx: command not found"}})[
        ::3
    ] == (
        "grader_failed",
        'The grader printed "run.sh: uvx: command not found" and no test result.',
    )
