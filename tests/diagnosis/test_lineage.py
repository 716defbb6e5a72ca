from tests.support import call, run, say, user
from workbench.trace.lineage import chain, first_mentions, links
from workbench.trace.trace import Trace


def steps_of(found):
    return [(link.step, link.source, link.value) for link in found]


def test_the_chain_runs_from_symptom_back_to_the_request():
    record = run(
        "r",
        user("My order is A-2291."),
        call("get_order", {"order_id": "A-2291"}, '{"customer": "C-5081"}'),
        call("get_customer", {"customer_id": "C-5081"}, '{"card": "card_7741"}'),
        call("issue_refund", {"order_id": "A-2291", "to": "card_7741"}, '{"amount": 1064.5}'),
        say("I refunded $1,064.50."),
    )
    assert steps_of(chain(Trace(record), 4)) == [
        (4, 3, "1,064.50"),
        (3, 2, "card_7741"),
        (2, 1, "C-5081"),
        (1, 0, "A-2291"),
    ]
    assert chain(Trace(record), 0) == []


def test_the_chain_ends_at_a_value_from_nowhere():
    record = run(
        "r", user("Order A-2291"), call("refund", {"order": "A-2291", "to": "card_7714"}, "card_7714")
    )
    assert steps_of(chain(Trace(record), 1)) == [(1, None, "card_7714")]


def test_paths_and_ids_are_recognised_however_they_were_written():
    record = run(
        "r",
        user("It is order w123456."),
        call("bash", {"command": "ls src"}, "parser.py"),
        call("bash", {"command": "cat /repo/src/parser.py"}),
        call("get_order", {"order_id": "#W123456", "date": "2024-05-20"}),
    )
    assert steps_of(links(Trace(record))) == [(2, 1, "/repo/src/parser.py"), (3, 0, "#W123456")]


def test_a_value_inside_a_longer_number_is_no_mention():
    assert first_mentions(["é 17741", "7741", "774 7741"], ["774", "7741", "99"]) == {"7741": 1, "774": 2}
