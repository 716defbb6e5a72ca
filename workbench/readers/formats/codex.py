"""Codex CLI rollouts, with the rollouts of their sub-agents, and the output of ``codex exec --json``.

History that a fork replays is left out and counted in ``problems``. A review names no parent, so it is a
run of its own. Load the whole ``sessions`` folder to find sub-agents that started on another day. ``exec
--json`` prints no times, in newer versions no prompt or model, and tokens only for the run.
"""

import re
from collections.abc import Iterator
from typing import Any

from workbench.readers.builder import RunBuilder
from workbench.readers.formats._codex_exec import add_exec_events, is_exec_event
from workbench.readers.formats._codex_thread import CodexThread
from workbench.readers.formats._sessions import (
    WITHOUT_SESSION,
    Line,
    SubAgent,
    SubAgents,
    children_of,
    printed_sessions,
    records_of,
)
from workbench.readers.log_file import LogFile
from workbench.readers.values import as_count, as_dict, as_text, as_time, dig, first_of, without

NAME = "codex"
PRIORITY = 80

_TIMED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}(?=-7)")
_ROLLOUT_ID = re.compile(r"-[0-9a-f]{12}_[0-9a-f-]{24}([0-9a-f]{12})\.jsonl$")
_FORK_MARKS = ("forked_from_id", "history_base", "subagent_history_start_ordinal")
_OLD_HEADER = {"id", "timestamp", "instructions", "git", "cwd", "model", "originator", "cli_version"}
_REPLAY_PAUSE_S = 1.0


def detect(file: LogFile) -> bool:
    if any(line.get("type") in ("session_meta", "response_item") and "payload" in line for line in file.head):
        return True
    if any(map(is_exec_event, file.head)):
        return True
    # The oldest have no envelope.
    first = file.first
    has_state = any(line.get("record_type") == "state" for line in file.head)
    is_header = "instructions" in first and first.keys() <= _OLD_HEADER
    return {"id", "timestamp"} <= first.keys() and (has_state or is_header)


def read(file: LogFile) -> Iterator[RunBuilder]:
    if not any(map(is_exec_event, file.head)):
        yield from _rollout(file)
        return
    for thread, lines in printed_sessions(file, "thread_id").items():
        run = RunBuilder(run_id=thread, agent=NAME)
        add_exec_events(run, lines)
        yield run


def _rollout(file: LogFile) -> Iterator[RunBuilder]:
    header = _header_in(file.first)
    if file.path.endswith(".zst") and (plain := file.by_layout(file.name)) and plain.path != file.path:
        # Codex itself prefers the plain file, which may have grown since.
        plain.claim(file)
        if file.folder.is_listed:
            return
        file = plain
    # A reverted thread goes on in a second file under the same id, and only its name says which.
    reverted = _ROLLOUT_ID.search(file.name)
    run_id = f"{header.get('id')}-{reverted[1]}" if reverted else header.get("id")
    run = RunBuilder(run_id=run_id, agent=NAME)
    run.run.started_at = run.time(header.get("timestamp"))
    run.run.meta = without(header, "id", "timestamp", "instructions", "base_instructions")
    if _parent_in(file.first):
        file.warn(WITHOUT_SESSION)
    _add_thread(run, "user", file, {file.path})
    yield run


def _header_in(line: dict[str, Any]) -> dict[str, Any]:
    if line.get("type") == "session_meta":
        return as_dict(line.get("payload"))
    return {} if "type" in line else line


def _spawn_in(header: dict[str, Any]) -> dict[str, Any]:
    return as_dict(dig(header, "source", "subagent", "thread_spawn")) | without(header)


def _parent_in(line: dict[str, Any]) -> Any:
    return _spawn_in(_header_in(line)).get("parent_thread_id")


def _add_thread(run: RunBuilder, caller: str, file: LogFile, seen: set[str]) -> None:
    header = _header_in(file.first)
    lines = _own_lines(file, header)
    agents = []
    for child in children_of(file, str(header.get("id")), "rollout-*.jsonl", _parent_in):
        if child.path in seen or not records_of(child):
            continue
        file.claim(child)
        spawn = _spawn_in(_header_in(child.first))
        if str(spawn.get("id")) not in seen:
            seen |= {child.path, str(spawn.get("id"))}
            agent = RunBuilder(actor=as_text(first_of(spawn, "agent_nickname", "agent_role")) or "sub-agent")
            _add_thread(agent, run.actor, child, seen)
            agents.append(SubAgent(agent, _spawning_call(lines, spawn)))
    run.turn(0, time=header.get("timestamp"))
    run.system(dig(header, "base_instructions", "text") or header.get("instructions"))
    CodexThread(run, caller, lines, is_fork=bool(first_of(header, *_FORK_MARKS))).add(SubAgents(run, agents))


def _spawning_call(lines: list[Line], spawn: dict[str, Any]) -> str | None:
    """The first call whose output names the thread."""
    names = [f'"{name}"' for name in (spawn.get("id"), spawn.get("agent_path")) if name]
    for _, line in lines:
        payload = as_dict(line.get("payload"))
        if call_id := as_text(payload.get("call_id")):
            output = as_text(payload.get("output")) or f'"{payload.get("new_thread_id")}"'
            if any(name in output for name in names):
                return call_id
    return None


def _own_lines(file: LogFile, header: dict[str, Any]) -> list[Line]:
    """The lines after the header, less the history that a fork replays."""
    first_own = as_count(header.get("subagent_history_start_ordinal")) or 0
    own: list[Line] = []
    fork, replay = header, None
    for index, record in enumerate(file.records):
        line = as_dict(record)
        payload = as_dict(line.get("payload"))
        if index == 0 and header:
            continue
        if line.get("type") == "session_meta":
            if payload.get("id") != fork.get("id") and not replay:
                if payload.get("forked_from_id") == fork.get("id"):
                    # A fork that follows its parent in the same file.
                    fork = payload
                elif not first_own:
                    replay = _Replay(fork, line)
        elif (replay and replay.holds(line)) or (as_count(line.get("ordinal")) or index) < first_own:
            file.unknown("lines replayed from the session that it was forked from")
        else:
            replay = None
            own.append((index, line))
    return own


class _Replay:
    """Tells where the copy of a parent's history ends. Nothing marks that, and it is stamped anew."""

    def __init__(self, fork: dict[str, Any], start: dict[str, Any]) -> None:
        self._forked = _TIMED_ID.match(str(fork.get("id")))
        self._time = max(as_time(start.get("timestamp")) or 0, as_time(fork.get("timestamp")) or 0)
        self._has_turn_ids = False

    def holds(self, line: dict[str, Any]) -> bool:
        # These ids start with the time at which they were made.
        if self._forked and (turn := _TIMED_ID.match(str(dig(line, "payload", "turn_id")))):
            self._has_turn_ids = True
            return turn[0] < self._forked[0]
        if self._has_turn_ids:
            return True
        time = as_time(line.get("timestamp")) or 0
        paused = time - self._time > _REPLAY_PAUSE_S
        self._time = max(time, self._time)
        return not paused
