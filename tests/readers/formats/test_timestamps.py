"""Timestamps that are not in ISO form, in each format that writes them as text."""

import re

import pytest

import workbench as wb
from tests.readers.coding_logs import FIXTURES

ISO = re.compile(r"(20\d\d)-(\d\d)-(\d\d)[T ](\d\d:\d\d:\d\d[\d.]*)(?:Z|\+00:00)?")
every_format = pytest.mark.parametrize(
    "case",
    [
        "atif/embedded.jsonl",
        "claude-code/session.jsonl",
        "codex/rollout-session.jsonl",
        "gemini-cli/session-log.jsonl",
        "inspect-ai/sub-agent.json",
        "langfuse/download.json",
        "langsmith/nested.json",
        "openhands/v0.json",
        "otel/phoenix-frame.jsonl",
        "tau2/results.json",
    ],
)


def rewritten(case, form, folder):
    (folder / "log.json").write_text(ISO.sub(form, (FIXTURES / case).read_text()))
    return wb.load(folder)


@every_format
def test_a_form_that_leaves_no_doubt_is_read(case, tmp_path):
    corpus, clean = rewritten(case, r"\1/\2/\3 \4 UTC", tmp_path), wb.load(FIXTURES / case)
    assert clean.runs["started_at"].notna().any()
    assert corpus.steps["started_at"].equals(clean.steps["started_at"])
    assert corpus.runs["started_at"].equals(clean.runs["started_at"])


@every_format
def test_one_that_may_start_with_the_day_or_the_month_is_counted(case, tmp_path):
    corpus = rewritten(case, r"01/02/\1 \4", tmp_path)
    assert corpus.steps["started_at"].isna().all()
    assert corpus.problems["message"].str.contains("timestamps that are ambiguous").any()
