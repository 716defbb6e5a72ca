"""Choosing the runs that fit in a report, and how much of each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from workbench.errors import WorkbenchError
from workbench.report.results import Results, without_folders
from workbench.views.category_counts import category_counts
from workbench.views.filters import comparable, filterable
from workbench.views.labelling import labels_in_logs
from workbench.views.panel import json_text
from workbench.views.rows import Row
from workbench.views.run_pages import RunPages
from workbench.views.run_queue import RunQueue

# A run that is too large has each of its texts cut to the next of these lengths.
TEXT_LENGTHS = (40_000, 3_000, 600, 150)
# One long run must not crowd out the rest: until all have had a turn, it gets a twentieth of the room.
_FAIR_SHARES = 20
_MISSES_TO_GIVE_UP = 10
_RUNS_READ_AT_ONCE, _STEPS_READ_AT_ONCE = 25, 1000
# No one types a longer value into a condition.
_LONGEST_CELL = 300


def script_json(value: Any) -> str:
    """JSON that cannot end the script element that holds it."""
    return json_text(value).replace("<", "\\u003c")


def _size(text: str) -> int:
    """In bytes, with the comma after it."""
    return len(text.encode()) + 1


@dataclass(frozen=True)
class KeptRun:
    """``KeptRun`` of widgets/report-source.js as ``contents`` and as ``json``, with what it lacks."""

    contents: Row
    json: str
    size: int
    texts_cut: int
    images_left_out: int
    could_grow: bool


class Packer:
    """Records the answers that the live views would get, a run at a time."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._redact = results.redaction.text
        self._pages = RunPages(results.corpus, lambda _run_id: results.advice, cause_of=results.causes.cause)
        self._queue = RunQueue(results.corpus, results.advice)
        self._labels = labels_in_logs(results.corpus, results.taxonomy)
        self._redacted_ids = {original: redacted for redacted, original in results.original_ids.items()}
        self._positions = {run_id: position for position, run_id in enumerate(results.original_ids)}
        runs = filterable(results.corpus.runs)
        runs = runs.assign(source=runs["source"].map(without_folders, na_action="ignore"))
        columns = {str(name): comparable(column) for name, column in runs.items()}
        self._kinds = {name: kind for name, (kind, _) in columns.items()}
        self._cells = {name: column.to_numpy(object, na_value=None) for name, (_, column) in columns.items()}

    def screen(self, atlas_room: int) -> Row:
        """All of ``Embedded`` in widgets/report-source.js that does not depend on which runs are kept."""
        results = self._results
        counts = category_counts(results.corpus.runs, results.critical_categories())
        answers = results.causes.answers | {"categories": counts}
        atlas, drawn = results.atlas.screen(atlas_room)
        answers["overview"] |= {"name": without_folders(results.corpus.name), "problems": []}
        return {
            "answers": answers,
            "kinds": self._kinds,
            "set_keys": results.causes.set_keys,
            "atlas": atlas,
            "drawn": list(map(self._placed, results.corpus.runs["run_id"].iloc[drawn].tolist())),
        }

    def pack(self, examples: Sequence[str], others: Iterable[str], room: int) -> dict[str, KeptRun]:
        """The runs that fit in ``room`` bytes, the most wanted first.

        The examples come first, then the passing runs that they are compared with, then the others.
        Runs are read only until the room is full.
        """
        fair_share = room // max(1, min(_FAIR_SHARES, len(self._results.corpus)))
        kept: dict[str, KeptRun] = {}

        def keep(run_id: str, share: int) -> bool:
            nonlocal room
            free = room + (kept[run_id].size if run_id in kept else 0)
            run = self._within(run_id, min(share, free))
            if run.size <= free:
                kept[run_id], room = run, free - run.size
            return run.size <= free

        for done, run_id in enumerate(self._read_ahead(examples)):
            keep(run_id, min(fair_share, room // (len(examples) - done)))
        alignments = (run.contents["answers"]["alignment"] for run in kept.values())
        compared = [alignment["other"] for alignment in alignments if alignment]
        misses = 0
        waiting = [run_id for run_id in dict.fromkeys([*compared, *others]) if run_id not in kept]
        for run_id in self._read_ahead(waiting):
            misses += not keep(run_id, fair_share)
            if misses == _MISSES_TO_GIVE_UP:
                return kept
        for run_id in [run_id for run_id, run in kept.items() if run.could_grow]:
            keep(run_id, kept[run_id].size + room)
        return kept

    def _read_ahead(self, run_ids: Sequence[str]) -> Iterator[str]:
        """The same ids, with the runs read several at a time as their turn comes."""
        steps = self._results.corpus.runs["n_steps"].to_numpy()[[self._positions[each] for each in run_ids]]
        shares = np.maximum(steps / _STEPS_READ_AT_ONCE, 1 / _RUNS_READ_AT_ONCE)
        batch_of = dict(zip(run_ids, shares.cumsum().astype(int), strict=True))
        for _, batch in groupby(run_ids, batch_of.get):
            self._pages.read_ahead(together := list(batch))
            yield from together

    def _within(self, run_id: str, share: int) -> KeptRun:
        """As much of a run as fits in ``share`` bytes, or else the least of it that is worth having."""
        contents = self._contents(run_id)
        steps = contents["steps"]
        for length in TEXT_LENGTHS:
            contents["steps"] = [{**s, "blocks": [_cut(b, length) for b in s["blocks"]]} for s in steps]
            if (size := _size(written := script_json(contents))) <= share:
                break
        opens_at = contents["row"]["opens_at"] or 0
        images = [(number, index) for number, step in enumerate(steps) for index in range(step["images"])]
        could_grow = length < TEXT_LENGTHS[0]
        for step, index in sorted(images, key=lambda image: abs(image[0] - opens_at)):
            try:
                image = {f"{step}/{index}": self._pages.image(run_id, step, index)}
            except WorkbenchError:
                continue
            if (size := size + _size(script_json(image))) > share:
                could_grow = True
                break
            contents["images"] |= image
        if contents["images"]:
            written = script_json(contents)
        texts_cut = sum(not block["whole"] for step in contents["steps"] for block in step["blocks"])
        images_left_out = len(images) - len(contents["images"])
        return KeptRun(contents, written, _size(written), texts_cut, images_left_out, could_grow)

    def _placed(self, run_id: str) -> Row:
        """``Placed`` of widgets/report-source.js."""
        sets = self._results.causes.sets_of(run_id)
        return {"run_id": run_id, "sets": sets, **self._results.atlas.of_run(self._positions[run_id])}

    def _contents(self, run_id: str) -> Row:
        answers = {name: answer(run_id) for name, answer in self._pages.answers("per run").items()}
        data, position = answers["run"], self._positions[run_id]
        cause_step = (data["cause"] or {}).get("step")
        self._queue.show([run_id], None if cause_step is None else {run_id: cause_step})
        steps = self._pages.steps(run_id, 0, len(data["outline"]["kind"]))
        for number, step in enumerate(steps):
            for index, block in enumerate(step["blocks"]):
                if not block["whole"]:
                    part = self._pages.block(run_id, number, index)
                    block |= {"text": part["text"], "whole": part["next"] is None}
            step["signature"], step["summary"] = (
                self._redact(step["signature"]),
                self._redact(step["summary"]),
            )
        # Redacted again as it is shown: without its colour codes and escapes, a text may reveal a key.
        for block in (block for part in [*steps, *data["expected"]] for block in part["blocks"]):
            block |= {key: self._redact(block[key]) for key in ("text", "gist", "failure") if key in block}
        is_compared = data["has_passing_trial"] and data["verdict"] != "passed"
        alignment = self._alignment(run_id) if is_compared else None
        return {
            **self._placed(run_id),
            "row": self._queue.row_of(self._pages.trace_of(run_id).run),
            "columns": {name: _cut_cell(cells[position]) for name, cells in self._cells.items()},
            "answers": answers | {"labels": self._labels(run_id), "alignment": alignment},
            "steps": steps,
            "images": {},
        }

    def _alignment(self, run_id: str) -> Row:
        alignment = self._results.originals.alignment(self._results.original_ids[run_id])
        return {**alignment, "other": self._redacted_ids[alignment["other"]]}


def _cut_cell(value: Any) -> Any:
    return value[:_LONGEST_CELL] if isinstance(value, str) else value


def _cut(block: Row, length: int) -> Row:
    return {**block, "text": block["text"][:length], "whole": False} if len(block["text"]) > length else block
