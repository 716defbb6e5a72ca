"""Storing a model's verdicts as labels."""

from typing import Any

import pandas as pd

from workbench.corpus import Corpus, Label
from workbench.diagnosis.inputs import rows_by_run
from workbench.errors import WorkbenchError
from workbench.labels import LabelStore
from workbench.labels.anchors import anchors_of
from workbench.labels.changes import label_event
from workbench.labels.store import replace_current
from workbench.llm.jobs import Row
from workbench.study.judges import top_verdicts


def store_verdicts(corpus: Corpus, suspects: pd.DataFrame, store: LabelStore, annotator: str) -> None:
    """Each run's top verdict becomes a label, unless the annotator's label there already says the same."""
    live = store.frame(corpus)
    own = live[live["annotator"] == annotator]
    if (own["origin"] != "model").any():
        raise WorkbenchError(
            f"{annotator}'s own labels would be replaced. Give the model another annotator=."
        )
    stored, verdicts = rows_by_run(corpus, own, "labels"), top_verdicts(corpus, suspects)
    anchors_of(corpus, verdicts)  # Reads the runs in batches, where each label would read its own.
    events = []
    for run_id, top in verdicts.items():
        fields: dict[str, Any] = {
            "step": top.get("step"),
            "kind": top["kind"],
            "category": top.get("category"),
            "taxonomy": top.get("taxonomy"),
            "note": _note(top) or None,
        }
        if not any(
            all(old.get(name) == new for name, new in fields.items()) for old in stored.get(run_id, [])
        ):
            label = Label(run_id=run_id, annotator=annotator, origin="model", **fields)
            events.append(label_event(corpus, label))
    replace_current(store, corpus, events)


def _note(row: Row) -> str:
    steps = ", ".join(map(str, row.get("evidence", ())))
    return f"{row.get('reason', '')} {f'Steps cited: {steps}.' if steps else ''}".strip()
