"""The small YAML or JSON files that people also type by hand: taxonomies and studies."""

import difflib
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

from workbench.errors import WorkbenchError
from workbench.files import read_whole, write_whole
from workbench.labels.events import NewerVersionError

VERSION = 1


class _TextLoader(yaml.BaseLoader):
    """Keeps every value as text, so that `no` and `1.10` stay what was typed, and refuses repeated keys."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping, seen = super().construct_mapping(node, deep), set()
        for key, _ in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"{key.value!r} appears twice", problem_mark=key.start_mark
                )
            seen.add(key.value)
        return mapping


def read_document(path: Path) -> Any:
    """The file's content, with numbers as text."""
    data = read_whole(path, most_mb=64)
    try:
        if path.suffix.lower() == ".json":
            return json.loads(data, parse_int=str, parse_float=str)
        return yaml.load(data, _TextLoader)
    except yaml.reader.ReaderError as error:
        raise WorkbenchError(f"{path} is not plain UTF-8 text. Save it as UTF-8.") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<byte string>",', "at").split())
        raise WorkbenchError(f"Cannot read {path}: {cause}") from error


def fields_of(content: Any, known: Collection[str], source: object) -> dict[str, Any]:
    """The entries of a mapping that have a value, after checking its version and its keys."""
    if not isinstance(content, dict):
        raise WorkbenchError(f"{source} must be a mapping with the keys {', '.join(known)}.")
    fields = {str(key).strip().lower(): value for key, value in content.items() if value not in (None, "")}
    version = str(fields.pop("version", VERSION))
    if version not in (f"{VERSION}", f"{VERSION}.0"):
        if version.partition(".")[0].isdecimal() and int(version.partition(".")[0]) >= VERSION:
            raise NewerVersionError(source, version, VERSION)
        raise WorkbenchError(f"{source} has version {version!r}. Write version: {VERSION}.")
    if unknown := [key for key in fields if key not in known]:
        closest = difflib.get_close_matches(unknown[0], known, n=1)
        remedy = f"Did you mean {closest[0]!r}?" if closest else f"The keys are {', '.join(known)}."
        raise WorkbenchError(f"{source} has the unknown key {unknown[0]!r}. {remedy}")
    return fields


def write_document(path: Path, content: dict[str, Any]) -> None:
    write_whole(path, document_bytes(content, as_json=path.suffix.lower() == ".json"))


def document_bytes(content: dict[str, Any], *, as_json: bool = False) -> bytes:
    """The content of a versioned file."""
    content = {"version": VERSION, **content}
    if as_json:
        text = json.dumps(content, ensure_ascii=False, indent=2) + "\n"
    else:
        text = yaml.safe_dump(content, allow_unicode=True, sort_keys=False, width=110)
    return text.encode("utf-8", "backslashreplace")
