"""All that a report shows, worked out and redacted."""

import re
from dataclasses import dataclass

import pandas as pd

from workbench.comparison import Comparison
from workbench.comparison.comparing import compare_sides, natural_sides, patterns_for
from workbench.comparison.sides import By
from workbench.corpus import Corpus
from workbench.corpus.schema import LABELS
from workbench.diagnosis.api import check_rates
from workbench.diagnosis.causes import Attribution
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.diagnosis.explanation import Explanation
from workbench.labels import Taxonomy
from workbench.patterns.patterns import PatternsLike, seed_of
from workbench.redaction.redaction import Redaction
from workbench.redaction.redactor import Redactor, redaction_for
from workbench.report.embedded_atlas import EmbeddedAtlas
from workbench.report.redacted import RedactedAdvice, RedactedCauses, redacted_comparison
from workbench.views.advice import NOTABLE, Advice
from workbench.views.category_counts import critical_categories
from workbench.views.cause_pages import CausePages
from workbench.views.run_pages import RunPages

_MOST_CHECKS = 8
_FOLDERS = re.compile(r"""(?<![^\s'"(])(?:\w+://|[A-Za-z]:[\\/]|~?/|\\\\)(?:[^'"\n:]*[\\/])(?=[^\s\\/])""")


@dataclass(frozen=True)
class Results:
    """Everything here is redacted, run ids too, but for ``originals``, which serves the logs as they are."""

    corpus: Corpus
    causes: RedactedCauses
    advice: Advice
    atlas: EmbeddedAtlas
    pattern_seed: int
    checks: pd.DataFrame
    priorities: pd.DataFrame
    comparison: Comparison | None
    taxonomy: Taxonomy
    redaction: Redaction
    originals: RunPages
    original_ids: dict[str, str]

    def critical_categories(self) -> pd.DataFrame:
        return self.redaction.frame(critical_categories(self.corpus.labels, self.taxonomy))


def without_folders(text: str) -> str:
    """Absolute paths and addresses cut down to their last name, since they describe the author's machine."""
    return _FOLDERS.sub("", text)


def results_of(
    diagnosis: Diagnosis,
    mask: bool | Redactor,
    patterns: PatternsLike | None,
    by: By | None,
    baseline: object,
    *,
    labels: pd.DataFrame | None,
    attribution: Attribution | None,
    taxonomy: Taxonomy,
    umap: bool,
    seed: int,
) -> Results:
    """``labels`` are those that the author gave. They correct the causes, which the logs' own do not."""
    corpus = diagnosis.corpus
    parts = [corpus.labels] if labels is None else [corpus.labels, labels]
    every_label = pd.concat([part.reindex(columns=LABELS.names) for part in parts], ignore_index=True)
    redaction = redaction_for(mask, corpus, labels=every_label)

    diagnosis.read_steps_once()
    patterns = patterns_for(diagnosis, patterns, seed)
    advice, priorities = Advice(diagnosis), diagnosis.priorities
    if by is None:
        by = natural_sides(corpus.runs) or (None if baseline is None else "model")
    comparison = None
    if by is not None:
        comparison = compare_sides(
            diagnosis, by, baseline, patterns=patterns, labels=labels, attribution=attribution, seed=seed
        )
    why = Explanation(diagnosis, labels, patterns, attribution)
    causes = CausePages(why, lambda: patterns, advice, priorities["run_id"].tolist(), comparison)

    redacted = redaction.corpus(corpus)
    redacted.labels = redaction.frame(every_label.drop_duplicates(ignore_index=True))
    original_ids = dict(zip(redacted.runs["run_id"].tolist(), corpus.runs["run_id"].tolist(), strict=True))
    return Results(
        corpus=redacted,
        causes=RedactedCauses(causes, redaction, redacted, original_ids),
        advice=RedactedAdvice(advice, redaction, original_ids),
        atlas=EmbeddedAtlas(why, patterns, redaction, "umap" if umap else "pca"),
        pattern_seed=seed_of(patterns),
        checks=redaction.frame(_telling_checks(corpus, advice.findings, seed)),
        priorities=redaction.frame(priorities),
        comparison=comparison and redacted_comparison(comparison, redaction),
        taxonomy=taxonomy,
        redaction=redaction,
        originals=RunPages(corpus, None),
        original_ids=original_ids,
    )


def _telling_checks(corpus: Corpus, findings: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The first rows of ``check_rates``, each with the run_id and step of its gravest finding."""
    runs = corpus.runs
    passed = findings["run_id"].isin(runs["run_id"][runs["success"].fillna(False)])
    notable = findings.assign(passed=passed)[findings["severity"] >= NOTABLE]
    gravest = notable.sort_values(["passed", "severity"], ascending=[True, False], kind="stable")
    examples = gravest.drop_duplicates("check")[["check", "run_id", "step"]]
    rates = check_rates(corpus, notable, seed=seed)
    return rates[(rates["difference"] > 0).fillna(True)].head(_MOST_CHECKS).merge(examples, on="check")
