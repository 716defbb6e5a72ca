"""A folder that Binder can open: a notebook, its corpus and labels, pinned versions and our wheel."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from workbench.corpus import Corpus
from workbench.datasets.catalogue import load_logs_or_dataset
from workbench.errors import WorkbenchError
from workbench.files import drafting, local_path, read_whole
from workbench.labels import LabelStore
from workbench.phrasing import counted
from workbench.readers import load
from workbench.redaction.redactor import Redactor, redaction_for
from workbench.share.binder import write_environment
from workbench.share.labels import copy_behaviors, copy_labels
from workbench.share.notebook import LABELS, STORE, SharedNotebook
from workbench.study.plan import FILE_NAME, plan_bytes, read_plan
from workbench.study.schedule import Schedule

_OWN_NAMES = (STORE, "binder", "readme.md")


def share(
    folder: Path,
    *,
    notebook: Path | None = None,
    logs: str | None = None,
    labels: Path | None = None,
    include: Sequence[Path] = (),
    mask: bool | Redactor = True,
) -> list[str]:
    """Write the folder, whole or not at all, and give the lines to tell the user."""
    target = _new_folder(folder)
    book = SharedNotebook.read(local_path(notebook)) if notebook else SharedNotebook.starter()
    corpus = load_logs_or_dataset(logs) if logs else book.load_corpus()
    store = _label_store(book, labels)
    labels_name = (
        _name_for(store.folder, book.folder)
        if notebook and store.folder.is_relative_to(book.folder)
        else LABELS
    )
    files = _files(include, book, store.folder, labels_name)
    packages, unpinned = book.packages(files)
    copies = {store.folder.resolve(): labels_name} | {path: name for name, path in files.items()}
    notes = book.point_at_copies(logs, copies) + unpinned if notebook else []

    contents = _contents(files, labels_name, corpus, store)
    texts = {name: _text_of(data, files[name]) for name, data in contents.items() if mask}
    redaction = redaction_for(
        mask, corpus, labels=store.frame(corpus), texts=[*texts.values(), *book.texts()]
    )
    contents |= {name: redaction.text(text).encode() for name, text in texts.items()}
    notes += book.redact(redaction)
    with drafting(target) as draft:
        draft.mkdir()
        redaction.corpus(corpus).save(draft / STORE)
        shared = load(draft / STORE)
        copied, left_behind = copy_labels(store, draft / labels_name, corpus, shared, redaction)
        taught = copy_behaviors(store, draft / labels_name, corpus, shared, redaction)
        for name, data in contents.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(data)
        book.write(draft)
        link = write_environment(draft, packages, book.path.name, len(corpus))
        _move(draft, target)
    return [
        f"Wrote {folder}: {book.path.name}, {counted(len(corpus), 'run')} and {counted(copied, 'label')}.",
        *taught,
        redaction.summary(),
        *left_behind,
        *map(redaction.text, notes),
        "Look through it before you publish: names, screenshots and unusual secrets are not redacted.",
        f"Once it is the top of a public GitHub repository, its link is {link}",
    ]


def _new_folder(folder: Path) -> Path:
    target = local_path(folder).resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise WorkbenchError(f"{folder} exists and is not an empty folder. Name a new one.")
    return target


def _move(draft: Path, target: Path) -> None:
    if not target.exists():
        draft.rename(target)
        return
    for entry in draft.iterdir():  # The empty folder may be a shell's working folder, so it stays.
        entry.rename(target / entry.name)


def _label_store(book: SharedNotebook, labels: Path | None) -> LabelStore:
    store = LabelStore(labels or book.labels_folder())
    if labels and not store.folder.is_dir():
        raise WorkbenchError(f"There is no labels folder {labels}. Check the path.")
    return store


def _name_for(path: Path, home: Path) -> str:
    """What lies under the notebook's folder keeps its place, so the notebook finds it as it did."""
    return path.relative_to(home).as_posix() if path.is_relative_to(home) and path != home else path.name


def _files(include: Sequence[Path], book: SharedNotebook, labels: Path, labels_name: str) -> dict[str, Path]:
    """The files to copy, by their names in the folder: the study beside the labels, and those asked for."""
    files = {f"{labels_name}/{path.name}": path.resolve() for path in sorted(labels.glob("*.yaml"))}
    for given in include:
        path = local_path(given).resolve()
        if not path.is_file():
            raise WorkbenchError(f"There is no file {given}. --include takes one file at a time.")
        if files.setdefault(_name_for(path, book.folder), path) != path:
            raise WorkbenchError(f"Two of the files to include are named {path.name}. Rename one.")
    for name in (*files, labels_name):
        if name.lower().partition("/")[0] in (*_OWN_NAMES, book.path.name.lower()):
            raise WorkbenchError(
                f"{name} cannot be shared under that name, which the folder needs. Rename it."
            )
    return files


def _contents(
    files: dict[str, Path], labels_name: str, corpus: Corpus, store: LabelStore
) -> dict[str, bytes]:
    study = f"{labels_name}/{FILE_NAME}"
    return {
        name: _study_file(corpus, store) if name == study else read_whole(path)
        for name, path in files.items()
    }


def _study_file(corpus: Corpus, store: LabelStore) -> bytes:
    """With the ids that its runs have here, and its categories, since a taxonomy file may lie anywhere."""
    plan = read_plan(store.folder / FILE_NAME)
    return plan_bytes(replace(plan, runs=plan.runs and Schedule(corpus, store, plan).assignment()))


def _text_of(data: bytes, path: Path) -> str:
    try:
        text = data.decode()
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise WorkbenchError(
            f"{path} is not UTF-8 text, so it cannot be redacted. Save it as UTF-8, or copy it in yourself."
        )
    return text
