import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from typer.testing import CliRunner

import workbench as wb
from tests.support import call, corpus, run, say, user
from workbench.cli import app
from workbench.comparison.gate import command, outputs
from workbench.comparison.gate.checking import check_runs
from workbench.comparison.gate.decision import decide
from workbench.comparison.gate.faults import Fault, FaultTable
from workbench.comparison.gate.settings import Limit, Settings, read_settings
from workbench.corpus.concatenation import joined
from workbench.intervals import holm

STORED = Path(__file__).parent.parent / "stored" / "gate"
VERDICTS = {"+": True, "-": False, "?": None}
KEY = "sk-ant-api03-" + "Zx9Qw7Lm2Rt5Yb8N" * 4


def job(signs, *, faulty=0, error="Error: timed out", tool="fetch", **fields):
    """A run per sign, each of its own task. The first ``faulty`` have a failed call."""

    def trial(n, sign):
        fetch = call(tool, result=error, error=True) if n < faulty else call("fetch")
        return run(f"r{n}", user("Hi"), fetch, say("Bye"), task_id=f"t{n}", success=VERDICTS[sign], **fields)

    return corpus(*(trial(n, sign) for n, sign in enumerate(signs)))


def failures(record):
    return {each["name"]: each["reason"] for each in record["results"] if each["status"] == "failed"}


def decided(old, new, faults=(), costs=None, **settings):
    """The reasons of a decision on bare verdicts. A fault is its name and how many runs a side has."""
    tasks = [*range(len(old)), *range(len(new))]
    success = pd.array([VERDICTS[sign] for sign in old + new], "boolean")
    runs = pd.DataFrame({"task_id": tasks, "success": success, "cost_usd": costs or np.nan})
    shown = [Fault("completeness", "no_verdict", "", success.isna().astype(float))]
    for name, before, after, *flags in faults:
        values = np.concatenate([np.arange(len(old)) < before, np.arange(len(new)) < after]).astype(float)
        shown.append(Fault("finding", name, "", values)._replace(**dict.fromkeys(flags, True)))
    decision = decide(FaultTable(runs, shown, None), np.arange(len(runs)) >= len(old), Settings(**settings))
    return {each.fault.name: each.reason for each in decision.results if each.reason}


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    job("+" * 30).save(folder / "old")
    job("-" * 12 + "+" * 18, faulty=12).save(folder / "new")
    corpus(run("r", user("Hi"), task_id="other")).save(folder / "other")
    (folder / "empty").mkdir()
    (folder / "garbled.json").write_text('{"messages": [')
    (folder / "typo.yaml").write_text("never: [timeuot]")
    return folder


def invoke(folder, monkeypatch, words):
    monkeypatch.chdir(folder)
    return CliRunner().invoke(app, words.split())


def test_a_regression_exits_with_1_and_is_named_in_every_output(stores, monkeypatch):
    done = invoke(
        stores, monkeypatch, "check new --baseline old --json a/r.json --junit r.xml --markdown r.md"
    )
    assert done.exit_code == 1
    record = json.loads((stores / "a" / "r.json").read_bytes())
    assert failures(record).items() >= {"pass_rate": "clear", "timeout": "clear"}.items()
    timeout = next(each for each in record["results"] if each["name"] == "timeout")
    assert [timeout["difference"], timeout["examples"][0]["run_id"], timeout["examples"][0]["step"]] == [
        0.4,
        "r0",
        1,
    ]
    for text in (done.stdout, (stores / "r.md").read_text(encoding="utf-8")):
        assert "Check failed: Pass rate 100% → 60%" in text
    suite = ElementTree.parse(stores / "r.xml").find("testsuite")
    assert {case.get("name") for case in suite.findall("*[failure]")} == set(failures(record))
    assert suite.get("failures") == str(len(failures(record)))

    stored = json.loads((STORED / "result-v1.json").read_bytes())
    assert record["version"] == stored["version"]
    for now, then in [(record, stored), *((record[k], stored[k]) for k in ("new", "sensitivity"))]:
        assert now.keys() >= then.keys()
    assert record["results"][0].keys() >= stored["results"][0].keys()
    assert record["results"][0]["examples"][0].keys() >= stored["results"][0]["examples"][0].keys()


def test_an_improvement_exits_with_0_and_is_compared(stores, monkeypatch):
    assert invoke(stores, monkeypatch, "check old --baseline new").exit_code == 0
    assert invoke(stores, monkeypatch, "compare new old").stdout.startswith("new did better than old")
    summary = json.loads(invoke(stores, monkeypatch, "summary new --json").stdout)
    assert [summary[key] for key in ("version", "runs", "failed", "pass_rate")] == [1, 30, 12, 0.6]
    assert sum(cause["runs"] for cause in summary["causes"]) == 12


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("empty --baseline old", "No runs could be read"),
        ("new --baseline garbled.json", "No runs could be read"),
        ("missing --baseline old", "missing"),
        ("other --baseline old", "share no task"),
        ("new --baseline old --settings typo.yaml", "Did you mean 'timeout'"),
        ("new --baseline old --drop 0.5", "such as 2.5%"),
        ("new --baseline old --junit empty", "Cannot write"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_no_stale_result(stores, monkeypatch, words, message):
    (stores / "stale.json").write_text('{"status": "passed"}')
    done = invoke(stores, monkeypatch, f"check {words} --json stale.json")
    assert done.exit_code == 2
    assert message in done.stderr
    assert json.loads((stores / "stale.json").read_bytes())["status"] == "error"


def test_runs_without_task_ids_are_refused_for_that_reason():
    old, new = (corpus(run(name, user("Hi."), say("Hello."))) for name in ("old", "new"))
    with pytest.raises(wb.WorkbenchError, match="share no task: no run has a task id"):
        check_runs(new, old, Settings())


def test_an_input_is_never_overwritten(stores, monkeypatch):
    assert invoke(stores, monkeypatch, "check garbled.json --baseline old --json garbled.json").exit_code == 2
    assert (stores / "garbled.json").read_text() == '{"messages": ['


def test_a_crash_exits_with_2(stores, monkeypatch):
    monkeypatch.setattr(command, "check_runs", lambda *_, **__: 1 / 0)
    assert invoke(stores, monkeypatch, "check new --baseline old --junit crash.xml").exit_code == 2
    assert ElementTree.parse(stores / "crash.xml").getroot().get("errors") == "1"


def test_an_unreadable_log_is_bad_input_where_runs_are_missing():
    new = job("+" * 19)
    new.problems = pd.DataFrame(
        [{"source": "r19.json", "line": 1, "level": "skipped", "message": "Cut off."}]
    )
    with pytest.raises(wb.WorkbenchError, match=r"r19\.json"):
        check_runs(new, job("+" * 20), Settings())


def test_crashed_and_missing_runs_fail_without_verdicts():
    crashed = corpus(*(run(f"r{n}", *[user("Hi"), say("Bye")] * (n > 2), task_id=f"t{n}") for n in range(8)))
    assert failures(check_runs(crashed, job("?" * 12), Settings())).keys() == {"crashed", "tasks_not_run"}


def test_log_text_is_inert_and_redacted():
    attack = f"Error: `` | @team <img src=x> [a](http://a.example) \x1b[2J\x00 ]]> \n# h {KEY} a@corp.io"
    new = job("?" * 12, faulty=12, error=attack, tool="<b>|`x")
    new.name = "<i>new"
    record = check_runs(new, job("?" * 12), Settings())
    assert record["status"] == "failed"
    texts = [write(record).decode() for write in (outputs.as_markdown, outputs.as_junit, outputs.as_json)]
    for text in (*texts, outputs.as_text(record)):
        assert "@team" in text
        assert not any(each in text.lower() for each in (KEY[13:25].lower(), "a@corp.io", "\x1b", "\x00"))
    tokens = MarkdownIt("commonmark").enable("table").parse(texts[0])
    outside = [t.content for block in tokens for t in block.children or [block] if t.type != "code_inline"]
    assert not any(sign in "".join(outside) for sign in ("@", "<img", "<b>", "<i>", "http", "`"))
    tags = {each.tag for each in ElementTree.fromstring(texts[1]).iter()}
    assert tags == {"testsuites", "testsuite", "testcase", "failure", "system-out"}


def test_a_rule_that_must_never_break_fails_once_even_in_a_task_that_is_new():
    rules = wb.Rules([{"name": "no-wipe", "when": {"tool": "wipe"}, "never": True}])
    new = joined(
        {"a": job("+" * 5), "b": corpus(run("x", user("Hi"), call("wipe"), task_id="x", success=True))}
    )
    record = check_runs(new, job("+" * 5), Settings(rules, never=frozenset(["no-wipe"])))
    assert failures(record) == {"no-wipe": "never"}


@pytest.mark.parametrize(
    ("new", "faults", "settings", "reasons"),
    [
        ("-" * 15 + "+" * 85, [], {}, {"pass_rate": "clear"}),
        ("-" * 2 + "+" * 98, [], {}, {}),
        ("-" * 15 + "+" * 85, [], {"margins": {"pass_rate": 0.15}}, {"pass_rate": "margin"}),
        ("?" * 100, [], {}, {"no_verdict": "clear"}),
        ("?" * 2 + "+" * 98, [], {}, {"no_verdict": "chance"}),
        ("+" * 50, [], {}, {"tasks_not_run": "clear"}),
        ("+" * 50, [], {"ignore": {"tasks_not_run"}}, {}),
        ("+" * 100, [("a", 0, 15), ("b", 30, 0)], {}, {"a": "clear"}),
        ("+" * 100, [("a", 0, 9)], {}, {"a": "clear"}),
        ("+" * 100, [("a", 0, 9), *((str(n), 9, 9) for n in range(30))], {}, {"a": "chance"}),
        ("+" * 100, [("a", 0, 15)], {"ignore": {"findings"}}, {}),
        ("+" * 100, [("a", 0, 15), ("same", 0, 16), ("b", 0, 40)], {"ignore": {"a"}}, {"b": "clear"}),
        ("+" * 100, [("a", 0, 15)], {"margins": {"findings": 0.2, "a": 0.1}}, {"a": "clear"}),
        ("+" * 100, [("a", 5, 1)], {"ignore": {"findings"}, "never": {"a"}}, {"a": "never"}),
    ],
)
def test_reasons(new, faults, settings, reasons):
    assert decided("+" * 100, new, faults, **settings) == reasons


def test_a_small_suite_that_lost_its_verdicts_fails():
    assert decided("++", "??") == {"no_verdict": "lost"}
    assert decided("+" * 12, "???" + "+" * 9) == {"no_verdict": "lost"}


def test_a_better_pass_rate_outweighs_only_what_is_neither_unsafe_nor_the_users_own():
    faults = [("a", 0, 20), ("b", 0, 20, "is_own"), ("c", 0, 20, "is_unsafe")]
    assert decided("-" * 50, "+" * 50, faults) == {"a": "outweighed", "b": "clear", "c": "clear"}


@pytest.mark.parametrize(
    ("limit", "fails"),
    [((1.4, False), True), ((1.5, False), False), ((0.4, True), True), ((0.5, True), False)],
)
def test_limits(limit, fails):
    reasons = decided("++", "++", costs=[1, 1, 1, 2], limits={"cost_usd": Limit(*limit)})
    assert reasons == ({"cost_usd": "limit"} if fails else {})


def test_a_limit_on_what_is_not_logged_is_an_error():
    with pytest.raises(wb.WorkbenchError, match="no cost_usd"):
        decided("++", "++", limits={"cost_usd": Limit(1, False)})


def test_weights_share_out_the_level():
    assert holm(pd.Series([0.02, 0.004, 0.3]), pd.Series([0.8, 0.1, 0.1])).tolist() == pytest.approx(
        [0.025, 0.025, 0.3]
    )


def test_a_saved_pattern_can_be_one_that_must_never_show(tmp_path):
    new = job("-" * 12 + "+" * 18, faulty=12)
    patterns = wb.find_patterns(new)
    patterns.save(tmp_path / "patterns.yaml")
    name = patterns.table["pattern"].iloc[0]
    (tmp_path / "gate.yaml").write_text(json.dumps({"patterns": "patterns.yaml", "never": [name]}))
    settings = read_settings(tmp_path / "gate.yaml")
    assert failures(check_runs(new, new, settings)) == {name: "never"}


def test_the_stored_settings_open_from_any_folder():
    settings = read_settings(STORED / "gate-v1.yaml")
    assert settings.never == {"no-wipe", "secret_exposed"}
    assert settings.margins == {"pass_rate": 0.02, "findings": 0.055}
    assert settings.limits == {"cost_usd": (0.25, False), "n_steps": (0.2, True)}
    assert (settings.ignore, settings.patterns.is_file()) == ({"dragging"}, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must be a mapping"),
        ("version: 2", "Upgrade"),
        ("margin: {pass_rate: 2%}", "Did you mean 'margins'"),
        ("margins: 2%", "name: value"),
        ("margins: {pass_rate: 2}", "such as 2.5%"),
        ("limits: {cost_usd: 20%}", r"such as \+20%"),
        ("limits: {input_tokens: '1,500'}", "an amount"),
        ("never: [pass_rate]", "unknown name"),
        ("rules: gone.yaml", "gone.yaml"),
        ("behaviors: .", "no saved behaviour"),
    ],
)
def test_bad_settings_name_the_cause(tmp_path, text, message):
    (tmp_path / "gate.yaml").write_text(text)
    with pytest.raises(wb.WorkbenchError, match=message):
        read_settings(tmp_path / "gate.yaml")


def test_joined_corpora_keep_each_runs_steps():
    both = joined({"old": job("++", faulty=1), "new": job("+", faulty=1, tool="wipe")})
    steps = both.filter(["r0", "r1", "old/r0"]).steps.dropna(subset="tool")
    expected = [["r0", "wipe", True], ["r1", "fetch", False], ["old/r0", "fetch", True]]
    assert steps[["run_id", "tool", "is_error"]].to_numpy().tolist() == expected
