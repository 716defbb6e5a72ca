"""The one vocabulary of messages: any message becomes parts, which are equal across producers.

Chats, spans and tables all read through it. ``dialects`` opens a framework's envelope; the tables here name
the roles and the blocks of content.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from workbench.readers.builder import RunBuilder
from workbench.readers.content import content_of, spoken_content
from workbench.readers.dialects import Message, rewritten
from workbench.readers.values import (
    as_count,
    as_dict,
    as_flag,
    as_list,
    as_text,
    decoded,
    dicts,
    dig,
    first_of,
    without,
)

Kind = Literal["system", "user", "message", "thought", "call", "result"]
Block = dict[str, Any]

ROLES: dict[str, Kind] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "agent", "model"), "message"),
    **dict.fromkeys(("tool", "function", "ipython", "observation", "environment"), "result"),
    **dict.fromkeys(("tool-response", "toolresult"), "result"),
    "reasoning": "thought",
}
"""Any other role is the name of an agent."""

_CALL_IDS = ("call_id", "tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "callId", "callID", "id")
_TOOL_NAMES = ("name", "toolName", "tool_name", "function", "tool")
_ARGUMENTS = ("arguments", "args", "input", "parameters", "action")
_THOUGHTS = ("reasoning_content", "reasoning", "thinking")
_FAILED = ("error", "failed", "retried", "denied", "interrupted", "output-error", "output-denied")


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
    presumed: bool = False
    """``is_error`` is False only because the tool raised nothing, so its text may still tell of a failure."""
    exit_code: int | None = None
    position: int = 0
    """The place of its message among those it came with."""


def role_of(message: Message) -> str:
    role = message.get("role") or message.get("type") or "user"
    return str(role).strip().lower().removeprefix("messagerole.").replace("_", "-")


def parts_of(run: RunBuilder, message: Any) -> list[Part]:
    """A message's thoughts, text, calls and results, in order."""
    if not isinstance(message, dict):
        return _text(run, "message", message)
    message = rewritten(message)
    if "content" not in message and "role" not in message and (item := _block(run, message)) is not None:
        return item
    kind = ROLES.get(role_of(message), "message")
    content = first_of(message, "content", "parts", "blocks", "text", "completion", "refusal")
    if kind == "thought":
        return _thought(run, message)
    extra = as_dict(message.get("additional_kwargs"))
    if kind == "result" and not any(_reader_of(block) in _RESULT_READERS for block in dicts(content)):
        return [_result(run, without(extra | message, "id"), content)]
    thought = first_of(extra, *_THOUGHTS)
    thought = first_of(message, *_THOUGHTS) or (thought if isinstance(thought, str) else None)
    parts = _text(run, "thought", thought) + _content(run, kind, content)
    calls = listed_calls(run, message)
    # LangChain lists again the calls that are also content blocks.
    ids = {call.call_id for call in calls}
    return [part for part in parts if part.kind != "call" or part.call_id not in ids] + calls


def holds_calls(content: Any) -> bool:
    """Whether content has a block that is more than text or a picture."""
    return any(map(_reader_of, dicts(content)))


def joined(result: str | None, error: str | None) -> str | None:
    """A result and an error message as one text, saying neither twice."""
    if not error or (result and error in result):
        return result
    return f"{result}\n{error}" if result and result not in error else error


def listed_calls(run: RunBuilder, message: Message) -> list[Part]:
    """The calls that a message lists beside its content."""
    given = decoded(first_of(message, "tool_calls", "toolCalls"))
    listed = [*(given if isinstance(given, list) else [given]), *dicts(message.get("invalid_tool_calls"))]
    if not any(listed):
        extra = as_dict(message.get("additional_kwargs"))
        listed = as_list(extra.get("tool_calls")) or [
            message.get("function_call") or extra.get("function_call")
        ]
    calls = []
    for call in map(decoded, filter(None, listed)):
        if isinstance(call, dict):
            calls.append(_request(call))
        else:
            run.unknown("tool calls that are not objects")
    # Older pages of the Vercel AI SDK list calls beside the text, and newer ones among the parts.
    if "toolInvocations" in message and "parts" not in message:
        calls += [part for call in dicts(message["toolInvocations"]) for part in _call_with_state(run, call)]
    return calls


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
            prose.append(block)
    return parts + _text(run, kind, prose)


def _text(run: RunBuilder, kind: Kind, content: Any) -> list[Part]:
    if not content:
        return []
    text, images = spoken_content(run, content)
    return [Part(kind, text, images)] if images or (text and not text.isspace()) else []


def _request(call: Block) -> Part:
    body = as_dict(call.get("function") or call.get("custom")) or call
    name = first_of(body, *_TOOL_NAMES)
    if not name:
        kind = str(call.get("type"))
        name = kind.removesuffix("_call") if kind.endswith("_call") else None
    for key in _ARGUMENTS:
        if (args := body.get(key)) is not None:
            break
    return Part("call", tool=as_text(name), args=decoded(args), call_id=as_text(first_of(call, *_CALL_IDS)))


def _result(run: RunBuilder, record: Block, payload: Any) -> Part:
    flag, code = as_flag(first_of(record, "is_error", "isError")), as_count(record.get("exit_code"))
    status = first_of(record, "status", "outcome")
    if isinstance(payload, dict) and payload.keys() - {"providerOptions"} == {"type", "value"}:
        status, payload = "error" if str(payload["type"]).startswith("error") else "success", payload["value"]
    elif dig(payload, "type") == "execution-denied":
        status = "denied"
    text, images = content_of(run, payload)
    if (error := record.get("error")) and error is not True and (isinstance(error, dict) or not text):
        text = joined(text, as_text(dig(error, "message") or error))
    if error or code or status in _FAILED:
        flag = True
    part = Part("result", text or "", images, as_text(first_of(record, *_TOOL_NAMES)), exit_code=code)
    part.call_id = as_text(first_of(record, *_CALL_IDS) or dig(record, "tool_call_ids", 0))
    part.presumed = flag is None and code is None and status == "success"
    part.is_error = False if flag is None and (part.presumed or code == 0) else flag
    return part


# Blocks of content. Each function gives the parts of one shape.


def _call(_: RunBuilder, block: Block) -> list[Part]:
    asked = _request(block)
    if (outcome := first_of(block, "result", "output", "error")) is not None:
        # The provider ran this tool itself.
        asked.text, asked.is_error = as_text(outcome), bool(block.get("error"))
    return [asked]


def _call_with_state(run: RunBuilder, block: Block) -> list[Part]:
    """A call that is updated in place when it ends, as in opencode and on the Vercel AI SDK's pages."""
    state = block.get("state")
    fields = {"name": str(block.get("type")).removeprefix("tool-")} if "toolCallId" in block else {}
    fields = ({} if "toolName" in block else fields) | block | (as_dict(state) or {"status": state})
    asked, payload = _request(fields), first_of(fields, "output", "result", "errorText")
    if payload is None and fields.get("status") not in (*_FAILED, "completed", "output-available"):
        return [asked]
    code = dig(fields, "metadata", "exit")
    status = "error" if fields.get("status") in _FAILED else "success"
    return [asked, _result(run, fields | {"status": status, "exit_code": code}, payload)]


def _returned(run: RunBuilder, block: Block) -> list[Part]:
    return [_result(run, block, first_of(block, "response", "result", "output", "content"))]


def _raised(run: RunBuilder, block: Block) -> list[Part]:
    """A failed call or, without a tool, the harness's complaint about a reply."""
    # Pydantic AI lists the faults of a validation as objects with a type, which are no blocks.
    part = _result(run, block | {"is_error": True}, as_text(block.get("content")))
    if part.tool is None:
        part.kind = "system"
    return [part]


def _function_response(run: RunBuilder, block: Block) -> list[Part]:
    """Gemini's results are objects, and its libraries put any other value under one of these keys."""
    response = block.get("response")
    if isinstance(response, dict) and len(response) == 1:
        ((key, value),) = response.items()
        if key in ("result", "output") or (key == "error" and value):
            return [_result(run, block | {"status": "error" if key == "error" else "success"}, value)]
    return _returned(run, block)


def _code(_: RunBuilder, block: Block) -> list[Part]:
    return [Part("call", tool="code_execution", args={"code": block.get("code")})]


def _code_result(run: RunBuilder, block: Block) -> list[Part]:
    return _returned(run, block | {"is_error": block.get("outcome") != "OUTCOME_OK"})


def _thought(run: RunBuilder, block: Block) -> list[Part]:
    block = as_dict(block.get("reasoningText")) or block
    readable = () if block.get("redacted") else ("thinking", "reasoning", "text", "content")
    thought = next(filter(None, map(block.get, (*readable, "summary"))), None)
    is_summary_as_json = dig(decoded(thought), 0, "type") == "summary_text"
    return _text(run, "thought", decoded(thought) if is_summary_as_json else thought)


def _system(run: RunBuilder, block: Block) -> list[Part]:
    return _text(run, "system", first_of(block, "content", "text"))


def _user(run: RunBuilder, block: Block) -> list[Part]:
    return _text(run, "user", block.get("content"))


def _nothing(_: RunBuilder, __: Block) -> list[Part]:
    return []


_BlockReader = Callable[[RunBuilder, Block], list[Part]]
_RESULT_READERS = (_returned, _raised, _function_response, _nothing)
_BY_TYPE: dict[str, _BlockReader] = {
    **dict.fromkeys(("thinking", "reasoning", "redacted_thinking"), _thought),
    **dict.fromkeys(("tool-error", "retry-prompt", "retry-feedback"), _raised),
    **dict.fromkeys(("system-prompt", "instruction", "compaction"), _system),
    **dict.fromkeys(("step-start", "step-finish", "snapshot", "cache-point"), _nothing),
    **dict.fromkeys(("tool-approval-request", "tool-approval-response"), _nothing),
    "user-prompt": _user,
    "toolCall": _call,
}
_BY_ENDING: dict[tuple[str, ...], _BlockReader] = {
    ("_call", "tool-call", "tool_use"): _call,
    ("_call_output", "_call_response", "_call_result"): _returned,
    ("tool_result", "tool-result", "tool-return"): _returned,
}
_BY_KEY: dict[str, _BlockReader] = {
    **dict.fromkeys(("function_call", "functionCall", "toolUse"), _call),
    **dict.fromkeys(("function_response", "functionResponse"), _function_response),
    **dict.fromkeys(("executable_code", "executableCode"), _code),
    **dict.fromkeys(("code_execution_result", "codeExecutionResult"), _code_result),
    "toolResult": _returned,
    "toolInvocation": _call_with_state,
    "reasoningContent": _thought,
    "cachePoint": _nothing,
}
"""For blocks that hold one object under a key that says what it is."""


def _key_of(block: Block) -> str | None:
    return next((key for key in block if key in _BY_KEY and isinstance(block[key], dict)), None)


def _reader_of(block: Block) -> _BlockReader | None:
    if key := _key_of(block):
        return _BY_KEY[key]
    if "state" in block and ("toolCallId" in block or "callID" in block):
        return _call_with_state
    if block.get("thought") is True:
        return _thought
    if block.get("synthetic") is True:
        return _system
    return _reader_of_type(str(block.get("type") or block.get("part_kind")))


@lru_cache(maxsize=256)
def _reader_of_type(kind: str) -> _BlockReader | None:
    by_ending = (read for endings, read in _BY_ENDING.items() if kind.endswith(endings))
    return _BY_TYPE.get(kind) or next(by_ending, None)


def _block(run: RunBuilder, block: Block) -> list[Part] | None:
    """The parts of a block. None for text, a picture, or a block of an unknown type."""
    read = _reader_of(block)
    return read(run, block[key] if (key := _key_of(block)) else block) if read else None
