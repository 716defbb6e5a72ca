"""Whether a pattern that a later search found is new, or was there before and only went unnamed."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from workbench.patterns.clues import OPEN_ENDED
from workbench.patterns.index import ClueIndex
from workbench.patterns.rules import Condition, Definition, Rule, conditions_met_by

# Far below the usual 5%, because the search picked each rule from hundreds for being common in these runs.
_LEVEL = 0.005
_MOST_COUNTS = 500


@dataclass(frozen=True)
class EarlierRuns:
    """What a file of patterns keeps of the runs: how many met each of the commonest conditions."""

    runs: int
    counts: Mapping[str, int]
    """By a digest of the condition, so that the file quotes no more of the logs than its patterns do."""

    @classmethod
    def of(cls, index: ClueIndex) -> "EarlierRuns":
        clues = defaultdict(list)
        for number, clue in enumerate(index.vocabulary):
            for condition in conditions_met_by(clue) if clue.kind not in OPEN_ENDED else ():
                clues[_digest(condition)].append(number)
        counts = {digest: len(index.closest(numbers)[0]) for digest, numbers in clues.items()}
        commonest = sorted(counts, key=lambda digest: (-counts[digest], digest))[:_MOST_COUNTS]
        return cls(len(index.run_ids), {digest: counts[digest] for digest in commonest})

    def most_matching(self, rule: Rule) -> int | None:
        """An upper bound on the runs that matched, or None for a rule that only quotes free text."""
        unlisted = min(self.counts.values()) if len(self.counts) >= _MOST_COUNTS else 0
        counted = [each for each in rule if not each.absent and each.kind not in OPEN_ENDED]
        return min((self.counts.get(_digest(each), unlisted) for each in counted), default=None)


def are_new(
    found: Sequence[Definition], index: ClueIndex, earlier: ClueIndex | EarlierRuns | None
) -> dict[str, bool | None]:
    """For each pattern, whether it was clearly rarer in the earlier runs. None where that is not known."""
    return {
        each.pattern: None if earlier is None else _is_new(each.rules[0], index, earlier) for each in found
    }


def _is_new(rule: Rule, index: ClueIndex, earlier: ClueIndex | EarlierRuns) -> bool | None:
    before: int | None
    if isinstance(earlier, ClueIndex):
        before, runs = int(earlier.match([rule])[0].sum()), len(earlier.run_ids)
    else:
        before, runs = earlier.most_matching(rule), earlier.runs
    if before is None or not runs:
        return None
    held = index.match([rule])[0]
    # Trials of one task are one piece of evidence.
    tasks = len(np.unique(index.tasks[held]))
    # The chance that so many of all the matches would fall in the later runs, if the rate were the same.
    chance = scipy.special.betainc(tasks, before * tasks / held.sum() + 1, len(held) / (len(held) + runs))
    return bool(chance < _LEVEL)


def _digest(condition: Condition) -> str:
    return hashlib.sha256(json.dumps(condition[:4]).encode()).hexdigest()[:8]
