"""Where failures begin, what came just before, and how long they stay hidden."""

from bisect import bisect_left
from statistics import median_low
from typing import Any

import pandas as pd
import pyarrow as pa

from workbench.comparison.process.flow import START
from workbench.comparison.process.paths import ActionPath, Level, paths
from workbench.corpus import Corpus, require_corpus
from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT
from workbench.detectors.observation import Family
from workbench.detectors.recovery import unrecovered
from workbench.diagnosis.api import detect
from workbench.diagnosis.inputs import labelled_mistakes, ranked_suspects, rows_by_run
from workbench.diagnosis.localizing import localize
from workbench.labels.sources import LabelSource, labels_frame
from workbench.trace.trace import Trace

_COMPLAINTS = [Family.MISALIGNMENT, Family.DISENGAGEMENT]
_ONSETS = pa.schema(
    {
        "run_id": TEXT,
        "step": pa.int64(),
        "basis": TEXT,
        "position": pa.float64(),
        "last_good": TEXT,
        "first_failing": TEXT,
        "symptom_step": pa.int64(),
        "hidden_steps": pa.int64(),
        "steps_after": pa.int64(),
        "cost_after_usd": pa.float64(),
    }
)
_PAIRS = pa.schema({"last_good": TEXT, "first_failing": TEXT, "runs": pa.int64(), "labelled": pa.int64()})


def onsets(
    corpus: Corpus,
    *,
    labels: "LabelSource | None" = None,
    suspects: pd.DataFrame | None = None,
    level: Level = "tool",
) -> pd.DataFrame:
    """Where each run that did not pass began to fail, and when that showed.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    labels : DataFrame, LabelStore or path, optional
        A run's critical step is its onset (the middle one, if annotators differ).
    suspects : DataFrame, optional
        The top suspect stands in for a label. By default, that of :func:`workbench.localize`.
    level : {"class", "tool"}
        Name an action by its class (search, read, edit, ...), or by its tool or shell program.

    Returns
    -------
    DataFrame
        ``run_id``, ``step``, ``basis`` (``label`` or ``suspect``), ``position`` (0 is the first step, 1
        the last), the ``last_good`` call and ``first_failing`` action, ``symptom_step`` (the first labelled
        symptom, unrecovered error or complaint from the onset on), ``hidden_steps`` between the two (null
        if it never showed), and the ``steps_after`` and ``cost_after_usd`` that followed the onset.
    """
    labels = None if labels is None else labels_frame(corpus, labels)
    failing = require_corpus(corpus).filter(~corpus.runs["success"].fillna(False))
    mistakes = {} if labels is None else labelled_mistakes(corpus, labels)
    marks = {} if labels is None else rows_by_run(corpus, labels, "labels", "kind")
    if suspects is None and not failing.runs["run_id"].isin(mistakes).all():
        suspects = localize(corpus, top=1)
    ranked = {} if suspects is None else ranked_suspects(corpus, suspects)
    findings = detect(corpus)
    complaints = rows_by_run(
        corpus, findings.loc[findings["family"].isin(_COMPLAINTS), ["run_id", "step"]], "findings"
    )
    rows = []
    for batch in paths(failing, level):
        for path in batch:
            run_id = path.run.run_id
            symptoms = [
                row["step"] for row in marks.get(run_id, []) if row.get("kind") == "symptom" and "step" in row
            ]
            symptoms += [row["step"] for row in complaints.get(run_id, [])]
            if run_id in mistakes:
                step = median_low(mistake.step for mistake in mistakes[run_id] if mistake.critical)
                rows.append(_row(path, step, "label", symptoms))
            elif ranked.get(run_id):
                rows.append(_row(path, ranked[run_id][0]["step"], "suspect", symptoms))
    return frame_of(rows, _ONSETS)


def failure_transitions(
    corpus: Corpus,
    *,
    labels: "LabelSource | None" = None,
    suspects: pd.DataFrame | None = None,
    level: Level = "tool",
) -> pd.DataFrame:
    """Last good action against first failing action, counted over :func:`onsets`, commonest first.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    labels, suspects, level
        As in :func:`onsets`.

    Returns
    -------
    DataFrame
        ``last_good``, ``first_failing``, ``runs``, and how many of those onsets are ``labelled``.
    """
    found = onsets(corpus, labels=labels, suspects=suspects, level=level)
    groups = (found["basis"] == "label").groupby([found["last_good"], found["first_failing"]])
    rows = [[*pair, len(labelled), labelled.sum()] for pair, labelled in groups]
    return frame_of(rows, _PAIRS).sort_values("runs", ascending=False, kind="stable", ignore_index=True)


def _row(path: ActionPath, step: int, basis: str, symptoms: list[int]) -> list[Any]:
    steps = path.run.steps
    # A thought fails through the action of its turn; a user's turn has no action.
    place = bisect_left(path.steps, step)
    acts = place < len(path.steps) and steps[path.steps[place]].turn == steps[step].turn
    failing = path.actions[place] if acts else "user" if steps[step].actor == "user" else steps[step].kind
    # Nearly every call in a conversation follows a message, so the last call says more.
    good = next((n for n in reversed(range(place)) if steps[path.steps[n]].kind == "tool"), place - 1)
    errors = [call.result_step for attempts in unrecovered(Trace(path.run)) for call in attempts]
    shown = min((later for later in symptoms + errors if later >= step), default=None)
    costs = [later.cost_usd or 0.0 for later in steps[step + 1 :]]
    return [
        *(path.run.run_id, step, basis, step / max(len(steps) - 1, 1)),
        *(path.actions[good] if place else START, failing),
        *(shown, None if shown is None else shown - step, len(costs)),
        sum(costs) if any(each.cost_usd is not None for each in steps) else None,
    ]
