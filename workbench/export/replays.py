"""What it takes to try a fix: the messages up to a suspect step, and what went wrong there."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa

from workbench.corpus import Corpus, Run, require_corpus
from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.diagnosis.inputs import Row, rows_by_run
from workbench.errors import WorkbenchError
from workbench.export.chat import chat_messages, count_calls
from workbench.export.conversations import Conversations, arguments_of, runs_to_export, tools_of
from workbench.export.supervision import agreed_decisions
from workbench.export.writing import write_records
from workbench.files import PathLike
from workbench.labels.sources import LabelSource, labels_frame
from workbench.readers.own_exports import Record
from workbench.redaction.redaction import Redaction
from workbench.redaction.redactor import Redactor

_REPLAYS = pa.schema({"run_id": TEXT, "step": pa.int64(), "source": TEXT, "reason": TEXT})


def replay(
    corpus: Corpus,
    path: PathLike,
    *,
    run_id: str | None = None,
    step: int | None = None,
    labels: LabelSource | None = None,
    suspects: pd.DataFrame | None = None,
    findings: pd.DataFrame | None = None,
    mask: bool | Redactor = False,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Write a line for each run that did not pass: the messages before its suspect step, and the diagnosis.

    Parameters
    ----------
    corpus : Corpus
        The runs to write.
    path : path
        A ``.jsonl`` or ``.jsonl.gz`` file.
    run_id : str, optional
        Write only this run. The rest of the corpus still informs the diagnosis.
    step : int, optional
        With ``run_id``, the step to stop before.
    labels : DataFrame, LabelStore or folder, optional
        A run's agreed critical step takes the place of its top suspect.
    suspects, findings : DataFrame, optional
        In place of those of :func:`workbench.localize` and :func:`workbench.detect`.
    mask : bool or Redactor
        Redact keys, tokens, passwords and e-mail addresses, and print how many.
    overwrite : bool
        Replace a file that exists.

    Returns
    -------
    DataFrame
        A row per line: ``run_id``, ``step``, ``source`` (given, label or suspect) and ``reason``.

    Notes
    -----
    A line has ``messages``, ``tools`` and ``model``, as the agent had them before the suspect reply;
    ``original``, the rest of that conversation; ``recorded_calls``, each call with its result, to stand in
    for the tools; the ``diagnosis``; and the answer key as ``reference``. If the suspect step is not the
    agent's, the cut is before the agent's next reply.

    Examples
    --------
    >>> wb.export.replay(corpus, "replays.jsonl", labels="labels/")
    """
    runs = require_corpus(corpus).runs
    if run_id is None and step is not None:
        raise WorkbenchError("step= needs run_id=, to say whose step it is.")
    chosen = corpus.filter(~runs["success"].fillna(False) if run_id is None else [run_id])
    diagnosis = Diagnosis(corpus, findings=findings, suspects=suspects)
    frame = None if labels is None else labels_frame(corpus, labels)
    if step is None:
        stops = _stops(diagnosis, frame)
    else:
        given = rows_by_run(chosen, pd.DataFrame({"run_id": [run_id], "step": [step]}), "arguments")
        stops = {name: {"step": rows[0]["step"], "source": "given"} for name, rows in given.items()}
    chosen = chosen.filter(chosen.runs["run_id"].isin(list(stops)))
    if not len(chosen):
        raise WorkbenchError(
            f"There is no suspect step in {run_id or corpus.name} to replay. Name one with run_id= and step=."
        )
    found = rows_by_run(chosen, diagnosis.findings, "findings")

    def records(redaction: Redaction) -> Iterator[Record]:
        for run in runs_to_export(chosen, redaction):
            yield _bundle(run, stops[run.run_id], found.get(run.run_id, []))

    write_records(records, path, corpus, labels=frame, mask=mask, overwrite=overwrite)
    written = [{"run_id": name, **stops[name]} for name in chosen.runs["run_id"]]
    return frame_of(written, _REPLAYS)


def _stops(diagnosis: Diagnosis, labels: pd.DataFrame | None) -> dict[str, Record]:
    stops = {
        top["run_id"]: {"step": top["step"], "source": "suspect", "reason": top["reason"] or None}
        for top in diagnosis.suspects.query("rank == 1").to_dict("records")
    }
    decided = {} if labels is None else agreed_decisions(diagnosis.corpus, labels)
    return stops | {
        run_id: {"step": d.step, "source": "label", "reason": d.note or None, "category": d.category}
        for run_id, d in decided.items()
        if d.step is not None
    }


def _bundle(run: Run, stop: Record, findings: list[Row]) -> Record:
    conversations = Conversations(run)
    messages, replies = conversations.replies_from(stop["step"])
    cut = replies[0] if replies else len(messages)
    return {
        "run_id": run.run_id,
        "task_id": run.task_id,
        "model": (replies and messages[cut].head.model) or run.model,
        "called_at": conversations.callers[stop["step"]],
        "messages": chat_messages(messages[:cut]),
        "tools": tools_of(run),
        "original": chat_messages(messages[cut:], calls_before=count_calls(messages[:cut])),
        "diagnosis": {
            **dict.fromkeys(("step", "source", "reason", "category")),
            **stop,
            "findings": [{name: row.get(name) for name in ("step", "check", "message")} for row in findings],
        },
        "recorded_calls": [
            {
                "step": c.step,
                "tool": c.tool,
                "arguments": arguments_of(c),
                "result": c.result,
                "is_error": c.is_error,
            }
            for message in messages
            for c in message.calls
        ],
        "reference": run.reference,
    }
