"""Counts, lists and lines, as messages write them."""

from collections.abc import Iterable


def counted(n: int, noun: str) -> str:
    """``1 run``, ``1,200 runs``."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listed(items: Iterable[object], limit: int = 3, *, last: str = "and") -> str:
    """Write "a, b and c", or "a, b, c and 4 more"."""
    words = [str(item) for item in items]
    if len(words) > limit:
        words[limit:] = [f"{len(words) - limit} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def plain_lines(lines: Iterable[str]) -> str:
    """Names come from logs, and a terminal would obey control codes in them."""
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)
