"""A run as the string of things that its agents did."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from workbench.arguments import require_choice
from workbench.corpus import Corpus, Run, require_corpus, run_records
from workbench.trace.actions import classify

Level = Literal["class", "tool"]


class ActionPath(NamedTuple):
    """The agents' actions in a run, and the step of each.

    Thoughts, the user's turns and the words that come with a call are not actions.
    """

    run: Run
    steps: list[int]
    actions: list[str]


def paths(corpus: Corpus, level: Level) -> Iterator[list[ActionPath]]:
    """The path of every run, in batches that keep each task's runs together."""
    require_choice("level", level, ("class", "tool"))
    for batch in require_corpus(corpus).batches():
        yield [path_of(run, level) for run in run_records(batch)]


def path_of(run: Run, level: Level) -> ActionPath:
    path = ActionPath(run, [], [])
    calling = {step.turn for step in run.steps if step.kind == "tool"}
    # In a chat between agents there are no tools, and who spoke says the most.
    among_agents = not calling and len({step.actor for step in run.steps if step.kind == "message"}) > 1
    for step, action in zip(run.steps, classify(run), strict=True):
        speaks = step.kind == "message" and step.turn not in calling
        if action.kind and (speaks or step.kind == "tool") and step.actor != "user":
            name = step.actor if among_agents else action.name
            path.steps.append(step.step)
            path.actions.append(name if level == "tool" and name else action.kind)
    return path
