"""A span, whichever format it came from."""

from dataclasses import dataclass, field
from typing import Any, Literal

from workbench.readers.usage import usage_in

Role = Literal["model", "tool", "agent", "container", "plumbing", "transcript"]
"""``plumbing`` says nothing about the agent, like an HTTP request. A ``transcript`` is no call: it holds
the conversation as it stood at that point, in ``prompt``."""
_KIND_KEYS = ("openinference.span.kind", "langfuse.observation.type", "type")


def is_evaluator(meta: dict[str, Any]) -> bool:
    """Whether the span, or the step made from it, with this ``meta`` grades the agent's work."""
    return any(str(meta.get(key)).lower() == "evaluator" for key in _KIND_KEYS)


@dataclass(slots=True, eq=False)
class Span:
    """Times are seconds since the epoch. Input tokens include cached ones."""

    id: str
    parent_id: str | None = None
    name: str = ""
    role: Role = "container"
    index: int | None = None
    start: float | None = None
    end: float | None = None
    error: str | None = None
    """None unless the span failed. A failure without a message is empty text."""
    input: Any = None
    output: Any = None
    agent: str | None = None
    model: str | None = None
    prompt: list[Any] = field(default_factory=list)
    """The messages that a model was sent, history included, in any vocabulary."""
    reply: list[Any] = field(default_factory=list)
    tools: Any = None
    """The tool definitions that a model was sent."""
    tool: str | None = None
    call_id: str | None = None
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    meta: dict[str, Any] = field(default_factory=dict)
    parent: "Span | None" = None

    def read_usage(self, usage: Any) -> None:
        """Take what a usage object knows and the span does not."""
        found = usage_in(usage)
        if self.input_tokens is None and (found.input_tokens or found.output_tokens):
            self.input_tokens, self.output_tokens = found.input_tokens, found.output_tokens
        if self.cached_tokens is None:
            self.cached_tokens = found.cached_tokens

    @property
    def duration(self) -> float | None:
        if self.start is None or self.end is None or self.end < self.start:
            return None
        # Subtracting epoch seconds leaves noise below a microsecond.
        return round(self.end - self.start, 6)
