import json

import pytest

from tests.readers.coding_logs import calls, problems_in, run_in, runs_in, saved_lines, texts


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


def test_calls_and_reasoning_beside_a_turns_text(tmp_path):
    asked = [{"function": {"name": "find", "arguments": '{"to": "Hoy"}'}}]
    reply = {"from": "gpt", "value": "", "tool_calls": asked, "reasoning_content": "Look it up."}
    run = run_in(saved_lines(tmp_path, {"conversations": [reply, {"from": "tool", "value": "08:00"}]}))
    assert (texts(run, "thought"), calls(run)) == (["Look it up."], [("find", {"to": "Hoy"}, "08:00", None)])


def test_parallel_calls_as_a_turn_each_get_their_results_in_order(tmp_path):
    asked = [{"role": "tool_call", "content": json.dumps({"name": n, "arguments": {}})} for n in "ab"]
    answers = [{"role": "tool_response", "content": text} for text in "AB"]
    run = run_in(saved_lines(tmp_path, {"messages": asked + answers}))
    assert calls(run) == [("a", {}, "A", None), ("b", {}, "B", None)]


@pytest.mark.parametrize("around", ["{}", "<tool_call>\n{}\n</tool_call>"])
def test_function_tags_with_parameters(tmp_path, around):
    call = around.format("<function=bash>\n<parameter=command>\nls\n</parameter>\n</function>")
    turns = [
        {"role": "assistant", "content": f"Looking.\n{call}"},
        {"role": "user", "content": "OBSERVATION: a"},
    ]
    run = run_in(saved_lines(tmp_path, {"messages": turns}))
    assert (texts(run, "message"), calls(run)) == (
        ["Looking."],
        [("bash", {"command": "ls"}, "OBSERVATION: a", None)],
    )


def test_a_reply_that_only_speaks_of_function_tags_is_a_plain_chat(tmp_path):
    said = "Write <function=name> and then the arguments."
    run = run_in(saved_lines(tmp_path, {"messages": [{"role": "assistant", "content": said}]}))
    assert (run.format, texts(run, "message")) == ("openai-chat", [said])
