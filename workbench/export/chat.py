"""Messages as OpenAI's chat completions take them."""

import re
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

from workbench.corpus import Step
from workbench.corpus.tables import to_json
from workbench.export.conversations import Message, arguments_of, pictures_of
from workbench.readers.own_exports import SCREENSHOTS, Record

_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]+")


def chat_messages(messages: Iterable[Message], *, calls_before: int = 0) -> list[Record]:
    """The messages, each call followed by its result. Calls are numbered, since logs repeat or omit ids."""
    numbers = count(calls_before + 1)
    return [written for message in messages for written in _written(message, numbers)]


def count_calls(messages: Iterable[Message]) -> int:
    return sum(len(message.calls) for message in messages)


def _written(message: Message, numbers: Iterator[int]) -> list[Record]:
    said = message.said
    if not message.is_reply:
        # What an environment says unasked reaches a model as a user message, as pictures must.
        is_prompt = said.kind == "system" and said.actor != "environment" and not pictures_of(said)
        return [
            {"role": "system" if is_prompt else "user", "content": _content(said.text, pictures_of(said))}
        ]
    calls = {f"call_{next(numbers)}": call for call in message.calls}
    reply: Record = {"role": "assistant", "content": said.text or (None if calls else "")}
    if (actor := message.head.actor) and actor != "agent":
        reply["name"] = _NOT_IN_A_NAME.sub("_", actor)[:64]
    if message.thought:
        reply["reasoning_content"] = message.thought
    if calls:
        reply["tool_calls"] = [_call(call_id, call) for call_id, call in calls.items()]
    written = [
        reply,
        *({"role": "tool", "tool_call_id": i, "content": c.result or ""} for i, c in calls.items()),
    ]
    if pictures := [picture for call in message.calls for picture in pictures_of(call)]:
        written.append({"role": "user", "name": SCREENSHOTS, "content": _content(None, pictures)})
    return written


def _call(call_id: str, call: Step) -> Record:
    function = {"name": call.tool or "unknown", "arguments": to_json(arguments_of(call))}
    return {"id": call_id, "type": "function", "function": function}


def _content(text: str | None, pictures: list[str]) -> Any:
    if not pictures:
        return text
    parts: list[Record] = [{"type": "text", "text": text}] if text else []
    return parts + [{"type": "image_url", "image_url": {"url": picture}} for picture in pictures]
