"""Claude Code sessions with their sub-agents, and the output of ``claude -p --output-format stream-json``."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from workbench.readers.builder import RunBuilder
from workbench.readers.formats._claude_thread import BOOKKEEPING, Line, Thread
from workbench.readers.formats._sessions import SubAgent, SubAgents, children_of, records_of
from workbench.readers.log_file import LogFile
from workbench.readers.messages import content_of
from workbench.readers.values import as_dict, as_text, dicts, dig, first_of, without

NAME = "claude-code"
PRIORITY = 80

_SPEAKERS = ("user", "assistant")
_SPAWNING_TOOLS = ("Task", "Agent")
_AGENT_FILES = "agent-*.jsonl"
_COMMAND = re.compile(r"<command-(?:name|args)>([^<]+)<")


@dataclass(slots=True)
class _Transcript:
    """The lines of one agent."""

    lines: list[Line] = field(default_factory=list)
    call_id: str | None = None
    role: str | None = None


def detect(file: LogFile) -> bool:
    return any(map(_is_marked, file.head))


def read(file: LogFile) -> Iterator[RunBuilder]:
    lines = _lines_of(file.records, file)
    spoken = [line for _, line in lines if line.get("type") in _SPEAKERS]
    if not spoken:
        return
    # A resumed session can open with lines of the earlier one.
    last = next((line for line in reversed(spoken) if _session_of(line)), {})
    session = run_id = _session_of(last)
    transcripts: dict[str, _Transcript]
    if all(line.get("isSidechain") for line in spoken):
        agent = first_of(spoken[0], "agentId", "uuid")
        run_id = f"{session}-{agent}"
        file.warn("This sub-agent's session was not loaded, so it is a run of its own.")
        main, transcripts = lines, {}
    else:
        main, transcripts = _split(_without_copied_history(lines, session, file))
        transcripts |= _transcripts_beside(file, session or "")
    run = RunBuilder(run_id=run_id, agent=NAME)
    bookkeeping = _add_agent(run, "user", main, transcripts, file)
    titles = (first_of(line, "customTitle", "aiTitle", "summary") for _, line in reversed(lines))
    facts = {name: last.get(name) for name in ("cwd", "version", "gitBranch", "entrypoint")}
    run.run.meta = without(
        {**facts, "title": next(filter(None, titles), None), "bookkeeping": bookkeeping or None}
    )
    if not any(step.kind == "user" for step in run.steps):
        commands = (_COMMAND.findall(step.text or "") for step in run.steps if step.kind == "system")
        run.run.task = " ".join(next(filter(None, commands), ()))
    yield run


def _is_marked(line: dict[str, Any]) -> bool:
    kind = str(line.get("type"))
    if "sessionId" in line:
        return kind in BOOKKEEPING or (kind in _SPEAKERS and "message" in line)
    return "session_id" in line and kind in _SPEAKERS and "parent_tool_use_id" in line


def _session_of(line: dict[str, Any]) -> str | None:
    return as_text(first_of(line, "sessionId", "session_id"))


def _lines_of(records: list[Any], file: LogFile) -> list[Line]:
    """Each line once: resuming and compacting can write one again."""
    lines: dict[Any, Line] = {}
    for index, line in enumerate(records):
        if isinstance(line, dict):
            lines.setdefault(as_text(line.get("uuid")) or index, (index, line))
        else:
            file.unknown("lines that are not objects")
    return list(lines.values())


def _without_copied_history(lines: list[Line], session: str | None, file: LogFile) -> list[Line]:
    """Lines copied from another session are left to it, if its file is here."""
    origins = [
        as_text(dig(line, "forkedFrom", "sessionId") if "forkedFrom" in line else line.get("sessionId"))
        for _, line in lines
    ]
    present = {o for o in set(origins) - {session, None} if file.sibling(f"{o}.jsonl")}
    present.discard(file.name.removesuffix(".jsonl"))
    for origin in present:
        file.unknown(f"lines copied from session {origin}", origins.count(origin))
    return [line for line, origin in zip(lines, origins, strict=True) if origin not in present]


def _split(lines: list[Line]) -> tuple[list[Line], dict[str, _Transcript]]:
    """The main agent's lines, and those of sub-agents that are written among them."""
    main: list[Line] = []
    transcripts: dict[str, _Transcript] = {}
    owners: dict[str, str] = {}
    owner = None
    for entry in lines:
        line = entry[1]
        call_id = as_text(line.get("parent_tool_use_id"))
        if not call_id and not line.get("isSidechain"):
            main.append(entry)
            continue
        # The oldest logs name no agent: each is a chain of lines from one without a parent.
        before = line.get("parentUuid")
        chain = owners.get(str(before), owner) if before else None
        owner = owners[str(line.get("uuid"))] = str(call_id or line.get("agentId") or chain or entry[0])
        transcripts.setdefault(owner, _Transcript(call_id=call_id)).lines.append(entry)
    return main, transcripts


def _transcripts_beside(file: LogFile, session: str) -> dict[str, _Transcript]:
    home = file.name.removesuffix(".jsonl")
    found = [
        *file.glob(f"{home}/subagents/**/{_AGENT_FILES}"),
        *children_of(file, session, _AGENT_FILES, _session_of),
    ]
    file.claim(*file.glob(f"{home}/tool-results/*"), *file.glob(f"{home}/subagents/**/journal.jsonl"))
    transcripts: dict[str, _Transcript] = {}
    for child in found:
        name = child.name.removesuffix(".jsonl")
        if (agent := name.removeprefix("agent-")) not in transcripts and (records := records_of(child)):
            described = child.by_layout(f"{name}.meta.json")
            about = as_dict(dig(records_of(described), 0)) if described else {}
            call_id, role = as_text(about.get("toolUseId")), as_text(about.get("agentType"))
            transcripts[agent] = _Transcript(_lines_of(records, child), call_id, role)
            file.claim(child, described)
    return transcripts


def _add_agent(
    run: RunBuilder, caller: str, lines: list[Line], unplaced: dict[str, _Transcript], file: LogFile
) -> dict[str, int]:
    """Add an agent and those it spawned, which are taken out of ``unplaced``. Return what was bookkeeping."""
    agents = []

    def add(transcript: _Transcript, call_id: str | None, role: str | None) -> None:
        child = RunBuilder(actor=transcript.role or role or "sub-agent")
        _add_agent(child, run.actor, transcript.lines, unplaced, file)
        agents.append(SubAgent(child, call_id))

    for spawned in _take_spawned(lines, unplaced) if unplaced else ():
        add(*spawned)
    while caller == "user" and unplaced:
        name = next(iter(unplaced))
        add(unplaced.pop(name), None, "compaction" if name.startswith("acompact") else None)
    thread = Thread(run, caller)
    thread.add(lines, SubAgents(run, agents))
    found = {agent.call_id for agent in agents}
    for step in run.steps:
        if step.tool in _SPAWNING_TOOLS and step.call_id not in found and not step.is_error:
            file.unknown("sub-agents whose transcript is not in the loaded folder")
    return dict(thread.bookkeeping)


def _take_spawned(
    lines: list[Line], unplaced: dict[str, _Transcript]
) -> list[tuple[_Transcript, str, str | None]]:
    """The transcripts that these lines spawned, each with its call and its role."""
    calls, named = _calls_and_agents(lines)
    prompts: dict[Any, list[str]] = {}
    taken = {*named.values(), *(transcript.call_id for transcript in unplaced.values())}
    for call_id, arguments in calls.items():
        if call_id not in taken and (prompt := as_text(arguments.get("prompt"))):
            prompts.setdefault(prompt, []).append(call_id)
    spawned = []
    for agent, transcript in list(unplaced.items()):
        # An agent that is still running, or an old one, is known only by its prompt.
        asked = prompts.get(_prompt_of(transcript))
        link = transcript.call_id or named.get(agent) or (asked.pop(0) if asked else None)
        if link is not None and link in calls:
            spawned.append((unplaced.pop(agent), link, as_text(calls[link].get("subagent_type"))))
    return spawned


def _calls_and_agents(lines: list[Line]) -> tuple[dict[str, dict[str, Any]], dict[str, str]]:
    """The arguments of each call, and the call that each named agent came from."""
    calls: dict[str, dict[str, Any]] = {}
    named: dict[str, str] = {}
    for _, line in lines:
        kind = line.get("type")
        if kind == "assistant":
            for block in dicts(dig(line, "message", "content")):
                if block.get("type") == "tool_use":
                    calls[str(block.get("id"))] = as_dict(block.get("input"))
        elif kind == "user" and (agent := as_dict(line.get("toolUseResult")).get("agentId")):
            named.setdefault(str(agent), str(dig(line, "message", "content", 0, "tool_use_id")))
        elif kind == "progress" and (agent := as_dict(line.get("data")).get("agentId")):
            named.setdefault(str(agent), str(line.get("parentToolUseID")))
    return calls, named


def _prompt_of(transcript: _Transcript) -> str | None:
    prompts = (line for _, line in transcript.lines if line.get("type") == "user")
    return content_of(RunBuilder(), dig(next(prompts, None), "message", "content"))[0]
