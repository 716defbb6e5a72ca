"""Answers to what the Atlas tab asks for."""

import threading
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.comparison.regions import over_representation
from workbench.corpus import Corpus
from workbench.diagnosis.explanation import Explanation
from workbench.meaning.atlas import Atlas, Method, StepAtlas, Unit, atlas_of
from workbench.meaning.vectors import step_vectors
from workbench.patterns import Patterns
from workbench.patterns.umap_job import UmapJob
from workbench.views import captions, palette
from workbench.views.colour_classes import colour_classes
from workbench.views.filters import filterable
from workbench.views.requests import Pages, request
from workbench.views.rows import Row
from workbench.views.run_queue import RunQueue
from workbench.views.run_selection import RunSelection

EXTENT = 2**16 - 1
_LONGEST_TEXT = 320
# Passing runs are the background, and pale blue is told from red by more eyes than green is.
_PASSED = "#86a9dc"
_EXCESS = ["value", "share", "share_others", "difference", "low", "high", "tasks", "paired"]


def colour_choices(runs: pd.DataFrame) -> dict[str, str]:
    """The title of all that the atlas can be coloured by. The first is the default."""
    varying = [str(name) for name, column in filterable(runs).items() if column.nunique() > 1]
    first = [name for name in ("success", "group", "model") if name in varying] or ["success"]
    causes = ["cause"] * bool(runs["success"].isin([False]).any())
    names = [*first, *causes, "pattern", *(name for name in varying if name != "run_id")]
    return {name: "verdict" if name == "success" else name for name in names}


def colour_column(name: str, why: Explanation, patterns: Patterns) -> pd.Series:
    """A column of ``corpus.runs``, or else each run's "cause" or "pattern" in words."""
    runs = why.corpus.runs
    if name in runs:
        return runs[name]
    members, table = (why.runs, why.causes) if name == "cause" else (patterns.members, patterns.table)
    named = members[["run_id", name]].merge(table[[name, "name"]].drop_duplicates(name))
    return runs[["run_id"]].merge(named, how="left")["name"].rename(name)


def colouring(atlas: Atlas, runs: pd.DataFrame, column: pd.Series) -> tuple[Row, NDArray[np.uint8]]:
    """The legend and regions of ``AtlasData`` in widgets/atlas.js, and each run's place in the legend.

    The regions have no names yet.
    """
    classes, colours = colour_classes(column)
    if column.name == "success":
        colours["passed"] = _PASSED
    words = pd.Series(classes, name=column.name, dtype=object)
    legend = [name for name in colours if name in set(classes)]
    values = words.where(column.notna().to_numpy())
    tested = over_representation(atlas, runs, values)
    # The runs of no listed value are a control, not a finding.
    found = tested[tested["over_represented"] & tested["value"].map(colours).ne(palette.GREY)]
    counts = atlas.counts(len(runs))
    regions = [
        {"topic": topic, "points": int(points), "runs": int(reaching), "excess": []}
        for topic, (points, reaching) in enumerate(
            zip(counts.sum(axis=0), counts.sign().sum(axis=0), strict=True)
        )
    ]
    for topic, excess in zip(found["topic"].tolist(), found[_EXCESS].to_dict("records"), strict=True):
        regions[topic]["excess"].append(excess)
    renamed = {"unknown": "none"} if column.name in ("cause", "pattern") else {}
    shown = {
        "legend": [{"name": renamed.get(name, name), "colour": colours[name]} for name in legend],
        "regions": regions,
        "note": _note(str(column.name), tested, found),
    }
    return shown, pd.Index(legend).get_indexer(words).astype(np.uint8)


def _note(name: str, tested: pd.DataFrame, found: pd.DataFrame) -> str:
    who = "failed runs" if name == "success" else f"the runs of one {name}"
    if tested.empty:
        return f"Finding where {who} gather takes other runs to compare them with."
    if found.empty:
        return f"In none are {who} over-represented beyond chance."
    control = (
        "on the same task" if found["paired"].all() else "on other tasks, so the subject may be the reason"
    )
    return f"In bold, where {who} go more often than others do {control}."


class AtlasPages(Pages):
    """The atlas of a live explorer. UMAP starts once it is wanted, so that it delays nothing else.

    Parameters
    ----------
    column : callable
        Gives ``colour_column`` for a name, with the labels so far.
    changed : callable
        Called from another thread when UMAP has ended.
    """

    def __init__(
        self,
        corpus: Corpus,
        queue: RunQueue,
        selection: RunSelection,
        column: Callable[[str], pd.Series],
        changed: Callable[[], None],
    ) -> None:
        self.colour: str | None = None
        self.unit: Unit = "step"
        self.jobs: dict[Unit, UmapJob] = {}
        self._corpus, self._queue, self._selection = corpus, queue, selection
        self._column, self._changed = column, changed
        # Held here, because a brush refers to the very layout that was drawn.
        self._atlas_of = cache(partial(atlas_of, corpus))
        self._ended: set[Unit] = set()
        self._drawing = threading.Lock()
        selection.kinds |= {"brush": self._inside, "region": self._in_region}

    def frame(self) -> pd.DataFrame:
        atlas = self._atlas_of(self.unit)
        return atlas.frame(_best_method(atlas))

    def close(self) -> None:
        for job in self.jobs.values():
            job.cancel()

    @request()
    def atlas(self, unit: Unit | None = None, colour: str | None = None) -> Row:
        """``AtlasData`` of widgets/atlas.js. A choice that is given holds from then on."""
        with self._drawing:
            self.unit, self.colour = unit or self.unit, colour or self.colour
            atlas, runs = self._atlas_of(self.unit), self._corpus.runs
            choices = colour_choices(runs)
            colour = self.colour or next(iter(choices))
            shown, shades = colouring(atlas, runs, self._column(colour))
            for region, name in zip(shown["regions"], atlas.names, strict=True):
                region["name"] = name
            caveat, method, order = self._start_umap(atlas), _best_method(atlas), _drawing_order(atlas)
            covered = len(step_vectors(self._corpus).runs)
            sampled = f"from {covered:,} of the {len(runs):,} runs" if covered < len(runs) else ""
            x, y = (atlas.places[method][order] * EXTENT).round().astype(np.uint16).T
            return shown | {
                "unit": atlas.unit,
                "method": method,
                "caveat": " · ".join(filter(None, [sampled, caveat])),
                "colour": colour,
                "colours": {colour: colour} | choices if colour not in choices else choices,
                "x": x,
                "y": y,
                "topic": atlas.topics[order].astype(np.uint8),
                "shade": shades[atlas.runs[order]],
            }

    @request()
    def atlas_selection(self, unit: Unit) -> Row:
        """A flag a point: its run is listed and, if the filters chose steps, it is one of those."""
        atlas, steps = self._atlas_of(unit), self._selection.steps()
        if steps is None and len(self._queue.run_ids) == len(self._corpus):
            return {"selected": None}
        run_ids = pd.Index(self._corpus.runs["run_id"])
        if steps is None or unit == "run":
            selected = run_ids.isin(self._queue.run_ids)[atlas.runs]
        else:
            chosen = run_ids.get_indexer(steps["run_id"]) << 32 | steps["step"].to_numpy(np.int64)
            selected = np.isin(atlas.runs << 32 | atlas.points["step"].to_numpy(np.int64), chosen)
        return {"selected": selected[_drawing_order(atlas)].astype(np.uint8)}

    @request()
    def atlas_points(self, unit: Unit, points: list[int]) -> list[Row]:
        """``PointData`` of widgets/atlas.js."""
        atlas = self._atlas_of(unit)
        rows = _drawing_order(atlas)[points]
        runs = self._corpus.runs.iloc[atlas.runs[rows]]
        texts = atlas.texts(rows) if isinstance(atlas, StepAtlas) else runs["task"].fillna("").tolist()
        return [
            {
                **point,
                "opens_at": self._queue.opening_step(point["run_id"]) if unit == "run" else point["step"],
                "title": title,
                "model": run["group"] or run["model"] or "",
                "verdict": captions.VERDICTS[run["success"]],
                "text": text[:_LONGEST_TEXT],
            }
            for point, run, title, text in zip(
                atlas.points.iloc[rows].to_dict("records"),
                runs[["success", "group", "model"]].to_dict("records"),
                captions.titles_of(runs, self._corpus),
                texts,
                strict=True,
            )
        ]

    def _start_umap(self, atlas: Atlas) -> str:
        """Start it unless that has been done, and say how it stands."""

        def ended() -> None:
            self._ended.add(atlas.unit)
            self._changed()

        if "umap" in atlas.places:
            return ""
        if atlas.unit not in self.jobs:
            self.jobs[atlas.unit] = atlas.start_umap(ended)
        return (
            (self.jobs[atlas.unit].error or "") if atlas.unit in self._ended else "PCA, until UMAP is ready"
        )

    def _inside(self, area: Row) -> pd.DataFrame:
        """A brush names its method, so that it keeps its steps when UMAP moves the points."""
        atlas = self._atlas_of(area["unit"])
        places, (low, high) = atlas.places[area["method"]], np.transpose([area["x"], area["y"]])
        return atlas.points[((low <= places) & (places <= high)).all(axis=1)]

    def _in_region(self, region: Row) -> pd.DataFrame:
        atlas = self._atlas_of(region["unit"])
        return atlas.points[atlas.topics == region["topic"]]


def _best_method(atlas: Atlas) -> Method:
    return "umap" if "umap" in atlas.places else "pca"


def _drawing_order(atlas: Atlas) -> NDArray[np.intp]:
    return np.random.default_rng(0).permutation(len(atlas.runs))
