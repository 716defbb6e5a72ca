"""A model or a check as one more annotator: its error rates, and the rate that it reports, corrected."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from workbench.corpus import Corpus
from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT
from workbench.diagnosis.inputs import Row, ranked_suspects, rows_by_run
from workbench.errors import WorkbenchError
from workbench.intervals import UNMEASURED, Estimate, share_interval
from workbench.study.coefficients import Numbers, resampled
from workbench.study.decisions import Agreed, Decision, Ratings, agreed_on

ANY_FAILURE = "any failure"
_RATES = ("tpr", "tnr", "prevalence")
_JUDGES = pa.schema(
    {"judge": TEXT, "category": TEXT}
    | {name: pa.int64() for name in ("positives", "negatives", "judged")}
    | {"reported": pa.float64()}
    | {f"{rate}{end}": pa.float64() for rate in _RATES for end in ("", "_low", "_high")}
)


def as_labels(corpus: Corpus, name: str, output: pd.DataFrame) -> pd.DataFrame:
    """Labels from a judge's labels, a localizer's suspects, or the findings of checks."""
    if not isinstance(output, pd.DataFrame) or not {"run_id", "step"} <= set(output.columns):
        raise WorkbenchError(f"The judge {name!r} must be a frame of labels, suspects or findings.")
    is_findings = {"check", "severity"} <= set(output.columns)
    if is_findings or "rank" in output or "score" in output or "kind" not in output:
        verdicts = top_verdicts(corpus, as_suspects(output) if is_findings else output)
        if is_findings:
            # A check has looked at every run, so one with no finding is one that it calls clean.
            verdicts = {run_id: {"kind": "clean"} for run_id in corpus.runs["run_id"].tolist()} | verdicts
        rows = [verdict | {"run_id": run_id} for run_id, verdict in verdicts.items()]
        output = pd.DataFrame(rows, columns=["run_id", "step", "kind", "category", "taxonomy"])
    return output.dropna(subset="kind").assign(annotator=str(name), origin="model", mode=None)


def top_verdicts(corpus: Corpus, suspects: pd.DataFrame) -> dict[str, Row]:
    """Each run's first suspect, or its row of the kind clean or unsure. A row with neither is an error's."""
    ranked, verdicts = ranked_suspects(corpus, suspects), {}
    for run_id, rows in rows_by_run(corpus, suspects, "suspects").items():
        if steps := ranked.get(run_id):
            verdicts[run_id] = steps[0] | {"kind": "critical"}
        elif stepless := [row for row in rows if row.get("kind") in ("clean", "unsure")]:
            verdicts[run_id] = stepless[0]
    return verdicts


def as_suspects(findings: pd.DataFrame) -> pd.DataFrame:
    """The gravest finding ranks first, then the earliest. A severity of 0 marks what went well."""
    faults = findings.loc[findings["severity"] > 0, ["run_id", "step", "severity"]]
    return faults.sort_values("step", kind="stable").rename(columns={"severity": "score"})


def judge_rates(ratings: Mapping[str, Ratings], tasks: Mapping[str, int], *, seed: int) -> pd.DataFrame:
    """A row per judge for failing at all, and one per category that both it and people use."""
    judged: dict[str, list[Decision]] = {}
    truth: dict[str, Agreed] = {}
    for run_id, run in ratings.items():
        for decision in run.rated:
            if decision.origin == "model":
                judged.setdefault(decision.annotator, []).append(decision)
        if (agreed := agreed_on(run)) and agreed.origin != "model" and agreed.kind != "unsure":
            truth[run_id] = agreed
    in_use = {agreed.category for agreed in truth.values()}
    rows = []
    for judge, decisions in sorted(judged.items()):
        for category in [None, *sorted({d.category for d in decisions if d.category} & in_use)]:
            said = [_is_positive(d, category) for d in decisions]
            actual = [_is_positive(truth.get(d.run_id), category) for d in decisions]
            rates = _rates(said, actual, [tasks[d.run_id] for d in decisions], seed)
            rows.append({"judge": judge, "category": category or ANY_FAILURE, **rates})
    return frame_of(rows, _JUDGES)


def _is_positive(decision: Decision | Agreed | None, category: str | None) -> bool | None:
    if decision is None:
        return None
    if category is None or decision.kind == "clean":
        return decision.kind == "critical"
    return None if decision.category is None else decision.category == category


def _rates(
    said: Sequence[bool | None], actual: Sequence[bool | None], tasks: Sequence[int], seed: int
) -> dict[str, Any]:
    answered = np.array([value is not None for value in said])
    flagged = np.array([value is True for value in said])
    positive = answered & np.array([value is True for value in actual])
    negative = answered & np.array([value is False for value in actual])
    task = np.array(tasks)
    tpr = share_interval(flagged[positive], task[positive], seed=seed)
    tnr = share_interval(~flagged[negative], task[negative], seed=seed)
    prevalence = UNMEASURED
    if tpr.value + tnr.value > 1:
        counts = [flagged, answered, flagged & positive, positive, ~flagged & negative, negative]
        drawn = resampled(_rogan_gladen, sparse.csr_array(np.column_stack(counts) * 1.0), tasks, seed=seed)
        prevalence = _widened(drawn, flagged.sum() / answered.sum(), tpr, tnr)
    row = {"positives": positive.sum(), "negatives": negative.sum(), "judged": answered.sum()}
    row["reported"] = flagged.sum() / answered.sum()
    for name, estimate in zip(_RATES, (tpr, tnr, prevalence), strict=True):
        row |= estimate.columns(name)
    return row


def _rogan_gladen(sums: Numbers) -> Numbers:
    reported, tpr, tnr = (sums[:, 0::2] / sums[:, 1::2]).T
    return _true_rate(reported, tpr, tnr)


def _true_rate(reported: Any, tpr: Any, tnr: Any) -> Numbers:
    """NaN for a judge that is no better than a coin, from whose rate nothing follows."""
    skill = np.where(tpr + tnr > 1, tpr + tnr - 1, np.nan)
    return np.clip((reported + tnr - 1) / skill, 0, 1)


def _widened(drawn: Estimate, reported: float, tpr: Estimate, tnr: Estimate) -> Estimate:
    """A judge that is right on 3 of 3 is right in every resample too, which hides how little is known."""
    low, high = drawn.low, drawn.high
    if tnr.value == 1:
        low = min(low, float(np.nan_to_num(_true_rate(reported, tpr.value, tnr.low), nan=0)))
    if tpr.value == 1:
        high = max(high, float(np.nan_to_num(_true_rate(reported, tpr.low, tnr.value), nan=1)))
    return Estimate(drawn.value, low, high)
