"""Diagnosis by a language model, on an endpoint that the user names."""

from workbench.llm.judge import Judge

__all__ = ["Judge"]
