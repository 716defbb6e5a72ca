"""Trying proposed rules on the corpus, and saving them with their rates for a person to edit."""

from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import yaml

from workbench.corpus import Corpus, iter_runs
from workbench.corpus.schema import TEXT
from workbench.detectors.policy import Rules, rules_for
from workbench.detectors.policy.checking import violations
from workbench.detectors.policy.matching import matching
from workbench.detectors.policy.model import Rule, version_of
from workbench.files import write_whole
from workbench.intervals import share_interval, task_codes
from workbench.llm.jobs import Row
from workbench.phrasing import counted
from workbench.trace.trace import Trace

_ENDS = ("", "_low", "_high")
_SIDES = {"failed": False, "passed": True}
PROPOSALS = (
    {"name": TEXT, "task_id": TEXT, "description": TEXT, "triggers": pa.int64(), "runs": pa.int64()}
    | {f"share_{side}{end}": pa.float64() for side in _SIDES for end in _ENDS}
    | {"rule": TEXT, "error": TEXT}
)


def try_out(corpus: Corpus, rows: list[Row]) -> None:
    """Give each valid proposal a name of its own, its YAML, and how often it is broken where it applies."""
    valid: dict[str, Row] = {}
    for row in (row for row in rows if "parsed" in row):
        name = stem = "/".join(filter(None, [row["task_id"], row["parsed"].name]))
        while name in valid:
            name = f"{stem}-{len(valid) + 1}" if name == stem else f"{name}+"
        row["parsed"] = row["parsed"].model_copy(update={"name": name})
        row |= {"name": name, "rule": _as_yaml(row["parsed"])}
        valid[name] = row
    triggers, broken = _outcomes(corpus, Rules([row["parsed"] for row in valid.values()]))
    tasks, success = task_codes(corpus.runs), corpus.runs["success"].tolist()
    for name, row in valid.items():
        row["triggers"] = triggers[name]
        if row["parsed"].ask:
            continue
        outcomes = broken.get(name, {})
        row["runs"] = sum(outcomes.values())
        for side, verdict in _SIDES.items():
            if members := [position for position in outcomes if success[position] is verdict]:
                hits = np.array([outcomes[position] for position in members])
                row |= share_interval(hits, tasks[members]).columns(f"share_{side}")
                row[side] = f"{hits.sum():,} of {len(hits):,} {side} runs"


def save(rows: list[Row], path: Path) -> None:
    lines = ["# A model proposed these rules. Read each one, and correct or delete those that are wrong."]
    lines += [f"version: {version_of(row['parsed'] for row in rows if 'rule' in row)}", "rules:"]
    for row in (row for row in rows if "rule" in row):
        lines += ["", f"# {_record(row)}", row["rule"].rstrip("\n")]
    write_whole(path, "\n".join([*lines, ""]).encode())


def _outcomes(corpus: Corpus, rules: Rules) -> tuple[Counter[str], dict[str, dict[int, bool]]]:
    """Each rule's triggers, and whether it is broken in each run to which it applies, by position."""
    positions = {run_id: position for position, run_id in enumerate(corpus.runs["run_id"].tolist())}
    triggers: Counter[str] = Counter()
    broken: dict[str, dict[int, bool]] = {}
    for trace in map(Trace, iter_runs(corpus)) if rules else ():
        for rule in rules_for(rules, trace.run):
            triggers[rule.name] += len(matching(rule.when, trace))
            if not rule.ask:
                hit = next(violations(rule, trace), None) is not None
                broken.setdefault(rule.name, {})[positions[trace.run.run_id]] = hit
    return triggers, broken


def _as_yaml(rule: Rule) -> str:
    content = [rule.model_dump(mode="json", exclude_defaults=True)]
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100)


def _record(row: Row) -> str:
    if row["parsed"].ask:
        return f"Not tried: it would take {counted(row['triggers'], 'call')}."
    if not row["triggers"] and not row["runs"]:
        return "Nothing triggered it. Check its `when`."
    graded = " and ".join(row[side] for side in _SIDES if side in row)
    return f"Broken in {graded or counted(row['runs'], 'run')}."
