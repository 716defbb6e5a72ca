"""Calls that a log holds as text: programs, tagged actions and ReAct."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.support import call, corpus, run, say, user
from workbench.corpus import Step
from workbench.trace.error_text import error_line
from workbench.trace.trace import Trace


def calls(*steps):
    return Trace(run("r", user("How tall is the lighthouse?"), *steps)).calls


def program(source):
    return say(f"Thought: I shall look.\nCode:\n```py\n{source}\n```")


def reply(text):
    return Step(kind="system", actor="environment", text=text)


def printed(text):
    return reply(
        f"Call id: call_1\nObservation:\nExecution logs:\n{text}\nLast output from code snippet:\nNone"
    )


def test_a_program_is_a_call_and_the_one_that_answers_finishes():
    first, last = calls(
        program("print(height())"),
        Step(kind="span", text="Step 2"),
        printed("47"),
        program("final_answer(47)"),
    )
    assert (first.step, first.result_step, first.kind, first.result) == (1, 3, "execute", "47")
    assert (first.args, first.error) == ({"code": "print(height())"}, None)
    assert (last.step, last.kind, last.recorded) == (4, "finish", False)


def test_a_program_that_printed_and_then_failed_has_failed():
    error = reply(
        "Error:\nCode execution failed at line 2 due to: KeyError: 'm'\nNow let's retry: be careful."
    )
    (found,) = calls(program("print(1)\nsizes['m']"), printed("1"), error)
    assert (found.result_step, found.error) == (3, "KeyError: 'm'")


def test_the_steps_of_a_sub_agent_do_not_take_the_output_of_the_program_that_called_it():
    found = calls(
        program("print(helper('height'))"),
        call("web_search"),
        reply("Observation:\nThree pages"),
        program("print(2)"),
        printed("2"),
        printed("The helper says 47"),
    )
    assert [(each.step, each.result) for each in found] == [(1, "The helper says 47"), (2, "ok"), (4, "2")]


@pytest.mark.parametrize(
    "text", ["<code>\nprint(1)\n</code>", "<code>print(1)", "<execute>print(1)</execute>"]
)
def test_a_program_may_be_tagged(text):
    (found,) = calls(say(text), user("Observation: 1"))
    assert (found.args, found.result) == ({"code": "print(1)"}, "1")


@pytest.mark.parametrize(
    ("text", "tool", "arguments", "kind"),
    [
        ('<plan>Look.</plan><action>\ntool: web_search\nparameters: {"q": "Skarv"}\n</action>',
         "web_search", {"q": "Skarv"}, "search"),
        ("<action>action: [get_page]  \nparameters: {'url': 'a'}</action>", "get_page", {"url": "a"}, "read"),
        ("<action>click[Buy Now]</action>", "click", {"input": "Buy Now"}, "execute"),
        ("<action>open drawer 2</action>", "open", {"input": "drawer 2"}, "read"),
        ("Thought 1: Look.\nAction 1: Search[Skarv]", "Search", {"input": "Skarv"}, "search"),
        ("Action: bash\r\nAction Input: rm a.txt", "bash", {"input": "rm a.txt"}, "edit"),
        ('Action:\n{"name": "cancel_trip", "arguments": {"id": 7}}', "cancel_trip", {"id": 7}, "edit"),
        ('Thought: So.\nAction:\n```json\n{"action": "search", "action_input": "Skarv"}\n```',
         "search", {"input": "Skarv"}, "search"),
    ],
)  # fmt: skip
def test_an_action_in_text_is_a_call_and_its_observation_no_turn_of_the_user(text, tool, arguments, kind):
    trace = Trace(run("r", user("Go."), say(text), user("Observation: 47 m")))
    (found,) = trace.calls
    assert (found.tool, found.args, found.kind) == (tool, arguments, kind)
    assert (found.result, found.result_step) == ("47 m", 2)
    assert [step.step for step in trace.user_turns] == [0]


def test_a_result_is_cut_out_of_a_prompt_that_is_sent_again():
    def prompt(history, seen):
        return user(f"Task: measure it.\n{history}\nCurrent Observation: {seen}\n\nAnswer with one action.")

    failed = "Tool 'fetch' executed.\nResult: Error: no such page"
    steps = prompt("", "Begin."), say("<action>fetch[a]</action>"), prompt("So far: fetch[a]", failed)
    (found,) = Trace(run("r", *steps)).calls
    assert found.result == found.error == "Error: no such page"


@pytest.mark.parametrize(
    "text",
    [
        "Please confirm.\nAction: cancel the trip\nRefund: $40",
        'Action:\n{"name": "respond", "arguments": {"content": "Which trip?"}}',
        "You could write:\n```python\nprint(1)\n```",
    ],
)
def test_what_is_said_to_a_person_is_no_call(text):
    assert calls(say(text), user("Yes, thanks.")) == []


def test_checks_see_written_calls():
    attempt = [(say("<action>open safe 1</action>"), user("Nothing happens.")) for _ in range(4)]
    found = wb.detect(corpus(run("r", user("Get the key."), *(step for pair in attempt for step in pair))))
    assert set(found["family"]) == {"execution", "loops", "waste"}
    assert found["message"].str.startswith('open failed with "Nothing happens."').any()


PIECES = [
    "<action>",
    "</action>",
    "Action:",
    "Thought:",
    "```py\n",
    "\n```",
    "<code>",
    "final_answer(",
    "{",
    "}",
]
PIECES += ['"name": 1', "[", "]", "x", "\n", "Observation:", "Error:", "exit code: 1", "current observation:"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)


@given(st.lists(st.tuples(st.sampled_from([say, user, reply]), TEXTS), max_size=6))
def test_any_text_gives_calls_in_order_whose_results_come_later(steps):
    found = calls(*(kind(text) for kind, text in steps))
    assert [each.step for each in found] == sorted({each.step for each in found})
    assert all(each.result_step > each.step or not each.recorded for each in found)


def test_the_heading_of_an_empty_output_is_not_the_error():
    header = "Chunk ID: 1a2b3c\nWall time: 0.1 seconds\nProcess exited with code 2\n"
    assert error_line(f"{header}Original token count: 0\nOutput:\n") == "Process exited with code 2"


@pytest.mark.parametrize(
    ("output", "error"),
    [
        ("Code execution failed at line 'for n in sizes:\n  show(n)' due to: TypeError: no", "TypeError: no"),
        ('BusyError: 529 - {"error":{"type":"busy","message":"Try later"}}', "BusyError: 529 - Try later"),
        ("Error code: 429 - {'error': {'message': 'Slow down', 'code': 1}}", "Error code: 429 - Slow down"),
        ('{"error": {"message": "No such order"}}', '{"error": {"message": "No such order"}}'),
        ("Traceback:\n    raise source.error(why)\nre.error: bad range 9-0", "re.error: bad range 9-0"),
        ("Command: make\nOutput: no such target\nError: (none)\nExit Code: 2", "Output: no such target"),
        ("These paths are ignored:\nbuild\nhint: Use -f.\nhint: Or not.", "These paths are ignored: build"),
    ],
)
def test_the_error_is_quoted_without_what_a_program_wraps_it_in(output, error):
    assert error_line(output) == error


def test_a_command_that_is_still_running_has_no_error_to_quote():
    header = "Wall time: 1 seconds\nProcess running with session ID 7\n"
    assert error_line(f"{header}Original token count: 0\nOutput:\n") == ""


def test_a_failed_program_is_reported_once_and_not_again_for_its_span():
    span = Step(kind="span", text="Step 1", is_error=True, result="KeyError: 'm'")
    steps = span, program("sizes['m']"), reply("Error:\nKeyError: 'm'"), program("print(1)"), printed("1")
    steps[1].parent = 0
    findings = wb.detect(corpus(run("r", *steps)))
    assert findings.query("check == 'tool_error'")["step"].tolist() == [1]


@pytest.mark.parametrize(
    ("ending", "never_worked"),
    [
        (program("final_answer(12)"), True),
        (program(f"final_answer('{'a long report ' * 9}')"), False),
        (Step(kind="span", text="model", is_error=True, result="RateLimitError: slow down"), False),
    ],
)
def test_code_did_not_fail_for_good_if_the_answer_mends_it_or_the_run_is_stopped(ending, never_worked):
    broken = program(f"print('{'a long report ' * 9})"), reply("Error:\nSyntaxError: no end")
    logs = corpus(*(run(f"r{n}", user("Report."), *broken, ending) for n in range(3)))
    assert ("code_never_worked" in wb.explain(logs).notes["cause"].tolist()) == never_worked
