"""Reading one file and its companions. Nothing here depends on what other files held."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from workbench.corpus import Label, Problem, Run
from workbench.corpus.identity import AGENT_KINDS, details_of, digest_of
from workbench.corpus.table_files import plain_name
from workbench.corpus.tables import to_json, valid_text
from workbench.errors import WorkbenchError
from workbench.readers.attachment import Attachment
from workbench.readers.builder import RunBuilder, as_logged
from workbench.readers.columns import missing_columns
from workbench.readers.log_file import UNREADABLE, LogFile, cause_of
from workbench.readers.parsing import is_deeper
from workbench.readers.registry import reader_for
from workbench.readers.self_check import checked_runs, suggestion
from workbench.readers.values import as_count, as_dict, as_flag, as_number, as_text, decoded

_NOT_READABLE = re.compile(r"[^\w.@+/-]+")
_SHORT_RUN = 1_000
"""In characters that the agent wrote."""
_LABEL_FIELDS = {"label_id", "run_id", "kind", "annotator"}
_EXCERPT_FIELDS = (
    {"run_id", "called_at", "messages", "original", "diagnosis"},
    {"run_id", "called_at", "messages", "labels"},
    {"chosen_run", "rejected_step"},
)


@dataclass(slots=True)
class ReadRun:
    """A run as its own file tells it. Assembly may still change its id and its verdict."""

    run: Run
    digest: str
    """A hash of the steps, by which a copy of the run is known."""
    scores: dict[str, float] = field(default_factory=dict)
    labels: list[Label] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    anchors: dict[int, int] = field(default_factory=dict)
    """``source_index`` to ``step``, for labels from side files."""
    takes_verdict: bool = True
    details: str | None = None
    """For a run so short that another may have the same steps: its format, and a hash of its other facts."""
    is_excerpt: bool = False
    """Whether it is from an export of ours that holds only a part of each run."""
    is_redacted: bool = False
    """Whether redaction changed it in an export of ours, so that its digest may not be that of its log."""


Item = ReadRun | Attachment | Problem


def read_file(file: LogFile) -> Iterator[Item]:
    """Everything that a file gives. Once it ends, ``file.report.claimed`` names the companions."""
    found = False
    try:
        reader = reader_for(file)
        if reader is None:
            raise WorkbenchError(_why_unknown(file))
        fields = set() if reader.priority >= 100 else _fields_of(file)
        if fields >= _LABEL_FIELDS:
            raise WorkbenchError("It holds labels, not runs. Read it with Study.import_labels.")
        for item in file.each(lambda item: _finished(item, file, reader.name), checked_runs(file, reader)):
            if isinstance(item, ReadRun):
                item.is_excerpt = any(marks <= fields for marks in _EXCERPT_FIELDS)
            found = True
            yield item
        if not found and not file.report.problems and not file.report.claimed:
            file.skip(f"It is in the {reader.name} format, but holds no runs.")
    except UNREADABLE as error:
        if found:
            file.warn(f"Only its start was read. {cause_of(error)}")
        else:
            # Its companions may still be readable alone.
            file.report.claimed.clear()
            file.report.parsed.clear()
            file.skip(cause_of(error))
    yield from _problems(file)


def _fields_of(file: LogFile) -> set[str]:
    return {plain_name(str(name)) for name in file.first}


def _finished(item: RunBuilder | Attachment, file: LogFile, format_name: str) -> ReadRun | Attachment:
    if isinstance(item, Attachment):
        return item
    anchors = item.anchors() if item.keys else {}
    run = item.finish()
    for what in item.left_out:
        file.unknown(what)
    run.format, run.source = run.format or format_name, run.source or file.source
    run.task_id, run.trial, run.model = as_text(run.task_id), as_count(run.trial), as_text(run.model)
    run.success, run.score = as_flag(run.success), as_number(run.score)
    run.reference, run.meta = as_dict(run.reference), as_dict(run.meta)
    _limit_depth(run, file)
    digest = digest_of(as_logged(run.steps))
    written = sum(len(str(step.args or step.text or "")) for step in run.steps if step.kind in AGENT_KINDS)
    run.run_id = valid_text(as_text(run.run_id) or _made_id(run, item.stem, digest))
    for step, label in item.labels:
        label.step = step.step if step else None
    return ReadRun(
        run,
        digest,
        {str(name): n for name, score in item.scores.items() if (n := as_number(score)) is not None},
        [label for _, label in item.labels],
        item.keys,
        {index: step.step for index, step in anchors.items()},
        item.takes_verdict,
        f"{run.format}:{details_of(run)}" if written < _SHORT_RUN else None,
        is_redacted=item.is_redacted,
    )


def _limit_depth(run: Run, file: LogFile) -> None:
    """JSON text inside a log is parsed after the log's own depth was checked."""
    limit = file.options.max_depth
    if is_deeper([run.meta, run.reference, *(step.meta for step in run.steps if step.meta)], limit):
        raise file.options.past("max_depth", "It is nested deeper than")
    for step in run.steps:
        text = step.args or ""
        if (
            len(text) > limit
            and text.count("{") + text.count("[") > limit
            and is_deeper([decoded(text)], limit)
        ):
            step.args = to_json(text)
            file.warn(
                str(file.options.past("max_depth", "Arguments are kept as text, being nested deeper than"))
            )


def _made_id(run: Run, stem: str | None, digest: str) -> str:
    name = _NOT_READABLE.sub("-", as_text(stem) or run.task_id or run.format or "run")[:60].strip("-")
    trial = "" if run.trial is None else f"-t{run.trial}"
    return f"{name.replace('/', '-')}{trial}-{digest[:8]}"


def _why_unknown(file: LogFile) -> str:
    if not file.start.strip():
        return "It is empty."
    if file.options.format:
        return f"It is not in the {file.options.format} format."
    if file.kind != "other" and not file.first_records(1):
        return "It has no records."
    if file.name.lower().endswith((".xlsx", ".xls", ".ods")):
        return 'It is a spreadsheet. Save the sheet as "CSV UTF-8".'
    if file.first:
        names = ", ".join(map(str, list(file.first)[:12]))
        if missing := missing_columns(file.first, file.options.columns):
            return f"columns= names {', '.join(map(repr, missing))}, but its columns are {names}."
        return f"No reader knows records with the fields {names}. {suggestion(file)}"
    return "It is in none of the formats that docs/formats.md lists."


def _problems(file: LogFile) -> Iterator[Problem]:
    report = file.report
    yield from report.problems
    used = {file.source, *(file.folder.prefix + path for path in report.claimed)}
    for source, content in report.parsed.items():
        if source in used:
            for line, (cut_off, cause) in sorted(content.bad_lines.items()):
                yield Problem(source, line, "warning" if cut_off else "skipped", cause)
    left_out: dict[str, list[str]] = {}
    for (source, what), count in report.unknown.items():
        left_out.setdefault(source, []).append(f"{what} ({count})")
    for source, parts in left_out.items():
        more = f"; and {len(parts) - 20} more kinds" if len(parts) > 20 else ""
        yield Problem(source, None, "warning", f"Left out: {'; '.join(parts[:20])}{more}.")
