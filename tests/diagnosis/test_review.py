import gzip
import json
import re
from collections import Counter

import pytest

import workbench as wb
from tests.support import call, corpus, run, say, user
from tests.views.faults import work_sessions
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.diagnosis.explanation import Explanation


def test_causes_are_ranked_by_time_with_the_risks_last():
    review = wb.explain(work_sessions()).review
    assert review[["kind", "cause", "runs", "moments"]].to_numpy().tolist() == [
        ["struggle", "failing_commit", 2, 2],
        ["correction", "call_rejected", 2, 2],
        ["struggle", "missing_program", 2, 2],
        ["risk", "guard_bypassed", 2, 2],
    ]
    assert review["duration_s"].tolist()[:3] == [360, 120, 120]
    assert review["cost_usd"].tolist()[:3] == [3, 2, 1]


def test_a_taught_behavior_is_shown_and_never_also_called_less_costly(monkeypatch):
    monkeypatch.setattr("workbench.diagnosis.cause_text._MOST_CAUSES", 1)
    sessions = work_sessions()
    taught = sessions.runs[["run_id"]].assign(step=1, check="hedges", family="behavior")
    text = repr(Explanation(Diagnosis(sessions, findings=taught)))
    shown, cheaper = text.split("Less costly:")
    assert "Hedges (taught" in shown
    assert "Hedges" not in cheaper.splitlines()[0]


def test_a_rejection_with_its_interrupt_and_the_next_words_is_one_moment():
    moments = wb.explain(work_sessions()).moments.query("run_id == 'monday' and kind == 'correction'")
    assert moments[["step", "last", "evidence"]].to_numpy().tolist() == [
        [5, 7, 'The user rejected "git push", then said "no, not to main"']
    ]


@pytest.mark.parametrize(
    ("tool", "arguments", "error", "cause", "evidence"),
    [
        ("bash", {"command": "npm run lint"}, "error: unused name", "failing_lint",
         'npm run lint failed 2 times with "error: unused name". No later try worked.'),
        ("bash", {"command": "./deploy.sh"}, "error: no state", "failing_call",
         'deploy.sh failed 2 times with "error: no state". No later try worked.'),
        ("code", {"code": "sizes[3]"}, "KeyError: 3", "failing_code",
         'The agent\'s code failed 2 times with "KeyError: 3". No later try worked.'),
        ("bash", {"command": "make"}, f"open /home/{'deep/' * 18}cache/a.o: permission denied", "blocked",
         'make failed 2 times with "open …/cache/a.o: permission denied". No later try worked.'),
    ],
)  # fmt: skip
def test_a_struggle_quotes_its_error_and_has_advice_of_its_kind(tool, arguments, error, cause, evidence):
    tries = [call(tool, arguments, error, error=True) for _ in range(2)]
    moments = wb.explain(corpus(run("r", user("Go."), *tries, say("It fails.")))).moments
    assert moments[["cause", "evidence"]].to_numpy().tolist() == [[cause, evidence]]


def test_agents_that_write_their_actions_are_not_said_to_make_no_errors():
    talk = [say(f"Try {number}.") for number in range(30)]
    assert "1 tool call; actions written" in repr(corpus(run("r", *talk, call("final_answer"))))
    assert "1 tool call, 0 errors" in repr(corpus(run("r", say("Looking."), call("look"))))


def test_only_ungraded_runs_are_reviewed():
    assert set(wb.explain(work_sessions(success=True)).moments["run_id"]) == {"tuesday"}
    assert wb.explain(corpus(run("r", user("Hi."), say("Hello.")))).review.empty


def test_no_output_says_that_an_ungraded_run_failed(tmp_path):
    logs = work_sessions()
    why = wb.explain(logs)
    assert repr(why).splitlines()[:3] == [
        "Review of 2 runs with no verdict: 4 struggles, 2 corrections, 2 risks",
        "",
        "  Commits or pushes fail again and again (struggle, 2 times in 2 runs, 6 min, $3.00)",
    ]
    report = wb.write_report(logs, tmp_path / "report.html").path.read_text("utf-8")
    prose = re.sub(r"(?s)<(script|style).*?</\1>", "", report)
    assert "Commits or pushes fail again and again</a>" in prose
    for text in (repr(why), why.to_markdown(), why._repr_html_(), repr(wb.find_patterns(logs)), prose):
        assert not re.search(r"did not pass|failed runs?|runs? failed", text)


def test_rejections_and_interrupts_equal_a_count_of_the_raw_files(outside_data):
    folder, expected = outside_data / "corpora" / "work-sessions", Counter()
    decoder = json.JSONDecoder(strict=False)
    for path in folder.glob("*/*.gz"):
        text, at = gzip.decompress(path.read_bytes()).decode(), 0
        while (at := text.find("{", at)) >= 0:
            line, at = decoder.raw_decode(text, at)
            content = line["message"]["content"] if line["type"] == "user" else []
            blocks = content if isinstance(content, list) else [{"text": content}]
            said = [str(block.get("text", block.get("content"))) for block in blocks]
            run_id = path.name.removesuffix(".jsonl.gz")[-36:]
            expected[run_id, "call_rejected"] += sum(
                each.startswith("The user doesn't want") for each in said
            )
            expected[run_id, "user_interrupt"] += sum(
                each.startswith("[Request interrupted") for each in said
            )
            expected[run_id, "user_interrupt"] += line.get("payload", {}).get("type") == "turn_aborted"
    findings = wb.detect(wb.load(folder)).query("check in ['call_rejected', 'user_interrupt']")
    assert Counter(zip(findings["run_id"], findings["check"], strict=True)) == +expected
    assert expected.total() == 24 + 19
