import csv
import io
from pathlib import Path

import pytest

from tests.support import call, corpus, run, say, user
from workbench.errors import WorkbenchError
from workbench.study.desk import Desk
from workbench.study.study import Study
from workbench.views.charts import agreement as charts
from workbench.views.charts.theme import svg_of

RUNS = corpus(
    *(
        run(f"r{r}", user(f"Help {r}"), call("get", {"id": r}), say("=2+2"), success=False, task_id=f"t{r}")
        for r in range(10)
    )
)
NOTES = ["=1+1", "'=1", "007", "@a\nb", "NA", "'tis"]


@pytest.fixture
def study(tmp_path):
    return Study.create(RUNS, tmp_path / "labels", annotators=["ana", "ben"], order="random")


def shared(study):
    return study.assignment.query("overlapping")["run_id"].unique().tolist()


def test_the_plan_is_even_and_fixed(study):
    assert len(shared(study)) == 2
    assert study.progress()["assigned"].tolist() == [6, 6]
    again = Study.create(RUNS, study.store.folder, annotators=["ana", "ben"], order="random")
    assert again.assignment.equals(study.assignment)
    with pytest.raises(WorkbenchError, match="differs in annotators"):
        Study.create(RUNS, study.store.folder, annotators=["ana"], order="random")
    with pytest.raises(WorkbenchError, match="not in the study"):
        study.queue("Ana")


def test_stored_and_typed_study_files(tmp_path):
    stored = Study(RUNS, Path(__file__).parents[1] / "stored/study")
    assert stored.assignment["annotator"].tolist() == ["ana", "ben", "ana"]
    assert stored.taxonomy.categories[0].id == "gave_up"
    (tmp_path / "study.yaml").write_text("Annotators: ana, no\noverlap: 50%\norder: Random\ntaxonomy: MAST\n")
    assert len(Study(RUNS, tmp_path).queue("no").query("mode == 'blind'")) == 5


@pytest.mark.parametrize("order", ["priority", "patterns", "uncertainty"])
def test_every_order_queues_each_failed_run_once(sample, tmp_path, order):
    queue = Study(sample, tmp_path, order=order).queue("ana")
    assert sorted(queue["run_id"]) == sorted(sample.filter("success == False").runs["run_id"])
    assert queue["reason"].notna().all()


def test_blind_labelling_resuming_and_adjudication(study):
    first, second = study.queue("ana")["run_id"][:2]
    ana, ben = Desk(study, "ana"), Desk(study, "ben")
    ana.add(first, 1, category="Invalid call", seconds=4)
    opened = ben.open(first)
    assert (opened.mode, opened.suspects, opened.marks.labels) == ("blind", None, [])
    ben.add(first, 2, category="guardrail")
    ana.mark(first, "done")
    assert Desk(Study(RUNS, study.store.folder), "ana").next_run() == second
    assert study.consensus().empty
    study.adjudicate(first, 2, annotator="ana")
    assert study.consensus()[["step", "basis"]].to_dict("records") == [{"step": 2, "basis": "adjudicated"}]
    assert study.agreement().disagreements["steps"].tolist() == [[1, 2]]
    assert "Invalid call" in svg_of(charts.confusion(study.agreement()))
    assert "1 of 10" in svg_of(charts.coverage(study, by="model"))
    assert "2 after 1 run" in svg_of(charts.saturation(study))


def test_assisted_starts_at_the_top_suspect_and_refits(sample, tmp_path):
    desk = Desk(Study(sample, tmp_path, order="random"), "ana")
    for label in sample.labels.query("kind == 'critical'").head(12).itertuples():
        desk.add(label.run_id, label.step)
    opened = desk.open(desk.queue().query("status == 'open'")["run_id"].iloc[0])
    assert opened.start == opened.suspects["step"][0]
    desk.suggestions.wait()
    assert (desk.suggestions.fitted_on, desk.suggestions.problem) == (12, None)


def test_open_coding(study):
    for number, note in enumerate(["guessed the order id", "order id was guessed", "timeout retries"] * 2):
        study.store.add(RUNS, f"r{number}", 1, annotator="ana", note=note)
    coding = study.open_coding()
    assert coding.groups["labels"].tolist() == [4, 2]
    assert coding.saturation()["categories"].tolist() == [1, 1, 2, 2, 2, 2]
    assert coding.rename(1, "Guessed").apply() == 4
    assert coding.merge(1, 2).apply() == 2
    assert set(study.store.frame()["category"]) == {Study(RUNS, study.store).taxonomy.find("Guessed").id}


@pytest.mark.parametrize("name", ["x.csv", "x.jsonl", "x.parquet", "x.json", "x.zip"])
def test_exports_come_back_unchanged(study, tmp_path, name):
    for number, note in enumerate(NOTES):
        study.store.add(RUNS, f"r{number}", 2, annotator="José", note=note, category="guardrail")
    study.export(tmp_path / name, labels=study.store.frame(RUNS))
    other = Study(RUNS, tmp_path / "other")
    assert other.import_labels(tmp_path / name).added == len(NOTES)
    assert other.store.frame().equals(study.store.frame())
    assert study.import_labels(tmp_path / name).unchanged == len(NOTES)


def test_a_csv_edited_in_a_spreadsheet(study):
    desk = Desk(study, "ana")
    desk.add("r0", 2, kind="error", note="=1+1")
    (row,) = csv.DictReader(io.StringIO(desk.download("csv")[1].decode("utf-8-sig")))
    assert (row["note"], row["text"]) == ("'=1+1", "'=2+2")
    csv.writer(text := io.StringIO(), delimiter=";").writerows([row, (row | {"step": "1"}).values()])
    assert [desk.upload("x.csv", text.getvalue().encode()).updated for _ in range(2)] == [1, 0]
    assert study.store.frame()[["step", "note"]].to_dict("records") == [{"step": 1, "note": "=1+1"}]
    with pytest.raises(WorkbenchError, match="line 3: Run r2 has no step 9"):
        desk.upload("x.csv", b"Run ID,Step\nr1,1\nr2,9\n")
    assert len(study.store.frame()) == 1


def test_a_download_restores_progress(study, tmp_path):
    desk = Desk(study, "ana")
    desk.add("r0", 1)
    desk.mark("r0", "done")
    assert desk.undownloaded == 1
    fresh = Desk(Study(RUNS, tmp_path / "fresh", order="random"), "ana")
    assert fresh.upload(*desk.download()).added == 1
    assert fresh.study.store.progress().equals(study.store.progress())
    assert desk.undownloaded == fresh.undownloaded == 0
