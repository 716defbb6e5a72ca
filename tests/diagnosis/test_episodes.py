import random

import pandas as pd

import workbench as wb
from tests.support import call, corpus, run, say, user
from workbench.corpus import Step


def sh(command, result="ok", error=False, **fields):
    return call("Bash", {"command": command}, result, error, **fields)


def edit():
    return call("Edit", {"file_path": "cart.go"})


def timed(*steps, gap=10):
    for number, step in enumerate(steps):
        step.started_at = 1e9 + gap * number + (step.started_at or 0)
    return steps


def episodes(*steps, kind, columns=("first", "last", "resolved"), **fields):
    table = wb.episodes(corpus(run("r", *steps, **fields)))
    return table.loc[table["kind"] == kind, list(columns)].astype(object).to_numpy().tolist()


def test_requests_open_at_the_users_words_and_commands():
    steps = (
        Step(kind="system", text="Be brief."),
        *(user("Fix the total."), say("Shall I round?"), user("yes, go ahead"), edit(), say("Fixed.")),
        *(user("no, it should round down"), edit(), say("Fixed.")),
        Step(kind="system", text="<command-name>/model</command-name>"),
        Step(kind="system", text="<command-name>/review</command-name>"),
        sh("git diff"),
    )
    assert episodes(*steps, kind="request", columns=("first", "last", "summary", "resolved")) == [
        [0, 5, "Fix the total.", False],
        [6, 9, "no, it should round down", True],
        [10, 11, "/review", pd.NA],
    ]


def test_a_struggle_runs_from_the_first_failure_to_the_success():
    def commit(error):
        return sh("git add . && git commit -m x", "error: commit hook said no" if error else "ok", error)

    steps = user("Commit."), commit(True), edit(), commit(True), sh("./lint.sh"), commit(False), say("Done.")
    assert episodes(*steps, kind="struggle", columns=("first", "last", "resolved", "summary")) == [
        [1, 5, True, 'git commit failed 2 times with "error: commit hook said no". It worked in step 5.']
    ]
    assert episodes(commit(True), edit(), commit(True), kind="struggle") == [[0, 2, False]]
    assert episodes(commit(True), edit(), commit(False), kind="struggle") == []


def test_failures_at_different_things_are_not_joined():
    steps = sh("npm run lint", "bad", True), sh("npm run build", "bad", True)
    assert episodes(*steps, kind="struggle") == []
    assert episodes(*(sh("ls a", "ls: a: No such file", True) for _ in "ab"), kind="struggle") == []


def test_tests_behind_a_pipe_are_judged_by_their_output():
    def tests(output):
        return sh("go test ./... | tail -5", output)

    red, green = "--- FAIL: TestTotal (0.1s)", "ok  shop 0.1s"
    steps = tests(red), edit(), tests("debug"), tests(green), tests(red), edit(), tests(green)
    assert episodes(*steps, kind="struggle") == [[0, 6, True]]
    elsewhere = sh("git stash && go test -run X | tail", "ok  shop 0.1s [no tests to run]")
    assert episodes(tests(red), tests(red), elsewhere, kind="struggle") == [[0, 1, False]]
    assert episodes(tests(red), edit(), tests(green), edit(), tests(red), kind="struggle") == []


def test_a_command_and_its_polls_are_one_try():
    def polled(session, error):
        start = call("exec_command", {"cmd": "make"}, f"Process running with session ID {session}", error)
        return start, call("write_stdin", {"session_id": session}, "error: no rule" * error, error)

    assert episodes(*polled(1, True), *polled(2, False), kind="struggle") == []
    assert episodes(*polled(1, True), *polled(2, True), *polled(3, False), kind="struggle") == [[0, 5, True]]


def test_time_leaves_out_waits_and_cost_is_shared_by_tokens():
    steps = timed(
        *(user("One."), sh("make", input_tokens=100), say("Done.", input_tokens=200)),
        *(user("Two.", started_at=5000), say("Done.", input_tokens=100, started_at=5000)),
    )
    columns = ("duration_s", "tokens", "cost_usd")
    assert episodes(*steps, kind="request", columns=columns, cost_usd=2.0) == [[20, 300, 1.5], [10, 100, 0.5]]
    assert episodes(user("One."), say("Done."), kind="request", columns=columns) == [[pd.NA] * 3]


def test_the_requests_of_any_run_cover_each_step_once():
    chance = random.Random(0)
    makers = [
        lambda: user(chance.choice(["yes", "no, undo that", "Add tax.", None])),
        lambda: say("You're right."),
        lambda: Step(
            kind="system", text=chance.choice(["[Request interrupted by user]", "<command-name>/x<"])
        ),
        lambda: sh(chance.choice(["", "pytest | tail", "sudo", "rm -r", "'"]), "FAIL", chance.random() < 0.5),
        lambda: sh("git push -f", "rejected by user", True),
        lambda: call("write_stdin", result=None),
    ]
    logs = corpus(*(run(f"r{n}", *(chance.choice(makers)() for _ in range(n % 25))) for n in range(75)))
    requests = wb.episodes(logs).query("kind == 'request'")
    for run_id, length in logs.runs[["run_id", "n_steps"]].itertuples(index=False):
        own = requests[requests["run_id"] == run_id]
        assert [n for row in own.itertuples() for n in range(row.first, row.last + 1)] == list(range(length))


def test_a_struggle_claims_no_outcome_that_the_log_does_not_show():
    def editor(command, *result):
        return call("str_replace_editor", {"command": command, "path": "cart.go"}, *result)

    def summary(*steps):
        return episodes(*steps, kind="struggle", columns=["summary"])[0][0]

    for last, outcome in [("view", "The file was read in step 2."), ("str_replace", "It worked in step 2.")]:
        assert summary(*(editor("str_replace", "No match", True) for _ in "12"), editor(last)).endswith(
            outcome
        )
    broken = [sh('ls "a', "bash: unexpected EOF", True) for _ in "12"]
    assert summary(*broken, sh("ls a")) == 'A malformed command failed 2 times with "bash: unexpected EOF".'
