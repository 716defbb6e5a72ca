"""The sentences of each step, which are what is searched and learnt from."""

import re
import string

import pyarrow as pa
import pyarrow.compute as pc

from workbench.corpus import Corpus
from workbench.corpus.corpus import steps_table_of
from workbench.corpus.schema import TEXT, Step
from workbench.trace.text import is_terminals_reply

# "1. Open it" is one sentence, and "It costs $20. Shall I?" two.
_BREAK = re.compile(r"(?<=[^\d\s][.!?]) |(?<=\d\d[.!?]) |\n|(?<=[。！？])")
_LETTER = re.compile(r"[^\W\d_]")
_FIRST, _LAST = 24, 12
_HEAD, _TAIL = 3000, 1500
_LONGEST = 400
# A cut drops the word that it falls in: redaction would not know part of a key or an address.
_OF_A_WORD = string.ascii_letters + string.digits + string.punctuation.replace('"', "")


def sentences_of(step: Step) -> list[str]:
    """Verbatim pieces of a step: a call's tool, arguments and error, and its prose.

    Long prose gives its start and its end, where its point is. A block of code is one sentence.
    """
    found = []
    if step.tool:
        found += [step.tool, step.args if step.args != "{}" else None, step.result if step.is_error else None]
    for place, part in enumerate((step.text or "").split("```")):
        is_long = len(part) > _HEAD + _TAIL
        ends = [_beginning(part, _HEAD), part[-_TAIL:].lstrip(_OF_A_WORD)] if is_long else [part]
        found += [part] if place % 2 else [each for end in ends for each in _BREAK.split(end)]
    pieces = [piece for each in found if each and (piece := _beginning(each, _LONGEST).strip())]
    pieces = list(filter(_LETTER.search, pieces)) or pieces
    return pieces if len(pieces) <= _FIRST + _LAST else pieces[:_FIRST] + pieces[-_LAST:]


def sentence_table(batch: Corpus) -> pa.Table:
    """``run_id``, ``step``, ``kind``, ``is_output`` and ``sentences`` of steps that say or do something."""
    steps = steps_table_of(batch)
    steps = steps.filter(pc.is_in(steps["kind"], pa.array(["user", "message", "thought", "tool"], TEXT)))
    short = (pc.utf8_slice_codeunits(steps[name], 0, _LONGEST).to_pylist() for name in ("args", "result"))
    sentences = [
        sentences_of(Step(text=text, tool=tool, is_error=is_error, args=args, result=result))
        for text, tool, is_error, args, result in zip(
            *(steps[name].to_pylist() for name in ("text", "tool", "is_error")), *short, strict=True
        )
    ]
    table = steps.select(["run_id", "step", "kind"]).append_column("is_output", _is_output(steps))
    table = table.append_column("sentences", pa.array(sentences, pa.list_(TEXT)))
    return table.filter(pc.greater(pc.list_value_length(table["sentences"]), 0))


def _is_output(steps: pa.Table) -> pa.Array:
    """The messages of a speaker that only ever reports on code: a terminal that is a member of a chat."""
    speakers = list(zip(steps["run_id"].to_pylist(), steps["actor"].to_pylist(), strict=True))
    openings = pc.utf8_slice_codeunits(steps["text"], 0, _LONGEST).to_pylist()
    talkers: set[tuple[str, str | None]] = set()
    for speaker, kind, text in zip(speakers, steps["kind"].to_pylist(), openings, strict=True):
        if speaker not in talkers and (kind != "message" or not is_terminals_reply(text or "")):
            talkers.add(speaker)
    return pa.array([speaker not in talkers for speaker in speakers], pa.bool_())


def _beginning(text: str, length: int) -> str:
    return text if len(text) < length else text[:length].rstrip(_OF_A_WORD)
