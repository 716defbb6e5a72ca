"""Single conditions that mark failed runs, whether or not the search chose them as patterns."""

import numpy as np

from workbench.patterns.condition_matrix import ConditionMatrix
from workbench.patterns.rules import Definition, identifier
from workbench.patterns.wording import found_name_of, short_name_of

_FEWEST_TASKS = 8
_LIFT = 7
_MOST = 30


def failure_marks(matrix: ConditionMatrix) -> list[Definition]:
    """What recurs across the failures of many tasks, and is rare in passing runs.

    The search explains each failure once, so it passes over a new tool, phrase or error in runs that show
    something else too. A comparison should not.
    """
    index, met = matrix.index, (matrix.closeness > 0).tocsc()
    in_failures = met[matrix.failures].sum(axis=0) / max(1, len(matrix.failures))
    in_passes = met[matrix.passes].T @ index.weights[matrix.passes] / max(1, len(matrix.passes))
    telling = np.flatnonzero((in_failures > _LIFT * in_passes) & bool(len(matrix.passes)))
    marks: dict[bytes, Definition] = {}
    for column in sorted(telling, key=lambda c: (in_passes[c], -in_failures[c], matrix.priors[c].cost)):
        rule, rows = (matrix.conditions[column],), np.sort(met[:, [column]].indices)
        is_whole_check = rule[0].kind == "finding" and not rule[0].depth
        if len(marks) < _MOST and not is_whole_check and len(np.unique(index.tasks[rows])) >= _FEWEST_TASKS:
            names = found_name_of(rule, index.checks), short_name_of(rule, index.checks)
            marks.setdefault(rows.tobytes(), Definition(identifier(rule), *names, (rule,)))
    return list(marks.values())
