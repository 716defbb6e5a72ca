"""Clusters of vectors, and names for them from the phrases that set each apart."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from workbench.patterns.projection import Vectors

Codes = NDArray[np.intp]

_MOST_TOPICS = 80
_MOST_FITTED = 20_000
_LONGEST_NAME = 40
_LONGEST_PHRASE = 4
# A phrase that fills so many topics, such as the name of an agent's only tool, tells none of them apart.
_UBIQUITOUS, _UBIQUITOUS_SHARE = 5, 0.2
# A topic whose name is in less than this share of its texts is called mixed.
_TYPICAL = 0.25
# A word with a digit in it is an id or a quantity, and ends a phrase as punctuation does.
_TOKEN = re.compile(r"(?<= )-[a-z]+\b|[\w'’]+|[^\w\s]|\n")
_WORD = re.compile(r"-?[^\W\d]{1,40}(?:['’][a-z]{1,2})?")
_ESCAPE = re.compile(r"\\[nt]")
_KEY = re.compile(r'"\w+":')
_FILLERS = frozenset(
    _TOKEN.findall(
        "a an the to of and or in on at for with from by as is are was be been that this it its your you i "
        "i'll i've my me we our if so but will would have has there which now"
    )
)


def cluster(vectors: Vectors, seed: int) -> Codes:
    """A topic for each row, numbered from the largest.

    It is k-means, with many clusters: one too many splits a region in two, one too few hides a rare one.
    """
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    count = min(_MOST_TOPICS, round(0.8 * np.sqrt(len(vectors))))
    if count < 2:
        return np.zeros(len(vectors), np.intp)
    fitted = vectors[np.random.default_rng(seed).permutation(len(vectors))[:_MOST_FITTED]]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # There may be fewer distinct rows than clusters.
        found = KMeans(count, n_init=1, max_iter=30, random_state=seed).fit(fitted).predict(vectors)
    return np.argsort(np.argsort(-np.bincount(found), kind="stable"))[found]


def topic_names(samples: Sequence[Sequence[str]]) -> list[str]:
    """A different name for each topic, given a sample of the texts of each."""
    found = [[_phrases(text) for text in texts] for texts in samples]
    shares = [
        {phrase: n / len(own) for phrase, n in Counter(p for each in own for p in each).items()}
        for own in found
    ]
    overall: Counter[str] = Counter()
    for own_shares in shares:
        overall.update(own_shares)
    candidates, most = [], max(_UBIQUITOUS, _UBIQUITOUS_SHARE * len(samples))
    for texts, own in zip(found, shares, strict=True):
        telling = {phrase: share for phrase, share in own.items() if overall[phrase] < most}
        best = _best_phrases(telling or own, overall, len(samples))
        if best and sum(not text.isdisjoint(best[:2]) for text in texts) < _TYPICAL * len(texts):
            words = sorted((word for word in own if " " not in word), key=lambda word: (-own[word], word))
            common = [word for word in words[1:3] if own[word] >= _TYPICAL / 2]
            best = [f"mixed: {', '.join([words[0], *common])}"]
        candidates.append(best)
    return distinct_names(candidates)


def distinct_names(candidates: Sequence[Sequence[str]]) -> list[str]:
    """Join each topic's first two candidates where they fit, or as many as tell it from the topics before."""
    names: list[str] = []
    for own in candidates:
        first, *others = own or ["no words"]
        pairs = [f"{first}, {other}" for other in others]
        options = [*(pair for pair in pairs[:1] if len(pair) <= _LONGEST_NAME), first, *pairs]
        names.append(next((name for name in options if name not in names), f"{first} ({len(names) + 1})"))
    return names


def _phrases(text: str) -> set[str]:
    """Runs of a few words that neither start nor end on a filler."""
    tokens = _TOKEN.findall(_KEY.sub(",", _ESCAPE.sub("\n", text)).lower().replace("’", "'"))
    words = [token if _WORD.fullmatch(token) else None for token in tokens]
    found = set()
    for start, first in enumerate(words):
        if first is None or first in _FILLERS or len(first) == 1 or first[0] == "-":
            continue
        phrase = ""
        for word in words[start : start + _LONGEST_PHRASE]:
            if word is None or len(phrase := f"{phrase} {word}".lstrip()) > _LONGEST_NAME:
                break
            if word not in _FILLERS:
                found.add(phrase)
    return found


def _best_phrases(shares: dict[str, float], overall: Counter[str], topics: int) -> list[str]:
    """Common here and rare elsewhere, the longer the better, and with no word in two of them."""

    def merit(phrase: str) -> float:
        words = phrase.count(" ") + phrase.count("_")
        return shares[phrase] * np.log((topics + 1) / overall[phrase]) * (1 + 0.35 * min(words, 3))

    least = max(shares.values(), default=0) / 8
    ranked = sorted((-merit(phrase), phrase) for phrase, share in shares.items() if share >= least)
    chosen: list[str] = []
    for score, phrase in ranked[:40]:
        if score < 0.4 * ranked[0][0] and not set(phrase.split()) - _FILLERS & set(" ".join(chosen).split()):
            chosen.append(phrase)
    return chosen
