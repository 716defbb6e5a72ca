"""TRAIL's annotation files, which name the span, category and impact of each error in a trace.

Each gives an ``error`` label by the annotator ``trail``, whose note starts with the impact.
"""

import posixpath
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from typing import Any

from workbench.corpus import Label
from workbench.labels.taxonomy import category_id, load_taxonomy
from workbench.readers.attachment import Attachment
from workbench.readers.log_file import LogFile
from workbench.readers.values import as_text, dicts

NAME = "trail-labels"
PRIORITY = 80


def detect(file: LogFile) -> bool:
    errors = file.first.get("errors")
    if not isinstance(errors, list) or not file.first.keys() <= {"trace_id", "errors", "scores"}:
        return False
    return any("location" in error for error in dicts(errors)) or "scores" in file.first


def read(file: LogFile) -> Iterator[Attachment]:
    return file.each(lambda record: _attachment(record, file))


def _attachment(record: dict[str, Any], file: LogFile) -> Attachment:
    labels = [
        Label(
            step=error.get("location"),
            kind="error",
            category=_category(str(error.get("category") or "")),
            taxonomy="trail",
            note=_note(error),
            annotator="trail",
        )
        for error in dicts(record["errors"])
    ]
    return Attachment(as_text(record.get("trace_id")) or posixpath.splitext(file.name)[0], labels=labels)


def _note(error: dict[str, Any]) -> str:
    impact = str(error.get("impact") or "unknown").capitalize()
    return f"{impact} impact. {error.get('description') or ''}".strip()


@cache
def _category(name: str) -> str | None:
    """The annotators shortened and misspelt the names, so the nearest of the taxonomy is taken."""
    written, known = category_id(name), [category.id for category in load_taxonomy("trail").categories]
    fitting = [own for own in known if own.startswith(written)] or get_close_matches(written, known, 1, 0.8)
    return fitting[0] if len(fitting) == 1 else name or None
