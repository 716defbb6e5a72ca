"""Answers to what the label panel asks for."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import pandas as pd

from workbench.corpus import Corpus
from workbench.labels import LabelStore, Taxonomy, labels_of_run
from workbench.labels.events import annotator_name
from workbench.views.advice import Row, RowsByRun
from workbench.views.panel import Answers

_DECISIONS = ("critical", "clean", "unsure")
_SHOWN = ("label_id", "step", "kind", "category", "note", "annotator", "origin")


def labels_in_logs(corpus: Corpus) -> Callable[[str], list[Row]]:
    """Looks up the labels that came with a run, as ``Label`` of widgets/types.js."""
    rows = RowsByRun(corpus.labels, "labels", needs=_SHOWN, note="", annotator="unnamed", editable=False)
    return rows.of


class Labelling:
    """Shows labels and writes one annotator's changes.

    Attributes
    ----------
    changed : callable
        Called after each change is on disk.
    """

    def __init__(
        self, corpus: Corpus, store: LabelStore, *, annotator: str | None, taxonomy: Taxonomy
    ) -> None:
        self.store = store
        self.annotator = None if annotator is None else annotator_name(annotator)
        self.taxonomy = taxonomy
        self._corpus = corpus
        self.changed: Callable[[], None] = lambda: None
        self._in_logs = labels_in_logs(corpus)

    def answers(self) -> Answers:
        return {
            "labelling": self.settings,
            "labels": self.labels,
            "sign_in": self.sign_in,
            "change": self.apply,
            "known_runs": self.known_runs,
        }

    def settings(self) -> Row:
        """``Labelling`` of widgets/types.js."""
        return {
            "store": hashlib.sha256(bytes(self.store.folder)).hexdigest()[:16],
            "annotator": self.annotator,
            "categories": [asdict(category) for category in self.taxonomy.categories],
        }

    def sign_in(self, name: str) -> str:
        self.annotator = annotator_name(name)
        self.changed()
        return self.annotator

    def known_runs(self, run_ids: list[str]) -> list[str]:
        known = self._corpus.runs["run_id"]
        return known[known.isin(run_ids)].tolist()

    def labels(self, run_id: str) -> list[Row]:
        stored = [
            {**{name: getattr(label, name) for name in _SHOWN}, "note": label.note or "", "editable": True}
            for label in labels_of_run(self.store, self._corpus, run_id).labels
        ]
        return [*self._in_logs(run_id), *stored]

    def apply(self, change: dict[str, Any]) -> list[Row]:
        """Write a ``Change`` of widgets/types.js, and return the run's labels once it is on disk."""
        run_id, annotator = change["run_id"], change["annotator"]
        # Added first, so that a failure in between leaves the old label standing.
        for label in change["add"]:
            self.store.add(
                self._corpus,
                run_id,
                label["step"],
                annotator=annotator,
                kind=label["kind"],
                category=label["category"],
                taxonomy=self.taxonomy.name if label["category"] else None,
                note=label["note"],
                mode="assisted",
                seconds=change["seconds"],
                label_id=label["label_id"],
            )
        live = {label.label_id for label in labels_of_run(self.store, self._corpus, run_id).labels}
        for label_id in live.intersection(change["remove"]):
            self.store.remove(label_id, annotator=annotator)
        if "status" in change:
            self.store.mark(run_id, change["status"], annotator=annotator, change_id=change["id"])
        if "verdict" in change:
            self.store.set_verdict(run_id, change["verdict"], annotator=annotator, change_id=change["id"])
        self.changed()
        return self.labels(run_id)

    def progress(self) -> dict[str, str]:
        """The state of each run that this annotator has worked on; before they are named, anyone."""
        labels, marks = self._own(self.store.frame()), self._own(self.store.progress())
        decided = labels["run_id"][labels["kind"].isin(_DECISIONS)]
        return dict(zip(marks["run_id"], marks["status"], strict=True)) | dict.fromkeys(decided, "labelled")

    def critical_categories(self) -> pd.DataFrame:
        """run_id and the category's name, for each critical label in the store."""
        labels = self.store.frame()
        critical = labels[labels["kind"] == "critical"]
        names = {category.id: category.name for category in self.taxonomy.categories}
        return critical[["run_id"]].assign(category=critical["category"].replace(names).fillna("No category"))

    def _own(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame if self.annotator is None else frame[frame["annotator"] == self.annotator]
