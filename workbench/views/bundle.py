"""The scripts and styles that a page needs, with no build step and no CDN."""

import re
from functools import cache

from workbench.assets import WIDGETS

_IMPORT = re.compile(r'^import (\{(?:\s*[\w$]+,)*\s*[\w$]*\s*\}) from "\./([\w.-]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:async )?(?:function|class|const) (\w+))", re.MULTILINE)
_STATEMENT = re.compile(r"^(?:import|export)\b(?![(.]).*", re.MULTILINE)


@cache
def script(entry: str) -> str:
    """Join a module of widgets/ and all that it imports into one, which is what anywidget takes.

    It understands ``import { a } from "./x.js"`` and ``export function|class|const``.
    """
    scopes: dict[str, str] = {}

    def linked(name: str) -> str:
        code = (WIDGETS / name).read_text(encoding="utf-8")
        rest = _IMPORT.sub("", _EXPORT.sub("", code))
        # Only the entry stays a module, so only it may have a default export.
        if unknown := _STATEMENT.search(rest.replace("export default ", "", name == entry)):
            raise ValueError(f"widgets/{name} has a statement that cannot be bundled: {unknown[0]}")
        return _IMPORT.sub(include, code)

    def include(statement: re.Match[str]) -> str:
        names, module = statement.groups()
        if module not in scopes:
            code = linked(module)
            exported = ", ".join(_EXPORT.findall(code))
            scopes[module] = f"(() => {{\n{_EXPORT.sub('', code)}return {{ {exported} }};\n}})()"
        return f'const {names} = modules["{module}"];'

    main = linked(entry)
    definitions = [f'modules["{module}"] = {scope};' for module, scope in scopes.items()]
    return "\n".join(["const modules = {};", *definitions, main])


@cache
def styles() -> str:
    return "\n".join(path.read_text(encoding="utf-8") for path in sorted(WIDGETS.glob("styles/*.css")))
