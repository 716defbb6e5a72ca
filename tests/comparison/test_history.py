from datetime import UTC, datetime, timedelta

import pytest

import workbench as wb
from tests.patterns.desk import parcel
from tests.support import corpus, run
from workbench.comparison.periods import natural_periods, periods_of
from workbench.views.charts.theme import svg_of

MONDAY = datetime(2026, 3, 2, 9, tzinfo=UTC)


def job(version, faults, tasks=range(40), week=None, **fields):
    """A run of each task, with the fault that ``faults`` gives for its number."""
    runs = [parcel(task, faults.get(task), **fields) for task in tasks]
    for each in runs:
        each.run_id, each.group = f"{version}.{each.task_id}", version
        each.started_at = None if week is None else (MONDAY + timedelta(weeks=week)).timestamp()
    return runs


def rows(table, kind):
    return table[table["kind"] == kind]


@pytest.fixture(scope="module")
def weeks():
    steady, broken = dict.fromkeys(range(6), "loop"), dict.fromkeys(range(20, 36), "sealed")
    jobs = [job(f"v{week}", steady | (broken if week == 2 else {}), week=week) for week in range(4)]
    return corpus(*(each for runs in jobs for each in runs))


def test_a_fault_that_came_and_went_is_dated_and_a_steady_one_is_not(weeks):
    table = wb.history(weeks, by="week")
    passing = rows(table, "pass_rate")
    assert passing["period"].tolist() == ["2026-03-02", "2026-03-09", "2026-03-16", "2026-03-23"]
    assert passing["rate"].tolist() == pytest.approx([0.85, 0.85, 0.45, 0.85])
    assert passing["change"].fillna("").tolist() == ["", "", "down", "up"]
    assert ((table["low"] <= table["rate"]) & (table["rate"] <= table["high"])).all()
    assert rows(table, "cost")["rate"].tolist() == [0.5] * 4
    (new,) = rows(table, "pattern").query("new").itertuples()
    assert (new.period, new.first_seen, new.count, new.before, new.after) == (*["2026-03-16"] * 2, 16, 0, 0.4)
    assert rows(table, "pattern").query("id != @new.id")["change"].isna().all()
    assert "▲" in svg_of(wb.charts.history(table))


def test_harder_tasks_are_not_a_worse_agent():
    hard = dict.fromkeys(range(30, 100), "sealed")
    table = wb.history(corpus(*job("a", hard, range(42)), *job("b", hard, range(28, 100))))
    passing = rows(table, "pass_rate")
    assert passing["rate"].tolist() == pytest.approx([30 / 42, 2 / 72])
    assert passing["adjusted"].tolist() == pytest.approx([0.3, 0.3], abs=1e-4)
    assert table["change"].isna().all()


def test_with_no_task_in_common_a_change_says_so():
    table = wb.history(corpus(*job("a", {}), *job("b", dict.fromkeys(range(70), "sealed"), range(40, 80))))
    assert rows(table, "pass_rate")[["change", "paired"]].iloc[1].tolist() == ["down", False]
    assert table["adjusted"].isna().all()


@pytest.mark.parametrize(
    ("loaded", "times", "order"),
    [
        (["v1.10", "v1.2", "v2"], [None] * 3, ["v1.2", "v1.10", "v2"]),
        (["old", "new", "newest"], [None] * 3, ["old", "new", "newest"]),
        (["a9f", "c01", "e77"], [2, 0, 1], ["c01", "e77", "a9f"]),
    ],
)
def test_versions_are_in_their_real_order(loaded, times, order):
    runs = [job(name, {}, [0], week)[0] for name, week in zip(loaded, times, strict=True)]
    assert list(periods_of(corpus(*runs).runs, "group").categories) == order


def test_history_begins_with_the_baseline_of_compare_though_most_of_it_was_run_later():
    runs = [*job("b", {}, range(3), 1), *job("a", {}, [0], 0), *job("a", {}, [1, 2], 2)]
    for each in runs:
        each.model = each.group
    both = corpus(*runs)
    assert periods_of(both.runs, "model").categories[0] == wb.compare(both, by="model").baseline == "a"


def test_between_two_versions_it_marks_what_compare_does(sample):
    marked = wb.history(sample, by="model").query("kind == 'cause'").dropna(subset="change")
    clear = wb.compare(sample, by="model").causes.query("change != 'unclear'")
    assert len(clear) > 3
    assert sorted(marked[["id", "change"]].values.tolist()) == sorted(
        clear[["cause", "change"]].values.tolist()
    )


def test_without_verdicts_it_follows_findings():
    loops = dict.fromkeys(range(20), "loop")
    table = wb.history(corpus(*job("a", {}, success=None), *job("b", loops, success=None)))
    assert rows(table, "pass_rate").empty
    assert set(rows(table, "finding").query("new")["period"]) == {"b"}


def test_one_job_has_no_history():
    one = corpus(*job("a", {}, range(3)))
    assert natural_periods(one.runs) == []
    for by, message in ((None, "no history"), ("week", "no times"), ("gruop", "Did you mean 'group'")):
        with pytest.raises(wb.WorkbenchError, match=message):
            wb.history(one, by=by)


def test_the_sample_has_versions_and_dates(sample):
    assert natural_periods(sample.runs) == ["model", "day", "week"]
    changes = wb.history(sample, by="day").dropna(subset="change")
    assert set(changes["period"]) == {"2026-03-09"}  # The first day of desk-v2.


def test_a_store_that_grows_gains_a_period(tmp_path):
    for week in range(2):
        runs = corpus(*job("job", dict.fromkeys(range(8 * week), "sealed"), range(10), week))
        wb.export.atif(runs, tmp_path / "logs" / f"{week}.jsonl")
        store = wb.ingest(tmp_path / "logs", tmp_path / "store", workers=1)
        assert rows(wb.history(store, by="week"), "pass_rate")["count"].tolist() == [10, 2][: week + 1]


def test_the_chosen_tasks_are_those_that_part_good_versions_from_bad():
    # A verdict per version, the worst first. Each pass rate has three tasks in that order and one against it.
    ordered = ["000001", "000011", "000111", "001111", "011111"]
    verdicts = [*ordered * 3, *(each[::-1] for each in ordered)]

    def table(verdicts, **options):
        runs = [
            run(f"{task}.{place}", task_id=f"{task:02}", group=f"v{min(place, 5)}", success=passed == "1")
            for task, each in enumerate(verdicts)
            for place, passed in enumerate(each)
        ]
        return wb.informative_tasks(corpus(*runs), **options).sort_values("task_id")

    assert table(verdicts, n=15)["chosen"].tolist() == [True] * 15 + [False] * 5
    statuses = table(["000111", "0001110", "000000", "111111"])["status"]
    assert statuses.tolist() == ["varies", "flaky", "never passed", "always passed"]
    with pytest.raises(wb.WorkbenchError, match="only 5 tasks"):
        table(ordered, n=6)
