"""The stored format of what ``wb.export`` writes, by which an export gives back the steps as they were.

An export is plain ATIF or plain chat messages. Its details list, for each step, which part of the plain
record it is and the columns in which it differs from that part. The two ``*_parts`` functions therefore
belong to the stored format, and leave out the guesses that other writers' files call for.
"""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from workbench.corpus import Label, Run, Step
from workbench.readers.values import arguments_text, as_dict, as_text, as_time, dicts, dig

KEY = "workbench"
"""Where the details are, beside the run's columns in ATIF's ``extra`` or a chat's ``metadata``."""
VERSION = 1
SCREENSHOTS = "screenshots"
"""The name of a user message that shows the pictures of the calls before it."""
RUN_COLUMNS = tuple(
    field.name for field in fields(Run) if field.name not in ("format", "source", "meta", "steps")
)
STEP_COLUMNS = tuple(field.name for field in fields(Step) if field.name != "step")
LABEL_COLUMNS = tuple(field.name for field in fields(Label) if field.name not in ("label_id", "run_id"))

Record = dict[str, Any]


def details_in(record: Record) -> Record:
    """Empty for a record that is no export of ours."""
    return as_dict(dig(record, "extra", KEY) or dig(record, "metadata", KEY))


def outline_of(parts: list[Step]) -> str:
    """A letter for the kind of each part."""
    return "".join("c" if part.kind == "tool" else part.kind[0] for part in parts)


def atif_parts(document: Record) -> list[Step]:
    """The thoughts, messages and calls of a trajectory, then those of each embedded one."""
    parts = []
    for entry in dicts(document.get("steps")):
        source, metrics = entry.get("source"), as_dict(entry.get("metrics"))
        actor = source if source in ("user", "system") else as_text(dig(document, "agent", "name"))
        calls = {
            call["tool_call_id"]: _call(call["tool_call_id"], call["function_name"], call["arguments"])
            for call in dicts(entry.get("tool_calls"))
        }
        own = _said(source, entry.get("reasoning_content"), entry.get("message"), list(calls.values()))
        for result in dicts(dig(entry, "observation", "results")):
            step = calls.get(result.get("source_call_id"), own[-1])
            step.result, step.images = _content(result.get("content"))
            step.is_error, step.duration_s = (
                dig(result, "extra", "is_error"),
                dig(result, "extra", "duration_s"),
            )
        for step in own:
            step.actor, step.model = actor, entry.get("model_name")
            step.started_at = as_time(entry.get("timestamp"))
        own[0].input_tokens, own[0].output_tokens = (
            metrics.get("prompt_tokens"),
            metrics.get("completion_tokens"),
        )
        own[0].cost_usd = metrics.get("cost_usd")
        parts += own
    return parts + [
        part for child in dicts(document.get("subagent_trajectories")) for part in atif_parts(child)
    ]


def picture_sources(document: Record) -> Iterator[Record]:
    """The ``source`` of each picture in a trajectory and in those that it embeds."""
    for entry in dicts(document.get("steps")):
        results = dicts(dig(entry, "observation", "results"))
        for content in (entry.get("message"), *(result.get("content") for result in results)):
            yield from (as_dict(part.get("source")) for part in dicts(content) if part.get("type") == "image")
    for child in dicts(document.get("subagent_trajectories")):
        yield from picture_sources(child)


def chat_parts(messages: list[Any]) -> list[Step]:
    """The thoughts, messages and calls of chat-completions messages."""
    parts: list[Step] = []
    calls: dict[str, Step] = {}
    for message in dicts(messages):
        role = message.get("role")
        if role == "tool" and message.get("tool_call_id") in calls:
            calls[message["tool_call_id"]].result = _content(message.get("content"))[0]
        elif role == "user" and message.get("name") == SCREENSHOTS and parts:
            parts[-1].images = _content(message.get("content"))[1]
        else:
            calls = {
                call["id"]: _call(call["id"], call["function"]["name"], call["function"]["arguments"])
                for call in dicts(message.get("tool_calls"))
            }
            own = _said(role, message.get("reasoning_content"), message.get("content"), list(calls.values()))
            for step in own:
                step.actor = role if role in ("user", "system") else message.get("name", "agent")
            parts += own
    return parts


def _call(call_id: str, tool: str, arguments: Any) -> Step:
    return Step(kind="tool", call_id=call_id, tool=tool, args=arguments_text(arguments))


def _said(role: Any, thought: Any, content: Any, calls: list[Step]) -> list[Step]:
    text, images = _content(content)
    steps = [Step(kind="thought", text=as_text(thought))] if thought else []
    if text or images or not (steps or calls):
        steps.append(
            Step(kind=role if role in ("user", "system") else "message", text=text or None, images=images)
        )
    return steps + calls


def _content(content: Any) -> tuple[str | None, list[str] | None]:
    if not isinstance(content, list):
        return as_text(content), None
    texts = [part["text"] for part in dicts(content) if "text" in part]
    images = [dig(part, "source", "path") or dig(part, "image_url", "url") for part in content]
    return "\n".join(texts) if texts else None, list(filter(None, images)) or None
