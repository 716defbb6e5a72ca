import json

from tests.readers.coding_logs import FIXTURES, calls, run_in, runs_in, texts, tokens


def test_v1_results_are_not_human_turns_and_a_rejected_reply_does_not_run():
    run = runs_in("mini-swe-agent/graded")[0]
    assert (run.task, run.model, run.cost_usd) == ("Leap years are off by one.", "lab/owl-1", 0.25)
    assert len(texts(run, "user")) == 1
    assert [(args["command"][:9], failed) for _, args, _, failed in calls(run)] == [
        ("pytest", True),
        ("sleep 900", True),
        ("echo COMP", None),
    ]
    assert [calls(run)[0][2], calls(run)[2][2]] == ["1 failed\n", "+leap = True"]
    assert (run.steps[3].kind, run.steps[3].is_error) == ("system", True)
    assert texts(run, "thought") == ["Tests first."]
    assert tokens(run) == (300, 12)
    assert "not-for-the-corpus" not in str(run)


def test_a_run_without_a_reply_or_a_report_is_ungraded_and_has_no_usage():
    run = runs_in("mini-swe-agent/graded")[1]
    assert (run.stop_reason, run.success, run.cost_usd, run.input_tokens) == ("Timeout", None, None, None)
    assert run.steps[-1].text == "The model did not answer."


def test_v2_reads_each_call_once_and_bills_dropped_replies():
    run = run_in("mini-swe-agent/v2-tools.traj.json")
    assert [result for _, _, result, _ in calls(run)] == ["start [cut] end\n", "+leap = True"]
    assert (run.steps[2].meta["full_output"], run.steps[2].duration_s) == ("start middle end\n", 2)
    assert (*tokens(run), round(run.cost_usd, 2)) == (350, 19, 0.08)
    assert len(texts(run, "user")) == 1


def test_responses_mode():
    run = run_in("mini-swe-agent/v2-responses.traj.json")
    assert calls(run) == [("bash", {"command": "ls /nope"}, "no such folder\n", True)]
    assert (run.stop_reason, *tokens(run)) == (None, 80, 6)


def test_a_bare_list_with_any_fence():
    run = run_in("mini-swe-agent/bare.traj.json")
    assert [args["command"] for _, args, _, _ in calls(run)] == ["ls | wc -l", "date"]


def test_the_id_holds_while_the_file_grows(tmp_path):
    case = "mini-swe-agent/v2-tools.traj.json"
    record = json.loads((FIXTURES / case).read_text())
    (tmp_path / "young.json").write_text(json.dumps({**record, "messages": record["messages"][:3]}))
    assert run_in(tmp_path).run_id == run_in(case).run_id == "cal__cal-3-732457f5"
