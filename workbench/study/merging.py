"""What the rows of an edited table change in a label store."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from workbench.corpus import Corpus
from workbench.labels import LabelStore
from workbench.labels.anchors import anchor_event
from workbench.labels.events import Event, new_id
from workbench.labels.state import LabelState, Proposal, RunRef, in_time
from workbench.study.decisions import Agreed, Ratings, agreed_on, decisions_of, ratings_of
from workbench.study.label_rows import digest, version_of

CONSENSUS = "consensus:"


class ImportedRow(NamedTuple):
    """Where a row stands in its file, the label that it proposes, and its ``version`` cell."""

    place: str
    proposal: Proposal
    version: str | None


class Merge:
    """Works out what the rows of one table change, from the version that each was edited from.

    Only the row can tell that: it is the version that was exported, or none for a typed row. Nothing shows
    whether a second file of the same name is a later draft or somebody else's copy.

    Parameters
    ----------
    sheet : str or None
        The file's name and uploader, by which a row that comes again is known. None for a frame, whose rows
        with no version replace what is in force.
    """

    def __init__(self, corpus: Corpus, store: LabelStore, state: LabelState, sheet: str | None) -> None:
        self.unchanged = 0
        self.skipped: list[str] = []
        self._corpus, self._store, self._state = corpus, store, state
        self._sheet = sheet
        uploads = (e for e in state.events.values() if e.upload and e.id not in state.history.undone)
        self._uploaded = {event.upload: event for event in sorted(uploads, key=in_time)}
        self._worked_on = {state.run_of[e.id] for e in state.events.values() if e.event == "label"}

    def changes(self, rows: list[ImportedRow], errors: list[str]) -> list[Event]:
        edits = [edit for row in self._distinct(rows, errors) if (edit := self._edit(row))]
        # Whoever edited the file saw all of its rows, which matters when two of them swap steps.
        saw: dict[RunRef, list[str]] = {}
        for proposal, base, _ in edits:
            saw.setdefault(proposal.run, []).extend([base.id] if base else [])
        changes = []
        for proposal, base, is_stale in edits:
            event, run, placed = proposal
            current = self._state.current(run, placed)
            is_own = base is not None and base.annotator == event.annotator
            moved = base if base and is_own and not self._is_same_topic(proposal, base) else None
            if moved:
                now = self._state.current(self._state.run_of[moved.id], moved)
                is_stale = is_stale or (now and now.content) != moved.content
            if current and current.content == placed.content and (is_stale or not moved):
                self.unchanged += 1
                continue
            is_trusted = self._sheet is None and base is None and event.upload is not None
            linked = self._state.link(proposal, None if is_trusted else saw[run], stale=is_stale)
            if moved:
                linked.replaces = [*(linked.replaces or ()), moved.id]
            changes.append(linked)
        return changes

    def _distinct(self, rows: list[ImportedRow], errors: list[str]) -> Iterator[ImportedRow]:
        """A row for each label. Of the copies of an exported row, only one carries on its id."""
        by_slot: dict[Hashable, ImportedRow] = {}
        for row in rows:
            _, run, placed = row.proposal
            first = by_slot.setdefault((run, self._state.slot(run, placed)), row)
            if first.place != row.place and first.proposal.placed.content != placed.content:
                errors.append(
                    f"{row.place}: {placed.annotator} has another such label on {first.place}. Keep one."
                )
        copies = Counter(row.proposal.event.id for row in by_slot.values())
        for row in by_slot.values():
            event = row.proposal.event
            known = self._state.events.get(event.id)
            if copies[event.id] > 1 and not (known and self._is_same_topic(row.proposal, known)):
                copies[event.id] -= 1
                event.id, event.created_at = "", 0
            yield row

    def _edit(self, row: ImportedRow) -> tuple[Proposal, Event | None, bool] | None:
        """The change, the version that it was made from, and whether that is known to be outdated."""
        event, run, placed = proposal = row.proposal
        known = self._state.events.get(event.id)
        is_consensus = event.id.startswith(CONSENSUS)
        if event.id and not known and not is_consensus:
            return proposal, None, False
        origin = digest(event.id, row.version) if event.id else digest(run, self._state.slot(run, placed))
        upload = f"{origin}@{self._sheet}"
        earlier, base = self._uploaded.get(upload), known
        is_untouched = _is_as_exported(row, known)
        if _is_same(placed, earlier) if earlier else is_untouched and run in self._worked_on:
            self._leave(row, origin, upload)
            return None
        # A row that is as exported again was either edited back or never touched, so a person chooses.
        is_stale = is_untouched and earlier is not None
        fields: dict[str, Any] = {
            "id": new_id(),
            "upload": upload,
            "created_at": 0 if base else event.created_at,
        }
        if is_consensus and run in self._worked_on:
            fields |= {"mode": "adjudicated", "origin": "human" if event.origin == "model" else event.origin}
            placed = replace(placed, mode="adjudicated")
            agreed = self._agreed_version(run, event.run_id)
            if agreed == version_of(event):
                self.unchanged += 1
                return None
            is_stale = agreed != row.version and bool(row.version or self._sheet)
            base = None if is_stale else self._state.current(run, placed)
        return Proposal(replace(event, **fields), run, placed), base, is_stale

    def _leave(self, row: ImportedRow, origin: str, upload: str) -> None:
        """Count a row that nobody touched. It may have been edited back in a copy under another name."""
        _, run, placed = row.proposal
        held = self._state.of_run(run.run_id, is_here=run.is_here)
        others = [e for e in held if e.upload and e.upload != upload and e.upload.startswith(origin)]
        if others and others[-1].content != placed.content:
            self.skipped.append(
                f"{row.place}: another file has changed this label. To change it back, export it again."
            )
        else:
            self.unchanged += 1

    def _is_same_topic(self, proposal: Proposal, other: Event) -> bool:
        _, run, placed = proposal
        topic = self._state.topic
        return self._state.run_of[other.id] == run and topic(run, other) == topic(run, placed)

    @cached_property
    def _ratings(self) -> dict[str, Ratings]:
        return ratings_of(decisions_of(self._corpus, self._store))

    def agreed(self, run_id: str) -> Agreed | None:
        return agreed_on(self._ratings[run_id]) if run_id in self._ratings else None

    def _agreed_version(self, run: RunRef, exported_id: str) -> str | None:
        """The version cell that the run's consensus would be exported with now."""
        if not run.is_here or (agreed := self.agreed(run.run_id)) is None:
            return None
        label = Event(
            "label", "", "", run.run_id, 0, agreed.step, agreed.kind, agreed.category, note=agreed.note
        )
        return version_of(replace(anchor_event(self._corpus, label), run_id=exported_id))


def _is_as_exported(row: ImportedRow, known: Event | None) -> bool:
    event, _, placed = row.proposal
    is_unedited = row.version == version_of(event)
    if known is None:
        return is_unedited and event.id.startswith(CONSENSUS)
    # The stored label may itself have come from an edited copy, if it was new to this folder.
    return _is_same(placed, known) or (
        is_unedited and (event.annotator, event.mode) == (known.annotator, known.mode)
    )


def _is_same(row: Event, base: Event) -> bool:
    is_consensus = row.id.startswith(CONSENSUS)
    whose = is_consensus or (row.run_id, row.annotator, row.mode) == (base.run_id, base.annotator, base.mode)
    return whose and row.content == base.content
