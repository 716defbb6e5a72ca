import json
import sys
import warnings

import pytest

import workbench as wb
from tests.llm.runs import refund, refunds
from tests.llm.server import Request, completion, failure, verdict
from tests.support import corpus
from workbench.llm import batch_files

pytestmark = pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
ASKING = {
    "name": "checked",
    "description": "It checks.",
    "when": {"tool": ["issue_refund"]},
    "ask": "Checked?",
}


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "batch"


@pytest.fixture
def batched(folder):
    return lambda **options: wb.Judge("scripted", batch=folder, **options)


def requests(folder):
    return [json.loads(line) for path in folder.glob("requests*") for line in path.read_text().splitlines()]


def line(request, response):
    response = response if hasattr(response, "status") else completion(json.dumps(response))
    sent = {"status_code": response.status, "body": response.body}
    return json.dumps({"custom_id": request["custom_id"], "response": sent, "error": None}) + "\n"


def answer(folder, response):
    text = "".join(line(request, response) for request in requests(folder))
    (folder / f"replies-{len(list(folder.iterdir()))}.jsonl").write_text(text)


def test_files_give_what_an_endpoint_gives_and_need_no_sdk(batched, folder, judge, server, monkeypatch):
    runs = refunds(3)
    live = judge.localize(runs)
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.warns(wb.WorkbenchWarning, match="Waiting for replies to 3 requests") as caught:
        waiting = (first := batched()).localize(runs)
    assert (len(caught), first.waiting, len(waiting)) == (1, 3, 3)
    assert waiting["error"].str.startswith("Waiting").all()
    written = requests(folder)
    assert {(r["method"], r["url"], r["body"]["model"]) for r in written} == {
        ("POST", "/v1/chat/completions", "scripted")
    }
    assert sorted(str(r["body"]["messages"]) for r in written) == sorted(
        str(r.body["messages"]) for r in server.requests
    )
    answer(folder, verdict(1))
    assert batched().localize(runs, dry_run=True)["calls"].sum() == 0
    with warnings.catch_warnings(action="error"):
        assert (later := batched()).localize(runs).equals(live)
    assert (later.waiting, later.usage["input_tokens"], requests(folder)) == (0, 300, [])
    next(folder.iterdir()).unlink()
    assert batched().localize(runs).equals(live)  # From the cache.


def test_missing_doubled_and_malformed_replies_are_error_rows_and_are_asked_again(batched, folder):
    (judge := batched()).localize(runs := refunds(6))
    good, doubled, garbled, expired, cut, _missing = requests(folder)
    gone = {"custom_id": expired["custom_id"], "response": None, "error": {"message": "The batch expired."}}
    text = line(good, failure(500, "Busy")) + line(good, verdict(1)) * 2
    text += line(doubled, verdict(1)) + line(doubled, verdict(2)) + line(garbled, completion("Step two."))
    (folder / "out.jsonl").write_text(f"{text}{json.dumps(gone)}\n{line(cut, verdict(1))[:90]}")
    with pytest.warns(wb.WorkbenchWarning, match=r"1 line of .*out.jsonl, first line 8"):
        rows = judge.localize(runs)
    assert rows["step"].dropna().tolist() == [1]
    errors = "\n".join(rows["error"].dropna())
    assert [errors.count(s) for s in ("different replies", "not JSON", "expired", "Waiting")] == [1, 1, 1, 2]
    assert judge.waiting == len(requests(folder)) == 5
    answer(folder, verdict(2))
    assert sorted(judge.localize(runs)["step"]) == [1, 2, 2, 2, 2, 2]
    assert judge.waiting == 0


def test_a_later_stage_is_written_only_once_the_one_before_is_answered(batched, folder):
    (judge := batched()).localize(runs := refunds(1), rules=[ASKING])
    assert judge.waiting == 1
    answer(folder, {"reason": "It never looked.", "cited_steps": [3], "answer": "fail"})
    judge.localize(runs, rules=[ASKING])
    (request,) = requests(folder)
    assert "It never looked." in Request("", {}, request["body"]).section("findings")
    answer(folder, verdict(3))
    assert judge.localize(runs, rules=[ASKING])["step"].tolist() == [3]


def test_a_request_that_always_fails_holds_up_no_later_stage_for_ever(batched, folder):
    judge, runs = batched(), refunds(1)
    for _ in range(2):
        judge.localize(runs, rules=[ASKING])
        answer(folder, completion(None, refusal="No."))
    judge.localize(runs, rules=[ASKING])
    assert judge.waiting == 2


def test_rules_are_saved_only_when_all_replies_are_in(batched, folder, tmp_path):
    arguments = {
        "corpus": refunds(1),
        "path": tmp_path / "rules.yaml",
        "policy": "Check first",
        "per_task": True,
    }
    (judge := batched()).write_rules(**arguments)
    (folder / "half.jsonl").write_text(line(requests(folder)[0], {"rules": [ASKING]}))
    judge.write_rules(**arguments)
    assert not arguments["path"].exists()
    answer(folder, {"rules": []})
    judge.write_rules(**arguments)
    assert "Checked?" in arguments["path"].read_text()


def test_a_judges_jobs_share_the_file_and_a_new_judge_leaves_no_stale_request(batched, folder):
    runs = corpus(refund("ana@example.org"))
    (judge := batched(mask=False)).localize(runs)
    judge.ask(runs, "Was it polite?")
    assert len(requests(folder)) == 2
    batched().localize(runs)
    assert len(requests(folder)) == 1
    assert "ana@example.org" not in (folder / "requests.jsonl").read_text()


def test_requests_are_split_at_the_limits_and_kept_within_the_budget(batched, folder, monkeypatch):
    monkeypatch.setattr(batch_files, "_MOST_REQUESTS", 2)
    batched().localize(runs := refunds(5))
    assert (len(list(folder.iterdir())), len(requests(folder))) == (3, 5)
    monkeypatch.setattr(batch_files, "_MOST_BYTES", 1)
    judge = batched(budget=12_000)
    for _ in range(2):
        assert judge.localize(runs)["error"].str.contains("budget").sum() == 3
    assert sorted(path.name for path in folder.iterdir()) == ["requests-2.jsonl", "requests.jsonl"]


def test_the_next_file_does_without_what_the_service_refused(batched, folder):
    batched().localize(runs := refunds(1))
    answer(folder, failure(400, "Unsupported value: 'temperature' does not support 0 with this model."))
    batched().localize(runs)
    (request,) = requests(folder)
    assert request["body"].keys() == {"model", "messages", "max_completion_tokens", "response_format"}
    answer(folder, failure(429, "No credit.", "insufficient_quota"))
    assert "out of credit" in batched().localize(runs)["error"][0]


def test_batch_is_a_folder_in_place_of_an_endpoint(batched, folder):
    with pytest.raises(wb.WorkbenchError, match="only one"):
        batched(base_url="http://localhost:1/v1")
    folder.write_text("")
    with pytest.raises(wb.WorkbenchError, match="is a file"):
        batched().localize(refunds(1))


@pytest.mark.parametrize("is_reply", [True, False])
def test_a_file_of_the_users_that_is_named_like_the_requests_is_kept(batched, folder, is_reply):
    batched().localize(refunds(1))
    text = line(requests(folder)[0], verdict(1)) if is_reply else '{"prompt": "My own"}\n'
    (folder / "requests.jsonl").write_text(text)
    with pytest.raises(wb.WorkbenchError, match=r"requests.jsonl holds more than .* Rename it"):
        batched().localize(refunds(1))
    assert (folder / "requests.jsonl").read_text() == text
