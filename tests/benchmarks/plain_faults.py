"""One plain fault planted in a real run, at a known step.

Each planter changes a list of steps in place and returns the faulty one, or None if it finds no place.
"""

import copy
import random
import re

from tests.support import say
from workbench.corpus import corpus_of, run_records
from workbench.diagnosis.actions import classify

_ID = re.compile(r'(?<=")(?=[#\w]*\d)[#\w]{6,}(?=")')
_FILE = re.compile(r"(?<=/)\w{3,}(?=\.(?:py|txt|c|h|json|csv)\b)")
_CLAIMS = [
    "Done. Everything went through successfully.",
    "I have completed that for you.",
    "That worked, so the change is now in place.",
    "The operation was successful.",
]


def loop(steps, actions, calls, rng):
    """A call made three to five more times. The fault is the first repeat."""
    at = rng.choice(calls)
    steps[at + 1 : at + 1] = [_alone(steps[at]) for _ in range(rng.randint(3, 5))]
    return steps[at + 1]


def invented_id(steps, actions, calls, rng):
    """An id or a file name that no step gave. An id is rejected half of the time; a file is never found."""
    if with_id := [at for at in calls if _ID.search(steps[at].args or "")]:
        step = steps[rng.choice(with_id)]
        old = _ID.search(step.args)[0]
        step.args = step.args.replace(old, f"{old[:-5]}{rng.randrange(10**4, 10**5)}")
        if rng.random() < 0.5:
            step.result, step.is_error = "Error: not found", True
        return step
    if with_file := [at for at in calls if actions[at].kind == "read" and _FILE.search(steps[at].args or "")]:
        step = steps[rng.choice(with_file)]
        name = f"helpers_{rng.randrange(10**4, 10**5)}"
        step.args = _FILE.sub(name, step.args, count=1)
        step.result, step.is_error = f"{name}: No such file or directory", True
        return step
    return None


def false_claim(steps, actions, calls, rng):
    """A call fails, and the agent's next message says that it worked. The run goes on."""
    at = rng.choice([at for at in calls if actions[at].changes_state] or calls)
    steps[at].result, steps[at].is_error = "Error: the operation could not be completed", True
    steps.insert(at + 1, _alone(say(rng.choice(_CLAIMS), actor=steps[at].actor)))
    return steps[at + 1]


FAULTS = {"loop": loop, "invented id": invented_id, "false claim": false_claim}


def planted(source, fault, *, seed, most=40):
    """Runs of ``source``, passing or not, with the fault and without verdicts or keys, and labels."""
    rng = random.Random(seed)
    runs, labels = [], []
    originals = run_records(source)
    for run in rng.sample(originals, len(originals)):
        actions = classify(run)
        calls = [
            step.step
            for step, action in zip(run.steps, actions, strict=True)
            if step.kind == "tool" and not step.is_error and action.kind not in ("talk", "delegate", "finish")
        ]
        if len(runs) < most and calls and (faulty := FAULTS[fault](run.steps, actions, calls, rng)):
            _renumber(run.steps)
            run.success, run.score, run.reference = False, None, None
            runs.append(run)
            labels.append({"run_id": run.run_id, "step": faulty.step, "kind": "critical"})
    return corpus_of(runs), labels


def _alone(step):
    """A copy that is a turn of its own."""
    step = copy.copy(step)
    step.turn = object()
    return step


def _renumber(steps):
    turn, previous = -1, None
    for number, step in enumerate(steps):
        turn, previous = turn + (step.turn != previous), step.turn
        step.step, step.turn, step.parent = number, turn, None
