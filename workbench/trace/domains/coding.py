"""Tools that read and edit files, or run code and tests."""

from typing import Any

from workbench.trace.domains import Domain, Topic
from workbench.trace.effects import Effect, class_by_name
from workbench.trace.paths import patched_files

_PATH_ARGUMENTS = ("file_path", "path", "filename", "file", "filePath", "target_file", "notebook_path")
_TELLING_ARGUMENTS = frozenset([*_PATH_ARGUMENTS, "patch", "input", "code"])


def read_call(tool: str, arguments: dict[str, Any]) -> Effect | None:
    kind, changes = class_by_name(tool, arguments)
    if kind != "test" and _TELLING_ARGUMENTS.isdisjoint(arguments):
        return None
    files = tuple(path for path in map(arguments.get, _PATH_ARGUMENTS) if isinstance(path, str))[:1]
    patch = arguments.get("patch") or arguments.get("input")
    if not files and kind == "edit" and isinstance(patch, str):
        files = patched_files(patch)
    runner = tool if kind == "test" or ("code" in arguments and kind == "execute") else None
    reads, writes = ((), files) if kind == "edit" else (files, ())
    return Effect(kind, changes, tool, reads, writes, runner) if files or runner else None


DOMAIN = Domain("coding", Topic.CODE, priority=10, read_call=read_call)
