"""The gate as a command: paths in, files and an exit code out."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import typer

from workbench.comparison.gate import outputs
from workbench.comparison.gate.checking import check_runs
from workbench.comparison.gate.record import Record
from workbench.comparison.gate.settings import TASKS_NOT_RUN, Settings, read_settings, share_in
from workbench.corpus import Corpus
from workbench.datasets.catalogue import load_logs_or_dataset
from workbench.errors import WorkbenchError
from workbench.files import local_path, write_whole
from workbench.phrasing import plain_lines
from workbench.redaction.redactor import Redactor, redaction_for

_FORMATS = {"json": outputs.as_json, "junit": outputs.as_junit, "markdown": outputs.as_markdown}


def run_check(
    new: str,
    baseline: str,
    settings_file: Path | None,
    files: Mapping[str, Path | None],
    is_subset: bool,
    drop: str,
    mask: bool | Redactor,
) -> int:
    """1 if something regressed, and else 0. On an error, the files say so before it is raised again."""
    paths = {name: local_path(path).resolve() for name, path in files.items() if path is not None}
    inputs = {Path(each).resolve() for each in (new, baseline, settings_file) if each}
    if len(set(paths.values()) - inputs) < len(paths):
        raise WorkbenchError("Give --json, --junit and --markdown a file each, and none that is an input.")
    try:
        settings = Settings() if settings_file is None else read_settings(local_path(settings_file))
        settings = replace(settings, ignore=settings.ignore | {TASKS_NOT_RUN}) if is_subset else settings
        if not (share := share_in(drop, "--drop")):
            raise WorkbenchError("--drop must be more than 0%.")
        record = check_runs(_named(new), _named(baseline), settings, drop=share, mask=mask)
        typer.echo(outputs.as_text(record))
        for name, path in paths.items():
            write_whole(path, _FORMATS[name](record))
    except Exception as error:
        is_input = isinstance(error, WorkbenchError)
        message = str(error) if is_input else f"Trajectory Workbench crashed with {type(error).__name__}."
        message = plain_lines(redaction_for(mask, texts=[message]).text(message).splitlines())
        _write_error({"status": "error", "error": message}, paths)
        if is_input:
            raise WorkbenchError(message) from None
        raise
    return int(record["status"] == "failed")


def _named(logs: str) -> Corpus:
    """As it was typed, since both sides' files often have one name. A URL's query may be a signature."""
    corpus = load_logs_or_dataset(logs)
    corpus.name = logs.partition("?")[0] if "://" in logs else logs
    return corpus


def _write_error(record: Record, paths: Mapping[str, Path]) -> None:
    """An earlier run's result must not be taken for this one's."""
    for name, path in paths.items():
        with suppress(WorkbenchError):
            write_whole(path, _FORMATS[name](record))
