import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import workbench as wb
from tests.support import call, corpus, run, say, user
from workbench.comparison.differences import PerTask, difference
from workbench.intervals import benjamini_hochberg, holm

VERDICTS = {"+": True, "-": False, "?": None}


def side(model, tasks, *, first_task=0, steps=lambda: [user("Hi"), say("Done")], **fields):
    """``tasks`` is a word per task and a sign per trial."""
    return [
        run(
            f"{model}{fields}/{task}/{n}",
            *steps(),
            task_id=f"t{task}",
            model=model,
            success=VERDICTS[sign],
            **fields,
        )
        for task, signs in enumerate(tasks.split(), first_task)
        for n, sign in enumerate(signs)
    ]


def compared(*sides, **options):
    return wb.compare(corpus(*(each for runs in sides for each in runs)), **options)


def test_a_clear_gain_is_said_in_a_sentence():
    result = compared(side("old", "-- " * 10 + "++ " * 10), side("new", "++ " * 20))
    assert result.verdict.startswith(
        "new did better than old: it passes 100% against 50% on the same 20 tasks"
    )
    assert result.summary.loc[0, ["difference", "paired", "change"]].tolist() == [0.5, True, "up"]
    assert result.notes == []


def test_the_baseline_ran_first_unless_it_is_named():
    sides = side("b", "+ " * 9, started_at=200.0), side("a", "- " * 9, started_at=100.0)
    assert compared(*sides).baseline == "a"
    assert compared(*sides, baseline="b").verdict.startswith("a did worse than b")


def test_the_first_group_is_the_baseline_even_if_it_ran_later():
    sides = side("m", "+ -", group="old", started_at=200.0), side("m", "+ -", group="new", started_at=100.0)
    assert compared(*sides, by="group").baseline == "old"


def test_many_trials_of_one_changed_task_are_not_many_changes():
    same = " ".join(["+" * 20] * 9)
    result = compared(side("old", "-" * 20 + " " + same), side("new", "+" * 20 + " " + same))
    assert "not clearly different" in result.verdict


def test_agreeing_on_three_tasks_does_not_give_certainty():
    row = compared(side("old", "+ + -"), side("new", "+ + -")).summary.iloc[0]
    assert row["low"] < -0.5 < 0.5 < row["high"]
    assert compared(side("old", "- - -"), side("new", "+ + +")).summary["change"].tolist() == ["unclear"]


def test_tasks_are_sorted_into_fixed_and_broken():
    tasks = compared(side("old", "---+ ++++ +--- ++-- +-"), side("new", "+++- ---- ---- ++++ -+")).tasks
    changes = dict(zip(tasks["task_id"], tasks["change"], strict=True))
    assert changes == {"t0": "fixed", "t1": "broken", "t2": "worse", "t3": "better", "t4": "same"}
    assert tasks.loc[0, ["task_id", "baseline_passed", "baseline_runs", "passed"]].tolist() == ["t1", 4, 4, 0]


def test_changed_tasks_are_all_listed_and_told_apart_from_luck():
    old, new = "++++++ +++ ++-- " + "+ - " * 8, "------ --- +--- " + "- + " * 8
    result = compared(side("old", old), side("new", new))
    tasks = result.tasks.set_index("task_id")
    assert tasks.index[tasks["clear"]].tolist() == ["t0"]
    assert tasks.loc["t2", "p_value"] == pytest.approx(stats.fisher_exact([[2, 2], [1, 3]]).pvalue)
    assert tasks.loc["t0", "p_value"] == pytest.approx(stats.fisher_exact([[6, 0], [0, 6]]).pvalue)
    assert tasks.loc["t2", ["baseline_run_id", "run_id"]].tolist() == ["old{}/2/0", "new{}/2/1"]
    assert [line.strip() for line in repr(result).splitlines()[1:6]] == [
        "8 tasks did better and 11 worse.",
        "1 task clearly broken: t0",
        "9 tasks broken, perhaps by luck: t1, t3, t5, t7, t9, t11, t13, t15, t17",
        "1 task worse, perhaps by luck: t2",
        "8 tasks fixed, perhaps by luck: t4, t6, t8, t10, t12, t14, t16, t18",
    ]
    assert "one version is run twice" in repr(compared(side("old", "+ - " * 9), side("new", "- + " * 9)))
    assert repr(compared(side("old", "+ " * 9), side("new", "- " * 9))).splitlines()[1:3] == [
        "  No task did better and 9 worse, which chance alone would seldom give. "
        "With this few trials, any one task's change may be luck.",
        "    9 tasks broken: t0, t1, t2, t3, t4, t5, t6, t7, t8",
    ]


def test_a_pattern_counts_in_every_run_that_matches(tmp_path):
    def steps(*tools):
        return lambda: [user("Hi"), *(call(tool) for tool in tools), say("Done")]

    saved = [{"name": tool, "any": [{"all": [{"call": tool}]}]} for tool in ("first", "second")]
    (path := tmp_path / "patterns.json").write_text(json.dumps({"patterns": saved}))
    new = side("new", "- " * 10 + "+ " * 6, steps=steps("first", "second"))
    result = compared(side("old", "- " * 10 + "+ " * 6, steps=steps("first")), new, patterns=path)
    assert result.patterns.set_index("name").loc["second", ["value", "change"]].tolist() == [1, "up"]


def test_easy_tasks_that_only_one_side_tried_do_not_help_it():
    result = compared(side("old", "+ - + -"), side("new", "+ - + - + + + + +"))
    assert result.summary.loc[0, ["difference", "tasks"]].tolist() == [0, 4]
    assert result.notes == ["Left out: 5 tasks graded for only one of new and old."]


def test_sides_without_common_tasks_are_compared_with_a_caution():
    result = compared(side("old", "- " * 9 + "+"), side("new", "+ " * 9 + "-", first_task=10))
    assert result.summary.loc[0, ["paired", "change"]].tolist() == [False, "up"]
    assert "easier tasks" in result.notes[0]
    assert result.tasks.empty


def test_trials_of_a_single_task_can_be_compared():
    result = compared(side("old", "-" * 9 + "+"), side("new", "+" * 9 + "-"))
    assert result.verdict.startswith("new did better than old: it passes 90% against 10% on one task")
    assert "Too few runs" in compared(side("old", "-"), side("new", "+")).verdict


def test_ungraded_runs_never_enter_a_rate():
    result = compared(side("old", "+? +? -?"), side("new", "+ + -"))
    assert result.summary.loc[0, "difference"] == 0
    assert result.patterns["difference"].abs().sum() == 0
    assert result.notes == ["Left out of the pass rate of old: 3 ungraded runs."]


def test_checks_are_compared_without_verdicts():
    def failing():
        return [user("Hi"), call("fetch", result="Error: timed out", error=True), say("Sorry")]

    result = compared(side("old", "? " * 12), side("new", "? " * 12, steps=failing))
    assert "No run of old or new has a verdict" in repr(result)
    assert result.checks.set_index("check").loc["timeout", ["difference", "change"]].tolist() == [1, "up"]


def test_pairs_of_columns_make_the_sides():
    sides = [side(model, "+ -", agent=agent) for agent in "xy" for model in "ab"] + [side(None, "+")]
    result = compared(*sides, by=["agent", "model"], baseline=("y", "a"))
    assert result.sides["side"].tolist() == ["y / a", "x / a", "x / b", "y / b"]
    assert result.notes == ["Left out: 1 run with no value to compare by."]
    assert result._repr_html_().count("<details") == 3


def test_many_sides_raise_the_bar():
    old, new = side("old", "- " * 20), side("new", "+ " * 5 + "- " * 15)
    assert compared(old, new).summary.loc[0, "change"] == "up"
    crowded = compared(old, new, *(side(f"other {n}", "- " * 20) for n in range(4)))
    assert crowded.summary.loc[0, "change"] == "unclear"
    assert "may be chance" in crowded.verdict


def test_names_from_logs_stay_text():
    result = compared(side("<img src=x>", "+ -"), side("\x1b[2J</div>", "+ -"))
    assert "<img" not in result._repr_html_()
    assert "\x1b" not in repr(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "Model"}, "Did you mean 'model'"),
        ({"by": []}, "name of a run column"),
        ({"by": "agent"}, "nothing to compare: agent has only 'desk'"),
        ({"by": "group"}, "group has no value"),
        ({"by": "run_id"}, "at most 50"),
        ({"baseline": "v1"}, "The sides are 'desk-v1', 'desk-v2'"),
        ({"patterns": ["found"]}, "find_patterns"),
        ({"patterns": "found.yaml"}, "Cannot read .*found.yaml"),
    ],
)
def test_bad_options_name_the_remedy(sample, options, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.compare(sample, **options)


def test_the_tests_and_corrections_agree_with_scipy():
    before, after, ones = *np.random.default_rng(0).normal(size=(2, 12)), np.ones(12)
    paired = difference(PerTask(before, ones), PerTask(after, ones), share=False)
    expected = stats.ttest_rel(after, before)
    assert (paired.p_value, paired.low, paired.high) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )
    first = np.arange(12) < 5
    apart = difference(PerTask(before, first * 1.0), PerTask(after, ~first * 1.0), share=False)
    assert apart.p_value == pytest.approx(stats.ttest_ind(after[5:], before[:5], equal_var=False).pvalue)
    p_values = pd.Series([0.04, 0.01, np.nan, 0.03, 0.5])
    assert benjamini_hochberg(p_values).dropna().tolist() == pytest.approx(
        stats.false_discovery_control(p_values.dropna())
    )
    assert holm(p_values).dropna().tolist() == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_random_halves_differ_about_one_time_in_twenty():
    rng, tasks = np.random.default_rng(0), np.repeat(np.arange(50), 4)
    alarms = 0
    for _ in range(1000):
        passed = (rng.random(200) < rng.beta(0.7, 0.9, 50)[tasks]).astype(float)
        half = np.arange(200) % 2 == 0
        halves = PerTask.of(passed, tasks, half), PerTask.of(passed, tasks, ~half)
        alarms += difference(*halves, share=True).p_value < 0.05
    assert 30 <= alarms <= 70


def test_the_sample_shows_its_planted_weaknesses(sample):
    result = wb.compare(sample)
    assert result.verdict.startswith("desk-v2 did better than desk-v1")
    checks = result.checks.set_index("check")
    assert set(checks.loc[["ungrounded_argument", "invalid_call", "wrong_arguments"], "change"]) == {"down"}
    assert checks.loc["extra_action", "low"] > 0
    assert checks.loc["retry_loop", "change"] == "unclear"
    assert {"up", "down"} <= set(result.patterns["change"])
    assert result.patterns["difference"].sum() == pytest.approx(-result.summary.loc[0, "difference"])


def test_causes_are_compared_by_task_and_lead_the_display():
    def trial(model, task):
        is_empty = model == "new" and task < 9
        steps = [] if is_empty else [user("Help."), say("Done.")]
        return run(
            f"{model}{task}", *steps, task_id=str(task), model=model, success=not is_empty and task < 11
        )

    logs = corpus(*(trial(model, task) for model in ("old", "new") for task in range(12)))
    result = wb.compare(logs)
    shown = result.causes[["source", "baseline_value", "value", "paired", "change"]].to_numpy().tolist()
    assert shown == [["harness", 0, 0.75, True, "up"], ["unknown", 1 / 12, 1 / 12, True, "unclear"]]
    assert result.causes["difference"].sum() == pytest.approx(-result.summary.loc[0, "difference"])
    assert f"by cause, as a share of runs\n    {result.causes['name'][0]}: 0% → 75%" in repr(result)
    assert "Patterns" not in repr(result)

    label = pd.DataFrame({"run_id": ["old11"], "step": [1], "kind": "critical", "category": "gave_up"})
    for given in ({"labels": label}, {"causes": wb.explain(logs, labels=label)}):
        assert wb.compare(logs, **given).causes.set_index("cause").loc["gave_up", "difference"] == -1 / 12


def test_given_patterns_keep_their_names(sample, tmp_path):
    found = wb.find_patterns(sample)
    found = found.rename(found.table.loc[0, "pattern"], "My name")
    assert "My name" in wb.compare(sample, patterns=found).patterns["name"].tolist()
    found.save(path := tmp_path / "patterns.yaml")
    loaded = wb.Patterns.load(path)
    assert set(loaded.table["name"]) == set(found.table["name"])
    assert loaded.apply(sample).matches.equals(found.matches)
    for saved in (str(path), loaded):
        assert "My name" in wb.compare(sample, patterns=saved).patterns["name"].tolist()
