import re

from typer.testing import CliRunner

from tests.llm.server import verdict
from tests.llm.test_batch_files import answer
from workbench.cli import app


def score(server, *arguments):
    command = ["score-judge", "--model", "scripted", "--base-url", server.url, *arguments]
    return CliRunner().invoke(app, command, env={"WORKBENCH_JUDGE_KEY": "made-up-key"})


def test_one_command_scores_an_endpoint_on_the_public_corpora(server, outside_data, real_corpus, monkeypatch):
    monkeypatch.setenv("WORKBENCH_DATA", str(outside_data / "corpora"))
    server.script = lambda request: verdict(1)
    result = score(server, "--context", "500000")
    assert result.exit_code == 0, result.exception
    assert "who-and-when: 56 runs, 0 condensed, 0 with errors" in result.stdout
    assert "agentrx-retail: 29 runs, 0 condensed, 0 with errors" in result.stdout
    assert {request.headers["authorization"] for request in server.requests} == {"Bearer made-up-key"}
    labelled = real_corpus("who-and-when").labels.query("kind == 'critical'")
    expected = f"{100 * (labelled['step'] == 1).mean():.1f}"
    assert re.search(r"exact +56 +([\d.]+)", result.stdout)[1] == expected


def test_its_dry_run_sends_nothing(server):
    result = score(server, "sample", "--dry-run", "--samples", "2")
    runs, calls = re.search(r"(\d+) runs.*\n +(\d+) calls: about", result.stdout).groups()
    assert (int(calls), server.requests) == (2 * int(runs), [])


def test_with_batch_files_it_scores_once_the_replies_are_in(sample, tmp_path, monkeypatch):
    monkeypatch.setattr("workbench.cli._corpus", lambda _: sample.filter("task_id == 'task-01'"))
    command = ["score-judge", "logs", "--model", "scripted", "--batch", str(tmp_path / "batch")]
    first = CliRunner().invoke(app, command, env={"WORKBENCH_JUDGE_URL": "not used"}).stdout
    assert re.search(r"not scored yet\n  Waiting for replies to \d+ requests? in .*requests.jsonl", first)
    assert "exact" not in first
    answer(tmp_path / "batch", verdict(1))
    assert re.search(
        r"0 with errors\n.*\n  exact .*: 0 waiting", CliRunner().invoke(app, command).stdout, re.S
    )
