"""Running the checks over a corpus, once."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa

from workbench.corpus import Corpus, Run, derived, require_corpus, run_records
from workbench.corpus.schema import as_frame
from workbench.corpus.tables import table_of
from workbench.diagnosis import checks
from workbench.diagnosis.actions import Action
from workbench.diagnosis.checks.finding import FINDINGS, Finding
from workbench.diagnosis.trace import Trace
from workbench.diagnosis.user_checks import REGISTERED, register_check

if TYPE_CHECKING:
    from workbench.diagnosis.rules import RulesLike

__all__ = ["Diagnosis", "Finding", "detect", "diagnoses", "register_check", "sources_key"]

_Source = Callable[[list[Trace]], Iterable[tuple[Trace, Finding]]]


@dataclass(slots=True)
class Diagnosis:
    """A run with its actions, one per step, and its findings in step order."""

    trace: Trace
    findings: list[Finding]

    @property
    def run(self) -> Run:
        return self.trace.run

    @property
    def actions(self) -> list[Action]:
        return self.trace.actions


def detect(corpus: Corpus, *, rules: "RulesLike | None" = None, use_reference: bool = True) -> pd.DataFrame:
    """Run every check on every run, passing runs too. No check reads the run's own verdict.

    Parameters
    ----------
    rules : Rules, path or list, optional
        Your own policy; see :class:`Rules`. Violations join the findings as ``rule:<name>``.
    use_reference : bool
        Also compare each run with its answer key, where it has one.

    Returns
    -------
    DataFrame
        A row per finding, in order of step within each run: ``run_id``, ``step``, ``check``, ``family``,
        ``severity`` (0 to 1), ``message``, ``evidence`` (other steps that bear on it), ``title``,
        ``subject`` (the tool or program), ``detail``, ``quote`` and ``uses_reference``.

    See Also
    --------
    check_rates, register_check
    """
    sources = _sources(rules, use_reference)
    tables = [batch.table(sources) for batch in _batches(require_corpus(corpus))]
    return as_frame(pa.concat_tables([FINDINGS.empty_table(), *tables]))


def diagnoses(
    corpus: Corpus, *, rules: "RulesLike | None" = None, use_reference: bool = True
) -> Iterator[list[Diagnosis]]:
    """The runs of each batch, diagnosed. A batch holds every trial of its tasks."""
    sources = _sources(rules, use_reference)
    for batch in _batches(require_corpus(corpus)):
        by_run: dict[str, list[Finding]] = {trace.run.run_id: [] for trace in batch.traces}
        for finding in map(Finding, *(column.to_pylist() for column in batch.table(sources).columns)):
            by_run[finding.run_id].append(finding)
        yield [Diagnosis(trace, by_run[trace.run.run_id]) for trace in batch.traces]


def sources_key(rules: "RulesLike | None", use_reference: bool) -> Hashable:
    """A key for what is derived from findings. It changes when the rules or the registered checks do."""
    return tuple(_sources(rules, use_reference))


def _sources(rules: "RulesLike | None", use_reference: bool) -> dict[Hashable, _Source]:
    sources: dict[Hashable, _Source] = {"log": checks.without_key}
    if use_reference:
        sources["key"] = checks.with_key
    if rules is not None:
        # Imported here because pydantic is slow to load.
        from workbench.diagnosis.rules import Rules, broken_rules

        checked = Rules(rules)
        sources[checked] = partial(broken_rules, checked)
    return sources | {
        own: own for own in REGISTERED.values() if use_reference or not own.check.uses_reference
    }


@dataclass
class _Kept:
    """What a corpus remembers of a batch: small enough to keep for ten million steps."""

    tables: dict[Hashable, pa.Table] = field(default_factory=dict)
    actions: list[list[Action]] | None = None


class _Batch:
    """A batch whose steps are read only if something is still to be worked out."""

    def __init__(self, runs: Corpus, kept: _Kept) -> None:
        self._runs = runs
        self._kept = kept

    @cached_property
    def traces(self) -> list[Trace]:
        records = run_records(self._runs)
        if self._kept.actions is not None:
            return list(map(Trace, records, self._kept.actions))
        traces = list(map(Trace, records))
        self._kept.actions = [trace.actions for trace in traces]
        return traces

    def table(self, sources: dict[Hashable, _Source]) -> pa.Table:
        """The findings of these sources, by run, step and falling severity."""
        tables = self._kept.tables
        for key, source in sources.items():
            if key not in tables:
                tables[key] = _table(source(self.traces))
        table = pa.concat_tables(tables[key] for key in sources)
        position = pd.Index(self._runs.runs["run_id"]).get_indexer(table["run_id"].to_pylist())
        order = [("position", "ascending"), ("step", "ascending"), ("severity", "descending")]
        return table.append_column("position", pa.array(position)).sort_by(order).drop_columns("position")


def _table(found: Iterable[tuple[Trace, Finding]]) -> pa.Table:
    findings = []
    for trace, finding in found:
        finding.run_id = trace.run.run_id
        findings.append(finding)
    return table_of(findings, FINDINGS)


def _batches(corpus: Corpus) -> Iterator[_Batch]:
    for number, runs in enumerate(corpus.batches()):
        batch = _Batch(runs, derived(corpus, ("findings", number), _Kept))
        # A corpus of one batch is small, so it keeps its records too.
        yield derived(corpus, "only batch", lambda: batch) if runs is corpus else batch  # noqa: B023
