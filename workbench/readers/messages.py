"""Adding a message of any vocabulary to a run."""

from collections.abc import Iterable
from typing import Any

from workbench.corpus import Step
from workbench.readers.builder import RunBuilder, note
from workbench.readers.dialects import Message, rewritten
from workbench.readers.failures import presume_success
from workbench.readers.parts import ROLES, Part, listed_calls, parts_of, role_of
from workbench.readers.usage import add_usage
from workbench.readers.values import as_dict, as_list, as_text, decoded, dicts, dig, first_at, first_of

_SCHEMA = ("parameters", "input_schema", "inputSchema.json", "inputSchema", "parameters_json_schema")
_PLAIN_ROLES = ("assistant", "user", "system")
_PLAIN_KEYS = {"role", "content", "tool_calls", "function_call", "index"}
_PLAIN_RESULT_KEYS = {"role", "content", "tool_call_id", "name", "index"}
# Dotted paths to what a message says of its model call.
_TIME = ("timestamp", "created_at", "createdAt", "ts", "time.created")
_MODEL = (
    *("model", "model_name", "modelVersion", "model_version", "modelID", "modelInfo.modelId"),
    *("response_metadata.model_name", "response_metadata.model"),
)
_USAGE = (
    *("usage", "usage_metadata", "usageMetadata", "models_usage", "token_usage", "tokens", "metrics.tokens"),
    *("response_metadata.token_usage", "response_metadata.usage", "metadata.usage"),
)
_STOP_REASON = (
    *("finish_reason", "finishReason", "stopReason", "finish"),
    *("response_metadata.finish_reason", "response_metadata.stop_reason"),
)
_FAILURE = ("errorMessage", "error_message", "errorCode", "error_code", "error.data.message", "error.name")


def add_messages(run: RunBuilder, messages: Iterable[Any]) -> None:
    """Add a whole list of messages, numbered from 0."""
    for run.index, message in enumerate(messages):
        add_logged_message(run, message)


def add_logged_message(run: RunBuilder, message: Any) -> None:
    """Add a message with what it records of its model call: usage, cost, and how the call ended."""
    start = len(run.steps)
    add_message(run, message)
    message = rewritten(as_dict(message))
    if ROLES.get(role_of(message), "message") not in ("message", "thought"):
        return
    step = run.step_at(start)
    add_usage(run, first_at(message, *_USAGE), cost=first_at(message, "cost", "metrics.cost"), step=step)
    run.last_stop_reason = as_text(first_at(message, *_STOP_REASON)) or run.last_stop_reason
    if failure := first_at(message, *_FAILURE):
        run.turn(time=first_at(message, *_TIME))
        run.system(failure, is_error=True)


def add_message(run: RunBuilder, message: Any, *, time: Any = None, model: str | None = None) -> Step | None:
    """Add one message as a turn. For a result, return the call that it answers."""
    if not isinstance(message, dict):
        run.unknown("messages that are not objects")
        return None
    get = message.get
    role, content = get("role"), get("content")
    if not (time or model) and (content is None or isinstance(content, str)):
        # The short way for most messages.
        if role == "tool" and message.keys() <= _PLAIN_RESULT_KEYS:
            return run.result(content, get("tool_call_id"), tool=get("name"))
        has_calls = get("tool_calls") or get("function_call")
        if role in _PLAIN_ROLES and (content or has_calls) and message.keys() <= _PLAIN_KEYS:
            kind = ROLES[role]
            run.turn()
            if content and not content.isspace():
                run.add(kind, run.actor if kind == "message" else kind, content)
            for call in listed_calls(run, message) if has_calls else ():
                run.call(call.tool, call.args, call.call_id, actor="user" if kind == "user" else run.actor)
            return None
    message = rewritten(message)
    if not first_of(message, "role", "content", "parts", "tool_calls", "call_id"):
        run.unknown(f"records of type {get('type')!r} among the messages" if get("type") else "empty records")
        return None
    time, model = time or first_at(message, *_TIME), model or first_at(message, *_MODEL)
    answered = None
    for piece in _model_calls_in(message):
        answered = _add_parts(run, piece, time, model if isinstance(model, str) else None)
    return answered


def _model_calls_in(message: Message) -> list[Message]:
    """The Vercel AI SDK's pages keep all the replies to one prompt as one message."""
    blocks = as_list(message.get("parts"))
    starts = [0, *(n for n, block in enumerate(blocks) if n and dig(block, "type") == "step-start")]
    if len(starts) == 1:
        return [message]
    return [message | {"parts": blocks[a:b]} for a, b in zip(starts, [*starts[1:], None], strict=True)]


def _add_parts(run: RunBuilder, message: Message, time: Any, model: str | None) -> Step | None:
    kind = ROLES.get(role_of(message))
    if "role" not in message:
        message, kind = message | {"role": "assistant"}, "message"
    speaker = as_text(message.get("name") or (None if kind else message.get("role"))) or run.actor
    actor = "user" if kind == "user" else speaker
    parts, answered, began = parts_of(run, message), None, False
    if kind != "result" and not parts:
        run.turn(time=time, model=model)
        if kind == "message":
            run.empty_reply()
    for part in parts:
        if part.kind == "result":
            # Some logs name the call that a result answers only as the message's own id.
            call_id = part.call_id or (message.get("id") if len(parts) == 1 and kind == "result" else None)
            answered = add_result(run, part, call_id, time)
            continue
        if not (began or _follows_its_thought(run, actor)):
            run.turn(time=time, model=None if kind in ("user", "system") else model)
        began = True
        if part.kind == "call":
            outcome = {"result": part.text, "is_error": part.is_error}
            run.call(part.tool, part.args, part.call_id, actor=actor, **outcome)
        else:
            author = part.kind if part.kind in ("user", "system") else actor
            run.add(part.kind, author, part.text, images=part.images, is_error=part.is_error)
    return answered if kind == "result" else None


def _follows_its_thought(run: RunBuilder, actor: str) -> bool:
    last = run.steps[-1] if run.steps else Step()
    is_adjacent = run.index is not None and last.source_index == run.index - 1
    return last.kind == "thought" and last.actor == actor and is_adjacent


def add_result(run: RunBuilder, part: Part, call_id: Any, time: Any = None) -> Step:
    """Give a result to its call, and return the call."""
    flag = None if part.presumed else part.is_error
    step = run.result(part.text, call_id, is_error=flag, tool=part.tool, images=part.images, time=time)
    note(step, exit_code=part.exit_code)
    if part.presumed:
        presume_success(step)
    return step


def tool_schemas(tools: Any) -> list[dict[str, Any]]:
    """Tool definitions of any vocabulary, in the shape of ``meta["tools"]``."""
    schemas = []
    for entry in dicts(decoded(tools)):
        declared = dicts(first_of(entry, "functionDeclarations", "function_declarations"))
        for tool in declared or [as_dict(first_of(entry, "function", "custom", "toolSpec")) or entry]:
            if name := as_text(tool.get("name") or tool.get("type")):
                described = {"name": name, "description": tool.get("description")}
                schemas.append(described | {"parameters": decoded(first_at(tool, *_SCHEMA))})
    return schemas
