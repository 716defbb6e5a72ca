"""Answers to what the view of one run asks for."""

import base64
import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from workbench.corpus import Corpus, Run, read_image, records_by_id
from workbench.errors import WorkbenchError
from workbench.trace import lineage
from workbench.trace.alignment import Outline, aligned
from workbench.trace.nearest_trials import PassingTrials
from workbench.trace.trace import Trace
from workbench.views import captions
from workbench.views.advice import Advice
from workbench.views.blocks import Block, block_of, blocks_of, failure_lines, summary_of
from workbench.views.outline import outline_of
from workbench.views.requests import Pages, request
from workbench.views.rows import Row

_LONGEST_TASK = 4_000
_LONGEST_EXPECTED = 20_000
_MOST_IMAGES = 12
_RUNS_KEPT = 6
_REFERENCE_TITLES = {
    "answer": "Expected answer",
    "outputs": "The user must be told",
    "patch": "Reference patch",
    "grader": "Grader's output",
}
# SVG is left out: it can name remote files.
_IMAGE_TYPES = {
    "png": re.compile(rb"\x89PNG"),
    "jpeg": re.compile(rb"\xff\xd8\xff"),
    "gif": re.compile(rb"GIF8"),
    "webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
}


class RunPages(Pages):
    """Serves runs a page at a time.

    Parameters
    ----------
    advise : callable or None
        Gives the advice that covers a run. With None, no finding or suspect leaves the kernel.
    against : str, optional
        The run to compare with, in place of the nearest passing trial.
    cause_of : callable, optional
        Gives the cause of a run.
    """

    def __init__(
        self,
        corpus: Corpus,
        advise: Callable[[str], Advice] | None,
        *,
        against: str | None = None,
        cause_of: Callable[[str], Row | None] = lambda _run_id: None,
    ) -> None:
        self._corpus = corpus
        self._advise = advise
        self._against, self._cause_of = against, cause_of
        self._passing = PassingTrials(corpus)
        self._traces: dict[str, Trace] = {}

    def trace_of(self, run_id: str) -> Trace:
        if run_id not in self._traces:
            self.read_ahead([run_id])
        return self._traces[run_id]

    def read_ahead(self, run_ids: Sequence[str]) -> None:
        """Reading many runs at once takes little longer than reading one."""
        recent = dict(list(self._traces.items())[-_RUNS_KEPT:])
        self._traces = recent | {run.run_id: Trace(run) for run in records_by_id(self._corpus, run_ids)}

    @request(recorded="per run")
    def run(self, run_id: str) -> Row:
        """``RunData`` of widgets/types.js."""
        run = (trace := self.trace_of(run_id)).run
        task, advice = captions.task_of(run, self._corpus), self._advice_on(run)
        return {
            "run_id": run_id,
            "title": captions.title_of(run, self._corpus),
            "task": task if len(task) <= _LONGEST_TASK else f"{task[:_LONGEST_TASK]}… (shortened)",
            "verdict": captions.verdict_of(run),
            "version": list(dict.fromkeys(filter(None, [run.group, run.agent, run.model]))),
            "facts": captions.facts_of(run),
            "cause": self._cause_of(run_id),
            "expected": _expected(run.reference or {}),
            "has_passing_trial": self._advise is not None
            and bool(self._against or self._passing.ids_for(run)),
            **outline_of(trace, advice["findings"]),
            **advice,
        }

    @request()
    def steps(self, run_id: str, start: int, count: int) -> list[Row]:
        """``StepData`` of widgets/types.js."""
        page = []
        for step in (trace := self.trace_of(run_id)).steps[start : start + count]:
            signature, blocks = blocks_of(step)
            page.append(
                {
                    "tool": step.tool,
                    "signature": signature,
                    "summary": summary_of(signature, blocks),
                    "blocks": [
                        block.beginning(failure=trace.once(failure_lines).get(step.step)) for block in blocks
                    ],
                    "images": min(len(step.images or ()), _MOST_IMAGES),
                }
            )
        return page

    @request(recorded="per run")
    def chain(self, run_id: str) -> list[Row]:
        """``Link`` of widgets/types.js, from the top suspect back. It is slow, so it waits to be asked."""
        trace = self.trace_of(run_id)
        suspects = self._advice_on(trace.run)["suspects"]
        links = lineage.chain(trace, suspects[0]["step"]) if suspects else []
        return [{"step": link.step, "source": link.source, "value": link.value} for link in links]

    @request()
    def block(self, run_id: str, step: int, index: int, start: int = 0, around: str | None = None) -> Row:
        return blocks_of(self.trace_of(run_id).steps[step])[1][index].part(start, around)

    @request()
    def find(self, run_id: str, text: str) -> list[int]:
        return self._corpus.filter([run_id]).search(text)["step"].tolist()

    @request()
    def image(self, run_id: str, step: int, index: int) -> str:
        """A screenshot as a ``data:`` address."""
        data = read_image(self._corpus, (self.trace_of(run_id).steps[step].images or [])[index])
        for subtype, signature in _IMAGE_TYPES.items():
            if signature.match(data):
                return f"data:image/{subtype};base64,{base64.b64encode(data).decode()}"
        raise WorkbenchError("This image is not a PNG, JPEG, GIF or WebP file.")

    @request()
    def alignment(self, run_id: str) -> Row:
        own = Outline(self.trace_of(run_id))
        other = Outline(self.trace_of(self._against)) if self._against else self._passing.nearest(own)
        if other is None:
            raise WorkbenchError("No other run of this task passed.")
        return {"other": other.run.run_id, "pairs": [row._asdict() for row in aligned(own, other)]}

    def _advice_on(self, run: Run) -> Row:
        if self._advise is None:
            return {"findings": None, "suspects": [], "range": None}
        advice = self._advise(run.run_id)
        steps = range(run.n_steps)
        findings = [f for f in advice.findings_of(run.run_id) if f["step"] is None or f["step"] in steps]
        suspects = [suspect for suspect in advice.suspects_of(run.run_id) if suspect["step"] in steps]
        return {"findings": findings, "suspects": suspects, "range": advice.range_of(run.run_id)}


def _expected(reference: dict[str, Any]) -> list[Row]:
    sections: dict[str, list[Block]] = {}
    if isinstance(actions := reference.get("actions"), list):
        calls = [_expected_action(action) for action in actions]
        sections["Expected actions"] = calls or [block_of("result", "None.", plain="prose")]
    for key, value in reference.items():
        if key != "actions" and value not in (None, "", [], {}):
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            sections[_REFERENCE_TITLES.get(key, key)] = [block_of("result", text)]
    return [
        {"title": title, "blocks": [block.beginning(_LONGEST_EXPECTED) for block in blocks]}
        for title, blocks in sections.items()
    ]


def _expected_action(action: Any) -> Block:
    if not isinstance(action, dict) or not isinstance(arguments := action.get("args", {}), dict):
        return block_of("result", json.dumps(action, ensure_ascii=False))
    written = ", ".join(
        f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in arguments.items()
    )
    by = f"by the {action['actor']}" if action.get("actor") else None
    return block_of("result", f"{action.get('tool')}({written})", name=by)
