"""Checking the frames that point at steps: labels, suspects and findings, whoever made them."""

from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd
import pyarrow as pa

from workbench.arguments import BehaviorsLike, RulesLike
from workbench.corpus import Corpus
from workbench.corpus.cells import cell_flag, cell_number, cell_text
from workbench.corpus.frames import frame_of, rows_in
from workbench.corpus.schema import TEXT
from workbench.detectors.observation import FINDINGS, TYPES, Family, ObservationType
from workbench.errors import WorkbenchError
from workbench.labels.sources import LabelSource, labels_frame
from workbench.localizer.ranking import SUSPECTS

if TYPE_CHECKING:
    from workbench.detectors.policy import Rules
    from workbench.meaning.behavior import Behavior

Row = dict[str, Any]
_USUAL_SEVERITY = 0.5


class Mistake(NamedTuple):
    """A label that blames a step."""

    step: int
    critical: bool
    assisted: bool
    category: str | None
    note: str | None = None
    by_model: bool = False
    taxonomy: str | None = None


def read_rules(rules: RulesLike | None) -> "Rules | None":
    if rules is None:
        return None
    from workbench.detectors.policy import Rules  # pydantic is slow to import.

    return rules if isinstance(rules, Rules) else Rules(rules)


def read_behaviors(behaviors: BehaviorsLike | None) -> "list[Behavior]":
    if behaviors is None or (isinstance(behaviors, list) and not behaviors):
        return []
    from workbench.meaning.behavior import read_behaviors  # SciPy is slow to import.

    return read_behaviors(behaviors)


def complete_findings(
    corpus: Corpus, given: pd.DataFrame, detect: Callable[[], pd.DataFrame], use_reference: bool
) -> pd.DataFrame:
    """A caller's findings with every column, in the order of ``detect``. Three columns are enough.

    A column that is left out comes from the same finding of ``detect``, and else from the check's type.
    """
    by_run = rows_by_run(corpus, given, "findings", "check")
    detected: dict[tuple[Any, ...], list[Row]] = defaultdict(list)
    if by_run and (lacking := [name for name in FINDINGS.names if name not in given]):
        for row in rows_in((found := detect())[found["run_id"].isin(list(by_run))]):
            detected[row["run_id"], row["step"], row["check"]].append({name: row[name] for name in lacking})
    rows = []
    for run_id in filter(by_run.__contains__, corpus.runs["run_id"].tolist()):
        own = []
        for row in by_run[run_id]:
            same = detected.get((run_id, row.get("step"), row.get("check")))
            own.append(_finding(run_id, (same.pop(0) if same else {}) | row))
        rows += sorted(own, key=lambda row: (row.get("step", -1), -row["severity"], row["check"]))
    return _with_own_columns([row for row in rows if use_reference or not row["uses_reference"]], FINDINGS)


def complete_suspects(corpus: Corpus, given: pd.DataFrame) -> pd.DataFrame:
    """A caller's suspects, ranked from 1, without the rows that name no step."""
    rows = [
        row | {"run_id": run_id, "rank": rank, "reason": str(row.get("reason", ""))}
        | {"score": cell_number(row.get("score")), "actor": cell_text(row.get("actor"))}
        | {"stands_out": cell_flag(row.get("stands_out")) is not False}
        for run_id, ranked in ranked_suspects(corpus, given).items()
        for rank, row in enumerate(ranked, 1)
    ]  # fmt: skip
    return _with_own_columns(rows, SUSPECTS)


def critical_steps(corpus: Corpus, labels: LabelSource) -> dict[str, list[int]]:
    mistakes = labelled_mistakes(corpus, labels)
    return {run_id: [each.step for each in marked if each.critical] for run_id, marked in mistakes.items()}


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
            Mistake(
                row["step"],
                kind == "critical",
                row.get("mode") == "assisted",
                row.get("category"),
                row.get("note"),
                row.get("origin") == "model",
                row.get("taxonomy"),
            )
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


def _finding(run_id: str, row: Row) -> Row:
    texts = {field.name: cell_text(row.get(field.name)) for field in FINDINGS if field.type == TEXT}
    try:
        if not (name := texts["check"]):
            raise WorkbenchError("It names no check.")
        severity, keyed = cell_number(row.get("severity")), cell_flag(row.get("uses_reference"))
        evidence = _evidence(row.get("evidence", ()))
        if severity is not None and not 0 <= severity <= 1:
            raise WorkbenchError(f"Its severity is {severity:g}. Give one from 0 to 1.")
    except WorkbenchError as error:
        raise WorkbenchError(f"A finding of {run_id} cannot be used. {error}") from None
    family = Family.RULES if name.startswith("rule:") else Family.CUSTOM
    known = TYPES.get(("finding", name)) or ObservationType(
        name, family, name.replace("_", " ").capitalize(), _USUAL_SEVERITY
    )
    title = texts["title"] or known.title
    return row | texts | {
        "run_id": run_id,
        "family": texts["family"] or str(known.family),
        "title": title,
        "message": texts["message"] or f"{title}.",
        "severity": known.severity if severity is None else severity,
        "evidence": evidence,
        "uses_reference": known.uses_reference or bool(keyed),
    }  # fmt: skip


def _evidence(cell: Any) -> list[int]:
    # A list comes back from a CSV file as text.
    steps = cell.strip("[]").replace(",", " ").split() if isinstance(cell, str) else cell
    try:
        return [int(step) for step in steps]
    except (TypeError, ValueError):
        raise WorkbenchError(f"Its evidence is {cell!r}. Give a list of steps.") from None


def _with_own_columns(rows: list[Row], schema: pa.Schema) -> pd.DataFrame:
    own = pd.DataFrame(
        [{name: cell for name, cell in row.items() if name not in schema.names} for row in rows]
    )
    return frame_of(rows, schema).join(own)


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
