"""Items of OpenAI's Responses API, which Codex and mini-swe-agent also store."""

from typing import Any

from workbench.corpus import Step
from workbench.readers.builder import RunBuilder
from workbench.readers.content import content_of
from workbench.readers.messages import add_message
from workbench.readers.parts import listed_calls
from workbench.readers.values import as_text, dicts, dig, first_of, without

_ARGUMENTS = ("arguments", "input", "action", "actions", "operation")
_OUTPUTS = ("output", "outputs", "results", "result", "tools")
_ENVELOPE = ("type", "id", "call_id", "status", "name", "error", "extra", *_OUTPUTS)


def is_call(item: dict[str, Any]) -> bool:
    return str(item.get("type")).endswith("_call")


def is_output(item: dict[str, Any]) -> bool:
    return str(item.get("type")).endswith(("_call_output", "_call_result", "tool_search_output"))


def is_from_model(item: dict[str, Any]) -> bool:
    return item.get("role") == "assistant" or item.get("type") == "reasoning" or is_call(item)


def continues_turn(run: RunBuilder) -> bool:
    """One reply spans several items. It is over once a result or someone else's message has come."""
    if not run.steps or (last := run.steps[-1]).actor != run.actor:
        return False
    return last.result is None or last.source_index == (run.index or 0) - 1


def add_item(run: RunBuilder, item: dict[str, Any]) -> None:
    """Add any item, starting a turn where one starts."""
    kind = item.get("type")
    if is_output(item):
        add_output(run, item)
    elif is_from_model(item):
        start, is_new_turn = len(run.steps), not continues_turn(run)
        if is_new_turn:
            run.turn()
        add_model_item(run, item)
        if is_new_turn and "role" in item and len(run.steps) == start:
            run.empty_reply()
    elif "role" in item:
        add_message(run, item)
    elif kind in ("mcp_approval_request", "mcp_approval_response", "mcp_list_tools"):
        run.turn()
        run.system(without(item, "id"))
    else:
        run.unknown(f"items of type {kind!r}")


def add_model_item(run: RunBuilder, item: dict[str, Any]) -> Step | None:
    """Add reasoning, a message or a call to the current turn. Encrypted reasoning makes no step."""
    if is_call(item):
        return _add_call(run, item)
    if item.get("type") == "reasoning":
        return run.think(content_of(run, item.get("content") or item.get("summary") or None)[0])
    text, images = content_of(run, item.get("content"))
    step = run.say(text, images=images)
    # Converted chat logs mix both vocabularies.
    for call in listed_calls(run, item):
        run.call(call.tool, call.args, call.call_id)
    return step


def add_output(run: RunBuilder, item: dict[str, Any], *, time: Any = None) -> Step:
    """Give an output item to its call, and return the call."""
    output = first_of(item, *_OUTPUTS)
    failed = item.get("status") == "failed" or None
    if item.get("type") == "shell_call_output" and (commands := dicts(output)):
        failed = any(dig(command, "outcome", "exit_code") != 0 for command in commands)
        output = "".join(as_text(c.get(stream)) or "" for c in commands for stream in ("stdout", "stderr"))
    text, images = content_of(run, output)
    # The local shell alone puts the call's id in "id".
    own_id = item.get("id") if run.call_with(item.get("id")) else None
    call_id = first_of(item, "call_id", "callId") or own_id
    return run.result(text, call_id, is_error=failed, images=images, time=time)


def _add_call(run: RunBuilder, item: dict[str, Any]) -> Step:
    kind = str(item["type"]).removesuffix("_call")
    arguments = first_of(item, *_ARGUMENTS)
    if arguments is None and kind not in ("function", "custom_tool"):
        arguments = without(item, *_ENVELOPE)
    where = first_of(item, "namespace", "server_label")
    # A call that the provider ran holds its own result.
    output = first_of(item, "error", *_OUTPUTS)
    if kind == "image_generation" and isinstance(item.get("result"), str):
        output = [{"type": "image", "data": item["result"]}]
    result, images = content_of(run, output)
    return run.call(
        item.get("name") or kind,
        arguments,
        first_of(item, "call_id", "callId", "id"),
        result=result,
        images=images,
        is_error=bool(item.get("error")) or item.get("status") == "failed" or None,
        meta={"namespace": where} if where else None,
    )
