"""``ingest``: logs to a store, file by file, on any number of workers."""

from workbench.ingestion.ingesting import ingest

__all__ = ["ingest"]
