"""A user's notebook, made to run in a shared folder."""

import base64
import contextlib
import json
import os
import sys
from collections.abc import Container, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import nbformat

from workbench import datasets, readers
from workbench.corpus import Corpus
from workbench.corpus.store.folder import Place
from workbench.corpus.store.manifest import read_manifest
from workbench.corpus.tables import to_json
from workbench.errors import WorkbenchError
from workbench.files import expanded, read_whole
from workbench.readers.log_file import MISSHAPEN
from workbench.redaction.redaction import Redaction
from workbench.share.environment import providers_of
from workbench.share.notebook_code import Load, NotebookCode, Piece
from workbench.views.charts.theme import is_our_svg, png_of

STORE, LABELS = "corpus", "labels"
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_STARTER = (
    f'import workbench as wb\n\ncorpus = wb.load("{STORE}")\ncorpus',
    f'wb.explore(corpus, labels="{LABELS}")',
)
_PNG, _SVG = "image/png", "image/svg+xml"
_PICTURES = (_PNG, "image/jpeg", "image/gif", "image/webp", "application/pdf")
_SAVE_FIRST = 'In the notebook, run corpus.save("to-share"); then pass --logs to-share.'


class SharedNotebook:
    """A notebook that is read once, pointed at the shared copies, redacted and written."""

    def __init__(self, path: Path, notebook: nbformat.NotebookNode) -> None:
        self.path = path
        self.folder = path.parent.resolve()
        self._notebook = notebook
        self._code = NotebookCode(notebook)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            notebook = nbformat.convert(nbformat.reader.reads(json.dumps(json.loads(read_whole(path)))), 4)
            notebook.metadata.pop("widgets", None)  # Saved widget state holds logs in forms of its own.
            notebook.metadata.kernelspec = _KERNEL
            nbformat.validate(notebook, relax_add_props=True)
        except (*MISSHAPEN, AssertionError, nbformat.ValidationError) as error:
            cause = str(error).partition("\n")[0][:200]
            raise WorkbenchError(f"{path} is not a notebook ({cause}). Name an .ipynb file.") from error
        return cls(path, notebook)

    @classmethod
    def starter(cls) -> Self:
        """A notebook for those who share none of their own. It already points at the copies."""
        book = cls(Path("explore.ipynb"), nbformat.v4.new_notebook(metadata={"kernelspec": _KERNEL}))
        book._notebook.cells = list(map(nbformat.v4.new_code_cell, _STARTER))
        return book

    def load_corpus(self) -> Corpus:
        """Load what the notebook loads, as it does."""
        loads = list({load.arguments: load for load in self._loads_of(None)}.values())
        if not loads:
            raise WorkbenchError(
                "Say which runs to share, with --logs: a store, your logs, or a dataset's name."
            )
        if len(loads) > 1:
            raise WorkbenchError(
                f"{self.path} loads several sets of runs, and a folder holds one. Choose it with --logs, or "
                'load them together, as in wb.load({"old": "logs/old", "new": "logs/new"}).'
            )
        if (values := loads[0].values) is None:
            raise WorkbenchError(
                f"{self.path} calls {_one_line(loads[0])}, which is known only when it runs. {_SAVE_FIRST}"
            )
        loader: Any = datasets.load if loads[0].is_dataset else readers.load
        with contextlib.chdir(self.folder):
            try:
                return loader(*values[0], **values[1])
            except TypeError as error:
                raise WorkbenchError(f"{self.path} calls {_one_line(loads[0])}: {error}.") from error

    def labels_folder(self) -> Path:
        """The labels folder that the notebook names, or else labels/ beside it."""
        paths = {self._locate(text): text for text in self._code.label_folders}
        named = [path for path in paths if path and path.is_dir()]
        if len(named) > 1:
            names = ", ".join(paths[path] for path in named)
            raise WorkbenchError(
                f"{self.path} names several labels folders ({names}). Choose one with --labels."
            )
        return next(iter(named), self.folder / LABELS)

    def point_at_copies(self, logs: str | None, copies: Mapping[Path, str]) -> list[str]:
        """Rewrite what loads the runs or names a copied file. Gives what the user should know."""
        loads = self._loads_of(logs)
        if logs:
            self._require_same_runs(loads, logs)
        sources = [expanded(logs).resolve()] if logs else self._paths_in(loads[0].values)
        known = {**dict.fromkeys(sources[: len(sources) == 1], STORE), **copies}
        changes: dict[Piece, str] = dict.fromkeys(loads, f'{self._code.loader()}("{STORE}")')
        absent = []
        for piece, text, path in self._named_paths(loads):
            if (name := _name_of_copy(path, known)) is None:
                absent += [text] * (path not in sources and os.path.exists(path))  # noqa: PTH110
            elif Path(text) != Path(name):
                changes[piece] = json.dumps(name, ensure_ascii=False)
        self._code.rewrite(changes)
        others = [load for load in self._code.loads if load not in loads and load.source != "sample"]
        notes = [
            *(
                f"In the notebook, {_one_line(old)} is now {new}."
                for old, new in changes.items()
                if old.code != new
            ),
            *(f"Warning: {load.code} loads runs that are not shared." for load in others),
            *(f"Warning: the notebook names {text}, which is not shared. See --include." for text in absent),
        ]
        if not loads:
            notes.append(
                f'Warning: no wb.load of {logs} was found in the notebook. Make it wb.load("{STORE}").'
            )
        return list(dict.fromkeys(notes))

    def packages(self, files: Container[str]) -> tuple[list[str], list[str]]:
        """The installed packages that the notebook imports, and warnings about its other imports."""
        modules = sorted(self._code.modules - set(sys.stdlib_module_names) - {"workbench"})
        providers = {module: providers_of(module) for module in modules if f"{module}.py" not in files}
        return [name for names in providers.values() for name in names], [
            f"Warning: the notebook imports {module}, which is no published package installed here. "
            "Add it with --include, or to binder/requirements.txt."
            for module, names in providers.items()
            if not names
        ]

    def texts(self) -> Iterator[str]:
        """The sources, and the outputs but for pictures."""
        for cell in self._notebook.cells:
            yield cell.source
            for bundle in _bundles(cell):
                yield to_json({kind: data for kind, data in bundle.items() if kind not in _PICTURES})
            for output in cell.get("outputs", ()):
                yield from (output.get("text", ""), *output.get("traceback", ()))

    def redact(self, redaction: Redaction) -> list[str]:
        """Redact sources and outputs. Gives the cells that the user should look at."""
        if not redaction.is_on:
            return []
        changed, unread = [], []
        self._notebook.metadata = nbformat.from_dict(redaction.record(self._notebook.metadata))
        for number, cell in enumerate(self._notebook.cells, 1):
            # Base64 can look like a key by chance, so pictures are set aside.
            pictures = [
                {kind: each.pop(kind) for kind in _PICTURES if kind in each} for each in _bundles(cell)
            ]
            new = nbformat.from_dict(redaction.record(cell))
            for old, bundle, kept in zip(_bundles(cell), _bundles(new), pictures, strict=True):
                bundle.update(kept if bundle.get(_SVG) == old.get(_SVG) else _redrawn(bundle[_SVG]))
                unread += [number] * bool(kept and _SVG not in bundle)
            changed += [number] * (cell.cell_type == "code" and cell.source != new.source)
            self._notebook.cells[number - 1] = new
        remarks = {
            "Redaction changed the code in these cells, from the top": changed,
            "Pictures cannot be searched for secrets. Look at those in these cells, from the top": unread,
        }
        return [
            f"{remark}: {', '.join(map(str, dict.fromkeys(cells)))}."
            for remark, cells in remarks.items()
            if cells
        ]

    def write(self, folder: Path) -> None:
        nbformat.write(self._notebook, folder / self.path.name)

    def _loads_of(self, logs: str | None) -> list[Load]:
        """The calls that load the runs to be shared. The sample needs no sharing, if there are others."""
        loads = self._code.loads
        if len({load.arguments for load in loads}) == 1:
            return loads
        return [load for load in loads if (self._names(load, logs) if logs else load.source != "sample")]

    def _require_same_runs(self, loads: list[Load], logs: str) -> None:
        # A store that was saved from the notebook has its options worked in.
        is_store = "://" not in logs and expanded(logs).is_dir() and read_manifest(Place.of(logs)) is not None
        for load in loads:
            if not load.is_plain and (not is_store or self._names(load, logs)):
                remedy = "Leave out --logs, to share just what it loads." if load.values else _SAVE_FIRST
                raise WorkbenchError(
                    f"{self.path} calls {_one_line(load)}, and {logs} alone may give other results. {remedy}"
                )

    def _names(self, load: Load, logs: str) -> bool:
        return load.source == logs or self._paths_in(load.source) == [expanded(logs).resolve()]

    def _named_paths(self, loads: list[Load]) -> Iterator[tuple[Piece, str, Path]]:
        """The strings outside ``loads`` that are paths. A bare word may be a column, and is left alone."""
        for piece, text in self._code.strings.items():
            is_path = text in self._code.label_folders or (
                text.strip("./\\") and any(mark in text for mark in "/\\.")
            )
            if is_path and not any(load.holds(piece) for load in loads) and (path := self._locate(text)):
                yield piece, text, path

    def _paths_in(self, value: Any) -> list[Path]:
        if isinstance(value, dict | list | tuple):
            return [
                path
                for item in (value.values() if isinstance(value, dict) else value)
                for path in self._paths_in(item)
            ]
        return [path] if isinstance(value, str) and (path := self._locate(value)) else []

    def _locate(self, text: str) -> Path | None:
        """Where a path in the notebook leads, since its kernel starts in its folder."""
        try:
            return (self.folder / expanded(text)).resolve() if text.strip() else None
        except (OSError, ValueError, RuntimeError):
            return None


def _one_line(piece: Piece) -> str:
    return " ".join(piece.code.split())


def _name_of_copy(path: Path, copies: Mapping[Path, str]) -> str | None:
    for original, name in copies.items():
        if path == original or (name != STORE and path.is_relative_to(original)):
            return (Path(name) / path.relative_to(original)).as_posix()
    return None


def _bundles(cell: dict[str, Any]) -> list[dict[str, Any]]:
    """A cell's outputs and attachments, as content by media type."""
    return [
        *(output.get("data", {}) for output in cell.get("outputs", ())),
        *cell.get("attachments", {}).values(),
    ]


def _redrawn(svg: str) -> dict[str, str]:
    """The pictures to go beside an SVG that redaction changed. The old ones show what it no longer does."""
    return {_PNG: base64.b64encode(png_of(svg)).decode()} if is_our_svg(svg) else {}
