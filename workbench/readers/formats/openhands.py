"""OpenHands: evaluation output, V0 trajectories and event stores, and V1 conversation folders.

In a folder, ``output_errors.jsonl`` and critic attempts add only instances that ``output.jsonl`` lacks. A
hosted (ACP) agent's calls are named by their kind.
"""

import re
from collections.abc import Iterator
from typing import Any

from workbench.corpus import Step
from workbench.readers.builder import RunBuilder
from workbench.readers.formats._coding import first_prompt, task_in
from workbench.readers.formats._ids import lasting_id
from workbench.readers.formats._openhands_v0 import V0Events
from workbench.readers.formats._openhands_v1 import V1Events
from workbench.readers.formats._sessions import SubAgent, SubAgents, records_of
from workbench.readers.log_file import LogFile
from workbench.readers.values import (
    as_dict,
    as_flag,
    as_list,
    as_text,
    decoded,
    dicts,
    dig,
    first_of,
    without,
)

NAME = "openhands"
PRIORITY = 60

_EVENT_FILE = re.compile(r"(?:event-)?(\d+)(?:-[\w-]+)?\.json")
_ATTEMPT_FILES = "output.critic_attempt_*.jsonl"
_TOTALS = {
    "input_tokens": "prompt_tokens",
    "output_tokens": "completion_tokens",
    "cached_tokens": "cache_read_tokens",
}
_V0_STORE_FILES = ("../metadata.json", "../agent_state.pkl", "../conversation_stats.pkl", "../init.json")
_OBJECTS = ("history", "metadata", "instance", "test_result", "report", "metrics")
_DELEGATING_TOOLS = ("delegate", "task")


def detect(file: LogFile) -> bool:
    first = file.first
    return (
        _is_event(first)
        or _is_state(first)
        or _is_evaluation(first)
        or bool(_events_in(first.get("trajectory")))
    )


def read(file: LogFile) -> Iterator[RunBuilder]:
    first = file.first
    if _is_evaluation(first):
        yield from _evaluated_runs(file)
    elif _is_state(first):
        yield _conversation(first, _events_beside(file, "events/"), file)
    elif isinstance(file.json, dict) and _is_event(first) and _EVENT_FILE.fullmatch(file.name):
        state = file.by_layout("../base_state.json")
        file.claim(state, *map(file.by_layout, _V0_STORE_FILES), *file.glob("../event_cache/*.json"))
        about = as_dict(dig(records_of(state), 0)) if state else {}
        yield _conversation(about, _events_beside(file, ""), state or file)
    else:
        yield _conversation({}, first.get("trajectory") or file.records, file)


def _is_event(record: Any) -> bool:
    record = as_dict(record)
    if "kind" in record:
        return {"id", "source", "timestamp"} <= record.keys() and isinstance(record["kind"], str)
    return ({"action", "args"} <= record.keys() and "source" in record) or (
        {"observation", "content", "extras"} <= record.keys()
    )


def _events_in(history: Any) -> list[Any]:
    """The events of a history, which in 2024 came as pairs. Nothing if it holds something else."""
    events = [
        event
        for entry in as_list(decoded(history))
        for event in (entry if isinstance(entry, list) else [entry])
    ]
    return events if any(map(_is_event, events[:2])) else []


def _is_state(record: dict[str, Any]) -> bool:
    return "id" in record and "llm" in as_dict(record.get("agent")) and "max_iterations" in record


def _is_evaluation(record: dict[str, Any]) -> bool:
    # Tuning sets keep the evaluation's fields, with chat messages in place of the events.
    has_fields = {"instance_id", "test_result"} <= record.keys() and "messages" not in record
    return has_fields or bool(_events_in(record.get("history")))


def _events_beside(file: LogFile, directory: str) -> list[Any]:
    numbered = [(_EVENT_FILE.fullmatch(event.name), event) for event in file.glob(f"{directory}*.json")]
    files = [event for _, _, event in sorted((int(n[1]), e.path, e) for n, e in numbered if n)]
    file.claim(*files)
    events = []
    for event in files:
        if not (records := records_of(event)):
            event.skip("This event cannot be read. Was it cut off?")
        events += records
    return events


def _conversation(state: dict[str, Any], events: list[Any], file: LogFile) -> RunBuilder:
    run = RunBuilder(run_id=state.get("id") or _id_from(events, NAME), agent=NAME)
    _add_conversation(run, "user", state, events, file)
    run.run.task = task_in(first_prompt(run))
    return run


def _id_from(events: list[Any], name: Any) -> str | None:
    """A V1 event has a unique id, and a V0 event is timed to the microsecond."""
    opening = as_dict(dig(events, 0))
    return lasting_id(str(name), opening.get("id"), opening["timestamp"]) if "timestamp" in opening else None


def _add_conversation(
    run: RunBuilder, caller: str, state: dict[str, Any], events: list[Any], file: LogFile
) -> None:
    run.run.model = dig(state, "agent", "llm", "model")
    metrics = as_dict(dig(state, "stats", "usage_to_metrics"))
    _add_events(run, caller, events, dicts(list(metrics.values())))
    run.run.stop_reason = run.run.stop_reason or first_of(state, "execution_status", "agent_status")
    delegating = [step for step in run.steps if step.tool in _DELEGATING_TOOLS]
    agents = []
    for delegate in file.glob("subagents/*/base_state.json") if state else ():
        file.claim(delegate)
        agent = SubAgent(RunBuilder(actor="sub-agent"), None)
        about = as_dict(dig(records_of(delegate), 0))
        _add_conversation(agent.run, run.actor, about, _events_beside(delegate, "events/"), delegate)
        # Nothing names the call, so it is the last one made before the delegate started.
        earlier = [step.call_id for step in delegating if (step.started_at or 0) <= agent.started_at]
        agents.append(SubAgent(agent.run, earlier[-1] if earlier else None))
    SubAgents(run, agents).add_rest()
    # A delegate's usage is copied to its parent only once it has finished.
    if agents and not any(role.partition(":")[0] in _DELEGATING_TOOLS for role in metrics):
        for field in (*_TOTALS, "cost_usd"):
            parts = (getattr(part.run, field) or 0 for part in (run, *(agent.run for agent in agents)))
            setattr(run.run, field, sum(parts) or None)


def _add_events(run: RunBuilder, caller: str, events: list[Any], metrics: list[dict[str, Any]]) -> None:
    v0, v1 = V0Events(run), V1Events(run, caller)
    for run.index, event in enumerate(map(as_dict, events)):
        if "kind" in event:
            v1.add(event)
        elif "action" in event or "observation" in event:
            v0.add(event)
        else:
            run.unknown("records that are not events")
    _add_metrics(run, metrics or [v0.metrics], v1.replies)


def _add_metrics(run: RunBuilder, metrics: list[dict[str, Any]], replies: dict[str, Step]) -> None:
    """The accumulated figures are final: they also count replies that made no event."""
    for block in metrics:
        for usage in dicts(block.get("token_usages")):
            if step := replies.get(str(usage.get("response_id"))):
                run.usage(*map(usage.get, _TOTALS.values()), step=step)
                step.model = usage.get("model") if usage.get("model") != "default" else None
    for field, name in _TOTALS.items():
        total = sum(dig(block, "accumulated_token_usage", name) or 0 for block in metrics)
        setattr(run.run, field, total or None)
    # Zero beside real tokens means that the price was not known.
    run.run.cost_usd = sum(block.get("accumulated_cost") or 0 for block in metrics) or None


def _evaluated_runs(file: LogFile) -> Iterator[RunBuilder]:
    """``output.jsonl`` holds each instance's final attempt. The files beside it add only what it lacks."""
    seen = set()

    def evaluated(record: dict[str, Any]) -> RunBuilder:
        seen.add(str(record.get("instance_id")))
        # A table holds the objects as JSON text.
        return _evaluated(
            {key: decoded(value) if key in _OBJECTS else value for key, value in record.items()}
        )

    yield from file.each(evaluated)
    if file.name != "output.jsonl" or not file.folder.is_listed:
        return
    attempts = sorted(
        file.glob(_ATTEMPT_FILES), key=lambda other: (len(other.name), other.name), reverse=True
    )
    for other in [*file.glob("output_errors.jsonl"), *attempts]:
        file.claim(other)
        records = dicts(records_of(other))
        lacking = [record for record in records if str(record.get("instance_id")) not in seen]
        if repeats := len(records) - len(lacking):
            other.unknown("attempts that a final result repeats or replaces", repeats)
        for run in other.each(evaluated, lacking):
            run.run.source = other.source
            yield run


def _evaluated(record: dict[str, Any]) -> RunBuilder:
    settings, instance = as_dict(record.get("metadata")), as_dict(record.get("instance"))
    result, events = as_dict(record.get("test_result")), _events_in(record.get("history"))
    task_id = first_of(record, "instance_id", "id")
    report = as_dict(record.get("report")) or as_dict(result.get("report"))
    verdicts = (report.get("resolved"), *map(result.get, ("resolved", "success", "passed", "result")))
    patch = first_of(result | record, "git_patch")
    answer = first_of(result, "ground_truth") or first_of(instance, "Final answer", "answer")
    grader = {**without(result, "git_patch", "report", "ground_truth"), **report}
    facts = {name: settings.get(name) for name in ("agent_class", "dataset", "max_iterations")}
    run = RunBuilder(
        run_id=_id_from(events, task_id),
        task_id=task_id,
        agent=NAME,
        model=dig(settings, "llm_config", "model")
        or dig(settings, "llm", "model")
        or settings.get("model_name"),
        success=next((flag for flag in map(as_flag, verdicts) if flag is not None), None),
        score=first_of(result, "score", "reward"),
        reference=without(
            {"patch": instance.get("patch"), "answer": as_text(answer), "grader": grader or None}
        ),
        meta=without({**facts, "submission": patch, "attempt": record.get("attempt")}),
    )
    _add_events(run, "user", events, dicts([record.get("metrics")]))
    if not events and record.get("history"):
        run.unknown("histories that hold no events")
    prompt = as_text(record.get("instruction")) or first_prompt(run)
    run.run.task = instance.get("problem_statement") or task_in(prompt) or prompt
    if error := record.get("error"):
        run.turn()
        run.system(error, is_error=True)
        run.run.stop_reason = error
    return run
