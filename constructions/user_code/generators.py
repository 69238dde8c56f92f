"""Compile a function's generator expressions as list comprehensions, which Numba supports."""

import ast
import types
from collections.abc import Iterator
from contextlib import suppress

from .contents import codes_in
from .sources import source_of

_CONSUMERS = ("sum", "min", "max")  # each reads all of its argument at once
_COMPREHENSIONS = ("<genexpr>", "<listcomp>")


def _as_lists(tree: ast.AST) -> ast.AST:
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name(name), [ast.GeneratorExp() as each, *_]) if name in _CONSUMERS:
                node.args[0] = ast.copy_location(ast.ListComp(each.elt, each.generators), each)
    return tree


def _functions_in(tree: ast.AST, file: str) -> Iterator[types.CodeType]:
    module = compile(tree, file, "exec", dont_inherit=True)  # type: ignore[call-overload]
    return (each for each in codes_in(module) if each.co_name not in _COMPREHENSIONS)


def _essence(code: types.CodeType) -> object:
    """Return what tells a function from its neighbours, and from an edited form of itself."""
    return [
        (
            *(each.co_name, each.co_names, each.co_code, list(each.co_positions())),
            [value for value in each.co_consts if not isinstance(value, types.CodeType)],
        )
        for each in codes_in(code)
    ]


def without_generators(code: types.CodeType) -> types.CodeType:
    """Return the code with lists in its sums, or as it is if its source cannot be found."""
    if all(each.co_name != "<genexpr>" for each in codes_in(code)):
        return code
    file, source = code.co_filename, source_of(code.co_filename)
    with suppress(SyntaxError, ValueError):
        written, listed = ast.parse(source), _as_lists(ast.parse(source))
        for before, after in zip(
            _functions_in(written, file), _functions_in(listed, file), strict=True
        ):
            if _essence(before) == _essence(code) and after.co_freevars == code.co_freevars:
                return after
    return code
