"""Answers to what the label panel asks for."""

import hashlib
from collections.abc import Callable, Container
from dataclasses import asdict
from typing import Any

import pandas as pd

from workbench.corpus import Corpus, Label
from workbench.labels import LabelStore, Taxonomy, labels_of_run
from workbench.labels.events import DECISIONS, annotator_name
from workbench.study.transfer import Transfer
from workbench.views.advice import Row, RowsByRun
from workbench.views.labelling_files import LabelFiles
from workbench.views.panel import Answers

_PLAIN = ("label_id", "step", "kind", "category", "origin")


def labels_in_logs(corpus: Corpus) -> Callable[[str], list[Row]]:
    """Looks up the labels that came with a run, as ``Label`` of widgets/types.js."""
    rows = RowsByRun(corpus.labels, "labels", needs=_PLAIN, note="", annotator="unnamed", editable=False)
    return rows.of


class Labelling:
    """Shows labels and writes one annotator's changes.

    Parameters
    ----------
    role : {"explorer", "annotator", "adjudicator"}
    assisted : container of run ids, optional
        For an annotator. On any other run they see, and download, only their own labels.
    table : callable, optional
        Gives the labels for the CSV download, in place of the store's.

    Attributes
    ----------
    changed : callable
        Called after each change is on disk.
    finished, uploaded : callable
        Called when a run is done, and when a file has been imported.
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
    ) -> None:
        self.store = store
        self.annotator = None if annotator is None else annotator_name(annotator)
        self.taxonomy = taxonomy
        self.changed: Callable[[], None] = lambda: None
        self.finished: Callable[[], None] = lambda: None
        self.uploaded: Callable[[], None] = lambda: None
        self._corpus, self._role, self._assisted = corpus, role, assisted
        self._in_logs = labels_in_logs(corpus)
        self._transfer = Transfer(corpus, store, only=self.annotator if role == "annotator" else None)
        self._files = LabelFiles(self._transfer, table or (lambda: store.frame(corpus)), self._take_upload)

    def answers(self) -> Answers:
        own = {"sign_in": self.sign_in} if self._role == "explorer" else {}
        return {
            "labelling": self.settings,
            "labels": self.labels,
            "work": self.work,
            "change": self.apply,
            "run_lengths": self.run_lengths,
            **own,
            **self._files.answers(),
        }

    def settings(self) -> Row:
        """``Labelling`` of widgets/types.js."""
        return {
            "store": hashlib.sha256(bytes(self.store.folder)).hexdigest()[:16],
            "role": self._role,
            "annotator": self.annotator,
            "categories": [asdict(category) for category in self.taxonomy.categories],
            "disk_is_temporary": self._files.disk_is_temporary,
        }

    def sign_in(self, name: str) -> str:
        self.annotator = annotator_name(name)
        self.changed()
        return self.annotator

    def run_lengths(self, run_ids: list[str]) -> dict[str, int]:
        """The number of steps of those runs that the corpus has."""
        known = self._corpus.runs[self._corpus.runs["run_id"].isin(run_ids)]
        return dict(zip(known["run_id"].tolist(), known["n_steps"].tolist(), strict=True))

    def mode_of(self, run_id: str) -> str:
        if self._role == "adjudicator":
            return "adjudicated"
        return "blind" if self._role == "annotator" and run_id not in self._assisted else "assisted"

    def labels(self, run_id: str) -> list[Row]:
        return self.work(run_id)["labels"]

    def own_labels(self, run_id: str) -> list[Label]:
        """Someone who both annotates and adjudicates has two sets. This is the one for their role here."""
        adjudicating = self._role == "adjudicator"
        return [
            label
            for label in labels_of_run(self.store, self._corpus, run_id).labels
            if label.annotator == self.annotator and (label.mode == "adjudicated") == adjudicating
        ]

    def work(self, run_id: str) -> Row:
        """``Work`` of widgets/types.js: all that may be seen of what was done on a run."""
        mode = self.mode_of(run_id)
        found = labels_of_run(self.store, self._corpus, run_id)
        mine = self.own_labels(run_id)
        stored = [
            {name: getattr(label, name) for name in (*_PLAIN, "annotator", "mode")}
            | {"note": label.note or "", "editable": True}
            for label in (mine if mode == "blind" else found.labels)
        ]
        return {
            "labels": [*(self._in_logs(run_id) if mode == "assisted" else ()), *stored],
            "verdict": found.verdicts.get((self.annotator or "", mode == "adjudicated")),
            "seconds": max((label.seconds or 0 for label in mine), default=0),
            "orphaned": sum(label.annotator == self.annotator for label in found.orphaned),
        }

    def apply(self, change: dict[str, Any]) -> Row:
        """Write a ``Change`` of widgets/types.js, and return the run's ``Work`` once it is on disk."""
        run_id, annotator = change["run_id"], change["annotator"]
        # A change that another view left unsaved keeps the mode in which it was made.
        mode = change.get("mode") or self.mode_of(run_id)
        # Added first, so that a failure in between leaves the old label standing.
        for label in change["add"]:
            self.store.add(
                self._corpus,
                run_id,
                label["step"],
                annotator=annotator,
                kind=label["kind"],
                category=label["category"],
                taxonomy=self.taxonomy.name if self.taxonomy.find(label["category"] or "") else None,
                note=label["note"],
                mode=mode,
                seconds=change["seconds"],
                label_id=label["label_id"],
            )
        live = {label.label_id for label in labels_of_run(self.store, self._corpus, run_id).labels}
        for label_id in live.intersection(change["remove"]):
            self.store.remove(label_id, annotator=annotator)
        # An adjudicator's progress is their decisions. A mark would count in their own queue.
        if "status" in change and mode != "adjudicated":
            self.store.mark(run_id, change["status"], annotator=annotator, change_id=change["id"])
        if "verdict" in change:
            self.store.set_verdict(
                run_id, change["verdict"], annotator=annotator, mode=mode, change_id=change["id"]
            )
        self.changed()
        if change.get("status") == "done":
            self.finished()
        return self.work(run_id)

    def progress(self) -> dict[str, str]:
        """The state of each run that this annotator has worked on; before they are named, anyone."""
        labels, marks = self._own(self.store.frame()), self._own(self.store.progress())
        decided = labels["run_id"][labels["kind"].isin(DECISIONS)]
        return dict(zip(marks["run_id"], marks["status"], strict=True)) | dict.fromkeys(decided, "labelled")

    def critical_categories(self) -> pd.DataFrame:
        """run_id and the category's name, for each critical label in the store."""
        labels = self.store.frame()
        critical = labels[labels["kind"] == "critical"]
        names = {category.id: category.name for category in self.taxonomy.categories}
        return critical[["run_id"]].assign(category=critical["category"].replace(names).fillna("No category"))

    def _take_upload(self, name: str, data: bytes) -> str:
        result = self._transfer.upload(name, data, self.taxonomy, self.annotator)
        self.changed()
        self.uploaded()
        return repr(result)

    def _own(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame if self.annotator is None else frame[frame["annotator"] == self.annotator]
