"""OpenTelemetry traces, in the GenAI and OpenInference vocabularies. A trace is a run."""

from collections.abc import Iterator
from typing import Any

from workbench.readers.builder import RunBuilder
from workbench.readers.formats._otel_containers import RawSpan, hex_id, raw_spans, span_of
from workbench.readers.log_file import LogFile
from workbench.readers.spans import Span, add_spans
from workbench.readers.spans.attributes import GRADES, describe
from workbench.readers.values import as_number, as_text, first_of, without

NAME = "otel"
PRIORITY = 50

_SESSION = ("gen_ai.conversation.id", "session.id")


def detect(file: LogFile) -> bool:
    return any(raw.trace_id for raw in raw_spans(file.head[:10]))


def read(file: LogFile) -> Iterator[RunBuilder]:
    # An exporter writes a trace in batches, among those of other traces.
    traces: dict[str | None, list[RawSpan]] = {}
    for spans in file.each(lambda record: list(raw_spans(record))):
        for raw in spans:
            traces.setdefault(hex_id(raw.trace_id, 32), []).append(raw)
        if not spans:
            file.unknown("records that hold no spans")
    return file.each(lambda trace_id: _run(file, trace_id, traces.pop(trace_id)), list(traces))


def _run(file: LogFile, trace_id: str | None, raws: list[RawSpan]) -> RunBuilder:
    run = RunBuilder(run_id=trace_id or "")
    spans: dict[str, Span] = {}
    grades: list[dict[str, Any]] = []
    session = service = None
    for index, raw in enumerate(raws):
        span, attributes, events = span_of(raw)
        span.index = index
        describe(span, attributes, events)
        if span.id in spans:
            run.unknown("earlier copies of a span")
        spans[span.id or f"#{index}"] = span
        session = session or first_of(attributes, *_SESSION)
        if span.role != "plumbing":
            service = service or as_text(raw.service)
        for values in (attributes, *(values for _, values in events)):
            if grade := {key: value for key, value in values.items() if key.startswith(GRADES)}:
                grades.append({"span_id": span.id, **grade})
                run.scores |= _scores(grade)
    run.run.meta = without({"session_id": session, "service": service})
    run.run.reference = {"grader": grades} if grades else None
    if file.options.scorer is None:
        # People name their own scores, and 1 can as well mean "toxic" as "correct".
        run.scores = {}
    add_spans(file, run, list(spans.values()))
    if not run.run.agent and service and not service.startswith("unknown_service"):
        run.run.agent = service
    return run


def _scores(grade: dict[str, Any]) -> dict[str, float]:
    scores = {}
    for key, value in grade.items():
        if key.endswith((".score", ".score.value")) and (number := as_number(value)) is not None:
            stem = key.rpartition(".score")[0]
            scores[str(grade.get(f"{stem}.name") or stem.rpartition(".")[2])] = number
    return scores
