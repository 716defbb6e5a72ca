"""The corpus store: Parquet files that never change, and a manifest that names the current ones.

This is version 1 of the format. A write adds files, replaces the manifest in one step, and then deletes the
old files. While it switches over, or after it was killed just then, the folders hold old and new files
together, so a query that may run at such a time should read the files that the manifest names.

- ``manifest.json``: ``format``, ``version``, ``name``, the ``generation`` that names each table's file, and
  the list of ``steps`` files.
- ``runs/``, ``labels/``, ``problems/``: one file each, ``<generation>.parquet``.
- ``steps/``: Zstandard parts of up to 128 MB before compression. A run lies in one row group of about 2 MB.
- ``index/``: each run's part, row group, first row and checksum, and whether its verdict came from
  ``outcomes=``.
- ``images/``, ``image_index/``: each picture once, under the hash of its bytes, and the file for each entry
  of ``steps.images``.
- ``ingest/``: what each log file gave and depended on, with its full path, and the steps of runs left out
  as copies.
- ``results/``: kept results, filed by task under a checksum of its runs and steps. Their layout may change.
- ``search/``: in a large store, the text of each part once more, to be searched. It can be deleted.
- ``pending/``: files that are not yet part of the store.
"""
