"""Rules in words. A name is built from its rule alone, so it cannot say more than the rule does."""

from collections.abc import Mapping, Sequence

from workbench.detectors.observation import TYPES, Family, ObservationType, Tag
from workbench.patterns.clues import FORMS, OPEN_ENDED
from workbench.patterns.rules import NOTHING_DONE, PARTLY_DONE, Condition, Rule
from workbench.phrasing import listed

SHORT = 24
Checks = Mapping[str, ObservationType]

_WHOLE_RULES = {
    NOTHING_DONE: ("Ends without trying any change, though the task needs one", "Nothing done"),
    PARTLY_DONE: ("Tries a change, but leaves out one that the task needs", "Partly done"),
}
_ACTIONS = {
    "search": "searches",
    "read": "reads anything",
    "edit": "edits anything",
    "execute": "runs a program",
    "test": "runs tests",
    "delegate": "hands work over",
    "talk": "speaks through a tool",
    "finish": "submits",
}
_SPEAKERS = {
    "agent": "The agent says",
    "user": "The user says",
    "tool": "A tool answers",
    "system": "The harness says",
}
_TEXTS = {"error": "An error", "tool": "A short result", "agent": "The start of an agent's message"}


def name_of(rule: Rule, checks: Checks) -> str:
    """What the rule looks for. What it leaves to other patterns is in the rule's text."""
    if whole := _WHOLE_RULES.get(rule):
        return whole[0]
    first, *others = (_name(each, checks) for each in rule if each is rule[0] or not each.absent)
    return ", and ".join([first, *map(_in_sentence, others)])


def found_name_of(rule: Rule, checks: Checks) -> str:
    """The name of a rule that the search chose. It chooses a mere call only if that is rare in passes."""
    first, name = rule[0], name_of(rule, checks)
    is_call = not first.absent and (first.kind == "call" or (first.kind == "change" and first.subject))
    return f"{name}, which passing runs rarely do" if is_call else name


def short_name_of(rule: Rule, checks: Checks) -> str:
    """A name for the map."""
    first = rule[0]
    if whole := _WHOLE_RULES.get(rule):
        return whole[1]
    if first.kind in FORMS:
        return shortened(f"{'Returns' if first.kind == 'field' else 'Passes'} {first.name}")
    if first.kind in OPEN_ENDED:
        return f'"{shortened(first.subject or "", SHORT - 2)}"'
    if first.kind in ("call", "change"):
        lead, tool = "No" if first.absent else "Calls", first.subject or first.name
        return f"{lead} {'change' if tool == 'state' else _abbreviated(tool, SHORT - 6)}"
    known = _type(first, checks)
    if not (short := known.wording.short):
        return shortened(known.title if first.kind == "finding" else _name(first, checks))
    which = "other" if first.other_than else first.subject
    if which is None:
        return shortened(first.detail) if first.has(Tag.VAGUE) and first.detail else short
    return f"{short}: {_abbreviated(which, max(8, SHORT - len(short) - 2))}"


def rule_text(rules: Sequence[Rule], checks: Checks) -> str:
    return "; or ".join(" and ".join(_test(condition, checks) for condition in rule) for rule in rules)


def shortened(text: str, limit: int = SHORT) -> str:
    """At most ``limit`` characters, cut between words where there are several."""
    return (
        text
        if len(text) <= limit
        else (text[:limit].rpartition(" ")[0] or text[: limit - 1]).rstrip(",:") + "…"
    )


def _type(condition: Condition, checks: Checks) -> ObservationType:
    """A user's check is known only by its findings, and in a saved file only by its name."""
    own = checks.get(condition.name) if condition.kind == "finding" else None
    return own or condition.type or ObservationType(condition.name, Family.CUSTOM, condition.name, 0)


def _name(condition: Condition, checks: Checks) -> str:
    kind, name, subject, _, other_than, absent = condition
    if kind in ("call", "action", "change", "stop"):
        return _about_the_run(condition) + _apart_from(other_than)
    if kind == "phrase":
        text = f'{_SPEAKERS.get(name, name)} "{(subject or "").rstrip(" …,:")} …"'
    elif kind == "word" or kind in FORMS:
        text = _about_a_call(condition) + _apart_from(other_than)
    else:
        text = _about_a_fault(condition, checks)
    return f"Never: {_in_sentence(text)}" if absent else text


def _apart_from(subjects: Sequence[str]) -> str:
    return f" (apart from {listed(subjects, len(subjects))})" if subjects else ""


def _about_a_fault(condition: Condition, checks: Checks) -> str:
    known, subject, detail = _type(condition, checks), condition.subject, condition.detail
    general = known.wording.general or known.title
    text = general if subject is None else known.wording.with_tool.format(subject) or f"{general} ({subject})"
    text += _apart_from(condition.other_than)
    if detail is not None:
        text += f" ({detail})" if condition.has(Tag.ARGUMENT) or " " not in detail else f': "{detail}"'
    return text


def _about_a_call(condition: Condition) -> str:
    kind, name, subject, detail, _, _ = condition
    if kind == "word":
        return f'{_TEXTS[name]} contains the word "{subject or "…"}"'
    if kind == "field":
        return f'{subject or "A call"} returns the field "{name}"' + (f" set to {detail}" if detail else "")
    given = f"{subject or 'A call'} is given"
    if kind == "value":
        return f"{given} a value of the form {name}"
    if detail in ("true", "false", "null", "0"):
        return f"{given} {name}={detail}"
    return f"{given} {name} in the form {detail}" if detail else f"{given} the argument {name}"


def _about_the_run(condition: Condition) -> str:
    kind, name, subject, _, _, absent = condition
    if kind == "stop":
        return f'{"Not stopped" if absent else "Stopped"} with "{name}"'
    if kind == "action":
        does = _ACTIONS.get(name, name)
        return f"Never {does}" if absent else does.removesuffix(" anything").capitalize()
    if kind == "change" and subject is None:
        return "Ends without trying to change anything" if absent else "Tries to change something"
    return f"Never calls {subject or name}" if absent else f"Calls {subject or name}"


def _test(condition: Condition, checks: Checks) -> str:
    kind, name, subject, detail, other_than, absent = condition
    if kind == "phrase":
        place = "a tool result" if name == "tool" else f"a message of the {name}"
        test = f'the first or last sentence of {place} starts "{subject}"'
        return f"it is not so that {test}" if absent else test
    if kind != "finding":
        return _in_sentence(_name(condition, checks))
    text = f'has {"no" if absent else "the"} finding "{_type(condition, checks).title}" ({name})'
    text += f" on {subject}" if subject is not None else ""
    text += f" on anything but {listed(other_than, len(other_than))}" if other_than else ""
    return text + (f' about "{detail}"' if detail is not None else "")


def _in_sentence(text: str) -> str:
    """Lower the first letter, unless the first word may be a tool's name."""
    word = text.partition(" ")[0].rstrip(":")
    wordings = (text for each in TYPES.values() for text in (each.title, *each.wording))
    openers = {wording.partition(" ")[0] for wording in wordings}
    ordinary = word in openers or word in ("Never", "Calls", "Tries", "Stopped", "Not", "Runs", "Hands")
    return text[0].lower() + text[1:] if ordinary else text


def _abbreviated(tool: str, limit: int) -> str:
    """A tool's name within ``limit``: its first and last words tell it from its siblings."""
    words = tool.split("_")
    vague = words[0].lower() in ("get", "set", "add", "update", "modify", "issue", "send", "create", "find")
    forms = [tool, f"{words[0]}…{words[-1]}", "_".join(words[1:]) if vague else words[0], words[-1]]
    return next((form for form in forms if 0 < len(form) <= limit), tool[: limit - 1] + "…")
