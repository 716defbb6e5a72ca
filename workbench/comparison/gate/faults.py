"""What each run shows. It is worked out without knowing a run's side, so mined patterns favour neither."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from workbench.comparison.differences import Numbers
from workbench.comparison.gate.settings import CRASHED, NO_VERDICT, Settings
from workbench.comparison.occurrences import occurrences, shown_by
from workbench.corpus import Corpus
from workbench.detectors.causes.stops import EMPTY_RUN, HARNESS_CRASH, PROVIDER_ERROR
from workbench.detectors.observation import TYPES, Family
from workbench.diagnosis.causes import UNEXPLAINED
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.diagnosis.explanation import Explanation
from workbench.patterns.patterns import Patterns, definitions_of, with_marks
from workbench.patterns.storage import read_patterns

COMPLETENESS = "completeness"
_CRASHES = [each.name for each in (EMPTY_RUN, HARNESS_CRASH, PROVIDER_ERROR)]
_GRADE_THEM = "Check that the grader ran. Where verdicts are in a table, add them with ingest --outcomes."


class Fault(NamedTuple):
    """Something that should not get commoner, with 1, 0 or NaN (cannot tell) for each run."""

    kind: str
    name: str
    title: str
    values: Numbers
    advice: str = ""
    based_on: str = ""
    """The name of the check or rule that this pattern or cause was formed on, whose settings it shares."""
    is_own: bool = False
    """The user wrote, taught or saved it."""
    is_unsafe: bool = False


class FaultTable(NamedTuple):
    """``found`` is a table of occurrences, from which examples are taken."""

    runs: pd.DataFrame
    faults: list[Fault]
    found: pd.DataFrame


def gather(corpus: Corpus, settings: Settings, *, use_reference: bool = True) -> FaultTable:
    diagnosis = Diagnosis(
        corpus, rules=settings.rules, behaviors=settings.behaviors, use_reference=use_reference
    )
    diagnosis.read_steps_once()
    patterns = diagnosis.patterns(known=settings.patterns)
    why = Explanation(diagnosis, None, patterns)
    patterns = with_marks(patterns)
    saved = {each.pattern for each in read_patterns(settings.patterns)[0]} if settings.patterns else set()
    found = occurrences(findings=diagnosis.findings, why=why, patterns=patterns)
    runs, candidates = corpus.runs, diagnosis.possible_causes
    ungraded = runs["success"].isna().to_numpy(bool)
    crashes = candidates[candidates["cause"].isin(_CRASHES) & (candidates["severity"] > 0)]
    crashed = (runs["run_id"].isin(crashes["run_id"]) | (runs["n_steps"] == 0)).to_numpy(float)
    faults = [
        Fault(COMPLETENESS, NO_VERDICT, "Runs with no verdict", ungraded.astype(float), _GRADE_THEM),
        Fault(COMPLETENESS, CRASHED, "Runs that crashed or have no steps", crashed, HARNESS_CRASH.advice),
        *_faults(runs, found, why, patterns, saved),
    ]
    crashes = crashes.assign(kind=COMPLETENESS, name=CRASHED)[found.columns].drop_duplicates("run_id")
    return FaultTable(runs, faults, pd.concat([found, crashes], ignore_index=True))


def _faults(
    runs: pd.DataFrame, found: pd.DataFrame, why: Explanation, patterns: Patterns, saved: set[str]
) -> Iterator[Fault]:
    graded = np.where(runs["success"].isna(), np.nan, 1)
    advice = dict(zip(why.causes["cause"], why.causes["advice"], strict=True))
    firsts = {each.pattern: each.rules[0][0] for each in definitions_of(patterns)}
    for kind, name, title, values in shown_by(runs, found):
        if kind == "cause":
            if name != UNEXPLAINED.name:
                yield Fault(kind, name, title, values * graded, advice[name], name.removeprefix("rule:"))
            continue
        first = firsts[name] if kind == "pattern" else None
        check = name if first is None else first.name if first.kind == "finding" else ""
        known = TYPES.get(("finding", check)) if first is None else first.type
        is_own = kind in ("rule", "behavior") or name in saved
        # "Unlike the passing trials" would measure one side against the other a second time.
        family, tip = (known.family, known.advice) if known else (None, "")
        if is_own or family != Family.CONTRAST:
            based_on = check.removeprefix("rule:")
            yield Fault(kind, name, title, values, tip, based_on, is_own, family == Family.SAFETY)
