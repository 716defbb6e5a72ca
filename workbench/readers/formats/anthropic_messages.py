"""Anthropic Messages: request bodies, responses, exchange logs and bare lists."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from workbench.readers.builder import RunBuilder
from workbench.readers.chats import messages_in, read_chats
from workbench.readers.content import content_of
from workbench.readers.formats._anthropic import add_reply, add_results
from workbench.readers.formats._streams import events_in, has_stream
from workbench.readers.log_file import LogFile
from workbench.readers.messages import add_message
from workbench.readers.usage import add_usage
from workbench.readers.values import as_dict, as_text, dicts, first_of, without

NAME = "anthropic"
PRIORITY = 20

_STREAMED_FIELDS = {"text": "text", "thinking": "thinking", "partial_json": "input"}


def detect(file: LogFile) -> bool:
    return has_stream(file, "event: message_start") or any(map(_is_anthropic, messages_in(file)))


def read(file: LogFile) -> Iterator[RunBuilder]:
    return read_chats(file, _add, _join_stream)


def _is_anthropic(message: dict[str, Any]) -> bool:
    if message.get("type") == "message" and "stop_reason" in message:
        return True
    kinds = (str(block.get("type")) for block in dicts(message.get("content")))
    return any(kind.endswith(("tool_use", "tool_result", "thinking")) for kind in kinds)


def _add(run: RunBuilder, message: dict[str, Any]) -> None:
    role, time = message.get("role"), message.get("timestamp")
    last = run.steps[-1] if run.steps and run.steps[-1].source_index == (run.index or 0) - 1 else None
    # Adjacent messages of one role are one turn.
    speaker = last and last.actor
    if role == "assistant" and not message.get("tool_calls"):
        start, is_new_turn = len(run.steps), speaker != run.actor
        if is_new_turn:
            run.turn(time=time, model=as_text(message.get("model")))
        add_reply(run, message.get("content"))
        if is_new_turn and len(run.steps) == start:
            run.empty_reply()
        if usage := message.get("usage"):
            add_usage(run, usage)
    elif role == "user":
        if said := add_results(run, message.get("content"), time=time):
            if speaker != "user":
                run.turn(time=time)
            text, images = content_of(run, said)
            run.user(text, images=images)
    else:
        add_message(run, message)


def _join_stream(text: str) -> dict[str, Any] | None:
    """The response that these server-sent events add up to."""
    response: dict[str, Any] = {}
    blocks: dict[Any, dict[str, Any]] = {}
    pieces: dict[tuple[Any, str], list[str]] = defaultdict(list)
    for event in events_in(text):
        kind, delta = event.get("type"), as_dict(event.get("delta"))
        if kind == "message_start":
            response = as_dict(event.get("message"))
        elif kind == "content_block_start":
            blocks[event.get("index")] = as_dict(event.get("content_block"))
        elif kind == "content_block_delta":
            for name in delta.keys() & _STREAMED_FIELDS:
                pieces[event.get("index"), _STREAMED_FIELDS[name]].append(as_text(delta[name]) or "")
        elif kind == "message_delta":
            usage = as_dict(response.get("usage")) | without(as_dict(event.get("usage")))
            response |= {**delta, "usage": usage}
        elif kind == "error":
            response["stop_reason"] = first_of(as_dict(event.get("error")), "type", "message")
    for (index, name), parts in pieces.items():
        blocks.setdefault(index, {"type": "text"})[name] = "".join(parts)
    return {**response, "role": "assistant", "content": list(blocks.values())} if response else None
