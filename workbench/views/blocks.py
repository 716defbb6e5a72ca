"""A step's text, made fit to read: JSON indented, edits as diffs, terminal codes dropped."""

import difflib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from workbench.corpus import Step
from workbench.detectors.struggles import struggles
from workbench.trace.error_text import error_line
from workbench.trace.text import without_colours
from workbench.trace.trace import Trace, leaves

SENT_AHEAD = 3_000
_PART = 40_000
# Past this size a text is shown as it is: parsing or comparing it would stall the view.
_LARGEST_REFORMATTED = 500_000
_LONGEST_INLINE_ARGUMENT = 90
_LONGEST_SUMMARY = 140
_LONGEST_FAILURE = 300
_FEWEST_SPACES, _MOST_FIELDS = 5, 6

_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|\{\s*\}|\[\s*\]|[{}\[\],:]|[^\s"{}\[\],:]+')
_DEPTH_CHANGES = {"{": 1, "[": 1, "}": -1, "]": -1}
_DIFF = re.compile(r"\s*(?:diff --git |--- \S.*\n\+\+\+ |\*\*\* Begin Patch)")
_IMPORTS = re.compile(r"\s*(?:(?:from [\w.]+ )?import [\w.*, ]+[;\r\n]\s*)+(?=\S)")
_EDIT_ARGUMENTS = (("old_string", "new_string"), ("old_str", "new_str"), ("old_text", "new_text"))


@dataclass(frozen=True, slots=True)
class Block:
    """``Block`` of widgets/types.js, with all of its text."""

    role: str
    style: str
    text: str
    size: int
    name: str | None = None

    def beginning(self, length: int = SENT_AHEAD, failure: str | None = None) -> dict[str, Any]:
        shown = {"text": without_colours(self.text[:length]), "whole": len(self.text) <= length}
        if (gist := self.gist) != self.text:
            shown["gist"] = without_colours(gist[:SENT_AHEAD])
        if failure and self.role == "result" and self.style != "json":
            shown["failure"] = failure
        return {"role": self.role, "style": self.style, "name": self.name, "size": self.size, **shown}

    @property
    def gist(self) -> str:
        """What to show of it when folded: an edit's changed lines, or code from after its imports."""
        if self.style == "diff" and len(self.text) <= _LARGEST_REFORMATTED:
            return _near_changes(self.text)
        imports = self.role == "argument" and _IMPORTS.match(self.text[:SENT_AHEAD])
        return self.text[imports.end() :] if imports else self.text

    def part(self, start: int = 0, around: str | None = None) -> dict[str, Any]:
        """One screenful of a long text: from ``start``, or about the first match of ``around``."""
        if around and (match := re.search(re.escape(around), self.text, re.IGNORECASE)):
            start = 0 if match.end() < _PART else max(0, match.start() - _PART // 10)
        end, length = min(start + _PART, len(self.text)), len(self.text)
        return {
            "text": without_colours(self.text[start:end]),
            "start": start,
            "previous": max(0, start - _PART) if start else None,
            "next": end if end < length else None,
            "place": f"characters {start + 1:,} to {end:,} of {length:,}" if length > _PART else "",
        }


def block_of(role: str, text: str, *, name: str | None = None, plain: str = "code") -> Block:
    """Choose how to show a text. ``plain`` is the style for one that is neither JSON nor a diff."""
    size = len(text.encode(errors="replace"))
    if isinstance(_parsed(text), dict | list):
        return Block(role, "json", _indented(text), size, name)
    return Block(role, "diff" if _DIFF.match(text) else plain, text.strip("\r\n").rstrip(), size, name)


def blocks_of(step: Step) -> tuple[str, list[Block]]:
    """The call's short arguments as a signature, and the step's other text as blocks."""
    signature, blocks = _arguments(step.args) if step.args else ("()" if step.tool else "", [])
    if step.text:
        said = block_of("text", step.text, plain="prose")
        blocks[:0] = _with_its_prose(said) if step.kind == "message" and said.style == "json" else [said]
    missing = (step.meta or {}).get("missing_image")
    if step.result and step.result.strip():
        blocks.append(block_of("result", step.result))
    elif step.kind == "tool" and not step.images and not missing:
        absent = "The log has no result." if step.result is None else "The result is empty."
        blocks.append(Block("result", "prose", absent, 0))
    if missing:
        blocks.append(Block("result", "prose", f"The screenshot {missing} is not in the loaded folder.", 0))
    return signature, blocks


def failure_lines(trace: Trace) -> dict[int, str]:
    """By step, the line of a result that says what failed, even where a pipe hid the exit code."""
    tries = (each for struggle in trace.once(struggles) for each in struggle.failures)
    return {step.step: error_line(step.result or "") for step in trace.steps if step.has_failed} | {
        each.last: each.error[:_LONGEST_FAILURE]
        for each in tries
        if each.error and each.error in without_colours(trace.steps[each.last].result or "")
    }


def summary_of(signature: str, blocks: list[Block]) -> str:
    """A step in one line."""
    said = [block.gist[:_LONGEST_SUMMARY] for block in blocks if block.role != "result"]
    arguments = signature[1:-1].removesuffix("…").removesuffix(", ")
    words = without_colours(" ".join([arguments, *said])).split()
    return " ".join(words)[:_LONGEST_SUMMARY]


def _with_its_prose(reply: Block) -> list[Block]:
    """A reply written in JSON: first the fields that hold sentences, and then all of it."""
    prose = [
        block_of("text", value, name=name[:_LONGEST_INLINE_ARGUMENT], plain="prose")
        for name, value in leaves(_parsed(reply.text))
        if isinstance(value, str) and value.count(" ") >= _FEWEST_SPACES
    ]
    return [*prose[:_MOST_FIELDS], replace(reply, name="whole reply")] if prose else [reply]


def _arguments(args: str) -> tuple[str, list[Block]]:
    arguments = _parsed(args)
    if not isinstance(arguments, dict):
        return "", [block_of("argument", arguments if isinstance(arguments, str) else args)]
    inline: list[str] = []
    blocks = list(_edits(arguments))
    for name, value in arguments.items():
        written = json.dumps(value, ensure_ascii=False)
        fits = len(written) <= _LONGEST_INLINE_ARGUMENT and len(inline) < 12 and "\\" not in written
        if fits and not _IMPORTS.match(str(value)):
            inline.append(f"{name[:_LONGEST_INLINE_ARGUMENT]}={written}")
        else:
            blocks.append(block_of("argument", value if isinstance(value, str) else written, name=name))
    return f"({', '.join([*inline, *['…'] * bool(blocks)])})", blocks


def _edits(arguments: dict[str, Any]) -> Iterator[Block]:
    """Take the before and after of an edit out of ``arguments``, as a diff."""
    for old, new in _EDIT_ARGUMENTS:
        before, after = arguments.get(old), arguments.get(new)
        if isinstance(before, str) and isinstance(after, str):
            del arguments[old], arguments[new]
            sides = before.split("\n"), after.split("\n")
            lines = list(difflib.unified_diff(*sides, n=len(sides[0]), lineterm=""))[3:]
            text = "\n".join(lines) or before
            yield Block("argument", "diff", text, len(before) + len(after), f"{old} → {new}")


def _near_changes(diff: str) -> str:
    """The diff with one unchanged line beside each change, and a mark for each stretch that is left out."""
    lines = diff.split("\n")
    changed = {number for number, line in enumerate(lines) if not line.startswith(" ")}
    if not changed:
        return diff
    stretches = groupby(enumerate(lines), lambda pair: changed.isdisjoint(range(pair[0] - 1, pair[0] + 2)))
    return "\n".join(
        " …" if is_far else "\n".join(line for _, line in stretch) for is_far, stretch in stretches
    )


def _parsed(text: str) -> Any:
    if len(text) > _LARGEST_REFORMATTED:
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _indented(text: str) -> str:
    """Indent JSON token by token: writing it anew would turn 1.10 into 1.1 and drop repeated keys."""
    pieces, depth, line = [], 0, "\n"
    for token in _JSON_TOKEN.findall(text):
        if token == ",":
            token += line
        elif token == ":":
            token = ": "
        elif token in _DEPTH_CHANGES:
            depth += _DEPTH_CHANGES[token]
            line = "\n" + "  " * min(depth, 20)
            token = token + line if token in "{[" else line + token
        elif "\\u" in token:
            token = json.dumps(json.loads(token), ensure_ascii=False)
        pieces.append(token)
    return "".join(pieces)
