"""Items of OpenAI's Responses API, in any wrapper."""

from collections.abc import Iterator
from typing import Any

from workbench.readers.builder import RunBuilder
from workbench.readers.chats import messages_in, read_chats
from workbench.readers.formats._responses import add_item, is_call, is_output
from workbench.readers.formats._streams import events_in, has_stream
from workbench.readers.log_file import LogFile
from workbench.readers.values import as_dict, dicts

NAME = "openai-responses"
PRIORITY = 20


def detect(file: LogFile) -> bool:
    return has_stream(file, "event: response.") or any(map(_is_responses, messages_in(file)))


def read(file: LogFile) -> Iterator[RunBuilder]:
    return read_chats(file, add_item, _join_stream)


def _is_responses(item: dict[str, Any]) -> bool:
    if item.get("object") == "response":
        return True
    if "role" not in item:
        return is_call(item) or is_output(item) or item.get("type") == "reasoning"
    return any(part.get("type") in ("input_text", "output_text") for part in dicts(item.get("content")))


def _join_stream(text: str) -> dict[str, Any] | None:
    """The stream's last state of the response. If it was cut off, the items that were finished."""
    events = events_in(text)
    response = next((as_dict(event["response"]) for event in reversed(events) if "response" in event), None)
    done = [event.get("item") for event in events if event.get("type") == "response.output_item.done"]
    return response and {**response, "output": response.get("output") or done}
