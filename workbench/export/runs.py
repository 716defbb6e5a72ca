"""Whole runs in other tools' formats, which ``load`` reads back step for step."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from workbench.corpus import Corpus, Run, Step, require_corpus
from workbench.diagnosis.inputs import Row, rows_by_run
from workbench.errors import WorkbenchError
from workbench.export.chat import chat_messages
from workbench.export.conversations import Conversations, runs_to_export, tools_of
from workbench.export.trajectories import trajectory_of
from workbench.export.writing import write_records
from workbench.files import PathLike
from workbench.labels.events import RUN_KINDS
from workbench.labels.sources import LabelSource, labels_frame
from workbench.readers import own_exports
from workbench.readers.own_exports import KEY, Record
from workbench.readers.values import as_time, without
from workbench.redaction.redaction import Redaction
from workbench.redaction.redactor import Redactor


def atif(
    corpus: Corpus,
    path: PathLike,
    *,
    labels: LabelSource | None = None,
    mask: bool | Redactor = False,
    overwrite: bool = False,
) -> None:
    """Write runs as ATIF 1.7, the trajectory format of Harbor.

    Parameters
    ----------
    corpus : Corpus
        The runs to write.
    path : path
        A ``.jsonl`` or ``.jsonl.gz`` file, a ``.json`` file for a single run, or a folder for a file per run.
        The last two get their pictures as files in ``images/``, where Harbor looks for them.
    labels : DataFrame, LabelStore or folder, optional
        Labels to go with the runs. They come back as ``corpus.labels``.
    mask : bool or Redactor
        Redact keys, tokens, passwords and e-mail addresses, and print how many.
    overwrite : bool
        Replace files that exist.

    Notes
    -----
    A turn is one agent step, and a sub-agent an embedded trajectory. The run's columns, the answer key
    among them, are in ``extra``. A folder or a ``.json`` file passes the validator of Harbor 0.26.

    Examples
    --------
    >>> wb.export.atif(corpus, "runs.jsonl", mask=True)
    """
    frame, labelled = _given_labels(require_corpus(corpus), labels)

    def documents(redaction: Redaction) -> Iterator[Record]:
        for run in runs_to_export(corpus, redaction):
            document, held = trajectory_of(Conversations(run))
            parts = own_exports.atif_parts(document)
            yield document | {"extra": _details(run, held, parts, labelled)}

    write_records(documents, path, corpus, labels=frame, mask=mask, overwrite=overwrite, are_documents=True)


def messages(
    corpus: Corpus,
    path: PathLike,
    *,
    labels: LabelSource | None = None,
    details: bool = True,
    mask: bool | Redactor = False,
    overwrite: bool = False,
) -> None:
    """Write runs as OpenAI chat-completions messages, a run a line.

    Parameters
    ----------
    corpus : Corpus
        The runs to write.
    path : path
        A ``.jsonl`` or ``.jsonl.gz`` file.
    labels : DataFrame, LabelStore or folder, optional
        Labels to go with the runs. They come back as ``corpus.labels``.
    details : bool
        Keep under ``metadata`` what messages cannot hold: verdicts, answer keys, times, sub-agents and
        labels. False leaves only ``messages`` and ``tools``, as for fine-tuning.
    mask : bool or Redactor
        Redact keys, tokens, passwords and e-mail addresses, and print how many.
    overwrite : bool
        Replace a file that exists.

    Notes
    -----
    A line has ``messages``, ``tools`` and ``metadata``. A turn is one assistant message, with its thought
    as ``reasoning_content``. A sub-agent is its call and its answer. Pictures are data URLs, and a call's
    go in a user message named ``screenshots``.

    Examples
    --------
    >>> wb.export.messages(corpus.filter("success"), "train.jsonl", details=False)
    """
    if labels is not None and not details:
        raise WorkbenchError("Labels are kept with the details. Leave out labels= or details=False.")
    frame, labelled = _given_labels(require_corpus(corpus), labels)

    def records(redaction: Redaction) -> Iterator[Record]:
        for run in runs_to_export(corpus, redaction):
            main = Conversations(run).messages[None]
            record = without({"messages": chat_messages(main), "tools": tools_of(run) or None})
            if details:
                held = [step for message in main for step in message.steps]
                parts = own_exports.chat_parts(record["messages"])
                record["metadata"] = _details(run, held, parts, labelled)
            yield record

    write_records(records, path, corpus, labels=frame, mask=mask, overwrite=overwrite)


def _given_labels(
    corpus: Corpus, labels: LabelSource | None
) -> tuple[pd.DataFrame | None, dict[str, list[Row]]]:
    if labels is None:
        return None, {}
    frame = labels_frame(corpus, labels)
    return frame, rows_by_run(corpus, frame, "labels", "kind")


def _details(run: Run, held: list[Step], parts: list[Step], labelled: dict[str, list[Row]]) -> Record:
    """The run's columns, and how each step differs from the part that a reader will find for it."""
    places = {step.step: place for place, step in enumerate(held)}
    rows = []
    for step in run.steps:
        place = places.get(step.step)
        part = Step() if place is None else parts[place]
        differing = (name for name in own_exports.STEP_COLUMNS if getattr(step, name) != getattr(part, name))
        rows.append(without({"part": place}) | {name: getattr(step, name) for name in differing})
    labels = [
        _label(row) for row in labelled.get(run.run_id, ()) if "step" in row or row["kind"] in RUN_KINDS
    ]
    details = {
        "version": own_exports.VERSION,
        "parts": own_exports.outline_of(parts),
        "steps": rows,
        "meta": run.meta,
        "labels": labels or None,
    }
    return without({name: getattr(run, name) for name in own_exports.RUN_COLUMNS}) | {KEY: without(details)}


def _label(row: Row) -> dict[str, Any]:
    label = {name: row.get(name) for name in own_exports.LABEL_COLUMNS}
    return without(label | {"created_at": as_time(row.get("created_at"))})
