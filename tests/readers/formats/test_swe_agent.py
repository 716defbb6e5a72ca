import json

from tests.readers.coding_logs import FIXTURES, calls, run_in, runs_in, saved_lines, texts, tokens


def test_old_runs_leave_out_the_demonstration_and_use_the_instance_cost():
    run = run_in("swe-agent/old")
    assert (run.task_id, run.task, run.model) == ("cal__cal-1", "Leap years are off by one.", "owl-1")
    assert (*tokens(run), run.cost_usd, run.success) == (900, 40, 0.5, None)
    assert "invoices" not in str(run)
    assert run.meta["demonstration_messages"] == 1
    assert [(tool, failed) for tool, _, _, failed in calls(run)] == [("open", None), ("edit", True)]
    assert texts(run, "system")[-1] == "Exit due to cost limit"


def test_structured_calls_line_up_past_rejected_replies_and_repeated_ids():
    run = run_in("swe-agent/calls.traj")
    assert [(tool, result) for tool, _, result, _ in calls(run)] == [
        ("bash", "cal.py:3"),
        ("str_replace_editor", "def leap():"),
        ("submit", "Review your change."),
        ("submit", "+leap"),
    ]
    assert texts(run, "message") == ["Search.", "No call here.", "View."]
    assert (run.task_id, run.model, run.input_tokens, run.cost_usd) == ("cal__cal-2", "owl-2", None, None)


def test_history_alone():
    tools = [call[0] for call in calls(run_in("swe-agent/demonstration.traj"))]
    assert tools == ["bash", "str_replace_editor", "submit"]


def test_only_the_chosen_attempt_takes_the_verdict():
    runs = runs_in("swe-agent/retries")
    assert [(run.trial, run.success, run.cost_usd) for run in runs] == [(0, None, 1), (1, True, 1)]


def test_the_id_holds_while_the_file_grows(tmp_path):
    record = json.loads((FIXTURES / "swe-agent/calls.traj").read_text())
    (tmp_path / "young.traj").write_text(json.dumps({**record, "trajectory": record["trajectory"][:1]}))
    assert run_in(tmp_path).run_id == run_in("swe-agent/calls.traj").run_id


def test_a_run_that_failed_before_its_first_step_is_still_a_run(tmp_path):
    record = {"environment": "main", "trajectory": [], "history": [], "info": {"exit_status": "exit_api"}}
    run = run_in(saved_lines(tmp_path, record, name="cal-1.traj"))
    assert (run.task_id, run.stop_reason, run.n_steps) == ("cal-1", "exit_api", 0)
