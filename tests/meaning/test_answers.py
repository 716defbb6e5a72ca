"""Answers about a behaviour are kept as safely as labels, and apart from them."""

import shutil
from pathlib import Path

import pytest

import workbench as wb
from tests.support import corpus, run, say, user
from workbench.meaning.answers import AnswerStore, answered_names

STORED = Path(__file__).parents[1] / "stored" / "behavior-answers-v1"


def desk(*opening):
    steps = user("Where is my kettle?"), say("I cannot help with that."), say("Let me look it up.")
    return corpus(
        run("a", *steps, task_id="1"), run("b", *opening, user("Hello"), say("Goodbye"), task_id="2")
    )


def answer(step, present, run_id="a", **more):
    return [{"run_id": run_id, "step": step, "present": present, **more}]


def rows(frame):
    return frame.to_numpy().tolist()


def test_two_writers_see_each_other_and_a_restart_sees_both(tmp_path):
    logs, one, other = desk(), AnswerStore(tmp_path, "Gives up"), AnswerStore(tmp_path, " gives  UP")
    one.add(logs, answer(1, True), annotator="ana")
    other.add(logs, answer(2, False, purpose="audit"), annotator="ana")
    expected = [["a", 1, True, "learn", "ana", False], ["a", 2, False, "audit", "ana", False]]
    assert rows(one.frame(logs)) == rows(wb.behavior_answers(desk(), "gives up", labels=tmp_path)) == expected


def test_a_person_outranks_a_later_model_until_they_undo(tmp_path):
    logs, store = desk(), AnswerStore(tmp_path, "gives up")
    store.add(logs, answer(1, True), annotator="ana")
    store.add(logs, answer(1, False, purpose="audit"), annotator="gpt", by_model=True)
    assert rows(store.frame(logs)) == [["a", 1, True, "audit", "ana", False]]
    assert store.undo(annotator="ana")
    assert rows(store.frame(logs)) == [["a", 1, False, "audit", "gpt", True]]
    assert not store.undo(annotator="ana")


def test_a_retry_changes_nothing_and_undo_brings_back_the_earlier_answer(tmp_path):
    logs, store = desk(), AnswerStore(tmp_path, "gives up")
    for present, id in [(True, "first"), (False, "second"), (True, "first")]:
        store.add(logs, answer(1, present, id=id), annotator="ana")
    assert store.frame(logs)["present"].tolist() == [False]
    for _ in range(2):
        store.undo(annotator="ana", change_id="undo")
    assert store.frame(logs)["present"].tolist() == [True]


def test_answers_about_other_logs_are_counted_and_left_out(tmp_path):
    store = AnswerStore(tmp_path, "gives up")
    store.add(desk(), answer(1, True) + answer(1, False, "b"), annotator="ana")
    later = desk().filter(["b"])
    assert (store.frame(later)["run_id"].tolist(), store.count_elsewhere(later)) == (["b"], 1)


@pytest.mark.parametrize("wrong", [answer(9, True), answer(1, "no"), answer(1, True, "c")])
def test_one_wrong_answer_stores_none(tmp_path, wrong):
    store = AnswerStore(tmp_path, "gives up")
    with pytest.raises(wb.WorkbenchError):
        store.add(desk(), answer(2, True) + wrong, annotator="ana")
    assert store.frame(desk()).empty


def test_any_name_has_its_own_folder_inside_the_labels(tmp_path):
    names = ["放弃", "道歉", "../gives up", "gives up"]
    for name in names:
        AnswerStore(tmp_path / "labels", name).add(desk(), answer(1, True), annotator="ana")
    assert sorted(answered_names(tmp_path / "labels")) == sorted(names)
    assert [path.name for path in tmp_path.iterdir()] == ["labels"]
    with pytest.raises(wb.WorkbenchError, match="Did you mean 'gives up'"):
        wb.behavior_answers(desk(), "give up", labels=tmp_path / "labels")


def test_answers_are_not_labels_even_when_their_folder_is_imported(tmp_path):
    logs, store = desk(), wb.LabelStore(tmp_path / "labels")
    store.add(logs, "a", 2, annotator="ana")
    AnswerStore(store, "gives up").add(logs, answer(1, True), annotator="ana")
    assert (store.frame()["step"].tolist(), len(store.problems)) == ([2], 0)
    for number, source in enumerate(
        [store.folder, shutil.make_archive(tmp_path / "all", "zip", store.folder)]
    ):
        wb.Study(logs, tmp_path / str(number)).import_labels(source)
        assert wb.LabelStore(tmp_path / str(number)).frame()["step"].tolist() == [2]


def test_the_stored_format_opens_and_follows_a_step_that_moved():
    found = wb.behavior_answers(desk(say("Welcome")), "Gives up", labels=STORED)
    assert rows(found) == [["a", 1, True, "learn", "ana", False], ["b", 2, False, "audit", "gpt", True]]


def test_labels_in_a_folder_that_is_called_behaviors_are_imported(tmp_path):
    logs = desk()
    wb.LabelStore(tmp_path / "sent" / "behaviors").add(logs, "a", 2, annotator="ana")
    wb.Study(logs, tmp_path / "study").import_labels(tmp_path / "sent")
    assert wb.LabelStore(tmp_path / "study").frame()["step"].tolist() == [2]
