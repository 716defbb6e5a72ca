"""Agents that act by writing a program, which the harness runs: smolagents' code agents, and CodeAct."""

import re
from collections.abc import Iterator
from typing import Any

from workbench.corpus import Step
from workbench.trace.domains import Domain, Topic, WrittenCall
from workbench.trace.effects import Effect

_OPENS = re.compile(r"```(?:py|python|tool_code)[ \t]*\r?\n|<(code|execute(?:_ipython)?)>")
_ANSWERS = re.compile(r"^[ \t]*final_answer\(", re.MULTILINE)
_REPLY = re.compile(r"(?:Call id: \S+\s+)?(?:(Error):|Observation:|<observation>)\s*", re.IGNORECASE)
_OF_A_PROGRAM = re.compile(r"Execution logs:|Last output from code|Code (?:execution|parsing) failed")
_WRAPPING = re.compile(
    r"\AExecution logs:\n|Last output from code snippet:\n(?:None\s*\Z)?|\nNow let's retry:.*|</observation>"
)


def find_calls(steps: list[Step]) -> Iterator[WrittenCall]:
    """A program can call tools and other agents, whose steps then come before its own output."""
    calls: dict[int, WrittenCall] = {}
    running: list[WrittenCall] = []
    latest = None
    """The program that nothing but its own output has followed."""
    for step in steps:
        text = step.text or ""
        if step.kind == "message" and (source := _program(text)):
            latest = WrittenCall(step.step, "code", {"code": source})
            if _ANSWERS.search(source):
                calls[step.step] = latest
            else:
                running.append(latest)
        elif step.kind in ("system", "user") and (reply := _REPLY.match(text)):
            output = text[reply.end() :]
            # What a program printed and its error can come as two replies.
            continues = latest is not None and reply[1]
            if running and (running[-1] is latest or (not continues and _OF_A_PROGRAM.match(output))):
                latest = running.pop()
            elif latest is None or not continues:
                continue
            result = _WRAPPING.sub("", output).strip()
            calls[latest.step] = latest._replace(reply=step.step, result=result, failed=bool(reply[1]))
        elif step.kind != "span":
            latest = None
    yield from calls.values()


def read_call(tool: str, arguments: dict[str, Any]) -> Effect | None:
    source = arguments.get("code")
    return Effect("finish", False, tool) if isinstance(source, str) and _ANSWERS.search(source) else None


def _program(text: str) -> str | None:
    """A harness stops the model at the end of its program, so the closing mark may be missing."""
    opening = _OPENS.search(text) if "`" in text or "<" in text else None
    return (
        opening and text[opening.end() :].partition(f"</{opening[1]}>" if opening[1] else "\n```")[0].strip()
    )


DOMAIN = Domain("code actions", Topic.CODE, priority=35, read_call=read_call, find_calls=find_calls)
