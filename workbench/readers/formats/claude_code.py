"""Claude Code sessions with their sub-agents, and the output of ``claude -p --output-format stream-json``.

Output tokens are a lower bound, as the log can hold placeholders; printed output takes the run's totals
from its ending. History copied from a session whose file lies beside it is left to that session. A
sub-agent that no call spawned stands under a ``span`` step, and one whose session is missing is a run of
its own. Steps that the user undid have ``meta.rewound``, and still count.
"""

import re
from collections.abc import Iterator
from typing import Any

from workbench.readers.builder import RunBuilder
from workbench.readers.formats._claude_agents import (
    Transcript,
    lines_of,
    session_of,
    split_by_agent,
    take_spawned,
    transcripts_beside,
)
from workbench.readers.formats._claude_thread import BOOKKEEPING, ClaudeThread
from workbench.readers.formats._sessions import WITHOUT_SESSION, Line, SubAgent, SubAgents, printed_sessions
from workbench.readers.log_file import LogFile
from workbench.readers.values import as_text, dig, first_of, without

NAME = "claude-code"
PRIORITY = 80

_SPEAKERS = ("user", "assistant")
_TITLE_LINES = ("custom-title", "ai-title", "summary")
_TITLES = ("customTitle", "aiTitle", "summary")
_SPAWNING_TOOLS = ("Task", "Agent")
SLASH_COMMAND = re.compile(r"<command-(?:name|args)>([^<]+)<")


def detect(file: LogFile) -> bool:
    return any(map(_is_marked, file.head))


def read(file: LogFile) -> Iterator[RunBuilder]:
    is_stored = any("sessionId" in line for line in file.head)
    sessions = [lines_of(file.records, file)] if is_stored else printed_sessions(file, "session_id").values()
    return file.each(lambda lines: _run_of(lines, file), sessions)


def _run_of(lines: list[Line], file: LogFile) -> RunBuilder | None:
    spoken = [line for _, line in lines if line.get("type") in _SPEAKERS]
    if not spoken:
        file.skip("It holds a session without messages.")
        return None
    # A resumed session can open with lines of the earlier one.
    last = next((line for line in reversed(spoken) if session_of(line)), {})
    session = run_id = session_of(last)
    transcripts: dict[str, Transcript]
    if all(line.get("isSidechain") for line in spoken):
        agent = first_of(spoken[0], "agentId", "uuid")
        run_id = f"{session}-{agent}"
        file.warn(WITHOUT_SESSION)
        main, transcripts = lines, {}
    else:
        main, transcripts = split_by_agent(_without_copied_history(lines, session, file))
        transcripts |= transcripts_beside(file, session or "")
        # A side question's transcript opens with a copy of the session.
        own = {as_text(line.get("uuid")) for _, line in main} - {None} if transcripts else set()
        for transcript in transcripts.values():
            transcript.lines = [one for one in transcript.lines if as_text(one[1].get("uuid")) not in own]
    # Qwen Code prints the same events.
    run = RunBuilder(run_id=run_id, agent="qwen-code" if "qwen_code_version" in lines[0][1] else NAME)
    bookkeeping = _add_agent(run, "user", main, transcripts, file)
    titles = (first_of(line, *_TITLES) for _, line in reversed(lines) if line.get("type") in _TITLE_LINES)
    facts = {name: last.get(name) for name in ("cwd", "version", "gitBranch", "entrypoint")}
    run.run.meta = without(
        {**facts, "title": next(filter(None, titles), None), "bookkeeping": bookkeeping or None}
    )
    if not any(step.kind == "user" for step in run.steps):
        commands = (SLASH_COMMAND.findall(step.text or "") for step in run.steps if step.kind == "system")
        run.run.task = " ".join(next(filter(None, commands), ()))
    return run


def _is_marked(line: dict[str, Any]) -> bool:
    kind = str(line.get("type"))
    if "sessionId" in line:
        # In Gemini CLI's list of prompts the message is text.
        return kind in BOOKKEEPING or (kind in _SPEAKERS and isinstance(line.get("message"), dict))
    return "session_id" in line and kind in _SPEAKERS and "parent_tool_use_id" in line


def _without_copied_history(lines: list[Line], session: str | None, file: LogFile) -> list[Line]:
    """Lines copied from another session are left to it, if its file is here."""
    origins = [
        as_text(dig(line, "forkedFrom", "sessionId") if "forkedFrom" in line else line.get("sessionId"))
        for _, line in lines
    ]
    present = {o for o in set(origins) - {session, None} if file.sibling(f"{o}.jsonl")}
    present.discard(file.name.removesuffix(".jsonl"))
    if not present:
        return lines
    for origin in present:
        file.unknown(f"lines copied from session {origin}", origins.count(origin))
    return [line for line, origin in zip(lines, origins, strict=True) if origin not in present]


def _add_agent(
    run: RunBuilder, caller: str, lines: list[Line], unplaced: dict[str, Transcript], file: LogFile
) -> dict[str, int]:
    """Add an agent and those it spawned, which are taken out of ``unplaced``. Return what was bookkeeping."""
    agents = []

    def add(transcript: Transcript, call_id: str | None, role: str | None) -> None:
        child = RunBuilder(actor=transcript.role or role or "sub-agent")
        _add_agent(child, run.actor, transcript.lines, unplaced, file)
        agents.append(SubAgent(child, call_id))

    for spawned in take_spawned(lines, unplaced) if unplaced else ():
        add(*spawned)
    while caller == "user" and unplaced:
        name = next(iter(unplaced))
        add(unplaced.pop(name), None, "compaction" if name.startswith("acompact") else None)
    thread = ClaudeThread(run, caller)
    thread.add(lines, SubAgents(run, agents))
    found = {agent.call_id for agent in agents}
    for step in run.steps:
        if step.tool in _SPAWNING_TOOLS and step.call_id not in found and not step.is_error:
            file.unknown("sub-agents whose transcript is not in the loaded folder")
    return dict(thread.bookkeeping)
