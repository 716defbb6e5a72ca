"""Turning a row of a labels table, perhaps typed or edited in a spreadsheet, into a checked label."""

import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from unicodedata import normalize

from workbench.corpus import Corpus, Label
from workbench.corpus.cells import cell_count, cell_number, cell_text
from workbench.corpus.corpus import run_ids_of
from workbench.errors import WorkbenchError
from workbench.labels.anchors import Anchor, locate_events
from workbench.labels.changes import label_event, unanchored_event
from workbench.labels.events import RUN_KINDS, Event, plain_note

_EXPORTED = ("label_id", "created_at", "fingerprint", "run_key", "step_key", "version")


def digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:12]


def version_of(label: Event) -> str:
    """The ``version`` cell of an export: a digest of the run id, and one of what the label says."""
    said = label.kind, label.fingerprint, label.occurrence, label.category, plain_note(label.note)
    return f"{_run_part(label.run_id)}{digest(*said)}"


def without_copied_keys(row: dict[str, Any]) -> dict[str, Any]:
    """An exported row that was given another run id is a new label, whatever its other cells say."""
    version = _word(row.get("version")) or ""
    if re.fullmatch(r"v\w{12}-\w{12}", version) and not version.startswith(_run_part(row.get("run_id"))):
        return row | dict.fromkeys(_EXPORTED)
    return row


def event_of(corpus: Corpus, row: Mapping[str, Any], annotator: str | None) -> Event:
    """The row's label. Its id is empty and its time 0 where the row gives none."""
    run_id = cell_text(row.get("run_id"))
    if not run_id:
        raise WorkbenchError("It has no run_id.")
    name = cell_text(row.get("annotator")) or annotator or row.get("source")
    if not name:
        raise WorkbenchError("It names no annotator. Fill that column in, or pass annotator=.")
    label = Label(
        label_id=cell_text(row.get("label_id")) or "",
        run_id=row["run_id"] if row["run_id"] in run_ids_of(corpus) else run_id,
        step=_parsed(cell_count, row, "step"),
        kind=_word(row.get("kind")) or "critical",
        category=cell_text(row.get("category")),
        taxonomy=cell_text(row.get("taxonomy")),
        note=None if row.get("note") is None else str(row["note"]),
        annotator=name,
        origin=_word(row.get("origin")) or "human",
        mode=_word(row.get("mode")),
        seconds=_parsed(cell_number, row, "seconds"),
        created_at=_time(row.get("created_at")),
    )
    return replace(_anchored(corpus, label, row), id=label.label_id)


def _anchored(corpus: Corpus, label: Label, row: Mapping[str, Any]) -> Event:
    """Exported keys say which run and step were meant. Without them, the id and the number do."""
    fingerprint, run_key = cell_text(row.get("fingerprint")), cell_text(row.get("run_key"))
    is_whole_run = label.kind in RUN_KINDS and label.step is None
    is_orphan = _word(row.get("status")) == "orphaned" or label.run_id not in run_ids_of(corpus)
    if not (fingerprint or run_key or (label.label_id and is_whole_run and is_orphan)):
        return label_event(corpus, label)
    exported = replace(unanchored_event(label), run_key=run_key)
    if is_whole_run:
        return exported
    if fingerprint:
        anchor, step = Anchor.from_text(fingerprint)
        exported = replace(exported, step=step, step_key=cell_text(row.get("step_key")), **anchor._asdict())
        if label.step == step and label.kind not in RUN_KINDS:
            return exported
    (now,) = locate_events(corpus, [exported])
    if label.step is None:
        if fingerprint and (is_orphan or (now.step is None and "status" not in row)):
            return exported
        raise WorkbenchError(
            f"Its step is empty, and a {label.kind} label needs one. Fill it in, or set kind to clean or "
            "unsure. A label is withdrawn in the label panel."
        )
    # The step was edited, so its number means something only if the run is numbered as it was.
    if now.run_id is None or now.step != exported.step:
        raise WorkbenchError(
            f"Its step was changed to {label.step}, but run {label.run_id} is not as it was when exported. "
            "Check the step against these logs, then empty the row's fingerprint and run_key."
        )
    return label_event(corpus, replace(label, run_id=now.run_id))


def _run_part(run_id: object) -> str:
    return f"v{digest(normalize('NFC', cell_text(run_id) or ''))}-"


def _word(value: Any) -> str | None:
    return (text := cell_text(value)) and text.lower()


def _parsed(parse: Callable[[Any], Any], row: Mapping[str, Any], column: str) -> Any:
    try:
        return parse(row.get(column))
    except WorkbenchError as error:
        raise WorkbenchError(f"In the column {column}, {error}") from None


def _time(value: Any) -> float | None:
    if not isinstance(value, datetime):
        if (text := cell_text(value)) is None:
            return None
        try:
            value = datetime.fromisoformat(text)
        except ValueError:
            raise WorkbenchError(
                f"Its created_at is {text!r}. Write it as 2025-03-31T14:05:00Z, or empty that column."
            ) from None
    # A time in the future would outrank every later edit.
    return max(0.0, min(value if value.tzinfo else value.replace(tzinfo=UTC), datetime.now(UTC)).timestamp())
