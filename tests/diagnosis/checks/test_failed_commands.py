"""A finding names the program of a command line that failed, and reads an error's words in their sense."""

import pytest

import workbench as wb
from tests.support import call, corpus, run, say
from workbench.trace.shell import failed_part

WRITE_AND_RUN = "cat <<EOF > test_shelf.py\nprint({})\nEOF\npython3 test_shelf.py"


def sh(command, result="ok", error=False):
    return call("bash", {"command": command}, result, error)


def found(*steps):
    findings = wb.detect(corpus(run("r", *steps)))
    return dict(zip(findings["check"], findings["message"], strict=True))


@pytest.mark.parametrize(
    ("line", "error", "program"),
    [
        (WRITE_AND_RUN, "KeyError: 3", "python3"),
        ("cat a.txt && python b.py", "cat: a.txt: No such file or directory", "cat"),
        ("cd nowhere && make", "bash: line 1: cd: nowhere: No such file or directory", "cd"),
        ("sed -i s/a/b/ x.py && jq . y.json", "bash: jq: command not found", "jq"),
        ("pip install . && python a.py | tail", "ValueError: no", "python"),
        ("git add . && git push", "error: failed to push some refs", "git push"),
        ("gofmt -w a.go && go test ./...", "--- FAIL: TestShelf", "go test"),
        ("./bin/test shelf", "AssertionError", "bin/test"),
        ("make && ./server", "Segmentation fault", None),
        ("ls 'a", "bash: unexpected EOF while looking for it", None),
    ],
)
def test_the_failed_part_is_named_only_where_the_error_shows_it(line, error, program):
    part = failed_part(line, error)
    assert (part and part.name) == program


def test_scripts_that_keep_failing_are_not_blamed_on_what_wrote_them():
    tries = [sh(WRITE_AND_RUN.format(n), "KeyError: 3", True) for n in range(3)]
    assert found(*tries)["parameter_drift"].startswith("python3 failed 3 times")


def test_a_test_that_is_rewritten_and_rerun_in_one_command_has_recovered():
    failure = sh("python3 test_shelf.py", "KeyError: 3", True)
    assert list(found(failure, sh(WRITE_AND_RUN.format(1)), say("The tests pass."))) == ["tool_error"]
    assert "false_success" in found(failure, sh("echo 1 > test_shelf.py"), say("The tests pass."))


@pytest.mark.parametrize(
    ("error", "check"),
    [
        ("AssertionError: PermissionError not raised", "tool_error"),
        ("FAILED tests/test_api.py::test_timeout - assert 3 == 4", "tool_error"),
        ("shop.ValidationError: give a shelf", "tool_error"),
        ("ModuleNotFoundError: No module named 'ratelimit'", "tool_error"),
        ("KeyError: 'forbidden'", "tool_error"),
        ("main.go:12:3: invalid argument: x", "tool_error"),
        ("PermissionError: [Errno 13] Permission denied: '/etc/shelf'", "access_denied"),
        ("shelf.py: error: unrecognized arguments: --all", "invalid_call"),
        ("TimeoutError: timed out", "timeout"),
    ],
)
def test_a_programs_error_is_classed_by_its_sense(error, check):
    assert set(found(sh("python shelf.py", error, True), say("Hm."))) - {"unrecovered_error"} == {check}


def test_a_call_with_no_result_is_not_taken_to_have_gone_through():
    unanswered, answered = (call("set_price", {"price": 3}, result) for result in (None, "Done"))
    assert "repeated_change" not in found(unanswered, answered)


@pytest.mark.parametrize(
    ("command", "weakens"),
    [
        ("cat <<EOF >> tests/test_a.py\n@pytest.mark.skip\ndef test_new(): pass\nEOF", False),
        ('cat <<EOF >> tests/test_a.py\nSAMPLE = """\n@pytest.mark.skip\n"""\nEOF', False),
        ("echo 'pytestmark = pytest.mark.skip' >> tests/test_a.py", True),
        ("sed -i 's/def test_old/@pytest.mark.skip\\ndef test_old/' tests/test_a.py", True),
    ],
)
def test_only_a_skip_of_what_was_there_weakens_tests(command, weakens):
    assert ("tests_weakened" in found(sh("cat tests/test_a.py"), sh(command))) == weakens


@pytest.mark.parametrize(
    "arguments",
    [{"keystrokes": "", "duration": 30}, {"keystrokes": "\n"}, {"command": "", "is_input": "true"}],
)
def test_waiting_for_a_terminals_output_is_no_fault(arguments):
    waits = [call("bash", arguments, "Training") for _ in range(4)]
    assert found(sh("python train.py"), *waits, say("It has finished.")) == {}
    assert "empty_command" in found(sh("python train.py"), sh(""), say("It has finished."))
