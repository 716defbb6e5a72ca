import io

import pandas as pd
import pytest

import workbench as wb
from tests.support import corpus, run, say

RUNS = corpus(*(run(name, say("a"), say("b"), say("c"), success=False) for name in "12"))
# pandas reads the ids as numbers, the step as 1.0 and the time as text.
TYPED = "run_id,step,kind,created_at\n1,1, Critical,2025-03-31T14:05:00Z\n2,,clean,2025-04-01\n"


@pytest.fixture(params=["typed", "bare", "store", "folder", "list"])
def labels(request, tmp_path):
    frame, store = pd.read_csv(io.StringIO(TYPED)), wb.LabelStore(tmp_path / "labels")
    store.add(RUNS, "1", 1, annotator="ana")
    store.add(RUNS, "2", kind="clean", annotator="ana")
    bare = frame[["run_id", "step", "kind"]]
    ways = {
        "typed": frame,
        "bare": bare,
        "store": store,
        "folder": store.folder,
        "list": [bare[:1], bare[1:]],
    }
    return ways[request.param]


def test_labels_mean_the_same_however_they_are_given(labels, tmp_path):
    expected = [["1", 1, "critical"], ["2", -1, "clean"]]
    wb.export.messages(RUNS, tmp_path / "runs.jsonl", labels=labels)
    wb.Study(RUNS, tmp_path / "other").export(tmp_path / "labels.parquet", labels=labels)
    for found in (
        wb.agreement(RUNS, labels).consensus,
        wb.load(tmp_path / "runs.jsonl").labels,
        pd.read_parquet(tmp_path / "labels.parquet"),
    ):
        assert found[["run_id", "step", "kind"]].fillna({"step": -1}).to_numpy().tolist() == expected
    scores = wb.evaluate(RUNS, pd.DataFrame({"run_id": ["1"], "step": [1]}), labels)
    assert scores.iloc[0][["metric", "value", "n"]].tolist() == ["exact", 1, 1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"step": 1.5}, "step 1.5 of 1"),
        ({"created_at": "31/03/2025"}, "created_at '31/03/2025' of 1"),
        ({"kind": "bad"}, "the kind 'bad'"),
    ],
)
def test_a_cell_that_cannot_be_read_is_named(change, cause):
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.agreement(RUNS, pd.read_csv(io.StringIO(TYPED)).assign(**change))
