"""Short ways to read a fixture and to look at its run."""

import json
from pathlib import Path

import workbench as wb
from workbench.corpus import run_records

FIXTURES = Path(__file__).parent / "fixtures"


def runs_in(case):
    """The runs of a fixture or of an absolute path."""
    return list(run_records(wb.load(FIXTURES / case)))


def run_in(case):
    (run,) = runs_in(case)
    return run


def problems_in(case):
    return " ".join(wb.load(FIXTURES / case).problems["message"])


def calls(run):
    """Each call's tool, arguments, result and error flag."""
    return [(s.tool, json.loads(s.args), s.result, s.is_error) for s in run.steps if s.kind == "tool"]


def texts(run, kind):
    return [step.text for step in run.steps if step.kind == kind]


def tokens(run):
    return run.input_tokens, run.output_tokens


def first_lines(case, count, folder):
    """A log as it was when it had this many lines."""
    path = folder / "young.jsonl"
    path.write_text("".join((FIXTURES / case).read_text().splitlines(keepends=True)[:count]))
    return path


def saved_lines(folder, *records, name="log.jsonl"):
    path = folder / name
    path.write_text("\n".join(map(json.dumps, records)))
    return path
