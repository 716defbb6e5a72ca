import json

import pandas as pd

from tests.readers.traces import ANSWER, FIXTURES, QUESTION, calls, only_run, problems_in, said, saved, usage

LANGFUSE = FIXTURES / "langfuse"
DOWNLOAD = LANGFUSE / "download.json"
CONVERSATION = [
    "You answer travel questions.",
    QUESTION,
    ("timetable", {"to": "Hoy"}, "08:00"),
    ("weather", {}, "station offline"),
    ANSWER,
]


def test_a_download_reads_as_one_conversation():
    run = only_run(DOWNLOAD)
    assert said(run) == CONVERSATION
    assert (run.run_id, run.task, run.model, run.duration_s) == ("ferry-trace-1", QUESTION, "tern", 9)
    assert [(step.is_error, step.duration_s, step.parent) for step in calls(run)] == [
        (False, 1, 1),
        (True, 1, 1),
    ]
    assert "parent that is not in the file" in problems_in(DOWNLOAD)


def test_only_generations_count_and_their_details_add_up_to_their_total():
    run = only_run(DOWNLOAD)
    assert usage(run) == (250, 90, 30, 0.25)
    assert [step.cost_usd for step in run.steps if step.input_tokens] == [0.25, None]


def test_scores_are_a_verdict_only_on_request():
    run = only_run(DOWNLOAD)
    assert run.success is None
    assert run.reference["grader"][1] == {"name": "correct", "value": 1, "comment": "Matches the timetable."}
    assert "scores (correct, toxicity)" in problems_in(DOWNLOAD)
    assert only_run(DOWNLOAD, scorer="correct").success is True


def test_the_key_and_the_person_are_not_carried_along():
    text = repr(only_run(DOWNLOAD))
    assert "pk-lf" not in text
    assert "Ada Example" not in text


def test_python_dumps_with_text_that_is_not_json():
    run = only_run(LANGFUSE / "sdk-dump.json")
    assert said(run) == ["{not JSON @@@langfuseMedia:type=image/png|id=1|source=bytes@@@", ANSWER]
    assert (run.task, usage(run), run.duration_s) == (QUESTION, (30, None, 4, 0.5), 2)


def test_a_download_without_content_says_so():
    run = only_run(LANGFUSE / "without-content.json")
    assert (run.agent, said(run), run.input_tokens) == ("ferries", [], 30)
    assert "no model call has its messages" in problems_in(LANGFUSE / "without-content.json")


def test_an_export_of_the_observations_table(tmp_path):
    rows = [
        {key: json.dumps(value) if isinstance(value, dict | list) else value for key, value in row.items()}
        for row in json.loads(DOWNLOAD.read_text())["observations"]
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "observations.csv", index=False)
    run = only_run(tmp_path / "observations.csv")
    assert (said(run), run.input_tokens) == (CONVERSATION, 250)


def test_an_export_of_the_traces_table_has_only_question_and_answer(tmp_path):
    row = {
        "id": "t",
        "timestamp": "2026-01-01T00:00:00Z",
        "bookmarked": False,
        "input": QUESTION,
        "output": ANSWER,
    }
    path = saved(tmp_path, [row])
    assert said(only_run(path)) == [QUESTION, ANSWER]
    assert "without observations" in problems_in(path)


def test_a_persons_correction_is_the_answer_key(tmp_path):
    download = json.loads(DOWNLOAD.read_text())
    download["trace"]["corrections"] = [{"name": "output", "longStringValue": "At 08:15."}]
    assert only_run(saved(tmp_path, download)).reference["answer"] == "At 08:15."
