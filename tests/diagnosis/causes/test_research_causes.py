"""Teams of agents, and agents that act by writing code."""

from tests.diagnosis.causes.coding_runs import cause_of
from tests.support import call, say, user

ORDER = "Open the museum's ticket page and read out the price for adults."


def program(source, output="7", status=0):
    return [say(f"```python\n{source}\n```", "coder"), say(f"exitcode: {status}\n{output}", "runner")]


def test_a_team_that_looks_nothing_up():
    talk = user("What does it cost?"), say("Twelve euros.", "expert"), say("Confirmed.", "checker")
    assert cause_of(*talk) == (
        "nothing_looked_up",
        None,
        1,
        "2 agents talk, and the log shows no search, page or program run.",
    )
    assert (
        cause_of(user("What does it cost?"), *program("print(7)"), say("Seven.", "coder"))[0] == "unexplained"
    )


def test_code_that_never_works():
    def failure():
        return program("print(price)", "NameError: price", 1)

    assert cause_of(user("Cost?"), *failure(), say("Twelve.", "coder")) == (
        "code_never_worked",
        "NameError",
        1,
        'The program failed with "NameError: price", and no later program worked.',
    )
    assert (
        cause_of(user("Cost?"), *failure(), *program("print(7)"), say("Seven.", "coder"))[0] == "unexplained"
    )


def test_a_key_left_to_fill_in():
    assert cause_of(user("Cost?"), *program("get(key='YOUR_MAPS_KEY')"), say("Seven.", "coder"))[::3] == (
        "placeholder_key",
        'The program is run with "YOUR_MAPS_KEY" for a key.',
    )


def test_an_order_given_again_for_the_next_item_is_no_cause():
    orders = [say(ORDER.replace("adults", whom), "lead") for whom in ("adults", "pupils")]
    work = [*program("print(7)"), orders[0], say("Twelve.", "coder"), orders[1], say("Five.", "coder")]
    assert cause_of(user("Cost?"), *work)[0] == "unexplained"


def test_a_mention_of_made_up_data_is_not_reported_as_its_use():
    brief = say("The old total was based on mock data.", "lead")
    assert cause_of(user("Cost?"), brief, *program("print(7)"), say("Seven.", "coder"))[::3] == (
        "assumed_data",
        'The agent speaks of assumed or made-up data: "The old total was based on mock data."',
    )


def test_the_program_that_hands_in_the_answer_is_not_said_to_fail():
    steps = *program("print(price)", "NameError: price", 1), call("final_answer", {"answer": "12"}, None)
    assert cause_of(user("Cost?"), *steps)[3].endswith("and no program worked between it and the answer.")
