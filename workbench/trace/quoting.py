"""Pieces of the sentences that findings are written in."""

import json
import re
from functools import lru_cache
from typing import Any

from workbench.redaction.secrets import redact_secrets

_PARTICULARS = re.compile(
    r"[\w.+-]{1,64}@[\w.-]+\w|"
    r"""(?<!\w)'[^'\n]*'(?!\w)|"[^"\n]*"|`[^`\n]*`|[\w.~-]*/[\w./-]+|[#$]?[\w.@-]*\d[\w@-]*(?:[.,]\d+)*"""
)


def shortened(text: str, limit: int = 80) -> str:
    """One line of at most ``limit`` characters, ending in an ellipsis if it was cut, with secrets masked."""
    line = _one_line(text[: limit * 4])
    return line if len(line) <= limit and len(text) <= limit * 4 else line[: limit - 1].rstrip() + "…"


def quoted(value: Any, limit: int = 80) -> str:
    """Text in quotes; any other value as JSON."""
    if isinstance(value, str):
        return f'"{shortened(value, limit)}"'
    return shortened(json.dumps(value, ensure_ascii=False, default=str), limit)


def normalised(text: str) -> str:
    """An error's text without its ids, paths, numbers and quotations, so that like errors compare equal."""
    return shortened(_without_particulars(text[:300]), 70)


# Each finding about a call or a record quotes it again, and the search for secrets is the slow part.
@lru_cache(maxsize=256)
def _one_line(text: str) -> str:
    return " ".join(redact_secrets(text).split())


@lru_cache(maxsize=256)
def _without_particulars(text: str) -> str:
    return _PARTICULARS.sub("…", redact_secrets(text))
