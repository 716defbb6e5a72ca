"""``workbench check``: whether new runs regressed from a baseline, for CI."""
