"""What is worked out once: remembered by a corpus, and kept with a store."""

from functools import partial

import pandas as pd
import pytest

import workbench as wb
from tests.stores import assert_same_diagnosis, sample_logs
from tests.support import watch_checks
from workbench.corpus.store.folder import Place
from workbench.corpus.store.opening import StoredSteps


@pytest.fixture(scope="module")
def few(sample):
    return sample.filter(sample.runs["task_id"].isin(sample.runs["task_id"].unique()[:8]))


@pytest.fixture
def store(tmp_path, few, monkeypatch):
    monkeypatch.setattr("workbench.corpus.corpus.BATCH_STEPS", 400)
    few.save(tmp_path / "store")
    return tmp_path / "store"


@pytest.fixture
def checked(monkeypatch):
    """The ids of the runs that the checks are run on."""
    ids = []
    watch_checks(monkeypatch, lambda traces: ids.extend(trace.run.run_id for trace in traces))
    return ids


def afresh(corpus):
    return corpus.filter(corpus.runs["run_id"])


def test_the_explorer_reads_each_step_once_and_the_next_time_none(store, few, tmp_path, monkeypatch):
    read, real = [], StoredSteps.read
    monkeypatch.setattr(StoredSteps, "read", lambda self, ids: read.extend(ids) or real(self, ids))
    wb.explore(wb.load(store), tmp_path / "labels").close()
    assert sorted(read) == sorted(few.runs["run_id"])

    read.clear()
    wb.explore(wb.load(store), tmp_path / "labels").close()
    assert_same_diagnosis(wb.load(store), few)
    assert not read


def test_only_the_tasks_that_changed_are_checked_again(tmp_path, checked):
    logs, store = sample_logs(tmp_path / "logs", 1, runs=40), tmp_path / "store"
    *early, late = (logs / "00.jsonl").read_text().splitlines(keepends=True)
    (logs / "00.jsonl").write_text("".join(early))
    wb.ingest(logs, store)
    checked.clear()
    (logs / "late.jsonl").write_text(late)
    grown = wb.ingest(logs, store)
    same_task = grown.filter(grown.runs["task_id"] == grown.runs["task_id"].iloc[-1])
    assert sorted(checked) == sorted(same_task.runs["run_id"])
    assert 1 < len(checked) < 10
    assert_same_diagnosis(wb.load(store), wb.load(logs))


def test_search_and_a_taught_behaviour_cover_the_runs_that_a_store_has_gained(tmp_path):
    logs, store = sample_logs(tmp_path / "logs", 2, runs=24), tmp_path / "store"
    early = wb.ingest(logs / "00.jsonl", store, diagnose=False)
    near = wb.search(early, "refund", top=20)
    taught = wb.Behavior("refunds", "refund").fit(early, near.assign(present=near.index < 10))
    before = wb.detect(early, behaviors=taught).query("family == 'behavior'")
    grown, loaded = wb.ingest(logs, store, diagnose=False), wb.load(logs)
    for ask in (partial(wb.search, query="refund", top=None), taught.predict, taught.rate):
        pd.testing.assert_frame_equal(ask(grown), ask(loaded))
    after = wb.detect(grown, behaviors=taught)
    pd.testing.assert_frame_equal(after, wb.detect(loaded, behaviors=taught))
    assert set(before["run_id"]) < set(after.query("family == 'behavior'")["run_id"])


def test_new_code_or_a_damaged_file_means_checking_again(store, few, checked, monkeypatch):
    expected = wb.detect(wb.load(store))
    monkeypatch.setattr("workbench.corpus.store.results.code_version", lambda: "next release")
    assert wb.detect(wb.load(store)).equals(expected)
    for path in store.glob("results/*"):
        path.write_bytes(path.read_bytes()[:-20])
    assert wb.detect(wb.load(store)).equals(expected)
    assert len(checked) == 3 * len(few)


def test_each_choice_of_rules_key_and_checks_has_its_own_results(store, few):
    def first_step(run, steps):
        return [0]

    rule = {"name": "no-search", "when": {"action": "read"}, "never": True}
    choices = [
        {},
        {"use_reference": False},
        {"rules": [rule]},
        {"rules": [rule | {"when": {"kind": "user"}}]},
    ]
    seen = []
    for options in choices:
        seen.append(wb.localize(wb.load(store), **options))
        pd.testing.assert_frame_equal(seen[-1], wb.localize(few, **options))
    assert not any(seen[0].equals(other) for other in seen[1:])
    wb.register_check(first_step, severity=1)
    try:
        assert not wb.localize(wb.load(store)).equals(seen[0])
    finally:
        wb.register_check(None, name="first_step")
    assert wb.localize(wb.load(store)).equals(seen[0])


def test_a_selection_uses_what_is_kept_for_whole_tasks_and_replaces_nothing(store, few, checked):
    wb.detect(wb.load(store))
    files = {path: path.read_bytes() for path in store.glob("results/*")}
    checked.clear()
    one_task = f"task_id == {few.runs['task_id'].iloc[-1]!r}"
    whole = wb.detect(wb.load(store).filter(one_task))
    assert not checked
    assert whole.equals(wb.detect(few.filter(one_task)))
    assert wb.detect(wb.load(store).filter("not success")).equals(wb.detect(few.filter("not success")))
    assert {path: path.read_bytes() for path in store.glob("results/*")} == files


def test_an_interrupted_diagnosis_goes_on_from_its_last_checkpoint(store, few, checked, monkeypatch):
    monkeypatch.setattr("workbench.corpus.analyses._CHECKPOINT_SECONDS", 0)

    def interrupted(traces):
        if len(checked) > len(few) / 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        watch_checks(patch, interrupted)
        wb.detect(wb.load(store))
    resumed = wb.detect(wb.load(store))
    assert sorted(checked) == sorted(few.runs["run_id"])
    assert resumed.equals(wb.detect(few))


def test_a_store_that_cannot_be_written_to_is_still_checked_only_once(store, few, checked, monkeypatch):
    def refuse(*_):
        raise PermissionError("Read-only file system")

    monkeypatch.setattr(Place, "creating", refuse)
    opened = wb.load(store)
    wb.detect(opened), wb.localize(opened), wb.triage(opened)
    assert len(checked) == len(few)


def by_assignment(runs):
    runs["success"] = (runs.index % 2 == 0).tolist()


def by_loc(runs):
    runs.loc[runs.index[::3], "success"] = False


@pytest.mark.parametrize("is_stored", [False, True])
def test_editing_runs_in_place_gives_fresh_answers(store, few, is_stored):
    edited = wb.load(store) if is_stored else afresh(few)
    original = before = wb.localize(edited)
    for edit in (by_loc, by_assignment, by_loc):
        edit(edited.runs)
        assert not wb.localize(edited).equals(before)
        before = wb.localize(edited)
        expected = afresh(few)
        expected.runs = edited.runs.copy()
        assert before.equals(wb.localize(expected))
        assert wb.triage(edited).equals(wb.triage(expected))
    assert wb.localize(wb.load(store)).equals(original)


def test_editing_a_result_does_not_reach_the_next_caller(few):
    for analysis in (wb.detect, wb.localize, wb.triage):
        frame = analysis(few)
        frame.loc[0, "run_id"] = "edited"
        assert analysis(few)["run_id"].iloc[0] != "edited"
