from pathlib import Path

import pandas as pd
import pytest

import workbench as wb
from tests.patterns.desk import desk, kinds_by_pattern

STORED = Path(__file__).parents[1] / "stored" / "patterns"


@pytest.fixture(scope="module")
def week_one():
    return wb.find_patterns(desk("loop", "sealed", "stale"))


def pattern_of(found, run_id):
    return found.members.set_index("run_id")["pattern"][run_id]


def test_renaming_keeps_the_id_the_rule_and_the_original(week_one):
    loop = pattern_of(week_one, "loop-0")
    row = week_one.rename(loop, "Polls for ever").table.set_index("pattern").loc[loop]
    assert (row["name"], row["short_name"], row["runs"]) == ("Polls for ever", "Polls for ever", 10)
    assert "Polls for ever" not in week_one.table["name"].tolist()
    with pytest.raises(wb.WorkbenchError, match="Did you mean"):
        week_one.rename(loop[:-1], "x")
    with pytest.raises(wb.WorkbenchError, match="some text"):
        week_one.rename(loop, " ")
    twins = week_one.rename(loop, "Same").rename(pattern_of(week_one, "sealed-10"), "Same")
    with pytest.raises(wb.WorkbenchError, match=f"Several patterns.*{loop}"):
        twins.rename("Same", "x")


def test_merged_patterns_match_what_either_did(week_one):
    sealed, stale = pattern_of(week_one, "sealed-10"), pattern_of(week_one, "stale-20")
    merged = week_one.merge(sealed, stale, name="Bad backend")
    assert kinds_by_pattern(merged)["Bad backend"] == ("sealed", "stale", 20)
    row = merged.table.iloc[0]
    assert (len(merged), row["pattern"], row["runs"]) == (2, sealed, 20)
    assert "; or " in row["rule"]
    assert pd.isna(row["stability"])
    with pytest.raises(wb.WorkbenchError, match="two or more"):
        week_one.merge(sealed, sealed)


@pytest.mark.parametrize("name", ["patterns.yaml", "patterns.json"])
def test_saved_patterns_come_back_whole_with_nothing_new(sample, found, tmp_path, name):
    edited = found.merge(*found.table["pattern"][:2], name='no: "yes" # é')
    edited.save(tmp_path / name)
    again = wb.find_patterns(sample, known=tmp_path / name)
    assert not again.table["new"].any()
    pd.testing.assert_frame_equal(
        *(each.table.drop(columns=["new", "stability"]) for each in (again, edited))
    )
    pd.testing.assert_frame_equal(again.matches, edited.matches)


def test_next_week_keeps_names_shows_what_is_gone_and_flags_what_is_new(week_one):
    renamed = week_one.rename(pattern_of(week_one, "loop-0"), "Polls for ever")
    table = renamed.apply(desk("loop", "stale", "invented", start=100)).table.set_index("name")
    assert table.loc["Polls for ever", ["runs", "new"]].tolist() == [10, False]
    assert table.loc[~table["new"], "runs"].tolist() == [10, 10, 0]
    assert table.index[table["new"]].tolist() == ["get_parcel given a value found nowhere earlier (parcel)"]


@pytest.mark.parametrize("through", ["runs", "file", "load"])
def test_a_pattern_that_was_there_before_is_not_new(tmp_path, through):
    (tmp_path / "none.yaml").write_text("patterns: [{any: [{all: [{call: unused}]}]}]")
    found = wb.find_patterns(desk("loop"), known=tmp_path / "none.yaml")
    assert found.table["new"].isna().tolist() == [True, False]
    assert "whether every further pattern is new" in found.note
    # The loop is there in both weeks, but the saved patterns do not name it.
    found._definitions = found._definitions[:1]
    found.save(path := tmp_path / "p.yaml")
    known = {"runs": found, "file": path, "load": wb.Patterns.load(path)}[through]
    table = wb.find_patterns(desk("loop", "invented", start=100), known=known).table
    assert len(table) == 3
    assert table.query("new")["name"].tolist() == ["get_parcel given a value found nowhere earlier (parcel)"]


def test_a_file_with_counts_opens():
    table = wb.find_patterns(desk("loop", "invented"), known=STORED / "v1-found-in.yaml").table
    assert sorted(table["new"]) == [False, True]


def test_a_pattern_that_cannot_match_is_not_passed_off_as_fixed(found, tmp_path):
    with pytest.warns(wb.WorkbenchWarning, match="needs the answer key"):
        found.apply(desk("loop"))
    needs = {
        "'rule:ask first'": "Pass its rules",
        "extra_action": "answer key",
        "skipped_action": "passing trial",
    }
    for check, need in needs.items():
        (tmp_path / "p.yaml").write_text(f"patterns: [{{any: [{{all: [{{finding: {check}}}]}}]}}]")
        with pytest.warns(wb.WorkbenchWarning, match=need):
            wb.find_patterns(desk("loop"), known=tmp_path / "p.yaml")


def test_the_file_of_version_1_opens():
    found = wb.find_patterns(desk("loop", "sealed", "stale", "odd tool"), known=STORED / "v1.yaml")
    assert kinds_by_pattern(found) == {
        "Polls for ever": ("loop", 10),
        "Bad backend": ("sealed", "stale", 20),
        "Calls list_every_customer, which passing runs rarely do": ("odd tool", 10),
    }
    assert not found.table["new"].any()


def test_a_rule_can_be_typed(tmp_path):
    (tmp_path / "p.yaml").write_text(
        "patterns:\n- name: Error elsewhere\n  any:\n  - all:\n"
        "    - {finding: tool_error, other_than: [get_parcel]}\n"
        "- name: Looks, no loop\n  any:\n  - all:\n"
        "    - call: get_parcel\n    - {finding: retry_loop, absent: Yes}\n"
    )
    table = wb.find_patterns(desk("loop", "sealed"), known=tmp_path / "p.yaml").table.set_index("name")
    assert table.loc["Error elsewhere", "runs"] == 0
    assert table.loc["Looks, no loop", ["runs", "share_passed"]].tolist() == [10, 1]


def test_a_typed_pattern_is_named_by_all_its_rules_and_by_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    (tmp_path / "p.yaml").write_text(
        "patterns: [{any: [{all: [{call: get_parcel}]}, {all: [{change: state, other_than: [send]}]}]}]"
    )
    row = wb.find_patterns(desk("loop"), known="~/p.yaml").table.iloc[0]
    assert row["name"] == "Calls get_parcel; or Tries to change something (apart from send)"
    assert row["rule"] == "calls get_parcel; or tries to change something (apart from send)"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 2\npatterns: []", "version"),
        ("", "must be a mapping"),
        ("version: 1", "no list of patterns"),
        ("patterns: []\nfound_in: {runs: many}", "found_in .* Remove it"),
        ("patterns: [{name: a}]", "Pattern 1 .* needs 'any:'"),
        ("patterns: [{any: [{all: [{findng: x}]}]}]", "Did you mean 'finding'"),
        ("patterns: [{any: [{all: [{subject: x}]}]}]", "exactly one of"),
        ("patterns: [{any: [{all: [{call: x, absent: maybe}]}]}]", "true or false"),
        ("patterns: [{any: [{all: [{call: [x]}]}]}]", "must be text"),
        ("patterns: [{any: [{all: [{ending: no_replay}]}]}]", "no_replay.*no_reply"),
        ("patterns: [{any: [{all: [{call: shell, subject: git}]}]}]", "takes no subject"),
        ("patterns: [{any: [{all: [{word: error}]}]}]", "as its subject"),
        ("patterns: [&a {any: [{all: [{call: x}]}]}, *a]", "twice"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "p.yaml").write_text(text)
    with pytest.raises(wb.WorkbenchError, match=message) as refusal:
        wb.find_patterns(desk(), known=tmp_path / "p.yaml")
    assert "p.yaml" in str(refusal.value)


def test_nearest_failures_share_the_fault_and_say_where(week_one):
    near = week_one.nearest("sealed-10", 1, top=9)
    assert sorted(near["run_id"]) == [f"sealed-{number}" for number in range(11, 20)]
    assert set(near["step"]) == {1}
    assert near["shared"].str.contains("fail").all()
    assert near["similarity"].between(0.9, 1).all()
    assert week_one.nearest("sealed-10", pd.NA).equals(week_one.nearest("sealed-10"))
    with pytest.raises(wb.WorkbenchError, match="no step 99"):
        week_one.nearest("sealed-10", 99)
