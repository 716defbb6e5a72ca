"""The messages that OpenTelemetry spans hold: as JSON text, as numbered keys, or as events."""

from typing import Any

from workbench.readers.spans.payloads import prompt_in, reply_in, with_system
from workbench.readers.values import as_dict, as_list, decoded, dicts, dig, first_of

MESSAGE_KEYS = (
    "gen_ai.input.messages",
    "gen_ai.output.messages",
    "gen_ai.system_instructions",
    "gen_ai.prompt.",
    "gen_ai.completion.",
    "gen_ai.tool.definitions",
    "llm.input_messages.",
    "llm.output_messages.",
    "llm.prompts",
    "mlflow.chat.",
    "llm.tools.",
    "llm.request.functions.",
    "gcp.vertex.agent.llm_re",
    "ai.prompt.",
    "ai.response.text",
    "ai.response.toolCalls",
    "ai.response.object",
    "pydantic_ai.all_messages",
    "all_messages_events",
    "events",
)
"""The starts of the keys that hold, or repeat, messages and tool definitions."""

_Events = list[tuple[str, dict[str, Any]]]
_EVENT_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_BLOCK_KEYS = {"type", "text", "toolUse", "toolResult", "reasoningContent"}


def prompt_of(attributes: dict[str, Any], events: _Events) -> list[Any]:
    entries = _numbered(attributes, "llm.input_messages.")
    numbered = list(map(_openinference, entries))
    if numbered and "llm.input_messages.0.message.role" not in attributes:
        # A span that is over its limit of attributes loses the oldest, such as the role of a text.
        is_cut = not dig(entries[0], "message", "role") and dig(entries[-1], "message", "role")
        numbered = numbered[1:] if is_cut else numbered
        numbered = prompt_in(as_dict(decoded(attributes.get("input.value")))) or numbered
    messages = (
        prompt_in(first_of(attributes, "gen_ai.input.messages", "ai.prompt.messages"))
        or numbered
        or [_with_blocks(entry) for entry in _numbered(attributes, "gen_ai.prompt.")]
        or [_event_message(_EVENT_ROLES[name], values) for name, values in events if name in _EVENT_ROLES]
        or prompt_in(attributes.get("gcp.vertex.agent.llm_request"))
        or prompt_in(attributes.get("llm.prompts"))
    )
    return with_system(decoded(attributes.get("gen_ai.system_instructions")), messages) if messages else []


def reply_of(attributes: dict[str, Any], events: _Events) -> list[Any]:
    completions = _numbered(attributes, "gen_ai.completion.")
    choices = [values for name, values in events if name == "gen_ai.choice"]
    return (
        reply_in(attributes.get("gen_ai.output.messages"))
        or [_openinference(entry) for entry in _numbered(attributes, "llm.output_messages.")]
        or [_with_blocks({"role": "assistant"} | entry) for entry in completions]
        or [_event_message("assistant", values) for values in choices[:1]]
        or reply_in(attributes.get("gcp.vertex.agent.llm_response"))
        or _vercel_reply(attributes)
        or _any_agent_calls(attributes)
    )


def tools_of(attributes: dict[str, Any]) -> list[Any]:
    listed = as_list(
        decoded(first_of(attributes, "gen_ai.tool.definitions", "ai.prompt.tools", "mlflow.chat.tools"))
    )
    schemas = [dig(entry, "tool", "json_schema") for entry in _numbered(attributes, "llm.tools.")]
    return [decoded(tool) for tool in listed or schemas or _numbered(attributes, "llm.request.functions.")]


def _numbered(attributes: dict[str, Any], prefix: str) -> list[dict[str, Any]]:
    """The list of objects that keys such as ``prefix.10.role`` spell out."""
    root: dict[str, Any] = {}
    for key, value in attributes.items():
        if key.startswith(prefix):
            *path, last = key[len(prefix) :].split(".")
            node = root
            for name in path:
                if not isinstance(node.get(name), dict):
                    node[name] = {}
                node = node[name]
            node[last] = value
    return dicts(_with_lists({key: value for key, value in root.items() if key.isdecimal()}))


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict) or not node:
        return node
    if all(key.isdecimal() for key in node):
        return [_with_lists(node[key]) for key in sorted(node, key=int)]
    return {key: _with_lists(value) for key, value in node.items()}


def _openinference(entry: dict[str, Any]) -> dict[str, Any]:
    message = dict(as_dict(entry.get("message")))
    contents, listed = dicts(message.get("contents")), dicts(message.get("tool_calls"))
    # A call among the contents only marks the place of one that is listed.
    placed = [block for block in contents if "tool_call" in block]
    blocks = [as_dict(block.get("message_content")) or block for block in contents if block not in placed]
    for block in blocks:
        if isinstance(block.get("image"), dict):
            block["image"] = dig(block, "image", "image", "url")
    if blocks:
        message["content"] = blocks
    message["tool_calls"] = [call.get("tool_call") for call in listed or placed]
    if name := message.get("function_call_name"):
        message["function_call"] = {"name": name, "arguments": message.get("function_call_arguments_json")}
    if message.get("tool_call_id"):
        # Anthropic sends results as the user.
        message["role"] = "tool"
    return {"role": "assistant"} | message


def _with_blocks(message: dict[str, Any]) -> dict[str, Any]:
    """Content blocks are written as JSON text, since an attribute cannot hold objects."""
    blocks = decoded(message.get("content"))
    if isinstance(blocks, list) and blocks and all(_BLOCK_KEYS & as_dict(block).keys() for block in blocks):
        return message | {"content": blocks}
    return message


def _event_message(role: str, values: dict[str, Any]) -> dict[str, Any]:
    body = as_dict(decoded(values.get("gen_ai.event.content"))) or values
    if "message" in body:
        message = as_dict(decoded(body["message"]))
        is_message = bool({"role", "content", "tool_calls"} & message.keys())
        body = message if is_message else {"content": body["message"]}
    answers = {"tool_call_id": body.get("id")} if role == "tool" else {}
    return _with_blocks({"role": role} | answers | body)


def _vercel_reply(attributes: dict[str, Any]) -> list[Any]:
    text, calls = (
        first_of(attributes, "ai.response.text", "ai.response.object"),
        attributes.get("ai.response.toolCalls"),
    )
    return [{"role": "assistant", "content": text, "tool_calls": calls}] if text or calls else []


def _any_agent_calls(attributes: dict[str, Any]) -> list[Any]:
    asked = [call for call in dicts(decoded(attributes.get("gen_ai.output"))) if "tool.name" in call]
    calls = [{"name": call["tool.name"], "arguments": call.get("tool.args")} for call in asked]
    return [{"role": "assistant", "tool_calls": calls}] if calls else []
