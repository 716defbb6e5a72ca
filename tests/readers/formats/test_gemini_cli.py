import shutil

from tests.readers.coding_logs import (
    FIXTURES,
    calls,
    first_lines,
    run_in,
    runs_in,
    saved_lines,
    texts,
    tokens,
)
from tests.readers.traces import only_run

LOG = "gemini-cli/session-log.jsonl"


def test_rewritten_messages_and_repeated_results_count_once():
    run = run_in(LOG)
    assert [call[2:] for call in calls(run)] == [
        ("Output: 1 failed\nExit Code: 1", False),
        ("File not found.", True),
    ]
    assert run.steps[3].meta == {"exit_code": 1}
    assert (run.task, texts(run, "thought")) == ("Fix leap years.", ["Plan: Test first."])


def test_rewound_and_compacted_replies_stay_billed_and_are_not_repeated():
    run = run_in(LOG)
    assert tokens(run) == (200, 50)
    assert texts(run, "user") == ["Fix leap years.", "Use tabs."]
    assert [step.text for step in run.steps if (step.meta or {}).get("rewound")] == ["Use tabs.", "Tabs."]


def test_a_sub_agent_nests_under_its_call():
    run = run_in("gemini-cli/delegating")
    assert [(step.actor, step.parent) for step in run.steps[2:]] == [("agent", 1), ("investigator", 1)]
    assert tokens(run) == (100, 25)


def test_the_id_holds_while_the_log_grows(tmp_path):
    assert run_in(first_lines(LOG, 3, tmp_path)).run_id == run_in(LOG).run_id == "logged"


def test_printed_output_joins_the_pieces_of_a_reply_and_keeps_its_calls():
    run = run_in("gemini-cli/stream-json.jsonl")
    assert texts(run, "message") == ["Reading first.", "It is gone."]
    assert calls(run) == [("read_file", {"path": "cal.py"}, "File not found.", True)]
    assert [step.turn for step in run.steps] == [0, 1, 1, 2]
    assert (run.run_id, run.model, *tokens(run)) == ("printed", "owl-2", 100, 30)


def test_the_list_of_prompts_beside_the_sessions_is_no_run(tmp_path):
    shutil.copy(FIXTURES / LOG, tmp_path)
    prompt = {
        "sessionId": "logged",
        "messageId": 0,
        "type": "user",
        "message": "Fix leap years.",
        "timestamp": "",
    }
    saved_lines(tmp_path, [prompt], name="logs.json")
    assert [run.run_id for run in runs_in(tmp_path)] == ["logged"]


def test_a_session_that_opens_on_a_result_is_read():
    result = {"functionResponse": {"name": "ls", "response": {"output": "cal.py"}}}
    messages = [{"type": "user", "content": [result]}, {"type": "gemini", "content": "Found it."}]
    run = only_run([{"sessionId": "s", "projectHash": "p", "messages": messages}])
    assert [step.text for step in run.steps] == ["cal.py", "Found it."]
