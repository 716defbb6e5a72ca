import altair as alt
import pandas as pd
import pytest

import workbench as wb
from tests.support import call, corpus, run, say, user
from workbench.views.panel import as_json


@pytest.fixture
def explore(tmp_path):
    opened = []

    def explore(runs, **options):
        opened.append(wb.explore(runs, tmp_path / "labels", **options))
        return opened[-1]

    yield explore
    for explorer in opened:
        explorer.close()


def ask(explorer, request, **args):
    """What the browser would be told."""
    return as_json(explorer._desk._answers[request](**args))


def type_filter(explorer, text):
    explorer._desk._filters = [{"kind": "text", "value": text, "label": text}]


def test_it_opens_on_a_failed_run_at_its_top_suspect(explore, sample):
    explorer = explore(sample)
    verdicts = explorer.selected.runs["success"].tolist()
    assert verdicts == sorted(sample.runs["success"].tolist())
    top = explorer.suspects.query("rank == 1").set_index("run_id")["step"]
    assert explorer.step == top[explorer.run_id]

    explorer.run_id = top.index[-1]
    assert explorer._desk._cursor == {"run_id": top.index[-1], "step": top.iloc[-1]}
    with pytest.raises(wb.WorkbenchError, match="no run 'nope'"):
        explorer.run_id = "nope"
    assert explorer.run_id == top.index[-1]


def test_every_row_of_the_pattern_table_selects_as_many_runs_as_it_says(explore, sample):
    explorer = explore(sample)
    rows = ask(explorer, "patterns")["rows"]
    assert len(rows) > 3
    for row in rows:
        explorer._desk._filters = [{"kind": "pattern", "value": row["pattern"], "label": ""}]
        assert (len(explorer.selected), explorer.selected.runs["task_id"].nunique()) == (
            row["runs"],
            row["tasks"],
        )
        assert explorer.pattern == row["pattern"]


def test_typed_text_is_searched_for_and_never_run(explore):
    runs = corpus(run("a", user("hi"), say("__import__('os') > 1")), run("b", user("x"), model="Big"))
    explorer = explore(runs)
    type_filter(explorer, "__import__('os') > 1")
    assert (explorer.selected.runs["run_id"].tolist(), explorer.step) == (["a"], 1)
    type_filter(explorer, "big")
    assert explorer.selected.runs["run_id"].tolist() == ["b"]
    type_filter(explorer, "n_steps > many")
    assert "n_steps cannot be compared with many" in ask(explorer, "queue")["complaint"]


@pytest.mark.parametrize("verdict", [None, True, False])
def test_three_runs_get_a_screen_and_a_sentence(explore, verdict):
    runs = corpus(
        run("a", success=verdict), *(run(name, user("go"), call("f"), success=verdict) for name in "bc")
    )
    explorer = explore(runs)
    assert ask(explorer, "patterns")["note"]
    assert [
        row["cells"].replace("^", ".").replace("!", ".") for row in ask(explorer, "runs", start=0, count=9)
    ].count("..") == 2
    assert ask(explorer, "run", run_id="a")["outline"]["kind"] == []
    assert (ask(explorer, "map")["spec"] is None) == bool(verdict)


def test_without_verdicts_a_pattern_shows_its_share_of_the_ungraded_runs(explore, sample):
    ungraded = sample.filter("trial < 2")
    ungraded.runs["success"] = ungraded.runs["success"].where(ungraded.runs["trial"] < 0)
    table = ask(explore(ungraded), "patterns")
    assert table["base"] == "ungraded"
    assert len(table["rows"]) > 2
    assert [row["failed"][0] for row in table["rows"]] == [row["runs"] / 120 for row in table["rows"]]


@pytest.mark.parametrize("color", [None, "model", "n_steps", "stop_reason"])
def test_the_charts_are_valid_vega_lite(explore, sample, color):
    explorer = explore(sample.filter("trial == 0"))
    explorer.color = color
    explorer.labels.add(sample, explorer.run_id, 1, annotator="ana", category="guardrail")
    alt.LayerChart.validate(ask(explorer, "map")["spec"])
    counted = ask(explorer, "categories")["spec"]
    alt.Chart.validate(counted)
    assert "Guardrail triggered" in str(counted)


def test_results_of_your_own_are_shown_in_place_of_ours(explore):
    runs = corpus(run("a", user("go"), say("one"), say("two"), success=False))
    findings = pd.DataFrame({"run_id": ["a"], "step": [1], "check": ["too_curt"], "message": ["One word."]})
    suspects = pd.DataFrame({"run_id": ["a"], "step": [2], "rank": [1], "score": [0.9]})
    shown = ask(explore(runs, findings=findings, suspects=suspects), "run", run_id="a")
    assert [(finding["step"], finding["title"]) for finding in shown["findings"]] == [(1, "Too curt")]
    assert shown["suspects"] == [{"step": 2, "rank": 1, "reason": "", "chance": None}]
    assert shown["range"] is None


def test_a_flat_run_nests_by_state(explore):
    steps = [
        user("go"),
        call("get_order"),
        call("cancel_order"),
        call("get_order"),
        call("cancel_order", error=True),
    ]
    shown = ask(explore(corpus(run("a", *steps))), "run", run_id="a")
    assert shown["outline"]["parent"] == [None, 0, None, 2, 2]


def test_a_saved_notebook_gets_a_summary_in_place_of_the_widget(explore, sample):
    for widget in explore(sample), wb.Timeline(sample, sample.runs["run_id"][0]):
        bundle = widget._repr_mimebundle_()
        data = bundle[0] if isinstance(bundle, tuple) else bundle
        assert "application/vnd.jupyter.widget-view+json" in data
        assert "simulated" in data["text/plain"]
        assert "simulated" in data["text/html"]


def test_the_chain_leads_from_a_suspect_back_to_where_its_value_came_from(explore):
    steps = (
        user("Refund A-1204."),
        call("get_order", {"id": "A-1204"}, "card_77"),
        call("refund", {"to": "card_77"}),
    )
    explorer = explore(corpus(run("r", *steps, success=False)))
    links = ask(explorer, "chain", run_id="r", step=2)
    assert [(link["step"], link["source"]) for link in links] == [(2, 1), (1, 0)]
