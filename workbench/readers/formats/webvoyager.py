"""WebVoyager: a folder per run, with ``interact_messages.json`` and numbered screenshots.

A call's screenshot shows the screen after it.
"""

import re
from collections.abc import Iterator
from typing import Any

from workbench.corpus import Step
from workbench.readers.builder import RunBuilder
from workbench.readers.failures import mark_inferred
from workbench.readers.formats._ids import content_id
from workbench.readers.log_file import LogFile
from workbench.readers.values import as_dict, as_text, dicts

NAME = "webvoyager"
PRIORITY = 50

_TASK = re.compile(r"Now given a task:\s*(.*?)\s*Please interact with", re.DOTALL)
_FOLDER = re.compile(r"task(.+--\d+)")
_ACTION = re.compile(r"\W*(\w+)\W*?\s*(?:\[(\w+)\])?[;:\s]*(.*)", re.DOTALL)
_FAILURES = ("The action you have chosen cannot be", "Format ERROR")


def detect(file: LogFile) -> bool:
    opening = next((message for message in file.head[:2] if message.get("role") == "user"), {})
    return "Now given a task:" in _text(opening)[:200]


def read(file: LogFile) -> Iterator[RunBuilder]:
    run = RunBuilder(agent="WebVoyager")
    file.claim(file.sibling("agent.log"), *file.glob("screenshot*.png"))
    replies = 0
    awaiting: Step | None = None
    for index, message in enumerate(file.records):
        role, text = as_dict(message).get("role"), _text(as_dict(message))
        run.turn(index)
        if role == "assistant":
            replies += 1
            awaiting = _add_reply(run, text)
            continue
        # Screenshot N is what the model saw before its reply N.
        picture = file.sibling(f"screenshot{replies + 1}.png") if role == "user" else None
        images = [picture.source] if picture else None
        if role == "system":
            run.system(text)
        elif awaiting:
            awaiting.result, awaiting.is_error, awaiting.images = text, False, images
            if text.startswith(_FAILURES):
                mark_inferred(awaiting)
            awaiting = None
        elif replies:
            run.add("system", "environment", text, is_error=text.startswith(_FAILURES), images=images)
        else:
            run.user(text, images=images)
            run.run.task = match[1] if (match := _TASK.search(text)) else None
    _name(run, file)
    yield run


def _text(message: dict[str, Any]) -> str:
    """Image parts hold only a placeholder."""
    content = message.get("content")
    if isinstance(content, list):
        return "\n".join(as_text(part["text"]) or "" for part in dicts(content) if "text" in part)
    return as_text(content) or ""


def _add_reply(run: RunBuilder, text: str) -> Step | None:
    thought, _, action = text.partition("Action:")
    match = _ACTION.match(action)
    if match is None:
        run.say(text)
        return None
    run.think(thought.strip().removeprefix("Thought:").strip())
    name, element, rest = match[1], match[2], match[3].strip()
    if name == "ANSWER":
        run.say(action.strip().removeprefix("ANSWER").strip(";:[] \n"))
        run.run.stop_reason = name
        return None
    arguments = {"element": element, "text": rest.strip("[]")}
    return run.call(name, {key: value for key, value in arguments.items() if value})


def _name(run: RunBuilder, file: LogFile) -> None:
    """The task id is only a folder's name, so the run's id is made without it."""
    run.run.run_id = content_id(NAME, [[step.text, step.tool, step.args] for step in run.steps])
    if match := _FOLDER.fullmatch(file.folders[-1]):
        run.run.task_id = match[1]
