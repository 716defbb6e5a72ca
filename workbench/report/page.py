"""Putting a report's text, scripts and data into one page, under a size limit."""

import base64
import hashlib
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup, escape

from workbench.assets import WIDGETS
from workbench.errors import WorkbenchError
from workbench.phrasing import counted
from workbench.report.packing import TEXT_LENGTHS, KeptRun, Packer, script_json
from workbench.report.results import Results
from workbench.report.sections import Links, example_ids, sections_of
from workbench.views import bundle
from workbench.views.rows import Row

MEGABYTE = 1_000_000
_BYTES_PER_LINK = 700
# The points of the atlas get one such share of the room.
_ATLAS_SHARES = 15


def page_of(results: Results, made: Row, limit: int) -> tuple[bytes, dict[str, KeptRun]]:
    """The file, of at most ``limit`` bytes, and the runs in it. ``made`` says how the results came about."""
    packer = Packer(results)
    page = _ReportPage(results, packer.screen(0), made)
    if (least := len(page.render({}))) > limit:
        raise WorkbenchError(
            f"With no runs in it this report takes {math.ceil(10 * least / MEGABYTE) / 10} MB, which is over "
            f"the limit of {limit / MEGABYTE:g} MB. Raise max_mb (--max-mb on the command line)."
        )
    page.screen = packer.screen((limit - least) // _ATLAS_SHARES)
    least = len(page.render({}))
    examples, order = example_ids(results), results.priorities["run_id"].tolist()
    labelled = set(results.corpus.labels["run_id"].tolist())
    others = sorted(order, key=lambda run_id: run_id not in labelled)
    kept = packer.pack(examples, others, limit - least - _BYTES_PER_LINK * len(results.checks))
    while len(html := page.render(kept)) > limit and kept:
        kept.popitem()
    return html, kept


def left_out(total: int, kept: Mapping[str, KeptRun]) -> list[str]:
    """What a report of ``total`` runs lacks."""
    runs = total - len(kept)
    texts = sum(run.texts_cut for run in kept.values())
    images = sum(run.images_left_out for run in kept.values())
    lacking = {
        f"the steps of {counted(runs, 'run')}": runs,
        f"the end of {counted(texts, 'long text')}": texts,
        counted(images, "image"): images,
    }
    return [words for words, count in lacking.items() if count]


class _ReportPage:
    def __init__(self, results: Results, screen: Row, made: Row) -> None:
        self._results, self.screen = results, screen
        script = re.sub(r"<(?=/script|!--)", r"\\x3C", bundle.script("report.js"), flags=re.IGNORECASE)
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            finalize=self._redacted,
        )
        environment.filters |= {"counted": counted, "percent": _percent, "cause_link": _cause_link}
        self._template = environment.get_template("page.html.jinja")
        self._context = {
            **sections_of(results, made["seed"]),
            "made": made | {"pattern_seed": results.pattern_seed},
            "longest_text": TEXT_LENGTHS[0],
            "script": Markup(script),
            "script_hash": _hash(script),
            "styles": Markup(bundle.styles() + (WIDGETS / "report.css").read_text(encoding="utf-8")),
        }

    def render(self, kept: Mapping[str, KeptRun]) -> bytes:
        order, total = self._results.priorities["run_id"], len(self._results.corpus)
        runs = ",".join(kept[run_id].json for run_id in order[order.isin(kept.keys())].tolist())
        rest = script_json({**self.screen, "left_out": total - len(kept)}).removesuffix("}")
        html = self._template.render(
            self._context,
            embedded=Markup(f'{rest},"runs":[{runs}]}}'),
            link=Links(kept).to,
            kept=len(kept),
            has_images=any(run.contents["images"] for run in kept.values()),
            left_out=left_out(total, kept),
            redacted=self._results.redaction.summary,
        )
        return html.encode(errors="replace")

    def _redacted(self, value: Any) -> Any:
        """Whatever the template prints passes through here, so that no new sentence can escape redaction."""
        return self._results.redaction.text(value) if type(value) is str else value


def _hash(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def _cause_link(key: str) -> Markup:
    return escape("#" + urlencode({"cause": key}))


def _percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"
