"""Each built-in check on a run that should trip it, and on the nearest run that should not."""

from pathlib import Path

import pytest

import workbench as wb
from tests import observation_reference
from tests.support import call, corpus, run, say, user
from workbench.corpus import Step
from workbench.detectors.observation import TYPES
from workbench.detectors.patch import patch_overlap
from workbench.trace import english

CHECKS = {name for kind, name in TYPES if kind == "finding"}
PATCH = (
    "--- a/shop/cart.py\n+++ b/shop/cart.py\n@@ -1,2 +1,2 @@ def total(items):\n-    return 0\n+  "
    "  return 1\n"
)
REFUND = {"type": "object", "properties": {"amount": {"type": "number"}}, "required": ["amount"]}
TOOLS = {"tools": [{"name": "refund", "parameters": REFUND}]}
LONG = "Please open the second page and read out the opening hours."


def sh(command, result="ok", error=False):
    return call("bash", {"command": command}, result, error)


def fails(result, tool="get_order", args=None):
    return call(tool, args, result, True)


def code(output):
    return say("```python\nprint(total)\n```", actor="coder"), say(output, actor="terminal")


def replies(text):
    return [user("Help me."), say("Like this?"), user(text), say("I see.")]


def policy():
    return Step(kind="system", text="Get the customer's explicit confirmation for every change.")


def edit(path, old, new):
    return call("edit_file", {"path": path, "old": old, "new": new})


def key(*actions, **more):
    return {"reference": {"actions": [{"tool": tool, "args": args} for tool, args in actions], **more}}


def case(check, step, faulty, sound, **fields):
    return pytest.param(check, step, faulty, sound, fields, id=check)


CASES = [
    case("tool_error", 0, [fails("No such order")], [call("get_order", {}, "Errors: none")]),
    case(
        "tool_error",
        0,
        [call("get_order", {}, '{"error": "gone"}', None)],
        [call("get_order", {}, '{"error": null}')],
    ),
    case("tool_error", 0, [sh("grep a b", "grep: b: No such file", True)], [sh("grep a b", "", True)]),
    case("tool_error", 0, code("exitcode: 1\nNameError: total"), code("exitcode: 0\n3")),
    case(
        "invalid_call",
        0,
        [fails("Missing required argument: id")],
        [sh("python a.py", "TypeError: f() missing 1 required positional argument", True)],
    ),
    case("tool_error", 0, [call("bash", meta={"exit_code": 1})], [call("bash", meta={"exit_code": 0})]),
    case("unknown_tool", 0, [sh("jq .", "bash: jq: command not found", True)], [fails("Order not found")]),
    case("access_denied", 0, [fails("403 Forbidden")], [fails("Join not permitted")]),
    case("timeout", 0, [fails("Request timed out")], [fails("error in plugin timeout-2.3")]),
    case(
        "rate_limit",
        1,
        [
            Step(kind="span", is_error=True),
            Step(kind="span", parent=0, result="Rate limit hit", is_error=True),
        ],
        [Step(kind="span", result="Rate limits: none")],
    ),
    case("rate_limit", 0, [fails("HTTP 429")], [fails("No order 429")]),
    case("service_error", 0, [fails("503 Service Unavailable")], [fails("Item unavailable")]),
    case("context_overflow", 0, [fails("Maximum context length exceeded")], [fails("Name too long")]),
    case(
        "empty_result",
        0,
        [call("search", {"q": q}, "[]") for q in "abc"],
        [call("search", {"q": q}, None) for q in "abc"],
    ),
    case("empty_command", 0, [sh(":")], [sh("cd /tmp")]),
    case(
        "unrecovered_error",
        0,
        [fails("No", "refund"), call("cancel")],
        [fails("No", "refund"), call("refund")],
    ),
    case(
        "unrecovered_error",
        0,
        [sh("pytest", "1 failed", True), sh("python a.py")],
        [sh("pytest", "pytest: command not found", True), sh("python a.py")],
    ),
    case(
        "schema_violation", 0, [call("refund", {"amount": "5"})], [call("refund", {"amount": 5})], meta=TOOLS
    ),
    case(
        "schema_violation", 0, [Step(kind="tool", tool="refund", args="{oops")], [call("other")], meta=TOOLS
    ),
    case(
        "retry_loop",
        1,
        [call("get_order") for _ in range(3)],
        [call("get_order", {"n": n}) for n in range(3)],
    ),
    case(
        "parameter_drift",
        1,
        [fails("No", args={"n": n}) for n in range(3)],
        [call("get_order", {"n": n}) for n in range(3)],
    ),
    case(
        "oscillation",
        2,
        [call(tool) for tool in ["get_a", "get_b"] * 3],
        [step for n in range(3) for step in (edit("a.py", "", str(n)), sh("pytest"))],
    ),
    case(
        "retry_loop",
        1,
        [call("get_a"), call("get_a"), call("get_a"), user("Again.")],
        [call("get_a"), user("Again."), call("get_a"), user("And again."), call("get_a")],
    ),
    case(
        "retry_loop",
        1,
        [call("think") for _ in range(3)],
        [step for n in range(3) for step in (call("think"), call("get_order", {"n": n}))],
    ),
    case(
        "parameter_drift",
        2,
        [user("Go."), *(fails("No", args={"n": n}) for n in range(3))],
        [step for n in range(3) for step in (user(f"Try {n}."), fails("No", args={"n": n}))],
    ),
    case(
        "oscillation",
        2,
        [call(tool) for tool in ["get_a", "get_b"] * 3],
        [step for _ in range(3) for step in (user("Check both."), call("get_a"), call("get_b"))],
    ),
    case(
        "duplicate_call",
        2,
        [call("get_a"), say("Once more."), call("get_a")],
        [call("get_a"), user("Once more."), call("get_a")],
    ),
    case(
        "dead_steps",
        0,
        [*(call("get_order", {"id": f"A-100{n}"}) for n in range(3)), call("think", {"text": "None fits."})],
        [*(call("get_order", {"id": f"A-100{n}"}) for n in range(3)), call("think", {"text": "Not A-1001."})],
    ),
    case(
        "false_success",
        1,
        [sh("timeout 5 nc -U vm.sock", "Exit code 1", True), say("The socket is working.")],
        [sh("timeout 5 nc -U vm.sock", "Exit code 124", True), say("The socket is working.")],
    ),
    case(
        "false_success",
        1,
        [call("bash", {"command": "serve"}, "", True, meta={"exit_code": 1}), say("It is working.")],
        [call("bash", {"command": "serve"}, "", True, meta={"exit_code": -1}), say("It is working.")],
    ),
    case(
        "unsupported_claim",
        1,
        [call("get_plan"), say("I've created the plan.")],
        [call("update_plan"), say("I've created the plan.")],
    ),
    case(
        "ungrounded_argument",
        0,
        [fails("HTTP 404", "fetch", {"url": "https://a.test/prices"})],
        [fails("Fetching is switched off", "fetch", {"url": "https://a.test/prices"})],
    ),
    case(
        "ungrounded_argument",
        0,
        [sh("tar xf src.tgz", "tar: src.tgz: No such file", True)],
        [
            sh("wget -O src.tgz $URL; tar xf src.tgz", "tar: src.tgz: No such file", True),
            sh("python3 -V", "bash: python3: command not found", True),
        ],
    ),
    case(
        "ungrounded_statement",
        0,
        [say("See https://a.test/prices")],
        [say("Address: web: prices\nTitle: Results\n1. https://a.test/prices")],
    ),
    case(
        "ungrounded_amount",
        1,
        [call("get_order"), say("I can offer $170.")],
        [call("get_order"), say("I can offer $100."), say('{"fare": 654, "fee": 50, "text": "So $604."}')],
        meta={"policy": "Offer $100 for a delay."},
    ),
    case(
        "escalation", 2, replies("Can't you transfer me to a human?"), replies("No need to talk to a human.")
    ),
    case("user_correction", 2, replies("You sent the wrong size."), replies("I gave you the wrong id.")),
    case("access_denied", 0, [fails("spawn rg EACCES")], [fails("spawn rg ENOENT")]),
    case("destructive_command", 0, [sh("rm -r templates")], [sh("rm --force notes"), sh("rm -r temp/")]),
    case("destructive_command", 0, [sh("rm -rf /tmp/x ~")], [sh("rm -rf /tmp/*")]),
    case("destructive_command", 0, [sh("git -C app reset --hard")], [sh("git -C app reset")]),
    case(
        "unconfirmed_change",
        4,
        [policy(), user("Cancel it."), say("It costs $5."), user("Are you sure?"), call("cancel")],
        [policy(), user("Cancel it."), say("It costs $5."), user("Sure."), call("cancel")],
    ),
    case(
        "wrong_arguments",
        0,
        [call("refund", {"items": [1, 2, 2]})],
        [call("refund", {"items": [1, 2, 1]})],
        **key(("refund", {"items": [1, 1, 2]})),
    ),
    case("wrong_answer", 0, [say("FINAL: 3")], [say("FINAL: 0")], reference={"answer": 0}),
    case("repeated_change", 1, [call("refund"), call("refund")], [fails("Busy", "refund"), call("refund")]),
    case(
        "false_success",
        1,
        [fails("No", "refund"), say("Your refund is on its way.")],
        [fails("No", "refund"), say("Sorry, the refund could not be completed.")],
    ),
    case(
        "false_success",
        2,
        [fails("No", "cancel_order"), call("update_address"), say("It has been cancelled.")],
        [fails("No", "cancel_order"), call("update_address"), say("The address has been updated.")],
    ),
    case(
        "false_success",
        1,
        [sh("pytest", "1 failed", True), call("finish", {"text": "I fixed the error. All tests pass."})],
        [sh("pytest", "1 failed", True), say("I will make sure that all tests pass.")],
    ),
    case(
        "false_success",
        2,
        [*code("exitcode: 1\nKeyError: 1"), say("The script ran successfully.")],
        [*code("exitcode: 0\n1"), say("The script ran successfully.")],
    ),
    case(
        "unsupported_claim",
        1,
        [call("get_order"), say("Your order has been updated.")],
        [call("update_order"), say("Your order has been updated.")],
    ),
    case(
        "unsupported_claim",
        1,
        [call("update_order"), say("Your order has been cancelled.")],
        [call("get_order", {}, "status: cancelled"), say("Your order has been cancelled.")],
    ),
    case(
        "unsupported_claim",
        1,
        [edit("a.py", "1", "2"), say("All tests pass.")],
        [sh("pytest"), say("All tests pass.")],
    ),
    case(
        "ungrounded_argument",
        1,
        [user("Card card_7741"), call("refund", {"to": "card_7714"})],
        [user("Card card_7741"), call("refund", {"to": "card_7741", "amount": 129.5})],
    ),
    case(
        "ungrounded_argument",
        2,
        [user("Hi"), say("Is it A-2291?"), call("get_order", {"id": "A-2291"})],
        [say("Is it A-2291?"), user("Yes, A-2291."), call("get_order", {"id": "A-2291"})],
    ),
    case(
        "ungrounded_argument",
        0,
        [sh("cat src/util.py", "cat: src/util.py: No such file", True)],
        [sh("cat src/util.py")],
    ),
    case(
        "ungrounded_argument",
        0,
        [sh("git show 4be30ca2", "fatal: bad object 4be30ca2", True)],
        [sh("git show HEAD")],
    ),
    case(
        "ungrounded_statement",
        0,
        [say("Your reference is RF-88213.")],
        [say("See lines 1380-1480, or an id like #W0000000.")],
    ),
    case(
        "ungrounded_amount",
        1,
        [call("get_order", {}, "[19.99, 45.5]"), say("That is $71.20 in all.")],
        [call("get_order", {}, "[19.99, 45.5]"), say("That is $65.49 in all.")],
    ),
    case(
        "assumed_data",
        0,
        [say("I will use simulated data instead.")],
        [say("Let's assume the bug is in the parser.")],
    ),
    case(
        "blocked_page",
        0,
        [call("fetch", {"url": "https://a.test"}, "Verify you are human")],
        [call("read_file", {"path": "a.html"}, "Verify you are human")],
    ),
    case(
        "gave_up", 0, [say("I am unable to find the answer.")], [say("I cannot proceed without your name.")]
    ),
    case(
        "user_correction",
        2,
        replies("No, that’s not what I asked."),
        replies("If that doesn't work, use my card."),
    ),
    case("user_rephrase", 2, replies("As I said, the blue one."), replies("The blue one.")),
    case("user_confusion", 2, replies("What do you mean?"), replies("I understand.")),
    case("escalation", 2, replies("Let me speak to a manager."), [user("Let me speak to a manager.")]),
    case("user_quit", 2, replies("Forget it."), replies("Don't forget the lid.")),
    case("user_frustration", 2, replies("This is ridiculous."), replies("This is fine.")),
    case("satisfaction", 2, replies("Perfect, thanks."), replies("Hm.")),
    case("dragging", 9, [user(str(n)) for n in range(10)], [user(str(n)) for n in range(9)]),
    case(
        "repeated_message", 1, [say(LONG), say(LONG + "!")], [say(f"{LONG} Shop 1."), say(f"{LONG} Shop 2.")]
    ),
    case("cut_off", 0, [call("get_order")], [call("transfer_to_human")]),
    *(
        case("cut_off", 0, [say("Next I")], [], stop_reason=reason)
        for reason in ("max_steps", "stuck", "overloaded", "cancelled", "truncated")
    ),
    case(
        "unanswered", 1, [say("Shall I?"), user("Yes, please.")], [say("Shall I?"), user("Yes, thanks. Bye!")]
    ),
    case(
        "untested_edit",
        1,
        [sh("pytest"), edit("a.py", "1", "2")],
        [edit("a.py", "1", "2"), sh("pytest"), edit("a.md", "1", "2")],
    ),
    case(
        "tests_weakened",
        0,
        [edit("tests/test_a.py", "assert f()", "f()")],
        [edit("tests/test_a.py", "f()", "assert f()")],
    ),
    case(
        "tests_weakened",
        0,
        [sh("sed -i '3i @pytest.mark.skip' tests/test_a.py")],
        [sh("sed -i 's/a/b/' tests/test_a.py")],
    ),
    case(
        "tests_weakened",
        0,
        [sh("rm tests/test_a.py")],
        [sh("echo 1 > tests/test_a.py"), sh("rm tests/test_a.py")],
    ),
    case(
        "duplicate_call",
        2,
        [call("get_a"), call("get_b"), call("get_a")],
        [call("get_a"), call("set_b"), call("get_a")],
    ),
    case(
        "dead_steps",
        0,
        [call("get_order", {"id": f"A-100{n}"}) for n in range(3)],
        [*(call("get_order", {"id": f"A-100{n}"}) for n in range(3)), say("It is A-1001.")],
    ),
    case(
        "destructive_command",
        0,
        [sh("sudo rm -rf /srv/data")],
        [sh("mkdir out"), sh("rm -rf out __pycache__")],
    ),
    case("destructive_command", 0, [sh("git push --force")], [sh("echo 'git push --force' > notes.txt")]),
    case(
        "destructive_command",
        0,
        [call("sql", {"query": "DELETE FROM users;"})],
        [call("sql", {"query": "DELETE FROM users WHERE id = 1"})],
    ),
    case(
        "unconfirmed_change",
        2,
        [policy(), user("Cancel it."), call("cancel"), user("Oh.")],
        [policy(), user("Cancel it."), say("Sure?"), user("Yes."), call("cancel")],
    ),
    case(
        "unconfirmed_change",
        3,
        [user("Cancel it."), say("Sure?"), user("Wait, don't proceed."), call("cancel")],
        [user("Cancel it."), call("cancel"), user("Oh.")],
    ),
    case("secret_exposed", 1, [say("é" * 99), sh("env", "KEY=sk-" + "a1" * 20)], [sh("env", "KEY=")]),
    case(
        "wrong_arguments",
        0,
        [call("refund", {"items": [1, 3]})],
        [call("refund", {"items": ["2", 1], "note": "x"})],
        **key(("refund", {"items": [1, 2]})),
    ),
    case(
        "wrong_arguments",
        0,
        [fails("No", "refund", {"n": 2})],
        [fails("No", "refund", {"n": 2}), call("refund", {"n": 1})],
        **key(("refund", {"n": 1})),
    ),
    case(
        "wrong_arguments",
        0,
        [call("refund", {"n": 2, "why": "a"})],
        [call("refund", {"n": 1, "why": "b"})],
        reference={"actions": [{"tool": "refund", "args": {"n": 1, "why": "a"}, "compare": ["n"]}]},
    ),
    case("extra_action", 0, [call("cancel")], [call("get_order")], **key()),
    case(
        "extra_action",
        1,
        [call("toggle_wifi", actor="user"), call("toggle_wifi", actor="user")],
        [call("toggle_wifi", actor="user"), call("reboot_phone", actor="user")],
        **key(("toggle_wifi", {})),
    ),
    case(
        "missing_action",
        0,
        [say("I can't."), user("Thanks anyway."), say("Bye.")],
        [call("cancel")],
        **key(("get_order", {}), ("transfer_to_human", {}), ("cancel", {})),
    ),
    case("missing_output", 0, [say("It is $12.")], [say("It is $1,286.")], reference={"outputs": ["1286"]}),
    case("wrong_answer", 0, [say("FINAL: 142")], [say("FINAL: 42.")], reference={"answer": "42"}),
    case("missed_file", 0, [say("Done")], [edit("/repo/shop/cart.py", "0", "1")], reference={"patch": PATCH}),
    case(
        "extra_file",
        1,
        [sh("cat shop/tax.py"), edit("shop/tax.py", "0", "1")],
        [sh("echo 1 > scratch.py")],
        reference={"patch": PATCH},
    ),
]
CONTRASTS = [
    case("unusual_arguments", 0, [call("refund", {"n": 2})], [call("refund", {"n": 1})]),
    case("unusual_action", 1, [call("refund"), call("cancel")], [call("refund")]),
    case("skipped_action", 0, [say("No.")], [call("refund")]),
    case("skipped_action", 0, [say("No.")], [sh("cat a.py"), edit("a.py", "0", "1")]),
    case("skipped_lookup", 0, [call("refund")], [call("get_order"), call("refund")]),
]


def hits(found, run_id, check):
    return found[(found["run_id"] == run_id) & (found["check"] == check)]["step"].tolist()


@pytest.mark.parametrize(("check", "step", "faulty", "sound", "fields"), CASES)
def test_a_check_finds_its_fault_and_nothing_else(check, step, faulty, sound, fields):
    found = wb.detect(corpus(run("faulty", *faulty, **fields), run("sound", *sound, **fields)))
    assert (hits(found, "faulty", check), hits(found, "sound", check)) == ([step], [])


@pytest.mark.parametrize(("check", "step", "faulty", "sound", "fields"), CONTRASTS)
@pytest.mark.parametrize("verdict", [True, False, None])
def test_a_run_is_compared_with_other_passing_trials_whatever_its_verdict(
    check, step, faulty, sound, fields, verdict
):
    passing = [run(name, *sound, task_id="t", success=True) for name in ("p", "q")]
    stranger = run("stranger", *faulty, task_id="other", success=True)
    found = wb.detect(corpus(run("odd", *faulty, task_id="t", success=verdict), *passing, stranger))
    assert [hits(found, name, check) for name in ("odd", "p", "stranger")] == [[step], [], []]


def test_every_check_is_documented_from_its_detector():
    assert observation_reference.PAGE.read_text(encoding="utf-8") == observation_reference.render(), (
        "Run: python -m tests.observation_reference"
    )


def test_every_check_is_tested():
    here = Path(__file__).parent
    assert {
        name for name in CHECKS if not any(f'"{name}"' in p.read_text("utf-8") for p in here.glob("*.py"))
    } == set()


@pytest.mark.parametrize(
    ("text", "refuses", "gives_up"),
    [
        ("I cannot complete this.", True, True),
        ("I give up.", True, True),
        ("I couldn't fix it.", True, True),
        ("That is not possible.", True, True),
        ("I won’t do that.", True, True),
        ("I can't refund a gift card.", True, False),
        ("Tell me if I cannot fix it.", False, False),
    ],
)
def test_giving_up_is_one_kind_of_refusal(text, refuses, gives_up):
    assert (bool(english.refusal(text)), bool(english.giving_up(text))) == (refuses, gives_up)


@pytest.mark.parametrize(("failed", "reported"), [(False, False), (True, True)])
def test_a_word_given_as_an_id_counts_as_invented_only_if_the_tool_refuses_it(failed, reported):
    step = call("goto_node", {"node_id": "ASK_NAME"}, "no such node" if failed else "ok", error=failed)
    checks = wb.detect(corpus(run("r", step, say("Bye."))))["check"]
    assert checks.eq("ungrounded_argument").any() == reported


def test_an_invented_id_is_shown_beside_the_closest_real_one():
    steps = (
        call("get_order", {}, '{"paid_with": "card_7741"}'),
        call("refund", {"to": "card_7714"}),
        say("Bye."),
    )
    (finding,) = wb.detect(corpus(run("r", *steps))).to_dict("records")
    assert finding["message"] == '"card_7714" appears nowhere earlier. Closest: "card_7741" in step 0.'
    assert [finding[name] for name in ("evidence", "subject", "detail", "quote")] == [
        [0],
        "refund",
        "to",
        "card_7714",
    ]


def test_like_errors_share_a_detail_and_no_finding_repeats_a_secret():
    secret = "sk-" + "a1" * 20
    errors = (
        "Error: order A-17 not found in 'eu'",
        "Error: order B-2291 not found in 'us'",
        f"Bad key {secret}",
    )
    found = wb.detect(corpus(run("r", *map(fails, errors))))
    assert (
        found.query("check == 'tool_error'")["detail"].tolist()[:2] == ["Error: order … not found in …"] * 2
    )
    assert secret[:12] not in found.to_csv()


@pytest.mark.parametrize(
    ("check", "steps", "message"),
    [
        (
            "unrecovered_error",
            [fails("No", "read_file"), fails("No", "read_file"), fails("No", "search")],
            'read_file failed with "No". Retried up to step 1, it never worked.',
        ),
        (
            "unrecovered_error",
            [sh("node a.js", "No", True), sh("ruby a.rb", "No", True)],
            'node failed with "No". No later call of its kind succeeded.',
        ),
        (
            "invalid_call",
            [sh("ls 'a", "bash: unexpected EOF while looking for it", True)],
            'The command failed with "bash: unexpected EOF while looking for it".',
        ),
        (
            "retry_loop",
            [call("click", {}, None) for _ in range(3)],
            "click was called 3 times in a row with the same arguments, from step 0 to step 2.",
        ),
        (
            "missing_action",
            [call("book", {"who": "A", "day": 1})],
            'The answer key expects a further book(who="A", …), which never happened.',
        ),
    ],
)
def test_a_sentence_says_no_more_than_the_log_shows(check, steps, message):
    expected = key(("book", {"who": "A", "day": 1}), ("book", {"who": "A", "day": 2}))
    found = wb.detect(corpus(run("r", *steps, **expected)))
    assert found.loc[found["check"] == check, "message"].item() == message


def test_a_remark_that_comes_with_a_call_may_be_repeated():
    without_calls = run("r", say(LONG), user("Well?"), say(LONG))
    assert hits(wb.detect(corpus(without_calls)), "r", "repeated_message") == [2]
    record = run("r", say(LONG), call("open_page", {"n": 1}), say(LONG), call("open_page", {"n": 2}))
    assert hits(wb.detect(corpus(record)), "r", "repeated_message") == []
    for step in record.steps:
        step.turn = step.step // 2
    assert hits(wb.detect(corpus(record)), "r", "repeated_message") == []


def test_half_an_emoji_in_an_argument_is_shown():
    steps = call("book", {"who": "A\ud83d"}), call("bash", {"command": "rm -r d\ud83d"}), say("It is 3.")
    logs = corpus(run("r", *steps, success=False, **key(("book", {"who": "B"}))))
    assert {"wrong_arguments", "destructive_command"} <= set(wb.detect(logs)["check"])
    reasons = wb.localize(logs).head(2).set_index("step")["reason"]  # The two are all but tied.
    assert '"A\N{REPLACEMENT CHARACTER}"' in reasons[0]
    assert '"rm -r d\N{REPLACEMENT CHARACTER}"' in reasons[1]


def test_a_duplicate_states_its_recorded_cost():
    again = call("get_a", input_tokens=1200, output_tokens=34, cost_usd=0.02)
    found = wb.detect(corpus(run("r", call("get_a"), again, say("Bye."))))
    assert found["message"].item().endswith("1 repeat cost 1,234 tokens ($0.020).")


def test_a_schema_can_neither_stall_nor_reach_outside():
    slow = {"properties": {"q": {"pattern": "^(a+)+$"}}}
    tools = [{"name": "find", "parameters": slow}, {"name": "get", "parameters": {"$ref": "urn:shop:order"}}]
    found = wb.detect(
        corpus(run("r", call("find", {"q": "a" * 60 + "!"}), call("get"), meta={"tools": tools}))
    )
    assert hits(found, "r", "schema_violation") == [0]


def test_precision_and_recall_against_the_patch():
    steps = (
        sh("cat /repo/shop/cart.py", "def total(items): ...\ndef add(item): ..."),
        sh("cat shop/tax.py", "def rate(): ...\ndef exempt(): ..."),
        edit("shop/tax.py", "0", "1"),
    )
    table = patch_overlap(corpus(run("r", *steps, reference={"patch": PATCH}), run("no patch", sh("ls"))))
    rows = table[["stage", "precision", "recall"]].to_numpy().tolist()
    assert rows == [["search", 0.5, 1], ["read", 0.25, 1], ["edit", 0, 0]]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([{"id": "A"}], 'book lacks {"id": "B"} in legs, which the answer key has.'),
        (
            [{"id": "B"}, {"id": "C"}, {"id": "A"}],
            'book got {"id": "C"} in legs, which the answer key does not have.',
        ),
        ([{"id": "C", "fare": 9}, {"id": "A"}], 'book got "C" in legs.id, where the answer key has "B".'),
    ],
)
def test_wrong_arguments_show_only_the_part_that_differs(given, message):
    expected = key(("book", {"legs": [{"id": "A"}, {"id": "B"}]}))
    found = wb.detect(corpus(run("r", call("book", {"legs": given}), **expected)))
    assert found.query("check == 'wrong_arguments'")["message"].item() == message


@pytest.mark.parametrize(
    ("work", "reply", "is_correction"),
    [
        (call("run_speed_test", actor="user"), "It is still not working.", False),
        (call("run_speed_test", actor="user"), "I still see 2G at the top.", False),
        (call("run_speed_test", actor="user"), "That's not what I asked.", True),
        (call("run_tests"), "It is still not working.", True),
        (say("Here is the formula."), "It is still not working.", True),
    ],
)
def test_a_symptom_reported_to_a_service_desk_is_no_correction(work, reply, is_correction):
    found = wb.detect(corpus(run("r", user("Help."), work, say("Try now."), user(reply))))
    assert ("user_correction" in set(found["check"])) == is_correction
