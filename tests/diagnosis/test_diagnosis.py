"""A caller's frames mean the same to every function and view."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.support import call, corpus, run, say, user
from workbench.detectors.observation import TYPES
from workbench.diagnosis.diagnosis import Diagnosis

BARE = ["run_id", "step", "check"]


@pytest.fixture(scope="module")
def few(sample):
    return sample.filter(sample.runs["task_id"].isin(sample.runs["task_id"].unique()[:15]))


@pytest.mark.parametrize("use_reference", [True, False])
def test_a_bare_frame_in_any_order_gives_what_the_full_one_does(few, use_reference):
    options = {"use_reference": use_reference, "rules": "retail"}
    bare = wb.detect(few, rules="retail")[BARE].sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(
        Diagnosis(few, findings=bare, **options).findings, wb.detect(few, **options)
    )
    for analysis in (wb.localize, wb.triage, wb.check_rates):
        pd.testing.assert_frame_equal(analysis(few, findings=bare, **options), analysis(few, **options))
    with_bare, plain = wb.find_patterns(few, findings=bare, **options), wb.find_patterns(few, **options)
    pd.testing.assert_frame_equal(with_bare.table, plain.table)


def test_findings_come_back_whole_from_a_csv_file(few, tmp_path):
    wb.detect(few).assign(reviewed=True).to_csv(tmp_path / "findings.csv", index=False)
    back = Diagnosis(few, findings=pd.read_csv(tmp_path / "findings.csv")).findings
    assert back["reviewed"].all()
    assert back["evidence"].tolist() == wb.detect(few)["evidence"].tolist()


def test_a_bare_finding_of_ones_own_shows_in_every_view(tmp_path):
    logs = corpus(run("r", user("Hi"), call("pick_shelf"), say("Hello"), success=False))
    own = pd.DataFrame({"run_id": ["r"], "step": [1], "check": ["wrong_shelf"]})
    assert wb.Timeline(logs, "r", findings=own).step == wb.TraceTree(logs, "r", findings=own).step == 1
    explorer = wb.explore(logs, tmp_path, findings=own)
    assert (explorer.step, explorer.findings["message"].tolist()) == (1, ["Wrong shelf."])
    assert "Wrong shelf" in wb.write_report(logs, tmp_path / "r.html", findings=own).path.read_text("utf-8")


@pytest.mark.parametrize("analysis", [wb.localize, wb.triage, wb.find_patterns, wb.explore, wb.check_rates])
@pytest.mark.parametrize(
    ("cells", "message"),
    [({"severity": 7}, "from 0 to 1"), ({"step": 9}, "steps 0 to 0"), ({"evidence": "far"}, "list of steps")],
)
def test_a_bad_finding_is_refused_alike_everywhere(analysis, cells, message):
    given = pd.DataFrame([{"run_id": "r", "step": 0, "check": "mine"} | cells])
    with pytest.raises(wb.WorkbenchError, match=message):
        analysis(corpus(run("r", say("Hello"), success=False)), findings=given)


def test_without_the_reference_nothing_cites_the_key(few):
    keyed = wb.detect(few)
    assert wb.localize(few)["reason"].str.contains("answer key").any()
    for given in ({"findings": keyed[BARE]}, {"findings": keyed}, {"localizer": wb.Localizer()}):
        blind = Diagnosis(few, use_reference=False, **given)
        assert not blind.findings["uses_reference"].any()
        assert not blind.patterns().table["uses_reference"].any()
        pd.testing.assert_frame_equal(blind.suspects, wb.localize(few, use_reference=False))


def test_every_type_has_advice_and_is_named_only_where_it_is_declared():
    assert [each.name for each in TYPES.values() if not each.advice] == []
    # Some names, such as "timeout", are also ordinary words, which other code may use for other things.
    names = "|".join(name for _, name in TYPES if "_" in name)
    package = Path(wb.__file__).parent
    layers = ("trace", "localizer", "patterns", "diagnosis", "comparison", "views", "report", "study")
    sources = [path for layer in layers for path in (package / layer).rglob("*.py")]
    assert [
        (path.name, found)
        for path in sources
        for found in re.findall(f'"({names})"', path.read_text("utf-8"))
    ] == []


def test_the_usual_search_for_patterns_is_made_once_and_no_edit_of_its_frames_lasts(few, monkeypatch):
    first = wb.find_patterns(few)
    names = first.table["name"].tolist()
    first.table["name"] = "edited"
    monkeypatch.setattr("workbench.patterns.search.discover", lambda *_, **__: [])
    assert wb.find_patterns(few).table["name"].tolist() == names != []
    assert not len(wb.find_patterns(few, seed=1))


@pytest.mark.parametrize("wrong", [{"embedder": np.eye(3)}, {"granularity": [1.0]}, {"seed": "0"}])
def test_a_wrong_option_is_refused_by_name_even_after_the_usual_search(few, wrong):
    wb.find_patterns(few)
    with pytest.raises(wb.WorkbenchError, match=next(iter(wrong))):
        wb.find_patterns(few, **wrong)


def test_patterns_are_searched_again_once_the_runs_are_edited_in_place(few):
    edited = few.filter(few.runs["run_id"])
    assert len(wb.find_patterns(edited).members)
    edited.runs["success"] = True
    assert wb.find_patterns(edited).members.empty


def test_an_explorer_that_explains_every_failure_imports_no_subpackage_of_scipy():
    code = (
        "import sys, workbench as wb; wb.find_patterns; sample = wb.datasets.load('sample'); "
        "wb.explore(sample.filter(sample.runs['run_id'][:40])).causes; "
        "print(sorted({'scipy.sparse', 'scipy.special', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
