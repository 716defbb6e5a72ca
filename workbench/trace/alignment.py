"""Two runs side by side: which steps correspond, and where the runs part."""

import json
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
from rapidfuzz.distance import Indel, Levenshtein

from workbench.corpus import Corpus, Step, require_corpus, run_record
from workbench.corpus.gc_tuning import fewer_collections
from workbench.corpus.schema import TEXT, as_frame
from workbench.corpus.tables import table_of
from workbench.trace.trace import Trace

ALIGNMENT = pa.schema({"step_a": pa.int64(), "step_b": pa.int64(), "status": TEXT, "divergence": pa.bool_()})

# The exact longest common subsequence keeps a bit per pair of steps. Larger stretches are first
# cut up by a banded alignment, whose cost follows the number of differences.
_EXACT_PAIRS = 4_000_000
_BAND = 64
# The arguments of these calls are prose, which two trials never word alike.
_PROSE_KINDS = ("talk", "delegate", "finish")

_canonical = json.JSONEncoder(sort_keys=True, ensure_ascii=False).encode
Keys = Sequence[Hashable | None]


class Row(NamedTuple):
    """A step of each run, or of one of them."""

    step_a: int | None
    step_b: int | None
    status: str
    divergence: bool = False


class Outline:
    """A run reduced to what is compared with other runs."""

    def __init__(self, trace: Trace) -> None:
        self.run = trace.run
        self.actions = trace.actions
        self.calls: list[Hashable | None] = [None] * len(trace.steps)
        """Per step, what the call asks for; None where the step is no call."""
        self.changes = self.calls.copy()
        """The same, for the calls that did change state."""
        for call in trace.all_calls:
            self.calls[call.step] = (call.tool, None) if call.kind in _PROSE_KINDS else call.key
            if call.changes_state and call.error is None:
                self.changes[call.step] = self.calls[call.step]

    @cached_property
    def levels(self) -> list[Keys]:
        """Ways for two steps to correspond, from the surest to the loosest."""
        steps = self.run.steps
        return [
            self.calls,
            [
                (step.tool, action.name) if step.kind == "tool" else None
                for step, action in zip(steps, self.actions, strict=True)
            ],
            [None if step.kind == "tool" else (step.kind, step.text) for step in steps],
            [(step.kind, step.actor, step.tool) for step in steps],
            [None if step.kind == "tool" else step.kind for step in steps],
        ]

    @cached_property
    def bags(self) -> list[set[Hashable]]:
        """The keys of the three surest levels, with repeats numbered so that sets can hold them."""
        counts = (Counter(filter(None, keys)) for keys in self.levels[:3])
        return [
            {(level, key, repeat) for key, count in each.items() for repeat in range(count)}
            for level, each in enumerate(counts)
        ]


@fewer_collections()
def align(corpus: Corpus, run_a: str, run_b: str) -> pd.DataFrame:
    """Put two runs side by side, and mark the first difference that matters.

    Identical calls are paired first, then calls of the same tool, then the messages between them.

    Parameters
    ----------
    corpus : Corpus
        It holds both runs.
    run_a, run_b : str
        Run ids; typically a failed run and a passing run of the same task.

    Returns
    -------
    DataFrame
        Every step of both runs once, in order: ``step_a``, ``step_b``, ``status`` (``same``,
        ``changed``, ``only_a``, ``only_b``) and ``divergence``. That is true on one row, unless the
        runs are the same: the first change of state that only one run makes; failing that, the first
        call that only one run makes; failing that, the first difference of any kind.
    """
    runs = (run_record(require_corpus(corpus), run_id) for run_id in (run_a, run_b))
    return as_frame(table_of(aligned(*(Outline(Trace(run)) for run in runs)), ALIGNMENT))


def aligned(a: Outline, b: Outline) -> list[Row]:
    """The rows of :func:`align`."""
    steps_a, steps_b = a.run.steps, b.run.steps
    rows: list[Row] = []
    next_a = next_b = 0
    ends = (len(steps_a), len(steps_b))
    for i, j in [*_pairs(a.levels, b.levels, range(ends[0]), range(ends[1])), ends]:
        rows += [Row(step, None, "only_a") for step in range(next_a, i)]
        rows += [Row(None, step, "only_b") for step in range(next_b, j)]
        if (i, j) != ends:
            rows.append(Row(i, j, "same" if _same(steps_a[i], steps_b[j]) else "changed"))
        next_a, next_b = i + 1, j + 1
    position = _divergence(rows, a, b)
    if position is not None:
        rows[position] = rows[position]._replace(divergence=True)
    return rows


def _pairs(a: list[Keys], b: list[Keys], span_a: range, span_b: range) -> Iterator[tuple[int, int]]:
    """Pair steps by the first level of keys, and what lies between those pairs by the other levels."""
    if not (a and span_a and span_b):
        return
    next_a, next_b = span_a.start, span_b.start
    for i, j in _common(a[0], b[0], span_a, span_b):
        if i > next_a and j > next_b:
            yield from _pairs(a[1:], b[1:], range(next_a, i), range(next_b, j))
        yield i, j
        next_a, next_b = i + 1, j + 1
    yield from _pairs(a[1:], b[1:], range(next_a, span_a.stop), range(next_b, span_b.stop))


def _common(a: Keys, b: Keys, span_a: range, span_b: range) -> list[tuple[int, int]]:
    """A longest sequence of steps with equal keys. None equals nothing."""
    shared = set(a[span_a.start : span_a.stop]).intersection(b[span_b.start : span_b.stop]) - {None}
    if not shared:
        return []
    codes = {key: code for code, key in enumerate(shared)}
    steps_a = [i for i in span_a if a[i] in codes]
    steps_b = [j for j in span_b if b[j] in codes]
    codes_a, codes_b = [codes[a[i]] for i in steps_a], [codes[b[j]] for j in steps_b]
    if len(codes_a) * len(codes_b) <= _EXACT_PAIRS:
        edits = Indel.editops(codes_a, codes_b)
    else:
        edits = Levenshtein.editops(codes_a, codes_b, score_hint=_BAND)
    return [
        (steps_a[block.a + offset], steps_b[block.b + offset])
        for block in edits.as_matching_blocks()
        for offset in range(block.size)
    ]


def _divergence(rows: Sequence[Row], a: Outline, b: Outline) -> int | None:
    for keys_a, keys_b in (a.changes, b.changes), (a.calls, b.calls):
        # A call that the other run makes too, only earlier or later, decides nothing.
        counts_a, counts_b = Counter(keys_a), Counter(keys_b)
        for position, row in enumerate(rows):
            key_a = None if row.step_a is None else keys_a[row.step_a]
            key_b = None if row.step_b is None else keys_b[row.step_b]
            if key_a != key_b and (
                (key_a is not None and counts_a[key_a] > counts_b[key_a])
                or (key_b is not None and counts_b[key_b] > counts_a[key_b])
            ):
                return position
    return next((position for position, row in enumerate(rows) if row.status != "same"), None)


def _same(a: Step, b: Step) -> bool:
    return (a.text, a.result, bool(a.is_error)) == (b.text, b.result, bool(b.is_error)) and (
        a.args == b.args or _arguments(a.args) == _arguments(b.args)
    )


def _arguments(args: str | None) -> str | None:
    """Arguments written one way, whatever the order of keys and the spacing in the log."""
    try:
        return args and _canonical(json.loads(args))
    except (ValueError, RecursionError):
        return args
