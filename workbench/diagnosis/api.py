"""The public functions that give one result of a :class:`Diagnosis`."""

import pandas as pd
import pyarrow as pa

from workbench.arguments import BehaviorsLike, RulesLike
from workbench.corpus import Corpus
from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT, as_frame
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.diagnosis.priorities import in_order, signs_table
from workbench.intervals import share_interval, task_codes

_SHARES = [f"{group}{end}" for group in ("failed", "passed") for end in ("", "_low", "_high")]
_RATES = pa.schema(
    {"check": TEXT, "family": TEXT, "title": TEXT, "findings": pa.int64(), "runs": pa.int64()}
    | {f"share_{name}": pa.float64() for name in _SHARES}
    | {"difference": pa.float64(), "uses_reference": pa.bool_()}
)


def detect(
    corpus: Corpus,
    *,
    rules: RulesLike | None = None,
    behaviors: BehaviorsLike | None = None,
    use_reference: bool = True,
) -> pd.DataFrame:
    """Run every check on every run, passing runs too. No check reads the run's own verdict.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    rules : Rules, path or list, optional
        Your own policy; see :class:`Rules`. Violations join the findings as ``rule:<name>``.
    behaviors : Behavior, path, folder or list, optional
        Taught behaviours; see :class:`Behavior`. They join the findings, in the family ``behavior``.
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

    Examples
    --------
    >>> findings = wb.detect(corpus, rules="policy.yaml")
    >>> findings[findings["severity"] >= 0.7]
    """
    return Diagnosis(corpus, rules=rules, behaviors=behaviors, use_reference=use_reference).findings


def triage(
    corpus: Corpus,
    *,
    rules: RulesLike | None = None,
    behaviors: BehaviorsLike | None = None,
    use_reference: bool = True,
    findings: pd.DataFrame | None = None,
    predictions: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Order runs by how much they deserve a look. It needs no verdicts and no answer key.

    Failed runs come before passing ones. Among each, and among ungraded runs, the order follows the
    findings, how much was written and changed, and disagreement with other trials of the task.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    rules : Rules, path or list, optional
        Your own policy; see :class:`Rules`. Violations join the findings as ``rule:<name>``.
    behaviors : Behavior, path, folder or list, optional
        Taught behaviours; see :class:`Behavior`. They join the findings, in the family ``behavior``.
    use_reference : bool
        Also compare each run with its answer key, where it has one.
    findings : DataFrame, optional
        Findings to use in place of those of :func:`detect`. ``run_id``, ``step`` and ``check`` are enough.
    predictions : DataFrame, optional
        From :meth:`OutcomeModel.predict`; ``run_id`` and ``p_fail`` are enough. Its chances set the order,
        moved only by what it cannot see: your rules, the answer key and other trials' verdicts.

    Returns
    -------
    DataFrame
        Every run, highest priority first: ``run_id``, ``priority`` (0 to 1; an order, not a chance)
        and ``reason``.
    """
    diagnosis = Diagnosis(
        corpus, rules=rules, behaviors=behaviors, use_reference=use_reference, findings=findings
    )
    if predictions is None:
        return diagnosis.priorities
    return as_frame(in_order(diagnosis.per_run("signs", signs_table), predictions))


def check_rates(
    corpus: Corpus,
    findings: pd.DataFrame | None = None,
    *,
    rules: RulesLike | None = None,
    behaviors: BehaviorsLike | None = None,
    use_reference: bool = True,
    seed: int = 0,
) -> pd.DataFrame:
    """The share of failed runs and of passing runs in which each check finds something.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    rules : Rules, path or list, optional
        Your own policy; see :class:`Rules`. Violations join the findings as ``rule:<name>``.
    behaviors : Behavior, path, folder or list, optional
        Taught behaviours; see :class:`Behavior`. They join the findings, in the family ``behavior``.
    use_reference : bool
        Also compare each run with its answer key, where it has one.
    findings : DataFrame, optional
        Findings to count in place of those of :func:`detect`. ``run_id`` and ``check`` are enough.
    seed : int
        For the resampling.

    Returns
    -------
    DataFrame
        A row per check that found anything, the largest ``difference`` (failed minus passed) first.
        ``share_failed`` and ``share_passed`` have 95% intervals (``_low``, ``_high``) from resampling
        tasks, and are null where the corpus has no such runs. Ungraded runs count only in ``runs``.
    """
    if isinstance(findings, pd.DataFrame) and "step" not in findings:
        findings = findings.assign(step=None)
    findings = Diagnosis(
        corpus, rules=rules, behaviors=behaviors, use_reference=use_reference, findings=findings
    ).findings
    runs = corpus.runs
    tasks = task_codes(runs)
    groups = {
        name: (runs["success"] == verdict).fillna(False).to_numpy(dtype=bool)
        for name, verdict in (("failed", False), ("passed", True))
    }
    rows = []
    for check, found in findings.groupby("check"):
        hit = runs["run_id"].isin(found["run_id"]).to_numpy(dtype=bool)
        row = {name: found[name].iloc[0] for name in ("family", "title", "uses_reference")}
        row |= {"check": check, "findings": len(found), "runs": int(hit.sum())}
        for name, members in groups.items():
            row |= share_interval(hit[members], tasks[members], seed=seed).columns(f"share_{name}")
        rows.append(row | {"difference": row["share_failed"] - row["share_passed"]})
    order = ["difference", "runs", "check"]
    return frame_of(rows, _RATES).sort_values(order, ascending=[False, False, True], ignore_index=True)
