"""The ``workbench`` command. It parses arguments and calls the public API."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import workbench as wb
from workbench.views import lab as jupyter

app = typer.Typer(
    help="See how AI agents fail, at which step and how often.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
Logs = Annotated[
    str, typer.Argument(help="A file, folder, glob, archive or URL of logs, or the name of a dataset.")
]


@app.command()
def lab(
    logs: Annotated[str | None, typer.Argument(help="Your logs. Without them, the simulated sample.")] = None,
    folder: Annotated[Path, typer.Option(help="Where notebooks and labels are kept.")] = Path(
        "workbench-notebooks"
    ),
    port: Annotated[int, typer.Option(help="The first port to try.")] = 8888,
    browser: Annotated[bool, typer.Option(help="Open a browser.")] = True,
) -> None:
    """Open the tour in JupyterLab."""
    where = logs and _located(logs)
    for name in jupyter.copy_notebooks(folder):
        typer.echo(f"Keeping your edited {folder / name}.")
    jupyter.start_lab(folder, where, [f"--port={port}", *([] if browser else ["--no-browser"])])


@app.command()
def summary(logs: Logs = "sample") -> None:
    """Print the counts, the problems in reading, and the top failure patterns."""
    corpus = _corpus(logs)
    typer.echo(f"{corpus!r}\n\n{wb.find_patterns(corpus)!r}")


@app.command()
def datasets(
    download: Annotated[list[str] | None, typer.Argument(help="Datasets to download now.")] = None,
) -> None:
    """List the sample and the public corpora."""
    for name in download or ():
        wb.datasets.load(name)
    for row in wb.datasets.available().to_dict("records"):
        typer.echo(row.pop("name"))
        for column, value in row.items():
            typer.echo(f"  {column:<12} {value}")


def main() -> None:
    try:
        app()
    except wb.WorkbenchError as error:
        sys.exit(f"workbench: {error}")


def _is_dataset(logs: str) -> bool:
    return not Path(logs).exists() and logs in wb.datasets.available()["name"].tolist()


def _corpus(logs: str) -> wb.Corpus:
    return wb.datasets.load(logs) if _is_dataset(logs) else wb.load(logs)


def _located(logs: str) -> str:
    """``logs`` as a kernel in another folder will find them."""
    if "://" in logs or _is_dataset(logs):
        return logs
    path = Path(logs).expanduser().absolute()
    if not path.exists() and not any(char in logs for char in "*?["):
        raise wb.WorkbenchError(f"There is no file or folder {logs}. Check the path.")
    return str(path)
