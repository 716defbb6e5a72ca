import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import workbench as wb
from tests.patterns.desk import desk, kinds_by_pattern, parcel
from tests.support import call, corpus, run, user
from workbench.corpus import corpus_of, run_records
from workbench.patterns import index
from workbench.patterns.tables import TABLE
from workbench.patterns.tokens import phrases


def test_faults_with_and_without_a_check_become_named_patterns_and_quiet_runs_fit_none():
    found = wb.find_patterns(desk("loop", "invented", "sealed", "stale", "odd tool", "quiet"))
    assert kinds_by_pattern(found) == {
        "The same get_parcel call repeated": ("loop", 10),
        "get_parcel given a value found nowhere earlier (parcel)": ("invented", 10),
        'get_parcel fails and never succeeds later: "Error: vault … is sealed"': ("sealed", 10),
        'A tool answers "Served from a stale copy …"': ("stale", 10),
        "Calls list_every_customer, which passing runs rarely do": ("odd tool", 10),
        None: ("quiet", 10),
    }
    assert found.table["cost"].tolist() == [5.0] * 5
    assert found.table["stability"].min() > 0.8
    assert found.note is None
    assert "10 runs fit no pattern" in repr(found)


def test_the_sample_shows_its_planted_faults(sample, found):
    truth = sample.labels.query("kind == 'critical'").set_index("run_id")["note"]
    assert adjusted_rand_score(truth[found.members["run_id"]], found.members["pattern"].fillna("none")) > 0.9
    assert found.table["short_name"].str.len().max() <= 26


def test_the_table_counts_the_matches(sample, found):
    matches = found.matches.merge(sample.runs[["run_id", "success", "task_id"]])
    passed = int(sample.runs["success"].sum())
    for row in found.table.itertuples():
        own = matches[matches["pattern"] == row.pattern]
        failed = own[~own["success"]]
        assert (row.runs, row.tasks) == (len(failed), failed["task_id"].nunique())
        assert row.share_failed == pytest.approx(len(failed) / (len(sample) - passed))
        assert row.share_passed == pytest.approx(own["success"].sum() / passed)
        assert row.share_failed_low < row.share_failed < row.share_failed_high
        assert {(e["run_id"], e["step"]) for e in row.examples} <= set(zip(own.run_id, own.step, strict=True))
    assigned = found.members.dropna()
    assert len(assigned.merge(found.matches)) == len(assigned) == found.table["main_runs"].sum()


def test_a_rule_reads_neither_the_verdict_nor_the_grader(sample, found):
    records = run_records(sample)
    flipped = {each.task_id: each for each in records if not each.success}.values()
    for each in flipped:
        each.success, each.score = True, 1.0
        each.reference = (each.reference or {}) | {"grader": {"reward": 1}}
    ids = [each.run_id for each in flipped]
    again = found.apply(corpus_of(records))

    def matched(patterns):
        rows = patterns.matches[patterns.matches["pattern"].isin(found.table["pattern"])]
        return sorted(rows.loc[rows["run_id"].isin(ids), ["run_id", "pattern"]].itertuples(index=False))

    assert len(matched(found)) >= len(ids) > 10
    assert matched(again) == matched(found)


@pytest.mark.parametrize(
    ("reason", "patterns"),
    [("failed", 0), ("VerifierTimeoutError", 0), ("tests_failed", 0), ("Did not pass", 0), ("evicted", 1)],
)
def test_a_stop_reason_counts_unless_it_is_the_grade(reason, patterns):
    records = run_records(desk("quiet", each=15))
    for each in records:
        each.stop_reason = "done" if each.success else reason
    assert len(wb.find_patterns(corpus_of(records))) == patterns


def test_a_fault_as_common_in_passes_is_marked_and_listed_last():
    harmless = [parcel(500 + number, "sealed", success=True) for number in range(30)]
    found = wb.find_patterns(corpus(*run_records(desk("sealed", "loop", passes=10)), *harmless))
    assert found.table[["share_passed", "common_in_passes"]].to_numpy().tolist() == [[0, False], [0.75, True]]
    assert "common in passes too" in repr(found)


def test_without_verdicts_patterns_come_from_findings_and_rates_are_null():
    found = wb.find_patterns(desk("loop", "invented", success=None))
    assert sorted(kinds_by_pattern(found).values()) == [("fine", 30), ("invented", 10), ("loop", 10)]
    assert found.table[["share_failed", "share_passed", "common_in_passes"]].isna().all(axis=None)
    assert "no verdicts" in found.note


@pytest.mark.parametrize(
    ("runs", "note"),
    [
        ([], "no runs"),
        ([parcel(1)], "Every run passed"),
        ([parcel(1, "loop")], "No run passed"),
        ([parcel(1, "loop"), parcel(2, "loop"), parcel(3)], "too few"),
        ([run("a", success=False), run("b", success=False), run("c")], "too few"),
    ],
)
def test_tiny_corpora_give_whole_frames_and_say_what_is_missing(runs, note):
    found = wb.find_patterns(corpus(*runs))
    assert note in found.note
    assert list(found.table) == TABLE.names
    assert list(found.matches) == list(found.members) == ["run_id", "step", "pattern"]
    assert len(found.members) == len(found.coordinates()) == sum(not each.success for each in runs)
    assert len(found.coordinates(runs="all").dropna(subset=["x", "y"])) == len(runs)
    assert note in found._repr_html_()
    assert all(len(found.nearest(each.run_id)) < len(runs) for each in runs)


def test_the_answer_key_is_used_only_when_allowed(sample, found):
    assert found.table["uses_reference"].any()
    without = wb.find_patterns(sample, use_reference=False, findings=wb.detect(sample))
    erased = wb.find_patterns(corpus_of([_without_key(each) for each in run_records(sample)]))
    assert not without.table["uses_reference"].any()
    pd.testing.assert_frame_equal(without.members, erased.members)


def _without_key(record):
    record.reference = None
    return record


def test_the_order_of_the_runs_does_not_change_the_patterns(sample, found):
    shuffled = wb.find_patterns(sample.filter(sample.runs["run_id"].sample(frac=1, random_state=1).tolist()))
    assert set(shuffled.table["pattern"]) == set(found.table["pattern"])
    pd.testing.assert_frame_equal(wb.find_patterns(sample).table, found.table)


def with_two_faults(run_id):
    """A loop from step 1, and an invented value in step 8."""
    loop = [call("get_parcel", {"parcel": "PX1"}, '{"status": "held"}') for _ in range(5)]
    gap = [call("get_depot", {"shelf": letter}, "{}") for letter in "ab"]
    invented = call("get_parcel", {"parcel": "ZQ99123"}, '{"status": "held"}')
    both = run(run_id, user("Where is PX1?"), *loop, *gap, invented, success=False)
    return corpus(*run_records(desk("loop", "invented")), both)


@pytest.mark.parametrize(("step", "check"), [(2, "retry-loop"), (8, "ungrounded-argument")])
def test_a_labelled_run_joins_the_pattern_at_its_critical_step(tmp_path, step, check):
    runs = with_two_faults("17")
    wb.LabelStore(tmp_path).add(runs, "17", step, annotator="a")
    typed = pd.read_csv(io.StringIO(f"run_id,step,kind\n17,{step},Critical\n18,,clean\n"))
    for labels in (typed, tmp_path):
        member = wb.find_patterns(runs, labels=labels).members.set_index("run_id").loc["17"]
        assert (member["step"], member["pattern"][: len(check)]) == (step, check)


def test_findings_of_your_own_need_three_columns():
    records = run_records(desk("quiet"))
    for number, each in enumerate(records):
        each.run_id = str(number)
    own = pd.DataFrame({"run_id": range(8), "step": 2, "check": "Wrong depot named"})
    table = wb.find_patterns(corpus_of(records), findings=own).table
    assert table[["name", "runs"]].to_numpy().tolist() == [["Wrong depot named", 8]]


def test_findings_cut_to_three_columns_do_not_bring_the_answer_key_in(sample):
    bare = wb.detect(sample)[["run_id", "step", "check"]]
    assert wb.find_patterns(sample, findings=bare).table["rule"].str.contains("wrong_arguments").any()
    without = wb.find_patterns(sample, findings=bare, use_reference=False)
    assert not without.table["rule"].str.contains("wrong_arguments|extra_action|missing_action").any()


def test_suspects_may_have_scores_for_ranks_and_verdicts_with_no_step():
    judged = pd.DataFrame(
        {"run_id": ["loop-0", "loop-0", "loop-1"], "step": [0, 2, None], "score": [1, 9, 0]}
    )
    found = wb.find_patterns(desk("loop"), suspects=judged)
    assert kinds_by_pattern(found) == {"The same get_parcel call repeated": ("loop", 10)}


def test_editing_the_runs_afterwards_does_not_mix_up_the_result():
    runs = desk("loop", "sealed")
    found = wb.find_patterns(runs)
    runs.runs["run_id"] = runs.runs["run_id"].array[::-1]
    columns = ["run_id", "pattern"]
    pd.testing.assert_frame_equal(found.coordinates()[columns], found.members[columns])


def test_granularity_makes_patterns_finer_and_coarser(sample, found):
    coarse, fine = (len(wb.find_patterns(sample, granularity=value)) for value in (0.2, 4))
    assert coarse < len(found) <= fine


def test_rules_found_on_a_sample_are_applied_to_every_run(monkeypatch):
    monkeypatch.setattr(index, "FITTED_RUNS", 60)
    found = wb.find_patterns(desk("loop", "stale", each=60, passes=60))
    assert sorted(kinds_by_pattern(found).values()) == [("loop", 60), ("stale", 60)]
    assert "found on 60 runs and applied to all 180" in found.note
    assert found.rename(found.table["pattern"][0], "Renamed").matches.equals(found.matches)


def test_an_embedder_gets_words_about_the_fault_and_none_of_the_task():
    seen = []

    def letters(texts):
        seen.extend(texts)
        return sparse.csr_array([[text.count(letter) for letter in "aeioustrnl"] for text in texts])

    found = wb.find_patterns(desk("loop", "sealed"), embedder=letters)
    assert sorted(kinds_by_pattern(found).values()) == [("loop", 10), ("sealed", 10)]
    assert "call repeated" in json.dumps(seen)
    assert "Where is" not in json.dumps(seen)


def test_log_text_stays_text_in_the_summaries():
    records = run_records(desk("sealed"))
    for each in records[:10]:
        each.steps[1].result = "Error: <img src=x onerror=boom> \x07"
    found = wb.find_patterns(corpus_of(records))
    assert "&lt;img" in found._repr_html_()
    assert "<img" not in found._repr_html_()
    assert "\x07" not in repr(found)


def test_phrases_are_masked():
    text = "Order #W12 for a@b.org is gone. More here.\nI won't retry 3 times, sorry!"
    assert phrases(text) == ["Order … for … is", "I won't retry … times,"]
    assert phrases("12.5 /tmp/x") == phrases("") == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"granularity": 0}, "granularity must be"),
        ({"granularity": "fine"}, "granularity must be"),
        ({"embedder": "bert"}, "embedder must be"),
        ({"embedder": lambda texts: np.zeros(3)}, "one row of finite numbers"),
        ({"labels": "labels/"}, "no labels folder"),
        ({"labels": pd.DataFrame({"run_id": ["a"], "step": [1]})}, "no column 'kind'"),
        ({"labels": pd.DataFrame({"run_id": ["a"], "step": [1.5], "kind": ["critical"]})}, "whole numbers"),
        ({"embedder": lambda texts: texts}, "one row of finite numbers"),
        ({"seed": None}, "seed must be"),
        ({"findings": pd.DataFrame({"run_id": ["loop-0"], "step": [99], "check": ["x"]})}, "step 99"),
        ({"findings": pd.DataFrame({"run_id": ["loop-0"], "step": [1], "check": [None]})}, "names no check"),
        ({"known": "s3://team/patterns.yaml"}, "on this machine"),
        ({"known": 3}, "known must be"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.find_patterns(desk("loop", passes=0), **options)
