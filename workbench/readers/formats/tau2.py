"""tau2-bench results: ``{info, tasks, simulations}``, in one file or with a ``simulations`` folder.

Calls by the simulated user have the actor ``user``, and its tokens are not counted. The policy and the
user's persona are in ``meta``. A run that ended in ``infrastructure_error`` is ungraded. Where a
simulation's ``task_id`` names another task than the one that was graded, the task text and the answer key
follow the grader, with a warning.
"""

from collections.abc import Iterator
from typing import Any

from workbench.phrasing import counted
from workbench.readers.builder import RunBuilder
from workbench.readers.failures import presume_success
from workbench.readers.log_file import LogFile
from workbench.readers.messages import tool_schemas
from workbench.readers.usage import add_usage
from workbench.readers.values import (
    as_dict,
    as_number,
    as_text,
    decoded,
    dicts,
    dig,
    first_of,
    without,
)

NAME = "tau2"
PRIORITY = 70

_IN_COLUMNS = ("id", "task_id", "trial", "messages", "ticks", "reward_info", "termination_reason")
_CHECKS = {
    "actions": ("action_checks", "action"),
    "communicate_info": ("communicate_checks", "info"),
    "nl_assertions": ("nl_assertions", "nl_assertion"),
}
_INSTRUCTIONS = ("reason_for_call", "known_info", "unknown_info", "task_instructions")
_REVIEWS = ("review", "user_only_review")
_TIMES = ("start_time", "end_time", "duration", "timestamp")


def detect(file: LogFile) -> bool:
    keys = file.first.keys()
    is_results = {"info", "tasks"} <= keys and ("simulations" in keys or "simulation_index" in keys)
    return is_results or _is_simulation(file.first)


def read(file: LogFile) -> Iterator[RunBuilder]:
    if _is_simulation(file.first):
        header = file.by_layout("../results.json")
        yield from _runs(file, header.first if header else {}, None)
        return
    for results in file.records:
        yield from _runs(file, results, dicts(results.get("simulations")))
    if not file.first.get("simulations"):
        for part in file.glob("simulations/*.json"):
            yield from part.each(lambda part: _part(file, part), [part])


def _is_simulation(record: dict[str, Any]) -> bool:
    return "reward_info" in record and ("messages" in record or "termination_reason" in record)


def _part(file: LogFile, part: LogFile) -> RunBuilder | None:
    run = next(_runs(part, file.first, None), None)
    file.claim(part)
    if run:
        run.run.source = part.source
    return run


def _runs(file: LogFile, results: dict[str, Any], simulations: list[Any] | None) -> Iterator[RunBuilder]:
    info = as_dict(results.get("info"))
    tasks = {as_text(task.get("id")): task for task in dicts(results.get("tasks"))}
    misnumbered = []

    def run_of(simulation: dict[str, Any]) -> RunBuilder:
        task = tasks.get(as_text(simulation.get("task_id")))
        graded = _graded_criteria(as_dict(simulation.get("reward_info")))
        if task is None or not _agrees(task, graded):
            misnumbered.append(task)
            fitting = [other for other in tasks.values() if graded and _agrees(other, graded)]
            task = fitting[0] if len(fitting) == 1 else {"evaluation_criteria": graded}
        return _run(simulation, info, task)

    yield from file.each(run_of, simulations)
    if count := sum(task is not None for task in misnumbered):
        file.warn(
            f"In {counted(count, 'run')}, task_id names another task than the one that was graded. Task text "
            "and answer key follow the grader; task_id is as logged, so it may not match other files."
        )


def _graded_criteria(grader: dict[str, Any]) -> dict[str, list[Any]]:
    """The task's criteria, as far as the grader's checks repeat them."""
    criteria = {
        name: [check.get(field) for check in dicts(grader[checks])]
        for name, (checks, field) in _CHECKS.items()
        if grader.get(checks)
    }
    if str(dig(grader, "info", "action", "note")).startswith("No actions"):
        criteria["actions"] = []
    return criteria


def _agrees(task: dict[str, Any], graded: dict[str, list[Any]]) -> bool:
    def gist(items: Any) -> list[Any]:
        return [(x.get("name"), x.get("arguments")) if isinstance(x, dict) else x for x in items or ()]

    return all(gist(dig(task, "evaluation_criteria", name)) == gist(seen) for name, seen in graded.items())


def _run(simulation: dict[str, Any], info: dict[str, Any], task: dict[str, Any]) -> RunBuilder:
    environment = as_dict(info.get("environment_info"))
    domain, task_id = environment.get("domain_name"), as_text(simulation.get("task_id"))
    grader = as_dict(simulation.get("reward_info"))
    ending = simulation.get("termination_reason")
    tools = environment.get("tool_defs")
    run = RunBuilder(
        task_id=f"{domain}/{task_id}" if domain else task_id,
        trial=simulation.get("trial"),
        task=_task_text(task),
        agent=dig(info, "agent_info", "implementation"),
        model=dig(info, "agent_info", "llm") or simulation.get("model"),
        # The benchmark leaves runs that its own infrastructure broke out of its rates.
        score=None if ending == "infrastructure_error" else as_number(grader.get("reward")),
        stop_reason=ending,
        cost_usd=as_number(simulation.get("agent_cost")) or None,
        duration_s=as_number(simulation.get("duration")),
        reference=_reference(as_dict(task.get("evaluation_criteria")), grader)
        | without({name: simulation.get(name) for name in _REVIEWS}),
        meta=without(simulation, *_IN_COLUMNS, *_TIMES, "agent_cost", "policy", *_REVIEWS)
        | without(
            {
                "simulation_id": simulation.get("id"),
                "persona": dig(task, "user_scenario", "persona"),
                "user_model": dig(info, "user_info", "llm"),
                "policy": simulation.get("policy") or environment.get("policy"),
                "tools": tool_schemas(_definitions(tools)) or None,
            }
        ),
    )
    if not {"task_id", "termination_reason"} <= simulation.keys():
        # Earlier releases read it as a chat, under this id.
        run.stem = as_text(simulation.get("id")) or task_id or "chat"
    run.run.started_at = run.time(simulation.get("start_time"))
    _add_conversation(run, simulation)
    return run


def _definitions(tools: Any) -> Any:
    if not isinstance(tools, dict):
        return tools
    return [
        {"name": name, "description": dig(tool, "doc"), "parameters": dig(tool, "params")}
        for name, tool in tools.items()
    ]


def _task_text(task: dict[str, Any]) -> str | None:
    instructions = dig(task, "user_scenario", "instructions")
    if isinstance(instructions, dict):
        names = [*_INSTRUCTIONS, *sorted(instructions.keys() - {*_INSTRUCTIONS, "domain"})]
        return "\n\n".join(str(instructions[name]) for name in names if instructions.get(name))
    return as_text(instructions or task.get("ticket"))


def _reference(criteria: dict[str, Any], grader: dict[str, Any]) -> dict[str, Any]:
    reference = without(
        {
            "outputs": criteria.get("communicate_info"),
            "assertions": criteria.get("nl_assertions") or None,
            "grader": grader or None,
        }
    )
    if isinstance(criteria.get("actions"), list):
        reference["actions"] = [
            without(
                {
                    "tool": action.get("name"),
                    "args": action.get("arguments") or {},
                    "compare": action.get("compare_args"),
                    "actor": "user" if action.get("requestor") == "user" else None,
                }
            )
            for action in dicts(criteria["actions"])
        ]
    return reference


def _add_conversation(run: RunBuilder, simulation: dict[str, Any]) -> None:
    messages = dicts(simulation.get("messages")) or _from_ticks(dicts(simulation.get("ticks")))
    for run.index, message in enumerate(messages):
        _add_message(run, message)


def _add_message(run: RunBuilder, message: dict[str, Any]) -> None:
    role, time = message.get("role"), message.get("timestamp")
    if role == "tool":
        for answer in dicts(message.get("tool_messages")) or [message]:
            call_id = first_of(answer, "tool_call_id", "id")
            flag, time = answer.get("error"), answer.get("timestamp")
            step = run.result(answer.get("content"), call_id, is_error=flag, time=time)
            if flag is None:
                presume_success(step)
        return
    run.turn(time=time)
    content = message.get("content")
    if role == "system":
        run.system(content)
    elif role == "user":
        run.user(content)
    else:
        wrapped = as_dict(decoded(content))
        is_wrapped = set(wrapped) in ({"message"}, {"response"})
        run.say(next(iter(wrapped.values())) if is_wrapped else content)
    for call in dicts(message.get("tool_calls")):
        by_user = "user" in (role, call.get("requestor"))
        body = as_dict(call.get("function")) or call
        actor = "user" if by_user else run.actor
        run.call(body.get("name"), body.get("arguments"), call.get("id"), actor=actor)
    if role == "assistant" and not (content or message.get("tool_calls")):
        run.empty_reply()
    if role == "assistant":  # The simulated user's usage is not the agent's.
        add_usage(run, message.get("usage"), cost=message.get("cost"))


def _from_ticks(ticks: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Full-duplex speech as messages: a speaker's chunks are joined until that speaker pauses."""
    messages: list[dict[str, Any]] = []
    speaking: dict[str, dict[str, Any]] = {}
    for tick in ticks:
        for party, role in (("user", "user"), ("agent", "assistant")):
            chunk = as_dict(tick.get(f"{party}_chunk"))
            calls = tick.get(f"{party}_tool_calls") or chunk.get("tool_calls")
            text, time = as_text(chunk.get("content")), first_of(tick, "timestamp") or chunk.get("timestamp")
            if text and role in speaking:
                speaking[role]["content"] += text
            elif text:
                speaking[role] = {
                    **chunk,
                    "role": role,
                    "content": text,
                    "tool_calls": None,
                    "timestamp": time,
                }
                messages.append(speaking[role])
            if calls or not text:
                speaking.pop(role, None)
            if calls:
                messages.append({"role": role, "tool_calls": calls, "timestamp": time})
            messages += [{**result, "role": "tool"} for result in dicts(tick.get(f"{party}_tool_results"))]
    return messages
