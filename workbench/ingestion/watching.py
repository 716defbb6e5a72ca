"""What reading a file depended on, so that a later ingest can tell whether to read it again.

A reader learns of other files only by asking its folder. If every question still gets the same answer,
the reader would give the same runs.
"""

import hashlib
import json
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any, TypeVar

from workbench.readers.folder import Folder

T = TypeVar("T")
Question = tuple[str, ...]
"""The name of one of a Folder's methods, and its arguments."""
_ASKED = ("stamp", "find", "glob", "contains")


class Watched:
    """Stands in for a Folder, and notes the questions put to it."""

    def __init__(self, folder: Folder) -> None:
        self.answers: dict[Question, Any] = {}
        self.look_ups: list[tuple[str, str, list[str]]] = []
        self.indexes: dict[str, Mapping[str, list[str]]] = {}
        self._folder = folder
        self._memos: dict[Hashable, tuple[Any, dict[Question, Any]]] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._folder, name)

    def start(self) -> None:
        """Begin on another file."""
        self.answers, self.look_ups = {}, []

    def find(self, path: str) -> str | None:
        return self._ask("find", path)

    def glob(self, directory: str, pattern: str) -> list[str]:
        return self._ask("glob", directory, pattern)

    def contains(self, path: str) -> bool:
        return self._ask("contains", path)

    def open(self, path: str) -> IO[bytes]:
        # Stamped before it is read, so a file that grows meanwhile counts as changed.
        self._ask("stamp", path)
        try:
            return self._folder.open(path)
        except OSError:
            self.answers["stamp", path] = "try again"
            raise

    def memo(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._memos:
            with self._apart():
                self._memos[key] = (compute(), self.answers)
        value, answers = self._memos[key]
        self.answers = answers | self.answers
        return value

    def look_up(self, name: str, index: Callable[[], Mapping[str, list[str]]], item: str) -> list[str]:
        """An index spans the whole folder, so a file depends on its own entry only."""
        if name not in self.indexes:
            with self._apart():
                self.indexes[name] = index()
        self.look_ups.append((name, item, paths := self.indexes[name].get(item, [])))
        return paths

    def _ask(self, *question: str) -> Any:
        if question not in self.answers:
            self.answers[question] = getattr(self._folder, question[0])(*question[1:])
        return self.answers[question]

    @contextmanager
    def _apart(self) -> Iterator[None]:
        outer, self.answers = self.answers, {}
        try:
            yield
        finally:
            self.answers = outer


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, default=str).encode()).hexdigest()[:32]


def answers_now(folder: Folder, questions: str) -> list[Any]:
    """The answers to stored questions."""
    return [getattr(folder, name)(*about) for name, *about in json.loads(questions) if name in _ASKED]
