from tests.readers.traces import ANSWER, FIXTURES, QUESTION, only_run, problems_in, said

RESULTS = FIXTURES / "webvoyager" / "results"


def test_replies_become_thoughts_and_actions():
    run = only_run(RESULTS)
    typed = ("Type", {"element": "4", "text": "Hoy"}, "Observation: a list of sailings")
    assert said(run)[2:] == ["Search for it.", typed, "There it is.", ANSWER]
    assert (run.run_id, run.task_id, run.task, run.success) == (
        "webvoyager-bc89b034",
        "Ferry Times--3",
        QUESTION,
        None,
    )


def test_a_screenshot_stands_before_the_reply_that_saw_it():
    shown = [(step.kind, step.images) for step in only_run(RESULTS).steps if step.images]
    folder = "taskFerry Times--3"
    assert shown == [("user", [f"{folder}/screenshot1.png"]), ("tool", [f"{folder}/screenshot2.png"])]
    assert problems_in(RESULTS) == ""
