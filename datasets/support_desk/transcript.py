"""One agent's side of a run as an ATIF 1.7 trajectory, with plausible times, tokens and cost."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from random import Random

from .shop import Record, tool_definition


@dataclass(frozen=True)
class Model:
    """A simulated model: its price per million input tokens, its speed, and its habits as chances."""

    name: str
    price: float
    tokens_per_second: int
    thinks: float
    faults: dict[str, float]


@dataclass
class Clock:
    """The time, which a lead agent shares with its sub-agent."""

    now: datetime

    def spend(self, seconds: float) -> None:
        self.now += timedelta(seconds=seconds)


class Transcript:
    """Appends steps to ``document``."""

    def __init__(
        self, name: str, key: str, tools: tuple[str, ...], model: Model, clock: Clock, rng: Random
    ) -> None:
        self._model, self._clock, self._rng = model, clock, rng
        agent = {"name": name, "version": "1.0", "model_name": model.name}
        self.document: Record = {
            "schema_version": "ATIF-v1.7",
            "session_id": key,
            "trajectory_id": key,
            "agent": {**agent, "tool_definitions": [tool_definition(tool) for tool in tools]},
            "steps": [],
            "extra": {"labels": []},
        }
        self._context, self._cached = _tokens(self.document["agent"]), 0

    def hear(self, source: str, message: str, *, typed: bool = False) -> None:
        self._clock.spend(self._rng.uniform(2, 6) + len(message) / 14 if typed else 0.01)
        self._context += _tokens(message)
        self._add({"source": source, "message": message})

    def say(self, message: str, thought: str | None = None) -> None:
        self._generate({"message": message}, thought)

    def call(self, tool: str, arguments: Record, thought: str | None) -> None:
        call_id = f"call_{self._rng.getrandbits(40):010x}"
        call = {"tool_call_id": call_id, "function_name": tool, "arguments": arguments}
        self._generate({"message": "", "tool_calls": [call]}, thought)

    def observe(self, content: str, *, is_error: bool = False, child: "Transcript | None" = None) -> None:
        """Give the last call its result."""
        step = self.document["steps"][-1]
        self._clock.spend(self._rng.uniform(0.08, 0.6))
        self._context += _tokens(content)
        seconds = (self._clock.now - datetime.fromisoformat(step["timestamp"])).total_seconds()
        result = {"source_call_id": step["tool_calls"][0]["tool_call_id"], "content": content}
        result["extra"] = {"is_error": is_error, "duration_s": round(seconds, 2)}
        if child:
            self.document.setdefault("subagent_trajectories", []).append(child.document)
            result["subagent_trajectory_ref"] = [{"trajectory_id": child.document["trajectory_id"]}]
        step["observation"] = {"results": [result]}

    def label(self, kind: str, category: str | None, note: str) -> None:
        """Label the last step."""
        step = self.document["steps"][-1]
        label = {"step_id": step["step_id"], "kind": kind, "note": note}
        if "tool_calls" in step:
            label["tool_call_id"] = step["tool_calls"][0]["tool_call_id"]
        if category:
            label |= {"category": category, "taxonomy": "agentrx"}
        self.document["extra"]["labels"].append(label | {"annotator": "simulator", "origin": "simulated"})

    def _generate(self, output: Record, thought: str | None) -> None:
        if thought:
            output["reasoning_content"] = thought
        prompt, cached, written = self._context, self._cached, _tokens(output)
        self._context, self._cached = prompt + written, prompt // 128 * 128
        self._clock.spend(self._rng.uniform(0.3, 1.1) + written / self._model.tokens_per_second)
        cost = (prompt - 0.9 * cached + 5 * written) * self._model.price / 1e6
        metrics = {"prompt_tokens": prompt, "cached_tokens": cached, "completion_tokens": written}
        self._add({"source": "agent", **output, "metrics": {**metrics, "cost_usd": round(cost, 6)}})

    def _add(self, step: Record) -> None:
        steps, now = self.document["steps"], self._clock.now.isoformat(timespec="milliseconds")
        steps.append({"step_id": len(steps) + 1, "timestamp": now, **step})


def _tokens(value: object) -> int:
    return len(json.dumps(value)) // 3
