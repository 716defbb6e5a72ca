"""SWE-agent ``.traj`` files, 0.x and 1.x.

Tokens are the agent's own estimates, for the whole run. Demonstrations are left out. Each attempt of the
retry agent is a trial, and only the chosen one is graded.
"""

import re
from collections.abc import Iterator
from typing import Any

from workbench.readers.builder import RunBuilder, note
from workbench.readers.content import content_of
from workbench.readers.failures import mark_inferred
from workbench.readers.formats._coding import first_prompt, task_in
from workbench.readers.formats._ids import lasting_id
from workbench.readers.log_file import LogFile
from workbench.readers.parts import listed_calls
from workbench.readers.values import as_dict, as_number, as_text, decoded, dicts, dig, without

NAME = "swe-agent"
PRIORITY = 60

_COMPANIONS = (".pred", ".patch", ".config.yaml", ".info.log", ".debug.log", ".trace.log")
_MODEL_NAME = re.compile(r"^\s+model_name: *['\"]?([^\s'\"]+)", re.MULTILINE)
_PROGRAM = re.compile(r"\s*([\w./-]+)(?:\s|$)")
_EXIT_NOTICE = re.compile(r"Exit(?:ing)? due to ")
# The log has no flag or exit code. These are the words in which SWE-agent's own tools refuse.
_REFUSAL = re.compile(
    r"\s*(?:Your proposed edit has introduced new syntax error|Your edit was not applied"
    r"|No replacement was performed|EXECUTION TIMED OUT|COMMAND FAILED TO EXECUTE"
    r"|The command '(?s:.*?)' was cancelled because|Your bash command contained syntax errors"
    r"|No file open|Invalid `\w+` parameter|Parameter `\w+` is required|File already exists at"
    r"|The path \S+ (?:does not exist|is not an absolute path)|(?:File|Directory) \S+ not found)"
)


def detect(file: LogFile) -> bool:
    record = as_dict(dig(file.first, "attempts", 0)) or file.first
    step = as_dict(dig(record, "trajectory", 0))
    if {"action", "observation", "response"} <= step.keys() and not record.keys().isdisjoint(
        ("info", "history")
    ):
        return True
    if {"trajectory", "history", "info", "environment"} <= record.keys():
        # A run that failed before its first step still counts.
        return True
    opening = as_dict(dig(record, "history", 0))
    return "role" in opening and ("agent" in opening or file.name.endswith(".traj"))


def read(file: LogFile) -> Iterator[RunBuilder]:
    name = file.name.removesuffix(".json").removesuffix(".traj")
    file.claim(*(file.by_layout(name + suffix) for suffix in _COMPANIONS))
    for record in dicts(file.records):
        attempts = dicts(record.get("attempts"))
        if not attempts:
            yield _run_of(record, name, file)
        chosen = dig(record, "info", "best_attempt_idx")
        # The top level copies the chosen attempt, with the cost of them all.
        for trial, attempt in enumerate(attempts):
            run = _run_of({"replay_config": record.get("replay_config"), **attempt}, name, file, trial)
            note(run.run, chosen_attempt=trial == chosen)
            run.takes_verdict = trial == chosen
            yield run


def _run_of(record: dict[str, Any], name: str, file: LogFile, trial: int | None = None) -> RunBuilder:
    info, config = as_dict(record.get("info")), as_dict(decoded(record.get("replay_config")))
    problem, stats = as_dict(config.get("problem_statement")), as_dict(info.get("model_stats"))
    own_id = problem.get("id") or record.get("instance_id")
    run = RunBuilder(
        agent=NAME,
        task_id=own_id or name,
        trial=trial,
        model=dig(config, "agent", "model", "name") or _model_in_arguments(file),
        stop_reason=info.get("exit_status"),
        # Replays and people's runs record zeros.
        input_tokens=stats.get("tokens_sent") or None,
        output_tokens=stats.get("tokens_received") or None,
        cost_usd=stats.get("instance_cost") or None,
        reference={"tests": tests} if (tests := dig(problem, "extra_fields", "fail_to_pass")) else None,
        meta={key: value for key, value in without(info, "exit_status").items() if "edited_files" not in key},
    )
    run.stem = as_text(own_id) or NAME
    run.keys.append(name)
    history = [message for message in dicts(record.get("history")) if not message.get("is_demo")]
    if examples := len(dicts(record.get("history"))) - len(history):
        note(run.run, demonstration_messages=examples)
    replies = _add_opening(run, history)
    steps = dicts(record.get("trajectory"))
    _add_steps(run, steps or list(_steps_in(history)), replies)
    run.run.task = problem.get("text") or task_in(first_prompt(run))
    # The file is saved again after every step, and no two runs time their first step alike.
    if timing := dig(steps, 0, "execution_time"):
        run.run.run_id = lasting_id(run.stem, trial, steps[0].get("response"), timing)
    return run


def _model_in_arguments(file: LogFile) -> str | None:
    arguments = file.by_layout("args.yaml")
    file.claim(arguments)
    found = arguments and _MODEL_NAME.search(arguments.text)
    return found[1] if found else None


def _add_opening(run: RunBuilder, history: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Add the prompts before the first reply, and return the replies."""
    for message in history:
        if message.get("role") == "assistant":
            break
        run.turn()
        text, images = content_of(run, message.get("content"))
        (run.system if message.get("role") == "system" else run.user)(text, images=images)
    return [message for message in history if message.get("role") == "assistant"]


def _steps_in(history: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """A demonstration has no ``trajectory``."""
    for place, message in enumerate(history):
        if message.get("role") == "assistant":
            answer = as_dict(dig(history, place + 1))
            observation = None if answer.get("role") == "assistant" else answer.get("content")
            yield {"thought": message.get("content"), **message, "observation": observation}


def _add_steps(run: RunBuilder, steps: list[dict[str, Any]], replies: list[dict[str, Any]]) -> None:
    """``trajectory`` is the whole run. ``history`` has the structured calls, but not every step."""
    matched = 0
    for index, step in enumerate(steps):
        action = (as_text(step.get("action")) or "").strip()
        reply: dict[str, Any] = {}
        # Old versions also keep a rejected reply in the history.
        for place in range(matched, min(matched + 4, len(replies))):
            if (as_text(replies[place].get("action")) or "").strip() == action:
                reply, matched = replies[place], place + 1
                break
        run.turn(index)
        _add_step(run, step, action, reply)


def _add_step(run: RunBuilder, step: dict[str, Any], action: str, reply: dict[str, Any]) -> None:
    said = content_of(run, step.get("thought") or (None if action else step.get("response")))[0]
    observation, images = content_of(run, step.get("observation"))
    if _EXIT_NOTICE.match(said or ""):
        # Written by the harness, as if the model had said it.
        run.system("\n".join(filter(None, (said, observation))), is_error=True)
        return
    run.think(
        "\n".join(as_text(block.get("thinking")) or "" for block in dicts(reply.get("thinking_blocks")))
    )
    run.say(said and said.strip())
    calls = [run.call(call.tool, call.args, call.call_id) for call in listed_calls(run, reply)]
    if action and not calls:
        program = _PROGRAM.match(action)
        calls = [run.call(program[1] if program else "bash", {"command": action})]
    if not calls:
        run.system(observation)
    elif observation is not None:
        run.answer(calls[0], observation, images=images)
        if _REFUSAL.match(observation):
            mark_inferred(calls[0])
        calls[0].duration_s = as_number(step.get("execution_time")) or None
