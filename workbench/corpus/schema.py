"""The columns of the four tables. docs/tables.md says what each means."""

import pandas as pd
import pyarrow as pa

# 64-bit offsets: one column of step text can pass 2 GB.
TEXT = pa.large_string()
TIME = pa.timestamp("us", tz="UTC")

RUNS = pa.schema(
    {
        "run_id": TEXT,
        "task_id": TEXT,
        "trial": pa.int64(),
        "task": TEXT,
        "group": TEXT,
        "agent": TEXT,
        "model": TEXT,
        "success": pa.bool_(),
        "score": pa.float64(),
        "stop_reason": TEXT,
        "n_steps": pa.int64(),
        "n_tool_calls": pa.int64(),
        "n_errors": pa.int64(),
        "input_tokens": pa.int64(),
        "cached_tokens": pa.int64(),
        "output_tokens": pa.int64(),
        "cost_usd": pa.float64(),
        "started_at": TIME,
        "duration_s": pa.float64(),
        "format": TEXT,
        "source": TEXT,
        "reference": TEXT,
        "meta": TEXT,
    }
)

STEPS = pa.schema(
    {
        "run_id": TEXT,
        "step": pa.int64(),
        "parent": pa.int64(),
        "turn": pa.int64(),
        "source_index": pa.int64(),
        "kind": TEXT,
        "actor": TEXT,
        "text": TEXT,
        "tool": TEXT,
        "args": TEXT,
        "result": TEXT,
        "is_error": pa.bool_(),
        "started_at": TIME,
        "duration_s": pa.float64(),
        "input_tokens": pa.int64(),
        "output_tokens": pa.int64(),
        "cost_usd": pa.float64(),
        "images": pa.list_(TEXT),
        "model": TEXT,
        "call_id": TEXT,
        "meta": TEXT,
    }
)

PROBLEMS = pa.schema({"source": TEXT, "line": pa.int64(), "level": TEXT, "message": TEXT})

LABELS = pa.schema(
    {
        "label_id": TEXT,
        "run_id": TEXT,
        "step": pa.int64(),
        "kind": TEXT,
        "category": TEXT,
        "taxonomy": TEXT,
        "note": TEXT,
        "annotator": TEXT,
        "origin": TEXT,
        "mode": TEXT,
        "seconds": pa.float64(),
        "created_at": TIME,
    }
)

STEP_KINDS = ("system", "user", "message", "thought", "tool", "span")


def as_frame(table: pa.Table) -> pd.DataFrame:
    """View an Arrow table as an Arrow-backed frame, without copying."""
    return table.to_pandas(types_mapper=pd.ArrowDtype)
