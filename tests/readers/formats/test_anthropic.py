from tests.readers.coding_logs import calls, run_in, saved_lines, texts, tokens


def test_results_join_by_id_and_are_not_human_turns():
    run = run_in("anthropic/request.json")
    assert calls(run)[:2] == [
        ("fares", {"to": "Oslo"}, "40 kr", False),
        ("fares", {"to": "Bergen"}, "No such stop", True),
    ]
    assert calls(run)[-1] == ("book", {"to": "Oslo"}, None, None)
    assert texts(run, "user") == ["Fares to Oslo and Bergen?", "Any strikes?"]
    assert run.steps[2].turn == run.steps[3].turn


def test_server_tools_cited_answers_and_unknown_blocks():
    run = run_in("anthropic/request.json")
    assert calls(run)[2][2] == '{"type": "web_search_result", "title": "No strikes"}'
    assert texts(run, "message") == ["There are none.", '{"type": "hologram", "size": 3}']


def test_exchanges_make_one_run_with_every_responses_usage():
    run = run_in("anthropic/exchanges.jsonl")
    assert calls(run) == [("fares", {"to": "Oslo"}, "40 kr", False), ("book", {"to": "Oslo"}, None, None)]
    assert tokens(run) == (220, 13)


def test_citations_stay_with_their_answer(tmp_path):
    cited = [
        {"type": "text", "text": t, "citations": [{"cited_text": t, "encrypted_index": "x"}]} for t in "ab"
    ]
    reply = {"type": "message", "role": "assistant", "stop_reason": "end_turn", "content": cited}
    (step,) = run_in(saved_lines(tmp_path, reply)).steps
    assert (step.text, step.meta) == ("ab", {"citations": [{"cited_text": "a"}, {"cited_text": "b"}]})
