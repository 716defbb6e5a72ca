import re
from xml.etree import ElementTree

import altair as alt
import pandas as pd
import pytest

import workbench as wb
from tests.support import call, corpus, run, user
from workbench.comparison import process
from workbench.views import charts
from workbench.views.charts.theme import svg_of

TITLES = {
    "action_profile": "What the agents do",
    "comparison": "desk-v2 against desk-v1",
    "failure_transitions": "Where runs go wrong",
    "onsets": "Where failures begin",
    "sequences": "Sequences that go with failure",
    "step_costs": "Cost by action",
    "transitions": "Which action follows which",
    "unlikely_runs": "Unlikely runs",
}


def texts(chart):
    """The words in the picture, which must be well-formed."""
    return [" ".join(node.itertext()) for node in ElementTree.fromstring(svg_of(chart)).findall(".//{*}text")]


def bars(rows=2):
    return charts.themed(alt.Chart(pd.DataFrame({"n": range(rows)})).mark_bar().encode(x="count()"))


@pytest.mark.parametrize(("name", "title"), TITLES.items())
def test_each_chart_draws_the_sample(sample, name, title):
    chart = getattr(charts, name)(sample)
    assert isinstance(chart, alt.TopLevelMixin)
    words = texts(chart)
    assert title in words
    assert not [word for word in words if re.search(r"NaN|undefined|null|<NA>|\de\+\d", word)]


def test_pass_k_draws_a_corpus_or_its_frame(sample):
    from_frame = charts.pass_k(wb.pass_k(sample, by="model"))
    assert from_frame.to_dict() == charts.pass_k(sample, by="model").to_dict()
    assert {"desk-v1", "desk-v2"} <= set(texts(from_frame))


def test_histograms_have_bars_of_some_height(sample):
    picture = ElementTree.fromstring(svg_of(charts.unlikely_runs(sample)))
    outlines = [node.get("d") for node in picture.iter() if node.get("aria-roledescription") == "bar"]
    assert max(float(re.search(r"v([\d.]+)", outline)[1]) for outline in outlines) > 50


@pytest.mark.parametrize("name", [*process.__all__, "pass_k"])
def test_no_runs_give_a_sentence(name):
    (sentence,) = texts(getattr(charts, name)(corpus()))
    assert sentence.endswith(".")


@pytest.mark.parametrize("name", ["action_profile", "sequences", "step_costs", "transitions"])
def test_odd_names_in_ungraded_runs_stay_text(name):
    tools = ["<script>x</script>", "\x1b[31m" + "😀" * 200]
    runs = corpus(run("a", user("Hi"), *map(call, tools), model="datum.x \x00"))
    assert any("<script>x</script>" in word for word in texts(getattr(charts, name)(runs, level="tool")))


def test_a_wrong_frame_is_refused(sample):
    with pytest.raises(wb.WorkbenchError, match=r"transitions\(\)"):
        charts.transitions(sample.runs)
    with pytest.raises(wb.WorkbenchError, match="level= has no effect"):
        charts.transitions(process.transitions(sample), level="tool")


def test_charts_show_offline_after_they_are_changed_or_combined():
    for chart in (bars(6000).properties(title="Mine"), bars() | bars(), bars() & bars(), bars() + bars()):
        bundle, _ = chart._repr_mimebundle_()
        assert set(bundle) == {"image/svg+xml", "image/png"}
        assert "href" not in bundle["image/svg+xml"]


def test_altairs_own_settings_are_left_alone():
    assert len(charts.interactive(bars())._esm) > 500_000, "the widget should carry Vega itself"
    assert not alt.JupyterChart._is_offline
    assert (alt.renderers.active, alt.theme.active, alt.data_transformers.options) == (
        "default",
        "default",
        {},
    )


def test_a_users_config_wins():
    assert bars().configure(background="red").to_dict()["config"]["background"] == "red"


def test_a_graph_whose_edges_share_no_action_is_drawn():
    edges = process.transitions(corpus(run("a", *(call(f"tool{n}") for n in range(50)))), level="tool")
    assert "tool47" in texts(charts.transitions(edges.iloc[1::2]))
