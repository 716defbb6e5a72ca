"""The one object that stands for a diagnosis. The public functions and the views are thin over it."""

import gc
import json
from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import copy
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from workbench.arguments import BehaviorsLike, RulesLike
from workbench.corpus import Corpus, derived, require_corpus
from workbench.corpus.analyses import Analysis, batches_with, read_or_compute, release, run_analyses
from workbench.corpus.corpus import memos_of
from workbench.corpus.schema import as_frame
from workbench.corpus.workers import Workers
from workbench.detectors.observation import FINDINGS, Observed
from workbench.diagnosis import causes, inputs, priorities
from workbench.diagnosis.findings import in_run_order, merged_findings, observed_runs, sources_of
from workbench.diagnosis.suspects import KEPT_SUSPECTS, shipped_suspects
from workbench.errors import WorkbenchError
from workbench.labels.sources import LabelSource
from workbench.patterns.clues import clue_table

if TYPE_CHECKING:
    from workbench.detectors.policy import Rules
    from workbench.diagnosis.localizing import Localizer
    from workbench.meaning.behavior import Behavior
    from workbench.patterns.embedders import Embedder
    from workbench.patterns.patterns import Patterns, PatternsLike

PerRun = Callable[[list[Observed]], pa.Table]
"""Makes rows with a ``run_id`` from a batch of runs, which holds every trial of its tasks."""
_CLUES = Analysis("clues", None, clue_table, "clues")


class Diagnosis:
    """What is known of why some runs failed. Each result is worked out when it is first wanted.

    Results that depend only on the runs and the options are remembered by the corpus and kept with its
    store, so a second ``Diagnosis`` of it costs little.

    Parameters
    ----------
    findings, suspects : DataFrame, optional
        A caller's own, which are checked and completed here and nowhere else.
    localizer : Localizer, optional
        Ranks the suspects in place of the shipped one.
    """

    def __init__(
        self,
        corpus: Corpus,
        *,
        rules: RulesLike | None = None,
        behaviors: BehaviorsLike | None = None,
        use_reference: bool = True,
        findings: pd.DataFrame | None = None,
        suspects: pd.DataFrame | None = None,
        localizer: "Localizer | None" = None,
    ) -> None:
        self.corpus = require_corpus(corpus)
        self.rules: Rules | None = inputs.read_rules(rules)
        self.behaviors: list[Behavior] = inputs.read_behaviors(behaviors)
        self.use_reference = bool(use_reference)
        self.localizer = self._fitting(localizer)
        self._find_causes = partial(causes.candidate_table, use_reference=self.use_reference)
        self._sources = sources_of(self.rules, self.behaviors, self.use_reference)
        texts = [each.options for each in self._sources]
        # None where a result depends on a caller's frame or function, and so cannot be kept.
        self._options = json.dumps(texts) if all(texts) and findings is None else None
        self._given_findings = (
            None
            if findings is None
            else inputs.complete_findings(corpus, findings, self._detected, self.use_reference)
        )
        self._given_suspects = None if suspects is None else inputs.complete_suspects(corpus, suspects)

    @cached_property
    def findings(self) -> pd.DataFrame:
        return self._detected() if self._given_findings is None else self._given_findings

    @cached_property
    def suspects(self) -> pd.DataFrame:
        if self._given_suspects is not None:
            return self._given_suspects
        if self.localizer is not None:
            return self.localizer.predict(self.corpus, top=KEPT_SUSPECTS, findings=self._given_findings)
        return as_frame(self.per_run("suspects", shipped_suspects))

    @cached_property
    def priorities(self) -> pd.DataFrame:
        """The frame of :func:`workbench.triage`."""

        def compute() -> pa.Table:
            return priorities.in_order(self.per_run("signs", priorities.signs_table))

        if self._given_findings is not None:
            return as_frame(compute())
        return as_frame(
            derived(self.corpus, ("triage", self._sources), partial(self._kept, "triage", compute))
        )

    @cached_property
    def possible_causes(self) -> pd.DataFrame:
        """All that could explain each run, from which an ``Explanation`` chooses."""
        if self._given_findings is None:
            # The runs that stay unexplained are described by their patterns.
            has_failures = self.corpus.runs["success"].isin([False]).any()
            soon = [self._analysis("suspects", shipped_suspects), _CLUES] if has_failures else []
            run_analyses(self.corpus, self._analysis("causes", self._find_causes), meanwhile=soon)
        return as_frame(self.per_run("causes", self._find_causes))

    def patterns(
        self,
        *,
        labels: "LabelSource | None" = None,
        known: "PatternsLike | None" = None,
        granularity: float = 1.0,
        embedder: "str | Embedder" = "tfidf",
        seed: int = 0,
    ) -> "Patterns":
        """Patterns, with the other options of :func:`workbench.find_patterns`."""
        from workbench.patterns.search import Material, never_keep, search  # Slow to import.

        critical = {} if labels is None else inputs.critical_steps(self.corpus, labels)
        is_shipped = all(own is None for own in (self._given_findings, self._given_suspects, self.localizer))
        is_tfidf = isinstance(embedder, str) and embedder == "tfidf"
        is_repeatable = is_shipped and is_tfidf and not critical and known is None
        # The corpus remembers only its last search, since each holds an index of every run.
        last: dict[Hashable, Patterns] = derived(self.corpus, "patterns", dict) if is_repeatable else {}
        if (key := (self._sources, repr(granularity), repr(seed))) not in last:
            last.clear()
            if is_shipped:
                run_analyses(self.corpus, self._analysis("suspects", shipped_suspects), meanwhile=[_CLUES])
            material = Material(
                self.corpus,
                self.findings,
                self.suspects,
                critical,
                clues=self._clues,
                keep=self._kept if is_shipped and not critical else never_keep,
                use_reference=self.use_reference,
                has_rules=self.rules is not None,
                find_in=partial(_patterns_of, self._arguments),
            )
            last[key] = search(material, known=known, granularity=granularity, embedder=embedder, seed=seed)
        return copy(last[key])

    def with_behaviors(self, behaviors: "list[Behavior]") -> "Diagnosis":
        """The same with these behaviours in place of its own. Their findings join any that were given."""
        options: dict[str, Any] = self._arguments | {"behaviors": behaviors, "localizer": self.localizer}
        if (findings := self._given_findings) is not None:
            names, found = [each.name for each in behaviors], Diagnosis(self.corpus, **options).findings
            findings = pd.concat(
                [findings[~findings["check"].isin(names)], found[found["check"].isin(names)]]
            )
        return Diagnosis(self.corpus, findings=findings, suspects=self._given_suspects, **options)

    def batches(self) -> Iterator[list[Observed]]:
        """The runs with their findings, a batch at a time. A batch holds every trial of its tasks."""
        if self._given_findings is None:
            for batch in batches_with(self.corpus, *self._sources):
                yield observed_runs(batch, merged_findings(batch, self._sources))
        else:
            located = self._given_findings.dropna(subset="step")[FINDINGS.names]
            table = pa.Table.from_pandas(located, FINDINGS, preserve_index=False)
            for batch in self.corpus.batches():
                yield observed_runs(batch, table)

    def per_run(self, name: str, compute: PerRun) -> pa.Table:
        """The rows that ``compute`` makes of every batch, in the order of the runs."""
        if self._given_findings is None:
            return run_analyses(self.corpus, self._analysis(name, compute))[0]
        return in_run_order(self.corpus, pa.concat_tables([compute([]), *map(compute, self.batches())]))

    def read_steps_once(self, workers: Workers | None = None) -> None:
        """Make one pass for all that a screen will ask for, in place of a pass for each."""
        if self._given_findings is None:
            soon = [
                self._analysis("signs", priorities.signs_table),
                self._analysis("causes", self._find_causes),
                _CLUES,
            ]
            first = self._analysis("suspects", shipped_suspects)
            run_analyses(self.corpus, first, meanwhile=soon, workers=workers)

    def fill_store(self, workers: Workers) -> None:
        """Leave with the corpus's store all that the explorer will ask for."""
        for stage in (
            lambda new: new.read_steps_once(workers),
            lambda new: new.priorities,
            Diagnosis.patterns,
        ):
            stage(Diagnosis(self.corpus, **self._arguments))
            memos_of(self.corpus).clear()  # One stage's tables are freed before the next.
            gc.collect()
            pa.default_memory_pool().release_unused()

    @property
    def _arguments(self) -> dict[str, Any]:
        return {"rules": self.rules, "behaviors": self.behaviors, "use_reference": self.use_reference}

    def _fitting(self, localizer: "Localizer | None") -> "Localizer | None":
        """Whatever a localizer was made with, it does not see a key that this diagnosis may not."""
        if localizer is not None and not hasattr(localizer, "predict_range"):
            raise WorkbenchError(f"localizer= takes a wb.Localizer, not {type(localizer).__name__}.")
        if localizer is not None and not self.use_reference:
            localizer = copy(localizer)
            localizer.use_reference = False
        return localizer

    def _detected(self) -> pd.DataFrame:
        table = derived(
            self.corpus, ("detect", self._sources), lambda: merged_findings(self.corpus, self._sources)
        )
        release(self.corpus, *self._sources)
        return as_frame(table)

    def _analysis(self, name: str, compute: PerRun) -> Analysis:
        sources = self._sources
        return Analysis(name, sources, partial(_on_batch, compute, sources), self._options, sources)

    def _kept(self, name: str, compute: Callable[[], pa.Table], *options: object) -> pa.Table:
        """A table about the whole corpus, from its store if it is there."""
        key = self._options and " ".join(map(str, [self._options, *options]))
        return read_or_compute(self.corpus, name, key, compute)

    def _clues(self) -> pa.Table:
        (table,) = run_analyses(self.corpus, _CLUES)
        release(self.corpus, _CLUES)
        return table


def _patterns_of(arguments: dict[str, Any], corpus: Corpus, **options: Any) -> "Patterns":
    return Diagnosis(corpus, **arguments).patterns(**options)


def _on_batch(compute: PerRun, sources: Sequence[Analysis], batch: Corpus) -> pa.Table:
    return compute(observed_runs(batch, merged_findings(batch, sources)))
