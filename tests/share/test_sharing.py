import json
import os
import subprocess
import sys
import zipfile
from importlib import metadata

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

import workbench as wb
from tests.export.logs import ADDRESS, KEY, PASSWORD, leaky
from workbench.meaning.answers import AnswerStore
from workbench.share import binder
from workbench.share.folder import share

RUN = f"{ADDRESS}/1"
ANALYSIS = """
mine = corpus.search("{address}")["step"].tolist()
labels = wb.LabelStore({labels!r}).frame(corpus)[["step", "kind", "status"]].to_numpy().tolist()
print(mine, labels, wb.detect(corpus)[["step", "check"]].to_numpy().tolist())
"""


def write_notebook(path, *cells):
    path.parent.mkdir(exist_ok=True)
    nbformat.write(new_notebook(cells=[new_code_cell(c) if isinstance(c, str) else c for c in cells]), path)
    return path


def sources(path):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A store and labels, with the working folder set to them."""
    monkeypatch.chdir(tmp_path)
    leaky().save("store")
    store = wb.LabelStore("review")
    store.add(leaky(), RUN, 1, annotator=ADDRESS, note="A withdrawn remark.")
    store.add(leaky(), RUN, 3, annotator=ADDRESS, note=f"Sent {KEY} twice.")
    store.mark(RUN, "done", annotator=ADDRESS)
    return tmp_path


@pytest.fixture
def quick(home, monkeypatch):
    """The same, without the second that the wheel and the pins take."""
    monkeypatch.setattr(binder, "write_wheel", lambda folder: folder / "a.whl")
    monkeypatch.setattr(binder, "pins", list)
    return home


def test_a_shared_folder_gives_the_same_results_elsewhere_from_its_own_wheel(home, capsys):
    cells = [
        f"import workbench as wb\ncorpus = wb.load({str(home / 'store')!r})",
        ANALYSIS.format(address=ADDRESS, labels="../review"),
    ]
    shown = new_code_cell("", outputs=[new_output("stream", text=f"{PASSWORD}\n{KEY}")])
    write_notebook(home / "work" / "my study.ipynb", new_markdown_cell(f"Ask {ADDRESS}."), *cells, shown)
    os.chdir(home / "work")
    exec("\n".join(cells), {})
    expected = capsys.readouterr().out
    assert "[[3, 'critical', 'ok']]" in expected

    said = share(home / "out", notebook=home / "work" / "my study.ipynb", labels=home / "review")
    assert said[1] == "Redacted 2 e-mail addresses, 1 API key and 1 password or key."
    assert "Redaction changed the code in these cells, from the top: 3." in said
    assert said[-1].endswith("/OWNER/REPOSITORY/HEAD?urlpath=lab/tree/my%2520study.ipynb")
    (home / "store").rename(home / "gone")
    (home / "review").rename(home / "gone too")
    moved = (home / "out").rename(home / "moved")
    corpus = wb.load(moved / "corpus")
    files = [path for path in moved.rglob("*") if path.is_file()]
    everything = corpus.runs.to_csv() + corpus.steps.to_csv() + str([(p.name, p.read_bytes()) for p in files])
    for private in (KEY, PASSWORD, "larkspur", "withdrawn", str(home)):
        assert private not in everything
    assert wb.LabelStore(moved / "labels").progress()["status"].tolist() == ["done"]

    *pins, wheel = (moved / "binder" / "requirements.txt").read_text().splitlines()
    assert f"pandas=={metadata.version('pandas')}" in pins
    assert not [pin for pin in pins if pin.startswith(("editables", "trajectory", "pytest")) or "/" in pin]
    with zipfile.ZipFile(moved / wheel) as packed:
        packed.extractall(home / "site")
    # An installed wheel must be able to share in its turn, and to find its widgets and its sample.
    again = f"""
assert wb.__file__.startswith({str(home / "site")!r})
from workbench import assets, cli
assert (assets.WIDGETS / "widget.js").is_file() and wb.load_taxonomy("mast") and len(wb.datasets.available())
cli.app(["share", "../again", "--logs", "corpus"])
"""
    done = subprocess.run(
        [sys.executable, "-c", "\n".join([*sources(moved / "my study.ipynb"), again])],
        cwd=moved,
        env=os.environ | {"PYTHONPATH": str(home / "site")},
        capture_output=True,
        text=True,
    )
    assert done.stdout.startswith(expected + "Wrote ../again: explore.ipynb, 2 runs and 1 label."), (
        done.stderr
    )
    first, second = (zipfile.ZipFile(folder / wheel) for folder in (moved, home / "again"))
    assert {f.filename: f.CRC for f in first.filelist} == {f.filename: f.CRC for f in second.filelist}


@pytest.mark.skipif(not os.environ.get("WORKBENCH_TEST_INSTALL"), reason="set WORKBENCH_TEST_INSTALL")
def test_a_shared_folder_runs_in_a_new_environment_made_from_its_requirements(home):
    """It installs some 150 packages, and so runs only on request."""
    share(home / "out", logs="store", labels=home / "review")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    python = home / "env" / ("Scripts" if os.name == "nt" else "bin") / "python"

    def run(*command):
        return subprocess.check_output(command, cwd=home / "out", env=environment, text=True)

    run(sys.executable, "-m", "uv", "venv", "--python", sys.executable, home / "env")
    run(sys.executable, "-m", "uv", "pip", "install", "--python", python, "-r", "binder/requirements.txt")
    run(sys.executable, "-m", "uv", "pip", "check", "--python", python)
    assert run(python, "-c", "import workbench; print(workbench.__file__)").startswith(str(home / "env"))
    ran = run(python, "-m", "nbconvert", "--execute", "--to", "notebook", "--stdout", "explore.ipynb")
    shown = [
        output.get("data", {}) for cell in json.loads(ran)["cells"] for output in cell.get("outputs", ())
    ]
    assert any("application/vnd.jupyter.widget-view+json" in data for data in shown)
    assert "2 runs" in str(shown)


@pytest.mark.parametrize(
    ("written", "shared"),
    [
        (
            'é = "é"; c = wb.load(\n  "./store/"\n); c.runs["store"]',
            'é = "é"; c = wb.load("corpus"); c.runs["store"]',
        ),
        ('%time c = wb.load("store")\n!ls', '%time c = wb.load("corpus")\n!ls'),
        ('%%time\nc = wb.load({"a": "x/"}, scorer="s")', '%%time\nc = wb.load("corpus")'),
        ('wb.load("store"), wb.datasets.load("sample")', 'wb.load("corpus"), wb.datasets.load("sample")'),
        ('P = "../{name}/store"\nwb.load(P)', 'P = "corpus"\nwb.load("corpus")'),
        ("wb.datasets.load(x) if y else wb.load(x)", 'wb.load("corpus") if y else wb.load("corpus")'),
    ],
)
def test_the_notebook_is_pointed_at_the_shared_corpus(quick, written, shared):
    notebook = write_notebook(
        quick / "a.ipynb", "import workbench as wb", written.replace("{name}", quick.name)
    )
    before = notebook.read_bytes()
    said = share(quick / "out", notebook=notebook, logs="store")
    assert sources(quick / "out" / "a.ipynb")[1] == shared
    assert not [line for line in said if line.startswith("Warning")]
    assert notebook.read_bytes() == before


def test_what_the_notebook_needs_is_included_pinned_or_named(quick):
    (quick / "rules").mkdir()
    (quick / "rules" / "mine.yaml").write_text(f"contact: {ADDRESS}")
    (quick / "costs.csv").write_text("a")
    code = 'import json, yaml, helper\nfrom workbench import load\nload("store"), load("other/")'
    notebook = write_notebook(quick / "a.ipynb", code, 'open("rules/mine.yaml"), open("costs.csv")')
    said = share(quick / "out", notebook=notebook, logs="store", include=[quick / "rules" / "mine.yaml"])
    assert (quick / "out" / "rules" / "mine.yaml").read_text() == "contact: masked1@masked.invalid"
    assert (quick / "out" / "binder" / "requirements.txt").read_text().startswith("PyYAML\n")
    warnings = [line for line in said if line.startswith("Warning")]
    assert all(name in line for name, line in zip(["other/", "costs.csv", "helper"], warnings, strict=True))


def test_widget_state_is_dropped_and_pictures_are_kept(quick):
    picture = "AAAA/AKIA" + "Q7RW2LM9XC4VB8NZ/AAAA"
    cell = new_code_cell("1", outputs=[new_output("display_data", {"image/png": picture, "text/html": KEY})])
    notebook = new_notebook(cells=[cell], metadata={"widgets": {"state": "private"}})
    (quick / "a.ipynb").write_text(json.dumps(notebook), encoding="utf-8-sig")
    said = share(quick / "out", notebook=quick / "a.ipynb", logs="store")
    shared = nbformat.read(quick / "out" / "a.ipynb", 4)
    assert list(shared.metadata) == ["kernelspec"]
    assert shared.cells[0].outputs[0].data["image/png"] == picture
    assert shared.cells[0].outputs[0].data["text/html"].startswith("sk-masked")
    assert "AWS" not in said[1]


def test_values_that_an_output_cut_short_are_masked(quick):
    text = f"key\\n{KEY[:15]}... to {ADDRESS[:9]}… and loading_2..."
    outputs = [new_output("stream", text=text), new_output("display_data", {"text/html": text})]
    notebook = write_notebook(quick / "a.ipynb", new_code_cell("1", outputs=outputs))
    share(quick / "out", notebook=notebook, logs="store")
    printed, shown = nbformat.read(quick / "out" / "a.ipynb", 4).cells[0].outputs
    assert printed.text == shown.data["text/html"] == "key\\nmasked... to masked… and loading_2..."


def test_a_study_goes_along_and_redaction_can_be_turned_off(quick):
    wb.Study.create(leaky(), "review", annotators=[ADDRESS, "ben"])
    (quick / "plain").mkdir()
    share(quick / "masked", logs="store", labels=quick / "review")
    assert share(quick / "plain", logs="store", labels=quick / "review", mask=False)[1].startswith(
        "Nothing was redacted"
    )
    for folder, name in ("masked", "masked1@masked.invalid"), ("plain", ADDRESS):
        assert f"- {name}\n" in (quick / folder / "labels" / "study.yaml").read_text()
        labels = wb.LabelStore(quick / folder / "labels").frame(wb.load(quick / folder / "corpus"))
        assert labels[["run_id", "annotator", "step"]].to_numpy().tolist() == [[f"{name}/1", name, 3]]


def test_a_study_takes_along_the_taxonomy_that_it_names(quick):
    (quick / "ours.yml").write_text(f"categories:\n  Spam: Wrote to {ADDRESS}.")
    (quick / "review" / "study.yaml").write_text("taxonomy: ../ours.yml")
    share(quick / "out", logs="store", labels=quick / "review")
    (category,) = wb.Study(wb.load("out/corpus"), "out/labels").taxonomy.categories
    assert category.definition == "Wrote to masked1@masked.invalid."


def test_labels_of_other_runs_stay_behind(quick):
    leaky().filter("b").save("part")
    assert "Left out 1 label on runs that are not in this corpus." in share(
        quick / "out", logs="part", labels=quick / "review"
    )


@pytest.mark.parametrize(
    ("folder", "options", "cause"),
    [
        ("review", {}, "not an empty folder"),
        ("a.ipynb", {}, "not an empty folder"),
        ("out", {"logs": None}, "with --logs"),
        ("out", {"logs": "missing"}, "missing"),
        ("out", {"labels": "missing"}, "no labels folder"),
        ("out", {"notebook": "missing.ipynb"}, "Cannot read"),
        ("out", {"notebook": "sheet.bin"}, "not a notebook"),
        ("out", {"notebook": "a.ipynb"}, "may give other results"),
        ("out", {"include": "sheet.bin"}, "cannot be redacted"),
        ("out", {"include": "README.md"}, "which the folder needs"),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(quick, folder, options, cause):
    write_notebook(quick / "a.ipynb", "import workbench as wb", 'wb.load("store", success_threshold=0.5)')
    (quick / "sheet.bin").write_bytes(b"\xff\x00")
    (quick / "README.md").write_text("Mine.")
    before = {path: path.is_file() and path.read_bytes() for path in quick.rglob("*")}
    paths = {name: quick / path for name, path in options.items() if name != "logs"}
    if "include" in paths:
        paths["include"] = [paths["include"]]
    with pytest.raises(wb.WorkbenchError, match=cause):
        share(quick / folder, logs=options.get("logs", "store"), **paths)
    assert {path: path.is_file() and path.read_bytes() for path in quick.rglob("*")} == before


@pytest.mark.parametrize(
    "naming", ['wb.explore(c, labels="review")', 'F = Path(".") / "review"\nwb.Study(c, F)']
)
def test_the_labels_folder_that_the_notebook_names_is_taken(quick, naming):
    notebook = write_notebook(quick / "a.ipynb", 'import workbench as wb\nc = wb.load("store")', naming)
    said = share(quick / "out", notebook=notebook)
    assert said[0].endswith("2 runs and 1 label.")
    assert wb.LabelStore("out/review").frame(wb.load("out/corpus"))["status"].tolist() == ["ok"]
    assert sources(quick / "out" / "a.ipynb")[1] == naming


def test_a_load_of_two_folders_with_options_is_shared_as_it_is(quick):
    for name in ("old", "new"):
        wb.export.messages(leaky(), quick / "work" / name / "runs.jsonl")
    (quick / "work" / "grades.csv").write_text("task_id,success\nmail,false\n")
    code = 'OLD = "old/"\nc = wb.load({"v1": OLD, "v2": "new"}, outcomes="grades.csv")'
    notebook = write_notebook(quick / "work" / "a.ipynb", "import workbench as wb", code)
    said = share(quick / "out", notebook=notebook)
    runs = wb.load("out/corpus").runs
    assert runs[["group", "success"]].to_numpy().tolist() == [["v1", False]] * 2 + [["v2", False]] * 2
    assert sources(quick / "out" / "a.ipynb")[1].endswith('c = wb.load("corpus")')
    assert not [line for line in said if line.startswith("Warning")]


@pytest.mark.parametrize(
    ("code", "remedy"),
    [
        ("wb.load(folders())", 'corpus.save."to-share"'),
        ('wb.load("store"), wb.load("other")', "Choose it with --logs"),
        ('wb.load("store", colour=1)', "unexpected keyword"),
        ('wb.explore(wb.load("store"), labels="review"), wb.LabelStore("store")', "Choose one with --labels"),
    ],
)
def test_a_notebook_that_cannot_be_followed_is_told_what_to_do(quick, code, remedy):
    with pytest.raises(wb.WorkbenchError, match=remedy):
        share(quick / "out", notebook=write_notebook(quick / "a.ipynb", "import workbench as wb", code))


def test_taught_behaviors_and_their_answers_are_shared_under_redacted_names(quick):
    name = f"writes to {ADDRESS}"
    given = [{"run_id": RUN, "step": step, "present": step == 3} for step in (1, 3)]
    AnswerStore("review", name).add(leaky(), given, annotator="ana")
    behavior = wb.Behavior(name).fit(leaky(), wb.behavior_answers(leaky(), name, labels="review"))
    behavior.save(f"review/behaviors/{ADDRESS}.json")

    said = share(quick / "out", logs="store", labels=quick / "review")
    assert said[1] == "It also has 1 saved behaviour and 2 answers."
    (file,) = (quick / "out/labels/behaviors").iterdir()
    copy, corpus = wb.Behavior.load(file), wb.load("out/corpus")
    assert copy.predict(leaky())["score"].tolist() == pytest.approx(
        wb.Behavior.load(f"review/behaviors/{ADDRESS}.json").predict(leaky())["score"].tolist()
    )
    answers = wb.behavior_answers(corpus, copy.name, labels="out/labels")
    assert answers[["step", "present"]].to_numpy().tolist() == [[1, False], [3, True]]
    for path in (quick / "out/labels").rglob("*"):
        assert ADDRESS not in path.name + (path.read_text() if path.is_file() else "")
