"""What pattern rules are matched against: observations, and the words and forms that no detector knows.

None reads the verdict, the grader or the task's wording. Saved rules refer to clues by name, so a name
keeps its meaning.
"""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from workbench.corpus import Corpus, Step
from workbench.corpus.schema import TEXT
from workbench.detectors.observation import NO_STEP, TYPES
from workbench.detectors.oddities import HUGE, after_json
from workbench.detectors.registry import observations
from workbench.patterns.tokens import argument_forms, edge_fields, flags, long_words, phrases, words
from workbench.trace.effects import KINDS as ACTIONS
from workbench.trace.effects import Action
from workbench.trace.error_text import error_line
from workbench.trace.quoting import normalised
from workbench.trace.trace import Trace, traces_of


class Clue(NamedTuple):
    """One observation, from the general to the particular."""

    kind: str
    name: str
    subject: str | None = None
    detail: str | None = None


# Their subject is text from the log, and they say nothing without it.
OPEN_ENDED = ("phrase", "word")
# The form of what goes into a tool and comes out of it.
FORMS = ("argument", "value", "field")
KINDS = ("finding", "ending", "stop", "oddity", "habit", *OPEN_ENDED, *FORMS, "call", "action", "change")
# The kinds whose names are ours. The others are named after a check, a tool or a stop reason.
NAMES = {kind: [name for of, name in TYPES if of == kind] for kind in ("ending", "oddity", "habit")} | {
    "phrase": ["agent", "user", "system", "tool"],
    "word": ["agent", "error", "tool"],
    "action": list(ACTIONS),
    "change": ["state"],
}
# There are many of these, so each is given only at the first step that shows it.
_ONCE = frozenset({*FORMS, "word"})
_SHORT = 300
_PACKED = pa.schema({"run_id": TEXT, "clues": pa.large_binary()})
# Most clues recur from run to run, and finding one again is quicker than making it.
_clue = lru_cache(maxsize=20_000)(Clue)
_as_json = json.JSONEncoder(default=str).encode


def clues_of(traces: list[Trace]) -> Iterator[list[tuple[Clue, int]]]:
    """For each run, its clues other than findings, each with its step."""
    signs = defaultdict(list)
    for trace, sign in observations(traces, "signs"):
        signs[trace].append(([Clue(sign.kind, sign.check, sign.subject, sign.detail)], sign.step))
    for trace in traces:
        first: dict[object, tuple[Clue, int]] = {}
        for clues, step in chain(signs[trace], _unnamed(trace)):
            for clue in clues:
                first.setdefault(clue if clue.kind in _ONCE else (clue, step), (clue, step))
        yield list(first.values())


def clue_table(batch: Corpus) -> pa.Table:
    """The clues of each run, packed small enough to hold for ten million steps."""
    traces, rows = traces_of(batch), []
    # All are found before any is packed, which is a tenth faster than taking turns.
    for trace, seen in zip(traces, list(clues_of(traces)), strict=True):
        text = "\n".join([clue_text(clue) for clue, _ in seen]).encode()
        steps = np.array([step for _, step in seen], "<i4").tobytes()
        rows.append({"run_id": trace.run.run_id, "clues": zlib.compress(text + b"\0" + steps, 1)})
    return pa.Table.from_pylist(rows, _PACKED)


def unpacked(table: pa.Table) -> Iterator[tuple[list[str], list[int]]]:
    """For each run of a :func:`clue_table`, the texts of its clues and their steps."""
    for piece in table.to_batches(1000):
        for packed in piece["clues"].to_pylist():
            text, _, steps = zlib.decompress(packed).partition(b"\0")
            yield text.decode().splitlines(), np.frombuffer(steps, "<i4").tolist()


@lru_cache(maxsize=20_000)
def clue_text(clue: Clue) -> str:
    """A clue as one line."""
    return _as_json(clue)


def clues_in(texts: Iterable[str]) -> list[Clue]:
    return list(map(Clue._make, json.loads(f"[{','.join(texts)}]")))


def _unnamed(trace: Trace) -> Iterator[tuple[list[Clue], int]]:
    if reason := trace.stop_reason:
        yield [Clue("stop", normalised(reason[:80]))], len(trace.steps) - 1 if trace.steps else NO_STEP
    for step in trace.after_the_request():
        speaker, text = "agent" if step.kind == "message" else step.kind, step.text or ""
        yield [_clue("phrase", speaker, opening) for opening in phrases(text)], step.step
        if speaker == "agent":
            yield [_clue("word", speaker, word) for word in long_words(text)], step.step
    for step, action in zip(trace.steps, trace.actions, strict=True):
        if step.kind == "tool":
            yield _of_call(step, action), step.step


def _of_call(step: Step, action: Action) -> list[Clue]:
    tool, arguments = action.name or step.tool or "tool", step.args or ""
    clues = [_clue("call", tool), _clue("action", action.kind or "")]
    if action.changes_state:
        clues.append(_clue("change", "state", tool))
    if tool == step.tool:
        forms = argument_forms(arguments)
        clues += [_clue("argument", name, tool, form) for name, form in forms.items()]
        clues += [_clue("value", form, tool) for form in dict.fromkeys(forms.values())]
    else:
        clues += [_clue("argument", flag, tool) for flag in flags(arguments)]
    if step.has_failed:
        return clues + [_clue("word", "error", word) for word in words(error_line(step.result or ""))]
    result = step.result.strip() if step.result and len(step.result) <= HUGE else ""
    if (text := after_json(result)) != result:
        clues += [_clue("field", name, tool, word) for name, word in edge_fields(result)]
    # What a shell command prints at length is the task's own material.
    if text and (len(text) < _SHORT or tool == step.tool):
        clues += [_clue("phrase", "tool", opening) for opening in phrases(text)]
    if text and len(text) < _SHORT and tool == step.tool:
        clues += [_clue("word", "tool", word) for word in words(text)]
    return clues
