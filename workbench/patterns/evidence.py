"""Every clue of every run, as arrays that rules can be matched against."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.corpus import Corpus, Run, run_records
from workbench.diagnosis.actions import Action
from workbench.diagnosis.findings import diagnoses
from workbench.intervals import task_codes
from workbench.patterns.clues import NO_STEP, Clue, clues_of
from workbench.patterns.focus import Focus
from workbench.patterns.rules import Condition, Rule

FITTED_RUNS = 10_000
Mask = NDArray[np.bool_]


class Check(NamedTuple):
    """What the findings say about the check that made them."""

    title: str
    family: str
    severity: float
    uses_reference: bool


class Evidence:
    """The clues of a corpus. Runs are numbered by their row in ``corpus.runs``.

    Each clue is kept once per run, at the step closest to the run's focus. Focus decides which step is
    shown and how much a clue weighs in a signature; it never decides whether a run has the clue.
    """

    def __init__(
        self,
        corpus: Corpus,
        findings: pd.DataFrame,
        focus: Mapping[str, Focus],
        *,
        known: Iterable[Rule] = (),
        seed: int = 0,
    ) -> None:
        self.corpus = corpus
        self.focus = focus
        self.checks = _checks(findings)
        self._found = _finding_clues(findings)
        runs = corpus.runs
        self.run_ids: list[str] = runs["run_id"].tolist()
        self.tasks = task_codes(runs)
        self.passed: Mask = runs["success"].to_numpy(dtype=bool, na_value=False)
        self.failed: Mask = ~runs["success"].to_numpy(dtype=bool, na_value=True)
        self.last_steps = runs["n_steps"].to_numpy(dtype=int) - 1
        self.fitted = _sample(self.passed, seed)
        self._gather(None if self.fitted.all() else self._recurring_openings(known))

    def seen_in(self, run: Run, actions: Sequence[Action], focus: Focus) -> dict[Clue, tuple[float, int]]:
        """Each clue of a run, with its closeness to the focus and its step."""
        closeness, elsewhere = focus.closeness(run), focus.elsewhere
        best: dict[Clue, tuple[float, int]] = {}
        for source in (self._found.get(run.run_id, ()), clues_of(run, actions)):
            for clue, step in source:
                if step not in closeness:
                    best.setdefault(clue, (elsewhere, step))
                elif clue not in best or closeness[step] > best[clue][0]:
                    best[clue] = (closeness[step], step)
        return best

    def match(self, rules: Sequence[Rule]) -> tuple[Mask, NDArray[np.int64], NDArray[np.float32]]:
        """Per run: whether any of the rules holds, at which step, and how close that is to the focus."""
        held = np.zeros(len(self.run_ids), dtype=bool)
        steps, closeness = np.full(len(held), NO_STEP), np.zeros(len(held), dtype=np.float32)
        for rule in reversed(rules):
            here, at, close = self._match(rule[0])
            for condition in rule[1:]:
                here &= self._match(condition)[0]
            held |= here
            steps[here], closeness[here] = at[here], close[here]
        return held, steps, closeness

    def subjects(self, condition: Condition, among: Mask) -> dict[str, Mask]:
        """The runs in which ``condition`` is met, by the tool concerned."""
        runs: dict[str, Mask] = defaultdict(lambda: np.zeros(len(among), dtype=bool))
        for number in self._covered(condition):
            if subject := self.vocabulary[number].subject:
                runs[subject][self.run[self._rows[number] : self._rows[number + 1]]] = True
        return {subject: mask & among for subject, mask in sorted(runs.items())}

    def _match(self, condition: Condition) -> tuple[Mask, NDArray[np.int64], NDArray[np.float32]]:
        spans = [np.arange(self._rows[n], self._rows[n + 1]) for n in self._covered(condition)]
        rows = np.concatenate([np.empty(0, dtype=int), *spans])
        rows = rows[np.lexsort((self.step[rows], -self.closeness[rows]))]
        runs, first = np.unique(self.run[rows], return_index=True)
        held = np.zeros(len(self.run_ids), dtype=bool)
        held[runs] = True
        steps, closeness = self.last_steps.copy(), np.zeros(len(held), dtype=np.float32)
        steps[runs], closeness[runs] = self.step[rows[first]], self.closeness[rows[first]]
        return ~held if condition.absent else held, steps, closeness

    def _covered(self, condition: Condition) -> list[int]:
        named = self._by_name.get((condition.kind, condition.name), ())
        return [number for number in named if condition.covers(self.vocabulary[number])]

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], list[int]]:
        numbers = defaultdict(list)
        for number, clue in enumerate(self.vocabulary):
            numbers[clue.kind, clue.name].append(number)
        return numbers

    def _gather(self, openings: set[str | None] | None) -> None:
        row_of = {run_id: row for row, run_id in enumerate(self.run_ids)}
        numbers: dict[Clue, int] = {}
        unfocused = Focus()
        runs, clues, steps, closeness = array("i"), array("i"), array("i"), array("f")
        for batch in diagnoses(self.corpus, use_reference=False):
            for each in batch:
                seen = self.seen_in(each.run, each.actions, self.focus.get(each.run.run_id, unfocused))
                if openings is not None:
                    seen = {c: at for c, at in seen.items() if c.kind != "phrase" or c.subject in openings}
                runs.extend([row_of[each.run.run_id]] * len(seen))
                clues.extend([numbers.setdefault(clue, len(numbers)) for clue in seen])
                closeness.extend([close for close, _ in seen.values()])
                steps.extend([step for _, step in seen.values()])
        self.vocabulary = list(numbers)
        order = np.argsort(clues, kind="stable")
        self.run, self.clue, self.step = (np.asarray(column)[order] for column in (runs, clues, steps))
        self.closeness = np.asarray(closeness)[order]
        self._rows = np.searchsorted(self.clue, np.arange(len(numbers) + 1))

    def _recurring_openings(self, known: Iterable[Rule]) -> set[str | None]:
        """Phrases are endless, so a large corpus keeps only those that a rule could come to name."""
        counts: Counter[str | None] = Counter()
        for batch in self.corpus.filter(pd.Series(self.fitted & ~self.passed)).batches():
            for run in run_records(batch):
                seen = clues_of(run, [Action(None)] * run.n_steps)
                counts.update({clue.subject for clue, _ in seen if clue.kind == "phrase"})
        recurring = {opening for opening, count in counts.items() if count > 1}
        return recurring | {condition.subject for rule in known for condition in rule}


def _sample(passed: Mask, seed: int) -> Mask:
    """At most ``FITTED_RUNS`` runs, of which failures get half or more where there are that many."""
    shuffled = np.random.default_rng(seed).permutation(len(passed))
    passes, others = shuffled[passed[shuffled]], shuffled[~passed[shuffled]]
    others = others[: max(FITTED_RUNS // 2, FITTED_RUNS - len(passes))]
    chosen = np.zeros(len(passed), dtype=bool)
    chosen[others] = chosen[passes[: FITTED_RUNS - len(others)]] = True
    return chosen


def _finding_clues(findings: pd.DataFrame) -> dict[str, list[tuple[Clue, int]]]:
    found = defaultdict(list)
    columns = (findings[name].to_numpy(dtype=object, na_value=None) for name in _FINDING_COLUMNS)
    for run_id, step, check, subject, detail in zip(*columns, strict=True):
        clue = Clue("finding", check, subject or None, detail or None)
        found[run_id].append((clue, NO_STEP if step is None else int(step)))
    return found


_FINDING_COLUMNS = ("run_id", "step", "check", "subject", "detail")


def _checks(findings: pd.DataFrame) -> dict[str, Check]:
    about = findings.groupby("check").agg(
        title=("title", "first"),
        family=("family", "first"),
        severity=("severity", "mean"),
        uses_reference=("uses_reference", "max"),
    )
    return {check: Check(*values) for check, *values in about.itertuples()}
