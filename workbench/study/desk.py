"""One annotator's side of a study: everything that their screen may know and do."""

import time
from dataclasses import dataclass
from typing import Any

import pandas as pd

from workbench.labels import RunLabels, labels_of_run
from workbench.labels.changes import require_choice
from workbench.labels.events import annotator_name, encode
from workbench.labels.journal import file_stem
from workbench.labels.ledger import in_time
from workbench.labels.store import opened
from workbench.labels.taxonomy import categorised
from workbench.study import exporting, importing
from workbench.study.queues import by_uncertainty
from workbench.study.study import Study, modes_of
from workbench.study.suggestions import Suggestions


@dataclass(frozen=True, slots=True)
class OpenRun:
    """What may be sent to the browser. A blind run has no suspects, and no marks but the annotator's own."""

    run_id: str
    mode: str
    start: int
    marks: RunLabels
    suspects: pd.DataFrame | None


class Desk:
    """Keeps blind runs blind, and stamps each label with its annotator, mode and taxonomy.

    Parameters
    ----------
    mode : {"blind", "assisted"}, optional
        For every run, in place of what the study says. Labels record the mode that was really used.
    """

    def __init__(self, study: Study, annotator: str, *, mode: str | None = None) -> None:
        self.study, self.annotator = study, annotator_name(annotator)
        self.suggestions = Suggestions(study.corpus, study.store)
        self._mode = require_choice("mode", mode, ("blind", "assisted", None))
        self._shown: dict[str, str] = {}
        self._safe: set[str] = set()
        self.queue()

    def queue(self) -> pd.DataFrame:
        """The study's queue for this annotator: run_id, mode, status, reason."""
        queue = self.study.queue(self.annotator)
        if self._mode:
            queue.loc[:, "mode"] = self._mode
            queue["reason"] = queue["reason"].where(queue["mode"] == "assisted")
        return queue

    def next_run(self, after: str | None = None) -> str | None:
        """The run to go on with; with no argument, where they left off. None when all are done.

        Skipped runs come round again once nothing else is left.
        """
        queue = self.queue()
        status = dict(zip(queue["run_id"].tolist(), queue["status"].tolist(), strict=True))
        run_ids = list(status)
        if after in status:
            place = run_ids.index(after)
            run_ids = run_ids[place + 1 :] + run_ids[:place]
        if self.study._plan.order == "uncertainty" and self.suggestions.fitted_on:
            run_ids = list(dict.fromkeys([*by_uncertainty(self.suggestions.suspects, run_ids), *run_ids]))
        preferred = [("open", "started"), ("skipped",)] if after else [("started",), ("open",), ("skipped",)]
        return next((run for wanted in preferred for run in run_ids if status[run] in wanted), None)

    def mode_of(self, run_id: str) -> str:
        """The mode in which the run was shown, or would be."""
        return self._shown.get(run_id) or self._mode or modes_of(self.study, self.annotator, [run_id])[0]

    def open(self, run_id: str) -> OpenRun:
        """A run as this annotator may see it. It starts at their critical step, else at the top suspect."""
        mode = self._shown[run_id] = self.mode_of(run_id)
        marks, suspects = self.marks(run_id), None
        mine = (label for label in marks.labels if label.annotator == self.annotator)
        starts = [label.step for label in mine if label.kind == "critical"]
        if mode == "assisted":
            every = self.suggestions.suspects
            suspects = every[every["run_id"] == run_id].sort_values("rank").reset_index(drop=True)
            starts += suspects["step"].tolist()
            self.suggestions.refresh()
        return OpenRun(run_id, mode, next(iter(starts), 0) or 0, marks, suspects)

    def marks(self, run_id: str) -> RunLabels:
        """The labels, statuses and verdicts on a run that this annotator may see."""
        only = self.annotator if self.mode_of(run_id) == "blind" else None
        return labels_of_run(self.study.store, self.study.corpus, run_id, annotator=only)

    def add(self, run_id: str, step: int | None = None, *, category: str | None = None, **label: Any) -> str:
        """Store a label. ``label`` takes kind, note, seconds and label_id, as in ``LabelStore.add``."""
        category, taxonomy = categorised(self.study.taxonomy, category)
        stamp: dict[str, Any] = {
            "annotator": self.annotator,
            "taxonomy": taxonomy,
            "mode": self.mode_of(run_id),
        }
        return self.study.store.add(self.study.corpus, run_id, step, category=category, **stamp, **label)

    def remove(self, label_id: str) -> None:
        self.study.store.remove(label_id, annotator=self.annotator)

    def undo(self, *, change_id: str | None = None) -> str | None:
        return self.study.store.undo(annotator=self.annotator, change_id=change_id)

    def mark(self, run_id: str, status: str, *, change_id: str | None = None) -> None:
        self.study.store.mark(run_id, status, annotator=self.annotator, change_id=change_id)

    def set_verdict(self, run_id: str, success: bool | None, *, change_id: str | None = None) -> None:
        mode = self.mode_of(run_id)
        self.study.store.set_verdict(
            run_id, success, annotator=self.annotator, mode=mode, change_id=change_id
        )

    @property
    def undownloaded(self) -> int:
        """How many runs have changes by this annotator that are in no download or upload of this desk."""
        with opened(self.study.store) as ledger:
            mine = (event for event in ledger.events.values() if event.annotator == self.annotator)
            return len({event.run_id for event in mine if event.id not in self._safe})

    def download(self, format: str | None = None) -> tuple[str, bytes]:
        """A file name and this annotator's own work.

        By default a label file with everything, progress and verdicts too, which can be uploaded or
        dropped into a labels folder. Any export format gives their live labels, joined with the steps.
        """
        stem = f"{file_stem(self.annotator)}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}"
        store, corpus = self.study.store, self.study.corpus
        with opened(store) as ledger:
            mine = sorted((e for e in ledger.events.values() if e.annotator == self.annotator), key=in_time)
        if format is None:
            suffix, data = ".jsonl", b"".join(map(encode, mine))
        else:
            labels = store.frame(corpus)
            data = exporting.as_bytes(corpus, store, format, labels[labels["annotator"] == self.annotator])
            suffix = exporting.SUFFIXES[format]
        self._safe.update(event.id for event in mine)
        return stem + suffix, data

    def upload(self, name: str, data: bytes) -> importing.Imported:
        """Import a file from the browser. Rows that name no annotator become this one's."""
        study = self.study
        with opened(study.store) as ledger:
            before = set(ledger.events)
            result = importing.import_bytes(
                study.corpus, study.store, name, data, study.taxonomy, self.annotator
            )
        with opened(study.store) as ledger:
            self._safe.update(ledger.events.keys() - before)
        return result
