from itertools import combinations
from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.support import corpus, run


def trials(tasks, **fields):
    return [
        run(f"{fields}/{task}/{trial}", task_id=str(task), success=success, **fields)
        for task, verdicts in enumerate(tasks)
        for trial, success in enumerate(verdicts)
    ]


def test_tau_airline_gives_the_published_figures(real_corpus):
    rates = wb.pass_k(real_corpus("tau-airline"))
    assert [round(rate, 3) for rate in rates["pass_hat_k"]] == [0.420, 0.273, 0.220, 0.200]
    assert rates["tasks"].tolist() == [50] * 4


@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=5), min_size=1, max_size=4))
def test_rates_are_means_over_every_choice_of_k_trials(tasks):
    rates = wb.pass_k(corpus(*trials(tasks)))
    assert rates["k"].tolist() == list(range(1, max(map(len, tasks)) + 1))
    for row in rates.itertuples():
        choices = [list(combinations(task, row.k)) for task in tasks if len(task) >= row.k]
        assert row.tasks == len(choices)
        assert row.pass_at_k == pytest.approx(mean(mean(map(any, task)) for task in choices))
        assert row.pass_hat_k == pytest.approx(mean(mean(map(all, task)) for task in choices))
        assert row.pass_hat_k_low - 1e-9 <= row.pass_hat_k <= row.pass_hat_k_high + 1e-9


def test_pass_at_1_has_the_interval_of_the_pass_rate(sample):
    rates = wb.pass_k(sample, by="model").query("k == 1")
    assert rates[["pass_at_k", "pass_at_k_low", "pass_at_k_high"]].to_numpy(float) == pytest.approx(
        wb.compare(sample).sides[["pass_rate", "low", "high"]].to_numpy(float)
    )


def test_ungraded_runs_are_not_trials():
    rates = wb.pass_k(corpus(*trials([[True, None], [None]])))
    assert rates[["k", "pass_at_k", "tasks"]].to_numpy().tolist() == [[1, 1.0, 1]]


def test_no_verdicts_give_the_same_columns(sample):
    ungraded = corpus(run("a", model="m"))
    assert wb.pass_k(ungraded).empty
    assert wb.pass_k(ungraded, by="model").dtypes.equals(wb.pass_k(sample, by="model").dtypes)


def test_by_parts_models_and_pooling_them_warns():
    both = corpus(*trials([[True]], model="a"), *trials([[False]], model="b"), *trials([[True]]))
    rates = wb.pass_k(both, by="model")
    assert rates["model"].fillna("none").tolist() == ["a", "b", "none"]
    assert rates["pass_at_k"].tolist() == [1, 0, 1]
    with pytest.warns(wb.WorkbenchWarning, match='by="model"'):
        wb.pass_k(both)
