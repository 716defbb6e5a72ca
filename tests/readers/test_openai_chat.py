import json
from pathlib import Path

import workbench as wb
from workbench.corpus import read_image, run_records

FIXTURES = Path(__file__).parent / "fixtures/openai-chat"


def test_calls_keep_their_arguments_and_results_whatever_their_shape():
    corpus = wb.load(FIXTURES / "untidy-calls.jsonl")
    run = run_records(corpus)[0]
    assert [step.kind for step in run.steps] == [
        "system",
        "user",
        "thought",
        "message",
        "tool",
        "tool",
        "tool",
    ]
    assert [(json.loads(step.args), step.result, step.turn) for step in run.steps[4:]] == [
        ({"city": "Zürich"}, "rain", 2),
        ('{"city": Tokyo', "bad request", 2),
        ("select 1", None, 3),
    ]
    assert (run.task_id, run.task, run.success) == ("007", "Wetter in Zürich, 東京?", True)
    assert (run.meta["suite"], run.meta["tools"][0]["name"]) == ("weather", "forecast")
    assert read_image(corpus, run.steps[1].images[0]) == b"hi"


def test_legacy_calls_results_without_a_call_and_messages_as_text():
    _, legacy, as_text = run_records(wb.load(FIXTURES / "untidy-calls.jsonl"))
    assert [(step.actor, step.text or step.result) for step in legacy.steps[1:]] == [
        ("environment", "A blank tab"),
        ("agent", "loaded"),
        ("agent", "I cannot go on."),
    ]
    assert (as_text.success, as_text.n_steps) == (False, 2)


def test_a_message_per_line_is_one_run_and_pairs_by_order():
    (run,) = run_records(wb.load(FIXTURES / "message-per-line.jsonl"))
    assert [(step.tool, step.result) for step in run.steps[1:3]] == [("ls", "a.txt"), ("pwd", "/home")]


def test_exchanges_repeat_no_history_and_count_every_response():
    clock, hello = run_records(wb.load(FIXTURES / "exchanges.jsonl"))
    assert [step.input_tokens for step in clock.steps] == [None, 10, 20]
    assert (clock.input_tokens, clock.cached_tokens, clock.output_tokens) == (30, 8, 5)
    assert (clock.model, hello.n_steps) == ("small-0613", 2)


def test_excerpts_of_several_runs_are_not_a_run(tmp_path):
    excerpts = [{"role": "tool", "content": "ok", "index": index} for index in (12, 4)]
    (tmp_path / "examples.json").write_text(json.dumps(excerpts))
    corpus = wb.load([tmp_path, FIXTURES / "message-per-line.jsonl"])
    assert len(corpus) == 1
    assert "excerpts" in corpus.problems["message"].item()


def test_interleaved_trials_of_one_prompt_keep_their_own_usage(tmp_path):
    def exchange(texts, tokens):
        *asked, reply = (
            {"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)
        )
        response = {"choices": [{"message": reply}], "usage": {"prompt_tokens": tokens}}
        return {"request": {"messages": asked}, "response": response}

    log = [exchange("qa", 1), exchange("qb", 10), exchange("qarx", 2), exchange("qbry", 20)]
    assert wb.load(log).runs["input_tokens"].tolist() == [3, 30]


def test_a_file_may_mix_vocabularies():
    ask = {"role": "user", "content": "Go."}
    chat = {"role": "assistant", "tool_calls": [{"function": {"name": "one"}}]}
    blocks = {"role": "assistant", "content": [{"type": "tool_use", "id": "b", "name": "two", "input": {}}]}
    item = {"type": "function_call", "call_id": "c", "name": "three", "arguments": "{}"}
    corpus = wb.load([{"messages": [ask, reply]} for reply in (chat, blocks, item)])
    assert corpus.steps["tool"].dropna().tolist() == ["one", "two", "three"]


def test_records_that_are_no_messages_are_counted():
    corpus = wb.load([{"role": "user", "content": "Go."}, {"type": "heartbeat"}])
    assert "records of type 'heartbeat' among the messages (1)" in corpus.problems["message"].item()


def test_a_streamed_reply_is_joined_from_its_chunks():
    deltas = [
        {"content": "Look"},
        {
            "content": "ing.",
            "tool_calls": [{"index": 0, "id": "c", "function": {"name": "find", "arguments": '{"to"'}}],
        },
        {"tool_calls": [{"index": 0, "function": {"arguments": ': "Hoy"}'}}]},
    ]
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    chunks.append({"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 4}})
    stream = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]"
    exchange = {"request": {"messages": [{"role": "user", "content": "When?"}]}, "response": stream}
    (run,) = run_records(wb.load([exchange]))
    assert [step.text or (step.call_id, step.args) for step in run.steps] == [
        "When?",
        "Looking.",
        ("c", '{"to": "Hoy"}'),
    ]
    assert (run.input_tokens, run.output_tokens) == (9, 4)


def test_a_messages_own_fields_are_kept_and_further_choices_counted():
    messages = [
        {"role": "assistant", "tool_calls": [{"function": {"name": "find"}}], "node": "planner"},
        {"role": "tool", "content": "No ferry.", "status": "error"},
    ]
    choices = [{"message": {"role": "assistant", "content": text}} for text in ("None.", "Swim.")]
    corpus = wb.load([{"request": {"messages": messages}, "response": {"choices": choices}}])
    call, _ = run_records(corpus)[0].steps
    assert (call.meta, call.is_error) == ({"node": "planner", "status": "error"}, True)
    assert corpus.problems["message"].item() == "Left out: choices after a response's first (1)."
