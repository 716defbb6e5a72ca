"""What any reader's runs may show of a misreading, and what to suggest for a file that no reader knows."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from workbench.corpus import Step
from workbench.corpus.table_files import plain_name
from workbench.errors import WorkbenchError
from workbench.phrasing import counted, listed
from workbench.readers.builder import RunBuilder
from workbench.readers.chat_wrappers import is_message
from workbench.readers.columns import RUN_NAMES, STEP_NAMES
from workbench.readers.dialects import dialect_of
from workbench.readers.formats import exported
from workbench.readers.log_file import LogFile
from workbench.readers.parts import ROLES
from workbench.readers.registry import Reader
from workbench.readers.values import as_dict, as_flag, decoded, dicts

_OWN_LAYOUT = 50
"""From this priority on, a format says itself where its verdict is, and which runs exist without steps."""
_VERDICT = re.compile(
    r"(?:^|[_.])(?:succe(?:ss|ssful|eded)|pass(?:ed)?|(?:re)?solved|correct(?:ness)?|reward|score|grade"
    r"|verdict|outcome|won|accuracy)(?:$|[_.])"
)
_TELLING_FIELDS = {
    "atif": {"schema_version", "session_id", "agent", "steps", "final_metrics"},
    "claude-code": {"uuid", "parentUuid", "sessionId", "isSidechain", "message"},
    "harbor": {"trial_name", "task_name", "verifier_result", "agent_info"},
    "inspect-ai": {"eval", "plan", "samples", "results"},
    "langfuse": {"traceId", "observations", "parentObservationId", "startTime"},
    "langsmith": {"run_type", "inputs", "outputs", "dotted_order", "parent_run_id"},
    "otel": {"span_id", "spanId", "trace_id", "traceId", "attributes", "parent_span_id"},
    "swe-agent": {"trajectory", "history", "info", "environment"},
    "tau-bench": {"task_id", "reward", "traj", "info", "trial"},
    "tau2": {"simulations", "tasks", "info", "termination_reason", "reward_info"},
}
_COLUMN_WORDS = {
    "run_id": "run|session|episode|conv|thread|dialog|traj|chat|case",
    "tool": "tool|func|^op$|^fn$|^api$",
    "args": "arg|param",
    "result": "result|^out|^obs|^ret|resp",
}
_REPR = re.compile(r"""content=["'\[]|\w+(?:Message|Request|Response)\(""")


def checked_runs(file: LogFile, reader: Reader) -> Iterator[Any]:
    """What the reader gives, with a warning for each sign of a misreading. Only empty runs are refused."""
    if reader.name == exported.NAME:
        # These runs were checked when their logs were read.
        yield from reader.read(file)
        return
    doubts: Counter[str] = Counter()
    held: list[RunBuilder] = []
    found = 0
    for item in reader.read(file):
        if isinstance(item, RunBuilder):
            doubts.update(set(_doubts(item, reader)))
            if not found and _is_empty(item, reader):
                held.append(item)
                continue
        found += 1
        yield from (*held, item)
        held.clear()
    if held:
        raise WorkbenchError(f"Read as {reader.name}, it gives only runs without steps. {suggestion(file)}")
    for doubt, count in doubts.items():
        file.warn(f"{doubt}." if count == found == 1 else f"{doubt} ({counted(count, 'run')}).")


def _is_empty(builder: RunBuilder, reader: Reader) -> bool:
    run = builder.run
    is_trial = reader.priority >= _OWN_LAYOUT and (run.task_id or run.stop_reason)
    return not (is_trial or _is_graded(builder) or any(part.steps for part in builder.family()))


def _is_graded(builder: RunBuilder) -> bool:
    return builder.run.success is not None or builder.run.score is not None or bool(builder.scores)


def _doubts(builder: RunBuilder, reader: Reader) -> Iterator[str]:
    family = list(builder.family())
    if not any(part.steps for part in family) and reader.name != "harbor":
        yield "No steps were found"
    for part in family:
        yield from part.doubts
        # A run often ends on a call: it submits its answer, or is cut off.
        calls = [step for step in part.steps if step.kind == "tool" and step.turn != part.steps[-1].turn]
        if not all(map(_is_answered, calls)):
            yield "Calls have no result in the log"
    if reader.priority < _OWN_LAYOUT and not _is_graded(builder):
        last = builder.steps[-1].meta if builder.steps and reader.name == "table" else None
        for path, value in _scalars((builder.run.meta or {}) | (last or {})):
            if _VERDICT.search(".".join(map(plain_name, path.split(".")))):
                hint = json.dumps({"score" if as_flag(value) is None else "success": path})
                yield f"The field {path!r} looks like a verdict, but was not used. Try columns={hint}"


def _is_answered(call: Step) -> bool:
    """OpenAI never shows what its own search found."""
    elsewhere = call.images or call.tool == "web_search" or "shares_output" in (call.meta or ())
    return call.result is not None or bool(elsewhere)


def _scalars(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < 2:
            yield from _scalars(value, f"{prefix}{key}.")
        elif isinstance(value, int | float) or (isinstance(value, str) and as_flag(value) is not None):
            yield f"{prefix}{key}", value


def suggestion(file: LogFile) -> str:
    """The format that a file comes nearest to, and the ``columns=`` that may read it."""
    first = file.first
    path, rows = max(_lists(first), key=lambda found: len(str(found[1])), default=("", file.head))
    if any(_REPR.match(str(item)) for item in first.get("messages") or () if isinstance(item, str)):
        return "Its messages were saved as Python text. Save each with model_dump(), or pass them to wb.load."
    name, fields = max(_TELLING_FIELDS.items(), key=lambda entry: len(entry[1] & first.keys()))
    near = f"It is nearest to {name}, but lacks {listed(sorted(fields - first.keys()))}. "
    near = near if len(fields & first.keys()) >= len(fields) / 2 and fields - first.keys() else ""
    if path and any(map(is_message, rows)):
        dialect = next(filter(None, map(dialect_of, rows)), None)
        name, columns = dialect.name if dialect else "openai-chat", {"messages": path}
    else:
        name, columns = "table", ({"steps": path} if path else {}) | _guessed_columns(rows, has_ids=not path)
    if not columns:
        return f"{near}If they are steps, name them with columns=."
    opening = f"{near}To read it as {name}" if near else f"The nearest format is {name}. To read it so"
    return f"{opening}, try columns={json.dumps(columns, ensure_ascii=False)}."


def _lists(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list[dict[str, Any]]]]:
    for key, value in record.items():
        if rows := dicts(value := decoded(value)):
            yield f"{prefix}{key}", rows[:50]
        elif prefix.count(".") < 3:
            yield from _lists(as_dict(value), f"{prefix}{key}.")


def _guessed_columns(rows: Iterable[dict[str, Any]], *, has_ids: bool) -> dict[str, str]:
    """For each of our columns that the rows lack, the field that looks most like it."""
    values: dict[str, list[Any]] = {}
    for row in rows:
        for key, value in row.items():
            values.setdefault(key, []).append(value)
    known = {"run_id": RUN_NAMES["run_id"], **STEP_NAMES}
    present = {ours for ours, names in known.items() if not set(names).isdisjoint(map(plain_name, values))}
    free = [key for key in values if not any(plain_name(key) in names for names in known.values())]
    texts = {key: [value for value in values[key] if isinstance(value, str)] for key in free}
    candidates = {
        "kind": [key for key in free if any(text.lower() in ROLES for text in texts[key])],
        **{
            ours: [k for k in free if re.search(words, plain_name(k))]
            for ours, words in _COLUMN_WORDS.items()
        },
        "text": sorted((k for k in free if " " in "".join(texts[k])), key=lambda k: -len("".join(texts[k]))),
    }
    guessed: dict[str, str] = {}
    for ours, keys in candidates.items():
        unused = [key for key in keys if key not in guessed.values()]
        if unused and ours not in present and (has_ids or ours != "run_id"):
            guessed[ours] = unused[0]
    return guessed
