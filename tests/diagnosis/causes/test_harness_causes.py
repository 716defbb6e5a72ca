"""Faults of the harness, what stopped a run, and the warnings on a job."""

import pytest

import workbench as wb
from tests.diagnosis.causes.coding_runs import cause_of, sh
from tests.support import call, corpus, run, say, user
from workbench.corpus import Step

UNEXPLAINED = ("unexplained", None, None, "Nothing in the log explains the failure.")


def rejection():
    return Step(kind="system", text="Format error: expected one action.", is_error=True)


def work(times):
    return [sh(f"ls dir{number}") for number in range(times)]


@pytest.mark.parametrize(
    ("command", "detail", "how"),
    [
        (": ls /srv", "stray punctuation in arguments", 'got ": ls /srv" as its command'),
        (">ls -la /srv", "stray punctuation in arguments", 'got ">ls -la /srv" as its command'),
        (", ", "stray punctuation in arguments", 'got "," as its command'),
        (" ", "empty arguments", "got an empty command"),
    ],
)
def test_garbled_calls(command, detail, how):
    assert cause_of(user("Tidy up"), sh("ls"), sh(command), sh(command), say("Done")) == (
        "malformed_calls", detail, 2, f"At least 2 of 3 calls arrived garbled. Here bash {how}.",
    )  # fmt: skip


def test_arguments_that_are_not_json_are_garbled():
    broken = [Step(kind="tool", tool="refund", args='{"id": "a', result="ok") for _ in range(2)]
    assert cause_of(user("Refund"), *broken, say("No"))[:3] == ("malformed_calls", "not JSON", 1)


@pytest.mark.parametrize(
    "steps",
    [
        [sh(": > a.log"), sh("> b.log"), sh("> c.log; make")],
        [sh(":"), sh("ls")],
        [call("bash_command", {"keystrokes": keys}) for keys in (":wq\n", "", "")],
        [call("read_csv", {"path": name, "separator": ", "}) for name in "ab"],
        [sh(command, meta={"exit_code": -1}) for command in ("make", "", "")],
    ],
    ids=["emptying files", "one slip", "typing", "a separator", "waiting"],
)
def test_punctuation_that_is_meant_is_not_garbled(steps):
    assert cause_of(user("Tidy up"), *steps, say("Done")) == UNEXPLAINED


def test_stray_punctuation_in_free_text_counts_once_it_varies():
    notes = [call("write_file", {"path": "a.txt", "content": f": {word}"}) for word in ("one", "two", "six")]
    assert cause_of(user("Take notes"), *notes, say("Done"))[0] == "malformed_calls"


def test_a_call_left_in_the_text():
    assert cause_of(user("Go"), sh("ls"), say('{"cmd": "make"}</tool_call>')) == (
        "malformed_calls", "call left in the text", 2,
        'The last reply ends in "</tool_call>": its call stayed text and was never run.',
    )  # fmt: skip


def test_rejected_replies_are_a_cause_only_when_there_are_many():
    assert cause_of(user("Go"), *(rejection() for _ in range(5)), *work(5), say("Done")) == (
        "replies_rejected", None, 1, "The harness rejected 5 of 10 replies for their format.",
    )  # fmt: skip
    assert cause_of(user("Go"), rejection(), *work(2), say("Done")) == UNEXPLAINED


def test_a_tool_that_never_works_is_not_one_that_is_misused():
    def searches(error):
        return [
            user("Find it"),
            *(call("find_user", {"name": name}, error, True) for name in "ab"),
            say("Bye"),
        ]

    assert cause_of(*searches("503 Service Unavailable"))[::3] == (
        "tool_unavailable", 'All 2 calls to find_user failed, the first with "503 Service Unavailable".',
    )  # fmt: skip
    assert cause_of(*searches("Error: user not found")) == UNEXPLAINED


def test_a_shell_that_does_not_start():
    dead = [sh(command, "jail: cannot make a namespace", True) for command in ("ls", "make")]
    assert cause_of(user("Go"), *dead, say("Bye"))[0] == "tool_unavailable"


def test_a_missing_test_runner_is_no_cause_once_another_starts():
    missing = ("python -m pytest", "python: No module named pytest", True)
    assert cause_of(user("Go"), sh(*missing), say("Bye"))[::3] == (
        "runner_missing", 'The tests did not start: "python: No module named pytest".',
    )  # fmt: skip
    assert cause_of(user("Go"), sh(*missing), sh("tox"), say("Bye")) == UNEXPLAINED


def test_calls_with_no_result_count_only_where_results_are_logged():
    def lost():
        return [sh(f"cat {name}", None) for name in "abc"]

    assert cause_of(user("Go"), *lost(), sh("ls"), say("Bye"))[::3] == (
        "results_missing", "3 of 4 calls have no result, the first a call to bash.",
    )  # fmt: skip
    assert cause_of(user("Go"), *lost(), say("Bye")) == UNEXPLAINED


@pytest.mark.parametrize(
    ("cause", "reasons"),
    [
        ("out_of_time", ["AgentTimeoutError", "agent_timeout", "time limit", "working limit"]),
        ("out_of_steps", ["max_steps", "LimitsExceeded", "exit_cost", "error_max_turns", "message limit",
                          "RuntimeError: Agent reached maximum iteration.", "submitted (exit_cost)"]),
        ("out_of_context", ["ContextWindowExceededError", "exit_context", "length", "max_tokens"]),
        ("provider_error", ["RateLimitError", "api_error", "InternalServerError", "APITimeoutError"]),
        ("harness_crash", ["EnvironmentStartTimeoutError", "KeyError: 'x'", "agent_installation_failed"]),
        ("replies_rejected", ["exit_format"]),
        ("stuck_in_loop", ["AgentStuckInLoopError"]),
        ("too_many_errors", ["too_many_errors"]),
        ("unexplained", ["end_turn", "stop", "Submitted", "user_stop", "finished"]),
    ],
)  # fmt: skip
def test_stop_reasons(cause, reasons):
    found = [cause_of(user("Go"), *work(2), say("So far"), stop_reason=reason)[0] for reason in reasons]
    assert found == [cause] * len(reasons)


def test_the_harnesss_last_error_stands_in_for_a_stop_reason():
    error = Step(kind="system", text="API Error: 529 Overloaded", is_error=True)
    assert cause_of(user("Go"), sh("ls"), error)[::3] == (
        "provider_error", 'The run was stopped with "API Error: 529 Overloaded".',
    )  # fmt: skip


def test_a_failed_model_span_is_a_stop_and_a_programs_own_error_is_not():
    span = Step(kind="span", text="chat", result="RateLimitError", is_error=True)
    assert cause_of(user("Go"), sh("ls"), span)[0] == "provider_error"
    error = Step(kind="system", text="Error: Code execution failed: KeyError", is_error=True)
    assert cause_of(user("Go"), say("```py\nprint(rows['a'])\n```"), error)[0] == "ended_mid_task"


@pytest.mark.parametrize(
    ("steps", "detail", "sentence"),
    [
        ([], "nothing logged", "The log holds no step of the agent's."),
        ([*(rejection() for _ in range(5)), sh("ls")], "replies rejected for their format",
         "The harness rejected 5 of 6 replies for their format."),
        ([say("Hmm", output_tokens=9000)], "very long replies",
         "The longest reply, of 1, had 9,000 output tokens."),
        ([sh("make", duration_s=500)], "one slow call", "The call in step 1 took 500 s."),
        (work(2), "still working", "The agent was still working, after 2 turns."),
        ([say("Look.", "lead"), say("Looking.", "surfer")], "still working",
         "The agents were still working."),
        ([call("bash_command", {"keystrokes": "", "duration": 60}) for _ in range(5)], "waiting for commands",
         "The agent waited for output 5 times, for 300 s in all."),
    ],
)  # fmt: skip
def test_what_the_time_went_on(steps, detail, sentence):
    cause, found, _, evidence = cause_of(user("Go"), *steps, stop_reason="timeout", duration_s=600)
    assert (cause, found) == ("out_of_time", detail)
    assert evidence == f'The run was stopped with "timeout" after 600 s. {sentence}'


def test_a_limit_spent_on_a_loop_is_the_agents_fault():
    assert cause_of(user("Go"), sh("ls"), *(sh("make") for _ in range(4)), stop_reason="max_steps") == (
        "stuck_in_loop", "make", 2,
        'The same call to make is made 4 times from here. The run was stopped with "max_steps".',
    )  # fmt: skip
    progress = [sh("make", f"{number}%") for number in range(4)]
    assert cause_of(user("Go"), *progress, stop_reason="max_steps")[0] == "out_of_steps"


def test_logs_that_break_off():
    assert cause_of() == ("empty_run", None, None, "The log holds no step of the agent's.")
    assert cause_of(user("Go"), sh("ls"), meta={"ended_on_empty_reply": True})[:2] == (
        "empty_reply",
        "no output",
    )
    assert cause_of(user("Go"), sh("ls"), Step(kind="thought", text="Next"))[:2] == (
        "empty_reply",
        "reasoning only",
    )
    assert cause_of(user("Go"), sh("ls")) == (
        "ended_mid_task", "after a result", 1,
        "The log ends on a call to bash, with no closing message or reason for stopping.",
    )  # fmt: skip
    assert cause_of(user("Go"), sh("ls"), call("submit")) == UNEXPLAINED
    assert cause_of(user("Go"), Step(kind="span", text="model call")) == UNEXPLAINED
    assert cause_of(user("Go"), Step(kind="thought", text="Next"), stop_reason="interrupted") == UNEXPLAINED


def job(*kinds):
    rows = [(verdict, steps) for count, verdict, steps in kinds for _ in range(count)]
    runs = [
        run(f"r{n}", user("Go"), *steps(), say("Bye"), success=verdict)
        for n, (verdict, steps) in enumerate(rows)
    ]
    return wb.explain(corpus(*runs))


def test_a_garbled_job_opens_with_the_share_of_calls():
    def garbled():
        return [sh(": ls"), sh(":"), *work(2)]

    why = job((13, False, garbled), (3, True, garbled), (4, True, lambda: [sh(":"), *work(3)]))
    assert repr(why).splitlines()[0] == (
        "Warning: Tool calls arrive garbled in 16 of 20 runs (45% of all 80 calls). "
        "The score says little about the agent until the harness is fixed."
    )
    assert set(why.runs["cause"]) == {"malformed_calls"}


def test_a_few_rejected_replies_are_noted_and_the_job_is_not_called_broken():
    def slips():
        return [rejection(), *work(3)]

    why = job((2, False, slips), (2, False, list), (3, True, slips), (1, True, list))
    assert why.warnings.empty
    assert set(why.runs["cause"]) == {"unexplained"}
    assert (
        "Note: Replies rejected for their format in 5 of 8 runs. "
        "That is 50% of failures and 75% of passes. Use"
    ) in repr(why)
    assert wb.detect(why.corpus).query("check == 'invalid_call'")["step"].tolist() == [1] * 5


def test_with_no_verdicts_the_agents_common_faults_are_noted():
    why = job((3, None, lambda: [say("I will use mock data for this.")]), (3, None, list))
    assert why.notes[["cause", "runs"]].to_numpy().tolist() == [["assumed_data", 3]]
