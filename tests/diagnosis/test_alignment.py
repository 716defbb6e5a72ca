import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.support import call, corpus, run, say, user
from workbench.corpus import run_record
from workbench.trace.alignment import Outline
from workbench.trace.nearest_trials import PassingTrials
from workbench.trace.trace import Trace


def rows(steps_a, steps_b):
    frame = wb.align(corpus(run("a", *steps_a), run("b", *steps_b)), "a", "b")
    return [tuple(row.values()) for row in frame.to_dict("records")]


def divergence(steps_a, steps_b):
    return [row[:3] for row in rows(steps_a, steps_b) if row[3]]


def look(order):
    return call("get_order", {"id": order})


def cancel(order, **fields):
    return call("cancel_order", {"id": order}, **fields)


def test_identical_runs_do_not_diverge():
    assert rows([user("hi"), look(1)], [user("hi"), look(1)]) == [
        (0, 0, "same", False),
        (1, 1, "same", False),
    ]


def test_wording_and_looking_around_matter_less_than_a_different_change():
    assert rows(
        [user("Cancel it"), look(7), look(1), cancel(7), say("Done")],
        [user("Please cancel"), look(1), cancel(1), say("Done")],
    ) == [
        (0, 0, "changed", False),
        (1, None, "only_a", False),
        (2, 1, "same", False),
        (3, 2, "changed", True),
        (4, 3, "same", False),
    ]


def test_a_missing_change_diverges_at_the_other_runs_step():
    assert divergence([look(1), say("No")], [look(1), cancel(1), say("Yes")]) == [(None, 1, "only_b")]


def test_reordered_and_refused_changes_decide_nothing():
    failed = [cancel(5, error=True), cancel(2), cancel(1), say("Next"), cancel(9)]
    assert divergence(failed, [cancel(1), cancel(2), say("Next")]) == [(4, None, "only_a")]


def test_runs_without_calls_diverge_at_the_first_different_message():
    assert divergence([user("Sum?"), say("4"), say("Bye")], [user("Sum?"), say("5"), say("Bye")]) == [
        (1, 1, "changed")
    ]


def test_the_order_of_arguments_is_no_difference():
    assert rows([call("get", {"a": 1, "b": 2})], [call("get", {"b": 2, "a": 1})]) == [(0, 0, "same", False)]


def test_long_runs_align_around_one_insertion():
    def steps():
        return [look(number % 700) for number in range(5000)]

    longer = steps()
    longer.insert(3100, cancel(3))
    assert [row for row in rows(longer, steps()) if row[2] != "same"] == [(3100, None, "only_a", True)]


STEPS = st.lists(st.tuples(st.sampled_from([user, say, look, cancel]), st.sampled_from("xyz")), max_size=12)


@given(STEPS, STEPS)
def test_every_step_appears_once_and_in_order(a, b):
    found = rows([make(value) for make, value in a], [make(value) for make, value in b])
    assert [row[0] for row in found if row[0] is not None] == list(range(len(a)))
    assert [row[1] for row in found if row[1] is not None] == list(range(len(b)))
    assert sum(row[3] for row in found) == (a != b)


def test_the_nearest_passing_run_is_of_the_same_task_and_most_alike():
    runs = corpus(
        run("failed", look(1), look(2), cancel(2), task_id="t", success=False),
        run("far", cancel(1), task_id="t", success=True),
        run("near", look(1), look(2), cancel(1), task_id="t", success=True),
        run("ungraded", look(1), look(2), cancel(2), task_id="t"),
        run("elsewhere", look(1), look(2), cancel(2), task_id="u", success=True),
        run("no task", look(1), success=False),
    )
    outlines = [Outline(Trace(run_record(runs, name))) for name in ("failed", "near", "elsewhere", "no task")]
    found = map(PassingTrials(runs).nearest, outlines)
    assert [each and each.run.run_id for each in found] == ["near", "far", None, None]


def test_an_unknown_run_is_named():
    with pytest.raises(wb.WorkbenchError, match="nowhere"):
        wb.align(corpus(run("a", say("hi"))), "a", "nowhere")
