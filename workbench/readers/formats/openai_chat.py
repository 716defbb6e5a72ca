"""OpenAI chat-completions messages, in any wrapper. Also any chat without tools."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from workbench.readers.builder import RunBuilder
from workbench.readers.chats import messages_in, read_chats
from workbench.readers.formats._streams import events_in
from workbench.readers.log_file import LogFile
from workbench.readers.messages import add_message
from workbench.readers.usage import add_usage
from workbench.readers.values import as_dict, as_text, dicts, without

NAME = "openai-chat"
PRIORITY = 10

_IN_STEPS = frozenset(
    {"role", "content", "refusal", "name", "model", "timestamp", "usage", "id", "index", "is_error"}
    | {"tool_calls", "function_call", "tool_call_id", "reasoning_content", "reasoning", "thinking"}
)
_STREAMED_TEXT = ("content", "refusal", "reasoning_content", "reasoning")


def detect(file: LogFile) -> bool:
    return any("role" in message for message in messages_in(file))


def read(file: LogFile) -> Iterator[RunBuilder]:
    return read_chats(file, _add, _join_stream)


def _add(run: RunBuilder, message: dict[str, Any]) -> None:
    start = len(run.steps)
    step = add_message(run, message) or run.step_at(start)
    if usage := message.get("usage"):
        add_usage(run, usage)
    if step and not message.keys() <= _IN_STEPS:
        rest = {
            key: value for key, value in message.items() if key not in _IN_STEPS and value not in ([], {}, "")
        }
        step.meta = (step.meta or {}) | without(rest) or None


def _join_stream(text: str) -> dict[str, Any] | None:
    """The response that these chunks add up to."""
    response: dict[str, Any] = {}
    choice: dict[str, Any] = {}
    texts: dict[str, str] = defaultdict(str)
    calls: dict[Any, dict[str, str]] = defaultdict(lambda: defaultdict(str))
    for chunk in events_in(text):
        response |= without(chunk)
        for part in (part for part in dicts(chunk.get("choices")) if not part.get("index")):
            choice |= without(part)
            delta = as_dict(part.get("delta"))
            for name in _STREAMED_TEXT:
                texts[name] += as_text(delta.get(name)) or ""
            for call in dicts(delta.get("tool_calls")):
                whole = calls[call.get("index", call.get("id"))]
                whole["id"] = call.get("id") or whole["id"]
                for name, piece in without(as_dict(call.get("function"))).items():
                    whole[name] += as_text(piece) or ""
    message = {"role": "assistant", **texts, "tool_calls": list(calls.values())}
    return response | {"choices": [choice | {"message": message}]} if choice else None
