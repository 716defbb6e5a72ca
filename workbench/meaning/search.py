"""``search``: steps ranked by how well they match a phrase, or other steps."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.arguments import require_whole
from workbench.corpus import Corpus
from workbench.corpus.schema import TEXT
from workbench.errors import WorkbenchError
from workbench.meaning.terms import term_matrix
from workbench.meaning.vectors import step_vectors
from workbench.patterns.signatures import Embedder


def search(
    corpus: Corpus,
    query: str | None = None,
    *,
    like: Iterable[tuple[str, int]] | None = None,
    top: int | None = 50,
    embedder: str | Embedder | None = None,
) -> pd.DataFrame:
    """Find steps by what they mean. For exact text, use :meth:`Corpus.search`.

    Parameters
    ----------
    corpus : Corpus
        The runs. System prompts are not searched.
    query : str, optional
        What the agent does, such as "gives up", or words that it might use.
    like : list of (run_id, step), optional
        Find more steps like these.
    top : int or None
        How many steps to return at most. None scores every step.
    embedder : str or callable, optional
        As for :func:`find_patterns`. The default needs no download.

    Returns
    -------
    DataFrame
        ``run_id``, ``step``, ``score`` and the ``sentence`` that matches best, the highest score first.
    """
    vectors = step_vectors(corpus, embedder=embedder)
    rows = vectors.rows_of(pd.DataFrame(list(like or []), columns=["run_id", "step"]))
    if not (text := "\n".join([query or "", *vectors.texts(rows[rows >= 0])]).strip()):
        raise WorkbenchError('Give a phrase to search for, such as "gives up", or like=[(run_id, step)].')
    wanted = term_matrix(pa.array([text], TEXT)).toarray()[0] * vectors.rarity**2
    terms = vectors.sentence_terms
    of_sentences = terms @ wanted / np.sqrt((terms @ vectors.rarity**2 + 1) * (wanted.sum() + 1))
    scores = vectors.best(of_sentences)
    order = np.argsort(-scores, kind="stable")
    if top is not None:
        order = order[scores[order] > 0][: require_whole("top", top, 1)]
    found = vectors.steps.iloc[order][["run_id", "step"]].reset_index(drop=True)
    sentences = pd.arrays.ArrowExtensionArray(vectors.best_sentences(order, of_sentences))
    return found.assign(score=scores[order], sentence=sentences)
