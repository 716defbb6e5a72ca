"""A cell as people type it, read as text, a flag or a number."""

import math
import re
from typing import Any
from unicodedata import normalize

from workbench.errors import WorkbenchError

_EMPTY = {"", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "nat", "-", "–", "—", "\\n"}
_FLAGS = {
    **dict.fromkeys(["true", "t", "yes", "y", "pass", "passed", "success", "succeeded", "ok"], True),
    **dict.fromkeys(["resolved", "correct", "wahr", "vrai", "verdadero", "✓", "✔"], True),
    **dict.fromkeys(["false", "f", "no", "n", "fail", "failed", "failure", "unresolved"], False),
    **dict.fromkeys(["incorrect", "falsch", "faux", "falso", "✗", "✘"], False),
}
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")


def cell_text(value: Any) -> str | None:
    """An id or a name. pandas turns whole numbers into floats when one is missing; this undoes it."""
    if isinstance(value, float):
        return None if math.isnan(value) else str(int(value) if value.is_integer() else value)
    return None if value is None else str(value).strip() or None


def cell_flag(value: Any) -> bool | None:
    """``TRUE``, ``yes``, ``pass``, ``1`` and their opposites. Anything else raises WorkbenchError."""
    if is_empty(value):
        return None
    word = str(value).strip().lower()
    if word in _FLAGS:
        return _FLAGS[word]
    if re.fullmatch(r"[01]([.,]0*)?", word):
        return word[0] == "1"
    raise WorkbenchError(f"{value!r} is neither true nor false. Write true/false, yes/no, pass/fail or 1/0.")


def cell_number(value: Any) -> float | None:
    """A number with a decimal point or comma, or a percentage. ``1,234`` raises WorkbenchError."""
    if is_empty(value):
        return None
    text = re.sub(r"[\s'’$]", "", normalize("NFKC", str(value))).replace("−", "-")
    if isinstance(value, bool):
        return float(value)
    if grouped := _GROUPED.fullmatch(text):
        if grouped[1] == "," and not grouped[2]:
            both = f"{text.replace(',', '')} or {text.replace(',', '.')}"
            raise WorkbenchError(f"{value!r} could mean {both}. Write it as one of those.")
        text = text.replace(grouped[1], "") if grouped[2] else text
    elif "," in text and "." in text:
        text = text.replace(min(",.", key=text.rindex), "")
    try:
        number = float(text.replace(",", ".").removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise WorkbenchError(f"{value!r} is not a number.")
    return number


def cell_count(value: Any) -> int | None:
    """A whole number, with or without thousands separators. Anything else raises WorkbenchError."""
    if isinstance(value, str) and _GROUPED.fullmatch(value.strip()):
        value = re.sub("[.,]", "", value)
    number = cell_number(value)
    if number is not None and not number.is_integer():
        raise WorkbenchError(f"{value!r} is not a whole number.")
    return None if number is None else int(number)


def is_empty(value: Any) -> bool:
    """Whether a cell that should hold a number or a flag says that there is none."""
    return value is None or str(value).strip().lower() in _EMPTY
