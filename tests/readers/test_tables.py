"""Users' own tables of steps and of outcomes."""

import json
from pathlib import Path

import pandas as pd
import pytest

import workbench as wb
from workbench.corpus import run_records
from workbench.corpus.cells import cell_count, cell_number

FIXTURES = Path(__file__).parent / "fixtures"
STEPS = FIXTURES / "table/steps.csv"
TAU = FIXTURES / "tau-bench/labelled"


def saved(tmp_path, text, name="table.csv", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return tmp_path / name


def test_a_row_per_step():
    first, second = run_records(wb.load(STEPS))
    assert (first.run_id, first.task_id, first.success, first.input_tokens) == ("007", "t1", True, 2500)
    assert [step.kind for step in first.steps] == ["user", "message", "tool", "message"]
    call = first.steps[2]
    assert (call.args, call.result, call.is_error, call.duration_s) == (
        '{"order": 12}',
        "not found",
        True,
        0.5,
    )
    assert [step.text for step in second.steps] == ["Refund me", "No"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_table_as_a_spreadsheet_saves_it(tmp_path, encoding):
    frame = pd.read_csv(STEPS, dtype=str)
    frame["duration_s"] = frame["duration_s"].str.replace(".", ",")
    frame["input_tokens"] = frame["input_tokens"].replace({"1200": "1.200"})
    frame["success"] = frame["success"].replace({"true": "PASS", "false": "no"})
    frame["started_at"] = frame["started_at"].str.replace(r"2026-01-(\d+)", r"\1.01.2026", regex=True)
    frame.columns = [name.replace("_", " ").title() for name in frame.columns]
    text = "Runs, January;;\r\n\r\n" + frame.to_csv(sep=";", index=False, lineterminator="\r\n") + ";;;\r\n"
    corpus, clean = wb.load(saved(tmp_path, text, "steps.csv", encoding)), wb.load(STEPS)
    assert corpus.steps.equals(clean.steps)
    assert corpus.runs.equals(clean.runs)
    assert corpus.problems.empty


def test_frames_parquet_and_records_read_as_the_csv_does(tmp_path):
    frame = pd.read_csv(STEPS, dtype={"run_id": str}, parse_dates=["started_at"])
    frame.to_parquet(tmp_path / "steps.parquet")
    for source in (frame, frame.set_index("run_id"), frame.to_dict("records"), tmp_path / "steps.parquet"):
        assert wb.load(source).steps.equals(wb.load(STEPS).steps)


def test_our_own_steps_table_loads_again(sample):
    steps = sample.filter(sample.runs["run_id"][:20]).steps
    pd.testing.assert_frame_equal(wb.load(steps).steps, steps)


@pytest.mark.parametrize("flip", [False, True])
def test_columns_maps_names_either_way_round(flip):
    frame = pd.DataFrame({"Ep": [1, 1], "who": ["user", "bot"], "said": ["Hi", "Hello"], "text": ["x", "y"]})
    columns = {"run_id": "Ep", "kind": "who", "text": "said"}
    corpus = wb.load(frame, columns={b: a for a, b in columns.items()} if flip else columns)
    assert corpus.steps[["run_id", "kind", "text"]].values.tolist() == [
        ["1", "user", "Hi"],
        ["1", "message", "Hello"],
    ]


def test_unknown_and_misnamed_columns_are_named():
    frame = pd.DataFrame({"ep": [1], "said": ["Hi"]})
    with pytest.raises(wb.WorkbenchError, match=r"fields ep, said.*columns="):
        wb.load(frame)
    with pytest.raises(wb.WorkbenchError, match="names 'episode', but its columns are ep, said"):
        wb.load(frame, columns={"run_id": "episode", "text": "said"})


def test_results_on_rows_of_their_own_join_their_calls():
    rows = [
        {"run_id": "a", "role": "assistant", "tool_name": "ls", "arguments": "-la"},
        {
            "run_id": "a",
            "role": "tool",
            "tool_name": "ls",
            "content": "a.txt",
            "success": "yes",
            "task_id": "t",
        },
    ]
    (run,) = run_records(wb.load(pd.DataFrame(rows)))
    assert [(step.tool, step.args, step.result) for step in run.steps] == [("ls", '"-la"', "a.txt")]
    assert (run.success, run.task_id) == (True, "t")


def test_a_row_per_run(tmp_path):
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    frame = pd.DataFrame({"Run ID": ["007"], "Dialogue": [chat], "Passed": ["TRUE"]})
    frame.to_parquet(tmp_path / "runs.parquet")
    frame.assign(Dialogue=json.dumps(chat)).to_csv(tmp_path / "runs.csv", index=False)
    for source in (frame, pd.read_parquet(tmp_path / "runs.parquet"), *tmp_path.iterdir()):
        runs = wb.load(source, columns={"messages": "Dialogue"}).runs
        assert runs[["run_id", "success", "n_steps"]].values.tolist() == [["007", True, 2]]
    (run,) = run_records(wb.load(FIXTURES / "table/runs.jsonl", success_threshold=0.2))
    assert ([step.kind for step in run.steps], run.success, run.meta) == (
        ["thought", "tool", "message"],
        True,
        {"level": 3},
    )


def test_an_ambiguous_date_is_left_out_with_its_cause(tmp_path):
    corpus = wb.load(saved(tmp_path, "run_id,role,text,time\na,user,Hi,01/02/2026 10:00\n"))
    assert corpus.steps["started_at"].isna().all()
    assert "the day or the month" in corpus.problems["message"].item()


def test_numbers_as_people_write_them():
    assert list(map(cell_number, ["0,5", "85%", "1.234,5", "1,234.5", " n/a"])) == [
        0.5,
        0.85,
        1234.5,
        1234.5,
        None,
    ]
    assert list(map(cell_count, ["1,200", "1.200", "1 200", 3.0])) == [1200, 1200, 1200, 3]


def test_outcomes_overrule_the_logs_and_report_what_did_not_match(tmp_path):
    grades = saved(tmp_path, "Grades\n\nTask ID;Trial;Score\n4;0;0,75\n4;1;0,25\n9;0;1\n")
    corpus = wb.load(TAU, outcomes=grades, success_threshold=0.5)
    assert corpus.runs[["score", "success"]].values.tolist() == [[0.75, True], [0.25, False], [0, False]]
    assert [message.split(":")[0] for message in corpus.problems["message"]] == [
        "No steps were found (1 run).",
        "No run matches 1 row",
        "It has no outcome for 1 run",
    ]


def test_among_marks_out_of_ten_a_1_is_no_pass(tmp_path):
    for outcomes in ({"t1": 1, "t2": 7}, saved(tmp_path, "task_id,result\nt1,1\nt2,7\n")):
        runs = wb.load(STEPS, outcomes=outcomes, success_threshold=5).runs
        assert runs[["score", "success"]].values.tolist() == [[1, False], [7, True]]


def test_only_a_home_folder_is_taken_for_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    saved(tmp_path, STEPS.read_text(encoding="utf-8"), "~steps.csv")
    assert wb.load("~").name == tmp_path.name
    wb.load("~steps.csv").save("~old store")
    assert len(wb.load("~/~old store")) == 2


def test_outcomes_come_in_many_shapes(tmp_path):
    saved(tmp_path, STEPS.read_text(encoding="utf-8"), "steps.csv")
    for outcomes in (
        saved(tmp_path, "run_id,passed\n007,fail\n008,yes\n"),
        {"007": False, "008": True},
        pd.Series({"t1": 0.0, "t2": 1.0}),
        pd.DataFrame({"task_id": ["t1", "t2"], "success": [0, 1]}),
    ):
        assert wb.load(STEPS, outcomes=outcomes).runs["success"].tolist() == [False, True]
    assert wb.load(tmp_path, outcomes=tmp_path / "table.csv").problems.empty
    as_json = saved(tmp_path, '{"t1": false, "t2": true}', "grades.json")
    assert wb.load(STEPS, outcomes=as_json).runs["success"].tolist() == [False, True]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("run_id,success\n007,maybe\n", "line 2: 'maybe' is neither true nor false"),
        ("run_id,success\n007,1\n007,0\n", "line 3 contradicts an earlier row about 007"),
        ('run_id,score\n007,"1,250"\n', "could mean 1250 or 1.250"),
        ("run_id,score\n007,0,5\n", "Line 2 has 3 cells"),
        ('run_id,score\n"007,1\n008,1\n', "line 2 has an unmatched quote"),
        ("name,grade\n007,1\n", "needs a run_id or task_id column"),
        ("run_id,success,Success\n007,1,0\n", "Two columns"),
    ],
)
def test_ambiguous_outcomes_are_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.load(STEPS, outcomes=saved(tmp_path, text))


def test_a_row_of_totals_is_no_run_and_day_numbers_are_no_dates(tmp_path):
    corpus = wb.load(saved(tmp_path, "run_id,role,text,time,cost\na,User ,Hi,46047.4,1\nTotal,,,,1\n"))
    assert corpus.runs["run_id"].tolist() == ["a"]
    assert corpus.steps[["kind", "started_at"]].values.tolist() == [["user", pd.NA]]
    assert corpus.problems["level"].tolist() == ["skipped", "warning"]
