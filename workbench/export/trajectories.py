"""A run as an ATIF trajectory, its sub-agents embedded."""

from datetime import UTC, datetime
from typing import Any

from workbench.corpus import Step
from workbench.export.conversations import Conversations, Message, arguments_of, pictures_of, tools_of
from workbench.readers.own_exports import Record
from workbench.readers.values import without

_SCHEMA_VERSION = "ATIF-v1.7"
_METRICS = {"prompt_tokens": "input_tokens", "completion_tokens": "output_tokens", "cost_usd": "cost_usd"}


def trajectory_of(conversations: Conversations) -> tuple[Record, list[Step]]:
    """The trajectory, and the steps that it holds, in the order of ``atif_parts``."""
    run = conversations.run
    document, held = _document(conversations, None)
    version = (run.meta or {}).get("agent_version") or "unknown"
    document["agent"] |= without({"version": str(version), "tool_definitions": tools_of(run) or None})
    totals = {f"total_{name}": getattr(run, column) for name, column in _METRICS.items()}
    totals |= {"total_cached_tokens": run.cached_tokens, "total_steps": len(document["steps"])}
    return document | {"final_metrics": without(totals)}, held


def _document(conversations: Conversations, caller: int | None) -> tuple[Record, list[Step]]:
    run, messages = conversations.run, conversations.messages[caller]
    replies = [message.head for message in messages if message.is_reply]
    actor = replies[0].actor if replies else None
    name, model = (run.agent or actor, run.model) if caller is None else (actor, None)
    held = [step for message in messages for step in message.steps]
    children = {
        step.step: _document(conversations, step.step) for step in held if step.step in conversations.messages
    }
    ids = {step: child["trajectory_id"] for step, (child, _) in children.items()}
    # ATIF allows no trajectory without a step.
    entries = [_entry(message, actor, ids) for message in messages] or [{"source": "system", "message": ""}]
    document = {
        "schema_version": _SCHEMA_VERSION,
        "session_id": run.run_id,
        "trajectory_id": run.run_id if caller is None else f"{run.run_id}/{caller}",
        "agent": without({"name": name or "agent", "version": "unknown", "model_name": model}),
        "steps": [{"step_id": number, **entry} for number, entry in enumerate(entries, 1)],
        "subagent_trajectories": [child for child, _ in children.values()] or None,
    }
    return without(document), held + [step for _, steps in children.values() for step in steps]


def _entry(message: Message, usual_actor: str | None, children: dict[int, str]) -> Record:
    first, said = message.steps[0], message.said
    time = first.started_at
    entry = {
        "timestamp": None if time is None else datetime.fromtimestamp(time, UTC).isoformat(),
        "source": "agent" if message.is_reply else first.kind,
        "message": _content(said.text, said) or "",
    }
    if not message.is_reply:
        return without(entry)
    calls: dict[str, Step] = {}
    for call in message.calls:
        calls[call.call_id if call.call_id and call.call_id not in calls else f"step-{call.step}"] = call
    results = [_result(call_id, call, children.get(call.step)) for call_id, call in calls.items()]
    answered = [result for result in results if len(result) > 1]
    return without(
        entry
        | {
            "model_name": first.model,
            "reasoning_content": message.thought,
            "tool_calls": [_call(call_id, call) for call_id, call in calls.items()] or None,
            "observation": {"results": answered} if answered else None,
            "metrics": without({name: _total(message, column) for name, column in _METRICS.items()}) or None,
            "extra": None if first.actor == usual_actor else {"actor": first.actor},
        }
    )


def _call(call_id: str, call: Step) -> Record:
    return {"tool_call_id": call_id, "function_name": call.tool or "unknown", "arguments": arguments_of(call)}


def _result(call_id: str, call: Step, child: str | None) -> Record:
    return without(
        {
            "source_call_id": call_id,
            "content": _content(call.result, call),
            "subagent_trajectory_ref": child and [{"trajectory_id": child}],
            "extra": without({"is_error": call.is_error, "duration_s": call.duration_s}) or None,
        }
    )


def _content(text: str | None, step: Step) -> Any:
    if not (pictures := pictures_of(step)):
        return text
    parts: list[Record] = [{"type": "text", "text": text}] if text else []
    return parts + [
        {"type": "image", "source": {"media_type": url[len("data:") : url.index(";")], "path": url}}
        for url in pictures
    ]


def _total(message: Message, column: str) -> float | None:
    known = [value for step in message.steps if (value := getattr(step, column)) is not None]
    return sum(known) if known else None
