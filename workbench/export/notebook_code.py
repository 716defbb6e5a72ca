"""Reading a notebook's code without running it: what it loads, names and imports."""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import nbformat

_LOADERS = ("workbench.load", "workbench.datasets.load")
_TIMED = re.compile(r"(?m)^([ \t]*)(%time +)")
_MAGIC = re.compile(r"(?m)^([ \t]*)(?:\w+ *= *)?(?:%+|!)[\w./].*")


@dataclass(frozen=True)
class Piece:
    """An expression, and where it lies in the UTF-8 bytes of its cell."""

    cell: int
    start: int
    end: int
    code: str

    def holds(self, other: "Piece") -> bool:
        return self.cell == other.cell and self.start <= other.start and other.end <= self.end


@dataclass(frozen=True)
class Load(Piece):
    """A call that loads a corpus."""

    arguments: str
    source: str | None
    """The first argument, if it is a string or a name that was given one."""
    is_plain: bool
    """Whether it loads one source with no options."""


class NotebookCode:
    """The code cells of a notebook. A cell that is not Python is passed over."""

    def __init__(self, notebook: nbformat.NotebookNode) -> None:
        self._cells = notebook.cells
        self.loads: list[Load] = []
        self.strings: dict[Piece, str] = {}
        self.modules: set[str] = set()
        self._imported: dict[str, str] = {}
        self._constants: dict[str, str | None] = {}
        for number, cell in enumerate(self._cells):
            if cell.cell_type == "code":
                for node in _nodes(cell.source):
                    self._note(number, node)

    def rewrite(self, replacements: Mapping[Piece, str]) -> None:
        """Put other code in place of these pieces. One that lies inside another goes with it."""
        outermost = [a for a in replacements if not any(a != b and b.holds(a) for b in replacements)]
        for piece in sorted(outermost, key=lambda piece: -piece.start):
            data = self._cells[piece.cell].source.encode()
            self._cells[piece.cell].source = (
                data[: piece.start].decode() + replacements[piece] + data[piece.end :].decode()
            )

    def loader(self) -> str:
        """How this notebook spells ``wb.load``."""
        for name, meaning in self._imported.items():
            if meaning in ("workbench", "workbench.load"):
                return name + "workbench.load".removeprefix(meaning)
        return '__import__("workbench").load'

    def _note(self, cell: int, node: ast.AST) -> None:
        match node:
            case ast.Import(names=names):
                self.modules |= {alias.name.partition(".")[0] for alias in names}
                self._imported |= {alias.asname or alias.name: alias.name for alias in names}
            case ast.ImportFrom(module=str(module), names=names, level=0):
                self.modules.add(module.partition(".")[0])
                self._imported |= {alias.asname or alias.name: f"{module}.{alias.name}" for alias in names}
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                self._constants[name] = self._text_of(value)
            case ast.Constant(value=str(text)):
                self.strings[Piece(*self._place(cell, node))] = text
            case ast.Call(func=function, args=args, keywords=keywords) if self._is_loader(function):
                arguments = ", ".join(map(ast.unparse, [*args, *keywords]))
                is_plain = (
                    len(args) <= 1
                    and {keyword.arg for keyword in keywords} <= {"name", "progress"}
                    and not any(isinstance(arg, ast.Dict | ast.List | ast.Tuple) for arg in args)
                )
                source = self._text_of(args[0]) if args else None if keywords else "sample"
                self.loads.append(Load(*self._place(cell, node), arguments, source, is_plain))

    def _is_loader(self, function: ast.expr) -> bool:
        first, dot, rest = ast.unparse(function).partition(".")
        return self._imported.get(first, first) + dot + rest in _LOADERS

    def _text_of(self, node: ast.expr) -> str | None:
        match node:
            case ast.Constant(value=str(text)):
                return text
            case ast.Name(id=name):
                return self._constants.get(name)
            case ast.Call(func=ast.Name(id="Path") | ast.Attribute(attr="Path"), args=[only]):
                return self._text_of(only)
        return None

    def _place(self, cell: int, node: ast.expr) -> tuple[int, int, int, str]:
        data = self._cells[cell].source.encode()
        lines = data.splitlines(keepends=True)
        start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
        end = sum(map(len, lines[: (node.end_lineno or 1) - 1])) + (node.end_col_offset or 0)
        return cell, start, end, data[start:end].decode(errors="replace")


def _nodes(source: str) -> Iterator[ast.AST]:
    """In the order written. The parts of an f-string are no strings of their own."""
    for code in (source, _without_magics(source)):
        try:
            waiting: list[ast.AST] = [ast.parse(code)]
        except (SyntaxError, ValueError):
            continue
        while waiting:
            yield (node := waiting.pop())
            if not isinstance(node, ast.JoinedStr):
                waiting += reversed(list(ast.iter_child_nodes(node)))
        return


def _without_magics(source: str) -> str:
    """Python with everything where it was: ``%time`` is skipped, and other magics and shell lines pass."""
    source = _TIMED.sub(lambda found: found[1] + "0;".ljust(len(found[2])), source)
    return _MAGIC.sub(r"\1pass", source)
