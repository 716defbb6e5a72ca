"""Choosing, from all that was observed in a failed run, the one cause that best explains it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from workbench.corpus import Corpus
from workbench.corpus.schema import TEXT
from workbench.corpus.strata import control_weights
from workbench.detectors.answer_key import expected_changes, expected_steps
from workbench.detectors.observation import (
    NO_STEP,
    TYPES,
    Family,
    Observation,
    ObservationType,
    Observed,
    Tag,
)
from workbench.detectors.registry import observations
from workbench.diagnosis.inputs import Mistake
from workbench.diagnosis.review import TAUGHT_KIND
from workbench.labels.taxonomy import category_name
from workbench.trace.trace import Trace

CANDIDATES = pa.schema(
    {
        "run_id": TEXT,
        "source": TEXT,
        "cause": TEXT,
        "detail": TEXT,
        "step": pa.int64(),
        "evidence": TEXT,
        "basis": TEXT,
        "title": TEXT,
        "advice": TEXT,
        "severity": pa.float64(),
        "uses_reference": pa.bool_(),
    }
)
UNEXPLAINED = ObservationType(
    "unexplained", Family.CUSTOM, "Not explained", 0,
    "Read a few of these runs, and label the step and the cause. Rules or repeated trials explain more.",
    kind="cause", source="unknown",
)  # fmt: skip
MODEL_PREFIX = "model:"
"""Starts the id of a model's cause, so that none is taken for a built-in one."""
UNTESTED_SOURCE = "benchmark"
"""A model does not look for its faults in passing runs: they lie in the grading, which it is not shown."""
_OWN_ADVICE = "State this rule in the prompt with an example, or have the tool refuse the call."
_LABELLED_ADVICE = "Read the notes of these labels for what the runs share."
# A cause that is only likely must be this many times as common in failed runs as in passing ones.
_CLEARLY_COMMONER = 2
_FEWEST_PASSES = 8
_TAUGHT_SEVERITY = 0.01
"""A taught behaviour may be no fault at all, so it explains only the runs that nothing else does."""


class Attribution(NamedTuple):
    """The causes that an ``Explanation`` counts: chosen here, or by a model."""

    chosen: pd.DataFrame
    """A row of ``CANDIDATES`` for each failed run."""
    candidates: pd.DataFrame
    controls: Sequence[str] = ()
    """The passing runs in which a model looked for its causes."""
    notes: Sequence[str] = ()


def candidate_table(batch: list[Observed], *, use_reference: bool) -> pa.Table:
    """Everything that could explain each run, passing runs too: they are the control."""
    traces = [each.trace for each in batch]
    seen = chain(
        *(
            observations(traces, "causes", uses_reference=keyed)
            for keyed in (False, True)[: 1 + use_reference]
        ),
        ((each.trace, finding) for each in batch for finding in explaining_findings(each, use_reference)),
    )
    rows = [
        _row(trace.run.run_id, observation)
        for trace, observation in seen
        if not (use_reference and _key_knows_better(trace, observation))
    ]
    return pa.Table.from_pylist(rows, CANDIDATES)


def explaining_findings(run: Observed, use_reference: bool) -> list[Observation]:
    """The findings that are causes in themselves."""
    found = filter(_may_explain, run.findings)
    return [finding for finding in found if not (use_reference and _is_keys_doing(run.trace, finding))]


def attribute(runs: pd.DataFrame, candidates: pd.DataFrame) -> Attribution:
    return Attribution(choose(runs, candidates), candidates)


def choose(runs: pd.DataFrame, candidates: pd.DataFrame) -> pd.DataFrame:
    """A row for each failed run: its most severe candidate, and of equals the earliest."""
    candidates = candidates[candidates["severity"] > 0]
    failed, passed = (runs.loc[runs["success"].isin([verdict]), "run_id"] for verdict in (False, True))
    weights = control_weights(runs)[pd.Index(runs["run_id"]).get_indexer(pd.Index(candidates["run_id"]))]
    is_first = ~candidates.duplicated(["run_id", "cause", "uses_reference"])
    in_failed, in_passed = (
        ((candidates["run_id"].isin(side) & is_first).astype(float) * weights)
        .groupby([candidates["cause"], candidates["uses_reference"]])
        .transform("sum")
        / max(1, len(side))
        for side in (failed, passed)
    )
    harmless = (in_failed < _CLEARLY_COMMONER * in_passed) & (len(passed) >= _FEWEST_PASSES)
    telling = candidates[(candidates["basis"] == "proven") | ~harmless]
    best = telling.sort_values(["severity", "step"], ascending=[False, True], kind="stable")
    chosen = failed.to_frame().merge(best.drop_duplicates("run_id"), on="run_id", how="left")
    nothing = _row("", UNEXPLAINED.at(NO_STEP, "Nothing in the log explains the failure."), UNEXPLAINED)
    return chosen.fillna(
        {name: cell for name, cell in nothing.items() if name not in ("basis", "step", "detail")}
    )


def apply_labels(corpus: Corpus, chosen: pd.DataFrame, mistakes: Mapping[str, Sequence[Mistake]]) -> None:
    """A label's step replaces the cause's, and its category, if it has one, the cause."""
    for index, run_id in chosen.loc[chosen["run_id"].isin(list(mistakes)), "run_id"].items():
        critical = [each for each in mistakes[run_id] if each.critical]
        votes = Counter((each.step, each.category) for each in critical)
        label = max(reversed(critical), key=lambda each: votes[each.step, each.category])
        cells: dict[str, Any] = {"step": label.step}
        if label.category is not None:
            cells["basis"] = "model" if label.by_model else "labelled"
        if label.category not in (None, chosen.at[index, "cause"]):
            is_users = corpus.steps_of(run_id)["actor"].eq("user").fillna(False).iloc[label.step]
            known = _labelled_type(str(label.category), label.taxonomy, is_users)
            cells = _row(run_id, known.at(label.step, label.note or "Labelled."), known) | cells
            # A user's rule or check has no type of ours, but other runs may have it as their cause.
            for same in chosen.loc[chosen["cause"] == label.category].head(1).itertuples():
                cells |= {"source": same.source, "title": same.title, "advice": same.advice}
        for name, cell in cells.items():
            chosen.at[index, name] = cell


def _labelled_type(category: str, taxonomy: str | None, is_users: bool) -> ObservationType:
    if category == UNEXPLAINED.name:
        return UNEXPLAINED
    name = category_name(category, taxonomy) or category
    title = name[:1].upper() + name[1:]
    own = ObservationType(
        category, Family.CUSTOM, title, 1, _LABELLED_ADVICE, source="user" if is_users else "agent"
    )
    return TYPES.get(("cause", category)) or TYPES.get(("finding", category)) or own


def _may_explain(finding: Observation) -> bool:
    """Most built-in findings are symptoms. What a user wrote a rule or a check for is a fault to them."""
    return finding.severity > 0 and (not finding.is_built_in or Tag.EXPLAINS in finding.type.tags)


def _key_knows_better(trace: Trace, cause: Observation) -> bool:
    """A passing trial only stands in for the key: it may have made changes that nobody needed."""
    return cause.family == Family.CONTRAST and trace.once(expected_changes) is not None


def _is_keys_doing(trace: Trace, finding: Observation) -> bool:
    """A call that the answer key asks for may break a rule, but cannot be why the run failed."""
    return finding.family == Family.RULES and finding.step in trace.once(expected_steps)


def _row(run_id: str, observation: Observation, known: ObservationType | None = None) -> dict[str, Any]:
    known = known or observation.type
    return {
        "run_id": run_id,
        "source": known.source,
        "cause": known.name,
        "detail": ": ".join(filter(None, [observation.subject, observation.detail])) or None,
        "step": None if observation.step == NO_STEP else observation.step,
        "evidence": observation.message,
        "basis": "proven" if observation.proven else "likely",
        "title": known.title,
        "advice": known.advice or _OWN_ADVICE,
        "severity": _TAUGHT_SEVERITY if known.family == TAUGHT_KIND else observation.severity,
        "uses_reference": observation.uses_reference,
    }
