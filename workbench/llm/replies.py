"""The JSON that a model is asked for, and reading what it sends back."""

import json
import re
from collections.abc import Collection, Iterable
from typing import Any

import jsonschema_rs

from workbench.trace.quoting import quoted, shortened
from workbench.trace.trace import leaves

Schema = dict[str, Any]
Reply = dict[str, Any]
# Where an object or thoughts may begin, and where thoughts end. Some chat templates send only the end.
_LANDMARK = re.compile(r'\{\s*"|<(/?)(?:think|thinking|thought)>')
_DECODER = json.JSONDecoder(strict=False)  # Models leave line breaks in strings.
# These keep a model brief. A reply that oversteps them is still an answer.
_BREVITY = ("maxLength", "maxItems", "additionalProperties")
_STEP_FIELDS = ("step", "cited_steps")


class UnansweredError(Exception):
    """One call gave nothing usable. Its message becomes the error of a row."""


class TooLongError(UnansweredError):
    """The prompt does not fit the model's context."""

    def __init__(self, message: str, window: int | None = None) -> None:
        super().__init__(message)
        self.window = window
        """The tokens that do fit, reply included, if the endpoint has let on."""


def words(most: int) -> Schema:
    return {"type": "string", "maxLength": most}


def whole(low: int, high: int) -> Schema:
    return {"type": "integer", "minimum": low, "maximum": high}


def one_of(choices: Iterable[str]) -> Schema:
    return {"type": "string", "enum": list(choices)}


def or_null(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "null"}]}


def several(item: Schema, most: int) -> Schema:
    return {"type": "array", "items": item, "maxItems": most}


def record(fields: dict[str, Schema], *, closed: bool = True) -> Schema:
    """An object. A model writes its fields in this order, so reasons go before conclusions."""
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": not closed,
    }


def reasoned(last_step: int, fields: dict[str, Schema], *, length: int = 600) -> Schema:
    """A reason and the steps that it cites, and then ``fields``."""
    return record({"reason": words(length), "cited_steps": several(whole(0, last_step), 6), **fields})


def cited(reply: Reply) -> list[int]:
    return sorted({int(step) for step in reply["cited_steps"]})


def outline(schema: Schema) -> str:
    """The schema as a short form to fill in, for endpoints that do not enforce one."""
    match schema:
        case {"anyOf": choices}:
            return " or ".join(map(outline, choices))
        case {"enum": choices}:
            return " or ".join(json.dumps(choice, ensure_ascii=False) for choice in choices)
        case {"properties": fields}:
            pairs = [f'"{name}": {outline(field)}' for name, field in fields.items()]
            return "{" + ", ".join([*pairs, *["..."] * schema["additionalProperties"]]) + "}"
        case {"items": item}:
            return f"[{outline(item)}, ...]"
        case {"minimum": low, "maximum": high}:
            return f"<{low} to {high}>"
    return {"string": '"<text>"', "boolean": "true or false", "object": "{...}"}.get(schema["type"], "null")


def restrict_steps(schema: Schema, shown: Collection[int], name: str = "") -> Schema:
    """The schema, allowing only the steps ``shown``, so that an endpoint that enforces it names no other."""
    match schema:
        case {"properties": fields}:
            return schema | {
                "properties": {key: restrict_steps(each, shown, key) for key, each in fields.items()}
            }
        case {"items": item}:
            return schema | {"items": restrict_steps(item, shown, name)}
        case {"anyOf": choices}:
            return {"anyOf": [restrict_steps(choice, shown, name) for choice in choices]}
        case {"minimum": low, "maximum": high} if name in _STEP_FIELDS:
            steps = {step for step in shown if low <= step <= high}
            firsts, lasts = (sorted(step for step in steps if step + side not in steps) for side in (-1, 1))
            stretches = list(map(whole, firsts, lasts)) or [schema]
            return stretches[0] if len(stretches) == 1 else {"anyOf": stretches}
    return schema


def parse_reply(content: str) -> list[str]:
    """The different JSON values in a reply, each in one spelling and without lone surrogates.

    An endpoint that ignores the schema sends its object after thoughts, among sentences or in a code block.
    """
    try:
        values = [_DECODER.decode(content)]
    except (ValueError, RecursionError):
        values = _objects_in(content)
    if not values:
        raise UnansweredError(f"The reply is not JSON: {quoted(content)}")
    spellings = (json.dumps(value, ensure_ascii=False).encode(errors="replace").decode() for value in values)
    return list(dict.fromkeys(spellings))


def _objects_in(content: str) -> list[Any]:
    """Those that are in no other object, whole or broken, and not among thoughts."""
    found: list[Any] = []
    position, is_thinking = 0, False
    while mark := _LANDMARK.search(content, position):
        position = mark.end()
        if mark[1]:
            found, is_thinking = [], False
        elif mark[1] == "":
            is_thinking |= not content[: mark.start()].strip()
        elif not is_thinking:
            try:
                value, position = _DECODER.raw_decode(content, mark.start())
                found.append(value)
            except json.JSONDecodeError as error:
                position = max(position, error.pos)
            except (ValueError, RecursionError):
                return []
    return found


def validate_reply(reply: Any, schema: Schema, shown: Collection[int] | None) -> Reply:
    """The reply, if it has the form that was asked for and names only steps that were ``shown``."""
    for name, value in leaves(reply) if shown is not None else ():
        if name in _STEP_FIELDS and isinstance(value, int | float) and value not in (shown or ()):
            raise UnansweredError(f"The reply names step {value}, which is not among the steps shown.")
    if fault := next(jsonschema_rs.iter_errors(_lenient(schema), reply), None):
        where = f" in {'.'.join(map(str, fault.instance_path))}" if fault.instance_path else ""
        raise UnansweredError(f"The reply has the wrong form{where}: {shortened(fault.message, 160)}.")
    return reply


def _lenient(schema: Any) -> Any:
    if isinstance(schema, dict):
        return {key: _lenient(value) for key, value in schema.items() if key not in _BREVITY}
    return [_lenient(item) for item in schema] if isinstance(schema, list) else schema
