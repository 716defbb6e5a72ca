import random
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.report.pages import Page
from tests.support import call, corpus, run, say, user
from workbench.meaning.atlas import Atlas
from workbench.meaning.topics import topic_names

ROUTINE = [
    "Let me look up that account.",
    "Please confirm the delivery address.",
    "The parcel left our warehouse yesterday.",
    "Shall we refund the original card?",
    "Thanks for waiting so patiently.",
    "Anything else today?",
]
GUESS = "I cannot recall the price, so this is my best guess."


def desk(steps_of, *, fails=lambda task, trial: trial < 2):
    """Thirty tasks of four trials. ``steps_of`` gets a random generator, the task and whether it failed."""
    rng = random.Random(0)
    return corpus(
        *(
            run(
                f"{task}-{trial}",
                user("Help."),
                *map(say, steps_of(rng, task, fails(task, trial))),
                task_id=str(task),
                success=not fails(task, trial),
                model="ab"[trial % 2],
            )
            for task in range(30)
            for trial in range(4)
        )
    )


@pytest.fixture(scope="module")
def guessing():
    return desk(lambda rng, task, failed: rng.sample(ROUTINE, 4) + [GUESS] * (failed and task % 2))


def standing_out(runs, **options):
    return wb.regions(runs, **options).query("over_represented")


def test_a_planted_behaviour_is_the_one_failure_heavy_region(guessing):
    (found,) = standing_out(guessing).to_dict("records")
    assert "guess" in found["topic"] or "recall" in found["topic"]
    assert (found["runs"], found["share"], found["share_others"], found["paired"]) == (30, 0.5, 0, True)
    assert 0.25 < found["low"] < 0.5 < found["high"] < 0.75
    inside = wb.embed(guessing, method="pca").query("topic == @found['topic']")
    assert (len(inside), set(inside["step"])) == (30, {5})
    assert standing_out(guessing, by="model").empty


def test_verdicts_move_no_point_and_shuffled_ones_show_no_region(guessing):
    for seed in range(3):
        verdicts = np.random.default_rng(seed).permutation(guessing.runs["success"].to_numpy(bool))
        shuffled = guessing.with_columns(pd.DataFrame({"success": verdicts}))
        assert standing_out(shuffled).empty
    for unit in ("step", "run"):
        pd.testing.assert_frame_equal(
            *(wb.embed(each, unit=unit, method="pca") for each in (shuffled, guessing))
        )


def test_failed_runs_that_are_only_longer_show_no_region():
    runs = desk(lambda rng, task, failed: rng.choices(ROUTINE, k=12 if failed else 2))
    assert (wb.regions(runs)["low"] > 0.2).all()
    assert standing_out(runs).empty


def test_failed_runs_that_are_only_shorter_show_no_region():
    assert standing_out(desk(lambda rng, task, failed: ROUTINE[: 2 if failed else 6])).empty


def test_the_manner_of_a_weak_model_is_its_own_region_and_not_one_of_failure():
    def attempt(task, model):
        steps = map(say, ROUTINE + ["Certainly, dear customer!"] * (model == "weak"))
        success = (task % 5 == 0) == (model == "weak")
        return run(f"{task}{model}", *steps, task_id=str(task), model=model, success=success)

    runs = corpus(*(attempt(task, model) for task in range(60) for model in ("weak", "strong")))
    assert wb.regions(runs)["low"][0] > 0.3
    assert standing_out(runs).empty
    assert standing_out(runs, by="model")["value"].tolist() == ["weak"]


def test_the_subject_of_hard_tasks_is_no_region():
    runs = desk(
        lambda rng, task, failed: ROUTINE + ["This needs a customs form."] * (task < 15),
        fails=lambda task, trial: trial < (3 if task < 15 else 1),
    )
    assert standing_out(runs).empty


@pytest.mark.parametrize("steps", [[], [user("Hello")], [say("42")], [say("你好"), call("f")]])
def test_tiny_corpora_have_a_point_for_each_agent_step_and_each_run(steps):
    runs = corpus(run("a", *steps), run("b"))
    points = wb.embed(runs)
    assert list(points) == ["run_id", "step", "x", "y", "topic"]
    assert points["step"].tolist() == [step.step for step in steps if step.kind != "user"]
    assert wb.embed(runs, unit="run").dropna(subset=["x", "y", "topic"])["run_id"].tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"by": "modle"}, "Did you mean 'model'"),
        ({"by": "group"}, "2 to 30 values"),
        ({"unit": "turn"}, "step, run"),
    ],
)
def test_bad_options_are_named(guessing, options, said):
    with pytest.raises(wb.WorkbenchError, match=said):
        wb.regions(guessing, **options)


def test_the_explorer_selects_the_steps_of_a_region_and_of_a_brush(guessing, tmp_path, monkeypatch):
    monkeypatch.setattr(Atlas, "start_umap", lambda *_: Mock())
    explorer = wb.explore(guessing, tmp_path)
    ask, drawn = explorer._desk._answers, explorer._desk._answers["atlas"]()
    (region,) = [each for each in drawn["regions"] if each["excess"]]
    explorer._desk._filters = [{"kind": "region", "value": {"unit": "step", "topic": region["topic"]}}]
    points = np.flatnonzero(ask["atlas_selection"]("step")["selected"])
    assert [each["text"] for each in ask["atlas_points"]("step", points.tolist())] == [GUESS] * 30
    assert {drawn["legend"][shade]["name"] for shade in drawn["shade"][points]} == {"failed"}
    assert (len(explorer.selected), explorer.step) == (30, 5)

    area = {"unit": "step", "method": "pca", "x": [0, 0.5], "y": [0, 1]}
    explorer._desk._filters = [{"kind": "brush", "value": area}]
    assert (ask["atlas_selection"]("step")["selected"] == (drawn["x"] < 2**15)).all()
    assert set(explorer.selected.runs["run_id"]) == set(explorer.atlas.query("x <= 0.5")["run_id"])

    for color in ("cause", "pattern", "model", "n_steps", "started_at"):
        explorer.color = color
        shown = ask["atlas"](unit="run")
        assert (shown["colour"], len(shown["x"])) == (color, 120)
        assert set(shown["shade"]) == set(range(len(shown["legend"])))


def test_a_report_names_its_regions_from_redacted_text(tmp_path):
    runs = corpus(*(run(name, say("To zelda.quimby@example.com"), success=False) for name in "abc"))
    page = Page(wb.write_report(runs, tmp_path / "report.html"))
    assert wb.embed(runs)["topic"].str.contains("zelda|quimby|example|com").all()
    assert page.data["atlas"]["units"]["step"]["names"] != wb.embed(runs)["topic"].unique().tolist()
    assert not any(word in page.html for word in ("zelda", "quimby"))
    assert [len(each["points"]["step"]) for each in page.data["drawn"]] == [1, 1, 1]


def test_a_hard_domain_is_no_region_where_each_task_has_one_run():
    def attempt(domain, number, success):
        steps = map(say, [*ROUTINE, f"This is about the {domain}."])
        return run(f"{domain}{number}", *steps, task_id=f"{domain}/{number}", success=success)

    hard = [attempt("airline", n, n < 12) for n in range(60)]
    assert standing_out(corpus(*hard, *(attempt("shop", n, n >= 12) for n in range(60)))).empty


def test_a_corpus_past_the_limit_has_points_for_the_sampled_runs_only(monkeypatch):
    monkeypatch.setattr("workbench.meaning.vectors.MOST_STEPS", 100)
    runs = desk(lambda rng, task, failed: rng.sample(ROUTINE, 4))
    with pytest.warns(wb.WorkbenchWarning, match="20 of 120 runs"):
        steps = wb.embed(runs, method="pca")
    assert wb.embed(runs, unit="run", method="pca")["run_id"].tolist() == steps["run_id"].unique().tolist()
    assert wb.regions(runs, unit="run")["runs"].sum() == len(
        runs.filter(steps["run_id"].unique()).filter("not success")
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [("a " * 192, ""), ("\n" * 2984, "\n" * 2000), ("\n" * 4000, "\n" * 1490)],
    ids=["a sentence's end", "the end of a text's start", "the start of its end"],
)
def test_a_secret_that_is_cut_in_two_names_no_region_of_a_report(tmp_path, before, after):
    runs = corpus(run("a", say(f"{before}zelda.quimby@mail.ostrander.org{after}"), success=False))
    html = Page(wb.write_report(runs, tmp_path / "report.html")).html
    assert not any(word in html for word in ("zelda", "quimby", "ander org", "ander,", 'ander"'))


def test_a_region_is_not_named_after_the_only_tool_and_says_when_it_is_mixed():
    commands = ["ls -la", "git status", "make", "pytest", "cat notes"]
    alike = [[f'shell\n{{"command": "{command}"}}'] * 4 for command in commands]
    various = [
        f"shell\n{word}" for word in ["awk", "bc", "cut", "dig", "env", "fmt", "gcc", "host", "id", "jq"]
    ]
    assert topic_names([*alike, various]) == [*commands, "mixed: shell"]
