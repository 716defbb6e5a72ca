"""Gemini CLI sessions: the older single object, the newer log of changes, and ``stream-json`` output.

``is_error`` is the log's status, which calls a command a success whatever it exits with: see
``meta.exit_code``.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from workbench.errors import WorkbenchError
from workbench.readers.builder import RunBuilder, note
from workbench.readers.content import spoken_content
from workbench.readers.formats._coding import mark_rewound
from workbench.readers.formats._gemini_stream import add_stream_events, is_stream_start
from workbench.readers.formats._sessions import (
    WITHOUT_SESSION,
    SubAgent,
    SubAgents,
    printed_sessions,
    records_of,
)
from workbench.readers.log_file import LogFile
from workbench.readers.parts import holds_calls
from workbench.readers.usage import add_usage
from workbench.readers.values import as_dict, as_text, as_time, dicts, dig, without

NAME = "gemini-cli"
PRIORITY = 80

_INJECTED = re.compile(r"\s*(?:<(?:session_context|state_snapshot|scratchpad|hook_context)>|System: Please)")
_EXIT_CODE = re.compile(r"^Exit Code: (-?\d+)$", re.MULTILINE)


@dataclass(slots=True)
class _SessionLog:
    """Every message that was ever written, in its last form: rewound and compacted ones were billed too."""

    header: dict[str, Any] = field(default_factory=dict)
    messages: dict[str, tuple[int, dict[str, Any]]] = field(default_factory=dict)
    rewound: set[str] = field(default_factory=set)


def detect(file: LogFile) -> bool:
    return _is_session(file) or is_stream_start(file.first) or _is_prompt_list(file)


def read(file: LogFile) -> Iterator[RunBuilder]:
    if _is_prompt_list(file):
        raise WorkbenchError("It lists only what was typed into Gemini CLI. The sessions are in chats/.")
    if _is_session(file):
        yield _run_of(file)
        return
    for session, lines in printed_sessions(file, "session_id").items():
        run = RunBuilder(run_id=session, agent=NAME)
        add_stream_events(run, lines)
        yield run


def _is_session(file: LogFile) -> bool:
    return {"sessionId", "projectHash"} <= file.first.keys()


def _is_prompt_list(file: LogFile) -> bool:
    return file.first.keys() == {"sessionId", "messageId", "type", "message", "timestamp"}


def _run_of(file: LogFile) -> RunBuilder:
    session = _session_in(file)
    header = session.header
    run = RunBuilder(run_id=header.get("sessionId"), agent=NAME)
    run.run.started_at = run.time(header.get("startTime"))
    run.run.meta = without(header, "sessionId", "startTime")
    if header.get("kind") == "subagent":
        file.warn(WITHOUT_SESSION)
    # Resuming an older session copies it to a log of the same name.
    file.claim(file.by_layout(file.name.removesuffix("l")))
    _add_session(run, "user", session, file)
    return run


def _session_in(file: LogFile) -> _SessionLog:
    session = _SessionLog()
    messages = session.messages
    for index, line in enumerate(map(as_dict, file.records)):
        if "$rewindTo" in line:
            names, name = list(messages), str(line["$rewindTo"])
            session.rewound.update(names[names.index(name) if name in messages else 0 :])
        elif "id" in line:
            name = str(line["id"])
            messages[name] = (messages[name][0] if name in messages else index, line)
        elif change := as_dict(line.get("$set")) or ("sessionId" in line and line):
            session.header |= without(change, "messages")
            _replace_messages(session, dicts(change.get("messages")), index if "$set" in line else None)
        else:
            file.unknown(f"lines with the fields {', '.join(list(line)[:3])}")
    return session


def _replace_messages(session: _SessionLog, listed: list[dict[str, Any]], index: int | None) -> None:
    messages = session.messages
    has_history = (
        any(message.get("type") == "gemini" for _, message in messages.values()) if listed else False
    )
    for place, message in enumerate(listed):
        name = str(message.get("id") or place)
        # Compaction writes the surviving history again under new ids. Only its summary is new.
        is_new = not has_history or message.get("tokens") or _INJECTED.match(_text_of(_parts_of(message)))
        if name not in messages and is_new:
            messages[name] = (place if index is None else index, message)


def _add_session(run: RunBuilder, caller: str, session: _SessionLog, file: LogFile) -> None:
    agents = SubAgents(run, list(_sub_agents(run, session, file)))
    for name, (run.index, message) in session.messages.items():
        agents.add_started_by(as_time(message.get("timestamp")))
        start, kind, parts = len(run.steps), message.get("type"), _parts_of(message)
        if kind == "gemini":
            _add_reply(run, message, parts)
        elif kind == "user":
            _add_prompt(run, caller, message, parts)
        elif kind in ("info", "warning", "error"):
            run.turn(time=message.get("timestamp"))
            run.system(_text_of(parts), is_error=kind == "error" or None)
        else:
            run.unknown(f"messages of type {kind!r}")
        if kind in ("gemini", "error"):
            run.run.stop_reason = "error" if kind == "error" else None
        if name in session.rewound:
            mark_rewound(run.steps[start:])
    agents.add_rest()


def _sub_agents(run: RunBuilder, session: _SessionLog, file: LogFile) -> Iterator[SubAgent]:
    if not re.fullmatch(r"[\w-]+", folder := str(session.header.get("sessionId"))):
        return
    calls = [call for _, message in session.messages.values() for call in dicts(message.get("toolCalls"))]
    spawning = {str(call["agentId"]): call for call in calls if call.get("agentId")}
    for child in file.glob(f"{folder}/*.json*"):
        if records_of(child) and _is_session(child):
            file.claim(child)
            call = spawning.get(str(child.first["sessionId"]), {})
            agent = RunBuilder(
                actor=as_text(dig(call, "args", "agent_name") or call.get("name")) or "sub-agent"
            )
            _add_session(agent, run.actor, _session_in(child), child)
            yield SubAgent(agent, as_text(call.get("id")))


def _add_reply(run: RunBuilder, message: dict[str, Any], parts: list[dict[str, Any]]) -> None:
    run.turn(time=message.get("timestamp"), model=as_text(message.get("model")))
    thoughts = [
        ": ".join(str(thought[name]) for name in ("subject", "description") if thought.get(name))
        for thought in dicts(message.get("thoughts"))
    ]
    run.think("\n\n".join(thoughts) or _text_of([part for part in parts if part.get("thought")]))
    text, images = _content_of(run, [part for part in parts if not part.get("thought")])
    run.say(text, images=images)
    calls = dicts(message.get("toolCalls")) or dicts([part.get("functionCall") for part in parts])
    for call in calls:
        step = run.call(call.get("name"), call.get("args"), call.get("id"))
        status = call.get("status")
        if call.get("result") is not None or status in ("error", "cancelled"):
            result = _parts_of({"content": call.get("result") or call.get("resultDisplay")})
            _add_result(run, result, step.call_id, status == "error", call.get("timestamp"))
        note(step, status=None if status in ("success", "error") else status)
    add_usage(run, message.get("tokens"))


def _add_prompt(run: RunBuilder, caller: str, message: dict[str, Any], parts: list[dict[str, Any]]) -> None:
    for part in parts:
        if response := as_dict(part.get("functionResponse")):
            call = run.call_with(response.get("id"))
            if not response.get("id") and run.steps:
                call = run.steps[-1]
            # A result is usually on its call already.
            if call is None or call.result is None:
                _add_result(run, [part], response.get("id"), False, message.get("timestamp"))
    text, images = _content_of(run, parts)
    run.turn(time=message.get("timestamp"))
    if _INJECTED.match(text or "") or any("functionResponse" in part for part in parts):
        run.system(text)
    else:
        run.user(text, images=images, actor=caller)


def _add_result(run: RunBuilder, parts: list[dict[str, Any]], call_id: Any, failed: bool, time: Any) -> None:
    responses = dicts([dig(part, "functionResponse", "response") for part in parts])
    outputs = [{"text": as_text(_output_in(response)) or ""} for response in responses]
    text, images = _content_of(run, outputs + parts)
    failed = failed or any(response.get("error") for response in responses)
    step = run.result(text, call_id, is_error=failed, images=images, time=time)
    # The log calls a command that exits with 1 a success, so its code is kept beside the flag.
    if step.tool == "run_shell_command" and (codes := _EXIT_CODE.findall(text or "")):
        note(step, exit_code=int(codes[-1]))


def _output_in(response: dict[str, Any]) -> Any:
    return response.get("output", response.get("error", response)) if len(response) == 1 else response


def _parts_of(message: dict[str, Any]) -> list[dict[str, Any]]:
    content = message.get("content")
    parts = content if isinstance(content, list) else [content]
    return [part if isinstance(part, dict) else {"text": part} for part in parts if part]


def _text_of(parts: list[dict[str, Any]]) -> str:
    return "".join(as_text(part.get("text")) or "" for part in parts)


def _content_of(run: RunBuilder, parts: list[dict[str, Any]]) -> tuple[str | None, list[str] | None]:
    return spoken_content(run, ["", *(part for part in parts if not holds_calls([part]))])
