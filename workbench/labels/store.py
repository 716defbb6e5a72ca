"""LabelStore: a team's labels, as a folder of append-only files."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.arguments import require_choice
from workbench.corpus import Corpus, Label, require_corpus
from workbench.corpus.frames import frame_of
from workbench.corpus.identity import lasting_part
from workbench.corpus.schema import LABELS, PROBLEMS, TEXT, TIME, as_frame
from workbench.corpus.tables import table_of
from workbench.errors import WorkbenchError
from workbench.files import local_path
from workbench.labels.anchors import anchor_event, run_keys
from workbench.labels.changes import label_event, new_event, removal_of, require_run
from workbench.labels.event_log import EventLog, RewrittenError
from workbench.labels.events import MODES, STATUSES, Event, annotator_name
from workbench.labels.state import EventHistory, LabelState, in_time
from workbench.phrasing import counted

_PROGRESS = pa.schema({"run_id": TEXT, "annotator": TEXT, "status": TEXT, "created_at": TIME})
_VERDICTS = pa.schema(
    {"run_id": TEXT, "annotator": TEXT, "success": pa.bool_(), "mode": TEXT, "created_at": TIME}
)
_CONFLICTS = pa.schema([*LABELS, ("success", pa.bool_()), ("event", TEXT)])
_TICK = 2e-6
_CORPORA_KEPT = 4


class LabelStore:
    """A team's labels, kept in a folder that any number of kernels and machines may write to at once.

    A change is on disk before its method returns; if it cannot be, the method raises WorkbenchError
    and may be called again. Every reading sees what other writers have added. Safe across threads.

    Parameters
    ----------
    folder : path
        Made at the first write.

    Attributes
    ----------
    folder : Path

    Examples
    --------
    >>> store = wb.LabelStore("labels/")
    >>> store.add(corpus, run_id, 12, annotator="ana", category="invented_information")
    >>> store.frame(corpus)
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = local_path(folder)
        self._log = EventLog(self.folder)
        self._lock = threading.RLock()
        self._forget()
        self._catch_up()

    def add(
        self,
        corpus: Corpus,
        run_id: str,
        step: int | None = None,
        *,
        annotator: str,
        kind: str = "critical",
        category: str | None = None,
        note: str | None = "",
        taxonomy: str | None = None,
        origin: str = "human",
        mode: str | None = None,
        seconds: float | None = None,
        label_id: str | None = None,
    ) -> str:
        """Store a label and return its id.

        A critical, clean or unsure label replaces the annotator's earlier one of those on the run. Any
        other replaces theirs of the same kind on the same step, which is how a note is edited.

        Parameters
        ----------
        corpus : Corpus
            The logs that hold the run.
        run_id : str
            The run to label.
        step : int or None
            None for clean, unsure and note, which are about the whole run.
        annotator : str
            Whose label it is.
        kind : {"critical", "error", "symptom", "recovery", "clean", "unsure", "note"}
            What the label says of the step or the run.
        category, taxonomy : str, optional
            Any text, usually a category's id and the name of its taxonomy.
        note : str, optional
            Free text.
        origin : {"human", "model", "simulated"}
            Who made the judgement.
        mode : {"blind", "assisted", "adjudicated"}, optional
            An adjudicated label stands beside the same annotator's original.
        seconds : float, optional
            Time spent on the run so far.
        label_id : str, optional
            An id of your own. Repeating the call with it changes nothing, so a retry is safe.

        Returns
        -------
        str
            The label's id.
        """
        label = Label(label_id or "", run_id, step, kind, category, taxonomy, note, annotator, origin, mode)
        event = label_event(corpus, replace(label, seconds=seconds))
        replace_current(self, corpus, [event])
        return event.id

    def remove(self, label_id: str, *, annotator: str) -> None:
        """Withdraw one of the annotator's own labels, or discard a version listed by :meth:`conflicts`.

        Parameters
        ----------
        label_id : str
            A label that has been replaced since is left as it is.
        annotator : str
            Whose label it is.
        """
        with lock_state(self) as state:
            label = state.events.get(label_id)
            is_rival = any(label in conflict.rivals for conflict in state.conflicts())
            if label is None or not (label.event == "label" or is_rival):
                raise WorkbenchError(f"There is no label {label_id!r} in {self.folder}. See store.frame().")
            if label.annotator != annotator_name(annotator):
                raise WorkbenchError(f"Label {label_id} is {label.annotator}'s. Only they can remove it.")
            if is_rival:
                dismissal = new_event("dismiss", label.run_id, annotator, None)
                append_events(self, [replace(dismissal, replaces=[label_id])])
            elif state.is_in_force(label):
                append_events(self, [removal_of(label)])

    def undo(self, *, annotator: str, change_id: str | None = None) -> str | None:
        """Revert the annotator's last change, bringing back what it replaced. Repeat to go further back.

        Parameters
        ----------
        annotator : str
            Whose change to revert.
        change_id : str, optional
            An id of your own. Repeating the call with it changes nothing, so a retry is safe.

        Returns
        -------
        str or None
            The id of the run concerned, or None if there is nothing to undo.
        """
        name = annotator_name(annotator)
        with lock_history(self) as history:
            if change_id in history.events:
                return history.events[change_id].run_id
            if (last := history.last_change(name)) is None:
                return None
            undo = new_event("undo", last.run_id, name, change_id)
            append_events(self, [replace(undo, supersedes=last.id)])
            return last.run_id

    def mark(
        self,
        run_id: str,
        status: str,
        *,
        annotator: str,
        change_id: str | None = None,
        corpus: Corpus | None = None,
    ) -> None:
        """Record how far the annotator is with a run.

        Parameters
        ----------
        run_id : str
            The run.
        status : {"done", "skipped", "open"}
            "open" takes back an earlier mark.
        annotator : str
            Whose progress it is.
        change_id : str, optional
            As in :meth:`undo`.
        corpus : Corpus, optional
            The logs that hold the run. With them, the mark follows the run if its id changes.
        """
        require_choice("status", status, STATUSES)
        self._record(replace(new_event("mark", run_id, annotator, change_id), status=status), corpus)

    def set_verdict(
        self,
        run_id: str,
        success: bool | None,
        *,
        annotator: str,
        mode: str | None = None,
        change_id: str | None = None,
        corpus: Corpus | None = None,
    ) -> None:
        """Record whether the annotator thinks that a run passed.

        Parameters
        ----------
        run_id : str
            The run.
        success : bool or None
            None withdraws their verdict.
        annotator : str
            Whose verdict it is.
        mode : {"blind", "assisted", "adjudicated"}, optional
            As in :meth:`add`.
        change_id : str, optional
            As in :meth:`undo`.
        corpus : Corpus, optional
            The logs that hold the run. With them, the verdict never passes to another run with this id.
        """
        if not isinstance(success, bool | np.bool_ | None):
            raise WorkbenchError(f"A verdict is True, False or None, not {success!r}.")
        require_choice("mode", mode, (*MODES, None))
        event = new_event("verdict", run_id, annotator, change_id)
        self._record(replace(event, success=None if success is None else bool(success), mode=mode), corpus)

    def frame(self, corpus: Corpus | None = None) -> pd.DataFrame:
        """The labels in force, oldest first.

        Parameters
        ----------
        corpus : Corpus, optional
            Gives each label the ``run_id`` and ``step`` that it has in these logs.

        Returns
        -------
        DataFrame
            The columns of ``corpus.labels``. With a corpus, also ``labelled_step``, the number that the
            step had, and ``status``: ok, moved, or orphaned if the run or the step is gone.
        """
        with lock_state(self, corpus) as state:
            labels = sorted(state.in_force("label", anywhere=True), key=in_time)
            table = table_of(labels, LABELS)
            if corpus is not None:
                statuses = pa.array([state.status[label.id] for label in labels], TEXT)
                steps = pa.array([state.history.events[label.id].step for label in labels], pa.int64())
                table = table.append_column("status", statuses).append_column("labelled_step", steps)
        return as_frame(table)

    def conflicts(self, corpus: Corpus | None = None) -> pd.DataFrame:
        """The changes that were made without seeing the version in force, and wait for a choice.

        To take one, :meth:`add` it again. To discard it, :meth:`remove` it. Label panels show them too.

        Parameters
        ----------
        corpus : Corpus, optional
            As in :meth:`frame`.

        Returns
        -------
        DataFrame
            The columns of :meth:`frame`, ``success`` for a verdict, ``event`` (label, remove or verdict)
            and ``in_force``, the id of the version that counts meanwhile, if there is one.
        """
        with lock_state(self, corpus) as state:
            pairs = [(rival, current) for current, rivals in state.conflicts() for rival in rivals]
        in_force = pa.array([current and current.id for _, current in pairs], TEXT)
        return as_frame(table_of([pair[0] for pair in pairs], _CONFLICTS).append_column("in_force", in_force))

    def progress(self, corpus: Corpus | None = None) -> pd.DataFrame:
        """The runs that each annotator has done or skipped.

        Parameters
        ----------
        corpus : Corpus, optional
            Keeps only the runs of these logs, under the ids that they have there.

        Returns
        -------
        DataFrame
            run_id, annotator, status, created_at.
        """
        return self._listed("mark", corpus, _PROGRESS)

    def verdicts(self, corpus: Corpus | None = None) -> pd.DataFrame:
        """Everyone's verdicts.

        Parameters
        ----------
        corpus : Corpus, optional
            As in :meth:`progress`.

        Returns
        -------
        DataFrame
            run_id, annotator, success, mode, created_at.
        """
        return self._listed("verdict", corpus, _VERDICTS)

    def outcomes(self) -> pd.DataFrame:
        """One verdict per run, for ``wb.load(logs, outcomes=...)``.

        The latest adjudicated verdict wins, else the majority. A tied run is left out. The run graded
        last comes last.

        Returns
        -------
        DataFrame
            run_id, success, and run_key, by which loading tells the run from another with its id.
        """
        by_run = defaultdict(list)
        with lock_state(self) as state:
            keys = dict(zip(state.events, run_keys(list(state.events.values())), strict=True))
            for verdict in sorted(state.in_force("verdict"), key=in_time):
                if verdict.success is not None:
                    by_run[verdict.run_id, lasting_part(keys[verdict.id])].append(verdict)
        rows = []
        for verdicts in sorted(by_run.values(), key=lambda verdicts: in_time(verdicts[-1])):
            final = [verdict for verdict in verdicts if verdict.mode == "adjudicated"]
            if margin := sum(1 if verdict.success else -1 for verdict in final[-1:] or verdicts):
                rows.append((verdicts[-1].run_id, margin > 0, keys[verdicts[-1].id]))
        return frame_of(rows, {"run_id": TEXT, "success": pa.bool_(), "run_key": TEXT})

    @property
    def problems(self) -> pd.DataFrame:
        """The lines that could not be read, such as one torn by a crash: source, line, level, message."""
        with lock_history(self):
            return as_frame(table_of(self._log.problems, PROBLEMS))

    def __repr__(self) -> str:
        labels, skipped, conflicts = self.frame(), len(self.problems), len(self.conflicts())
        return (
            f"LabelStore({str(self.folder)!r}): {counted(len(labels), 'label')} on "
            f"{counted(labels['run_id'].nunique(), 'run')} by "
            f"{counted(labels['annotator'].nunique(), 'annotator')}"
            + (f"; {counted(conflicts, 'conflict')}, see .conflicts()" if conflicts else "")
            + (f"; {counted(skipped, 'line')} skipped, see .problems" if skipped else "")
        )

    def _record(self, event: Event, corpus: Corpus | None) -> None:
        if corpus is not None:
            require_run(corpus, event.run_id)
            event = anchor_event(corpus, event)
        replace_current(self, corpus, [event])

    def _listed(self, kind: str, corpus: Corpus | None, schema: pa.Schema) -> pd.DataFrame:
        with lock_state(self, corpus) as state:
            return as_frame(
                table_of(sorted((e for e in state.in_force(kind) if e.content), key=in_time), schema)
            )

    def _forget(self) -> None:
        self._log.rewind()
        self._history = EventHistory()
        self._state_for = lru_cache(_CORPORA_KEPT)(partial(LabelState, self._history))

    def _catch_up(self) -> None:
        while True:
            try:
                self._history.add(self._log.read())
                return
            except BaseException as error:
                # Whatever stopped the reading, an interrupt included, no line may be passed over.
                self._forget()
                if not isinstance(error, RewrittenError):
                    raise


# The functions below are for the library's own use, which is why they are not methods.


def as_store(labels: LabelStore | str | os.PathLike[str]) -> LabelStore:
    return labels if isinstance(labels, LabelStore) else LabelStore(labels)


@contextmanager
def lock_history(store: LabelStore) -> Iterator[EventHistory]:
    """Hold the store's lock, with everything that is on disk read."""
    with store._lock:
        store._catch_up()
        yield store._history


@contextmanager
def lock_state(store: LabelStore, corpus: Corpus | None = None) -> Iterator[LabelState]:
    """Hold the store's lock, and give what is in force for a corpus."""
    with lock_history(store):
        state = store._state_for(corpus if corpus is None else require_corpus(corpus))
        state.refresh()
        yield state


def replace_current(store: LabelStore, corpus: Corpus | None, events: list[Event]) -> None:
    """Store events in place of whatever is in force, as a call from Python asks."""
    with lock_state(store, corpus) as state:
        append_events(store, [state.link(proposal, None) for proposal in state.place(events)])


def append_events(store: LabelStore, events: Iterable[Event]) -> None:
    """Write the events whose ids are new, each annotator's all or none. One with no time gets the latest."""
    with lock_history(store) as history:
        fresh: dict[str, dict[str, Event]] = defaultdict(dict)
        clocks = dict(history.latest)
        for event in events:
            if (known := history.events.get(event.id)) is not None:
                if (known.annotator, known.run_id) != (event.annotator, event.run_id):
                    raise WorkbenchError(f"The id {event.id!r} is taken by another label. Use a new one.")
                continue
            if not event.created_at:
                # Later than all that this annotator has written, even on a machine whose clock is behind.
                now = max(time.time(), clocks.get(event.annotator, 0) + _TICK)
                event.created_at = clocks[event.annotator] = round(now, 6)
            fresh[event.annotator][event.id] = event
        for annotator, theirs in fresh.items():
            store._log.append(annotator, list(theirs.values()))
