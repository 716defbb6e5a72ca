"""One scripted run, as each framework and coding agent saves it."""

import json
from dataclasses import make_dataclass

import pandas as pd
import pytest

import workbench as wb
from tests.readers.scripted_model import ANSWER, QUESTION, REMARK
from tests.readers.traces import FIXTURES, calls, only_run, problems_in, runs_in, saved

WITH_TOKENS = [
    "autogen/task-result.json",
    "bedrock/invocation-log.jsonl",
    "cline/native.json",
    "copilot-cli/events.jsonl",
    "gemini/exchanges.jsonl",
    "google-adk/session.json",
    "langchain/serialised.json",
    "langchain/state-history.jsonl",
    "langchain/to-dict.json",
    "langchain/updates.jsonl",
    "openai-agents/export.jsonl",
    "openai-chat/file-per-call",
    "opencode/export.json",
    "opencode/storage",
    "otel/mlflow.json",
    "pi/session.jsonl",
    "pydantic-ai/messages.json",
    "qwen-code/session.jsonl",
    "smolagents/steps.json",
    "verifiers/results.jsonl",
    "verifiers/traces.jsonl",
]
WITHOUT_TOKENS = [
    "cursor/stream-json.jsonl",
    "smolagents/messages.json",
    "vercel-ai/model-messages.json",
    "vercel-ai/ui-messages.json",
]


def fixture(name):
    return json.loads((FIXTURES / name).read_text())


@pytest.mark.parametrize("name", WITH_TOKENS + WITHOUT_TOKENS)
def test_every_producer_gives_the_same_run(name):
    run = only_run(FIXTURES / name)
    assert run.format == name.partition("/")[0]
    assert [step.text for step in run.steps if step.kind == "user"] == [run.task] == [QUESTION]
    assert [step.text for step in run.steps if step.kind in ("message", "thought")] == [REMARK, ANSWER]
    timetable, berths = calls(run)
    assert (timetable.tool, json.loads(timetable.args)) == ("timetable", {"to": "Hoy"})
    assert (timetable.result, berths.tool, berths.is_error) == ("08:00", "berths", True)
    assert "harbour office closed" in berths.result
    assert run.n_errors == 1
    assert timetable.turn == next(step.turn for step in run.steps if step.text == REMARK)
    assert (run.input_tokens, run.output_tokens) == ((120, 12) if name in WITH_TOKENS else (None, None))
    assert not problems_in(FIXTURES / name, scorer="helpful" if "mlflow" in name else None)


@pytest.mark.parametrize("name", ["langchain/to-dict.json", "pydantic-ai/messages.json"])
def test_messages_in_a_wrapper_or_a_frame_take_its_verdict(name):
    rows = [{"task_id": n, "success": n == 1, "messages": json.dumps(fixture(name))} for n in (1, 2)]
    for source in (rows, pd.DataFrame(rows)):
        found = [(run.task_id, run.success, run.n_tool_calls) for run in runs_in(source)]
        assert found == [("1", True, 2), ("2", False, 2)]


def test_live_objects_load_like_what_they_save():
    def live(fields):
        return make_dataclass("Message", fields)(**fields)

    messages = [
        live(m | {"parts": list(map(live, m["parts"]))}) for m in fixture("pydantic-ai/messages.json")
    ]
    expected = only_run(FIXTURES / "pydantic-ai/messages.json").steps
    for source in (messages, {"messages": messages}, {"v1": messages}, live({"messages": messages})):
        assert only_run(source).steps == expected


def test_a_table_with_a_message_in_each_row_reads_its_blocks():
    messages = fixture("vercel-ai/model-messages.json")
    run = only_run(pd.DataFrame([{"run_id": "r", "success": False, **message} for message in messages]))
    assert (run.run_id, run.success, run.n_tool_calls, run.n_errors) == ("r", False, 2, 1)


def test_messages_of_two_conversations_in_one_file_are_two_runs(tmp_path):
    messages = fixture("pydantic-ai/messages.json")
    mixed = [{**message, "conversation_id": name} for message in messages for name in "ab"]
    assert [run.n_tool_calls for run in runs_in(saved(tmp_path, mixed))] == [2, 2]


def test_calls_in_separate_files_join_only_their_own_conversation(tmp_path):
    first, second = (fixture(f"openai-chat/file-per-call/{name}.json") for name in "za")
    other = {**first, "messages": [{"role": "user", "content": "And to Rousay?"}]}
    for name, record in enumerate([second, other, first]):
        saved(tmp_path, record, f"{name}.json")
    runs = wb.load(tmp_path).runs
    assert runs[["task", "cost_usd"]].to_numpy().tolist() == [[QUESTION, 0.5], ["And to Rousay?", 0.25]]


ASKED = {"toolCallId": "c", "toolName": "berths"}


@pytest.mark.parametrize(
    "messages",
    [
        [
            {
                "id": "1",
                "role": "assistant",
                "content": "",
                "toolInvocations": [ASKED | {"result": "Error: shut"}],
            }
        ],
        [
            {"role": "assistant", "content": [ASKED | {"type": "tool-call"}]},
            {
                "role": "tool",
                "content": [ASKED | {"type": "tool-result", "output": {"type": "execution-denied"}}],
            },
        ],
        [
            {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "berths"}}]},
            {
                "role": "tool",
                "content": "-",
                "tool_responses": [{"tool_call_id": "c", "content": "Error: shut"}],
            },
        ],
    ],
    ids=["older Vercel page", "denied Vercel call", "AutoGen 0.2"],
)
def test_other_spellings_of_a_failed_call(messages):
    assert [(call.tool, call.is_error) for call in calls(only_run(messages))] == [("berths", True)]


def test_an_attachment_of_an_unknown_kind_leaves_the_text_readable():
    parts = [{"text": QUESTION}, {"fileData": {"fileUri": "tides.pdf"}}, {"thoughtSignature": "x"}]
    messages = [{"role": "user", "parts": parts}]
    assert (
        only_run(messages).task
        == f'{QUESTION}\n{{"type": "fileData", "fileData": {{"fileUri": "tides.pdf"}}}}'
    )
    assert "unknown type 'fileData'" in problems_in(messages)


@pytest.mark.parametrize(("last", "marked"), [("", True), (ANSWER, False)])
@pytest.mark.parametrize(
    ("form", "fields"),
    [
        ("openai-chat", {}),
        ("anthropic", {"type": "message", "stop_reason": "end_turn"}),
        ("openai-responses", {"type": "message"}),
    ],
)
def test_a_run_that_ends_on_an_empty_reply_says_so(form, fields, last, marked):
    replies = [{"role": "assistant", "content": text, **fields} for text in ("", last)]
    prompt = [{"type": "input_text" if form == "openai-responses" else "text", "text": QUESTION}]
    run = only_run([{"role": "user", "content": prompt}, *replies], format=form)
    assert ("ended_on_empty_reply" in (run.meta or {})) == marked


def test_a_text_block_that_is_null_makes_no_step():
    reply = {
        "role": "assistant",
        "content": [{"type": "text", "text": None}, {"type": "text", "text": ANSWER}],
    }
    assert [step.text for step in only_run([reply]).steps] == [ANSWER]
