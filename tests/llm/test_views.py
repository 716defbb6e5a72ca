import pytest

import workbench as wb
from tests.llm.runs import refunds
from tests.llm.server import failure, verdict
from workbench.views.panel import as_json


def test_verdicts_show_in_the_run_view_as_suspects_and_as_labels(server, judge, tmp_path):
    runs = refunds(2)
    server.play(verdict(2), failure(500, "Down"))
    with pytest.warns(wb.WorkbenchWarning):
        found = judge.localize(runs)
    explorer = wb.explore(runs, judge.save_labels(runs, found, tmp_path / "labels"), suspects=found)

    def shown(request, run_id):
        return as_json(explorer._desk._answers[request](run_id=run_id))

    try:
        (suspect,), (label,) = shown("run", "run-00")["suspects"], shown("labels", "run-00")
        assert (suspect["step"], suspect["reason"]) == (2, "It misread the order.")
        assert (label["step"], label["origin"], label["category"]) == (2, "model", "misread_output")
        assert shown("run", "run-01")["suspects"] == shown("labels", "run-01") == []
    finally:
        explorer.close()
