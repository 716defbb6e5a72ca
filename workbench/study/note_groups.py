"""Grouping free notes by the words that they share."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.cluster import AgglomerativeClustering
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

from workbench.errors import WorkbenchError

_MOST_NOTES = 5_000
"""Distinct notes. Comparing every pair takes memory that grows with the square of their number."""

# What went wrong is often carried by exactly the words that a search engine drops.
_MEANINGFUL = {"not", "no", "never", "without", "before", "again", "same", "twice", "empty", "call", "amount"}
_FILLER = (ENGLISH_STOP_WORDS - _MEANINGFUL) | {"agent", "assistant", "model", "step", "did", "does", "s"}


class Group(NamedTuple):
    """Places in the list of notes, the most typical first, and the words that set them apart."""

    members: list[int]
    keywords: list[str]


def grouped(notes: Sequence[str], *, similarity: float) -> list[Group]:
    """Average-linkage groups whose notes have at least this mean cosine similarity, the largest first."""
    words = [_words(note) for note in notes]
    texts = [" ".join(kept) or note.casefold() for kept, note in zip(words, notes, strict=True)]
    distinct = {text: place for place, text in enumerate(sorted(set(texts)))}
    if len(distinct) > _MOST_NOTES:
        raise WorkbenchError(
            f"There are {len(distinct):,} distinct notes; open coding takes {_MOST_NOTES:,}."
        )
    if not notes:
        return []
    # Parts of words let "retried" meet "retries", and forgive a typing slip.
    vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True).fit_transform(
        distinct
    )
    alike = (vectors @ vectors.T).toarray()
    cluster = np.zeros(1, dtype=int)
    if len(distinct) > 1:
        options = {"metric": "precomputed", "linkage": "average", "distance_threshold": 1 - similarity}
        cluster = AgglomerativeClustering(None, **options).fit_predict(np.clip(1 - alike, 0, 1))
    rows = np.array([distinct[text] for text in texts])
    everywhere = Counter(word for kept in words for word in set(kept))
    groups = []
    for number in dict.fromkeys(cluster[rows]):
        members = np.flatnonzero(cluster[rows] == number)
        weights = np.bincount(rows[members], minlength=len(distinct))
        own = np.flatnonzero(weights)
        typical = (alike[np.ix_(own, own)] @ weights[own])[np.searchsorted(own, rows[members])]
        ranked = members[np.argsort(-typical, kind="stable")].tolist()
        groups.append(Group(ranked, _keywords([words[place] for place in ranked], everywhere)))
    return sorted(groups, key=lambda group: -len(group.members))


def _words(note: str) -> list[str]:
    """Without ids and numbers, which tell the task and not the failure."""
    tokens = re.findall(r"\w+", re.sub(r"n['’]t\b", " not", note.casefold()))
    return [token for token in tokens if token not in _FILLER and not any(map(str.isdigit, token))]


def _keywords(notes: list[list[str]], everywhere: Counter[str]) -> list[str]:
    here = Counter(word for note in notes for word in dict.fromkeys(note))
    best = sorted(here, key=lambda word: -(here[word] ** 2) / everywhere[word])[:3]
    return [word for word in here if word in best]
