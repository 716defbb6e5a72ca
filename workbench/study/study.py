"""A labelling study: a corpus, a labels folder, and the plan that its annotators share."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

import pandas as pd
import pyarrow as pa

from workbench.arguments import require_choice
from workbench.cards import html_card
from workbench.corpus import Corpus, require_corpus
from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT
from workbench.errors import WorkbenchError
from workbench.files import PathLike
from workbench.labels import LabelStore, Taxonomy, load_taxonomy
from workbench.labels.events import DECISIONS, annotator_name
from workbench.labels.sources import labels_frame
from workbench.labels.state import in_time
from workbench.labels.store import as_store, lock_state
from workbench.labels.taxonomy import categorised
from workbench.phrasing import counted
from workbench.study import exporting, importing
from workbench.study.agreement import Agreement, agreement
from workbench.study.decisions import consensus_of
from workbench.study.open_coding import OpenCoding
from workbench.study.plan import NO_TAXONOMY, Plan, annotator_names
from workbench.study.progress import coverage_of, progress_of, runs_read, saturation_of, statuses_of
from workbench.study.queues import to_label
from workbench.study.schedule import Schedule, same_setting

_QUEUE = pa.schema({"run_id": TEXT, "mode": TEXT, "status": TEXT, "reason": TEXT})
_ASSIGNMENT = pa.schema({"run_id": TEXT, "annotator": TEXT, "overlapping": pa.bool_()})


class Study:
    """The labelling of a corpus by a team, following the study file in the labels folder.

    Make that file with :meth:`create`. Without one, anyone may label every run that did not pass.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    labels : path or LabelStore
        The labels folder that the team shares.
    order, taxonomy, seed : optional
        As in :meth:`create`, for a folder with no study file.

    Attributes
    ----------
    corpus : Corpus
    store : LabelStore

    Examples
    --------
    >>> study = wb.Study.create(corpus, "labels/", annotators=["annotator-1", "annotator-2"], size=60)
    >>> study.agreement()
    >>> study.export("agreed.csv", labels=study.consensus())
    """

    def __init__(
        self,
        corpus: Corpus,
        labels: LabelStore | PathLike = "labels/",
        *,
        order: str | None = None,
        taxonomy: Taxonomy | PathLike | None = None,
        seed: int | None = None,
    ) -> None:
        self.corpus = require_corpus(corpus)
        self.store = as_store(labels)
        wanted = Plan(load_taxonomy(taxonomy or "agentrx"), order=order or "priority", seed=seed or 0)
        self._schedule = Schedule(corpus, self.store, wanted)
        for key, given in {"order": order, "taxonomy": taxonomy, "seed": seed}.items():
            if not same_setting(self._schedule.plan, wanted, key) and given is not None:
                raise WorkbenchError(
                    f"{self._schedule.path} fixes the {key} for everyone. Leave {key}= out, or edit it."
                )

    @classmethod
    def create(
        cls,
        corpus: Corpus,
        labels: LabelStore | PathLike = "labels/",
        *,
        annotators: Sequence[str],
        runs: str | Iterable[str] | Iterable[bool] | None = None,
        order: str = "priority",
        size: int | None = None,
        overlap: float = 0.2,
        raters: int | None = None,
        mode: str | None = None,
        taxonomy: Taxonomy | PathLike | None = "agentrx",
        seed: int = 0,
        overwrite: bool = False,
    ) -> "Study":
        """Deal the runs out and write the study file. Repeating the call opens the same study.

        Parameters
        ----------
        corpus : Corpus
            The runs.
        labels : path or LabelStore
            The labels folder that the team shares.
        annotators : list of str
            Their names.
        runs : query, mask or run ids, optional
            As for :meth:`Corpus.filter`. By default, the runs that did not pass.
        order : {"priority", "patterns", "uncertainty", "random"}
            Only a random sample gives rates that hold for the whole corpus.
        size : int, optional
            Keep the first so many runs.
        overlap : float
            The share of them that goes to several annotators.
        raters : int, optional
            How many annotators get each overlapping run. By default, all.
        mode : {"blind", "assisted"}, optional
            By default overlapping runs are blind and the others assisted.
        taxonomy : name, path, Taxonomy or None
            None starts with no categories, for open coding.
        seed : int
            For the random order, and for ties in the others.
        overwrite : bool
            Replace a study file with other settings. Labels are never touched.

        Returns
        -------
        Study
            The study in that folder.
        """
        require_corpus(corpus)
        categories = NO_TAXONOMY if taxonomy is None else load_taxonomy(taxonomy)
        plan = Plan(categories, annotator_names(annotators), order, size, overlap, raters, mode, seed)
        store = as_store(labels)
        pool = to_label(corpus) if runs is None else corpus.filter(runs).runs["run_id"].tolist()
        if not pool:
            raise WorkbenchError("There are no runs to label. Check the corpus and runs=.")
        Schedule(corpus, store, plan).deal(pool, chosen=runs is not None, overwrite=overwrite)
        return cls(corpus, store)

    @property
    def taxonomy(self) -> Taxonomy:
        """The study's categories."""
        return self._schedule.plan.taxonomy

    @property
    def annotators(self) -> list[str]:
        """Those whom the study file names; empty if it is open to anyone."""
        return list(self._schedule.plan.annotators)

    @property
    def assignment(self) -> pd.DataFrame:
        """A row per run and annotator, in the order of the queue: run_id, annotator, overlapping."""
        runs = self._schedule.assignment().items()
        return frame_of(
            ((run, name, len(names) > 1) for run, names in runs for name in names or [None]), _ASSIGNMENT
        )

    def queue(self, annotator: str) -> pd.DataFrame:
        """An annotator's runs, in order.

        Parameters
        ----------
        annotator : str
            Their name.

        Returns
        -------
        DataFrame
            run_id, mode, status (open, started, done or skipped) and reason, which is null for a blind run.
        """
        name = annotator_name(annotator)
        statuses = statuses_of(self.corpus, self.store).get(name, {})
        rows = (
            (run, mode, statuses.get(run, "open"), self._schedule.reason(run) if mode == "assisted" else None)
            for run, mode in self._schedule.modes(name).items()
        )
        return frame_of(rows, _QUEUE)

    def progress(self) -> pd.DataFrame:
        """How far each annotator has got.

        Returns
        -------
        DataFrame
            A row per annotator: the runs assigned, done, skipped, left and missing from this corpus, and
            median_seconds.
        """
        return progress_of(self.corpus, self.store, self._schedule.assignment(), self.annotators)

    def coverage(self, *, by: str | Sequence[str] = ("pattern", "model")) -> pd.DataFrame:
        """What people have labelled or finished so far, against all the runs that did not pass.

        Parameters
        ----------
        by : str or list of str
            "pattern", or columns of ``corpus.runs``.

        Returns
        -------
        DataFrame
            A row per value: by, value, runs, seen, share_of_runs, share_of_seen.
        """
        seen = set(runs_read(self.corpus, self.store))
        return coverage_of(self.corpus, seen, [by] if isinstance(by, str) else by)

    def saturation(self) -> pd.DataFrame:
        """How the categories in use grew as runs were read.

        Returns
        -------
        DataFrame
            A row per run read: runs, run_id, categories, new, and since_new, the runs since a category last
            appeared. About 20 is the usual point to stop.
        """
        labels = labels_frame(self.corpus, self.store).dropna(subset="category")
        labels = labels[labels["origin"] == "human"]
        names = {category.id: category.name for category in self.taxonomy.categories}
        used = (names.get(category, category) for category in labels["category"])
        return saturation_of(runs_read(self.corpus, self.store), zip(labels["run_id"], used, strict=True))

    def open_coding(self, *, similarity: float = 0.15, recode: bool = False) -> OpenCoding:
        """Group the notes of labels that have no category into proposed ones, to name, merge and apply.

        Parameters
        ----------
        similarity : float
            From 0 to 1. Higher gives more and tighter groups.
        recode : bool
            Take the labels that have a category too, and replace it when applied.

        Returns
        -------
        OpenCoding
            The groups. Nothing is stored until they are applied.
        """
        with lock_state(self.store, self.corpus) as state:
            noted = [
                e
                for e in state.in_force("label")
                if (e.note or "").strip() and (recode or not e.category)
                if e.kind not in ("clean", "recovery")
            ]
        noted.sort(key=in_time)
        read, extend = runs_read(self.corpus, self.store), self._schedule.add_categories
        return OpenCoding(self.store, noted, read=read, similarity=similarity, extend=extend)

    def agreement(self, *, judges: Mapping[str, pd.DataFrame] | None = None) -> Agreement:
        """:func:`workbench.agreement` on the labels so far.

        Parameters
        ----------
        judges : dict, optional
            As in :func:`workbench.agreement`.

        Returns
        -------
        Agreement
            The metrics, the disagreements and the consensus.
        """
        return agreement(self.corpus, self.store, judges=judges)

    def adjudicate(
        self,
        run_id: str,
        step: int | None = None,
        *,
        annotator: str,
        kind: str = "critical",
        category: str | None = None,
        note: str = "",
    ) -> str:
        """Settle a run. The decision is stored beside the originals, the adjudicator's own included.

        Parameters
        ----------
        run_id : str
            The run.
        step : int or None
            The critical step; None for clean and unsure.
        annotator : str
            Who decides.
        kind : {"critical", "clean", "unsure"}
            The decision.
        category : str, optional
            A category's id or name.
        note : str
            Why.

        Returns
        -------
        str
            The label's id.
        """
        require_choice("kind", kind, DECISIONS)
        category, taxonomy = categorised(self.taxonomy, category)
        return self.store.add(
            self.corpus,
            run_id,
            step,
            annotator=annotator,
            kind=kind,
            category=category,
            note=note,
            taxonomy=taxonomy,
            mode="adjudicated",
        )

    def consensus(self) -> pd.DataFrame:
        """One label per run: the adjudicated one, else the majority's. A run with neither is left out.

        Returns
        -------
        DataFrame
            As :attr:`Agreement.consensus`.
        """
        return consensus_of(self.corpus, self.store)

    def export(
        self, path: PathLike, *, format: str | None = None, labels: pd.DataFrame | None = None
    ) -> None:
        """Write labels joined with their steps.

        Parameters
        ----------
        path : path
            A file of that name is replaced.
        format : {"csv", "jsonl", "parquet", "agentrx", "who-and-when"}, optional
            By default, from the file's suffix. "who-and-when" writes a folder, or a file ending in .zip.
        labels : DataFrame, optional
            By default all labels in force; the last two formats have one critical step a run, the consensus.
        """
        exporting.write(self.corpus, self.store, path, format=format, labels=labels)

    def import_labels(
        self, source: PathLike | pd.DataFrame, *, annotator: str | None = None
    ) -> importing.Imported:
        """Add labels from a frame, a file in any exported format, a download, or another labels folder.

        An edited row replaces its label, or is kept as a conflict if the label has changed since the export.
        Importing twice changes nothing. If any row is wrong, the error names it and nothing is imported.

        Parameters
        ----------
        source : path or DataFrame
            A table needs the columns run_id and step.
        annotator : str, optional
            For rows that name none.

        Returns
        -------
        Imported
            What was added, updated, left unchanged and kept as a conflict.
        """
        return importing.Importer(self.corpus, self.store, self.taxonomy, annotator, self.annotators).read(
            source
        )

    def __repr__(self) -> str:
        progress = self.progress()
        return self._title() + (f"\n{progress.to_string(index=False)}" if len(progress) else "")

    def _repr_html_(self) -> str:
        progress = self.progress()
        table = progress.to_html(index=False, border=0, float_format="{:.0f}".format) if len(progress) else ""
        return html_card(escape(self._title()) + table)

    def _title(self) -> str:
        runs = self._schedule.assignment()
        shared = sum(len(names) > 1 for names in runs.values())
        return (
            f"Study in {self.store.folder.name}/: {counted(len(runs), 'run')}, {shared:,} overlapping, "
            f"in {self._schedule.plan.order} order; taxonomy {self.taxonomy.name}"
        )


def schedule_of(study: Study) -> Schedule:
    """For the library's own use, which is why it is no attribute."""
    return study._schedule
