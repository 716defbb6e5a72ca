"""From spans in reading order to the lines of a conversation, with each call said once.

A call can appear as a request in a reply, as a span, and in every later prompt. Its line stands where its
span does, so that a sub-agent nests under it, and keeps the turn of its request.
"""

from dataclasses import dataclass

from workbench.readers.builder import RunBuilder
from workbench.readers.content import content_of
from workbench.readers.parts import Part, joined
from workbench.readers.spans.history import History
from workbench.readers.spans.payloads import arguments_in, result_in, traced_parts
from workbench.readers.spans.span import Span
from workbench.readers.values import as_text


@dataclass(slots=True, eq=False)
class Line:
    """A step to be. Without a part, it is the span itself."""

    span: Span
    part: Part | None = None
    reply_of: Span | None = None
    """The model call that produced the part."""
    earlier: bool = False
    """It is history from before the trace began."""

    @property
    def is_its_span(self) -> bool:
        """Whether the span's children belong under this line."""
        return self.part is None or self.span.role == "tool"


def lines_of(run: RunBuilder, spans: list[Span]) -> list[Line]:
    conversation = _SpanConversation(run, {span.tool for span in spans if span.role == "tool"})
    for span in spans:
        conversation.add(span)
    return list(conversation.lines.values())


class _SpanConversation:
    def __init__(self, run: RunBuilder, traced_tools: set[str | None]) -> None:
        self.lines: dict[Part | Span, Line] = {}
        self._run = run
        self._traced_tools = traced_tools
        self._history = History(run)
        self._requested: dict[str | None, list[Part]] = {}
        """Calls that no span has executed yet, by tool."""
        self._requested_ids: dict[str | None, Part] = {}
        self._unrequested: dict[str, Part] = {}
        self._began = False

    def add(self, span: Span) -> None:
        if span.role in ("model", "transcript"):
            self._add_prompt(span)
            if span.role == "model":
                self._add_reply(span)
        elif span.role == "tool" or self._is_untyped_tool(span):
            span.role, span.tool = "tool", span.tool or span.name
            self._add_execution(span)
        else:
            self.lines[span] = Line(span)

    def _add_prompt(self, span: Span) -> None:
        if not span.prompt:
            return
        earlier = not self._began and span.role == "model"
        for part in self._history.news(span.prompt):
            self.lines[part] = Line(span, part, earlier=earlier and part.kind not in ("system", "user"))

    def _add_reply(self, span: Span) -> None:
        self._began = True
        parts = [part for message in span.reply for part in traced_parts(self._run, message)]
        lines = len(self.lines)
        for part in parts:
            if part.kind in ("user", "system"):
                part.kind = "message"
            if ran := self._unrequested.pop(part.call_id or "", None) if part.kind == "call" else None:
                # Clocks disagree, and the tool's span sorted before the reply that asked for it.
                ran.args = ran.args if part.args is None else part.args
            elif not self._history.answer(part):
                self._add_part(span, part)
        if span.error is None:
            self._history.replied(parts)
        if len(self.lines) == lines or span.error is not None:
            self.lines[span] = Line(span)

    def _add_part(self, span: Span, part: Part) -> None:
        self._history.show(part)
        self.lines[part] = Line(span, part, reply_of=span)
        if part.kind == "call":
            self._requested.setdefault(part.tool, []).append(part)
            self._requested_ids[part.call_id] = part

    def _is_untyped_tool(self, span: Span) -> bool:
        """Older integrations record a tool as a plain span that bears its name."""
        return span.name not in self._traced_tools and bool(self._open_requests(span.name))

    def _add_execution(self, span: Span) -> None:
        result, result_id, failed = result_in(span.output)
        call_id, args = span.call_id or as_text(result_id), arguments_in(span.input)
        call = self._request_for(span, call_id, args) or self._answered_request(span, call_id, args)
        if call is None:
            call = Part("call", tool=span.tool, args=args, call_id=call_id)
            self._history.show(call)
            self.lines[call] = Line(span, call)
            if call_id:
                self._unrequested[call_id] = call
        else:
            self._requested[call.tool].remove(call)
            # A call whose result a prompt has carried stays before that prompt, whatever its clock says.
            line = self.lines.pop(call) if call.text is None else self.lines[call]
            self.lines[call] = Line(span, call, line.reply_of)
            if call.args in (None, ""):
                # A handoff's span records the agents, and no arguments.
                call.args = {} if span.name.startswith("handoff") else args
            call.call_id = call.call_id or call_id
        text, call.images = content_of(self._run, result)
        call.text = joined(call.text if text is None else text, span.error)
        if failed or span.error is not None:
            call.is_error = True
        elif call.is_error is None and (span.end is not None or text is not None):
            call.is_error = False

    def _request_for(self, span: Span, call_id: str | None, args: object) -> Part | None:
        by_id = self._requested_ids.get(call_id) if call_id else None
        if by_id and by_id.tool != span.tool and by_id in self._requested[by_id.tool]:
            return by_id
        requests = self._open_requests(span.tool)
        if not requests and span.name.startswith("handoff"):
            names = [name for name in self._requested if str(name).startswith("transfer_to")]
            requests = [call for name in names for call in self._open_requests(name)]
        requests = [call for call in requests if call_id and call.call_id == call_id] or requests
        requests = [call for call in requests if call.args == args] or requests
        latest = self.lines[requests[-1]].span if requests else None
        return next((call for call in requests if self.lines[call].span is latest), None)

    def _open_requests(self, tool: str | None) -> list[Part]:
        """Those whose result no prompt has carried yet."""
        return [call for call in self._requested.get(tool, ()) if call.text is None]

    def _answered_request(self, span: Span, call_id: str | None, args: object) -> Part | None:
        """The request of a tool whose clock starts after the next model call."""
        for call in reversed(self._requested.get(span.tool, ())):
            if call.call_id == call_id if call.call_id and call_id else args in (None, call.args):
                return call
        return None
