"""The ``workbench`` command. It parses arguments and calls the public API."""

import io
import sys
import traceback
from pathlib import Path
from typing import Annotated, Any

import typer

import workbench as wb
from workbench.files import expanded
from workbench.views import lab as jupyter

app = typer.Typer(
    help="See how AI agents fail, at which step and how often.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help gives every flag, and --help too, the type <bool>.
)
Logs = Annotated[
    str, typer.Argument(help="A file, folder, glob, archive or URL of logs, or the name of a dataset.")
]
Versions = Annotated[
    list[str],
    typer.Argument(help="Logs or the name of a dataset. Several are compared as versions, so quote a glob."),
]
RulesFile = Annotated[Path | None, typer.Option(help="A file of your own rules.")]
Behaviors = Annotated[Path | None, typer.Option(help="A saved behaviour, or a folder of them.")]
Port = Annotated[int, typer.Option(help="The first port to try.")]
Browser = Annotated[bool, typer.Option(help="Open a browser.")]
Mask = Annotated[bool, typer.Option(help="Redact keys, tokens, passwords and e-mail addresses.")]
Redact = Annotated[
    list[str] | None, typer.Option(help="A regular expression for more to redact. Repeatable.")
]
Keep = Annotated[list[str] | None, typer.Option(help="A regular expression for values to keep. Repeatable.")]


@app.command()
def explore(
    logs: Versions = ["sample"],  # noqa: B006 - it is never changed
    labels: Annotated[Path, typer.Option(help="Where labels and behaviours are kept.")] = Path("labels"),
    annotator: Annotated[str | None, typer.Option(help="Your name. Else the page asks for it.")] = None,
    rules: RulesFile = None,
    behaviors: Behaviors = None,
    taxonomy: Annotated[str, typer.Option(help="agentrx, mast, trail or a file.")] = "agentrx",
    port: Port = 8866,
    browser: Browser = True,
) -> None:
    """See why runs failed, on a page with no code showing."""
    from workbench.views import standalone

    settings = standalone.explorer_settings(_grouped(logs), labels, annotator, rules, behaviors, taxonomy)
    standalone.serve("explore", settings, port=port, browser=browser)


@app.command()
def lab(
    logs: Annotated[str | None, typer.Argument(help="Your logs. Without them, the simulated sample.")] = None,
    folder: Annotated[Path, typer.Option(help="Where notebooks and labels are kept.")] = Path(
        "workbench-notebooks"
    ),
    port: Port = 8888,
    browser: Browser = True,
) -> None:
    """Open the tour in JupyterLab."""
    where = logs and _located(logs)
    for name in jupyter.copy_notebooks(folder):
        typer.echo(f"Keeping your edited {folder / name}.")
    jupyter.start_lab(folder, where, [f"--port={port}", *([] if browser else ["--no-browser"])])


@app.command()
def annotate(
    logs: Logs,
    annotator: Annotated[str, typer.Option(help="Your name, as the study file has it.")],
    labels: Annotated[Path, typer.Option(help="The labels folder, with its study file.")] = Path("labels"),
    mode: Annotated[str | None, typer.Option(help="blind or assisted, for every run.")] = None,
    order: Annotated[str | None, typer.Option(help="priority, patterns, uncertainty or random.")] = None,
    taxonomy: Annotated[str | None, typer.Option(help="agentrx, mast, trail or a file.")] = None,
    port: Port = 8866,
    browser: Browser = True,
) -> None:
    """Label runs on a page with no code showing."""
    from workbench.views import standalone

    settings = standalone.annotator_settings(_located(logs), labels, annotator, mode, order, taxonomy)
    standalone.serve("annotate", settings, port=port, browser=browser)


@app.command()
def summary(
    logs: Logs = "sample",
    rules: RulesFile = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON in place of text.")] = False,
) -> None:
    """Print the counts, the problems in reading, why runs failed and what to try."""
    corpus = _corpus(logs)
    why = wb.explain(corpus, rules=rules)
    if json:
        from workbench.diagnosis.summary_json import summary_json

        typer.echo(summary_json(why), nl=False)
        return
    typer.echo(f"{corpus!r}\n\n{why!r}")
    if why.runs.empty and why.moments.empty and corpus.runs["success"].isna().any():
        typer.echo(f"\n{wb.find_patterns(corpus, rules=rules)!r}")


@app.command()
def compare(
    old: Logs,
    new: Logs,
    rules: RulesFile = None,
    patterns: Annotated[Path | None, typer.Option(help="A file of saved patterns.")] = None,
    behaviors: Behaviors = None,
) -> None:
    """Print how the new runs differ from the old: pass rate, tasks, causes, checks and cost."""
    from workbench.corpus.concatenation import joined

    both = joined({"old": _corpus(old), "new": _corpus(new)})
    typer.echo(repr(wb.compare(both, by="group", rules=rules, patterns=patterns, behaviors=behaviors)))


@app.command()
def check(
    new: Annotated[str, typer.Argument(help="The new runs: logs or a store.")],
    baseline: Annotated[str, typer.Option(help="The runs to measure them against.")],
    settings: Annotated[Path | None, typer.Option(help="A YAML file of margins, rules and limits.")] = None,
    json: Annotated[Path | None, typer.Option(help="Write the result to this file as JSON.")] = None,
    junit: Annotated[Path | None, typer.Option(help="Write it as JUnit XML.")] = None,
    markdown: Annotated[Path | None, typer.Option(help="Write it as Markdown, for a pull request.")] = None,
    subset: Annotated[bool, typer.Option("--subset", help="Only some tasks were meant to run.")] = False,
    drop: Annotated[str, typer.Option(help="Say how many more runs would show this drop.")] = "5%",
    mask: Mask = True,
    redact: Redact = None,
    keep: Keep = None,
) -> None:
    """Exit with 0 if nothing regressed, 1 if something did, and 2 if the check could not be made."""
    try:
        from workbench.comparison.gate.command import run_check

        files = {"json": json, "junit": junit, "markdown": markdown}
        code = run_check(new, baseline, settings, files, subset, drop, _mask(mask, redact, keep))
    except wb.WorkbenchError as error:
        typer.echo(f"workbench: {error}", err=True)
        code = 2
    except (Exception, KeyboardInterrupt):  # noqa: BLE001 - Python's own exit code would mean a regression
        traceback.print_exc()
        code = 2
    raise typer.Exit(code)


@app.command()
def report(
    logs: Versions,
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")] = Path("report.html"),
    labels: Annotated[Path | None, typer.Option(help="A labels folder. By default labels/, if any.")] = None,
    rules: RulesFile = None,
    by: Annotated[str | None, typer.Option(help="The run column to compare by.")] = None,
    baseline: Annotated[str | None, typer.Option(help="The side to measure the others against.")] = None,
    title: Annotated[str | None, typer.Option(help="The heading.")] = None,
    mask: Mask = True,
    redact: Redact = None,
    keep: Keep = None,
    max_mb: Annotated[float, typer.Option(help="The size limit, in megabytes.")] = 15,
) -> None:
    """Write one HTML file with the causes, the comparison and the runs, which opens offline."""
    shown: dict[str, Any] = {"labels": labels, "rules": rules, "by": by, "baseline": baseline, "title": title}
    corpus = _corpus(_grouped(logs) if logs[1:] else logs[0])
    typer.echo(wb.write_report(corpus, output, mask=_mask(mask, redact, keep), max_mb=max_mb, **shown))


@app.command()
def share(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder to write.")],
    notebook: Annotated[
        Path | None, typer.Option(help="Your notebook. Without it, one that explores.")
    ] = None,
    logs: Annotated[
        str | None, typer.Option(help="A store, logs or a dataset. By default, what the notebook loads.")
    ] = None,
    labels: Annotated[Path | None, typer.Option(help="By default, labels/ beside the notebook.")] = None,
    include: Annotated[list[Path] | None, typer.Option(help="Another file to copy. Repeatable.")] = None,
    mask: Mask = True,
    redact: Redact = None,
    keep: Keep = None,
) -> None:
    """Write a folder that Binder can open: a notebook with its runs, labels and environment."""
    from workbench.share import folder as sharing

    said = sharing.share(
        folder,
        notebook=notebook,
        logs=logs,
        labels=labels,
        include=include or (),
        mask=_mask(mask, redact, keep),
    )
    typer.echo("\n".join(said))


@app.command()
def secrets(logs: Logs, redact: Redact = None, keep: Keep = None) -> None:
    """List what a report, a shared folder or an export of these logs would redact."""
    found = wb.Redactor(redact or (), keep=keep or ()).find(_corpus(logs))
    # Control codes are shown as escapes, so that no value can act on the terminal.
    shown = (
        found.drop(columns="placeholder").astype(object).fillna("").map(lambda cell: repr(str(cell))[1:-1])
    )
    typer.echo(shown.to_string(index=False, max_colwidth=50) if len(found) else "Found nothing to redact.")


@app.command()
def ingest(
    logs: Annotated[str, typer.Argument(help="A file, folder, glob, archive or URL of logs.")],
    store: Annotated[str, typer.Argument(help="The store's folder or URL.")],
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler, as tcp://HOST:PORT.")] = None,
    workers: Annotated[int | None, typer.Option(help="Local processes. By default, one per core.")] = None,
    prune: Annotated[bool, typer.Option(help="Drop the runs of files that are gone.")] = False,
    diagnose: Annotated[bool, typer.Option(help="Keep findings, suspects and patterns too.")] = True,
    rules: Annotated[str | None, typer.Option(help="A file of your own rules.")] = None,
    outcomes: Annotated[str | None, typer.Option(help="A table of verdicts by run or task.")] = None,
) -> None:
    """Read new and changed logs into a Parquet store. Run it again to resume."""
    options: dict[str, Any] = {"prune": prune, "diagnose": diagnose, "rules": rules, "outcomes": outcomes}
    typer.echo(repr(wb.ingest(logs, store, client=scheduler, workers=workers, **options)))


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


@app.command()
def score_judge(
    model: Annotated[str, typer.Option(envvar="WORKBENCH_JUDGE_MODEL", help="As the endpoint calls it.")],
    logs: Annotated[
        list[str] | None, typer.Argument(help="Labelled corpora. By default, the two public ones.")
    ] = None,
    base_url: Annotated[
        str | None, typer.Option(envvar="WORKBENCH_JUDGE_URL", help="An OpenAI-compatible endpoint.")
    ] = None,
    api_key: Annotated[str | None, typer.Option(envvar="WORKBENCH_JUDGE_KEY", help="Its key.")] = None,
    batch: Annotated[
        Path | None, typer.Option(help="A folder of batch files, in place of an endpoint.")
    ] = None,
    method: Annotated[
        str, typer.Option(help="agentrx, combined, all_at_once, step_by_step or binary_search.")
    ] = "agentrx",
    samples: Annotated[int, typer.Option(help="How many answers vote.")] = 1,
    examples: Annotated[bool, typer.Option(help="Show labelled failures of other tasks.")] = False,
    reference: Annotated[bool, typer.Option(help="Show the answer key.")] = True,
    budget: Annotated[int | None, typer.Option(help="The most tokens to use.")] = None,
    context: Annotated[int, typer.Option(help="The model's context, in tokens.")] = 32_000,
    max_output: Annotated[int | None, typer.Option(help="Tokens for one reply.")] = None,
    concurrency: Annotated[int, typer.Option(help="The most requests in flight.")] = 4,
    dry_run: Annotated[bool, typer.Option(help="Count calls and tokens, and send nothing.")] = False,
) -> None:
    """Score a language model at finding the critical steps that people labelled."""
    from workbench.llm.scoring import score_judge_on

    limits: dict[str, Any] = {
        "budget": budget,
        "context": context,
        "max_output": max_output,
        "concurrency": concurrency,
    }
    # The batch folder wins over an endpoint that the environment names.
    judge = wb.Judge(model, base_url=None if batch else base_url, api_key=api_key, batch=batch, **limits)
    options = {"method": method, "samples": samples, "use_reference": reference}
    for name in logs or ("who-and-when", "agentrx-retail"):
        typer.echo(
            score_judge_on(judge, _corpus(name), with_examples=examples, dry_run=dry_run, **options) + "\n"
        )
    typer.echo(repr(judge))


def main() -> None:
    for command in app.registered_commands:
        command.short_help = command.callback.__doc__  # Or the list of commands cuts it off.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A pipe on Windows has no arrows.
    try:
        app()
    except wb.WorkbenchError as error:
        sys.exit(f"workbench: {error}")


def _mask(mask: bool, redact: list[str] | None, keep: list[str] | None) -> "bool | wb.Redactor":
    if not mask and (redact or keep):
        raise wb.WorkbenchError("--no-mask turns all redaction off. Leave it out to use --redact or --keep.")
    return mask and wb.Redactor(redact or (), keep=keep or ())


def _corpus(logs: str | dict[str, str]) -> "wb.Corpus":
    from workbench.datasets.catalogue import load_logs_or_dataset  # Too slow to import for --help.

    return load_logs_or_dataset(logs)


def _grouped(logs: list[str]) -> str | dict[str, str]:
    """Several logs as groups, named by the last part of their paths where that tells them apart."""
    if len(logs) == 1:
        return _located(logs[0])
    names = [Path(each).name for each in logs]
    return dict(zip(names if len({*names} - {""}) == len(logs) else logs, map(_located, logs), strict=True))


def _located(logs: str) -> str:
    """``logs`` as a kernel in another folder will find them."""
    from workbench.datasets.catalogue import is_dataset

    if "://" in logs or is_dataset(logs):
        return logs
    path = expanded(logs).absolute()
    if not path.exists() and not any(char in logs for char in "*?["):
        raise wb.WorkbenchError(f"There is no file or folder {logs}. Check the path.")
    return str(path)
