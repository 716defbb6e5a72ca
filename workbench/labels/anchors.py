"""How an event finds its run and its step again, whatever their id and number are now."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from workbench.corpus import Corpus, Step, iter_runs
from workbench.corpus.corpus import as_loaded, derived_by_id, run_ids_of
from workbench.corpus.identity import RunId, content_of, run_finder, short_hash
from workbench.corpus.tables import records_without_steps
from workbench.errors import WorkbenchError
from workbench.labels.events import Event

_SITTING_S = 3_600
_CLOCK_ERROR_S = 86_400
"""A log's local time may have been read as UTC."""
_TELLING = 40
"""Shorter texts, such as "OK", come up again in other steps and runs."""
_RANDOM_ID = 16
"""Shorter call ids, such as call_3, only count the calls."""


class Location(NamedTuple):
    """Where an event is in a corpus. The run is None if it is not there; the step also if it is gone."""

    run_id: str | None
    step: int | None
    status: str
    """ok, moved or orphaned."""


class Anchor(NamedTuple):
    """A step's fingerprint, which of the run's steps with that fingerprint it is, and their number."""

    fingerprint: str
    occurrence: int
    occurrences: int

    def as_text(self, step: int) -> str:
        """One cell of an export, which a spreadsheet leaves alone: ``3fa9…:0/1@12``."""
        return f"{self.fingerprint}:{self.occurrence}/{self.occurrences}@{step}"

    @classmethod
    def from_text(cls, text: str) -> tuple["Anchor", int]:
        """The anchor, and the number that its step had."""
        parts = re.fullmatch(r"([0-9a-f]{16}):([0-9]{1,9})/([0-9]{1,9})@([0-9]{1,9})", text.lower())
        if not parts or int(parts[2]) >= int(parts[3]):
            raise WorkbenchError(f"Its fingerprint {text!r} is not as it was exported. Empty that cell.")
        return cls(parts[1], int(parts[2]), int(parts[3])), int(parts[4])


class RunAnchors:
    """The fingerprints of one run's steps, and the other clues by which a step is known."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self._fingerprints = [fingerprint(step) for step in steps]
        self._clues = [_clues(step) for step in steps]
        self._steps: dict[str | None, list[int]] = {}
        for number, digest in enumerate(self._fingerprints):
            for name in {digest, *self._clues[number]}:
                self._steps.setdefault(name, []).append(number)
        self.prose = {
            digest
            for digest, step in zip(self._fingerprints, steps, strict=True)
            if step.kind in ("message", "thought") and len(step.text or "") >= _TELLING
        }
        """The fingerprints of the steps that another attempt would have worded differently."""

    def __len__(self) -> int:
        return len(self._fingerprints)

    def of(self, step: int) -> Anchor:
        alike = self._steps[self._fingerprints[step]]
        return Anchor(self._fingerprints[step], alike.index(step), len(alike))

    def key_of(self, step: int) -> str:
        """The clues that no other step of the run has."""
        return ".".join(["S", *(clue for clue in self._clues[step] if len(self._steps[clue]) == 1)])

    def find(self, label: Event) -> int | None:
        """The number that the label's step has now, or None if that cannot be told."""
        alike = self._steps.get(label.fingerprint, [])
        if len(alike) == label.occurrences == 1:
            return alike[0]
        for clue in (label.step_key or "").split(".")[1:]:
            steps = self._steps.get(clue, [])
            if len(steps) == 1 and (not alike or steps[0] in alike):
                return steps[0]
        if len(alike) < label.occurrences:
            return None  # One of the identical steps is gone, and it may be this one.
        step = alike[label.occurrence]
        # More identical steps than before are harmless only if the log grew at its end.
        return step if len(alike) == label.occurrences or step == label.step else None


def fingerprint(step: Step) -> str:
    """Kind, tool, and arguments or text. Stored labels depend on this staying exactly as it is."""
    content = content_of(step).removeprefix(f"{step.tool}\0" if step.kind == "tool" else "")
    return hashlib.sha256(json.dumps([step.kind, step.tool, content]).encode()).hexdigest()[:16]


def anchors_of(corpus: Corpus, run_ids: Iterable[str]) -> dict[str, RunAnchors]:
    """Anchors by run id, covering those of ``run_ids`` that are in the corpus. Computed once a run."""
    known: dict[str, RunAnchors] = derived_by_id(corpus, "label anchors", dict)
    present = run_ids_of(corpus)
    if wanted := [run_id for run_id in dict.fromkeys(run_ids) if run_id not in known and run_id in present]:
        run_finder(corpus).contents(wanted)  # In batches too, where each event would read its own run.
        known.update((run.run_id, RunAnchors(run.steps)) for run in iter_runs(corpus.filter(wanted)))
    return known


def anchor_event(corpus: Corpus, event: Event) -> Event:
    """The event with all that finds its run and its step again. Both must be in the corpus."""
    run_id = event.run_id
    event = replace(event, run_key=run_finder(corpus).contents([run_id])[run_id].key.as_text())
    if event.step is not None:
        anchors = anchors_of(corpus, [run_id])[run_id]
        event.fingerprint, event.occurrence, event.occurrences = anchors.of(event.step)
        event.step_key = anchors.key_of(event.step)
    return event


def locate_events(corpus: Corpus, events: Iterable[Event]) -> list[Location]:
    """Where each label, mark or verdict is in the corpus. Those with no run key lean on the others."""
    events = list(events)
    runs = list(zip((event.run_id for event in events), run_keys(events), strict=True))
    keyed = run_finder(corpus).find((run_id, key) for run_id, key in runs if key)
    keyless = _find_keyless(corpus, [event for event, (_, key) in zip(events, runs, strict=True) if not key])
    present = run_ids_of(corpus)
    found = [keyed[run_id, key] if key else keyless.get(run_id, run_id) for run_id, key in runs]
    names = [
        name if name in present and (key or not _predates(corpus, event, name)) else None
        for name, event, (_, key) in zip(found, events, runs, strict=True)
    ]
    anchors = anchors_of(corpus, (n for n, e in zip(names, events, strict=True) if n and e.step is not None))

    def locate(event: Event, name: str | None) -> Location:
        if name is None or event.step is None:
            return Location(name, None, "ok" if name else "orphaned")
        step = anchors[name].find(event)
        return Location(name, step, "orphaned" if step is None else "ok" if step == event.step else "moved")

    return list(map(locate, events, names))


def run_keys(events: Sequence[Event]) -> list[str | None]:
    """Each event's run key. A mark or a verdict given without a corpus takes one from the same sitting."""
    keyed = defaultdict(list)
    for event in events:
        if event.run_key:
            keyed[event.run_id].append(event)

    def lent(event: Event) -> str | None:
        gaps = [(abs(other.created_at - event.created_at), other.run_key) for other in keyed[event.run_id]]
        return min(gaps)[1] if gaps and min(gaps)[0] <= _SITTING_S else None

    return [event.run_key or (lent(event) if event.kind is None else None) for event in events]


def _clues(step: Step) -> list[str]:
    """Hashes that tell identical calls apart, and that know a step which a reader now reads differently."""
    content, result = content_of(step), (step.result or "").strip()
    clues = (
        result and f"{content}\0{result}",
        len(step.call_id or "") >= _RANDOM_ID and step.call_id,
        content,
        len(result) >= _TELLING and " ".join(result[:2_000].split()),
    )
    return [short_hash(clue) for clue in clues if clue]


def _find_keyless(corpus: Corpus, events: Iterable[Event]) -> dict[str, str | None]:
    """For events with no run key, such as the first release's: the run of each id that is not here."""
    finder, whole = run_finder(corpus), as_loaded(corpus)
    present, absent = run_ids_of(whole), defaultdict(list)
    for event in events:
        if event.run_id not in present:
            absent[event.run_id].append(event)
    known: dict[tuple[str, ...], str | None] = derived_by_id(whole, "renamed runs", dict)
    asked = {run_id: (run_id, *(event.id for event in own)) for run_id, own in absent.items()}
    candidates = {run_id: finder.candidates(run_id) for run_id in absent if asked[run_id] not in known}
    anchors_of(whole, (name for names in candidates.values() for name in names))
    known |= {asked[run_id]: _renamed(whole, absent[run_id], names) for run_id, names in candidates.items()}
    return {run_id: known[asked[run_id]] for run_id in absent}


def _predates(corpus: Corpus, event: Event, run_id: str) -> bool:
    """Whether the event was made before the run began, and so is about an earlier one."""
    whole = as_loaded(corpus)

    def starts() -> dict[str, float | None]:
        return {run.run_id: run.started_at for run in records_without_steps(whole.runs)}

    return 0 < event.created_at < (derived_by_id(whole, "starts", starts)[run_id] or 0) - _CLOCK_ERROR_S


def _renamed(corpus: Corpus, events: list[Event], candidates: list[str]) -> str | None:
    """The one run that can be shown to have had the events' id."""
    was, labels = RunId.parse(events[0].run_id), [event for event in events if event.step is not None]
    contents, anchors = run_finder(corpus).contents(candidates), anchors_of(corpus, candidates)
    ranked = defaultdict(list)
    for name in candidates:
        now, content = RunId.parse(name), contents[name]
        steps = [anchors[name].find(label) for label in labels]
        had_digest = was.digest in content.digests
        is_namesake = was.stem == now.stem and bool(now.digest) and not was.digest and None not in steps
        has_prose = None not in steps and any(label.fingerprint in anchors[name].prose for label in labels)
        if (had_digest or is_namesake or has_prose) and not _predates(corpus, events[-1], name):
            is_exact = had_digest and content.key.digest.startswith(was.digest)
            is_in_place = steps == [label.step for label in labels]
            ranked[was.stem == now.stem, had_digest, is_exact, is_in_place, was.repeat == now.repeat].append(
                name
            )
    best = ranked[max(ranked)] if ranked else []
    return best[0] if len(best) == 1 else None
