from tests.readers.coding_logs import calls, problems_in, run_in, texts


def test_the_chosen_path_is_the_run_and_win_is_the_verdict():
    run = run_in("toolbench/answer.json")
    assert [(call[0], call[3]) for call in calls(run)] == [("fares", True), ("Finish", None)]
    assert (run.success, run.stop_reason, texts(run, "user")) == (False, "give_answer", ["Fare to Oslo?"])
    assert "abandoned branches of the search (1)" in problems_in("toolbench/answer.json")


def test_without_messages_the_deepest_path_is_read():
    assert [call[0] for call in calls(run_in("toolbench/tree-only.json"))] == ["fares", "Finish"]
