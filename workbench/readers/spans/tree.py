"""The shape of a trace: who encloses whom, in what order, and whose usage counts."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from workbench.readers.spans.span import Span

_USAGE_FIELDS = (("input_tokens", "output_tokens"), ("cached_tokens",), ("cost_usd",))


@dataclass(slots=True)
class Tree:
    """Spans in reading order, each after its parent, and what had to be mended to link them."""

    spans: list[Span]
    orphans: int
    cycles: int
    depth: int


def nest_twins(spans: list[Span]) -> None:
    """Two instrumentations can record one model call side by side. Put the second inside the first."""
    latest: dict[tuple[str | None, str], Span] = {}
    for span in sorted((span for span in spans if span.role == "model"), key=_start):
        if response_id := span.meta.get("gen_ai.response.id"):
            key = (span.parent_id, str(response_id))
            # Some servers give every response one id, so the two must also overlap.
            if (first := latest.get(key)) and _start(span) < (first.end or 0):
                span.parent_id = first.id
            else:
                latest[key] = span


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
    for fields in _USAGE_FIELDS:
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
