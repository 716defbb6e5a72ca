"""Small runs of a parcel desk, each of its own task, with one fault or none."""

from tests.support import call, corpus, run, say, user


def parcel(number, fault=None, *, success="by fault"):
    code = f"PX{1000 + number}"
    look = {"parcel": code}
    middle = {
        None: [call("get_parcel", look, '{"status": "held"}')],
        "loop": [call("get_parcel", look, '{"status": "held"}') for _ in range(5)],
        "invented": [call("get_parcel", {"parcel": f"ZQ{77000 + number}"}, '{"status": "held"}')],
        "sealed": [call("get_parcel", look, f"Error: vault {number} is sealed", error=True)],
        "stale": [call("get_parcel", look, f"Served from a stale copy, {number} days old")],
        "odd tool": [call("get_parcel", look, '{"status": "held"}'), call("list_every_customer", {}, "[1]")],
        "quiet": [call("get_parcel", look, '{"status": "held"}')],
    }[fault]
    steps = [user(f"Where is parcel {code}?"), *middle, say("It is at the depot."), user("Thanks, bye.")]
    verdict = fault is None if success == "by fault" else success
    return run(f"{fault or 'fine'}-{number}", *steps, task_id=f"t{number}", success=verdict, cost_usd=0.5)


def desk(*faults, each=10, passes=30, start=0, **fields):
    kinds = [fault for fault in faults for _ in range(each)] + [None] * passes
    return corpus(*(parcel(start + number, kind, **fields) for number, kind in enumerate(kinds)))


def kinds_by_pattern(found):
    """The planted kinds in each pattern, by its name."""
    names = dict(zip(found.table["pattern"], found.table["name"], strict=True))
    kinds = {}
    for run_id, pattern in found.members[["run_id", "pattern"]].fillna("none").itertuples(index=False):
        kinds.setdefault(names.get(pattern), []).append(run_id.rpartition("-")[0])
    return {name: (*sorted(set(members)), len(members)) for name, members in kinds.items()}
