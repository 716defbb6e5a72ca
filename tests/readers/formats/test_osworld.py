import json
import shutil

import pytest

import workbench as wb
from tests.readers.traces import FIXTURES, calls, only_run, problems_in, runs_in, said, saved
from workbench.corpus.corpus import read_image

RESULTS = FIXTURES / "osworld" / "results"
TASK_ID = "0a1b2c3d-0000-4000-8000-000000000001"


@pytest.fixture
def folder(tmp_path):
    """The folder of the one run, in a copy of the results."""
    return next(shutil.copytree(RESULTS, tmp_path / "results").rglob("traj.jsonl")).parent


def test_a_run_takes_its_facts_from_the_layout():
    run = only_run(RESULTS)
    assert (run.task_id, run.task, run.model) == (TASK_ID, "Mirror the photo.", "acme/tern")
    assert (run.success, run.stop_reason, run.reference) == (
        True,
        "DONE",
        {"evaluator": {"func": "is_mirrored"}},
    )
    assert (run.started_at, run.duration_s) == (1_767_225_601.25, 8)


def test_actions_of_one_turn_share_its_text():
    run = only_run(RESULTS)
    clicks = [("pyautogui", {"code": f"pyautogui.click(10, {y})"}, None) for y in (20, 60)]
    assert said(run) == ["Open the menu, then choose Flip.", *clicks, ("done", {}, None)]
    assert [step.turn for step in run.steps] == [0, 0, 0, 1]


def test_screenshots_load_on_demand_and_missing_ones_are_counted(folder):
    first, _, last = calls(only_run(RESULTS))
    assert read_image(wb.load(RESULTS), first.images[0]) == (folder / "step_1_1.png").read_bytes()
    assert last.images is None
    assert problems_in(RESULTS) == "Left out: images that are not in the loaded folder (1)."


def test_the_id_and_the_steps_do_not_depend_on_the_folders(folder, tmp_path_factory):
    alone = only_run(shutil.copy(folder / "traj.jsonl", tmp_path_factory.mktemp("elsewhere")))
    assert alone.run_id == only_run(RESULTS).run_id == "osworld-20260101-000001-5132ea5a"
    assert said(alone) == said(only_run(RESULTS))
    assert (alone.task_id, alone.success) == (None, None)


def test_a_rerun_is_a_run_of_its_own_and_the_one_that_is_graded():
    first, second = runs_in(FIXTURES / "osworld" / "rerun")
    assert (first.n_tool_calls, first.stop_reason, first.success) == (2, "Time limit exceeded", None)
    assert (second.n_tool_calls, second.success) == (1, False)


@pytest.mark.parametrize(
    "name", ["../other.png", "..\\other.png", "{outside}", "link.png", "https://example.com/a.png"]
)
def test_a_screenshot_name_stays_in_the_runs_folder(folder, tmp_path, name):
    outside = shutil.copy(folder / "step_1_1.png", tmp_path / "outside.png")
    shutil.copy(outside, folder.parent / "other.png")
    (folder / "link.png").symlink_to(outside)
    line = json.loads((folder / "traj.jsonl").read_text().splitlines()[0])
    saved(folder, line | {"screenshot_file": name.format(outside=outside)}, "traj.jsonl")
    assert calls(only_run(tmp_path / "results"))[0].images is None


@pytest.mark.parametrize(("status", "success"), [("success", False), ("error", None)])
def test_a_summary_gives_its_score_and_not_its_status(folder, tmp_path, status, success):
    row = {"application": "gimp", "task_id": TASK_ID, "status": status, "score": 0}
    saved(tmp_path / "results", [row], "summary/results.json")
    assert only_run(tmp_path).success is True
    (folder / "result.txt").unlink()
    assert only_run(tmp_path).success is success
