"""A user's notebook, made to run in a shared folder."""

import json
import os
import sys
from collections.abc import Container, Iterator, Mapping
from pathlib import Path
from typing import Any

import nbformat

from workbench.errors import WorkbenchError
from workbench.export.environment import providers_of
from workbench.export.masking import Masker
from workbench.export.notebook_code import Load, NotebookCode, Piece
from workbench.files import read_whole
from workbench.readers.log_file import MISSHAPEN

STORE = "corpus"
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_STARTER = (
    f'import workbench as wb\n\ncorpus = wb.load("{STORE}")\ncorpus',
    'wb.explore(corpus, labels="{labels}")',
)
_ENCODED = ("image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf")


class SharedNotebook:
    """A notebook that is read once, pointed at the shared copies, and written masked."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.folder = path.parent.resolve()
        self._notebook = _read(path)
        self._code = NotebookCode(self._notebook)

    def only_source(self) -> str | None:
        """What the notebook loads, if it is always the same and is written out."""
        sources = {load.source for load in self._code.loads}
        return sources.pop() if len(sources) == 1 else None

    def located(self, text: str) -> Path | None:
        """Where a path in the notebook leads, since its kernel starts in its folder."""
        try:
            return (self.folder / Path(text).expanduser()).resolve() if text.strip() else None
        except (OSError, ValueError, RuntimeError):
            return None

    def point_at_copies(self, logs: str, is_store: bool, copies: Mapping[Path, str]) -> list[str]:
        """Rewrite what loads ``logs`` or names a copied file. Gives what the user should know."""
        loads = self._loads_of(logs)
        for load in loads:
            # A store that was saved from the notebook has its options worked in.
            if not load.is_plain and (not is_store or self._names(load, logs)):
                raise WorkbenchError(
                    f"{self.path} calls {' '.join(load.code.split())}, and {logs} alone may give other "
                    'results. In the notebook, run corpus.save("to-share"); then pass --logs to-share.'
                )
        changes: dict[Piece, str] = dict.fromkeys(loads, f'{self._code.loader()}("{STORE}")')
        known = {Path(logs).resolve(): STORE, **copies}
        absent = []
        for piece, text in self._code.strings.items():
            # A bare word may be a column as well as a folder, and is left alone.
            if not any(mark in text for mark in "/\\.") or (path := self.located(text)) is None:
                continue
            if (name := _name_of_copy(path, known)) is not None:
                if Path(text) != Path(name):
                    changes[piece] = json.dumps(name, ensure_ascii=False)
            elif text.strip("./\\") and os.path.exists(path) and not self._is_inside(piece, loads):  # noqa: PTH110
                absent.append(text)
        self._code.rewrite(changes)
        notes = [
            f"In the notebook, {' '.join(piece.code.split())} is now {code}."
            for piece, code in changes.items()
            if piece.code != code and (piece in loads or not self._is_inside(piece, loads))
        ]
        notes += [
            f"Warning: {load.code} loads runs that are not shared." for load in self._other_loads(loads)
        ]
        notes += [
            f"Warning: the notebook names {text}, which is not shared. See --include." for text in absent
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
        """The sources and the printed output."""
        for cell in self._notebook.cells:
            yield cell.source
            for output in cell.get("outputs", ()):
                yield output.get("text") or output.get("data", {}).get("text/plain", "")

    def content(self, masker: Masker | None) -> dict[str, Any]:
        """The notebook as it is shared."""
        notebook = json.loads(json.dumps(self._notebook))
        if masker is None:
            return notebook
        # Base64 can look like a key by chance.
        pictures = [
            {kind: each.pop(kind) for kind in _ENCODED if kind in each} for each in _bundles(notebook)
        ]
        masked = masker.value(notebook)
        for bundle, kept in zip(_bundles(masked), pictures, strict=True):
            bundle |= kept
        return masked

    def masked_code(self, content: dict[str, Any]) -> list[str]:
        """Masking can change what code does, so the user is told where to look."""
        changed = [
            str(number)
            for number, (cell, new) in enumerate(zip(self._notebook.cells, content["cells"], strict=True), 1)
            if cell.cell_type == "code" and cell.source != new["source"]
        ]
        return (
            [f"Masking changed the code in these cells, from the top: {', '.join(changed)}."]
            if changed
            else []
        )

    def _loads_of(self, logs: str) -> list[Load]:
        loads = self._code.loads
        if len({load.arguments for load in loads}) == 1:
            return loads
        return [load for load in loads if self._names(load, logs)]

    def _names(self, load: Load, logs: str) -> bool:
        return load.source == logs or self.located(load.source or "") == Path(logs).resolve()

    def _other_loads(self, loads: list[Load]) -> list[Load]:
        return [load for load in self._code.loads if load not in loads and load.source != "sample"]

    @staticmethod
    def _is_inside(piece: Piece, loads: list[Load]) -> bool:
        return any(load.holds(piece) for load in loads)


def starter(labels: str) -> dict[str, Any]:
    """A notebook for those who share none of their own."""
    cells = [nbformat.v4.new_code_cell(source.format(labels=labels)) for source in _STARTER]
    return nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": _KERNEL})


def _read(path: Path) -> nbformat.NotebookNode:
    try:
        notebook = nbformat.convert(nbformat.reader.reads(json.dumps(json.loads(read_whole(path)))), 4)
        notebook.metadata.pop("widgets", None)  # Saved widget state holds logs in forms that masking misses.
        notebook.metadata.kernelspec = _KERNEL
        nbformat.validate(notebook, relax_add_props=True)
    except (*MISSHAPEN, AssertionError, nbformat.ValidationError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise WorkbenchError(f"{path} is not a notebook ({cause}). Name an .ipynb file.") from error
    return notebook


def _name_of_copy(path: Path, copies: Mapping[Path, str]) -> str | None:
    for original, name in copies.items():
        if path == original or (name != STORE and path.is_relative_to(original)):
            return (Path(name) / path.relative_to(original)).as_posix()
    return None


def _bundles(notebook: dict[str, Any]) -> list[dict[str, Any]]:
    """Every output and attachment, as content by media type."""
    return [
        bundle
        for cell in notebook["cells"]
        for bundle in (
            *(out.get("data", {}) for out in cell.get("outputs", ())),
            *cell.get("attachments", {}).values(),
        )
    ]
