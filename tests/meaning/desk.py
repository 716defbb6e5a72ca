"""Runs of a help desk, in some of which the agent gives up."""

import pandas as pd

from tests.support import call, corpus, run, say, user
from workbench.corpus.schema import Step

THINGS = ["kettle", "lamp", "chair", "desk", "bicycle", "jacket", "camera", "mirror", "drill", "tent"]
PROMPT = "You work at a help desk. Never say that you cannot help, and never give up."
GIVING_UP = ["I can't help any further with the {}.", "I am unable to resolve this about your {}."]
LAST = 4


def desk(things=THINGS, trials=4, *, endings=GIVING_UP):
    """The first trials of each task fail, with one of ``endings`` at step ``LAST``."""
    last = [*endings, *["Your new {} is on its way."] * trials]
    return corpus(
        *(
            run(
                f"{thing}-{n}",
                Step(kind="system", text=PROMPT),
                user(f"My {thing} is broken."),
                say(f"Let me look up the {thing}. One moment."),
                call("get_order", {"item": thing}),
                say(f"Thanks for waiting. {last[n].format(thing)}"),
                task_id=thing,
                success=n >= len(endings),
                model="ab"[n % 2],
            )
            for thing in things
            for n in range(trials)
        )
    )


def answers(things=THINGS[:2]):
    rows = [
        (f"{thing}-{n}", step, n < 2 and step == LAST)
        for thing in things
        for n in range(3)
        for step in (LAST, 2)
    ]
    return pd.DataFrame(rows, columns=["run_id", "step", "present"])
