"""The run's own facts in a record that no format defines, under the names that people give them."""

from collections.abc import Callable
from typing import Any

from workbench.corpus.cells import cell_count, cell_flag, cell_number, cell_text
from workbench.errors import WorkbenchError
from workbench.readers.builder import RunBuilder
from workbench.readers.columns import RUN_NAMES
from workbench.readers.values import as_dict, as_number, as_text, decoded, without

_NAMES = RUN_NAMES | {
    "run_id": (*RUN_NAMES["run_id"], "id"),
    "started_at": ("started_at", "timestamp", "created_at", "start_time"),
    "duration_s": ("duration_s",),
    "cost_usd": ("cost_usd", "cost"),
    "input_tokens": ("input_tokens",),
    "cached_tokens": ("cached_tokens",),
    "output_tokens": ("output_tokens",),
}
_CONVERT: dict[str, Callable[[Any], Any]] = {
    "success": cell_flag,
    **dict.fromkeys(("score", "duration_s", "cost_usd"), cell_number),
    **dict.fromkeys(("trial", "input_tokens", "cached_tokens", "output_tokens"), cell_count),
}
_ANSWER_KEYS = {
    "answer": ("expected_answer", "ground_truth", "gold_answer", "reference_answer", "target"),
    "patch": ("gold_patch",),
}


def apply_run_fields(builder: RunBuilder, record: dict[str, Any]) -> None:
    """Set the fields that ``record`` or its ``metadata`` names; the rest goes to ``meta``."""
    run = builder.run
    nested = without(as_dict(decoded(record.get("metadata"))))
    rest = nested | without(record, "metadata" if nested else "")
    for field, names in _NAMES.items():
        for name in filter(rest.__contains__, names):
            if (value := _converted(builder, field, name, rest[name])) is None:
                continue
            if field == "run_id" and name != "run_id":
                # Such ids are often just 0, 1, 2, so they only start the run id.
                builder.stem = value
                builder.keys.append(value)
            else:
                setattr(run, field, value)
                del rest[name]
            break
    scores = as_dict(decoded(rest.get("scores") or rest.get("rewards")))
    builder.scores = {name: n for name, score in scores.items() if (n := as_number(score)) is not None}
    if any(name not in builder.scores and score is not None for name, score in scores.items()):
        builder.doubt("Scores that are not numbers were not understood")
    run.reference = _take_reference(rest) or None
    run.meta = rest or None


def _converted(builder: RunBuilder, field: str, name: str, value: Any) -> Any:
    if isinstance(value, dict | list):
        return None
    if field == "started_at":
        return builder.time(value)
    try:
        return _CONVERT[field](value) if field in _CONVERT else cell_text(value)
    except WorkbenchError as error:
        builder.unknown(f"values of {name}, as {str(error).rstrip('.')}")
        return None


def _take_reference(rest: dict[str, Any]) -> dict[str, Any]:
    """Move what would give the answer away out of ``meta``."""
    given = decoded(rest.pop("reference", None))
    reference = dict(given) if isinstance(given, dict) else without({"answer": as_text(given)})
    for key, names in _ANSWER_KEYS.items():
        for name in filter(rest.__contains__, names):
            reference.setdefault(key, as_text(rest.pop(name)))
    if notes := {name: rest.pop(name) for name in ("annotations", "scores", "rewards") if rest.get(name)}:
        reference.setdefault("grader", notes)
    return reference
