"""What each action cost, and whether it was wasted."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa

from workbench.comparison.process.paths import ActionPath, Level, paths
from workbench.corpus import Corpus
from workbench.corpus.frames import frame_of
from workbench.corpus.schema import TEXT
from workbench.trace.trace import Trace

_COSTS = pa.schema(
    {"run_id": TEXT, "step": pa.int64(), "action": TEXT, "waste": TEXT}
    | dict.fromkeys(["cost_usd", "tokens", "duration_s"], pa.float64())
)
FAILED_CALL, REPEATED_CALL = "failed call", "repeated call"


def step_costs(corpus: Corpus, *, level: Level = "tool") -> pd.DataFrame:
    """The cost of each action. A model call's usage is shared evenly among the actions of its turn.

    A turn with no action, such as a lone thought, is charged to the next action.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    level : {"class", "tool"}
        Name an action by its class (search, read, edit, ...), or by its tool or shell program.

    Returns
    -------
    DataFrame
        ``run_id``, ``step``, ``action``, ``waste``, ``cost_usd``, ``tokens`` (input and output) and
        ``duration_s``. ``waste`` is ``failed call``, ``repeated call`` (the same call gave the same
        result, with no change of state or turn of the user between) or null.
    """
    frames = [
        frame_of([row for path in batch for row in _rows(path)], _COSTS) for batch in paths(corpus, level)
    ]
    return pd.concat([frame_of([], _COSTS), *frames], ignore_index=True)


def _rows(path: ActionPath) -> Iterator[list[Any]]:
    if not path.steps:
        return
    steps = path.run.steps
    actions_in = Counter(steps[step].turn for step in path.steps)
    costs: dict[int, float] = defaultdict(float)
    tokens: dict[int, float] = defaultdict(float)
    payer = steps[path.steps[-1]].turn
    for step in reversed(steps):
        payer = step.turn if step.turn in actions_in else payer
        if step.cost_usd is not None:
            costs[payer] += step.cost_usd / actions_in[payer]
        if step.input_tokens is not None or step.output_tokens is not None:
            tokens[payer] += ((step.input_tokens or 0) + (step.output_tokens or 0)) / actions_in[payer]
    waste = dict(_wasted(Trace(path.run)))
    for number, action in zip(path.steps, path.actions, strict=True):
        step = steps[number]
        usage = costs.get(step.turn), tokens.get(step.turn), step.duration_s
        yield [path.run.run_id, number, action, waste.get(number), *usage]


def _wasted(trace: Trace) -> Iterator[tuple[int, str]]:
    known: set[object] = set()
    for call in trace.calls:
        answer = (call.actor, call.exchange, call.key, call.result)
        if call.error is not None:
            yield call.step, FAILED_CALL
        elif call.recorded and answer in known:
            yield call.step, REPEATED_CALL
        else:
            if call.changes_state:
                known.clear()
            known.add(answer)
