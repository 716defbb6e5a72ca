import pytest

from tests.support import call, corpus, run, say, user
from workbench.trace.trace import Trace
from workbench.views.captions import titles_of, told_apart
from workbench.views.outline import outline_of


@pytest.mark.parametrize(
    ("names", "shown"),
    [
        (["desk-v1", "desk-v2"], ["desk-v1", "desk-v2"]),
        (["acme/support-desk-v10", "acme/support-desk-v11"], ["…v10", "…v11"]),
        (["a-model-with-a-long-name", "another"], ["a-model-with-a-long-name", "another"]),
    ],
)
def test_long_model_names_keep_what_tells_them_apart(names, shown):
    assert list(told_apart(names).values()) == shown


@pytest.mark.parametrize(("turn", "names"), [(1, ["scout 2", "scout 1"]), (2, ["scout", "scout"])])
def test_sub_agents_that_start_together_are_numbered_by_their_calls(turn, names):
    steps = [
        user("Look"),
        call("spawn"),
        call("spawn"),
        say("b", "scout", parent=2),
        say("a", "scout", parent=1),
    ]
    spawning = run("r", *steps)
    spawning.steps[2].turn = turn
    shown = outline_of(Trace(spawning), None)
    assert [shown["actors"][lane] for lane in shown["outline"]["actor"]] == ["user", "agent", "agent", *names]


@pytest.mark.parametrize(
    ("tasks", "titles"),
    [
        (["Mend.\n<bug>\nThe lid", "Mend.\n<bug>\nThe leg", "Mend.\n<bug>\nThe lamp", "Hi\nyou"],
         ["The lid", "The leg", "The lamp", "Hi you"]),
        (["Mend a lid", "Mend a leg", "Mend a lamp"], ["Mend a lid", "Mend a leg", "Mend a lamp"]),
        (["Mend\nit"] * 3 + ["Mend\nthat"], ["Mend it"] * 3 + ["Mend that"]),
    ],
)  # fmt: skip
def test_a_title_leaves_out_the_lines_that_most_tasks_begin_with(tasks, titles):
    logs = corpus(*(run(f"r{number}", user(task), task=task) for number, task in enumerate(tasks)))
    assert titles_of(logs.runs, logs) == titles
