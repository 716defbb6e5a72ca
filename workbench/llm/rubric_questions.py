"""The job of putting a rubric to every run."""

from functools import partial

import pyarrow as pa

from workbench.corpus import Corpus, Run, iter_runs
from workbench.corpus.schema import TEXT
from workbench.llm.calls import Caller
from workbench.llm.jobs import OUTCOME, STEPS, Job, Row
from workbench.llm.prompts import Question
from workbench.llm.replies import Schema, cited, one_of, or_null, reasoned, record, whole
from workbench.llm.rubrics import RubricItem
from workbench.llm.transcript import task_beside

_INSTRUCTIONS = """\
You answer questions about the log of an AI agent's run. Go by what the log shows, and take each question \
by itself. For each, give a reason in one sentence, cite the steps that show it by the numbers in square \
brackets, and then answer. Answer null only if the log cannot tell.

The questions:"""


def job(corpus: Corpus, items: list[RubricItem], focus: dict[str, list[int]]) -> Job:
    units = ((run.run_id, partial(_row, run, items, focus.get(run.run_id, []))) for run in iter_runs(corpus))
    return Job("run_id", corpus.runs["run_id"].tolist(), units, [corpus])


def columns(items: list[RubricItem]) -> dict[str, pa.DataType]:
    """The answers come first, so that a glance at the frame shows them."""
    answers = {i.name: TEXT if i.choices else pa.int64() if i.scale else pa.bool_() for i in items}
    grounds = {i.name + end: kind for i in items for end, kind in (("_reason", TEXT), ("_steps", STEPS))}
    return {"run_id": TEXT} | answers | grounds | OUTCOME


def _row(run: Run, items: list[RubricItem], focus: list[int], caller: Caller) -> list[Row]:
    transcript = caller.transcript(run)
    forms = {i.name: reasoned(run.n_steps - 1, {"answer": or_null(_answer(i))}, length=240) for i in items}
    reply = caller.ask(
        Question(
            "\n".join([_INSTRUCTIONS, *(f"- {item.name}: {item.ask}" for item in items)]),
            "Answer every question.",
            record(forms),
            {name: {"reason": "", "cited_steps": [], "answer": None} for name in forms},
            {"task": task_beside(run)},
            transcript,
            focus,
        )
    )
    row: Row = {}
    for name in forms:
        answer = reply[name]["answer"]
        row[name] = int(answer) if isinstance(answer, float) else answer
        row |= {f"{name}_reason": reply[name]["reason"], f"{name}_steps": cited(reply[name])}
    return [row]


def _answer(item: RubricItem) -> Schema:
    return one_of(item.choices) if item.choices else whole(*item.scale) if item.scale else {"type": "boolean"}
