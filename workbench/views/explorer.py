"""The main screen: why runs failed, an atlas of what agents do, and each run with its labels."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any

import pandas as pd
import traitlets

from workbench.arguments import BehaviorsLike, RulesLike
from workbench.comparison.comparing import compare_sides, natural_sides, patterns_for
from workbench.corpus import Corpus
from workbench.corpus.corpus import run_index
from workbench.corpus.gc_tuning import fewer_collections
from workbench.diagnosis.causes import Attribution
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.diagnosis.explanation import Explanation, attribution_of
from workbench.diagnosis.inputs import read_behaviors
from workbench.diagnosis.localizing import Localizer
from workbench.errors import WorkbenchError
from workbench.labels import LabelStore, load_taxonomy
from workbench.labels.events import DECISIONS
from workbench.labels.store import as_store, lock_history
from workbench.meaning.answers import saved_behaviors
from workbench.patterns import Patterns
from workbench.patterns.patterns import PatternsLike
from workbench.phrasing import counted
from workbench.views.advice import Advice
from workbench.views.atlas_pages import AtlasPages, colour_column
from workbench.views.category_counts import category_counts, critical_categories
from workbench.views.cause_pages import CausePages
from workbench.views.cause_tree import Node
from workbench.views.labelling import Labelling, revision_of
from workbench.views.panel import Answers, Panel, Position, Screen
from workbench.views.rows import Row
from workbench.views.run_pages import RunPages
from workbench.views.run_queue import RunQueue
from workbench.views.run_selection import OF_THE_TREE, RunSelection
from workbench.views.step_search import search_kinds
from workbench.views.teach_pages import TeachPages, by_name

if TYPE_CHECKING:
    from workbench.meaning.behavior import Behavior


@fewer_collections()
def explore(
    corpus: Corpus,
    labels: str | os.PathLike[str] | LabelStore = "labels/",
    *,
    annotator: str | None = None,
    findings: pd.DataFrame | None = None,
    suspects: pd.DataFrame | None = None,
    patterns: PatternsLike | None = None,
    causes: Explanation | None = None,
    localizer: Localizer | None = None,
    rules: RulesLike | None = None,
    behaviors: BehaviorsLike | None = None,
    use_reference: bool = True,
    taxonomy: str | os.PathLike[str] = "agentrx",
) -> "Explorer":
    """Show why the runs of a corpus failed, an atlas of their steps, and each run, ready to label.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    labels : path or LabelStore
        Where labels are kept. The folder is made at the first label.
    annotator : str, optional
        Who is labelling. If not given, the name is asked for at the first label.
    findings, suspects, patterns : optional
        Results of ``detect``, ``localize`` and ``find_patterns``. Those not given are computed, and
        patterns of other runs are applied to these.
    causes : Explanation, optional
        From :meth:`Judge.explain` or :func:`explain`, to show in place of those computed here.
    localizer : Localizer, optional
        Ranks the suspects. A calibrated one also gives their chances and an 80% range.
    rules, use_reference
        As in :func:`workbench.explain`.
    behaviors : Behavior, path, folder or list, optional
        Taught behaviours to count, besides those that were saved with the labels.
    taxonomy : str or path
        The categories: "agentrx", "mast", "trail" or a file of your own.

    Returns
    -------
    Explorer
        The widget. What it shows and selects can be read and set from Python.

    Examples
    --------
    >>> explorer = wb.explore(wb.load("logs/"))
    >>> explorer.causes.table
    >>> explorer.selected.runs
    """
    diagnosis = Diagnosis(
        corpus,
        rules=rules,
        use_reference=use_reference,
        findings=findings,
        suspects=suspects,
        localizer=localizer,
    )
    labelling = Labelling(corpus, as_store(labels), annotator=annotator, taxonomy=load_taxonomy(taxonomy))
    if taught := by_name([*saved_behaviors(labelling.store).values(), *read_behaviors(behaviors)]):
        diagnosis = diagnosis.with_behaviors(list(taught.values()))
    attribution = attribution_of(causes, corpus)
    diagnosis.read_steps_once()
    # Mining is slow, and the first screen needs it only for runs that no cause explains.
    find_patterns = cache(partial(patterns_for, diagnosis, patterns))
    if patterns is not None:
        find_patterns()  # Unusable ones are refused now.
    return Explorer(diagnosis, find_patterns, labelling, attribution)


class _ExplorerPanel(Panel):
    _tab = traitlets.Unicode("causes").tag(sync=True)
    _correcting = traitlets.Bool().tag(sync=True)


class Explorer(Screen, Position):
    """What :func:`explore` returns.

    Attributes
    ----------
    run_id, step
        The open run and its current step. Both can be set, observed and linked.
    findings, suspects : DataFrame
    labels : LabelStore
    """

    def __init__(
        self,
        diagnosis: Diagnosis,
        find_patterns: Callable[[], Patterns],
        labelling: Labelling,
        attribution: Attribution | None = None,
    ) -> None:
        self._attribution = attribution
        corpus, advice = diagnosis.corpus, Advice(diagnosis)
        self.findings, self.suspects = advice.findings, advice.suspects
        self._find_patterns = find_patterns
        self.labels = labelling.store
        self._corpus, self._diagnosis, self._advice = corpus, diagnosis, advice
        self._order = _reading_order(corpus, diagnosis.priorities)
        by = natural_sides(corpus.runs)
        self._comparison = None if by is None else compare_sides(diagnosis, by, attribution=attribution)
        self._revision: tuple[int, int] | None = None
        self._deciding: pd.DataFrame | None = None
        self._pages: CausePages | None = None
        self._in_words = lru_cache(maxsize=1)(repr)  # Showing a widget asks for its text twice.
        self._chosen_in_python: list[str] = []
        self._queue = RunQueue(corpus, advice, labelling.progress)
        self._selection = RunSelection(self._queue, self._order)
        teaching = TeachPages(
            corpus,
            self.labels,
            in_use=lambda: self._diagnosis.behaviors,
            selected_steps=self._selection.steps,
            saved=self._count_behavior,
        )
        self._selection.kinds |= {
            "behavior": lambda taught: teaching.steps_with(taught["name"]),
            "python": lambda _: pd.DataFrame({"run_id": self._chosen_in_python}),
            **search_kinds(corpus),
            "cause": self._runs_of_row,
            "pattern": self._runs_of_pattern,
            **dict.fromkeys(("period", "shown"), lambda key: self._cause_pages().history.runs_of(key)),
        }
        self._atlas = AtlasPages(
            corpus,
            self._queue,
            self._selection,
            lambda name: colour_column(name, self.causes, self.patterns),
            lambda: self._desk._announce("atlas"),
        )

        def of_causes(request: str, **arguments: Any) -> Any:
            return self._cause_pages().answers()[request](**arguments)

        answers: Answers = {
            **{request: partial(of_causes, request) for request in self._cause_pages().answers()},
            "causes": lambda: self._cause_pages().within(self._selection.scope).causes(),
            **self._atlas.answers(),
            "history": lambda: self._cause_pages().history.history(),
            "save_regression_set": lambda **cause: self._cause_pages().history.save_regression_set(
                self.labels.folder / "regression-sets", **cause
            ),
            "categories": lambda: category_counts(
                corpus.runs, critical_categories(self.labels.frame(corpus), labelling.taxonomy)
            ),
            **self._queue.answers(),
            "matches": self._queue.matches,
            **RunPages(
                corpus, lambda _: self._advice, cause_of=lambda id: self._cause_pages().cause(id)
            ).answers(),
            **labelling.answers(),
            **teaching.answers(),
        }
        self._desk = desk = _ExplorerPanel("explorer", answers)
        super().__init__(desk, desk)
        labelling.changed = lambda: desk._announce("labels")
        self._select()
        desk.observe(self._select, "_filters")
        desk.observe(self._follow_labels, "_tab")
        self._track(desk, self._show_run)

    @cached_property
    def patterns(self) -> Patterns:
        """The patterns that were given, or else the result of :func:`workbench.find_patterns`."""
        return self._find_patterns()

    @property
    def causes(self) -> Explanation:
        """What the Causes tab shows: the result of :func:`workbench.explain`, with the labels so far."""
        return self._cause_pages().why

    @property
    def cause(self) -> str | tuple[str, str | None] | None:
        """The chosen row of the Causes tab: a source, a cause, a pair of cause and detail, or None."""
        return next((node.choice for node in self._chosen_nodes()), None)

    @cause.setter
    def cause(self, choice: str | tuple[str, str | None] | None) -> None:
        nodes = [node for node, _ in self._cause_pages().nodes if node.choice is not None]
        found = [node for node in nodes if node.choice == choice][:1]
        if choice is not None and not found:
            known = ", ".join(node.choice for node in nodes if isinstance(node.choice, str))
            remedy = f"They have: {known}; a detail is given as (cause, detail)." if known else "None failed."
            raise WorkbenchError(f"These runs have no cause {choice!r}. {remedy}")
        self._choose([{"kind": "cause", "value": node.key, "label": node.name} for node in found])

    @property
    def selected(self) -> Corpus:
        """The runs that pass the filters, in the order listed.

        Set it to a corpus or to anything that ``corpus.filter`` takes; None clears the filters.
        """
        return self._corpus.filter(self._queue.run_ids)

    @selected.setter
    def selected(self, which: Any) -> None:
        if which is None:
            self._desk._filters = []
            return
        chosen = self._corpus.filter(which.runs["run_id"] if isinstance(which, Corpus) else which)
        self._chosen_in_python = chosen.runs["run_id"].tolist()
        label = which if isinstance(which, str) else f"{counted(len(chosen), 'run')} from Python"
        self._desk._filters = [{"kind": "python", "value": None, "label": label}]
        self._select()

    @property
    def pattern(self) -> str | None:
        """The chosen pattern, from ``patterns.table["pattern"]``, or None."""
        from_python = [each["value"] for each in self._desk._filters if each["kind"] == "pattern"]
        return next(iter(from_python or [node.pattern for node in self._chosen_nodes()]), None)

    @pattern.setter
    def pattern(self, pattern: str | None) -> None:
        names = dict(zip(self.patterns.table["pattern"], self.patterns.table["name"], strict=True))
        if pattern is not None and pattern not in names:
            raise WorkbenchError(f"There is no pattern {pattern!r}. They are: {', '.join(names)}.")
        self._choose([{"kind": "pattern", "value": pattern, "label": names[pattern]}] if pattern else [])

    @property
    def color(self) -> str | None:
        """What colours the atlas: a column of ``corpus.runs``, "cause" or "pattern"; None for the default."""
        return self._atlas.colour

    @color.setter
    def color(self, column: str | None) -> None:
        if column not in (None, "cause", "pattern") and column not in self._corpus.runs:
            raise WorkbenchError(f"There is no column {column!r}. They are: {', '.join(self._corpus.runs)}.")
        self._atlas.colour = column
        self._desk._announce("atlas")

    @property
    def atlas(self) -> pd.DataFrame:
        """The atlas as it is now drawn, in the columns of :func:`workbench.embed`."""
        return self._atlas.frame()

    @property
    def coordinates(self) -> pd.DataFrame:
        """The runs that did not pass, as ``patterns.coordinates()`` places them: run_id, x, y, pattern."""
        return self.patterns.coordinates()

    def close(self) -> None:
        if atlas := getattr(self, "_atlas", None):
            atlas.close()
        super().close()

    def __repr__(self) -> str:
        return f"{self._corpus!r}\n\n{self._in_words(self.causes)}"

    def _cause_pages(self) -> CausePages:
        """Made again whenever the deciding labels differ from those that it was made with."""
        # The label panel reports a folder that cannot be read.
        with suppress(WorkbenchError), lock_history(self.labels):
            if self._revision != (revision := revision_of(self.labels)):
                labels = self.labels.frame(self._corpus)
                deciding = labels[labels["kind"].isin(DECISIONS)].reset_index(drop=True)
                self._revision = revision
                if not deciding.equals(self._deciding):
                    self._deciding, self._pages = deciding, None
        if self._pages is None:
            why = Explanation(self._diagnosis, self._deciding, self._find_patterns, self._attribution)
            self._pages = CausePages(why, self._find_patterns, self._advice, self._order, self._comparison)
        return self._pages

    def _count_behavior(self, behavior: "Behavior") -> None:
        """Diagnose again with a behaviour that has just been saved. The order of the runs stays."""
        taught = by_name([*self._diagnosis.behaviors, behavior])
        diagnosis = self._diagnosis.with_behaviors(list(taught.values()))
        diagnosis.read_steps_once()
        self._advice = self._queue.advice = advice = Advice(diagnosis)
        self.findings, self.suspects = advice.findings, advice.suspects
        self._diagnosis, self._pages = diagnosis, None
        self._select()
        self._desk._announce("labels")

    def _chosen_nodes(self) -> list[Node]:
        keys = [each["value"] for each in self._desk._filters if each["kind"] == "cause"]
        nodes = self._cause_pages().within(self._selection.scope).nodes
        return [node for node, _ in nodes if node.key in keys]

    def _choose(self, chosen: list[Row]) -> None:
        kept = [each for each in self._desk._filters if each["kind"] not in OF_THE_TREE]
        self._desk._filters = [*kept, *chosen]

    def _show_run(self, run_id: str) -> int | None:
        step = self._queue.opening_step(run_id)
        self._desk._tab = "runs"
        return step

    def _follow_labels(self, tab: traitlets.Bunch) -> None:
        """The list holds still while its runs are labelled, and catches up when the tree is shown again."""
        if "causes" in (tab.old, tab.new) and self._listed_by is not self._cause_pages():
            self._select()

    def _select(self, _change: object = None) -> None:
        queue, desk = self._queue, self._desk
        self._listed_by = self._cause_pages()
        self._selection.apply(desk._filters, self._listed_by.opening_steps)
        # Lifting the last filter leaves the open run in place.
        if desk._filters or desk._cursor["run_id"] is None:
            wanted = desk._filters[-1].get("at") if desk._filters else None
            desk._cursor = wanted if wanted and queue.position(wanted["run_id"]) >= 0 else queue.first()
        desk._announce("runs")

    def _runs_of_row(self, key: str) -> pd.DataFrame:
        """Labels may have taken the last run from it."""
        run_sets = self._listed_by.within(self._selection.scope).run_sets
        return run_sets.get(key, pd.DataFrame(columns=["run_id"]))

    def _runs_of_pattern(self, pattern: str) -> pd.DataFrame:
        matches, members = self.patterns.matches, self.patterns.members
        return matches[(matches["pattern"] == pattern) & matches["run_id"].isin(members["run_id"])]


def _reading_order(corpus: Corpus, priorities: pd.DataFrame) -> list[str]:
    """Failed runs, then ungraded, then passing; by priority within each."""
    runs = corpus.runs[["run_id", "success"]].merge(
        priorities[["run_id", "priority"]], on="run_id", how="left"
    )
    runs["success"] = runs["success"].astype(float).fillna(0.5)
    rows = runs.sort_values(["success", "priority"], ascending=[True, False], kind="stable").index
    return run_index(corpus)[rows].tolist()
