"""Sentences as terms: stems of words, pairs of stems, and the concepts of lexicon.txt.

A term is a 32-bit hash, and a sentence has the same terms in any corpus. Saved behaviours hold these hashes,
so a change to how they are made needs a new version of that format.
"""

import re
import zlib
from collections.abc import Iterable
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import re2
from numpy.typing import NDArray

from workbench.corpus.schema import TEXT

Keys = NDArray[np.uint32]
_AT_ONCE = 20_000
_SPELLINGS = (
    ("’", "'"),
    (r"can't|can not\b", "cannot"),
    ("won't", "will not"),
    ("let's", "let us"),
    ("n't", " not"),
    (r"'m\b", " am"),
    (r"'ll\b", " will"),
    (r"'ve\b", " have"),
    (r"'re\b", " are"),
    (r"'d\b", " would"),
    (r"\b(it|that|there|here|what)'s", r"\1 is"),
    (r"\\[nt]", " "),
    # Ids and addresses follow the task, not what is done about it.
    (r"[\w.+-]+@[\w.-]+|\w*[a-z_]\d\w*|\d+[a-z_]\w*", "0"),
    (r"(?:[_*`]|\s\s)[_*`\s]*", " "),
)
_UNSPACED = r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}?])"
_ENDING = r"(\pL{3})(?:ations?|ions?|ings?|ies|ied|ed|es|ly|s|e|y)$"
_STEM_LETTERS = 6


def terms_of(sentences: pa.Array | list[str]) -> pa.ListArray:
    """The distinct terms of each sentence, in ascending order."""
    texts = pa.array(sentences, TEXT)
    return pa.concat_arrays([_terms(texts[at : at + _AT_ONCE]) for at in range(0, len(texts) or 1, _AT_ONCE)])


def is_concept(keys: Keys) -> NDArray[np.bool_]:
    return np.isin(keys, _lexicon()[1])


def _terms(texts: pa.Array) -> pa.ListArray:
    texts = pc.utf8_lower(pc.utf8_normalize(texts, "NFKC"))
    for written, plain in _SPELLINGS:
        texts = pc.replace_substring_regex(texts, written, plain)
    found = _words(texts), _concepts(texts)
    cells = np.sort(np.concatenate([rows.astype(np.int64) << 32 | keys for rows, keys in found]))
    cells = cells[np.diff(cells, prepend=-1) > 0]
    starts = np.searchsorted(cells >> 32, np.arange(len(texts) + 1))
    return pa.ListArray.from_arrays(pa.array(starts, pa.int32()), cells.astype(np.uint32))


def _words(texts: pa.Array) -> tuple[NDArray[np.int64], Keys]:
    spaced = pc.replace_substring_regex(
        pc.replace_substring_regex(texts, _UNSPACED, r" \1 "), r"[^\pL\pM? ]+", " "
    )
    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(spaced))
    coded = words.flatten().dictionary_encode()
    stems = pc.utf8_slice_codeunits(
        pc.replace_substring_regex(coded.dictionary, _ENDING, r"\1"), 0, _STEM_LETTERS
    )
    keys = _hashed(stems.to_pylist())[coded.indices.to_numpy()]
    rows, keys = pc.list_parent_indices(words).to_numpy()[keys > 0], keys[keys > 0]
    # A first word is paired with the start of its sentence.
    before = np.where(np.diff(rows, prepend=-1) == 0, np.roll(keys, 1), np.uint32(1))
    return np.r_[rows, rows], np.r_[keys, before * np.uint32(2654435761) + keys]


def _concepts(texts: pa.Array) -> tuple[NDArray[np.int64], Keys]:
    cues, keys = _lexicon()
    found = [cues.Match(text) or () for text in texts.cast(pa.large_binary()).to_pylist()]
    rows = np.repeat(np.arange(len(found)), list(map(len, found)))
    return rows, keys[np.fromiter(chain.from_iterable(found), np.intp)]


@cache
def _lexicon() -> tuple[Any, Keys]:
    """One automaton for all the concepts, and the term of each."""
    text = re.sub(r"\n +", " ", Path(__file__).with_name("lexicon.txt").read_text("utf-8"))
    entries = dict(line.split(": ", 1) for line in text.splitlines() if line[:1].isalpha())
    options = re2.Options()
    options.max_mem = 2**27
    cues = re2.Set.SearchSet(options)
    for listed in entries.values():
        cues.Add("|".join(map(_expression, listed.split(", "))))
    cues.Compile()
    return cues, _hashed(f"#{name}" for name in entries)


def _expression(cue: str) -> str:
    start, end = r"\b" * (cue[0].isalpha() or cue[0] == "("), r"\b" * (not cue.endswith("*"))
    return start + re.sub(r"(?<!\\[Wd])\*", r"\\w*", cue).replace(" .. ", r"(?: \S+){0,3} ") + end


def _hashed(texts: Iterable[str]) -> Keys:
    return np.array([zlib.crc32(text.encode()) for text in texts], np.uint32)
