"""The lines of one Claude Code agent, the main one or a sub-agent, as steps."""

import re
from collections import Counter
from typing import Any

from workbench.corpus import Step
from workbench.readers.builder import RunBuilder
from workbench.readers.content import content_of
from workbench.readers.formats._anthropic import add_reply, add_results, blocks_of
from workbench.readers.formats._coding import mark_rewound
from workbench.readers.formats._sessions import Line, SubAgents
from workbench.readers.usage import add_usage, usage_in
from workbench.readers.values import as_dict, as_number, as_text, as_time, dicts, dig, first_of

BOOKKEEPING = frozenset(
    {"progress", "file-history-snapshot", "queue-operation", "permission-mode", "mode", "atis-latch"}
    | {"ai-title", "custom-title", "agent-name", "last-prompt", "summary", "pr-link"}
    | {"stream_event", "rate_limit_event"}
)
_QUIET_NOTICES = ("turn_duration", "stop_hook_summary", "init", "hook_started", "hook_response")
_CONTEXT_ATTACHMENTS = ("file", "edited_text_file", "nested_memory", "hook_additional_context")
_INJECTED = re.compile(
    r"\s*(?:<(?:(?:local-)?command-[a-z]+|system-reminder|task-notification|bash-(?:input|stdout|stderr)"
    r"|ide_[a-z_]+|user-prompt-submit-hook|teammate-message)\b|\[Request interrupted by user"
    r"|Caveat: The messages below|This session is being continued from a previous)"
)
_LEADING_REMINDERS = re.compile(r"(?:\s*<system-reminder>.*?</system-reminder>)+\s*", re.DOTALL)


class ClaudeThread:
    """Adds lines to ``run``. ``caller`` writes the prompts: the user, or the agent that delegated."""

    def __init__(self, run: RunBuilder, caller: str) -> None:
        self.bookkeeping: Counter[str] = Counter()
        self._run = run
        self._caller = caller
        self._reply: Any = None
        self._usages: dict[Any, tuple[Step | None, Any, Any]] = {}
        self._prompts: dict[str, int] = {}
        self._ended: list[float] = [0, 0, 0, 0]
        """The input, output and cached tokens and the cost in the latest ending."""
        self._resumed = self._ended
        """The same for all the processes before this one."""
        self._replies_ended = 0

    def add(self, lines: list[Line], agents: SubAgents) -> None:
        run = self._run
        # What is typed during a turn is usually stored as an attachment too.
        queued = [dig(line, "attachment", "prompt") for _, line in lines if "attachment" in line]
        attached = {content_of(RunBuilder(), prompt)[0] for prompt in queued if prompt}
        for run.index, line in lines:
            kind = str(line.get("type"))
            if line.get("reason") == "absorbed_mid_turn" and as_text(line.get("content")) not in attached:
                self._add_prompt(line, blocks_of(line.get("content")), line)
            if kind in BOOKKEEPING:
                self.bookkeeping[kind] += 1
                continue
            if agents.unspawned and not (kind == "assistant" and dig(line, "message", "id") == self._reply):
                agents.add_started_by(as_time(line.get("timestamp")))
            self._add_line(kind, line)
        # From here on, usage that has no step of its own counts only for the run.
        run.turn()
        for step, usage, cost in self._usages.values():
            add_usage(run, usage, cost=cost, step=step)
            # The usage leaves out the calls that an advisor or a compaction made within the response.
            for call in dicts(dig(usage, "iterations")):
                if call.get("type") in ("advisor_message", "compaction"):
                    add_usage(run, call, step=step)
        agents.add_rest()

    def _add_line(self, kind: str, line: dict[str, Any]) -> None:
        if kind == "assistant":
            self._add_assistant(line, as_dict(line.get("message")))
        elif kind == "user":
            content = dig(line, "message", "content")
            if said := add_results(self._run, content, time=line.get("timestamp")):
                self._add_prompt(line, said, line)
        elif kind == "system":
            self._add_notice(line)
        elif kind == "attachment":
            self._add_attachment(line, as_dict(line.get("attachment")))
        elif kind == "result":
            self._add_ending(line)
        else:
            self._run.unknown(f"lines of type {kind!r}")

    def _add_ending(self, line: dict[str, Any]) -> None:
        """Printed replies hold placeholder counts. The ending has the true ones, sub-agents' included."""
        run = self._run.run
        refused = line.get("is_error") and line.get("subtype") == "success"
        run.stop_reason = "api_error" if refused else line.get("subtype")
        run.duration_s = (run.duration_s or 0) + (line.get("duration_ms") or 0) / 1000 or None
        models = [usage_in(model) for model in dicts(list(as_dict(line.get("modelUsage")).values()))]
        totals = [sum(model[place] or 0 for model in models) for place in range(3)]
        totals.append(as_number(line.get("total_cost_usd")) or 0)
        # Totals run on within a process, and start again when a session is resumed.
        replies = [usage_in(usage).input_tokens or 0 for _, usage, _ in self._usages.values()]
        since = sum(replies[self._replies_ended :])
        if (models and totals[0] < self._ended[0] + since) or totals[3] < self._ended[3]:
            self._resumed = [before + ended for before, ended in zip(self._resumed, self._ended, strict=True)]
        self._ended, self._replies_ended = totals, len(replies)
        whole = [before + now for before, now in zip(self._resumed, totals, strict=True)]
        run.cost_usd = whole[3] if "total_cost_usd" in line else None
        if models:
            run.input_tokens, run.output_tokens, run.cached_tokens = map(int, whole[:3])

    def _add_assistant(self, line: dict[str, Any], message: dict[str, Any]) -> None:
        run, model = self._run, as_text(message.get("model"))
        if model == "<synthetic>":
            self._add_synthetic(line, content_of(run, message.get("content"))[0])
            return
        reply, time = as_text(message.get("id")) or run.index, run.time(line.get("timestamp"))
        if reply != self._reply:
            self._reply = reply
            run.turn(time=time, model=model)
        start = len(run.steps)
        add_reply(run, message.get("content"), time=time)
        # Each line of a response repeats its usage, and the last is the most complete.
        first, usage, cost = self._usages.get(reply, (None, None, None))
        first = first or run.step_at(start)
        self._usages[reply] = (first, message.get("usage") or usage, line.get("costUSD") or cost)
        run.run.stop_reason = message.get("stop_reason")

    def _add_synthetic(self, line: dict[str, Any], text: str | None) -> None:
        run = self._run
        self._start_turn(line)
        if line.get("isApiErrorMessage") or line.get("error"):
            run.system(text, is_error=True)
            run.run.stop_reason = "api_error"
        elif text != "No response requested.":
            # The part of a reply that had arrived when the user interrupted it.
            run.say(text)

    def _add_prompt(self, line: dict[str, Any], blocks: list[dict[str, Any]], flags: dict[str, Any]) -> None:
        run = self._run
        self._start_turn(line)
        by_harness = flags.get("isMeta") or flags.get("isCompactSummary") or flags.get("isSynthetic")
        by_harness = by_harness or dig(flags, "origin", "kind") not in (None, "human")
        typed = []
        for block in blocks:
            text = as_text(block.get("text")) or ""
            if not by_harness and (reminders := _LEADING_REMINDERS.match(text)):
                run.system(reminders[0].strip())
                text = text[reminders.end() :]
                block = {"type": "text", "text": text}
            if by_harness or _INJECTED.match(text):
                said, images = content_of(run, [block])
                run.system(said, images=images)
                if text.startswith("[Request interrupted"):
                    run.run.stop_reason = "interrupted"
            else:
                typed.append(block)
        said, images = content_of(run, typed)
        step = run.user(said, images=images, actor=self._caller)
        if step and (before := as_text(line.get("parentUuid"))):
            # A second prompt after the same line is a rewind to that line.
            mark_rewound(run.steps[self._prompts.get(before, step.step) : step.step])
            self._prompts[before] = step.step

    def _add_notice(self, line: dict[str, Any]) -> None:
        subtype = str(line.get("subtype"))
        failed = subtype == "api_error" or line.get("level") == "error"
        if subtype in _QUIET_NOTICES or not (text := first_of(line, "content", "error")):
            self.bookkeeping[subtype] += 1
            return
        self._start_turn(line)
        self._run.system(text, is_error=failed or None, meta=as_dict(line.get("compactMetadata")) or None)

    def _add_attachment(self, line: dict[str, Any], attachment: dict[str, Any]) -> None:
        kind = str(attachment.get("type"))
        if kind == "queued_command":
            # What the user types while the agent is working.
            self._add_prompt(line, blocks_of(attachment.get("prompt")), attachment)
        elif kind in _CONTEXT_ATTACHMENTS:
            content = first_of(attachment, "content", "snippet")
            text = dig(content, "file", "content") or dig(content, "content") or content
            heading = first_of(attachment, "filename", "path", "hookName") or kind
            self._start_turn(line)
            self._run.system(f"{heading}\n{content_of(self._run, text)[0] or ''}")
        else:
            self.bookkeeping[kind] += 1

    def _start_turn(self, line: dict[str, Any]) -> None:
        self._reply = None
        self._run.turn(time=line.get("timestamp"))
