import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.llm.runs import refund, refunds
from tests.llm.server import failure, verdict
from tests.support import corpus
from workbench.llm.combining import rank_by_votes
from workbench.llm.methods import Verdict


def labels_at(steps, **columns):
    rows = {"run_id": list(steps), "step": list(steps.values()), "kind": "critical", "annotator": "ana"}
    return pd.DataFrame(rows | columns)


def test_the_default_shows_run_taxonomy_and_findings_and_returns_a_suspect(server, judge):
    server.play(verdict(2, cited=[3, 1, 1]))
    runs = corpus(refund("bad"), refund("good", success=True))
    (row,) = judge.localize(runs).to_dict("records")
    assert row == {
        "run_id": "bad",
        "step": 2,
        "rank": 1,
        "score": 1.0,
        "reason": "It misread the order.",
        "actor": "agent",
        "category": "misread_output",
        "taxonomy": "agentrx",
        "evidence": [1, 3],
        "kind": "critical",
        "condensed": False,
        "error": None,
    }
    (request,) = server.requests
    assert (request.path, request.body["model"]) == ("/v1/chat/completions", "scripted")
    assert request.steps == [0, 1, 2, 3, 4, 5]
    assert all(category.definition in request.system for category in wb.load_taxonomy().categories)
    messages = wb.detect(runs).query("run_id == 'bad' and severity > 0")["message"]
    assert len(messages)
    assert all(message in request.section("findings") for message in messages)


def test_all_at_once_shows_no_findings_and_takes_another_taxonomy(server, judge):
    category = wb.load_taxonomy("mast").categories[0].id
    server.play(verdict(2, category))
    found = judge.localize(refunds(1), method="all_at_once", taxonomy="mast")
    assert found[["category", "taxonomy"]].iloc[0].tolist() == [category, "mast"]
    assert server.requests[0].section("findings") is None


@pytest.mark.parametrize("use_reference", [True, False])
def test_the_answer_key_is_shown_on_request_and_the_grader_never(server, judge, use_reference):
    runs = corpus(refund("r", reference={"answer": "forty-two", "grader": {"why": "verdict-text"}}))
    judge.localize(runs, use_reference=use_reference)
    assert ("forty-two" in server.requests[0].user) == use_reference
    assert "verdict-text" not in server.requests[0].user


def test_step_by_step_shows_growing_prefixes_and_stops_at_the_first_mistake(server, judge):
    server.script = lambda request: verdict(2 if request.steps[-1] == 2 else None)
    assert judge.localize(refunds(1), method="step_by_step")["step"].tolist() == [2]
    assert [request.steps for request in server.requests] == [[0], [0, 1], [0, 1, 2]]


def test_step_by_step_that_finds_nothing_in_a_failed_run_is_unsure(server, judge):
    server.script = lambda request: verdict(None)
    (row,) = judge.localize(refunds(1), method="step_by_step").to_dict("records")
    assert (row["step"], row["kind"], row["error"]) == (None, "unsure", None)


@pytest.mark.parametrize("critical", range(6))
def test_binary_search_reaches_every_step(server, judge, critical):
    def oracle(request):
        if second := re.search(r"in the second, steps? (\d+)", request.user):
            return {"reason": "", "stretch": "second" if critical >= int(second[1]) else "first"}
        return verdict(int(re.search(r"has led to step (\d+)", request.user)[1]))

    server.script = oracle
    assert judge.localize(refunds(1), method="binary_search")["step"].tolist() == [critical]
    assert len(server.requests) <= 4


def test_binary_search_tosses_no_coin(server, judge):
    server.play({"reason": "", "stretch": "neither"})
    with pytest.warns(wb.WorkbenchWarning, match="wrong form in stretch"):
        assert judge.localize(refunds(1), method="binary_search")["step"].isna().all()


def test_samples_vote_and_a_failed_sample_is_reported(server, judge):
    votes = [verdict(4), verdict(0), verdict(4, "invented_information", "Made up."), failure(500, "Down")]
    server.play(*votes, verdict(4, "invented_information", "Again."))
    with pytest.warns(wb.WorkbenchWarning, match="1 of 1 run"):
        found = judge.localize(refunds(1), samples=5)
    assert found[["step", "rank", "score", "category", "reason"]].to_numpy().tolist()[:2] == [
        [4, 1, 0.6, "invented_information", "Made up."],
        [0, 2, 0.2, "misread_output", "It misread the order."],
    ]
    assert "Down" in found["error"].iloc[2]
    assert all(request.body["temperature"] > 0 for request in server.requests)


@given(st.lists(st.tuples(st.none() | st.integers(0, 5), st.sampled_from("ab")), min_size=1, max_size=7))
def test_a_vote_names_only_what_a_sample_chose(votes):
    run = refund("r")
    run.steps[3].turn = 2
    rows = rank_by_votes(run, [Verdict(*vote, "", []) for vote in votes], len(votes), failed=False)
    assert {(row["step"], row["category"]) for row in rows} <= set(votes)
    turns = [None if step is None else run.steps[step].turn for step, _ in votes]
    assert rows[0]["score"] == max(map(turns.count, turns)) / len(votes)


def test_examples_are_the_most_similar_failures_of_other_tasks(server, judge):
    runs = corpus(
        refund("asked", task="Return the purple kettle.", task_id="t"),
        refund("same-id", task="Return the purple kettle now.", task_id="t"),
        refund("same-text", task="Return the purple kettle."),
        refund("by-model", task="Return that purple kettle."),
        refund("far", task="Book a flight."),
        refund("near", task="Swap a purple kettle."),
    )
    names = runs.runs["run_id"].tolist()
    origins = ["model" if name == "by-model" else "human" for name in names]
    labels = labels_at(dict.fromkeys(names, 2), note=[f"note on {name}" for name in names], origin=origins)
    for k, expected in [(1, ["near"]), (9, ["near", "far"])]:
        judge.localize(runs.filter(["asked"]), examples=labels, example_runs=runs, k=k)
        assert re.findall(r"note on (\S+)", server.requests[-1].user) == expected
        assert server.requests[-1].steps == [0, 1, 2, 3, 4, 5]


def test_labels_never_reach_the_model_unless_passed(server, judge, sample):
    runs = sample.filter(sample.labels["run_id"].unique()[:3].tolist())
    judge.localize(runs)
    assert len(server.requests) == 3
    assert not any(note in request.user for note in runs.labels["note"] for request in server.requests)


def test_verdicts_are_scored_stored_and_learned_from(server, judge, tmp_path):
    runs = corpus(*(refund(f"bad-{n}") for n in range(4)), refund("good", success=True))
    replies = {"bad-0": verdict(5), "bad-1": verdict(5), "bad-2": verdict(4), "good": verdict(None)}
    server.script = lambda r: replies.get(re.search(r"I am ([\w-]+)", r.user)[1], failure(500, "Down"))
    with pytest.warns(wb.WorkbenchWarning, match="1 of 5 runs"):
        found = judge.localize(runs, runs="all")
    assert not any("The run failed" in request.user for request in server.requests)
    people = labels_at({f"bad-{n}": 5 for n in range(4)})

    with pytest.warns(wb.WorkbenchWarning, match="1 of 4 labelled runs have no suspects"):
        scores = wb.evaluate(runs, found, people).set_index(["metric", "method"])["value"]
    assert (scores["exact", "suspects"], scores["within_1", "suspects"]) == (0.5, 0.75)

    store = judge.save_labels(runs, found, tmp_path / "labels")
    stored = store.frame()
    assert stored["kind"].tolist() == ["critical", "critical", "critical", "clean"]
    assert set(zip(stored["origin"], stored["annotator"], strict=True)) == {("model", "scripted")}
    assert judge.save_labels(runs, found, store).frame().equals(stored)

    store.add(runs, "bad-2", 5, annotator="ana")
    exact = wb.evaluate(runs, found, store).query("metric == 'exact' and method == 'suspects'")
    assert exact[["value", "n"]].iloc[0].tolist() == [0, 1]

    people = pd.concat([people, labels_at({"good": None}, kind="clean")])
    for agreed in (wb.agreement(runs, [people, store]), wb.agreement(runs, people, judges={"m": found})):
        assert agreed.judges[["judged", "tpr", "tnr"]].iloc[0].tolist() == [4, 1, 1]

    def score_of_last_step(**suspects):
        ranked = wb.Localizer().predict(runs, top=None, **suspects)
        return ranked.query("run_id == 'bad-0' and step == 5")["score"].item()

    assert score_of_last_step(suspects=found) > score_of_last_step()


def test_a_new_verdict_replaces_the_models_label_and_nobody_elses(server, make_judge, tmp_path):
    runs, store, judge = refunds(1), wb.LabelStore(tmp_path / "labels"), make_judge(cache=False)
    store.add(runs, "run-00", 3, annotator="ana")
    server.play(verdict(1), verdict(2, cited=[1]))
    for _ in range(2):
        judge.save_labels(runs, judge.localize(runs), store)
    assert store.frame()[["annotator", "step", "note"]].iloc[1].tolist() == [
        "scripted",
        2,
        "It misread the order. Steps cited: 1.",
    ]
    assert store.frame()["step"].tolist() == [3, 2]


def test_no_failed_run_gives_an_empty_frame_and_no_request(server, judge):
    found = judge.localize(corpus(refund("good", success=True)))
    assert (len(found), "error" in found, server.requests) == (0, True, [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "method must be one of agentrx"),
        ({"samples": 0}, "samples must be a whole number"),
        ({"runs": "passed"}, "runs must be one of"),
        ({"examples": labels_at({"elsewhere": 1})}, "example_runs="),
        ({"example_runs": refunds(1)}, "examples="),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_sent(server, judge, options, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        judge.localize(refunds(1), **options)
    assert not server.requests


def test_saving_takes_the_top_score_and_replaces_no_persons_label(judge, tmp_path):
    runs, suspects = refunds(1), pd.DataFrame({"run_id": "run-00", "step": [3, 2], "score": [0.1, 0.9]})
    store = judge.save_labels(runs, suspects, tmp_path)
    store.add(runs, "run-00", 1, annotator="ana")
    with pytest.raises(wb.WorkbenchError, match="ana's own labels"):
        judge.save_labels(runs, suspects, store, annotator="ana")
    assert store.frame()[["annotator", "step"]].to_numpy().tolist() == [["scripted", 2], ["ana", 1]]
