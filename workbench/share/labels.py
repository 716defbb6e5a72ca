"""A labels folder for a shared corpus, whose redacted steps have other fingerprints."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.corpus import Corpus
from workbench.documents import read_json
from workbench.files import write_whole
from workbench.labels import LabelStore
from workbench.labels.anchors import anchor_event, anchors_of, locate_events
from workbench.labels.state import in_time
from workbench.labels.store import append_events, lock_state
from workbench.meaning.answers import (
    AnswerStore,
    answered_names,
    behavior_stem,
    behaviors_folder,
    saved_behaviors,
)
from workbench.phrasing import counted
from workbench.redaction.redaction import Redaction

_TEXTS = ("id", "annotator", "note", "category", "taxonomy")


def copy_labels(
    store: LabelStore, folder: Path, corpus: Corpus, shared: Corpus, redaction: Redaction
) -> tuple[int, list[str]]:
    """Copy the labels, marks and verdicts in force on the runs of ``corpus`` to the same steps of ``shared``.

    Gives the number of labels copied, and sentences about what was not.
    """
    with lock_state(store) as state:
        events = sorted(
            (e for kind in ("label", "mark", "verdict") for e in state.in_force(kind)), key=in_time
        )
    renamed = dict(zip(corpus.runs["run_id"].tolist(), shared.runs["run_id"].tolist(), strict=True))
    located = list(zip(events, locate_events(corpus, events), strict=True))
    anchors_of(shared, (renamed[place.run_id] for _, place in located if place.run_id))  # In one pass.
    copies = []
    for event, (run_id, step, _) in located:
        if run_id is not None:
            texts: dict[str, Any] = {name: redaction.value(getattr(event, name)) for name in _TEXTS}
            copy = replace(event, run_id=renamed[run_id], step=step, step_key=None, supersedes=None, **texts)
            # A label whose step is gone keeps its number and its fingerprint, and so stays orphaned.
            copies.append(replace(anchor_event(shared, copy), step=event.step if step is None else step))
    append_events(LabelStore(folder), copies)
    places = [place for event, place in located if event.kind is not None]
    elsewhere = sum(place.run_id is None for place in places)
    orphaned = sum(place.status == "orphaned" for place in places) - elsewhere
    remarks = (
        ("Left out {} on runs that are not in this corpus.", elsewhere, "label"),
        ("Warning: the steps of {} are not in this corpus.", orphaned, "shared label"),
        ("Warning: left out {} in the labels folder.", len(store.problems), "unreadable line"),
    )
    return len(places) - elsewhere, [remark.format(counted(n, noun)) for remark, n, noun in remarks if n]


def copy_behaviors(
    store: LabelStore, folder: Path, corpus: Corpus, shared: Corpus, redaction: Redaction
) -> list[str]:
    """Copy the saved behaviours, and the answers about steps of ``corpus``. Gives a sentence if any."""
    saved, answers = saved_behaviors(store), 0
    for path, behavior in saved.items():
        content = read_json(path)
        content |= {key: redaction.text(content.get(key, "")) for key in ("name", "description")}
        # The file is named after the behaviour, so it may hold what was redacted.
        name = path.name if content["name"] == behavior.name else f"{behavior_stem(content['name'])}.json"
        write_whole(behaviors_folder(folder) / name, json.dumps(content).encode())
    for name in answered_names(store):
        copy = AnswerStore(folder, redaction.text(name)).store.folder
        answers += copy_labels(AnswerStore(store, name).store, copy, corpus, shared, redaction)[0]
    if not saved and not answers:
        return []
    return [f"It also has {counted(len(saved), 'saved behaviour')} and {counted(answers, 'answer')}."]
