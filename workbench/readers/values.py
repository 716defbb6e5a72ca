"""Values as logs write them, turned into what the columns hold. What cannot be read gives None."""

import ast
import json
import math
import re
import warnings
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from workbench.corpus.cells import cell_flag
from workbench.corpus.tables import to_json
from workbench.errors import WorkbenchError

_decode = json.JSONDecoder(strict=False).decode  # Models write raw newlines inside strings.
_LONGEST_REPR = 100_000
_LAST_SECOND = 1e11  # The year 5138. A larger number counts in a smaller unit.


def as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def dicts(value: Any) -> list[dict[str, Any]]:
    """The objects in a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def dig(value: Any, *keys: str | int) -> Any:
    """``value[a][b]...``, or None where the path ends early."""
    try:
        for key in keys:
            if value is None:
                break
            # Most paths end early, and raising costs several times the look-up.
            value = value.get(key) if type(value) is dict else value[key]
    except (LookupError, TypeError):
        return None
    return value


def first_of(record: dict[str, Any], *keys: str) -> Any:
    """The value of the first of these keys that is neither null nor empty text."""
    for key in keys:
        if (value := record.get(key)) is not None and value != "":
            return value
    return None


def first_at(record: Any, *paths: str) -> Any:
    """Like :func:`first_of`, for dotted paths. ``*`` stands for any key."""
    for path in paths if isinstance(record, dict) else ():
        key, dot, rest = path.partition(".")
        if key != "*" and key not in record:
            continue
        for value in record.values() if key == "*" else (record[key],):
            if (found := first_at(decoded(value), rest) if dot else value) is not None and found != "":
                return found
    return None


def without(record: dict[str, Any], *keys: str) -> dict[str, Any]:
    """The rest of a record, for ``meta``: all but these keys and nulls."""
    return {key: value for key, value in record.items() if value is not None and key not in keys}


def as_text(value: Any) -> str | None:
    """Text as it is, and anything else as JSON."""
    return value if value is None or isinstance(value, str) else to_json(value)


def as_number(value: Any) -> float | None:
    if value is None:
        return None
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def as_count(value: Any) -> int | None:
    if value is None or (type(value) is int and 0 <= value < 2**53):
        return value
    number = as_number(value)
    return int(number) if number is not None and number.is_integer() and abs(number) < 2**53 else None


def as_flag(value: Any) -> bool | None:
    """A boolean, 0 or 1, or a word such as ``yes`` or ``FAIL``."""
    if value is None or isinstance(value, bool):
        return value
    try:
        return cell_flag(value)
    except WorkbenchError:
        return None


def as_time(value: Any) -> float | None:
    """Seconds since the epoch, from ISO text (UTC if it has no zone) or epoch s, ms, µs or ns."""
    if not value:
        return None
    if isinstance(value, str) and "-" in value:
        try:
            value = datetime.fromisoformat(value)
        except ValueError:
            return None
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
    seconds = as_number(value)
    if seconds is None or not 0 < seconds < _LAST_SECOND * 1e9:
        return None
    while seconds >= _LAST_SECOND:
        seconds /= 1000
    return seconds


def written_time(text: str) -> float:
    """A time that is not in ISO form. Raises WorkbenchError if it is ambiguous or no time."""
    with warnings.catch_warnings(action="ignore"):
        days = [pd.to_datetime(text, dayfirst=first, utc=True, errors="coerce") for first in (False, True)]
    if pd.isna(days[0]) or not re.search(r"\b\d{4}\b", text):
        raise WorkbenchError(f"{text!r} is not a date and time. Write it as 2026-01-31 14:05:00.")
    if days[0] != days[1] and not text[:4].isdigit():
        raise WorkbenchError(f"{text!r} could start with the day or the month. Write it as 2026-01-31.")
    return days[0].timestamp()


def decoded(value: Any) -> Any:
    """The object or list that JSON text holds; any other value as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return _decode(value)
        except (ValueError, RecursionError):
            pass
    return value


def literal(value: Any) -> Any:
    """JSON text, or the same in Python's quoting, as an object. Nothing is executed."""
    value = decoded(value)
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")) and len(value) <= _LONGEST_REPR:
        try:
            with warnings.catch_warnings(action="ignore"):
                return json.loads(json.dumps(ast.literal_eval(value.strip())))
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            pass
    return value


def arguments_text(arguments: Any) -> str | None:
    """A call's arguments as JSON text. Text that is not JSON is kept whole, as a JSON string."""
    if arguments is None:
        return None
    if isinstance(arguments, str):
        if not arguments or arguments.isspace():
            return "{}"
        # Written anew, so that equal arguments are equal text and search finds non-Latin letters.
        arguments = decoded(arguments)
    return to_json(arguments)
