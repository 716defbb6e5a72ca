"""ShareGPT-style tuning data: function-call turns, Hermes tags, free-text actions and ToolBench rows."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from workbench.readers.builder import RunBuilder, note
from workbench.readers.columns import renamed
from workbench.readers.formats._text_calls import calls_in, environment_of, written_calls
from workbench.readers.log_file import LogFile
from workbench.readers.messages import tool_schemas
from workbench.readers.run_fields import apply_run_fields
from workbench.readers.values import as_dict, as_text, decoded, dicts, first_of, literal, without

NAME = "sharegpt"
PRIORITY = 22


class _Utterance(NamedTuple):
    """One entry of a conversation, under our name for its role."""

    role: str
    text: str
    thought: str | None
    calls: str | None
    """JSON text of the calls that the turn lists beside its text."""


_LISTS = ("conversations", "conversation", "messages")
_ROLES = {
    "human": "user",
    "gpt": "assistant",
    "function": "tool",
    "observation": "tool",
    "function_response": "tool",
    "tool_response": "tool",
    "tool_call": "function_call",
}
_PREFIX_ROW = re.compile(r"Step \d+:")
_THOUGHT = re.compile(r"\s*<think>(.*?)</think>", re.DOTALL)
_RESPONSE = re.compile(r"<tool_response>\s*(.*?)\s*(?:</tool_response>|\Z)", re.DOTALL)
_TOOLS = re.compile(r"<tools>(.*?)</tools>", re.DOTALL)
_ACKNOWLEDGEMENT = re.compile(r"ok(?:ay)?\b.{0,150}", re.IGNORECASE | re.DOTALL)
_OBSERVED = ("Observation", "OBSERVATION", "EXECUTION RESULT")
_AFTER_THE_EXAMPLE = "Now, I will start a new problem"


def detect(file: LogFile) -> bool:
    if not any(map(_is_sharegpt, file.head)):
        return False
    # One reply that looks like an action does not outweigh structured calls in other records.
    turns = (turn for record in file.head for turn in dicts(decoded(first_of(record, *_LISTS))))
    return not any(turn.get("tool_calls") and "role" in turn for turn in turns)


def read(file: LogFile) -> Iterator[RunBuilder]:
    records = file.records if _PREFIX_ROW.match(str(file.first.get("id"))) else None
    columns = file.options.columns
    return file.each(
        lambda record: _run_of(renamed(record, columns) if columns else record),
        records and _longest(records, file),
    )


def _is_sharegpt(record: dict[str, Any]) -> bool:
    turns = dicts(decoded(first_of(record, *_LISTS)))
    if any("from" in turn and "value" in turn for turn in turns):
        return True
    # With role and content it is a plain chat, unless its calls are written as text.
    if any(not isinstance(turn.get("content"), str) for turn in turns):
        return False
    return bool(turns and environment_of(record.get("id"))) or any(
        turn.get("role") in ("function_call", "tool_call")
        or (turn.get("role") == "assistant" and any(calls_in(turn["content"], None, observed=False)[1]))
        for turn in turns
    )


def _turns_in(record: dict[str, Any]) -> list[_Utterance]:
    turns = []
    for turn in decoded(first_of(record, *_LISTS)) or record["conversations"]:
        role = str(first_of(turn, "from", "role")).lower()
        text, calls = first_of(turn, "value", "content"), turn.get("tool_calls") or turn.get("function_call")
        thought = as_text(first_of(turn, "reasoning_content", "reasoning"))
        turns.append(_Utterance(_ROLES.get(role, role), as_text(text) or "", thought, as_text(calls or None)))
    return turns


def _longest(records: list[Any], file: LogFile) -> list[Any]:
    """Each ToolBench row is the start of an episode, so keep those that no other row continues."""
    rows = list(file.each(lambda record: (record, tuple(map(hash, _turns_in(record)))), records))
    continued = {turns[:length] for _, turns in rows for length in range(len(turns))}
    kept = [record for record, turns in rows if turns not in continued]
    if len(kept) < len(rows):
        file.unknown("rows that a longer row of the same episode repeats", len(rows) - len(kept))
    return kept


def _run_of(record: dict[str, Any]) -> RunBuilder:
    turns, environment = _turns_in(record), environment_of(record.get("id"))
    run = RunBuilder()
    apply_run_fields(run, without(record, *_LISTS, "system", "tools"))
    if not _PREFIX_ROW.match(str(record.get("id"))):
        run.stem = run.stem or run.run.task_id or as_text(record.get("id"))
    system = as_text(record.get("system")) or ""
    run.turn()
    run.system(system)
    prompts = [system, *(turn.text for turn in turns if turn.role == "system")]
    if tools := tool_schemas(record.get("tools")) or _tools_in(prompts):
        note(run.run, tools=tools)
    start = _start_of_episode(turns) if environment else 0
    for index, turn in enumerate(turns):
        run.index = index
        following = turns[index + 1].text if index + 1 < len(turns) else ""
        _add_turn(run, turn if index >= start else turn._replace(role="system"), environment, following)
    return run


def _tools_in(prompts: list[str]) -> list[dict[str, Any]]:
    """Hermes lists them in tags, as one array or one to a line."""
    for body in (body for prompt in prompts for body in _TOOLS.findall(prompt)):
        listed = literal(body)
        if tools := tool_schemas(
            listed if isinstance(listed, list) else list(map(literal, body.splitlines()))
        ):
            return tools
    return []


def _start_of_episode(turns: list[_Utterance]) -> int:
    """Instructions, their acknowledgement and a worked example can come before the task."""
    start = 0
    for index, (role, text, *_) in enumerate(turns):
        if role == "user" and text.startswith(_AFTER_THE_EXAMPLE):
            return index
        if (
            role == "assistant"
            and index <= 2
            and _ACKNOWLEDGEMENT.fullmatch(text)
            and "action:" not in text.lower()
        ):
            start = index + 1
    return start if start < len(turns) else 0


def _add_turn(run: RunBuilder, turn: _Utterance, environment: str | None, following: str) -> None:
    role, text = turn.role, turn.text
    awaited = bool(run.steps) and run.steps[-1].kind == "tool" and run.steps[-1].result is None
    from_environment = awaited and (environment or text.startswith(_OBSERVED))
    if role == "tool" or (
        role == "user" and (from_environment or text.lstrip().startswith("<tool_response>"))
    ):
        _add_results(run, text)
        return
    # Parallel calls can be a turn each, with their results after them all.
    if not (awaited and role == "function_call"):
        run.turn()
    if role == "system":
        run.system(text)
    elif role == "user":
        run.user(text)
    else:
        _add_reply(run, turn, environment, following.startswith(_OBSERVED))


def _add_reply(run: RunBuilder, turn: _Utterance, environment: str | None, observed: bool) -> None:
    role, text = turn.role, turn.text
    run.think(turn.thought)
    if thought := _THOUGHT.match(text):
        run.think(thought[1].strip())
        text = text[thought.end() :]
    if turn.calls:
        calls = written_calls(turn.calls)
    elif role == "function_call" and "<tool_call>" not in text:
        text, calls = "", written_calls(text)
    else:
        text, calls = calls_in(text, environment, observed=observed)
    run.say(text.strip(), actor=run.actor if role in ("assistant", "function_call") else role)
    for tool, arguments in calls:
        run.call(tool, arguments)


def _add_results(run: RunBuilder, text: str) -> None:
    """Results pair with calls by position."""
    results: list[Any] = _RESPONSE.findall(text)
    if not results:
        awaited = next(
            (n for n, s in enumerate(reversed(run.steps)) if s.kind != "tool" or s.result is not None), 0
        )
        listed = decoded(text) if awaited > 1 else None
        results = listed if isinstance(listed, list) and len(listed) == awaited else [text]
    for result in results:
        body = as_dict(literal(result) if isinstance(result, str) else result)
        # Hermes wraps each result with its tool's name.
        if "content" in body and body.keys() <= {"name", "content", "tool_call_id"}:
            result, body = body["content"], as_dict(decoded(body["content"]))
        run.result(result, is_error=bool(body["error"]) if "error" in body else None)
