"""Answers to what the label panel asks for."""

import hashlib
import threading
import time
import weakref
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from dataclasses import asdict

import pandas as pd

from workbench.corpus import Corpus
from workbench.corpus.schema import LABELS
from workbench.errors import WorkbenchError
from workbench.labels import LabelStore, Taxonomy
from workbench.labels.changes import require_run
from workbench.labels.events import DECISIONS, Event, annotator_name, known_spelling
from workbench.labels.protocol import Change, run_of_change, run_version, store_change
from workbench.labels.state import Conflict, LabelState
from workbench.labels.store import lock_history, lock_state
from workbench.labels.taxonomy import category_name
from workbench.study.importing import Importer
from workbench.views.labelling_files import LabelFiles
from workbench.views.panel import Answers
from workbench.views.rows import Row, RowsByRun

_PLAIN = ("label_id", "step", "kind", "category", "taxonomy", "origin")
_WATCH_EVERY_S = 1.0


def labels_in_logs(corpus: Corpus, taxonomy: Taxonomy | None = None) -> Callable[[str], list[Row]]:
    """Looks up the labels that came with a run, as ``Label`` of widgets/types.js."""
    rows = RowsByRun(corpus.labels.reindex(columns=LABELS.names), *_PLAIN, "note", "annotator")

    def shown(label: Row) -> Row:
        label |= {"note": label["note"] or "", "annotator": label["annotator"] or "unnamed"}
        return _with_category_name(label | {"editable": False}, taxonomy)

    return lambda run_id: list(map(shown, rows.of(run_id)))


def revision_of(store: LabelStore) -> tuple[int, int]:
    """It changes whenever the labels do."""
    with lock_history(store) as history:
        return id(history), len(history.events)


class Labelling:
    """Shows labels and writes one annotator's changes.

    Parameters
    ----------
    role : {"explorer", "annotator", "adjudicator"}
    assisted : container of run ids, optional
        For an annotator. On any other run they see, and download, only their own labels.
    table : callable, optional
        Gives the labels for the CSV download, in place of the store's.
    team : sequence of str, optional
        The annotators of the study.

    Attributes
    ----------
    changed : callable
        Called when the store has changed, here or elsewhere.
    finished, arrived : callable
        Called when a run is done, and when labels have come from a file or from another writer.
    """

    def __init__(
        self,
        corpus: Corpus,
        store: LabelStore,
        *,
        annotator: str | None,
        taxonomy: Taxonomy,
        role: str = "explorer",
        assisted: Container[str] = (),
        table: Callable[[], pd.DataFrame] | None = None,
        team: Sequence[str] = (),
    ) -> None:
        self.store = store
        self.annotator = self._given_name = None if annotator is None else annotator_name(annotator)
        self.taxonomy = taxonomy
        self.changed: Callable[[], None] = lambda: None
        self.finished: Callable[[], None] = lambda: None
        self.arrived: Callable[[], None] = lambda: None
        self._corpus, self._role, self._assisted, self._team = corpus, role, assisted, team
        self._in_logs = labels_in_logs(corpus, taxonomy)
        only, table = self.annotator if role == "annotator" else None, table or (lambda: store.frame(corpus))
        self._files = LabelFiles(corpus, store, only=only, table=table, take=self._import)
        self._revision: tuple[int, int] | None = None
        self._watcher: threading.Thread | None = None

    def answers(self) -> Answers:
        own = {"sign_in": self.sign_in} if self._role == "explorer" else {}
        return {
            "labelling": self.settings,
            "labels": lambda run_id: self.work(run_id)["labels"],
            "work": self.work,
            "change": self.apply,
            "find_runs": lambda changes: [run_of_change(self._corpus, change) for change in changes],
            **own,
            **self._files.answers(),
        }

    def settings(self) -> Row:
        """``Labelling`` of widgets/types.js. From now on a screen is showing, so the folder is watched."""
        if self._watcher is None:
            self._watcher = threading.Thread(target=_watch, args=[weakref.ref(self)], daemon=True)
            self._watcher.start()
        names: list[str] = []
        with suppress(WorkbenchError):  # The panel reports that when it asks for a run's labels.
            names = self._people() if self._role == "explorer" else []
            self._revision = self._revision or revision_of(self.store)
        return {
            "store": hashlib.sha256(bytes(self.store.folder)).hexdigest()[:16],
            "role": self._role,
            "annotator": self._given_name,
            "annotators": names,
            "categories": [asdict(category) for category in self.taxonomy.categories],
            "disk_is_temporary": self._files.disk_is_temporary,
        }

    def sign_in(self, name: str) -> str:
        """The name as the folder spells it. What starts with a digit was meant for the label keys."""
        name = known_spelling(annotator_name(name) if name.strip() else "", people := self._people())
        if name not in people and not name[:1].isalpha():
            raise WorkbenchError("A name starts with a letter.")
        self.annotator = name
        self.changed()
        return name

    def mode_of(self, run_id: str) -> str:
        if self._role == "adjudicator":
            return "adjudicated"
        return "blind" if self._role == "annotator" and run_id not in self._assisted else "assisted"

    def own_labels(self, run_id: str) -> list[Event]:
        with lock_state(self.store, self._corpus) as state:
            return [e for e in state.of_run(run_id) if e.event == "label" and self._is_own(e, self.annotator)]

    def conflicts(self, state: LabelState, annotator: str | None) -> list[Conflict]:
        """Those that are this person's to settle, on the runs of this corpus."""
        return [
            conflict
            for conflict in state.conflicts()
            if state.run_of[(rival := conflict.rivals[0]).id].is_here
            if self._is_own(rival, annotator) or (rival.is_final and self._role == "adjudicator")
        ]

    def work(self, run_id: str, annotator: str | None = None) -> Row:
        """``Work`` of widgets/types.js. In the explorer, each browser says who is looking."""
        require_run(self._corpus, run_id)
        name = annotator if annotator and self._role == "explorer" else self.annotator
        mode = self.mode_of(run_id)
        with lock_state(self.store, self._corpus) as state:
            events, conflicts = state.of_run(run_id), self.conflicts(state, name)
            placed = [e for e in events if e.event == "label" and state.status[e.id] != "orphaned"]
            elsewhere = state.of_run(run_id, is_here=False)
        mine = [event for event in events if self._is_own(event, name)]
        verdict = next((event for event in mine if event.event == "verdict"), None)
        shown = [label for label in placed if mode != "blind" or label in mine]
        return {
            "run_version": run_version(self._corpus, run_id),
            "labels": [*(self._in_logs(run_id) if mode == "assisted" else ()), *map(self._row, shown)],
            "verdict": verdict and verdict.success,
            "ids": {e.event: e.id for e in mine if e.event in ("verdict", "mark")},
            "seconds": max((event.seconds or 0 for event in mine), default=0),
            "orphaned": [self._row(e) for e in mine if e.event == "label" and e not in placed],
            "on_namesake": sum(e.event == "label" and self._is_own(e, name) for e in elsewhere),
            "conflicts": [
                {"current": current and self._row(current), "rivals": [*map(self._row, rivals)]}
                for current, rivals in conflicts
                if rivals[0].run_id == run_id
            ],
            "conflicted": list(dict.fromkeys(conflict.rivals[0].run_id for conflict in conflicts)),
        }

    def apply(self, change: Change) -> Row:
        """Store a ``Change`` of widgets/types.js, and return the run's ``Work`` once it is on disk."""
        # A change that another view left unsaved keeps the mode in which it was made.
        change = change | {"mode": change.get("mode") or self.mode_of(change["run_id"])}
        with lock_history(self.store):
            was_current = self._revision == revision_of(self.store)
            run_id = store_change(self.store, self._corpus, change, self.taxonomy)
            self._revision = revision_of(self.store) if was_current else self._revision
        self.changed()
        if change.get("status") == "done":
            self.finished()
        return self.work(run_id, change["annotator"])

    def follow_store(self) -> None:
        """Tell the screen if the folder has changed since it was last told."""
        with lock_history(self.store):
            before, self._revision = self._revision, revision_of(self.store)
        if before != self._revision:
            self.arrived()
            self.changed()

    def progress(self) -> dict[str, str]:
        """The state of each run that this annotator has worked on; before they are named, anyone."""
        with lock_state(self.store, self._corpus) as state:
            marks = (mark for mark in state.in_force("mark") if mark.content)
            events = [*marks, *(label for label in state.in_force("label") if label.kind in DECISIONS)]
        return {e.run_id: e.status or "labelled" for e in events if self.annotator in (None, e.annotator)}

    def _import(self, name: str, data: bytes) -> str:
        importer = Importer(self._corpus, self.store, self.taxonomy, self.annotator, self._team)
        result = importer.read_bytes(name, data)
        self.follow_store()
        return repr(result)

    def _is_own(self, event: Event, annotator: str | None) -> bool:
        """Someone who both annotates and adjudicates has two sets. This is the one for their role here."""
        return event.annotator == annotator and (event.mode == "adjudicated") == (self._role == "adjudicator")

    def _row(self, event: Event) -> Row:
        row = {name: getattr(event, name) for name in (*_PLAIN, "annotator", "mode", "event", "success")}
        row |= {"note": event.note or "", "created_at": event.created_at, "editable": True}
        return _with_category_name(row, self.taxonomy)

    def _people(self) -> list[str]:
        with lock_history(self.store) as history:
            names = {e.annotator for e in history.events.values() if e.origin == "human"}
        return sorted(names - {"consensus"})


def _watch(reference: "weakref.ref[Labelling]") -> None:
    """Follow the folder for as long as the screen exists."""
    while True:
        time.sleep(_WATCH_EVERY_S)
        if (labelling := reference()) is None:
            return
        with suppress(WorkbenchError):  # The screen is told when it next reads or writes.
            labelling.follow_store()
        del labelling


def _with_category_name(label: Row, taxonomy: Taxonomy | None) -> Row:
    return label | {"category_name": category_name(label["category"], label["taxonomy"], taxonomy)}
