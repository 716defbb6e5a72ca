"""Scoring suspects against labels, beside what could be had without reading the run."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.arguments import require_whole
from workbench.corpus import Corpus, iter_runs
from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT
from workbench.diagnosis.inputs import labelled_mistakes, ranked_suspects
from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.intervals import mean_interval, share_interval
from workbench.labels.sources import LabelSource, labels_frame
from workbench.localizer.scorer import Example, Features, LinearScorer
from workbench.study.metrics import Case, Scores, by_chance, of_ranking

_SCORES = pa.schema(
    {
        "labels": TEXT,
        "metric": TEXT,
        "method": TEXT,
        **dict.fromkeys(["value", "low", "high"], pa.float64()),
        "n": pa.int64(),
        **dict.fromkeys(["difference", "difference_low", "difference_high"], pa.float64()),
    }
)
_FOLDS = 5
_PLACES = 20


def evaluate(
    corpus: Corpus,
    suspects: pd.DataFrame,
    labels: LabelSource,
    *,
    within: int | Iterable[int] = (1, 3),
    seed: int = 0,
) -> pd.DataFrame:
    """Score suspects against critical labels, beside random, last-step and position-only baselines.

    Every run with a critical label counts, so one with no suspects is a miss. Steps are compared by
    ``turn``. Where annotators differ, any of their critical labels is a hit; an adjudicated label
    overrules them. Do not pass labels that the suspects were fitted on.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    suspects : DataFrame
        ``run_id`` and ``step``, ordered by ``rank`` or ``score`` if it has one. With a ``category``
        column, the top suspect's category is scored too.
    labels : DataFrame, LabelStore, folder, or a list of those
        The labels to score against.
    within : int or several
        The distances, in turns, for the ``within_k`` metrics.
    seed : int
        For the intervals, and the folds in which the position baseline is learned.

    Returns
    -------
    DataFrame
        A row for each of:

        - ``labels``: ``unassisted``, or ``assisted`` for those made with suggestions on screen;
        - ``metric``: ``exact``, ``within_k``, ``top_3``, ``reciprocal_rank``, ``actor``, ``category``,
          and ``ndcg`` (at 5) over runs with several labelled turns;
        - ``method``: ``suspects``, ``random``, ``last_step``, ``position``.

        ``value``, ``low`` and ``high`` are the mean over ``n`` runs with a 95% interval that resamples
        tasks. On a baseline's row, ``difference`` is by how much the suspects beat it, run for run.
    """
    given = within if isinstance(within, Iterable) else [within]
    distances, seed = sorted({require_whole("within", k, 0) for k in given}), require_whole("seed", seed, 0)
    mistakes = labelled_mistakes(corpus, labels_frame(corpus, labels))
    ranked = ranked_suspects(corpus, suspects)
    if not mistakes:
        raise WorkbenchError(
            "No run of this corpus has a critical label. Check that the labels were made for these logs."
        )
    if unranked := sum(not ranked.get(run_id) for run_id in mistakes):
        message = f"{unranked} of {len(mistakes)} labelled runs have no suspects, and count as misses."
        warnings.warn(message, WorkbenchWarning, stacklevel=2)
    groups: dict[str, list[Case]] = {"unassisted": [], "assisted": []}
    for run in iter_runs(corpus.filter(sorted(mistakes))):
        for name, cases in groups.items():
            own = [m for m in mistakes[run.run_id] if m.assisted == (name == "assisted")]
            if any(mistake.critical for mistake in own):
                cases.append(Case(run, own, ranked.get(run.run_id, [])))
    rows = [
        {"labels": name, **row}
        for name, cases in groups.items()
        if cases
        for row in _summaries(cases, _scores(cases, distances, seed), seed)
    ]
    return frame_of(rows, _SCORES)


def _scores(cases: Sequence[Case], distances: Sequence[int], seed: int) -> dict[str, list[Scores]]:
    """Each method's scores on each run. Baselines may name as many turns as the suspects do."""
    depth = max(1, *(len(case.ranking) for case in cases))
    by_position, usual_categories = _learned_baselines(cases, seed)
    methods = {
        "suspects": [of_ranking(case, case.ranking, distances) for case in cases],
        "random": [by_chance(case, depth, distances) for case in cases],
        "last_step": [of_ranking(case, case.candidates[::-1][:depth], distances) for case in cases],
        "position": [of_ranking(c, r[:depth], distances) for c, r in zip(cases, by_position, strict=True)],
    }
    if any(case.suggested_category for case in cases):
        known = {category for case in cases for category in case.categories}
        for number, case in enumerate(cases):
            if case.categories:
                methods["suspects"][number]["category"] = case.suggested_category in case.categories
                methods["random"][number]["category"] = len(case.categories) / len(known)
                methods["position"][number]["category"] = usual_categories[number] in case.categories
    return methods


def _learned_baselines(cases: Sequence[Case], seed: int) -> tuple[list[list[int]], list[str | None]]:
    """For each run, a ranking by position alone and the commonest category, learned on other tasks."""
    tasks = sorted({case.task for case in cases})
    fold_of = dict(zip(tasks, np.random.default_rng(seed).permutation(len(tasks)) % _FOLDS, strict=True))
    places = [_places(case) for case in cases]
    learned = {}
    for fold in set(fold_of.values()):
        others = [number for number, case in enumerate(cases) if fold_of[case.task] != fold]
        examples = [
            Example(
                places[n], critical=[cases[n].candidates.index(turn) for turn in sorted(cases[n].critical)]
            )
            for n in others
        ]
        categories = Counter(category for n in others for category in sorted(cases[n].categories))
        usual = max(categories, key=categories.__getitem__, default=None)
        learned[fold] = LinearScorer({}, scales=(1.0, 1.0)).fit(examples), usual
    rankings = []
    for case, turns in zip(cases, places, strict=True):
        order = np.argsort(-learned[fold_of[case.task]][0].score(Example(turns)).round(9), kind="stable")
        rankings.append([case.candidates[position] for position in order])
    return rankings, [learned[fold_of[case.task]][1] for case in cases]


def _places(case: Case) -> list[Features]:
    count = len(case.candidates)
    return [
        {
            f"from start {min(place, _PLACES)}": 1.0,
            f"from end {min(count - 1 - place, _PLACES)}": 1.0,
            f"fifth {5 * place // count}": 1.0,
            "log place": math.log1p(place),
        }
        for place in range(count)
    ]


def _summaries(
    cases: Sequence[Case], methods: dict[str, list[Scores]], seed: int
) -> Iterator[dict[str, Any]]:
    ours = methods["suspects"]
    for metric in dict.fromkeys(name for scores in ours for name in scores):
        scored = [number for number, scores in enumerate(ours) if metric in scores]
        tasks = [cases[number].task for number in scored]
        reference = np.array([ours[number][metric] for number in scored], dtype=float)
        for method, all_scores in methods.items():
            if metric not in all_scores[scored[0]]:
                continue
            values = np.array([all_scores[number][metric] for number in scored], dtype=float)
            is_share = method != "random" and metric not in ("reciprocal_rank", "ndcg")
            estimate = (share_interval if is_share else mean_interval)(values, tasks, seed=seed)
            row = {"metric": metric, "method": method, "n": len(scored), **estimate._asdict()}
            if method != "suspects":
                row |= mean_interval(reference - values, tasks, seed=seed).columns("difference")
            yield row
