"""The stock sentences of a message, without the particulars that tie them to one task."""

import re
from functools import lru_cache

MASK = "…"
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|\n")
_OPENING_WORDS = 3
_PHRASE_WORDS = 12


def phrases(text: str) -> list[tuple[str, str]]:
    """The first and last sentence of a text, masked: each as its opening words and in full."""
    head, tail = text[:100].lstrip(), text[-200:].rstrip(" \n.!?")
    end = _SENTENCE_END.search(head)
    first = head[: end.start()] if end else head
    start = max(tail.rfind(". "), tail.rfind("\n"), tail.rfind("? "), tail.rfind("! "))
    sentences = (first, tail[start + 1 : start + 101]) if start >= 0 else (first,)
    return [phrase for sentence in sentences if (phrase := _phrase(sentence))]


@lru_cache(maxsize=16384)
def _phrase(sentence: str) -> tuple[str, str] | None:
    words = [
        word if word.isalpha() or word.replace("'", "").replace("’", "").strip(",:;[]()").isalpha() else MASK
        for word in sentence.split(maxsplit=_PHRASE_WORDS)[:_PHRASE_WORDS]
    ]
    opening = words[:_OPENING_WORDS]
    if 2 * opening.count(MASK) >= len(opening):
        return None
    return " ".join(opening), " ".join(words)
