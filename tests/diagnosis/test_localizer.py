import json
import shutil
import subprocess
import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.support import call, corpus, run, say, user
from workbench.corpus import Step, run_records
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.localizer import ranges, serialization
from workbench.localizer.features import FEATURES
from workbench.localizer.scorer import softmax
from workbench.views.advice import Advice

STORED = Path(__file__).parents[1] / "stored" / "localizer" / "v1.json"
COLUMNS = ["run_id", "step", "rank", "score", "reason", "actor", "stands_out"]


def errand(number, **fields):
    """Eight lookups and nothing to tell them apart but the tool. The team blames get_tariff."""
    tools = ["get_order"] * 8
    tools[number % 8] = "get_tariff"
    steps = [call(tool, {"page": page}) for page, tool in enumerate(tools)]
    return run(f"r{number}", user("Look it up"), *steps, task_id=f"t{number}", **fields)


def errands(numbers):
    runs = corpus(*(errand(number, success=False) for number in numbers))
    labels = pd.DataFrame({"run_id": f"r{n}", "step": n % 8 + 1, "kind": "critical"} for n in numbers)
    return runs, labels


def exact(suspects, labels):
    return len(suspects[suspects["rank"] == 1].merge(labels, on=["run_id", "step"])) / len(labels)


def test_only_runs_that_did_not_pass_get_suspects_in_the_order_of_the_corpus():
    runs = corpus(errand(3), errand(1, success=True), run("empty", success=False), errand(2, success=False))
    suspects = wb.localize(runs, top=2)
    assert list(suspects.columns) == COLUMNS
    assert suspects[["run_id", "rank"]].to_numpy().tolist() == [["r3", 1], ["r3", 2], ["r2", 1], ["r2", 2]]


def test_an_empty_corpus_gives_the_same_columns():
    assert list(wb.localize(corpus()).columns) == COLUMNS


def test_every_turn_is_one_suspect_and_points_at_its_call():
    one = run(
        "r", Step(kind="system", text="Be kind"), user("Hi"), say("Looking"), call("get"), user("Well?")
    )
    one.steps[3].turn = 2
    suspects = wb.localize(corpus(one), top=None)
    assert sorted(suspects["step"]) == [0, 1, 3, 4]
    assert suspects["step"].iloc[-1] == 0
    assert suspects["score"].sum() == pytest.approx(1)
    assert suspects.set_index("step")["actor"][[3, 4]].tolist() == ["agent", "user"]


def test_changing_a_result_does_not_change_the_next():
    runs = corpus(errand(1))
    first = wb.localize(runs)
    first["step"] = -1
    assert wb.localize(runs)["step"].min() >= 0
    order = wb.triage(runs)
    order["priority"] = -1
    assert wb.triage(runs)["priority"].min() >= 0


@pytest.mark.parametrize("top", [0, -1, 1.5, "3", True])
def test_a_bad_top_is_refused(top):
    with pytest.raises(wb.WorkbenchError, match="top must be"):
        wb.localize(corpus(errand(1)), top=top)


def test_given_findings_stand_in_for_the_checks(sample):
    assert wb.localize(sample, findings=wb.detect(sample)).equals(wb.localize(sample))
    own = pd.DataFrame([{"run_id": "r1", "step": 5, "check": "mine", "severity": 1, "message": "It is odd."}])
    top = wb.localize(corpus(errand(1)), findings=own).iloc[0]
    assert (top["step"], top["reason"]) == (5, "It is odd.")


def test_without_the_reference_the_key_changes_nothing(sample):
    runs = run_records(sample)
    for each in runs:
        each.reference = None
    expected = wb.localize(corpus(*runs))
    assert wb.localize(sample, use_reference=False).equals(expected)
    assert wb.localize(sample, use_reference=False, findings=wb.detect(sample)).equals(expected)
    assert not wb.localize(sample).equals(expected)


def test_batches_change_nothing(sample, monkeypatch):
    expected = wb.localize(sample), wb.Localizer().fit(sample, sample.labels[:20]).coef_
    batches = wb.Corpus.batches
    monkeypatch.setattr(wb.Corpus, "batches", lambda self: batches(self, steps=900))
    monkeypatch.setattr("workbench.corpus.corpus.BATCH_STEPS", 900)
    split = sample.filter(sample.runs["run_id"].tolist())
    assert wb.localize(split).equals(expected[0])
    pd.testing.assert_series_equal(
        wb.Localizer().fit(split, sample.labels[:20]).coef_, expected[1], atol=1e-3
    )


def test_fitting_learns_what_a_team_blames_and_says_so():
    unseen, truth = errands(range(100, 116))
    assert exact(wb.localize(unseen), truth) < 0.2
    suspects = wb.Localizer().fit(*errands(range(10))).predict(unseen)
    assert exact(suspects, truth) == 1
    assert "get_tariff" in suspects["reason"].iloc[0]


def remarks(numbers, blamed):
    """Eight remarks, one of which says "probably". ``blamed`` gives the step to label."""
    runs = [
        run(
            f"r{n}",
            user("Go"),
            *(say(f"It is {'probably' if k == n % 8 else 'actually'} so") for k in range(8)),
        )
        for n in numbers
    ]
    labels = pd.DataFrame({"run_id": f"r{n}", "step": blamed(n), "kind": "critical"} for n in numbers)
    return corpus(*runs), labels


@pytest.mark.parametrize(
    ("blamed", "reason", "words"),
    [(lambda n: n % 8 + 1, 'say "probably"', ["word:probably"]), (lambda n: 7, "last but one", [])],
    ids=["word", "place"],
)
def test_fitting_learns_a_word_or_a_place_and_keeps_only_telling_words(blamed, reason, words):
    model, (unseen, truth) = wb.Localizer().fit(*remarks(range(40), blamed)), remarks(range(40, 56), blamed)
    suspects = model.predict(unseen, top=1)
    assert exact(suspects, truth) == 1
    assert suspects["reason"].str.contains(reason).all()
    assert [name for name in model.coef_.index if name.startswith("word:")] == words


@pytest.mark.parametrize("seed", range(4))
def test_ten_random_labels_do_not_wreck_it(sample, seed):
    failed = sample.filter("success == False").runs.sample(10, random_state=seed)
    noise = failed[["run_id"]].assign(
        step=np.random.default_rng(seed).integers(failed["n_steps"]), kind="critical"
    )
    truth = sample.labels[["run_id", "step"]]
    assert (
        exact(wb.Localizer().fit(sample, noise).predict(sample), truth)
        > exact(wb.localize(sample), truth) - 0.1
    )


def test_fitting_on_nothing_warns_and_keeps_the_shipped_coefficients():
    runs, labels = errands(range(3))
    with pytest.warns(wb.WorkbenchWarning, match="critical label"):
        model = wb.Localizer().fit(runs, labels.assign(kind="symptom"))
    assert model.predict(runs).equals(wb.localize(runs))


def test_fit_takes_a_label_store_or_its_folder(tmp_path):
    runs, labels = errands(range(6))
    store = wb.LabelStore(tmp_path)
    for label in labels.itertuples():
        store.add(runs, label.run_id, label.step, annotator="ana")
    expected = wb.Localizer().fit(runs, labels).coef_
    assert all(wb.Localizer().fit(runs, given).coef_.equals(expected) for given in (store, tmp_path))


@pytest.mark.parametrize("start", [3, "model.json", {"finding": "high"}])
def test_a_bad_start_is_refused(start):
    with pytest.raises(wb.WorkbenchError, match="start must"):
        wb.Localizer(start=start).predict(corpus(errand(1)))


def test_another_methods_suspects_count_as_far_as_labels_bear_them_out():
    runs, labels = errands(range(24))
    judge = labels.assign(step=labels["step"] % 8 + 1, rank=1)
    assert exact(wb.localize(runs, suspects=judge), judge[["run_id", "step"]]) == 1
    wrong = wb.Localizer().fit(runs, labels, suspects=judge).coef_
    right = wb.Localizer().fit(runs, judge, suspects=judge).coef_
    assert wrong["tools/suggested"] < 0 < right["tools/suggested"]


class CountingScorer:
    """Scores a feature by how often a critical turn had it."""

    def __init__(self):
        self.counts = Counter()

    def fit(self, examples):
        self.counts.update(name for each in examples for turn in each.critical for name in each.turns[turn])
        return self

    def score(self, example):
        return [sum(self.contributions(example, turn).values()) for turn in range(len(example.turns))]

    def contributions(self, example, position):
        return {name: self.counts[name] for name in example.turns[position] if name.startswith("tool:")}


def test_another_scorer_ranks_gives_reasons_and_is_calibrated(tmp_path):
    scorer, (unseen, truth) = CountingScorer(), errands(range(100, 116))
    model = wb.Localizer(scorer=scorer).fit(*errands(range(3))).calibrate(*errands(range(3, 9)))
    suspects = model.predict(unseen, top=1)
    assert exact(suspects, truth) == 1
    assert set(suspects["reason"]) == {"Your labels often blame calls of get_tariff."}
    assert model.predict_range(unseen)["first"].tolist() == truth["step"].tolist()
    assert not scorer.counts
    with pytest.raises(wb.WorkbenchError, match="Only the built-in scorer"):
        model.save(tmp_path / "model.json")
    with pytest.raises(wb.WorkbenchError, match="scorer needs fit"):
        wb.Localizer(scorer="forest").predict(unseen)


def test_where_nothing_stands_out_the_rows_say_so_and_no_view_names_a_suspect():
    plain = run("plain", Step(kind="system", text="Be brief"), user("How tall?"), say("Tall."), success=False)
    runs = corpus(plain, run("r1", *errand(1).steps, say("Found it.")))
    own = pd.DataFrame([{"run_id": "r1", "step": 5, "check": "mine", "severity": 1}])
    top = wb.localize(runs, top=1, findings=own)
    assert top[["step", "stands_out"]].to_numpy().tolist() == [[2, False], [5, True]]
    assert top["reason"].iloc[0].startswith("Nothing stands out.")
    assert top["score"].iloc[0] < 0.6
    advice = Advice(Diagnosis(runs, findings=own))
    assert [[each["step"] for each in advice.suspects_of(name)] for name in ("plain", "r1")] == [[], [5]]


def test_ranges_are_the_whole_run_until_enough_labels_calibrate_them():
    runs, _ = errands([50])
    model = wb.Localizer().fit(*errands(range(10))).calibrate(*errands(range(10, 13)))
    assert not model.calibrated
    with pytest.warns(wb.WorkbenchWarning, match="at least 4 labelled runs, and it has seen 3"):
        assert model.predict_range(runs).to_numpy().tolist() == [["r50", 0, 8]]
    assert model.calibrate(*errands(range(10, 14))).calibrated
    with warnings.catch_warnings(action="error"):
        assert model.predict_range(runs).to_numpy().tolist() == [["r50", 3, 3]]
    with pytest.warns(wb.WorkbenchWarning, match="95% ranges .* at least 19"):
        model.predict_range(runs, coverage=0.95)
    assert not model.fit(*errands(range(10))).calibrated


def test_calibration_refuses_tasks_that_fit_has_seen():
    with pytest.raises(wb.WorkbenchError, match="fit has seen 1 of these tasks, such as t4"):
        wb.Localizer().fit(*errands(range(5))).calibrate(*errands(range(4, 12)))


def test_calibration_makes_scores_follow_how_often_the_top_suspect_is_right():
    model = wb.Localizer().fit(*errands(range(10)))
    runs, labels = errands(range(10, 50))
    before = model.predict(runs, top=1)["score"].mean()
    assert model.calibrate(runs, labels).predict(runs, top=1)["score"].mean() > before
    wrong = labels.assign(step=labels["step"] % 8 + 1)
    assert model.calibrate(runs, wrong).predict(runs, top=1)["score"].mean() < before


@pytest.mark.parametrize("coverage", [0, 1, 80, "0.8", float("nan")])
def test_a_bad_coverage_is_refused(coverage):
    with pytest.raises(wb.WorkbenchError, match="coverage must"):
        wb.Localizer().predict_range(corpus(errand(1)), coverage=coverage)


@given(st.lists(st.tuples(st.floats(-30, 30), st.integers(1, 4)), min_size=1, max_size=20))
def test_costs_rise_outward_from_the_top_suspect(turns):
    chances = softmax(np.array([score for score, _ in turns]))
    costs, peak = ranges.costs(chances, [size for _, size in turns]), chances.argmax()
    assert costs[peak] == 0
    assert (np.diff(costs[peak:]) >= -1e-9 * costs[peak + 1 :]).all()
    assert (np.diff(costs[: peak + 1]) <= 1e-9 * costs[:peak]).all()


def test_ranges_cover_as_promised_even_when_the_scores_are_noise():
    rng = np.random.default_rng(0)
    costs = np.array(
        [ranges.costs(softmax(rng.normal(size=12)), [1] * 12)[rng.integers(12)] for _ in range(3000)]
    )
    covered = [
        group[0] <= ranges.threshold(group[1:], 0.8) for group in rng.choice(costs, (4000, 10)).tolist()
    ]
    assert 0.78 < np.mean(covered) < 0.83


def test_a_saved_localizer_predicts_the_same_and_remembers_its_tasks(tmp_path):
    model = wb.Localizer(rules="retail", use_reference=False).fit(*errands(range(8)))
    model.calibrate(*errands(range(8, 14))).save(tmp_path / "new" / "model.json")
    loaded, (runs, labels) = wb.Localizer.load(tmp_path / "new" / "model.json"), errands(range(6, 20))
    assert loaded.predict(runs).equals(model.predict(runs))
    assert loaded.predict_range(runs).equals(model.predict_range(runs))
    assert (wb.Rules(loaded.rules), loaded.use_reference) == (wb.Rules("retail"), False)
    with pytest.raises(wb.WorkbenchError, match="fit has seen 2"):
        loaded.calibrate(runs, labels)


def test_the_first_stored_format_still_opens():
    model, (runs, labels) = wb.Localizer.load(STORED), errands([21])
    assert (model.coef_["tool:get_tariff"], model.n_calibration_) == (2.5, 5)
    assert exact(model.predict(runs), labels) == 1
    assert model.predict_range(runs).to_numpy().tolist() == [["r21", 6, 6]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_by_an_editor_opens(tmp_path, encoding):
    (tmp_path / "m.json").write_text(STORED.read_text(), encoding=encoding, newline="\r\n")
    assert wb.Localizer.load(tmp_path / "m.json").coef_.equals(wb.Localizer.load(STORED).coef_)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "Upgrade"),
        ({"version": None}, "'version' must be 1"),
        ({"format": "rules"}, "not a saved localizer"),
        ({"coefficients": {"finding": "high"}}, "'coefficients' must be"),
        ({"coefficients": {"finding": float("nan")}}, "'coefficients' must be"),
        ({"temperature": 0}, "'temperature' must be"),
        ({"needs_rules": True}, "rules="),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, change, message):
    (tmp_path / "m.json").write_text(json.dumps(json.loads(STORED.read_text()) | change))
    with pytest.raises(wb.WorkbenchError, match=rf"m\.json.*{message}"):
        wb.Localizer.load(tmp_path / "m.json")


def test_a_missing_or_cut_file_is_refused(tmp_path):
    with pytest.raises(wb.WorkbenchError, match="Cannot read"):
        wb.Localizer.load(tmp_path / "m.json")
    with Path(shutil.copy(STORED, tmp_path / "m.json")).open("r+") as file:
        file.truncate(40)
    with pytest.raises(wb.WorkbenchError, match="not JSON"):
        wb.Localizer.load(tmp_path / "m.json")


def test_scikit_learn_can_clone_it():
    from sklearn.base import clone

    copy = clone(wb.Localizer(use_reference=False).fit(*errands(range(4))))
    assert (copy.use_reference, repr(copy)) == (False, "<Localizer: not fitted, not calibrated>")


def test_predicting_imports_neither_scipy_nor_scikit_learn():
    script = (
        "import sys, workbench as wb; c = wb.datasets.load('sample'); wb.localize(c); wb.triage(c);"
        "print(sorted({'scipy', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_shipped_coefficients_name_no_agent_tool_or_word():
    features = {name.rpartition("/")[2] for name in serialization.shipped()}
    assert {name for name in features - set(FEATURES) if not name.startswith(("check:", "family:"))} == set()


def test_shipped_coefficients_are_what_their_command_gives(outside_data):
    from tests.benchmarks.localizer_coefficients import refitted

    difference = pd.Series(refitted()).sub(pd.Series(serialization.shipped()), fill_value=0).abs()
    assert difference.max() < 0.15, "Run python -m tests.benchmarks.localizer_coefficients"
