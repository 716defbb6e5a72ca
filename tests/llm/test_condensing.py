import re

import jsonschema_rs
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.llm.server import failure, verdict
from tests.support import call, corpus, run, user
from workbench.llm.transcript import RunTranscript

AT_150 = pd.DataFrame({"run_id": ["long"], "step": [150]})


def long_run(steps=300):
    pages = (call("read", {"page": n}, f"start{n} {'word ' * 120}end{n}") for n in range(1, steps))
    return corpus(run("long", user("Read the book."), *pages, success=False))


def test_a_long_run_keeps_its_suspect_whole_and_its_numbers_and_says_so(server, make_judge):
    server.play(verdict(150))
    found = make_judge(context=6000).localize(long_run(), suspects=AT_150)
    (request,) = server.requests
    assert len((request.system + request.user).encode()) <= (6000 - 1500) * 3
    assert {0, 149, 150, 151, 299} <= set(request.steps)
    assert f"start150 {'word ' * 120}end150" in request.user
    assert all(
        f'[step {n}] agent calls read\n  arguments: {{"page": {n}}}' in request.user for n in (149, 299)
    )
    assert "This run is condensed" in request.user
    assert found["condensed"].item()
    assert "condensed" in found["reason"].item()


def test_a_step_that_was_left_out_cannot_be_named(server, make_judge):
    server.script = lambda request: verdict(min(set(range(300)) - set(request.steps)))
    with pytest.warns(wb.WorkbenchWarning, match="not among the steps shown"):
        make_judge(context=6000).localize(long_run(), suspects=AT_150)
    (request,) = server.requests
    schema = request.body["response_format"]["json_schema"]["schema"]
    for reply in (verdict, lambda step: verdict(150, cited=[step])):
        assert [n for n in range(-1, 301) if jsonschema_rs.is_valid(schema, reply(n))] == request.steps


def test_a_prompt_that_the_endpoint_finds_too_long_is_condensed_further(server, judge):
    overflow = failure(400, "'max_tokens' is too large: the maximum context length is 4096 tokens")
    server.script = lambda request: overflow if len(request.user) > 12_000 else verdict(0)
    with pytest.warns(wb.WorkbenchWarning, match="condensed 1 run further"):
        found = judge.localize(long_run(40))
    assert (found["step"].item(), found["condensed"].item(), len(server.requests)) == (0, True, 3)
    assert "max_tokens" in server.requests[-1].body


def test_a_context_too_small_for_the_instructions_is_an_error_and_sends_nothing(server, make_judge):
    with pytest.warns(wb.WorkbenchWarning, match="Raise context="):
        make_judge(context=512).localize(long_run(3))
    assert not server.requests


@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "é\n", "語 ", "😀"]), st.integers(0, 900)), min_size=1, max_size=60
    ),
    st.integers(700, 9000),
    st.data(),
)
def test_an_excerpt_fits_shows_the_focus_and_accounts_for_every_step(results, room, data):
    transcript = RunTranscript(run("r", *(call("t", result=unit * times) for unit, times in results)), str)
    focus = data.draw(st.integers(0, len(results) - 1))
    excerpt = transcript.excerpt(room, [focus])
    assert len(excerpt.text.encode()) <= room
    assert focus in excerpt.steps
    marks = re.findall(r"^\[(left out: )?steps? (\d+)(?: to (\d+))?", excerpt.text, re.MULTILINE)
    assert [n for _, first, last in marks for n in range(int(first), int(last or first) + 1)] == [
        *range(len(results))
    ]
    assert excerpt.steps == {int(first) for gap, first, _ in marks if not gap}
    assert excerpt.condensed == ("left out" in excerpt.text)
