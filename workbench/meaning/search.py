"""``search``: steps ranked by how well they match a phrase, or other steps."""

import re
from collections.abc import Iterable
from functools import cache
from numbers import Integral

import numpy as np
import pandas as pd

from workbench.arguments import require_whole
from workbench.corpus import Corpus
from workbench.corpus.corpus import run_record
from workbench.corpus.schema import Step
from workbench.errors import WorkbenchError
from workbench.meaning.sentences import sentences_of
from workbench.meaning.terms import Keys, terms_of
from workbench.meaning.vectors import Floats, StepVectors, Weights, step_vectors
from workbench.patterns.embedders import Embedder, embedded, unit_rows

_ABOUT_USERS = re.compile(r"\W*(?:(?:the|an?) )?(?:user|customer)s?\b", re.I)
_SUBJECT = re.compile(r"^\W*(?:(?:the|an?) )?(?:agent|assistant|model|user|customer)s? (?=\w)", re.I)
_OTHER_SIDE = 0.5
"""What a user's step counts for in a search about the agent, and the reverse."""
_FAINT = 0.2
"""Under this share of the best score, a step has only common words to match."""
_WHOLE_STEP = 0.5
_FEEDBACK = 0.7
_FEEDBACK_TERMS = 100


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
        The runs. Messages, thoughts, calls and their errors are searched; system prompts are not.
    query : str, optional
        What the agent does, such as "gives up", or words that it might use. Begin with "the user" to put
        users' messages first.
    like : list of (run_id, step), optional
        Find more steps like these, with or without a query.
    top : int or None
        How many steps to return at most. None scores every step, also those that do not match.
    embedder : str or callable, optional
        Compare sentences by a model in place of words and concepts; see :func:`find_patterns`.

    Returns
    -------
    DataFrame
        ``run_id``, ``step``, ``score`` and the ``sentence`` that matches best, the highest score first.

    Examples
    --------
    >>> found = wb.search(corpus, "gave up")
    >>> wb.search(corpus, like=found[["run_id", "step"]].head(3))
    """
    top = None if top is None else require_whole("top", top, 1)
    vectors, examples = step_vectors(corpus, embedder=embedder), _steps_like(corpus, like)
    query = "" if query is None else query
    if not isinstance(query, str) or not (query.strip() or examples):
        raise WorkbenchError('Give a phrase to search for, such as "gives up", or like=[(run_id, step)].')
    said = [sentences_of(step) for step in examples]
    if vectors.embedder and len(vectors.steps):
        texts = [query] * bool(query.strip()) + [sentence for each in said for sentence in each]
        wanted = unit_rows(
            embedded(vectors.embedder, texts, like=vectors.embeddings).sum(axis=0, keepdims=True)
        )[0]
        of_sentences = np.where(vectors.is_template, -1, vectors.embeddings @ wanted)
        scores = vectors.dense @ wanted if said else vectors.best(of_sentences)
    else:
        phrase = phrase_weights(vectors, query)
        scores, of_sentences = phrase_scores(vectors, phrase), vectors.match(phrase) * ~vectors.is_template
        # Where the match is in a template, only the rest of the step counts.
        is_prompt = vectors.best(vectors.is_template)
        scores = np.where(is_prompt, vectors.best(of_sentences) / (1 + _WHOLE_STEP), scores)
        for each in said:
            of_steps, own = _likeness(vectors, each)
            scores, of_sentences = scores + of_steps / len(said), of_sentences + own / len(said)
    about_users = examples[0].kind == "user" if examples else is_about_users(query)
    scores = np.where(vectors.is_users == about_users, scores, np.minimum(scores, _OTHER_SIDE * scores))
    order = np.argsort(-scores, kind="stable")
    if top is not None:
        order = order[scores[order] > _FAINT * scores.max(initial=0)][:top]
    return vectors.quoted(order, of_sentences, score=scores[order].astype(float))


def is_about_users(phrase: str) -> bool:
    return bool(_ABOUT_USERS.match(phrase))


def phrase_scores(vectors: StepVectors, phrase: Weights) -> Floats:
    """How well each step matches: by its best sentence, and less so as a whole."""
    return vectors.recall(
        ("phrase", *map(bytes, phrase)),
        lambda: (
            (vectors.best(vectors.match(phrase)) + _WHOLE_STEP * vectors.match_steps(phrase))
            / (1 + _WHOLE_STEP)
        ),
    )


def phrase_weights(vectors: StepVectors, phrase: str) -> Weights:
    """The terms of a phrase, widened by those that its best matches share. The best sentence scores 1."""
    return vectors.recall(phrase, lambda: _widened(vectors, phrase))


def _widened(vectors: StepVectors, phrase: str) -> Weights:
    if not phrase:
        return Weights(vectors.keys[:0], vectors.rarity[:0])
    wanted = _weighted(vectors, [_SUBJECT.sub("", phrase)])
    if not (scores := vectors.match(_sparse(vectors, wanted)) * ~vectors.is_template).any():
        return _sparse(vectors, 0 * wanted)
    count = min(len(scores), int(np.clip(len(scores) / 100, 20, 200)))
    hits = np.argpartition(-scores, count - 1)[:count]
    hits = hits[scores[hits] > scores.max() / 3]
    terms = vectors.sentence_terms[hits]
    shared = (scores[hits] @ terms) * (terms.sum(axis=0) > 1) * vectors.rarity * vectors.emphasis
    shared[np.isin(vectors.keys, vectors.secret_terms(hits))] = 0
    shared[shared < np.sort(shared[shared > 0])[-_FEEDBACK_TERMS:].min(initial=np.inf)] = 0
    wide = _sparse(vectors, wanted + _FEEDBACK * unit_rows([shared])[0])
    return wide._replace(values=wide.values / (vectors.match(wide) * ~vectors.is_template).max()).rounded()


def _weighted(vectors: StepVectors, sentences: list[str]) -> Floats:
    """A unit vector of TF-IDF, by column."""
    keys = np.setdiff1d(terms_of(sentences).flatten().to_numpy(), _fillers())
    present = vectors.column_values(Weights(keys, np.ones(len(keys), np.float32)))
    return unit_rows([present * vectors.rarity * vectors.emphasis])[0]


@cache
def _fillers() -> Keys:
    """Words that count only in a pair, or "gave up" would match "look up"."""
    words = "a an the to of and or in on at for with from by as is are was be it its that this up out off"
    return terms_of(words.split()).flatten().to_numpy()


def _sparse(vectors: StepVectors, wanted: Floats) -> Weights:
    """Sentences are not weighted, so their side of the product is weighted here."""
    columns = np.flatnonzero(wanted)
    return Weights(vectors.keys[columns], (wanted * vectors.rarity * vectors.emphasis)[columns])


def _likeness(vectors: StepVectors, sentences: list[str]) -> tuple[Floats, Floats]:
    """The cosine of each step with these sentences, and a score for each sentence."""
    weights = _sparse(vectors, _weighted(vectors, sentences))
    lengths = vectors.recall(
        ("lengths",), lambda: np.sqrt(vectors.terms @ (vectors.rarity * vectors.emphasis) ** 2)
    )
    return vectors.terms @ vectors.column_values(weights) / np.maximum(lengths, 1), vectors.match(weights)


def _steps_like(corpus: Corpus, like: object) -> list[Step]:
    if isinstance(like, pd.DataFrame):
        like = like.reindex(columns=["run_id", "step"]).to_numpy(object).tolist()
    pairs = list(like) if isinstance(like, Iterable) else [like] * (like is not None)
    steps = []
    for pair in [pairs] if pairs and isinstance(pairs[0], str) else pairs:
        if not (isinstance(pair, tuple | list) and len(pair) == 2 and isinstance(pair[1], Integral)):
            raise WorkbenchError(f"like= takes a list of (run_id, step), not {like!r:.60}.")
        run, number = run_record(corpus, pair[0]), int(pair[1])
        if not 0 <= number < run.n_steps:
            raise WorkbenchError(f"{run.run_id} has no step {number}. It has {run.n_steps}, counted from 0.")
        if not sentences_of(run.steps[number]):
            raise WorkbenchError(f"Step {number} of {run.run_id} has no text to compare. Choose another.")
        steps.append(run.steps[number])
    return steps
