import json

import pytest

import workbench as wb
from tests.llm.runs import refund, refunds
from tests.llm.server import HANG_UP, Response, Server, completion, failure, verdict
from tests.support import corpus, run

GOOD = json.dumps(verdict(2))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (failure(429, "Slow down"), "rate limit was reached"),
        (failure(500, "Out of memory"), r"failed \(500: Out of memory\)"),
        (Response("<h1>Bad gateway</h1>", 502), "502"),
        (HANG_UP, "connection was lost"),
        (Response({"error": {"message": "Upstream gave up"}}), "no chat completion: Upstream gave up"),
        (Response({"choices": []}), "no chat completion"),
        (failure(400, "Blocked", "content_filter"), "content filter"),
        (failure(403, "Your input was flagged by moderation"), "content filter"),
        (failure(400, "This exceeds the context window"), "too long for the model"),
        (completion(None, refusal="I cannot help with that."), "refused: I cannot help"),
        (completion(GOOD, "content_filter"), "refused"),
        (completion(GOOD, "length"), "cut off"),
        (completion(None), "empty"),
        (completion(GOOD[:-9]), "not JSON"),
        (completion("It is step 2."), "not JSON"),
        (completion("[" * 100_000), "not JSON"),
        (completion("[2]"), "wrong form"),
        ({"step": 2}, "wrong form"),
        (verdict(6), "names step 6"),
        (verdict(-1), "names step -1"),
        (verdict(1.5), "names step 1.5"),
        (verdict(True), "wrong form in step"),
        (verdict("2 or 3"), "wrong form in step"),
        (verdict(None), "wrong form"),
        (verdict(2, cited=[99]), "names step 99"),
        (verdict(2, "bad_luck"), "wrong form in category"),
    ],
)
def test_a_fault_is_an_error_row_for_that_run_alone_and_is_tried_again(server, judge, fault, message):
    runs = refunds(3)
    server.script = lambda request: fault if "run-01" in request.user else verdict(2)
    with pytest.warns(wb.WorkbenchWarning, match=f"1 of 3 runs.*{message}"):
        found = judge.localize(runs)
    assert found["step"].fillna(-9).tolist() == [2, -9, 2]
    assert found["error"].notna().tolist() == [False, True, False]

    server.requests.clear()
    server.play(verdict(3))
    assert judge.localize(runs)["step"].tolist() == [2, 3, 2]
    assert len(server.requests) == 1


def test_a_timeout_is_an_error_row(server, make_judge):
    server.script = lambda request: server.stopped.wait() and HANG_UP
    with pytest.warns(wb.WorkbenchWarning, match="timed out after 0.05 s"):
        assert make_judge(timeout=0.05).localize(refunds(2))["step"].isna().tolist() == [True, True]


def test_a_rate_limit_that_lifts_is_waited_out(server, make_judge):
    server.play(failure(429, "Slow down"), failure(503, "Loading"), verdict(2))
    assert make_judge(retries=2).localize(refunds(1))["step"].tolist() == [2]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (failure(401, "Incorrect key"), "refused the key"),
        (failure(400, "API key not valid"), "refused the key"),
        (failure(403, "No access"), "refused the key"),
        (failure(404, "No such model"), "does not serve the model 'scripted'"),
        (failure(400, "Invalid model name passed in"), "does not serve the model"),
        (failure(429, "Pay up", "insufficient_quota"), "out of credit"),
        (Response("<html>Welcome</html>"), "not a chat endpoint"),
        (HANG_UP, "Cannot reach"),
    ],
)
def test_a_fault_that_would_spoil_every_call_stops_after_one(server, make_judge, fault, message):
    server.script = lambda request: fault
    with pytest.raises(wb.WorkbenchError, match=message):
        make_judge(api_key="a-wrong-key", concurrency=8).localize(refunds(20))
    assert len(server.requests) == 1


def test_a_redirect_is_not_followed(server, judge):
    with Server() as other:
        server.play(Response("", 307, {"location": f"{other.url}/chat/completions"}))
        with pytest.raises(wb.WorkbenchError, match="redirects"):
            judge.localize(refunds(1))
        assert not other.requests


def test_an_endpoint_that_stays_down_is_left_alone(server, judge):
    server.script = lambda request: failure(500, "Down")
    with pytest.warns(wb.WorkbenchWarning, match="30 of 30 runs"):
        found = judge.localize(refunds(30))
    assert len(server.requests) == 20
    assert found["error"].str.startswith("Not sent").sum() == 10


@pytest.mark.parametrize(
    "content",
    [f"```json\n{GOOD}\n```", f"<think>Maybe {{3}}.</think>\n{GOOD}", GOOD.replace("2", "2.0"), f" {GOOD}\n"],
)
def test_json_is_read_as_models_wrap_it(server, judge, content):
    server.play(completion(content))
    assert judge.localize(refunds(1))["step"].tolist() == [2]


def test_a_reason_with_half_an_emoji_is_kept(server, judge):
    server.play(verdict(2, reason="Wrong \ud83d"))
    assert judge.localize(refunds(1))["reason"].tolist() == ["Wrong ?"]


def test_parameters_that_the_endpoint_refuses_by_name_are_replaced_once(server, make_judge):
    def strict(request):
        refused = [name for name in ("max_tokens", "temperature", "response_format") if name in request.body]
        return failure(400, f"Unsupported parameter: '{refused[0]}'") if refused else verdict(2)

    server.script = strict
    found = make_judge(max_output=300, options={"top_p": 0.5}).localize(refunds(3))
    assert found["step"].tolist() == [2, 2, 2]
    assert len(server.requests) == 3 + 3
    last = server.requests[-1]
    assert (last.body["max_completion_tokens"], last.body["top_p"]) == (300, 0.5)
    assert '"step": <0 to 5>' in last.user


def test_a_run_with_no_steps_is_an_error_row(server, judge):
    with pytest.warns(wb.WorkbenchWarning, match="no steps"):
        found = judge.localize(corpus(run("empty", success=False), refund("r")))
    assert found["error"].notna().tolist() == [True, False]
