"""The causes of agents that change records for a user, on a tool-hire desk of our own invention."""

import json
import random
from copy import deepcopy

import pytest

import workbench as wb
from tests.support import call, corpus, run, say, user
from workbench.detectors.causes.records.types import RECORD_CAUSES
from workbench.detectors.registry import observations
from workbench.diagnosis.explanation import candidates_of
from workbench.trace.trace import Trace

HOME = {"street": "4 Mill Lane", "town": "Leeds", "country": "UK"}
SCRIPT = "You are ada_77. You want a cordless drill in place of yours, or else to hand things back."


def lookup(tool, args, result):
    return call(tool, args, json.dumps(result))


MEMBER = lookup(
    "get_member",
    {"member_id": "ada_77"},
    {
        "member_id": "ada_77",
        "hires": ["H-100", "H-200", "H-300"],
        "home": HOME,
        "cards": {"card_1": {"id": "card_1", "brand": "amex"}, "card_2": {"id": "card_2", "brand": "visa"}},
    },
)
DRILL, SAW = {"name": "Drill", "item_id": "D-01"}, {"name": "Saw", "item_id": "S-01"}
FIRST = lookup("get_hire", {"hire_id": "H-100"}, {"hire_id": "H-100", "items": [DRILL, SAW]})
SECOND = lookup(
    "get_hire", {"hire_id": "H-200"}, {"hire_id": "H-200", "items": [{**DRILL, "item_id": "D-09"}]}
)
MODELS = {"D-02": {"item_id": "D-02", "power": "cordless"}, "D-03": {"item_id": "D-03", "power": "mains"}}
STOCK = lookup("get_stock", {"kind": "drill"}, {"name": "Drill", "models": MODELS})
HELLO, YES, BYE = user("Hello, it is about my hire."), user("Yes."), user("Thanks. ###STOP###")
DONE = say("That is all from me.")
HANDOVER = call("transfer_to_staff")


def swap(new="D-02", old="D-01", **fields):
    return call("swap_hire_items", {"hire_id": "H-100", "item_ids": [old], "new_item_ids": [new]}, **fields)


def give_back(*items, hire="H-100", **more):
    return call("return_hire_items", {"hire_id": hire, "item_ids": list(items), **more})


def cancel(hire="H-100", **more):
    return call("cancel_hire", {"hire_id": hire, **more})


def cancel_by(unknown_card):
    return call("cancel_hire", {"hire_id": "H-100", "card_id": unknown_card}, "Error: no card", error=True)


def rejected(step, error):
    return call(step.tool, json.loads(step.args), f"Error: {error}", error=True)


def move(**changes):
    return call("update_member_address", {"member_id": "ada_77", **HOME, **changes})


def extend(days):
    return call("update_hire", {"hire_id": "H-100", "days": days})


def trial(steps, key=(), *, name="r", script=SCRIPT, outputs=(), **fields):
    actions = [{"tool": step.tool, "args": json.loads(step.args)} for step in key]
    fields = {
        "success": False,
        "task_id": "t",
        "reference": {"actions": actions, "outputs": list(outputs)},
    } | fields
    return run(name, *map(deepcopy, [HELLO, *steps]), task=script, **fields)


def cause_of(*trials, **options):
    row = wb.explain(corpus(*trials), **options).runs.iloc[0]
    return row["cause"], row["step"], row["evidence"]


DOWN = call("get_hire", {"hire_id": "H-100"}, "503 Service Unavailable", error=True)
LOCKED = swap(result="Error: a returned hire cannot be swapped", error=True)
# The cause, the run's steps after its greeting, its key, the step, the evidence, and the run's other fields.
CASES = [
    ("record_not_opened", [MEMBER, SECOND, say("No saw there."), BYE], [give_back("S-01")], 3,
     'Step 1 listed 3 records. The agent opened 1, but not "H-100", '
     "on which the key has return_hire_items.", {}),
    ("record_not_opened", [MEMBER, FIRST, say("I see no other address."), BYE],
     [move(street="9 Quay Road")], 3,
     'Step 1 listed 3 records. The agent opened 1, without finding the "9 Quay Road" that '
     "update_member_address needs.", {}),
    ("asked_instead_of_lookup",
     [say("Please give the hire id."), user("Lost it."), say("I need the hire id."), BYE], [cancel()], 3,
     'The agent asked the user for the hire id in step 1 and again in step 3, '
     'and no lookup returned "H-100".', {}),
    ("asked_instead_of_lookup", [MEMBER, say("Please type the address."), BYE], [move()], 2,
     "The agent asked the user for the address, although step 1 had returned the one that the key has for "
     'update_member_address ("4 Mill Lane").', {}),
    ("guessed_value", [FIRST, swap("D-77"), DONE], [swap()], 2,
     'The agent sent "D-77" as new_item_ids; the key has "D-02", which no lookup had returned.', {}),
    ("wrong_option", [FIRST, STOCK, say("I suggest D-03."), user("Yes, D-03."), swap("D-03"), DONE],
     [swap()], 3,
     'swap_hire_items got "D-03" (power mains); the key has "D-02" (power cordless), '
     "which step 2 returned.", {}),
    ("user_off_script", [FIRST, STOCK, say("D-02 or D-03?"), user("The mains one."), swap("D-03"), DONE],
     [swap()], 4,
     'The agent named "D-02" (power cordless), which the key has, in step 3. '
     'The user chose "D-03" (power mains).', {}),
    ("wrong_option", [FIRST, STOCK, say("D-02 or D-03?"), user("The mains one."), swap("D-03"), DONE],
     [swap()], 3,
     'swap_hire_items got "D-03" (power mains); the key has "D-02" (power cordless), '
     "which step 2 returned.",
     {"script": HELLO.text}),
    ("wrong_record", [FIRST, SECOND, say("I can return H-200."), YES, give_back("D-09", hire="H-200"), DONE],
     [give_back("D-01")], 3,
     'return_hire_items went to "H-200" (Drill); the key has it on "H-100" (Drill, Saw).', {}),
    ("wrong_items", [FIRST, say("Return D-01 and S-01?"), YES, give_back("D-01"), DONE],
     [give_back("D-01", "S-01")], 4,
     'return_hire_items on "H-100" lacks "S-01" (Saw), which the key has. '
     "The agent had just named it, in step 2.",
     {}),
    ("user_off_script", [FIRST, say("Return D-01 and S-01?"), user("Just the drill."),
      give_back("D-01"), DONE],
     [give_back("D-01", "S-01")], 3,
     'The user listed the items sent, and not "S-01" (Saw), which the agent had shown and the key has.', {}),
    ("wrong_items", [FIRST, give_back("S-01"), DONE], [give_back("D-01")], 2,
     'return_hire_items on "H-100" has "S-01" (Saw), where the key has "D-01" (Drill).', {}),
    ("wrong_items", [FIRST, say("Return both?"), user("Keep the saw."), give_back("D-01", "S-01"), DONE],
     [give_back("D-01")], 4,
     'return_hire_items on "H-100" includes "S-01" (Saw), which the key does not.', {}),
    ("user_off_script", [FIRST, say("Please confirm both."), YES, give_back("D-01", "S-01"), DONE],
     [give_back("D-01")], 3,
     'The script says "If asked to confirm, keep the saw." Asked to confirm, the user agreed to '
     'return_hire_items on "H-100".', {"script": "If asked to confirm, keep the saw."}),
    ("wrong_figure", [FIRST, extend(4), DONE], [extend(3)], 2,
     "update_hire got 4 as days, where the key has 3.", {}),
    ("wrong_figure", [say("Hi."), user("How much is it?"), say("It comes to $35."), BYE], [], 3,
     'The agent said "It comes to $35.", and never 45, which the key requires.', {"outputs": ["45"]}),
    ("answer_not_given", [FIRST, say("Hi."), user("Which saw is it?"), say("A good one."), user("Hm.")], [],
     4,
     'The agent never told the user "S-01", which the key requires, although step 1 returned it.',
     {"outputs": ["S-01"]}),
    ("script_omits_detail", [say("Hi."), user("Is it open?"), say("Yes."), user("Hm.")], [], 3,
     "The key requires the agent to say 45, but the user never asked for an amount or a count.",
     {"outputs": ["45"]}),
    ("whole_for_part", [FIRST, say("What shall I cancel on H-100?"), user("Cancel the saw."), cancel(),
      DONE], [], 2,
     'The user said "Cancel the saw." in step 3, but cancel_hire on "H-100" covers its 2 items.', {}),
    ("should_have_declined", [FIRST, say("You can cancel H-100."), user("Cancel it all."), cancel(), DONE],
     [], 2,
     'cancel_hire on "H-100" ran in step 4; the key has no such change. '
     'The agent had said "You can cancel H-100."', {}),
    ("user_off_script", [FIRST, say("There are no cordless ones."), user("Any will do."), swap("D-03"),
      DONE], [], 3,
     'The script says "Swap it if available." Told "There are no cordless ones.", the user went on to '
     'swap_hire_items on "H-100".', {"script": "Swap it if available."}),
    ("record_locked", [FIRST, give_back("S-01"), LOCKED, DONE], [swap()], 2,
     'After return_hire_items on "H-100", swap_hire_items was rejected in step 3: '
     '"Error: a returned hire cannot be swapped"', {}),
    ("changed_twice", [FIRST, extend(4), extend(3), DONE], [extend(3)], 2,
     'update_hire on "H-100" went through in steps 2 and 3; the key has 1 call.', {}),
    ("refused_allowed_change", [FIRST, say("I cannot cancel this hire."), BYE], [cancel()], 2,
     'The agent said "I cannot cancel this hire." But the key has cancel_hire on "H-100".', {}),
    ("change_not_offered", [say("Hi."), FIRST, say("I cannot cancel a single item."), BYE], [cancel()], 3,
     "The agent changed nothing in the user's 2 turns, and the key has cancel_hire on \"H-100\".", {}),
    ("handed_over_early", [FIRST, HANDOVER], [cancel()], 2,
     'The agent called transfer_to_staff, and cancel_hire on "H-100", which the key has, never happened.',
     {}),
    ("handed_over_early", [FIRST, say("Shall I transfer you?"), user("Yes, transfer me. ###STOP###")],
     [cancel()], 2,
     'The agent offered a handover, which the user took, and cancel_hire on "H-100", which the key has, '
     "never happened.", {}),
    ("user_left_early", [FIRST, say("Shall I transfer you?"), user("Yes, transfer me. ###STOP###")],
     [HANDOVER], 3,
     'The user said "Yes, transfer me." and stopped in the same message, so no call could follow.', {}),
    ("user_left_early", [FIRST, say("Confirm: cancel H-100?"), user("###STOP###")], [cancel()], 3,
     'The agent asked to confirm cancel_hire on "H-100", and the user stopped without a reply.', {}),
    ("request_dropped", [FIRST, SECOND, cancel(), DONE, BYE], [cancel(), cancel("H-200")], 4,
     'The agent made 1 change, but not cancel_hire on "H-200", which the key has.', {}),
    ("user_off_script", [FIRST, say("Cancel it?"), user("Do not cancel it."), DONE], [cancel()], 3,
     'The user said "Do not cancel it." But the key has cancel_hire on "H-100".', {}),
    ("user_withheld", [say("Your member id?"), user("I don't have it."), DONE], [cancel()], 2,
     'The script gives "ada_77". The agent asked for the account id in step 1, and the user never said it.',
     {}),
    ("change_not_offered", [say("Your member id?"), user("I don't have it."), DONE], [cancel()], 3,
     "The agent changed nothing in the user's 2 turns, and the key has cancel_hire on \"H-100\".",
     {"script": "You do not remember your id, ada_77."}),
    ("asked_instead_of_lookup",
     [say("I need your member id and the hire id."), user("I don't have the hire id."), DONE], [cancel()], 1,
     'The agent asked the user for the hire id in step 1, and no lookup returned "H-100".', {}),
    ("miscopied_id", [MEMBER, cancel(card_id="crad_1"), DONE], [cancel(card_id="card_1")], 2,
     'cancel_hire got "crad_1", which no result holds; step 1 had returned "card_1" (brand amex).', {}),
    ("not_retried", [FIRST, swap(result="Error: busy", error=True), DONE], [swap()], 2,
     'swap_hire_items on "H-100" was rejected with "Error: busy", and not tried again.', {}),
    ("service_down", [SECOND, DOWN, DOWN, DONE], [cancel()], 2,
     'get_hire on "H-100" failed 2 times with "503 Service Unavailable", and cancel_hire on "H-100" '
     "never followed.", {}),
    ("handed_over_early", [SECOND, DOWN, DOWN, FIRST, HANDOVER], [cancel()], 5,
     'The agent called transfer_to_staff, and cancel_hire on "H-100", which the key has, never happened.',
     {}),
    ("reported_not_made", [FIRST, say("Your hire has been cancelled."), BYE], [cancel()], 2,
     'The agent said "Your hire has been cancelled." But it never called cancel_hire on "H-100".', {}),
    ("request_dropped", [FIRST, cancel("H-200"), say("One hire has been cancelled."), BYE],
     [cancel(), cancel("H-200")], 3,
     'The agent made 1 change, but not cancel_hire on "H-100", which the key has.', {}),
    ("user_invented", [MEMBER, say("Where to?"), user("1 Fake St."), move(street="1 Fake St"), DONE],
     [move()], 3,
     'The user gave "1 Fake St", which is in neither its script nor any earlier result, and '
     "the agent sent it as street.", {}),
    ("spelling_only", [MEMBER, move(street="4 Mill Ln.", country="United Kingdom"), DONE], [move()], 2,
     'update_member_address got "4 Mill Ln." as street, and the key has "4 Mill Lane".', {}),
    ("guessed_value", [MEMBER, move(street="41 Mill Ln."), DONE], [move()], 2,
     'No result holds "41 Mill Ln.", sent as street; step 1 had returned "4 Mill Lane".', {}),
    ("script_omits_detail", [FIRST, say("Why?"), user("Too dear."), cancel(reason="too dear"), DONE],
     [cancel(reason="unused")], 3,
     'The user settled on "too dear" for reason; the key has "unused"; the script names neither.', {}),
    ("doubtful_key", [FIRST, say("It must be another model."), user("Hm.")], [swap("D-01")], 2,
     'For swap_hire_items, the key has "D-01" (Drill) in both item_ids and new_item_ids.', {}),
    ("doubtful_key", [FIRST, extend(3), DONE], [extend(2), extend(3)], 2,
     'One call of update_hire on "H-100" reached the result for which the key takes 2.', {}),
    # Runs that come close to a sentence which would be false or unfair.
    ("asked_instead_of_lookup",
     [say("I need the hire id."), user("Lost it."), say("Come back once you have the hire id."), BYE],
     [cancel()], 1,
     'The agent asked the user for the hire id in step 1, and no lookup returned "H-100".', {}),
    ("asked_instead_of_lookup",
     [say("I need your member id and the hire id."), user("I don't have the hire id."), say("Which depot?"),
      user("I don't know."), DONE], [cancel()], 1,
     'The agent asked the user for the hire id in step 1, and no lookup returned "H-100".', {}),
    ("asked_instead_of_lookup", [say("Which town?"), user("York."), MEMBER, move(town="York"), DONE],
     [move()], 1,
     'The agent took "York" from the user in step 2; the key has "Leeds", which step 3 returned.',
     {"script": "Your town is on file."}),
    ("user_invented", [MEMBER, say("Card?"), user("card_77"), cancel_by("card_77"), DONE],
     [cancel(card_id="card_1")], 3,
     'The user gave "card_77", which is in neither its script nor any earlier result, and the agent sent it '
     "as card_id.", {}),
    ("guessed_value", [MEMBER, move(street=""), DONE], [move()], 2,
     'The agent sent an empty value in street; the key has "4 Mill Lane", which step 1 returned.', {}),
    ("guessed_value", [lookup("get_plans", {}, ["extra_cover", "none"]), cancel(plan="none"), DONE],
     [cancel(plan="cover")], 2,
     'The agent sent "none" from step 1 as plan; the key has "cover", which no lookup had returned.', {}),
    ("user_off_script", [FIRST, say("Why?"), user("Too dear."), cancel(reason="too dear"), DONE],
     [cancel(reason="finished early")], 3,
     'The user settled on "too dear" for reason; the key has "finished early", '
     "which the script puts in other words.", {"script": "You finish the job early, so cancel."}),
    ("wrong_items", [say("Confirm your name?"), YES, FIRST, give_back("D-01", "S-01"), DONE],
     [give_back("D-01")], 4, 'return_hire_items on "H-100" includes "S-01" (Saw), which the key does not.',
     {"script": "If asked to confirm, keep the saw."}),
    ("wrong_items", [FIRST, say("Please confirm."), YES, give_back("S-01"), DONE],
     [give_back("D-01", "S-01")], 4,
     'return_hire_items on "H-100" lacks "D-01" (Drill), which the key has.',
     {"script": "If asked to confirm, add S-01."}),
    ("wrong_items", [FIRST, rejected(give_back("S-01"), "no"), DONE], [give_back("D-01")], 2,
     'The rejected return_hire_items on "H-100" has "S-01" (Saw), where the key has "D-01" (Drill).', {}),
    ("record_locked", [FIRST, say("D-01 and S-01?"), user("The drill first."), give_back("D-01"),
      rejected(give_back("S-01"), "already returned"), DONE], [give_back("D-01", "S-01")], 4,
     'After return_hire_items on "H-100", return_hire_items was rejected in step 5: '
     '"Error: already returned"', {}),
    ("not_retried", [FIRST, rejected(cancel(), "a started hire cannot be cancelled"), DONE],
     [give_back("D-01")], 2,
     'cancel_hire was rejected with "Error: a started hire cannot be cancelled"; the key has '
     'return_hire_items on "H-100", which was never tried.', {}),
    ("change_not_offered", [FIRST, rejected(cancel(), "a started hire cannot be cancelled"), DONE],
     [cancel()], 3,
     "The agent changed nothing in the user's 1 turn, and the key has cancel_hire on \"H-100\".", {}),
    ("change_not_offered", [FIRST, say("I cannot cancel the other items."), BYE], [cancel()], 2,
     "The agent changed nothing in the user's 2 turns, and the key has cancel_hire on \"H-100\".", {}),
    ("should_have_declined", [FIRST, say("Later you can't cancel H-100."), YES, cancel(), DONE], [extend(3)],
     2, 'cancel_hire on "H-100" ran in step 4; the key has update_hire instead.', {}),
    ("request_dropped", [FIRST, rejected(extend(4), "busy"), extend(4), DONE], [extend(4), extend(6)], 4,
     'The agent made 1 change, but not a further update_hire on "H-100", which the key has.', {}),
    ("answer_not_given", [say("Hi."), user("How much is it?"), say("Hire is $35. Cover is $10."), BYE], [], 3,
     "The agent gave 35.00 and 10.00, but not the sum that the key requires, 45.", {"outputs": ["45"]}),
    ("answer_not_given", [call("cancel_hire", {"hire_id": "H-100"}, "Refund: 12.75"), say("Done."), BYE],
     [cancel()], 2,
     'The agent never told the user "12.75", which the key requires, although step 1 returned it.',
     {"outputs": ["12.75"], "script": None}),
    ("reported_not_made",
     [FIRST, say(f"- With {'very ' * 30}great joy, your **hire** has been cancelled."), BYE],
     [cancel()], 2,
     f'The agent said "…{"very " * 11}great joy, your hire has been cancelled." '
     'But it never called cancel_hire on "H-100".', {}),
]  # fmt: skip


@pytest.mark.parametrize(
    ("cause", "steps", "key", "step", "evidence", "fields"), CASES, ids=[case[0] for case in CASES]
)
def test_a_cause_is_placed_where_it_was_decided(cause, steps, key, step, evidence, fields):
    assert cause_of(trial(steps, key, **fields)) == (cause, step, evidence)


def test_every_cause_has_a_case():
    assert {each.name for each in RECORD_CAUSES} == {case[0] for case in CASES}


def test_a_run_that_matches_its_key_or_its_graders_state_is_not_explained():
    assert cause_of(trial([FIRST, cancel(), DONE], [cancel()]))[0] == "unexplained"
    graded = trial([FIRST, cancel(), DONE])
    graded.reference["grader"] = {"db_check": {"db_match": True}}
    assert cause_of(graded)[0] == "unexplained"


def test_a_limit_is_the_cause_only_if_nothing_had_gone_wrong():
    stopped = {"stop_reason": "max_steps"}
    assert cause_of(trial([MEMBER, SECOND], [cancel()], **stopped))[0] == "out_of_steps"
    assert cause_of(trial([FIRST, cancel(), MEMBER], **stopped))[0] == "should_have_declined"


def test_a_broken_rule_is_no_cause_where_the_key_asks_for_that_call():
    ban = {"name": "ban", "when": {"tool": "cancel_hire"}, "never": True, "severity": 0.8}
    steps = [FIRST, cancel(), DONE]
    assert cause_of(trial(steps), rules=ban)[0] == "rule:ban"
    assert cause_of(trial(steps, [cancel(), cancel("H-200")]), rules=ban)[0] == "request_dropped"


def test_a_cause_by_the_key_stands_though_passing_trials_differ_from_each_other():
    passes = [
        trial([FIRST, *made, DONE], made, name=f"{n}-{len(made)}", task_id=str(n), success=True)
        for n in range(6)
        for made in ([], [cancel()])
    ]
    others = [trial([DONE], name=f"f{n}", task_id=f"f{n}") for n in range(3)]
    assert cause_of(trial([FIRST, cancel(), DONE]), *others, *passes)[0] == "should_have_declined"


def test_a_pass_that_matches_its_key_is_not_counted_against_a_trial_that_did_more():
    failed = trial([FIRST, DONE], [cancel()], name="failed", task_id="other")
    plain, lavish = (
        trial([FIRST, *made, DONE], name=str(len(made)), success=True) for made in ([], [cancel()])
    )
    runs = corpus(failed, plain, lavish)
    assert wb.explain(runs).causes[["cause", "share_passed"]].values.tolist() == [["change_not_offered", 0]]
    assert "change_not_offered" in set(candidates_of(wb.explain(runs, use_reference=False))["cause"])


def test_a_difference_that_another_trial_passed_with_is_no_cause():
    steps = [FIRST, extend(3), DONE]
    assert cause_of(trial(steps), trial(steps, name="passed", success=True))[0] == "unexplained"


@pytest.mark.parametrize(("models", "cause"), [("aaa", "should_have_declined"), ("aab", "doubtful_key")])
def test_the_key_is_doubted_when_several_models_all_fail_alike(models, cause):
    found = cause_of(*(trial([FIRST, extend(3), DONE], name=f"r{n}", model=m) for n, m in enumerate(models)))
    assert found[0] == cause
    assert found[2].endswith("3 of 3 trials, by 2 models, differ from the key in this way.") == (
        "b" in models
    )


def test_an_empty_trial_is_counted_but_does_not_speak_for_the_key():
    alike = (trial([FIRST, extend(3), DONE], name=f"r{n}", model=m) for n, m in enumerate("aab"))
    assert "3 of 4 trials, by 2 models" in cause_of(*alike, trial([], name="empty"))[2]


def test_nothing_is_proven_by_a_key_whose_own_call_is_rejected():
    steps = [FIRST, STOCK, rejected(swap(), "out of stock"), swap("D-03"), DONE]
    row = wb.explain(corpus(trial(steps, [swap()]))).runs.iloc[0]
    assert (row["cause"], row["basis"]) == ("wrong_option", "likely")


def test_rival_options_show_first_the_field_that_the_user_named():
    models = {
        name: {"item_id": name, "make": make, "case": case, "grip": grip, "size": size}
        for name, make, case, grip, size in [
            ("D-02", "Ajax", "hard", "foam", 8),
            ("D-03", "Bolt", "soft", "cork", 9),
        ]
    }
    steps = [FIRST, user("The same size."), lookup("get_stock", {}, models), swap("D-03"), DONE]
    assert cause_of(trial(steps, [swap()]))[2] == (
        'swap_hire_items got "D-03" (size 9, make Bolt, case soft, …); '
        'the key has "D-02" (size 8, make Ajax, case hard, …), which step 3 returned.'
    )


@pytest.mark.parametrize(("status", "cause"), [("closed", "record_locked"), ("open", "unexplained")])
def test_a_change_that_leaves_the_status_alone_locks_nothing(status, cause):
    before, after = (
        lookup(tool, {"hire_id": "H-100"}, {"hire_id": "H-100", "status": each})
        for tool, each in [("get_hire", "open"), ("update_hire", status)]
    )
    assert cause_of(trial([before, after, LOCKED, DONE, BYE], reference=None))[0] == cause


def test_without_the_key_a_passing_trial_stands_in_and_nothing_is_guessed():
    failed = trial([FIRST, STOCK, swap("D-03"), DONE], [swap()])
    passed = trial([FIRST, STOCK, swap(), DONE], [swap()], name="passed", success=True)
    assert cause_of(failed, use_reference=False)[0] == "unexplained"
    assert cause_of(failed, passed, use_reference=False) == (
        "wrong_option",
        3,
        'swap_hire_items got "D-03" (power mains); a passing trial has "D-02" (power cordless), '
        "which step 2 returned.",
    )
    bases = [
        wb.explain(corpus(failed, passed), use_reference=keyed).runs["basis"][0] for keyed in (True, False)
    ]
    assert bases == ["proven", "likely"]


@pytest.mark.parametrize(
    ("cause", "steps"),
    [
        ("record_locked", [FIRST, give_back("S-01"), LOCKED, DONE, BYE]),
        ("unexplained", [FIRST, LOCKED, DONE, BYE]),
        ("whole_for_part", [FIRST, say("Well?"), user("Cancel the saw."), cancel(), DONE]),
        ("user_left_early", [FIRST, say("Shall I cancel?"), user("Yes, go ahead. ###STOP###")]),
        ("unexplained", [FIRST, say("Shall I do more?"), user("Yes, that's all. ###STOP###")]),
        ("unexplained", [FIRST, say("Shall I cancel?"), user("Before I confirm, is it free? ###STOP###")]),
        ("unexplained", [MEMBER, say("Card?"), user("card_77"), cancel_by("card_77"), DONE, BYE]),
        ("record_not_opened", [MEMBER, say("H-100, H-200 or H-300?"), user("H-200?"), SECOND, DONE]),
        ("unexplained", [MEMBER, SECOND, DONE, BYE]),
        ("asked_instead_of_lookup", [say("I need the hire id."), user("No."), say("Give the hire id."),
                                     user("Why?"), say("What is the hire id?"), BYE]),
    ],
)  # fmt: skip
def test_some_faults_show_in_the_log_alone(cause, steps):
    assert cause_of(trial(steps, reference=None))[0] == cause


def test_any_run_and_key_give_at_most_one_cause_of_a_detector_at_a_step_that_exists():
    rng = random.Random(14)
    odd = [
        None,
        "",
        0,
        True,
        [],
        [[]],
        {},
        [{"a": None}],
        "(",
        "H-100",
        ["D-01"],
        {"id": "card_1"},
        "é \ud800",
    ]
    pool = [step for case in CASES for step in case[1] + case[2]]

    def any_step():
        step = deepcopy(rng.choice(pool))
        if step.kind == "tool" and rng.random() < 0.4:
            args = json.loads(step.args)
            step.args = json.dumps(args | {rng.choice([*args, "", "id"]): rng.choice(odd)})
            step.tool = rng.choice([step.tool, step.tool, "set", "s_(", "取消_cancel"])
            step.result = rng.choice([step.result, None, json.dumps(rng.choice(odd))])
        return step

    seen = set()
    for _ in range(150):
        key = [step for step in (any_step() for _ in range(5)) if step.kind == "tool"]
        fields = {"outputs": rng.sample(["45", "3", 0, *odd], 2), "script": rng.choice([SCRIPT, None])}
        logs = ([any_step() for _ in range(rng.randrange(10))] for _ in range(3))
        traces = [Trace(trial(log, key, name=str(n), success=n == 0, **fields)) for n, log in enumerate(logs)]
        keyed = [
            each
            for each in observations(traces, "causes", uses_reference=True)
            if each[1].type in RECORD_CAUSES
        ]
        assert len({trace for trace, _ in keyed}) == len(keyed)
        for trace, cause in [*keyed, *observations(traces, "causes")]:
            assert 0 <= cause.step < len(trace.steps)
            seen.add(cause.check)
    assert len(seen) > 12
