"""Traces that the OpenAI Agents SDK exports: records of ``trace`` and ``trace.span``, loose or in batches."""

from collections.abc import Iterator
from typing import Any

from workbench.readers.builder import RunBuilder
from workbench.readers.log_file import LogFile
from workbench.readers.spans import Role, Span, add_spans
from workbench.readers.spans.payloads import prompt_in, reply_in, with_system
from workbench.readers.spans.split_files import Link, with_other_parts
from workbench.readers.values import as_dict, as_text, dicts, dig, first_at, first_of, without

NAME = "openai-agents"
PRIORITY = 80

_ROLES: dict[str, Role] = {
    "agent": "agent",
    "generation": "model",
    "response": "model",
    "function": "tool",
    "handoff": "tool",
}
_IN_STEPS = ("name", "input", "output", "model", "model_config", "usage", "tools", "response")


def detect(file: LogFile) -> bool:
    return any(record.get("object") == "trace.span" for record in _records(file.head))


def read(file: LogFile) -> Iterator[RunBuilder]:
    headers: dict[str, dict[str, Any]] = {}
    traces: dict[str, dict[str, dict[str, Any]]] = {}
    for part in with_other_parts(file, _links):
        for record in _records(part.records):
            if record.get("object") == "trace":
                headers[str(record.get("id"))] = record
            elif record.get("object") == "trace.span":
                # A processor may write a span when it starts and again when it ends.
                traces.setdefault(str(record.get("trace_id")), {})[str(record.get("id"))] = record
            else:
                part.unknown("records that are neither traces nor spans")
    return file.each(lambda name: _run(file, name, headers.get(name, {}), traces[name]), traces)


def _records(values: list[Any]) -> Iterator[dict[str, Any]]:
    for record in dicts(values):
        yield from [record] if "object" in record else ()
        yield from dicts(first_of(record, "data", "spans"))


def _links(file: LogFile) -> Iterator[Link]:
    for record in _records(file.records) if detect(file) else ():
        yield as_text(record.get("trace_id")), str(record.get("id")), as_text(record.get("parent_id"))


def _run(file: LogFile, name: str, header: dict[str, Any], records: dict[str, dict[str, Any]]) -> RunBuilder:
    facts = {"workflow": header.get("workflow_name"), "session_id": header.get("group_id")}
    run = RunBuilder(run_id=name, meta=without(as_dict(header.get("metadata")) | without(facts)))
    return add_spans(file, run, [_span(run, record, index) for index, record in enumerate(records.values())])


def _span(run: RunBuilder, record: dict[str, Any], index: int) -> Span:
    data = as_dict(record.get("span_data"))
    kind = str(data.get("type"))
    name = as_text(data.get("name")) or kind
    span = Span(str(record.get("id")), as_text(record.get("parent_id")), name, _ROLES.get(kind, "container"))
    span.index, span.meta = index, without(data, *_IN_STEPS)
    span.start, span.end = run.time(record.get("started_at")), run.time(record.get("ended_at"))
    span.input, span.output = data.get("input"), data.get("output")
    if error := record.get("error"):
        span.error = as_text(first_at(error, "data.error", "message")) or ""
    if kind == "agent":
        span.agent = name
    elif kind == "function":
        span.tool = name
    elif kind == "handoff":
        span.tool, span.output = f"transfer_to_{data.get('to_agent')}", data.get("to_agent")
    elif span.role == "model":
        response = as_dict(data.get("response"))
        span.model, span.tools = as_text(data.get("model") or response.get("model")), data.get("tools")
        span.prompt = with_system(response.get("instructions"), prompt_in(span.input))
        # A streamed reply is recorded as a whole response.
        span.reply = reply_in(response.get("output") or dig(span.output, 0, "output") or span.output)
        span.read_usage(data.get("usage") or response.get("usage"))
    return span
