"""Rows as plain objects: what readers make, and what code that walks a run reads.

Slicing a frame per run costs about a millisecond, which is more than most analyses of that run.
Times are seconds since the epoch. ``reference`` and ``meta`` are parsed; ``args`` stays JSON text.
"""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(slots=True)
class Step:
    """A row of ``steps``, with its fields in column order."""

    step: int = 0
    parent: int | None = None
    turn: int = 0
    source_index: int | None = None
    kind: str = "message"
    actor: str | None = None
    text: str | None = None
    tool: str | None = None
    args: str | None = None
    result: str | None = None
    is_error: bool | None = None
    started_at: float | None = None
    duration_s: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    images: list[str] | None = None
    model: str | None = None
    call_id: str | None = None
    meta: dict[str, Any] | None = None


@dataclass(slots=True)
class Run:
    """A row of ``runs``, with its steps."""

    run_id: str = ""
    task_id: str | None = None
    trial: int | None = None
    task: str | None = None
    group: str | None = None
    agent: str | None = None
    model: str | None = None
    success: bool | None = None
    score: float | None = None
    stop_reason: str | None = None
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    started_at: float | None = None
    duration_s: float | None = None
    format: str | None = None
    source: str | None = None
    reference: dict[str, Any] | None = None
    meta: dict[str, Any] | None = None
    steps: list[Step] = field(default_factory=list)

    @property
    def n_steps(self) -> int:
        return len(self.steps)

    @property
    def n_tool_calls(self) -> int:
        return sum(step.kind == "tool" for step in self.steps)

    @property
    def n_errors(self) -> int:
        return sum(step.is_error is True for step in self.steps)


@dataclass(slots=True)
class Label:
    """A row of a labels table."""

    label_id: str = ""
    run_id: str = ""
    step: int | None = None
    kind: str = "critical"
    category: str | None = None
    taxonomy: str | None = None
    note: str | None = None
    annotator: str | None = None
    origin: str = "human"
    mode: str | None = None
    seconds: float | None = None
    created_at: float | None = None


@dataclass(slots=True)
class Problem:
    """A row of ``problems``."""

    source: str
    line: int | None
    level: Literal["skipped", "warning"]
    message: str
