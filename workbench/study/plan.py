"""The study file: who labels which runs, in which order, with which categories."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from workbench.arguments import require_choice, require_share, require_whole
from workbench.documents import document_bytes, fields_of, read_document
from workbench.errors import WorkbenchError
from workbench.files import write_whole
from workbench.labels import Taxonomy, load_taxonomy
from workbench.labels.events import annotator_name
from workbench.labels.taxonomy import BUILT_IN, taxonomy_content, taxonomy_from
from workbench.study.queues import ORDERS

FILE_NAME = "study.yaml"
NO_TAXONOMY = Taxonomy("team", ())
SETTINGS = ("annotators", "order", "size", "overlap", "raters", "mode", "seed")

Assignment = dict[str, tuple[str, ...]]
"""Run ids in the order of the queue, each with its annotators. None listed means anyone."""


@dataclass
class Plan:
    """The content of a study file. Without ``runs``, the assignment follows from the settings."""

    taxonomy: Taxonomy
    annotators: tuple[str, ...] = ()
    order: str = "priority"
    size: int | None = None
    overlap: float = 0.2
    raters: int | None = None
    mode: str | None = None
    seed: int = 0
    runs: Assignment | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        require_choice("order", self.order, list(ORDERS))
        require_choice("mode", self.mode, ("blind", "assisted", None))
        if twice := [name for name in self.annotators if self.annotators.count(name) > 1]:
            raise WorkbenchError(f"The annotator {twice[0]!r} is listed twice. List each once.")
        self.overlap, self.seed = require_share("overlap", self.overlap), require_whole("seed", self.seed, 0)
        self.size = None if self.size is None else require_whole("size", self.size, 1)
        self.raters = None if self.raters is None else require_whole("raters", self.raters, 2)
        if (self.raters or 0) > len(self.annotators):
            raise WorkbenchError(f"raters is {self.raters}, more than there are annotators. Lower it.")
        for run_id, names in (self.runs or {}).items():
            if strangers := [name for name in names if name not in self.annotators]:
                raise WorkbenchError(f"Run {run_id} goes to {strangers[0]!r}. Add them to 'annotators'.")


def assigned(plan: Plan, run_ids: Sequence[str]) -> Assignment:
    """Deal runs out in turn. The overlapping ones are evenly spaced, so a half-done study has its share."""
    run_ids, people = run_ids[: plan.size], plan.annotators
    if not people:
        return dict.fromkeys(run_ids, ())
    n = len(run_ids)
    shared = math.ceil(round(plan.overlap * n, 9))
    assignment, dealt = {}, 0
    for place, run_id in enumerate(run_ids):
        count = (plan.raters or len(people)) if place * shared % n < shared else 1
        assignment[run_id] = tuple(people[i] for i in sorted((dealt + k) % len(people) for k in range(count)))
        dealt += count
    return assignment


def annotator_names(names: object) -> tuple[str, ...]:
    """From a list, or from names separated by commas."""
    if isinstance(names, str):
        names = [name for name in re.split("[,;]", names) if name.strip()]
    if not isinstance(names, list | tuple):
        raise WorkbenchError(f"Annotators are a list of names, such as ['ana', 'ben'], not {names!r}.")
    return tuple(map(annotator_name, names))


def read_plan(path: Path) -> Plan:
    fields = fields_of(read_document(path), (*SETTINGS, "taxonomy", "runs"), path)
    taxonomy = _taxonomy(fields.pop("taxonomy", "agentrx"), path)
    try:
        for key, value in fields.items():
            fields[key] = _PARSERS.get(key, _whole)(value)
        if "annotators" not in fields:
            fields["annotators"] = tuple(
                {n: None for names in fields.get("runs", {}).values() for n in names}
            )
        return Plan(taxonomy, **fields)
    except ValueError:
        raise WorkbenchError(f"{path}: {key} cannot be {value!r}. It must be a number.") from None
    except WorkbenchError as error:
        raise WorkbenchError(f"{path}: {error}") from None


def write_plan(path: Path, plan: Plan) -> None:
    write_whole(path, plan_bytes(plan))


def plan_bytes(plan: Plan) -> bytes:
    content = {key: value for key in SETTINGS if (value := getattr(plan, key)) is not None}
    content["annotators"] = list(plan.annotators)
    # The categories are written out, so that the folder needs no other file and no particular release.
    content["taxonomy"] = taxonomy_content(plan.taxonomy) if plan.taxonomy.categories else "none"
    if plan.runs is not None:
        content["runs"] = {run_id: list(names) for run_id, names in plan.runs.items()}
    return document_bytes(content)


def _taxonomy(value: Any, path: Path) -> Taxonomy:
    if not isinstance(value, str):
        return taxonomy_from(value, f"the taxonomy in {path}", name=NO_TAXONOMY.name)
    if value.strip().lower() == "none":
        return NO_TAXONOMY
    stands_alone = value.strip().lower() in BUILT_IN or value.startswith("~")
    return load_taxonomy(value.strip() if stands_alone else path.parent / value)


def _whole(value: Any) -> int:
    return int(str(value))


def _share(value: Any) -> float:
    text = str(value).strip().replace(",", ".")
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def _word(value: Any) -> str:
    return str(value).strip().lower()


def _runs(value: Any) -> Assignment:
    if not isinstance(value, dict):
        raise WorkbenchError("Under 'runs', write each run id with its annotators, as in: run-1: [ana, ben]")
    return {run_id: tuple(dict.fromkeys(annotator_names(names))) for run_id, names in value.items()}


_PARSERS: dict[str, Any] = {
    "annotators": annotator_names,
    "order": _word,
    "mode": _word,
    "overlap": _share,
    "runs": _runs,
}
