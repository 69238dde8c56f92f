"""Find the line of a user's code on which its compiled form differs from Python.

The code is traced in Python. Each statement is then compiled alone, and given the variables that it
had there, so that only a statement which differs by itself is found.
"""

import ast
import copy
import linecache
import sys
import textwrap
import types
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import numba
import numpy as np

from ..user_code.ownership import is_users
from ..user_code.tracebacks import first_line, quoted
from .compile_errors import UNCOMPILED, quietly
from .freezing import Frozen

_VISITS_KEPT = 64  # of each line, the latest
_SIMPLE = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Expr, ast.Return)


class _Line(NamedTuple):
    code: types.CodeType
    number: int
    depth: int  # of calls among the user's functions


def _is_numeric(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_numeric, value))
    return isinstance(value, int | float | np.generic | np.ndarray)


def _copied(names: dict[str, Any]) -> dict[str, Any]:
    return {name: copy.deepcopy(v) if _is_numeric(v) else v for name, v in names.items()}


def _traced(call: Callable[[], object]) -> dict[_Line, deque[dict[str, Any]]]:
    """Return the user's lines that a call runs, each with the variables that it began with."""
    visits: dict[_Line, deque[dict[str, Any]]] = defaultdict(lambda: deque(maxlen=_VISITS_KEPT))
    depth, usual = 0, sys.gettrace()

    def trace(frame: types.FrameType, event: str, _: object) -> Any:
        nonlocal depth
        if not is_users(frame.f_code.co_filename):
            return None
        depth += {"call": 1, "return": -1}.get(event, 0)
        if event == "line":
            line = _Line(frame.f_code, frame.f_lineno, depth)
            visits[line].append(frame.f_globals | _copied(dict(frame.f_locals)))
        return trace

    sys.settrace(trace)
    try:
        call()
    finally:
        sys.settrace(usual)
    return visits


def _statements_on(line: _Line) -> ast.Module:
    """Return the simple statements on a line. A condition or a lambda's body is made into one."""
    tree = ast.parse("".join(linecache.getlines(line.code.co_filename)))

    def on_it(nodes: Iterable[Any]) -> list[Any]:
        return [node for node in nodes if node.lineno <= line.number <= node.end_lineno]

    nodes, is_lambda = list(ast.walk(tree)), line.code.co_name == "<lambda>"
    simple = on_it(node for node in nodes if isinstance(node, _SIMPLE) and not is_lambda)
    bodies = (node.body for node in nodes if isinstance(node, ast.Lambda))
    conditions = (node.test for node in nodes if isinstance(node, ast.If | ast.While))
    return ast.Module(simple or [ast.Return(on_it(bodies if is_lambda else conditions)[0])], [])


class _Hoisting(ast.NodeTransformer):
    """Turns `p.d`, `step.gradient(w)` and their like into variables, whose values Python gives."""

    def __init__(self, objects: set[str]) -> None:
        self.objects, self.hoisted = objects, dict[str, str]()

    def visit(self, node: ast.AST) -> Any:
        attribute = node.func if isinstance(node, ast.Call) else node
        if isinstance(attribute, ast.Attribute) and ast.unparse(attribute.value) in self.objects:
            self.hoisted[name := f"_hoisted_{len(self.hoisted)}"] = ast.unparse(node)
            return ast.Name(name, ast.Load())
        return self.generic_visit(node)


def _flat(value: Any) -> Any:
    parts = map(_flat, value) if isinstance(value, tuple) else [np.ravel(value)]
    return np.concatenate([[], *parts])


def _differs(line: _Line, visits: deque[dict[str, Any]]) -> bool:
    first, own = visits[0], {*line.code.co_varnames, *line.code.co_cellvars}
    hoisting = _Hoisting({name for name in own & first.keys() if not _is_numeric(first[name])})
    statement = hoisting.visit(_statements_on(line))
    names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
    used = sorted({node.id for node in names} & own - hoisting.objects)
    given = [name for name in used if name in first]
    body = f"{ast.unparse(statement)}\nreturn ({''.join(f'{name}, ' for name in used)})"
    arguments = ", ".join([*given, *hoisting.hoisted])
    source = f"def statement({arguments}):\n{textwrap.indent(body, '    ')}"
    namespace = dict(first)
    exec(source, namespace)
    callee = Frozen({"statement": namespace["statement"]}).functions["statement"]
    compiled = numba.njit(lambda arguments: callee(*arguments))
    for visit in visits:
        values = (*map(visit.get, given), *(eval(e, visit) for e in hoisting.hoisted.values()))
        expected = _flat(namespace["statement"](*copy.deepcopy(values)))
        found = _flat(compiled(copy.deepcopy(values)))
        if found.shape != expected.shape or not np.allclose(found, expected, 1e-8, 1e-12, True):
            return True
    return False


def cause_of_difference(function: object, in_python: Callable[[], Any]) -> str:
    """Say why a function gives other values compiled than in this call, and quote the line."""
    if not np.array_equal(in_python(), in_python(), equal_nan=True):
        return (
            "In Python it gives another result each time. Let it change no global, and draw only "
            f"from scolab's random numbers, {UNCOMPILED}.{first_line(function)}"
        )
    visits = _traced(in_python)
    # A line that calls a helper differs if the helper does, so the helpers come first.
    for line in sorted(visits, key=lambda each: -each.depth):
        with suppress(Exception), quietly():  # not every statement has a source, or compiles alone
            if _differs(line, visits[line]):
                where = quoted(line.code.co_filename, line.number)
                return f"Numba and NumPy differ on the line below. Rewrite it, {UNCOMPILED}.{where}"
    return (
        "No one line differs by itself. Look for ties in a sort or a partition, whole numbers "
        f"beyond 2^63 and arrays that share memory, {UNCOMPILED}.{first_line(function)}"
    )
