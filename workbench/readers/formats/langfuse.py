"""Langfuse traces: downloads from its pages, API and SDK dumps, and exports of the observations table.

A correction becomes ``reference.answer``. ``userId`` and ``scope`` are not carried over.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from workbench.readers.builder import RunBuilder
from workbench.readers.log_file import LogFile
from workbench.readers.spans import Role, Span, add_spans, offer_scores
from workbench.readers.spans.attributes import agent_in, describe, read_langfuse_usage, tool_in
from workbench.readers.spans.payloads import prompt_in, reply_in, unwrapped, with_system
from workbench.readers.spans.split_files import ELSEWHERE, Link, with_other_parts
from workbench.readers.values import (
    as_dict,
    as_text,
    dicts,
    dig,
    first_at,
    first_of,
    without,
)

NAME = "langfuse"
PRIORITY = 55

_ROLES: dict[str, Role] = {"GENERATION": "model", "TOOL": "tool", "AGENT": "agent"}
_TYPES = (*_ROLES, "SPAN", "EVENT", "CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL")
_SCORE_FIELDS = ("name", "value", "stringValue", "dataType", "source", "comment", "observationId")
_NOT_KEPT = ("attributes", "resourceAttributes", "scope", "tools")
"""Metadata that is read in other ways, or that describes the host and holds the project's key."""


@dataclass(slots=True)
class _LangfuseTrace:
    fields: dict[str, Any] = field(default_factory=dict)
    observations: dict[str, dict[str, Any]] = field(default_factory=dict)
    scores: dict[str, dict[str, Any]] = field(default_factory=dict)


def detect(file: LogFile) -> bool:
    return any(
        _is_observation(record)
        or _is_trace(record)
        or any(map(_is_observation, _listed(record, "observations")))
        for record in _records(file.head[:10])
    )


def read(file: LogFile) -> Iterator[RunBuilder]:
    traces: dict[str, _LangfuseTrace] = {}
    for part in with_other_parts(file, _links):
        for records in part.each(lambda record: list(_records([record]))):
            for record in records:
                if not _collect(traces, record):
                    part.unknown("records that are neither traces nor observations")
    if bare := [trace_id for trace_id, trace in traces.items() if not trace.observations]:
        file.warn(
            f"Traces without observations have only their input and output ({len(bare)}). "
            "Download each trace, or export the observations table."
        )
    return file.each(lambda trace: _run(file, *trace), traces.items())


def _links(file: LogFile) -> Iterator[Link]:
    for record in _records(file.records) if detect(file) else ():
        if _is_observation(record):
            yield as_text(record["traceId"]), str(record["id"]), ELSEWHERE
        for one in _listed(record, "observations"):
            yield as_text(one.get("traceId")), str(one.get("id")), as_text(one.get("parentObservationId"))
        if _is_trace(record):
            yield as_text(first_at(record, "trace.id", "id")), "", None


@lru_cache(maxsize=512)
def _camel_case(name: str) -> str:
    return re.sub(r"_([a-z])", lambda match: match[1].upper(), name)


def _fields(record: dict[str, Any]) -> dict[str, Any]:
    """Python dumps mix snake case with camel case."""
    return {_camel_case(key): value for key, value in record.items() if value is not None and value != ""}


def _records(values: list[Any]) -> Iterator[dict[str, Any]]:
    for record in dicts(values):
        # A page of the API holds its records under "data".
        yield from map(_fields, dicts(record.get("data")) or [record])


def _listed(record: dict[str, Any], key: str) -> Iterator[dict[str, Any]]:
    for holder in (as_dict(record.get("trace")), record):
        yield from map(_fields, dicts(holder.get(key)))


def _is_observation(record: dict[str, Any]) -> bool:
    return record.get("type") in _TYPES and "traceId" in record and "id" in record


def _is_trace(record: dict[str, Any]) -> bool:
    trace = _fields(as_dict(record.get("trace"))) or record
    return {"id", "timestamp"} <= trace.keys() and bool({"htmlPath", "bookmarked"} & trace.keys())


def _collect(traces: dict[str, _LangfuseTrace], record: dict[str, Any]) -> bool:
    is_row = _is_observation(record)
    observations = [record] if is_row else list(_listed(record, "observations"))
    fields = {} if is_row else _fields(as_dict(record.get("trace"))) or record
    trace_id = as_text(fields.get("id") or dig(observations, 0, "traceId"))
    if not trace_id or not (observations or _is_trace(record)):
        return False
    trace = traces.setdefault(trace_id, _LangfuseTrace())
    trace.fields |= fields
    trace.scores |= {str(score.get("id") or score): score for score in _listed(record, "scores")}
    for place, observation in enumerate(observations):
        # A download lists them twice, and only one of the lists may have their inputs.
        owner = traces.setdefault(as_text(observation.get("traceId")) or trace_id, _LangfuseTrace())
        owner.observations.setdefault(str(observation.get("id", place)), {}).update(observation)
    return True


def _run(file: LogFile, trace_id: str, trace: _LangfuseTrace) -> RunBuilder:
    first = next(iter(trace.observations.values()), {})
    facts = {
        key: trace.fields.get(key) or first.get(key)
        for key in ("sessionId", "tags", "environment", "release")
    }
    run = RunBuilder(
        run_id=trace_id,
        agent=as_text(trace.fields.get("name") or first.get("traceName")),
        meta=without(_metadata(trace.fields), *_NOT_KEPT)
        | without({"session_id": facts.pop("sessionId"), **facts}),
    )
    if scores := [without({key: score.get(key) for key in _SCORE_FIELDS}) for score in trace.scores.values()]:
        run.run.reference = {"grader": scores}
    if corrected := first_of(as_dict(dig(trace.fields, "corrections", -1)), "longStringValue", "stringValue"):
        run.run.reference = {**(run.run.reference or {}), "answer": as_text(corrected)}
    # A score of the whole trace overrides one of a single observation.
    in_order = sorted(scores, key=lambda score: "observationId" not in score)
    offer_scores(file, run, {str(score.get("name")): score.get("value") for score in in_order})
    spans = [
        _span(run, name, record, index) for index, (name, record) in enumerate(trace.observations.items())
    ]
    if not spans:
        spans = [_span(run, trace_id, {**trace.fields, "startTime": trace.fields.get("timestamp")}, 0)]
    if any(span.role == "model" and span.input_tokens for span in spans):
        for span in spans:
            if span.role == "agent":
                span.input_tokens = span.cached_tokens = span.output_tokens = span.cost_usd = None
    return add_spans(file, run, spans, task=unwrapped(trace.fields.get("input")))


def _metadata(record: dict[str, Any]) -> dict[str, Any]:
    metadata = unwrapped(record.get("metadata"))
    return metadata if isinstance(metadata, dict) else without({"metadata": metadata})


def _span(run: RunBuilder, span_id: str, record: dict[str, Any], index: int) -> Span:
    metadata = _metadata(record)
    parent = as_text(record.get("parentObservationId"))
    span = Span(span_id, parent, as_text(record.get("name")) or "", index=index)
    span.start, span.end = run.time(record.get("startTime")), run.time(record.get("endTime"))
    describe(span, as_dict(unwrapped(metadata.get("attributes"))), [])
    span.meta |= {"type": record.get("type"), **without(metadata, *_NOT_KEPT)}
    span.role = _ROLES.get(
        str(record.get("type")), span.role if span.role in ("tool", "agent") else "container"
    )
    span.input = unwrapped(record.get("input", span.input))
    span.output = unwrapped(record.get("output", span.output))
    if record.get("level") == "ERROR":
        span.error = as_text(record.get("statusMessage")) or ""
    else:
        span.meta["status_message"] = record.get("statusMessage")
    if span.role == "model":
        span.model = as_text(first_of(record, "model", "providedModelName")) or span.model
        span.prompt = span.prompt or with_system(dig(span.output, "instructions"), prompt_in(span.input))
        span.reply = span.reply or reply_in(span.output)
        span.tools = span.tools or dig(span.input, "tools") or _tools_among(span.prompt)
    elif span.role == "tool":
        span.tool = span.tool or tool_in(span.name)
    elif span.role == "agent":
        span.agent = span.agent or agent_in(span.name)
    _read_usage(span, record)
    return span


def _tools_among(messages: list[Any]) -> list[Any]:
    return [message["content"] for message in messages if dig(message, "content", "type") == "function"]


def _read_usage(span: Span, record: dict[str, Any]) -> None:
    """Older exports have no details, only copies of their main figures."""
    usage = as_dict(unwrapped(record.get("usage")))
    copied = {
        "input": usage.get("input") or first_of(record, "inputUsage", "promptTokens"),
        "output": usage.get("output") or first_of(record, "outputUsage", "completionTokens"),
    }
    costs = as_dict(unwrapped(record.get("costDetails")))
    costs = costs if any(costs.values()) else {"total": first_of(record, "totalCost", "calculatedTotalCost")}
    read_langfuse_usage(span, as_dict(unwrapped(record.get("usageDetails"))) or copied, costs)
