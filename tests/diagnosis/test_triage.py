import pandas as pd

import workbench as wb
from tests.support import call, corpus, run, say, user


def quiet(name, change="a", **fields):
    return run(name, user("Cancel a or b"), call("cancel", {"name": change}), say("Bye"), **fields)


def looping(name, **fields):
    return run(name, user("Find it"), *(call("find", error=True) for _ in range(4)), **fields)


def test_verdicts_come_first_and_findings_order_the_rest():
    found = wb.triage(
        corpus(quiet("pass", success=True), looping("odd pass", success=True), quiet("fail", success=False))
    )
    assert found["run_id"].tolist() == ["fail", "odd pass", "pass"]
    assert found["reason"].iloc[1].startswith("It passed. Same call repeated at step 2.")
    assert found["priority"].between(0, 1).all()


def test_the_trial_that_disagrees_with_the_others_comes_first():
    trials = [quiet(name, change, task_id="t") for name, change in zip("wxyz", "aaba", strict=True)]
    first = wb.triage(corpus(*trials)).iloc[0]
    assert (first["run_id"], first["reason"]) == ("y", "It ends with other changes than 3 of 3 other trials.")


def test_runs_without_a_task_are_not_trials_of_each_other():
    assert wb.triage(corpus(quiet("x"), quiet("y"), quiet("z", "b")))["priority"].nunique() == 1


def test_an_agent_that_explains_at_length_stands_out():
    runs = [
        run(name, user("Hi"), say("x" * length)) for name, length in [("a", 200), ("b", 200), ("c", 1400)]
    ]
    assert (
        wb.triage(corpus(*runs))["reason"].iloc[0]
        == "The agent writes 4.0 times as much as in the median run."
    )


def test_given_findings_stand_in_for_the_checks():
    own = pd.DataFrame([{"run_id": "z", "step": 1, "check": "mine", "severity": 0.9, "title": "Odd"}])
    first = wb.triage(corpus(looping("a"), quiet("z")), findings=own).iloc[0]
    assert (first["run_id"], first["reason"]) == ("z", "Odd at step 1.")


def test_no_runs_and_no_steps():
    assert list(wb.triage(corpus()).columns) == ["run_id", "priority", "reason"]
    assert wb.triage(corpus(run("empty")))["reason"].tolist() == ["Nothing stands out."]
