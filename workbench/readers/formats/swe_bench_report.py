"""The SWE-bench harness's reports and prediction lists. They hold no runs, but grade other files' runs.

Reports are read per instance, as a run's summary, as the leaderboard's ``results.json``, or as a table of
``instance_id`` and ``resolved``. In a summary, an empty patch or a harness error is a failure.
"""

from collections.abc import Iterator
from typing import Any

from workbench.readers.attachment import Attachment
from workbench.readers.log_file import LogFile
from workbench.readers.values import as_dict, as_flag, as_list, without

NAME = "swe-bench-report"
PRIORITY = 45

_REPORT_MARKS = {"patch_exists", "patch_is_None", "patch_successfully_applied", "tests_status"}
_ROW_FIELDS = {"instance_id", "resolved", "patch_applied", "repo", "cost", "api_calls", *_REPORT_MARKS}
_PREDICTION_FIELDS = {"instance_id", "model_name_or_path", "model_patch"}
_HARNESS_FILES = ("patch.diff", "eval.sh", "test_output.txt", "run_instance.log")
_FAILED_LISTS = ("unresolved_ids", "empty_patch_ids", "error_ids", "no_generation", "no_logs", "generated")


def detect(file: LogFile) -> bool:
    if file.start.startswith(b"instances_by_exit_status:"):
        return True
    first = file.first
    entry = as_dict(next(iter(first.values()), None))
    return (
        _is_report(first)
        or _is_summary(first)
        or _is_row(first)
        or _is_prediction(first)
        or _is_prediction(entry)
        or (isinstance(entry.get("resolved"), bool) and (_is_report(entry) or entry.keys() <= _ROW_FIELDS))
    )


def read(file: LogFile) -> Iterator[Attachment]:
    # Claimed, as the list of exit statuses only repeats what each trajectory says.
    file.claim(file)
    for record in file.records:
        record = as_dict(record)
        if _is_summary(record):
            yield from _summarised(record, file)
        elif _is_row(record) or _is_report(record) or _is_prediction(record):
            # A flat report names its instance only by its folder.
            yield _attachment(record.get("instance_id") or file.folders[-1], record, file)
        else:
            yield from (_attachment(key, as_dict(entry), file) for key, entry in record.items())


def _is_report(record: dict[str, Any]) -> bool:
    return "resolved" in record and not _REPORT_MARKS.isdisjoint(record) and "messages" not in record


def _is_row(record: dict[str, Any]) -> bool:
    return {"instance_id", "resolved"} <= record.keys() <= _ROW_FIELDS


def _is_prediction(record: dict[str, Any]) -> bool:
    return "model_patch" in record and record.keys() <= _PREDICTION_FIELDS


def _is_summary(record: dict[str, Any]) -> bool:
    return isinstance(record.get("resolved_ids"), list) or (
        isinstance(record.get("resolved"), list) and "no_generation" in record
    )


def _attachment(key: Any, record: dict[str, Any], file: LogFile) -> Attachment:
    if _is_prediction(record):
        # No verdict, but an instance that has no trajectory gets reported.
        return Attachment(str(key))
    detailed = _is_report(record)
    if detailed:
        file.claim(*map(file.by_layout, _HARNESS_FILES))
    grader = without(record, "instance_id")
    return Attachment(
        str(key), success=as_flag(record.get("resolved")), reference={"grader": grader}, fallback=not detailed
    )


def _summarised(summary: dict[str, Any], file: LogFile) -> Iterator[Attachment]:
    statuses = {}
    if "resolved_ids" not in summary:
        # The leaderboard's results/results.json lists only passes: every other trajectory failed.
        names = (trajectory.name for trajectory in file.glob("../trajs/**/*.traj*"))
        statuses = {name.partition(".traj")[0]: "unresolved" for name in names}
    for name in (*reversed(_FAILED_LISTS), "resolved", "resolved_ids"):
        statuses |= {str(key): name.removesuffix("_ids") for key in as_list(summary.get(name))}
    for key, status in statuses.items():
        grader = {"resolved": status == "resolved", "status": status}
        yield Attachment(key, success=status == "resolved", reference={"grader": grader}, fallback=True)
