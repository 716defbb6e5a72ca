"""A run's steps regrouped as the messages that each of its agents sent and saw."""

import base64
import json
import mimetypes
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from workbench.corpus import Corpus, Run, Step, iter_runs, read_image
from workbench.errors import WorkbenchError
from workbench.redaction.redaction import Redaction

_ORDER = {"thought": 0, "message": 1, "tool": 2}
# The kinds of picture that both ATIF and chat completions take.
_SHOWN = tuple(f"data:image/{kind};" for kind in ("png", "jpeg", "gif", "webp"))


@dataclass(slots=True)
class Message:
    """One step that the agent was told, or a reply of its own: a thought, a text and calls, in that order."""

    is_reply: bool
    steps: list[Step] = field(default_factory=list)

    @property
    def thought(self) -> str | None:
        return self.steps[0].text if self.steps[0].kind == "thought" else None

    @property
    def said(self) -> Step:
        """The step with the text, or an empty one."""
        return next((step for step in self.steps if step.kind not in ("thought", "tool")), Step())

    @property
    def calls(self) -> list[Step]:
        return [step for step in self.steps if step.kind == "tool"]

    @property
    def head(self) -> Step:
        """The step that stands for the message, as it does for labels: its first call, else its last step."""
        return (self.calls or self.steps[-1:])[0]


class Conversations:
    """The main conversation, under None, and that of each sub-agent, under the step that called it."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.messages: dict[int | None, list[Message]] = {None: []}
        self.callers: list[int | None] = []
        """For each step, the conversation that it belongs to."""
        for step in run.steps:
            caller = step.parent
            if caller is not None and run.steps[caller].kind != "tool":
                caller = self.callers[caller]
            self.callers.append(caller)
            if _is_in_conversation(step):
                _add(self.messages.setdefault(caller, []), step)

    def main_step(self, step: int) -> int:
        """The step itself, or the call in the main conversation that it happened under."""
        while (caller := self.callers[step]) is not None:
            step = caller
        return step

    def replies_from(self, step: int) -> tuple[list[Message], list[int]]:
        """The step's conversation, and the places in it of the replies that do not end before the step."""
        messages = self.messages.get(self.callers[step], [])
        return messages, [i for i, m in enumerate(messages) if m.is_reply and m.steps[-1].step >= step]


def runs_to_export(corpus: Corpus, redaction: Redaction) -> Iterator[Run]:
    """Each run, with its picture files as data URLs, so that an export is one file."""
    redact = cache(redaction.text)
    for run in iter_runs(corpus):
        for step in run.steps:
            # Now, because a chat message respells it as a name, in which no address can be told.
            step.actor = step.actor and redact(step.actor)
            step.images = step.images and [_inlined(corpus, reference) for reference in step.images]
        yield run


def pictures_of(step: Step) -> list[str]:
    return [image for image in step.images or () if image.startswith(_SHOWN)]


def arguments_of(call: Step) -> dict[str, Any]:
    """Both formats want an object, so free text goes under ``input``. NaN is no JSON, and becomes text."""
    arguments = json.loads(call.args or "{}", parse_constant=str)
    return arguments if isinstance(arguments, dict) else {"input": arguments}


def tools_of(run: Run) -> list[dict[str, Any]]:
    """The run's tool schemas, as both formats write them."""
    tools = (run.meta or {}).get("tools")
    return [
        {"type": "function", "function": {key: value for key, value in tool.items() if value is not None}}
        for tool in (tools if isinstance(tools, list) else ())
        if isinstance(tool, dict) and tool.get("name")
    ]


def _is_in_conversation(step: Step) -> bool:
    if step.kind == "tool":
        return step.actor != "user"  # The agent never sees the calls of a simulated user.
    return step.kind != "span" and bool(step.text or (step.kind in ("user", "system") and pictures_of(step)))


def _add(messages: list[Message], step: Step) -> None:
    is_reply = step.kind in _ORDER
    if not (is_reply and messages and messages[-1].is_reply and _goes_on(messages[-1].steps[-1], step)):
        messages.append(Message(is_reply))
    messages[-1].steps.append(step)


def _goes_on(last: Step, step: Step) -> bool:
    in_order = _ORDER[last.kind] < _ORDER[step.kind] or step.kind == "tool"
    # Some logs give a thought a turn of its own, but a model never replies with a thought alone.
    return in_order and last.actor == step.actor and (last.turn == step.turn or last.kind == "thought")


def _inlined(corpus: Corpus, reference: str) -> str:
    if reference.startswith("data:"):
        return reference
    try:
        data = read_image(corpus, reference)
    except WorkbenchError:
        return reference
    return (
        f"data:{mimetypes.guess_type(reference)[0] or 'image/png'};base64,{base64.b64encode(data).decode()}"
    )
