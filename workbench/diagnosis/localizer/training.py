"""How far labels may move the coefficients."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from workbench.diagnosis.localizer import habits
from workbench.diagnosis.localizer.features import PRIORS
from workbench.diagnosis.localizer.ranker import Example, Floats, fitted
from workbench.diagnosis.localizer.turns import Turns
from workbench.diagnosis.marks import Mistake

# Standard deviations of the prior, in log odds. What labels show of one setting says little about
# another, so most of the freedom is within a setting.
_SHARED, _IN_ONE_SETTING, _HABIT = 0.15, 0.35, 0.3
_TEMPERATURES = np.geomspace(0.25, 8, 41)


def critical_turns(run: Turns, mistakes: Iterable[Mistake]) -> list[int]:
    return [run.position_of[mistake.step] for mistake in mistakes if mistake.critical]


def general(runs: Sequence[Turns], critical: Sequence[Sequence[int]]) -> dict[str, float]:
    """Coefficients fit to ship: from the priors, over features that name no agent, tool or word."""
    return fitted(_examples(runs, critical), PRIORS, _spread)


def adapted(
    runs: Sequence[Turns], critical: Sequence[Sequence[int]], start: Mapping[str, float]
) -> dict[str, float]:
    """Coefficients for one team, who may also learn which of their agents, tools and words to blame."""
    words = habits.vocabulary(runs)
    for run in runs:
        habits.add_features(run, words)
    return fitted(_examples(runs, critical), start, _spread)


def temperature(scores: Sequence[Floats], critical: Sequence[int]) -> float:
    """What to divide scores by, so that their softmax is the chance of being critical."""
    # The prior keeps a handful of labels, all ranked first, from making every suspect a certainty.
    loss = 2 * np.log(_TEMPERATURES) ** 2
    for run_scores, turn in zip(scores, critical, strict=True):
        tempered = run_scores[:, None] / _TEMPERATURES
        loss += np.logaddexp.reduce(tempered) - tempered[turn]
    return float(_TEMPERATURES[loss.argmin()])


def _examples(runs: Sequence[Turns], critical: Sequence[Sequence[int]]) -> list[Example]:
    return [
        Example([turn.features for turn in run.all], turns, run.setting)
        for run, turns in zip(runs, critical, strict=True)
    ]


def _spread(name: str) -> float:
    setting, slash, _ = name.partition("/")
    if habits.is_habit(name):
        return _HABIT
    return _IN_ONE_SETTING if slash and ":" not in setting else _SHARED
