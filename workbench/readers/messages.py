"""Chat-completions messages, which many formats hold, and the parts that all chat vocabularies share."""

from collections.abc import Iterable
from typing import Any

from workbench.corpus import Step
from workbench.readers.builder import RunBuilder
from workbench.readers.values import as_count, as_dict, as_text, decoded, dicts, dig, first_of

_TEXT_PARTS = {"text", "input_text", "output_text", "summary_text", "reasoning_text", "refusal", None}
_IMAGE_PARTS = {"image", "image_url", "input_image", "computer_screenshot"}
_PLAIN_KEYS = {"role", "content", "tool_calls", "function_call", "index"}
_PLAIN_RESULT_KEYS = {"role", "content", "tool_call_id", "name", "index"}
_THOUGHT_PARTS = ("thinking", "reasoning")
_ROLES = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "agent": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "tool",
    "ipython": "tool",
    "observation": "tool",
    "environment": "tool",
}


def add_messages(run: RunBuilder, messages: Iterable[Any]) -> None:
    """Add a whole list of chat-completions messages, numbered from 0."""
    for run.index, message in enumerate(messages):
        add_message(run, message)


def add_message(run: RunBuilder, message: Any, *, time: Any = None, model: str | None = None) -> Step | None:
    """Add one chat-completions message as a turn. For a result, return the call that it answers."""
    if not isinstance(message, dict):
        run.unknown("messages that are not objects")
        return None
    get = message.get
    content = get("content")
    if not (time or model) and (content is None or type(content) is str):
        # The short way for most messages.
        if get("role") == "tool" and message.keys() <= _PLAIN_RESULT_KEYS:
            return run.result(content, get("tool_call_id"), tool=get("name"))
        if get("role") in ("assistant", "user") and message.keys() <= _PLAIN_KEYS:
            _add_plain(run, message, content)
            return None
    return _add_any(run, message, time, model)


def _add_any(run: RunBuilder, message: dict[str, Any], time: Any, model: str | None) -> Step | None:
    get = message.get
    content, images = get("content"), None
    role = _ROLES.get(str(get("role")).strip().lower())
    thought = role != "tool" and (get("reasoning_content") or get("reasoning") or get("thinking"))
    time = time or get("timestamp")
    if content is not None and not isinstance(content, str):
        if role == "assistant" and isinstance(content, list):
            thoughts = [part for part in dicts(content) if part.get("type") in _THOUGHT_PARTS]
            thought = thought or [first_of(part, *_THOUGHT_PARTS, "text") or "" for part in thoughts]
            content = [part for part in content if part not in thoughts]
        content, images = content_of(run, content)
    if not (get("role") or content or images or get("tool_calls")):
        run.unknown(f"records of type {get('type')!r} among the messages" if get("type") else "empty records")
        return None
    if role == "tool":
        call_id = get("tool_call_id") or get("id") or dig(get("tool_call_ids"), 0)
        flag = get("is_error")
        return run.result(content, call_id, is_error=flag, tool=get("name"), images=images, time=time)
    run.turn(time=time, model=(model or get("model")) if role == "assistant" else None)
    if role == "system":
        run.system(content, images=images)
    elif role == "user":
        run.user(content, images=images)
        _add_calls(run, message, "user")
    else:
        actor = as_text(get("name") or (None if role else get("role"))) or run.actor
        if thought:
            run.think(content_of(run, thought)[0], actor=actor)
        run.say(content or get("refusal"), images=images, actor=actor)
        _add_calls(run, message, actor)
    return None


def _add_plain(run: RunBuilder, message: dict[str, Any], text: str | None) -> None:
    kind, actor = ("user", "user") if message["role"] == "user" else ("message", run.actor)
    run.turn()
    if text and not text.isspace():
        run.add(kind, actor, text)
    if message.get("tool_calls") or message.get("function_call"):
        _add_calls(run, message, actor)


def content_of(run: RunBuilder, content: Any) -> tuple[str | None, list[str] | None]:
    """The text and the inline images of a string or of content parts, in any chat vocabulary.

    A part of another type stays in the text, as JSON if it is short and else by name.
    """
    if isinstance(content, dict) and str(content.get("type")) in _TEXT_PARTS | _IMAGE_PARTS:
        content = [content]
    if not isinstance(content, list) or not all(map(_is_part, content)):
        return as_text(content), None
    texts, images = [], []
    for part in content:
        kind = None if isinstance(part, str) else part.get("type")
        if kind in _TEXT_PARTS:
            texts.append(part if isinstance(part, str) else as_text(first_of(part, "text", "refusal")) or "")
        elif kind in _IMAGE_PARTS:
            address = _image_address(part)
            if address.startswith("data:image/"):
                images.append(address)
            else:
                texts.append(f"[image: {address[:500]}]" if address else "[image]")
        elif len(whole := as_text(part) or "") <= 2000:
            texts.append(whole)
        else:
            texts.append(f"[{kind}]")
            run.unknown(f"large content parts of type {kind!r}")
    return "\n".join(filter(None, texts)), images or None


def add_usage(run: RunBuilder, usage: Any, *, cost: Any = None, step: Step | None = None) -> None:
    """Count a ``usage`` object of chat completions, Responses or Anthropic."""
    usage = as_dict(usage)
    tokens = as_count(usage.get("prompt_tokens"))
    details = first_of(usage, "prompt_tokens_details", "input_tokens_details")
    cached = as_count(dig(details, "cached_tokens")) or as_count(usage.get("cache_read_input_tokens"))
    if tokens is None and (tokens := as_count(usage.get("input_tokens"))) is not None:
        # Anthropic alone leaves the cache out of the input.
        tokens += as_count(usage.get("cache_read_input_tokens")) or 0
        tokens += as_count(usage.get("cache_creation_input_tokens")) or 0
    output = first_of(usage, "completion_tokens", "output_tokens")
    cost = cost or usage.get("cost") or None
    if tokens or output:
        run.usage(tokens, output, cached or (None if tokens is None else 0), cost, step=step)
    elif cost:
        run.usage(cost_usd=cost, step=step)


def tool_schemas(tools: Any) -> list[dict[str, Any]]:
    """Tool definitions of any chat vocabulary, in the shape of ``meta["tools"]``."""
    schemas = []
    for entry in dicts(decoded(tools)):
        tool = as_dict(entry.get("function") or entry.get("custom")) or entry
        if name := as_text(tool.get("name") or tool.get("type")):
            parameters = first_of(tool, "parameters", "input_schema", "inputSchema", "parameters_json_schema")
            schemas.append(
                {"name": name, "description": tool.get("description"), "parameters": decoded(parameters)}
            )
    return schemas


def _add_calls(run: RunBuilder, message: dict[str, Any], actor: str) -> None:
    calls = message.get("tool_calls") or message.get("function_call")
    if not calls:
        return
    calls = decoded(calls)
    for call in calls if isinstance(calls, list) else [calls]:
        if not isinstance(call, dict) and not isinstance(call := decoded(call), dict):
            run.unknown("tool calls that are not objects")
            continue
        body = call.get("function") or call.get("custom") or call
        if not isinstance(body, dict):
            body = {**call, "name": body}
        arguments = body.get("arguments")
        if arguments is None:
            arguments = first_of(body, "args", "input", "parameters")
        run.call(body.get("name"), arguments, call.get("id"), actor=actor)


def _is_part(part: Any) -> bool:
    """A list of anything else is a tool's own data, and stays JSON."""
    if not isinstance(part, dict):
        return isinstance(part, str)
    kind = part.get("type")
    if kind is None or kind == "text":
        return "text" in part
    return isinstance(kind, str)


def _image_address(part: dict[str, Any]) -> str:
    source = as_dict(part.get("source")) or part
    if isinstance(data := source.get("data"), str):
        return f"data:{first_of(source, 'media_type', 'mimeType', 'mime_type') or 'image/png'};base64,{data}"
    address = first_of(source, "image_url", "url", "image", "path")
    return as_text(address.get("url") if isinstance(address, dict) else address) or ""
