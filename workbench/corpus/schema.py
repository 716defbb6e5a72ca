"""The columns of the four tables, each declared once, as a field of its record. docs/tables.md explains them.

Records are what readers make, and what code that walks a run reads: slicing a frame per run costs about a
millisecond, which is more than most analyses of that run. Older stores open with a new column null.
"""

from dataclasses import dataclass, field, fields
from types import NoneType
from typing import Annotated, Any, Literal, get_args

import pandas as pd
import pyarrow as pa

from workbench.corpus.interventions import Intervention, intervention_in

# 64-bit offsets: one column of step text can pass 2 GB.
TEXT = pa.large_string()
TIME = pa.timestamp("us", tz="UTC")
STEP_KINDS = ("system", "user", "message", "thought", "tool", "span")

Time = Annotated[float, "seconds since 1970 in a record, and a timestamp in a table"]
Json = Annotated[dict[str, Any], "parsed in a record, and JSON text in a table"]
Level = Literal["skipped", "warning"]


@dataclass(slots=True)
class Step:
    """A row of ``steps``. ``args`` stays JSON text."""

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
    started_at: Time | None = None
    duration_s: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    images: list[str] | None = None
    model: str | None = None
    call_id: str | None = None
    meta: Json | None = None

    @property
    def intervention(self) -> Intervention | None:
        """Whether a person refused this call, or cut it short."""
        if self.kind != "tool":
            return None
        return (
            "rejected"
            if self.meta and self.meta.get("rejected_by_user")
            else intervention_in(self.result or "")
        )

    @property
    def has_failed(self) -> bool:
        """``is_error`` is the log's flag, which harnesses also set where a person stopped the call."""
        return bool(self.is_error) and self.intervention is None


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
    started_at: Time | None = None
    duration_s: float | None = None
    format: str | None = None
    source: str | None = None
    reference: Json | None = None
    meta: Json | None = None
    steps: list[Step] = field(default_factory=list)

    @property
    def n_steps(self) -> int:
        return len(self.steps)

    @property
    def n_tool_calls(self) -> int:
        return [step.kind for step in self.steps].count("tool")

    @property
    def n_errors(self) -> int:
        """Failed calls. A harness's complaint and a failed span have ``is_error`` too, but are no calls."""
        return sum(step.has_failed for step in self.steps if step.is_error and step.kind == "tool")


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
    created_at: Time | None = None


@dataclass(slots=True)
class Problem:
    """A row of ``problems``."""

    source: str
    line: int | None
    level: Level
    message: str


_ARROW_TYPES: dict[Any, pa.DataType] = {
    **dict.fromkeys((str, Json, Level), TEXT),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    Time: TIME,
    list[str]: pa.list_(TEXT),
}


def _columns(record: Any) -> list[tuple[str, pa.DataType]]:
    hints = {each.name: each.type for each in fields(record) if each.name != "steps"}
    return [
        (name, _ARROW_TYPES[get_args(t)[0] if NoneType in get_args(t) else t]) for name, t in hints.items()
    ]


COUNTS = ("n_steps", "n_tool_calls", "n_errors")
"""The columns of ``runs`` that are counted from the steps."""
JSON_COLUMNS = frozenset(each.name for each in (*fields(Run), *fields(Step)) if Json in get_args(each.type))
_OF_RUN = _columns(Run)
_COUNTS_AT = _OF_RUN.index(("stop_reason", TEXT)) + 1

RUNS = pa.schema([*_OF_RUN[:_COUNTS_AT], *((name, pa.int64()) for name in COUNTS), *_OF_RUN[_COUNTS_AT:]])
STEPS = pa.schema([("run_id", TEXT), *_columns(Step)])
LABELS = pa.schema(_columns(Label))
PROBLEMS = pa.schema(_columns(Problem))


def as_frame(table: pa.Table) -> pd.DataFrame:
    """View an Arrow table as an Arrow-backed frame, without copying."""
    return table.to_pandas(
        types_mapper=lambda kind: (_ListDtype if pa.types.is_list(kind) else pd.ArrowDtype)(kind)
    )


class _ListDtype(pd.ArrowDtype):
    """``to_parquet`` records ``str(dtype)``, and ``read_parquet`` cannot parse a list's (pandas 57411)."""

    def __str__(self) -> str:
        return "object"

    def __eq__(self, other: object) -> bool:
        return self.name == getattr(other, "name", other)

    def __hash__(self) -> int:
        return hash(self.name)

    @classmethod
    def construct_array_type(cls) -> type["_ListArray"]:
        return _ListArray


class _ListArray(pd.arrays.ArrowExtensionArray):
    """Keeps that dtype through slicing, sorting and joining."""

    @property
    def dtype(self) -> _ListDtype:
        return _ListDtype(self.__arrow_array__().type)


def fill_columns(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """A stored table with nulls for the columns that the schema has gained since. Other columns stay."""
    present = set(table.column_names)
    for place, column in enumerate(schema):
        if column.name not in present:
            table = table.add_column(place, column, pa.nulls(len(table), column.type))
    return table
