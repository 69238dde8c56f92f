"""Refuse any global random state, which no seed of a sweep reaches."""

import dis
import random
import types
from collections.abc import Iterator

import numpy as np

from ...errors import InputError
from .contents import codes_in, contents_of
from .reach import Reach
from .tracebacks import quoted

_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)


def _named_values(function: types.FunctionType) -> Iterator[tuple[object, int]]:
    """Yield each value that the function names, such as `np.random.rand`, with its line."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    names = function.__globals__ | {
        name: held for name, cell in cells for held in contents_of(cell)
    }
    for code in codes_in(function.__code__):
        value: object = None
        for step in dis.get_instructions(code):
            if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
                value = names.get(step.argval)
            elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(
                value, types.ModuleType
            ):
                value = getattr(value, step.argval, None)
            elif step.opname != "EXTENDED_ARG":
                value = None
            yield value, (step.positions and step.positions.lineno) or code.co_firstlineno


def refuse_global_randomness(owner: str, what: str, function: object, instead: str) -> None:
    """Raise InputError if any branch of a function or its helpers draws from a global state."""
    for each in Reach(function).functions:
        for value, line in _named_values(each):
            if isinstance(getattr(value, "__self__", value), _GENERATORS):  # one, or its method
                raise InputError(
                    f"{owner}: {what} can draw from a global random state, which the seed does "
                    f"not reach. {instead}{quoted(each.__code__.co_filename, line)}"
                )
