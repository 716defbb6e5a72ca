"""An explanation in words: for a terminal, a notebook and a ticket."""

import re
from collections.abc import Iterator
from html import escape
from typing import Any, NamedTuple

import pandas as pd

from workbench.cards import MUTED, html_card
from workbench.diagnosis import review
from workbench.diagnosis.causes import MODEL_PREFIX
from workbench.phrasing import counted, listed, plain_lines
from workbench.redaction.secrets import redact_secrets

SOURCES = {
    "agent": "Agent",
    "harness": "Harness",
    "benchmark": "Benchmark",
    "user": "User",
    "unknown": "Not explained",
}
_MOST_CAUSES, _MOST_DETAILS, _EXAMPLES = 8, 3, 2


class Summary(NamedTuple):
    """The frames that the words are made from."""

    all_runs: pd.DataFrame
    runs: pd.DataFrame
    causes: pd.DataFrame
    table: pd.DataFrame
    warnings: pd.DataFrame
    notes: pd.DataFrame
    moments: pd.DataFrame


class _CauseEntry(NamedTuple):
    name: str
    facts: str
    details: str
    examples: list[str]
    advice: str


def as_text(summary: Summary) -> str:
    lines = [*(f"Warning: {message}" for message in summary.warnings["message"]), _heading(summary)]
    for entry in _entries(summary, _MOST_CAUSES):
        more = [entry.details, *entry.examples[:1], f"Try: {entry.advice}"]
        lines += ["", f"  {entry.name} ({entry.facts})", *(f"    {line}" for line in more if line)]
    return plain_lines([*lines, *_rest(summary)])


def as_html(summary: Summary) -> str:
    parts = [f"<p>⚠ <b>{escape(message)}</b></p>" for message in summary.warnings["message"]]
    parts.append(f"<p><b>{escape(_heading(summary))}</b></p>")
    for entry in _entries(summary, _MOST_CAUSES):
        muted = "".join(f"<br>{escape(line)}" for line in [entry.details, *entry.examples[:1]] if line)
        parts.append(
            f'<p><b>{escape(entry.name)}</b> <span style="{MUTED}">· {escape(entry.facts)}{muted}</span>'
            f"<br>Try: {escape(entry.advice)}</p>"
        )
    return html_card("".join(parts), filter(None, _rest(summary)))


def as_markdown(summary: Summary) -> str:
    blocks = [f"# {_literal(_heading(summary))}"]
    blocks += [f"> **Warning.** {_literal(message)}" for message in summary.warnings["message"]]
    for entry in _entries(summary, len(summary.causes) + len(summary.moments)):
        blocks += [f"## {_literal(entry.name)}", _literal(f"{entry.facts}. {entry.details}".strip())]
        blocks += [f"**What to try.** {_literal(entry.advice)}"]
        blocks += ["\n".join(f"- {_literal(example)}" for example in entry.examples)]
    blocks += map(_literal, _notes(summary))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _heading(summary: Summary) -> str:
    if len(summary.moments):
        counts = summary.moments["kind"].value_counts()
        nouns = {kind: kind for kind in review.KINDS} | {review.TAUGHT_KIND: "flagged step"}
        kinds = ", ".join(counted(counts[kind], noun) for kind, noun in nouns.items() if kind in counts)
        return (
            f"Review of {counted(summary.all_runs['success'].isna().sum(), 'run')} with no verdict: {kinds}"
        )
    if summary.runs.empty:
        graded = summary.all_runs["success"].notna().any()
        return "No run failed." if graded else "These runs have no verdicts, so none is known to have failed."
    counts = summary.runs["source"].value_counts()
    sources = ", ".join(f"{name.lower()} {counts[key]:,}" for key, name in SOURCES.items() if key in counts)
    return f"Why {counted(len(summary.runs), 'run')} failed: {sources}"


def _entries(summary: Summary, most: int) -> Iterator[_CauseEntry]:
    """The commonest causes, and always the unexplained runs."""
    if len(summary.moments):
        yield from _review_entries(summary.moments, most)
    shown = summary.causes[(summary.causes.index < most) | (summary.causes["source"] == "unknown")]
    for cause in shown.itertuples():
        table, runs = (frame[frame["cause"] == cause.cause] for frame in (summary.table, summary.runs))
        details = [f"{row.detail} ({row.runs:,})" for row in table.dropna(subset="detail").itertuples()]
        lead = "Patterns to look at" if cause.source == "unknown" else "Details"
        examples = runs.dropna(subset="basis").sort_values("basis", ascending=False, kind="stable")
        yield _CauseEntry(
            cause.name,
            _facts(cause),
            f"{lead}: {listed(details, _MOST_DETAILS)}." if details else "",
            list(map(_example, examples.head(_EXAMPLES).itertuples())),
            cause.advice,
        )


def _review_entries(moments: pd.DataFrame, most: int) -> Iterator[_CauseEntry]:
    """The costliest causes, and always the risks and taught behaviours."""
    causes, moments = review.ranked(moments), review.costliest_first(moments)
    for cause in causes[(causes.index < most) | causes["kind"].isin(review.UNCHARGED)].itertuples():
        own = moments[(moments["kind"] == cause.kind) & (moments["cause"] == cause.cause)]
        counts = own["detail"].value_counts()
        details = [f"{detail} ({counts[detail]:,})" for detail in review.ranked_details(own)]
        kind = "taught" if cause.kind == review.TAUGHT_KIND else cause.kind
        facts = [kind, f"{counted(cause.moments, 'time')} in {counted(cause.runs, 'run')}"]
        yield _CauseEntry(
            cause.name,
            ", ".join([*facts, *_spending(cause)]),
            f"Details: {listed(details, _MOST_DETAILS)}." if details else "",
            list(map(_example, own.head(_EXAMPLES).itertuples())),
            cause.advice,
        )


def _spending(cause: Any) -> Iterator[str]:
    seconds, cost, tokens = (0 if pd.isna(value := getattr(cause, name)) else value for name in review.SPENT)
    if seconds >= 1:
        yield f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
    if cost or tokens:
        yield f"${cost:,.2f}" if cost >= 0.005 else counted(tokens, "token")


def _facts(cause: Any) -> str:
    facts = [
        f"{counted(cause.runs, 'run')} in {counted(cause.tasks, 'task')}",
        f"{cause.share:.0%} of failures",
    ]
    if cause.source == "unknown":
        return ", ".join(facts)
    basis = (
        "proven" if cause.proven == cause.runs else f"{cause.proven:,} proven" if cause.proven else "likely"
    )
    if cause.cause.startswith(MODEL_PREFIX):
        basis = "model-labelled"
        if cause.controls:
            facts.append(f"in {round(cause.share_passed * cause.controls)} of {cause.controls} passes read")
    elif pd.notna(cause.share_passed) and cause.share_passed >= 0.005:
        facts.append(f"also in {cause.share_passed:.0%} of passes")
    return ", ".join([cause.source, *facts, basis, f"worth at most {100 * cause.gain:.1f} points"])


def _example(run: Any) -> str:
    return f"{run.run_id}{'' if pd.isna(run.step) else f', step {run.step}'}: {run.evidence}"


def _rest(summary: Summary) -> list[str]:
    if len(summary.moments):
        rest = review.ranked(summary.moments).iloc[_MOST_CAUSES:]
        cheaper = rest.loc[~rest["kind"].isin(review.UNCHARGED), "name"]
        return (["", f"Less costly: {'; '.join(cheaper)}."] if len(cheaper) else []) + _notes(summary)
    rest = summary.causes.iloc[_MOST_CAUSES:].query("source != 'unknown'")
    rarer = f"Not shown: {counted(len(rest), 'rarer cause')}, in {counted(rest['runs'].sum(), 'run')}."
    lines = [*([rarer] if len(rest) else []), *_notes(summary)]
    return ["", *lines] if lines else []


def _notes(summary: Summary) -> list[str]:
    return [f"Note: {message}" for message in summary.notes["message"]]


def _literal(text: str) -> str:
    """Log text stays text: nothing in it becomes a link, a mention, a picture or markup."""
    return re.sub(r"[\\`*_\[\]<>|~&$#@]|(?<=\w):(?=//)", r"\\\g<0>", " ".join(redact_secrets(text).split()))
