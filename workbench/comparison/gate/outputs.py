"""A record in words: for a terminal, a pull request and a CI server's test report."""

import re
from collections.abc import Callable, Iterator
from xml.etree import ElementTree

from workbench.comparison.display import AMONG_MANY, USAGE, points
from workbench.comparison.gate.decision import LIMIT
from workbench.comparison.gate.faults import COMPLETENESS
from workbench.comparison.gate.record import Record
from workbench.comparison.gate.settings import PASS_RATE, TASKS_NOT_RUN
from workbench.detectors.observation import TYPES
from workbench.diagnosis.causes import UNEXPLAINED
from workbench.documents import document_bytes
from workbench.phrasing import counted, plain_lines

Quote = Callable[[str], str]
"""Marks text that may come from a log."""
# With these, a comment stays within GitHub's 65,536 characters.
_MOST_DETAILED, _MOST_ROWS, _LONGEST_QUOTE = 6, 15, 320
_UNFOLDED = 2
_REASONS = {
    "clear": "more than chance explains",
    "never": "must never happen",
    "lost": "too many to judge the rest",
    "limit": "over the limit",
    "chance": "may be chance",
    "margin": "within its margin",
    "outweighed": "allowed, as the pass rate clearly rose",
}


def as_json(record: Record) -> bytes:
    return document_bytes(record, as_json=True)


def as_text(record: Record) -> str:
    lines = [_headline(record, str), _scope(record, str)]
    failures = _reported(record, "failed")
    for result in failures[:_MOST_DETAILED]:
        lines += ["", f"FAILED  {_line(result, str)}", *(f"  - {x}" for x in _details(result, record, str))]
    lines += [""] * (len(failures) > _MOST_DETAILED)
    lines += [f"FAILED  {_line(result, str)}" for result in failures[_MOST_DETAILED:]]
    if warnings := _reported(record, "warning"):
        lines += ["", "Worse, but not failing the check:", *(f"  - {_line(each, str)}" for each in warnings)]
    return plain_lines([*lines, "", *_closing(record, str)])


def as_markdown(record: Record) -> bytes:
    if record["status"] == "error":
        return f"### ⚠️ The check could not be made\n\n{_code(record['error'], 2000)}\n".encode()
    failures, warnings = _reported(record, "failed"), _reported(record, "warning")
    blocks = [f"### {'❌' if failures else '✅'} {_headline(record, _code)}", _scope(record, _code)]
    blocks += _table(failures)
    for place, result in enumerate(failures[:_MOST_DETAILED]):
        blocks += ["<details><summary>Examples of the others</summary>"] * (place == _UNFOLDED)
        if details := "\n".join(f"- {line}" for line in _details(result, record, _code)):
            blocks += [f"**{_title(result, _code)}**", details]
    blocks += ["</details>"] * (len(failures) > _UNFOLDED)
    if warnings:
        blocks += ["**Worse, but not failing the check**", *_table(warnings)]
    return ("\n\n".join([*blocks, *_closing(record, _code)]) + "\n").encode()


def as_junit(record: Record) -> bytes:
    """A test case for each measure."""
    suite = ElementTree.Element("testsuite", name="workbench check")

    def add(kind: str, name: str, tag: str | None, lines: list[str]) -> None:
        case = ElementTree.SubElement(
            suite, "testcase", classname=f"workbench.{kind}", name=plain_lines([name])
        )
        attributes = {"message": plain_lines(lines[:1])} if tag else {}
        ElementTree.SubElement(case, tag or "system-out", attributes).text = plain_lines(lines)

    if record["status"] == "error":
        add("input", "The check could be made", "error", record["error"].splitlines())
    for result in record.get("results", ()):
        tag = "failure" if result["status"] == "failed" else None
        add(result["kind"], result["name"], tag, [_line(result, str), *_details(result, record, str)])
    for name, path in {"tests": "testcase", "failures": "*/failure", "errors": "*/error"}.items():
        suite.set(name, str(len(suite.findall(path))))
    suites = ElementTree.Element("testsuites", suite.attrib)
    suites.append(suite)
    ElementTree.indent(suites)
    return ElementTree.tostring(suites, "utf-8", xml_declaration=True) + b"\n"


def _reported(record: Record, status: str) -> list[Record]:
    return [each for each in record["results"] if each["status"] == status and not each["same_as"]]


def _headline(record: Record, quote: Quote) -> str:
    if failures := _reported(record, "failed"):
        more = f", and {counted(len(failures) - 1, 'other regression')}" * (len(failures) > 1)
        return f"Check failed: {_title(failures[0], quote)} {_values(failures[0])}{more}"
    if record["sensitivity"]["smallest_drop"] is None and record["sensitivity"]["smallest_rise"] is None:
        return "Check passed, but there are too few runs to show a regression"
    return "Check passed: no clear regression"


def _scope(record: Record, quote: Quote) -> str:
    new, old = (
        f"{quote(record[side]['name'])} ({counted(record[side]['runs'], 'run')})"
        for side in ("new", "baseline")
    )
    scope = f"Compared {new} with the baseline {old} on {counted(record['shared_tasks'], 'shared task')}."
    for result in record["results"]:
        if result["kind"] == PASS_RATE and not result["reason"]:
            scope += f" Pass rate {_values(result)}, {_change(result)}."
    return scope


def _line(result: Record, quote: Quote) -> str:
    reason = f", {_why(result)}" if result["reason"] else ""
    return f"{_title(result, quote)}{_name(result, quote)}: {_values(result)}, {_change(result)}{reason}"


def _why(result: Record) -> str:
    is_corrected = result["reason"] == "chance" and (result["low"] or 0) * (result["high"] or 0) > 0
    return AMONG_MANY if is_corrected else _REASONS[result["reason"]]


def _table(results: list[Record]) -> list[str]:
    rows = [["Measure", "Baseline → new", "Change (95% interval)", "Why"], ["---"] * 4]
    for each in results[:_MOST_ROWS]:
        name = _title(each, _code) + _name(each, _code)
        # Even in code, a bar would end the cell.
        rows.append([name.replace("|", "¦"), _values(each), _change(each), _why(each)])
    rest = [f"{len(results) - _MOST_ROWS:,} more are in the JSON."] * (len(results) > _MOST_ROWS)
    return ["\n".join(f"| {' | '.join(row)} |" for row in rows), *rest] if results else []


def _details(result: Record, record: Record, quote: Quote) -> Iterator[str]:
    for example in result["examples"]:
        step = "" if example["step"] is None else f", step {example['step']}"
        shown = f"{quote(example['run_id'])}{step}" + f": {quote(example['evidence'])}" * bool(
            example["evidence"]
        )
        if cause := example.get("cause"):
            share = f"{cause['runs']:,} of the {counted(result['runs'], 'failure')} in tasks that got worse"
            yield f"{_title(cause, quote)} ({share}). Example: {shown}"
        else:
            yield shown
    if same := [_title(each, quote) for each in record["results"] if each["same_as"] == result["name"]]:
        yield f"Also seen as: {'; '.join(list(dict.fromkeys(same))[:4])}."
    causes = [each["cause"] for each in result["examples"] if "cause" in each]
    if advice := (causes[0] if causes else result)["advice"]:
        is_ours = result["kind"] == COMPLETENESS or advice in {each.advice for each in TYPES.values()}
        yield f"Try{', for the top cause' * (len(causes) > 1)}: {advice if is_ours else quote(advice)}"


def _closing(record: Record, quote: Quote) -> Iterator[str]:
    drop, rise, asked, more = (
        record["sensitivity"][key] for key in ("smallest_drop", "smallest_rise", "drop", "more_runs")
    )
    is_graded = any(each["kind"] == PASS_RATE for each in record["results"])
    shown = [f"a drop of {drop * 100:.0f} points in the pass rate"] if drop else []
    shown += [f"a new fault in {rise:.0%} of runs"] if rise else []
    sentences = [f"This many runs catch {' or '.join(shown)} four times in five."] if shown else []
    if shown and is_graded and not drop:
        sentences.append("They are too few to catch a drop in the pass rate.")
    if more:
        change = f"a drop of {asked * 100:g} points" if is_graded else f"one in {asked * 100:g}% of runs"
        sentences.append(f"To catch {change}, add about {counted(more, 'run')} to each side.")
    yield " ".join(sentences)
    for note in record["notes"]:
        yield f"Note: {note['message']}" + (f" {quote(note['detail'])}" if note["detail"] else "")


def _title(result: Record, quote: Quote) -> str:
    is_ours = result.get("kind") in (PASS_RATE, COMPLETENESS, LIMIT)
    built_in = {each.title for each in (*TYPES.values(), UNEXPLAINED)}
    return result["title"] if is_ours or result["title"] in built_in else quote(result["title"])


def _name(result: Record, quote: Quote) -> str:
    """What the settings call it."""
    if result["kind"] in (PASS_RATE, LIMIT):
        return ""
    if result["name"].startswith("pattern-"):
        return " (pattern)"
    kind = "" if result["kind"] in (COMPLETENESS, "finding") else f"{result['kind']} "
    return f" ({kind}{quote(result['name'])})"


def _values(result: Record) -> str:
    form = USAGE[result["name"]][1] if result["kind"] == LIMIT else "{:.0%}"
    return " → ".join(
        "?" if v is None else form.format(v) for v in (result["baseline_value"], result["value"])
    )


def _change(result: Record) -> str:
    if result["kind"] == LIMIT:
        return f"limit {USAGE[result['name']][1].format(result['limit'])}"
    if result["reason"] == "never" or result["difference"] is None:
        return f"in {counted(result['runs'], 'new run')}"
    has_interval = result["low"] is not None and result["name"] != TASKS_NOT_RUN
    interval = f" ({points(result['low'])} to {points(result['high'])})" if has_interval else ""
    return f"{points(result['difference'])} points{interval}"


def _code(text: str, longest: int = _LONGEST_QUOTE) -> str:
    """A code span. GitHub makes mentions and links even of escaped text, but never of code."""
    text = " ".join(plain_lines([text]).split()) or "?"
    text = text[:longest] + "…" * (len(text) > longest)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"`{text}`" if fence == "`" else f"{fence} {text} {fence}"
