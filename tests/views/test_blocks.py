import json

from hypothesis import given
from hypothesis import strategies as st

from tests.support import call
from workbench.corpus import Step
from workbench.views.blocks import block_of, blocks_of, summary_of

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
