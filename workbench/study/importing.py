"""Bringing labels into a store: all of a file or none of it, nothing twice, and nothing over newer work."""

import difflib
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

import pandas as pd

from workbench.corpus import Corpus
from workbench.corpus.cells import cell_text
from workbench.corpus.frames import rows_in
from workbench.corpus.table_files import plain_name
from workbench.errors import WorkbenchError
from workbench.files import PathLike, local_path
from workbench.labels import LabelStore, Taxonomy
from workbench.labels.anchors import anchors_of
from workbench.labels.events import Event, known_spelling
from workbench.labels.state import LabelState
from workbench.labels.store import append_events, lock_state
from workbench.labels.taxonomy import built_in, category_id, category_name
from workbench.phrasing import counted
from workbench.study import published
from workbench.study.label_files import Located, records_of_file, records_of_path
from workbench.study.label_rows import digest, event_of, version_of, without_copied_keys
from workbench.study.merging import CONSENSUS, ImportedRow, Merge

_LINES_SHOWN = 5
_FRAME = "the frame"
_INHERITED = ("annotator", "kind", "category", "taxonomy", "note", "origin", "mode", "seconds")


@dataclass
class Imported:
    """What an import did.

    Attributes
    ----------
    added, updated, unchanged : int
        Labels that were new, that replaced an earlier one, and that changed nothing.
    orphaned : int
        Of those stored, how many are for a run or step that this corpus lacks.
    skipped : list of str
        Torn lines of label files, published records for runs that are not in the corpus, and rows that
        another file has changed since.
    conflicts : list of str
        Each change to a label that had changed meanwhile, with the two versions. Both are kept, and the
        stored one counts until someone chooses; see :meth:`LabelStore.conflicts`.
    """

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    orphaned: int = 0
    skipped: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    _newcomers: list[str] = field(default_factory=list, compare=False)

    def __repr__(self) -> str:
        text = (
            f"{counted(self.added, 'label')} added, {self.updated:,} updated, {self.unchanged:,} unchanged."
        )
        if self.orphaned:
            text += f" {self.orphaned:,} kept for runs or steps that are not in this corpus."
        if self._newcomers:
            text += f" New to this folder: {', '.join(self._newcomers[:_LINES_SHOWN])}."
        if self.skipped:
            text += f" {len(self.skipped):,} skipped, first {self.skipped[0]}"
        if self.conflicts:
            text += (
                f"\n{counted(len(self.conflicts), 'conflict')}, for the annotator or adjudicator to settle:\n"
            )
        return text + _first_lines(self.conflicts)


class Importer:
    """Imports into one store.

    Parameters
    ----------
    annotator : str or None
        Who is importing. Rows that name nobody become theirs.
    team : sequence of str
        The annotators of the study, who may have no labels yet.
    """

    def __init__(
        self,
        corpus: Corpus,
        store: LabelStore,
        taxonomy: Taxonomy,
        annotator: str | None,
        team: Sequence[str] = (),
    ) -> None:
        self._corpus, self._store, self._taxonomy = corpus, store, taxonomy
        self._annotator, self._team = annotator, team

    def read(self, source: PathLike | pd.DataFrame) -> Imported:
        if isinstance(source, pd.DataFrame):
            return self._import(_FRAME, [(f"row {n}", row) for n, row in enumerate(rows_in(source))])
        if not isinstance(source, str | os.PathLike):
            raise WorkbenchError(f"Labels come from a path or a DataFrame, not {type(source).__name__}.")
        return self._import(str(source), list(records_of_path(local_path(source))))

    def read_bytes(self, name: str, data: bytes) -> Imported:
        return self._import(name, list(records_of_file(name, data)))

    def _import(self, name: str, records: list[Located]) -> Imported:
        result, errors = Imported(), list[str]()
        lines = [record for _, record in records if isinstance(record, Event)]
        # Reading the runs together is many times faster than reading each when its row comes up.
        anchors_of(self._corpus, _run_ids_in(records))
        with lock_state(self._store, self._corpus) as state:
            sheet = None if name == _FRAME else digest(PurePath(name).name, self._annotator)
            merge = Merge(self._corpus, self._store, state, sheet)
            rows = self._rows(state, merge, records, result, errors)
            if not (lines or rows or errors):
                cause = " ".join(result.skipped[:1])
                raise WorkbenchError(f"There are no labels for this corpus in {name}. {cause}".strip())
            changes = merge.changes(rows, errors)
            if errors:
                raise WorkbenchError(f"Nothing was imported.\n{_first_lines(errors)}")
            labels = {event.id: event for event in [*lines, *changes] if event.event == "label"}
            fresh = [event for event in labels.values() if event.id not in state.events]
            result.unchanged = merge.unchanged + len(labels) - len(fresh)
            result.skipped += merge.skipped
            held = {label.id for label in state.in_force("label", anywhere=True)}
            replacing = [
                (now := state.current(p.run, p.placed)) and now.annotator for p in state.place(fresh)
            ]
            known_rivals = {rival.id for conflict in state.conflicts() for rival in conflict.rivals}
            append_events(self._store, [*lines, *changes])
            with lock_state(self._store, self._corpus) as state:
                for event, owner in zip(fresh, replacing, strict=True):
                    if state.is_in_force(event):
                        is_update = owner == event.annotator or not held.isdisjoint(event.replaces or ())
                        result.updated += is_update
                        result.added += not is_update
                        result.orphaned += state.status[event.id] == "orphaned"
                result.conflicts = [
                    f"Run {rival.run_id}, {rival.annotator}: {self._described(current)} is in force, "
                    f"against {self._described(rival)}."
                    for current, rivals in state.conflicts()
                    for rival in rivals
                    if rival.id not in known_rivals
                ]
        return result

    def _rows(
        self, state: LabelState, merge: Merge, records: list[Located], result: Imported, errors: list[str]
    ) -> list[ImportedRow]:
        names = dict.fromkeys([*self._team, *state.history.latest])
        used = {event.category for event in state.events.values()}
        n_names, found = len(names), []
        for place, record in records:
            try:
                if isinstance(record, ValueError):
                    result.skipped.append(f"{place}: {record}.")
                for cells in self._tabulated(record) if isinstance(record, dict) else ():
                    known = state.events.get(label_id := cell_text(cells.get("label_id")) or "")
                    # A column that was deleted from the file says nothing.
                    whole = merge.agreed(label_id.removeprefix(CONSENSUS)) if CONSENSUS in label_id else known
                    inherited = {name: getattr(whole, name) for name in _INHERITED} if whole else {}
                    event = event_of(self._corpus, inherited | cells, self._annotator)
                    event.annotator = known_spelling(event.annotator, names)
                    names.setdefault(event.annotator)
                    version = (cell_text(cells.get("version")) or "").lower() or None
                    is_edited = known or (event.id.startswith(CONSENSUS) and version != version_of(event))
                    if (is_edited or not event.id) and event.category != (known and known.category):
                        self._check_category(event, used, is_edited=bool(is_edited))
                    found.append((place, event, version))
            except published.NoSuchRunError as task:
                result.skipped.append(f"{place}: this corpus has no run of {task}.")
            except WorkbenchError as error:
                errors.append(f"{place}: {error}")
        result._newcomers = [name for name in list(names)[n_names:] if n_names and name != "consensus"]
        proposals = state.place([event for _, event, _ in found])
        return [
            ImportedRow(place, p, version) for (place, _, version), p in zip(found, proposals, strict=True)
        ]

    def _tabulated(self, record: dict[str, Any]) -> list[dict[str, Any]]:
        """The rows of a labels table that a record stands for."""
        if published.is_published(record):
            return published.rows_of(self._corpus, record)
        row = {plain_name(str(header)): value for header, value in record.items()}
        if not {"run_id", "step"} <= row.keys() and not {"run_id", "kind"} <= row.keys():
            raise WorkbenchError(f"It needs the columns run_id and step, and has {', '.join(row) or 'none'}.")
        row.pop("source", None)
        return [without_copied_keys(row)] if any(str(value or "").strip() for value in row.values()) else []

    def _check_category(self, event: Event, used: set[str | None], *, is_edited: bool) -> None:
        """Turn a typed category into its id. A typed table may bring categories of its own."""
        taxonomies = [self._taxonomy, *filter(None, [built_in(event.taxonomy)])]
        for taxonomy in taxonomies:
            if category := taxonomy.find(event.category):
                event.category, event.taxonomy = category.id, taxonomy.name
                return
        is_foreign = event.taxonomy not in (None, *(taxonomy.name for taxonomy in taxonomies))
        names = {
            category_id(text): c.name for t in taxonomies for c in t.categories for text in (c.id, c.name)
        }
        if not event.category or event.category in used or is_foreign or not names:
            return
        close = difflib.get_close_matches(category_id(event.category), names, n=1, cutoff=0.8)
        if close or is_edited:
            options = ", ".join(dict.fromkeys(names.values()))
            remedy = f"Did you mean {names[close[0]]!r}?" if close else f"Use one of: {options}."
            raise WorkbenchError(f"There is no category {event.category!r}. {remedy}")

    def _described(self, event: Event | None) -> str:
        if event is None or not event.content:
            return "no label"
        if event.event == "verdict":
            return "passed" if event.success else "failed"
        what = event.kind if event.step is None else f"{event.kind} step {event.step}"
        category = category_name(event.category, event.taxonomy, self._taxonomy)
        return ", ".join(filter(None, [what, category, event.note and f"{event.note!r:.60}"]))


def _run_ids_in(records: Iterable[Located]) -> Iterator[str]:
    for _, record in records:
        if isinstance(record, dict):
            yield from (str(value) for header, value in record.items() if plain_name(str(header)) == "run_id")


def _first_lines(lines: Sequence[str]) -> str:
    more = [f"… and {len(lines) - _LINES_SHOWN:,} more"] if len(lines) > _LINES_SHOWN else []
    return "\n".join([*lines[:_LINES_SHOWN], *more])
