"""Runs in other formats, for training and for testing a fix."""

import lazy_loader

# Loaded on first use, since the report and the judge import only the masking from here.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
