"""``find_patterns``. It is apart from the other public functions, which need not import the search."""

import os

import pandas as pd

from workbench.arguments import BehaviorsLike, RulesLike
from workbench.corpus import Corpus
from workbench.diagnosis.diagnosis import Diagnosis
from workbench.labels.sources import LabelSource
from workbench.patterns.embedders import Embedder
from workbench.patterns.patterns import Patterns


def find_patterns(
    corpus: Corpus,
    *,
    labels: "LabelSource | None" = None,
    use_reference: bool = True,
    rules: RulesLike | None = None,
    behaviors: BehaviorsLike | None = None,
    findings: pd.DataFrame | None = None,
    suspects: pd.DataFrame | None = None,
    known: Patterns | str | os.PathLike[str] | None = None,
    granularity: float = 1.0,
    embedder: str | Embedder = "tfidf",
    seed: int = 0,
) -> Patterns:
    """Find the recurring ways in which runs go wrong.

    Failure signatures are clustered, and each cluster is distilled into a short rule. The rule alone
    decides which runs belong, passing runs too, and never reads a run's own verdict.

    Parameters
    ----------
    corpus : Corpus
        The runs.
    labels : DataFrame, LabelStore or folder, optional
        Where a run has a ``critical`` label, its signature centres on that step and not on the suspects.
    use_reference : bool
        Use the answer key, where the logs have one.
    rules : optional
        Your own rules, as for :func:`workbench.detect`. Their violations can become patterns.
    behaviors : Behavior, path, folder or list, optional
        Taught behaviours; see :class:`Behavior`. They join the findings, in the family ``behavior``.
    findings, suspects : DataFrame, optional
        Results of :func:`workbench.detect` and :func:`workbench.localize` to use in place of the defaults.
    known : Patterns or path, optional
        Patterns found or saved earlier. They keep their ids and names. Further patterns are looked for
        among the failures that fit none of them, and are flagged ``new`` if they were rarer before.
    granularity : float
        Above 1 for more and narrower patterns, below 1 for fewer and broader ones. Try 2 or 0.5.
    embedder : str or callable
        How signatures become vectors. "minilm" needs the ``semantic`` extra and downloads a model once.
        "multilingual", or the "owner/name" of another model on Hugging Face, needs sentence-transformers.
        A callable takes a list of texts and returns a vector for each.
    seed : int
        For the sampling and the clustering.

    Returns
    -------
    Patterns
        ``table`` has a row per pattern, and ``members`` each run's main one.

    Notes
    -----
    Some columns of ``table``:

    - ``pattern`` is made from the rule, so the same rule has the same id in any corpus.
    - ``share_failed`` and ``share_passed`` leave out ungraded runs. Where task ids name several domains
      (``airline/3``, ``retail/3``), passing runs are weighted to the failed runs' mix.
    - ``common_in_passes``: failures match less than 1.5 times as often as passes.
    - ``new``: not among ``known``, and clearly rarer in the earlier runs (p < 0.005, by task). It is null
      if that cannot be told, as for a saved pattern of words alone.
    - ``stability``: the mean Jaccard overlap with the closest rule in each of ten refits that leave out a
      fifth of the tasks. It is null for known and merged patterns.

    Examples
    --------
    >>> found = wb.find_patterns(corpus)
    >>> found.table[["name", "share_failed", "share_passed"]]
    """
    diagnosis = Diagnosis(
        corpus,
        rules=rules,
        behaviors=behaviors,
        use_reference=use_reference,
        findings=findings,
        suspects=suspects,
    )
    return diagnosis.patterns(
        labels=labels, known=known, granularity=granularity, embedder=embedder, seed=seed
    )
