"""OpenHands V1 events, as its SDK writes them."""

from typing import Any

from workbench.corpus import Step
from workbench.readers.builder import RunBuilder, note
from workbench.readers.content import content_of
from workbench.readers.formats._openhands_v0 import HARNESS_PROMPTS, timeout_notice
from workbench.readers.messages import tool_schemas
from workbench.readers.values import arguments_text, as_count, as_dict, as_text, dicts, dig, first_of, without

_RESULTS = ("ObservationEvent", "AgentErrorEvent", "UserRejectObservation")
_FILLER = ("ConversationStateUpdateEvent", "CondensationRequest", "LLMCompletionLogEvent", "TokenEvent")


class V1Events:
    """Adds events to ``run``, one at a time. ``caller`` is the user, or the agent that delegated."""

    def __init__(self, run: RunBuilder, caller: str) -> None:
        self.replies: dict[str, Step] = {}
        """The first step of each model response."""
        self._run = run
        self._caller = caller
        self._calls: dict[str, Step] = {}
        self._response: Any = None

    def add(self, event: dict[str, Any]) -> None:
        run, kind = self._run, event.get("kind")
        if kind in _RESULTS:
            self._add_result(event)
        elif kind == "ActionEvent" or (kind == "MessageEvent" and event.get("source") == "agent"):
            self._add_reply(event)
        elif kind == "ACPToolCallEvent":
            self._add_hosted_call(event)
        elif kind not in _FILLER:
            run.turn(time=event.get("timestamp"))
            self._add_other(event, kind)

    def _add_other(self, event: dict[str, Any], kind: Any) -> None:
        run = self._run
        if kind == "MessageEvent":
            text, images = content_of(run, dig(event, "llm_message", "content"))
            if event.get("source") != "user" or (text or "").startswith(HARNESS_PROMPTS):
                run.system(text)
            else:
                run.user(text, images=images, actor=self._caller)
            run.system(content_of(run, event.get("extended_content"))[0])
        elif "system_prompt" in event:
            run.system(content_of(run, dicts([event["system_prompt"], event.get("dynamic_context")]))[0])
            tools = [_named(tool) for tool in dicts(event.get("tools"))]
            note(run.run, tools=tool_schemas(tools))
        elif kind == "ConversationErrorEvent":
            run.system(first_of(event, "detail", "code"), is_error=True)
            run.run.stop_reason = event.get("code")
        else:
            # Condensations, pauses, hooks, and kinds to come.
            rest = without(event, "id", "timestamp", "source", "forgotten_event_ids")
            run.system(event.get("summary") or rest, meta={"event": kind})

    def _add_reply(self, event: dict[str, Any]) -> None:
        run, response = self._run, as_text(event.get("llm_response_id"))
        message, start = as_dict(event.get("llm_message")) or event, len(run.steps)
        if not response or response != self._response:
            run.turn(time=event.get("timestamp"))
        self._response = response
        thoughts = (as_text(block.get("thinking")) or "" for block in dicts(message.get("thinking_blocks")))
        summary = dig(message, "responses_reasoning_item", "summary")
        run.think(message.get("reasoning_content") or "\n".join(thoughts) or content_of(run, summary)[0])
        text, images = content_of(run, first_of(message, "content", "thought"))
        run.say(text, images=images)
        if event.get("kind") == "ActionEvent":
            arguments = dig(event, "tool_call", "arguments") or without(as_dict(event.get("action")), "kind")
            step = run.call(event.get("tool_name"), arguments, event.get("tool_call_id"))
            self._calls[str(event.get("id"))] = step
        if first := run.step_at(start):
            self.replies.setdefault(str(response), first)
            note(run.steps[-1], critic_score=dig(event, "critic_result", "score"))

    def _add_hosted_call(self, event: dict[str, Any]) -> None:
        """A call by an agent that OpenHands only hosts. It is written again whenever its state changes."""
        run, call_id = self._run, event.get("tool_call_id")
        if (call := run.call_with(call_id)) is None:
            run.turn(time=event.get("timestamp"))
            call = run.call(first_of(event, "tool_kind", "title"), None, call_id)
        call.args = arguments_text(event.get("raw_input")) or call.args
        note(call, title=event.get("title"))
        if event.get("status") in ("completed", "failed"):
            call.result = None
            failed = bool(event.get("is_error")) or event["status"] == "failed"
            text, images = content_of(run, first_of(event, "raw_output", "content"))
            run.answer(call, text, is_error=failed, images=images, time=event.get("timestamp"))

    def _add_result(self, event: dict[str, Any]) -> None:
        run, seen = self._run, as_dict(event.get("observation"))
        content = first_of(seen | event, "content", "output", "error", "rejection_reason")
        text, images = content_of(run, without(seen, "kind") if content is None else content)
        code = as_count(seen.get("exit_code"))
        text = (text or "") + timeout_notice(seen, code)
        failed = event.get("kind") != "ObservationEvent" or bool(
            seen.get("is_error") or seen.get("error") or code
        )
        facts: dict[str, Any] = {"is_error": failed, "images": images, "time": event.get("timestamp")}
        if call := self._calls.get(str(event.get("action_id"))):
            step = run.answer(call, text, **facts)
        else:
            step = run.result(text, event.get("tool_call_id"), **facts)
        note(step, exit_code=code, rejected_by_user=event.get("kind") == "UserRejectObservation" or None)


def _named(tool: dict[str, Any]) -> dict[str, Any]:
    name = first_of(tool, "name", "title") or dig(tool, "mcp_tool", "name")
    return {"name": name, "parameters": dig(tool, "mcp_tool", "inputSchema"), **tool}
