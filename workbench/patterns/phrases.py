"""The stock phrases of a message, without the particulars that tie them to one task."""

import re
from functools import lru_cache

MASK = "…"
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|\n")
_WORD = re.compile(r"[(\[]?[^\W\d_]+(?:['’-][^\W\d_]+)*[)\],:;]*")
_WORDS = 5
_LINE = 100
_PUNCTUATION = str.maketrans(dict.fromkeys(".,:;!?()*", " "))
_EMPTY_WORDS = frozenset(
    "error failed fail failure with that this from your have been could cannot please again while when "
    "after line file call request exception were will does".split()
)


def phrases(text: str) -> list[str]:
    """The opening words of a text's first and last sentence, with ids, numbers and paths masked."""
    head, tail = text[:70].lstrip(), text[-200:].rstrip(" \n.!?")
    end = _SENTENCE_END.search(head)
    first = head[: end.start()] if end else head
    start = max(tail.rfind(". "), tail.rfind("\n"), tail.rfind("? "), tail.rfind("! "))
    sentences = (first, tail[start + 1 : start + 71]) if start >= 0 else (first,)
    return [phrase for each in sentences if (phrase := _masked(*each.split(None, _WORDS)[:_WORDS]))]


def words(text: str) -> set[str]:
    """The plain words at the start of a text. Lines with one cause often share nothing longer."""
    tokens = text[:_LINE].translate(_PUNCTUATION).split()[: -1 if len(text) > _LINE else None]
    return {word for word in tokens if len(word) > 3 and word.isalpha() and word.lower() not in _EMPTY_WORDS}


@lru_cache(maxsize=16384)
def _masked(*words: str) -> str | None:
    kept = [word if word.isalpha() or _WORD.fullmatch(word) else MASK for word in words]
    return " ".join(kept) if 2 * kept.count(MASK) < len(kept) else None
