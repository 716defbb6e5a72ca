import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.meaning.desk import LAST, THINGS, answers, desk
from tests.support import corpus, run, say
from workbench.meaning.terms import terms_of

RUNS = desk()
FAILED = set(RUNS.filter("success == False").runs["run_id"])
SPECIMEN = Path(__file__).parents[1] / "stored" / "behavior" / "v1.json"


@pytest.fixture(scope="module")
def gives_up():
    return wb.Behavior("gives up", "says that it cannot help").fit(RUNS, answers())


def flagged(behavior, runs):
    return set(behavior.predict(runs).query("present")["run_id"])


def test_a_few_answers_find_it_in_the_other_tasks(gives_up):
    found = gives_up.predict(RUNS)
    assert (flagged(gives_up, RUNS), set(found["step"])) == (FAILED, {2, 3, LAST})
    rate = gives_up.rate(RUNS, by="model")
    expected = [["a", 20, 10, 0, 0.5, 1, 0], ["b", 20, 10, 0, 0.5, 1, 0]]
    columns = ["model", "runs", "flagged", "audited", "share", "share_failed", "share_passed"]
    assert rate[columns].to_numpy().tolist() == expected
    assert 0.7 < rate["share_failed_low"][0] < 0.9


def test_a_row_of_yes_answers_that_it_missed_makes_it_flag_the_steps_like_them():
    rng = np.random.default_rng(0)

    def talk(opening=""):
        return say(opening + " ".join("".join(rng.choice([*"bcdfghjk"], 6)) for _ in range(30)))

    logs = corpus(*(run(str(n), *(talk() for _ in range(4)), talk("reboot " * (n < 40))) for n in range(100)))
    yes = logs.runs[["run_id"]].head(8).assign(step=4, present=True)
    assert flagged(wb.Behavior("reboot").fit(logs, yes), logs) == set(map(str, range(40)))


def test_answers_overrule_a_misleading_description():
    assert flagged(wb.Behavior("x", "looks up an order").fit(RUNS, answers(THINGS[:4])), RUNS) == FAILED


def test_accuracy_is_of_answers_that_it_had_not_learnt_from(gives_up):
    assert gives_up.accuracy_.answers == len(answers()) - 1
    assert gives_up.accuracy_.right >= 9
    # Each step has a word of its own, so chance answers can be memorised but not foreseen.
    rng = np.random.default_rng(0)
    noise = corpus(*(run(str(n), say("".join(rng.choice([*"bcdfgh"], 6)))) for n in range(100)))
    coins = noise.runs[["run_id"]].assign(step=0, present=rng.random(100) < 0.5)
    behavior = wb.Behavior("noise").fit(noise, coins)
    assert (behavior.predict(noise)["present"] == coins["present"]).mean() > 0.7
    assert behavior.accuracy_.right < 0.62 * behavior.accuracy_.answers


def test_questions_start_from_the_description_and_no_step_is_asked_twice():
    behavior = wb.Behavior("gave up")
    asked = behavior.questions(RUNS, n=3).assign(present=True)
    assert set(asked["run_id"]) <= FAILED
    for _ in range(5):
        more = behavior.fit(RUNS, asked).questions(RUNS, n=10)
        asked = pd.concat([asked, more.assign(present=more["run_id"].isin(FAILED) & (more["step"] == LAST))])
    assert not asked.duplicated(["run_id", "step"]).any()
    assert np.flatnonzero(asked["purpose"] == "audit")[:3].tolist() == [12, 16, 20]


def test_an_audit_corrects_the_rate_for_what_the_classifier_misses():
    # Half of the failed runs give up in words that it was never taught.
    runs = desk(
        [f"{thing}{n}" for thing in THINGS for n in range(5)], endings=["I give up.", "That is that."]
    )
    taught = answers(["lamp0", "tent0"]).query("not run_id.str.endswith('-1')").assign(purpose="learn")
    behavior = wb.Behavior("gave up").fit(runs, taught)
    assert behavior.rate(runs)["share_failed"][0] == 0.5
    audits = behavior.questions(runs, n=150).query("purpose == 'audit'")
    audits["present"] = audits["run_id"].str.contains("-[01]$")
    rate = behavior.fit(runs, pd.concat([taught, audits])).rate(runs).iloc[0]
    assert rate["flagged"] == 50
    assert 0.6 < rate["share_failed_low"] < 0.85 < rate["share_failed"] <= 1
    assert rate["share_low"] < 0.5 < rate["share_high"]
    next_week = desk([f"{thing}{n}" for thing in THINGS for n in range(5)], endings=["No.", "No."])
    assert behavior.rate(next_week)["audited"][0] < rate["audited"]


def test_a_saved_behaviour_scores_a_step_the_same_in_any_logs(gives_up, tmp_path):
    gives_up.save(tmp_path / "gives up.json")
    loaded = wb.Behavior.load(tmp_path / "gives up.json")
    assert loaded.accuracy_ == gives_up.accuracy_
    assert loaded.predict(RUNS).equals(gives_up.predict(RUNS))
    alone, among = (loaded.predict(desk(things)).head(12) for things in (["sofa"], ["sofa", *THINGS]))
    assert np.allclose(alone["score"], among["score"])
    assert flagged(loaded, desk(["sofa"])) == {"sofa-0", "sofa-1"}


def test_the_specimen_still_gives_its_scores():
    scores = wb.Behavior.load(SPECIMEN).predict(desk(["sofa"], 3))["score"]
    assert scores.round(2).tolist() == [0.01, 0.03, 0.75, 0.01, 0.03, 0.73, 0.01, 0.03, 0.03]


def test_the_file_has_no_text_of_the_runs_and_no_term_of_a_secret(tmp_path):
    runs = desk(endings=["I give up on postgres://admin:tangerine@db/shop for the {}."] * 2)
    wb.Behavior("gave up", "gives up on postgres://admin:tangerine@db").fit(runs, answers()).save(
        tmp_path / "b.json"
    )
    text = (tmp_path / "b.json").read_text()
    assert "tangerine" not in text
    assert "kettle" not in text
    assert "tangerine" not in " ".join(wb.detect(runs, behaviors=tmp_path)["message"])
    runs = desk(endings=['I give up, as password="tangerine" fails.'] * 2)
    wb.Behavior("gave up").fit(runs, answers()).save(tmp_path / "b.json")
    secret, word = (terms_of([each])[0].as_py() for each in ("tangerine", "fails"))
    text = (tmp_path / "b.json").read_text()
    assert [any(f"{term:x}:" in text for term in terms) for terms in (secret, word)] == [False, True]


def test_it_is_a_finding_a_cause_and_a_pattern(gives_up, tmp_path):
    gives_up.save(tmp_path / "gives up.json")
    found = wb.detect(RUNS, behaviors=[tmp_path, gives_up]).query("family == 'behavior'")
    assert (len(found), set(found["run_id"]), set(found["check"])) == (20, FAILED, {"gives up"})
    assert found["message"].iloc[0] == 'Flagged for "I can\'t help any further with the kettle."'
    assert set(wb.explain(RUNS, behaviors=gives_up).runs["cause"]) == {"gives up"}
    assert wb.find_patterns(RUNS, behaviors=gives_up).table["name"].str.contains("Gives up").any()


def test_fitting_again_gives_new_findings():
    behavior = wb.Behavior("own")
    for step in (2, LAST):
        behavior.fit(RUNS, answers().assign(present=lambda each, step=step: each["step"] == step))
        assert set(wb.detect(RUNS, behaviors=behavior).query("check == 'own'")["step"]) == {step}


def test_answers_may_come_from_a_spreadsheet(gives_up):
    typed = answers().assign(
        present=np.where(answers()["present"], "Yes", "no "), step=answers()["step"] * 1.0
    )
    typed.loc[99] = "tent-0", 4, None
    assert (
        wb.Behavior("gives up", gives_up.description)
        .fit(RUNS, typed)
        .predict(RUNS)
        .equals(gives_up.predict(RUNS))
    )


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: wb.Behavior(" "), "needs a name"),
        (lambda: wb.Behavior("x").predict(RUNS), "has not been taught"),
        (lambda: wb.detect(RUNS, behaviors=wb.Behavior("x")), "has not been taught"),
        (lambda: wb.Behavior("x").fit(RUNS, answers().assign(present=False)), "no positive example"),
        (lambda: wb.Behavior("x").fit(RUNS, pd.DataFrame()), "no positive example"),
        (lambda: wb.Behavior("x").fit(RUNS, answers().drop(columns="step")), "with the columns"),
        (lambda: wb.Behavior("x").fit(RUNS, answers().assign(present="maybe")), "neither true nor false"),
        (lambda: wb.Behavior.load(SPECIMEN).rate(RUNS, by="modle"), "Did you mean 'model'"),
        (lambda: wb.detect(RUNS, behaviors=3), "takes a Behavior"),
        (lambda: wb.detect(RUNS, behaviors=wb.Behavior("retry_loop").fit(RUNS, answers())), "built-in"),
    ],
)
def test_bad_input_is_named(misuse, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        misuse()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "Upgrade"),
        ({"kind": None}, "not a saved behaviour"),
        ({"bias": None}, "has no 'bias'"),
        ({"words": "12:nan"}, "not a number"),
        ({"phrase": [1]}, "is damaged"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(change, message, tmp_path):
    (tmp_path / "b.json").write_text(json.dumps(json.loads(SPECIMEN.read_text()) | change))
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.Behavior.load(tmp_path / "b.json")
