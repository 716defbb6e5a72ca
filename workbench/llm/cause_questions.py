"""What ``Judge.explain`` asks: why a run failed, which causes recur, and whether a passing run shows them."""

from collections.abc import Sequence

from workbench.diagnosis.causes import UNTESTED_SOURCE
from workbench.llm.briefing import Briefing
from workbench.llm.calls import Caller
from workbench.llm.cause_list import SOURCES, ListedCause, listed_cause
from workbench.llm.jobs import Row
from workbench.llm.prompts import Question
from workbench.llm.quotations import verified
from workbench.llm.replies import UnansweredError, one_of, or_null, record, several, whole, words
from workbench.trace.quoting import quoted

UNSUPPORTED = "No quotation in the reply is in the run, so its cause was dropped."
MOST_PROPOSED = 10
_WHO = """\
The source is who has to act. "agent": the model or its prompt. "harness": the tools, limits or plumbing \
around it. "benchmark": the task, its answer key or its tests demand what a careful agent could not have \
known, or are wrong. "user": the user, perhaps a simulated one, misled the agent or left their script."""
_UNSEEN = """\
The agent could not see the answer key or the grading. If the task is a simulated user's script, it knew \
only what the user said."""
_QUOTING = """\
Copy each quotation exactly from a step of the run or from the submitted patch: one unbroken stretch of 15 \
to 150 characters within one line, with no ellipsis. They are checked, and an answer with none that is \
found is discarded."""
_STATING = f"""\
You find out why a run of an AI agent failed, for the engineer who has to fix it. Give the cause, not the \
symptom: that a test fails or that a call differs from the answer key is known already. Say which decision \
or omission led there, and what was needed in its place. If there is a patch, read it against the task and \
the failed tests, and work out what it gets wrong or leaves out. Where the log does not settle it, say \
"probably". Leads come from automatic checks and can be wrong. {_UNSEEN}

{_WHO}

"explanation" is at most two plain sentences, particular to this run. "quotations" are one to three \
passages that show it. {_QUOTING} "step" is where the cause began. "summary" is the kind of fault in at \
most ten words that would fit other tasks too."""
_REMEDY = '"remedy" is one sentence: the change to the prompt, the tools or the task that would prevent it.'
_ASSIGNING = """\
Last, "cause" is the id of the listed cause whose definition fits your explanation, and whose source is \
the one that you gave. If none does, give null: a poor fit is worse than none."""
_PROPOSING = f"""\
Each statement says why one run of an AI agent failed. Sort them into a short list of causes, at most \
{MOST_PROPOSED}, for the engineer who has to fix them. Runs belong together when one change would prevent \
them all. A cause is something specific that is done or left undone and can be seen in a log, such as \
"Guards the line that crashed and leaves the bad value's origin". It is never a symptom or a catch-all, \
such as "Wrong fix" or "Reasoning error". Causes do not overlap, each has one source, and each has two \
statements or more unless there are very few. Leave out a statement that fits no other.

{_WHO}

"definition" is one or two sentences by which a reader could decide on a new run of another task, with \
what sets it apart from the nearest other cause. "name" is at most ten plain words, as in a ticket's title. \
"statements" are the numbers of its statements. "lesson" is one or two sentences. If the source is the \
agent, address them to the agent, ready to paste into its prompt, and use nothing that it cannot see while \
it works. Otherwise say what to change. Leave out names and ids of single tasks."""
_CONTROLLING = f"""\
You check a run of an AI agent against a list of causes of failure. The run may have succeeded or failed. \
Name each cause whose definition describes what is done or left undone in this run, even if it was \
repaired or did no harm, with a quotation that shows it and its step. Often none does. {_UNSEEN} {_QUOTING}"""


def state_cause(briefing: Briefing, causes: Sequence[ListedCause], caller: Caller) -> list[Row]:
    """Why a failed run failed, and given ``causes``, which of them that is."""
    trace = briefing.observed.trace
    transcript = caller.transcript(trace.run)
    fields = {
        "explanation": words(450),
        "quotations": several(words(200), 3),
        "step": whole(0, len(trace.steps) - 1),
        "source": one_of(SOURCES),
        "summary": words(90),
    }
    fields |= {"cause": or_null(one_of(each.id for each in causes))} if causes else {"remedy": words(250)}
    question = Question(
        f"{_STATING} {_ASSIGNING if causes else _REMEDY}",
        "The run failed. Say why.",
        record(fields),
        {},
        _sections(causes) | briefing.sections(caller.clean),
        transcript,
        briefing.suspects,
    )
    if not (reply := caller.ask(question)):
        return []
    if not (quotations := verified(reply["quotations"], trace, int(reply["step"]), caller.clean)):
        raise UnansweredError(UNSUPPORTED)
    cited = (
        f"{'Patch' if step is None else f'Step {step}'}: {quoted(text, 160)}" for step, text in quotations
    )
    evidence = " ".join([*reply["explanation"].split(), *list(cited)[:2]])
    return [{name: reply[name] for name in fields} | {"step": int(reply["step"]), "evidence": evidence}]


def propose_causes(statements: Sequence[Row], caller: Caller) -> list[Row]:
    """A row for each ``cause`` that the statements have in common."""
    sections = {
        f"statement {number}": "{summary} (source: {source})\n{explanation}\nRemedy: {remedy}".format(**row)
        for number, row in enumerate(statements, 1)
    }
    form = {
        "definition": words(400),
        "name": words(90),
        "source": one_of(SOURCES),
        "statements": several(whole(1, len(statements)), len(statements)),
        "lesson": words(400),
    }
    schema = record({"causes": several(record(form), MOST_PROPOSED)})
    reply = caller.ask(Question(_PROPOSING, "List the causes.", schema, {"causes": []}, sections))
    causes: dict[str, ListedCause] = {}
    for entry in reply["causes"][:MOST_PROPOSED]:
        runs = [statements[int(number) - 1]["run_id"] for number in dict.fromkeys(entry["statements"])]
        if runs and entry["name"].strip():
            texts = {name: entry[name] for name in form if name != "statements"}
            cause = listed_cause(texts | {"runs": runs}, "A proposed cause")
            causes.setdefault(cause.id, cause)
    return [{"cause": cause} for cause in causes.values()]


def testable(causes: Sequence[ListedCause]) -> list[ListedCause]:
    return [cause for cause in causes if cause.source != UNTESTED_SOURCE]


def check_control(briefing: Briefing, causes: Sequence[ListedCause], caller: Caller) -> list[Row]:
    """The causes that a passing run shows too, in ``shown``. The model is not told that it passed."""
    trace, causes = briefing.observed.trace, testable(causes)
    transcript = caller.transcript(trace.run)
    sighting = {
        "quotation": words(200),
        "step": whole(0, len(trace.steps) - 1),
        "cause": one_of(each.id for each in causes),
    }
    question = Question(
        _CONTROLLING,
        "Which of the causes does the run show?",
        record({"reason": words(400), "shown": several(record(sighting), len(causes))}),
        {"shown": []},
        _sections(causes) | briefing.blind_sections(caller.clean),
        transcript,
    )
    shown = {
        each["cause"]: {"step": int(each["step"]), "evidence": quoted(each["quotation"], 160)}
        for each in caller.ask(question)["shown"]
        if verified([each["quotation"]], trace, int(each["step"]), caller.clean)
    }
    return [{"shown": shown}]


def _sections(causes: Sequence[ListedCause]) -> dict[str, str]:
    """A model wrote them from logs, so they are fenced. As short sections, they are the last to be cut."""
    return {
        f"listed cause {number}": f"id: {each.id}\nsource: {each.source}\n{each.name}. {each.definition}"
        for number, each in enumerate(causes, 1)
    }
