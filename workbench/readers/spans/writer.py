"""Writing the lines of a conversation as steps, with their tree, turns, times and usage."""

from collections.abc import Hashable
from typing import Any

from workbench.corpus import Step
from workbench.readers.builder import RunBuilder, note
from workbench.readers.failures import presume_success
from workbench.readers.parts import Part
from workbench.readers.spans.conversation import Line
from workbench.readers.spans.payloads import holds_messages
from workbench.readers.spans.span import Span
from workbench.readers.values import arguments_text, as_text, decoded, without

_SHORT = 200
"""Text up to this length is kept on every span that has it."""


class Writer:
    """Adds ``lines`` to the run. ``spans`` is the whole trace in reading order."""

    def __init__(self, run: RunBuilder, spans: list[Span], lines: list[Line]) -> None:
        self._run = run
        self._spans = spans
        self._lines = lines
        self._steps: dict[Span, Step] = {}
        self._written: list[Step] = []
        self._accounted: set[Span] = set()
        self._kept: set[tuple[str, bool]] = set()
        self._has_children = {span.parent for span in spans}
        self._traces_tools = any(span.role == "tool" for span in spans)
        self._actors: dict[Span | None, str] = {}
        self._callers: dict[Span | None, str] = {}
        """Who plays the user in a span: inside a sub-agent, the agent that called it."""
        at_work = set()
        for span in spans:
            above = self._actors.get(span.parent, run.actor)
            actor = self._actors[span] = span.agent or above
            # An agent that has made no model call is only a wrapper, and passes on the user's own words.
            delegates = span.role == "tool" or (actor != above and span.parent and above in at_work)
            self._callers[span] = above if delegates else self._callers.get(span.parent, "user")
            if span.role == "model":
                at_work.add(actor)
        self._failed_below: set[Span | None] = set()
        for span in reversed(spans):
            if span in self._failed_below or (span.error is not None and span.role != "plumbing"):
                self._failed_below.add(span.parent)

    def write(self) -> None:
        run, previous = self._run, None
        for line, turn in zip(self._lines, _turns(self._lines), strict=True):
            span = line.span
            if turn != previous:
                run.turn()
                previous = turn
            run.parent = self._enclosing_step(span)
            run.index = line.part.position if line.part and span.role == "transcript" else span.index
            step = self._add_part(line, line.part) if line.part else self._add_span(span)
            self._written.append(step)
            if line.is_its_span:
                self._steps[span] = step
            if span.role != "transcript" and not line.earlier:
                step.started_at = span.start
            if line.reply_of:
                step.model = line.reply_of.model
            for source in (line.reply_of, span if line.is_its_span else None):
                if source and source not in self._accounted:
                    self._account(source, step, timed=source is span and step.kind != "tool")
            self._name_spans(line, step)
        run.parent = None
        self._name_folded_spans()

    def _name_spans(self, line: Line, step: Step) -> None:
        """What a prompt brought is no act of the model, so it does not bear the model call's id."""
        own = line.span if line.is_its_span else line.reply_of
        asked_by = line.reply_of if line.reply_of is not own else None
        note(step, span_id=(own and own.id) or None, model_span_id=(asked_by and asked_by.id) or None)

    def _name_folded_spans(self) -> None:
        """A span that made no step is named on the step that encloses it."""
        made = {line.reply_of: step for line, step in zip(self._lines, self._written, strict=True)}
        made.update(self._steps.items())
        for span in self._spans:
            if span not in made and span.parent and (step := made.get(span.parent)):
                made[span] = step
                note(step, inner_span_ids=[*(step.meta or {}).get("inner_span_ids", ()), span.id])

    def _enclosing_step(self, span: Span) -> Step | None:
        parent = span.parent
        while parent and parent not in self._steps:
            parent = parent.parent
        return self._steps[parent] if parent else None

    def _account(self, span: Span, step: Step, *, timed: bool) -> None:
        """A span's usage, duration and other facts go on the first step that it made."""
        self._accounted.add(span)
        self._run.usage(span.input_tokens, span.output_tokens, span.cached_tokens, span.cost_usd, step=step)
        if timed:
            step.duration_s = span.duration
        facts = dict(span.meta)
        if span.role == "model" and not timed:
            facts["model_duration_s"] = span.duration
        if span.role == "model" and not span.prompt:
            facts["input"] = self._unless_repeated(span.input)
        step.meta = without((step.meta or {}) | facts) or None

    def _add_span(self, span: Span) -> Step:
        step = self._run.add("span", self._actors[span], span.name or span.role, model=span.model)
        if span.role != "model":
            encloses = span in self._has_children
            given, returned = (self._unless_repeated(x, in_meta=encloses) for x in (span.input, span.output))
            if encloses:
                # As a result, its output would seem known before the steps that produced it.
                step.meta = {"input": given, "output": returned}
            else:
                step.args, step.result = arguments_text(given), returned
        if span.error is not None:
            # A failure counts where it began. A retried HTTP request is no failure of the agent.
            if span.role == "plumbing" or span in self._failed_below:
                note(step, error=span.error or True)
            else:
                step.is_error, step.result = True, span.error or step.result
        return step

    def _unless_repeated(self, value: Any, *, in_meta: bool = True) -> str | None:
        """Chains hand the same state, or the whole conversation, from span to span."""
        text = None if value in (None, "", {}) or holds_messages(decoded(value)) else as_text(value)
        if text is None or (len(text) > _SHORT and (text, in_meta) in self._kept):
            return None
        self._kept.add((text, in_meta))
        return text

    def _add_part(self, line: Line, part: Part) -> Step:
        run, span = self._run, line.span
        actor = self._actors.get(span) or span.agent or run.actor
        if part.kind == "call":
            return self._add_call(line, part, actor)
        if part.kind == "result":
            meta = {"result_without_call": part.tool or True}
            fields = {"call_id": part.call_id, "is_error": part.is_error, "images": part.images}
            return run.add("system", "environment", part.text, meta=meta, **fields)
        actor = {"system": "system", "user": self._callers.get(span, "user")}.get(part.kind, actor)
        return run.add(part.kind, actor, part.text, images=part.images)

    def _add_call(self, line: Line, call: Part, actor: str) -> Step:
        run, span = self._run, line.span
        never_ran = self._traces_tools and span.role != "tool" and call.text is None
        if line.earlier or never_ran:
            written = f"{call.tool}({arguments_text(call.args) or ''})"
            if line.earlier:
                # The trace in which it ran counts it.
                text = f"Before this trace: {written}\n{call.text or ''}".rstrip()
                return run.add("system", "environment", text, images=call.images, call_id=call.call_id)
            # Where tools are traced, this is structured output in the form of a call, or was cut off.
            return run.add("message", actor, written, call_id=call.call_id, meta={"not_executed": call.tool})
        if span.role == "tool":
            actor = self._actors[line.reply_of or span]
        step = run.call(call.tool, call.args, call.call_id, actor=actor, result=call.text, images=call.images)
        step.is_error = call.is_error
        if call.is_error is False:
            presume_success(step)
        step.duration_s = span.duration if span.role == "tool" else None
        return step


def _turns(lines: list[Line]) -> list[Hashable]:
    """A mark for each line, equal within a turn. A span between two steps of one turn is in it."""
    marks: list[Hashable] = []
    last_part = -1
    for line in lines:
        mark: Hashable = line
        if line.part:
            mark = line.reply_of or (line if line.is_its_span else (line.span, line.part.position))
            if last_part >= 0 and marks[last_part] == mark:
                marks[last_part:] = [mark] * (len(marks) - last_part)
            last_part = len(marks)
        marks.append(mark)
    return marks
