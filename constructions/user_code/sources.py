"""Find the source of a user's function, and quote it with its helpers for a report."""

import ast
import linecache
import textwrap
import types
from collections.abc import Iterable, Iterator
from contextlib import suppress

from .contents import codes_in
from .ownership import is_users


def source_of(file: str) -> str:
    linecache.checkcache(file)
    return "".join(linecache.getlines(file))


def definition_of(code: types.CodeType) -> ast.Lambda | ast.FunctionDef | None:
    """Find the source of this code, on a line that may hold several lambdas."""
    tree = ast.parse(source_of(code.co_filename))
    spans = code.co_positions()
    ends = [(line, end) for _, line, start, end in spans if line and end and end != start]
    last = max(ends, default=(0, 0))
    holding = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Lambda | ast.FunctionDef)
        and (node.lineno, node.col_offset) < last <= (node.end_lineno, node.end_col_offset)
        and getattr(node, "name", "<lambda>") == code.co_name
    ]
    return next((node for node in holding if node.lineno >= code.co_firstlineno), None)


def _with_helpers(function: object, seen: set[object]) -> Iterator[types.FunctionType]:
    function = getattr(function, "py_func", function)
    if not isinstance(function, types.FunctionType) or function in seen:
        return
    if is_users(function.__code__.co_filename):
        seen.add(function)
        yield function
        for name in (name for code in codes_in(function.__code__) for name in code.co_names):
            yield from _with_helpers(function.__globals__.get(name), seen)


def quoted_with_helpers(function: object) -> str:
    """Return a function's source, and then that of the user's functions that it calls.

    No value of a global is shown, since a report is shared and a global may hold anything.
    """
    texts = []
    for code in (each.__code__ for each in _with_helpers(function, set())):
        with suppress(SyntaxError, ValueError):
            if found := definition_of(code):
                padded = isinstance(found, ast.FunctionDef)
                text = ast.get_source_segment(source_of(code.co_filename), found, padded=padded)
                texts.append(textwrap.dedent(text or ""))
    return "\n\n".join(texts)


def docstring_around(functions: Iterable[object]) -> str:
    """Return the docstring of the file that holds the first of these that is the user's."""
    own = (each for function in functions for each in _with_helpers(function, set()))
    with suppress(StopIteration, SyntaxError, ValueError):
        return ast.get_docstring(ast.parse(source_of(next(own).__code__.co_filename))) or ""
    return ""
