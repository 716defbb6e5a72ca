"""How a run departs from its answer key. The grader's output is never read."""

import re
from collections.abc import Iterator
from typing import Any

from workbench.detectors.changes import (
    Differences,
    Wanted,
    described,
    differences,
    last_real_step,
    outcome_of,
    where_missed,
    wrong_call,
)
from workbench.detectors.observation import Family, Observation, ObservationType, Tag, Wording
from workbench.detectors.registry import detector
from workbench.phrasing import listed
from workbench.trace.actions import overrides_of, read_call
from workbench.trace.quoting import quoted
from workbench.trace.text import plain_words
from workbench.trace.trace import Trace, leaves

WRONG_ARGUMENTS = ObservationType(
    "wrong_arguments", Family.ANSWER_KEY, "Wrong arguments", 0.9,
    "Have the agent check each argument against the request before it calls.",
    Wording("Right tool called with wrong arguments", "{} called with wrong arguments", "Wrong args"),
    uses_reference=True, tags=Tag.WRONG_CHANGE | Tag.ARGUMENT,
)  # fmt: skip
EXTRA_ACTION = ObservationType(
    "extra_action", Family.ANSWER_KEY, "Unexpected change", 0.9,
    "State in the prompt when this change is not allowed, or have the tool refuse it.",
    Wording("An unexpected change is made or tried",
            "{} called when it should not have been", "Unwanted call"),
    uses_reference=True, tags=Tag.WRONG_CHANGE,
)  # fmt: skip
MISSING_ACTION = ObservationType(
    "missing_action", Family.ANSWER_KEY, "Expected action missing", 0.8,
    "Have the agent list the requests and check each off before it ends.",
    Wording("An expected action never carried out", "Expected {} never carried out", "Missing action"),
    uses_reference=True, tags=Tag.MISSING_CHANGE | Tag.OMISSION, prior=-1.5,
)  # fmt: skip
MISSING_OUTPUT = ObservationType(
    "missing_output", Family.ANSWER_KEY, "Expected information not given", 0.6,
    "Have the agent answer every question that was asked before it ends.",
    Wording("Expected information never given to the user", "", "Answer not given"),
    uses_reference=True, tags=Tag.OMISSION, prior=-2.0,
)  # fmt: skip
WRONG_ANSWER = ObservationType(
    "wrong_answer", Family.ANSWER_KEY, "Expected answer not given", 0.5,
    "Read the suspect steps: this only says that the answer differs from the key.",
    uses_reference=True, tags=Tag.OMISSION | Tag.RESTATES_VERDICT, prior=-3.5,
)  # fmt: skip

_ITEM = re.compile(r"[,;] +|\n+")


def expected_changes(trace: Trace) -> list[Wanted] | None:
    """The changes of state that the key lists, if it lists actions. Lookups can rightly differ."""
    entries = (trace.run.reference or {}).get("actions")
    if not isinstance(entries, list):
        return None
    overrides = overrides_of(trace.run)
    wanted = (_wanted(entry) for entry in entries if isinstance(entry, dict) and "tool" in entry)
    return [want for want in wanted if read_call(*want, overrides).action.changes_state]


def key_differences(trace: Trace) -> Differences:
    changes = trace.once(expected_changes)
    made = [] if changes is None else [call for call in trace.all_calls if call.changes_state]
    return differences(made, changes or [])


def expected_steps(trace: Trace) -> set[int]:
    """The steps of the changes that went through just as the key has them."""
    if not trace.once(expected_changes):
        return set()
    found = trace.once(key_differences)
    others = {call.step for call in found.extra} | {call.step for call, _, _ in found.wrong}
    return {call.step for call in trace.all_calls if call.changes_state and call.error is None} - others


@detector(WRONG_ARGUMENTS, EXTRA_ACTION, MISSING_ACTION)
def expected_actions(trace: Trace) -> Iterator[Observation]:
    """Changes of state against the expected ones, in any order.

    A rejected call counts if it never succeeded. Letter case, the order of a list and text of nine words or
    more are not compared.
    """
    changes, found = trace.once(expected_changes), trace.once(key_differences)
    for call, want, names in found.wrong:
        yield wrong_call(WRONG_ARGUMENTS, call, want, names, "the answer key")
    expected_tools = {want.tool for want in changes or ()}
    # What a user tries on their own device matters only where it can undo an expected change.
    for call in (each for each in found.extra if each.actor != "user" or each.tool in expected_tools):
        which = "no further" if call.tool in expected_tools else "no"
        message = f"{outcome_of(call)}, but the answer key has {which} {call.tool}."
        yield EXTRA_ACTION.at(
            call.step, message, subject=call.tool, severity=None if call.error is None else 0.4
        )
    worked = (call for call in trace.all_calls if call.error is None and call.tool in expected_tools)
    made = {described(call.tool, call.args) for call in worked} if found.missing else set()
    for want in found.missing:
        step, why = where_missed(trace, want.tool)
        further = "a further " * (described(*want) in made)
        message = f"The answer key expects {further}{described(*want)}, which never happened.{why}"
        yield MISSING_ACTION.at(step, message, subject=want.tool)


@detector(MISSING_OUTPUT, WRONG_ANSWER)
def expected_words(trace: Trace) -> Iterator[Observation]:
    """Expected words that the agent never said, or an expected answer that its last messages lack."""
    if unsaid := unsaid_outputs(trace):
        message = f"The answer key expects the agent to say {listed(map(quoted, unsaid))}, and it never does."
        yield MISSING_OUTPUT.at(last_real_step(trace), message)
    expected = (trace.run.reference or {}).get("answer")
    answer = "" if expected is None else str(expected).strip()
    ending = plain_words(" ".join(text[-20_000:] for text in _said(trace)[-3:])) if answer else ""
    # The items of a list may come in any order.
    if 0 < len(answer) < 200 and any(plain_words(item) not in ending for item in _ITEM.split(answer)):
        message = f"The answer key has {quoted(answer)}, which the agent's last messages do not contain."
        yield WRONG_ANSWER.at(trace.last_agent_step, message)


def unsaid_outputs(trace: Trace) -> list[Any]:
    """The words and figures that the key wants the user to be told, and that the agent never said."""
    outputs = (trace.run.reference or {}).get("outputs")
    if not outputs or not isinstance(outputs, list):
        return []
    everything = "\n".join(_said(trace)).lower().replace(",", "")
    return [output for output in outputs if str(output).lower().replace(",", "") not in everything]


def _said(trace: Trace) -> list[str]:
    final = [str(value) for call in trace.calls if call.kind == "finish" for _, value in leaves(call.args)]
    return [message.text or "" for message in trace.messages] + final


def _wanted(entry: dict[str, Any]) -> Wanted:
    args, compared = entry.get("args"), entry.get("compare")
    args = args if isinstance(args, dict) else {}
    names = compared if isinstance(compared, list) else args
    return Wanted(str(entry["tool"]), {name: value for name, value in args.items() if name in names})
