"""Write a built-in's mathematics as a user's file, on the public type alone.

The functions come from the built-in's own file. A built-in draws its samples as its kernels do, and
states its parameters in private terms, so a second source has what a copy does differently: some
definitions, and then `construction = scolab.Construction(…)` with some arguments.
"""

import ast
import re
from collections.abc import Iterable
from typing import NamedTuple

_PRIVATE_ARGUMENTS = ("name", "exact")


class _Piece(NamedTuple):
    """A top-level definition, or an argument of the construction."""

    text: str
    names: frozenset[str]  # that it reads


def _without_annotations(function: ast.FunctionDef, lines: list[str]) -> list[str]:
    plain = list(lines)
    nested = (each for each in ast.walk(function) if isinstance(each, ast.FunctionDef))
    for each in sorted(nested, key=lambda each: -each.lineno):
        arguments = ", ".join(argument.arg for argument in each.args.args)
        signature = slice(each.lineno - 1, (each.returns or each.args.args[-1]).end_lineno)
        plain[signature] = [f"{' ' * each.col_offset}def {each.name}({arguments}):"]
    return plain[function.lineno - 1 : (function.end_lineno or 0) - len(lines) + len(plain)]


def _piece(node: ast.stmt | ast.keyword, lines: list[str]) -> _Piece:
    """Return a node's lines, with the comment above them."""
    first = node.lineno - 1
    while lines[first - 1].lstrip().startswith("#"):
        first -= 1
    own, code = lines[node.lineno - 1 : node.end_lineno], [node]
    if isinstance(node, ast.FunctionDef):
        own, code = _without_annotations(node, lines), [*node.body]
    text = re.sub(r" +# type: .*", "", "\n".join([*lines[first : node.lineno - 1], *own]))
    names = (each.id for part in code for each in ast.walk(part) if isinstance(each, ast.Name))
    return _Piece(text, frozenset(names))


def _pieces(source: str) -> tuple[dict[str, _Piece], dict[str, _Piece]]:
    """Return a source's definitions and its construction's arguments, each by name."""
    lines, definitions, arguments = source.split("\n"), {}, {}
    for node in ast.parse(source).body:
        match node:
            case ast.Assign(
                targets=[ast.Name(id="CONSTRUCTION" | "construction")], value=ast.Call() as call
            ):
                arguments = {str(each.arg): _piece(each, lines) for each in call.keywords}
            case ast.FunctionDef(name=name) | ast.Assign(targets=[ast.Name(id=name)]):
                definitions[name] = _piece(node, lines)
    return definitions, arguments


def merged_source(built_in: str, differences: str, imported: Iterable[str] = ()) -> str:
    """Return the code of a copy, with only the definitions that its construction reaches.

    `imported` has the sources of the modules from which the built-in takes some of them.
    """
    (definitions, arguments), (own_definitions, own_arguments) = map(
        _pieces, (built_in, differences)
    )
    borrowed = {name: piece for each in imported for name, piece in _pieces(each)[0].items()}
    definitions = borrowed | definitions | own_definitions
    arguments = {k: v for k, v in arguments.items() if k not in _PRIVATE_ARGUMENTS} | own_arguments
    reached = set[str]()
    waiting = {name for piece in arguments.values() for name in piece.names}
    while waiting:
        reached.add(name := waiting.pop())
        waiting |= definitions[name].names - reached if name in definitions else set()
    standard = re.findall(r"^(?:import|from) .*", differences, re.M)
    standard = sorted({*standard, *(["import math"] if "math" in reached else [])}, reverse=True)
    imports = filter(None, ["\n".join(standard), "import numpy as np", "import scolab"])
    used = [piece.text for name, piece in definitions.items() if name in reached]
    call = ["construction = scolab.Construction(", *(each.text for each in arguments.values()), ")"]
    return "\n\n\n".join(["\n\n".join(imports), *used, "\n".join(call)]) + "\n"
