"""What the output of a failed call says."""

import re

from workbench.trace.text import CODE_OUTPUT, without_colours

# Some of Python's own modules call their exception ``error``, as in ``re.error``.
_EXCEPTION_LINE = re.compile(
    r"^(?:E +)?([\w.]*(?:Error|Exception|\.error(?=:))\b(?::.*[^:\[{\n]|))$", re.MULTILINE
)
_ERROR_WORDS = re.compile(
    r"error|fatal|fail(?:ed|ure\b|s\b|\b)|not found|no such|denied|cannot|can't|could not|invalid|unable"
    r"|timed out|refused|unexpected eof|are ignored"
)
_WRAPPING = re.compile(
    r"</?(?:tool_use_error|output|error|command)>|<returncode>-?\d+</returncode>"
    r"|Original token count: \d+\nOutput:"
    # Codex's heading for a command that has yet to fail. Its error is in the output of a later poll.
    r"|\A(?s:.{0,1000}?)\nProcess running with session ID \d+\n"
    # smolagents repeats the statement before its error, and git follows its own with hints.
    r"|(?:AgentExecutionError: )?Code execution failed at line (?s:.*?) due to: |\nhint: .*"
    # Gemini CLI prints this field of a command's result even when it is empty.
    r"|\nError: \(none\)"
)
# A model provider's error is the name of an exception and then JSON, whose message comes last.
_PROVIDERS_JSON = re.compile(r"""(?<= - )\{.{0,200}?["']message["']: ?(["'])(.+?)\1[,}].*""")


def error_line(result: str) -> str:
    """The line of a failed call's output that best says what went wrong."""
    ends = result if len(result) < 3000 else f"{result[:1000]}\n{result[-2000:]}"
    text = _WRAPPING.sub("", without_colours(ends)).strip()
    if "\n" not in text:
        return _PROVIDERS_JSON.sub(r"\2", text)[:300]
    if ("Error" in text or "Exception" in text or ".error:" in text) and (
        raised := _EXCEPTION_LINE.findall(text)
    ):
        return raised[-1].strip()[:300]
    lines = [line.strip() for line in text.splitlines() if line.strip() and not CODE_OUTPUT.match(line)]
    # Some harnesses add a bracketed footer, such as "[error] ...", to every failure.
    lines = lines[:-1] if len(lines) > 1 and lines[-1].startswith("[error]") else lines
    telling = [number for number, line in enumerate(lines) if names_an_error(line)]
    start = next(
        (n for n in telling if lines[n].startswith(("FAILED", "ERROR"))), telling[0] if telling else -1
    )
    line = lines[start] if lines else ""
    return (" ".join(lines[start:][:3]) if line.endswith((":", "[", "{")) else line)[:300]


def names_an_error(line: str) -> bool:
    return _ERROR_WORDS.search(line.lower()) is not None
