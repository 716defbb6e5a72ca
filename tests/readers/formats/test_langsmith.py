import json

import pandas as pd

from tests.readers.traces import ANSWER, FIXTURES, QUESTION, calls, only_run, runs_in, said, saved, usage

LANGSMITH = FIXTURES / "langsmith"
INGEST = LANGSMITH / "ingest.jsonl"
ARGS = {"to": "Hoy", "return": False}


def test_posts_and_patches_merge_into_one_conversation():
    run = only_run(INGEST)
    assert said(run) == [
        "You answer travel questions.",
        QUESTION,
        ("timetable", ARGS, "no such port"),
        "I found no ferry.",
    ]
    assert run.run_id == "00000000-0000-4000-8000-000000000001"
    assert (run.task_id, run.task, run.model, run.duration_s) == ("example-7", QUESTION, "tern", 8.5)
    [call] = calls(run)
    assert (call.is_error, call.call_id, run.steps[call.parent].text) == (True, "c1", "tools")


def test_usage_in_three_places_and_on_the_root_counts_once():
    assert usage(only_run(INGEST)) == (250, 40, 20, 0.25)


def test_patches_may_come_first_and_in_one_object(tmp_path):
    lines = [json.loads(line) for line in INGEST.read_text().splitlines()]
    both = {kind: [line for line in lines if line["operation"] == kind] for kind in ("post", "patch")}
    expected = said(only_run(INGEST))
    assert said(only_run(saved(tmp_path, both))) == said(only_run(saved(tmp_path, lines[::-1]))) == expected


def test_feedback_is_a_verdict_only_on_request():
    run = only_run(INGEST)
    assert (run.success, run.reference) == (None, {"grader": {"correct": {"n": 1, "avg": 0}}})
    assert only_run(INGEST, scorer="correct").success is False


def test_the_host_and_its_settings_are_not_carried_along():
    run = only_run(INGEST)
    assert (run.meta["project"], run.meta["branch"]) == ("ferries", "main")
    assert "private" not in repr(run)


def test_nested_runs_with_arguments_as_a_python_repr():
    run = only_run(LANGSMITH / "nested.json")
    assert said(run) == [QUESTION, ("timetable", ARGS, "08:00"), ANSWER]
    assert run.steps[calls(run)[0].parent].text == "guide"


def test_command_line_and_bulk_exports(tmp_path):
    record = json.loads((LANGSMITH / "command-line.jsonl").read_text())
    as_text = {key: json.dumps(record[key]) for key in ("inputs", "outputs")}
    pd.DataFrame([record | as_text]).to_parquet(tmp_path / "runs.parquet")
    for source in (LANGSMITH / "command-line.jsonl", tmp_path / "runs.parquet"):
        run = only_run(source)
        assert (said(run), run.model, usage(run)) == ([QUESTION, ANSWER], "tern", (30, None, 4, 0.5))


def test_without_trace_ids_parents_group_the_runs_even_in_a_cycle(tmp_path):
    parents = {"b": "a", "a": None, "c": "d", "d": "c"}
    records = [
        {"id": name, "name": name, "run_type": "custom", "parent_run_id": up} for name, up in parents.items()
    ]
    assert [[step.text for step in run.steps] for run in runs_in(saved(tmp_path, records))] == [
        ["a", "b"],
        ["c", "d"],
    ]


def test_calls_that_could_not_be_parsed_are_kept(tmp_path):
    message = {
        "type": "ai",
        "content": "",
        "invalid_tool_calls": [{"name": "find", "args": "{to: Hoy", "id": "c"}],
    }
    record = {
        "id": "a",
        "trace_id": "a",
        "run_type": "llm",
        "outputs": {"generations": [[{"message": message}]]},
    }
    assert said(only_run(saved(tmp_path, [record]))) == [("find", "{to: Hoy", None)]
