"""The kernel's side of the teach panel."""

import itertools

import pandas as pd
import pytest

import workbench as wb
from tests.support import corpus, run, say, user
from tests.views.test_explorer import ask, explore, type_filter  # noqa: F401

NAME = "unable to help"
GIVING_UP = ["I am unable to help with that today.", "Sorry, I am unable to help with that any further."]
IDS = itertools.count()


def desk(week="a"):
    """Four of the six failed runs give up, and no passing one."""

    def one(n):
        last = GIVING_UP[n % 2] if n < 4 else f"Your {['lamp', 'kettle', 'desk'][n % 3]} has been refunded."
        steps = (
            user(f"Refund order {week}{n}."),
            say("Let me look that up."),
            say(last),
            *map(say, ["Anything else?", "Thank you.", "Goodbye."]),
        )
        return run(f"{week}{n}", *steps, task_id=f"{week}{n // 2}", model="xy"[n % 2], success=n >= 6)

    return corpus(*map(one, range(40)))


def answer(explorer, run_id, step, present):
    given = {"id": f"id-{next(IDS)}", "run_id": run_id, "step": step, "present": present}
    return ask(explorer, "answer", name=NAME, annotator="ana", answer=given)


def teach(explorer):
    for run_id, step in [("a0", 2), ("a1", 2), ("a2", 2), ("a0", 1), ("a7", 2), ("a8", 2)]:
        answer(explorer, run_id, step, run_id < "a4" and step == 2)
    return ask(explorer, "save_behavior", name=NAME)


def taught_rows(explorer):
    rows = ask(explorer, "causes")["rows"]
    return [(row["runs"], row["passing"], row["is_taught"]) for row in rows if row["key"] == f"taught/{NAME}"]


def test_a_behavior_has_one_row_unless_some_of_its_runs_have_another_cause(explore):  # noqa: F811
    explorer = explore(desk())
    teach(explorer)

    def rows(screen):
        return {row["name"]: row["runs"] for row in ask(screen, "causes")["rows"] if row["is_taught"]}

    (flagged,) = [row["runs"] for row in ask(explorer, "causes")["rows"] if row["is_taught"]]
    explorer.labels.add(desk(), "a0", 1, annotator="ana", category="intent_misalignment", taxonomy="agentrx")
    assert "Misread the intent" in wb.explain(desk(), labels=explorer.labels).causes["name"].tolist()
    assert rows(explore(desk())) == {
        "Unable to help, with no other cause": flagged - 1,
        "Unable to help": flagged,
    }


def test_a_behavior_does_not_take_a_run_from_a_cause_and_is_named_once(explore, tmp_path):  # noqa: F811
    teach(explore(desk()))
    team = [say("Let us think.", actor="planner"), say(GIVING_UP[0], actor="clerk")]
    logs = corpus(
        run("team", user("Refund it."), *team, success=False),
        run("alone", user("Refund it."), say(GIVING_UP[0]), success=False),
    )
    behaviors = tmp_path / "labels" / "behaviors"
    assert wb.explain(logs, behaviors=behaviors).runs["cause"].tolist() == ["nothing_looked_up", NAME]
    messages = wb.detect(logs, behaviors=behaviors).query("family == 'behavior'")["message"]
    assert [message.partition('"')[0] for message in messages] == ["Flagged for "] * 2


def test_a_behavior_is_no_risk_in_runs_without_verdicts(explore, tmp_path):  # noqa: F811
    teach(explore(desk()))
    ungraded = corpus(*(run(f"u{n}", user("Refund it."), say(GIVING_UP[0])) for n in range(10)))
    why = wb.explain(ungraded, behaviors=tmp_path / "labels" / "behaviors")
    assert why.review[["kind", "runs"]].to_numpy().tolist() == [["behavior", 10]]
    assert why.notes.empty
    assert "taught, 10 times in 10 runs" in repr(why)
    rows = ask(explore(ungraded), "causes")["rows"]
    assert [row["key"] for row in rows if row["is_taught"] or row["source"] == "risk"] == [f"taught/{NAME}"]


def test_a_report_counts_the_behaviors_saved_with_its_labels(explore, tmp_path):  # noqa: F811
    teach(explore(desk()))
    report = wb.write_report(desk(), tmp_path / "report.html", labels=tmp_path / "labels", umap=False)
    assert "Unable to help" in report.path.read_text(encoding="utf-8")


def test_a_behaviors_share_of_each_side_counts_passing_runs_too(explore):  # noqa: F811
    teach(explore(desk()))
    runs = (
        run(
            f"{model}{n}",
            say(GIVING_UP[0] if model == "y" else "Done."),
            task_id=f"t{n}",
            model=model,
            success=n > 1,
        )
        for model in "xy"
        for n in range(10)
    )
    (row,) = (r for r in ask(explore(corpus(*runs)), "causes")["rows"] if r["key"] == f"taught/{NAME}")
    assert [(each["baseline_value"], each["value"]) for each in row["changes"]] == [(0, 1)]


def test_the_wide_interval_of_a_first_audit_is_explained(explore):  # noqa: F811
    explorer = explore(desk())
    teach(explorer)
    assert ask(explorer, "behavior_rates", name=NAME)["basis"].startswith("No audit")
    given = {"id": "audit", "run_id": "a20", "step": 2, "present": False, "purpose": "audit"}
    ask(explorer, "answer", name=NAME, annotator="ana", answer=given)
    rates = ask(explorer, "behavior_rates", name=NAME)
    assert rates["all"]["share_passed_high"] > 0.5
    assert "about 1 run drawn at random. So few cannot show how many it misses" in rates["basis"]


def test_a_saved_behavior_is_in_the_tree_after_a_restart_and_on_next_weeks_logs(explore, tmp_path):  # noqa: F811
    explorer = explore(desk())
    assert teach(explorer)["is_saved"]
    (file,) = (tmp_path / "labels" / "behaviors").iterdir()
    flagged = set(wb.Behavior.load(file).predict(desk()).query("present")["run_id"])
    assert {"a0", "a2"} <= flagged <= {"a0", "a1", "a2", "a3"}
    assert taught_rows(explorer) == [(len(flagged), 0, True)]
    sides = ask(explorer, "behavior_rates", name=NAME)["sides"]
    assert [(side["name"], side["flagged"]) for side in sides] == [("x", 2), ("y", len(flagged) - 2)]

    restarted = explore(desk())
    lesson = ask(restarted, "start_lesson", name=NAME.upper())
    assert (lesson["name"], lesson["answered"], lesson["is_saved"]) == (NAME, 6, True)
    assert not answer(restarted, "a3", 2, True)["is_saved"]

    later = explore(desk("b"), findings=pd.DataFrame({"run_id": ["b5"], "step": 1, "check": "mine"}))
    assert taught_rows(later) == [(len(flagged), 0, True)]
    assert "mine" in later.findings["check"].tolist()
    lesson = answer(later, "b9", 2, True)
    assert lesson["is_saved"]
    assert lesson["note"].startswith("7 answers about other logs")
    assert ask(later, "undo_answer", name=NAME, annotator="ana", id="first")["answered"] == 0
    with pytest.raises(wb.WorkbenchError, match="no answer about these logs"):
        ask(later, "undo_answer", name=NAME, annotator="ana", id="second")


def test_a_lesson_starts_from_the_selection_and_undo_asks_again(explore):  # noqa: F811
    explorer = explore(desk())
    type_filter(explorer, '"unable"')
    asked = ask(explorer, "start_lesson", name=NAME, start="text")["question"]
    assert (asked["run_id"], asked["step"], asked["quote"]) == ("a0", 2, "unable")
    assert answer(explorer, "a0", 2, False)["question"]["run_id"] == "a1"
    with pytest.raises(wb.WorkbenchError, match="Answer yes for at least one"):
        ask(explorer, "save_behavior", name=NAME)
    undone = ask(explorer, "undo_answer", name=NAME, annotator="ana", id="undo")
    assert (undone["answered"], undone["question"]) == (0, asked)
    assert ask(explorer, "skip_question", name=NAME, run_id="a0", step=2)["question"]["run_id"] == "a1"
    with pytest.raises(wb.WorkbenchError, match="Say what the agent does"):
        ask(explorer, "start_lesson", name=" ")
    with pytest.raises(wb.WorkbenchError, match="built-in check or cause"):
        ask(explorer, "start_lesson", name="empty_patch")


def test_saving_again_and_again_keeps_the_file_that_was_there_first(explore, tmp_path):  # noqa: F811
    folder = tmp_path / "labels" / "behaviors"
    examples = pd.DataFrame({"run_id": ["a3"], "step": [2], "present": [True]})
    wb.Behavior(NAME, "fitted in Python").fit(desk(), examples).save(folder / "mine.json")
    first = (folder / "mine.json").read_bytes()
    teach(explorer := explore(desk()))
    answer(explorer, "a3", 2, True)
    ask(explorer, "save_behavior", name=NAME)
    assert first in [file.read_bytes() for file in folder.iterdir()]
    assert [file.name for file in folder.glob("*.json")] == ["mine.json"]


def test_what_a_terminal_wrote_is_searched_but_not_taught_on(explore):  # noqa: F811
    def chat(n):
        output = say(f"exitcode: 1 (execution failed)\nThe server is unable to help with {n}.", "terminal")
        idle = say("There is no code for me to execute.", "terminal")
        steps = (
            user("Cost?"),
            say("```python\nask()\n```"),
            output,
            say(f"Exit code 1. {GIVING_UP[n % 2]}"),
            idle,
        )
        return run(f"r{n}", *steps, success=False)

    chats = corpus(*map(chat, range(4)))
    explorer = explore(chats)
    lesson = ask(explorer, "start_lesson", name=NAME, first={"run_id": "r0", "step": 2})
    assert lesson["question"]["step"] == 3
    behavior = wb.Behavior(NAME, NAME).fit(
        chats, pd.DataFrame([{"run_id": "r0", "step": 3, "present": True}])
    )
    assert set(behavior.predict(chats)["step"]) == {1, 3}
    assert wb.search(chats, "the server is unable")["step"].iloc[0] == 2
