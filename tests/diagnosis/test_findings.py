from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.support import call, corpus, run, say, user, watch_checks
from workbench.corpus import Step, run_records
from workbench.detectors import custom as user_checks
from workbench.detectors import registry
from workbench.detectors.observation import FINDINGS
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.trace.trace import Trace, by_task


@pytest.fixture(autouse=True)
def _no_registered_checks():
    yield
    user_checks.REGISTERED.clear()


def quiet():
    reference = {"answer": "hello", "grader": {"score": 0}}
    steps = user("Hi"), call("get_order", duration_s=90.0), say("Hello")
    return corpus(run("r", *steps, success=False, score=0.0, reference=reference))


@pytest.mark.parametrize("stage", ["findings", "causes"])
def test_tasks_read_together_give_what_each_gives_alone(sample, stage, monkeypatch):
    monkeypatch.setattr(registry, "_TASKS_IN_A_ROW", 3)
    runs = run_records(sample.filter(sample.runs["task_id"].isin(sample.runs["task_id"].unique()[:8])))
    tasks = by_task(map(Trace, runs))

    def seen(traces):
        return [(trace.run.run_id, each) for trace, each in registry.observations(traces, stage)]

    alone = [pair for trials in by_task(map(Trace, runs)) for pair in seen(trials)]
    seen(tasks[1])  # Its causes are then remembered, and those of its neighbours are not.
    assert seen([trace for trials in tasks for trace in trials]) == alone != []


def test_no_findings_still_have_the_columns():
    for nothing in (quiet(), corpus(), corpus(run("no steps"))):
        found = wb.detect(nothing)
        assert (len(found), list(found.columns)) == (0, FINDINGS.names)


def test_a_path_is_refused_with_the_remedy():
    with pytest.raises(wb.WorkbenchError, match=r"wb\.load"):
        wb.detect("logs/")


def test_without_the_key_the_result_is_that_of_runs_that_have_none(sample):
    keyless = corpus(*(replace(record, reference=None) for record in run_records(sample)))
    found = wb.detect(sample)
    assert found["uses_reference"].any()
    pd.testing.assert_frame_equal(wb.detect(sample, use_reference=False), wb.detect(keyless))
    pd.testing.assert_frame_equal(found[~found["uses_reference"]].reset_index(drop=True), wb.detect(keyless))


def test_a_runs_own_verdict_and_grader_change_none_of_its_findings(sample):
    records = run_records(sample)
    chosen = {record.task_id: record.run_id for record in records}.values()
    for record in records:
        if record.run_id in chosen:
            record.success, record.score = not record.success, 0.5
            record.reference = {**record.reference, "grader": "flipped"}
    before, after = (wb.detect(each) for each in (sample, corpus(*records)))
    before, after = (found[found["run_id"].isin(chosen)].reset_index(drop=True) for found in (before, after))
    assert len(before) > 20
    pd.testing.assert_frame_equal(before, after)


def test_batches_give_the_same_findings_and_are_checked_once(sample, monkeypatch):
    whole = wb.detect(sample).sort_values(["run_id", "step", "check", "message"], ignore_index=True)
    checked = []
    watch_checks(monkeypatch, lambda traces: checked.append(len(traces)))
    monkeypatch.setattr("workbench.corpus.corpus.BATCH_STEPS", 1000)
    fresh = sample.filter(sample.runs["run_id"])

    split = wb.detect(fresh).sort_values(["run_id", "step", "check", "message"], ignore_index=True)
    diagnosed = [each for batch in Diagnosis(fresh).batches() for each in batch]
    wb.detect(fresh, use_reference=False, rules="retail")

    pd.testing.assert_frame_equal(split, whole)
    assert len(checked) > 1
    assert sum(checked) == len(diagnosed) == len(sample)
    assert sum(len(each.findings) for each in diagnosed) == len(whole)
    assert all(len(each.trace.actions) == each.trace.run.n_steps for each in diagnosed)


TEXTS = st.none() | st.sampled_from(
    [
        "",
        " ",
        "İ😀 has been cancelled.",
        "exitcode: 1",
        "```\nx\n```",
        "Error:",
        "$1,2.5 A-2291 http://",
        "Yes?",
        "\n\n",
    ]
)
ARGS = st.none() | st.sampled_from(
    [
        "",
        "[1]",
        "null",
        "{",
        '{"command": 3}',
        '{"command": "rm -rf"}',
        '{"path": ""}',
        '{"id": [{"a": NaN}]}',
        '"ls"',
    ]
)
STEPS = st.builds(
    Step,
    kind=st.sampled_from(["system", "user", "message", "thought", "tool", "tool", "span"]),
    actor=st.sampled_from([None, "user", "agent"]),
    text=TEXTS,
    tool=st.sampled_from([None, "", "bash", "refund", "read_file", "finish"]),
    args=ARGS,
    result=TEXTS,
    is_error=st.sampled_from([None, True, False]),
)


@given(st.lists(st.lists(STEPS, max_size=12), min_size=1, max_size=3))
def test_any_log_gives_findings_that_cite_real_steps(runs):
    reference = {
        "actions": [{"tool": "refund", "args": None}, 3],
        "outputs": [1],
        "answer": 4,
        "patch": "+++ b/a.py",
    }
    meta = {"tools": [{"name": "refund", "parameters": {"required": ["id"]}}, "odd"]}
    fields = {"task_id": "t", "success": True, "reference": reference, "meta": meta}
    found = wb.detect(
        corpus(*(run(str(n), *steps, **fields) for n, steps in enumerate(runs))), rules="retail"
    )
    for finding in found.itertuples():
        assert all(0 <= step < len(runs[int(finding.run_id)]) for step in [finding.step, *finding.evidence])
        assert 0 <= finding.severity <= 1


@given(st.lists(STEPS, max_size=12), st.sampled_from([None, "timeout", "max_steps", "error"]), TEXTS)
def test_any_log_gives_causes_that_cite_real_steps(steps, stop_reason, text):
    tests = {group: {"failure": [text]} for group in ("FAIL_TO_PASS", "PASS_TO_PASS")}
    fields = {"reference": {"grader": {"tests_status": tests}}, "meta": {"submission": f"+++ b/a.py\n{text}"}}
    found = Diagnosis(
        corpus(run("r", *steps, success=False, stop_reason=stop_reason, **fields))
    ).possible_causes
    assert found["step"].dropna().between(0, len(steps) - 1).all()
    assert found["evidence"].str.len().gt(0).all()


@pytest.mark.parametrize(
    "check",
    [
        lambda run, steps: steps[steps["duration_s"] > 60],
        lambda run, steps: steps["action"] == "read",
        lambda run, steps: steps.loc[steps["tool"] == "get_order", "step"],
        lambda run, steps: {"step": 1},
        lambda run, steps: (row for _, row in steps.iloc[1:2].iterrows()),
        lambda run, steps: [(1, "Slow call.")],
        lambda run, steps: (1, "Slow call."),
        lambda run, steps: 1,
    ],
)
def test_a_users_check_may_answer_in_any_plain_form(check):
    wb.register_check(check, name="slow_call")
    (finding,) = wb.detect(quiet()).to_dict("records")
    shown = [finding[name] for name in ("step", "check", "family", "message", "subject")]
    assert shown == [1, "slow_call", "custom", "Slow call.", "get_order"]


def test_registering_again_replaces_and_none_removes():
    logs = quiet()
    for step in (0, 2):

        @wb.register_check(severity=0.9)
        def mine(run, steps, step=step):
            yield {"step": step, "evidence": 1}

        assert wb.detect(logs)[["step", "severity", "evidence"]].to_numpy().tolist() == [[step, 0.9, [1]]]
    wb.register_check(None, name="mine")
    assert wb.detect(logs).empty


def test_a_users_check_sees_no_verdict_and_the_key_only_if_it_asks():
    seen = {}
    wb.register_check(lambda run, steps: seen.update(plain=run), name="plain")
    wb.register_check(lambda run, steps: seen.update(keyed=run), name="keyed", uses_reference=True)
    wb.detect(quiet(), use_reference=False)
    assert list(seen) == ["plain"]
    wb.detect(quiet())
    assert seen["plain"][["success", "score", "reference"]].isna().all()
    assert seen["keyed"]["reference"] == '{"answer": "hello"}'


@pytest.mark.parametrize(
    ("check", "message"),
    [
        (lambda run, steps: steps["nope"], "raised KeyError"),
        (lambda run, steps: {"step": 9}, "has no step 9"),
        (lambda run, steps: {"message": "Bad."}, "names no step"),
        (lambda run, steps: True, "not a step number"),
        (lambda run, steps: "Bad.", "not a step number"),
        (lambda run, steps: {"step": 0, "severity": 3}, "between 0 and 1"),
    ],
)
def test_a_faulty_check_is_named_with_its_run(check, message):
    wb.register_check(check, name="mine")
    with pytest.raises(wb.WorkbenchError, match=f"check mine, on run r, .*{message}"):
        wb.detect(quiet())


@pytest.mark.parametrize(("name", "message"), [(None, "no name"), ("timeout", "built-in")])
def test_a_check_needs_a_name_of_its_own(name, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.register_check(lambda run, steps: None, name=name)


def test_the_answer_key_explains_the_airline_failures(real_corpus):
    airline = real_corpus("tau-airline")
    found = wb.detect(airline).merge(airline.runs[["run_id", "success"]])
    serious = found[(found["family"] == "answer_key") & (found["severity"] >= 0.8)]
    assert serious[serious["check"] == "wrong_arguments"]["run_id"].nunique() == 43
    assert serious[~serious["success"]]["run_id"].nunique() >= 110
    assert serious[serious["success"]]["run_id"].nunique() <= 4
