"""Joining a file's records into conversations and runs, whichever vocabulary their messages use.

A format module says whether ``messages_in(file)`` are in its vocabulary, and gives ``read_chats``
the function that adds one of them to a run.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from workbench.readers.builder import RunBuilder, note
from workbench.readers.chat_wrappers import (
    SYSTEM,
    TOOLS,
    Chat,
    JoinStream,
    chat_of,
    dialect_list,
    is_item,
    is_message,
)
from workbench.readers.columns import missing_columns, renamed
from workbench.readers.content import spoken_content
from workbench.readers.dialects import dialect_of, rewritten
from workbench.readers.formats._responses import add_item
from workbench.readers.log_file import UNREADABLE, LogFile
from workbench.readers.messages import tool_schemas
from workbench.readers.parts import ROLES
from workbench.readers.run_fields import apply_run_fields
from workbench.readers.usage import add_usage
from workbench.readers.values import (
    as_dict,
    as_text,
    as_time,
    dicts,
    dig,
    first_at,
    first_of,
    without,
)

AddMessage = Callable[[RunBuilder, dict[str, Any]], object]
"""Adds a message, calling ``run.turn()`` where one starts. ``run.index`` is already set."""
_CONVERSATION_IDS = ("conversation_id", "session_id", "thread_id")
_DETECTED_RECORDS = 2000
_OPEN_CHATS = 200  # How many conversations with one opening may be under way at a time.


def messages_in(file: LogFile) -> Iterator[dict[str, Any]]:
    """The messages and response objects near the file's start, for detection. None if it holds no chat."""
    if "messages" not in file.memos:
        is_chat = next(_messages_of(file, file.first_records(50)), None) is not None
        file.memos["messages"] = list(
            _messages_of(file, file.first_records(_DETECTED_RECORDS) if is_chat else [])
        )
    return iter(file.memos["messages"])


def dialect_in(file: LogFile) -> str | None:
    """The framework that the first telling message is from."""
    if "dialect" not in file.memos:
        dialects = filter(None, map(dialect_of, messages_in(file)))
        file.memos["dialect"] = next((dialect.name for dialect in dialects), None)
    return as_text(file.memos["dialect"])


def _messages_of(file: LogFile, records: list[Any]) -> Iterator[dict[str, Any]]:
    for record in records:
        if is_message(record := _named(file, record)):
            yield record
        elif chat := chat_of(record):
            yield from dicts(chat.messages)
            yield from (response for _, response in chat.responses)
        else:
            yield from _updates_in(record)


def _named(file: LogFile, record: Any) -> Any:
    """A table's row under the names that wrappers use."""
    if not isinstance(record, dict) or not (file.kind == "table" or file.options.columns):
        return record
    if not is_message(record) and (file.options.columns or not dialect_list(record)[1]):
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
    states: dict[str, list[Chat]] = {}
    for line, record in _records(file, join_stream):
        if is_message(record := _named(file, record)):
            loose.messages.append(record)
        elif chat := chat_of(record, join_stream):
            if chat.is_exchange:
                _continue(exchanges, chat)
            elif (first := dialect_of(chat.messages[0])) and first.name == "langchain":
                _keep_latest_state(states, chat)
            else:
                chat.record = loose.record | chat.record
                yield chat
        elif updates := _updates_in(record):
            loose.messages += updates
        elif isinstance(record, dict) and set(record) == {"metadata"}:
            loose.record = record
        elif loose.messages:
            loose.messages.append(record)
        else:
            file.skip("This record holds no messages.", line=line)
    for held in (exchanges, states):
        yield from {id(chat): chat for chats in held.values() for chat in chats}.values()
    if _are_excerpts(loose.messages):
        file.skip("Its messages have no prompt and are numbered out of order: excerpts, not a run.")
    else:
        yield from (Chat(part, loose.record, asked=len(part)) for part in _by_conversation(loose.messages))


def _records(file: LogFile, join_stream: JoinStream | None) -> Iterable[tuple[int | None, Any]]:
    """The file's records or, where each model call has a file, those of all the calls of its conversation."""
    if file.folder.is_listed and _lone_exchange(file, join_stream):
        name = f"exchanges in {file.directory}"
        if paths := file.folder.look_up(name, lambda: _conversations_beside(file, join_stream), file.path):
            parts = [file if path == file.path else file.at(path) for path in paths]
            file.claim(*parts)
            return [(None, part.json) for part in parts]
    return file.numbered()


def _lone_exchange(file: LogFile, join_stream: JoinStream | None) -> Chat | None:
    chat = chat_of(file.json, join_stream) if isinstance(file.json, dict) else None
    return chat if chat and chat.is_exchange and chat.asked else None


def _conversations_beside(file: LogFile, join_stream: JoinStream | None) -> dict[str, list[str]]:
    chats = []
    for path in file.folder.glob(file.directory, "*.json"):
        # A damaged file is reported when it is read for itself.
        with suppress(*UNREADABLE):
            if chat := _lone_exchange(LogFile(file.folder, path, file.options), join_stream):
                chat.paths = [path]
                chats.append(chat)
    exchanges: dict[str, list[Chat]] = {}
    for chat in sorted(chats, key=lambda chat: (_time_of(chat), chat.asked)):
        _continue(exchanges, chat)
    joined = (chat.paths for chats in exchanges.values() for chat in chats)
    return {path: paths for paths in joined if len(paths) > 1 for path in paths}


def _time_of(chat: Chat) -> float:
    created = first_at(dig(chat.responses, 0, 1), "created", "created_at")
    return as_time(first_of(chat.record, "startTime", "timestamp") or created) or 0


def _updates_in(record: Any) -> list[dict[str, Any]]:
    """The messages that a node added, in LangGraph's stream of updates."""
    added = first_at(record, "*.messages") if len(as_dict(record)) == 1 else None
    return [one for one in dicts(added if isinstance(added, list) else [added]) if dialect_of(one)]


def _keep_latest_state(states: dict[str, list[Chat]], chat: Chat) -> None:
    """LangGraph's history and its stream of values hold the whole conversation again after each node."""
    first_id = rewritten(chat.messages[0]).get("id")
    facts = [chat.record.get(name) for name in ("task_id", "trial", "id", "run_id")]
    alike = states.setdefault(str((first_id, facts)) if first_id else str(len(states)), [])
    for place, other in enumerate(alike):
        short, long = sorted((chat, other), key=lambda state: len(state.messages))
        if long.messages[: len(short.messages)] == short.messages:
            alike[place] = long
            return
    alike.append(chat)


def _by_conversation(messages: list[Any]) -> Iterable[list[Any]]:
    conversations: dict[str | None, list[Any]] = {}
    name = next(filter(None, (as_text(first_at(message, *_CONVERSATION_IDS)) for message in messages)), None)
    for message in messages:
        name = as_text(first_at(message, *_CONVERSATION_IDS)) or name
        conversations.setdefault(name, []).append(message)
    return conversations.values()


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
        earlier.paths += chat.paths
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
        earlier.paths += chat.paths
        earlier.messages, earlier.asked, earlier.request = chat.messages, chat.asked, chat.request
        earlier.gists, earlier.record = chat.gists, without(earlier.record, "error_str") | chat.record
        chat = earlier
    else:
        same_start.append(chat)
    exchanges[response_id] = [chat]


def _gist(message: Any) -> str:
    """What stays the same when a client sends a message again, moving its cache marks."""
    message = as_dict(message)
    content = first_of(message, "content", "parts")
    if isinstance(content, list):
        marks = ("text", "id", "tool_use_id", "*.toolUseId", "*.name")
        content = "".join(str(first_at(part, *marks) or "") for part in dicts(content))
    call = message.get("call_id") or dig(message, "tool_calls", 0, "id")
    return f"{message.get('role')} {call} {content or ''}"


def _run_of(chat: Chat, add: AddMessage) -> RunBuilder:
    request = chat.request
    if any(map(is_item, dicts(chat.messages))):
        # A file may mix vocabularies.
        add = add_item
    run = RunBuilder(model=as_text(first_of(request, "model", "modelId") or chat.record.get("modelId")))
    apply_run_fields(run, chat.record)
    run.stem = run.stem or run.run.task_id or "chat"
    if tools := tool_schemas(first_at(request, *TOOLS)):
        note(run.run, tools=tools)
    # Pydantic AI repeats the instructions on each request.
    if system := first_at(request, *SYSTEM) or dig(chat.messages, 0, "instructions"):
        run.turn()
        run.system(spoken_content(run, system)[0])
    starts = []
    for run.index, message in enumerate(chat.messages):
        starts.append(len(run.steps))
        if isinstance(message, list) and len(message) == 2 and str(message[0]) in ROLES:
            add(run, {"role": message[0], "content": message[1]})
        elif isinstance(message, dict):
            add(run, message)
        else:
            run.unknown("messages that are not objects")
    for place, response in chat.responses:
        _add_response(run, response, starts[place] if place < len(starts) else len(run.steps))
    if failure := chat.record.get("error_str"):
        # The last call in LiteLLM's log failed.
        run.turn()
        run.system(failure, is_error=True)
    usage = first_of(request, "totalUsage", "usage", "token_usage")
    if usage and not chat.responses and run.total("input_tokens") is None:
        add_usage(run, usage, step=next((s for s in run.steps if s.actor == run.actor), None))
    return run


def _add_response(run: RunBuilder, response: dict[str, Any], start: int) -> None:
    step = run.step_at(start)
    if any(str(item.get("type")).endswith("_call_output") for item in dicts(response.get("output"))):
        # A whole episode in one response: its usage covers only the last model call.
        note(run.run, last_usage=response.get("usage"))
    else:
        usage = first_of(response, "usage", "usageMetadata", "usage_metadata")
        add_usage(run, usage, cost=response.get("cost"), step=step)
    for _ in dicts(response.get("choices"))[1:]:
        run.unknown("choices after a response's first")
    if (answer := response.get("expected_answer")) is not None:
        run.run.reference = {"answer": as_text(answer)} | (run.run.reference or {})
    model = as_text(first_of(response, "model", "modelVersion", "model_version"))
    run.run.model = model or run.run.model
    choice = dig(response, "choices", 0) or dig(response, "candidates", 0)
    reason = first_at(choice, "finish_reason", "finishReason")
    reason = reason or first_at(response, "incomplete_details.reason", "stop_reason", "stopReason", "status")
    run.run.stop_reason = as_text(reason) or run.run.stop_reason
    if step is not None:
        step.model = model or step.model
        step.started_at = step.started_at or run.time(first_of(response, "created", "created_at"))
