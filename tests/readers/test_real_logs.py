import json
import runpy

import workbench as wb


def test_real_logs_give_the_facts_counted_from_their_files(outside_data):
    faults_in = runpy.run_path(str(outside_data / "tools" / "check_readers.py"))["faults_in"]
    cases = json.loads((outside_data / "expected.json").read_text(encoding="utf-8"))
    assert cases
    assert {case["path"]: faults for case in cases if (faults := faults_in(case, outside_data))} == {}


def test_two_teams_label_the_same_runs(outside_data):
    corpora = outside_data / "corpora"
    labels = wb.load([corpora / "who-and-when", corpora / "who-and-when-second-labels"]).labels
    critical = labels[labels["kind"] == "critical"]
    assert critical["annotator"].value_counts().to_dict() == {"who-and-when": 56, "agentrx": 22}


def test_run_ids_of_public_corpora_never_change(real_corpus):
    names = ("tau-airline", "agentrx-retail", "who-and-when", "tau2", "terminal-bench-harbor")
    assert [min(real_corpus(name).runs["run_id"]) for name in names] == [
        "airline-0-t0-e311f57f",
        "retail-0-t0-011b7ddf",
        "0ec43718-9ae318ab",
        "airline-0-t0-8b7a9025",
        "adaptive-rejection-sampler__8swhKXC",
    ]
