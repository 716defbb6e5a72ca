"""Where the widgets, datasets and notebooks folders are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the three folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE / "_assets" if (_PACKAGE / "_assets").is_dir() else _PACKAGE.parent

WIDGETS = _ROOT / "widgets"
DATASETS = _ROOT / "datasets"
NOTEBOOKS = _ROOT / "notebooks"
