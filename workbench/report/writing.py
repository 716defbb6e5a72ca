"""``write_report``: checking its input, and putting the stages together."""

import math
import os
from dataclasses import dataclass, field
from datetime import date
from importlib.metadata import version
from numbers import Real
from pathlib import Path

import pandas as pd

from workbench.arguments import BehaviorsLike, RulesLike, require_whole
from workbench.comparison.sides import By
from workbench.corpus import Corpus, require_corpus
from workbench.corpus.gc_tuning import fewer_collections
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.diagnosis.explanation import Explanation, attribution_of
from workbench.diagnosis.localizing import Localizer
from workbench.errors import WorkbenchError
from workbench.files import PathLike, drafting, local_path, write_whole
from workbench.labels import LabelStore, load_taxonomy
from workbench.labels.sources import LabelSource, labels_frame
from workbench.meaning.answers import saved_behaviors
from workbench.patterns.patterns import PatternsLike
from workbench.phrasing import counted, listed
from workbench.redaction.redactor import Redactor
from workbench.report.packing import TEXT_LENGTHS
from workbench.report.page import MEGABYTE, left_out, page_of
from workbench.report.results import results_of

_EXPLORERS_LABELS = Path("labels")


@dataclass(frozen=True, repr=False)
class Report:
    """What :func:`write_report` wrote. It prints as a few sentences, and serves as a path.

    Attributes
    ----------
    path : Path
        The file.
    run_ids : list of str
        The runs whose steps are in the file.
    masked : dict
        How many different values of each kind were redacted.
    """

    path: Path
    run_ids: list[str]
    masked: dict[str, int]
    _summary: str = field(compare=False)

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return self._summary


@fewer_collections()
def write_report(
    corpus: Corpus,
    path: PathLike = "report.html",
    *,
    labels: "LabelSource | None" = None,
    findings: pd.DataFrame | None = None,
    suspects: pd.DataFrame | None = None,
    patterns: PatternsLike | None = None,
    causes: Explanation | None = None,
    localizer: Localizer | None = None,
    rules: RulesLike | None = None,
    behaviors: BehaviorsLike | None = None,
    use_reference: bool = True,
    taxonomy: PathLike = "agentrx",
    by: By | None = None,
    baseline: object = None,
    title: str | None = None,
    umap: bool = False,
    mask: bool | Redactor = True,
    max_mb: float = 15,
    seed: int = 0,
) -> Report:
    """Write the causes, the comparison, the labels and the runs as one HTML file that opens offline.

    Parameters
    ----------
    corpus : Corpus
        The runs to report on.
    path : path
        The ``.html`` file to write. One that exists is replaced.
    labels : folder, LabelStore, DataFrame or a list of those, optional
        They correct the causes, and are shown with the labels that came with the logs. By default the
        explorer's ``labels/``, if it exists.
    findings, suspects : DataFrame, optional
        Your own, in place of those of :func:`detect` and :func:`localize`.
    patterns : Patterns or path, optional
        In place of those of :func:`find_patterns`. Patterns of other runs are applied to these.
    causes : Explanation, optional
        From :meth:`Judge.explain` or :func:`explain`, to show in place of those computed here.
    localizer : Localizer, optional
        Ranks the suspects in place of the shipped one.
    rules : Rules, path, dict or list, optional
        Your policy rules.
    behaviors : Behavior, path, folder or list, optional
        Taught behaviours. By default, those that the explorer saved in the labels folder.
    use_reference : bool
        Whether the checks may read the answer key.
    taxonomy : str or path
        Gives the names of the labels' categories.
    by : str or list of str, optional
        The run column to compare by. By default groups are compared, or else models that share a task.
    baseline : object, optional
        The value of ``by`` that the others are measured against.
    title : str, optional
        The heading, in place of the corpus's name.
    umap : bool
        Draw the atlas with UMAP and not PCA. That takes a minute or two the first time on a machine.
    mask : bool or Redactor
        Redact keys, tokens, passwords and e-mail addresses. Screenshots are not changed.
    max_mb : float
        The most that the file may take, in megabytes. The figures count every run whatever the limit.
    seed : int
        For the patterns, the comparison and the intervals.

    Returns
    -------
    Report
        The path, the runs that fitted, and the counts of what was redacted.

    Examples
    --------
    >>> wb.write_report(wb.load("logs/"), "report.html")
    """
    require_corpus(corpus)
    target = _writable(path)
    if not isinstance(max_mb, Real) or not 0 < max_mb < math.inf:
        raise WorkbenchError(f"max_mb must be a number of megabytes above 0, not {max_mb!r}.")
    seed = require_whole("seed", seed, 0)
    given_labels, categories = _given_labels(corpus, labels), load_taxonomy(taxonomy)
    if behaviors is None and findings is None:
        behaviors = _saved_with(labels)
    supplied = {"findings": findings, "suspects": suspects, "patterns": patterns, "localizer": localizer}
    given = {**supplied, "rules": rules, "behaviors": behaviors, "causes": causes}
    made = {
        "title": title,
        "version": version("trajectory-workbench"),
        "day": date.today(),
        "seed": seed,
        "max_mb": max_mb,
        "use_reference": use_reference,
        "given": listed((name for name, value in given.items() if value is not None), len(given)),
    }

    diagnosis = Diagnosis(
        corpus,
        rules=rules,
        behaviors=behaviors,
        use_reference=use_reference,
        findings=findings,
        suspects=suspects,
        localizer=localizer,
    )
    results = results_of(
        diagnosis,
        mask,
        patterns,
        by,
        baseline,
        labels=given_labels,
        attribution=attribution_of(causes, corpus),
        taxonomy=categories,
        umap=umap,
        seed=seed,
    )
    redaction = results.redaction
    html, kept = page_of(results, made, int(max_mb * MEGABYTE))
    write_whole(target, html)

    lines = [
        f"Wrote {path}: {len(html) / MEGABYTE:.1f} MB, {counted(len(corpus), 'run')}.",
        redaction.summary(),
    ]
    if lacking := left_out(len(corpus), kept):
        limits = f"{max_mb:g} MB, and {TEXT_LENGTHS[0]:,} characters a text"
        lines.append(f"Left out: {listed(lacking)}. The limits are {limits}.")
    return Report(
        target, [results.original_ids[run_id] for run_id in kept], redaction.counts, "\n".join(lines)
    )


def _given_labels(corpus: Corpus, labels: "LabelSource | None") -> pd.DataFrame | None:
    """Those of these runs."""
    if labels is None and not _EXPLORERS_LABELS.is_dir():
        return None
    given = labels_frame(corpus, _EXPLORERS_LABELS if labels is None else labels)
    return given[given["run_id"].isin(corpus.runs["run_id"])]


def _saved_with(labels: "LabelSource | None") -> BehaviorsLike | None:
    folder = _EXPLORERS_LABELS if labels is None else labels
    if not isinstance(folder, LabelStore | str | os.PathLike):
        return None
    return list(saved_behaviors(folder).values()) or None


def _writable(path: object) -> Path:
    """Checked before the analysis, which can take minutes."""
    target = local_path(path)
    if target.is_dir() or target.suffix.lower() not in (".html", ".htm"):
        raise WorkbenchError(f"{target} is not the name of an HTML file. Use one such as report.html.")
    with drafting(target):
        return target
