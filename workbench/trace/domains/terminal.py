"""Tools that give a shell a command line."""

from functools import lru_cache
from typing import Any

from workbench.readers.values import as_flag
from workbench.trace.domains import Domain, Topic
from workbench.trace.effects import Effect, class_of_verb, tool_words
from workbench.trace.shell import WAIT, read_command

_SHELL_WORDS = frozenset(
    ["bash", "shell", "sh", "zsh", "terminal", "cmd", "command", "commands", "exec", "execute", "run",
     "powershell"]
)  # fmt: skip
_COMMAND_ARGUMENTS = ("command", "cmd", "keystrokes", "commands", "script", "input")


def read_call(tool: str, arguments: dict[str, Any]) -> Effect | None:
    if tool_words(tool)[-1:] == ("stdin",):  # Types into, or only polls, a program that is running.
        return Effect("execute", False, tool)
    line = command_line(tool, arguments)
    if line is None:
        return None
    if is_typed(arguments) and not line.strip():
        return Effect("execute", False, WAIT, command=line)
    return read_command(line)


def is_typed(arguments: dict[str, Any]) -> bool:
    """Keys sent to a terminal may be anything, or nothing in order to wait for its output."""
    return "keystrokes" in arguments or bool(as_flag(arguments.get("is_input")))


def command_line(tool: str, arguments: dict[str, Any]) -> str | None:
    """The command that a shell tool was given, or None for any other tool."""
    if not _is_shell(tool):
        # Some harnesses name the tool after the program that the line starts with.
        line = arguments.get("command")
        named_after = isinstance(line, str) and line.startswith(f"{tool} ") and class_of_verb(tool) is None
        return line if named_after else None
    for value, name in zip(map(arguments.get, _COMMAND_ARGUMENTS), _COMMAND_ARGUMENTS, strict=True):
        if isinstance(value, str):
            return value
        if isinstance(value, list) and value and all(isinstance(word, str) for word in value):
            if len(value) == 3 and value[1] in ("-c", "-lc"):
                return value[2]
            return ("\n" if name == "commands" else " ").join(value)
    return None


@lru_cache(maxsize=4096)
def _is_shell(tool: str) -> bool:
    words = set(tool_words(tool))
    return bool(words & _SHELL_WORDS) and not words & {"python", "ipython", "sql", "code", "query"}


DOMAIN = Domain("terminal", Topic.CODE, priority=30, read_call=read_call)
