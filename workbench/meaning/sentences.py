"""The sentences of each step, which are what is searched and learnt from."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from workbench.corpus import Corpus
from workbench.corpus.corpus import steps_table_of
from workbench.corpus.schema import TEXT

_BREAK = re.compile(r"(?<=[^\d\s][.!?])\s+|(?<=\d\d[.!?])\s+|\s*\n\s*|(?<=[。！？])")
_LETTER = re.compile(r"[^\W\d_]")
_FIRST, _LAST = 16, 8
_HEAD, _TAIL = 2500, 1000
_LONGEST = 400


def sentences_of(text: str | None) -> list[str]:
    """Verbatim pieces of a message. A long one gives its start and its end, where its point is."""
    text = text or ""
    ends = [text] if len(text) <= _HEAD + _TAIL else [text[:_HEAD], text[-_TAIL:]]
    parts = [part for end in ends for part in (end.split("```")[::2] if len(ends) == 1 else [end])]
    found = [each.strip() for part in parts for each in _BREAK.split(part) if _LETTER.search(each)]
    found = found or [text.strip()] * bool(text.strip())
    found = found if len(found) <= _FIRST + _LAST else found[:_FIRST] + found[-_LAST:]
    return [each[:_LONGEST] for each in found]


def sentence_table(batch: Corpus) -> pa.Table:
    """``run_id``, ``step``, ``kind`` and ``sentences`` of the steps that say or do something."""
    steps = steps_table_of(batch)
    steps = steps.filter(pc.is_in(steps["kind"], pa.array(["user", "message", "thought", "tool"], TEXT)))
    short = (pc.utf8_slice_codeunits(steps[name], 0, _LONGEST).to_pylist() for name in ("args", "result"))
    sentences = [
        sentences_of(text) + [each for each in (tool, args != "{}" and args, failed and result) if each]
        for text, tool, failed, args, result in zip(
            *(steps[name].to_pylist() for name in ("text", "tool", "is_error")), *short, strict=True
        )
    ]
    table = steps.select(["run_id", "step", "kind"])
    table = table.append_column("sentences", pa.array(sentences, pa.list_(TEXT)))
    return table.filter(pc.greater(pc.list_value_length(table["sentences"]), 0))
