"""Answers to what the teach panel asks for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from workbench.comparison.comparing import natural_sides
from workbench.corpus import Corpus, run_record
from workbench.corpus.frames import rows_in
from workbench.corpus.identity import short_hash
from workbench.detectors.observation import TYPES
from workbench.errors import WorkbenchError
from workbench.files import read_whole, write_whole
from workbench.labels import LabelStore
from workbench.meaning.answers import (
    AnswerStore,
    answered_names,
    behavior_stem,
    behaviors_folder,
    saved_behaviors,
)
from workbench.phrasing import counted
from workbench.views import captions
from workbench.views.requests import Pages, request
from workbench.views.rows import Row

if TYPE_CHECKING:  # Elsewhere it is imported when first needed, since SciPy is slow to import.
    from workbench.meaning.behavior import Behavior

_YES_FROM_SELECTION = 3
"""The selected steps are asked about until so many answers are yes. Then the behaviour chooses."""
_RECENT, _SPARE = 2, 5
_MOST_SIDES = 8
_ENOUGH_AUDITED = 25
"""With no miss among so many unflagged runs, the share that it misses is still up to a tenth."""
_CARD = {"length": 520, "before": 200}


def by_name(behaviors: Sequence["Behavior"]) -> dict[str, "Behavior"]:
    """The last one of each name."""
    return {behavior_stem(behavior.name): behavior for behavior in behaviors}


@dataclass
class _Lesson:
    """One behaviour as it is being taught."""

    store: AnswerStore
    seeds: list[Row] = field(default_factory=list)
    skipped: set[tuple[str, int]] = field(default_factory=set)
    cards: dict[tuple[str, int], Row] = field(default_factory=dict)
    """Each step as it was first shown."""
    fitted: "tuple[pd.DataFrame, Behavior] | None" = None


class TeachPages(Pages):
    """Keeps a person's answers, learns from them, and saves the result beside the labels.

    Parameters
    ----------
    in_use : callable
        Gives the behaviours that the explorer counts.
    selected_steps : callable
        Gives the steps of the last search, brush or region.
    saved : callable
        Called with a behaviour once it is on disk.
    """

    def __init__(
        self,
        corpus: Corpus,
        labels: LabelStore,
        *,
        in_use: Callable[[], Sequence["Behavior"]],
        selected_steps: Callable[[], pd.DataFrame | None],
        saved: Callable[["Behavior"], None],
    ) -> None:
        self._corpus, self._labels = corpus, labels
        self._in_use, self._selected_steps, self._saved = in_use, selected_steps, saved
        self._lessons: dict[str, _Lesson] = {}

    @request()
    def behaviors(self) -> list[Row]:
        """Those to go on with, the last one taught first."""
        in_use = by_name(self._in_use())
        names = [*answered_names(self._labels), *(behavior.name for behavior in in_use.values())]
        distinct = {behavior_stem(name): name for name in names}
        return [{"name": name, "is_saved": stem in in_use} for stem, name in distinct.items()]

    @request()
    def start_lesson(self, name: str, start: str | None = None, first: Row | None = None) -> Row:
        """``start`` is the kind of the filter whose steps are asked about, after the step ``first``."""
        if not name.strip():
            raise WorkbenchError("Say what the agent does, such as “gives up after an error”.")
        if any((kind, name.strip()) in TYPES for kind in ("finding", "cause")):
            raise WorkbenchError(f"A built-in check or cause is called “{name}”. Choose another name.")
        steps = self._selected_steps() if start else None
        if steps is not None and start not in ("text", "like"):  # A region's steps have no best one.
            steps = steps.sample(frac=1, random_state=0)
        seeds = [*([first] if first else []), *([] if steps is None else rows_in(steps.head(200)))]
        lesson = self._lesson(name)
        lesson.seeds, lesson.skipped = self._teachable(seeds), set()
        return self.lesson(name)

    @request()
    def lesson(self, name: str) -> Row:
        """``Lesson`` of widgets/teach.js."""
        from workbench.meaning.behavior import fingerprint

        lesson = self._lesson(name)
        answers, behavior, kept = self._learn(lesson)
        known, yes = self._known(name), int(answers["present"].sum())
        question = self._question(lesson, behavior, answers)
        is_taught = kept or yes > 0
        return {
            "name": behavior.name,
            "answered": len(answers),
            "yes": yes,
            "by_model": int(answers["by_model"].sum()),
            "accuracy": list(behavior.accuracy_),
            "recent": [self._card(lesson, answer) for answer in rows_in(answers.tail(_RECENT))],
            "question": question and self._card(lesson, question),
            "is_taught": is_taught,
            "is_saved": is_taught and known is not None and fingerprint(known) == fingerprint(behavior),
            "note": self._note(lesson, kept),
        }

    @request()
    def answer(self, name: str, annotator: str, answer: Row) -> Row:
        """Returns once the answer is on disk. It has an ``id``, so sending it again changes nothing."""
        self._lesson(name).store.add(self._corpus, [answer], annotator=annotator)
        return self.lesson(name)

    @request()
    def undo_answer(self, name: str, annotator: str, id: str) -> Row:
        """The step is asked about again. An answer about other logs stays, since it would go unseen."""
        lesson = self._lesson(name)
        if (last := lesson.store.last_answer(self._corpus, annotator)) is None:
            raise WorkbenchError("You have no answer about these logs to undo.")
        lesson.store.undo(annotator=annotator, change_id=id)
        return self.lesson(name) | {"question": self._card(lesson, last)}

    @request()
    def skip_question(self, name: str, run_id: str, step: int) -> Row:
        self._lesson(name).skipped.add((run_id, step))
        return self.lesson(name)

    @request()
    def behavior_rates(self, name: str) -> Row:
        """``Rates`` of widgets/teach-rates.js."""
        behavior, runs = self._learn(self._lesson(name))[1], self._corpus.runs
        by = natural_sides(runs) or ("model" if 1 < runs["model"].nunique() <= _MOST_SIDES else None)
        sides = [] if by is None else rows_in(behavior.rate(self._corpus, by=by))
        (overall,) = rows_in(behavior.rate(self._corpus))
        return {
            "all": overall,
            "basis": _basis(overall["audited"], overall["runs"]),
            "by": by,
            "sides": [side | {"name": side[str(by)] or "unknown"} for side in sides],
        }

    @request()
    def save_behavior(self, name: str) -> Row:
        answers, behavior, kept = self._learn(self._lesson(name))
        if not kept and not answers["present"].any():
            raise WorkbenchError("There is nothing to save yet. Answer yes for at least one step.")
        stem = behavior_stem(name)
        own = (
            path for path, each in saved_behaviors(self._labels).items() if behavior_stem(each.name) == stem
        )
        path = next(own, behaviors_folder(self._labels) / f"{stem}.json")
        if path.exists():  # It may have been fitted in Python, from answers that are not kept here.
            earlier = read_whole(path)
            write_whole(path.with_suffix(f".json.previous-{short_hash(earlier)}"), earlier)
        behavior.save(path)
        self._saved(behavior)
        return self.lesson(name)

    def steps_with(self, name: str) -> pd.DataFrame:
        """For ``RunSelection.kinds``: the steps that are flagged now, the surest first."""
        found = self._learn(self._lesson(name))[1].predict(self._corpus)
        found = found[found["present"]].sort_values("score", ascending=False, kind="stable")
        return found[["run_id", "step"]].assign(quote=found["sentence"], rank=range(len(found)))

    def _lesson(self, name: str) -> _Lesson:
        if (stem := behavior_stem(name)) not in self._lessons:
            spelt = {behavior_stem(each["name"]): each["name"] for each in self.behaviors()}
            self._lessons[stem] = _Lesson(AnswerStore(self._labels, spelt.get(stem, name)))
        return self._lessons[stem]

    def _known(self, name: str) -> "Behavior | None":
        return by_name(self._in_use()).get(behavior_stem(name))

    def _learn(self, lesson: _Lesson) -> tuple[pd.DataFrame, "Behavior", bool]:
        """The answers about these logs, the behaviour, and whether that is the saved one, left as it is."""
        from workbench.meaning.behavior import Behavior

        store = lesson.store
        answers, known = store.frame(self._corpus), self._known(store.name)
        has_yes = bool(answers["present"].any())
        # A few answers about next week's logs must not replace what many about last week's taught.
        if known is not None and (not has_yes or len(answers) < store.count_elsewhere(self._corpus)):
            return answers, known, True
        if lesson.fitted is None or not lesson.fitted[0].equals(answers):
            behavior = Behavior(store.name, known.description if known else store.name)
            lesson.fitted = answers, behavior.fit(self._corpus, answers) if has_yes else behavior
        return *lesson.fitted, False

    def _question(self, lesson: _Lesson, behavior: "Behavior", answers: pd.DataFrame) -> Row | None:
        done = lesson.skipped | set(zip(answers["run_id"], answers["step"], strict=True))

        def first_open(steps: list[Row]) -> Row | None:
            return next((each for each in steps if (each["run_id"], each["step"]) not in done), None)

        if answers["present"].sum() < _YES_FROM_SELECTION and (seed := first_open(lesson.seeds)):
            return seed
        asked = behavior.questions(self._corpus, n=_SPARE + len(lesson.skipped), answered=answers)
        return first_open(rows_in(asked.rename(columns={"sentence": "quote"})))

    def _teachable(self, steps: list[Row]) -> list[Row]:
        """Those that can be learnt from, each wording once."""
        from workbench.meaning.vectors import step_vectors

        vectors = step_vectors(self._corpus)
        rows = vectors.rows_of(pd.DataFrame(steps, columns=["run_id", "step"]))
        distinct: dict[str, Row] = {}
        for step, row in zip(steps, rows, strict=True):
            if row >= 0 and not vectors.is_output[row]:
                distinct.setdefault(vectors.texts([row])[0], step)
        return list(distinct.values())

    def _card(self, lesson: _Lesson, about: Row) -> Row:
        """``Question`` of widgets/teach.js."""
        run_id, step, quote = about["run_id"], about["step"], about.get("quote")
        if (run_id, step) not in lesson.cards:
            run = run_record(self._corpus, run_id)
            lesson.cards[run_id, step] = {
                "run_id": run_id,
                "step": step,
                "title": captions.title_of(run, self._corpus),
                "actor": run.steps[step].actor,
                "text": captions.excerpt(run.steps[step], quote, **_CARD),
                "quote": quote,
            }
        answer = {"purpose": about.get("purpose", "learn"), "present": about.get("present")}
        return lesson.cards[run_id, step] | answer

    def _note(self, lesson: _Lesson, kept: bool) -> str:
        if not (elsewhere := lesson.store.count_elsewhere(self._corpus)):
            return "This is the saved behaviour. A yes starts to teach it anew." if kept else ""
        return f"{counted(elsewhere, 'answer')} about other logs cannot be learnt from here." + (
            " The saved behaviour stays as it is until these logs have as many." * kept
        )


def _basis(audited: int, runs: int) -> str:
    """What the shares rest on. The first audit makes their intervals much wider, which needs explaining."""
    if not audited:
        return "No audit corrects these shares yet, so they include its mistakes."
    corrected = f"Shares are corrected by your answers about {counted(audited, 'run')} drawn at random."
    if audited >= min(_ENOUGH_AUDITED, runs / 2):
        return corrected
    return f"{corrected} So few cannot show how many it misses: the intervals are wide until you answer more."
