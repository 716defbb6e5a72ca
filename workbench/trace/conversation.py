"""Who said or returned a value first, and what the results say that it stands for."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from workbench.corpus import Step
from workbench.readers.values import decoded
from workbench.trace.effects import LOOKUPS
from workbench.trace.lineage import is_id
from workbench.trace.quoting import quoted, shortened
from workbench.trace.text import plain_words
from workbench.trace.trace import Call, Trace, leaves

_LONGEST_TEXT = 50_000
_MOST_FIELDS = 3
_NAME_FIELDS = ("name", "title")
_NESTED = (dict, list)
_FIGURE = re.compile(r"\d[\d.]{3,}")


@dataclass
class Record:
    """An object in a JSON result. Few are ever asked about, so they are read only then."""

    step: int
    name: str | None
    data: dict[str, Any]

    @cached_property
    def fields(self) -> dict[str, str]:
        """Its plain values, and those of the objects directly in it, without ids."""
        return dict(_fields(self.data))

    @cached_property
    def parts(self) -> dict[str, str]:
        """The names of the objects that it lists, by their ids."""
        items = (item for value in self.data.values() if isinstance(value, list) for item in value)
        named = ((_ids(item), _name(item)) for item in items if isinstance(item, dict))
        return {ids[-1]: name for ids, name in named if ids and name}


class Conversation:
    """A run of an agent that serves a user with API tools. Get one with ``trace.once(Conversation)``."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.said = trace.messages
        self.heard = trace.user_turns
        self.calls = [call for call in trace.calls if call.is_api and call.kind != "talk"]
        self.changes = [call for call in self.calls if call.changes_state]
        lookups = (
            call
            for call in self.calls
            if call.error is None and not (call.changes_state or call.kind == "delegate")
        )
        self.results = [trace.steps[call.step] for call in lookups]
        """The steps of the lookups that worked."""
        self._words: dict[int, str] = {}

    @cached_property
    def speech(self) -> list[Step]:
        return sorted(self.said + self.heard, key=lambda step: step.step)

    @cached_property
    def script(self) -> str:
        """A simulated user's private instructions: a task that no step shows. Empty if there are none."""
        if len(self.heard) < 2:
            return ""
        task = (self.trace.run.task or "")[:_LONGEST_TEXT]
        opening = plain_words(task[:100]).rsplit(" ", 2)[0]
        shown = (step for step in self.trace.steps[:5] if step.kind in ("user", "system"))
        return task if all(opening not in self.words(step) for step in shown) else ""

    @cached_property
    def records(self) -> dict[str, Record]:
        """The objects in the results, by id. One that is filed or fetched under an id beats a mention."""
        own: dict[str, Record] = {}
        mentioned: dict[str, Record] = {}
        for call in self.calls:
            asked_for = [value for _, value in leaves(call.args)] if call.kind in LOOKUPS else []
            for keys, ids, name, data in _objects_with_ids(call.result[: 4 * _LONGEST_TEXT]):
                record, keys = Record(call.step, name, data), asked_for if keys is None else keys
                for each in ids:
                    (own if each in keys else mentioned).setdefault(each, record)
        return mentioned | own

    def words(self, step: Step) -> str:
        if step.step not in self._words:
            text = step.result if step.kind == "tool" else step.text
            self._words[step.step] = plain_words((text or "")[:_LONGEST_TEXT])
        return self._words[step.step]

    def holding(self, steps: Iterable[Step], value: Any) -> list[Step]:
        """Those of the steps whose text or result has the value, as whole words."""
        wanted = plain_words(str(value))
        return [step for step in steps if wanted in self.words(step)] if wanted.strip() else []

    def first_holding(self, steps: Iterable[Step], value: Any) -> Step | None:
        """The first that :meth:`holding` would give. The steps after it are not read."""
        wanted = plain_words(str(value))
        return next((step for step in steps if wanted in self.words(step)), None) if wanted.strip() else None

    def in_script(self, value: Any) -> bool:
        return plain_words(str(value)) in self._script_words

    def opened(self, value: Any) -> Call | None:
        """The first lookup of an id that worked."""
        return self._opened.get(str(value))

    def aliases_of(self, value: Any, rival: Any = None) -> list[str]:
        """What a speaker may call a value so that it is not taken for its rival: its id, price or digits."""
        figures = (each for each in self._differing(value, rival).values() if _FIGURE.fullmatch(each))
        return [str(value), *figures]

    def traits_of(self, value: Any, rival: Any) -> list[str]:
        """The values of a record's fields that its rival does not share."""
        return [each for each in self._differing(value, rival).values() if len(each) > 1]

    def shown(self, value: Any, rival: Any = None) -> str:
        """A value in quotes, with what it stands for, or what sets it apart from its rival."""
        record, other = self.records.get(str(value)), self.records.get(str(rival))
        if record is None:
            return quoted(value)
        facts = list(dict.fromkeys(record.parts.values()))
        if not facts and record.name and record.name != (other and other.name):
            facts = [record.name]
        if not facts:
            fields = self._differing(value, rival)
            names = [name for name in fields if not other or name in other.fields] or list(fields)
            names.sort(key=lambda name: self._relevance(name, record, other or record), reverse=True)
            facts = [
                f"{name.replace('_', ' ')} {fields[name]}" for name in names if fields[name] not in str(value)
            ]
        words = [shortened(fact, 45) for fact in facts[:_MOST_FIELDS]] + ["…"] * bool(facts[_MOST_FIELDS:])
        return quoted(value) + (f" ({', '.join(words)})" if words else "")

    def name_of(self, value: Any) -> str | None:
        record = self.records.get(str(value))
        return record.name if record else None

    def parts_of(self, value: Any) -> dict[str, str]:
        record = self.records.get(str(value))
        return record.parts if record else {}

    def _relevance(self, field: str, *records: Record) -> tuple[bool, bool]:
        """Whether the user named a field, and whether its value came up. Rivals then show the same fields."""
        values = (record.fields.get(field, "") for record in records)
        is_named = bool(self.first_holding(self.heard, field))
        return is_named, any(len(value) > 2 and self.first_holding(self.speech, value) for value in values)

    def _differing(self, value: Any, rival: Any) -> dict[str, str]:
        own, other = (getattr(self.records.get(str(each)), "fields", {}) for each in (value, rival))
        return {name: each for name, each in own.items() if other.get(name) != each}

    @cached_property
    def _script_words(self) -> str:
        return plain_words(self.script)

    @cached_property
    def _opened(self) -> dict[str, Call]:
        lookups = (call for call in reversed(self.calls) if call.kind in LOOKUPS and call.error is None)
        return {str(value): call for call in lookups for _, value in leaves(call.args)}


def between(steps: list[Step], after: int, before: float = float("inf")) -> list[Step]:
    return [step for step in steps if after < step.step < before]


@lru_cache(maxsize=64)  # The trials of a task make mostly the same lookups.
def _objects_with_ids(result: str) -> list[tuple[list[str] | None, list[str], str | None, dict[str, Any]]]:
    """Each after its keys (None for the whole result), its ids and its name, which may be its parent's."""
    found = []
    pending: list[tuple[list[str] | None, Any, str | None]] = [(None, decoded(result), None)]
    while pending:
        keys, value, name = pending.pop()
        if isinstance(value, dict):
            name = _name(value) or name
            if ids := _ids(value):
                found.append((keys, ids, name, value))
            pending += [([key], item, name) for key, item in reversed(value.items()) if type(item) in _NESTED]
        elif isinstance(value, list):
            pending += [([], item, None) for item in reversed(value) if type(item) in _NESTED]
    return found


def _name(data: dict[str, Any]) -> str | None:
    for field in _NAME_FIELDS:
        if isinstance(name := data.get(field), str):
            return name
    return None


def _ids(data: dict[str, Any]) -> list[str]:
    return [value for name, value in data.items() if isinstance(value, str) and is_id(value, name)]


def _fields(data: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in data.items():
        for inner, each in value.items() if isinstance(value, dict) else [(name, value)]:
            if (
                isinstance(each, str | int | float)
                and name not in _NAME_FIELDS
                and not is_id(str(each), inner)
            ):
                is_labelled = inner == name or isinstance(each, str)
                yield inner if is_labelled else f"{name} {inner}", str(each)
