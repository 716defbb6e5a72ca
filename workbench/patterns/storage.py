"""Patterns as a versioned YAML or JSON file, which people may also edit.

A pattern matches if ``any`` of its rules has ``all`` its conditions met. A run's main pattern is the first
in the file that it matches or, for a labelled run, the one nearest its critical step::

    version: 1
    patterns:
    - name: Gives up on a rejected address
      any:
      - all:
        - {finding: unrecovered_error, subject: update_address}
        - {finding: retry_loop, absent: true}

A condition has one of these keys. Its ``subject`` is the tool, unless the list says otherwise.
``other_than`` lists subjects that do not count, and ``absent: true`` turns it round.

- ``finding``: a check's name. ``detail`` narrows it to an argument, or an error text without its ids and
  numbers.
- ``ending``, ``oddity``, ``habit``: the name of such a sign in ``workbench.detectors``, such as
  ``handoff``, ``empty_result`` or ``reverted``. An oddity's subject may be a speaker, and a habit has none.
- ``stop``: the stop reason without its ids and numbers, unless it gives the grade. It has no subject.
- ``phrase``: ``agent``, ``user``, ``system`` or ``tool``. Its subject is the first five words, without ids
  and numbers, of the first or last sentence of a message or a plain result.
- ``word``: ``error``, ``tool`` or ``agent``. Its subject is a word in the first 100 characters of an error,
  a short result or (seven letters or more) a message.
- ``argument``: an argument's name or a command's ``--option``. ``detail`` narrows it to a form.
- ``value``: the form of any argument, such as ``"123/123/123"`` or ``"<ABC>"``.
- ``field``: a field at either end of a JSON result. ``detail`` narrows it to a one-word value.
- ``call``, ``action``: a tool or shell program, or an action class. They have no subject.
- ``change``: ``state``.

The optional ``found_in`` counts what the runs showed, by digest, so that ``new`` needs no old logs.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from workbench.documents import fields_of, read_document, write_document
from workbench.errors import WorkbenchError
from workbench.patterns.clues import KINDS, NAMES, OPEN_ENDED
from workbench.patterns.novelty import EarlierRuns
from workbench.patterns.rules import Condition, Definition, Rule, identifier
from workbench.patterns.wording import name_of, shortened

_COUNT = re.compile("[0-9a-f]{8}=[0-9]{1,12}")
_YES_OR_NO = {"true": True, "yes": True, "false": False, "no": False}
# A condition with a key that its clues never have would match nothing, and read as a fault that is gone.
_KINDS_WITH = {
    "subject": set(KINDS) - {"stop", "habit", "call", "action"},
    "other_than": set(KINDS) - {"stop", "habit", "call", "action", *OPEN_ENDED},
    "detail": {"finding", "oddity", "argument", "field"},
}


def write_patterns(path: Path, definitions: Sequence[Definition], earlier: EarlierRuns | None) -> None:
    entries = [
        {
            "pattern": each.pattern,
            "name": each.name,
            "short_name": each.short_name,
            "uses_reference": each.uses_reference,
            "any": [{"all": [_written(condition) for condition in rule]} for rule in each.rules],
        }
        for each in definitions
    ]
    content: dict[str, Any] = {"patterns": entries}
    if earlier is not None:
        counts = " ".join(f"{digest}={count}" for digest, count in earlier.counts.items())
        content["found_in"] = {"runs": earlier.runs, "counts": counts}
    write_document(path, content)


def read_patterns(path: Path) -> tuple[list[Definition], EarlierRuns | None]:
    # A condition's detail may be the word null.
    fields = fields_of(read_document(path, null_is_empty=False), ["patterns", "found_in"], path)
    entries = fields.get("patterns")
    if not isinstance(entries, list):
        raise WorkbenchError(f"{path} has no list of patterns. Write one with Patterns.save().")
    definitions: dict[str, Definition] = {}
    for number, entry in enumerate(entries, start=1):
        definition = _definition(entry, f"Pattern {number} of {path}")
        if definitions.setdefault(definition.pattern, definition) is not definition:
            raise WorkbenchError(f"{path} has the pattern {definition.pattern!r} twice. Keep one.")
    return list(definitions.values()), _earlier(fields["found_in"], path) if "found_in" in fields else None


def _earlier(entry: Any, path: Path) -> EarlierRuns:
    fields = fields_of(entry, ["runs", "counts"], f"found_in of {path}")
    runs, counts = str(fields.get("runs")).strip(), str(fields.get("counts", "")).split()
    if not re.fullmatch("[0-9]{1,12}", runs) or not all(map(_COUNT.fullmatch, counts)):
        raise WorkbenchError(f"found_in of {path} is not as Patterns.save() wrote it. Remove it.")
    return EarlierRuns(int(runs), {each[:8]: int(each[9:]) for each in counts})


def _written(condition: Condition) -> dict[str, Any]:
    entry = {condition.kind: condition.name, "subject": condition.subject, "detail": condition.detail}
    given = entry | {"other_than": list(condition.other_than), "absent": condition.absent}
    return {key: value for key, value in given.items() if value}


def _definition(entry: Any, source: str) -> Definition:
    fields = fields_of(entry, ["pattern", "name", "short_name", "uses_reference", "any"], source)
    rules = tuple(_rule(rule, source) for rule in _items(fields, "any", source))
    name = _text(fields, "name", source) or "; or ".join(name_of(rule, {}) for rule in rules)
    keyed = any(each.type.uses_reference for rule in rules for each in rule if each.type)
    return Definition(
        _text(fields, "pattern", source) or identifier(rules[0]),
        name,
        _text(fields, "short_name", source) or shortened(name),
        rules,
        _flag(fields, "uses_reference", source) or keyed,
    )


def _rule(entry: Any, source: str) -> Rule:
    conditions = _items(fields_of(entry, ["all"], source), "all", source)
    return tuple(_condition(condition, source) for condition in conditions)


def _condition(entry: Any, source: str) -> Condition:
    fields = fields_of(entry, [*KINDS, "subject", "detail", "other_than", "absent"], source)
    kinds = [kind for kind in KINDS if kind in fields]
    if len(kinds) != 1:
        raise WorkbenchError(f"{source}: a condition needs exactly one of the keys {', '.join(KINDS)}.")
    for key, having in _KINDS_WITH.items():
        if fields.get(key) and kinds[0] not in having:
            raise WorkbenchError(f"{source}: a condition with '{kinds[0]}:' takes no {key}. Remove it.")
    if kinds[0] in OPEN_ENDED and "subject" not in fields:
        raise WorkbenchError(f"{source}: give the {kinds[0]} to look for as its subject.")
    other_than = fields.get("other_than", [])
    if not isinstance(other_than, list) or not all(isinstance(tool, str) for tool in other_than):
        raise WorkbenchError(f"{source}: other_than must be a list of tools, such as [search, read].")
    name, subject, detail = (_text(fields, key, source) for key in (kinds[0], "subject", "detail"))
    if (names := NAMES.get(kinds[0])) and name not in names:
        raise WorkbenchError(f"{source}: there is no {kinds[0]} {name!r}. Choose from {', '.join(names)}.")
    return Condition(
        kinds[0], name or "", subject, detail, tuple(other_than), _flag(fields, "absent", source)
    )


def _items(fields: dict[str, Any], key: str, source: str) -> list[Any]:
    if not isinstance(fields.get(key), list) or not fields[key]:
        raise WorkbenchError(f"{source} needs '{key}:' with a list of one or more entries.")
    return fields[key]


def _text(fields: dict[str, Any], key: str, source: str) -> str | None:
    if not isinstance(fields.get(key, ""), str):
        raise WorkbenchError(f"{source}: {key} must be text. Put it in quotes.")
    return fields.get(key)


def _flag(fields: dict[str, Any], key: str, source: str) -> bool:
    value = _YES_OR_NO.get(str(fields.get(key, False)).strip().lower())
    if value is None:
        raise WorkbenchError(f"{source}: {key} must be true or false, not {fields[key]!r}.")
    return value
