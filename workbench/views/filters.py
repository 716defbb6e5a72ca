"""What is typed in the filter box, turned into runs. It is parsed, and never evaluated as code.

widgets/report-filters.js is the same grammar for a report. Both must pass tests/views/filter_cases.py.
"""

import operator
import re
from functools import reduce
from typing import Any, Literal

import pandas as pd

from workbench.corpus import Corpus
from workbench.corpus.corpus import steps_containing
from workbench.errors import WorkbenchError
from workbench.phrasing import counted

Kind = Literal["number", "boolean", "time", "text", "numeric text"]

_JOIN = re.compile(r""""[^"]*"|'[^']*'|`[^`]*`|\s+(and|or)\s+""", re.IGNORECASE)
_CONDITION = re.compile(r"(`[^`]+`|[\w.]+)\s*(==|!=|>=|<=|=|>|<)\s*(\S.*)")
_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")
_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:\d\d)?)?")
_COMPARISONS = {
    "==": operator.eq,
    "=": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
_NAMES = ("run_id", "task_id", "task", "model", "group")


def matching(corpus: Corpus, text: str) -> pd.DataFrame:
    """``run_id``, ``step`` and ``quote`` for conditions and quoted texts joined by and/or, or a phrase."""
    runs, alternatives = filterable(corpus.runs), _split(text)
    terms = [term for alternative in alternatives for term in alternative]
    odd = [term for term in terms if not _QUOTED.fullmatch(term) and _column_in(term) not in runs]
    if odd and not any(_column_in(term) in runs for term in terms):
        found = containing(corpus, text)
        if len(found) or (len(terms) == 1 and not _column_in(text)):
            return found
    if odd and (name := _column_in(odd[0])):
        raise WorkbenchError(
            f"There is no column {name} to filter by. There are: {', '.join(map(str, runs))}."
        )
    if odd:
        raise WorkbenchError(
            f"Cannot read “{odd[0]}”. On each side of and/or, write a condition such as n_steps > 30, or a "
            'text in quotes, such as "refund". In place of brackets, add a second filter.'
        )
    hits = {term: _meeting(corpus, term) for term in terms}
    met = [reduce(operator.and_, (set(hits[term]["run_id"]) for term in each)) for each in alternatives]
    return pd.concat(
        hits[term][hits[term]["run_id"].isin(run_ids)]
        for run_ids, alternative in zip(met, alternatives, strict=True)
        for term in alternative
    )


def is_phrase(text: str) -> bool:
    """Whether it has no condition and no quoted text, and so can be searched for by meaning."""
    return not any(_QUOTED.fullmatch(term) or _column_in(term) for terms in _split(text) for term in terms)


def containing(corpus: Corpus, text: str) -> pd.DataFrame:
    """The steps that have the text, and the runs whose names do.

    Many runs share a system prompt, so those count only where nothing else matches, and not if all do.
    """
    runs, steps = corpus.runs, steps_containing(corpus, text)
    named = [runs["run_id"][runs[n].str.contains(text, case=False, regex=False, na=False)] for n in _NAMES]
    is_system, steps = steps.pop("kind").isin(["system"]), steps.assign(quote=text)
    found = pd.concat([steps[~is_system], pd.concat(named).to_frame()], ignore_index=True)
    if found.empty and (len(runs) == 1 or steps["run_id"].nunique() < len(runs)):
        return steps
    if prompts := steps["run_id"][is_system].nunique():
        found.attrs["note"] = f"Not counted: “{text}” in the system prompt of {counted(prompts, 'run')}."
    return found


def filterable(runs: pd.DataFrame) -> pd.DataFrame:
    """All run columns but the two that hold JSON documents, which a report has no reason to carry."""
    return runs.drop(columns=["meta", "reference"])


def comparable(column: pd.Series) -> tuple[Kind, pd.Series]:
    """A run column as conditions see it. A time is milliseconds since 1970, and any odd type is text."""
    if pd.api.types.is_bool_dtype(column):
        return "boolean", column
    if pd.api.types.is_numeric_dtype(column):
        return "number", column.astype(float)
    if column.dtype.kind == "M":
        since = pd.to_datetime(column, utc=True).astype("datetime64[us, UTC]") - pd.Timestamp(0, tz="UTC")
        return "time", since // pd.Timedelta(milliseconds=1)
    text = column.astype(object).map(str, na_action="ignore").astype("string")
    return "numeric text" if text.dropna().str.fullmatch(_NUMBER).all() else "text", text


def _split(text: str) -> list[list[str]]:
    """The alternatives, each a list of terms that must all hold."""
    alternatives: list[list[str]] = [[]]
    start = 0
    for join in _JOIN.finditer(text):
        if join[1]:
            alternatives[-1].append(text[start : join.start()])
            if join[1].lower() == "or":
                alternatives.append([])
            start = join.end()
    alternatives[-1].append(text[start:])
    return alternatives


def _column_in(term: str) -> str | None:
    condition = _CONDITION.fullmatch(term)
    return condition[1].strip("`") if condition else None


def _meeting(corpus: Corpus, term: str) -> pd.DataFrame:
    if not (condition := _CONDITION.fullmatch(term)):
        return containing(corpus, term[1:-1])
    name, comparison, typed = condition[1].strip("`"), condition[2], condition[3]
    kind, column = comparable(corpus.runs[name])
    is_quoted = bool(_QUOTED.fullmatch(typed))
    if "text" in kind and comparison[0] in "<>" and re.fullmatch(_NUMBER, typed):
        if kind == "text":
            raise WorkbenchError(
                f"{name} holds text, which cannot be compared with the number {typed}. "
                f'To compare in alphabetical order, write "{typed}".'
            )
        kind, column = "number", column.astype(float)
    value = _value(name, kind, typed[1:-1] if is_quoted else typed)
    holds = _COMPARISONS[comparison](column, value) & column.notna()
    return corpus.runs[["run_id"]][holds.fillna(False).to_numpy(bool)]


def _value(name: str, kind: Kind, text: str) -> Any:
    if "text" in kind:
        return text
    if kind == "number" and re.fullmatch(_NUMBER, text):
        return float(text)
    if kind == "boolean" and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if kind == "time" and _TIME.fullmatch(text):
        time = pd.to_datetime(text, utc=True, format="ISO8601", errors="coerce")
        if pd.notna(time):
            return round(1000 * time.timestamp())
    wanted = {"number": "a number", "boolean": "true or false", "time": "a date such as 2025-03-31"}
    raise WorkbenchError(f"{name} cannot be compared with {text}. Write {wanted[kind]}.")
