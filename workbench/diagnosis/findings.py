"""Where findings come from, and how they are put in order and handed to the analyses that build on them."""

import json
from collections.abc import Callable, Hashable, Sequence
from copy import copy
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from workbench.corpus import Corpus
from workbench.corpus.analyses import Analysis, run_analyses
from workbench.corpus.schema import TEXT
from workbench.corpus.tables import table_of
from workbench.detectors.custom import REGISTERED, REPLACED
from workbench.detectors.observation import FINDINGS, Observation, Observed
from workbench.detectors.registry import Seen, observations
from workbench.trace.trace import Trace, traces_of

if TYPE_CHECKING:
    from workbench.detectors.policy import Rules
    from workbench.meaning.behavior import Behavior

_Source = Callable[[list[Trace]], Seen]


def sources_of(
    rules: "Rules | None", behaviors: "list[Behavior]", use_reference: bool
) -> tuple[Analysis, ...]:
    """One for each source of findings, so that a new rule does not run the checks again."""
    replaced = sorted(REPLACED)
    names = [" without ".join([name, *replaced]) for name in ("log", "key")[: 1 + use_reference]]
    sources: dict[Hashable, tuple[_Source, str | None]] = {
        name: (partial(_built_in_findings, name.startswith("key"), replaced), name) for name in names
    }
    if rules is not None:
        from workbench.detectors.policy import broken_rules

        is_plain = not any(rule.check or rule.ask for rule in rules)
        text = json.dumps(rules.to_dict()) if is_plain else None
        sources[rules] = (partial(broken_rules, rules), text)
    allowed = (own for own in REGISTERED.values() if use_reference or not own.check.uses_reference)
    sources |= {own: (own, None) for own in allowed}
    analyses = [
        Analysis("findings", key, partial(_findings_table, source), text)
        for key, (source, text) in sources.items()
    ]
    for behavior in behaviors:
        from workbench.meaning.behavior import findings_table, fingerprint

        # A copy, since fitting the behaviour again must not change this diagnosis.
        text = fingerprint(behavior)
        analyses.append(Analysis("findings", text, partial(findings_table, copy(behavior)), text))
    return tuple(analyses)


def merged_findings(corpus: Corpus, sources: Sequence[Analysis]) -> pa.Table:
    order = ("step", "ascending"), ("severity", "descending"), ("check", "ascending")
    return in_run_order(corpus, pa.concat_tables(run_analyses(corpus, *sources)), *order)


def observed_runs(batch: Corpus, findings: pa.Table) -> list[Observed]:
    """Each run of the batch with its rows of ``findings``."""
    findings = findings.filter(pc.is_in(findings["run_id"], _run_ids(batch)))
    runs = {trace.run.run_id: Observed(trace, []) for trace in traces_of(batch)}
    for finding in map(Observation, *(column.to_pylist() for column in findings.columns)):
        runs[finding.run_id].findings.append(finding)
    return list(runs.values())


def in_run_order(corpus: Corpus, table: pa.Table, *then: tuple[str, str]) -> pa.Table:
    """Rows in the order of the corpus, which batches do not keep."""
    table = table.append_column("position", pc.index_in(table["run_id"], _run_ids(corpus)))
    return table.sort_by([("position", "ascending"), *then]).drop_columns("position")


def _run_ids(corpus: Corpus) -> pa.Array:
    return pa.array(corpus.runs["run_id"], TEXT)


def _built_in_findings(uses_reference: bool, replaced: list[str], traces: list[Trace]) -> Seen:
    seen = observations(traces, "findings", uses_reference=uses_reference)
    return ((trace, finding) for trace, finding in seen if finding.check not in replaced)


def _findings_table(source: _Source, batch: Corpus) -> pa.Table:
    findings = []
    for trace, finding in source(traces_of(batch)):
        finding.run_id = trace.run.run_id
        findings.append(finding)
    return table_of(findings, FINDINGS)
