"""The job of naming and summarizing patterns from their examples."""

from functools import partial

from workbench.corpus import Run, run_record
from workbench.corpus.schema import TEXT
from workbench.llm.calls import Caller
from workbench.llm.examples import excerpt_around
from workbench.llm.jobs import OUTCOME, Job, Row
from workbench.llm.prompts import Question
from workbench.llm.replies import UnansweredError, record, words
from workbench.patterns import Patterns

NAMES = {"pattern": TEXT, "name": TEXT, "summary": TEXT} | OUTCOME
_INSTRUCTIONS = """\
Runs of an AI agent that did not pass have been grouped by a mechanical rule. You are shown the rule, and \
an excerpt of some of the runs. In two or three sentences, say what goes wrong in them, and say so if they \
have little in common. Then name the group in at most eight plain words that tell what the agent does \
wrong. Leave out what is particular to one run, such as names and ids."""
_EXCERPT_BYTES = 3000


def job(patterns: Patterns) -> Job:
    def examples(row: Row) -> list[tuple[Run, int | None]]:
        return [(run_record(patterns.corpus, each["run_id"]), each["step"]) for each in row["examples"]]

    rows = patterns.table.to_dict("records")
    units = ((row["pattern"], partial(_row, row["rule"], examples(row))) for row in rows)
    return Job("pattern", [row["pattern"] for row in rows], units)


def _row(rule: str, examples: list[tuple[Run, int | None]], caller: Caller) -> list[Row]:
    sections = {"rule": rule}
    for run, step in examples:
        if run.steps:
            at = run.n_steps - 1 if step is None else int(step)
            excerpt = excerpt_around(run, at, caller, room=_EXCERPT_BYTES)
            sections[f"run {len(sections)}"] = f"Around step {at}:\n{excerpt}"
    if len(sections) == 1:
        raise UnansweredError("No run with steps shows this pattern.")
    schema = record({"summary": words(500), "name": words(80)})
    dry = {"summary": "", "name": "unnamed"}
    reply = caller.ask(Question(_INSTRUCTIONS, "Summarize and name the group.", schema, dry, sections))
    if not (name := " ".join(reply["name"].split())):
        raise UnansweredError("The reply gives no name.")
    return [{"name": name, "summary": reply["summary"]}]
