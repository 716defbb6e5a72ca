import base64
import re
from urllib.parse import unquote

import pandas as pd
import pytest
from typer.testing import CliRunner

import workbench as wb
from tests.report.pages import Page, logs_full_of
from tests.support import call, corpus, run, say, user
from tests.views.faults import with_known_causes
from workbench.cli import app
from workbench.corpus import Problem
from workbench.report.results import without_folders

KEY, ADDRESS = "sk-" + "Zq7xW2" * 6, "quentin.zabriskie@corp-example.org"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(logs, **options):
    return Page(wb.write_report(logs, "report.html", **options))


def refunds(verdicts, result="ok", **fields):
    return corpus(
        *(
            run(
                f"r{n}",
                user("Refund me."),
                call("find", result=result),
                call("refund", {}, "Error: no", True),
                success=verdict,
                **fields,
            )
            for n, verdict in enumerate(verdicts)
        )
    )


def test_a_small_limit_keeps_the_examples_and_the_figures_of_every_run(sample):
    report = wb.write_report(sample, "report.html", max_mb=1.6, seed=3)
    page, causes = Page(report), wb.explain(sample).causes
    assert 1.5e6 < report.path.stat().st_size <= 1.6e6
    assert set(report.run_ids) == set(page.runs)
    assert f"he steps of {240 - len(page.runs)} runs" in page.text
    assert f"the steps of {240 - len(page.runs)} runs" in repr(report)
    assert "116 of 240 runs failed" in page.text
    result = wb.compare(sample)
    assert result.verdict in page.text
    listed = re.findall(r'title="Passed [^"]+">([^<]+)</a>', page.html)
    assert sorted(listed) == sorted(result.tasks.query("change != 'same'")["task_id"])
    assert "sample.jsonl.gz" in page.text
    assert re.search(r"Trajectory Workbench \d[\w.]+, seed 3", page.text)
    rows = page.data["answers"]["causes"]["rows"]
    assert {row["name"]: row["runs"] for row in rows}.items() >= dict(
        causes[["name", "runs"]].to_numpy()
    ).items()
    assert {row["examples"][0]["run_id"] for row in rows} <= set(page.runs)
    assert {run_id for run_id, _ in page.links} <= set(page.runs)


def test_secrets_are_redacted_in_every_part_and_counted():
    logs = logs_full_of(f"{ADDRESS} {KEY}")
    patterns = wb.find_patterns(logs)
    patterns = patterns.rename(patterns.table["pattern"][0], f"Mails {ADDRESS} the key {KEY}")
    report = wb.write_report(logs, "report.html", patterns=patterns, title=f"For {ADDRESS}")
    page = Page(report)
    assert not re.findall("(?i)quentin|zabrisk|corp-ex|Zq7x", unquote(page.html))
    assert report.masked == {"API key": 1, "e-mail address": 1}
    assert "Redacted 1 API key and 1 e-mail address." in page.text
    assert "Mails masked1@masked.invalid" in page.html
    assert report.run_ids[0] in logs.runs["run_id"].tolist()
    assert page.body.count("data:image/svg+xml") == 2
    assert page.links
    assert {run_id for run_id, _ in page.links} <= set(page.runs)
    assert sum(len(kept["answers"]["labels"]) for kept in page.runs.values()) == 4
    assert all(
        kept["answers"]["run"]["findings"] for kept in page.runs.values() if not kept["columns"]["success"]
    )


def test_secrets_that_are_cut_off_coloured_or_named_elsewhere_are_masked():
    logs = corpus(
        run(
            "a",
            user(ADDRESS),
            call("env", result=f"\x1b[32m{KEY}\x1b[0m"),
            say("Logging in with tr0ub4dor77."),
        ),
        run("b", call("cat", result="password=tr0ub4dor77")),
    )
    cut = {"run_id": ["a"], "step": [0], "check": ["mine"], "message": [f'It said "{ADDRESS[:12]}…", twice…']}
    page = written(logs, findings=pd.DataFrame(cut))
    assert not re.findall("quentin|Zq7x|tr0ub4", page.html)
    assert page.runs["a"]["answers"]["run"]["findings"][0]["message"] == 'It said "masked…", twice…'


def test_redaction_can_be_turned_off_and_changes_no_finding():
    logs = corpus(run("a", user(f"I am {ADDRESS}"), call("mail", {"to": "other@elsewhere.org"})))
    findings = pd.DataFrame({"run_id": ["a"], "step": [1], "check": ["mine"], "message": ["Wrong address."]})
    plain, masked = written(logs, mask=False, findings=findings), written(logs, findings=findings)
    assert ADDRESS in plain.html
    assert "Nothing was redacted" in plain.text
    assert "The author supplied the findings." in plain.text
    assert plain.runs["a"]["answers"]["run"]["findings"] == masked.runs["a"]["answers"]["run"]["findings"]


@pytest.mark.parametrize(
    ("verdicts", "said"),
    [
        ([None] * 3, ["No run has a verdict", "Error never recovered from"]),
        ([True] * 3, ["Every run passed."]),
        ([False, True, None], ["1 of 2 graded runs failed.", "1 run had no verdict.", "50%"]),
        ([], ["There are no runs."]),
    ],
)
def test_thin_logs_say_what_is_missing(verdicts, said):
    page = written(refunds(verdicts))
    for words in [*said, "There is no comparison", "No run has been labelled", "every run is here in full"]:
        assert words in page.text
    assert len(page.runs) == len(verdicts)
    assert not re.search(r"\b(nan|None|NA)\b", page.text)


def test_the_explorers_labels_are_shown_with_their_agreement():
    logs, store = refunds([False] * 4), wb.LabelStore("labels")
    for number in range(4):
        store.add(logs, f"r{number}", 2, annotator="first", note="Gave up.")
        store.add(logs, f"r{number}", 2 if number else 0, annotator="second", origin="human")
    page = written(logs)
    assert "8 labels on 4 runs" in page.text
    assert "the same step in 75% of 4 comparisons" in page.text
    assert {("r0", 0), ("r0", 2)} <= page.links
    assert [label["note"] for label in page.runs["r0"]["answers"]["labels"]] == ["Gave up.", ""]
    frame = pd.DataFrame({"run_id": ["r1", "gone"], "step": [1, 1], "kind": "critical", "annotator": "third"})
    assert "1 label on 1 run" in written(logs, labels=frame).text


def test_it_leads_with_warnings_and_causes_which_follow_the_labels():
    logs, findings = with_known_causes()
    labels = pd.DataFrame({"run_id": ["old-10"], "step": [3], "kind": "critical", "category": "rude"})
    page = written(logs, findings=findings, labels=labels)
    lead = page.text.partition("Compared")[0]
    assert "17 of 24 runs failed. Each has a likely or proven cause." in lead
    assert "in 4 of 24 runs" in lead
    assert "Rude: 65% of failed runs, worth at most 45.8 points." in lead
    assert page.runs["old-10"]["answers"]["run"]["cause"]["basis"] == "labelled"
    assert page.runs["old-10"]["row"]["opens_at"] == 3


def test_the_lead_names_what_its_advice_is_about():
    key = {"actions": [{"tool": "enable_roaming", "args": {}}]}
    failed = run("r", user("No data."), call("transfer_to_human"), success=False, reference=key)
    assert "Runs by detail: enable_roaming (1). List in the prompt" in written(corpus(failed)).text


def test_patterns_of_other_runs_are_counted_on_these():
    logs = refunds([False] * 12)
    page = written(logs.filter(["r0", "r1"]), patterns=wb.find_patterns(logs))
    assert {row["runs"] for row in page.data["answers"]["causes"]["rows"]} == {2}


def test_a_huge_run_is_shortened_and_not_lost():
    steps = [call("read", {"n": n}, "word " * 6_000) for n in range(60)]
    page = written(corpus(run("huge", *steps, success=False), run("small", say("x" * 9_000))), max_mb=1.6)
    assert len(page.runs["huge"]["steps"]) == 60
    assert "The end of 60 long texts" in page.text
    assert page.runs["small"]["steps"][0]["blocks"][0]["text"] == "x" * 9_000


def test_screenshots_are_kept_while_they_fit():
    steps = [call("click", {"n": n}, images=[f"{n}.png"]) for n in range(5)]
    picture = b"\x89PNG" + bytes(300_000)
    page = written(corpus(run("a", *steps, success=True), images=lambda _: picture), max_mb=1.35)
    assert (
        list(page.runs["a"]["images"].values())
        == [f"data:image/png;base64,{base64.b64encode(picture).decode()}"] * 2
    )
    assert "3 images" in page.text
    assert "nor are screenshots" in page.text


def test_a_store_is_read_only_as_far_as_the_report_has_room(monkeypatch):
    refunds([False] * 150, result="word " * 400).save("store")
    store, reads = wb.load("store"), []
    source = type(store._step_source)
    read = source.read
    monkeypatch.setattr(source, "read", lambda self, ids: reads.append(list(ids)) or read(self, ids))
    with pytest.raises(wb.WorkbenchError, match="Raise max_mb") as refusal:
        wb.write_report(store, "report.html", max_mb=0.1)
    page = written(store, max_mb=float(re.search(r"takes ([\d.]+) MB", str(refusal.value))[1]) + 0.01)
    assert "steps" not in vars(store)
    assert 0 < len(page.runs) <= len({each for ids in reads if len(ids) < 150 for each in ids}) < 100


def test_no_folder_of_the_author_is_named(tmp_path):
    problem = Problem(f"{tmp_path}/my logs/bad.json", None, "skipped", f"No such file: '{tmp_path}/x.png'")
    page = written(
        corpus(
            run("a", say("Hello"), source=f"{tmp_path}/a.json", meta={"cwd": str(tmp_path)}),
            problems=[problem],
            name=str(tmp_path),
        )
    )
    assert str(tmp_path.parent) not in page.html
    assert "skipped: bad.json: No such file: 'x.png'" in page.text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (r"C:\Users\me\my logs\a.json", "a.json"),
        ("s3://bucket/team/a.json", "a.json"),
        ("~/logs/a.json", "a.json"),
        ("trial/agent/a.json: see docs/formats.md", "trial/agent/a.json: see docs/formats.md"),
    ],
)
def test_only_absolute_paths_lose_their_folders(text, shown):
    assert without_folders(text) == shown


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"path": "runs.jsonl"}, "not the name of an HTML file"),
        ({"path": "runs.jsonl/report.html"}, "Cannot write"),
        ({"max_mb": "5"}, "max_mb must be"),
        ({"max_mb": 0.01}, "Raise max_mb"),
        ({"seed": None}, "seed must be"),
        ({"labels": "missing"}, "no labels folder"),
        ({"labels": pd.DataFrame({"run_id": ["r0"]})}, "no column 'step'"),
        ({"patterns": "patterns.yaml"}, "patterns.yaml: No such file"),
        ({"patterns": 3}, "find_patterns"),
        ({"by": "modle"}, "Did you mean 'model'"),
    ],
)
def test_bad_input_is_named_and_overwrites_nothing(tmp_path, options, cause):
    for name in ("runs.jsonl", "report.html"):
        (tmp_path / name).write_text("mine")
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.write_report(refunds([True]), **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine", "mine"]


def test_the_command_says_what_it_wrote_and_masked(tmp_path):
    (tmp_path / "chat.json").write_text(f'[{{"role": "user", "content": "I am {ADDRESS}"}}]')
    done = CliRunner().invoke(app, ["report", str(tmp_path / "chat.json"), "-o", "out/week.html"])
    assert re.fullmatch(r"Wrote out.week.html: [\d.]+ MB, 1 run.\nRedacted 1 e-mail address.\n", done.output)
    assert str(tmp_path) not in (tmp_path / "out" / "week.html").read_text(encoding="utf-8")
