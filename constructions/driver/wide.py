"""Let the driver's scalar code step WIDTH lanes at once, in the CPU's vector registers.

A *wide* array hides its last axis, of that length, so that each of its entries is a vector. This
suits GD, under which all the lanes read the same slots.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, make_attribute_wrapper, models, overload, register_model

from ..cpu.compiler import INLINED, inlined
from ..cpu.simd import WIDTH, broadcast, is_row, load_run, store
from . import steps, views
from .steps import Group


class _WideType(types.Type):
    def __init__(self, array: Any) -> None:
        self.array = array
        super().__init__(name=f"wide({array})")


@register_model(_WideType)
class _WideModel(models.StructModel):
    def __init__(self, manager: Any, kind: _WideType) -> None:
        super().__init__(manager, kind, [("array", kind.array)])


make_attribute_wrapper(_WideType, "array", "array")


@intrinsic
def _wide(typing_context: Any, array: Any) -> Any:
    """Make an array of floats wide. One of integers has no hidden axis, and stays as it is."""
    kind = _WideType(array) if isinstance(array.dtype, types.Float) else array

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if kind == array:
            return args[0]
        made = cgutils.create_struct_proxy(kind)(context, builder)
        made.array = args[0]
        return made._getvalue()

    return kind(array), generate


@inlined
def widened(group: Group) -> Group:
    """Return the group with wide arrays. The kernel that calls this must count no references."""
    return Group(
        _wide(group.state),
        _wide(group.norms),
        _wide(group.samples),
        _wide(group.weights),
        _wide(group.multiplicities),
        _wide(group.reciprocals),
        group.slots,
        group.weighted,
        group.trials,
        group.touched,
    )


@overload(operator.getitem, strict=False, jit_options=INLINED)
def _getitem(wide: Any, index: Any) -> Any:
    if not isinstance(wide, _WideType):
        return None
    if 1 + (len(index) if isinstance(index, types.BaseTuple) else 1) < wide.array.ndim:
        return lambda wide, index: _wide(wide.array[index])
    return lambda wide, index: load_run(wide.array[index], 0)


@overload(operator.setitem, strict=False, jit_options=INLINED)
def _setitem(wide: Any, index: Any, value: Any) -> Any:
    def fill(wide: Any, index: Any, value: Any) -> None:
        for lane in range(WIDTH):
            wide.array[index][lane] = value

    def assign(wide: Any, index: Any, value: Any) -> None:
        store(wide.array[index], 0, value)

    if not isinstance(wide, _WideType):
        return None
    return fill if isinstance(value, types.Float) else assign


@intrinsic
def _entry(typing_context: Any, vector: Any, lane: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return types.float64(vector, types.intp), generate


@intrinsic
def _with_entry(typing_context: Any, vector: Any, lane: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.insert_element(args[0], args[2], args[1])

    return vector(vector, types.intp, types.float64), generate


@intrinsic
def _any_exceeds(typing_context: Any, vector: Any, limit: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        above = builder.fcmp_unordered(">", args[0], broadcast(builder, args[1], args[0].type))
        bits = builder.bitcast(above, ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(vector, types.float64), generate


@overload(steps.exceeds, strict=False, jit_options=INLINED)
def _exceeds(square: Any, limit: Any) -> Any:
    return (
        None
        if isinstance(square, types.Float)
        else lambda square, limit: _any_exceeds(square, limit)
    )


@overload(views.faded, strict=False, jit_options=INLINED)
def _faded(velocity: Any, age: Any, fade: Any) -> Any:
    """Wide steps are never sparse, but the compiler types that branch before it drops it."""
    return None if isinstance(velocity, types.Float) else lambda velocity, age, fade: velocity


@overload(steps.overshoot, strict=False, jit_options=INLINED)
def _overshoot(square: Any, radius: Any) -> Any:
    def in_each_lane(square: Any, radius: float) -> Any:
        for lane in range(WIDTH):
            square = _with_entry(square, lane, steps.overshoot(_entry(square, lane), radius))
        return square

    return None if isinstance(square, types.Float) else in_each_lane


def _allow_integers(operation: Any) -> None:
    def with_a_float(left: Any, right: Any) -> Any:
        if is_row(left) and isinstance(right, types.Integer):
            return lambda left, right: operation(left, np.float64(right))
        if is_row(right) and isinstance(left, types.Integer):
            return lambda left, right: operation(np.float64(left), right)
        return None

    overload(operation, strict=False, jit_options=INLINED)(with_a_float)


for _operation in (operator.add, operator.sub, operator.mul, operator.truediv):
    _allow_integers(_operation)
