import json
import shutil

import pytest

from tests.readers.coding_logs import (
    FIXTURES,
    calls,
    first_lines,
    problems_in,
    run_in,
    runs_in,
    saved_lines,
    texts,
    tokens,
)

SESSION = "claude-code/session.jsonl"


def test_a_response_over_several_lines_is_one_turn_with_its_last_usage():
    run = run_in(SESSION)
    assert calls(run) == [
        ("Bash", {"command": "pytest"}, "1 failed", True),
        ("Read", {"file_path": "cal.py"}, "def leap():", False),
    ]
    assert len({step.turn for step in run.steps if step.kind in ("thought", "tool")}) == 1
    assert (*tokens(run), run.cached_tokens, run.model) == (100, 40, 90, "owl-4")


def test_only_typed_text_is_a_persons_turn():
    run = run_in(SESSION)
    assert texts(run, "user") == ["Fix leap years.", "And add a test.", "Use tabs.", "Use spaces."]
    assert [step.text for step in run.steps if (step.meta or {}).get("rewound")] == ["Use tabs."]
    assert (run.steps[-1].kind, run.steps[-1].is_error, run.stop_reason) == ("system", True, "api_error")
    assert problems_in(SESSION) == "Left out: lines of type 'hologram' (1)."


@pytest.mark.parametrize(
    "case",
    [
        "inline.jsonl",
        "stream-json.jsonl",
        "siblings",
        "siblings/siblings.jsonl",
        "folders",
        "folders/folders.jsonl",
    ],
)
def test_sub_agents_nest_under_their_calls_in_every_layout(case):
    run = run_in(f"claude-code/{case}")
    spawned = {
        json.loads(s.args)["pattern"]: run.steps[s.parent].call_id for s in run.steps if s.tool == "Glob"
    }
    assert spawned == {"tests/*": "t1", "docs/*": "t2"}
    assert tokens(run) == (400, 4)
    assert all(step.actor != "user" for step in run.steps if step.parent is not None)
    assert problems_in(f"claude-code/{case}") == ""


def test_a_helper_that_no_call_spawned_gets_a_span_in_its_place():
    steps = run_in("claude-code/folders").steps
    assert [(step.kind, step.parent) for step in steps[-3:]] == [
        ("span", None),
        ("user", 7),
        ("message", None),
    ]


def test_either_half_of_a_family_loads_alone_and_says_so(tmp_path):
    assert "not loaded" in problems_in("claude-code/siblings/agent-aa.jsonl")
    shutil.copy(FIXTURES / "claude-code/siblings/siblings.jsonl", tmp_path)
    assert "transcript is not in the loaded folder (2)" in problems_in(tmp_path)


def test_history_copied_into_a_resumed_session_counts_once(tmp_path):
    earlier = (FIXTURES / SESSION).read_text()
    later = {"type": "user", "sessionId": "session-2", "message": {"content": "Go on."}}
    (tmp_path / "session-1.jsonl").write_text(earlier)
    (tmp_path / "session-2.jsonl").write_text(earlier + json.dumps(later))
    assert [(run.run_id, run.n_tool_calls) for run in runs_in(tmp_path)] == [
        ("session-1", 2),
        ("session-2", 0),
    ]


def test_the_id_holds_while_the_log_grows(tmp_path):
    assert run_in(first_lines(SESSION, 4, tmp_path)).run_id == run_in(SESSION).run_id == "session-1"


def test_printed_sessions_in_one_file_take_their_usage_from_their_ending(tmp_path):
    message = {"content": "Done.", "usage": {"input_tokens": 5, "output_tokens": 1}}
    reply = {"type": "assistant", "message": message, "parent_tool_use_id": None}
    used = {"inputTokens": 5, "cacheReadInputTokens": 90, "cacheCreationInputTokens": 5, "outputTokens": 40}
    ending = {"type": "result", "subtype": "success", "is_error": True, "modelUsage": {"a": used, "b": used}}
    lines = [{**reply, "session_id": "one"}, {**ending, "session_id": "one"}, {**reply, "session_id": "two"}]
    found = [(run.run_id, *tokens(run), run.stop_reason) for run in runs_in(saved_lines(tmp_path, *lines))]
    assert found == [("one", 200, 80, "api_error"), ("two", 5, 1, None)]
