import pandas as pd
import pytest

import workbench as wb
from tests.llm.runs import refunds
from tests.llm.server import failure, verdict


def named(chances):
    candidates = [verdict(step) | {"chance": chance} for step, chance in chances.items()]
    return {"what_went_wrong": "No refund was made.", "candidates": candidates}


def suspects(scores):
    rows = {"run_id": "run-00", "step": list(scores), "score": list(scores.values()), "reason": "It failed."}
    return pd.DataFrame(rows).assign(rank=range(1, len(scores) + 1))


def test_the_localizer_decides_a_close_call_and_adds_its_own_steps(server, judge):
    server.play(named({4: 45, 0: 36}))
    found = judge.localize(refunds(1), method="combined", suspects=suspects({0: 0.6, 5: 0.3}))
    assert found[["step", "rank"]].to_numpy().tolist() == [[0, 1], [4, 2], [5, 3]]
    assert found["score"].tolist() == pytest.approx([0.44, 0.3, 0.1])
    assert found["reason"].tolist()[1:] == ["It misread the order.", "Not named by the model. It failed."]
    assert found["category"].isna().tolist() == [False, False, True]
    (request,) = server.requests
    assert "misread_output: " in request.system
    assert "At step 3" in request.section("findings")


@pytest.mark.parametrize("scores", [{0: 900, 5: -3}, {0: None, 5: None}])
def test_scores_that_are_no_chances_count_by_rank_and_cannot_drown_the_model(server, judge, scores):
    server.play(named({4: 100, 0: 100}))
    found = judge.localize(refunds(1), method="combined", suspects=suspects(scores))
    assert found["score"].tolist() == pytest.approx([1 / 2, 1 / 3, 1 / 12])


def test_samples_are_averaged(server, judge):
    server.play(named({4: 60, 0: 30}), named({0: 60}))
    found = judge.localize(refunds(1), method="combined", samples=2, suspects=suspects({5: 0.3}))
    assert found["score"].tolist() == pytest.approx([0.3, 0.2, 0.1])
    assert found["step"].tolist() == [0, 4, 5]


def test_the_localizer_does_not_speak_for_a_model_that_names_no_step(server, judge):
    server.play(named({}), failure(500, "Down"))
    with pytest.warns(wb.WorkbenchWarning, match="1 of 2 runs"):
        found = judge.localize(refunds(2), method="combined")
    assert found["step"].isna().tolist() == [True, True]
    assert found["kind"][0] == "unsure"
