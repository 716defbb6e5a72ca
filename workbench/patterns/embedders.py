"""Embedders of signature text. The default, TF-IDF, needs none."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from workbench.errors import WorkbenchError, import_extra
from workbench.patterns.projection import Vectors
from workbench.patterns.signatures import Embedder

_MODEL = "Xenova/all-MiniLM-L6-v2"


def embedder_from(choice: object) -> Embedder | None:
    """The function that ``embedder=`` stands for, or None for TF-IDF."""
    if callable(choice):
        return choice
    if not isinstance(choice, str) or choice.lower() not in ("tfidf", "minilm"):
        raise WorkbenchError(f'embedder must be "tfidf", "minilm" or a function of texts, not {choice!r}.')
    return minilm if choice.lower() == "minilm" else None


def minilm(texts: Sequence[str]) -> Vectors:
    """Mean-pooled all-MiniLM-L6-v2, quantised, on the CPU."""
    tokenizer, session = _model()
    vectors = []
    # One text at a time: the quantised model scales by batch, so a text's vector would depend on the others.
    for text in texts:
        ids = np.array([tokenizer.encode(text, padding=None).ids], dtype=np.int64)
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
    return tokenizers.Tokenizer.from_file(vocabulary).compile(), session
