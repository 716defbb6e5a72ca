import gzip
import json
import subprocess
import sys

import workbench as wb
from workbench.assets import DATASETS
from workbench.datasets.catalogue import SAMPLE


def critical_steps(sample):
    labels = sample.labels[sample.labels["kind"] == "critical"]
    return labels.merge(sample.steps, on=["run_id", "step"], suffixes=("_label", ""))


def test_the_committed_file_is_what_the_generator_makes(tmp_path):
    made = tmp_path / "sample.jsonl.gz"
    subprocess.run([sys.executable, DATASETS / "make_sample.py", made], check=True)
    # Builds of zlib compress differently, so compare what is inside.
    same = gzip.decompress(made.read_bytes()) == gzip.decompress(SAMPLE.read_bytes())
    assert same, "Run: python datasets/make_sample.py"
    assert SAMPLE.stat().st_size < 1_000_000


def test_two_versions_try_thirty_tasks_four_times(sample):
    assert sample.runs.groupby(["model", "task_id"]).size().tolist() == [4] * 60
    assert len(sample) == wb.datasets.available().set_index("name").loc["sample", "runs"]
    assert sample.problems.empty
    assert sample.runs.loc[0, "run_id"] == "task-01.desk-v1.0"
    assert sample.runs[["task", "success", "cost_usd", "input_tokens", "duration_s"]].notna().all(axis=None)


def test_it_is_called_simulated(sample):
    assert "simulated" in repr(sample).splitlines()[0]
    assert all(json.loads(meta)["simulated"] for meta in sample.runs["meta"])
    assert set(sample.labels["origin"]) == {"simulated"}


def test_exactly_the_failed_runs_have_a_critical_step(sample):
    failed = sample.filter("success == False").runs["run_id"]
    assert sorted(critical_steps(sample)["run_id"]) == sorted(failed)


def test_each_fault_is_labelled_on_the_step_that_commits_it(sample):
    steps = critical_steps(sample).fillna({"tool": "", "is_error": False})
    assert set(zip(steps["category"], steps["actor"], steps["tool"], steps["is_error"], strict=True)) == {
        ("invented_information", "billing", "issue_refund", True),
        ("invalid_invocation", "desk", "update_address", True),
        ("system_failure", "desk", "get_order", True),
        ("misread_output", "desk", "exchange_item", False),
        ("misread_output", "desk", "add_store_credit", False),
        ("plan_adherence", "desk", "cancel_order", False),
        ("intent_misalignment", "desk", "", False),
    }


def test_passing_runs_have_errors_too(sample):
    assert 0.2 < (sample.filter("success == True").runs["n_errors"] > 0).mean() < 0.6


def test_the_sub_agent_nests_under_its_call(sample):
    billing = sample.steps[sample.steps["actor"] == "billing"]
    parents = billing.merge(sample.steps, left_on=["run_id", "parent"], right_on=["run_id", "step"])
    assert len(parents) == len(billing) > 0
    assert set(parents["tool_y"]) == {"delegate_to_billing"}


def test_only_the_labels_name_the_fault(sample):
    tables = sample.runs.to_json(date_format="iso") + sample.steps.to_json(date_format="iso")
    assert not [
        word for word in {*sample.labels["note"], *sample.labels["category"].dropna()} if word in tables
    ]
