"""What ``gemini --output-format stream-json`` prints."""

from typing import Any

from workbench.readers.builder import RunBuilder
from workbench.readers.formats._sessions import Line
from workbench.readers.values import as_dict, as_text, dig

_REPLY = ("assistant", "tool_use")


def is_stream_start(line: dict[str, Any]) -> bool:
    return line.get("type") == "init" and {"session_id", "model"} <= line.keys()


def add_stream_events(run: RunBuilder, lines: list[Line]) -> None:
    previous = None
    for run.index, event in lines:
        kind = event.get("role") or event.get("type")
        if kind != "tool_result" and not (kind in _REPLY and previous in _REPLY):
            run.turn(time=event.get("timestamp"))
        if kind == previous == "assistant":
            run.steps[-1].text = f"{run.steps[-1].text}{event.get('content') or ''}"
        else:
            _add_event(run, kind, event)
        previous = kind
    # In a turn without steps, usage counts only for the run.
    run.turn()
    for stats in (as_dict(event.get("stats")) for _, event in lines):
        if tokens := stats.get("input_tokens"):
            # Thoughts are only in the total.
            output = max(stats.get("output_tokens") or 0, (stats.get("total_tokens") or 0) - tokens)
            run.usage(tokens, output, stats.get("cached"))


def _add_event(run: RunBuilder, kind: Any, event: dict[str, Any]) -> None:
    if kind == "init":
        run.run.model = event.get("model")
    elif kind == "user":
        run.user(event.get("content"))
    elif kind == "assistant":
        run.add("message", run.actor, as_text(event.get("content")) or "")
    elif kind == "tool_use":
        run.call(event.get("tool_name"), event.get("parameters"), event.get("tool_id"))
    elif kind == "tool_result":
        text, failed = event.get("output") or dig(event, "error", "message"), event.get("status") == "error"
        run.result(text, event.get("tool_id"), is_error=failed, time=event.get("timestamp"))
    elif kind == "error":
        run.system(event.get("message"), is_error=event.get("severity") != "warning" or None)
    elif kind == "result":
        run.system(dig(event, "error", "message"), is_error=True)
        run.run.stop_reason = dig(event, "error", "type") or event.get("status")
    else:
        run.unknown(f"events of type {kind!r}")
