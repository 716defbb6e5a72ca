"""Making a chosen rule say as much as its runs bear out: the tool, the argument, the gravest finding."""

from collections.abc import Sequence

import numpy as np

from workbench.patterns.condition_matrix import ConditionMatrix
from workbench.patterns.index import Mask
from workbench.patterns.priors import AGAINST_KEY, AGAINST_TRIALS, CAUSE, prior_of
from workbench.patterns.rules import NOTHING_DONE, PARTLY_DONE, Condition, Rule

# A difference is too broad to act on once it is past both this share of the failures and this many.
_TOO_BROAD = ((1 / 3, 11), (1 / 4, 30))
_TOOL_SHARE = 0.35
_FEWEST_TASKS = 4
_TASKS_TO_SHARPEN = 5
_EXCLUSIONS = 2
_MOST = 0.8
# How much graver than the first sign of trouble a later finding must be to name the pattern.
_LATENESS = 0.12


class Refiner:
    """Refines rules for one set of failures. Masks here have an entry for each of ``matrix.failures``."""

    def __init__(self, matrix: ConditionMatrix, granularity: float) -> None:
        self._matrix, self._granularity = matrix, granularity
        self._column = {condition: column for column, condition in enumerate(matrix.conditions)}
        self._met = matrix.closeness[matrix.failures].toarray().T > 0
        self._in_passes = (matrix.closeness[matrix.passes] > 0).sum(axis=0)
        self._tasks = matrix.index.tasks[matrix.failures]
        self._findings = [c for c, condition in enumerate(matrix.conditions) if condition.kind == "finding"]

    def matched(self, rule: Rule) -> Mask:
        return np.logical_and.reduce([self._meeting(condition) for condition in rule])

    def refined(self, conditions: Sequence[Condition], among: Mask, unexplained: Mask) -> list[Rule]:
        """For each condition in order, one or more rules that are more exact."""
        left, result = among & unexplained, []
        for condition in conditions:
            for part in self._split(condition, left & self._meeting(condition), int(among.sum())):
                group = left & self.matched(part)
                if len(part) == 1 and group.any():
                    part = self._exclusive(
                        self._sharpened(self._gravest(part[0], group), group), group, among
                    )
                    group = group & self.matched(part)
                result += [part] * int(group.sum() > 1)
                left = left & ~group
        return result

    def _split(self, first: Condition, group: Mask, failures: int) -> list[Rule]:
        if first.kind != "finding" or first.depth:
            return [(first,)]
        # Two faults behind one finding: each with a tool and an argument or error text of its own.
        exact = self._parts(first, group, 2, max(10, 0.1 * failures) / self._granularity)
        covered = np.logical_or.reduce([self._meeting(part) for part in exact] or [~group])[group].mean()
        if (
            1 < len(exact) == len({p.subject for p in exact}) == len({p.detail for p in exact})
            and covered > 0.95
        ):
            return [(part,) for part in exact]
        compares = self._matrix.priors[self._column[first]].tier in (AGAINST_KEY, AGAINST_TRIALS)
        broad = any(
            group.sum() * self._granularity > max(share * failures, runs) for share, runs in _TOO_BROAD
        )
        if not broad or not (compares or self._granularity >= 2):
            return [(first,)]
        halves = [NOTHING_DONE, PARTLY_DONE] if first == NOTHING_DONE[0] else []
        fewest = max(_FEWEST_TASKS, self._spanned(group) / 5)
        if halves and all(self._spanned(group & self.matched(half)) >= fewest for half in halves):
            return halves
        tools = self._parts(first, group, 1, max(4, _TOOL_SHARE * group.sum() / self._granularity))
        others = tuple(sorted(part.subject for part in tools if part.subject))
        return [(part,) for part in [*tools, first._replace(other_than=others)]]

    def _parts(self, wide: Condition, group: Mask, depth: int, fewest: float) -> list[Condition]:
        """The narrower conditions that name a tool and each hold enough of what the ones before left."""
        narrower = [c for c in self._narrower(wide) if c.depth == depth and c.subject]
        parts = []
        for condition in sorted(narrower, key=lambda c: -self._meeting(c)[group].sum()):
            runs = group & self._meeting(condition)
            if runs.sum() >= fewest and self._spanned(runs) >= _FEWEST_TASKS:
                parts.append(condition)
                group = group & ~runs
        return parts

    def _gravest(self, condition: Condition, group: Mask) -> Condition:
        """Of the findings that pick out the same runs, the one that best says what to fix."""
        column, matrix = self._column.get(condition), self._matrix
        if column is None or matrix.priors[column].tier != CAUSE:
            return condition
        same = [
            other
            for other in self._findings
            if matrix.priors[other].tier == CAUSE
            and self._in_passes[other] <= self._in_passes[column]
            and np.array_equal(self._met[other], self._met[column])
        ]
        steps = {other: matrix.steps(other)[matrix.failures][group].mean() for other in [column, *same]}
        start = min(steps.values())
        best = max(steps, key=lambda c: matrix.priors[c].severity - _LATENESS * (steps[c] > start))
        return matrix.conditions[best]

    def _sharpened(self, condition: Condition, group: Mask) -> Condition:
        """Name the tool, argument or wording that every run of the group has in common."""
        if condition.absent or condition.other_than or self._spanned(group) < _TASKS_TO_SHARPEN:
            return condition
        # That some call or other failed is too vague to act on, so here it is worth losing a few runs.
        vague = condition.is_vague and not condition.depth
        shares = {narrow: self._meeting(narrow)[group].mean() for narrow in self._narrower(condition)}
        holding = [
            narrow
            for narrow, share in shares.items()
            if share == 1 or (vague and share >= _MOST and narrow.detail is None)
        ]
        return max(holding, key=lambda narrow: narrow.depth, default=condition)

    def _exclusive(self, condition: Condition, group: Mask, among: Mask) -> Rule:
        """Leave out runs in which it only follows from a graver finding, one that none of its own has."""
        rule: Rule = (condition,)
        if prior_of(condition, self._matrix.index.checks).tier == CAUSE:
            return rule
        foreign = among & self._meeting(condition) & ~group
        unseen = [
            column
            for column in self._findings
            if self._matrix.priors[column].severity >= 0.5
            and not self._matrix.conditions[column].depth
            and not self._met[column][group].any()
        ]
        for _ in range(_EXCLUSIONS if unseen else 0):
            column = max(unseen, key=lambda c: self._met[c][foreign].sum())
            if self._met[column][foreign].sum() < max(4, 0.2 * group.sum()):
                break
            rule += (self._matrix.conditions[column]._replace(absent=True),)
            foreign &= ~self._met[column]
        return rule

    def _narrower(self, wide: Condition) -> list[Condition]:
        return [
            narrow
            for narrow in self._matrix.conditions
            if narrow[:2] == wide[:2]
            and narrow.depth > wide.depth
            and wide.subject in (None, narrow.subject)
            and wide.detail in (None, narrow.detail)
        ]

    def _spanned(self, runs: Mask) -> int:
        return len(set(self._tasks[runs].tolist()))

    def _meeting(self, condition: Condition) -> Mask:
        if condition in self._column:
            return self._met[self._column[condition]]
        return self._matrix.index.match([(condition,)])[0][self._matrix.failures]
