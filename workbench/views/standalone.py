"""The explorer or the annotator's screen as a page with no code showing, served by Voilà."""

import json
import os
import sys
import tempfile
import threading
import webbrowser
from html import escape
from pathlib import Path
from typing import Any, Literal

import workbench as wb
from workbench.assets import WIDGETS
from workbench.corpus import corpus_of
from workbench.datasets.catalogue import fetch, is_dataset, load_logs_or_dataset
from workbench.diagnosis.inputs import read_behaviors, read_rules
from workbench.errors import WorkbenchError
from workbench.files import expanded
from workbench.labels import LabelStore, load_taxonomy

# The notebook is the same for everyone. What the user typed reaches its kernel in this variable, as JSON.
_SETTINGS = "WORKBENCH_PAGE"
_CELL = f"from {__name__} import page\npage()"
_TITLES = {"explore": "Explorer", "annotate": "Labelling"}


def explorer_settings(
    logs: str | dict[str, str],
    labels: Path,
    annotator: str | None,
    rules: Path | None,
    behaviors: Path | None,
    taxonomy: str,
) -> dict[str, Any]:
    """The page's settings, tried out here so that a mistake is reported in the terminal.

    The logs are left to the page, which reads them at each visit and says what is wrong with them.
    """
    read_rules(rules)
    read_behaviors(behaviors)
    load_taxonomy(taxonomy)
    store = LabelStore(labels)
    store.frame()
    _download(logs)
    files = {"rules": rules, "behaviors": behaviors, "taxonomy": taxonomy}
    found = {name: _absolute(path) for name, path in files.items()}
    return {"logs": logs, "labels": str(store.folder), "annotator": annotator, **found}


def annotator_settings(
    logs: str, labels: Path, annotator: str, mode: str | None, order: str | None, taxonomy: str | None
) -> dict[str, Any]:
    """The same for the annotator's screen."""
    from workbench.study.session import folder_warning, require_allowed
    from workbench.study.study import Study

    study = Study(corpus_of([]), labels, order=order, taxonomy=taxonomy)
    require_allowed(study, annotator, mode)
    _download(logs)
    if warning := folder_warning(study)[0]:
        # A folder that was named on purpose usually holds a study, whose runs may be blind.
        mode = mode or (None if labels == Path("labels") else "blind")
        blind = " Suggestions are hidden; --mode assisted shows them." * (mode == "blind")
        print(f"{warning}{blind}", file=sys.stderr)
    options = {"annotator": annotator, "mode": mode, "order": order, "taxonomy": _absolute(taxonomy)}
    return {"logs": logs, "labels": str(study.store.folder), **options}


def serve(
    screen: Literal["explore", "annotate"], settings: dict[str, Any], *, port: int, browser: bool
) -> None:
    """Serve on loopback, with a token, until interrupted."""
    import nbformat
    from voila.app import Voila

    class Server(Voila):
        def setup_template_dirs(self) -> None:
            super().setup_template_dirs()
            self.template_paths.insert(0, str(WIDGETS / "page"))
            self.voila_configuration.prelaunch_hook = _set_xsrf_cookie

        def launch_browser(self) -> None:
            # Voilà's own opens the page without the token. A file keeps the token out of the process list.
            opener = Path(folder, "open.html")
            address = escape(self.display_url)
            opener.write_text(f'<meta http-equiv="refresh" content="0;url={address}">', encoding="utf-8")
            threading.Thread(target=webbrowser.open, args=[opener.as_uri()], daemon=True).start()

    os.environ[_SETTINGS] = json.dumps([screen, settings])
    with tempfile.TemporaryDirectory(prefix="workbench-page-") as folder:
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(_CELL)])
        notebook.metadata.title = f"{_TITLES[screen]} · Trajectory Workbench"
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
        nbformat.write(notebook, path := Path(folder, f"{screen}.ipynb"))
        Server.launch_instance(
            [
                str(path),
                "--Voila.ip=127.0.0.1",
                f"--port={port}",
                "--Voila.auto_token=True",
                f"--Voila.open_browser={browser}",
                "--VoilaConfiguration.allow_template_override=NO",
                "--VoilaConfiguration.show_tracebacks=True",
            ]
        )


def page() -> Any:
    """What the page's kernel shows. Each visit has a kernel of its own."""
    import ipywidgets
    from IPython.utils.capture import capture_output

    screen, options = json.loads(os.environ[_SETTINGS])
    try:
        with capture_output():  # A progress bar is closed before the page draws, and would show as an error.
            shown = getattr(wb, screen)(load_logs_or_dataset(options.pop("logs")), **options)
        return shown.add_class("twb-page")
    except WorkbenchError as error:
        return ipywidgets.HTML(f"<pre>{escape(str(error))}</pre>")


def _download(logs: str | dict[str, str]) -> None:
    """Fetch the datasets among ``logs`` now, since the page would not show the progress."""
    for name in filter(is_dataset, logs.values() if isinstance(logs, dict) else [logs]):
        fetch(name)


def _set_xsrf_cookie(request: Any, notebook: object, cwd: str) -> None:
    """Without it, a page that closes is not allowed to shut its kernel down, and kernels pile up."""
    _ = request.xsrf_token


def _absolute(path: Path | str | None) -> str | None:
    """The page's kernel runs in another folder. What is no path, such as a taxonomy's name, stays."""
    if path is None:
        return None
    found = expanded(path)
    return str(found.absolute() if isinstance(path, Path) or found.is_file() else path)
