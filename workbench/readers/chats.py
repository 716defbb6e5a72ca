"""The wrappers that harnesses put around chat messages, whichever vocabulary the messages use.

A format module says whether ``messages_in(file)`` are in its vocabulary, and gives ``read_chats``
the function that adds one of them to a run.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from workbench.readers.builder import RunBuilder
from workbench.readers.columns import missing_columns, renamed
from workbench.readers.formats._responses import add_item
from workbench.readers.log_file import LogFile
from workbench.readers.messages import add_usage, content_of, tool_schemas
from workbench.readers.run_fields import apply_run_fields
from workbench.readers.values import as_dict, as_text, decoded, dicts, dig, first_of, without

AddMessage = Callable[[RunBuilder, dict[str, Any]], object]
"""Adds a message, calling ``run.turn()`` where one starts. ``run.index`` is already set."""
JoinStream = Callable[[str], dict[str, Any] | None]
"""Turns the text of a streamed response into the response object."""

_LISTS = ("messages", "input", "conversation", "conversations", "trajectory", "history", "chat", "items")
_REQUESTS = ("request", "responses_create_params", "body")
_PAYLOAD = (*_REQUESTS, "system", "instructions", "tools", "functions", "choices", "usage")
_ITEM_SUFFIXES = ("_call", "_call_output", "reasoning")
_DETECTED_RECORDS = 2000
_OPEN_CHATS = 200  # How many conversations with one opening may be under way at a time.


@dataclass(slots=True)
class Chat:
    """One conversation out of its wrapper."""

    messages: list[Any]
    record: dict[str, Any] = field(default_factory=dict)
    """The wrapper's other fields."""
    request: dict[str, Any] = field(default_factory=dict)
    responses: list[tuple[int, dict[str, Any]]] = field(default_factory=list)
    """Each response, with the place in ``messages`` where its reply starts."""
    asked: int = 0
    """How many of the messages the last request held."""
    is_exchange: bool = False
    gists: list[str] = field(default_factory=list)


def messages_in(file: LogFile) -> Iterator[dict[str, Any]]:
    """The messages and response objects near the file's start, for detection. None if it holds no chat."""
    if "messages" not in file.memos:
        is_chat = next(_messages_of(file, file.first_records(50)), None) is not None
        file.memos["messages"] = list(
            _messages_of(file, file.first_records(_DETECTED_RECORDS) if is_chat else [])
        )
    return iter(file.memos["messages"])


def _messages_of(file: LogFile, records: list[Any]) -> Iterator[dict[str, Any]]:
    for record in records:
        if _is_message(record := _named(file, record)):
            yield record
        elif chat := _chat_of(record):
            yield from dicts(chat.messages)
            yield from (response for _, response in chat.responses)


def _named(file: LogFile, record: Any) -> Any:
    """A table's row under the names that wrappers use."""
    if (
        isinstance(record, dict)
        and (file.kind == "table" or file.options.columns)
        and not _is_message(record)
    ):
        return renamed(record, file.options.columns)
    return record


def read_chats(file: LogFile, add: AddMessage, join_stream: JoinStream | None = None) -> Iterator[RunBuilder]:
    """A run for each conversation in the file."""
    if file.kind == "table" and (missing := missing_columns(file.first, file.options.columns)):
        file.warn(f"columns= names {', '.join(map(repr, missing))}, which it does not have.")
    return file.each(lambda chat: _run_of(chat, add), _chats(file, join_stream))


def _chats(file: LogFile, join_stream: JoinStream | None) -> Iterator[Chat]:
    loose = Chat([])
    exchanges: dict[str, list[Chat]] = {}
    for line, record in file.numbered():
        if _is_message(record := _named(file, record)):
            loose.messages.append(record)
        elif chat := _chat_of(record, join_stream):
            if chat.is_exchange:
                _continue(exchanges, chat)
            else:
                chat.record = loose.record | chat.record
                yield chat
        elif isinstance(record, dict) and set(record) == {"metadata"}:
            loose.record = record
        elif loose.messages:
            loose.messages.append(record)
        else:
            file.skip("This record holds no messages.", line=line)
    yield from {id(chat): chat for chats in exchanges.values() for chat in chats}.values()
    if _are_excerpts(loose.messages):
        file.skip("Its messages have no prompt and are numbered out of order: excerpts, not a run.")
    elif loose.messages:
        loose.asked = len(loose.messages)
        yield loose


def _are_excerpts(messages: list[Any]) -> bool:
    numbers = [n for message in dicts(messages) if isinstance(n := message.get("index"), int)]
    in_order = len(numbers) < len(messages) or numbers == sorted(numbers)
    return not in_order and not any(message.get("role") in ("user", "system") for message in messages)


def _continue(exchanges: dict[str, list[Chat]], chat: Chat) -> None:
    """Join an exchange to the conversation that it repeats or names, or start a new one."""
    response_id = f"response {dig(chat.responses, -1, 1, 'id')}"
    if named := exchanges.get(f"response {chat.request.get('previous_response_id') or ''}"):
        earlier = named[-1]
        earlier.responses += [(len(earlier.messages) + place, reply) for place, reply in chat.responses]
        earlier.asked = len(earlier.messages) + chat.asked
        earlier.messages = earlier.messages + chat.messages
        exchanges[response_id] = [earlier]
        return
    chat.gists = list(map(_gist, chat.messages))
    opening = next((gist for gist in chat.gists if gist.startswith("user")), "")
    same_start = exchanges.setdefault(opening, [])
    # A request that got no reply may be sent again as it was.
    repeated = [
        earlier
        for earlier in same_start[-_OPEN_CHATS:]
        if (chat.asked > earlier.asked or len(earlier.messages) == earlier.asked)
        and chat.gists[: earlier.asked] == earlier.gists[: earlier.asked]
    ]
    if repeated:
        # Trials of one task start alike, and differ in the reply that comes back in the next request.
        earlier = max(reversed(repeated), key=lambda x: (chat.gists[: len(x.gists)] == x.gists, x.asked))
        earlier.responses += chat.responses
        earlier.messages, earlier.asked, earlier.request = chat.messages, chat.asked, chat.request
        earlier.gists, earlier.record = chat.gists, earlier.record | chat.record
        chat = earlier
    else:
        same_start.append(chat)
    exchanges[response_id] = [chat]


def _gist(message: Any) -> str:
    """What stays the same when a client sends a message again, moving its cache marks."""
    message = as_dict(message)
    content = message.get("content")
    if isinstance(content, list):
        content = "".join(str(first_of(part, "text", "id", "tool_use_id") or "") for part in dicts(content))
    call = message.get("call_id") or dig(message, "tool_calls", 0, "id")
    return f"{message.get('role')} {call} {content or ''}"


def _chat_of(record: Any, join_stream: JoinStream | None = None) -> Chat | None:
    if isinstance(record, list):
        return Chat(record, asked=len(record)) if any(map(_is_message, record[:5])) else None
    if not isinstance(record, dict):
        return None
    wrapped = as_dict(decoded(first_of(record, *_REQUESTS)))
    request = as_dict(decoded(wrapped.get("body"))) or wrapped or record
    response = decoded(record.get("response"))
    if isinstance(response, dict) and "body" in response:
        response = decoded(response["body"])
    if isinstance(response, str) and join_stream:
        response = join_stream(response)
    reply = _reply_in(as_dict(response))
    used = [*_PAYLOAD, "response"] if reply else [*_PAYLOAD]
    if not reply and (reply := _reply_in(record)):
        response, used = record, [*used, "output", "content"]
    key, asked = _asked_in(request, text_counts=bool(reply) or "model" in request)
    if not asked and not reply:
        return None
    chat = Chat(asked + reply, without(record, *used, key), request, asked=len(asked))
    if reply:
        chat.responses.append((len(asked), response))
    chat.is_exchange = "request" in record or (bool(reply) and "reward" not in record)
    return chat


def _asked_in(request: dict[str, Any], *, text_counts: bool) -> tuple[str, list[Any]]:
    if isinstance(prompt := decoded(request.get("prompt")), list) and any(map(_is_message, prompt)):
        return "prompt", prompt + dicts(decoded(request.get("completion")))
    for key in _LISTS:
        messages = decoded(request.get(key))
        if isinstance(messages, list):
            messages = list(map(decoded, messages))
            if any(map(_is_message, messages[:5])):
                return key, messages
    if text_counts and isinstance(request.get("input"), str) and "messages" not in request:
        return "input", [{"type": "message", "role": "user", "content": request["input"]}]
    return "", []


def _reply_in(response: dict[str, Any]) -> list[Any]:
    if isinstance(message := dig(response, "choices", 0, "message"), dict):
        return [message]
    if isinstance(output := response.get("output"), list) and any(map(_is_message, output)):
        return output
    if response.get("role") == "assistant":
        return [without(response, "usage")]
    return []


def _is_message(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    if isinstance(value.get("role"), str):
        return any(key in value for key in ("content", "tool_calls", "function_call", "refusal"))
    return isinstance(kind := value.get("type"), str) and kind.endswith(_ITEM_SUFFIXES)


def _run_of(chat: Chat, add: AddMessage) -> RunBuilder:
    request = chat.request
    if any("role" not in message and _is_message(message) for message in dicts(chat.messages)):
        # Only Responses has items without a role, and a file may mix vocabularies.
        add = add_item
    run = RunBuilder(model=as_text(request.get("model")) or None)
    apply_run_fields(run, chat.record)
    run.stem = run.stem or run.run.task_id or "chat"
    if tools := tool_schemas(first_of(request, "tools", "functions")):
        run.run.meta = {**(run.run.meta or {}), "tools": tools}
    if system := first_of(request, "system", "instructions"):
        run.turn()
        run.system(content_of(run, system)[0])
    starts = []
    for run.index, message in enumerate(chat.messages):
        starts.append(len(run.steps))
        if isinstance(message, dict):
            add(run, message)
        else:
            run.unknown("messages that are not objects")
    for place, response in chat.responses:
        _add_response(run, response, starts[place] if place < len(starts) else len(run.steps))
    if not chat.responses and request.get("usage"):
        add_usage(run, request["usage"], step=next((s for s in run.steps if s.actor == run.actor), None))
    return run


def _add_response(run: RunBuilder, response: dict[str, Any], start: int) -> None:
    step = run.steps[start] if start < len(run.steps) else None
    if any(str(item.get("type")).endswith("_call_output") for item in dicts(response.get("output"))):
        # A whole episode in one response: its usage covers only the last model call.
        run.run.meta = (run.run.meta or {}) | without({"last_usage": response.get("usage")})
    else:
        add_usage(run, response.get("usage"), step=step)
    for _ in dicts(response.get("choices"))[1:]:
        run.unknown("choices after a response's first")
    if (answer := response.get("expected_answer")) is not None:
        run.run.reference = {"answer": as_text(answer)} | (run.run.reference or {})
    model = as_text(response.get("model")) or None
    run.run.model = model or run.run.model
    reason = dig(response, "choices", 0, "finish_reason") or dig(response, "incomplete_details", "reason")
    run.run.stop_reason = (
        as_text(reason or first_of(response, "stop_reason", "status")) or run.run.stop_reason
    )
    if step is not None:
        step.model = model or step.model
        step.started_at = step.started_at or run.time(first_of(response, "created", "created_at"))
