"""Putting an export on disk: whole or not at all, and over nothing unless told to."""

import gzip
import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import pandas as pd

from workbench.corpus import Corpus
from workbench.corpus.tables import inline_image, to_json
from workbench.errors import WorkbenchError
from workbench.files import PathLike, drafting, local_path
from workbench.labels.event_log import file_stem
from workbench.readers.own_exports import Record, details_in, picture_sources
from workbench.redaction.redaction import Redaction
from workbench.redaction.redactor import Redactor, redaction_for

_LINES = (".jsonl", ".jsonl.gz")
_PICTURES = "images"


def write_records(
    make_records: Callable[[Redaction], Iterable[Record]],
    path: PathLike,
    corpus: Corpus,
    *,
    labels: pd.DataFrame | None = None,
    mask: bool | Redactor,
    overwrite: bool,
    are_documents: bool = False,
) -> None:
    """Write JSON Lines or, for trajectories, also one JSON file or a folder of them, going by the name."""
    target = local_path(path).resolve()
    is_lines, is_file = target.name.lower().endswith(_LINES), target.suffix.lower() == ".json"
    if not (is_lines or are_documents):
        raise WorkbenchError(
            f"{path}: this export has a record a line. End its name with .jsonl or .jsonl.gz."
        )
    if is_file and len(corpus) != 1:
        raise WorkbenchError(
            f"{path}: a .json file holds one trajectory, not {len(corpus):,}. Name a .jsonl file or a folder."
        )
    if is_lines or is_file:
        _refuse_existing(target, overwrite)
    redaction = redaction_for(mask, corpus, labels=labels)
    records = (_redacted(record, redaction) for record in make_records(redaction))
    with drafting(target) as draft:
        if is_lines:
            with gzip.open(draft, "wb") if target.suffix.lower() == ".gz" else draft.open("wb") as file:
                file.writelines(map(_line, records))
            draft.replace(target)
        elif is_file:
            _write_documents(((target.name, record) for record in records), draft, target.parent, overwrite)
        else:
            named = ((_file_name(record["trajectory_id"]), record) for record in records)
            _write_documents(named, draft, target, overwrite)
    if redaction.is_on:
        print(redaction.summary())


def _redacted(record: Record, redaction: Redaction) -> Record:
    """Only a run that changed is marked. Loading can tell exactly whether any other is a copy."""
    redacted = redaction.record(record)
    if (details := details_in(redacted)) and redacted != record:
        details["redacted"] = True
    return redacted


def _write_documents(named: Iterable[tuple[str, Record]], draft: Path, folder: Path, overwrite: bool) -> None:
    (draft / _PICTURES).mkdir(parents=True)
    for name, document in named:
        _refuse_existing(folder / name, overwrite)
        _extract_pictures(document, draft)
        (draft / name).write_bytes(_line(document))
    folder.mkdir(exist_ok=True)
    # Pictures first, so that no trajectory names one that is not there.
    for file in [*(draft / _PICTURES).iterdir(), *filter(Path.is_file, draft.iterdir())]:
        moved = folder / file.relative_to(draft)
        moved.parent.mkdir(exist_ok=True)
        file.replace(moved)


def _extract_pictures(document: Record, folder: Path) -> None:
    """Replace data URLs with files named by their content: Harbor looks for each picture on disk."""
    for source in picture_sources(document):
        with suppress(WorkbenchError):  # A picture that cannot be decoded stays as the log had it.
            data = inline_image(source["path"])
            suffix = source["media_type"].removeprefix("image/")
            source["path"] = f"{_PICTURES}/{hashlib.sha256(data).hexdigest()[:32]}.{suffix}"
            (folder / source["path"]).write_bytes(data)


def _refuse_existing(target: Path, overwrite: bool) -> None:
    if target.exists() and not overwrite:
        raise WorkbenchError(f"{target} exists. Choose another name, or pass overwrite=True.")


def _line(record: Record) -> bytes:
    # Half of a surrogate pair, which JSON text in a log may name, goes back to being an escape.
    return to_json(record).encode(errors="backslashreplace") + b"\n"


def _file_name(run_id: str) -> str:
    """Safe on any system, and different for ids that differ only in case or punctuation."""
    return f"{file_stem(run_id)}-{hashlib.sha256(run_id.encode()).hexdigest()[:12]}.json"
