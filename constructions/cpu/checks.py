"""Checks that are compiled before those operators in users' code on which Numba is silently wrong.

Only kernels can call them, by their overloads.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import overload


def check_power(base: Any, exponent: Any) -> None:
    """Raise on an integer power such as `2**-k`, which would be 0, or `2**64`, which would wrap."""


def check_in_place(target: Any, operand: Any) -> None:
    """Raise if `target += operand` or its like would read past the end of the operand."""


@overload(check_power, strict=False)
def _check_power(base: Any, exponent: Any) -> Any:
    def of_whole_numbers(base: Any, exponent: Any) -> None:
        if abs(base) > 1 and (exponent < 0 or math.pow(abs(float(base)), exponent) >= 2.0**63):
            raise OverflowError("a power of whole numbers is not whole or too large: write 2.0**-k")

    whole = isinstance(base, types.Integer) and isinstance(exponent, types.Integer)
    return of_whole_numbers if whole else lambda base, exponent: None


@overload(check_in_place, strict=False, jit_options={"forceinline": True})
def _check_in_place(target: Any, operand: Any) -> Any:
    def of_arrays(target: Any, operand: Any) -> None:
        for axis in range(-min(target.ndim, operand.ndim), 0):
            if operand.shape[axis] != target.shape[axis] and operand.shape[axis] != 1:
                raise ValueError("the shapes in an operation in place do not match")

    arrays = all(isinstance(each, types.Array) and each.ndim for each in (target, operand))
    return of_arrays if arrays else lambda target, operand: None


_IN_PLACE = "add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor"
CHECKS: tuple[tuple[object, Callable[[Any, Any], None]], ...] = (
    (operator.pow, check_power),
    (operator.ipow, check_power),
    *((getattr(operator, f"i{name}"), check_in_place) for name in _IN_PLACE),
)
