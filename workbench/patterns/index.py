"""Every clue of every run, as arrays that rules can be matched against."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import chain, compress, pairwise
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from workbench.corpus import Corpus, Run
from workbench.corpus.corpus import run_index
from workbench.corpus.gc_tuning import fewer_collections
from workbench.corpus.packing import pack_table, unpack_table
from workbench.corpus.schema import TEXT
from workbench.corpus.strata import control_weights
from workbench.detectors.observation import NO_STEP, TYPES, ObservationType
from workbench.intervals import task_codes
from workbench.patterns.clues import OPEN_ENDED, Clue, clue_text, clues_in, clues_of, unpacked
from workbench.patterns.focus import Foci, Focus
from workbench.patterns.rules import Condition, Rule
from workbench.trace.trace import Trace

K = TypeVar("K")
FITTED_RUNS = 10_000
_PIECE = 10_000
Mask = NDArray[np.bool_]
Keep = Callable[..., pa.Table]
"""From a name, a function that makes a table, and the options that it depends on, to that table."""


class _Seen(NamedTuple):
    """Each clue of each run, sorted by clue. ``rows`` says where each clue of the vocabulary starts."""

    run: NDArray[np.int32]
    step: NDArray[np.int32]
    closeness: NDArray[np.float32]
    rows: NDArray[np.int64]

    @classmethod
    def of(cls, arrays: pa.Table) -> "_Seen":
        return cls(*(arrays[name][0].values.to_numpy() for name in cls._fields))


class ClueIndex:
    """The clues of a corpus. Runs are numbered by their row in ``corpus.runs``.

    Each clue is kept once per run, at the step closest to the run's focus. Focus decides which step is
    shown and how much a clue weighs in a signature; it never decides whether a run has the clue.
    """

    def __init__(
        self,
        corpus: Corpus,
        findings: pd.DataFrame,
        focus: Foci,
        *,
        clues: Callable[[], pa.Table],
        keep: Keep,
        known: Iterable[Rule],
        seed: int,
    ) -> None:
        self.corpus = corpus
        self.focus = focus
        self.checks = _checks(findings)
        self._findings = findings
        # The caller may go on to sort or edit the corpus's own frame in place.
        self.runs = runs = corpus.runs.copy()
        self.run_ids: list[str] = run_index(corpus).tolist()
        self.tasks = task_codes(runs)
        self.passed: Mask = runs["success"].to_numpy(dtype=bool, na_value=False)
        self.failed: Mask = ~runs["success"].to_numpy(dtype=bool, na_value=True)
        self.weights = control_weights(runs)
        self.last_steps = runs["n_steps"].to_numpy(dtype=int) - 1
        self.fitted = _sample(self.passed, seed)
        arrays = keep("evidence", lambda: self._gathered(clues, known), seed)
        self.vocabulary = clues_in(arrays["vocabulary"][0].values.to_pylist())
        self._seen = _Seen.of(arrays)
        self._packed = None if self.fitted.all() else pack_table(arrays)

    def release(self) -> None:
        """Hold a large corpus's clues only compressed until they are next needed: they can take 400 MB."""
        if self._packed is not None:
            vars(self).pop("_seen", None)
            pa.default_memory_pool().release_unused()

    @cached_property
    def _seen(self) -> _Seen:
        return _Seen.of(unpack_table(self._packed))

    def counts(self, among: Mask) -> NDArray[np.int64]:
        """For each clue of the vocabulary, how many of these runs have it."""
        return np.array(
            [np.count_nonzero(among[self._seen.run[a:b]]) for a, b in pairwise(self._seen.rows.tolist())], int
        )

    def closest(self, numbers: Sequence[int]) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """The runs that have any of these clues, in order, and how close to the focus the closest lies."""
        spans = [slice(self._seen.rows[number], self._seen.rows[number + 1]) for number in numbers]
        if len(spans) == 1:
            return self._seen.run[spans[0]], self._seen.closeness[spans[0]]
        best = np.zeros(len(self.run_ids), np.float32)
        for span in spans:
            best[self._seen.run[span]] = np.maximum(best[self._seen.run[span]], self._seen.closeness[span])
        runs = np.flatnonzero(best).astype(np.int32)
        return runs, best[runs]

    def seen_in(self, run: Run, focus: Focus) -> dict[Clue, tuple[float, int]]:
        """Each clue of a run, with its closeness to the focus and its step."""
        found = _finding_clues(self._findings[self._findings["run_id"] == run.run_id]).get(run.run_id, ())
        return _closest(chain(found, *clues_of([Trace(run)])), focus, run.n_steps)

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
                runs[subject][self._seen.run[self._seen.rows[number] : self._seen.rows[number + 1]]] = True
        return {subject: mask & among for subject, mask in sorted(runs.items())}

    def _match(self, condition: Condition) -> tuple[Mask, NDArray[np.int64], NDArray[np.float32]]:
        spans = [np.arange(self._seen.rows[n], self._seen.rows[n + 1]) for n in self._covered(condition)]
        rows = np.concatenate([np.empty(0, dtype=int), *spans])
        rows = rows[np.lexsort((self._seen.step[rows], -self._seen.closeness[rows]))]
        runs, first = np.unique(self._seen.run[rows], return_index=True)
        held = np.zeros(len(self.run_ids), dtype=bool)
        held[runs] = True
        steps, closeness = self.last_steps.copy(), np.zeros(len(held), dtype=np.float32)
        steps[runs], closeness[runs] = self._seen.step[rows[first]], self._seen.closeness[rows[first]]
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

    @fewer_collections()
    def _gathered(self, read_clues: Callable[[], pa.Table], known: Iterable[Rule]) -> pa.Table:
        """One row: the vocabulary, and the arrays of ``_Seen``."""
        packed = read_clues()
        wanted = None if self.fitted.all() else self._wanted(packed, known)
        numbers: dict[str, int] = {}
        counts, clues, steps, closeness = array("i"), array("i"), array("i"), array("f")
        runs = zip(self.run_ids, self.last_steps.tolist(), self._found(), unpacked(packed), strict=True)
        for run_id, last, found, (texts, at) in runs:
            own: Iterable[tuple[str, int]] = zip(texts, at, strict=True)
            if wanted:
                own = compress(own, map(wanted, texts))
            of_findings = [(clue_text(clue), step) for clue, step in found]
            seen = _closest(chain(of_findings, own), self.focus.of(run_id), last + 1)
            counts.append(len(seen))
            clues.extend([numbers.setdefault(clue, len(numbers)) for clue in seen])
            closeness.extend([close for close, _ in seen.values()])
            steps.extend([step for _, step in seen.values()])
        del packed, runs
        pa.default_memory_pool().release_unused()
        # Each array is freed once it is sorted, since at ten million steps each takes 200 MB.
        arrays = {"vocabulary": pa.array(numbers, TEXT)}
        arrays["rows"] = np.concatenate([[0], np.cumsum(np.bincount(clues, minlength=len(numbers)))])
        order = np.argsort(clues, kind="stable")
        del clues
        arrays["step"] = np.asarray(steps)[order]
        del steps
        arrays["closeness"] = np.asarray(closeness)[order]
        del closeness
        arrays["run"] = np.repeat(np.arange(len(counts), dtype=np.int32), counts)[order]
        return pa.table({name: pa.LargeListArray.from_arrays([0, len(a)], a) for name, a in arrays.items()})

    def _found(self) -> Iterator[list[tuple[Clue, int]]]:
        """The clues that each run has from the findings, made a few thousand runs at a time."""
        piece_of_finding = pd.Index(self.runs["run_id"]).get_indexer(self._findings["run_id"]) // _PIECE
        findings = self._findings[list(_FINDING_COLUMNS)]
        for piece, start in enumerate(range(0, len(self.run_ids), _PIECE)):
            found = _finding_clues(findings[piece_of_finding == piece])
            yield from (found.get(run_id, []) for run_id in self.run_ids[start : start + _PIECE])

    def _wanted(self, packed: pa.Table, known: Iterable[Rule]) -> Callable[[str], bool]:
        """Free text is endless, so a large corpus keeps only what a rule could come to name."""
        counts: Counter[str] = Counter()
        for texts, _ in unpacked(packed.filter(self.fitted & ~self.passed)):
            counts.update(set(texts))
        named = {condition.subject for rule in known for condition in rule}

        @lru_cache(maxsize=200_000)
        def wanted(text: str) -> bool:
            clue = clues_in([text])[0]
            return counts[text] > 1 or clue.kind not in OPEN_ENDED or clue.subject in named

        return wanted


def _closest(seen: Iterable[tuple[K, int]], focus: Focus, n_steps: int) -> dict[K, tuple[float, int]]:
    closeness, elsewhere = focus.closeness(n_steps), focus.elsewhere
    best: dict[K, tuple[float, int]] = {}
    for clue, step in seen:
        if step not in closeness:
            if clue not in best:
                best[clue] = (elsewhere, step)
        elif clue not in best or closeness[step] > best[clue][0]:
            best[clue] = (closeness[step], step)
    return best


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


def _checks(findings: pd.DataFrame) -> dict[str, ObservationType]:
    """The type of each check that found anything, with the severity that its findings have on average."""
    about = findings.groupby("check").agg(
        {"family": "first", "title": "first", "severity": "mean", "uses_reference": "max"}
    )
    return {
        name: replace(
            TYPES.get(("finding", name)) or ObservationType(name, family, title, severity),
            family=family, title=title, severity=severity, uses_reference=keyed,
        )
        for name, family, title, severity, keyed in about.itertuples()
    }  # fmt: skip
