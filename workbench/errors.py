"""The error that bad input raises, and the import of optional packages."""

import importlib
from types import ModuleType


class WorkbenchError(Exception):
    """Bad input. The message names the file, the cause and the remedy."""


class WorkbenchWarning(UserWarning):
    """The result is usable, but weaker than what was asked for."""


def import_extra(module: str, *, extra: str) -> ModuleType:
    """Import a package that only an extra installs, or say which extra that is."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise WorkbenchError(
            f"This needs {module}, which comes with the '{extra}' extra. "
            f'In the Trajectory Workbench folder, run: pip install ".[{extra}]"'
        ) from error
