"""Sentences as hashed words and pairs of words. A sentence has the same terms in any corpus."""

import zlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

WIDTH = 2**20


def term_matrix(sentences: pa.Array) -> sparse.csr_array:
    """A row of ones for each sentence."""
    words = pc.utf8_split_whitespace(pc.replace_substring_regex(pc.utf8_lower(sentences), r"\PL+", " "))
    rows, coded = pc.list_parent_indices(words).to_numpy(), words.flatten().dictionary_encode()
    codes = np.array([zlib.crc32(word.encode()) for word in coded.dictionary.to_pylist()], np.int64)
    codes = codes[coded.indices.to_numpy()]
    rows, codes = rows[codes > 0], codes[codes > 0]
    paired = rows[1:] == rows[:-1]
    columns = np.r_[codes, (codes[:-1] * 1_000_003 + codes[1:])[paired]] % WIDTH
    cells = np.ones(len(columns), np.float32), (np.r_[rows, rows[1:][paired]], columns)
    return sparse.csr_array(cells, shape=(len(sentences), WIDTH)).sign()
