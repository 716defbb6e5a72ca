import json

from tests.readers.coding_logs import calls, problems_in, run_in, runs_in, texts


def test_function_call_turns_pair_by_position():
    run, without_tools = runs_in("sharegpt/function-calls.json")
    assert [call[1:3] for call in calls(run)] == [({"to": "Oslo"}, "40 kr"), ({"to": "Bergen"}, "55 kr")]
    assert texts(run, "system") == ["You book trains.", "Prices changed."]
    assert without_tools.n_steps == 2


def test_hermes_tags_count_only_in_replies():
    run = run_in("sharegpt/hermes.jsonl")
    good, broken = calls(run)
    assert good == ("fares", {"to": "Oslo", "return": True}, "40 kr", None)
    assert (broken[0], broken[3]) == ("fares", True)
    assert (texts(run, "thought"), texts(run, "message")) == (["Ask for both."], ["Checking."])
    assert (run.meta["tools"][0]["name"], run.success) == ("fares", None)


def test_free_text_actions_after_instructions_and_examples():
    shell, *others = runs_in("sharegpt/free-text.jsonl")
    assert calls(shell) == [
        ("bash", {"command": "who | wc -l"}, "2", None),
        ("answer", {"input": "2"}, None, None),
    ]
    assert [calls(run)[0][0] for run in others] == ["open", "search", "sql", "get_relations", "CLICK"]
    assert {(run.task, calls(run)[0][2]) for run in others} == {("The task.", "It worked.")}


def test_prefix_rows_make_one_run():
    run = run_in("sharegpt/prefixes.json")
    assert [(call[0], call[3]) for call in calls(run)] == [("fares", True), ("Finish", None)]
    assert "longer row" in problems_in("sharegpt/prefixes.json")


def test_a_reply_that_looks_like_an_action_does_not_cost_other_records_their_calls(tmp_path):
    replies = [
        {"role": "assistant", "content": "Action: fares\nAction Input: {}"},
        {
            "role": "assistant",
            "content": "",
            "tool_calls": [{"function": {"name": "book", "arguments": "{}"}}],
        },
    ]
    (tmp_path / "chats.json").write_text(json.dumps([{"messages": [reply]} for reply in replies]))
    assert calls(runs_in(tmp_path)[1]) == [("book", {}, None, None)]
