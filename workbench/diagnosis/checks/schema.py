"""Arguments against the JSON Schema that the tool was declared with."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from workbench.diagnosis.checks.finding import Check, Finding
from workbench.diagnosis.trace import Trace
from workbench.diagnosis.wording import shortened

SCHEMA_VIOLATION = Check("schema_violation", "execution", "Arguments break the schema", 0.6)

# A log is untrusted: its patterns could run for ever, and its references could name any address.
_NOT_EVALUATED = ("pattern", "patternProperties", "$ref", "$dynamicRef", "$recursiveRef")


def schema_violations(trace: Trace) -> Iterator[Finding]:
    tools = (trace.run.meta or {}).get("tools")
    if not isinstance(tools, list):
        return
    schemas = {str(tool.get("name")): tool.get("parameters") for tool in tools if isinstance(tool, dict)}
    as_text: dict[str, str] = {}
    for call in trace.calls:
        if isinstance(schemas.get(call.tool), dict):
            if call.tool not in as_text:
                as_text[call.tool] = json.dumps(schemas[call.tool])
            if fault := _fault(as_text[call.tool], trace.steps[call.step].args or "{}"):
                argument, why = fault
                message = f"The arguments do not fit the schema of {call.tool}: {why}."
                severity = None if call.error is not None else 0.4
                yield SCHEMA_VIOLATION.at(
                    call.step, message, subject=call.tool, detail=argument, severity=severity
                )


def _fault(schema: str, arguments: str) -> tuple[str, str] | None:
    """The argument at fault and why."""
    validator = _validator(schema)
    if validator is None:
        return None
    try:
        given = json.loads(arguments)
    except (ValueError, RecursionError):
        return "not JSON", "they are not valid JSON"
    error = next(validator.iter_errors(given), None)
    if error is None:
        return None
    if error.path:
        return str(error.path[0]), f"in {error.path[0]}, {shortened(error.message, 140)}"
    named = (
        [name for name in error.validator_value if name not in given] if error.validator == "required" else []
    )
    return named[0] if named else error.validator, shortened(error.message, 140)


@lru_cache(maxsize=1024)
def _validator(text: str) -> Any:
    """None for a schema that is not valid itself, which says nothing about the call."""
    import jsonschema  # Slow to import, and most logs declare no tools.

    base = jsonschema.Draft202012Validator
    schema = json.loads(text, object_hook=_defused)
    return base(schema) if base(base.META_SCHEMA).is_valid(schema) else None


def _defused(node: dict[str, Any]) -> dict[str, Any]:
    """Drop the keywords that are not evaluated, but not an argument that is merely named ``pattern``."""
    dropped = [
        key
        for key in (*_NOT_EVALUATED, "$schema")
        if key in node and (key != "pattern" or isinstance(node[key], str))
    ]
    if "patternProperties" in dropped:
        dropped.append("additionalProperties")
    kept = {key: value for key, value in node.items() if key not in dropped}
    # Branches that differed only in a dropped keyword would now all match.
    return {("anyOf" if key == "oneOf" else key): value for key, value in kept.items()}
