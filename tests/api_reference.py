"""Write docs/api.md from the code: ``python -m tests.api_reference``."""

import inspect
import re
from pathlib import Path

import typer

import workbench as wb
from workbench.cli import app

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
TOPICS = {
    "[Load](loading.md)": "load ingest datasets register_reader Corpus",
    "[Find out why](causes.md)": (
        "explain grading detect check_rates register_check with_actions patch_overlap Rules "
        "localize Localizer evaluate triage align find_patterns Patterns process"
    ),
    "[Explore](explorer.md)": "explore Timeline TraceTree SideBySide charts",
    "[Review sessions](sessions.md)": "episodes OutcomeModel",
    "[Teach a behaviour](behaviors.md)": "embed regions search Behavior behavior_answers",
    "[Label](labelling.md)": "annotate adjudicate agreement Study LabelStore load_taxonomy",
    "[Compare and gate](comparing.md)": "compare pass_k history RegressionSet informative_tasks",
    "[Share](sharing.md)": "write_report Redactor export",
    "[A model as judge](judge.md)": "Judge",
    "Errors": "WorkbenchError WorkbenchWarning",
}
# These come from functions, and their constructors are not public.
_NOT_CONSTRUCTED = ("Corpus", "Patterns", "RegressionSet", "WorkbenchError", "WorkbenchWarning")
_CALLED = []
_OPENING = """\
# API reference

`import workbench as wb`. What this page lists is public, and keeps working in later releases; submodules
and everything else may change. `help(wb.load)` gives the details of each.
`python -m tests.api_reference` writes this page, and a test holds it to `workbench.__all__`.
"""


def render():
    described = {getattr(wb, name) for name in wb.__all__}
    parts = [_OPENING]
    for topic, names in TOPICS.items():
        lines = [
            line for name in names.split() for line in _entry(f"wb.{name}", getattr(wb, name), described)
        ]
        parts.append("\n".join([f"## {topic}\n", *lines, ""]))
    return "\n".join([*parts, "\n".join(["## Commands\n", *_commands(), ""])])


def public_callables():
    """Each function, method and constructor that the page lists, with its qualified name."""
    render()
    return {f"{each.__module__}.{each.__qualname__}": each for each in _CALLED}.items()


def _entry(name, value, described, indent=""):
    if inspect.ismodule(value):
        for member in value.__all__:
            yield from _entry(f"{name}.{member}", getattr(value, member), described)
        return
    is_called = callable(value) and name.removeprefix("wb.") not in _NOT_CONSTRUCTED
    _CALLED.extend([value] * is_called)
    line = f"{indent}- `{name}{_parameters(value) if is_called else ''}`"
    yield line if indent else f"{line}: {_summary(value)}"
    if inspect.isclass(value):
        yield from _members(value, described, indent + "  ")
    elif is_called and (result := _result_class(value)) and result not in described:
        described.add(result)
        yield from _members(result, described, indent + "  ")


def _members(kind, described, indent):
    ours = [base for base in kind.__mro__ if _is_ours(base)]
    defined = {name: value for base in reversed(ours) for name, value in vars(base).items()}
    documented = {
        name: getattr(kind, name)
        for name, value in defined.items()
        if not name.startswith("_") and _is_ours(_function_of(value)) and _function_of(value).__doc__
    }
    methods = {name: value for name, value in documented.items() if callable(value)}
    attributes = [
        name for name in dict.fromkeys([*_listed_attributes(kind), *documented]) if name not in methods
    ]
    if attributes:
        yield f"{indent}- " + ", ".join(f"`.{name}`" for name in attributes)
    for name, value in methods.items():
        yield from _entry(f".{name}", value, described, indent)


def _listed_attributes(kind):
    section = re.search(r"Attributes\n-+\n(.*?)(?:\n\n|\Z)", inspect.getdoc(kind) or "", re.DOTALL)
    heads = re.findall(r"^\w[\w, ]*", section[1], re.MULTILINE) if section else []
    return [name.strip() for head in heads for name in head.split(",")]


def _function_of(member):
    wrapped = (getattr(member, name, None) for name in ("fget", "func", "__func__"))
    return next(filter(None, wrapped), member)


def _is_ours(value):
    return getattr(value, "__module__", "").startswith("workbench.")


def _result_class(function):
    result = inspect.signature(function).return_annotation
    result = inspect.unwrap(function).__globals__.get(result) if isinstance(result, str) else result
    return result if inspect.isclass(result) and _is_ours(result) else None


def _parameters(function):
    kept = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return re.sub(r"<object .*?>", "...", str(inspect.Signature(kept)))


def _summary(value):
    first = inspect.getdoc(value).split("\n\n")[0].replace("\n", " ")
    return re.sub(r":\w+:", "", first).replace("``", "`").replace("`workbench.", "`wb.")


def _commands():
    for name, command in typer.main.get_command(app).commands.items():
        words = [
            "/".join([*each.opts, *each.secondary_opts]) if each.opts[0][0] == "-" else each.name.upper()
            for each in command.params
        ]
        yield f"- `workbench {name} {' '.join(words)}`: {command.help}"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
