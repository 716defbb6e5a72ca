"""See how AI agents fail, at which step, how often, and whether the new version helped.

>>> import workbench as wb
>>> wb.explore(wb.load("logs/"))
"""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported on first use, because scikit-learn,
# Altair and the widgets take seconds to load.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
