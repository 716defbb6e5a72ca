import pandas as pd
import pytest

import workbench as wb
from tests.support import call, corpus, run, say, user
from tests.views import filter_cases
from tests.views.faults import with_known_causes, work_sessions
from workbench.corpus import run_records
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.views.filters import is_phrase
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


def test_a_run_opens_at_its_cause_or_else_at_its_top_suspect(explore):
    runs, findings = with_known_causes()
    suspects = pd.DataFrame({"run_id": runs.runs["run_id"][runs.runs["n_steps"] > 0], "step": 3})
    explorer = explore(runs, findings=findings, suspects=suspects)
    assert explorer.selected.runs["success"].tolist() == sorted(runs.runs["success"].tolist())
    assert explorer._desk._tab == "causes"
    for run_id, step in [("old-3", 2), ("new-1", 1), ("old-10", 3)]:
        explorer.run_id = run_id
        assert explorer._desk._cursor == {"run_id": run_id, "step": step}
    assert explorer._desk._tab == "runs"
    with pytest.raises(wb.WorkbenchError, match="no run 'nope'"):
        explorer.run_id = "nope"
    assert explorer.run_id == "old-10"


def test_the_tree_agrees_with_explain_and_compare_and_selects_what_it_counts(explore, sample):
    explorer = explore(sample, rules="retail")
    why, changes = wb.explain(sample, rules="retail"), wb.compare(sample, rules="retail").causes
    pd.testing.assert_frame_equal(explorer.causes.runs, why.runs)
    rows = {row["key"]: row for row in ask(explorer, "causes")["rows"]}
    assert sum(row["runs"] for row in rows.values() if not row["depth"]) == 116
    for cause in why.causes.merge(changes).query("source != 'unknown'").itertuples():
        row = rows[f"{cause.source}/{cause.cause}"]
        assert row["share"] == [cause.share, cause.share_low, cause.share_high]
        assert (row["gain"], row["passing"] / 124) == (cause.gain, cause.share_passed)
        assert [(each["value"], each["change"]) for each in row["changes"]] == [(cause.value, cause.change)]
    for key, row in rows.items():
        explorer._desk._filters = [{"kind": "cause", "value": key, "label": ""}]
        chosen = explorer.selected.runs
        assert (len(chosen), chosen["task_id"].nunique()) == (row["runs"], row["tasks"])
        assert len({example["run_id"] for example in row["examples"]} & set(chosen["run_id"])) == min(
            3, len(chosen)
        )


def test_a_cause_is_chosen_from_python(explore):
    runs, findings = with_known_causes()
    explorer = explore(runs, findings=findings)
    for choice, count in [
        ("agent", 12),
        ("rude", 10),
        (("rude", "sneers"), 3),
        ("unexplained", 1),
        (None, 24),
    ]:
        explorer.cause = choice
        assert (explorer.cause, len(explorer.selected)) == (choice, count)
    with pytest.raises(wb.WorkbenchError, match=r"no cause 'rud'\. They have: agent, rude, curt"):
        explorer.cause = "rud"


def test_a_pattern_is_chosen_from_python_or_under_not_explained(explore, sample):
    explorer = explore(sample, use_reference=False)
    for row in explorer.patterns.table.itertuples():
        explorer.pattern = row.pattern
        assert (explorer.pattern, len(explorer.selected)) == (row.pattern, row.runs)
    name = explorer.causes.table.query("source == 'unknown'")["detail"].dropna().iloc[0]
    explorer.cause = ("unexplained", name)
    assert explorer.patterns.table.set_index("pattern").loc[explorer.pattern, "name"] == name


def test_the_tree_follows_the_labels(explore):
    runs, findings = with_known_causes()
    explorer = explore(runs, findings=findings)
    assert {"rude", "empty_patch", "unexplained"} <= {each["id"] for each in ask(explorer, "cause_choices")}
    for run_id, category in [("old-10", "curt"), ("old-0", "unexplained")]:
        explorer.labels.add(runs, run_id, 3, annotator="ana", category=category)
    counts = {row["key"]: row["runs"] for row in ask(explorer, "causes")["rows"]}
    assert (counts["agent/rude"], counts["agent/curt"], counts["unknown/unexplained"]) == (9, 3, 1)
    cause = ask(explorer, "run", run_id="old-10")["cause"]
    assert (cause["name"], cause["step"], cause["basis"]) == ("Curt", 3, "labelled")
    assert ask(explorer, "cause", run_id="old-11") is None


def test_the_filter_box_passes_the_shared_cases(explore):
    explorer = explore(filter_cases.logs())
    for typed, run_ids in filter_cases.SELECTS:
        type_filter(explorer, f'"{typed}"' if is_phrase(typed) else typed)
        found = "".join(sorted(explorer.selected.runs["run_id"]))
        assert (found, ask(explorer, "queue")["complaint"]) == (run_ids, None), typed
    # A report cannot read a phrase with "or" that no step has. The explorer searches for it by meaning.
    for typed, reason in (case for case in filter_cases.COMPLAINS if not is_phrase(case[0])):
        type_filter(explorer, typed)
        assert ask(explorer, "queue")["complaint"].startswith(reason), typed
        assert not len(explorer.selected)
    type_filter(explorer, 'success == false and "cancel"')
    assert (explorer.run_id, explorer.step) == ("c", 2)


def test_a_phrase_lists_exact_matches_then_the_nearest_in_meaning(explore):
    said = {
        "a": "It shipped.",
        "b": "Sorry. The order cannot be refunded.",
        "c": "I cannot refund the order.",
    }
    explorer = explore(corpus(*(run(name, user("Hi"), say(text)) for name, text in said.items())))
    type_filter(explorer, "cannot refund the order")
    rows = ask(explorer, "runs", start=0, count=2)
    assert [(row["run_id"], row["opens_at"], row["match"]["quote"]) for row in rows] == [
        ("c", 1, "cannot refund the order"),
        ("b", 1, "The order cannot be refunded."),
    ]
    assert "is in 1 step, listed before" in ask(explorer, "queue")["note"]
    explorer._desk._filters = [{"kind": "like", "value": {"run_id": "c", "step": 1}, "label": ""}]
    assert (explorer.run_id, ask(explorer, "matches", run_id="b")[0]["step"]) == ("b", 1)


def test_the_tree_counts_the_runs_of_a_search_and_its_rows_choose_among_them(explore):
    runs, findings = with_known_causes()
    explorer = explore(runs, findings=findings)
    type_filter(explorer, "run_id >= old-5")
    within = explorer.causes.runs.query("run_id >= 'old-5'")
    shown = ask(explorer, "causes")
    assert 0 < shown["failed"] == len(within) < len(explorer.causes.runs)
    explorer.cause = "rude"
    rude = next(row for row in shown["rows"] if row["key"] == "agent/rude")
    assert rude["runs"] == len(explorer.selected) == (within["cause"] == "rude").sum()
    assert rude["share"][0] == rude["runs"] / len(within)
    type_filter(explorer, '"nowhere"')
    assert ask(explorer, "causes")["rows"] == []


@pytest.mark.parametrize(
    ("verdict", "said"), [(None, "no verdicts"), (True, "No run failed"), (False, "only 3 failed runs")]
)
def test_three_runs_get_a_screen_and_a_sentence(explore, verdict, said):
    failing = [run(name, user("go"), call("f", {}, "Error: no", True), success=verdict) for name in "bc"]
    explorer = explore(corpus(run("a", success=verdict), *failing))
    causes = ask(explorer, "causes")
    assert said in causes["note"]
    assert causes["rows"]
    assert all(row["examples"] for row in causes["rows"])
    assert [len(row["cells"]) for row in ask(explorer, "runs", start=0, count=9)].count(2) == 2
    assert ask(explorer, "run", run_id="a")["outline"]["kind"] == []


def test_without_verdicts_the_tree_has_the_review_then_patterns_and_findings(explore, sample):
    ungraded = sample.filter("trial < 2")
    ungraded.runs["success"] = ungraded.runs["success"].where(ungraded.runs["trial"] < 0)
    rows = ask(explore(ungraded), "causes")["rows"]
    roots = [row["name"] for row in rows if not row["depth"]]
    assert roots == ["Struggles", "Corrections", "Risks", "Patterns", "Findings"]
    assert len(rows) > 6
    assert [row["share"][0] for row in rows] == [row["runs"] / 120 for row in rows]


def test_labelled_categories_are_counted_by_model(explore, sample):
    runs = sample.filter("trial == 0")
    explorer = explore(runs)
    for run_id in runs.filter("model == 'desk-v2'").runs["run_id"][:2]:
        explorer.labels.add(sample, run_id, 1, annotator="ana", category="guardrail")
    counts = ask(explorer, "categories")
    assert [side["name"] for side in counts["sides"]] == ["desk-v1", "desk-v2"]
    assert counts["categories"] == [{"name": "Guardrail triggered", "runs": [0, 2]}]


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
        data, _ = widget._repr_mimebundle_()
        assert "application/vnd.jupyter.widget-view+json" in data
        assert "simulated" in data["text/plain"]
        assert "simulated" in data["text/html"]


def test_the_chain_leads_from_a_suspect_back_to_where_its_value_came_from(explore):
    steps = (
        user("Refund A-1204."),
        call("get_order", {"id": "A-1204"}, "card_77"),
        call("refund", {"to": "card_77"}),
    )
    suspects = pd.DataFrame({"run_id": ["r"], "step": [2]})
    links = ask(explore(corpus(run("r", *steps, success=False)), suspects=suspects), "chain", run_id="r")
    assert [(link["step"], link["source"]) for link in links] == [(2, 1), (1, 0)]


def test_the_review_of_ungraded_runs_stays_beside_the_causes_of_failed_ones(explore):
    sessions = list(run_records(work_sessions()))
    explorer = explore(corpus(*sessions, run("bad", user("Go"), say("No."), success=False)))
    rows = ask(explorer, "causes")["rows"]
    assert (rows[0]["key"], rows[0]["runs"]) == ("unknown/unexplained", 1)
    alone = ask(explore(work_sessions()), "causes")["rows"]
    reviews = [[(r["key"], r["totals"], r["gain"]) for r in each if r["totals"]] for each in (rows, alone)]
    assert reviews[0] == reviews[1] != []
    explorer.cause = "struggle"
    assert len(explorer.selected) == 2


def test_the_examples_of_a_patch_that_adds_files_name_them(explore):
    def submits(number):
        header = "new file mode 100644" if number < 6 else "index 1..2"
        patch = f"diff --git a/try {number}.py b/try {number}.py\n{header}\n+print(1)"
        steps = [call("bash", {"command": "pytest"}), call("bash", {"command": "git diff --cached"}, patch)]
        return run(f"r{number}", user("Fix it"), *steps, task_id=f"t{number}", success=number >= 6)

    rows = ask(explore(corpus(*map(submits, range(16)))), "causes")["rows"]
    (row,) = (row for row in rows if row["name"] == "The submitted patch adds new files")
    assert [each["evidence"] for each in row["examples"]] == [f"The patch adds try {n}.py." for n in range(3)]


def test_patterns_are_not_mined_until_something_needs_them(explore, sample, monkeypatch):
    explained = sample.filter(wb.explain(sample).runs.query("source == 'harness'")["run_id"])
    mined = []
    monkeypatch.setattr(Diagnosis, "patterns", lambda *_, **__: mined.append("patterns") or mined)
    explorer = explore(explained)
    assert ask(explorer, "causes")["rows"]
    assert not mined
    assert explorer.patterns == explorer.patterns == ["patterns"]
