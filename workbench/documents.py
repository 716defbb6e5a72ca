"""Versioned YAML and JSON files, which people also type by hand."""

import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

from workbench.arguments import did_you_mean
from workbench.errors import WorkbenchError
from workbench.files import read_whole, write_whole

VERSION = 1
KeyPath = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""
_MAX_DEPTH = 50
_MAX_VALUES = 100_000
"""Aliases can make a small file stand for a vast one. A larger file may have a value for each byte."""
_PLAIN_TAGS = ("str", "seq", "map", "int", "float", "bool", "null")
_TOO_DEEP = f"this is nested too deeply (over {_MAX_DEPTH} levels), or an alias refers to itself"
_YAML_ADVICE = (
    "Use plain spaces, not tabs or no-break ones, and put 'single quotes' round a value that has : # * [ { "
    "or \\ in it."
)
_FENCE_ADVICE = "Remove the ``` lines of a Markdown code block, and quote a value that starts with a `."


class NewerVersionError(WorkbenchError):
    """A file was written by a later release."""


def refuse_newer(source: object, version: object, supported: int = VERSION) -> None:
    """Raise NewerVersionError if ``version``, a number or its text, is past ``supported``."""
    number = re.fullmatch(r"(\d+)(\.\d+)*", text := str(version))
    if number and float(number[1]) >= supported and text.removesuffix(".0") != str(supported):
        raise NewerVersionError(
            f"{source} has format version {version} and this Trajectory Workbench reads up to version "
            f"{supported}. Upgrade Trajectory Workbench to open it. Nothing was changed."
        )


def read_document(path: Path, *, null_is_empty: bool = True) -> Any:
    """The content of a YAML or JSON file, with numbers as text. A script writes no value as ``key: null``."""
    if path.suffix.lower() == ".json":
        return read_json(path, parse_int=str, parse_float=str)
    return parse_yaml(read_whole(path, most_mb=64), path, null_is_empty=null_is_empty)[0]


def read_json(path: Path, **decoding: Any) -> Any:
    try:
        return json.loads(read_whole(path, most_mb=64), **decoding)
    except RecursionError:
        raise WorkbenchError(f"{path} is nested too deeply.") from None
    except ValueError as error:
        raise WorkbenchError(f"{path} is not JSON ({error}). Was it cut off, or edited by hand?") from error


def parse_yaml(
    content: bytes | str, source: object, *, null_is_empty: bool = False
) -> tuple[Any, dict[KeyPath, int]]:
    """YAML as plain data, and the line of each value. ``no``, ``1.10`` and ``007`` stay as typed."""
    lines: dict[KeyPath, int] = {}
    most_values = max(_MAX_VALUES, len(content))

    def plain(node: yaml.Node, path: KeyPath) -> Any:
        line = lines.setdefault(path, node.start_mark.line + 1)
        if len(path) > _MAX_DEPTH:
            raise error_at(source, line, _TOO_DEEP)
        if len(lines) > most_values:
            raise error_at(source, line, f"the file expands to more than {most_values:,} values")
        if node.tag.rpartition(":")[2] not in _PLAIN_TAGS:
            raise error_at(
                source,
                line,
                "this file is data, so YAML tags are not read. Put quotes round a value that starts with !",
            )
        if isinstance(node, yaml.SequenceNode):
            return [plain(item, (*path, number)) for number, item in enumerate(node.value)]
        if not isinstance(node, yaml.MappingNode):
            return node.value
        own: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise error_at(source, line, f"a key must be plain text. {_YAML_ADVICE}")
            if key.value in own:
                raise error_at(source, line, f"{key.value} is given twice. Is a - missing before a new item?")
            lines[*path, key.value] = line
            is_empty = null_is_empty and value.value in ("null", "~") and not value.style
            own[key.value] = "" if is_empty else plain(value, (*path, key.value))
        return own.pop("<<") | own if isinstance(own.get("<<"), dict) else own

    root = _root_node(content, source)
    return root and plain(root, ()), lines


def error_at(source: object, line: int | None, cause: str) -> WorkbenchError:
    where = f"{source}, line {line}" if line else source
    return WorkbenchError(f"{where}: {cause}{'' if cause.endswith(('.', '?')) else '.'}")


def fields_of(content: Any, known: Collection[str], source: object) -> dict[str, Any]:
    """The entries of a mapping that have a value, after checking its version and its keys."""
    if not isinstance(content, dict):
        fault = "is empty. It must be" if content in (None, "") else "must be"
        raise WorkbenchError(f"{source} {fault} a mapping with the keys {', '.join(known)}.")
    fields = {str(key).strip().lower(): value for key, value in content.items() if value not in (None, "")}
    refuse_newer(source, version := str(fields.pop("version", VERSION)))
    if version.removesuffix(".0") != str(VERSION):
        raise WorkbenchError(f"{source} has version {version!r}. Write version: {VERSION}.")
    if unknown := [key for key in fields if key not in known]:
        remedy = did_you_mean(unknown[0], known) or f"The keys are {', '.join(known)}."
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


def _root_node(content: bytes | str, source: object) -> yaml.Node | None:
    try:
        documents = [node for node in yaml.compose_all(content, _ShallowLoader) if node.value != ""]
    except _TooDeepError as error:
        raise error_at(source, error.args[0], _TOO_DEEP) from None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        begun = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        advice = _FENCE_ADVICE if "'`'" in str(error.problem) else _YAML_ADVICE
        cause = f"this is not valid YAML ({error.problem}{begun}). {advice}"
        raise error_at(source, mark.line + 1 if mark else None, cause) from None
    except (yaml.YAMLError, ValueError):
        raise WorkbenchError(f"{source} is not plain UTF-8 text. Save it as UTF-8.") from None
    if len(documents) > 1:
        raise error_at(source, documents[1].start_mark.line + 1, "a second document starts. Remove the ---")
    return documents[0] if documents else None


class _TooDeepError(Exception):
    """Its argument is the line."""


class _ShallowLoader(yaml.BaseLoader):
    """Stops at the first level too many, since scanning takes time in the square of the depth."""

    def fetch_more_tokens(self) -> None:
        if self.flow_level + len(self.indents) > _MAX_DEPTH:
            raise _TooDeepError(self.line + 1)
        super().fetch_more_tokens()
