import json
import math

import pytest

import workbench as wb
from tests.readers.traces import (
    ANSWER,
    FIXTURES,
    QUESTION,
    calls,
    only_run,
    problems_in,
    runs_in,
    said,
    saved,
    usage,
)
from workbench.readers.formats._inspect_archive import zipfile

INSPECT = FIXTURES / "inspect-ai"
SUB_AGENT = INSPECT / "sub-agent.json"


@pytest.fixture
def log():
    return json.loads(SUB_AGENT.read_text())


def archive(folder, members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(folder / "log.eval", "w", compression) as packed:
        for name, value in members:
            packed.writestr(name, json.dumps(value))
    return folder / "log.eval"


def test_events_give_the_sub_agent_and_the_submission_that_messages_omit():
    run = only_run(SUB_AGENT)
    assert said(run) == [
        QUESTION,
        ("scout", {"input": "Find the Hoy sailing."}, "08:00"),
        "Find the Hoy sailing.",
        ("timetable", {"to": "Hoy"}, "Timed out."),
        "I recall it.",
        "08:00",
        ("submit", {"answer": "08:00"}, "08:00"),
    ]
    assert [step.parent for step in run.steps] == [None, 0, 0, 2, 3, 3, 3, 3, 0]
    assert [(step.actor, step.is_error) for step in calls(run)] == [
        ("guide", False),
        ("scout", True),
        ("guide", False),
    ]
    assert (run.run_id, run.task_id, run.trial) == ("ferries-hoy-e1-Zp4mT8", "ferries/hoy", 1)
    assert run.meta["tools"][0]["description"] == "Looks things up."
    assert "events of type 'sandbox' (1)" in problems_in(SUB_AGENT)


def test_the_grader_is_in_the_reference_and_not_in_steps_or_tokens():
    run = only_run(SUB_AGENT)
    assert (run.success, usage(run)) == (True, (400, 160, 40, None))
    assert run.reference == {
        "answer": "08:00",
        "grader": {"judge": {"value": "C", "explanation": "The time is right."}},
        "metadata": {"gold_route": "north"},
    }
    assert run.meta["metadata"] == {"island": "Hoy"}


def test_old_logs_with_steps_epochs_and_the_cache_inside_the_input():
    first, second = runs_in(INSPECT / "steps.json")
    assert [(run.run_id, run.success) for run in (first, second)] == [
        ("ferries-1-e1-Kq7fE2", True),
        ("ferries-1-e2-Kq7fE2", False),
    ]
    assert (said(first), usage(first)) == ([QUESTION, ANSWER], (100, 40, 10, None))
    assert first.reference["accepted_answers"] == ["08:00", "8am"]


def test_a_sample_without_events_that_hit_a_limit_is_still_scored():
    run = only_run(INSPECT / "messages-only.eval")
    assert said(run) == [QUESTION, ("timetable", {"to": "Hoy"}, "Timed out.")]
    assert (run.success, run.stop_reason, run.n_errors, run.input_tokens) == (False, "message limit", 1, 100)


def test_a_sample_that_raised_is_ungraded(tmp_path, log):
    log["samples"][0] |= {"scores": {}, "error": {"message": "SandboxError('gone')\nmore"}}
    run = only_run(saved(tmp_path, log))
    assert (run.success, run.stop_reason) == (None, "SandboxError('gone')")


@pytest.mark.parametrize(
    ("value", "score"),
    [
        ("P", 0.5),
        ("N", 0),
        (True, 1),
        ("yes", 1),
        ("0.25", 0.25),
        ("vague", None),
        (math.nan, None),
        ([1, "C"], 1),
    ],
)
def test_score_values(tmp_path, log, value, score):
    log["samples"][0]["scores"] = {"judge": {"value": value}}
    assert only_run(saved(tmp_path, log)).score == score


def test_scores_that_disagree_are_settled_by_name(tmp_path, log):
    log["samples"][0]["scores"]["rubric"] = {"value": {"tone": 0}}
    path = saved(tmp_path, log)
    assert [only_run(path, scorer=name).success for name in (None, "judge", "rubric.tone")] == [
        None,
        True,
        False,
    ]


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
def test_an_archive_is_the_same_run_as_its_json(tmp_path, log, compression):
    saved(tmp_path, log)
    [sample] = log.pop("samples")
    path = archive(tmp_path, [("header.json", log), ("samples/hoy_epoch_1.json", sample)], compression)
    assert only_run(path).steps == only_run(SUB_AGENT).steps
    assert len(runs_in(tmp_path)) == 1


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_an_unfinished_archive_with_a_member_written_twice(tmp_path, log):
    [sample] = log.pop("samples")
    name = "samples/hoy_epoch_1.json"
    path = archive(
        tmp_path,
        [("_journal/start.json", {"eval": log["eval"]}), (name, sample | {"scores": {}}), (name, sample)],
    )
    assert only_run(path).success is True
    assert "samples may be missing" in problems_in(path)


def test_chunked_samples(tmp_path, log):
    text = json.dumps(log.pop("samples")[0]).replace("://q1", "://0").replace("://d1", "://1")
    sample = json.loads(text) | {"message_refs": [[0, 3]], "messages": None}
    events = sample.pop("events")
    members = {
        "attachments/0.json": list(sample.pop("attachments").values()),
        "messages/0.json": sample.pop("events_data")["messages"],
        "events/10.json": events[10:],
        "events/2.json": events[2:10],
        "events/0.json": events[:2],
        "events/stats.json": {},
        "sample.json": sample,
    }
    path = archive(
        tmp_path, [("header.json", log), *((f"samples/hoy_epoch_1/{k}", v) for k, v in members.items())]
    )
    assert only_run(path).steps == only_run(SUB_AGENT).steps


def test_old_logs_nest_a_sub_agents_events_in_the_tool_event(tmp_path, log):
    inner = {"event": "tool", "id": "c2", "function": "timetable", "arguments": {}, "result": "08:00"}
    log["samples"][0] |= {
        "messages": [],
        "events": [inner | {"id": "c1", "function": "scout", "events": [inner]}],
    }
    outer, nested = calls(only_run(saved(tmp_path, log)))
    assert (nested.tool, nested.parent) == ("timetable", outer.step)


def test_refusals_name_their_cause(tmp_path, log):
    [sample] = log.pop("samples")
    with pytest.raises(wb.WorkbenchError, match="without samples"):
        wb.load(saved(tmp_path, log))
    path = archive(tmp_path, [("header.json", log), ("samples/hoy_epoch_1.json", sample)])
    for limit in ("max_unpacked_mb", "max_record_mb"):
        with pytest.raises(wb.WorkbenchError, match=limit):
            wb.load(path, **{limit: 0.002})
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(wb.WorkbenchError, match="cut off"):
        wb.load(path)
