"""What a failed call is, for every format.

The log's own flag decides, and else the exit code of the call's command. Where the log has neither, the
result's text decides, and ``meta["error_inferred"]`` records that it did.
"""

import re
from functools import lru_cache

from workbench.corpus import Step
from workbench.readers.values import as_dict, decoded

_OPENS_AS_FAILURE = re.compile(
    r"""\s*(?:(?:error|fatal|exception)\s*[:!]|Traceback \(most|[a-z.]+(?:Error|Exception)(?:: |\(['"])"""
    r"""|\{\s*["'](?:error|error_?message)["']\s*:\s*(?!null|false|None|""|''|0\b|\[\]|\{\}|\s)"""
    r"""|\{\s*["'](?:status["']\s*:\s*["']error["']|(?:success|ok)["']\s*:\s*false)"""
    r"""|<tool_use_error>|(?:an )?error (?:occurred while|(?:executing|calling|invoking|running) )"""
    r"""|The tool execution failed|Unknown action|(?:MCP|tool) (?:error|execution error)\b)""",
    re.IGNORECASE,
)
# A terminal shows a failure anywhere in the output, in the words of the shell and of common programs.
_LINE_OF_FAILURE = re.compile(
    r"^(?:Traceback \(most recent call last\)|[\w.]*(?:Error|Exception): |Error in |FAILED |CONFLICT \("
    r"|(?:E|error|ERROR|fatal|FATAL)(?:\[\w+\])?: |make(?:\[\d+\])?: \*\*\*|npm (?:ERR!|error)|curl: \(\d+\)"
    r"|Segmentation fault|Killed\s*$|\S+:\d+: (?:fatal )?error: |\S+: No module named "
    r"|[\w./+-]+: .{0,300}(?:command not found|No such file or directory|Permission denied|syntax error))",
    re.MULTILINE,
)
_STATED_EXIT_CODE = re.compile(
    r"^(?:Exit [Cc]ode:|<(?:exited|shellId: \S+ completed) with exit code"
    r"|Command (?:failed|exited) with (?:exit )?code) (-?\d{1,4})\b",
    re.MULTILINE,
)
_COMMAND_ARGUMENTS = {"command", "cmd", "keystrokes"}
_TERMINAL_TOOL = re.compile(r"bash|shell|terminal|command|^(?:sh|exec|run|execute)$", re.IGNORECASE)


def settle_failure(step: Step) -> None:
    """Decide ``is_error`` for a call that the log does not flag either way."""
    if step.meta and isinstance(code := step.meta.get("exit_code"), int):
        step.is_error = code != 0
    else:
        _infer_failure(step)


def presume_success(step: Step) -> None:
    """For a log that flags only what a tool raises: a tool may also return its error as text."""
    if not step.is_error:
        step.is_error = False
        _infer_failure(step)


def opens_as_failure(result: str) -> bool:
    return _OPENS_AS_FAILURE.match(result) is not None


def mark_inferred(step: Step) -> None:
    """Mark a call as failed on the evidence of its result's wording."""
    step.is_error, step.meta = True, {**(step.meta or {}), "error_inferred": True}


def _infer_failure(step: Step) -> None:
    if not (text := step.result):
        return
    is_command = _runs_a_command(step)
    if is_command and (codes := _STATED_EXIT_CODE.findall(text)):
        step.is_error, step.meta = int(codes[-1]) != 0, {**(step.meta or {}), "exit_code": int(codes[-1])}
    elif opens_as_failure(text) or (is_command and _LINE_OF_FAILURE.search(text)):
        mark_inferred(step)


def _runs_a_command(step: Step) -> bool:
    return _shows_a_terminal(step.tool) and not _COMMAND_ARGUMENTS.isdisjoint(as_dict(decoded(step.args)))


@lru_cache(maxsize=512)
def _shows_a_terminal(tool: str | None) -> bool:
    """A Python shell does too, although what it is given is no command line."""
    return _TERMINAL_TOOL.search(tool or "") is not None
