"""One run as a widget of its own."""

from functools import lru_cache
from typing import Any

import pandas as pd

from workbench.corpus import Corpus, require_corpus, run_record
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.errors import WorkbenchError
from workbench.trace.nearest_trials import PassingTrials
from workbench.views import captions
from workbench.views.advice import Advice, trials_of
from workbench.views.labelling import labels_in_logs
from workbench.views.panel import Panel, Position
from workbench.views.run_pages import RunPages


class _RunWidget(Panel, Position):
    def __init__(self, tab: str, corpus: Corpus, run_id: str, against: str | None, **results: Any) -> None:
        self._corpus = require_corpus(corpus)
        advise = lru_cache(maxsize=4)(lambda shown: Advice(Diagnosis(trials_of(corpus, shown), **results)))
        cursor = {"run_id": run_id, "step": advise(run_id).top_suspect(run_id)}
        self._pages = RunPages(corpus, advise, against=against)
        answers = {**self._pages.answers(), "labels": labels_in_logs(corpus)}
        super().__init__(tab, answers, _cursor=cursor)
        self._track(self, lambda shown: advise(shown).top_suspect(shown))

    @property
    def steps(self) -> pd.DataFrame:
        """The steps of the run that is shown."""
        return self._corpus.steps_of(str(self.run_id))

    def __repr__(self) -> str:
        if getattr(self, "run_id", None) is None:
            return type(self).__name__
        run = self._pages.trace_of(str(self.run_id)).run
        facts = " · ".join(
            [captions.title_of(run, self._corpus), captions.verdict_of(run), *captions.facts_of(run)]
        )
        return f"{type(self).__name__}: {facts}\n{captions.task_of(run, self._corpus)[:300]}"


class Timeline(_RunWidget):
    """One run as a strip and a card per step, opened at its top suspect.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    run_id : str
        The one to show.
    findings, suspects : DataFrame, optional
        Results to show in place of those of ``wb.detect`` and ``wb.localize``.

    Attributes
    ----------
    run_id, step
        What is shown. Both can be set, observed and linked.

    Examples
    --------
    >>> wb.Timeline(corpus, corpus.runs["run_id"][0])
    """

    def __init__(
        self,
        corpus: Corpus,
        run_id: str,
        *,
        findings: pd.DataFrame | None = None,
        suspects: pd.DataFrame | None = None,
    ) -> None:
        super().__init__("timeline", corpus, run_id, None, findings=findings, suspects=suspects)


class TraceTree(_RunWidget):
    """One run as a collapsible tree.

    Spans and sub-agents nest by ``parent``. A flat run nests by state: each change opens a node.

    Parameters
    ----------
    corpus, run_id, findings, suspects
        As for :class:`Timeline`, whose attributes it has too.
    """

    def __init__(
        self,
        corpus: Corpus,
        run_id: str,
        *,
        findings: pd.DataFrame | None = None,
        suspects: pd.DataFrame | None = None,
    ) -> None:
        super().__init__("tree", corpus, run_id, None, findings=findings, suspects=suspects)


class SideBySide(_RunWidget):
    """Two runs aligned as by ``wb.align``, opened at the first difference that matters.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    run_id : str
        The one to show.
    other : str, optional
        The run on the right; by default the passing run of the same task that is most like this one.
    """

    def __init__(self, corpus: Corpus, run_id: str, other: str | None = None) -> None:
        run = run_record(require_corpus(corpus), run_id if other is None else other)
        if other is None and not PassingTrials(corpus).ids_for(run):
            raise WorkbenchError(f"No other run of the task of {run_id} passed. Name a run to compare with.")
        super().__init__("compare", corpus, run_id, other)
