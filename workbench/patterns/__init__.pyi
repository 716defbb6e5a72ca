from .patterns import Patterns as Patterns
from .projection import warm_umap as warm_umap
