import json

import pandas as pd
import pytest

from tests.readers.traces import (
    ANSWER,
    FIXTURES,
    QUESTION,
    calls,
    only_run,
    problems_in,
    runs_in,
    said,
    saved,
    span,
    tool_span,
    usage,
)
from workbench.readers.spans.attribute_messages import prompt_of

OTEL = FIXTURES / "otel"
TIMETABLE = ("timetable", {"to": "Hoy"}, "08:00")


def test_otlp_batches_read_as_one_conversation():
    run = only_run(OTEL / "genai-otlp.jsonl")
    weather = ("weather", {"at": "Hoy"}, "station offline")
    assert said(run) == [
        "You answer travel questions.",
        QUESTION,
        "I need the timetable.",
        TIMETABLE,
        weather,
        ANSWER,
    ]
    assert run.run_id == "0102030405060708090a0b0c0d0e0f10"
    assert (run.task, run.agent, run.model, run.duration_s) == (QUESTION, "guide", "tern-1", 9)
    assert [(step.is_error, step.duration_s, step.parent) for step in calls(run)] == [
        (False, 1, 0),
        (True, 2, 0),
    ]
    assert run.meta["tools"][0]["name"] == "timetable"


def test_usage_repeated_up_the_tree_counts_once():
    run = only_run(OTEL / "genai-otlp.jsonl")
    assert usage(run) == (250, 40, 30, 0.25)
    assert [step.input_tokens for step in run.steps if step.input_tokens] == [100, 150]


def test_plumbing_is_counted_and_its_failure_is_not_the_agents():
    assert only_run(OTEL / "genai-otlp.jsonl").n_errors == 1
    assert "HTTP requests (1); failed spans" in problems_in(OTEL / "genai-otlp.jsonl")


def test_a_grade_is_a_verdict_only_on_request():
    run = only_run(OTEL / "genai-otlp.jsonl")
    assert run.success is None
    assert run.reference["grader"][0]["gen_ai.evaluation.name"] == "accurate"
    assert not any("accurate" in str(step.meta) for step in run.steps)
    assert only_run(OTEL / "genai-otlp.jsonl", scorer="accurate").success is True


def test_jaeger_with_numbered_keys_and_no_tool_spans():
    run = only_run(OTEL / "indexed-jaeger.json")
    assert said(run) == [QUESTION, TIMETABLE, ANSWER]
    assert (run.agent, run.input_tokens, run.started_at, run.duration_s) == ("harbour", 100, 1_767_225_600, 6)
    assert [step.parent for step in run.steps] == [None, 0, 0, 0]


def test_trail_with_an_agent_that_writes_code():
    run = only_run(OTEL / "openinference-trail.json")
    assert said(run)[1:] == ["print(timetable(to='Hoy'))", TIMETABLE, "Observation: 08:00", ANSWER]
    assert (run.task, run.input_tokens, run.duration_s) == (QUESTION, 120, 61.5)
    assert "eight sharp" not in repr(run)


def test_sdk_dump_with_integer_ids_and_usage_only_on_the_agent():
    run = only_run(OTEL / "sdk-dump.json")
    assert said(run) == [QUESTION, TIMETABLE]
    assert (run.run_id, usage(run)) == (f"{2**127 + 5:x}", (90, None, None, 0.75))
    assert [step.parent for step in run.steps] == [None, 0, 0]


@pytest.mark.parametrize("form", ["jsonl", "frame", "parquet"])
def test_phoenix_frames_with_a_hand_off_and_no_root(tmp_path, form):
    source = OTEL / "phoenix-frame.jsonl"
    frame = pd.DataFrame(map(json.loads, source.read_text().splitlines()))
    frame["start_time"] = pd.to_datetime(frame["start_time"])
    frame.to_parquet(tmp_path / "spans.parquet")
    run = only_run({"jsonl": source, "frame": frame, "parquet": tmp_path / "spans.parquet"}[form])
    assert said(run) == [QUESTION, ("transfer_to_ferries", {}, "handed over")]
    assert (run.input_tokens, run.duration_s) == (70, 3)


def test_phoenix_api_spans_with_nested_attributes(tmp_path):
    messages = {
        "input_messages": [{"message": {"role": "user", "content": QUESTION}}],
        "token_count": {"prompt": 7},
    }
    record = {
        "context": {"trace_id": "0x" + "AB" * 16, "span_id": "0x" + "CD" * 8},
        "name": "chat",
        "span_kind": "LLM",
        "start_time": "2026-01-01T00:00:00Z",
        "attributes": {"llm": messages, "output": {"value": ANSWER}},
    }
    run = only_run(saved(tmp_path, {"data": [record]}))
    assert (run.run_id, said(run), run.input_tokens) == ("ab" * 16, [QUESTION, ANSWER], 7)


def test_tempo_batches_with_two_traces(tmp_path):
    def record(trace):
        value = {
            "kvlistValue": {
                "values": [{"key": "ports", "value": {"arrayValue": {"values": [{"intValue": "7"}]}}}]
            }
        }
        pairs = [
            {"key": "gen_ai.tool.name", "value": {"stringValue": "find"}},
            {"key": "gen_ai.tool.call.arguments", "value": value},
        ]
        return {
            "traceId": trace * 32,
            "spanId": "1" * 16,
            "name": "x",
            "startTimeUnixNano": 1,
            "attributes": pairs,
        }

    runs = runs_in(
        saved(
            tmp_path, {"batches": [{"instrumentationLibrarySpans": [{"spans": [record("a"), record("b")]}]}]}
        )
    )
    assert [(run.run_id[0], said(run)) for run in runs] == [
        (trace, [("find", {"ports": [7]}, None)]) for trace in "ab"
    ]


@pytest.mark.parametrize(
    ("fields", "failed"),
    [
        *(({"status": {"code": code}}, True) for code in (2, "2", "STATUS_CODE_ERROR")),
        *(({"status": {"code": code}}, False) for code in (0, 1, "STATUS_CODE_OK", "OK", "ok")),
        ({"status": {"status_code": "StatusCode.ERROR"}}, True),
        ({"status_code": "Error"}, True),
        ({"status": "ERROR"}, True),
        ({"span_events": [{"name": "exception", "attributes": {"exception.message": "boom"}}]}, True),
        ({"status_code": "OK", "events": [{"name": "exception"}]}, False),
    ],
)
def test_spellings_of_status(tmp_path, fields, failed):
    assert only_run(saved(tmp_path, [tool_span(1, "find", {}, "", **fields)])).steps[0].is_error is failed


def test_numbered_messages_sort_as_numbers(tmp_path):
    attributes = {}
    for number in sorted(range(12), key=str):
        attributes |= {
            f"gen_ai.prompt.{number}.role": "user",
            f"gen_ai.prompt.{number}.content": f"m{number}",
        }
    assert said(only_run(saved(tmp_path, [span(1, None, attributes)]))) == [f"m{n}" for n in range(12)]


@pytest.mark.parametrize("as_logs", [False, True])
def test_messages_as_events(tmp_path, as_logs):
    events = [
        {"name": "gen_ai.user.message", "attributes": {"content": json.dumps([{"text": QUESTION}])}},
        {"name": "gen_ai.choice", "attributes": {"message": json.dumps({"content": ANSWER})}},
    ]
    records = [span(1, None, {"gen_ai.operation.name": "chat"}, events=[] if as_logs else events)]
    if as_logs:
        logs = [
            {"traceId": "ab" * 16, "spanId": "01", "eventName": e["name"], "body": e["attributes"]}
            for e in events
        ]
        records.append({"resourceLogs": [{"scopeLogs": [{"logRecords": logs}]}]})
    assert said(only_run(saved(tmp_path, records))) == [QUESTION, ANSWER]


def test_google_adk_payloads(tmp_path):
    request = {
        "config": {"system_instruction": "Be brief."},
        "contents": [{"role": "user", "parts": [{"text": QUESTION}]}],
    }
    response = {
        "content": {
            "role": "model",
            "parts": [{"function_call": {"name": "timetable", "args": {"to": "Hoy"}}}],
        }
    }
    adk, tool = "gcp.vertex.agent.", {"gen_ai.operation.name": "execute_tool"}
    spans = [
        span(1, None, {adk + "llm_request": json.dumps(request), adk + "llm_response": json.dumps(response)}),
        span(
            2,
            1,
            tool
            | {"gen_ai.tool.name": "timetable", adk + "llm_request": "{}", adk + "tool_response": "08:00"},
        ),
        span(3, 1, tool | {"gen_ai.tool.name": "(merged tools)"}),
    ]
    assert said(only_run(saved(tmp_path, spans))) == ["Be brief.", QUESTION, TIMETABLE]


def test_unknown_attributes_are_kept_and_other_records_counted(tmp_path):
    path = saved(
        tmp_path, [span(1, None, {"tool.name": "find", "team.region": "north"}), {"resourceMetrics": []}]
    )
    assert only_run(path).steps[0].meta["team.region"] == "north"
    assert "records that hold no spans (1)" in problems_in(path)


def test_a_trace_over_several_files_of_a_folder_is_one_run():
    found = {
        run.run_id[:2]: (run.source, [call.tool for call in calls(run)]) for run in runs_in(OTEL / "rotated")
    }
    assert found == {
        "11": ("spans-1.jsonl", ["weather"]),
        "ab": ("spans-2.jsonl", ["timetable", "book"]),
        "cd": ("spans-3.jsonl", ["cancel"]),
    }
    assert len(calls(only_run(OTEL / "rotated/spans-2.jsonl"))) == 1


def test_a_call_that_is_both_listed_and_among_the_contents(tmp_path):
    message = {"role": "assistant", "contents.0.message_content.type": "tool_use"}
    for place in ("contents.0", "tool_calls.0"):
        message |= {f"{place}.tool_call.id": "c", f"{place}.tool_call.function.name": "timetable"}
    attributes = {f"llm.output_messages.0.message.{key}": value for key, value in message.items()}
    assert said(only_run(saved(tmp_path, [span(1, None, attributes)]))) == [("timetable", None, None)]


@pytest.mark.parametrize(("second", "tokens"), [(1, 100), (2, 200)])
def test_overlapping_spans_of_one_response_are_one_call(tmp_path, second, tokens):
    facts = {"gen_ai.operation.name": "chat", "gen_ai.response.id": "r", "gen_ai.usage.input_tokens": 100}
    spans = [span(1, None, facts), span(second, None, facts, span_id=9)]
    assert only_run(saved(tmp_path, spans)).input_tokens == tokens


def test_openllmetrys_wrappers_around_a_langchain_tool(tmp_path):
    given = {"input_str": "{'to': 'Hoy'}", "tags": [], "kwargs": {}}
    returned = {"output": {"type": "tool", "content": "08:00", "tool_call_id": "c"}, "kwargs": {}}
    assert said(only_run(saved(tmp_path, [tool_span(1, "timetable", given, json.dumps(returned))]))) == [
        TIMETABLE
    ]


def test_spans_of_the_langfuse_sdk(tmp_path):
    facts = {
        "type": "generation",
        "model.name": "tern-1",
        "usage_details": '{"input": 60, "input_cache_read": 40, "output": 10, "total": 110}',
        "cost_details": '{"total": 0.5}',
    }
    attributes = {f"langfuse.observation.{key}": value for key, value in facts.items()}
    run = only_run(saved(tmp_path, [span(1, None, attributes)]))
    assert (run.model, *usage(run)) == ("tern-1", 100, 40, 10, 0.5)


def test_a_text_that_lost_its_role_to_the_limit_on_attributes_is_not_given_to_the_agent():
    attributes = {
        "llm.input_messages.3.message.content": "What the user said long ago.",
        "llm.input_messages.4.message.role": "user",
        "llm.input_messages.4.message.content": "And now?",
    }
    assert [message["content"] for message in prompt_of(attributes, [])] == ["And now?"]
