"""The atlas as a report holds it: redacted, and with the points of as many runs as fit."""

from typing import cast

import numpy as np
import pandas as pd

from workbench.diagnosis.explanation import Explanation
from workbench.meaning.atlas import Method, StepAtlas, atlas_of
from workbench.patterns import Patterns
from workbench.redaction.redaction import Redaction
from workbench.views.atlas_pages import EXTENT, colour_choices, colour_column, colouring
from workbench.views.rows import Row

_COLOURS = ("success", "group", "model", "cause", "pattern")
_BYTES_PER_RUN, _BYTES_PER_POINT = 160, 20


class EmbeddedAtlas:
    """Runs go by their row of ``corpus.runs``, which redaction keeps."""

    def __init__(self, why: Explanation, patterns: Patterns, redaction: Redaction, method: Method) -> None:
        corpus = why.corpus
        runs = corpus.runs
        self._colours = {name: title for name, title in colour_choices(runs).items() if name in _COLOURS}
        # Redacted before the legend cuts them short.
        columns = redaction.frame(
            pd.DataFrame({name: colour_column(name, why, patterns) for name in self._colours})
        )
        self._units, self._points, self._shades = {}, {}, {}
        of_steps = cast(StepAtlas, atlas_of(corpus, "step"))
        names = {"step": of_steps.named(redaction.text)}
        names["run"] = of_steps.of_runs.named_after(names["step"])
        for atlas in (of_steps, of_steps.of_runs):
            used, colourings = atlas.wait_for(method), {}
            for name in self._colours:
                colourings[name], self._shades[name] = colouring(atlas, runs, columns[name])
            self._units[atlas.unit] = {"method": used, "names": names[atlas.unit], "colourings": colourings}
            steps, places = atlas.points["step"].fillna(0).to_numpy(int), atlas.places[used] * EXTENT
            points = np.column_stack([steps, places.round(), atlas.topics]).astype(int)
            sizes = np.bincount(atlas.runs, minlength=len(runs))
            by_run = points[np.argsort(atlas.runs, kind="stable")]
            self._points[atlas.unit] = np.split(by_run, np.cumsum(sizes))[:-1]

    def screen(self, room: int) -> tuple[Row, list[int]]:
        """``EmbeddedAtlas`` of widgets/report-atlas.js, and random runs that take about ``room`` bytes."""
        sizes = _BYTES_PER_RUN + _BYTES_PER_POINT * np.array(list(map(len, self._points["step"])), int)
        order = np.random.default_rng(0).permutation(np.flatnonzero(list(map(len, self._points["run"]))))
        drawn = order[np.cumsum(sizes[order]) <= room].tolist()
        caveat = f"from {len(drawn):,} of the {len(sizes):,} runs" if len(drawn) < len(sizes) else ""
        return {"units": self._units, "colours": self._colours, "caveat": caveat}, drawn

    def of_run(self, row: int) -> Row:
        """``points`` and ``shades`` of ``Placed`` in widgets/report-source.js."""
        return {
            "points": {unit: points[row].tolist() for unit, points in self._points.items()},
            "shades": [int(shades[row]) for shades in self._shades.values()],
        }
