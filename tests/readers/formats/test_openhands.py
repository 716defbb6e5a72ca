import json

from tests.readers.coding_logs import FIXTURES, calls, problems_in, run_in, runs_in, texts, tokens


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
