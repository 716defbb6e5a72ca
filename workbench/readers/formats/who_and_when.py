"""Who&When: failed multi-agent runs, each with the step that its annotators blame."""

from collections.abc import Iterator
from typing import Any

from workbench.readers.builder import RunBuilder
from workbench.readers.log_file import LogFile
from workbench.readers.values import as_count, as_dict, as_flag, as_list, as_text, decoded, first_of, without

NAME = "who-and-when"
PRIORITY = 80

_VERDICTS = ("is_correct", "is_corrected")
_ANSWERS = ("ground_truth", "groundtruth")
_ANNOTATIONS = ("mistake_agent", "mistake_step", "mistake_reason", "mistake_type")


def detect(file: LogFile) -> bool:
    keys = file.first.keys()
    return "history" in keys and ("mistake_step" in keys or {"question_ID", "question"} <= keys)


def read(file: LogFile) -> Iterator[RunBuilder]:
    return file.each(lambda record: _run(record, file))


def _run(record: dict[str, Any], file: LogFile) -> RunBuilder:
    history = list(map(as_dict, as_list(decoded(record["history"]))))
    hand_crafted = not any(entry.get("name") for entry in history)
    task_id = as_text(record.get("question_ID"))
    run = RunBuilder(
        task_id=task_id,
        task=record.get("question"),
        agent="Magentic-One" if hand_crafted else "CaptainAgent",
        success=as_flag(first_of(record, *_VERDICTS)),
        reference=without({"answer": as_text(first_of(record, *_ANSWERS))}),
        meta=without(record, "history", "question", "question_ID", *_VERDICTS, *_ANSWERS, *_ANNOTATIONS),
    )
    run.stem = task_id and task_id[:8]
    if hand_crafted:
        run.keys.append(f"agentrx/{task_id}")
    for index, entry in enumerate(history):
        run.turn(index)
        _add_entry(run, entry)
    blamed = as_count(record.get("mistake_step"))
    if blamed is not None and 0 <= blamed < len(run.steps):
        run.label(run.steps[blamed], note=as_text(record.get("mistake_reason")), annotator="who-and-when")
        # Only failed runs have a step to blame, and not every copy keeps the verdict.
        run.run.success = bool(run.run.success)
    elif record.get("mistake_step") is not None:
        file.warn(f"Its label names step {record['mistake_step']}, which the run does not have.")
    return run


def _add_entry(run: RunBuilder, entry: dict[str, Any]) -> None:
    """Labels count entries, so each is one step, even an empty one."""
    text = as_text(entry.get("content"))
    speaker, _, manner = str(first_of(entry, "name", "role") or run.actor).partition(" (")
    manner = manner.removesuffix(")")
    if speaker in ("human", "user"):
        run.add("user", "user", text)
    elif manner == "thought":
        run.add("thought", speaker, text)
    elif manner.startswith("->"):
        run.add("message", speaker, text, meta={"to": manner[2:].strip()})
    else:
        run.add("message", speaker, text, meta={"note": manner} if manner else None)
