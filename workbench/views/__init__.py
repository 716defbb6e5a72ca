"""Widgets, charts and the report."""

import lazy_loader

# ``wb.charts`` is looked up here, and must not bring Altair along with every widget.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["charts"])
