"""Checking the frames that point at steps: labels, suspects and findings, whoever made them."""

from typing import Any, NamedTuple

import pandas as pd

from workbench.corpus import Corpus
from workbench.corpus.frames import rows_in
from workbench.errors import WorkbenchError
from workbench.labels.sources import LabelSource, labels_frame

Row = dict[str, Any]


class Mistake(NamedTuple):
    """A label that blames a step."""

    step: int
    critical: bool
    assisted: bool
    category: str | None


def rows_by_run(corpus: Corpus, frame: object, what: str, *columns: str) -> dict[str, list[Row]]:
    """The rows that point at a step of this corpus, by run. Null cells are left out of a row."""
    if not isinstance(frame, pd.DataFrame):
        raise WorkbenchError(f"Give the {what} as a DataFrame, not {type(frame).__name__}.")
    if frame.empty:
        return {}
    needed = ["run_id", "step", *columns]
    if missing := [name for name in needed if name not in frame.columns]:
        raise WorkbenchError(f"The {what} have no column {missing[0]!r}. They need {', '.join(needed)}.")
    lengths = dict(zip(corpus.runs["run_id"].tolist(), corpus.runs["n_steps"].tolist(), strict=True))
    found: dict[str, list[Row]] = {}
    for cells in rows_in(frame):
        row = {name: cell for name, cell in cells.items() if cell is not None}
        run_id = str(row.get("run_id"))
        if run_id in lengths:
            if "step" in row:
                row["step"] = _step(row["step"], run_id, lengths[run_id], what)
            found.setdefault(run_id, []).append(row)
    return found


def labelled_mistakes(corpus: Corpus, labels: LabelSource) -> dict[str, list[Mistake]]:
    """The critical and error labels of each run that has a critical one. Adjudication overrules the rest.

    A model's labels count only if there are no others, or a judge would be scored on its own verdicts.
    """
    frame = labels_frame(corpus, labels)
    by_model = frame["origin"].isin(["model"])
    frame = frame if by_model.all() else frame[~by_model]
    found = {}
    for run_id, rows in rows_by_run(corpus, frame, "labels", "kind").items():
        ruled = [row for row in rows if row.get("mode") == "adjudicated"]
        settled = any(row["kind"] in ("critical", "clean", "unsure") for row in ruled)
        mistakes = [
            Mistake(row["step"], kind == "critical", row.get("mode") == "assisted", row.get("category"))
            for row in (ruled if settled else rows)
            if (kind := row["kind"]) in ("critical", "error") and "step" in row
        ]
        if any(mistake.critical for mistake in mistakes):
            found[run_id] = mistakes
    return found


def ranked_suspects(corpus: Corpus, suspects: object) -> dict[str, list[Row]]:
    """Each run's suspects, best first: by ``rank``, else by falling ``score``, else as they are listed."""

    def place(row: Row) -> tuple[float, float]:
        try:
            return float(row.get("rank", "inf")), -float(row.get("score", "-inf"))
        except (TypeError, ValueError):
            raise WorkbenchError(
                f"A suspect of {row['run_id']} has a rank or score that is no number."
            ) from None

    return {
        run_id: sorted((row for row in rows if "step" in row), key=place)
        for run_id, rows in rows_by_run(corpus, suspects, "suspects").items()
    }


def _step(cell: Any, run_id: str, length: int, what: str) -> int:
    try:
        number = float(cell)
    except (TypeError, ValueError):
        number = -1.0
    if not (number.is_integer() and 0 <= number < length):
        has = f"steps 0 to {length - 1}" if length else "no steps"
        raise WorkbenchError(
            f"The {what} name step {cell!r} of {run_id}, which has {has}. "
            "Check that they were made for these logs, and that steps count from 0."
        )
    return int(number)
