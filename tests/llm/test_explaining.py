import json
import re
from pathlib import Path

import pandas as pd
import pytest

import workbench as wb
from tests.llm.runs import refund
from tests.llm.server import Request
from tests.llm.test_batch_files import line, requests
from tests.report.pages import Page
from tests.support import call, corpus, run, say, user
from workbench.llm.cause_list import read_causes
from workbench.llm.quotations import verified
from workbench.trace.trace import Trace

pytestmark = pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
SPECIMEN = Path(__file__).parents[1] / "stored" / "cause-list" / "v1.yaml"
CAUSE = "model:misreads_the_status"
LESSON = "Read an order's status before you refund it."
FIX = "diff --git a/dates.py b/dates.py\n+++ b/dates.py\n@@ -1 +1 @@\n+year = int(text) + 2000\n"
SCRATCH = "diff --git a/try.py b/try.py\nnew file mode 100644\n+++ b/try.py\n" + "+print(1)\n" * 2000


def stage(request):
    if "statement 1" in request.user:
        return "proposal"
    if "The run failed." not in request.user:
        return "control"
    return "assignment" if request.section("listed cause 1") else "statement"


def model(request, **changes):
    """It blames step 2 of every failed run, and sees the same in the run pass-0."""
    first = re.search(r"^id: (\w+)", request.user, re.MULTILINE)
    if stage(request) == "proposal":
        cause = {
            "name": "Misreads the status",
            "definition": "Takes pending for delivered.",
            "lesson": LESSON,
        }
        return {"causes": [cause | {"source": "agent", "statements": [1]}]}
    quotation = "It was delivered, so I can"
    if stage(request) == "control":
        shown = [{"quotation": quotation, "step": 2, "cause": first[1]}]
        return {"reason": "", "shown": shown * ("pass-0" in request.user)}
    return {
        "explanation": "The order was pending.",
        "quotations": ["These words are nowhere.", quotation],
        "step": 2,
        "source": "agent",
        "summary": "Misread a status",
        "remedy": "Check it.",
        "cause": first and first[1],
    } | changes


def patched(run_id, patch, *, unfixed=("test_century",), **fields):
    status = {"FAIL_TO_PASS": {"success": ["test_year"], "failure": list(unfixed)}}
    return run(
        run_id,
        user("Two-digit years are misread."),
        call("bash", {"command": "sed -i s/1900/2000/ dates.py"}),
        call("bash", {"command": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT && git diff --cached"}, patch),
        success=not unfixed,
        meta={"submission": patch},
        reference={"grader": {"resolved": not unfixed, "tests_status": status}},
        **fields,
    )


@pytest.fixture(scope="module")
def runs():
    passes = (refund(f"pass-{n}", success=True) for n in range(6))
    return corpus(*(refund(f"run-{n}") for n in range(3)), *passes)


@pytest.fixture
def judge(make_judge, server):
    server.script = model
    return make_judge()


def stages(server):
    return pd.Series(map(stage, server.requests)).value_counts().to_dict()


def test_causes_are_proposed_assigned_and_tested_on_passing_runs(judge, server, runs, tmp_path):
    plan = judge.explain(runs, controls=4, dry_run=True)
    assert plan.groupby("stage")["calls"].sum().to_dict() == {"statement": 3, "proposal": 1, "assignment": 7}
    why = judge.explain(runs, cause_list=tmp_path / "causes.yaml")
    assert stages(server) == {"statement": 3, "proposal": 1, "assignment": 3, "control": 6}
    assert why.runs.columns.equals(wb.explain(runs).runs.columns)
    assert why.runs[
        ["source", "cause", "step", "basis", "evidence"]
    ].drop_duplicates().to_numpy().tolist() == [
        ["agent", CAUSE, 2, "model", 'The order was pending. Step 2: "It was delivered, so I can"']
    ]
    (cause,) = why.causes.itertuples()
    assert (cause.name, cause.runs, cause.controls, cause.advice) == ("Misreads the status", 3, 6, LESSON)
    assert cause.share_passed == pytest.approx(1 / 6)
    assert "in 1 of 6 passes read, model-labelled" in why.to_markdown()
    assert "run-0, step 2" in why.to_markdown()
    (saved,) = read_causes(tmp_path / "causes.yaml")
    assert (saved.lesson, len(saved.runs), saved.runs[0][:4]) == (LESSON, 1, "run-")


def test_the_control_is_a_sample_and_a_cause_that_is_usual_there_is_doubted(judge, server, runs):
    server.script = lambda request: model(
        Request("", {}, json.loads(re.sub(r"pass-\d", "pass-0", json.dumps(request.body))))
    )
    why = judge.explain(runs, controls=4)
    assert why.causes[["share_passed", "controls"]].to_numpy().tolist() == [[1, 4]]
    assert "also shows in 4 of 4 passing runs" in repr(why)
    assert judge.explain(runs, controls=0).causes["share_passed"].isna().all()


def test_with_a_saved_list_runs_are_only_assigned_and_a_new_lesson_is_free(judge, server, runs, tmp_path):
    judge.explain(runs, cause_list=(path := tmp_path / "causes.yaml"))
    path.write_text(edited := path.read_text().replace(LESSON, "Look first.") + "# Mine.\n")
    server.requests.clear()
    assert judge.explain(runs, cause_list=path).causes["advice"].tolist() == ["Look first."]
    assert (server.requests, path.read_text()) == ([], edited)
    assert judge.explain(corpus(refund("next-week")), cause_list=path).runs["cause"].tolist() == [CAUSE]
    assert stages(server) == {"assignment": 1}


def test_a_cause_with_no_true_quotation_is_dropped(judge, server, runs):
    def lying(request):
        return (
            model(request, quotations=["I shall refund it regardless.", "It"])
            if "run-1" in request.user
            else model(request)
        )

    server.script = lying
    why = judge.explain(runs)
    (proposal,) = (request for request in server.requests if stage(request) == "proposal")
    assert (bool(proposal.section("statement 2")), proposal.section("statement 3")) == (True, None)
    assert why.runs["cause"].tolist() == [CAUSE, wb.explain(runs).runs["cause"][1], CAUSE]
    assert "1 request gave nothing. The commonest reason: No quotation" in why.notes["message"][0]


def test_a_run_that_fits_no_listed_cause_keeps_its_statement(judge, server, runs):
    server.script = lambda request: model(request, cause=None, source="user")
    why = judge.explain(runs, cause_list=SPECIMEN)
    assert why.table[["source", "cause", "detail", "runs"]].to_numpy().tolist() == [
        ["user", "model:other:user", "Misread a status", 3]
    ]
    assert why.causes["share_passed"].isna().all()


def test_a_proven_cause_stands_unless_it_is_a_symptom(judge, server):
    runs = corpus(
        patched("empty", ""),
        patched("partial", SCRATCH + FIX, task_id="years"),
        patched("good", FIX.replace("2000", "century()"), unfixed=(), task_id="years"),
    )
    assert wb.explain(runs).runs[["cause", "basis"]].to_numpy().tolist() == [
        ["empty_patch", "proven"],
        ["partial_fix", "proven"],
    ]
    server.script = lambda request: model(request, quotations=["year = int(text) + 2000"])
    assert judge.explain(runs, cause_list=SPECIMEN).runs["basis"].tolist() == ["proven", "model"]
    failed, control = sorted(server.requests, key=stage)
    assert failed.section("submitted patch").startswith(FIX)
    assert len(failed.section("submitted patch")) < 2000
    assert "Failed (target): test_century" in failed.section("grading")
    assert "century()" in failed.section("passing trial")
    assert "1 of 2 target tests passed" in failed.section("leads")
    assert "test_year" not in control.user
    assert not judge.explain(runs, cause_list=SPECIMEN, use_reference=False).runs["uses_reference"].any()
    assert not any("test_century" in request.user for request in server.requests[2:])


def test_a_fault_of_the_benchmark_is_not_sought_in_passing_runs(judge, server, runs):
    server.script = lambda request: model(request, cause="key_wants_an_unstated_refund")
    why = judge.explain(runs, cause_list=SPECIMEN, policy="Refund only what was delivered.")
    assert (why.causes["source"].tolist(), why.causes["share_passed"].isna().all()) == (["benchmark"], True)
    assert {stage(each) for each in server.requests if "unstated" not in each.user} == {"control"}
    assert {each.section("the agent's policy") for each in server.requests} == {
        "Refund only what was delivered."
    }


def test_no_failed_run_costs_no_call(judge, server):
    assert judge.explain(corpus(refund("fine", success=True))).runs.empty
    assert server.requests == []


def test_quotations_are_found_at_their_step_whatever_the_escapes():
    trace = Trace(
        run("r", say("Let me look\n  at it first."), call("bash", {"command": 'echo "one"\nls tests'}))
    )
    given = ["me look at it first", "echo “one”\nls tests", r"echo \"one\"\nls", "me look at it last", "ls"]
    assert [each.step for each in verified(given, trace, 0, str)] == [0, 1, 1]


def test_a_redacted_value_is_quoted_as_it_was_shown(judge, server):
    runs = corpus(
        run("r", user("Hello."), say("Hm."), say("I wrote to ann@example.com today."), success=False)
    )
    server.script = lambda request: model(request, quotations=re.findall(r"I wrote to \S+", request.user))
    assert "I wrote to masked" in judge.explain(runs).runs["evidence"][0]
    assert not any("ann@" in request.user for request in server.requests)


def test_batch_files_go_through_the_stages_and_a_stage_waits_for_all_replies(judge, runs, tmp_path):
    folder, path = tmp_path / "batch", tmp_path / "causes.yaml"
    for number, (waiting, answered) in enumerate([(3, 2), (1, 1), (1, 1), (9, 9)]):
        why = wb.Judge("scripted", batch=folder).explain(runs, cause_list=path)
        assert f"Waiting for replies to {waiting} request" in repr(why)
        assert (why.runs.equals(wb.explain(runs).runs), path.exists()) == (True, number == 3)
        replies = (line(each, model(Request("", {}, each["body"]))) for each in requests(folder)[:answered])
        (folder / f"replies-{number}.jsonl").write_text("".join(replies))
    assert (
        wb.Judge("scripted", batch=folder)
        .explain(runs, cause_list=path)
        .table.equals(judge.explain(runs).table)
    )


def test_the_explorer_and_the_report_show_them_and_a_label_overrules_them(judge, runs, tmp_path):
    why, labels = judge.explain(runs, controls=4), wb.LabelStore(tmp_path / "labels")
    labels.add(runs, "run-0", step=3, category="gave_up", annotator="a")
    explorer = wb.explore(runs, labels, causes=why)
    assert explorer.causes.runs["basis"].tolist() == ["labelled", "model", "model"]
    assert why.runs["basis"].tolist() == ["model"] * 3
    explorer.cause = CAUSE
    assert sorted(explorer.selected.runs["run_id"]) == ["run-1", "run-2"]
    (row,) = (row for row in explorer._cause_pages().causes()["rows"] if row["name"] == "Misreads the status")
    assert (row["sampled"], row["advice"]) == (4, LESSON)
    page = wb.write_report(runs.filter(["run-1", "pass-0"]), tmp_path / "r.html", causes=why)
    assert LESSON in json.dumps(Page(page).data)
    with pytest.raises(wb.WorkbenchError, match="says nothing of 1 failed run, such as other"):
        wb.explore(corpus(refund("other")), labels, causes=why)
    with pytest.raises(wb.WorkbenchError, match="not DataFrame"):
        wb.explore(runs, labels, causes=why.runs)


def test_a_stored_list_opens_whole():
    first, second = read_causes(SPECIMEN)
    assert first == (
        "misreads_the_status",
        "Misreads the status",
        "agent",
        "Takes pending for delivered.",
        LESSON,
        ["run-0", "007"],
    )
    assert (second.id, second.source) == ("key_wants_an_unstated_refund", "benchmark")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no causes"),
        ("version: 2\ncauses: []", "format version 2"),
        ("- name: A\n- name: a", "'a' twice"),
        ("- definition: B", "Cause 1 of .* has no name"),
        ("- name: A\n  source: agnet", "agent"),
        ("- name: A\n  lessons: B", "unknown key 'lessons'"),
        ("- name: [A]", "only text"),
        ("".join(f"- name: A{n}\n" for n in range(41)), "40 or fewer"),
    ],
)
def test_a_faulty_list_is_refused_before_any_call(judge, server, runs, tmp_path, text, message):
    (path := tmp_path / "causes.yaml").write_text(text)
    with pytest.raises(wb.WorkbenchError, match=message):
        judge.explain(runs, cause_list=path)
    assert (server.requests, path.read_text()) == ([], text)
