"""mini-swe-agent trajectories: v1, and v2 in text, tool-call and Responses modes.

A result is what the model saw. If that was shortened, ``meta.full_output`` has it all.
"""

import re
from collections.abc import Iterator
from typing import Any

from workbench.corpus import Step
from workbench.readers.builder import RunBuilder, note
from workbench.readers.content import content_of
from workbench.readers.formats._coding import first_prompt, task_in
from workbench.readers.formats._ids import lasting_id
from workbench.readers.formats._responses import add_model_item, is_call
from workbench.readers.log_file import LogFile
from workbench.readers.parts import listed_calls
from workbench.readers.usage import add_usage
from workbench.readers.values import as_count, as_dict, as_text, dicts, dig, first_of, without

NAME = "mini-swe-agent"
PRIORITY = 80

_SUBMIT = re.compile("COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT|MINI_SWE_AGENT_FINAL_OUTPUT")
_FENCES = (
    re.compile(r"```mswea_bash_command\s*\n(.*?)\n```", re.DOTALL),
    re.compile(r"```bash\s*\n(.*?)\n```", re.DOTALL),
    re.compile(r"<(?:mswea_bash_command|bash_code)>(.*?)</(?:mswea_bash_command|bash_code)>", re.DOTALL),
)
_ANY_FENCE = re.compile(r"```[\w-]*[ \t]*\n(.*?)\n```", re.DOTALL)
_EXIT_CODE = re.compile(r'<returncode>(-?\d+)</returncode>\s*|^\s*\{\s*"returncode": (-?\d+)')
_TIMED_OUT = re.compile(r"The last command <command>.*?</command> timed out", re.DOTALL)
_REJECTED = ("Please always provide EXACTLY ONE action", "Format error")
_FROM_PERSON = ("Interrupted by user", "The user added a new task", "Command not executed")


def detect(file: LogFile) -> bool:
    first = file.first
    if str(first.get("trajectory_format")).startswith("mini-swe-agent"):
        return True
    if "messages" in first:
        return "model_stats" in as_dict(first.get("info")) and "history" not in first
    # A bare list has no marker but the submit command that its prompt teaches.
    opening = [message for message in file.head[:2] if message.get("role") in ("system", "user")]
    return any(_SUBMIT.search(as_text(message.get("content")) or "") for message in opening)


def read(file: LogFile) -> Iterator[RunBuilder]:
    records = None if "messages" in file.first else [{"messages": file.records}]
    return file.each(lambda record: _run_of(record, file), records)


def _run_of(record: dict[str, Any], file: LogFile) -> RunBuilder:
    info, messages = as_dict(record.get("info")), list(map(as_dict, record["messages"]))
    named = file.name.removesuffix(".traj.json") if file.name.endswith(".traj.json") else None
    run = RunBuilder(
        agent=NAME,
        task_id=record.get("instance_id") or (named if named != "last_mini_run" else None),
        model=dig(info, "config", "model", "model_name"),
        stop_reason=info.get("exit_status") or None,
        # Zero means that cost tracking was off.
        cost_usd=dig(info, "model_stats", "instance_cost") or None,
        # The model's settings can hold an API key.
        meta=without(info, "config", "exit_status"),
    )
    run.stem = as_text(record.get("instance_id")) or NAME
    for run.index, message in enumerate(messages):
        if message.get("role") == "assistant" or message.get("object") == "response":
            _add_reply(run, message, as_dict(dig(messages, run.index + 1)))
        else:
            _add_other(run, message)
    prompt = first_prompt(run)
    template = as_text(dig(info, "config", "agent", "instance_template"))
    run.run.task = _filled_in(template or "", prompt or "") or task_in(prompt)
    # The file is saved again after every step, and its first response is what stays the same.
    if opening := next((reply for reply in map(_response_of, messages) if reply.get("id")), None):
        run.run.run_id = lasting_id(run.stem, opening["id"], first_of(opening, "created", "created_at"))
    return run


def _response_of(message: dict[str, Any]) -> dict[str, Any]:
    return message if message.get("object") == "response" else as_dict(dig(message, "extra", "response"))


def _time_of(message: dict[str, Any]) -> Any:
    return dig(message, "extra", "timestamp") or message.get("timestamp")


def _add_reply(run: RunBuilder, message: dict[str, Any], following: dict[str, Any]) -> None:
    extra, response = as_dict(message.get("extra")), _response_of(message)
    run.turn(time=_time_of(message) or response.get("created"), model=as_text(response.get("model")))
    for source in (message, as_dict(dig(response, "choices", 0, "message"))):
        if run.think(first_of(source, "reasoning_content", "reasoning")):
            break
    items = dicts(message.get("output"))
    for item in items:
        add_model_item(run, item)
    text = content_of(run, message.get("content"))[0] or ""
    if calls := listed_calls(run, message):
        run.say(text)
        for call in calls:
            run.call(call.tool, call.args, call.call_id)
    elif not any(map(is_call, items)):
        _add_fenced(run, text, extra, following)
    add_usage(run, response.get("usage"), cost=extra.get("cost"))


def _add_fenced(run: RunBuilder, text: str, extra: dict[str, Any], following: dict[str, Any]) -> None:
    """A reply in text mode runs only if it holds exactly one command."""
    answer = content_of(RunBuilder(), following.get("content"))[0] or ""
    ran = _EXIT_CODE.match(answer)
    # The fence can be configured, so any single one will do if an exit code follows.
    fences = (*_FENCES, _ANY_FENCE) if ran else _FENCES
    found = next(filter(None, (list(fence.finditer(text)) for fence in fences)), [])
    commands = [action.get("command") for action in dicts(extra.get("actions"))]
    if len(found) == 1 and not answer.startswith(_REJECTED):
        commands = commands or [found[0][1].strip()]
        text = (text[: found[0].start()] + text[found[0].end() :]).strip()
    run.say(text)
    for command in commands:
        run.call("bash", {"command": command})


def _add_other(run: RunBuilder, message: dict[str, Any]) -> None:
    role, extra = message.get("role"), as_dict(message.get("extra"))
    text, images = content_of(run, first_of(message, "content", "output"))
    text, interrupt = text or "", str(extra.get("interrupt_type") or "")
    last = run.steps[-1] if run.steps else None
    awaited = last if last and last.kind == "tool" and last.result is None else None
    from_person = interrupt.startswith("User") or text.startswith(_FROM_PERSON)
    if role == "exit":
        _add_exit(run, message, text, awaited)
    elif role == "tool" or "call_id" in message or (awaited and not interrupt and not from_person):
        _add_result(run, message, text, images)
    elif role in ("system", "user"):
        run.turn(time=_time_of(message))
        if role == "user" and (from_person or "actions" in extra or not first_prompt(run)):
            run.user(text, images=images)
            for action in dicts(extra.get("actions")):
                run.call("bash", {"command": action.get("command")}, actor="user")
        else:
            rejected = interrupt == "FormatError" or bool(last and last.kind in ("message", "thought"))
            step = run.system(text, is_error=rejected or None)
            # v2 drops a malformed reply, and bills it on the complaint.
            add_usage(run, _response_of(message).get("usage"), cost=extra.get("cost"), step=step)
    else:
        run.unknown(f"messages with the role {role!r}")


def _add_exit(run: RunBuilder, message: dict[str, Any], text: str, awaited: Step | None) -> None:
    status = dig(message, "extra", "exit_status")
    run.run.stop_reason = run.run.stop_reason or status
    if awaited and status == "Submitted":
        run.result(text, awaited.call_id)
    elif status != "Submitted":
        run.turn(time=_time_of(message))
        run.system(text or status, is_error=True)


def _add_result(run: RunBuilder, message: dict[str, Any], text: str, images: list[str] | None) -> None:
    extra = as_dict(message.get("extra"))
    code = as_count(extra.get("returncode"))
    if header := _EXIT_CODE.match(text):
        code = as_count(header[1] or header[2])
        body = text[header.end() :].rstrip()
        if body.startswith("<output>") and body.endswith("</output>"):
            text = body.removeprefix("<output>").removesuffix("</output>").removeprefix("\n")
    broke = extra.get("exception_info") or _TIMED_OUT.match(text)
    failed = True if broke else None if code is None else code != 0
    call_id = first_of(message, "tool_call_id", "call_id")
    step = run.result(text, call_id, is_error=failed, images=images, time=_time_of(message))
    # The result is what the model saw, which the template may have shortened.
    whole = as_text(extra.get("raw_output")) or ""
    note(step, exit_code=code, full_output=None if whole.strip() in text else whole)


def _filled_in(template: str, prompt: str) -> str | None:
    """What took the place of ``{{task}}``."""
    before, *rest = re.split(r"\{\{\s*task\s*\}\}", template, maxsplit=1)
    if not rest or not prompt.startswith(before):
        return None
    after = re.split(r"\{[{%#]", rest[0], maxsplit=1)[0].strip()
    end = prompt.rfind(after) if after else len(prompt)
    return prompt[len(before) : end].strip() if end > len(before) else None
