"""The share of runs that show a behaviour, corrected by reading runs that are drawn at random.

A run is audited by asking about its highest-scoring step, and then other flagged steps until one is a yes.
What the audit finds of flagged and of unflagged runs is then applied to the runs that it did not reach.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import betaincinv

from workbench.intervals import Estimate, share_interval, task_codes
from workbench.meaning.classifier import FLAGGED, Flags
from workbench.meaning.vectors import Floats, Rows, StepVectors

_BORROWED = 6
"""A group of runs may lean on this many audits of other groups, whose error rates can differ."""


def audit_outcomes(
    vectors: StepVectors, scores: Floats, answers: pd.DataFrame
) -> tuple[NDArray[np.float64], Rows]:
    """For each run 1, 0, or NaN if it is not audited; and the steps that the audit has still to ask about.

    ``answers`` has ``row``, ``present`` and ``purpose``. A run with a flagged step still open counts 1/2.
    """
    rows, runs = answers["row"].to_numpy(), np.arange(len(vectors.runs))
    is_audited = np.isin(runs, vectors.owners[rows[answers["purpose"] == "audit"]])
    if is_audited.any():
        # A run that is drawn and was already asked about counts too, or the audit would lean to the others.
        order, is_unread = _draw(vectors), np.isin(runs, _unread(vectors, scores, rows))
        is_audited[order[np.cumsum(is_unread[order]) == 0]] = True
    outcomes = np.where(is_audited, np.isin(runs, vectors.owners[rows[answers["present"]]]), np.nan)
    is_open = (scores >= FLAGGED) & (outcomes[vectors.owners] == 0)
    is_open[rows] = False
    outcomes[vectors.owners[is_open]] = 0.5
    return outcomes, np.flatnonzero(is_open)


def audit_questions(vectors: StepVectors, scores: Floats, answers: pd.DataFrame, n: int) -> Rows:
    """The best open step of up to ``n`` runs: those that were begun, and then the next in the draw."""
    unfinished, order = audit_outcomes(vectors, scores, answers)[1], _draw(vectors)
    drawn = order[np.isin(order, _unread(vectors, scores, answers["row"].to_numpy()))][:n]
    rows = np.r_[unfinished, np.flatnonzero(np.isin(vectors.owners, drawn))]
    best = pd.Series(scores[rows], rows).groupby(vectors.owners[rows]).idxmax()
    return best[np.r_[np.unique(vectors.owners[unfinished]), drawn][:n]].to_numpy(np.intp)


def corrected_share(
    runs: pd.DataFrame, flagged: Flags, outcomes: NDArray[np.float64], among: Flags
) -> Estimate:
    """The share ``among`` some runs. Its interval joins that from sampling tasks with that of the audit."""
    values, is_audited = flagged.astype(float), ~np.isnan(outcomes)
    reach = np.zeros(2)
    for alike in (flagged, ~flagged) if is_audited.any() and among.any() else ():
        own, others = outcomes[alike & among & is_audited], outcomes[alike & ~among & is_audited]
        borrowed = min(1, _BORROWED / max(len(others), 1))
        yes, count = own.sum() + borrowed * others.sum(), len(own) + borrowed * len(others)
        # The classifier's own word counts as half an audit.
        values[alike] = share = (yes + (alike is flagged) / 2) / (count + 0.5)
        ends = betaincinv(yes + 0.5, count - yes + 0.5, [0.025, 0.975])
        unread = (alike & among & ~is_audited).sum() / among.sum()
        reach += (unread * np.maximum([share - ends[0], ends[1] - share], 0)) ** 2
    share, low, high = share_interval(np.where(is_audited, outcomes, values)[among], task_codes(runs)[among])
    down, up = np.sqrt(reach + np.square([share - low, high - share]))
    return Estimate(share, float(np.maximum(share - down, 0)), float(np.minimum(share + up, 1)))


def _draw(vectors: StepVectors) -> Rows:
    """The runs in a random order, which owes nothing to the answers."""
    return np.argsort(
        pd.util.hash_array(vectors.runs["run_id"].to_numpy(object), hash_key="audit questions.")
    )


def _unread(vectors: StepVectors, scores: Floats, answered: Rows) -> Rows:
    """The runs that have a step to ask about, and no answer."""
    counts = np.bincount(vectors.owners[scores > 0], minlength=len(vectors.runs))
    counts[vectors.owners[answered]] = 0
    return np.flatnonzero(counts)
