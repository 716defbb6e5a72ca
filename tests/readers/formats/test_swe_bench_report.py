import json
import shutil

import pytest

from tests.readers.coding_logs import FIXTURES, problems_in, runs_in


@pytest.fixture
def experiment(tmp_path):
    shutil.copytree(FIXTURES / "mini-swe-agent/graded/trajs", tmp_path / "trajs")
    (tmp_path / "results").mkdir()
    return tmp_path


def test_a_flat_report_is_known_by_its_folder():
    run = runs_in("mini-swe-agent/graded")[0]
    assert run.success is False
    assert run.reference["grader"]["tests_status"]["FAIL_TO_PASS"]["failure"] == ["test_leap"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("report.json", '{"cal__cal-1": {"resolved": true}, "cal__cal-2": {"resolved": false}}'),
        ("owl.run.json", '{"resolved_ids": ["cal__cal-1"], "empty_patch_ids": ["cal__cal-2"]}'),
        ("results.json", '{"resolved": ["cal__cal-1"], "no_generation": []}'),
        ("summary.csv", "instance_id,resolved\ncal__cal-1,True\ncal__cal-2,False\n"),
    ],
)
def test_every_kind_of_report_grades(experiment, name, text):
    (experiment / "results" / name).write_text(text)
    assert [run.success for run in runs_in(experiment)] == [True, False]
    assert problems_in(experiment) == ""


def test_a_prediction_without_a_trajectory_is_reported(experiment):
    predictions = {key: {"instance_id": key, "model_patch": ""} for key in ("cal__cal-1", "cal__cal-9")}
    (experiment / "preds.json").write_text(json.dumps(predictions))
    assert [run.success for run in runs_in(experiment)] == [None, None]
    assert "(cal__cal-9)" in problems_in(experiment)
