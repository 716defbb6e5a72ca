import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.support import call, corpus, run, say, user
from workbench.corpus import Step, run_record
from workbench.trace.actions import classify, read_call, with_actions
from workbench.trace.domains import Domain, Topic, all_domains
from workbench.trace.effects import KINDS, Action, Effect
from workbench.trace.shell import read_command


@pytest.mark.parametrize(
    ("line", "kind", "changes", "program"),
    [
        ("ls -la", "search", False, "ls"),
        ("cat Makefile", "read", False, "cat"),
        ("cd src && grep -rn 'rm -rf' . | head", "search", False, "grep"),
        ("sed -n '1,20p' a.py", "read", False, "sed"),
        ("sed -i 's/a;b/c/' a.py", "edit", True, "sed"),
        ("echo done > log.txt", "edit", True, "echo"),
        ("ls missing 2>/dev/null", "search", False, "ls"),
        ("cat <<'EOF' > a.py\npytest\nit's\nEOF", "edit", True, "cat"),
        ("python - <<EOF\nprint(1 > 0)\nEOF", "execute", False, "python"),
        ("python -c \"open('a.py', 'w').write('x')\"", "edit", True, "python"),
        ("FOO=1 timeout 60 python3 -m pytest -q 2>&1 | tail", "test", False, "pytest"),
        ("./tests/runtests.py admin", "test", False, "runtests.py"),
        ("npm run test", "test", False, "npm test"),
        ("make check", "test", False, "make"),
        ("sudo apt-get install -y jq", "execute", True, "apt-get install"),
        ("git diff HEAD", "read", False, "git diff"),
        ("git -C app -c color.ui=never log", "read", False, "git log"),
        ("timeout 1.5s 7z l a.7z", "execute", False, "7z"),
        ("find . -name '*.bak' -delete", "edit", True, "find"),
        ("git checkout -- a.py", "edit", True, "git checkout"),
        ("curl -X POST localhost/orders", "execute", True, "curl"),
        ("echo SUBMIT_ANSWER && git add -A", "finish", False, "submit"),
        (": ", "execute", False, "empty command"),
        ("]}", "execute", False, "garbled command"),
    ],
)
def test_shell_commands(line, kind, changes, program):
    assert classify(run("r", call("bash", {"command": line}))) == [Action(kind, changes, program)]


def test_a_command_names_the_files_it_reads_and_writes_and_what_it_runs():
    command = read_command("cp old.cfg etc/new.cfg; cat <<EOF > try.py\nimport a.b\nEOF\npython try.py")
    assert (command.writes, command.reads, command.runner) == (
        ("etc/new.cfg", "try.py"),
        ("try.py",),
        "python",
    )


@given(st.text("ab '\"\\<>|&;\n()#-EOF2/.", max_size=60))
def test_any_text_is_classed(line):
    assert read_command(line).kind in KINDS


@pytest.mark.parametrize(
    ("tool", "args", "kind", "changes"),
    [
        ("get_order", {}, "read", False),
        ("stop", {"answer": "N/A"}, "finish", False),
        ("stop_server", {}, "execute", True),
        ("service", {"action": "stop"}, "execute", True),
        ("searchFlights", {}, "search", False),
        ("mcp__tracker__create_issue", {}, "edit", True),
        ("get_refund_status", {}, "read", False),
        ("transfer_money", {}, "edit", True),
        ("transfer_to_billing", {}, "delegate", False),
        ("Task", {}, "delegate", False),
        ("TodoWrite", {}, "talk", False),
        ("run_tests", {}, "test", False),
        ("run_test", {}, "test", False),
        ("runE2eTest", {}, "test", False),
        ("unit_test", {}, "test", False),
        ("run_speed_test", {}, "execute", False),
        ("speed_test", {}, "execute", False),
        ("schedule_blood_test", {}, "edit", True),
        ("change_plan", {}, "edit", True),
        ("final_answer", {}, "finish", False),
        ("file_editor", {"command": "view", "path": "a.py"}, "read", False),
        ("file_editor", {"command": "str_replace", "path": "a.py"}, "edit", True),
        ("shell", {"command": ["bash", "-lc", "rm a.py"]}, "edit", True),
        ("rm", {"command": "rm a.py"}, "edit", True),
        ("weather", {}, "execute", False),
    ],
)
def test_api_tools(tool, args, kind, changes):
    assert classify(run("r", call(tool, args)))[0][:2] == (kind, changes)


def test_a_chat_runs_code_and_reads_pages_through_messages():
    chat = run(
        "r",
        Step(kind="system", text="Be brief."),
        user("How many?"),
        say("```python\nprint(2)\n```", actor="coder"),
        say("exitcode: 0 (execution succeeded)\n2", actor="terminal"),
        say("I clicked 'Prices'.", actor="browser"),
        say("Two."),
    )
    assert [action.kind for action in classify(chat)] == [None, "talk", "execute", "read", "read", "finish"]


def test_overrides_travel_with_the_corpus_and_reach_the_checks():
    steps = call("rebate", {"amount": 5}), call("bash", {"command": "deploy now"}), say("Bye.")
    plain = corpus(run("r", *steps, reference={"actions": []}, meta={"kept": 1}), run("empty"))
    fixed = with_actions(with_actions(plain, {"rebate": "edit"}), {"deploy": {"kind": "test"}}).filter(["r"])

    record = run_record(fixed, "r")
    assert classify(record)[:2] == [Action("edit", True, "rebate"), Action("test", False, "deploy")]
    assert record.meta["kept"] == 1
    assert wb.detect(fixed)["check"].tolist() == ["extra_action"]
    assert wb.detect(plain).empty


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ({"a": "serch"}, "Did you mean 'search'"),
        ({"a": {"kind": "edit", "state": 1}}, "takes only"),
        ([], "dict"),
    ],
)
def test_bad_overrides(classes, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        with_actions(corpus(run("r")), classes)


def test_a_logs_own_use_of_the_key_for_overrides_is_no_override():
    logs = corpus(run("r", call("rebate"), meta={"action_classes": ["a", "b"]}))
    assert classify(run_record(logs, "r"))[0].kind == "execute"
    assert classify(run_record(with_actions(logs, {"rebate": "edit"}), "r"))[0].kind == "edit"


def test_a_generated_script_is_read_only_so_far():
    assert [read_command("ls;" * parts + "rm a.py").kind for parts in (199, 200)] == ["edit", "search"]


@pytest.mark.parametrize(
    ("tool", "args", "domain", "kind", "changes"),
    [
        ("go_to_url", {"url": "https://shop.example"}, "browser", "read", False),
        ("input_text", {"index": 3, "text": "lamp"}, "browser", "execute", True),
        ("send_keys", {"keys": "Enter"}, "browser", "execute", True),
        ("close_tab", {}, "browser", "execute", False),
        ("mcp__playwright__browser_snapshot", {}, "browser", "read", False),
        ("browser_type", {"text": "lamp"}, "browser", "execute", True),
        ("computer", {"action": "screenshot"}, "browser", "read", False),
        ("computer", {"action": "key"}, "browser", "execute", True),
        ("close_account", {}, "api", "edit", True),
        ("write_stdin", {"chars": ""}, "terminal", "execute", False),
        ("Edit", {"file_path": "a.py"}, "coding", "edit", True),
    ],
)
def test_each_domain_reads_its_own_tools(tool, args, domain, kind, changes):
    reading = read_call(tool, args, {})
    assert (reading.domain.name, *reading.action[:2]) == (domain, kind, changes)


def test_a_new_domain_says_what_its_tools_do_and_which_detectors_apply(monkeypatch):
    def logs():
        return corpus(run("r", user("Fetch it."), say("Now?"), user("Wait!"), call("move_arm"), say("Here.")))

    def read_robot(tool, arguments):
        return Effect("edit", True, "arm") if tool.endswith("_arm") else None

    assert wb.detect(logs())["check"].tolist() == ["unconfirmed_change"]
    robots = Domain("robots", Topic(0), priority=50, read_call=read_robot)
    monkeypatch.setattr("workbench.trace.actions.all_domains", lambda: [robots, *all_domains()])
    assert classify(run("r", call("move_arm"))) == [Action("edit", True, "arm")]
    assert wb.detect(logs()).empty
