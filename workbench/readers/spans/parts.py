"""Messages as comparable parts.

One trace can hold the same message in several vocabularies: chat completions, Responses, Anthropic, Gemini,
Bedrock, LangChain, the Vercel AI SDK, Inspect and OpenTelemetry's own. Parts are equal across them.
"""

from dataclasses import dataclass
from typing import Any, Literal

from workbench.readers.builder import RunBuilder
from workbench.readers.messages import content_of
from workbench.readers.values import as_dict, as_list, as_text, decoded, dicts, dig, first_of

Kind = Literal["system", "user", "message", "thought", "call", "result"]

_KINDS: dict[str, Kind] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "tool": "result",
    "function": "result",
    "tool-response": "result",
}
_CALL_KEYS = ("function_call", "functionCall", "toolUse")
_RESULT_KEYS = ("function_response", "functionResponse", "toolResult")
_CALL_ENDINGS = ("_call", "tool-call", "tool_use")
_RESULT_ENDINGS = ("_call_output", "_call_response", "tool_result", "tool-result")
_CALL_IDS = ("call_id", "tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "id")


@dataclass(slots=True, eq=False)
class Part:
    """What becomes one step. For a call, ``text`` is its result."""

    kind: Kind
    text: str | None = None
    images: list[str] | None = None
    tool: str | None = None
    args: Any = None
    call_id: str | None = None
    is_error: bool | None = None
    position: int = 0
    """The place of its message among those it came with."""


def parts_of(run: RunBuilder, message: Any, position: int = 0) -> list[Part]:
    """A message's thoughts, text, calls and results, in order."""
    parts = _parts(run, message) if isinstance(message, dict) else _text(run, "message", message)
    for part in parts:
        part.position = position
    return parts


def _parts(run: RunBuilder, message: dict[str, Any]) -> list[Part]:
    role = _role(message)
    if "content" not in message and "role" not in message:
        if (item := _block(run, message)) is not None:
            return item
        # LangChain's two serialised forms.
        message = as_dict(message.get("kwargs") or message.get("data")) or message
    kind = _KINDS.get(role, "message")
    content = first_of(message, "content", "parts", "blocks", "text", "completion", "refusal")
    # smolagents restates each call as text, and Langfuse lists tool definitions as tool messages.
    if role == "tool-call" or (kind == "result" and dig(content, "type") == "function"):
        return []
    if kind != "user" and (calls := _calls_as_content(content)):
        return calls
    if role == "reasoning":
        return _block(run, message) or []
    extra = as_dict(message.get("additional_kwargs"))
    thought = first_of(extra | message, "reasoning_content", "reasoning", "thinking")
    parts = _text(run, "thought", thought) if isinstance(thought, str) else []
    if kind == "result" and not any(map(_result_in, dicts(content))):
        fields = extra | message
        return [_result(run, fields, content, fields.get("tool_call_id"))]
    return _with_listed_calls(parts + _content(run, kind, content), message, extra)


def _role(message: dict[str, Any]) -> str:
    if message.get("type") == "constructor":
        role = dig(message, "kwargs", "role") or str(dig(message, "id", -1)).partition("Message")[0]
    else:
        role = message.get("role") or message.get("type") or "user"
    return str(role).lower().removeprefix("messagerole.").replace("_", "-")


def _calls_as_content(content: Any) -> list[Part]:
    """Koog, and Langfuse for the Vercel AI SDK, record a reply's calls as its whole text."""
    listed = as_list(decoded(content))
    keys = [as_dict(call).keys() for call in listed]
    is_calls = all(
        {"id", "function"} <= names or ({"toolCallId", "toolName"} <= names and "type" not in names)
        for names in keys
    )
    return [_call(call) for call in listed] if is_calls else []


def _with_listed_calls(parts: list[Part], message: dict[str, Any], extra: dict[str, Any]) -> list[Part]:
    listed = dicts(decoded(first_of(message, "tool_calls", "toolCalls")))
    listed += dicts(message.get("invalid_tool_calls"))
    listed = listed or dicts(extra.get("tool_calls")) or dicts([(extra | message).get("function_call")])
    calls = [_call(call) for call in listed]
    # LangChain lists again the calls that are also content blocks.
    ids = {call.call_id for call in calls}
    return [part for part in parts if part.kind != "call" or part.call_id not in ids] + calls


def _content(run: RunBuilder, kind: Kind, content: Any) -> list[Part]:
    if not isinstance(content, list):
        return _text(run, kind, content)
    parts: list[Part] = []
    prose: list[Any] = []
    for block in content:
        if isinstance(block, dict) and (special := _block(run, block)) is not None:
            parts += _text(run, kind, prose) + special
            prose = []
        else:
            prose.append(_plain(block))
    return parts + _text(run, kind, prose)


def _plain(block: Any) -> Any:
    """A text or image block, spelled as ``content_of`` knows it."""
    if not isinstance(block, dict):
        return block
    if block.get("type") == "text" and "content" in block:
        return as_text(block["content"]) or ""
    inline = block if block.get("type") == "blob" else first_of(block, "inline_data", "inlineData")
    if isinstance(inline, dict) and str(first_of(inline, "mime_type", "mimeType")).startswith("image/"):
        return {**inline, "type": "image", "data": first_of(inline, "data", "content")}
    return block


def _block(run: RunBuilder, block: dict[str, Any]) -> list[Part] | None:
    """The parts of a call, result or thought. None for any other block."""
    kind = str(block.get("type"))
    if isinstance(call := first_of(block, *_CALL_KEYS), dict):
        return [_call(call)]
    if kind.endswith(_CALL_ENDINGS):
        asked = _call(block)
        if (outcome := first_of(block, "result", "output", "error")) is not None:
            # The provider ran this tool itself.
            asked.text, asked.is_error = as_text(outcome), bool(block.get("error"))
        return [asked]
    if result := _result_in(block):
        payload = first_of(result, "response", "result", "output", "content")
        return [_result(run, result, payload, first_of(result, *_CALL_IDS))]
    if kind in ("thinking", "reasoning", "redacted_thinking") or block.get("thought") is True:
        readable = () if block.get("redacted") else ("thinking", "reasoning", "text", "content")
        thought = next(filter(None, map(block.get, (*readable, "summary"))), None)
        is_summary_as_json = dig(decoded(thought), 0, "type") == "summary_text"
        return _text(run, "thought", decoded(thought) if is_summary_as_json else thought)
    if "reasoningContent" in block:
        return _text(run, "thought", dig(block, "reasoningContent", "reasoningText", "text"))
    return None


def _result_in(block: dict[str, Any]) -> dict[str, Any]:
    is_result = str(block.get("type")).endswith(_RESULT_ENDINGS)
    return block if is_result else as_dict(first_of(block, *_RESULT_KEYS))


def _call(call: dict[str, Any]) -> Part:
    function = call.get("function")
    body = as_dict(function) or call
    name = first_of(body, "name", "toolName", "function") or str(call.get("type") or "tool").removesuffix(
        "_call"
    )
    args = first_of(body, "arguments", "args", "input", "action")
    return Part("call", tool=as_text(name), args=decoded(args), call_id=as_text(first_of(call, *_CALL_IDS)))


def _result(run: RunBuilder, record: dict[str, Any], payload: Any, call_id: Any) -> Part:
    failed = first_of(record, "is_error", "isError")
    if isinstance(payload, dict) and payload.keys() == {"type", "value"}:
        failed, payload = str(payload["type"]).startswith("error"), payload["value"]
    if record.get("status") in ("error", "success"):
        failed = record["status"] == "error"
    text, images = content_of(run, [*map(_plain, payload)] if isinstance(payload, list) else payload)
    if error := record.get("error"):
        failed, text = True, joined(text, as_text(dig(error, "message") or error))
    tool = as_text(first_of(record, "name", "toolName", "function"))
    flag = None if failed is None else bool(failed)
    return Part("result", text or "", images, tool, call_id=as_text(call_id), is_error=flag)


def joined(result: str | None, error: str | None) -> str | None:
    """A result and an error message as one text, saying neither twice."""
    if not error or (result and error in result):
        return result
    return f"{result}\n{error}" if result and result not in error else error


def _text(run: RunBuilder, kind: Kind, content: Any) -> list[Part]:
    if not content:
        return []
    text, images = content_of(run, content)
    return [Part(kind, text, images)] if images or (text and not text.isspace()) else []
