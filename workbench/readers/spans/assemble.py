"""One trace as one run: the order of the work, the run's own facts, and what to tell the user."""

from typing import Any

from workbench.readers.builder import RunBuilder
from workbench.readers.log_file import LogFile
from workbench.readers.messages import tool_schemas
from workbench.readers.parts import Part
from workbench.readers.spans import tree
from workbench.readers.spans.conversation import Line, lines_of
from workbench.readers.spans.payloads import (
    holds_messages,
    prompt_in,
    question_in,
    reply_in,
    traced_parts,
    with_system,
)
from workbench.readers.spans.span import Span
from workbench.readers.spans.writer import Writer
from workbench.readers.values import as_dict, as_number, decoded, dig, first_of, without

_FOLDED = "spans that say nothing of the agent, such as HTTP requests"


def add_spans(file: LogFile, run: RunBuilder, spans: list[Span], *, task: Any = None) -> RunBuilder:
    """Add one trace's spans, in any order. ``task`` is the trace's own input, where it has one."""
    tree.nest_twins(spans)
    linked = tree.link(tree.in_order_asked(spans))
    if linked.depth > file.options.max_depth:
        raise file.options.past("max_depth", "Its spans are nested deeper than")
    spans = linked.spans
    tree.count_usage_once(spans)
    tree.unwrap_calls(spans)
    tree.set_graders_aside(spans)
    _share_system_prompts(spans)
    _name_graphs(spans)
    _set_run_fields(run, spans, task)
    lines = _without_plumbing(run, lines_of(run, spans))
    Writer(run, spans, _with_question_and_answer(run, spans, lines)).write()
    _warn(file, linked)
    return run


def _set_run_fields(builder: RunBuilder, spans: list[Span], task: Any) -> None:
    run = builder.run
    first_call = next((span for span in spans if span.role in ("model", "tool")), None)
    above = _ancestors(first_call)[::-1] if first_call else spans[:1]
    tasks = (_task_in(builder, value) for value in (task, *(span.input for span in above)))
    run.task = run.task or next(filter(None, tasks), None)
    run.agent = run.agent or next((span.agent for span in spans if span.agent), None)
    if len(agents := {span.agent for span in spans if span.agent}) == 1:
        # Also for the spans that lost their way to it.
        builder.actor = agents.pop()
    if starts := [span.start for span in spans if span.start]:
        run.started_at = run.started_at or min(starts)
        end = max(span.end or span.start or 0 for span in spans)
        run.duration_s = run.duration_s or round(max(end - run.started_at, 0), 6) or None
    failed = (span for span in spans if span.parent is None and span.role not in ("plumbing", "tool"))
    if not run.stop_reason and (root := next(failed, None)) and root.error is not None:
        run.stop_reason = None if root.role == "model" else first_line(root.error) or "error"
    tools = {schema["name"]: schema for span in spans if span.tools for schema in tool_schemas(span.tools)}
    run.meta = without({**(run.meta or {}), "tools": list(tools.values()) or None})


def first_line(error: str) -> str:
    """An error as a ``stop_reason``."""
    line = error.strip().partition("\n")[0]
    return line if len(line) <= 200 else f"{line[:200]}…"


def _ancestors(span: Span) -> list[Span]:
    found = []
    while span.parent:
        span = span.parent
        found.append(span)
    return found


def _task_in(run: RunBuilder, value: Any) -> str | None:
    parts = (part for message in prompt_in(question_in(value)) for part in traced_parts(run, message))
    return next((part.text for part in parts if part.kind == "user" and part.text), None)


def _share_system_prompts(spans: list[Span]) -> None:
    """Some frameworks record the system prompt on the agent's span and not on its model calls."""
    systems = {}
    for span in spans:
        if span.role == "agent" and dig(messages := prompt_in(span.input), 0, "role") == "system":
            systems[span] = first_of(messages[0], "content", "parts")
        elif span.role not in ("agent", "tool") and span.parent in systems:
            systems[span] = systems[span.parent]
            span.prompt = span.prompt and with_system(systems[span], span.prompt)


def _name_graphs(spans: list[Span]) -> None:
    """In LangGraph the agent is the graph. The node that calls its model is often just named ``agent``."""
    if spans and not spans[0].input and any("graph.node.id" in span.meta for span in spans):
        # The Agents SDK's outermost span is the workflow, and only its nodes are agents.
        spans[0].agent = spans[0].agent if "graph.node.id" in spans[0].meta else None
    for span in spans:
        facts = _metadata(span)
        if "langgraph_node" not in facts:
            continue
        if span.agent == "agent" or span.agent == facts.get("lc_agent_name"):
            # A graph inside a tool inherits that name from the graph around it.
            span.agent = None
        graph = span.parent
        is_node = span.name == facts["langgraph_node"] and graph and graph.role == "container"
        if graph and is_node and _place_in_graph(graph) != _place_in_graph(span):
            graph.agent = facts.get("lc_agent_name") if graph.name == "LangGraph" else graph.name


def _place_in_graph(span: Span) -> Any:
    return first_of(_metadata(span), "langgraph_checkpoint_ns", "langgraph_node")


def _metadata(span: Span) -> dict[str, Any]:
    return as_dict(decoded(span.meta.get("metadata"))) or span.meta


def _without_plumbing(run: RunBuilder, lines: list[Line]) -> list[Line]:
    """Plumbing stays where it holds something else or fails inside a call, and in a trace of nothing else."""
    if all(line.span.role == "plumbing" for line in lines):
        return lines
    needed: set[Span] = set()
    for line in lines:
        span: Span | None = line.span
        if line.span.role != "plumbing" or _fails_inside_a_call(line.span):
            while span and span not in needed:
                needed.add(span)
                span = span.parent
    for line in lines:
        if line.span not in needed:
            run.unknown(_FOLDED if line.span.error is None else f"failed {_FOLDED}")
    return [line for line in lines if line.span in needed]


def _fails_inside_a_call(span: Span) -> bool:
    owners = (above.role for above in _ancestors(span) if above.role != "plumbing")
    return span.error is not None and next(owners, None) in ("model", "tool")


def _with_question_and_answer(run: RunBuilder, spans: list[Span], lines: list[Line]) -> list[Line]:
    """Where the model calls did not record them, the outermost span may have."""
    kinds = {line.part.kind for line in lines if line.part}
    if run.run.task and "user" not in kinds:
        lines = [Line(Span(""), Part("user", run.run.task)), *lines]
    top = next((span for span in spans if span.role in ("agent", "container")), None)
    if top and run.run.task and not any(line.reply_of for line in lines):
        output = decoded(top.output)
        messages = reply_in(
            output["messages"] if holds_messages(output) and "messages" in output else top.output
        )
        answer = [part for message in messages[-1:] for part in traced_parts(run, message)]
        source = Span("", index=top.index, start=top.end, agent=top.agent)
        lines = lines + [Line(source, part) for part in answer if part.kind == "message"]
    return lines


def _warn(file: LogFile, linked: tree.Tree) -> None:
    if linked.orphans:
        _warn_once(file, "Some spans have a parent that is not in the file. They are at the top level.")
    if linked.cycles:
        _warn_once(file, "Some spans are their own ancestor. The first of each cycle is at the top level.")
    calls = [span for span in linked.spans if span.role == "model"]
    if calls and not any(span.prompt or span.reply or span.error is not None for span in calls):
        _warn_once(file, "In some traces no model call has its messages. Export with inputs and outputs.")
    elif all(span.role == "plumbing" for span in linked.spans):
        _warn_once(file, "In some traces no span is marked as a model call, a tool or an agent.")


def _warn_once(file: LogFile, message: str) -> None:
    """A file can hold thousands of traces."""
    said: set[str] = file.folder.memo(("said of traces", file.path), set)
    if message not in said:
        said.add(message)
        file.warn(message)


def offer_scores(file: LogFile, run: RunBuilder, scores: dict[str, Any]) -> None:
    """Scores give a verdict only on request. Users name them, and 1 can as well mean toxic as correct."""
    numbers = {name: number for name, score in scores.items() if (number := as_number(score)) is not None}
    if file.options.scorer is not None or file.options.success_threshold is not None:
        run.scores = numbers
    elif numbers:
        names = ", ".join(sorted(numbers))
        _warn_once(file, f"Ungraded, though it has scores ({names}). Name the one that counts with scorer=.")
