"""What real providers do, replayed on loopback."""

import gzip
import json

import pytest

import workbench as wb
from tests.llm.runs import refunds
from tests.llm.server import Response, completion, failure, verdict
from tests.support import corpus, run, say, user

GOOD, DRAFT = json.dumps(verdict(2)), json.dumps(verdict(4))
LONG = corpus(
    run("long", user("Go."), *(say(f"Item {n} is in stock. " * 20) for n in range(60)), success=False)
)


def tokens(request):
    return len(request.system + request.user) // 4


@pytest.mark.parametrize("window", [4096, 2050, 3000])
def test_a_prompt_that_ollama_cuts_is_condensed_to_its_window(server, judge, window):
    def ollama(request):
        is_cut = tokens(request) > window
        return completion(json.dumps(verdict(1 if is_cut else 0)), usage=(min(tokens(request), window), 9))

    server.script = ollama
    with pytest.warns(wb.WorkbenchWarning, match=f"1 run further.*only {window:,}.*OLLAMA_CONTEXT_LENGTH"):
        found = judge.localize(LONG)
    assert found[["step", "condensed"]].to_numpy().tolist() == [[0, True]]
    assert judge.usage["calls"] == 2


def test_a_prompt_of_few_tokens_for_its_size_is_not_taken_for_cut(server, judge):
    server.script = lambda request: completion(GOOD, usage=(tokens(request) * 2 // 3, 9))
    assert judge.localize(LONG)[["step", "condensed"]].to_numpy().tolist() == [[2, False]]


@pytest.mark.parametrize(
    "content",
    [
        f"Here is my analysis:\n\n{GOOD}",
        f'It sent {{"id": "A-1"}}.\n```JSON\n{GOOD}\n```\nI hope {{this}} helps.',
        f"First I thought {DRAFT}, but no.\n</think>\n\n{GOOD}",
        f'<thought>Perhaps {{"step": "four</thought>{GOOD}',
        f"{GOOD}\nOnce more: {GOOD}",
        "Well: " + json.dumps(verdict(2, reason="It said </think> to the user.")),
        GOOD.replace("It misread", "It\nmisread"),
        [{"type": "thinking", "thinking": [{"type": "text", "text": DRAFT}]}, {"type": "text", "text": GOOD}],
        [{"type": "text", "text": GOOD[:9]}, {"type": "text", "text": GOOD[9:]}],
    ],
)
def test_an_answer_is_found_where_the_schema_is_not_enforced(server, judge, content):
    server.play(completion(content))
    assert judge.localize(refunds(1))["step"].tolist() == [2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"The log says {DRAFT}. I say {GOOD}", "different answers"),
        (f"<think>It may be {DRAFT}", "not JSON"),
        (f'{{"drafts": [{DRAFT}, ', "not JSON"),
    ],
)
def test_no_draft_or_quotation_is_taken_for_the_answer(server, judge, content, message):
    server.play(completion(content))
    with pytest.warns(wb.WorkbenchWarning, match=message):
        assert judge.localize(refunds(1))["step"].isna().all()


def test_a_request_too_large_for_openais_rate_limit_is_shortened_and_not_repeated(server, make_judge):
    said = (
        "Request too large for m in organization org-1 on tokens per min (TPM): Limit 3000, Requested 9000."
    )
    server.script = lambda r: failure(429, said, "rate_limit_exceeded") if tokens(r) > 2500 else verdict(0)
    with pytest.warns(wb.WorkbenchWarning, match="context= to 3,000"):
        assert make_judge(retries=3).localize(LONG)["step"].tolist() == [0]
    assert len(server.requests) == 2


def test_geminis_thinking_counts_against_the_budget(server, make_judge):
    reply = completion(GOOD, usage=(100, 10))
    reply.body["usage"]["total_tokens"] = 4110
    server.script = lambda request: reply
    with pytest.warns(wb.WorkbenchWarning, match="budget"):
        (judge := make_judge(budget=10_000)).localize(refunds(5))
    assert (judge.usage["calls"], judge.usage["output_tokens"]) == (2, 8020)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (failure(400, "Your credit balance is too low to access the API."), "out of credit"),
        (failure(429, "You exceeded your current quota.", "insufficient_quota"), "out of credit"),
        (Response([{"error": {"message": "API key not valid."}}], 400), r"\(400: API key not valid\)"),
    ],
)
def test_a_fault_of_the_account_stops_the_job_with_no_retry(server, make_judge, fault, message):
    server.script = lambda request: fault
    with pytest.raises(wb.WorkbenchError, match=message):
        make_judge(retries=3).localize(refunds(5))
    assert len(server.requests) == 1


@pytest.mark.parametrize("ending", ["", "/chat/completions"])
def test_an_azure_address_keeps_its_version_and_gets_the_key_in_its_own_header(server, make_judge, ending):
    address = f"{server.url}/deployments/ours{ending}?api-version=2025-01-01-preview"
    make_judge(base_url=address, api_key="azure-key-123").localize(refunds(1))
    (request,) = server.requests
    assert request.path == "/v1/deployments/ours/chat/completions?api-version=2025-01-01-preview"
    assert (request.headers["api-key"], request.headers.get("authorization")) == ("azure-key-123", None)
    with pytest.raises(wb.WorkbenchError, match="api_key="):
        make_judge(base_url=f"{address}&api-key=azure-key-123")


def test_a_reply_that_trickles_times_out(server, make_judge):
    server.script = lambda request: Response(iter(lambda: server.stopped.wait(0.01) or b"\n", True))
    with pytest.warns(wb.WorkbenchWarning, match="timed out after 0.2 s"):
        make_judge(timeout=0.2).localize(refunds(1))


@pytest.mark.parametrize(
    ("sent", "headers", "message"),
    [(b'{"choices": [', {"content-length": "900"}, "connection was lost"), (b"\n\n", {}, "it is empty")],
)
def test_a_first_reply_that_breaks_off_spoils_only_its_run(server, judge, sent, headers, message):
    server.play(Response(iter([sent]), headers=headers), verdict(2))
    with pytest.warns(wb.WorkbenchWarning, match=message):
        assert judge.localize(refunds(2))["step"].isna().tolist() == [True, False]


def test_a_compressed_reply_is_read(server, judge):
    packed = gzip.compress(json.dumps(completion(GOOD).body).encode())
    server.play(Response(iter([packed]), headers={"content-encoding": "gzip"}))
    assert judge.localize(refunds(1))["step"].tolist() == [2]
