"""ATIF and chat messages as ``wb.export`` writes them, with the details that the two formats lack.

The details are under ``workbench`` in ATIF's ``extra`` or the line's ``metadata``: ``version`` (1);
``parts``, a letter for each thought, message and call of the plain record; ``steps``, with each step's
``part`` and the columns that differ from it; the run's ``meta`` and ``labels``; and ``redacted``, if that
changed the run. Edited text is read as edited. If messages were added or removed, the run is read without its
details, with a warning.
"""

import base64
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from workbench.corpus import Step
from workbench.corpus.schema import STEP_KINDS
from workbench.documents import refuse_newer
from workbench.errors import WorkbenchError
from workbench.readers import own_exports
from workbench.readers.builder import RunBuilder
from workbench.readers.formats import atif
from workbench.readers.log_file import LogFile
from workbench.readers.own_exports import KEY, VERSION, Record
from workbench.readers.own_runs import run_of_record
from workbench.readers.values import as_dict, as_text, dicts, without

NAME = "workbench-export"
PRIORITY = 90


def detect(file: LogFile) -> bool:
    return bool(own_exports.details_in(file.first).get("version"))


def read(file: LogFile) -> Iterator[RunBuilder]:
    return file.each(lambda record: _run_of(record, file))


def _run_of(record: Record, file: LogFile) -> RunBuilder:
    is_atif = atif.is_trajectory(record)
    holder = "extra" if is_atif else "metadata"
    columns = as_dict(record.get(holder))
    if details := columns.get(KEY):
        refuse_newer("This export", details["version"], VERSION)
        _inline_pictures(record, file)
        parts = own_exports.atif_parts(record) if is_atif else own_exports.chat_parts(record["messages"])
        if details["parts"] == own_exports.outline_of(parts):
            return _restored(columns, details, parts)
        file.unknown("details and labels of runs whose messages were added or removed after the export")
    plain = record | {holder: without(columns, KEY)}
    return atif.run_of(plain, file) if is_atif else run_of_record(plain, file)


def _inline_pictures(record: Record, file: LogFile) -> None:
    """Pictures beside a trajectory become the data URLs that its details were written against."""
    for source in own_exports.picture_sources(record):
        if file.image(source.get("path")) and (picture := file.sibling(source["path"])):
            source["path"] = f"data:{source['media_type']};base64,{base64.b64encode(picture.data).decode()}"


def _restored(columns: Record, details: Record, parts: list[Step]) -> RunBuilder:
    run = RunBuilder(meta=details.get("meta"), **_only(columns, own_exports.RUN_COLUMNS))
    run.run.group, run.is_redacted = as_text(run.run.group), "redacted" in details
    for number, row in enumerate(details["steps"]):
        part = parts[row["part"]] if "part" in row else Step()
        step = replace(part, step=number, **_only(row, own_exports.STEP_COLUMNS))
        has_parent = type(step.parent) is int and 0 <= step.parent < number
        if step.kind not in STEP_KINDS or not (step.parent is None or has_parent):
            raise WorkbenchError(f"The kind or the parent of step {number} is not as it was exported.")
        if "args" in row and step.args is not None:
            json.loads(step.args)  # Everything downstream counts on it being JSON.
        run.steps.append(step)
    for label in dicts(details.get("labels")):
        labelled = None if label.get("step") is None else run.steps[label["step"]]
        run.label(labelled, **without(_only(label, own_exports.LABEL_COLUMNS), "step"))
    return run


def _only(record: Record, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: record[name] for name in names if name in record}
