"""Building a run step by step, in the same way for every format."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from workbench.corpus import Label, Run, Step
from workbench.errors import WorkbenchError
from workbench.readers.failures import settle_failure
from workbench.readers.values import arguments_text, as_count, as_number, as_text, as_time, written_time

USAGE_FIELDS = ("input_tokens", "cached_tokens", "output_tokens", "cost_usd")


class RunBuilder:
    """Collects a run. Keyword arguments are fields of :class:`Run`, which is ``self.run``.

    Set ``run_id`` only to an id that is globally unique; otherwise one is made from ``task_id`` (or
    ``stem``), ``trial`` and the steps. Left unset, ``task`` is the first user text, ``model`` the
    steps' most used, times span the steps, and usage is the sum of all ``usage`` calls, sub-agents'
    included. A total that you set is final.

    Call :meth:`turn` for each message, then add its parts. The adding methods take further
    :class:`Step` fields as keywords and return the step, or None for empty text.
    """

    def __init__(self, *, actor: str = "agent", **fields: Any) -> None:
        self.run = Run(**fields)
        self.steps = self.run.steps
        self.actor = actor
        """Who acts in the agent's steps."""
        self.index: int | None = None
        """The ``source_index`` of what is added next."""
        self.parent: Step | None = None
        """The span or call that encloses what is added next."""
        self.scores: dict[str, float] = {}
        """The graders' numbers by name. ``run.score``, if set, is the default among them."""
        self.keys: list[str] = []
        """Names by which an :class:`Attachment` finds this run. Needed for one with labels."""
        self.stem: str | None = None
        """A readable start for a made run id, in place of ``task_id``."""
        self.takes_verdict = True
        """False keeps every Attachment off this run, as for an attempt that was not submitted."""
        self.is_redacted = False
        self.labels: list[tuple[Step | None, Label]] = []
        self.last_stop_reason: str | None = None
        """How the latest model call ended. It is the run's, unless that is set."""
        self.left_out: list[str] = []
        self.doubts: list[str] = []
        self._empty_reply: tuple[int, float | None] | None = None
        self._turn = 0
        self._turn_start = 0
        self._time: float | None = None
        self._model: str | None = None
        self._totals: dict[str, float] = {}
        self._unplaced: dict[str, float] = {}
        self._waiting: dict[int, Step] = {}
        self._calls: dict[str, list[Step]] = {}
        self._answers: dict[int, Step] = {}
        self._children: list[tuple[Step | None, int, RunBuilder]] = []

    def turn(self, index: int | None = None, *, time: Any = None, model: str | None = None) -> None:
        """Start a message. Its steps share a turn, a time (as the log writes it) and a model."""
        self._turn += 1
        self._turn_start = len(self.steps)
        self._time = self.time(time) if time else None
        self._model = model or None
        if index is not None:
            self.index = index

    def time(self, written: Any) -> float | None:
        """A timestamp as seconds since the epoch. Text that is ambiguous or no time is counted."""
        seconds = as_time(written)
        if seconds is None and isinstance(written, str) and written.strip("0. "):
            try:
                return written_time(written)
            except WorkbenchError:
                self.unknown("timestamps that are ambiguous or no date; write them as 2026-01-31 14:05:00")
        return seconds

    def add(self, kind: str, actor: str | None, text: str | None = None, **fields: Any) -> Step:
        """Add a step of any kind, even an empty one."""
        steps, parent = self.steps, self.parent
        step = Step(len(steps), parent.step if parent else None, self._turn, self.index, kind, actor, text)
        step.started_at, step.model = self._time, self._model
        if fields:
            for name, value in fields.items():
                if value is not None:
                    setattr(step, name, value)
        steps.append(step)
        if self._unplaced and kind not in ("user", "system"):
            for name, count in self._unplaced.items():
                setattr(step, name, (getattr(step, name) or 0) + count)
            self._unplaced = {}
        return step

    def system(self, text: Any, **fields: Any) -> Step | None:
        return self._add_text("system", fields.pop("actor", "system"), text, fields)

    def user(self, text: Any, **fields: Any) -> Step | None:
        return self._add_text("user", fields.pop("actor", "user"), text, fields)

    def say(self, text: Any, **fields: Any) -> Step | None:
        return self._add_text("message", fields.pop("actor", self.actor), text, fields)

    def think(self, text: Any, **fields: Any) -> Step | None:
        return self._add_text("thought", fields.pop("actor", self.actor), text, fields)

    def call(self, tool: Any, args: Any = None, call_id: Any = None, **fields: Any) -> Step:
        """Add a call. ``args`` is an object, JSON text or free text. Without ``result=`` it awaits one."""
        actor = fields.pop("actor", self.actor)
        step = self.add("tool", actor, **fields)
        step.tool, step.args, step.call_id = as_text(tool), arguments_text(args), as_text(call_id) or None
        if step.result is None:
            self._waiting[step.step] = step
        else:
            step.result = as_text(step.result)
        if step.call_id:
            self._calls.setdefault(step.call_id, []).append(step)
        return step

    def result(
        self,
        content: Any,
        call_id: Any = None,
        *,
        is_error: bool | None = None,
        tool: str | None = None,
        images: list[str] | None = None,
        time: Any = None,
    ) -> Step:
        """Give a call its result, and return the call.

        It answers the nearest earlier call with this id; without one, the first unanswered call of
        the latest turn. A result with no call becomes a ``system`` step from ``environment``.
        """
        step = self._asked(as_text(call_id), tool)
        if step is None:
            meta = {"result_without_call": tool or True}
            fields = {"is_error": is_error and bool(is_error), "images": images, "meta": meta}
            return self.observe(content, time=time, call_id=as_text(call_id) or None, **fields)
        return self.answer(step, content, is_error=is_error, images=images, time=time)

    def answer(
        self,
        call: Step,
        content: Any,
        *,
        is_error: bool | None = None,
        images: list[str] | None = None,
        time: Any = None,
    ) -> Step:
        """Give this call a result, or more of one."""
        text = as_text(content) or ""
        self._waiting.pop(call.step, None)
        call.result = f"{call.result}\n{text}" if call.result else text
        ended = self.time(time) if time else None
        if ended and call.started_at and ended >= call.started_at:
            call.duration_s = ended - call.started_at
        if is_error is not None:
            call.is_error = bool(is_error or call.is_error)
        if images:
            call.images = [*(call.images or ()), *images]
        if self.index is not None:
            self._answers.setdefault(self.index, call)
        return call

    def observe(self, content: Any, *, time: Any = None, **fields: Any) -> Step:
        """Add, as a turn of its own, what the environment said without being called."""
        self.turn(time=time)
        return self.add("system", "environment", as_text(content), **fields)

    def step_at(self, place: int) -> Step | None:
        """The first step that was added since there were ``place`` of them, if any was."""
        return self.steps[place] if place < len(self.steps) else None

    def call_with(self, call_id: Any) -> Step | None:
        """The latest call with this id."""
        calls = self._calls.get(as_text(call_id) or "")
        return calls[-1] if calls else None

    def usage(
        self,
        input_tokens: Any = None,
        output_tokens: Any = None,
        cached_tokens: Any = None,
        cost_usd: Any = None,
        *,
        step: Step | None = None,
    ) -> None:
        """Count one model call, on ``step`` or else the first step of this turn (or the next to come).

        Input includes cached tokens, and output includes reasoning.
        """
        counts = as_count(input_tokens), as_count(cached_tokens), as_count(output_tokens), as_number(cost_usd)
        step = step or self.step_at(self._turn_start)
        totals = self._totals
        for name, count in zip(USAGE_FIELDS, counts, strict=True):
            if count is None:
                continue
            totals[name] = totals.get(name, 0) + count
            if name == "cached_tokens":  # Steps have no such column.
                continue
            if step is None:
                self._unplaced[name] = self._unplaced.get(name, 0) + count
            else:
                setattr(step, name, (getattr(step, name) or 0) + count)

    def nest(self, child: "RunBuilder", under: Step | None) -> None:
        """Put a sub-agent's steps under the call that spawned it, or with None at the top level, here."""
        self._children.append((under, len(self.steps), child))

    def empty_reply(self) -> None:
        """Note that the model's reply in this turn held nothing. It makes no step, but may end the run."""
        self._empty_reply = len(self.steps), self._time

    def family(self) -> Iterator["RunBuilder"]:
        """The builder, and those of its sub-agents at any depth."""
        yield self
        for _, _, child in self._children:
            yield from child.family()

    def label(self, step: Step | None, **fields: Any) -> None:
        """Record a label that came with the log; keywords are fields of :class:`Label`."""
        self.labels.append((step, Label(**fields)))

    def unknown(self, what: str) -> None:
        """Count a part that was left out, named in the plural: ``"blocks of type 'audio'"``."""
        self.left_out.append(what)

    def doubt(self, sentence: str) -> None:
        """Count something that was read, but perhaps not as it was meant. The sentence has no full stop."""
        self.doubts.append(sentence)

    def anchors(self) -> dict[Any, Step]:
        """Where a label for each ``source_index`` or span id goes: its first call, else its first step."""
        anchors: dict[Any, Step] = dict(self._answers)
        for step in self.steps:
            places = [step.source_index]
            if meta := step.meta:
                places += [meta.get("span_id"), meta.get("model_span_id"), *meta.get("inner_span_ids", ())]
            for place in places:
                if isinstance(place, int | str):
                    held = anchors.setdefault(place, step)
                    if step.kind == "tool" and held.kind != "tool":
                        anchors[place] = step
        return anchors

    def total(self, name: str) -> Any:
        """The run's tokens or cost so far, by field name."""
        if (given := getattr(self.run, name)) is not None:
            return as_number(given) if name == "cost_usd" else as_count(given)
        if not self._children:
            return self._totals.get(name)
        parts = [self._totals.get(name), *(child.total(name) for _, _, child in self._children)]
        known = [part for part in parts if part is not None]
        return sum(known) if known else None

    def raise_total(self, name: str, stated: float | None) -> None:
        """Take a total that the log states, if it is more than the model calls add up to."""
        if stated and stated > (self.total(name) or 0):
            setattr(self.run, name, stated)

    def finish(self) -> Run:
        """Number the steps and fill in what was left unset. The framework calls this, once."""
        run = self.run
        for name in USAGE_FIELDS:
            setattr(run, name, self.total(name))
        if self._ends_on_an_empty_reply():
            note(run, ended_on_empty_reply=True)
        if not run.task:
            run.task = next((step.text for step in self.steps if step.kind == "user" and step.text), None)
        if not run.model and (models := [step.model for step in self.steps if isinstance(step.model, str)]):
            run.model = max(dict.fromkeys(models), key=models.count)
        if self._children:
            self._merge_children()
        else:
            _number_turns(self.steps, [step.turn for step in self.steps])
        run.stop_reason = run.stop_reason or self.last_stop_reason
        run.model = _model_name(run.model)
        for step in run.steps:
            step.model = step.model and _model_name(step.model)
            if step.kind == "tool" and step.is_error is None:
                settle_failure(step)
        if times := [step.started_at for step in run.steps if step.started_at]:
            run.started_at = run.started_at or min(times)
            if run.duration_s is None:
                end = max([step.started_at + (step.duration_s or 0) for step in run.steps if step.started_at])
                run.duration_s = max(end - run.started_at, 0) or None
        return run

    def _ends_on_an_empty_reply(self) -> bool:
        if self._empty_reply is None or not self.steps:
            return False
        place, time = self._empty_reply
        # Harbor lists the calls that got no result last, whenever they were made.
        return all(time and step.started_at and step.started_at < time for step in self.steps[place:])

    def _add_text(self, kind: str, actor: str, text: Any, fields: dict[str, Any]) -> Step | None:
        text = as_text(text)
        if text and not text.isspace():
            return self.add(kind, actor, text, **fields)
        return self.add(kind, actor, **fields) if fields.get("images") else None

    def _asked(self, call_id: str | None, tool: str | None) -> Step | None:
        if call_id and (calls := self._calls.get(call_id)):
            # Parallel calls can share an id; their results then come in order.
            asked = calls[-1]
            if len(calls) == 1:
                return asked
            for call in reversed(calls):
                if call.turn != asked.turn:
                    break
                if call.step in self._waiting:
                    asked = call
            return asked
        latest: list[Step] = []
        for call in reversed(self._waiting.values()):
            if latest and call.turn != latest[0].turn:
                break
            latest.append(call)
        fitting = [call for call in reversed(latest) if not (call_id and call.call_id)]
        return next((call for call in fitting if call.tool == tool), fitting[0] if fitting else None)

    def _merge_children(self) -> None:
        placed = list(self._in_order(None))
        for number, (step, _, _) in enumerate(placed):
            step.step = number
        for step, parent, _ in placed:
            step.parent = parent.step if parent else None
        self.run.steps = [step for step, _, _ in placed]
        _number_turns(self.run.steps, [(id(owner), step.turn) for step, _, owner in placed])

    def _in_order(self, top: Step | None) -> Iterator[tuple[Step, Step | None, "RunBuilder"]]:
        """Each step with its parent. A sub-agent follows its call's whole turn, so turns increase."""
        steps = self.steps
        after: dict[int, list[tuple[Step | None, RunBuilder]]] = {}
        for under, end, child in self._children:
            if under is not None:
                end = under.step + 1
                while end < len(steps) and steps[end].turn == under.turn:
                    end += 1
            after.setdefault(end, []).append((under or top, child))
        for place in range(len(steps) + 1):
            for under, child in after.get(place, ()):
                yield from child._in_order(under)
                self.labels += child.labels
                self.left_out += child.left_out
            if place < len(steps):
                step = steps[place]
                yield step, top if step.parent is None else steps[step.parent], self


def as_logged(steps: list[Step]) -> list[Step]:
    """The steps with an output that was cut among a turn's calls whole again, on the last of them.

    Run ids are made from this, and so do not depend on where it is cut.
    """
    steps = list(steps)
    for place, step in enumerate(steps):
        if step.meta and "shares_output" in step.meta and place:
            before = steps[place - 1]
            if before.turn == step.turn and "shares_output" in (before.meta or ()):
                steps[place] = replace(step, result=(before.result or "") + (step.result or ""))
                steps[place - 1] = replace(before, result=None)
    return steps


def note(record: Step | Run, **facts: Any) -> None:
    """Add what is known of these facts to the ``meta`` of a step or a run."""
    if known := {name: fact for name, fact in facts.items() if fact is not None}:
        record.meta = {**(record.meta or {}), **known}


def _model_name(name: Any) -> Any:
    """Some gateways write ``@provider/model`` for ``provider/model``."""
    return name.removeprefix("@") if isinstance(name, str) else name


def _number_turns(steps: list[Step], marks: list[Any]) -> None:
    turn, previous = -1, None
    for step, mark in zip(steps, marks, strict=True):
        if mark != previous:
            turn, previous = turn + 1, mark
        step.turn = turn
