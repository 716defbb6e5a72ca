"""Features of what the agents did with their tools."""

import math
from collections.abc import Iterator

from workbench.localizer.turns import Feature, Turns, mark_first
from workbench.redaction.addresses import find_addresses
from workbench.redaction.escapes import encode
from workbench.trace.effects import LOOKUPS
from workbench.trace.paths import file_name
from workbench.trace.shell import rewritten_files
from workbench.trace.trace import Call

FEATURES = {
    "looks": Feature(-0.5),
    # A test shows a mistake. It is seldom the mistake.
    "tests": Feature(-0.5),
    "changes_state": Feature(0.5, "It sets out to change state.", is_evidence=False),
    "length": Feature(1.0),
    "edits_existing_file": Feature(0.5, "It edits a file that was there before."),
    "first_edit_of_existing_file": Feature(1.5, "It is the first edit of an existing file."),
    "hands_over": Feature(1.0, "It is the agent's last call, and hands the task on."),
}
_ADDRESS_LENGTH = 27


def add_features(turns: Turns) -> None:
    calls = turns.trace.calls
    changing = {turns.position_of[call.step] for call in calls if call.changes_state}
    for call in calls:
        if turns.position_of[call.step] in changing:
            turns.at(call.step).mark("changes_state")
        elif call.kind == "test":
            turns.at(call.step).mark("tests")
        elif call.kind in (*LOOKUPS, "talk") and call.error is None and call.result_step == call.step:
            turns.at(call.step).mark("looks")
    mark_first("hands_over", (turns.at(call.step) for call in calls[-1:] if call.kind == "delegate"))
    for number, call in enumerate(_edits_of_existing_files(calls)):
        turns.at(call.step).mark("edits_existing_file" if number else "first_edit_of_existing_file")
    # Where there is work to do, the more that a turn says or writes, the more it decides.
    for turn in () if turns.seeks_answer else turns.active:
        turn.mark("length", math.log1p(_length(turn.text) + _length(turn.step.args or "")) / 3)


def _length(text: str) -> int:
    """Every e-mail address counts the same, so that redacted logs rank as the originals do."""
    addresses = find_addresses(encode(text)) if "@" in text else ()
    return len(text) + sum(_ADDRESS_LENGTH - (end - start) for start, end in addresses)


def _edits_of_existing_files(calls: list[Call]) -> Iterator[Call]:
    """A file that is read before it is written belongs to the project; the others are scratch."""
    existed: dict[str, bool] = {}
    for call in calls:
        if call.writes and call.error is None:
            # A script that will rewrite a file is where that edit was decided.
            by_script = any(existed.get(file_name(path)) for path in rewritten_files(call.command or ""))
            if sum(existed.setdefault(file_name(path), False) for path in call.writes) or by_script:
                yield call
        elif call.kind in LOOKUPS:
            for path in call.reads:
                existed.setdefault(file_name(path), True)
