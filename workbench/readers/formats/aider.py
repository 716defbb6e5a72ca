"""Aider's ``.aider.chat.history.md``, with a run for each session.

Edits and commands are calls. The log holds no output of commands, and its token counts are rounded.
"""

import re
from collections.abc import Iterator
from itertools import groupby

from workbench.readers.builder import RunBuilder
from workbench.readers.formats._coding import first_prompt
from workbench.readers.formats._ids import lasting_id
from workbench.readers.formats._sessions import records_of
from workbench.readers.log_file import LogFile
from workbench.readers.values import as_dict, as_flag, as_text, dig

NAME = "aider"
PRIORITY = 80

_START = re.compile(r"^# aider chat started at (.+)$", re.MULTILINE)
# Aider ends its own lines with two spaces, which tells them from a reply's headings and quotations.
_OWN_LINE = re.compile(r"(####|>) ?(.*?) {2}")
_MODEL = re.compile(r"(?:Main model|Models?): (\S+)")
_TOKENS = re.compile(r"Tokens: ([\d.]+k?) sent(?:.*?([\d.]+k?) cache hit)?.*?([\d.]+k?) received")
_COST = re.compile(r"Cost: \$([\d.]+) message")
_ACTIONS = {
    re.compile(r"Applied edit to (?P<path>.+)"): "edit",
    re.compile(r"The LLM did not conform to the edit format"): "edit",
    re.compile(r"Running (?P<command>.+)"): "bash",
}


def detect(file: LogFile) -> bool:
    return file.start.lstrip(b"\xef\xbb\xbf\r\n").startswith(b"# aider chat started at ")


def read(file: LogFile) -> Iterator[RunBuilder]:
    _, *pieces = _START.split("\n".join(file.text.splitlines()))
    runs = [_run_of(started, text) for started, text in zip(pieces[::2], pieces[1::2], strict=True)]
    # Aider is often started and left again.
    runs = [run for run in runs if any(step.kind != "system" for step in run.steps)]
    if runs and (graded := file.by_layout(".aider.results.json")):
        file.claim(graded)
        result, run = as_dict(dig(records_of(graded), 0)), runs[-1].run
        run.task_id, run.success = as_text(result.get("testcase")), as_flag(dig(result, "tests_outcomes", -1))
    return iter(runs)


def _run_of(started: str, text: str) -> RunBuilder:
    run = RunBuilder(agent=NAME)
    run.run.started_at = run.time(started.strip())
    lines = [own.groups() if (own := _OWN_LINE.fullmatch(line)) else ("", line) for line in text.split("\n")]
    for run.index, (mark, group) in enumerate(groupby(lines, key=lambda line: line[0])):
        said = [words for _, words in group]
        if mark == ">":
            _add_output(run, said)
        elif words := "\n".join(said).strip():
            run.turn(model=run.run.model if not mark else None)
            (run.user if mark else run.say)(words)
    # The opening has the task's folder and the first prompt, and stays as the session grows.
    run.run.run_id = lasting_id(NAME, started.strip(), first_prompt(run))
    return run


def _add_output(run: RunBuilder, lines: list[str]) -> None:
    """What Aider printed: usage, the edits and commands that it carried out, and notices."""
    notices: list[str] = []
    failed = None
    for line in lines:
        tokens, cost = _TOKENS.match(line), _COST.search(line)
        action = next(((tool, found) for form, tool in _ACTIONS.items() if (found := form.match(line))), None)
        if tokens or cost:
            sent, cached, received = map(_count, tokens.groups()) if tokens else (None, None, None)
            run.usage(sent, received, cached, cost and cost[1])
        elif action:
            tool, found = action
            arguments = found.groupdict()
            call = run.call(tool, arguments, result=None if tool == "bash" else line)
            call.is_error = None if tool == "bash" else not arguments
            failed = call if call.is_error else None
        elif failed:
            run.answer(failed, line)
        else:
            notices.append(line)
            run.run.model = model[1] if (model := _MODEL.match(line)) else run.run.model
    if notices:
        run.turn()
        run.system("\n".join(notices))


def _count(written: str | None) -> int | None:
    return round(float(written.removesuffix("k")) * (1000 if "k" in written else 1)) if written else None
