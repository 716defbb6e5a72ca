"""Starting JupyterLab on a working copy of the notebooks."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from workbench.assets import NOTEBOOKS
from workbench.errors import WorkbenchError

TOUR = "01-tour.ipynb"
_NEWS_PLUGIN = "@jupyterlab/apputils-extension:announcements"
_AS_COPIED = ".as-copied"
_OFFLINE = (
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
)


def copy_notebooks(folder: Path) -> list[str]:
    """Put the shipped notebooks in ``folder``, and name those left alone because they were edited."""
    record = folder / _AS_COPIED
    edited = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        untouched = set(record.read_text(encoding="ascii").split()) if record.exists() else set()
        current = {_digest(shipped) for shipped in NOTEBOOKS.glob("*.ipynb")}
        for copy in folder.glob("[0-9][0-9]-*.ipynb"):
            # An earlier release's notebook may have another name now, and would stand beside its successor.
            if _digest(copy) in untouched - current:
                copy.unlink()
        untouched |= current
        for shipped in sorted(NOTEBOOKS.glob("*.ipynb")):
            copy = folder / shipped.name
            if copy.exists() and _digest(copy) not in untouched:
                edited.append(copy.name)
            else:
                copy.write_bytes(shipped.read_bytes())
        record.write_text("\n".join(sorted(untouched)), encoding="ascii")
    except OSError as error:
        raise WorkbenchError(
            f"Cannot copy the notebooks to {folder}: {error}. Choose another --folder."
        ) from error
    return edited


def start_lab(folder: Path, logs: str | None, arguments: Sequence[str]) -> None:
    """Serve ``folder`` on loopback, with a token. The tour opens ``logs``, or else the sample."""
    from jupyterlab.labapp import LabApp

    os.environ["WORKBENCH_LOGS"] = logs or ""
    server = LabApp.initialize_server(
        [
            "--ip=127.0.0.1",
            "--allow-root",
            f"--ServerApp.root_dir={folder.resolve()}",
            f"--LabApp.default_url=/lab/tree/{TOUR}",
            *_OFFLINE,
            *arguments,
        ]
    )
    server.web_app.settings["page_config_hook"] = _without_news
    server.start()


def _without_news(_handler: object, page_config: dict[str, Any]) -> dict[str, Any]:
    """Even with no news to fetch, Jupyter offers some, in a prompt that covers the label panel."""
    return page_config | {"disabledExtensions": [*page_config.get("disabledExtensions", ()), _NEWS_PLUGIN]}


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
