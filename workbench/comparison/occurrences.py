"""What each run shows, in one table. Comparisons, the gate, history and regression sets count from it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.comparison.differences import Numbers
from workbench.corpus.schema import TEXT, as_frame
from workbench.detectors.observation import Family
from workbench.diagnosis.explanation import Explanation
from workbench.patterns import Patterns

OCCURRENCES = pa.schema(
    {"run_id": TEXT, "kind": TEXT, "name": TEXT, "title": TEXT, "step": pa.int64(), "evidence": TEXT}
)


class Shown(NamedTuple):
    """One cause, pattern, behaviour, finding or rule, with 1 for each run that shows it and 0 for others."""

    kind: str
    name: str
    title: str
    values: Numbers


def occurrences(
    *, findings: pd.DataFrame | None = None, why: Explanation | None = None, patterns: Patterns | None = None
) -> pd.DataFrame:
    """A row for each thing that a run shows, at the first step that shows it.

    ``kind`` is cause, pattern, behavior, finding or rule, and ``name`` is the id within that kind. A failed
    run has one cause, perhaps ``unexplained``. All else counts in every run that matches, passing runs too.
    """
    parts = [as_frame(OCCURRENCES.empty_table())]
    if why is not None:
        titles = why.causes[["cause", "name"]].drop_duplicates("cause").rename(columns={"name": "title"})
        parts.append(why.runs.merge(titles).rename(columns={"cause": "name"}).assign(kind="cause"))
    if patterns is not None:
        named = patterns.matches.merge(patterns.table[["pattern", "name", "rule"]])
        columns = {"pattern": "name", "name": "title", "rule": "evidence"}
        parts.append(named.rename(columns=columns).assign(kind="pattern"))
    if findings is not None:
        parts.append(_of_findings(findings))
    tables = [pa.Table.from_pandas(part[OCCURRENCES.names], OCCURRENCES, False) for part in parts]
    rows = as_frame(pa.concat_tables(tables).replace_schema_metadata())
    return rows.drop_duplicates(["run_id", "kind", "name"], ignore_index=True)


def shown_by(runs: pd.DataFrame, found: pd.DataFrame) -> Iterator[Shown]:
    """Each thing in a table of :func:`occurrences`, with its values in the order of ``runs``."""
    positions = pd.Index(runs["run_id"]).get_indexer(pd.Index(found["run_id"]))
    found, positions = found[positions >= 0], positions[positions >= 0]
    for rows in found.groupby(["kind", "name"]).indices.values():
        values, first = np.zeros(len(runs)), found.iloc[rows[0]]
        values[positions[rows]] = 1
        yield Shown(first["kind"], first["name"], first["title"], values)


def _of_findings(findings: pd.DataFrame) -> pd.DataFrame:
    is_rule, is_behavior = (findings["family"].isin([family]) for family in (Family.RULES.value, "behavior"))
    return findings.assign(
        kind=np.select([is_rule, is_behavior], ["rule", "behavior"], "finding"),
        name=findings["check"].mask(is_rule, findings["check"].str.removeprefix("rule:")),
        evidence=findings["message"].mask(is_behavior & findings["quote"].notna(), findings["quote"]),
    )[is_rule | is_behavior | (findings["severity"] > 0)]
