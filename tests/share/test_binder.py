import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
BINDER = ROOT / "binder"


def test_the_pins_satisfy_pyproject_and_name_only_versions():
    pins = dict(line.split("==") for line in (BINDER / "requirements.txt").read_text().splitlines())
    assert not set("/:@ ") & set("".join([*pins, *pins.values()]))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    python = (BINDER / "runtime.txt").read_text().strip().removeprefix("python-")
    assert Requirement("python" + project["requires-python"]).specifier.contains(python)
    for needed in map(Requirement, project["dependencies"]):
        if not needed.marker or needed.marker.evaluate({"python_version": python}):
            assert needed.specifier.contains(pins.get(canonicalize_name(needed.name), "0")), (
                f"make pins: {needed}"
            )


def test_the_workspace_opens_a_notebook_that_exists():
    data = json.loads((BINDER / "workspace.json").read_text())["data"]
    assert (ROOT / data[data["layout-restorer:data"]["main"]["current"]]["data"]["path"]).is_file()


@pytest.mark.skipif(sys.platform == "win32", reason="Binder's scripts are for bash")
def test_the_build_goes_on_when_a_corpus_cannot_be_downloaded(tmp_path):
    stand_ins = {
        "python": 'case "$*" in *available*) echo one two;; *warm_umap*) echo "warm $NUMBA_CPU_NAME";; esac',
        "workbench": 'test "$2" = two',
        "jupyter": 'echo "$2"',
    }
    for name, script in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    environment = {"PATH": f"{tmp_path}{os.pathsep}{os.defpath}"}
    printed = subprocess.check_output(
        [BINDER / "postBuild"], cwd=ROOT, env=environment, text=True
    ).splitlines()
    assert printed[0].startswith("Going on without one.")
    assert printed[1:] == ["warm generic", "disable", "workspaces"]
