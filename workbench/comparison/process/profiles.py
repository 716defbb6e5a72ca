"""What agents spend their steps on, and the sequences that go with failure."""

from collections import Counter, defaultdict
from itertools import groupby

import pandas as pd
import pyarrow as pa

from workbench.arguments import require_share
from workbench.comparison.process.paths import ActionPath, Level, paths
from workbench.comparison.process.tally import OUTCOMES, Tally
from workbench.comparison.sides import By, side_names
from workbench.corpus import Corpus, require_corpus
from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT

_PROFILE = pa.schema(
    {"side": TEXT, "action": TEXT, "steps": pa.int64(), "share": pa.float64(), "per_run": pa.float64()}
)
_SEQUENCES = pa.schema(
    {
        "sequence": TEXT,
        "length": pa.int64(),
        "lift": pa.float64(),
        **OUTCOMES,
        "run_id": TEXT,
        "step": pa.int64(),
    }
)
_LONGEST = 4
_FEWEST_TASKS = 3


def action_profile(corpus: Corpus, *, by: By = "model", level: Level = "class") -> pd.DataFrame:
    """How each model, or any other group of runs, divides its actions.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    by : str or list of str
        The run columns whose values are the sides.
    level : {"class", "tool"}
        Name an action by its class (search, read, edit, ...), or by its tool or shell program.

    Returns
    -------
    DataFrame
        ``side``, ``action``, ``steps``, ``share`` of the side's actions, and the mean ``per_run``.
    """
    sides = side_names(require_corpus(corpus).runs, by).fillna("unknown")
    side_of, runs = dict(zip(corpus.runs["run_id"], sides, strict=True)), Counter(sides)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for batch in paths(corpus, level):
        for path in batch:
            counts[side_of[path.run.run_id]].update(path.actions)
    rows = [
        [side, action, steps, steps / counts[side].total(), steps / runs[side]]
        for side in sorted(counts)
        for action, steps in counts[side].most_common()
    ]
    return frame_of(rows, _PROFILE)


def sequences(corpus: Corpus, *, level: Level = "tool", min_share: float = 0.05) -> pd.DataFrame:
    """Frequent sequences of two to four actions, those that most go with failure first.

    An action repeated in a row counts once, as ``name (repeated)``. A sequence is listed if it is in
    three tasks and ``min_share`` of the runs, unless a shorter part of it marks nearly the same runs.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    level : {"class", "tool"}
        Name an action by its class (search, read, edit, ...), or by its tool or shell program.
    min_share : float
        The least share of the runs in which a sequence must occur.

    Returns
    -------
    DataFrame
        ``sequence``, ``length``, ``lift`` (the failure rate of runs that have it over that of all graded
        runs; null without failures), ``runs``, ``tasks``, ``share_failed``, ``share_passed``,
        ``success_rate``, and an example's ``run_id`` and ``step``.
    """
    min_share = require_share("min_share", min_share)
    tally: Tally[tuple[str, ...]] = Tally()
    for batch in paths(corpus, level):
        tally.add((path.run, _sequences_in(path)) for path in batch)
    rows = []
    for sequence, seen in tally.items.items():
        if seen.runs < min_share * tally.all.runs or seen.tasks < min(_FEWEST_TASKS, tally.all.tasks):
            continue
        parts = (sequence[1:], sequence[:-1]) if len(sequence) > 2 else ()
        if any(seen.runs >= 0.8 * tally.items[part].runs for part in parts):
            continue
        overall = 1 - tally.all.success_rate
        lift = (1 - seen.success_rate) / overall if overall else None
        rows.append([" → ".join(sequence), len(sequence), lift, *tally.outcomes(seen), *seen.example])
    order = ["lift", "runs", "sequence"]
    return frame_of(rows, _SEQUENCES).sort_values(order, ascending=[False, False, True], ignore_index=True)


def _sequences_in(path: ActionPath) -> dict[tuple[str, ...], int]:
    """Each sequence, with the step at which it first begins."""
    names, steps = [], []
    for action, group in groupby(zip(path.actions, path.steps, strict=True), key=lambda pair: pair[0]):
        (_, step), *again = group
        names.append(f"{action} (repeated)" if again else action)
        steps.append(step)
    found: dict[tuple[str, ...], int] = {}
    for length in range(2, _LONGEST + 1):
        for start in range(len(names) - length + 1):
            found.setdefault(tuple(names[start : start + length]), steps[start])
    return found
