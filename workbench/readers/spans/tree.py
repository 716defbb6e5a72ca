"""The shape of a trace: who encloses whom, in what order, and whose usage counts."""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from workbench.readers.builder import USAGE_FIELDS, RunBuilder
from workbench.readers.parts import Part
from workbench.readers.spans.payloads import arguments_in, traced_parts
from workbench.readers.spans.span import Span, is_evaluator

_COUNTED_TOGETHER = (("input_tokens", "output_tokens"), ("cached_tokens",), ("cost_usd",))


@dataclass(slots=True)
class Tree:
    """Spans in reading order, each after its parent, and what had to be mended to link them."""

    spans: list[Span]
    orphans: int
    cycles: int
    depth: int


def nest_twins(spans: list[Span]) -> None:
    """Two instrumentations can record one call side by side. Put the second inside the first."""
    by_id = {span.id: span for span in spans}
    running: list[Span] = []
    for span in sorted((span for span in spans if span.role in ("model", "tool")), key=_start):
        running = [other for other in running if _start(span) < (other.end or 0)]
        twin = next((other for other in running if _are_twins(other, span)), None)
        if twin is None:
            running.append(span)
        elif not (_encloses(twin, span, by_id) or _encloses(span, twin, by_id)):
            span.parent_id = twin.id


def _are_twins(first: Span, second: Span) -> bool:
    """For spans that overlap in time. Alike spans of one name are parallel calls, unless an id joins them."""
    if first.role != second.role:
        return False
    ids = [span.call_id or span.meta.get("gen_ai.response.id") for span in (first, second)]
    if all(ids):
        return ids[0] == ids[1] and first.tool == second.tool
    if first.name == second.name:
        return False
    if first.role == "tool":
        return first.tool == second.tool and arguments_in(first.input) == arguments_in(second.input)
    used = [(span.input_tokens, span.output_tokens) for span in (first, second)]
    return used[0] == used[1] if all(map(all, used)) else bool(_said(first)) and _said(first) == _said(second)


def _said(span: Span) -> list[object]:
    return [(part.text, part.tool, part.args) for part in _reply_of(span)]


def _reply_of(span: Span) -> list[Part]:
    return [part for message in span.reply for part in traced_parts(RunBuilder(), message)]


def _encloses(outer: Span, inner: Span, by_id: dict[str, Span]) -> bool:
    seen = set()
    while inner not in seen and (parent := by_id.get(inner.parent_id or "")):
        seen.add(inner)
        if (inner := parent) is outer:
            return True
    return False


def in_order_asked(spans: list[Span]) -> list[Span]:
    """The spans, with tools that start at one instant in the order in which the model asked for them."""
    starts: Counter[float | None] = Counter(
        span.start for span in spans if span.role == "tool" and span.start
    )
    if max(starts.values(), default=0) < 2:
        return spans
    asked = [part.call_id for span in spans for part in _reply_of(span)]
    rank = {call_id: place for place, call_id in enumerate(asked) if call_id}
    tied = [span for span in spans if span.role == "tool" and starts[span.start] > 1 and span.call_id in rank]
    in_order, is_tied = iter(sorted(tied, key=lambda span: rank[span.call_id or ""])), set(tied)
    return [next(in_order) if span in is_tied else span for span in spans]


def link(spans: list[Span]) -> Tree:
    """Set each span's ``parent``. One whose parent is missing, or that closes a cycle, becomes a root."""
    by_id = {span.id: span for span in spans}
    for span in spans:
        span.parent = by_id.get(span.parent_id) if span.parent_id else None
    orphans = [span for span in spans if span.parent_id and span.parent is None]
    for span in orphans:
        span.meta["missing_parent"] = span.parent_id
    timed = all(span.start is not None for span in spans)
    in_time = sorted(spans, key=_start) if timed else spans
    cycles = _cut_cycles(in_time)
    children: dict[Span | None, list[Span]] = {}
    for span in in_time:
        children.setdefault(span.parent, []).append(span)
    # Roots are merged by time, since an orphan usually happened in the middle of another root.
    subtrees = [_depth_first(root, children) for root in children.get(None, [])]
    ordered = list(heapq.merge(*subtrees, key=_start) if timed else chain(*subtrees))
    depths: dict[Span | None, int] = {None: 0}
    for span in ordered:
        depths[span] = depths[span.parent] + 1
    return Tree(ordered, len(orphans), cycles, max(depths.values()))


def _start(span: Span) -> float:
    return span.start or 0


def _cut_cycles(spans: list[Span]) -> int:
    reached_from: dict[Span, Span] = {}
    cuts = 0
    for first in spans:
        span: Span | None = first
        while span is not None and span not in reached_from:
            reached_from[span] = first
            span = span.parent
        if span is not None and span.parent is not None and reached_from[span] is first:
            span.parent = None
            cuts += 1
    return cuts


def _depth_first(root: Span, children: dict[Span | None, list[Span]]) -> Iterator[Span]:
    stack = [root]
    while stack:
        span = stack.pop()
        yield span
        stack.extend(reversed(children.get(span, [])))


def count_usage_once(spans: list[Span]) -> None:
    """Erase the usage of each span that only totals or repeats what its descendants report.

    A model span can enclose the tool it asked for. What a sub-agent spends in that tool is no part of the
    model span's own figure, so both count.
    """
    for fields in _COUNTED_TOGETHER:
        below: set[Span | None] = set()
        below_in_same_call: set[Span | None] = set()
        for span in reversed(spans):
            reports = any(getattr(span, name) for name in fields)
            if span in (below_in_same_call if span.role == "model" else below):
                for name in fields:
                    setattr(span, name, None)
            if reports or span in below:
                below.add(span.parent)
            if span.role not in ("tool", "agent") and (reports or span in below_in_same_call):
                below_in_same_call.add(span.parent)
    calls = [span for span in spans if span.role == "model" and span.input_tokens]
    for span in spans:
        if span.role != "model" and span.input_tokens:
            # A wrapper that no parent id links to its calls is known by having their sum.
            during = (call for call in calls if _start(span) <= _start(call) <= (span.end or 0))
            if span.input_tokens == sum(call.input_tokens or 0 for call in during):
                span.input_tokens = span.output_tokens = span.cached_tokens = span.cost_usd = None


def set_graders_aside(spans: list[Span]) -> None:
    """Make what ran inside an evaluator no act of the agent, unless the trace has no other calls."""
    inside: set[Span] = set()
    for span in spans:
        if span.parent in inside or is_evaluator(span.meta):
            inside.add(span)
    if all(span in inside for span in spans if span.role in ("model", "tool")):
        return
    for span in inside:
        span.output = "\n".join(part.text for part in _reply_of(span) if part.text) or span.output
        span.prompt, span.reply, span.tools, span.agent, span.model = [], [], None, None, None
        span.role = "plumbing" if span.role == "plumbing" else "container"
        for name in USAGE_FIELDS:
            span.meta[name] = getattr(span, name)
            setattr(span, name, None)


def unwrap_calls(spans: list[Span]) -> None:
    """Where two instrumentations recorded one call, keep one as the call and the other as a container."""
    wrapper_of: dict[Span | None, Span] = {}
    wrapped: dict[Span, list[Span]] = {}
    for span in spans:
        wrapper = wrapper_of.get(span.parent)
        if span.role == "model":
            if wrapper:
                wrapped.setdefault(wrapper, []).append(span)
            wrapper_of[span] = span
        elif wrapper and span.role not in ("tool", "agent"):
            wrapper_of[span] = wrapper
    for wrapper, calls in wrapped.items():
        first, last = calls[0], calls[-1]
        first.prompt = first.prompt or wrapper.prompt
        last.reply = last.reply or wrapper.reply
        for call in calls:
            call.model = call.model or wrapper.model
        wrapper.role, wrapper.prompt, wrapper.reply = "container", [], []
    _unwrap_tools(spans)


def _unwrap_tools(spans: list[Span]) -> None:
    # The tool span that encloses each span with no model call or agent between them.
    enclosing: dict[Span | None, Span] = {}
    for span in spans:
        outer = enclosing.get(span.parent)
        if span.role == "tool" and outer and _same_call(outer, span):
            outer.call_id = outer.call_id or span.call_id
            outer.input = span.input if outer.input is None else outer.input
            outer.output = span.output if outer.output is None else outer.output
            outer.error = span.error if outer.error is None else outer.error
            span.role, span.input, span.output, span.error = "container", None, None, None
        if span.role == "tool":
            enclosing[span] = span
        elif outer and span.role not in ("model", "agent"):
            enclosing[span] = outer


def _same_call(outer: Span, inner: Span) -> bool:
    if outer.call_id and inner.call_id:
        return outer.call_id == inner.call_id
    return outer.tool == inner.tool
