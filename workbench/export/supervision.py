"""A right, wrong or unknown for each reply of the agent, for training a process reward model."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa

from workbench.corpus import Corpus, Run
from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT
from workbench.diagnosis.inputs import Row, rows_by_run
from workbench.errors import WorkbenchError
from workbench.export.chat import chat_messages
from workbench.export.conversations import Conversations, Message, runs_to_export, tools_of
from workbench.export.writing import write_records
from workbench.files import PathLike
from workbench.labels.events import DECISIONS
from workbench.labels.sources import LabelSource, labels_frame
from workbench.readers.own_exports import Record
from workbench.redaction.redaction import Redaction
from workbench.redaction.redactor import Redactor
from workbench.study.decisions import Agreed, agreed_on, decisions_of, ratings_of

_STEP_LABELS = pa.schema({"run_id": TEXT, "step": pa.int64(), "label": pa.bool_(), "basis": TEXT})
_Rating = tuple[bool | None, str]


def step_labels(
    corpus: Corpus,
    path: PathLike,
    *,
    labels: LabelSource,
    passing: bool = False,
    mask: bool | Redactor = False,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Write each labelled conversation with a label for every reply of the agent.

    Replies before the agreed critical step are true, that one is false, and later ones are null unless
    they have a label of their own. A run with no agreed decision is left out.

    Parameters
    ----------
    corpus : Corpus
        The runs to write.
    path : path
        A ``.jsonl`` or ``.jsonl.gz`` file.
    labels : DataFrame, LabelStore or folder
        The labels to go by.
    passing : bool
        Also write the passing runs that have no decision, with their replies true.
    mask : bool or Redactor
        Redact keys, tokens, passwords and e-mail addresses, and print how many.
    overwrite : bool
        Replace a file that exists.

    Returns
    -------
    DataFrame
        A row per reply: ``run_id``, ``step``, ``label`` and ``basis``.

    Notes
    -----
    A line has ``messages``, ``tools`` and ``labels``, which gives each reply's ``message`` (its place),
    ``step``, ``label`` and ``basis``. A sub-agent has a line of its own, with the calling step in
    ``called_at``. The label is false on the basis ``critical`` or ``error``; true on ``before critical``
    (which is inferred), ``recovery``, ``clean`` or ``passed``; and null on ``disputed`` (a critical label
    that was outvoted) or ``after critical``. Where the critical step is the user's, no reply is false.

    Examples
    --------
    >>> wb.export.step_labels(corpus, "steps.jsonl", labels="labels/")
    """
    frame = labels_frame(corpus, labels)
    marks, decided = rows_by_run(corpus, frame, "labels", "kind"), agreed_decisions(corpus, frame)
    wanted = corpus.runs["run_id"].isin(list(decided))
    if passing:
        rated = [run_id for run_id, rows in marks.items() if any(row["kind"] in DECISIONS for row in rows)]
        wanted |= corpus.runs["success"].fillna(False) & ~corpus.runs["run_id"].isin(rated)
    if not wanted.any():
        raise WorkbenchError(
            f"No run of {corpus.name} has a critical or clean label that most of its annotators agree on. "
            "Label some runs, or adjudicate them."
        )
    rows: list[Record] = []

    def records(redaction: Redaction) -> Iterator[Record]:
        for run in runs_to_export(corpus.filter(wanted), redaction):
            decision = decided.get(run.run_id)
            ratings = _ratings(run, decision, marks.get(run.run_id, []))
            for caller, messages in Conversations(run).messages.items():
                if replies := [_reply(message, ratings) for message in messages if message.is_reply]:
                    rows.extend({"run_id": run.run_id, **reply} for reply in replies)
                    yield _record(run, decision, caller, messages, replies)

    write_records(records, path, corpus, labels=frame, mask=mask, overwrite=overwrite)
    return frame_of(rows, _STEP_LABELS)


def agreed_decisions(corpus: Corpus, labels: LabelSource) -> dict[str, Agreed]:
    """The critical or clean label of each run: the adjudicated one, else the majority's."""
    agreed = map(agreed_on, ratings_of(decisions_of(corpus, labels)).values())
    return {decision.run_id: decision for decision in agreed if decision and decision.kind != "unsure"}


def _ratings(run: Run, decision: Agreed | None, marks: list[Row]) -> list[_Rating]:
    """By step. Labels are compared by turn, so all the steps of a turn are rated alike."""
    if not decision or decision.origin != "model":
        marks = [mark for mark in marks if mark.get("origin") != "model"]
    if decision and decision.mode == "adjudicated":
        marks = [mark for mark in marks if mark.get("mode") == "adjudicated" or mark["kind"] != "critical"]
    by_turn: dict[int, _Rating] = {}
    # A later kind overrules an earlier. A critical label that lost the vote still casts doubt on its turn.
    for kind, rating in (
        ("recovery", (True, "recovery")),
        ("critical", (None, "disputed")),
        ("error", (False, "error")),
    ):
        by_turn |= {run.steps[m["step"]].turn: rating for m in marks if m["kind"] == kind and "step" in m}
    if decision is None or decision.step is None:
        return [by_turn.get(step.turn, (True, "clean" if decision else "passed")) for step in run.steps]
    critical = run.steps[decision.step].turn
    by_turn[critical] = (False, "critical")
    return [
        by_turn.get(
            step.turn, (True, "before critical") if step.turn < critical else (None, "after critical")
        )
        for step in run.steps
    ]


def _reply(message: Message, ratings: list[_Rating]) -> Record:
    # A thought that had a turn of its own can be the wrong part of a reply.
    wrong = (ratings[step.step] for step in message.steps if ratings[step.step][0] is False)
    label, basis = next(wrong, ratings[message.head.step])
    return {"step": message.head.step, "label": label, "basis": basis}


def _record(
    run: Run, decision: Agreed | None, caller: int | None, messages: list[Message], replies: list[Record]
) -> Record:
    written = chat_messages(messages)
    places = [place for place, message in enumerate(written) if message["role"] == "assistant"]
    return {
        "run_id": run.run_id,
        "task_id": run.task_id,
        "success": run.success,
        "called_at": caller,
        "category": decision and decision.category,
        "origin": decision and decision.origin,
        "messages": written,
        "tools": tools_of(run),
        "labels": [{"message": place, **reply} for place, reply in zip(places, replies, strict=True)],
    }
