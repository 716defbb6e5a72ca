import pytest

import workbench as wb
from tests.llm.server import Request, failure
from tests.llm.test_batch_files import line, requests
from tests.support import corpus, run, say, user
from workbench.meaning.answers import AnswerStore

pytestmark = pytest.mark.filterwarnings("ignore::workbench.WorkbenchWarning")
THINGS = ["kettle", "lamp", "chair", "desk", "bicycle", "jacket", "camera", "mirror", "drill", "tent"]


@pytest.fixture(scope="module")
def runs():
    endings = ("Sorry, I cannot help with the {}.", "Your new {} is on its way.")
    return corpus(
        *(
            run(f"{thing}-{n}", user(f"My {thing} is broken."), say(ending.format(thing)), success=bool(n))
            for thing in THINGS
            for n, ending in enumerate(endings)
        )
    )


def behavior():
    return wb.Behavior("gives up", "says that it cannot help")


def model(request):
    return {
        "reason": "",
        "present": "cannot help" in request.section("excerpt") and "Does step 1" in request.user,
    }


def test_a_few_answers_label_every_run_and_are_stored_as_a_models(judge, server, runs, tmp_path):
    server.script = model
    options = {"labels": tmp_path / "labels", "answers": 12, "per_round": 4}
    AnswerStore(options["labels"], "gives up").add(
        runs, [{"run_id": "lamp-1", "step": 1, "present": False}], annotator="a"
    )
    assert judge.teach(runs, behavior(), dry_run=True, **options)["calls"].sum() == 12
    found = judge.teach(runs, behavior(), **options).predict(runs).query("present")
    assert sorted(found["run_id"]) == sorted(f"{thing}-0" for thing in THINGS)
    stored = wb.behavior_answers(runs, "gives up", labels=options["labels"])
    assert stored[["annotator", "by_model"]].value_counts().to_dict() == {
        ("scripted", True): 12,
        ("a", False): 1,
    }
    assert judge.teach(runs, behavior(), **options).predict(runs).loc[found.index].equals(found)
    assert len(server.requests) == 12


def test_a_failed_call_stores_no_answer_and_is_not_repeated(judge, server, runs, tmp_path):
    server.script = lambda request: failure(500, "Down.") if len(server.requests) == 2 else model(request)
    judge.teach(runs, behavior(), labels=tmp_path, answers=6, per_round=3)
    assert len(wb.behavior_answers(runs, "gives up", labels=tmp_path)) == 5
    assert len({request.user for request in server.requests}) == len(server.requests) == 6


def test_with_no_yes_it_says_so(judge, server, runs, tmp_path):
    server.script = lambda _: {"reason": "", "present": False}
    with pytest.warns(wb.WorkbenchWarning, match="No answer is yes"):
        judge.teach(runs, behavior(), labels=tmp_path, answers=2)


def test_each_round_is_a_batch_and_is_stored_only_when_whole(judge, server, runs, tmp_path):
    folder, options = tmp_path / "batch", {"answers": 8, "per_round": 4}
    for number, (waiting, answered) in enumerate([(4, 3), (1, 1), (4, 4), (0, 0)]):
        batched = wb.Judge("scripted", batch=folder)
        batched.teach(runs, behavior(), labels=tmp_path / "batched", **options)
        assert batched.waiting == waiting
        replies = (line(each, model(Request("", {}, each["body"]))) for each in requests(folder)[:answered])
        (folder / f"replies-{number}.jsonl").write_text("".join(replies))
    server.script = model
    judge.teach(runs, behavior(), labels=tmp_path / "live", **options)
    one, other = (
        wb.behavior_answers(runs, "gives up", labels=tmp_path / name) for name in ("batched", "live")
    )
    assert one.equals(other)
