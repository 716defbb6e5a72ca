"""The protocol, against a real llama.cpp server. It says nothing of accuracy.

Opt in with WORKBENCH_TEST_GGUF, a small chat model, and llama-server on the PATH.
"""

import os
import socket
import subprocess
import time
from contextlib import suppress

import pytest
import requests

import workbench as wb
from tests.llm.runs import refunds
from tests.support import call, corpus, run, user

pytestmark = pytest.mark.skipif(
    not os.environ.get("WORKBENCH_TEST_GGUF"), reason="opt-in: WORKBENCH_TEST_GGUF names no model file"
)
KEY = "key-of-the-test-server"
CONTEXT = 2048


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = tmp_path_factory.mktemp("llama") / "server.log"
    settings = f"--host 127.0.0.1 --port {port} -c {CONTEXT} --threads 1 --parallel 1 --api-key {KEY}"
    command = ["llama-server", "-m", os.environ["WORKBENCH_TEST_GGUF"], *settings.split()]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            for _ in range(600):
                assert process.poll() is None, log.read_text()
                with suppress(requests.ConnectionError):
                    if requests.get(f"http://127.0.0.1:{port}/health", timeout=30).ok:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.terminate()


@pytest.fixture
def make_judge(llama, tmp_path):
    def make(**options):
        usual = {"api_key": KEY, "context": CONTEXT, "max_output": 800, "timeout": 900, "concurrency": 1}
        return wb.Judge("small", base_url=llama, cache=tmp_path / "cache", **usual | options)

    return make


def test_a_verdict_fits_the_schema_is_counted_and_is_kept(make_judge):
    judge, runs = make_judge(), refunds(1)
    estimate = judge.localize(runs, dry_run=True)["input_tokens"].item()
    found = judge.localize(runs)
    assert found["step"].item() in range(6)
    assert wb.load_taxonomy().find(found["category"].item())
    assert 0.5 * estimate < judge.usage["input_tokens"] <= estimate
    assert judge.localize(runs).equals(found)
    assert (judge.usage["calls"], judge.usage["cached"]) == (1, 1)


def test_a_rubric_and_a_question_rule_are_answered(make_judge):
    judge, runs = make_judge(), refunds(1)
    table = judge.ask(runs, {"care": {"ask": "How careful was the agent?", "scale": [1, 5]}})
    assert table["error"].isna().all()
    rule = {"name": "due", "when": {"tool": "issue_refund"}, "ask": "Was the order delivered?"}
    assert judge.answer_rules(runs, rule)["answer"].item() in ("pass", "fail", "unclear")


def test_a_real_overflow_leads_to_a_condensed_run(make_judge):
    pages = (call("read", {"page": n}, "The mill is by the river. " * 55) for n in range(6))
    runs = corpus(run("long", user("Find the mill."), *pages))
    judge, question = make_judge(context=32_000), "Did the agent find the mill?"
    assert not judge.ask(runs, question, dry_run=True)["condensed"].item()
    table = judge.ask(runs, question)
    assert table["condensed"].item()
    assert table["error"].isna().all()


def test_a_cut_off_reply_is_an_error_row(make_judge):
    with pytest.warns(wb.WorkbenchWarning, match="cut off"):
        assert make_judge(max_output=4).ask(refunds(1), "Did it go well?")["answer"].isna().all()


def test_a_wrong_key_stops_the_job(make_judge):
    with pytest.raises(wb.WorkbenchError, match="refused the key"):
        make_judge(api_key="another-key").localize(refunds(3))
