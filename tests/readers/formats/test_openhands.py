import json

import pandas as pd
import pytest

from tests.readers.coding_logs import (
    FIXTURES,
    calls,
    problems_in,
    run_in,
    runs_in,
    saved_lines,
    texts,
    tokens,
)
from tests.readers.traces import only_run


def test_v0_counts_calls_and_usage_once_and_skips_filler():
    run = run_in("openhands/v0.json")
    assert calls(run) == [
        ("execute_bash", {"command": "make"}, "no rule", True),
        ("str_replace_editor", {"command": "view", "path": "cal.py"}, "def leap():", False),
        ("finish", {"message": "Fixed."}, None, None),
    ]
    assert (*tokens(run), run.cost_usd, run.model) == (300, 30, None, "owl-1")
    assert [step.input_tokens for step in run.steps if step.input_tokens] == [100, 200]
    assert texts(run, "user") == ["Fix leap years."]
    assert texts(run, "system") == ["You write code.", "Missing parameter."]


def test_a_v0_store_reads_as_its_trajectory_and_keeps_its_id_as_it_grows(tmp_path):
    whole = run_in("openhands/v0.json")
    (tmp_path / "events").mkdir()
    for event in json.loads((FIXTURES / "openhands/v0.json").read_text()):
        (tmp_path / "events" / f"{event['id']}.json").write_text(json.dumps(event))
        assert run_in(tmp_path).run_id == whole.run_id
    assert run_in(tmp_path).steps == whole.steps


def test_evaluation_output_has_each_instance_once_with_its_key():
    runs = runs_in("openhands/evaluation")
    assert [(run.task_id[-1], run.success) for run in runs] == [("1", True), ("2", False), ("3", None)]
    assert (runs[0].reference["patch"], runs[0].meta["submission"]) == ("+gold", "+mine")
    assert tokens(runs[0]) == (450, 45)
    assert "not-for-the-corpus" not in str(runs)
    assert runs[2].stop_reason == "The runtime did not start"
    assert "repeats or replaces (1)" in problems_in("openhands/evaluation")


def test_pairs_from_2024_with_a_delegate():
    run = runs_in("openhands/evaluation")[1]
    assert [(step.tool, step.parent) for step in run.steps if step.tool] == [
        ("delegate", None),
        ("browse", 2),
        ("finish", 2),
    ]
    assert texts(run, "user") == ["Find the docs."]


def test_v1_orders_events_by_number_and_keeps_unknown_kinds():
    run = run_in("openhands/v1")
    assert (run.run_id, run.model, run.stop_reason) == ("5d1c2f0e-conversation", "owl-3", "stuck")
    assert [call[2:] for call in calls(run)] == [("no rule", True), ("Read it.", False), ("No.", True)]
    assert (run.steps[3].text, run.steps[3].parent, run.steps[3].actor) == ("Read cal.py.", 2, "agent")
    assert (run.input_tokens, run.steps[1].input_tokens) == (280, 80)
    assert run.steps[-1].meta == {"event": "WeatherEvent"}


def test_a_tuning_row_with_the_evaluations_fields_is_read_as_its_chat(tmp_path):
    messages = [{"role": "user", "content": "Fix it."}, {"role": "assistant", "content": "Done."}]
    row = {"instance_id": "cal-1", "resolved": True, "test_result": {}, "messages": messages}
    run = run_in(saved_lines(tmp_path, row))
    assert (run.task_id, run.success, run.n_steps) == ("cal-1", True, 2)


def test_evaluation_output_as_a_table_of_json_text(tmp_path):
    case = "openhands/evaluation/output.jsonl"
    records = map(json.loads, (FIXTURES / case).read_text().splitlines())
    rows = [
        {k: json.dumps(v) if isinstance(v, dict | list) else v for k, v in row.items()} for row in records
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "output.csv", index=False)
    from_table, from_lines = (
        [(run.run_id, run.model, run.steps, tokens(run)) for run in runs_in(source)]
        for source in (tmp_path, case)
    )
    assert from_table == from_lines


def test_a_hosted_agents_call_counts_once_however_often_it_is_written(tmp_path):
    event = {"kind": "ACPToolCallEvent", "id": "e", "source": "agent", "timestamp": "2026-03-02T09:00:00"}
    event |= {"tool_call_id": "c", "title": "Run the tests", "tool_kind": "execute"}
    states = [
        {"status": "pending", "raw_input": {"command": "pytest"}},
        {"status": "failed", "raw_output": "1 failed"},
    ]
    run = run_in(saved_lines(tmp_path, *(event | state for state in states)))
    assert calls(run) == [("execute", {"command": "pytest"}, "1 failed", True)]


def test_a_pictures_address_stays_in_its_message(tmp_path):
    args = {"content": "See this.", "image_urls": ["https://example.com/a.png"]}
    run = run_in(saved_lines(tmp_path, [{"id": 0, "source": "user", "action": "message", "args": args}]))
    assert texts(run, "user") == ["See this.\n[image: https://example.com/a.png]"]


@pytest.mark.parametrize(("code", "result"), [(-1, "Building\n[No new output.]"), (0, "Building")])
def test_a_command_that_has_not_ended_says_so(tmp_path, code, result):
    extras = {"metadata": {"exit_code": code, "suffix": "\n[No new output.]"}}
    action = {"id": 0, "source": "agent", "action": "run", "args": {"command": "make"}}
    seen = {"id": 1, "cause": 0, "observation": "run", "content": "Building", "extras": extras}
    assert run_in(saved_lines(tmp_path, action, seen)).steps[0].result == result


def test_a_v0_message_of_a_picture_alone_shows_the_picture():
    picture = "data:image/png;base64,AAAA"
    event = {"source": "user", "action": "message", "args": {"content": "", "image_urls": [picture]}}
    assert [(step.text, step.images) for step in only_run([event]).steps] == [(None, [picture])]
