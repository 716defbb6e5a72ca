"""Short ways to write and read traces in tests."""

import json
from pathlib import Path

import workbench as wb
from workbench.corpus import run_records

FIXTURES = Path(__file__).parent / "fixtures"
QUESTION = "When does the ferry to Hoy leave?"
ANSWER = "It leaves at 08:00."


def runs_in(source, **options):
    return list(run_records(wb.load(source, **options)))


def only_run(source, **options):
    [run] = runs_in(source, **options)
    return run


def problems_in(source, **options):
    return "\n".join(wb.load(source, **options).problems["message"])


def saved(folder, value, name="trace.json"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
    return path


def said(run):
    """The conversation without its containers: text, or a call as (tool, arguments, result)."""
    return [
        (step.tool, json.loads(step.args or "null"), step.result) if step.kind == "tool" else step.text
        for step in run.steps
        if step.kind != "span"
    ]


def calls(run):
    return [step for step in run.steps if step.kind == "tool"]


def usage(run):
    return run.input_tokens, run.cached_tokens, run.output_tokens, run.cost_usd


def span(number, parent=None, attributes=None, **fields):
    """A flat OpenTelemetry span that starts at second ``number``."""
    start = (1_767_225_600 + number) * 10**9
    return {
        "trace_id": "ab" * 16,
        "span_id": number,
        "parent_span_id": parent,
        "name": f"span {number}",
        "start_time": start,
        "end_time": start + 10**8,
        "attributes": attributes or {},
        **fields,
    }


def model_span(number, prompt, reply, parent=None, tokens=None):
    attributes = {"input.value": json.dumps(prompt), "output.value": json.dumps(reply)}
    return span(
        number, parent, {"openinference.span.kind": "LLM", "llm.token_count.prompt": tokens, **attributes}
    )


def tool_span(number, name, args, result, parent=None, call_id=None, **fields):
    attributes = {
        "tool.name": name,
        "tool.id": call_id,
        "input.value": json.dumps(args),
        "output.value": result,
    }
    return span(number, parent, {"openinference.span.kind": "TOOL", **attributes}, **fields)
