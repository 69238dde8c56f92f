"""The rewrites that let Numba compile more of ordinary NumPy and Python, before it finds types.

Like `private_passes`, which applies them, they use Numba's private parts.
"""

import operator
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import ir, ir_utils

_JOINING = (np.concatenate, np.stack, np.hstack, np.vstack, np.column_stack)


def definition_of(function: Any, variable: Any) -> Any:
    return ir_utils.guard(ir_utils.get_definition, function, variable)


def _value_of(function: Any, found: Any) -> object:
    if isinstance(found, ir.Global | ir.FreeVar):
        return found.value
    if isinstance(found, ir.Expr) and found.op == "getattr":
        owner = global_in(function, found.value)
        return (
            getattr(owner, found.attr, None) if isinstance(owner, ModuleType | np.ufunc) else None
        )
    if isinstance(found, ir.Expr) and found.op in ("getitem", "static_getitem"):
        owner, key = global_in(function, found.value), _key_of(found)
        if isinstance(owner, dict) and isinstance(key := definition_of(function, key), ir.Const):
            return owner.get(key.value)
    return None


def _key_of(item: Any) -> Any:
    return item.index if item.op == "getitem" else item.index_var


def global_in(function: Any, variable: Any) -> object:
    """Return what a variable holds, if that is a global, or a fixed attribute or entry of one."""
    return _value_of(function, definition_of(function, variable))


def calling(function: Any, arguments: list[Any], target: Any, named: Any = ()) -> Iterator[Any]:
    where = target.loc
    callee = target.scope.redefine("$callee", where)
    yield ir.Assign(ir.Global(function.__name__, function, where), callee, where)
    yield ir.Assign(ir.Expr.call(callee, arguments, named, where), target, where)


def is_reciprocal_power(function: Any, value: Any) -> bool:
    """Tell whether this is a power such as `t**-1`, which in Python is a float."""
    if not (isinstance(value, ir.Expr) and value.op == "binop" and value.fn is operator.pow):
        return False
    found = definition_of(function, value.rhs)
    return isinstance(found, ir.Const) and isinstance(found.value, int) and found.value < 0


def _offered_as(name: str) -> object:
    """Return a library's function by its full name, if the user has imported that library."""
    package = "scipy.special" if name.startswith("scipy") else "numpy"
    with suppress(KeyError, AttributeError):
        return operator.attrgetter(name.removeprefix(f"{package}."))(sys.modules[package])
    return NotImplemented


def _lookup(table: dict[Any, Any]) -> Callable[[Any], Any]:
    keys, values = tuple(table), tuple(table.values())
    if all(isinstance(each, int | float) for each in values):
        values = tuple(np.array(values))  # of one type, so that any of them can be returned

    def entry(key: Any) -> Any:
        for place in range(len(keys)):
            if keys[place] == key:
                return values[place]
        raise KeyError("the dictionary has no such key")

    return numba.njit(entry)  # type: ignore[no-any-return]


class Widening:
    """Rewrites one function."""

    def __init__(
        self, function: Any, functions: Mapping[str, Any], methods: Mapping[str, Any]
    ) -> None:
        self._function, self._methods = function, methods
        self._functions = [(_offered_as(name), own) for name, own in functions.items()]

    def _fixed(self, statement: Any) -> object:
        """Return what takes the place of a library's function, a dictionary or its entry."""
        value = _value_of(self._function, statement.value)
        if isinstance(value, dict):  # Numba's globals cannot be, so its entries are looked up
            return _lookup(value)
        if callable(value):
            value = next((own for found, own in self._functions if found == value), value)
        is_entry = isinstance(statement.value, ir.Expr) and "getitem" in statement.value.op
        return value if is_entry or any(value is own for _, own in self._functions) else None

    def _call(self, call: Any, target: Any) -> Iterator[Any]:
        function, method = self._function, definition_of(self._function, call.func)
        called = global_in(function, call.func)
        listed: Any = definition_of(function, call.args[0]) if call.args else None
        is_written_out = getattr(listed, "op", "") == "build_list" and call.args[0].is_temp
        if is_written_out and any(called is each for each in _JOINING):
            listed.op = "build_tuple"  # a list cannot hold arrays of different types
        is_method = called is None and getattr(method, "op", "") == "getattr"
        if is_method and method.attr in self._methods and (call.args or call.kws):
            arguments = [method.value, *call.args]
            yield from calling(self._methods[method.attr], arguments, target, call.kws)
        else:
            yield ir.Assign(call, target, target.loc)

    def __call__(self, statement: Any) -> Iterator[Any]:
        if not isinstance(statement, ir.Assign):
            yield statement
            return
        value, target, where = statement.value, statement.target, statement.loc
        operation = value.op if isinstance(value, ir.Expr) else ""
        if (fixed := self._fixed(statement)) is not None:
            yield ir.Assign(
                ir.Global(getattr(fixed, "__name__", "entry"), fixed, where), target, where
            )
        elif "getitem" in operation and isinstance(global_in(self._function, value.value), dict):
            key = _key_of(value)
            yield ir.Assign(ir.Expr.call(value.value, [key], (), where), target, where)
        elif operation == "call" and not value.vararg:
            yield from self._call(value, target)
        elif operation == "getattr" and value.attr == "astype":  # which a number lacks in Numba
            yield ir.Assign(ir.Const(None, where), target, where)
        elif is_reciprocal_power(self._function, value):
            exponent = target.scope.redefine("$exponent", where)
            number = float(definition_of(self._function, value.rhs).value)
            yield ir.Assign(ir.Const(number, where), exponent, where)
            yield ir.Assign(ir.Expr.binop(operator.pow, value.lhs, exponent, where), target, where)
        else:
            yield statement
