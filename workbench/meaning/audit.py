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
    outcomes = np.full(len(vectors.runs), np.nan)
    outcomes[vectors.owners[answers.loc[answers["purpose"] == "audit", "row"]]] = 0
    has_yes = np.isin(np.arange(len(outcomes)), vectors.owners[answers.loc[answers["present"], "row"]])
    outcomes[has_yes & (outcomes == 0)] = 1
    is_open = (scores >= FLAGGED) & (outcomes[vectors.owners] == 0)
    is_open[answers["row"]] = False
    outcomes[vectors.owners[is_open]] = 0.5
    return outcomes, np.flatnonzero(is_open)


def audit_questions(vectors: StepVectors, scores: Floats, answers: pd.DataFrame) -> Rows:
    """The best open step of each run that is still to audit. The order of runs owes nothing to the scores."""
    outcomes, unfinished = audit_outcomes(vectors, scores, answers)
    rows = np.r_[unfinished, np.flatnonzero(np.isnan(outcomes)[vectors.owners] & (scores > 0))]
    best = pd.Series(scores[rows], rows).groupby(vectors.owners[rows]).idxmax()
    draws = pd.util.hash_array(vectors.runs["run_id"].to_numpy(object), hash_key="audit questions.")
    return best.to_numpy(np.intp)[np.lexsort((draws[best.index], np.isnan(outcomes[best.index])))]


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
