from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.support import call, corpus, run, say, user
from workbench.comparison.reruns import plain_rerun

STORED = Path(__file__).parents[1] / "stored" / "regression-set" / "v1.yaml"
RULES = [{"name": "keep", "when": {"tool": "shred"}, "at_most": 0}]


def job(outcomes, trials=1):
    """A letter per task: p passes, c fails by the cause, o fails otherwise, and a space is not run."""
    tools = {"p": "file", "o": "file", "c": "shred"}
    runs = [
        run(
            f"{task}.{trial}",
            user("File it."),
            call(tools[letter]),
            say("Filed."),
            task_id=f"{task:03}",
            success=letter == "p",
        )
        for task, letter in enumerate(outcomes)
        for trial in range(trials)
        if letter != " "
    ]
    return wb.explain(corpus(*runs), rules=RULES)


@pytest.fixture(scope="module")
def kept():
    return wb.RegressionSet.from_cause(job("c" * 10 + "p" * 30), "rule:keep")


def test_each_task_gets_a_status(kept):
    result = kept.check(job("pco " + "p" * 36))
    assert result.tasks["status"][:4].tolist() == ["gone", "remains", "traded", "not rerun"]
    assert result.tasks["run_id"][:4].fillna("").tolist() == ["", "1.0", "2.0", ""]
    assert result.fixed
    assert "gone from 7, still in 1, replaced by another failure in 1, untested in 1" in result.verdict
    assert "Other causes may have grown" in result.verdict


def test_a_cause_that_only_moved_to_other_tasks_is_not_fixed(kept):
    result = kept.check(job("p" * 30 + "c" * 10))
    assert set(result.tasks["status"]) == {"gone"}
    assert not result.fixed


def test_a_cause_that_was_traded_is_not_fixed(kept):
    result = kept.check(job("o" * 10 + "p" * 30))
    assert (result.fixed, result.p_value < 0.01) == (False, True)
    assert "fail in other ways" in result.verdict


def test_its_own_tasks_alone_need_more_evidence(kept):
    once = kept.check(job("p" * 10))
    assert not once.fixed
    assert "rerun the whole job" in once.verdict
    assert kept.check(job("p" * 10, trials=4)).fixed


@pytest.mark.parametrize(("trials", "spread"), [(1, 50), (2, 1)])
def test_plain_reruns_of_unlucky_tasks_seldom_look_like_a_fix(trials, spread):
    rng, claims = np.random.default_rng(0), 0
    for _ in range(30):
        chances = rng.beta(0.2 * spread, 0.8 * spread, 80)
        hits = rng.binomial(trials, chances)
        reruns = 2 * (hits > 0)
        claims += (
            plain_rerun(hits, np.full(80, trials), reruns, rng.binomial(reruns, chances).sum()).p_value
            < 0.025
        )
    assert claims <= 2


def test_a_cause_that_cannot_be_seen_is_not_passed_off_as_gone(kept):
    with pytest.raises(wb.WorkbenchError, match="same rules"):
        kept.check(job("c" * 10).corpus)
    renamed = wb.explain(job("c" * 10).corpus, rules=[RULES[0] | {"name": "retain"}])
    with pytest.raises(wb.WorkbenchError, match="same rules"):
        kept.check(renamed)
    with pytest.raises(wb.WorkbenchError, match="None of these tasks"):
        kept.check(job(" " * 10 + "pp"))
    with pytest.raises(wb.WorkbenchError, match="Did you mean 'rule:keep'"):
        wb.RegressionSet.from_cause(job("cp"), "rule:kep")


def test_nor_is_one_whose_check_is_no_longer_registered():
    runs = job("oop").corpus
    wb.register_check(lambda run, steps: [(1, "It files.")], name="files_unasked")
    try:
        kept = wb.RegressionSet.from_cause(runs, "files_unasked")
        assert set(kept.check(runs).tasks["status"]) == {"remains"}
    finally:
        wb.register_check(None, name="files_unasked")
    with pytest.raises(wb.WorkbenchError, match="nothing looks for 'files_unasked'"):
        kept.check(runs)


@pytest.mark.parametrize("name", ["set.yaml", "set.json"])
def test_it_comes_back_whole_and_overwrites_nothing(kept, tmp_path, name):
    kept.save(path := tmp_path / name)
    (again := wb.RegressionSet.load(path)).save(path)
    pd.testing.assert_frame_equal(again.tasks, kept.tasks)
    with pytest.raises(wb.WorkbenchError, match="overwrite=True"):
        wb.RegressionSet.from_cause(job("cp"), "rule:keep").save(path)
    assert len(wb.RegressionSet.load(path)) == 10


def test_a_redacted_set_holds_no_value_and_still_finds_its_cause(tmp_path):
    def refused(client):
        steps = [user("File it."), *(call(f"notify_{client}", {"n": 1}) for _ in range(6))]
        return wb.explain(corpus(run("0", *steps, task_id="ticket", success=False, stop_reason="stuck")))

    why = refused("Larkspur")
    cause, detail = why.runs.loc[0, ["cause", "detail"]]
    assert "Larkspur" in detail
    mask = wb.Redactor("Larkspur|Foxglove")
    wb.RegressionSet.from_cause(why, cause, detail=detail, mask=mask).save(path := tmp_path / "set.yaml")
    assert "Larkspur" not in path.read_text(encoding="utf-8")
    assert wb.RegressionSet.load(path).check(refused("Foxglove")).tasks["status"].tolist() == ["remains"]
    with pytest.raises(wb.WorkbenchError, match="The id 'ticket' holds a value to redact"):
        wb.RegressionSet.from_cause(why, cause, mask=wb.Redactor("tick"))


def test_the_file_of_version_1_opens():
    kept = wb.RegressionSet.load(STORED)
    assert kept.tasks.values.tolist() == [["000", 2, 2, 2], ["001", 2, 2, 2]]
    assert "2 of 8 runs of the whole job" in kept.check(job("pcpp", trials=2)).verdict


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 2", "Upgrade"),
        ("cause: x", "tasks is missing"),
        ("cause: x\ntasks: [a, b]", "tasks is missing or malformed"),
        ("cause: x\ntasks: {a: {runs: 1, failed: 1}}", "Task a .* with_cause must be a number"),
        ("cause: x\ntasks: {a: {runs: 1, failed: 2, with_cause: 1}}", "cannot exceed"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "set.yaml").write_text(text)
    with pytest.raises(wb.WorkbenchError, match=message) as refusal:
        wb.RegressionSet.load(tmp_path / "set.yaml")
    assert "set.yaml" in str(refusal.value)
