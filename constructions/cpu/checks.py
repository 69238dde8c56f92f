"""What is compiled into users' code where Numba would silently differ from NumPy.

A check runs before an operation, and raises an error. A stand-in runs in its place. Only kernels
can call either, by their overloads.
"""

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numba import types
from numba.extending import overload, register_jitable

# Each is keyed by the function or the method's name that it replaces, and the number of arguments.
StandIns: TypeAlias = Mapping[tuple[object, int], Callable[..., Any]]
# The functions, by their full names, and the methods of arrays, that take the place of NumPy's.
MoreNumpy: TypeAlias = tuple[Mapping[str, Any], Mapping[str, Any]]

_INLINED = {"strict": False, "jit_options": {"forceinline": True}}
_EPSILON = float(np.finfo(np.float64).eps)


def check_power(base: Any, exponent: Any) -> None:
    """Raise on an integer power such as `2**-k`, which would be 0, or `2**64`, which would wrap."""


def check_left_shift(number: Any, places: Any) -> None:
    """Raise if `number << places` would not fit in 64 bits."""


def check_right_shift(number: Any, places: Any) -> None:
    """Raise if `number >> places` shifts by more than the processor can."""


def check_in_place(target: Any, operand: Any) -> None:
    """Raise if `target += operand` or its like would read past the end of the operand."""


def check_index(container: Any, index: Any) -> None:
    """Raise on a Boolean mask of the wrong length, or on an index beyond the end of `.flat`."""


def apart_from(target: Any, operand: Any) -> Any:
    """Return the operand of `target += operand` or its like, copied if the two share memory."""


def add_conditions(first: Any, second: Any) -> Any:
    """Add two results of comparisons. In NumPy, True + True is True."""


def multiply_conditions(first: Any, second: Any) -> Any:
    """Multiply two results of comparisons. In NumPy, the product is a condition too."""


@overload(check_power, strict=False)
def _check_power(base: Any, exponent: Any) -> Any:
    def of_whole_numbers(base: Any, exponent: Any) -> None:
        if abs(base) > 1 and (exponent < 0 or math.pow(abs(float(base)), exponent) >= 2.0**63):
            raise OverflowError("a power of whole numbers is not whole or too large: write 2.0**-k")

    whole = isinstance(base, types.Integer) and isinstance(exponent, types.Integer)
    return of_whole_numbers if whole else lambda base, exponent: None


@overload(check_left_shift, strict=False)
def _check_left_shift(number: Any, places: Any) -> Any:
    def of_whole_numbers(number: Any, places: Any) -> None:
        if not 0 <= places < 64 or (number << places) >> places != number:
            raise OverflowError("a shift by << does not fit in 64 bits: write 2.0**k")

    signed = isinstance(number, types.Integer) and number.signed
    return of_whole_numbers if signed else _check_right_shift(number, places)


@overload(check_right_shift, strict=False)
def _check_right_shift(number: Any, places: Any) -> Any:
    def of_whole_numbers(number: Any, places: Any) -> None:
        if not 0 <= places < 64:
            raise OverflowError("a shift must be by 0 to 63 places")

    return of_whole_numbers if isinstance(places, types.Integer) else lambda number, places: None


def _are_arrays(*kinds: Any) -> bool:
    return all(isinstance(each, types.Array) and each.ndim for each in kinds)


@overload(check_in_place, **_INLINED)
def _check_in_place(target: Any, operand: Any) -> Any:
    def of_arrays(target: Any, operand: Any) -> None:
        for axis in range(-min(target.ndim, operand.ndim), 0):
            if operand.shape[axis] != target.shape[axis] and operand.shape[axis] != 1:
                raise ValueError("the shapes in an operation in place do not match")

    return of_arrays if _are_arrays(target, operand) else lambda target, operand: None


def _is_mask(kind: Any) -> bool:
    return _are_arrays(kind) and isinstance(kind.dtype, types.Boolean)


@register_jitable
def _check_mask(array: Any, mask: Any, first_axis: int) -> None:
    for axis in range(mask.ndim):
        if mask.shape[axis] != array.shape[first_axis + axis]:
            raise IndexError("a Boolean mask does not have the length of the axis that it indexes")


@overload(check_index, **_INLINED)
def _check_index(container: Any, index: Any) -> Any:
    def of_flat(container: Any, index: Any) -> None:
        if not 0 <= index < len(container):
            raise IndexError("an index into .flat is negative or past its end")

    if isinstance(container, types.NumpyFlatType) and isinstance(index, types.Integer):
        return of_flat
    if _are_arrays(container) and _is_mask(index):
        return lambda container, index: _check_mask(container, index, 0)
    if _are_arrays(container) and isinstance(index, types.BaseTuple):
        for axis, kind in enumerate(index):
            if _is_mask(kind):
                return lambda container, index: _check_mask(container, index[axis], axis)
            if not isinstance(kind, types.Integer | types.SliceType):
                break
    return lambda container, index: None


@register_jitable
def _span(array: Any) -> tuple[int, int]:
    """Return the addresses of an array's first byte, and of the one after its last."""
    low = high = np.int64(array.ctypes.data)
    for axis in range(array.ndim):
        reach = (array.shape[axis] - 1) * array.strides[axis]
        low, high = low + min(reach, 0), high + max(reach, 0)
    return int(low), int(high + array.itemsize)


@overload(apart_from, **_INLINED)
def _apart_from(target: Any, operand: Any) -> Any:
    def of_arrays(target: Any, operand: Any) -> Any:
        (low, high), (other_low, other_high) = _span(target), _span(operand)
        return operand.copy() if low < other_high and other_low < high else operand

    # The arguments of a user's function are read-only, and so share no memory with a target.
    may_overlap = _are_arrays(target, operand) and operand.mutable
    return of_arrays if may_overlap else lambda target, operand: operand


@overload(add_conditions, **_INLINED)
def _add_conditions(first: Any, second: Any) -> Any:
    both = isinstance(first, types.Boolean) and isinstance(second, types.Boolean)
    return (lambda first, second: first | second) if both else lambda first, second: first + second


@overload(multiply_conditions, **_INLINED)
def _multiply_conditions(first: Any, second: Any) -> Any:
    both = isinstance(first, types.Boolean) and isinstance(second, types.Boolean)
    return (lambda first, second: first & second) if both else lambda first, second: first * second


@register_jitable(forceinline=True)
def checked_product(first: int, second: int) -> int:
    if abs(float(first) * float(second)) >= 2.0**63:
        raise OverflowError("a product of whole numbers does not fit in 64 bits: begin it with 1.0")
    return first * second


@register_jitable(forceinline=True)
def whole_power(base: float, exponent: int) -> float:
    """Call the C library as Python does. Numba's own loop is slow, and cannot be hoisted."""
    return math.pow(base, float(exponent))


@register_jitable
def least_squares(matrix: Any, values: Any) -> Any:
    """Solve with NumPy's default cut-off for small singular values, which is above Numba's."""
    return np.linalg.lstsq(matrix, values, _EPSILON * max(matrix.shape))


@register_jitable
def stable_argsort(values: Any) -> Any:
    """Keep ties in their order. NumPy's own order for them depends on the processor."""
    return np.argsort(values, kind="mergesort")


_IN_PLACE = "add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor"
IN_PLACE = tuple(getattr(operator, f"i{name}") for name in _IN_PLACE)
CHECKS: tuple[tuple[object, Callable[[Any, Any], None]], ...] = (
    (operator.pow, check_power),
    (operator.ipow, check_power),
    (operator.lshift, check_left_shift),
    (operator.ilshift, check_left_shift),
    (operator.rshift, check_right_shift),
    (operator.irshift, check_right_shift),
    *((operation, check_in_place) for operation in IN_PLACE),
)
ON_CONDITIONS: dict[object, Callable[[Any, Any], Any]] = {
    operator.add: add_conditions,
    operator.mul: multiply_conditions,
}
ON_NUMBERS: dict[tuple[object, ...], Callable[..., Any]] = {
    (operator.mul, types.int64, types.int64): checked_product,
    (operator.pow, types.float64, types.int64): whole_power,
}
AS_IN_NUMPY: dict[tuple[object, int], Callable[..., Any]] = {
    (np.linalg.lstsq, 2): least_squares,
    (np.argsort, 1): stable_argsort,
    ("argsort", 1): stable_argsort,
}
