"""A cause list: the causes that a model proposed, in a file for a person to edit."""

from pathlib import Path
from typing import Any, NamedTuple

from workbench.arguments import did_you_mean
from workbench.documents import fields_of, read_document, write_document
from workbench.errors import WorkbenchError
from workbench.labels.taxonomy import category_id

SOURCES = ("agent", "harness", "benchmark", "user")
# Every cause goes into every prompt.
_MOST_CAUSES = 40


class ListedCause(NamedTuple):
    """The model is shown the first four fields, so editing the others costs no call."""

    id: str
    name: str
    source: str
    definition: str
    lesson: str
    runs: list[str]
    """Those that the lesson was drawn from."""


def write_causes(path: Path, causes: list[ListedCause]) -> None:
    write_document(path, {"causes": [cause._asdict() for cause in causes]})


def read_causes(path: Path) -> list[ListedCause]:
    content = read_document(path)
    content = {"causes": content} if isinstance(content, list) else content or {}
    entries = fields_of(content, ["causes"], path).get("causes")
    if not entries or not isinstance(entries, list):
        raise WorkbenchError(
            f"{path} has no causes. List them under 'causes:', each starting with '- name:', "
            "or delete the file to have new ones proposed."
        )
    if len(entries) > _MOST_CAUSES:
        raise WorkbenchError(f"{path} has {len(entries):,} causes. Merge them into {_MOST_CAUSES} or fewer.")
    causes: dict[str, ListedCause] = {}
    for number, entry in enumerate(entries, 1):
        cause = listed_cause(entry, f"Cause {number} of {path}")
        if causes.setdefault(cause.id, cause) is not cause:
            raise WorkbenchError(f"{path} has the cause {cause.id!r} twice. Give each its own id.")
    return list(causes.values())


def listed_cause(entry: Any, where: str) -> ListedCause:
    """Only a name is required. The id defaults to the name, and the source to the agent."""
    fields = fields_of(entry, ListedCause._fields, where)
    runs = fields.pop("runs", [])
    runs = runs if isinstance(runs, list) else [runs]
    if not all(isinstance(value, str) for value in [*fields.values(), *runs]):
        raise WorkbenchError(f"{where} must hold only text. Put quotes round a value that has : [ or {{.")
    texts = {key: " ".join(fields.get(key, "").split()) for key in ListedCause._fields[:-1]}
    if not texts["name"]:
        raise WorkbenchError(f"{where} has no name. Give it one.")
    if (source := category_id(texts["source"]) or "agent") not in SOURCES:
        remedy = did_you_mean(source, SOURCES) or f"Write one of {', '.join(SOURCES)}."
        raise WorkbenchError(f"{where} has the unknown source {source!r}. {remedy}")
    identifier = category_id(texts["id"] or texts["name"])
    return ListedCause(identifier, texts["name"], source, texts["definition"], texts["lesson"], runs)
