"""What the study screens tell the browser, and what they store."""

import base64
import json
import uuid

import pandas as pd
import pytest
from typer.testing import CliRunner

import workbench as wb
from tests.support import call, corpus, run, say, user
from workbench.cli import app
from workbench.views.adjudication import Adjudication
from workbench.views.panel import as_json
from workbench.views.standalone import annotator_settings

ONE, TWO = "annotator-1", "annotator-2"


def failed(run_id, *first, **fields):
    steps = [user(f"Help {run_id}"), call("get", {"id": run_id}, "Error: gone", error=True), say("Done.")]
    return run(run_id, *first, *steps, **{"success": False, "task_id": run_id, **fields})


RUNS = corpus(*(failed(f"r{number}") for number in range(6)))


def ask(screen, request, **args):
    return as_json(screen._desk._answers[request](**args))


def change(screen, run_id, *added, annotator=ONE, **fields):
    """Send what the label panel would. Each of ``added`` is a kind and a step."""
    add = [
        {"label_id": uuid.uuid4().hex, "kind": kind, "step": step, "category": None, "note": ""}
        for kind, step in added
    ]
    work, steps = ask(screen, "work", run_id=run_id), ask(screen, "steps", run_id=run_id, start=0, count=999)
    own = [label for label in work["labels"] if label["annotator"] == annotator]
    seen = [label["label_id"] for label in own if add and not isinstance(screen, Adjudication)]
    sent = {"id": uuid.uuid4().hex, "run_id": run_id, "annotator": annotator, "seconds": 4.5}
    sent |= {"run_length": len(steps), "replaces": [*seen, *work["ids"].values()]}
    return ask(screen, "change", change=sent | {"add": add} | fields)


def upload(screen, name, data):
    parts = [base64.b64encode(part).decode() for part in (data[:10], data[10:])]
    assert ask(screen, "upload", id="u", name=name, data=parts[0], last=False) is None
    return ask(screen, "upload", id="u", name=name, data=parts[1], last=True)


def downloaded(screen, format):
    file = ask(screen, "download", format=format)
    return file["name"], base64.b64decode(file["data"])


@pytest.fixture
def study(tmp_path):
    return wb.Study.create(RUNS, tmp_path, annotators=[ONE, TWO], overlap=0.5, order="random")


@pytest.mark.parametrize("overlap", [0.5, 1])
def test_no_request_or_trait_gives_a_blind_run_away(sample, tmp_path, overlap):
    runs = sample.filter(sample.runs["task_id"].isin(sample.runs["task_id"].unique()[:6]))
    study = wb.Study.create(runs, tmp_path, annotators=[ONE, TWO], size=4, overlap=overlap, order="random")
    queue = study.queue(ONE)
    run_id = queue["run_id"][0]
    assert run_id in set(runs.labels["run_id"]) & set(wb.detect(runs)["run_id"])
    study.store.add(runs, run_id, 3, annotator=TWO, note="zebra", seconds=77)
    study.store.set_verdict(run_id, True, annotator=TWO)
    study.adjudicate(run_id, 3, annotator="lead", note="zebra")
    screen = wb.annotate(runs, tmp_path, annotator=ONE)

    about = {"run_id": run_id}
    requests = {
        **{name: {} for name in ("labelling", "queue", "study", "coverage", "undownloaded")},
        **dict.fromkeys(["run", "labels", "work", "position", "chain"], about),
        "runs": {"start": 0, "count": 1},
        "steps": about | {"start": 0, "count": 99},
        "block": about | {"step": 1, "index": 0},
        "find": about | {"text": "zebra"},
        "find_runs": {"changes": [about | {"run_length": 3}]},
    }
    others = {"alignment", "download", "change", "upload", "image"}
    assert screen._desk._answers.keys() == requests.keys() | others, "Try each new request here."
    told = {request: ask(screen, request, **args) for request, args in requests.items()}
    traits = [{k: v for k, v in p.get_state().items() if k not in ("_esm", "_css")} for p in screen.children]
    files = [downloaded(screen, format) for format in ("jsonl", "csv")]
    everything = json.dumps([told, traits, screen._repr_mimebundle_()]) + str(files)
    assert not any(word in everything for word in ("zebra", TWO, '"rank"', '"severity"'))

    assert (screen.run_id, screen.step or 0) == (run_id, 0)
    assert [name for name, value in told["work"].items() if value] == ["run_version"]
    advice = [told["run"][key] for key in ("findings", "suspects", "range", "has_passing_trial")]
    assert advice == [None, [], None, False]
    assert told["chain"] == []
    assert told["runs"][0]["opens_at"] is None
    assert set(told["runs"][0]["cells"]) <= set(".x")
    assert not any(row["seen"] for row in told["coverage"]["rows"] if row["by"] == "pattern")
    assert any(row["by"] == "pattern" for row in told["coverage"]["rows"]) == (overlap < 1)
    with pytest.raises(wb.WorkbenchError, match="blind"):
        ask(screen, "alignment", **about)
    assert [label["annotator"] for label in change(screen, run_id, ("critical", 1))["labels"]] == [ONE]

    for blind in queue.query("mode == 'blind'")["run_id"]:
        change(screen, blind, ("critical", 1), status="done")
    assert any(row["seen"] for row in ask(screen, "coverage")["rows"] if row["by"] == "pattern")


def test_labels_record_their_mode_and_time_and_work_resumes(study):
    screen = wb.annotate(RUNS, study.store, annotator=ONE)
    first, second, third, *rest = queue = screen.queue["run_id"].tolist()
    change(screen, first, ("critical", 2), status="done")
    change(screen, second, status="skipped")
    assert wb.annotate(RUNS, study.store.folder, annotator=ONE).run_id == third
    change(screen, rest[-1], ("critical", 0))
    again = wb.annotate(RUNS, study.store.folder, annotator=ONE)
    assert (again.run_id, again.step, ask(again, "work", run_id=rest[-1])["seconds"]) == (rest[-1], 0, 4.5)
    assert repr(again) == f"{ONE}: 1 of {len(queue)} runs done"

    for run_id in queue:
        change(screen, run_id, ("clean", None), status="skipped" if run_id == second else "done")
    assert wb.annotate(RUNS, study.store.folder, annotator=ONE).run_id == second
    labels = study.store.frame().set_index("run_id").loc[queue]
    assert labels["mode"].tolist() == study.queue(ONE)["mode"].tolist()
    assert set(labels["mode"]) == {"blind", "assisted"}
    assert study.progress().loc[0, ["skipped", "left", "median_seconds"]].tolist() == [1, 0, 4.5]


def test_two_tabs_may_deliver_one_change_twice_or_contradict_each_other(study):
    one, other = (wb.annotate(RUNS, study.store.folder, annotator=ONE, mode="blind") for _ in range(2))
    label = {"label_id": "first", "kind": "critical", "step": 1, "category": None, "note": ""}
    early = {"id": "early", "add": [label], "status": "skipped"}
    change(one, "r0", **early)
    change(other, "r0", ("critical", 2), status="done")
    assert [label["step"] for label in change(other, "r0", **early)["labels"]] == [2]
    assert [label["step"] for label in ask(one, "labels", run_id="r0")] == [2]
    assert study.store.progress()["status"].tolist() == ["done"]


def test_the_screen_reopens_after_the_run_last_worked_on(study):
    screen = wb.annotate(RUNS, study.store, annotator=ONE, mode="blind")
    first, _, third, fourth, *_ = screen.queue["run_id"]
    change(screen, first, ("error", 1))
    change(screen, third, ("critical", 1))
    assert wb.annotate(RUNS, study.store, annotator=ONE, mode="blind").run_id == third
    change(screen, third, status="done")
    assert wb.annotate(RUNS, study.store, annotator=ONE, mode="blind").run_id == fourth


def test_an_outdated_verdict_waits_and_an_outdated_skip_is_dropped(study):
    screen = wb.annotate(RUNS, study.store, annotator=ONE, mode="blind")
    change(screen, "r0", verdict=True)
    change(screen, "r0", status="done")
    change(screen, "r0", status="skipped", replaces=[])
    work = change(screen, "r0", verdict=False, replaces=[])
    ((current, (rival,)),) = (conflict.values() for conflict in work["conflicts"])
    assert (work["verdict"], rival["success"], study.store.progress()["status"][0]) == (True, False, "done")
    choice = {"keep": rival["label_id"], "rivals": [rival["label_id"]], "replaces": [current["label_id"]]}
    work = change(screen, "r0", **choice)
    assert (work["verdict"], work["conflicts"]) == (False, [])


def test_an_adjudicator_settles_an_outdated_consensus_row(study, tmp_path):
    study.store.add(RUNS, "r0", 1, annotator=ONE)
    screen = wb.adjudicate(RUNS, study.store, annotator="lead")
    name, table = downloaded(screen, "csv")
    study.adjudicate("r0", 2, annotator="another lead")
    assert "1 conflict" in upload(screen, name, table.replace(b'"r0",1,', b'"r0",0,'))
    assert (screen.run_id, repr(screen)) == ("r0", "Adjudication: 0 of 1 disagreement settled")
    ((current, (rival,)),) = (conflict.values() for conflict in ask(screen, "work", run_id="r0")["conflicts"])
    choice = {"keep": rival["label_id"], "rivals": [rival["label_id"]], "replaces": [current["label_id"]]}
    assert change(screen, "r0", annotator="lead", **choice)["conflicts"] == []
    assert study.consensus()["step"].tolist() == [0]


def test_a_mistyped_folder_is_blind_and_says_so(tmp_path, capsys):
    wb.Study.create(RUNS, tmp_path / "team", annotators=[ONE], mode="blind", order="random")
    for _ in range(2):
        screen = wb.annotate(RUNS, tmp_path / "taem", annotator=ONE, order="random")
        assert set(screen.queue["mode"]) == {"blind"}
        assert ask(screen, "study")["warnings"] == ["taem/ has no study file. Did you mean team/?"]
        change(screen, "r0", ("critical", 1))
    assert annotator_settings("sample", tmp_path / "far" / "away", ONE, None, None, None)["mode"] == "blind"
    assert "away/ has no study file" in capsys.readouterr().err


def test_an_unsent_change_waits_for_logs_that_number_its_run_alike(study):
    version = ask(wb.annotate(RUNS, study.store, annotator=ONE, mode="blind"), "work", run_id="r0")
    left = [{"run_id": "r0", "run_length": 3, "run_version": version["run_version"]}]
    grown = run("r0", *failed("r0").steps, say("More."), success=False, task_id="r0")
    for logs, found in [(grown, "r0"), (failed("r0", say("New.")), None)]:
        screen = wb.annotate(corpus(logs), study.store.folder / "open", annotator=ONE, mode="blind")
        assert ask(screen, "find_runs", changes=left) == [found]


def test_a_change_left_by_another_view_keeps_its_mode(study):
    screen = wb.annotate(RUNS, study.store, annotator=ONE, mode="blind")
    change(screen, screen.run_id, ("critical", 1), mode="assisted")
    assert study.store.frame()["mode"].tolist() == ["assisted"]


def test_suggestions_are_refitted_but_never_under_the_reader(sample, tmp_path):
    runs = sample.filter("trial == 0")
    screen = wb.annotate(runs, tmp_path, annotator=ONE, order="uncertainty")
    suggestions, queue = screen._advice.suggestions, screen.queue["run_id"].tolist()
    built_in = wb.localize(runs, top=1).set_index("run_id")["step"]
    assert screen.step == built_in[queue[0]]
    shown = ask(screen, "run", run_id=queue[0])

    # An annotator who always blames the last step teaches the localizer to do so.
    last = runs.runs.set_index("run_id")["n_steps"] - 1
    taught, untouched = queue[1:-6], queue[-6:]
    for run_id in taught:
        screen.labels.add(runs, run_id, last[run_id], annotator=ONE)
    change(screen, taught[0], status="done")
    suggestions.wait()
    assert f"suggestions refitted on {len(taught)} runs" in ask(screen, "study")["facts"]
    assert ask(screen, "run", run_id=queue[0]) == shown
    rows = ask(screen, "runs", start=len(queue) - 6, count=6)
    moved = sum(row["opens_at"] == last[row["run_id"]] for row in rows)
    assert moved > (built_in[untouched] == last[untouched]).sum()

    scores = suggestions.suspects.pivot(index="run_id", columns="rank", values="score").loc[untouched]
    closest_first = (scores[2] / scores[1]).sort_values(ascending=False, kind="stable").index.tolist()
    assert screen.queue["run_id"].tolist() == [*queue[:-6], *closest_first]


def test_suspects_of_your_own_are_shown_as_they_are(tmp_path):
    suspects = pd.DataFrame({"run_id": RUNS.runs["run_id"], "step": 0, "rank": 1})
    screen = wb.annotate(RUNS, tmp_path, annotator=ONE, order="random", suspects=suspects)
    assert [suspect["step"] for suspect in ask(screen, "run", run_id="r3")["suspects"]] == [0]


def test_a_verdict_comes_back_and_grades_the_logs(tmp_path):
    chat = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Bye."}]
    (logs := tmp_path / "chat.json").write_text(json.dumps(chat))
    screen = wb.annotate(wb.load(logs), tmp_path / "labels", annotator=ONE, mode="blind")
    assert change(screen, screen.run_id, verdict=False)["verdict"] is False
    assert screen.labels.verdicts()["mode"].tolist() == ["blind"]
    assert wb.load(logs, outcomes=screen.labels.outcomes()).runs["success"].tolist() == [False]


def test_an_annotator_who_adjudicates_keeps_their_original(study):
    empty = wb.adjudicate(RUNS, study.store, annotator=ONE)
    assert ask(empty, "queue")["empty"] == "No run has labels from two annotators yet."
    rows = f"run_id,step,annotator\nr0,1,{ONE}\nr0,2,{TWO}\nr1,0,{ONE}\nr1,2,{TWO}\nr2,1,{ONE}\nr2,1,{TWO}\n"
    assert upload(empty, "team.csv", rows.encode()).startswith("6 labels added")
    listed = ask(empty, "runs", start=0, count=9)
    assert [(r["run_id"], r["tag"], r["cells"]) for r in listed] == [
        ("r1", "2 turns", "*x*"),
        ("r0", "1 turn", ".**"),
    ]
    assert (empty.run_id, empty.step) == ("r1", 0)

    work = change(empty, "r1", ("critical", 2), status="done")
    assert [(x["annotator"], x["step"], x["mode"]) for x in work["labels"]][-1] == (ONE, 2, "adjudicated")
    assert study.agreement().disagreements["steps"].tolist() == [[1, 2], [0, 2]]
    assert study.store.progress().empty
    again = wb.adjudicate(RUNS, study.store, annotator="lead")
    assert (again.run_id, repr(again)) == ("r0", "Adjudication: 1 of 2 disagreements settled")


def test_a_corpus_that_changed_is_said_to_have(study):
    kept, lost, *rest = study.queue(ONE)["run_id"]
    study.store.add(RUNS, kept, 1, annotator=ONE)
    study.store.add(RUNS, rest[0], 1, annotator=ONE)
    changed = corpus(failed(kept, say("New.")), run(rest[0], say("Other.")), *map(failed, rest[1:]))
    screen = wb.annotate(changed, study.store.folder, annotator=ONE, mode="blind")
    assert lost not in set(screen.queue["run_id"])
    assert ask(screen, "study")["warnings"] == ["These logs lack 1 of your runs."]
    assert (screen.run_id, screen.step) == (kept, 2)
    assert ask(screen, "work", run_id=rest[0])["on_namesake"] == 1
    with pytest.raises(wb.WorkbenchError, match="none is in these logs"):
        wb.annotate(corpus(failed("other")), study.store.folder, annotator=ONE)


def test_on_binder_the_explorer_counts_what_would_be_lost(tmp_path, monkeypatch):
    monkeypatch.setenv("BINDER_LAUNCH_HOST", "set")
    shipped = pd.DataFrame({"run_id": ["r5"], "step": [1], "annotator": [TWO], "created_at": ["2020-01-01"]})
    wb.Study(RUNS, tmp_path / "a").import_labels(shipped)
    explorer = wb.explore(RUNS, tmp_path / "a", annotator=ONE)
    explorer.close()
    assert (ask(explorer, "labelling")["disk_is_temporary"], ask(explorer, "undownloaded")) == (True, 0)
    change(explorer, "r0", ("critical", 1), status="done")
    assert ask(explorer, "undownloaded") == 1
    file = downloaded(explorer, "jsonl")
    assert ask(explorer, "undownloaded") == 0

    fresh = wb.annotate(RUNS, tmp_path / "b", annotator=ONE, mode="blind", order="random")
    assert upload(fresh, *file).startswith("2 labels added")
    assert fresh.labels.frame().equals(explorer.labels.frame())
    assert fresh.labels.progress().equals(explorer.labels.progress())
    assert ask(fresh, "undownloaded") == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sample", "--annotator", "Annotator-1"], "not in the study"),
        (["sample", "--annotator", ONE, "--mode", "assisted"], "makes this study blind"),
        (["sample", "--annotator", ONE, "--taxonomy", "mast"], "fixes the taxonomy"),
        (["nowhere", "--annotator", ONE], "no file or folder nowhere"),
    ],
)
def test_the_command_reports_mistakes_before_it_serves(tmp_path, arguments, cause):
    (tmp_path / "study.yaml").write_text(f"annotators: [{ONE}]\nmode: blind\n")
    with pytest.raises(wb.WorkbenchError, match=cause):
        CliRunner().invoke(app, ["annotate", *arguments, "--labels", str(tmp_path)], catch_exceptions=False)


def test_the_command_leaves_the_logs_to_its_page(study, monkeypatch):
    monkeypatch.setattr("workbench.readers.load", lambda *_, **__: pytest.fail("The logs were read."))
    assert annotator_settings("sample", study.store.folder, ONE, None, None, None)["logs"] == "sample"
    with pytest.raises(wb.WorkbenchError, match="not in the study"):
        annotator_settings("sample", study.store.folder, "nobody", None, None, None)
