"""Comparing the changes that a run made with those that it should have made."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from workbench.detectors.observation import Observation, ObservationType
from workbench.phrasing import listed
from workbench.trace import english
from workbench.trace.effects import tool_words
from workbench.trace.lineage import is_id
from workbench.trace.quoting import quoted
from workbench.trace.trace import Call, Trace

# Wording is never the same twice, so text this long is not compared.
_PROSE_WORDS = 8
_CANDIDATES = 50


class Wanted(NamedTuple):
    """A call that the answer key lists, or that a passing trial made."""

    tool: str
    args: dict[str, Any]


class Differences(NamedTuple):
    """How the calls made depart from those wanted."""

    wrong: list[tuple[Call, Wanted, list[str]]]
    """Calls to the right tool, each with the names of the arguments that differ."""
    extra: list[Call]
    missing: list[Wanted]

    def size(self) -> int:
        return len(self.wrong) + len(self.extra) + len(self.missing)


def differences(attempts: list[Call], wanted: Iterable[Wanted]) -> Differences:
    """Compare the calls that went through. Rejected ones then explain what is missing, or are extra."""
    wanted = list(wanted)
    found = _paired([call for call in attempts if call.error is None], wanted)
    rejected = [call for call in attempts if call.error is not None]
    if not rejected:
        return found
    wrong = _paired(rejected, found.missing).wrong
    explained = {id(want) for _, want, _ in wrong}
    tools = {want.tool for want in wanted} | {call.tool for call in found.extra}
    uncalled_for = {call.tool: call for call in reversed(rejected) if call.tool not in tools}
    return Differences(
        found.wrong + wrong,
        found.extra + list(uncalled_for.values()),
        [want for want in found.missing if id(want) not in explained],
    )


def target_of(change: Call | Wanted) -> tuple[str, str] | None:
    """The argument that names the record to change, and its id: ``order_id`` for ``cancel_order``."""
    ids = [
        (name, value) for name, value in change.args.items() if isinstance(value, str) and is_id(value, name)
    ]
    if len(ids) < 2:
        return ids[0] if ids else None
    name = _target_among(change.tool, tuple(dict(ids)))
    return name, change.args[name]


@lru_cache(maxsize=1024)
def _target_among(tool: str, names: tuple[str, ...]) -> str:
    words = set(tool_words(tool))
    return min(
        names, key=lambda name: (not {*tool_words(name)[:-1]} <= words, "id" not in name.lower(), name)
    )


def outcome_of(call: Call) -> str:
    return f"{described(call.tool, call.args)} {'went through' if call.error is None else 'was attempted'}"


def _paired(made: list[Call], wanted: list[Wanted]) -> Differences:
    """Pair equal calls first, then the closest of each tool. Order does not count."""
    left: dict[str, list[Call]] = {}
    for call in made:
        left.setdefault(call.tool, []).append(call)
    unmet = [want for want in wanted if not _take_equal(left.get(want.tool, []), want)]
    if not any(left.get(want.tool) for want in unmet):
        return Differences([], [call for calls in left.values() for call in calls], unmet)
    ranked = sorted(
        (len(names := differing(call.args, want.args)), position, call.step, call, names)
        for position, want in enumerate(unmet)
        for call in left.get(want.tool, [])[:_CANDIDATES]
    )
    wrong: dict[int, tuple[Call, Wanted, list[str]]] = {}
    taken = set()
    for _, position, step, call, names in ranked:
        if position not in wrong and step not in taken:
            wrong[position] = (call, unmet[position], names)
            taken.add(step)
    return Differences(
        [pair for pair in wrong.values() if pair[2]],
        [call for calls in left.values() for call in calls if call.step not in taken],
        [want for position, want in enumerate(unmet) if position not in wrong],
    )


def differing(given: dict[str, Any], wanted: dict[str, Any]) -> list[str]:
    return [name for name, value in wanted.items() if not _agrees(given.get(name), value)]


def wrong_call(check: ObservationType, call: Call, want: Wanted, names: list[str], whose: str) -> Observation:
    """A finding that shows the smallest part of the first argument that differs."""
    where, given, wanted = contrast(names[0], call.args.get(names[0]), want.args[names[0]])
    if given in ([], None):
        message = f"{call.tool} lacks {quoted(wanted)} in {where}, which {whose} has."
    elif wanted == []:
        message = f"{call.tool} got {quoted(given)} in {where}, which {whose} does not have."
    else:
        message = f"{call.tool} got {quoted(given)} in {where}, where {whose} has {quoted(wanted)}."
    others = f" It also differs in {listed(names[1:])}." if names[1:] else ""
    quote = given if isinstance(given, str) else None
    return check.at(call.step, message + others, subject=call.tool, detail=names[0], quote=quote)


def contrast(where: str, given: Any, wanted: Any) -> tuple[str, Any, Any]:
    """The smallest part in which two values differ: its path, and what each has there."""
    if isinstance(given, list) and isinstance(wanted, list) and len(given) + len(wanted) <= 2 * _CANDIDATES:
        surplus, lacking = unpaired(given, wanted)
        if surplus and lacking:
            return contrast(where, surplus[0], lacking[0])
        if surplus or lacking:
            given, wanted = (items[0] if len(items) == 1 else items for items in (surplus, lacking))
            return where, given, wanted
    if (
        isinstance(given, dict)
        and isinstance(wanted, dict)
        and (names := differing(given, _shared(given, wanted)))
    ):
        return contrast(f"{where}.{names[0]}", given.get(names[0]), wanted[names[0]])
    return where, given, wanted


def unpaired(given: list[Any], wanted: list[Any]) -> tuple[list[Any], list[Any]]:
    """The items of each list that the other lacks. Two of a thing are not one."""
    surplus, lacking = list(given), []
    for item in wanted:
        position = next((n for n, other in enumerate(surplus) if _agrees(other, item)), None)
        if position is None:
            lacking.append(item)
        else:
            del surplus[position]
    return surplus, lacking


def _shared(given: dict[str, Any], wanted: dict[str, Any]) -> dict[str, Any]:
    """Inside an argument, either side may carry fields that the tool ignores."""
    return {name: value for name, value in wanted.items() if name in given} or wanted


def described(tool: str, args: dict[str, Any]) -> str:
    """A call in a few words: its tool and first argument."""
    first = next(iter(args.items()), None)
    more = ", …" if len(args) > 1 else ""
    return f"{tool}({first[0]}={quoted(first[1], 40)}{more})" if first else tool


def where_missed(trace: Trace, tool: str) -> tuple[int, str]:
    """The step that answers for a call never made, and a sentence on why that one."""
    if (attempt := trace.once(_first_failures).get(tool)) is not None:
        return attempt, " This attempt failed."
    if trace.calls and trace.calls[-1].kind == "delegate":
        return trace.calls[-1].step, " The agent handed over instead."
    return trace.once(last_real_step), ""


def last_real_step(trace: Trace) -> int:
    """The agent's last step, not counting its reply to a plain thank-you."""
    last = trace.last_agent_step
    if last > 1 and trace.steps[last].kind == trace.steps[last - 2].kind == "message":
        before = trace.steps[last - 1]
        text = before.text or ""
        if before.kind == "user" and english.thanks(text) and "?" not in text:
            return last - 2
    return last


def _first_failures(trace: Trace) -> dict[str, int]:
    return {call.tool: call.step for call in reversed(trace.all_calls) if call.error is not None}


def _take_equal(calls: list[Call], want: Wanted) -> bool:
    for position, call in enumerate(calls[:_CANDIDATES]):
        if call.args == want.args or not differing(call.args, want.args):
            del calls[position]
            return True
    return False


def _agrees(given: Any, wanted: Any) -> bool:
    """Equality that forgives order, letter case, 5 for "5" and keys that nobody asked for."""
    if given == wanted:
        return True
    if isinstance(wanted, dict):
        return isinstance(given, dict) and not differing(given, _shared(given, wanted))
    if isinstance(wanted, list):
        if not isinstance(given, list) or len(given) != len(wanted) or len(given) > _CANDIDATES:
            return False
        return not unpaired(given, wanted)[1]
    if isinstance(wanted, str) and isinstance(given, str) and wanted.count(" ") >= _PROSE_WORDS:
        return True
    return str(given).strip().lower() == str(wanted).strip().lower()
