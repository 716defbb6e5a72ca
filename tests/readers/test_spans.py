import json
import random

import pytest

import workbench as wb
from tests.readers.traces import (
    ANSWER,
    FIXTURES,
    QUESTION,
    calls,
    model_span,
    only_run,
    problems_in,
    runs_in,
    said,
    saved,
    span,
    tool_span,
)


@pytest.fixture
def read(tmp_path):
    return lambda *spans, **options: only_run(saved(tmp_path, spans), **options)


def user(text):
    return {"role": "user", "content": text}


def reply(text):
    return {"role": "assistant", "content": text}


def asks(*wanted):
    listed = [
        {"id": call_id, "function": {"name": name, "arguments": args}} for call_id, name, args in wanted
    ]
    return {"role": "assistant", "content": None, "tool_calls": listed}


def answers(call_id, text):
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def agent(number, name, parent=None, **attributes):
    return span(number, parent, {"openinference.span.kind": "AGENT", "agent.name": name, **attributes})


ARGS = {"to": "Hoy"}
VOCABULARIES = {
    "chat": ([asks(("c", "find", '{"to": "Hoy"}'))], answers("c", "08:00")),
    "responses": (
        [{"type": "function_call", "id": "fc", "call_id": "c", "name": "find", "arguments": '{"to":"Hoy"}'}],
        {"type": "function_call_output", "call_id": "c", "output": "08:00"},
    ),
    "anthropic": (
        [reply([{"type": "tool_use", "id": "c", "name": "find", "input": ARGS}])],
        user([{"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": "08:00"}]}]),
    ),
    "gemini": (
        [{"role": "model", "parts": [{"functionCall": {"name": "find", "args": ARGS}}]}],
        {"role": "user", "parts": [{"functionResponse": {"name": "find", "response": "08:00"}}]},
    ),
    "bedrock": (
        [reply([{"toolUse": {"toolUseId": "c", "name": "find", "input": ARGS}}])],
        user([{"toolResult": {"toolUseId": "c", "content": [{"text": "08:00"}]}}]),
    ),
    "vercel": (
        [reply([{"type": "tool-call", "toolCallId": "c", "toolName": "find", "input": ARGS}])],
        {
            "role": "tool",
            "content": [
                {"type": "tool-result", "toolCallId": "c", "output": {"type": "text", "value": "08:00"}}
            ],
        },
    ),
    "langchain": (
        [
            {
                "type": "ai",
                "content": [{"type": "tool_use", "id": "c", "name": "find", "input": ARGS}],
                "tool_calls": [{"id": "c", "name": "find", "args": ARGS}],
            }
        ],
        {"type": "tool", "data": {"content": "08:00", "tool_call_id": "c"}},
    ),
    "genai without ids": (
        [{"role": "assistant", "parts": [{"type": "tool_call", "name": "find", "arguments": ARGS}]}],
        {"role": "tool", "parts": [{"type": "tool_call_response", "response": "08:00"}]},
    ),
}


@pytest.mark.parametrize("history", VOCABULARIES)
@pytest.mark.parametrize("traced", [True, False])
def test_a_call_is_one_step_whichever_vocabulary_repeats_it(read, history, traced):
    request, result = VOCABULARIES[history]
    for first_reply in (request, VOCABULARIES["chat"][0]):
        run = read(
            model_span(1, [user("When?")], first_reply),
            *[tool_span(2, "find", ARGS, "08:00")] * traced,
            model_span(3, [user("When?"), *request, result], [reply("At eight.")]),
        )
        assert said(run) == ["When?", ("find", ARGS, "08:00"), "At eight."]


@pytest.mark.parametrize("window", [100, 2])
def test_words_that_are_really_said_again_are_kept_even_if_history_is_trimmed(read, window):
    chat = [user("yes"), reply("Sure?"), user("yes"), reply("Really?"), user("yes"), reply("Sure?")]
    run = read(*(model_span(n, chat[:n][-window:], [chat[n]]) for n in (1, 3, 5)))
    assert said(run) == [message["content"] for message in chat]


def test_a_reused_call_id_pairs_with_its_own_result(read):
    chat = [
        user("Go"),
        asks(("0", "ls", "{}")),
        answers("0", "a"),
        asks(("0", "ls", "{}")),
        answers("0", "b"),
    ]
    chat.append(reply("Done"))
    run = read(*(model_span(n, chat[:n], [chat[n]]) for n in (1, 3, 5)))
    assert said(run) == ["Go", ("ls", {}, "a"), ("ls", {}, "b"), "Done"]


def test_an_old_result_without_an_id_does_not_answer_a_later_call(read):
    first, second = ({"role": "tool-response", "content": text} for text in "ab")
    run = read(
        model_span(1, [user("Go")], [asks((None, "ls", "{}"))]),
        model_span(2, [user("Go"), first], [asks((None, "cat", "{}"))]),
        model_span(3, [user("Go on"), first, second], [reply("Done")]),
    )
    assert [(step.tool, step.result) for step in calls(run)] == [("ls", "a"), ("cat", "b")]


def test_a_reply_that_history_rewords_is_not_repeated(read):
    history = [user("When?"), reply("Called Tool: 'find' with {'to': 'Hoy'}"), user("Observation: 08:00")]
    run = read(
        model_span(1, history[:1], [asks(("c", "find", ARGS))]),
        model_span(2, history, [reply("At eight.")]),
        model_span(
            3, [{"role": "system", "content": "Check."}, *history, reply("[a] At eight.")], [reply("Yes")]
        ),
    )
    assert said(run) == ["When?", ("find", ARGS, "Observation: 08:00"), "At eight.", "Check.", "Yes"]


def test_calls_from_before_the_trace_are_context_and_not_counted_again(read):
    earlier = [user("When?"), asks(("c", "find", ARGS)), answers("c", "08:00"), user("Thanks")]
    run = read(model_span(1, earlier, [reply("Welcome")]))
    assert said(run) == ["When?", 'Before this trace: find({"to": "Hoy"})\n08:00', "Thanks", "Welcome"]


def test_history_gives_the_reply_that_was_not_recorded(read):
    history = [user("When?"), asks(("c", "find", ARGS)), answers("c", "08:00")]
    run = read(model_span(1, history[:1], None), model_span(2, history, [reply("At eight.")]))
    assert said(run) == ["When?", ("find", ARGS, "08:00"), "At eight."]


def test_where_tools_are_traced_a_request_that_never_ran_is_a_message(read):
    run = read(
        tool_span(1, "find", ARGS, "08:00"), model_span(2, [user("Rate")], [asks(("c", "rating", "{}"))])
    )
    assert run.n_tool_calls == 1
    assert (run.steps[-1].text, run.steps[-1].meta["not_executed"]) == ("rating({})", "rating")


def test_parallel_calls_of_one_tool_find_their_spans_by_arguments(read):
    run = read(
        model_span(1, [user("Both")], [asks((None, "find", {"to": "Hoy"}), (None, "find", {"to": "Eday"}))]),
        tool_span(2, "find", {"to": "Eday"}, "09:00"),
        tool_span(3, "find", {"to": "Hoy"}, "08:00"),
    )
    assert said(run)[1:] == [("find", {"to": "Eday"}, "09:00"), ("find", {"to": "Hoy"}, "08:00")]
    assert len({step.turn for step in calls(run)}) == 1


def test_a_call_is_one_step_when_traced_twice_or_before_its_request(read):
    run = read(
        tool_span(1, "find", ARGS, None, call_id="c"),
        tool_span(2, "find", ARGS, "08:00", parent=1),
        model_span(3, [user("When?")], [asks(("c", "find", ARGS))]),
    )
    assert [step.result for step in calls(run)] == ["08:00"]


def test_a_sub_agent_inside_a_model_span_nests_under_its_call_and_both_count(read):
    run = read(
        agent(1, "guide", **{"llm.token_count.prompt": 110}),
        model_span(2, [user("When?")], [asks(("c", "scout", "{}"))], parent=1, tokens=100),
        tool_span(3, "scout", {}, "08:00", parent=2, call_id="c"),
        agent(4, "scout", parent=3),
        model_span(5, [user("Look it up")], [reply("08:00")], parent=4, tokens=10),
    )
    assert [(step.parent, step.kind, step.actor, step.input_tokens) for step in run.steps] == [
        (None, "span", "guide", None),
        (0, "user", "user", None),
        (0, "tool", "guide", 100),
        (2, "span", "scout", None),
        (3, "user", "guide", None),
        (3, "message", "scout", 10),
    ]
    assert run.input_tokens == 110


def test_a_failure_counts_where_it_began(read):
    failed = {"status": {"code": 2, "message": "no such port"}}
    run = read(
        agent(1, "guide") | failed, tool_span(2, "find", ARGS, None, parent=1, **failed), span(3, 2, **failed)
    )
    assert [step.is_error for step in run.steps] == [None, True, None]
    assert run.steps[2].meta["error"] == run.stop_reason == "no such port"


def test_structured_output_with_a_role_stays_whole(read):
    run = read(model_span(1, [user("Who?")], {"name": "Ada", "role": "pilot"}))
    assert said(run) == ["Who?", '{"name": "Ada", "role": "pilot"}']


def test_the_order_of_the_file_does_not_matter_and_orphans_keep_their_time(read):
    spans = [
        agent(1, "guide"),
        *(tool_span(n, f"t{n}", {}, "", parent=99 if n % 2 else 1) for n in range(2, 8)),
    ]
    random.Random(0).shuffle(spans)
    assert [(step.tool, step.parent) for step in calls(read(*spans))] == [
        (f"t{n}", None if n % 2 else 0) for n in range(2, 8)
    ]


def test_cycles_lose_no_span(tmp_path):
    parents = {1: 3, 2: 1, 3: 2, 4: 4, 5: 2}
    path = saved(tmp_path, [tool_span(n, f"t{n}", {}, "", parent=parent) for n, parent in parents.items()])
    assert [(step.tool, step.parent) for step in only_run(path).steps] == [
        ("t1", None),
        ("t2", 0),
        ("t3", 1),
        ("t4", None),
        ("t5", 1),
    ]
    assert "their own ancestor" in problems_in(path)


def test_depth_is_limited_by_the_option_alone(read):
    spans = [agent(n, "guide", parent=n - 1) for n in range(1, 1500)]
    with pytest.raises(wb.WorkbenchError, match="max_depth"):
        read(*spans)
    assert read(*spans, max_depth=1500).n_steps == 1499


def test_a_prompt_that_is_one_growing_text_gives_only_its_end(read):
    run = read(
        model_span(1, {"prompt": "Q: When?"}, {"text": " Action: find"}),
        model_span(2, {"prompt": "Q: When? Action: find\nObservation: 08:00"}, {"text": "At eight."}),
    )
    assert said(run) == ["Q: When?", " Action: find", "Observation: 08:00", "At eight."]


def test_the_user_of_a_sub_agent_is_its_caller_unless_that_only_wraps_it(read):
    run = read(
        agent(1, "workflow"),
        agent(2, "guide", parent=1),
        model_span(3, [user("When?")], [reply("scout()")], parent=2),
        agent(4, "scout", parent=2),
        model_span(5, [user("Look it up")], [reply("08:00")], parent=4),
    )
    assert [step.actor for step in run.steps if step.kind == "user"] == ["user", "guide"]


@pytest.mark.parametrize(
    "written",
    [
        [{"toolCallId": "c", "toolName": "find", "input": '{"to": "Hoy"}'}],
        reply(json.dumps([{"id": "c", "function": {"name": "find", "arguments": ARGS}}])),
    ],
)
def test_calls_that_are_recorded_as_a_replys_whole_text(read, written):
    run = read(model_span(1, [user("When?")], written), tool_span(2, "find", ARGS, '[{"text": "08:00"}]'))
    assert said(run) == ["When?", ("find", ARGS, "08:00")]


def test_a_call_under_its_items_id_and_a_summary_as_json_text(read):
    thought = {"type": "reasoning", "content": '[{"type": "summary_text", "text": "Look."}]'}
    asked = {"role": "assistant", "parts": [thought, {"type": "tool_call", "id": "fc_1", "name": "find"}]}
    later = model_span(2, [user("When?"), asked, answers("call_1", "08:00")], reply("At 8."))
    run = read(model_span(1, [user("When?")], asked), later)
    assert said(run) == ["When?", "Look.", ("find", None, "08:00"), "At 8."]


ASKS = {"role": "assistant", "tool_calls": [{"id": "c", "name": "timetable", "arguments": '{"to": "Hoy"}'}]}
HISTORY = [
    {"role": "user", "content": QUESTION},
    ASKS,
    {"role": "tool", "tool_call_id": "c", "content": "08:00"},
]


def test_a_tool_whose_clock_starts_after_the_next_model_call_counts_once(tmp_path):
    late = tool_span(3, "timetable", {"to": "Hoy"}, "08:00")
    run = only_run(
        saved(tmp_path, [model_span(1, HISTORY[:1], ASKS), model_span(2, HISTORY, {"content": ANSWER}), late])
    )
    assert said(run) == [QUESTION, ("timetable", {"to": "Hoy"}, "08:00"), ANSWER]


def test_wrappers_that_no_parent_id_links_count_once(tmp_path):
    model, tool = model_span(2, QUESTION, ASKS, tokens=10), tool_span(3, "timetable", {"to": "Hoy"}, "08:00")
    twins = [one | {"span_id": one["span_id"] + 10, "name": "wrapper"} for one in (model, tool)]
    agent = span(1, None, {"openinference.span.kind": "AGENT", "llm.token_count.prompt": 10})
    run = only_run(saved(tmp_path, [agent | {"end_time": tool["end_time"]}, model, tool, *twins]))
    assert (run.n_tool_calls, run.input_tokens) == (1, 10)


def test_parallel_calls_of_one_name_are_not_taken_for_twins(tmp_path):
    model = model_span(1, QUESTION, ANSWER, tokens=10)
    assert only_run(saved(tmp_path, [model, model | {"span_id": 2}])).input_tokens == 20


def test_tools_that_start_together_stand_in_the_order_asked(tmp_path):
    asks = {"role": "assistant", "tool_calls": [{"id": name, "name": name} for name in "ab"]}
    second = tool_span(2, "b", {}, "B", call_id="b")
    first = tool_span(3, "a", {}, "A", call_id="a", start_time=second["start_time"])
    run = only_run(saved(tmp_path, [model_span(1, QUESTION, asks), second, first]))
    assert [call.tool for call in calls(run)] == ["a", "b"]


def test_a_graph_is_the_agent_and_not_its_node(tmp_path):
    node = {"openinference.span.kind": "AGENT", "metadata": '{"langgraph_node": "agent"}'}
    graph = span(1, None, {"openinference.span.kind": "CHAIN"}, name="purser")
    run = only_run(
        saved(tmp_path, [graph, span(2, 1, node, name="agent"), model_span(3, QUESTION, ANSWER, 2)])
    )
    assert (run.agent, run.steps[-1].actor) == ("purser", "purser")


@pytest.mark.parametrize("name", ["langsmith/ingest.jsonl", "openai-agents/export.jsonl"])
def test_a_trace_with_a_file_for_each_record_reads_as_the_whole(tmp_path, name):
    for number, line in enumerate((FIXTURES / name).read_text().splitlines()):
        (tmp_path / f"{number:02}.json").write_text(line)
    assert list(map(said, runs_in(tmp_path))) == list(map(said, runs_in(FIXTURES / name)))


def test_pages_of_langfuse_observations_make_one_run(tmp_path):
    for number, (prompt, reply) in enumerate([(HISTORY[:1], ASKS), (HISTORY, ANSWER)]):
        row = {"id": f"o{number}", "traceId": "t", "type": "GENERATION", "input": prompt, "output": reply}
        saved(tmp_path, {"data": [row]}, f"page-{number}.json")
    assert said(only_run(tmp_path)) == [QUESTION, ("timetable", {"to": "Hoy"}, "08:00"), ANSWER]


def graded_by_a_model(parent=None):
    return (
        span(5, parent, {"openinference.span.kind": "EVALUATOR"}),
        model_span(6, [user("Grade this.")], asks(("c9", "timetable", "{}")), parent=5, tokens=300),
        tool_span(7, "timetable", {}, "Error: offline", parent=5, call_id="c9"),
        model_span(8, [user("Grade this.")], reply("Incorrect."), parent=5, tokens=400),
    )


def test_a_graders_calls_are_not_the_agents(read):
    work = model_span(2, [user(QUESTION)], reply(ANSWER), parent=1, tokens=20)
    run = read(agent(1, "desk"), work, *graded_by_a_model(parent=1))
    assert said(run) == [QUESTION, ANSWER]
    assert (run.input_tokens, run.n_tool_calls, run.n_errors) == (20, 0, 0)
    assert (run.steps[-1].result, run.steps[-1].meta["input_tokens"]) == ("Incorrect.", 400)


def test_a_trace_of_a_grader_alone_is_its_run(read):
    run = read(*graded_by_a_model())
    assert (run.input_tokens, run.n_tool_calls) == (700, 1)


def test_a_field_that_a_trace_lacks_does_not_erase_metadata_of_that_name():
    own = {"session_id": "week-3", "release": "v2", "workflow": "refunds"}
    tool = {"object": "trace.span", "id": "a", "trace_id": "t", "span_data": {"type": "function"}}
    agents_sdk = [{"object": "trace", "id": "t", "metadata": own}, tool]
    langfuse = [{"id": "t", "timestamp": "2026-01-01", "htmlPath": "/t", "input": QUESTION, "metadata": own}]
    assert only_run(agents_sdk).meta == only_run(langfuse).meta == own
