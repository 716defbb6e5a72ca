from tests.readers.coding_logs import calls, problems_in, run_in, tokens

ROLLOUT = "openai-responses/rollouts.jsonl"


def test_calls_join_on_call_id_and_a_reply_spans_items():
    run = run_in(ROLLOUT)
    assert calls(run) == [
        ("fares", {"to": "Oslo"}, "40 kr", None),
        ("fares", '{"to": Bergen', "Bad arguments", None),
        ("seats", {}, "Refused", True),
        ("web_search", {"query": "strike"}, None, None),
        ("shell", {"commands": ["false"]}, "no", True),
    ]
    assert [step.turn for step in run.steps] == [0, 1, 2, 2, 2, 3, 3, 3, 4]
    assert "'compaction' (1)" in problems_in(ROLLOUT)


def test_one_usage_is_not_a_rollouts_total():
    run = run_in(ROLLOUT)
    assert (run.input_tokens, run.model, run.started_at, run.success) == (None, None, None, False)


def test_chained_and_streamed_responses_make_one_run():
    run = run_in("openai-responses/chained.jsonl")
    assert [step.text or step.result for step in run.steps] == ["Fare to Oslo?", "40 kr", "40 kr."]
    assert tokens(run) == (100, 10)
