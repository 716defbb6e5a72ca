"""Checking the options that a caller gives."""

import difflib
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

from workbench.errors import WorkbenchError

RulesLike = str | os.PathLike[str] | Mapping[str, Any] | Iterable[Any]
"""Whatever ``Rules`` takes, a ``Rules`` too. It is here because that class is slow to import."""
BehaviorsLike = Any
"""A ``Behavior``, a saved one, a folder of them, or a list of these."""


def require_choice(name: str, value: Any, choices: Sequence[str | None]) -> Any:
    if not isinstance(value, str | None) or value not in choices:
        raise WorkbenchError(f"{name} must be one of {', '.join(filter(None, choices))}, not {value!r}.")
    return value


def require_whole(name: str, value: Any, least: int) -> int:
    """A plain int, also from 2e6 or one of NumPy's."""
    if not _is_number(value) or value % 1 or value < least:
        raise WorkbenchError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def require_share(name: str, value: Any) -> float:
    if not _is_number(value) or not 0 <= value <= 1:
        raise WorkbenchError(f"{name} must be a number from 0 to 1, not {value!r}.")
    return float(value)


def require_column(name: Any, columns: Collection[str]) -> str:
    """One of the columns of ``corpus.runs``."""
    if not isinstance(name, str) or name not in columns:
        remedy = did_you_mean(name, columns) or "Add it with corpus.with_columns()."
        raise WorkbenchError(f"The runs have no column {name!r}. {remedy}")
    return name


def did_you_mean(given: object, known: Iterable[str]) -> str:
    """A question that names the closest of ``known``, whatever its case. Empty if none is close."""
    names = {str(name).lower(): name for name in known}
    closest = difflib.get_close_matches(str(given).lower(), names, n=1)
    return f"Did you mean {names[closest[0]]!r}?" if closest else ""


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
