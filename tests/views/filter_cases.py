"""One table of what is typed in the filter box. The explorer and the report must both pass it."""

import pandas as pd

from tests.support import corpus, run, say, user
from workbench.corpus import Step


def logs():
    def one(run_id, text, **fields):
        prompt = "Follow the policy, and refund nothing." + " Be brief." * (run_id in "ab")
        return run(run_id, Step(kind="system", text=prompt), user("Hello."), say(text), **fields)

    runs = corpus(
        one("a", "No such file or directory", task_id="7", model="desk-1", success=False, cached_tokens=5),
        one("b", "A refund, and x = 1", task_id="41", model="desk-2", success=True, cached_tokens=0),
        one("c", "I can't cancel or refund", task_id="100", model="Big or small", success=False),
        one("d", "__import__('os') > 1", task_id="41"),
    )
    days = pd.to_datetime(["2025-03-01 10:00", "2025-03-02 00:00", "2025-03-09 23:30", None], utc=True)
    own = {"my team": ["red", "blue", None, "red"], "größe": [1.5, 2, 3, 4], "day": days}
    return runs.with_columns(pd.DataFrame({"run_id": list("abcd"), **own}))


# What is typed, and the runs that it selects.
SELECTS = [
    ("REFUND", "bc"),
    ("big", "c"),
    ('"the policy"', ""),
    ('"be brief"', "ab"),
    ("nowhere to be found", ""),
    ("no such file or directory", "a"),
    ("can't cancel or refund", "c"),
    ("x = 1", "b"),
    ("__import__('os') > 1", "d"),
    ('"directory" or "cancel"', "ac"),
    ("'refund' and success == false", "c"),
    ("task_id == 7 or task_id == 41", "abd"),
    ("task_id = 7 OR task_id = 41 AND success = TRUE", "ab"),
    ("task_id > 40", "bcd"),
    ('task_id > "40"', "abd"),
    ("model == 'Big or small'", "c"),
    ("model != desk-1", "bc"),
    ("model >= desk-2", "b"),
    ("success != true", "ac"),
    ("cached_tokens>0", "a"),
    ("cached_tokens != 5", "b"),
    ("cost_usd < 1", ""),
    ("`my team` == red", "ad"),
    ("größe <= 2e0", "ab"),
    ("day >= 2025-03-02", "bc"),
    ("day == 2025-03-01 10:00", "a"),
    ("day > 2025-03-10T00:00+01:00", "c"),
]
# What is typed, and how the reason for selecting nothing begins.
COMPLAINS = [
    ("n_step > 2", "There is no column n_step to filter by. There are: run_id, task_id, "),
    ("n_steps > 2 and sucess == true", "There is no column sucess to"),
    ("task_id == 7 or 41", "Cannot read “41”."),
    ("directory or cancel", "Cannot read “directory”."),
    ("(task_id == 7 or task_id == 41) and n_steps > 1", "Cannot read “(task_id == 7”."),
    ("model > 40", "model holds text, which cannot be compared with the number 40."),
    ("n_steps > many", "n_steps cannot be compared with many. Write a number."),
    ("cost_usd > nan", "cost_usd cannot be compared with nan."),
    ("success == 1", "success cannot be compared with 1. Write true or false."),
    ("day > 5", "day cannot be compared with 5. Write a date"),
    ("day > 2025-13-01", "day cannot be compared with 2025-13-01."),
]
