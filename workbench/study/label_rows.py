"""Turning a row of a labels table, perhaps typed or edited in a spreadsheet, into a checked label."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from workbench.corpus import Corpus, Label
from workbench.corpus.table_files import cell_count, cell_number, cell_text
from workbench.errors import WorkbenchError
from workbench.labels.anchors import Anchor, anchors_of, locate, run_ids_of
from workbench.labels.changes import label_event, unanchored_event
from workbench.labels.events import RUN_KINDS, Event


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
    return replace(_anchored(corpus, label, cell_text(row.get("fingerprint"))), id=label.label_id)


def _anchored(corpus: Corpus, label: Label, fingerprint: str | None) -> Event:
    if label.kind in RUN_KINDS or not fingerprint:
        # An exported decision on a run that this corpus lacks is kept, like any other orphan.
        exported = label.label_id and label.kind in RUN_KINDS and label.run_id not in run_ids_of(corpus)
        return unanchored_event(label) if exported else label_event(corpus, label)
    anchor, step = Anchor.from_text(fingerprint)
    event = replace(unanchored_event(label), step=step, **anchor._asdict())
    if label.step in (None, step):
        return event
    # The step was edited, so its number means something only if the corpus is numbered as it was.
    if locate(event, anchors_of(corpus, [label.run_id]).get(label.run_id))[1] != "ok":
        raise WorkbenchError(
            f"Its step was changed to {label.step}, but run {label.run_id} is not numbered as it was when "
            "exported. Check the step against this corpus, then empty the row's fingerprint."
        )
    return label_event(corpus, label)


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
