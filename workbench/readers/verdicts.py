"""From graders' numbers to ``score`` and ``success``."""

from workbench.corpus import Problem
from workbench.errors import WorkbenchError
from workbench.phrasing import counted, listed
from workbench.readers.entries import Entry
from workbench.readers.options import Options

_TOLERANCE = 1e-6


def passes(score: float, options: Options) -> bool:
    threshold = 1 if options.success_threshold is None else options.success_threshold
    return score >= threshold - _TOLERANCE


def settle_scores(entries: list[Entry], options: Options) -> list[Problem]:
    """Choose each run's score and apply the threshold."""
    scorer = options.scorer
    names = sorted({name for entry in entries for name in entry.read.scores})
    if scorer is not None and entries and scorer not in names:
        choice = f"Choose from: {', '.join(names)}." if names else "These logs have no named scores."
        raise WorkbenchError(f"No run has a score named {scorer!r}. {choice}")
    unsettled, partial = [], []
    for entry in entries:
        run, scores = entry.run, entry.read.scores
        if len(scores) > 1:
            run.reference = {"grader": scores, **(run.reference or {})}
        if scorer is not None and scores:
            run.score, run.success = scores.get(scorer), None
        elif run.score is None and scores:
            if len({passes(score, options) for score in scores.values()}) == 1:
                run.score = next(iter(scores.values()))
            elif run.success is None:
                unsettled.append(entry)
        if run.score is not None and (run.success is None or options.success_threshold is not None):
            run.success = passes(run.score, options)
            if options.success_threshold is None and not _is_whole(run.score):
                partial.append(entry)
    problems = []
    if unsettled:
        disputed = sorted({name for entry in unsettled for name in entry.read.scores})
        message = f"Ungraded: {counted(len(unsettled), 'run')} whose scores disagree ({listed(disputed, 5)})."
        problems.append(
            Problem(unsettled[0].origin.source, None, "warning", f"{message} Pick one with scorer=.")
        )
    if partial:
        message = (
            f"Scores other than 0 and 1 in {counted(len(partial), 'run')}. A score of 1 or more passes; "
            "set another mark with success_threshold=."
        )
        problems.append(Problem(partial[0].origin.source, None, "warning", message))
    return problems


def _is_whole(score: float) -> bool:
    return abs(score) <= _TOLERANCE or abs(score - 1) <= _TOLERANCE
