from .patterns import Patterns as Patterns
from .umap_job import warm_umap as warm_umap
