"""Explicit vectors and register arrays for kernels.

LLVM will not vectorise the short loops over lanes that a recurrence needs. A vector made here has
`+`, `-` and `*`, also with floats, so a construction's scalar step runs on it unchanged. LLVM
splits it into whatever registers the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

WIDTH = 16
_LLVM_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_CACHE_LINE = 64


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float64x{WIDTH}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _LLVM_VECTOR)


_VECTOR = _VectorType()


def aligned(*shape: int) -> NDArray[np.float64]:
    """An uninitialised array that begins on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    padded = np.empty(size + _CACHE_LINE // 8)
    skip = -padded.ctypes.data % _CACHE_LINE // 8
    return padded[skip : skip + size].reshape(shape)


def _row_pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array_type, row_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    row = context.cast(builder, args[1], row_type, types.intp)
    last = context.get_constant(types.intp, WIDTH - 1)
    end = cgutils.get_item_pointer(
        context, builder, array_type, array, [row, last], boundscheck=context.enable_boundscheck
    )
    return builder.bitcast(builder.gep(end, [builder.neg(last)]), _LLVM_VECTOR.as_pointer())


@intrinsic
def load(typing_context: Any, array: Any, row: Any) -> Any:
    """A row of a contiguous float64 array with WIDTH columns."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_row_pointer(context, builder, signature, args), align=8)

    return _VECTOR(types.float64[:, ::1], row), generate


@intrinsic
def store(typing_context: Any, array: Any, row: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _row_pointer(context, builder, signature, args), align=8)

    return types.void(types.float64[:, ::1], row, _VECTOR), generate


@intrinsic(prefer_literal=True)
def registers(typing_context: Any, count: Any) -> Any:
    """A pointer to `count` floats on the stack. Once a loop over them is unrolled, they live in
    registers; an ordinary array cannot, as it might overlap the state."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once(builder, ir.DoubleType(), size=count.literal_value)

    return types.CPointer(types.float64)(count), generate


def _as_vector(builder: Any, value: Any) -> Any:
    if value.type == _LLVM_VECTOR:
        return value
    empty = ir.Constant(_LLVM_VECTOR, ir.Undefined)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    zeros = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None)
    return builder.shuffle_vector(first, empty, zeros)


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic
    def apply(typing_context: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = (_as_vector(builder, value) for value in args)
            return getattr(builder, instruction)(*operands, flags=("contract",))

        return _VECTOR(left, right), generate

    def implement(left: Any, right: Any) -> Any:
        if _VECTOR in (left, right) and {left, right} <= {_VECTOR, types.float64}:
            return lambda left, right: apply(left, right)
        return None

    overload(operation, strict=False, jit_options={"forceinline": True})(implement)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
