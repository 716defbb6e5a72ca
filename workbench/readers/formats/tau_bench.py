"""tau-bench results: a list of ``{task_id, trial, reward, info, traj}``.

``task_id`` carries the domain (``airline/0``), since each domain counts from 0. The model is named only in
the file name.
"""

import re
from collections.abc import Iterator
from typing import Any

from workbench.readers.builder import RunBuilder
from workbench.readers.failures import presume_success
from workbench.readers.log_file import LogFile
from workbench.readers.messages import add_message
from workbench.readers.values import as_dict, as_list, as_number, as_text, decoded, dicts, dig, without

NAME = "tau-bench"
PRIORITY = 60

_DOMAIN = re.compile(r"#\s*(\w+) agent policy", re.IGNORECASE)
# The harness writes <strategy>-<model>-<temperature>_range_...; published files are <model>-<domain>.
_MODEL = re.compile(
    r"(?:tool-calling|act|react|few-shot)-(.+)-[\d.]+_range_.*|(.+)-(?:airline|retail)(?: \(\d+\))?\.\w+"
)
_REACT_ACTION = re.compile(r"(?:Thought:)?(.*)Action:\s*(\{.*\})\s*", re.DOTALL)
_REACT_RESULT = "API output: "


def detect(file: LogFile) -> bool:
    return any({"traj", "task_id", "reward"} <= record.keys() for record in file.head)


def read(file: LogFile) -> Iterator[RunBuilder]:
    named = _MODEL.fullmatch(file.name)
    model = named and (named[1] or named[2])
    # A run that crashed has no messages to tell its domain by.
    domain = next(filter(None, map(_domain, file.head)), None)
    return file.each(lambda record: _run(record, model, _domain(record) or domain))


def _domain(record: dict[str, Any]) -> str | None:
    found = _DOMAIN.match(str(dig(record, "traj", 0, "content"))[:100].lstrip())
    return found[1].lower() if found else None


def _run(record: dict[str, Any], model: str | None, domain: str | None) -> RunBuilder:
    info = as_dict(record.get("info"))
    task = as_dict(info.get("task"))
    task_id = as_text(record["task_id"])
    run = RunBuilder(
        task_id=f"{domain}/{task_id}" if domain else task_id,
        trial=record.get("trial"),
        task=task.get("instruction"),
        model=record.get("model") or model,
        score=as_number(record.get("reward")),
        stop_reason=info.get("error"),
        reference=_reference(task, info.get("reward_info")),
        meta=without(info, "task", "reward_info", "error")
        | without(record, "task_id", "trial", "reward", "info", "traj", "model"),
    )
    if "index" in as_dict(dig(record, "traj", 0)) and record.get("trial") == record["task_id"]:
        # AgentRx's copies number their messages, and repeat the task where the trial belongs.
        run.run.trial = 0
    if domain == "retail" and not run.run.score:
        run.keys.append(f"agentrx/{task_id}")
    messages = as_list(decoded(record["traj"]))
    may_react = not any(message.get("role") == "tool" for message in dicts(messages))
    for run.index, message in enumerate(messages):
        if not (may_react and _add_react(run, as_dict(message))):
            add_message(run, message)
    for step in run.steps:
        if step.result is not None:
            presume_success(step)
    return run


def _add_react(run: RunBuilder, message: dict[str, Any]) -> bool:
    """The act and react strategies write calls and results as text."""
    text = message.get("content")
    if not isinstance(text, str):
        return False
    if message.get("role") == "user" and text.startswith(_REACT_RESULT):
        run.result(text.removeprefix(_REACT_RESULT))
        return True
    if message.get("role") != "assistant" or not text.startswith(("Thought:", "Action:")):
        return False
    parts = _REACT_ACTION.fullmatch(text) if text.count("Action:") < 10 else None
    action = as_dict(parts and decoded(parts[2]))
    if not parts or "name" not in action:
        return False
    run.turn()
    run.think(parts[1].strip())
    if action["name"] == "respond":
        run.say(dig(action, "arguments", "content"))
    else:
        run.call(action["name"], action.get("arguments"))
    return True


def _reference(task: dict[str, Any], grader: Any) -> dict[str, Any]:
    reference = without(
        {"outputs": task.get("outputs"), "grader": without(as_dict(grader), "actions") or None}
    )
    if isinstance(task.get("actions"), list):
        reference["actions"] = [
            {"tool": action.get("name"), "args": action.get("kwargs") or action.get("arguments") or {}}
            for action in dicts(task["actions"])
            if action.get("name") != "respond"
        ]
    return reference
