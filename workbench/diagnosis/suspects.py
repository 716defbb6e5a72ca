"""Handing the localizer the observations of each run."""

from collections.abc import Callable, Container, Mapping, Sequence
from itertools import chain

import pyarrow as pa

from workbench.corpus import Run
from workbench.detectors.observation import NO_STEP, Observation, Observed
from workbench.detectors.registry import observations
from workbench.diagnosis.causes import explaining_findings
from workbench.localizer import serialization
from workbench.localizer.features import describe
from workbench.localizer.ranking import Ranker
from workbench.localizer.turns import Turns
from workbench.trace.trace import Trace, by_task

# A corpus remembers this many suspects per run, since patterns and views all ask for them.
KEPT_SUSPECTS = 5


def did_not_pass(run: Run) -> bool:
    return not run.success


def shipped_suspects(batch: list[Observed]) -> pa.Table:
    runs = described_runs(batch, did_not_pass, {})
    return Ranker.linear(serialization.shipped()).suspects(runs, KEPT_SUSPECTS)


def described_runs(
    batch: list[Observed], wanted: Callable[[Run], bool], suggested: Mapping[str, Sequence[int]]
) -> list[Turns]:
    """The turns of each wanted run that has steps, with their features."""
    observed = {each.trace: each for each in batch}
    tasks = by_task(observed)
    chosen = [observed[trace] for trace in chain(*tasks) if trace.steps and wanted(trace.run)]
    causes = _causes(tasks, chosen)
    by_id = {each.trace.run.run_id: each for each in chosen}
    return [describe(each, causes[run_id], suggested.get(run_id, ())) for run_id, each in by_id.items()]


def _causes(tasks: list[list[Trace]], chosen: list[Observed]) -> dict[str, list[Observation]]:
    """What could explain each chosen run, as for ``explain``, but never by the grader's output."""
    # The answer key is read only where a finding has used it, so use_reference=False holds here too.
    keyed = {each.trace.run.run_id for each in chosen if any(f.uses_reference for f in each.findings)}
    found = {
        each.trace.run.run_id: explaining_findings(each, each.trace.run.run_id in keyed) for each in chosen
    }
    by_key = observations([*map(Trace.ungraded, _trials_beside(keyed, tasks))], "causes", uses_reference=True)
    for trace, seen in (
        *observations(_trials_beside(found, tasks), "causes"),
        *(pair for pair in by_key if pair[0].run.run_id in keyed),
    ):
        if trace.run.run_id in found and seen.step != NO_STEP and seen.severity > 0:
            found[trace.run.run_id].append(seen)
    return found


def _trials_beside(run_ids: Container[str], tasks: list[list[Trace]]) -> list[Trace]:
    """Every trial of the tasks of these runs."""
    return [*chain(*(trials for trials in tasks if any(trace.run.run_id in run_ids for trace in trials)))]
