"""A run from rows that each hold a step, as in a user's own table."""

from collections.abc import Callable
from typing import Any

from workbench.corpus import Step
from workbench.corpus.cells import cell_count, cell_flag, cell_number, cell_text, is_empty
from workbench.corpus.table_files import plain_name
from workbench.errors import WorkbenchError
from workbench.readers.builder import RunBuilder
from workbench.readers.columns import STEP_NAMES
from workbench.readers.content import content_of
from workbench.readers.log_file import LogFile
from workbench.readers.messages import add_message
from workbench.readers.parts import holds_calls
from workbench.readers.values import as_dict, as_text, as_time, decoded, written_time

Row = dict[str, Any]
_EARLIEST = 1e8  # 1973
_KINDS = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human", "customer"), "user"),
    **dict.fromkeys(("message", "assistant", "agent", "ai", "model", "llm", "bot"), "message"),
    **dict.fromkeys(("thought", "thinking", "reasoning"), "thought"),
    **dict.fromkeys(("tool", "function"), "tool"),
    **dict.fromkeys(("tool_call", "function_call", "tool_use", "call", "action"), "call"),
    **dict.fromkeys(("tool_result", "tool_response", "result", "observation", "environment"), "result"),
    "span": "span",
}


def _cell_time(value: Any) -> float | None:
    if is_empty(value):
        return None
    seconds = as_time(value.strip() if isinstance(value, str) else value)
    if seconds is not None and seconds > _EARLIEST:
        return seconds
    if not isinstance(value, str) or not any(mark in value for mark in "/-: "):
        # Such as a spreadsheet's day number, or a clock that starts with the run.
        raise WorkbenchError("they are numbers too small for a date. Write them as 2026-01-31 14:05:00.")
    return written_time(value)


_CONVERT: dict[str, Callable[[Any], Any]] = {
    "started_at": _cell_time,
    **dict.fromkeys(("duration_s", "cost_usd"), cell_number),
    **dict.fromkeys(("turn", "source_index", "input_tokens", "cached_tokens", "output_tokens"), cell_count),
    **dict.fromkeys(("step", "parent", "kind", "actor", "tool", "call_id"), cell_text),
}


def add_step_rows(run: RunBuilder, rows: list[Row], file: LogFile) -> None:
    """Add rows whose keys are plain names, in the order of their ``step`` if all have a number."""
    steps = [_fields(run, row) for row in rows]
    numbers = [_place(fields.get("step")) for fields in steps]
    if None not in numbers:
        steps = [steps[place] for place in sorted(range(len(steps)), key=lambda place: numbers[place] or 0)]
    by_name: dict[str | None, Step] = {}
    previous: Row = {}
    for index, fields in enumerate(steps):
        start = len(run.steps)
        run.index = fields.get("source_index", index)
        run.parent = by_name.get(fields["parent"]) if "parent" in fields else None
        if "parent" in fields and run.parent is None:
            run.unknown("parents that are not an earlier step")
        same_turn = "turn" in fields and all(fields.get(k) == previous.get(k) for k in ("turn", "actor"))
        step = _add(run, fields, file, same_turn=same_turn and _kind(previous) not in ("user", "system"))
        if step := step or (run.steps[-1] if len(run.steps) > start else None):
            by_name[fields.get("step")] = step
            step.duration_s = fields.get("duration_s", step.duration_s)
            step.started_at = step.started_at or fields.get("started_at")
            step.meta = (step.meta or {}) | fields["meta"] or None
        usage = map(fields.get, ("input_tokens", "output_tokens", "cached_tokens", "cost_usd"))
        run.usage(*usage, step=run.step_at(start) or step)
        previous = fields
    run.parent = None


def _fields(run: RunBuilder, row: Row) -> Row:
    """The row under our names, with what has no column of ours in ``meta``."""
    rest = {name: value for name, value in row.items() if value is not None}
    fields: Row = {name: rest.pop(name) for name in ("model", "tool_calls") if name in rest}
    for field, names in STEP_NAMES.items():
        name = next((name for name in names if name in rest), None)
        if name is None:
            continue
        try:
            value = _CONVERT[field](rest[name]) if field in _CONVERT else rest[name]
        except WorkbenchError as error:
            run.unknown(f"values of {name}, as {str(error).rstrip('.')}")
            continue
        if value is not None:
            fields[field] = value
        del rest[name]
        if field == "is_error":
            _read_error(fields, is_message=name == "error", run=run)
    given = decoded(fields.get("meta"))
    fields["meta"] = rest | (as_dict(given) or ({"meta": given} if given else {}))
    return fields


def _read_error(fields: Row, *, is_message: bool, run: RunBuilder) -> None:
    value = fields.pop("is_error")
    try:
        fields["is_error"] = cell_flag(value)
    except WorkbenchError as error:
        if is_message:
            fields["is_error"] = True
            fields["result"] = "\n".join(filter(None, map(as_text, (fields.get("result"), value))))
        else:
            run.unknown(f"values of is_error, as {str(error).rstrip('.')}")


def _place(step: str | None) -> float | None:
    try:
        return cell_number(step)
    except WorkbenchError:
        return None


def _kind(fields: Row) -> str | None:
    return _KINDS.get(plain_name(str(fields.get("kind") or fields.get("actor"))))


def _add(run: RunBuilder, fields: Row, file: LogFile, *, same_turn: bool) -> Step | None:
    """Add one row. For a result, return the call that it answers."""
    get, kind = fields.get, _kind(fields)
    if holds_calls(blocks := decoded(get("text"))) and not get("tool") and not get("call_id"):
        role = {"result": "tool", "user": "user", "tool": "tool"}.get(kind or "", "assistant")
        message = {"role": role, "content": blocks, "name": get("actor"), "tool_calls": get("tool_calls")}
        return add_message(run, message, time=get("started_at"), model=get("model"))
    text, images = content_of(run, get("text"))
    images = (images or []) + _images(get("images"), file) or None
    if _is_result(run, fields, kind):
        content = text if get("result") is None else get("result")
        options = {"is_error": get("is_error"), "tool": get("tool"), "time": get("started_at")}
        return run.result(content, get("call_id"), images=images, **options)
    if get("tool_calls"):
        message = {"role": "assistant", "content": text, "name": get("actor"), "reasoning": get("thought")}
        add_message(
            run, message | {"tool_calls": get("tool_calls")}, time=get("started_at"), model=get("model")
        )
        return None
    if not same_turn:
        run.turn()
    # A role that we do not know is the name of an agent.
    actor = get("actor") or (kind if kind in ("user", "system") else run.actor if kind else get("kind"))
    shared = {"actor": actor or run.actor, "started_at": get("started_at")}
    shared["model"] = None if kind in ("user", "system") else get("model")
    run.think(get("thought"), **shared)
    if get("tool") or kind in ("tool", "call"):
        run.say(text, **shared)
        outcome = {"result": get("result"), "is_error": get("is_error"), "images": images}
        return run.call(get("tool"), get("args"), get("call_id"), **outcome, **shared)
    if (text and not text.isspace()) or images or kind == "span":
        run.add(kind or "message", text=text, images=images, is_error=get("is_error") or None, **shared)
    if get("result"):
        run.observe(get("result"), is_error=get("is_error"))
    return None


def _is_result(run: RunBuilder, fields: Row, kind: str | None) -> bool:
    """In chat, the role ``tool`` is a result; in our own table, it is a call with its result."""
    if kind != "tool":
        return kind == "result"
    return not fields.get("tool") or ("text" in fields and "args" not in fields and "result" not in fields)


def _images(references: Any, file: LogFile) -> list[str]:
    references = decoded(references)
    listed = references if isinstance(references, list) else [references] if references else []
    return list(filter(None, map(file.image, listed)))
