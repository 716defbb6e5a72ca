import sys
from types import SimpleNamespace

import numpy as np
import pytest

import workbench as wb
from tests.meaning.desk import LAST, PROMPT, THINGS, desk
from tests.support import corpus, run, say, user
from workbench.meaning import vectors
from workbench.meaning.vectors import step_vectors

RUNS = desk()


def messages(*texts):
    return corpus(*(run(str(number), say(text)) for number, text in enumerate(texts)))


def test_gave_up_finds_the_sentences_that_give_up_in_other_words():
    found = wb.search(RUNS, "gave up", top=20)
    assert set(found["run_id"]) == set(RUNS.filter("success == False").runs["run_id"])
    assert set(found["step"]) == {LAST}
    assert "I can't help any further with the lamp." in set(found["sentence"])
    assert found["score"].is_monotonic_decreasing


def test_a_shared_prompt_matches_no_run_in_either_role():
    assert wb.search(desk(endings=[]), "gave up").empty
    as_user = corpus(*(run(thing, user(f"{PROMPT} My {thing} broke."), say("Done.")) for thing in THINGS))
    assert wb.search(as_user, "gave up").empty
    assert wb.search(as_user, "kettle")["sentence"].tolist() == ["My kettle broke."]


def test_users_come_first_only_when_the_phrase_is_about_them():
    runs = corpus(run("a", user("Sorry about that."), say("Sorry about that.")))
    assert [wb.search(runs, phrase)["step"][0] for phrase in ("apologises", "the user apologises")] == [1, 0]


@pytest.mark.parametrize("step", [1, 2, 3, LAST])
def test_like_finds_steps_like_that_step(step):
    assert set(wb.search(RUNS, like=[("lamp-0", step)], top=10)["step"]) == {step}


def test_every_step_is_scored_on_request_and_an_unknown_word_matches_none():
    assert len(wb.search(RUNS, "xyzzy", top=None)) == 4 * len(RUNS)
    assert wb.search(RUNS, "xyzzy").empty


@pytest.mark.parametrize(("phrase", "expected"), [("退款", "0"), ("ВОЗВРАТ", "1"), ("cafe\u0301", "2")])
def test_other_scripts_are_matched_by_their_words(phrase, expected):
    runs = messages("我无法为您退款。", "Возврат оформлен.", "Au café.")
    assert wb.search(runs, phrase)["run_id"].tolist() == [expected]


@pytest.mark.parametrize("runs", [corpus(), corpus(run("a")), messages("42")])
def test_runs_with_no_words_have_vectors_and_no_match(runs):
    assert wb.search(runs, "gave up").empty
    assert len(step_vectors(runs).dense) == len(step_vectors(runs).steps)
    assert len(wb.Behavior("gave up").questions(runs)) == len(step_vectors(runs).steps)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"query": "  "}, "Give a phrase"),
        ({"like": []}, "Give a phrase"),
        ({"like": [("lamp-0", 9)]}, "has no step 9"),
        ({"like": [("lump-0", 1)]}, "lump-0"),
        ({"like": "lamp-0"}, "takes a list of"),
        ({"query": "a", "top": 0}, "top must be"),
        ({"query": "a", "embedder": "bert"}, "embedder must be"),
        ({"query": "a", "embedder": lambda texts: [[1.0]]}, "one row of finite numbers"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.search(RUNS, **options)


def test_an_embedder_alone_decides_and_a_missing_one_is_not_replaced(monkeypatch):
    def by_length(texts):
        return [[len(text) < 8, len(text) >= 8] for text in texts]

    runs = messages("I am very sorry.", "Fine.")
    assert wb.search(runs, "sorry", embedder=by_length)["run_id"].tolist() == ["1"]
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(wb.WorkbenchError, match="pip install sentence-transformers"):
        wb.search(runs, "sorry", embedder="multilingual")
    library = SimpleNamespace(SentenceTransformer=lambda name: SimpleNamespace(encode=by_length))
    monkeypatch.setitem(sys.modules, "sentence_transformers", library)
    assert step_vectors(runs, embedder="some/model").dense.tolist() == [[0, 1], [1, 0]]


def test_dense_vectors_follow_the_act_and_not_the_task():
    found = step_vectors(RUNS)
    rows = found.steps.reset_index().set_index(["run_id", "step"])["index"]
    looks_up, elsewhere, gives_up = found.dense[rows[[("lamp-0", 2), ("tent-0", 2), ("lamp-0", LAST)]]]
    assert looks_up @ elsewhere > 0.99
    assert looks_up @ gives_up < 0.5
    assert np.allclose(np.linalg.norm(found.dense, axis=1), 1, atol=1e-4)


def test_a_store_keeps_its_vectors_until_it_grows(tmp_path, monkeypatch):
    desk(THINGS[:3]).save(tmp_path)
    first = step_vectors(wb.load(tmp_path)).dense
    with monkeypatch.context() as patch:
        for name in ("sentence_table", "terms_of", "StepVectors._reduced"):
            patch.setattr(f"workbench.meaning.vectors.{name}", None)
        assert np.array_equal(step_vectors(wb.load(tmp_path)).dense, first)
    assert len(wb.search(wb.load(tmp_path).filter("model == 'a'"), "x", top=None)) == len(first) / 2
    RUNS.save(tmp_path)
    assert wb.search(wb.load(tmp_path), "tent").equals(wb.search(RUNS, "tent"))


def test_past_the_limit_a_sample_is_searched_and_every_run_is_still_checked(monkeypatch):
    monkeypatch.setattr(vectors, "MOST_STEPS", 100)
    monkeypatch.setattr("workbench.meaning.behavior.MOST_STEPS", 100)
    runs = desk()
    with pytest.warns(wb.WorkbenchWarning, match="20 of 40 runs"):
        found = wb.search(runs, "gave up", top=None)
    assert found["run_id"].nunique() == 20
    behavior = wb.Behavior("gave up").fit(runs, found.head(30).assign(present=found["score"] > 0.5))
    assert behavior.predict(runs)["present"].sum() == 20
    assert behavior.rate(runs)["runs"].tolist() == [20]
