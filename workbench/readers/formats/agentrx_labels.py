"""AgentRx's ground-truth files, which label tau-bench retail runs and Who&When's hand-crafted runs."""

from collections.abc import Iterator
from typing import Any

from workbench.corpus import Label
from workbench.readers.attachment import Attachment
from workbench.readers.log_file import LogFile
from workbench.readers.values import as_text, dicts, dig

NAME = "agentrx-labels"
PRIORITY = 80

# The files spell each category in several ways; these words are common to the spellings.
_CATEGORIES = {
    "adherence": "plan_adherence",
    "invent": "invented_information",
    "invocation": "invalid_invocation",
    "misinterpret": "misread_output",
    "misalign": "intent_misalignment",
    "underspecified": "underspecified_intent",
    "supported": "unsupported_intent",
    "guardrail": "guardrail",
    "system": "system_failure",
    "inconclusive": "inconclusive",
}


def detect(file: LogFile) -> bool:
    return {"trajectory_id", "failures", "root_cause"} <= file.first.keys()


def read(file: LogFile) -> Iterator[Attachment]:
    return file.each(_attachment)


def _attachment(record: dict[str, Any]) -> Attachment:
    critical = str(dig(record, "root_cause", "failure_id"))
    labels = [
        Label(
            step=int(failure["step_number"]) - 1,
            kind="critical" if str(failure.get("failure_id")) == critical else "error",
            category=category_of(failure.get("failure_category")),
            taxonomy="agentrx",
            note=as_text(failure.get("step_reason")),
            annotator="agentrx",
        )
        for failure in dicts(record["failures"])
    ]
    return Attachment(f"agentrx/{record['trajectory_id']}", labels=labels)


def category_of(name: Any) -> str | None:
    words = str(name).lower()
    return next((category for word, category in _CATEGORIES.items() if word in words), as_text(name))
