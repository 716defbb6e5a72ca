"""Write the simulated sample from its seed: ``python datasets/make_sample.py [FILE]``."""

import gzip
import json
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

from support_desk.episode import Episode
from support_desk.shop import Record
from support_desk.tasks import make_task
from support_desk.transcript import Model

SEED = 0
TASKS = 30
TRIALS = 4
FIRST_DAY = datetime(2026, 3, 2, 9, tzinfo=UTC)

# The chance of each fault in a run that leaves room for it. The old version is careless with ids and
# arguments; the new one mends that, but is hasty. Two faults strike both alike.
_SHARED = {"billing_ignored": 0.25, "outage": 0.06}
_CARELESS = {"invented_card": 0.6, "wrong_colour": 0.4, "malformed_address": 0.4}
_HASTY = {"unconfirmed_cancel": 0.5, "request_dropped": 0.16}
MODELS = (
    Model("desk-v1", 3.0, 55, thinks=0.55, faults=_SHARED | _CARELESS | dict.fromkeys(_HASTY, 0.01)),
    Model("desk-v2", 2.5, 90, thinks=0.35, faults=_SHARED | _HASTY | dict.fromkeys(_CARELESS, 0.04)),
)


def trajectories() -> Iterator[Record]:
    for number in range(1, TASKS + 1):
        task = make_task(number, Random(f"{SEED}/{number}"))
        for week, model in enumerate(MODELS):
            for trial in range(TRIALS):
                rng = Random(f"{SEED}/{number}/{model.name}/{trial}")
                start = FIRST_DAY + timedelta(weeks=week, days=trial, minutes=9 * number + rng.random())
                yield Episode(task, model, trial, start, rng).play()


if __name__ == "__main__":
    target = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("sample.jsonl.gz")
    lines = "".join(json.dumps(trajectory) + "\n" for trajectory in trajectories())
    target.write_bytes(gzip.compress(lines.encode(), mtime=0))
