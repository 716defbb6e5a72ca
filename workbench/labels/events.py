"""A line of a label file: one change by one annotator.

Each writer (one annotator in one store object) appends to a ``<name>-<date>-<random>.jsonl`` of its own,
and every ``.jsonl`` file directly in the folder is read. A line has ``format``, ``version`` and the fields
of ``Event`` that are not null.

- ``id``: one that is met twice counts once.
- ``created_at``: seconds since 1970, later than every event of that annotator which the writer could see.
- ``replaces``: the ids of the versions that this event replaces.
- ``stale``: its author had not seen the version in force. Such an event never counts.
- ``supersedes``: the id that an ``undo`` reverts.
- ``upload``: a digest of the table row and file that it came from.
- ``run_key``, ``step_key``: hashes by which the run and the step are found again.
- ``fingerprint``: the first 16 hex digits of the SHA-256 of the JSON list ``[kind, tool, content]``.
  Content is a call's arguments with sorted keys, or the text with its white space collapsed.
- ``occurrence``, ``occurrences``: which of how many identical steps. If one of them disappears, their
  labels are orphaned and not guessed.

Of the events about one thing that are not undone, replaced or stale, the latest is in force, whatever the
order of the files. Among events with no ``replaces``, as in version 1, each replaces those before it.
"""

import json
import unicodedata
import uuid
from collections.abc import Collection, Hashable
from dataclasses import dataclass, fields
from typing import Any

from workbench.documents import refuse_newer
from workbench.errors import WorkbenchError

FORMAT = "workbench-labels"
VERSION = 2

STEP_KINDS = ("critical", "error", "symptom", "recovery")
RUN_KINDS = ("clean", "unsure", "note")
KINDS = STEP_KINDS + RUN_KINDS
DECISIONS = ("critical", "clean", "unsure")
"""An annotator holds one of these per run."""
ORIGINS = ("human", "model", "simulated")
MODES = ("blind", "assisted", "adjudicated")
STATUSES = ("done", "skipped", "open")

_EVENTS = ("label", "remove", "mark", "verdict", "undo", "dismiss")
_LAST_TIME = 253_402_300_799  # The end of the year 9999, past which no timestamp can be shown.
_TEXT = (str, type(None))


@dataclass(slots=True)
class Event:
    """One change. A removal repeats the kind, mode and fingerprint of its label, to take its slot."""

    event: str
    id: str
    annotator: str
    run_id: str
    created_at: float
    step: int | None = None
    kind: str | None = None
    category: str | None = None
    taxonomy: str | None = None
    note: str | None = None
    origin: str | None = None
    mode: str | None = None
    seconds: float | None = None
    fingerprint: str | None = None
    occurrence: int = 0
    occurrences: int = 1
    status: str | None = None
    success: bool | None = None
    supersedes: str | None = None
    run_key: str | None = None
    step_key: str | None = None
    replaces: list[str] | None = None
    stale: bool | None = None
    upload: str | None = None

    @property
    def label_id(self) -> str:
        return self.id

    @property
    def is_final(self) -> bool:
        """Whether it is an adjudicator's decision on the run, or the removal of one."""
        return self.mode == "adjudicated" and self.kind in DECISIONS

    @property
    def content(self) -> Hashable:
        """What it says, for comparing two versions. None if it only withdraws something."""
        if self.event != "label":
            said = self.status if self.event == "mark" else self.success
            return None if said in (None, "open") else (said,)
        place = (self.fingerprint, self.occurrence) if self.step is None else self.step
        return self.kind, place, self.category, plain_note(self.note)

    @property
    def slot(self) -> tuple[Hashable, ...]:
        """What the change is about, within its run."""
        # An adjudicator who also annotated keeps their original beside the decision.
        adjudicated = self.mode == "adjudicated"
        if self.kind is None or self.kind in DECISIONS:
            return (self.annotator, adjudicated, "decision" if self.kind else self.event)
        return (self.annotator, adjudicated, self.kind, self.fingerprint, self.occurrence)


_FIELDS = [field.name for field in fields(Event)]
_KNOWN = frozenset(_FIELDS)


def new_id() -> str:
    # The letter keeps a spreadsheet from reading an id such as 12e345 as a number.
    return "L" + uuid.uuid4().hex[:20]


def plain_note(note: str | None) -> str:
    """A note without what a spreadsheet may change: line ends, outer and hard spaces, and accents' form."""
    lines = (note or "").replace("\xa0", " ").strip().splitlines()
    return unicodedata.normalize("NFC", "\n".join(lines))


def annotator_name(name: object) -> str:
    """The name as stored. Case counts; surrounding spaces and the way an accent was typed do not."""
    if not isinstance(name, str) or not name.strip():
        raise WorkbenchError(f"The annotator must be a name, such as annotator='ana', not {name!r}.")
    return unicodedata.normalize("NFC", name.strip())


def known_spelling(name: str, known: Collection[str]) -> str:
    """A typed name as the team spells it, where it differs from one known name by case alone."""
    alike = [other for other in known if other.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else name


def encode(event: Event) -> bytes:
    """The event as a line."""
    record = {"format": FORMAT, "version": VERSION}
    record |= {name: value for name in _FIELDS if (value := getattr(event, name)) is not None}
    if event.fingerprint is None:
        del record["occurrence"], record["occurrences"]
    # Half of a surrogate pair, which a browser can send, becomes its JSON escape.
    return json.dumps(record, ensure_ascii=False).encode("utf-8", "backslashreplace") + b"\n"


def decode(line: bytes, source: str) -> Event:
    """Read a line. Raises ValueError, with the cause, for one that is damaged or something else."""
    try:
        record: Any = json.loads(line)
    except (ValueError, RecursionError):
        raise ValueError("the line is cut short or is not JSON") from None
    if type(record) is not dict or record.pop("format", None) != FORMAT:
        raise ValueError("the line is not from a label store")
    version = record.pop("version", None)
    if version not in (1, VERSION):
        refuse_newer(source, version, VERSION)
        raise ValueError("the line has no valid version")
    if not record.keys() <= _KNOWN:
        record = {name: value for name, value in record.items() if name in _KNOWN}
    try:
        event = Event(**record)
    except TypeError:
        raise ValueError("the line lacks event, id, annotator, run_id or created_at") from None
    if not _is_well_formed(event):
        raise ValueError("a field of the line holds a value that it cannot have")
    event.annotator = unicodedata.normalize("NFC", event.annotator)
    return event


def _is_well_formed(e: Event) -> bool:
    return (
        e.event in _EVENTS
        and type(e.id) is type(e.annotator) is type(e.run_id) is str
        and type(e.created_at) in (float, int)
        and 0 <= e.created_at < _LAST_TIME
        and (e.kind in KINDS if e.event in ("label", "remove") else e.kind is None)
        and (type(e.step) is int and 0 <= e.step < 2**53 if e.kind in STEP_KINDS else e.step is None)
        and (e.event != "mark" or e.status in STATUSES)
        and type(e.occurrence) is type(e.occurrences) is int
        and 0 <= e.occurrence < e.occurrences
        and (e.seconds is None or (type(e.seconds) in (float, int) and 0 <= e.seconds < _LAST_TIME))
        and (e.success is None or type(e.success) is bool)
        and (e.mode is None or e.mode in MODES)
        and (e.origin is None or e.origin in ORIGINS)
        and type(e.category) in _TEXT
        and type(e.taxonomy) in _TEXT
        and type(e.note) in _TEXT
        and type(e.fingerprint) in _TEXT
        and type(e.supersedes) in _TEXT
        and type(e.run_key) in _TEXT
        and type(e.step_key) in _TEXT
        and type(e.upload) in _TEXT
        and (e.stale is None or type(e.stale) is bool)
        and (e.replaces is None or (type(e.replaces) is list and all(type(id) is str for id in e.replaces)))
    )
