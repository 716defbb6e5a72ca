import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import workbench as wb
from workbench.assets import DATASETS
from workbench.cli import app
from workbench.datasets.catalogue import load_logs_or_dataset
from workbench.views import lab, standalone

ROOT = Path(__file__).parents[1]
needs_make = pytest.mark.skipif(not shutil.which("make"), reason="make is not on the PATH")


def workbench(*arguments, cwd):
    return subprocess.run(
        [sys.executable, "-m", "workbench", *arguments], capture_output=True, text=True, cwd=cwd
    )


def test_summary_prints_counts_causes_and_problems(tmp_path, sample):
    (tmp_path / "runs.jsonl.gz").write_bytes((DATASETS / "sample.jsonl.gz").read_bytes())
    (tmp_path / "broken.json").write_text('{"messages": [')
    printed = workbench("summary", ".", cwd=tmp_path).stdout
    assert "240 runs" in printed
    assert "broken.json" in printed
    assert repr(wb.explain(sample)) in printed


@pytest.mark.parametrize("command", ["summary", "lab", "explore"])
def test_bad_input_is_one_message_and_a_failing_exit(tmp_path, command):
    done = workbench(command, "missing-logs", cwd=tmp_path)
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1
    assert "missing-logs" in done.stderr
    assert not list(tmp_path.iterdir())


def test_edited_notebooks_are_kept_and_untouched_ones_updated(tmp_path, monkeypatch):
    shipped, work = tmp_path / "shipped", tmp_path / "work"
    shipped.mkdir()
    monkeypatch.setattr(lab, "NOTEBOOKS", shipped)
    for version in ("first", "second"):
        for name in ("mine.ipynb", "untouched.ipynb"):
            (shipped / name).write_text(version)
        kept = lab.copy_notebooks(work)
        if version == "first":
            (work / "mine.ipynb").write_text("my work")
    assert kept == ["mine.ipynb"]
    assert [(work / name).read_text() for name in ("mine.ipynb", "untouched.ipynb")] == ["my work", "second"]


def test_a_renamed_notebook_replaces_its_old_copy_unless_that_was_edited(tmp_path, monkeypatch):
    work = tmp_path / "work"
    for release, names in {"old": ["02-logs", "03-why"], "new": ["02-load"]}.items():
        (tmp_path / release).mkdir()
        for name in names:
            (tmp_path / release / f"{name}.ipynb").write_text(name)
        monkeypatch.setattr(lab, "NOTEBOOKS", tmp_path / release)
        lab.copy_notebooks(work)
        if release == "old":
            (work / "03-why.ipynb").write_text("my work")
    assert {path.stem: path.read_text() for path in work.glob("*.ipynb")} == {
        "02-load": "02-load",
        "03-why": "my work",
    }


@pytest.mark.parametrize("command", [[], ["lab"]])
def test_help_gives_flags_no_type(command):
    shown = CliRunner().invoke(app, [*command, "--help"]).output
    assert "--help" in shown
    assert "bool" not in shown


@pytest.fixture
def served(monkeypatch, tmp_path):
    """What ``workbench explore`` would have served."""
    pages = []
    monkeypatch.setattr(standalone, "serve", lambda screen, settings, **_: pages.append(settings))
    monkeypatch.chdir(tmp_path)
    Path("chat.json").write_text(
        '[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes?"}]'
    )
    return pages


@pytest.mark.parametrize("option", ["--rules", "--behaviors", "--taxonomy", "--labels"])
def test_explore_reports_a_bad_file_before_it_serves(served, option):
    Path("wrong.yaml").write_text("[unclosed")
    error = CliRunner().invoke(app, ["explore", "chat.json", option, "wrong.yaml"]).exception
    assert isinstance(error, wb.WorkbenchError)
    assert "wrong.yaml" in str(error)
    assert not served


def test_explore_gives_its_kernel_paths_that_hold_in_another_folder(served, tmp_path):
    rules = shutil.copy(next((ROOT / "tests" / "stored" / "rules").glob("*.yaml")), "my rules.yaml")
    CliRunner().invoke(app, ["explore", "chat.json", "--rules", rules], catch_exceptions=False)
    assert [served[0][name] for name in ("logs", "labels", "rules", "taxonomy")] == [
        *(str(tmp_path / name) for name in ("chat.json", "labels", rules)),
        "agentrx",
    ]


@pytest.mark.parametrize("paths", [["jobs/v1/", "jobs/v2"], ["v1/logs", "v2/logs"]])
def test_several_folders_are_versions_to_explore_and_to_report(served, paths):
    for path in paths:
        Path(path).mkdir(parents=True)
        chat = [{"role": "user", "content": "Where am I?"}, {"role": "assistant", "content": path}]
        Path(path, "chat.json").write_text(json.dumps({"messages": chat}))
    CliRunner().invoke(app, ["explore", *paths], catch_exceptions=False)
    groups = load_logs_or_dataset(served[0]["logs"]).runs["group"].tolist()
    assert groups == (["v1", "v2"] if "jobs/v2" in paths else paths)
    assert "2 runs" in CliRunner().invoke(app, ["report", *paths], catch_exceptions=False).output


def test_a_dataset_can_be_one_of_the_versions(served):
    Path("chat.json").write_text(json.dumps({"messages": [{"role": "user", "content": "Where am I?"}]}))
    CliRunner().invoke(app, ["explore", "sample", "chat.json"], catch_exceptions=False)
    assert set(load_logs_or_dataset(served[0]["logs"]).runs["group"]) == {"sample", "chat.json"}


def test_explore_leaves_reading_the_logs_to_its_page(served, monkeypatch):
    Path("chat.json").write_text("[unclosed")
    CliRunner().invoke(app, ["explore", "chat.json"], catch_exceptions=False)
    monkeypatch.setenv("WORKBENCH_PAGE", json.dumps(["explore", served[0]]))
    assert "No runs could be read" in standalone.page().value


def make(folder, program, script, *arguments, **environment):
    """Run the Makefile as if the project were installed in ``folder``, with a script for one program."""
    (folder / "bin").mkdir()
    (folder / "bin" / program).write_text(f"#!/bin/sh\n{script}\n")
    (folder / "bin" / program).chmod(0o755)
    (folder / ".installed").touch()
    inherited = {k: v for k, v in os.environ.items() if not re.match("CI$|MAKE|MFLAGS|PYTEST_|LOGS$", k)}
    command = [shutil.which("make"), "--silent", f"VENV={folder}", *arguments]
    return subprocess.check_output(command, cwd=ROOT, env=inherited | environment, text=True)


@needs_make
@pytest.mark.parametrize("logs", [[], ['Ana\'s "best" logs/*.json']])
def test_make_lab_passes_the_logs_on_as_one_argument(tmp_path, logs):
    printed = make(tmp_path, "workbench", 'printf "%s\\n" "$@"', "lab", *(f"LOGS={path}" for path in logs))
    assert printed.splitlines() == ["lab", *logs]


@needs_make
def test_without_chromium_make_test_skips_the_browser_tests_and_says_why(tmp_path):
    # The whole suite would run itself, so this keeps to the tests that could start a browser.
    tests = (ROOT / "tests").rglob("test_*.py")
    using = {
        path.parent.name for path in tests if re.search(r"from (playwright|tests\.browser)", path.read_text())
    }
    assert using == {"browser"}
    script = f'exec "{sys.executable}" -m pytest -p no:cacheprovider tests/browser'
    printed = make(tmp_path, "pytest", script, "test", PATH=str(tmp_path / "bin"))
    assert "Chromium is not on the PATH" in printed
    assert re.fullmatch(r"=+ \d+ skipped in .*", printed.splitlines()[-1])
