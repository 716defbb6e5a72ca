"""Recurring failures: signatures, clustering, the rules distilled from it, and the map."""

import lazy_loader

# Saved Binder folders call warm_umap from here. The modules write ``scipy.sparse.csr_array`` in full: SciPy
# then imports a subpackage at its first use, and a screen that shows no patterns does not wait for it.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
