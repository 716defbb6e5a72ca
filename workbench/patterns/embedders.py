"""What ``embedder=`` stands for, in patterns, search and the atlas. The default, TF-IDF, needs none."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from workbench.errors import WorkbenchError, import_extra
from workbench.patterns.projection import Vectors

Embedder = Callable[[Sequence[str]], ArrayLike]

_MODEL = "Xenova/all-MiniLM-L6-v2"
_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def embedder_from(choice: object) -> Embedder | None:
    """The function that ``embedder=`` stands for, or None for TF-IDF."""
    if callable(choice):
        return choice
    name = choice.lower() if isinstance(choice, str) else ""
    if name in ("tfidf", "minilm"):
        return minilm if name == "minilm" else None
    if name == "multilingual" or "/" in name:
        return _sentence_transformer(_MULTILINGUAL if name == "multilingual" else choice)
    raise WorkbenchError(
        'embedder must be "tfidf", "minilm", "multilingual", the "owner/name" of a model on Hugging Face, '
        f"or a function of texts, not {choice!r}."
    )


def embedded(embedder: Embedder, texts: Sequence[str], *, like: Vectors | None = None) -> Vectors:
    """A unit vector for each text, as long as those of an earlier call (``like``)."""
    answer: Any = embedder(texts)
    remedy = "It must return one row of finite numbers for each text, of the same length in every call."
    try:
        vectors = np.asarray(answer.toarray() if scipy.sparse.issparse(answer) else answer, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise WorkbenchError(f"The embedder returned {answer!r:.60}. {remedy}") from error
    width = (vectors if like is None else like).shape[-1:]
    if vectors.shape != (len(texts), *width) or vectors.ndim != 2 or not np.isfinite(vectors).all():
        raise WorkbenchError(
            f"The embedder was given {len(texts)} texts and returned shape {vectors.shape}. {remedy}"
        )
    return unit_rows(vectors)


def unit_rows(vectors: ArrayLike) -> Vectors:
    rows = np.asarray(vectors, dtype=np.float32)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)


def minilm(texts: Sequence[str]) -> Vectors:
    """Mean-pooled all-MiniLM-L6-v2, quantised, on the CPU."""
    encode, session = _model()
    vectors = []
    # One text at a time: the quantised model scales by batch, so a text's vector would depend on the others.
    for text in texts:
        ids = np.array([encode(text).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vectors.append(session.run(None, inputs)[0][0].mean(axis=0))
    return np.array(vectors, dtype=np.float32)


@cache
def _model() -> tuple[Any, Any]:
    hub, runtime, tokenizers = (
        import_extra(module, extra="semantic") for module in ("huggingface_hub", "onnxruntime", "tokenizers")
    )
    try:
        vocabulary, weights = (
            hub.hf_hub_download(_MODEL, name) for name in ("tokenizer.json", "onnx/model_quantized.onnx")
        )
    except OSError as error:
        raise WorkbenchError(
            f'Cannot fetch {_MODEL} from Hugging Face: {error} Connect once, or use embedder="tfidf".'
        ) from error
    session = runtime.InferenceSession(weights, providers=["CPUExecutionProvider"])
    tokenizer = tokenizers.Tokenizer.from_file(vocabulary)
    if hasattr(tokenizer, "compile"):
        return partial(tokenizer.compile().encode, padding=None), session
    tokenizer.no_padding()  # Before 1.0, which is what sentence-transformers installs.
    return tokenizer.encode, session


@cache
def _sentence_transformer(name: str) -> Embedder:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise WorkbenchError(f"{name} needs PyTorch. Run: pip install sentence-transformers") from error
    try:
        return SentenceTransformer(name).encode
    except (OSError, ValueError) as error:
        raise WorkbenchError(f"Cannot load {name}: {error} Check the name, and connect once.") from error
