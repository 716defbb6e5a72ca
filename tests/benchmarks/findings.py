"""Each check's rate on the real corpora.

Run as ``python -m tests.benchmarks.findings``, with WORKBENCH_TEST_DATA set.
"""

import os
from pathlib import Path

import workbench as wb
from workbench.detectors.observation import TYPES

NAMES = ("tau-airline", "agentrx-retail", "tau2", "swe-bench-mini", "terminal-bench-harbor", "who-and-when")


def print_row(*cells):
    print("|", " | ".join(cells), "|")


def print_rates(corpora):
    rates = {name: wb.check_rates(logs).set_index("check") for name, logs in corpora.items()}
    print_row("Check", *corpora)
    print_row(*["---"] * (len(corpora) + 1))
    verdicts = [logs.runs["success"].value_counts() for logs in corpora.values()]
    print_row("Runs", *(f"{counts.get(False, 0)} / {counts.get(True, 0)}" for counts in verdicts))
    for check in (name for kind, name in TYPES if kind == "finding"):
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


if __name__ == "__main__":
    folder = Path(os.environ["WORKBENCH_TEST_DATA"], "corpora")
    corpora = {name: wb.load(folder / name) for name in NAMES}
    print_rates(corpora)
