"""The adjudicator's screen: the runs on which annotators differ, with everyone's marks."""

import os

from workbench.corpus import Corpus
from workbench.corpus.frames import rows_in
from workbench.labels import LabelStore
from workbench.labels.events import annotator_name
from workbench.labels.store import lock_state
from workbench.phrasing import counted
from workbench.study.study import Study
from workbench.views.labelling import Labelling
from workbench.views.panel import Answers, Panel, Position, Screen
from workbench.views.rows import Row
from workbench.views.run_pages import RunPages
from workbench.views.run_queue import RunQueue


def adjudicate(
    corpus: Corpus, labels: str | os.PathLike[str] | LabelStore = "labels/", *, annotator: str
) -> "Adjudication":
    """Settle the runs on whose step or category annotators differ, the widest disagreement first.

    Decisions are stored beside the originals, and win in the consensus. No suggestion is shown, so the
    agreed labels can score a localizer.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    labels : path or LabelStore
        The labels folder that the team shares.
    annotator : str
        Who decides. They may be one of the annotators, and need not be in the study.

    Returns
    -------
    Adjudication
        The screen.

    Examples
    --------
    >>> wb.adjudicate(corpus, "labels/", annotator="lead")
    """
    return Adjudication(Study(corpus, labels), annotator_name(annotator))


class Adjudication(Screen, Position):
    """What :func:`adjudicate` returns. New disagreements join the end of its list.

    Attributes
    ----------
    run_id, step
        The open run and its current step. Both can be set, observed and linked.
    study : Study
    labels : LabelStore
    """

    def __init__(self, study: Study, annotator: str) -> None:
        self.study, self.labels = study, study.store
        self._queue = _Disagreements(study)
        labelling = Labelling(
            study.corpus,
            study.store,
            annotator=annotator,
            taxonomy=study.taxonomy,
            role="adjudicator",
            table=study.consensus,
            team=study.annotators,
        )
        pages = RunPages(study.corpus, None)
        answers: Answers = {
            **pages.answers(),
            "run": lambda run_id: pages.run(run_id) | {"mode": "adjudicated"},
            **self._queue.answers(),
            **labelling.answers(),
            "study": lambda: {
                "title": f"Adjudication by {annotator}",
                "facts": self._queue.facts,
                "warnings": [],
                "has_coverage": False,
            },
        }
        self._desk = Panel("desk", answers, _cursor=self._queue.first())
        super().__init__(self._desk, Panel("study", answers), self._desk)
        self._track(self._desk, self._queue.opening_step)
        labelling.changed = lambda: self._desk._announce("labels")
        labelling.arrived = self._reload

    def __repr__(self) -> str:
        summary = self._queue.summary()
        return f"Adjudication: {summary['done']:,} of {counted(summary['total'], 'disagreement')} settled"

    def _reload(self) -> None:
        listed = self._queue.run_ids
        self._queue.reload()
        if self.run_id is None:
            self._desk._cursor = self._queue.first()
        if listed != self._queue.run_ids:
            self._desk._announce("runs")


class _Disagreements(RunQueue):
    """Runs open at the decision, else at the earliest step that anyone chose."""

    def __init__(self, study: Study) -> None:
        super().__init__(study.corpus, None, self._settled)
        self.heading = "Disagreements"
        self._study = study
        self._gaps: dict[str, str] = {}
        self.reload()

    def reload(self) -> None:
        agreement = self._study.agreement()
        found = rows_in(agreement.disagreements[["run_id", "on", "distance"]])
        with lock_state(self._study.store, self._study.corpus) as state:
            rivals = [conflict.rivals[0] for conflict in state.conflicts()]
            contested = [
                rival.run_id for rival in rivals if rival.is_final and state.run_of[rival.id].is_here
            ]
        # No run leaves or moves under the reader.
        self._gaps = dict.fromkeys(self._gaps, "agreed") | dict.fromkeys(contested, "conflict")
        self._gaps |= {row["run_id"]: _gap(row) for row in found}
        self.show(list(self._gaps))
        same_step = rows_in(agreement.summary.set_index("metric").loc[["step_exact"]])[0]
        if same_step["n"]:
            self.empty = "The annotators agree on every run that they share."
            pairs = counted(same_step["n"], "pair")
            self.facts = [
                counted(len(found), "disagreement"),
                f"same step in {same_step['value']:.0%} of {pairs} of labels",
            ]
        else:
            self.empty, self.facts = "No run has labels from two annotators yet.", []

    def rows(self, start: int, count: int) -> list[Row]:
        return [row | {"tag": self._gaps.get(row["run_id"])} for row in super().rows(start, count)]

    def _settled(self) -> dict[str, str]:
        with lock_state(self._study.store, self._study.corpus) as state:
            decided = {label.run_id for label in state.in_force("label") if label.is_final}
            decided -= {rival.run_id for _, rivals in state.conflicts() for rival in rivals if rival.is_final}
        return dict.fromkeys(decided, "done")

    def _labelled_steps(self, run_id: str) -> list[int]:
        with lock_state(self._study.store, self._study.corpus) as state:
            labels = [event for event in state.of_run(run_id) if event.event == "label"]
        critical = [
            (x.mode != "adjudicated", x.step) for x in labels if x.kind == "critical" and x.step is not None
        ]
        return [step for _, step in sorted(critical)]


def _gap(disagreement: Row) -> str:
    if disagreement["on"] == "category":
        return "category"
    return "or clean" if disagreement["distance"] is None else counted(disagreement["distance"], "turn")
