"""Everything that the explorer shows of each run, in one pass over the steps."""

from typing import Any

from workbench.corpus import Corpus
from workbench.corpus.analyses import analysed
from workbench.corpus.workers import Workers
from workbench.diagnosis.localizer.shipped import suspect_analysis
from workbench.diagnosis.triage import sign_analysis
from workbench.patterns.sightings import SIGHTINGS


def diagnose(corpus: Corpus, *, rules: Any, use_reference: bool, workers: Workers | None = None) -> None:
    """After this, ``detect``, ``localize``, ``triage`` and ``find_patterns`` read no step."""
    suspects, signs = suspect_analysis(rules, use_reference), sign_analysis(rules, use_reference)
    analysed(corpus, suspects, meanwhile=[signs, SIGHTINGS], workers=workers)
