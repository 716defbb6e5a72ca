"""Comparisons in rules, such as ``args.amount <= result.total``. They are parsed, never executed."""

import json
import math
import operator
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from workbench.phrasing import listed
from workbench.trace.quoting import shortened
from workbench.trace.trace import leaves

_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "<=": operator.le, ">=": operator.ge, "==": operator.eq, "!=": operator.ne, "<": operator.lt,
    ">": operator.gt,
}  # fmt: skip
_OPERATOR = re.compile(f"({'|'.join(_OPERATORS)})")
_FIELD = re.compile(r"(count\()?(args|result)((?:\.[^\s.()]+)*)(?(1)\))")
_NOW = re.compile(r"now(?: ?([+-]) ?(\d{1,6}) ?([mhd]))?")
_SECONDS = {"m": 60, "h": 3600, "d": 86_400}
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class Facts(NamedTuple):
    """What a comparison can refer to."""

    args: Any
    result: Any
    now: float | None


def valid_comparison(text: str) -> str:
    _parse(text)
    return text


def failure_of(comparison: str, facts: Facts) -> str | None:
    """What the two sides are, if the comparison does not hold. It never holds of something missing.

    An order must hold for every value of a list. Equality is of all the values, in any order.
    """
    left, sign, right = _parse(comparison)
    ours, theirs = ([_comparable(value) for value in _values(side, facts)] for side in (left, right))
    if ours and theirs and _holds(sign, ours, theirs):
        return None
    sides = (side for side in (left, right) if _comparable(side)[0] == "text")
    return listed(f"{side} is {listed(map(shortened, _values(side, facts))) or 'missing'}" for side in sides)


def _holds(sign: str, ours: list[tuple[str, Any]], theirs: list[tuple[str, Any]]) -> bool:
    compare = _OPERATORS[sign]
    if sign in ("==", "!="):
        return compare(set(ours), set(theirs))
    if {kind for kind, _ in ours + theirs} not in ({"number"}, {"date"}):
        return False
    return compare(max(ours), min(theirs)) and compare(min(ours), max(theirs))


def _items_at(data: Any, path: str) -> list[Any]:
    """What lies under a dotted path, such as ``payments.id``. Lists on the way are looked through."""
    found = [data]
    for key in path.split(".") if path else ():
        items = (item for each in found for item in (each if isinstance(each, list) else [each]))
        found = [item[key] for item in items if isinstance(item, dict) and key in item]
    return found


def values_at(data: Any, path: str) -> list[str]:
    """The plain values under a dotted path, as text."""
    return [
        value if isinstance(value, str) else json.dumps(value) for _, value in leaves(_items_at(data, path))
    ]


@lru_cache(maxsize=1024)
def _parse(comparison: str) -> tuple[str, str, str]:
    parts = [part.strip() for part in _OPERATOR.split(comparison)]
    if len(parts) != 3:
        raise ValueError(
            f"{comparison!r} needs exactly one of {' '.join(_OPERATORS)}, as in args.amount <= 500"
        )
    left, sign, right = parts
    for side in (left, right):
        if not (_FIELD.fullmatch(side) or _NOW.fullmatch(side) or _comparable(side)[0] != "text"):
            raise ValueError(
                f"{side!r} cannot be compared. Write args.NAME, result.NAME, count(args.NAME), a number "
                "such as 1200.5, a date such as 2024-05-14 or 2024-05-14T15:00, or now - 24h"
            )
    if all(_comparable(side)[0] != "text" for side in (left, right)):
        raise ValueError(f"{comparison!r} refers to nothing in the run. One side is args.NAME or result.NAME")
    return left, sign, right


def _values(side: str, facts: Facts) -> list[str]:
    if field := _FIELD.fullmatch(side):
        data, path = getattr(facts, field[2]), field[3][1:]
        if not field[1]:
            return [value for value in values_at(data, path) if value != "null"]
        found = [] if data is None else _items_at(data, path)
        return [str(sum(len(each) if isinstance(each, list) else 1 for each in found))] if found else []
    if now := _NOW.fullmatch(side):
        shift = int(now[1] + now[2]) * _SECONDS[now[3]] if now[1] else 0
        try:
            return [] if facts.now is None else [datetime.fromtimestamp(facts.now + shift, UTC).isoformat()]
        except (ValueError, OverflowError):
            return []
    return [side]


def _comparable(text: str) -> tuple[str, Any]:
    """The kind of a value, and its place in that kind's order. A time with no zone is in UTC."""
    try:
        if _DATE.match(text):
            moment = datetime.fromisoformat(text)
            return "date", moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        if math.isfinite(number := float(text)):
            return "number", number
    except ValueError:
        pass
    return "text", text.lower()
