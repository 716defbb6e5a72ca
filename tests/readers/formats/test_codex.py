import shutil

from tests.readers.coding_logs import (
    FIXTURES,
    calls,
    first_lines,
    problems_in,
    run_in,
    runs_in,
    texts,
    tokens,
)

SESSION = "codex/rollout-session.jsonl"


def test_messages_come_once_and_injected_ones_are_not_the_task():
    run = run_in(SESSION)
    assert texts(run, "user") == [run.task] == ["<task>Fix leap years.</task>"]
    assert (texts(run, "message"), texts(run, "thought")) == (["Testing."], [])
    assert run.stop_reason == "interrupted"
    assert problems_in(SESSION) == "Left out: events of type 'teleported' (1)."


def test_tokens_survive_repeated_counts_and_a_restarted_total():
    run = run_in(SESSION)
    assert tokens(run) == (350, 35)
    billed = [(step.input_tokens, step.model) for step in run.steps if step.input_tokens]
    assert billed == [(100, "owl-5"), (200, "owl-5"), (50, "owl-6")]


def test_errors_come_from_the_header_and_never_from_the_output():
    found = calls(run_in(SESSION))
    assert found[0] == ("shell", {"command": ["pytest"]}, "1 failed", True)
    assert [(tool, failed) for tool, _, _, failed in found[1:]] == [
        ("exec_command", False),
        ("apply_patch", True),
        ("exec", True),
        ("web_search", None),
        ("shell", None),
    ]


def test_sub_agents_nest_and_forks_do_not_repeat_their_parent():
    parent, fork = runs_in("codex/family")
    nested = [(step.actor, step.text) for step in parent.steps if step.parent == 1]
    assert nested == [("agent", "List tests."), ("Wren", "One test.")]
    assert (parent.input_tokens, fork.input_tokens) == (140, 70)
    assert (fork.run_id, texts(fork, "user")) == ("fork", ["Try another way."])


def test_paginated_and_oldest_files():
    run = run_in("codex/paginated.jsonl")
    assert (run.task, texts(run, "message"), run.input_tokens) == ("Review this.", ["Looks right."], 30)
    assert calls(run_in("codex/oldest.jsonl")) == [("local_shell", {"command": ["ls"]}, "cal.py", None)]


def test_an_archived_copy_loads_once(tmp_path):
    for folder in ("sessions", "archived_sessions"):
        (tmp_path / folder).mkdir()
        shutil.copy(FIXTURES / SESSION, tmp_path / folder)
    assert len(runs_in(tmp_path)) == 1


def test_the_id_holds_while_the_log_grows(tmp_path):
    assert run_in(first_lines(SESSION, 1, tmp_path)).run_id == run_in(SESSION).run_id
