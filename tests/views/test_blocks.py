import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.support import call, corpus, run
from workbench.corpus import Step, run_records
from workbench.views.blocks import block_of, blocks_of, summary_of
from workbench.views.run_pages import RunPages

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(st.dictionaries(st.text(), JSON, max_size=4))
def test_indenting_json_keeps_its_value(value):
    assert json.loads(block_of("result", json.dumps(value)).text) == value


def test_indenting_json_keeps_numbers_as_written_and_shows_letters():
    shown = block_of("result", '{"price":1.10,"id":12345678901234567890,"to":["Jos\\u00e9"],"x":{}}').text
    assert (
        shown
        == '{\n  "price": 1.10,\n  "id": 12345678901234567890,\n  "to": [\n    "José"\n  ],\n  "x": {}\n}'
    )


def test_a_reply_in_json_shows_its_sentences_as_prose_and_loses_nothing():
    reply = {"message": 'I found it.\nShall I cancel "H-1" now?', "id": "H-1", "nights": [1, 2]}
    prose, whole = blocks_of(Step(kind="message", text=json.dumps(reply)))[1]
    assert (prose.name, prose.style, prose.text) == ("message", "prose", reply["message"])
    assert json.loads(whole.text) == reply
    assert blocks_of(Step(kind="message", text=json.dumps({"a": [reply]})))[1][0] == prose
    assert [block.name for block in blocks_of(Step(kind="message", text='{"id": "H-1"}'))[1]] == [None]


def test_an_edit_reads_as_a_diff():
    signature, blocks = blocks_of(call("Edit", {"path": "a.py", "old_string": "x\ny", "new_string": "x\nz"}))
    assert signature == '(path="a.py", …)'
    assert (blocks[0].style, blocks[0].text) == ("diff", " x\n-y\n+z")


def test_terminal_codes_are_dropped():
    assert block_of("result", "\x1b[1;31mFAILED\x1b[0m\r\nok").beginning()["text"] == "FAILED\nok"


def test_a_missing_result_is_told_from_an_empty_one():
    texts = [blocks_of(call("look", result=result))[1][0].text for result in (None, "")]
    assert texts == ["The log has no result.", "The result is empty."]


def test_only_a_call_with_nothing_to_show_is_said_to_lack_a_result():
    crash = Step(kind="system", text="Connection lost", is_error=True)
    assert [block.text for block in blocks_of(crash)[1]] == ["Connection lost"]
    assert blocks_of(call("click", result=None, images=["after.png"]))[1] == []


def test_a_summary_runs_short_and_long_arguments_together():
    assert summary_of(*blocks_of(call("python", {"code": "a = 1\nb = 2"}))) == "a = 1 b = 2"
    assert summary_of(*blocks_of(call("python", {"wait": 3, "code": "a\nb"}))) == "wait=3 a b"


def test_the_parts_of_a_long_text_add_up_to_it():
    block = block_of("result", "".join(map(str, range(30_000))))
    parts, start = [], 0
    while start is not None:
        parts.append(block.part(start)["text"])
        start = block.part(start)["next"]
    assert len(parts) > 1
    assert "".join(parts) == block.text
    assert not block.beginning()["whole"]


def test_a_folded_edit_shows_its_changes_however_far_down_they_are():
    lines = [f"unchanged line {number}" for number in range(400)]
    edit = {"old_string": "\n".join([*lines, "a = 1"]), "new_string": "\n".join([*lines, "a = 2"])}
    sent = blocks_of(call("Edit", edit))[1][0].beginning()
    assert sent["gist"].split("\n") == [" …", " unchanged line 399", "-a = 1", "+a = 2"]
    assert sent["text"].startswith(" unchanged line 0")


@pytest.mark.parametrize("imports", ["import mouse\nfrom time import sleep\n\n", "import mouse, time; "])
def test_code_is_summed_up_from_after_its_imports(imports):
    signature, blocks = blocks_of(call("python", {"code": f"{imports}mouse.click(3, 4)"}))
    assert summary_of(signature, blocks) == blocks[0].beginning()["gist"] == "mouse.click(3, 4)"
    assert blocks[0].text.startswith(imports)
    assert summary_of(*blocks_of(call("python", {"code": "import mouse"}))) == 'code="import mouse"'


def test_a_screenshot_that_did_not_come_with_the_log_is_named(tmp_path):
    line = {"step_num": 1, "action_timestamp": "20250101@120000", "action": "x()", "screenshot_file": "1.png"}
    (tmp_path / "traj.jsonl").write_text(json.dumps(line))
    (step,) = next(iter(run_records(wb.load(tmp_path)))).steps
    assert [block.text for block in blocks_of(step)[1]] == [
        "The screenshot 1.png is not in the loaded folder."
    ]


def test_a_result_is_sent_with_the_line_that_says_what_failed():
    line = "--- FAIL: TestRefund (0.02s)"
    output = "=== RUN TestCart\n" * 400 + f"{line}\nFAIL\n"
    steps = [
        call("bash", {"command": "go test ./..."}, output, error=True),
        call("bash", {"command": "go test ./... | tail -500"}, output),
        call("bash", {"command": "cat old.log"}, output),
        call("upload", {}, "Sending\n" * 20 + "Access denied\nBye", error=True),
    ]
    sent = RunPages(corpus(run("r", *steps)), None).steps("r", 0, 4)
    assert [step["blocks"][-1].get("failure") for step in sent] == [line, line, None, "Access denied"]
