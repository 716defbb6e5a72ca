"""The corpus store: Parquet files that never change, and a manifest that names the current ones.

docs/large-corpora.md describes the format.
"""
