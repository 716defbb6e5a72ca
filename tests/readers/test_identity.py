"""Which runs are copies, and which run a verdict is about."""

import json
import shutil

import pandas as pd
import pytest

import workbench as wb
from workbench.corpus.identity import run_finder


def attempt(answer="7", *more, **facts):
    said = [{"kind": "message", "text": text} for text in (answer, *more)]
    return {"run_id": "1", "steps": [{"kind": "user", "text": "3+4?"}, *said]} | facts


def write(path, *runs):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(run) + "\n" for run in runs))
    return path.parent


@pytest.mark.parametrize(
    ("other", "count"),
    [
        ([attempt(), attempt(run_id="2")], 2),
        ([attempt(), attempt(run_id="3")], 3),
        ([attempt(total_ms=870)], 3),
        ([attempt(), attempt("6", run_id="2")], 4),
    ],
)
def test_the_same_short_answer_is_a_copy_unless_the_files_show_two_jobs(tmp_path, other, count):
    write(tmp_path / "logs/a.jsonl", attempt(), attempt(run_id="2"))
    logs = write(tmp_path / "logs/b.jsonl", *other)
    assert len(wb.load(logs)) == len(wb.ingest(logs, tmp_path / "store", diagnose=False)) == count


def test_our_own_exports_among_the_logs_change_no_id(tmp_path):
    corpus = wb.load(logs := write(tmp_path / "logs/a.jsonl", attempt("6", "Sure.", success=False)))
    study = wb.Study(corpus, tmp_path / "labels")
    study.store.add(corpus, "1", 1, annotator="ana")
    for name in ("labels.csv", "labels.jsonl", "labels.parquet"):
        study.export(logs / name)
    wb.export.replay(corpus, logs / "replays.jsonl", run_id="1", step=2)
    wb.export.step_labels(corpus, logs / "steps.jsonl", labels=study.store)
    again = wb.load(logs)
    assert (again.runs["run_id"].tolist(), len(again.problems)) == (["1"], 5)
    assert len(wb.load(logs / "replays.jsonl")) == 1


@pytest.mark.parametrize(("export", "name"), [("atif", "0.jsonl"), ("atif", "z"), ("messages", "z.jsonl")])
def test_a_redacted_export_among_the_logs_is_a_copy_of_its_own_runs_only(tmp_path, export, name):
    said, logs = "Write to mina@larkspur.example.", tmp_path / "logs"
    exported = [attempt(said), attempt(said, run_id="2"), attempt(said, run_id="3", model="old")]
    getattr(wb.export, export)(wb.load(exported), logs / name, mask=True)
    write(logs / "a.jsonl", attempt(said), attempt(said, run_id="3", model="new"))
    for again in (wb.load(logs), wb.ingest(logs, tmp_path / "store", diagnose=False, workers=1)):
        assert sorted(run_id[0] for run_id in again.runs["run_id"]) == ["1", "2", "3", "3"]
        assert again.steps_of("1")["text"][1] == said


@pytest.mark.parametrize(
    ("said", "old", "new"),
    [
        ("Nothing to redact.", {}, {}),
        ("Ask mina@larkspur.example.", *[{"run_id": None, "task_id": "sum"}] * 2),
        ("Ask mina@larkspur.example.", {"duration_s": 2}, {"duration_s": 3}),
    ],
)
def test_a_redacted_export_of_an_earlier_job_is_no_copy_of_a_later_one(tmp_path, said, old, new):
    logs = write(tmp_path / "logs" / "later.jsonl", attempt("Eight.", **new))
    wb.export.atif(wb.load([attempt(said, **old)]), logs / "earlier.jsonl", mask=True)
    assert len(wb.load(logs)) == len(wb.ingest(logs, tmp_path / "store", diagnose=False, workers=1)) == 2
    write(logs / "own.jsonl", attempt(said, **old))
    assert len(wb.load(logs)) == len(wb.ingest(logs, tmp_path / "store", diagnose=False, workers=1)) == 2


def test_an_export_with_redacted_ids_is_known_by_its_times(sample, tmp_path):
    three = sample.filter(sample.runs["run_id"][:3].tolist())
    logs = tmp_path / "logs"
    wb.export.atif(three, logs / "a.jsonl", mask=wb.Redactor("task|desk"))
    wb.export.atif(three.filter(three.runs["run_id"][:2].tolist()), logs / "b.jsonl")
    for again in (wb.load(logs), wb.ingest(logs, tmp_path / "store", diagnose=False, workers=1)):
        assert (len(again), again.runs["run_id"].isin(three.runs["run_id"]).sum()) == (3, 2)


@pytest.mark.parametrize("how", ["load", "ingest", "store"])
def test_an_outcome_with_a_run_key_goes_to_its_own_run(tmp_path, how):
    key = run_finder(wb.load([attempt("6")])).contents(["1"])["1"].key.as_text()
    outcomes = pd.DataFrame({"run_id": ["1"], "success": [False], "run_key": [key]})

    def graded(name, *runs):
        logs, store = write(tmp_path / name / "a.jsonl", *runs), tmp_path / f"{name}-store"
        if how == "load":
            return wb.load(logs, outcomes=outcomes)
        corpus = wb.ingest(logs, store, diagnose=False, outcomes=outcomes if how == "ingest" else None)
        return corpus if how == "ingest" else wb.load(store, outcomes=outcomes)

    assert graded("both", attempt(), attempt("6", "Sure.")).runs["success"].tolist() == [pd.NA, False]
    friday = graded("friday", attempt(success=True))
    assert friday.runs["success"].tolist() == [True]
    assert friday.problems["message"][0] == "No run matches 1 row: 1."


def test_a_store_keeps_each_given_verdict_with_its_run(tmp_path):
    def verdicts(logs, **options):
        corpus = wb.ingest(logs, tmp_path / "store", diagnose=False, prune=True, **options)
        return corpus.runs["success"].tolist(), " ".join(corpus.problems["message"])

    logs = write(tmp_path / "logs/a.jsonl", attempt("6", success=True), attempt(run_id="2"))
    verdicts(logs, outcomes={"1": False})
    assert verdicts(logs) == ([False, pd.NA], "")
    assert verdicts(logs, outcomes={"2": True})[0] == [False, True]
    moved = shutil.move(logs, tmp_path / "moved")
    write(moved / "a.jsonl", attempt("8"), attempt("6", "Sure.", success=True), attempt(run_id="2"))
    assert verdicts({"v1": moved})[0] == [pd.NA, False, True]
    write(moved / "a.jsonl", attempt("6", "Sure.", success=True), attempt("9", run_id="2"))
    success, said = verdicts(moved)
    assert success == [False, pd.NA]
    assert "Dropped the earlier outcomes of 1 run" in said
    assert verdicts(moved, outcomes={})[0] == [True, pd.NA]


def test_verdicts_on_one_run_are_counted_together_however_each_annotator_loaded_it(tmp_path):
    store = wb.LabelStore(tmp_path)
    for name, success in [("ana", True), ("ben", True), ("cy", False)]:
        store.set_verdict("1", success, annotator=name, corpus=wb.load({name: [attempt()]}))
    assert wb.load([attempt()], outcomes=store.outcomes()).runs["success"].tolist() == [True]
