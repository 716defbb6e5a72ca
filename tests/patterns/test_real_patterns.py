import pytest

from tests.benchmarks import pattern_quality as quality
from workbench.patterns.embedders import minilm


@pytest.mark.parametrize(("key", "least"), [(True, 0.55), (False, 0.35)])
def test_airline_patterns_follow_the_mechanism_and_not_the_task(real_corpus, key, least):
    corpus = real_corpus("tau-airline")
    assert quality.mechanisms(corpus).value_counts().to_dict() == {
        "wrong": 43,
        "extra": 35,
        "missing": 35,
        "other": 3,
    }
    scores = quality.mechanism_scores(corpus, use_reference=key)
    assert 4 <= scores["patterns"] <= 15
    assert scores["median tasks"] >= 4
    assert scores["AMI with task"] <= 0.35
    assert scores["AMI with mechanism"] >= least


def test_faults_planted_in_real_runs_are_recovered(real_corpus):
    assert sum(quality.planted_score(real_corpus("tau-airline"), seed) for seed in range(3)) / 3 >= 0.8


@pytest.mark.usefixtures("outside_data")
def test_minilm_puts_like_meanings_together():
    pytest.importorskip("onnxruntime", reason="the semantic extra is not installed")
    slow, late, wrong = minilm(
        ["The call timed out", "The request took too long", "Refund sent to the wrong card"]
    )
    assert slow @ late > 1.5 * abs(slow @ wrong)
