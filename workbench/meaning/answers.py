"""Yes or no about steps, for a behaviour that is being taught.

Each behaviour's answers are a label store of their own, in a subfolder of the labels, where agreement,
studies and exports do not look. An answer is stored as a label on its step: the category is yes or no, the
taxonomy is the behaviour's name, and the note is the question's purpose.
"""

import os
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.arguments import did_you_mean, require_choice
from workbench.corpus import Corpus, Label, require_corpus
from workbench.corpus.frames import frame_of
from workbench.corpus.identity import short_hash
from workbench.corpus.schema import TEXT
from workbench.errors import WorkbenchError
from workbench.files import local_path
from workbench.labels.anchors import anchors_of
from workbench.labels.changes import label_event
from workbench.labels.event_log import ANSWERS_FOLDER, BEHAVIORS_FOLDER, file_stem
from workbench.labels.state import in_time
from workbench.labels.store import LabelStore, lock_history, lock_state, replace_current

if TYPE_CHECKING:
    from workbench.meaning.behavior import Behavior

LabelsLike = LabelStore | str | os.PathLike[str]
PURPOSES = ("learn", "audit")
_COLUMNS = {
    "run_id": TEXT,
    "step": pa.int64(),
    "present": pa.bool_(),
    "purpose": TEXT,
    "annotator": TEXT,
    "by_model": pa.bool_(),
}


class AnswerStore:
    """The answers about one behaviour. Names that differ only by case or spacing are the same behaviour."""

    def __init__(self, labels: LabelsLike, name: str) -> None:
        if not isinstance(name, str) or not name.strip():
            raise WorkbenchError(
                f"A behaviour needs a name, such as 'gives up after an error', not {name!r}."
            )
        self.name = " ".join(name.split())
        self.store = LabelStore(_folder_of(labels) / ANSWERS_FOLDER / behavior_stem(name))

    def add(
        self, corpus: Corpus, answers: Iterable[Mapping[str, Any]], *, annotator: str, by_model: bool = False
    ) -> None:
        """Store all of the answers or none, each in place of the annotator's earlier one on its step.

        Each has ``run_id``, ``step`` and ``present``, and may have ``purpose`` and an ``id`` that makes a
        retry safe.
        """
        latest = {(answer["run_id"], answer["step"]): answer for answer in answers}
        anchors_of(require_corpus(corpus), (run_id for run_id, _ in latest))
        events = []
        for (run_id, step), answer in latest.items():
            if not isinstance(present := answer["present"], bool | np.bool_):
                raise WorkbenchError(
                    f"The answer on step {step} of {run_id} is {present!r}, not True or False."
                )
            label = Label(
                label_id=answer.get("id", ""),
                run_id=run_id,
                step=step,
                kind="symptom",
                category="yes" if present else "no",
                taxonomy=self.name,
                note=require_choice("purpose", answer.get("purpose", "learn"), PURPOSES),
                annotator=annotator,
                origin="model" if by_model else "human",
            )
            events.append(label_event(corpus, label))
        replace_current(self.store, corpus, events)

    def undo(self, *, annotator: str, change_id: str | None = None) -> bool:
        """Take back the annotator's last answer, and say whether there was one."""
        return self.store.undo(annotator=annotator, change_id=change_id) is not None

    def last_answer(self, corpus: Corpus, annotator: str) -> dict[str, Any] | None:
        """The step and the purpose of what :meth:`undo` would take back, if these logs have it."""
        with lock_state(self.store, corpus) as state:
            last = state.history.last_change(annotator)
            if last is None or state.status.get(last.id, "orphaned") == "orphaned":
                return None
            placed = state.events[last.id]
        return {"run_id": placed.run_id, "step": placed.step, "purpose": placed.note}

    def frame(self, corpus: Corpus) -> pd.DataFrame:
        """A row per answered step of these logs, oldest first: the latest of a person, else of a model."""
        with lock_state(self.store, corpus) as state:
            events = [event for event in state.in_force("label") if event.step is not None]
        ranked = sorted(events, key=lambda event: (event.origin != "model", in_time(event)))
        deciding = {(event.run_id, event.step): event for event in ranked}
        # Whoever answers it again, a step that was drawn at random stays part of the audit.
        audited = {(event.run_id, event.step) for event in events if event.note == "audit"}
        rows = (
            (*place, e.category == "yes", PURPOSES[place in audited], e.annotator, e.origin == "model")
            for place, e in sorted(deciding.items(), key=lambda pair: in_time(pair[1]))
        )
        return frame_of(rows, _COLUMNS)

    def count_elsewhere(self, corpus: Corpus) -> int:
        """How many answers are about steps that these logs do not have."""
        with lock_state(self.store, corpus) as state:
            return sum(state.status[e.id] == "orphaned" for e in state.in_force("label", anywhere=True))


def behavior_answers(corpus: Corpus, name: str, *, labels: LabelsLike = "labels/") -> pd.DataFrame:
    """The answers that were given while a behaviour was taught, ready for :meth:`Behavior.fit`.

    Parameters
    ----------
    corpus : Corpus
        Answers follow their steps into these logs. Those about other runs are left out.
    name : str
        The behaviour's.
    labels : path or LabelStore
        The labels folder that the explorer or the judge was given.

    Returns
    -------
    DataFrame
        run_id, step, present, purpose (learn, or audit if drawn at random), annotator and by_model, oldest
        first. A step has one row: the latest answer of a person, or else of a model.

    Examples
    --------
    >>> examples = wb.behavior_answers(corpus, "gives up")
    >>> wb.Behavior("gives up", "says that it cannot help").fit(corpus, examples).rate(corpus, by="model")
    """
    answers = AnswerStore(labels, name)
    if not answers.store.folder.is_dir():
        known = answered_names(labels)
        remedy = did_you_mean(name, known) or f"It has answers about: {', '.join(known) or 'nothing'}."
        raise WorkbenchError(f"{_folder_of(labels)} has no answers about {name!r}. {remedy}")
    return answers.frame(corpus)


def answered_names(labels: LabelsLike) -> list[str]:
    """The behaviours that a labels folder has answers about, the last one taught first."""
    latest = []
    for folder in (_folder_of(labels) / ANSWERS_FOLDER).glob("*/"):
        with lock_history(LabelStore(folder)) as history:
            named = [e for e in history.events.values() if e.taxonomy and e.id not in history.undone]
        latest += sorted(named, key=in_time)[-1:]
    return [str(event.taxonomy) for event in sorted(latest, key=in_time, reverse=True)]


def behaviors_folder(labels: LabelsLike) -> Path:
    """Where the explorer saves behaviours, and finds them again."""
    return _folder_of(labels) / BEHAVIORS_FOLDER


def saved_behaviors(labels: LabelsLike) -> dict[Path, "Behavior"]:
    """Those in a labels folder, by their files."""
    paths = sorted(behaviors_folder(labels).glob("[!.]*.json"))
    if not paths:
        return {}
    from workbench.meaning.behavior import Behavior  # SciPy is slow to import.

    return {path: Behavior.load(path) for path in paths}


def behavior_stem(name: str) -> str:
    """A file name that is safe anywhere. The hash tells apart names that have no Latin letters."""
    plain = " ".join(unicodedata.normalize("NFC", name).casefold().split())
    return f"{file_stem(plain)}-{short_hash(plain)}"


def _folder_of(labels: LabelsLike) -> Path:
    return labels.folder if isinstance(labels, LabelStore) else local_path(labels)
