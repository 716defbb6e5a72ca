import re
import subprocess
import sys
from pathlib import Path

import workbench as wb
from tests.api_reference import PAGE, TOPICS, render

ROOT = Path(__file__).parents[1]


def test_the_reference_lists_every_public_name_as_it_is():
    assert sorted(" ".join(TOPICS.values()).split()) == sorted(wb.__all__)
    assert PAGE.read_text(encoding="utf-8") == render(), "Run: python -m tests.api_reference"


def test_importing_and_loading_leave_the_slow_libraries_alone():
    slow = "{'sklearn', 'umap', 'altair', 'anywidget', 'ipywidgets', 'openai', 'distributed'}"
    code = (
        f"import sys, workbench as wb; wb.datasets.load('sample'); print(sorted({slow} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def test_the_manual_links_to_files_and_headings_that_exist():
    broken = []
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/*.ipynb")]:
        for path, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (heading and heading not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{heading}")
    assert broken == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
