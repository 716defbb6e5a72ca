"""One annotator's side of a study: their queue, and what they may know of each run."""

import difflib
from collections.abc import Collection

import pandas as pd

from workbench.arguments import require_choice
from workbench.corpus.corpus import run_ids_of
from workbench.errors import WorkbenchError
from workbench.labels.events import annotator_name
from workbench.labels.state import in_time
from workbench.labels.store import lock_history, lock_state
from workbench.phrasing import counted
from workbench.study.plan import FILE_NAME
from workbench.study.progress import coverage_of, runs_read, statuses_of
from workbench.study.queues import by_uncertainty
from workbench.study.study import Study, schedule_of


def require_allowed(study: Study, annotator: str, mode: str | None) -> None:
    """Refuse someone whom the study does not name, and suggestions in a study that is blind."""
    schedule = schedule_of(study)
    schedule.require_member(annotator_name(annotator))
    require_choice("mode", mode, ("blind", "assisted", None))
    if mode == "assisted" and schedule.plan.mode == "blind":
        raise WorkbenchError(f"{schedule.path} makes this study blind. Leave mode out, or edit that file.")


def folder_warning(study: Study) -> tuple[str | None, bool]:
    """What to say of a folder that may not be the one meant, and whether a study lies beside it.

    That is one with no study file, which is new or has so far been labelled blind.
    """
    with lock_history(study.store) as history:
        modes = {event.mode for event in history.events.values() if event.event == "label"}
    if schedule_of(study).path.is_file() or (modes != {"blind"} and study.store.folder.is_dir()):
        return None, False
    folder = study.store.folder
    beside = [path.parent.name for path in sorted(folder.parent.glob(f"*/{FILE_NAME}"))]
    meant = difflib.get_close_matches(folder.name, beside, n=1, cutoff=0)
    remedy = f"Did you mean {meant[0]}/?" if meant else "If you belong to a study, check the path."
    return f"{folder.name}/ has no study file. {remedy}", bool(meant)


class Session:
    """An annotator's queue. Modes are settled when it opens, so that none changes while they read.

    Parameters
    ----------
    mode : {"blind", "assisted"}, optional
        For every run, in place of the study's default.

    Attributes
    ----------
    run_ids : list of str
        The queue, in order.
    assisted : set of str
        The runs for which suggestions and others' labels may be shown. Every other run is blind.
    missing : int
        How many of the annotator's runs this corpus lacks.
    warning : str or None
        Why this may be the wrong folder.
    """

    def __init__(self, study: Study, annotator: str, *, mode: str | None = None) -> None:
        self.study, self.annotator = study, annotator_name(annotator)
        schedule = schedule_of(study)
        require_allowed(study, annotator, mode)
        self.warning, is_beside_study = folder_warning(study)
        # A suggestion cannot be unseen, and these may be that study's blind runs.
        mode = mode or ("blind" if is_beside_study else None)
        planned = schedule.modes(self.annotator)
        self.order = schedule.plan.order
        self.run_ids = list(planned)
        self.assisted = {run_id for run_id in planned if (mode or planned[run_id]) == "assisted"}
        present = run_ids_of(study.corpus)
        absent = (names for run_id, names in schedule.assignment().items() if run_id not in present)
        self.missing = sum(self.annotator in (names or [self.annotator]) for names in absent)
        if self.missing and not planned:
            raise WorkbenchError(
                f"{schedule.path} gives {self.annotator} {counted(self.missing, 'run')}, and none is in "
                "these logs. Open the logs that the study was made from."
            )

    def mode_of(self, run_id: str) -> str:
        return "assisted" if run_id in self.assisted else "blind"

    def statuses(self) -> dict[str, str]:
        """Started, done or skipped, for the runs that they have worked on."""
        return statuses_of(self.study.corpus, self.study.store).get(self.annotator, {})

    def resume_at(self) -> str | None:
        """The run that they last worked on or, if they finished or skipped it, the one that came next."""
        statuses, places = self.statuses(), {run_id: place for place, run_id in enumerate(self.run_ids)}
        with lock_state(self.study.store, self.study.corpus) as state:
            theirs = [
                event
                for event in state.events.values()
                if event.annotator == self.annotator and event.mode != "adjudicated" and not event.upload
                if event.run_id in places and state.run_of[event.id].is_here
            ]
        last = places[max(theirs, key=in_time).run_id] if theirs else 0
        if theirs and statuses.get(self.run_ids[last]) == "skipped":
            last += 1
        rank = {"skipped": 1, "done": 2}
        onwards = self.run_ids[last:] + self.run_ids[:last]
        return min(onwards, key=lambda run_id: rank.get(statuses.get(run_id, ""), 0), default=None)

    def reorder(self, suspects: pd.DataFrame, *, keep: Collection[str]) -> None:
        """In a queue by uncertainty, sort again the assisted runs that are untouched and not in ``keep``."""
        if self.order != "uncertainty":
            return
        free = self.assisted - self.statuses().keys() - set(keep)
        movable = [run_id for run_id in self.run_ids if run_id in free]
        ranked = iter(dict.fromkeys([*by_uncertainty(suspects, movable), *movable]))
        self.run_ids = [next(ranked) if run_id in free else run_id for run_id in self.run_ids]

    def coverage(self) -> tuple[pd.DataFrame, str | None]:
        """The study's coverage as far as they may see it, and what is held back.

        A pattern is a suggestion, and a count that rises would give away that of the run just labelled.
        """
        corpus, statuses = self.study.corpus, self.statuses()
        seen = set(runs_read(corpus, self.study.store))
        blind = set(self.run_ids) - self.assisted
        if all(statuses.get(run_id) == "done" for run_id in blind):
            return coverage_of(corpus, seen, ["pattern", "model"]), None
        by_model = coverage_of(corpus, seen, ["model"])
        if not self.assisted:
            return by_model, "Patterns are suggestions, so they appear once your blind runs are done."
        both = pd.concat([coverage_of(corpus, seen - blind, ["pattern"]), by_model], ignore_index=True)
        return both, "Your blind runs count towards no pattern until they are all done."
