"""Declaring a detector, and running those that apply."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from workbench.detectors.observation import TYPES, Observation, ObservationType
from workbench.trace.domains import Topic
from workbench.trace.trace import Trace, by_task

Stage = Literal["findings", "signs", "causes"]
"""Signs are the endings, oddities and habits. Each stage is run only once it is wanted."""
Seen = Iterable[tuple[Trace, Observation]]
OfRun = TypeVar("OfRun", bound=Callable[[Trace], Iterable[Observation]])
OfTask = TypeVar("OfTask", bound=Callable[[list[Trace]], Seen])
_Found = list[tuple[Trace, Observation]]
_TASKS_IN_A_ROW = 32
_STAGES: dict[str, Stage] = {"finding": "findings", "cause": "causes"}


@dataclass(frozen=True)
class Detector:
    """A function of the trials of one task, and the types that it observes."""

    types: tuple[ObservationType, ...]
    observe: Callable[[list[Trace]], Seen]
    description: str
    uses_reference: bool

    @property
    def stage(self) -> Stage:
        return _STAGES.get(self.types[0].kind, "signs")


DETECTORS: list[Detector] = []


def detector(*types: ObservationType, topic: Topic | None = None) -> Callable[[OfRun], OfRun]:
    """Declare a function of one run. With a ``topic``, it gets only the runs of domains that have it.

    The types are all of one stage. The docstring goes into the manual.
    """

    def declare(function: OfRun) -> OfRun:
        def observe(trials: list[Trace]) -> Seen:
            for trace in trials:
                if topic is None or topic in trace.topics:
                    for seen in function(trace):
                        yield trace, seen

        _add(Detector(types, observe, function.__doc__ or "", any(each.uses_reference for each in types)))
        return function

    return declare


def task_detector(*types: ObservationType, uses_reference: bool = False) -> Callable[[OfTask], OfTask]:
    """Declare a function of all the trials of a task, which says whose each observation is.

    ``uses_reference`` is for one that reads the reference to find types that can also be seen without it.
    """

    def declare(function: OfTask) -> OfTask:
        keyed = uses_reference or any(each.uses_reference for each in types)
        _add(Detector(types, function, function.__doc__ or "", keyed))
        return function

    return declare


def observations(
    traces: Sequence[Trace], stage: Stage, *, uses_reference: bool = False
) -> Iterator[tuple[Trace, Observation]]:
    """What the detectors of a stage see: those that read the reference, or the others.

    ``traces`` holds every trial of its tasks. A run with no steps has no findings.
    """
    chosen = [each for each in DETECTORS if (each.stage, each.uses_reference) == (stage, uses_reference)]
    tasks = by_task(trace for trace in traces if trace.steps or stage != "findings")
    # The localizer and the explanation both ask for the causes, which are worked out once.
    memos = [trials[0].once(_no_results) if stage == "causes" else {} for trials in tasks]
    keys = [(uses_reference, *trials) for trials in tasks]
    pending = [number for number, key in enumerate(keys) if key not in memos[number]]
    for number, found in zip(pending, _observe(chosen, [tasks[number] for number in pending]), strict=True):
        memos[number][keys[number]] = found
    for memo, key in zip(memos, keys, strict=True):
        for trace, seen in memo[key]:
            seen.uses_reference = uses_reference
            yield trace, seen


def _observe(detectors: list[Detector], tasks: list[list[Trace]]) -> Iterator[_Found]:
    """What is seen in each task.

    A detector reads many tasks in a row, while its code and patterns are in the processor's cache.
    """
    for start in range(0, len(tasks), _TASKS_IN_A_ROW):
        group = tasks[start : start + _TASKS_IN_A_ROW]
        found: list[_Found] = [[] for _ in group]
        for each in detectors:
            for trials, pairs in zip(group, found, strict=True):
                pairs += each.observe(trials)
        yield from found


def _no_results(trace: Trace) -> dict[object, _Found]:
    return {}


def _add(new: Detector) -> None:
    for each in new.types:
        if TYPES.setdefault((each.kind, each.name), each) is not each:
            raise ValueError(f"Two types of {each.kind} are named {each.name}.")
    DETECTORS.append(new)
