"""Where a coding run searched, read and edited, against the reference patch (after TRAJEVAL)."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from workbench.corpus import Corpus, iter_runs, require_corpus
from workbench.corpus.schema import TEXT, as_frame
from workbench.detectors.observation import Family, Observation, ObservationType, Tag
from workbench.detectors.registry import detector
from workbench.phrasing import listed
from workbench.trace.paths import file_name, is_test_file, patched_files
from workbench.trace.trace import Call, Trace

MISSED_FILE = ObservationType(
    "missed_file", Family.ANSWER_KEY, "Reference file not edited", 0.6,
    "Have the agent search for every use of the code that it changes.",
    uses_reference=True, prior=-1.0, tags=Tag.EXPLAINS,
)  # fmt: skip
EXTRA_FILE = ObservationType(
    "extra_file", Family.ANSWER_KEY, "Edit outside the reference", 0.35,
    "Ask for the smallest change that solves the task.",
    uses_reference=True,
)  # fmt: skip

_DEFINITION = re.compile(r"\b(?:def|class|func|function|fn) +(?:\([^()\n]*\) *)?(\w+)")
_HUNK_LINE = re.compile(r"^(?:@@|[ -]).*", re.MULTILINE)
_OVERLAP = pa.schema(
    {"run_id": TEXT, "stage": TEXT, "precision": pa.float64(), "recall": pa.float64()}
    | {"touched": pa.int64(), "needed": pa.int64()}
)


class Stage(NamedTuple):
    """What a run touched at one stage, and what the reference patch needed."""

    name: str
    touched: set[str]
    needed: set[str]


def patch_overlap(corpus: Corpus) -> pd.DataFrame:
    """Compare what each run touched with what its reference patch needed, after TRAJEVAL.

    Parameters
    ----------
    corpus : Corpus
        The runs.

    Returns
    -------
    DataFrame
        Three rows for each run that has a reference patch. ``stage`` is ``search`` (files opened or
        searched in), ``read`` (functions and classes shown) or ``edit`` (files edited). ``precision`` is
        null where the run ``touched`` nothing, and ``recall`` where the patch ``needed`` nothing.
    """
    rows = [
        {
            "run_id": run.run_id,
            "stage": name,
            "precision": len(touched & needed) / len(touched) if touched else None,
            "recall": len(touched & needed) / len(needed) if needed else None,
            "touched": len(touched),
            "needed": len(needed),
        }
        for run in iter_runs(require_corpus(corpus))
        for name, touched, needed in stages(Trace(run))
    ]
    return as_frame(pa.Table.from_pylist(rows, _OVERLAP))


def stages(trace: Trace) -> list[Stage]:
    """Files opened, functions shown and files edited. Empty for a run with no reference patch."""
    patch = (trace.run.reference or {}).get("patch")
    needed = set(patched_files(patch)) if isinstance(patch, str) else set()
    if not isinstance(patch, str) or not needed:
        return []
    reads = [call for call in trace.calls if call.kind in ("read", "search") and call.error is None]
    opened = {_as_in(needed, path) for call in reads for path in call.reads if "." in file_name(path)}
    shown = {name for call in reads if call.kind == "read" for name in _DEFINITION.findall(call.result)}
    functions = set(_DEFINITION.findall("\n".join(_HUNK_LINE.findall(patch))))
    return [
        Stage("search", opened, needed),
        Stage("read", shown, functions),
        Stage("edit", set(_edits(trace, needed, opened)), needed),
    ]


@detector(MISSED_FILE, EXTRA_FILE)
def against_patch(trace: Trace) -> Iterator[Observation]:
    """Files edited, against those of the reference patch."""
    found = stages(trace)
    if not found:
        return
    opened, needed = found[0].touched, found[0].needed
    edits = _edits(trace, needed, opened)
    missed = sorted(path for path in needed - edits.keys() if not is_test_file(path))
    if missed:
        how = "never opened" if opened.isdisjoint(missed) else "opened but left alone"
        step = min((call.step for call in edits.values()), default=trace.last_agent_step)
        message = f"The reference patch changes {listed(missed)}, which this run {how}."
        yield MISSED_FILE.at(step, message, detail=how, severity=0.75 if needed.isdisjoint(edits) else 0.5)
    for path, call in edits.items():
        if path not in needed and not is_test_file(path):
            message = f"This edits {path}, which the reference patch leaves alone."
            yield EXTRA_FILE.at(call.step, message, subject=call.name)


def _edits(trace: Trace, needed: set[str], opened: set[str]) -> dict[str, Call]:
    """The first edit of each of the project's files. A file never opened is taken for a scratch file."""
    edits: dict[str, Call] = {}
    for call in trace.calls:
        for path in call.writes if call.kind == "edit" and call.error is None else ():
            if (known := _as_in(needed, path)) in needed or known in opened:
                edits.setdefault(known, call)
    return edits


def _as_in(needed: set[str], path: str) -> str:
    """The patch's name for a file, which the agent may reach from any folder."""
    path = path.removeprefix("./")
    return next((n for n in sorted(needed) if f"/{path}".endswith(f"/{n}") or n.endswith(f"/{path}")), path)
