"""Going round in circles: the same call again, small variations on it, or a repeating cycle."""

from collections.abc import Iterator
from itertools import groupby

from rapidfuzz import fuzz

from workbench.detectors.observation import Family, Observation, ObservationType, Tag, Wording
from workbench.detectors.recovery import culprit
from workbench.detectors.registry import detector
from workbench.phrasing import listed
from workbench.trace.quoting import normalised
from workbench.trace.shell import NO_COMMAND, WAIT
from workbench.trace.trace import Call, Trace

RETRY_LOOP = ObservationType(
    "retry_loop", Family.LOOPS, "Same call repeated", 0.7,
    "Have the harness refuse a third identical call, and say why.",
    Wording("The same call repeated", "The same {} call repeated", "Retry loop"),
    tags=Tag.CYCLE,
)  # fmt: skip
PARAMETER_DRIFT = ObservationType(
    "parameter_drift", Family.LOOPS, "Failing call varied", 0.5,
    "Make the tool's error say which argument is wrong and what is valid.",
    Wording("A failing call retried with other arguments",
            "{} keeps failing as its arguments vary", "Trial and error"),
)  # fmt: skip
OSCILLATION = ObservationType(
    "oscillation", Family.LOOPS, "Calls go in circles", 0.65,
    "Have the harness detect the cycle and ask for a new plan.",
    tags=Tag.CYCLE,
)  # fmt: skip

_REPEATS = 3
_LONGEST_CYCLE = 5


@detector(RETRY_LOOP, OSCILLATION, PARAMETER_DRIFT)
def loops(trace: Trace) -> Iterator[Observation]:
    """One call, or a cycle of two to five, made three times running; three varied failures of one tool.

    It is reported at the first repeat. A turn of the user ends a loop, since it may ask for the call again.
    """
    stretches: dict[tuple[str | None, int, int | None], list[Call]] = {}
    work = 0
    for call in trace.calls:
        if call.name not in ("sleep", WAIT):
            # Notes are looked at apart, and are in a row only with no work between them.
            is_note = call.kind == "talk"
            work += not is_note
            stretches.setdefault((call.actor, call.exchange, work if is_note else None), []).append(call)
    for calls in stretches.values():
        if len(calls) >= _REPEATS:
            yield from _retries(trace, calls)
            real = [call for call in calls if call.name != NO_COMMAND]
            yield from _drifts(real)
            yield from _cycles(real)


def _retries(trace: Trace, calls: list[Call]) -> Iterator[Observation]:
    for _, group in groupby(calls, key=lambda call: call.key):
        same = list(group)
        if len(same) < _REPEATS:
            continue
        first, failing = same[0], all(call.error is not None for call in same)
        # Answers that keep changing mean polling or paging, which is progress.
        answers = {(call.result, str(trace.steps[call.step].images)) for call in same}
        stuck = failing or len(answers) <= (len(same) + 1) // 2
        in_vain = ", and learned nothing new" if stuck and first.recorded else ""
        outcome = ", and failed every time" if failing else in_vain
        yield RETRY_LOOP.at(
            same[1].step,
            f"{first.tool if first.name == NO_COMMAND else first.name} was called {len(same)} times in a "
            f"row with the same {'arguments' if first.command is None else 'command'}, "
            f"from step {first.step} to step {same[-1].step}{outcome}.",
            evidence=[call.step for call in same],
            subject=first.name,
            detail=normalised(first.error or "") if failing else None,
            severity=min(0.9, 0.55 + 0.05 * len(same)) if stuck else 0.3,
        )


def _drifts(calls: list[Call]) -> Iterator[Observation]:
    """Looking up five orders in a row is work. Five failures in a row with one tool are drift."""
    for name, group in groupby(calls, key=lambda c: None if c.error is None else culprit(c) or c.tool):
        tries = list(group) if name else []
        if len(tries) >= _REPEATS and len({call.key for call in tries}) > 1 and _are_variations(tries):
            yield PARAMETER_DRIFT.at(
                tries[1].step,
                f"{name} failed {len(tries)} times in a row with varying arguments, "
                f"from step {tries[0].step} to step {tries[-1].step}.",
                evidence=[call.step for call in tries],
                subject=name,
                detail=normalised(tries[-1].error or ""),
            )


def _are_variations(tries: list[Call]) -> bool:
    return tries[0].command is None or fuzz.ratio(tries[0].key[1][:500], tries[-1].key[1][:500]) >= 60


def _cycles(calls: list[Call]) -> Iterator[Observation]:
    """Whole calls must repeat, not just tool names: edit, test, edit, test is how work gets done."""
    keys = [call.key for call in calls]
    if len(set(keys)) > len(keys) - 2 * (_REPEATS - 1):
        return
    reported: set[int] = set()
    for period in range(2, _LONGEST_CYCLE + 1):
        repeats = [earlier == later for earlier, later in zip(keys, keys[period:], strict=False)]
        start = 0
        for repeating, group in groupby(repeats):
            length = len(list(group))
            cycle = calls[start : start + length + period] if repeating else []
            varied = len(set(keys[start : start + period])) > 1
            if len(cycle) >= period * _REPEATS and varied and start not in reported:
                reported.add(start)
                names = listed((call.name for call in cycle[:period]), _LONGEST_CYCLE)
                yield OSCILLATION.at(
                    cycle[period].step,
                    f"The same {period} calls ({names}) were made {len(cycle) // period} times over, "
                    f"from step {cycle[0].step} to step {cycle[-1].step}.",
                    evidence=[call.step for call in cycle],
                    subject=cycle[0].name,
                )
            start += length
