"""Keeping text as text on its way through a spreadsheet."""

import re

LONGEST = 32_000
"""Excel breaks a row whose cell holds more than 32,767 characters."""

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# Formulas, and what would come back as a number, a date, a time or a truth value. Text that already
# starts with apostrophes gets one more, so that taking one off is always right.
_CONVERTED = re.compile(
    rf"'*(\s*[=+\-@＝＋－＠].*|[\t\r\n].*|\s*(true|false|#\S+|[$€£(.]?\d[\d\s.,:/%)e+\-]*([ap]m)?"
    rf"|{_MONTH}[ \-]?\d+|\d+[ \-]{_MONTH})\s*)",
    re.IGNORECASE | re.DOTALL,
)
_HARMLESS = re.compile(r"0|[1-9][0-9]{0,10}")


def guarded(text: str) -> str:
    """With an apostrophe in front if a spreadsheet would run or convert it."""
    return f"'{text}" if _is_converted(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _is_converted(cell[1:]) else cell


def within_cell(text: str) -> str:
    return text if len(text) <= LONGEST else f"{text[:LONGEST]}… [{len(text) - LONGEST:,} more characters]"


def _is_converted(text: str) -> bool:
    return bool(_CONVERTED.fullmatch(text)) and not _HARMLESS.fullmatch(text)
