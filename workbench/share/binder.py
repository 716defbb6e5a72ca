"""The files that tell Binder, and a person, how to run a shared folder."""

import sys
from pathlib import Path
from urllib.parse import quote

from workbench.phrasing import counted
from workbench.share.environment import pins
from workbench.share.wheel import write_wheel

_START = """#!/usr/bin/env bash
# UMAP's compiled code is cached by processor, and the image runs on another than it was built on.
export NUMBA_CPU_NAME=generic
exec "$@"
"""
_POST_BUILD = """#!/usr/bin/env bash
set -euo pipefail
NUMBA_CPU_NAME=generic python -c "from workbench.patterns import warm_umap; warm_umap()"
# Jupyter's offer of news would cover the label panel.
jupyter labextension disable @jupyterlab/apputils-extension:announcements
"""
_README = """# Shared agent runs

Open `{notebook}`. It reads the {runs} in `corpus/` with Trajectory Workbench.

To run it here, with Python {python}, from this folder:

    python -m venv .venv
    .venv/bin/pip install -r binder/requirements.txt
    .venv/bin/jupyter lab

To run it on Binder, make this folder the top of a public GitHub repository, and fill in the link:

    {link}

Binder keeps nothing. Download any labels that you add there before you leave.
"""


def write_environment(folder: Path, packages: list[str], notebook: str, runs: int) -> str:
    """Write binder/ and the README, and give the form of the link."""
    binder, python = folder / "binder", "{}.{}".format(*sys.version_info)
    binder.mkdir()
    # The "./" has repo2docker copy the folder in before it installs.
    requirements = [*pins(packages), f"./binder/{write_wheel(binder).name}"]
    link = f"https://mybinder.org/v2/gh/OWNER/REPOSITORY/HEAD?urlpath={quote('lab/tree/' + quote(notebook))}"
    for name, text in {
        "binder/requirements.txt": "\n".join(requirements) + "\n",
        "binder/runtime.txt": f"python-{python}\n",
        "binder/start": _START,
        "binder/postBuild": _POST_BUILD,
        "README.md": _README.format(notebook=notebook, runs=counted(runs, "run"), python=python, link=link),
    }.items():
        (folder / name).write_bytes(text.encode())
        if text.startswith("#!"):
            (folder / name).chmod(0o755)
    return link
