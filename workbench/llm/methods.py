"""The ways of asking for a run's critical step: AgentRx's, Who&When's and ours."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from workbench.labels import Taxonomy
from workbench.llm.calls import Caller
from workbench.llm.prompts import Question
from workbench.llm.replies import (
    Reply,
    Schema,
    UnansweredError,
    cited,
    one_of,
    or_null,
    outline,
    reasoned,
    record,
    several,
    whole,
    words,
)
from workbench.llm.transcript import RunTranscript, span

_AIM = """\
You examine the log of an AI agent's run to find its critical step: the earliest mistake that was never \
repaired, without which the run could have succeeded. A slip that was put right later is not it. Nor is a \
step that merely carries an earlier mistake forward, or the step at which the harm came to light. It can \
be anyone's step, the user's too. Steps are numbered in square brackets; use those numbers. Give your \
reason in a sentence or two that someone could check against the log, and cite the steps that show it."""
_FORWARD = """\
Go through the run from its start. List each mistake as you meet it, and look ahead to see whether it was \
repaired. The first that was not is the critical step. Findings, if there are any, come from automatic \
checks: they can be wrong and they miss much, so confirm each in the run and read the other steps too."""
_CANDIDATES = """\
First say in a sentence or two how the outcome differs from what was wanted. Then trace that difference \
back to where it entered the run, and name the three likeliest critical steps, the likeliest first, each \
in a different turn. Give each its chance, in percent, of being the one that an engineer who had read the \
whole run would point to.
- Made-up data, an unchecked assumption or a wrong plan counts at the step that first brought it in.
- A mistake that only covers for an earlier one, such as making data up after counting on a file that \
nobody had supplied, counts at the earlier one.
- An incomplete or wrong result counts at the step that produced it, or at the one that accepted it and \
moved on. List both when in doubt.
- A wrong action counts at the call that carried it out, rather than where it was proposed.
- If a user asked for or agreed to something other than their task says, and the agent only complied, it \
counts at that turn of the user.
Findings, if there are any, come from automatic checks: they can be wrong and they miss much."""
_KEY = "The answer key says what was expected. The agents could not see it."
_EXAMPLES = (
    "The examples are other runs, with the step that was labelled critical. They show what kinds of mistake "
    "to look for. Their step numbers mean nothing in this run."
)
_NO_STEP: Reply = {"reason": "", "cited_steps": [], "step": None, "category": None}


class Verdict(NamedTuple):
    """What one sample concluded. With no step, it found no mistake."""

    step: int | None
    category: str | None
    reason: str
    evidence: list[int]
    score: float = 1
    """The share of the sample's vote that goes to this step."""


@dataclass(frozen=True)
class Sampling:
    """One sample's questions about one run."""

    caller: Caller
    transcript: RunTranscript
    taxonomy: Taxonomy
    sections: Mapping[str, str]
    focus: Sequence[int]
    failed: bool
    """Whether the model is told that the run failed, and so has to name a step."""
    temperature: float
    sample: int

    @property
    def last_step(self) -> int:
        return self.transcript.run.n_steps - 1

    @property
    def turns(self) -> list[list[int]]:
        """The steps of each turn that could be to blame."""
        turns: dict[int, list[int]] = {}
        for step in self.transcript.run.steps:
            if step.kind not in ("system", "span"):
                turns.setdefault(step.turn, []).append(step.step)
        if not turns:
            raise UnansweredError("Nobody says or does anything in the run.")
        return list(turns.values())

    def verdict_form(self, first: int, last: int, *, optional: bool) -> Schema:
        fields = {"category": one_of(c.id for c in self.taxonomy.categories), "step": whole(first, last)}
        return reasoned(self.last_step, {name: or_null(f) if optional else f for name, f in fields.items()})

    def ask(
        self, closing: str, schema: Schema, *, at: Sequence[int] = (), last: int = -1, dry: Reply = _NO_STEP
    ) -> Reply:
        categories = "\n".join(f"- {c.id}: {c.name}. {c.definition}" for c in self.taxonomy.categories)
        instructions = [
            _AIM,
            f"The categories of mistake:\n{categories}" * ('"category"' in outline(schema)),
            _KEY * bool(self.sections.get("answer key")),
            _EXAMPLES * bool(self.sections.get("examples")),
        ]
        outcome = "The run failed." if self.failed else "The run may have succeeded or failed."
        return self.caller.ask(
            Question(
                "\n\n".join(filter(None, instructions)),
                f"{outcome} {closing}",
                schema,
                dry,
                self.sections,
                self.transcript,
                [*at, *self.focus],
                last,
                temperature=self.temperature,
                sample=self.sample,
            )
        )


def agentrx(sampling: Sampling) -> list[Verdict]:
    mistake = record(
        {"step": whole(0, sampling.last_step), "what": words(160), "repaired": {"type": "boolean"}}
    )
    form = sampling.verdict_form(0, sampling.last_step, optional=not sampling.failed)
    schema = record({"mistakes": several(mistake, 8), **form["properties"]})
    return [_verdict(sampling.ask(_FORWARD + _or_none(sampling), schema))]


def all_at_once(sampling: Sampling) -> list[Verdict]:
    schema = sampling.verdict_form(0, sampling.last_step, optional=not sampling.failed)
    return [_verdict(sampling.ask(f"Name its critical step.{_or_none(sampling)}", schema))]


def step_by_step(sampling: Sampling) -> list[Verdict]:
    for turn in sampling.turns:
        closing = (
            f"It is shown up to its newest turn, {span(turn[0], turn[-1])}. If that turn holds a mistake "
            "that is likely to make the run fail, name the step. If it is sound, or only less than perfect, "
            "give null as the category and the step."
        )
        schema = sampling.verdict_form(turn[0], turn[-1], optional=True)
        reply = sampling.ask(closing, schema, at=turn, last=turn[-1])
        if reply["step"] is not None:
            return [_verdict(reply)]
    return [Verdict(None, None, "Read turn by turn, none was found to be a mistake.", [])]


def binary_search(sampling: Sampling) -> list[Verdict]:
    turns = sampling.turns
    while len(turns) > 1:
        first, second = turns[: len(turns) // 2], turns[len(turns) // 2 :]
        ends = [[half[0][0], half[-1][-1]] for half in (first, second)]
        closing = (
            f"Is the critical step more likely to be in the first stretch, {span(*ends[0])}, "
            f"or in the second, {span(*ends[1])}?"
        )
        schema = record({"reason": words(300), "stretch": one_of(["first", "second"])})
        reply = sampling.ask(closing, schema, at=[*ends[0], *ends[1]], dry={"stretch": "second"})
        turns = first if reply["stretch"] == "first" else second
    (turn,) = turns
    closing = f"A search has led to {span(turn[0], turn[-1])}. Say what went wrong there.{_or_none(sampling)}"
    schema = sampling.verdict_form(turn[0], turn[-1], optional=not sampling.failed)
    return [_verdict(sampling.ask(closing, schema, at=turn))]


def combined(sampling: Sampling) -> list[Verdict]:
    """The model's half: three steps, named without sight of the suspects that they will be weighed with."""
    form = sampling.verdict_form(0, sampling.last_step, optional=False)["properties"]
    candidate = record(form | {"reason": words(300), "chance": whole(0, 100)})
    schema = record({"what_went_wrong": words(400), "candidates": several(candidate, 3)})
    closing = _CANDIDATES + "\nIf no mistake was left unrepaired, name none." * (not sampling.failed)
    reply = sampling.ask(closing, schema, dry={"what_went_wrong": "", "candidates": []})
    total = max(100, sum(each["chance"] for each in reply["candidates"]))
    named = [_verdict(each)._replace(score=each["chance"] / total) for each in reply["candidates"]]
    return named or [Verdict(None, None, reply["what_went_wrong"], [])]


METHODS: dict[str, Callable[[Sampling], list[Verdict]]] = {
    method.__name__: method for method in (agentrx, all_at_once, step_by_step, binary_search, combined)
}


def _or_none(sampling: Sampling) -> str:
    return "" if sampling.failed else " If no mistake was left unrepaired, give null as category and step."


def _verdict(reply: Reply) -> Verdict:
    if reply["step"] is None:
        return Verdict(None, None, reply["reason"], cited(reply))
    return Verdict(int(reply["step"]), reply["category"], reply["reason"], cited(reply))
