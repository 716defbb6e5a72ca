"""Reading a rubric: questions by name, from a file, a dict or a sentence."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from workbench.assets import DATASETS
from workbench.corpus.schema import RUNS
from workbench.documents import fields_of, read_document
from workbench.errors import WorkbenchError
from workbench.labels.taxonomy import category_id

RubricLike: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | list[Any]
_MOST_QUESTIONS = 50
_SCALE = re.compile(r"(-?\d{1,9})\s*(?:-|–|,|\.\.|to)\s*(-?\d{1,9})")


@dataclass(frozen=True)
class RubricItem:
    """A question. With neither choices nor a scale, its answer is yes or no."""

    name: str
    ask: str
    choices: tuple[str, ...] = ()
    scale: tuple[int, int] | None = None


def read_rubric(rubric: RubricLike) -> list[RubricItem]:
    content, source = _content(rubric)
    if isinstance(content, Mapping) and {"questions", "version"} & {str(key).lower() for key in content}:
        content = fields_of(dict(content), ("credit", "questions"), source).get("questions")
    if isinstance(content, Mapping):
        content = [{name: entry} for name, entry in content.items()]
    if not content or not isinstance(content, list):
        raise WorkbenchError(
            f"{source} has no questions. List them under 'questions:', as in 'gave_up: Did it give up?'"
        )
    if len(content) > _MOST_QUESTIONS:
        raise WorkbenchError(
            f"{source} has over {_MOST_QUESTIONS} questions, too many for one reply. Split it."
        )
    items = [_item(entry, f"Question {number} of {source}") for number, entry in enumerate(content, 1)]
    taken = {*RUNS.names, "condensed", "error"}
    for column in (item.name + end for item in items for end in ("", "_reason", "_steps")):
        if column in taken:
            raise WorkbenchError(f"{source} would make a second column named {column}. Rename that question.")
        taken.add(column)
    return items


def _content(rubric: RubricLike) -> tuple[Any, str]:
    if not isinstance(rubric, str | os.PathLike):
        return rubric, "The rubric"
    if isinstance(rubric, str) and rubric.strip().endswith(("?", "？")):
        return {"answer": rubric}, "The rubric"
    shipped = {path.stem: path for path in (DATASETS / "rubrics").glob("*.yaml")}
    path = os.path.expanduser(rubric)  # noqa: PTH111 - a long sentence is too long for pathlib to look up.
    if os.path.isfile(path):  # noqa: PTH113
        return read_document(Path(path)), str(rubric)
    if str(rubric) in shipped:
        return read_document(shipped[str(rubric)]), str(rubric)
    raise WorkbenchError(
        f"There is no rubric {str(rubric)[:200]!r}. Give a YAML file, a dict, a question that ends in a "
        f"question mark, or one of: {', '.join(sorted(shipped))}."
    )


def _item(entry: Any, source: str) -> RubricItem:
    if isinstance(entry, Mapping) and len(entry) == 1 and not {"name", "ask"} & set(entry):
        ((name, value),) = entry.items()
        entry = {"name": name, **(value if isinstance(value, Mapping) else {"ask": value})}
    if not isinstance(entry, Mapping):
        raise WorkbenchError(f"{source} has no name. Write it as 'gave_up: Did the agent give up?'")
    fields = fields_of(dict(entry), ("name", "ask", "choices", "scale"), source)
    for key in ("name", "ask"):
        if not isinstance(fields.get(key), str) or not fields[key].strip():
            raise WorkbenchError(f"{source} needs some text as its '{key}'. Check its indentation.")
    if "choices" in fields and "scale" in fields:
        raise WorkbenchError(f"{source} has both choices and a scale. Keep one.")
    return RubricItem(
        category_id(fields["name"]),
        " ".join(fields["ask"].split()),
        _choices(fields["choices"], source) if "choices" in fields else (),
        _scale(fields["scale"], source) if "scale" in fields else None,
    )


def _choices(given: Any, source: str) -> tuple[str, ...]:
    listed = given.split(",") if isinstance(given, str) else given
    if isinstance(listed, list | tuple) and all(isinstance(each, str | int) for each in listed):
        choices = tuple(dict.fromkeys(filter(None, (str(each).strip() for each in listed))))
        if len(choices) > 1:
            return choices
    raise WorkbenchError(f"{source} needs two or more choices, as in 'choices: [calm, annoyed]'.")


def _scale(given: Any, source: str) -> tuple[int, int]:
    text = ",".join(map(str, given)) if isinstance(given, Iterable) and not isinstance(given, str) else given
    ends = _SCALE.fullmatch(str(text).strip())
    if not ends or int(ends[1]) >= int(ends[2]):
        raise WorkbenchError(f"{source} needs a lowest and a highest whole number, as in 'scale: [1, 5]'.")
    return int(ends[1]), int(ends[2])
