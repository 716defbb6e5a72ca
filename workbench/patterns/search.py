"""The search for patterns: its stages, put together.

- Clues. Every run, passing or not, gets its findings and the other clues that a condition can test. None
  reads the run's own verdict, the grader's output or the task's wording.
- Signatures. Clues are weighted by their rarity, by how much commoner they are in failures than in passes,
  and by their nearness to the critical label or the top three suspects.
- Proposals. Ward clustering builds a tree of the failures' signatures, and every node is distilled into the
  conditions that best pick it out. Each general fault is proposed as well.
- Selection. A local search picks the list of rules under which the failures are likeliest, compared with
  passing runs, less a cost per rule. With under eight passes, the checks' severities stand in for the
  control, and only findings, endings, habits and plainly broken messages or results become patterns.
- Refinement. A rule names the tool, argument or error text that all its runs share. A large difference from
  the key or from passing trials is split by its main tools.
- Refits. A rule about a phrase, word, form or tool is dropped if its stability is under 0.6: among
  thousands of those, some mark the failures by chance.
"""

import json
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.arguments import require_whole
from workbench.corpus import Corpus
from workbench.corpus.gc_tuning import fewer_collections
from workbench.detectors.observation import Family
from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.files import local_path
from workbench.patterns.condition_matrix import FEW_RUNS, ConditionMatrix
from workbench.patterns.discovery import discover
from workbench.patterns.embedders import Embedder, embedder_from
from workbench.patterns.focus import Foci
from workbench.patterns.index import ClueIndex, Keep
from workbench.patterns.novelty import EarlierRuns, are_new
from workbench.patterns.patterns import Patterns, SearchRecord
from workbench.patterns.rules import Condition, Definition, Rule, identifier
from workbench.patterns.signatures import Signatures
from workbench.patterns.storage import read_patterns
from workbench.patterns.wording import found_name_of, short_name_of

_UNKNOWN_IF_NEW = (
    "The file does not show whether every further pattern is new. wb.history on both sets of runs does."
)


class Material(NamedTuple):
    """What a diagnosis gives the search."""

    corpus: Corpus
    findings: pd.DataFrame
    suspects: pd.DataFrame
    critical: Mapping[str, Sequence[int]]
    clues: Callable[[], pa.Table]
    keep: Keep
    use_reference: bool
    has_rules: bool
    find_in: Callable[..., Patterns]
    """Searches another corpus with the same rules."""


@fewer_collections()
def search(
    material: Material,
    *,
    known: Patterns | str | os.PathLike[str] | None,
    granularity: float,
    embedder: str | Embedder,
    seed: int,
) -> Patterns:
    if not isinstance(granularity, Real) or not 0.1 <= granularity <= 10:
        raise WorkbenchError(
            f"granularity must be a number from 0.1 to 10, not {granularity!r}. Try 2 or 0.5."
        )
    embed, (earlier, earlier_runs) = embedder_from(embedder), _known(known)
    seed = require_whole("seed", seed, 0)
    known_rules = [rule for each in earlier for rule in each.rules]
    keep = never_keep if earlier else material.keep
    focus = Foci(material.suspects, material.critical)
    index = ClueIndex(
        material.corpus,
        material.findings,
        focus,
        clues=material.clues,
        keep=keep,
        known=known_rules,
        seed=seed,
    )
    _warn_of_unmatchable(earlier, index, material)
    signatures = Signatures(ConditionMatrix(index), embed)
    explained = index.match(known_rules)[0]

    def as_table() -> pa.Table:
        rules = discover(signatures, explained, granularity=float(granularity), seed=seed)
        return pa.table({"found": [json.dumps(rules)]})

    table = keep("patterns", as_table, seed, float(granularity)) if embedder == "tfidf" else as_table()
    found = {
        _defined(_rule_from(rule), index, taken={each.pattern for each in earlier}): stability
        for rule, stability in json.loads(table["found"][0].as_py())
    }
    definitions = [*earlier, *found]
    new = {each.pattern: False for each in earlier} | are_new(list(found), index, earlier_runs)
    unknown = _UNKNOWN_IF_NEW if known is not None and None in new.values() else None
    origin = SearchRecord(
        signatures,
        stability={each.pattern: stability for each, stability in found.items()},
        new=new,
        earlier=None if index.run_ids else earlier_runs,
        note=" ".join(filter(None, [_note(index, len(definitions)), unknown])) or None,
        seed=seed,
        find_in=partial(material.find_in, granularity=granularity, embedder=embedder, seed=seed),
    )
    return Patterns(definitions, origin)


def never_keep(name: str, compute: Callable[[], pa.Table], *options: object) -> pa.Table:
    return compute()


def _rule_from(cells: list[list[Any]]) -> Rule:
    return tuple(Condition._make(tuple(x) if isinstance(x, list) else x for x in each) for each in cells)


def _known(
    known: Patterns | str | os.PathLike[str] | None,
) -> tuple[list[Definition], ClueIndex | EarlierRuns | None]:
    if isinstance(known, str | os.PathLike):
        return read_patterns(local_path(known))
    if known is not None and not isinstance(known, Patterns):
        raise WorkbenchError(f"known must be Patterns or the path of saved ones, not {type(known).__name__}.")
    return ([], None) if known is None else (known._definitions, known._runs_seen)


def _defined(rule: Rule, index: ClueIndex, *, taken: set[str]) -> Definition:
    checks, pattern = index.checks, identifier(rule)
    # Someone may have edited a saved pattern's rule and kept its id.
    while pattern in taken:
        pattern += "-new"
    keyed = any(checks[each.name].uses_reference for each in rule if each.kind == "finding")
    return Definition(pattern, found_name_of(rule, checks), short_name_of(rule, checks), (rule,), bool(keyed))


def _warn_of_unmatchable(earlier: Sequence[Definition], index: ClueIndex, material: Material) -> None:
    """A pattern that cannot match would otherwise read as a fault that has been fixed."""
    keyed = material.use_reference and index.runs["reference"].notna().any()
    has_trials = (np.bincount(index.tasks)[index.tasks[index.passed]] > 1).any()
    for each in earlier:
        conditions = [c for rule in each.rules for c in rule if c.kind == "finding"]
        needed = {c.type.family for c in conditions if c.type and not c.absent}
        unknown = sorted({c.name for c in conditions if not c.type} - index.checks.keys())
        unknown = [name for name in unknown if not (material.has_rules and name.startswith("rule:"))]
        if each.uses_reference and not keyed:
            cause = "the answer key, which is missing or turned off"
        elif not has_trials and Family.CONTRAST in needed:
            cause = "a passing trial of the same task to compare with, and these runs have none"
        elif unknown:
            cause = f"the check {unknown[0]!r}, which gave no finding. Pass its rules, or register it"
        else:
            continue
        warnings.warn(f"The pattern {each.name!r} needs {cause}.", WorkbenchWarning, stacklevel=6)


def _note(index: ClueIndex, patterns: int) -> str | None:
    passed, failed, runs = int(index.passed.sum()), int(index.failed.sum()), len(index.passed)
    if passed == runs:
        return "Every run passed, so there are no failures to group." if runs else "There are no runs."
    notes = []
    if not passed + failed:
        notes.append(
            "These runs have no verdicts, so the patterns come from the findings and may be harmless."
        )
    elif not failed:
        notes.append(
            "No run is known to have failed, so the patterns come from the findings of ungraded runs."
        )
    elif not passed:
        notes.append("No run passed, so nothing shows whether these patterns occur in passing runs too.")
    elif passed < FEW_RUNS:
        notes.append(f"Only {passed} passed, too few to show which patterns are rare in passing runs.")
    if runs - passed < FEW_RUNS:
        which = "did not pass" if failed == runs - passed else "can be grouped"
        notes.append(f"Only {runs - passed} {which}, too few runs to show much that recurs.")
    elif not patterns:
        notes.append("Nothing recurs clearly. An answer key, repeated trials or rules expose quiet failures.")
    if not np.all(index.fitted):
        notes.append(f"The rules were found on {index.fitted.sum():,} runs and applied to all {runs:,}.")
    return " ".join(notes) or None
