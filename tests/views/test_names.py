import pytest

from tests.support import call, run, say, user
from workbench.trace.trace import Trace
from workbench.views.captions import told_apart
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
