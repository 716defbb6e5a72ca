"""A labelling study: a corpus, a labels folder, and the plan that its annotators share."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from html import escape
from statistics import median

import pandas as pd
import pyarrow as pa

from workbench.corpus import Corpus, require_corpus
from workbench.corpus.schema import TEXT
from workbench.corpus.summary import counted
from workbench.errors import WorkbenchError
from workbench.labels import Category, LabelStore, Taxonomy, load_taxonomy
from workbench.labels.anchors import run_ids_of
from workbench.labels.events import DECISIONS, annotator_name
from workbench.labels.ledger import in_time
from workbench.labels.store import as_store, opened
from workbench.labels.taxonomy import categorised
from workbench.study import exporting, importing
from workbench.study.agreement import Agreement, agreement
from workbench.study.coverage import coverage_of, saturation_of
from workbench.study.frames import frame_of
from workbench.study.open_coding import OpenCoding
from workbench.study.plan import (
    FILE_NAME,
    NO_TAXONOMY,
    SETTINGS,
    Assignment,
    Plan,
    annotator_names,
    assigned,
    read_plan,
    write_plan,
)
from workbench.study.queues import Ordered, ordered, to_label

_COUNT = pa.int64()
_QUEUE = pa.schema({"run_id": TEXT, "mode": TEXT, "status": TEXT, "reason": TEXT})
_ASSIGNMENT = pa.schema({"run_id": TEXT, "annotator": TEXT, "overlapping": pa.bool_()})
_PROGRESS = pa.schema(
    {"annotator": TEXT}
    | dict.fromkeys(("assigned", "done", "skipped", "left", "missing"), _COUNT)
    | {"median_seconds": pa.float64()}
)


class Study:
    """The labelling of a corpus by a team, following the study file in the labels folder.

    Make that file with :meth:`create`. Without one, anyone may label every run that did not pass.

    Parameters
    ----------
    labels : path or LabelStore
    order, taxonomy, seed : optional
        As in :meth:`create`, for a folder with no study file.

    Attributes
    ----------
    corpus : Corpus
    store : LabelStore

    Examples
    --------
    >>> study = wb.Study.create(corpus, "labels/", annotators=["ana", "ben"], size=60, overlap=0.25)
    >>> study.agreement()
    >>> study.export("agreed.csv", labels=study.consensus())
    """

    def __init__(
        self,
        corpus: Corpus,
        labels: LabelStore | str | os.PathLike[str] = "labels/",
        *,
        order: str | None = None,
        taxonomy: Taxonomy | str | os.PathLike[str] | None = None,
        seed: int | None = None,
    ) -> None:
        self.corpus = require_corpus(corpus)
        self.store = as_store(labels)
        self._path = self.store.folder / FILE_NAME
        self._stamp: tuple[int, int] | None = None
        self._current = Plan(load_taxonomy(taxonomy or "agentrx"), order=order or "priority", seed=seed or 0)
        self._ordered: Ordered | None = None
        wanted = self._current
        for key, given in {"order": order, "taxonomy": taxonomy, "seed": seed}.items():
            if not _same(self._plan, wanted, key) and given is not None:
                raise WorkbenchError(
                    f"{self._path} fixes the {key} for everyone. Leave {key}= out, or edit it."
                )

    @classmethod
    def create(
        cls,
        corpus: Corpus,
        labels: LabelStore | str | os.PathLike[str] = "labels/",
        *,
        annotators: Sequence[str],
        runs: str | Iterable[str] | Iterable[bool] | None = None,
        order: str = "priority",
        size: int | None = None,
        overlap: float = 0.2,
        raters: int | None = None,
        mode: str | None = None,
        taxonomy: Taxonomy | str | os.PathLike[str] | None = "agentrx",
        seed: int = 0,
        overwrite: bool = False,
    ) -> "Study":
        """Deal the runs out and write the study file. Repeating the call opens the same study.

        Parameters
        ----------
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
        overwrite : bool
            Replace a study file with other settings. Labels are never touched.
        """
        categories = NO_TAXONOMY if taxonomy is None else load_taxonomy(taxonomy)
        plan = Plan(categories, annotator_names(annotators), order, size, overlap, raters, mode, seed)
        store = as_store(labels)
        path = store.folder / FILE_NAME
        pool = (
            to_label(require_corpus(corpus)) if runs is None else corpus.filter(runs).runs["run_id"].tolist()
        )
        if not pool:
            raise WorkbenchError("There are no runs to label. Check the corpus and runs=.")
        if path.exists() and not overwrite:
            old = read_plan(path)
            differing = [key for key in (*SETTINGS, "taxonomy") if not _same(old, plan, key)]
            if runs is not None and not _could_come_from(old, pool):
                differing.append("runs")
            if differing:
                raise WorkbenchError(
                    f"{path} holds a study that differs in {', '.join(differing)}. Open it with "
                    "wb.Study(corpus, folder), or pass overwrite=True to deal the runs out again."
                )
        else:
            if path.exists():
                read_plan(path)  # A newer release's file is refused, not replaced.
            write_plan(
                path, replace(plan, runs=assigned(plan, list(ordered(corpus, pool, order, seed=seed))))
            )
        return cls(corpus, store)

    @property
    def taxonomy(self) -> Taxonomy:
        return self._plan.taxonomy

    @property
    def annotators(self) -> list[str]:
        """Those whom the study file names; empty if it is open to anyone."""
        return list(self._plan.annotators)

    @property
    def assignment(self) -> pd.DataFrame:
        """A row per run and annotator, in the order of the queue: run_id, annotator, overlapping."""
        runs = self._assignment().items()
        return frame_of(
            ((run, name, len(names) > 1) for run, names in runs for name in names or [None]), _ASSIGNMENT
        )

    def queue(self, annotator: str) -> pd.DataFrame:
        """An annotator's runs in order: run_id, mode, status and reason.

        ``status`` is open, started, done or skipped. ``reason`` is null for a blind run.
        """
        name, plan = annotator_name(annotator), self._plan
        if plan.annotators and name not in plan.annotators:
            raise WorkbenchError(
                f"{name!r} is not in the study. {self._path} lists {', '.join(plan.annotators)}. "
                "Use one of those names exactly, or add this one."
            )
        present = run_ids_of(self.corpus)
        mine = [
            run for run, names in self._assignment().items() if name in (names or [name]) and run in present
        ]
        reasons = self._ordered if plan.runs is None and self._ordered else {}
        statuses = self._statuses().get(name, {})
        rows = (
            (run, mode, statuses.get(run, "open"), reasons.get(run) if mode == "assisted" else None)
            for run, mode in zip(mine, modes_of(self, name, mine), strict=True)
        )
        return frame_of(rows, _QUEUE)

    def progress(self) -> pd.DataFrame:
        """A row per annotator: runs assigned, done, skipped, left, and missing from this corpus."""
        statuses, assignment, present = self._statuses(), self._assignment(), run_ids_of(self.corpus)
        labels = self.store.frame()
        timed = labels[labels["seconds"].notna() & ~labels["mode"].isin(["adjudicated"])]
        seconds = timed.groupby(["annotator", "run_id"])["seconds"].max()
        rows = []
        for name in self.annotators or sorted(statuses):
            mine = [run for run, names in assignment.items() if name in (names or [name])]
            states = [statuses.get(name, {}).get(run) for run in mine if run in present]
            done, skipped = states.count("done"), states.count("skipped")
            spent = median(seconds[name].tolist()) if name in seconds else None
            rows.append(
                (name, len(mine), done, skipped, len(states) - done - skipped, len(mine) - len(states), spent)
            )
        return frame_of(rows, _PROGRESS)

    def coverage(self, *, by: str | Sequence[str] = ("pattern", "model")) -> pd.DataFrame:
        """What people have labelled or finished so far, against all the runs that did not pass.

        A row per pattern, and per value of each run column in ``by``: by, value, runs, seen,
        share_of_runs, share_of_seen.
        """
        return coverage_of(self.corpus, set(self._read()), [by] if isinstance(by, str) else by)

    def saturation(self) -> pd.DataFrame:
        """How the categories in use grew, a row per run read: runs, run_id, categories, new, since_new.

        ``since_new`` counts the runs since a category last appeared. Some 20 is the usual point to stop.
        """
        labels = self.store.frame().dropna(subset="category")
        labels = labels[labels["origin"] == "human"]
        names = {category.id: category.name for category in self.taxonomy.categories}
        used = (names.get(category, category) for category in labels["category"])
        return saturation_of(self._read(), zip(labels["run_id"], used, strict=True))

    def open_coding(self, *, similarity: float = 0.15, recode: bool = False) -> OpenCoding:
        """Group the notes of labels that have no category into proposed ones, to name, merge and apply.

        Parameters
        ----------
        similarity : float
            From 0 to 1. Higher gives more and tighter groups.
        recode : bool
            Take the labels that have a category too, and replace it when applied.
        """
        present = run_ids_of(self.corpus)
        with opened(self.store) as ledger:
            noted = [
                e
                for e in ledger.in_force("label")
                if (e.note or "").strip() and (recode or not e.category)
                if e.run_id in present and e.kind not in ("clean", "recovery")
            ]
        noted.sort(key=in_time)
        return OpenCoding(self.store, noted, read=self._read(), similarity=similarity, extend=self._extend)

    def agreement(self, *, judges: Mapping[str, pd.DataFrame] | None = None) -> Agreement:
        """:func:`workbench.agreement` on the labels so far."""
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
        seconds: float | None = None,
        label_id: str | None = None,
    ) -> str:
        """Settle a run. The decision is stored beside the originals, the adjudicator's own included."""
        if kind not in DECISIONS:
            raise WorkbenchError(f"A decision is one of {', '.join(DECISIONS)}, not {kind!r}.")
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
            seconds=seconds,
            label_id=label_id,
        )

    def consensus(self) -> pd.DataFrame:
        """One label per run: the adjudicated one, else the majority's. A run with neither is left out."""
        return self.agreement().consensus

    def export(
        self, path: str | os.PathLike[str], *, format: str | None = None, labels: pd.DataFrame | None = None
    ) -> None:
        """Write labels joined with their steps.

        Parameters
        ----------
        format : {"csv", "jsonl", "parquet", "agentrx", "who-and-when"}, optional
            By default, from the file's suffix. "who-and-when" writes a folder, or a file ending in .zip.
        labels : DataFrame, optional
            By default all live labels; the last two formats have one critical step a run, the consensus.
        """
        exporting.write(self.corpus, self.store, path, format=format, labels=labels)

    def import_labels(
        self, source: str | os.PathLike[str] | pd.DataFrame, *, annotator: str | None = None
    ) -> importing.Imported:
        """Add labels from a frame, a file in any exported format, a download, or another labels folder.

        Rows that were edited replace their labels, and importing twice changes nothing. If any row is
        wrong, the error names it and nothing is imported. ``annotator`` is for rows that name none.
        """
        return importing.import_labels(self.corpus, self.store, source, self.taxonomy, annotator)

    def __repr__(self) -> str:
        progress = self.progress()
        return self._title() + (f"\n{progress.to_string(index=False)}" if len(progress) else "")

    def _repr_html_(self) -> str:
        progress = self.progress()
        table = progress.to_html(index=False, border=0, float_format="{:.0f}".format) if len(progress) else ""
        return f'<div class="tex2jax_ignore mathjax_ignore">{escape(self._title())}{table}</div>'

    def _title(self) -> str:
        runs = self._assignment()
        shared = sum(len(names) > 1 for names in runs.values())
        return (
            f"Study in {self.store.folder.name}/: {counted(len(runs), 'run')}, {shared:,} overlapping, "
            f"in {self._plan.order} order; taxonomy {self.taxonomy.name}"
        )

    @property
    def _plan(self) -> Plan:
        """The study file as it is now: the lead may add categories while others label."""
        if self._path.is_file():
            stat = self._path.stat()
            if (stamp := (stat.st_mtime_ns, stat.st_size)) != self._stamp:
                self._current, self._stamp, self._ordered = read_plan(self._path), stamp, None
        return self._current

    def _assignment(self) -> Assignment:
        plan = self._plan
        if plan.runs is not None:
            return plan.runs
        if self._ordered is None:
            self._ordered = ordered(self.corpus, to_label(self.corpus), plan.order, seed=plan.seed)
        return assigned(plan, list(self._ordered))

    def _statuses(self) -> dict[str, dict[str, str]]:
        """Started, done or skipped, by annotator and run."""
        statuses: dict[str, dict[str, str]] = {}
        with opened(self.store) as ledger:
            for event in ledger.in_force("label"):
                if event.mode != "adjudicated" and event.origin == "human":
                    statuses.setdefault(event.annotator, {})[event.run_id] = "started"
            for event in ledger.in_force("mark"):
                if event.status != "open":
                    statuses.setdefault(event.annotator, {})[event.run_id] = str(event.status)
        return statuses

    def _read(self) -> list[str]:
        """The runs that people have labelled or finished, in the order in which they first came to them."""
        seen = {run for theirs in self._statuses().values() for run, s in theirs.items() if s != "skipped"}
        seen &= run_ids_of(self.corpus)
        with opened(self.store) as ledger:
            events = [e for e in ledger.events.values() if e.run_id in seen and e.origin in (None, "human")]
        return list(dict.fromkeys(event.run_id for event in sorted(events, key=in_time)))

    def _extend(self, categories: Sequence[Category]) -> Taxonomy:
        plan = self._plan
        if new := tuple(category for category in categories if not plan.taxonomy.find(category.name)):
            taxonomy = replace(plan.taxonomy, categories=plan.taxonomy.categories + new)
            write_plan(self._path, replace(plan, taxonomy=taxonomy))
        return self.taxonomy


def modes_of(study: Study, annotator: str, run_ids: Sequence[str]) -> list[str]:
    """Blind or assisted for each run. Unless the plan says, a run that someone else also has is blind."""
    plan = study._plan
    if plan.mode:
        return [plan.mode] * len(run_ids)
    assignment = study._assignment() if plan.annotators else {}
    modes = []
    with opened(study.store) as ledger:
        for run_id in run_ids:
            labels = [e for e in ledger.of_run(run_id) if e.origin == "human" and e.mode != "adjudicated"]
            others = {*assignment.get(run_id, ()), *(label.annotator for label in labels)} - {annotator}
            # Someone who has seen the suggestions cannot become blind because a colleague joined in later.
            helped = any(label.annotator == annotator and label.mode == "assisted" for label in labels)
            modes.append("blind" if others and not helped else "assisted")
    return modes


def _same(stored: Plan, wanted: Plan, key: str) -> bool:
    if key == "taxonomy":  # Open coding adds to the stored one.
        have, want = ({category.id for category in plan.taxonomy.categories} for plan in (stored, wanted))
        return stored.taxonomy.name == wanted.taxonomy.name and want <= have
    return getattr(stored, key) == getattr(wanted, key)


def _could_come_from(plan: Plan, pool: Sequence[str]) -> bool:
    runs = plan.runs or {}
    return runs.keys() <= set(pool) and len(runs) == len(pool[: plan.size])
