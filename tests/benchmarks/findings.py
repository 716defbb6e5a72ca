"""The tables of docs/findings.md: each check's rate on the real corpora, and what detecting costs.

Run as ``python -m tests.benchmarks.findings``, with WORKBENCH_TEST_DATA set.
"""

import json
import os
import time
from pathlib import Path

import workbench as wb
from tests.support import call, corpus, run, say, user
from workbench.diagnosis.checks import CHECKS

NAMES = ("tau-airline", "agentrx-retail", "tau2", "swe-bench-mini", "terminal-bench-harbor", "who-and-when")


def cpu_seconds(work):
    def once():
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once() for _ in range(5))


def detect_seconds(logs):
    # A filtered corpus remembers nothing of earlier calls.
    return cpu_seconds(lambda: wb.detect(logs.filter(logs.runs["run_id"])))


def long_run(rounds):
    steps = []
    for n in range(rounds):
        steps += [
            user(f"Please refund order A-{n:06}."),
            call("get_order", {"id": f"A-{n:06}"}, json.dumps({"card": f"card_{n:06}", "note": "x" * 500})),
            call(
                "refund", {"id": f"A-{n:06}", "to": f"card_9{n:05}"}, "Error: no such card", error=n % 2 == 0
            ),
            say(f"Your refund of ${n}.50 has been issued."),
        ]
    return corpus(
        run("long", *steps, reference={"actions": [{"tool": "refund", "args": {"id": "B"}}] * rounds})
    )


def large_result(lines):
    output = "".join(f"INFO 2031-01-01 order A-1001 line {n} of src/app.py\n" for n in range(lines))
    steps = call("bash", {"command": "cat app.log"}, output, error=True), call("get_order", {"id": "A-1001"})
    return corpus(run("large", *steps))


def print_row(*cells):
    print("|", " | ".join(cells), "|")


def print_rates(corpora):
    rates = {name: wb.check_rates(logs).set_index("check") for name, logs in corpora.items()}
    print_row("Check", *corpora)
    print_row(*["---"] * (len(corpora) + 1))
    verdicts = [logs.runs["success"].value_counts() for logs in corpora.values()]
    print_row("Runs", *(f"{counts.get(False, 0)} / {counts.get(True, 0)}" for counts in verdicts))
    for check in CHECKS:
        cells = [shares(table.loc[check]) if check in table.index else "" for table in rates.values()]
        if any(cells):
            print_row(f"`{check}`", *cells)


def shares(row):
    failed, passed, low, high = (
        row[["share_failed", "share_passed", "share_failed_low", "share_passed_high"]]
        .astype("Float64")
        .fillna(-1)
    )
    if passed < 0:
        return f"{failed * 100:.0f}"
    text = f"{failed * 100:.0f} / {passed * 100:.0f}"
    return f"**{text}**" if low > high else text


def print_costs(corpora, folder):
    print_row("Work", "CPU time")
    print_row("---", "---")
    for name, logs in corpora.items():
        files = [path.read_bytes() for path in (folder / name).rglob("*.json") if path.name in sources(logs)]
        parse = cpu_seconds(lambda files=files: [json.loads(content) for content in files])
        print_row(f"`detect` on {name}", f"{detect_seconds(logs) / parse:.0f} times `json.loads`")
    for what, make, size in (("10,000 steps", long_run, 2500), ("a 20 MB result", large_result, 360_000)):
        small, large = detect_seconds(make(size // 10)), detect_seconds(make(size))
        print_row(f"One run with {what}", f"{large:.1f} s, {large / small:.0f} times a tenth of it")


def sources(logs):
    return {Path(source).name for source in logs.runs["source"]} | {"trajectory.json"}


if __name__ == "__main__":
    folder = Path(os.environ["WORKBENCH_TEST_DATA"], "corpora")
    corpora = {name: wb.load(folder / name) for name in NAMES}
    print_rates(corpora)
    print()
    print_costs(corpora, folder)
