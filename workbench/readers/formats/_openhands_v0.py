"""OpenHands V0 events: actions, and the observations that they cause."""

from typing import Any

from workbench.corpus import Step
from workbench.readers.builder import RunBuilder, note
from workbench.readers.content import content_of
from workbench.readers.messages import tool_schemas
from workbench.readers.usage import add_usage
from workbench.readers.values import as_count, as_dict, as_list, as_text, dicts, dig, first_of, without

_FILLER = ("null", "agent_state_changed", "change_agent_state", "recall", "condensation_request")
_ENDINGS = ("finished", "error", "stopped", "rejected")
_NOT_ARGUMENTS = ("thought", "confirmation_state", "impl_source", "hidden", "security_risk")
_RECALLED = ("repo_instructions", "additional_agent_instructions", "conversation_instructions")
HARNESS_PROMPTS = (
    "Please continue working on the task on whatever approach",
    "Please continue on whatever approach",
    "The task appears incomplete (iteration",
)
"""How the follow-ups start that an evaluation or a critic sends in the user's name."""


class V0Events:
    """Adds events to ``run``, one at a time."""

    def __init__(self, run: RunBuilder) -> None:
        self.metrics: dict[str, Any] = {}
        """The last running total."""
        self._run = run
        self._calls: dict[str, Step] = {}
        self._response: Any = None
        self._delegators: list[tuple[Step | None, str]] = []

    def add(self, event: dict[str, Any]) -> None:
        self.metrics = as_dict(event.get("llm_metrics")) or self.metrics
        kind = event.get("action") or event.get("observation")
        if kind in _FILLER:
            self._add_filler(event, as_dict(event.get("extras")))
        elif "action" in event:
            self._add_action(event, str(kind), as_dict(event.get("args")))
        else:
            self._add_observation(event, str(kind), as_dict(event.get("extras")))

    def _add_filler(self, event: dict[str, Any], extras: dict[str, Any]) -> None:
        run = self._run
        if extras.get("agent_state") in _ENDINGS:
            run.run.stop_reason = extras.get("reason") or extras["agent_state"]
        recalled = [
            *map(extras.get, _RECALLED),
            *(k.get("content") for k in dicts(extras.get("microagent_knowledge"))),
        ]
        if text := "\n\n".join(map(str, filter(None, recalled))):
            run.turn(time=event.get("timestamp"))
            run.system(text)

    def _add_action(self, event: dict[str, Any], kind: str, args: dict[str, Any]) -> None:
        run = self._run
        if kind not in ("system", "message", "condensation"):
            self._add_call(event, kind, args)
            return
        run.turn(time=event.get("timestamp"))
        text, images = as_text(first_of(args, "content", "summary")), None
        if pictures := [{"type": "image", "url": url} for url in as_list(args.get("image_urls"))]:
            text, images = content_of(run, [text or "", *pictures])
        if kind != "message" or (text or "").startswith(HARNESS_PROMPTS):
            run.system(text)
        elif event.get("source") == "user":
            run.user(text, images=images, actor=self._delegators[-1][1] if self._delegators else "user")
        else:
            run.say(text, images=images)
        if tools := tool_schemas(args.get("tools")):
            run.run.meta = {"tools": tools, **(run.run.meta or {})}

    def _add_call(self, event: dict[str, Any], kind: str, args: dict[str, Any]) -> None:
        run, called = self._run, as_dict(event.get("tool_call_metadata"))
        response, call_id = as_dict(called.get("model_response")), called.get("tool_call_id")
        message = as_dict(dig(response, "choices", 0, "message"))
        # Each call of a reply carries the whole response.
        if not response or response != self._response:
            run.turn(time=event.get("timestamp"), model=as_text(response.get("model")))
            run.think(message.get("reasoning_content"))
            run.say(message.get("content") if kind == "think" else args.get("thought"))
            add_usage(run, response.get("usage"))
        self._response = response
        written = next((call for call in dicts(message.get("tool_calls")) if call.get("id") == call_id), None)
        arguments = dig(written, "function", "arguments") or (
            args if kind == "think" else without(args, *_NOT_ARGUMENTS)
        )
        actor = "user" if event.get("source") == "user" else run.actor
        step = run.call(called.get("function_name") or kind, arguments, call_id, actor=actor)
        self._calls[str(event.get("id"))] = step
        if kind == "finish" and not self._delegators:
            run.run.stop_reason = "finished"
        elif kind == "delegate":
            self._delegators.append((run.parent, run.actor))
            run.parent, run.actor = step, as_text(args.get("agent")) or "sub-agent"

    def _add_observation(self, event: dict[str, Any], kind: str, extras: dict[str, Any]) -> None:
        run, time = self._run, event.get("timestamp")
        call = self._calls.get(str(event.get("cause"))) or run.call_with(
            dig(event, "tool_call_metadata", "tool_call_id")
        )
        if kind == "delegate" and self._delegators:
            call = run.parent
            run.parent, run.actor = self._delegators.pop()
        text = as_text(event.get("content") or extras.get("outputs") or "") or ""
        code = as_count(extras.get("exit_code", dig(extras, "metadata", "exit_code")))
        failed = _has_failed(event, kind, text, code)
        text += timeout_notice(extras, code)
        if call:
            step = run.answer(call, text, is_error=failed, time=time)
        elif run.steps and run.steps[-1].kind == "tool" and run.steps[-1].result is None:
            step = run.answer(run.steps[-1], text, is_error=failed, time=time)
        else:
            step = run.observe(text, is_error=failed or None, time=time)
        note(step, exit_code=code)
        if str(screenshot := extras.get("screenshot")).startswith("data:image/"):
            step.images = [str(screenshot)]


def timeout_notice(observation: dict[str, Any], code: int | None) -> str:
    """What the model was told about a command that has not ended. Its output does not say so."""
    return str(dig(observation, "metadata", "suffix") or "") if code == -1 else ""


def _has_failed(event: dict[str, Any], kind: str, text: str, code: int | None) -> bool:
    if kind in ("error", "user_rejected") or dig(event, "extras", "error"):
        return True
    if isinstance(event.get("success"), bool):
        return not event["success"]
    return bool(code) or (kind in ("edit", "read", "run_ipython") and text.startswith("ERROR:"))
