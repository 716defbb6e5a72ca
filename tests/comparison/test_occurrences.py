import workbench as wb
from tests.support import call, corpus, run, say, user
from workbench.comparison.occurrences import OCCURRENCES, occurrences, shown_by


def test_counts_agree_with_the_causes_and_the_matches(sample):
    patterns, why = wb.find_patterns(sample), wb.explain(sample)
    found = occurrences(why=why, patterns=patterns)
    counts = {(each.kind, each.name): each.values.sum() for each in shown_by(sample.runs, found)}
    expected = {("pattern", name): n for name, n in patterns.matches["pattern"].value_counts().items()}
    assert counts == expected | {("cause", row.cause): row.runs for row in why.causes.itertuples()}


def test_a_run_counts_once_for_a_rule_at_its_first_step():
    logs = corpus(
        run("a", user("Hi"), say("Fine")), run("b", user("Hi"), call("wipe"), call("wipe", {"x": 1}))
    )
    rules = [{"name": "no-wipe", "when": {"tool": "wipe"}, "never": True}]
    found = occurrences(findings=wb.detect(logs, rules=rules)).query("kind == 'rule'")
    assert found[["run_id", "name", "step"]].to_numpy().tolist() == [["b", "no-wipe", 1]]
    assert [each.values.tolist() for each in shown_by(logs.runs, found)] == [[0, 1]]
    assert list(shown_by(logs.runs.head(1), found)) == []


def test_nothing_shown_is_an_empty_table():
    assert list(occurrences()) == OCCURRENCES.names
