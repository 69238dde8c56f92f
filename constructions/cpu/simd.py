"""Explicit vectors and register arrays for kernels.

LLVM will not vectorise the short loops over lanes that a recurrence needs, nor overlap the long
chains of the generator. A vector made here has the usual operators, also with scalars, so the
scalar mathematics runs on it unchanged. LLVM splits it into whatever registers the processor has.
"""

import math
import operator
from collections.abc import Callable
from functools import partialmethod
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

from ..core.streams import block


def host_has(feature: str) -> bool:
    """Tell whether kernels are compiled for this processor, and it has these instructions."""
    try:
        return not config.CPU_NAME and bool(binding.get_host_cpu_features().get(feature))
    except RuntimeError:  # LLVM cannot read the features on every system
        return False


WIDTH = 16  # floats in a row
REGISTER = 8 if host_has("avx512f") else 4  # floats in the widest register that is used
BLOCKS = 4 * REGISTER  # blocks of the generator that are computed together; more would spill
# The block at each place of a vector. In this order `store_blocks` moves no word between the halves
# of a register, which is slow. The order is its own inverse.
_BLOCK_AT = [first + offset for first in range(0, BLOCKS, 4) for offset in (0, 2, 1, 3)]
_CACHE_LINE = 64
_INT32 = ir.IntType(32)


class _VectorType(types.Type):
    def __init__(self, scalar: Any, element: Any, width: int) -> None:
        self.scalar, self.width, self.llvm = scalar, width, ir.VectorType(element, width)
        super().__init__(name=f"{scalar}x{width}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        super().__init__(manager, vector, vector.llvm)


_ROW = _VectorType(types.float64, ir.DoubleType(), WIDTH)
_REGISTER = _VectorType(types.float64, ir.DoubleType(), REGISTER)
_PAIR = _VectorType(types.float64, ir.DoubleType(), 2)
_WORDS = _VectorType(types.uint64, ir.IntType(64), BLOCKS)


def is_row(kind: Any) -> bool:
    """Tell whether a type is that of WIDTH floats."""
    return bool(kind == _ROW)


def aligned(*shape: int, dtype: Any = np.float64) -> NDArray[Any]:
    """Return zeros that begin on a cache line, so that no vector straddles two lines."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    padded = np.zeros(size + _CACHE_LINE, dtype=np.uint8)
    skip = -padded.ctypes.data % _CACHE_LINE
    return np.ndarray(shape, dtype, buffer=padded, offset=skip)


def _pointer(context: Any, builder: Any, signature: Any, args: Any, vector: Any) -> Any:
    """Return a pointer to the vector at a row of a 2-D array, or at an index of a flat one."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    index = context.cast(builder, args[1], index_type, types.intp)
    last = index.type(vector.count - 1)
    indices = [index, last] if array_type.ndim == 2 else [builder.add(index, last)]
    end = cgutils.get_item_pointer(
        context, builder, array_type, array, indices, boundscheck=context.enable_boundscheck
    )
    return builder.bitcast(builder.gep(end, [builder.neg(last)]), vector.as_pointer())


def _shuffle(builder: Any, left: Any, right: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(_INT32, len(order))(order))


def broadcast(builder: Any, value: Any, kind: Any) -> Any:
    """Return a value as this LLVM type, which is its own or a vector of such values."""
    if value.type == kind:
        return value
    first = builder.insert_element(kind(None), value, _INT32(0))
    return _shuffle(builder, first, first, [0] * kind.count)


def call_llvm(builder: Any, name: str, *values: Any) -> Any:
    """Call one of LLVM's own functions on floats, or on vectors of them."""
    kind = values[0].type
    width = f"v{kind.count}" if isinstance(kind, ir.VectorType) else ""
    signature = ir.FunctionType(kind, [kind] * len(values))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{width}f64")
    return builder.call(function, values)


def _loading(vector: _VectorType, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args, vector.llvm), align=8)

    return vector(types.Array(types.float64, array.ndim, "C"), index), generate


@intrinsic
def load(typing_context: Any, array: Any, index: Any) -> Any:
    """Load a row of an array of WIDTH columns, or two consecutive entries of a flat array."""
    return _loading(_ROW if array.ndim == 2 else _PAIR, array, index)


@intrinsic
def load_run(typing_context: Any, array: Any, index: Any) -> Any:
    """Load WIDTH consecutive entries of a flat array."""
    return _loading(_ROW, array, index)


@intrinsic
def load_register(typing_context: Any, array: Any, index: Any) -> Any:
    """Load a row of an array of REGISTER columns, or that many entries of a flat array."""
    return _loading(_REGISTER, array, index)


@intrinsic(prefer_literal=True)
def flipped(typing_context: Any, vector: Any, bit: Any) -> Any:
    """Exchange the entries whose places differ in the constant `bit`."""
    if not isinstance(bit, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        order = [place ^ bit.literal_value for place in range(vector.width)]
        return _shuffle(builder, args[0], args[0], order)

    return vector(vector, bit), generate


@intrinsic
def multiply_add(typing_context: Any, factor: Any, vector: Any, addend: Any) -> Any:
    """Return factor·vector + addend, fused wherever it stands. LLVM may part the two operators."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return call_llvm(builder, "fmuladd", *args)

    return vector(vector, vector, vector), generate


@intrinsic
def store(typing_context: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, signature, args, vector.llvm), align=8)

    return types.void(types.Array(types.float64, array.ndim, "C"), index, vector), generate


@intrinsic
def pair(typing_context: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.insert_element(broadcast(builder, args[0], _PAIR.llvm), args[1], _INT32(1))

    return _PAIR(types.float64, types.float64), generate


@intrinsic
def counting(typing_context: Any, first: Any, stride: Any) -> Any:
    """Return the BLOCKS words first, first + stride, and so on, in the order of `store_blocks`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first, stride = (broadcast(builder, value, _WORDS.llvm) for value in args)
        return builder.add(first, builder.mul(stride, _WORDS.llvm(_BLOCK_AT)))

    return _WORDS(types.uint64, types.uint64), generate


class _Traced:
    """Words that are not known yet. Arithmetic on them writes its instruction."""

    __array_ufunc__ = None  # so that a NumPy scalar leaves its operators to this class

    def __init__(self, builder: Any, words: Any) -> None:
        self.builder, self.words = builder, words

    def _apply(self, instruction: str, other: Any) -> "_Traced":
        right = other.words if isinstance(other, _Traced) else _WORDS.llvm([int(other)] * BLOCKS)
        return _Traced(self.builder, getattr(self.builder, instruction)(self.words, right))

    __add__, __rmul__ = partialmethod(_apply, "add"), partialmethod(_apply, "mul")
    __and__, __xor__ = partialmethod(_apply, "and_"), partialmethod(_apply, "xor")
    __rshift__ = partialmethod(_apply, "lshr")


@intrinsic
def unrolled_block(typing_context: Any, key: Any, lanes: Any, numbers: Any) -> Any:
    """Return `block` of vectors, with its rounds written out.

    Across the turns of a loop LLVM forgets that the words have 32 bits, and multiplies all 64.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = block(*(_Traced(builder, broadcast(builder, value, _WORDS.llvm)) for value in args))
        return context.make_tuple(builder, signature.return_type, [each.words for each in words])

    return types.UniTuple(_WORDS, 4)(types.uint64, _WORDS, _WORDS), generate


@intrinsic
def store_blocks(
    typing_context: Any, array: Any, index: Any, a: Any, b: Any, c: Any, d: Any
) -> Any:
    """Write the words a, b, c and d of each block in turn, with 32 bits each."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        # Every processor that Numba supports is little-endian.
        a, b, c, d = (builder.bitcast(each, ir.VectorType(_INT32, 2 * BLOCKS)) for each in args[2:])
        # These two shuffles each take one instruction for a register.
        evens = [
            side + first + offset
            for first in range(0, 2 * BLOCKS, 4)
            for side in (0, 2 * BLOCKS)
            for offset in (0, 2)
        ]
        ab, cd = _shuffle(builder, a, b, evens), _shuffle(builder, c, d, evens)
        order = [
            side + place // 2 * 4 + place % 2 + offset
            for place in _BLOCK_AT
            for side in (0, 2 * BLOCKS)
            for offset in (0, 2)
        ]
        words = _shuffle(builder, ab, cd, order)
        builder.store(words, _pointer(context, builder, signature, args, words.type), align=4)

    return types.void(types.uint32[::1], index, *[_WORDS] * 4), generate


@intrinsic(prefer_literal=True)
def registers(typing_context: Any, count: Any, example: Any) -> Any:
    """Return a pointer to `count` stack values of the example's type. Once the loops over them are
    unrolled they live in registers; an array cannot, as it might alias the state."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once(builder, args[1].type, size=count.literal_value)

    return types.CPointer(example)(count, example), generate


@intrinsic
def borrowed(typing_context: Any, value: Any) -> Any:
    """Return arrays, alone or in tuples, without reference counts: the caller keeps them alive.
    Counting is atomic, and would be done for every slice and every call in a hot loop."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def uncounted(kind: Any, item: Any) -> Any:
            if isinstance(kind, types.Array):
                array = context.make_array(kind)(context, builder, item)
                array.meminfo = array.meminfo.type(None)
                return array._getvalue()
            for index, inner in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
                part = uncounted(inner, builder.extract_value(item, index))
                item = builder.insert_value(item, part, index)
            return item

        return uncounted(value, args[0])

    return value(value), generate


def _define(operation: Callable[[Any, Any], Any], on_words: str, on_floats: str = "") -> None:
    @intrinsic
    def apply(typing_context: Any, left: Any, right: Any) -> Any:
        vector = left if isinstance(left, _VectorType) else right

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = [broadcast(builder, value, vector.llvm) for value in args]
            if vector == _WORDS:
                return getattr(builder, on_words)(*operands)
            return getattr(builder, on_floats)(*operands, flags=("contract",))

        return vector(left, right), generate

    def implement(left: Any, right: Any) -> Any:
        for vector in (_ROW, _REGISTER, _PAIR, _WORDS) if on_floats else (_WORDS,):
            if vector in (left, right) and {left, right} <= {vector, vector.scalar}:
                return lambda left, right: apply(left, right)
        return None

    overload(operation, strict=False, jit_options={"forceinline": True})(implement)


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.truediv, "udiv", "fdiv")
_define(operator.iadd, "add", "fadd")
_define(operator.isub, "sub", "fsub")
_define(operator.and_, "and_")
_define(operator.xor, "xor")
_define(operator.rshift, "lshr")


@overload(operator.neg, strict=False, jit_options={"forceinline": True})
def _negated(vector: Any) -> Any:
    return (lambda vector: -1.0 * vector) if vector == _ROW else None
