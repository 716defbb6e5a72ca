"""The steps of an ATIF trajectory, and of the documents that it points to."""

import posixpath
import re
from typing import Any

from workbench.corpus import Step
from workbench.errors import WorkbenchError
from workbench.readers.builder import RunBuilder, note
from workbench.readers.content import content_of
from workbench.readers.log_file import DAMAGED, LogFile, cause_of
from workbench.readers.values import (
    as_dict,
    as_flag,
    as_number,
    as_text,
    as_time,
    decoded,
    dicts,
    dig,
    first_of,
    without,
)

_TOTALS = {
    "input_tokens": "total_prompt_tokens",
    "cached_tokens": "total_cached_tokens",
    "output_tokens": "total_completion_tokens",
    "cost_usd": "total_cost_usd",
}
_IN_COLUMNS = {"tool_result_is_error", "is_sidechain", "is_error", "duration_s"}
# Harbor's Claude Code converter keeps up to three more copies of each call and result in a step's extra.
_CONVERTERS = _IN_COLUMNS | {"tool_result_metadata", "metadata", "raw_arguments", "tool_use_name"}
_LABEL_FIELDS = ("kind", "category", "taxonomy", "note", "annotator", "origin", "mode")

_REJECTED = "Previous response had parsing errors"  # How Terminus rejects a reply.
_ECHO = 30  # A terminal wraps longer lines.

Document = dict[str, Any]


class Trajectories:
    """The documents of one run. Each is read once, so references that go round in a circle end."""

    def __init__(self, file: LogFile) -> None:
        self.file = file
        self.prompts: set[str | None] = set()
        self._opened = {file.path}

    def run_of(self, document: Document) -> RunBuilder:
        return self.agent(document, self.file, caller=None, depth=0)

    def agent(self, document: Document, file: LogFile, *, caller: str | None, depth: int) -> RunBuilder:
        """One agent's part of the run: a document and its continuations."""
        if depth > file.options.max_depth:
            raise file.options.past("max_depth", "Its sub-agents are nested deeper than")
        run = RunBuilder(actor=as_text(dig(document, "agent", "name")) or "agent")
        offset = 0
        while True:
            _Steps(self, run, document, file, caller, depth).add_all(offset)
            offset += len(document["steps"])
            reference = document.get("continued_trajectory_ref")
            following = self.open(file, reference, "continuation") if reference else None
            if following is None:
                break
            file, document = following, following.first
        for name, key in _TOTALS.items():
            # Some writers' totals include sub-agents and earlier parts, and some do not.
            run.raise_total(name, as_number(dig(document, "final_metrics", key)))
        return run

    def open(self, file: LogFile, reference: Any, what: str) -> LogFile | None:
        """The trajectory at a path that ``file`` gives, or None with a warning."""
        path = str(reference)
        # Writers often give the path that the file had inside their container.
        other = file.sibling(path) or (None if "://" in path else file.sibling(posixpath.basename(path)))
        if other is None:
            file.warn(f"Its {what} {path} is not in the loaded folder, so those steps are missing.")
            return None
        if other.path in self._opened:
            return None
        self._opened.add(other.path)
        try:
            if isinstance(other.first.get("steps"), list):
                file.claim(other)
                return other
            file.warn(f"Its {what} {path} is not a trajectory.")
        except (WorkbenchError, *DAMAGED) as error:
            file.warn(f"Its {what} {path} could not be read. {cause_of(error)}")
        return None


class _Steps:
    """Adds one document's steps to a run."""

    def __init__(
        self,
        documents: Trajectories,
        run: RunBuilder,
        document: Document,
        file: LogFile,
        caller: str | None,
        depth: int,
    ) -> None:
        self.documents, self.run, self.document, self.file = documents, run, document, file
        self.caller, self.depth = caller, depth
        self.model = as_text(dig(document, "agent", "model_name"))
        self.embedded = dicts(document.get("subagent_trajectories"))
        self.labels: dict[str, list[dict[str, Any]]] = {}
        self.previous: dict[str, Any] = {}
        self.delegation: Step | None = None

    def add_all(self, offset: int) -> None:
        run = self.run
        if not isinstance(self.document["steps"], list):
            raise WorkbenchError("Its steps are not a list.")
        for label in dicts(dig(self.document, "extra", "labels")):
            self.labels.setdefault(str(label.get("step_id")), []).append(label)
        for run.index, step in enumerate(self.document["steps"], offset):
            if not isinstance(step, dict):
                run.unknown("steps that are not objects")
            elif not (step.get("is_copied_context") and self._is_repeat(step)):
                self._add(step)
        run.parent = None
        for label in self.labels.pop("None", ()):
            self._label(label, None)
        if self.labels:
            self.file.unknown("labels for steps that do not exist", sum(map(len, self.labels.values())))
        while self.embedded:
            self._nest(self.embedded.pop(0), self.file, None)

    def _is_repeat(self, step: dict[str, Any]) -> bool:
        """Copied context is history, except for a prompt that the run has not shown yet."""
        return (
            step.get("source") == "agent" or self._content(step.get("message"))[0] in self.documents.prompts
        )

    def _add(self, step: dict[str, Any]) -> None:
        run, start = self.run, len(self.run.steps)
        extra = as_dict(step.get("extra"))
        text, images = self._content(step.get("message"))
        calls: list[Step] = []
        run.parent = self.delegation if extra.get("is_sidechain") else None
        if step.get("source") in ("user", "system"):
            run.turn(time=step.get("timestamp"))
            self.documents.prompts.add(text)
            if step["source"] == "system":
                run.system(text, images=images, is_error=(text or "").startswith(_REJECTED) or None)
            else:
                caller = run.actor if extra.get("is_sidechain") else self.caller
                run.user(text, images=images, actor=caller or "user")
            calls = self._add_calls(step, "user" if step["source"] == "user" else run.actor)
        else:
            calls = self._add_reply(
                step, text, images, "subagent" if extra.get("is_sidechain") else run.actor
            )
        labels = self.labels.pop(str(step.get("step_id")), ()) if self.labels else ()
        if labels and len(run.steps) == start:
            run.add("message", run.actor)
        head = calls[0] if calls else run.steps[-1] if len(run.steps) > start else None
        metrics = as_dict(step.get("metrics"))
        if any(map(metrics.get, ("prompt_tokens", "completion_tokens", "cost_usd"))):
            used = map(metrics.get, ("prompt_tokens", "completion_tokens", "cached_tokens", "cost_usd"))
            run.usage(*used, step=run.step_at(start))
        if head and extra:
            known = _CONVERTERS if "tool_use_name" in extra else _IN_COLUMNS
            rest = {key: value for key, value in extra.items() if key not in known and value is not None}
            head.meta = rest | head.meta if head.meta else rest or None
        if observation := step.get("observation"):
            self._add_results(dicts(dig(observation, "results")), calls, head, extra)
        for label in labels:
            named = [call for call in calls if call.call_id == label.get("tool_call_id")]
            self._label(label, named[0] if named else calls[0] if calls else run.steps[start])
        self.previous = step

    def _add_reply(
        self, step: Document, text: str | None, images: list[str] | None, actor: str
    ) -> list[Step]:
        run, previous = self.run, self.previous
        thought = step.get("reasoning_content")
        is_filler = text is not None and text.startswith("Executed ") and _is_filler(text, step)
        repeats = bool(thought) and thought == previous.get("reasoning_content")
        # That converter writes one reply as several steps, and gives the usage to the first.
        goes_on = is_filler and previous.get("source") == "agent" and not step.get("metrics")
        # It lists the calls that got no result at the end, however early they were made.
        goes_on = goes_on and not _is_earlier(step, previous)
        if not (goes_on and (repeats or not previous.get("observation") or _same_time(step, previous))):
            run.turn(time=step.get("timestamp"), model=as_text(step.get("model_name")) or self.model)
        if not (text or images or step.get("tool_calls") or (thought and thought != "None")):
            run.empty_reply()
        if thought and not repeats and thought != "None":
            run.think(thought, actor=actor)
        if (text or images) and not is_filler and text != "(tool use)":
            run.say(text, images=images, actor=actor)
        return self._add_calls(step, actor) if step.get("tool_calls") else []

    def _add_calls(self, step: Document, actor: str) -> list[Step]:
        calls = [
            self.run.call(
                call.get("function_name"),
                call.get("arguments"),
                call.get("tool_call_id"),
                actor=actor,
                meta=as_dict(call.get("extra")) or None,
            )
            for call in dicts(step.get("tool_calls"))
        ]
        for call in calls:
            if call.tool in ("Task", "Agent") and call.parent is None:
                self.delegation = call
        return calls

    def _add_results(
        self, results: list[Document], calls: list[Step], head: Step | None, extra: Document
    ) -> None:
        run = self.run
        unanswered = _left_for_unnamed(results, calls)
        for result in results:
            text, images = self._content(result.get("content"))
            details = as_dict(result.get("extra"))
            flag = as_flag(details.get("is_error", extra.get("tool_result_is_error")))
            references = dicts(result.get("subagent_trajectory_ref"))
            call_id = result.get("source_call_id")
            if call_id is not None and (run.call_with(call_id) or not calls or len(results) > 1):
                owner: Step | None = run.result(text, call_id, is_error=flag, images=images)
            elif len(calls) > 1 and len(results) == 1:
                *earlier, (owner, text) = _split_output(calls, text or "")
                for call, piece in earlier:
                    run.answer(call, piece)
                run.answer(owner, text, is_error=flag, images=images)
            elif calls:
                owner = unanswered.pop(0) if unanswered else calls[-1]
                run.answer(owner, text, is_error=flag, images=images)
            elif text or images:
                rejects = (text or "").startswith(_REJECTED)
                owner = run.observe(text, is_error=rejects or flag, images=images)
            else:
                owner = head
            if owner and details:
                owner.duration_s = as_number(details.get("duration_s"))
                owner.meta = (owner.meta or {}) | without(details, *_IN_COLUMNS) or None
            for reference in references:
                self._follow(reference, owner)

    def _follow(self, reference: dict[str, Any], under: Step | None) -> None:
        for key in ("trajectory_id", "session_id"):
            for place, child in enumerate(self.embedded):
                if reference.get(key) and child.get(key) == reference[key]:
                    self._nest(self.embedded.pop(place), self.file, under)
                    return
        path = reference.get("trajectory_path") or self._path_of_session(reference.get("session_id"))
        if not path:
            name = first_of(reference, "trajectory_id", "session_id")
            self.file.warn(f"Its sub-agent {name} is not in the loaded folder, so those steps are missing.")
        elif other := self.documents.open(self.file, path, "sub-agent"):
            self._nest(other.first, other, under)

    def _path_of_session(self, session: Any) -> str | None:
        """Up to 1.6 a session id alone was a reference."""
        file = self.file
        if not session or session == self.document.get("session_id"):
            return None
        return file.folder.memo(("atif sessions", file.directory), lambda: _sessions(file)).get(str(session))

    def _nest(self, child: Document, file: LogFile, under: Step | None) -> None:
        child.setdefault("steps", [])
        self.run.nest(self.documents.agent(child, file, caller=self.run.actor, depth=self.depth + 1), under)

    def _label(self, label: dict[str, Any], step: Step | None) -> None:
        self.run.label(step, **{key: as_text(label[key]) for key in _LABEL_FIELDS if label.get(key)})

    def _content(self, content: Any) -> tuple[str | None, list[str] | None]:
        if content is None or isinstance(content, str):
            return content, None
        parts, images = [], []
        for part in content if isinstance(content, list) else [content]:
            kind, path = dig(part, "type"), dig(part, "source", "path")
            if kind == "image" and path and (image := self.file.image(path)):
                images.append(image)
            else:
                parts.append(f"[audio: {path}]" if kind == "audio" else part)
        if isinstance(content, dict) and parts == [content]:
            return content_of(self.run, content)
        text, inline = content_of(self.run, parts)
        return text, images + (inline or []) or None


def _left_for_unnamed(results: list[Document], calls: list[Step]) -> list[Step]:
    """The calls that results without an id answer."""
    ids = [result.get("source_call_id") for result in results]
    if None not in ids:
        return []
    return [call for call in calls if call.call_id is None or call.call_id not in ids][-ids.count(None) :]


def _split_output(calls: list[Step], text: str) -> list[tuple[Step, str]]:
    """A terminal's output for several commands, cut where each is echoed after a prompt.

    A call without an echo gets no piece. All are marked as sharing one output.
    """
    starts: dict[int, int] = {}
    position = 0
    for place, call in enumerate(calls):
        typed = str(dig(decoded(call.args), "keystrokes") or "").strip().partition("\n")[0][:_ECHO]
        if typed and (echo := re.compile(rf"(?m)^.*[#$] {re.escape(typed)}").search(text, position)):
            starts[place], position = echo.start(), echo.end()
    # What comes before the first echo is the end of the command before, which may have scrolled away.
    first = min(starts, default=len(calls))
    starts = dict(sorted((starts | {max(first - 1, 0): 0}).items()))
    for call in calls:
        note(call, shares_output=True)
    ends = [*list(starts.values())[1:], None]
    return [(calls[place], text[start:end]) for (place, start), end in zip(starts.items(), ends, strict=True)]


def _is_filler(text: str, step: Document) -> bool:
    call = as_dict(dig(step, "tool_calls", 0))
    name = f"Executed {call.get('function_name')}"
    return text in (name, f"{name} {call.get('tool_call_id')}")


def _is_earlier(step: Document, previous: Document) -> bool:
    if _same_time(step, previous):
        return False
    return 0 < (as_time(step.get("timestamp")) or 0) < (as_time(previous.get("timestamp")) or 0)


def _same_time(step: Document, previous: Document) -> bool:
    return bool(step.get("timestamp")) and step["timestamp"] == previous.get("timestamp")


def _sessions(file: LogFile) -> dict[str, str]:
    sessions = {}
    for other in file.glob("*.json"):
        try:
            if b"ATIF-" in other.start:
                sessions[str(other.first.get("session_id"))] = other.name
        except (WorkbenchError, *DAMAGED):
            continue  # It is reported when it is read for itself.
    return sessions
