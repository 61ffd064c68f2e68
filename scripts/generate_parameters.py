"""Writes the Python estimators' constructors. Run it with `make generate`; `--check` only compares.

A class `Name(NameParameters, ...)` in python/efv/_module.py gets its first base written to
_module_parameters.py. Its parameters are the library's settings whose needs are all in the class's
`_handles`, except those in `_fixed`; the run options; and each attribute that the class or its
bases declare with a type, a default and a docstring. Those in `_positional` come first.
"""

import ast
import importlib
import json
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "python" / "efv"

# The package's own __init__ imports the files that this writes, so it is passed over.
sys.modules["efv"] = ModuleType("efv")
sys.modules["efv"].__path__ = [str(PACKAGE)]
options = importlib.import_module("efv._options")

HEADER = """\
\"\"\"Constructors for {module}. Do not edit: `make generate` writes them from the C table.\"\"\"

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal
from numpy.typing import ArrayLike
from ._model import Model
from ._parameters import Generated
from ._types import Recipe, Seed, StrPath
"""

# Types, by the placeholder that the command's help shows or else by the keyword.
TYPES = {
    "": "bool",
    "N": "int",
    "X": "float",
    "SECONDS": "float",
    "SIZE": "int | str",
    "DIR": "StrPath",
    "NAME|N": "int | str",
    "LIST": "Sequence[int] | str",
    "LO,HI": "ArrayLike",
    "MEAN,STD": "ArrayLike",
    "device": "str",
    "network": "StrPath | bytes | Model",
    "random_state": "Seed",
    "recipe": "Recipe",
}
IN_WORDS = {
    "Mapping[str, ArrayLike]": "dict of arrays",
    "ArrayLike": "array",
    "ClassWeight": 'dict or "balanced"',
    "Estimator": "estimator",
    "Progress": "callable",
    "Recipe": "str, path or dict",
    "Seed": "int, Generator or RandomState",
    "Sequence[int]": "list of int",
    "StrPath": "path",
    "Literal[": "{",
    "]": "}",
    " | ": " or ",
    '{"auto"}': '"auto"',
}


class Parameter(NamedTuple):
    name: str
    annotation: str
    default: str
    text: str


def type_of(keyword: str, option: Any) -> str:
    known = TYPES.get(keyword) or TYPES.get(option.argument)
    if known is None and "|" in option.argument:
        return f"Literal[{', '.join(map(json.dumps, option.argument.split('|')))}]"
    if known in ("bool", "int", "float") and option.default == "auto":
        return f'{known} | Literal["auto"]'
    return known or "str"


def spelled(value: object) -> str:
    """Spell a value, as the table or a recipe has it, as Python would."""
    text = str(value)
    if text.lower() in ("true", "false"):
        return text.capitalize()
    try:
        return f"{float(text):.7g}"
    except ValueError:
        return json.dumps(text)


def default_of(option: Any, preset: str | None) -> str:
    """Give the value that None comes to. For images, that is as a preset has it."""
    recipe = json.loads((ROOT / "recipes" / f"{preset or 'default'}.json").read_text())
    shared = recipe.get(option.name, option.default)
    values = [spelled(channel.get(option.name, shared)) for channel in recipe["channels"]]
    plain = spelled(option.default)
    if not preset or set(values) == {plain}:
        return f" Default: {plain}." if option.default else ""
    own = values[0] if len(set(values)) == 1 else f"{', '.join(values)} by channel"
    return f' Default: {own} for images, as in the recipe "{preset}"; otherwise {plain}.'


def settings_for(sources: list["Source"]) -> Iterator[Parameter]:
    handles, fixed = constant("_handles", sources), constant("_fixed", sources)
    preset = constant("_usual_recipe", sources) if "images" in handles else None
    for keyword, option in options.SETTINGS.items():
        if not options.unmet_needs(keyword, handles) and keyword not in fixed:
            yield parameter_of(keyword, option, preset)


def parameter_of(keyword: str, option: Any, preset: str | None = None) -> Parameter:
    # A text that starts with a value, such as "fast rounds ...", keeps that value's spelling.
    first = option.help.split()[0].rstrip(",")
    is_value = option.help.split()[0].endswith(",") or first in option.argument.split("|")
    text = option.help if is_value else option.help[0].upper() + option.help[1:]
    default = "" if keyword == "recipe" else default_of(option, preset)
    return Parameter(keyword, f"{type_of(keyword, option)} | None", "None", f"{text}.{default}")


class Source(NamedTuple):
    node: ast.ClassDef
    module: ast.Module
    path: Path


def lineage(name: str, classes: dict[str, Source]) -> Iterator[Source]:
    """Give a class and then its bases, as far as the package's own source defines them."""
    if name in classes:
        yield classes[name]
        for base in classes[name].node.bases:
            yield from lineage(ast.unparse(base), classes)


def constant(name: str, sources: list[Source]) -> Any:
    for statement in (statement for source in sources for statement in source.node.body):
        match statement:
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                if ast.unparse(target) == name:
                    return ast.literal_eval(value)
    raise LookupError(name)


def declared(source: Source) -> Iterator[Parameter]:
    for pair in pairwise(source.node.body):
        match pair:
            case ast.AnnAssign(ast.Name(name), kind, ast.expr() as default), ast.Expr(
                ast.Constant(str(text))
            ):
                annotation = ast.unparse(kind).replace("'", '"')
                yield Parameter(name, annotation, ast.unparse(default), " ".join(text.split()))


def documented(parameter: Parameter) -> str:
    kind = parameter.annotation.removesuffix(" | None")
    for spelling, words in IN_WORDS.items():
        kind = kind.replace(spelling, words)
    default = "optional" if parameter.default == "None" else f"default {parameter.default}"
    text = textwrap.fill(parameter.text, 80, initial_indent=" " * 4, subsequent_indent=" " * 4)
    return f"{parameter.name} : {kind}, {default}\n{text}\n"


def constructor(name: str, sources: list[Source]) -> str:
    first = constant("_positional", sources)
    own = {p.name: p for source in reversed(sources) for p in declared(source)}
    table = [
        *settings_for(sources),
        *(parameter_of(*pair) for pair in options.RUN_OPTIONS.items()),
    ]
    listed = [own.pop(p.name, p) for p in table]
    progress = own.pop("progress")
    parameters = [*own.values(), *listed, progress]
    parameters.sort(key=lambda p: first.index(p.name) if p.name in first else len(first))
    arguments = [f"{p.name}: {p.annotation} = {p.default}" for p in parameters]
    arguments.insert(len(first), "*")
    text = "Parameters\n----------\n" + "".join(map(documented, parameters))
    body = f'"""\n{text}"""\n' + "".join(f"self.{p.name} = {p.name}\n" for p in parameters)
    signature = f"def __init__(self, {', '.join(arguments)},) -> None:"
    body = textwrap.indent(body, " " * 8)
    return f"\nclass {name}Parameters(Generated):\n    {signature}\n{body}"


def tidied(code: str, path: Path) -> str:
    """Have ruff drop the unused imports, sort the rest, and format."""
    for command in ["check", "--fix-only", "--select", "F401,F811,I"], ["format"]:
        words = [sys.executable, "-m", "ruff", *command, "-q", "--stdin-filename", str(path)]
        code = subprocess.check_output(words, input=code, text=True, cwd=ROOT)
    return code


def generated() -> dict[Path, str]:
    classes = {}
    for path in sorted(PACKAGE.glob("_*.py")):
        module = ast.parse(path.read_text())
        for node in module.body:
            if isinstance(node, ast.ClassDef) and "Generated" not in map(ast.unparse, node.bases):
                classes[node.name] = Source(node, module, path)
    imports: dict[Path, str] = {}
    bodies: dict[Path, str] = {}
    for name, source in classes.items():
        if f"{name}Parameters" in map(ast.unparse, source.node.bases):
            sources = list(lineage(name, classes))
            path = source.path.with_stem(f"{source.path.stem}_parameters")
            imports.setdefault(path, HEADER.format(module=source.path.name))
            for node in (n for s in sources if any(declared(s)) for n in s.module.body):
                if isinstance(node, ast.ImportFrom) and node.module != path.stem:
                    imports[path] += ast.unparse(node) + "\n"
            bodies[path] = bodies.get(path, "") + constructor(name, sources)
    return {path: tidied(imports[path] + body, path) for path, body in bodies.items()}


def main(check: bool) -> None:
    for path, code in generated().items():
        if not check:
            path.write_text(code)
        elif not path.exists() or path.read_text() != code:
            sys.exit(f"{path.relative_to(ROOT)} is out of date; run `make generate`")


if __name__ == "__main__":
    main(check="--check" in sys.argv[1:])
