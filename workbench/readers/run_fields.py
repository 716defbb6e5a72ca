"""The run's own facts in a record that no format defines, under the names that people give them."""

from typing import Any

from workbench.readers.builder import RunBuilder
from workbench.readers.values import (
    as_count,
    as_dict,
    as_flag,
    as_number,
    as_text,
    as_time,
    decoded,
    without,
)

NAMES = {
    "run_id": ("run_id", "trajectory_id", "conversation_id", "session_id", "episode_id", "trace_id"),
    "task_id": ("task_id", "instance_id", "problem_id", "question_id", "sample_id", "example_id"),
    "trial": ("trial", "attempt", "epoch", "rollout_index"),
    "task": ("task", "question", "instruction", "problem_statement"),
    "agent": ("agent", "agent_name"),
    "model": ("model", "model_name"),
    "success": ("success", "resolved", "passed", "is_correct", "correct", "is_success", "outcome", "verdict"),
    "score": ("score", "reward"),
    "stop_reason": ("stop_reason", "exit_status", "termination_reason"),
    "started_at": ("started_at", "timestamp", "created_at", "start_time"),
    "duration_s": ("duration_s",),
    "cost_usd": ("cost_usd", "cost"),
}
_ANSWER_KEYS = {
    "answer": ("expected_answer", "ground_truth", "gold_answer", "reference_answer", "target"),
    "patch": ("gold_patch",),
}


def _as_name(value: Any) -> str | None:
    return as_text(value) or None if isinstance(value, str | int) else None


_CONVERT = {
    "trial": as_count,
    "success": as_flag,
    "score": as_number,
    "started_at": as_time,
    "duration_s": as_number,
    "cost_usd": as_number,
}


def apply_run_fields(builder: RunBuilder, record: dict[str, Any]) -> None:
    """Set the fields that ``record`` or its ``metadata`` names; the rest goes to ``meta``."""
    run = builder.run
    nested = without(as_dict(decoded(record.get("metadata"))))
    rest = nested | without(record, "metadata" if nested else "")
    for field, names in NAMES.items():
        for name in names:
            if name in rest and (value := _CONVERT.get(field, _as_name)(rest[name])) is not None:
                del rest[name]
                if field == "run_id" and name != "run_id":
                    # Such ids are often just 0, 1, 2, so they only start the run id.
                    rest[name] = str(value)
                    builder.stem = str(value)
                else:
                    setattr(run, field, value)
                break
    scores = as_dict(rest.get("scores") or rest.get("rewards"))
    builder.scores = {name: n for name, score in scores.items() if (n := as_number(score)) is not None}
    reference = decoded(rest.pop("reference", None))
    reference = reference if isinstance(reference, dict) else without({"answer": as_text(reference)})
    for key, names in _ANSWER_KEYS.items():
        for name in filter(rest.__contains__, names):
            reference.setdefault(key, as_text(rest.pop(name)))
    if notes := rest.pop("annotations", None):
        reference.setdefault("grader", {"annotations": notes})
    run.reference, run.meta = reference or None, rest or None
