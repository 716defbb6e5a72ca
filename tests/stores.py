"""What the tests of stores share."""

import gzip
import json

import pandas as pd
import pyarrow.parquet as pq

import workbench as wb
from workbench.assets import DATASETS


def assert_equal(one, other, name):
    if not one.equals(other):  # Far quicker than the comparison that explains itself.
        pd.testing.assert_frame_equal(one, other, obj=name, check_exact=True)


def assert_same(one, other):
    for table in ("runs", "steps", "labels", "problems"):
        assert_equal(getattr(one, table), getattr(other, table), table)


def assert_same_diagnosis(one, other):
    for analysis in (wb.detect, wb.localize, wb.triage):
        pd.testing.assert_frame_equal(analysis(one), analysis(other), obj=analysis.__name__)
    found, expected = wb.explain(one), wb.explain(other)
    for table in ("runs", "table", "warnings", "notes"):
        pd.testing.assert_frame_equal(getattr(found, table), getattr(expected, table), obj=table)
    found, expected = wb.find_patterns(one), wb.find_patterns(other)
    for table in ("table", "members", "matches"):
        pd.testing.assert_frame_equal(getattr(found, table), getattr(expected, table), obj=table)
    pd.testing.assert_frame_equal(found.coordinates(), expected.coordinates())


def assert_holds(store, expected):
    """Both as the workbench opens it and as a tool that reads every Parquet file does."""
    assert_same(wb.load(store), expected)
    steps = pq.read_table(store / "steps").select(["run_id", "step"]).to_pylist()
    assert sorted(map(tuple, map(dict.values, steps))) == sorted(
        expected.steps[["run_id", "step"]].itertuples(index=False, name=None)
    )
    assert pq.read_table(store / "runs").num_rows == len(expected)
    assert not (store / "pending").exists() or not any((store / "pending").iterdir())


def chat(name, said="Done.", **fields):
    messages = [{"role": "user", "content": f"Task {name}"}, {"role": "assistant", "content": said}]
    return json.dumps({"run_id": name, "messages": messages, **fields}) + "\n"


def sample_logs(folder, files, *, runs):
    """The sample's first runs, dealt out over some files."""
    lines = gzip.decompress((DATASETS / "sample.jsonl.gz").read_bytes()).splitlines(keepends=True)
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(files):
        (folder / f"{number:02}.jsonl").write_bytes(b"".join(lines[number:runs:files]))
    return folder
