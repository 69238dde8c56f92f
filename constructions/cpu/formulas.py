"""A gradient's last array expression, left unevaluated for the kernel to fuse with its step.

`return r * x + penalty * w` would write a vector that the kernel reads straight back, and at large
d that vector crowds the others out of the L1 cache. A formula's entries have that vector's bits.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from .simd import broadcast

# LLVM's instructions, by the operator and its number of operands.
INSTRUCTIONS: dict[tuple[object, int], str] = {
    (operator.add, 2): "fadd",
    (operator.sub, 2): "fsub",
    (operator.mul, 2): "fmul",
    (operator.truediv, 2): "fdiv",
    (operator.neg, 1): "fneg",
}
_FLOAT = ir.DoubleType()

# Emits the load of one entry, or of a vector of them, given the index and the LLVM type.
Reader = Callable[[Any, Any], Any]


class Formula(types.Type):
    """The type of an expression whose value is the tuple of its operands.

    Its tree is an operand's position, a float, or an instruction followed by its operands' trees.
    """

    def __init__(self, tree: Any, operands: tuple[Any, ...]) -> None:
        self.tree, self.operands = tree, operands
        super().__init__(f"Formula({tree}, {operands})")

    def __iter__(self) -> Any:
        return iter(self.operands)


register_model(Formula)(models.TupleModel)


def is_operand(kind: Any) -> bool:
    if isinstance(kind, types.Array):
        return bool(kind.dtype == types.float64 and kind.ndim == 1 and kind.layout == "C")
    return types.unliteral(kind) in (types.float64, types.int64)


def _array_reader(builder: Any, array: Any, widest: Any) -> Reader:
    """An array of one entry is broadcast from a copy, since the kernel may overwrite that entry."""
    word, copy = array.nitems.type, cgutils.alloca_once(builder, widest)
    single = builder.icmp_signed("==", array.nitems, word(1))
    with builder.if_then(single):
        builder.store(broadcast(builder, builder.load(array.data), widest), copy)
    data = builder.select(single, builder.bitcast(copy, array.data.type), array.data)
    stride = builder.select(single, word(0), word(1))

    def read(index: Any, kind: Any) -> Any:
        entry = builder.gep(data, [builder.mul(index, stride)], inbounds=True)
        return builder.load(builder.bitcast(entry, kind.as_pointer()), align=8)

    return read


def _scalar_reader(builder: Any, scalar: Any) -> Reader:
    return lambda index, kind: broadcast(builder, scalar, kind)


def reader_of(
    context: Any, builder: Any, formula: Formula, value: Any, *, length: Any, widest: Any
) -> Reader:
    """Raise unless the operands broadcast to this length, and return a reader of the entries."""
    readers, all_fit, any_whole = [], cgutils.true_bit, cgutils.false_bit
    for position, kind in enumerate(formula):
        operand = builder.extract_value(value, position)
        if not isinstance(kind, types.Array):
            scalar = context.cast(builder, operand, kind, types.float64)
            readers.append(_scalar_reader(builder, scalar))
            continue
        array = context.make_array(kind)(context, builder, operand)
        whole, single = (
            builder.icmp_signed("==", array.nitems, n) for n in (length, length.type(1))
        )
        all_fit = builder.and_(all_fit, builder.or_(whole, single))
        any_whole = builder.or_(any_whole, whole)
        readers.append(_array_reader(builder, array, widest))
    with cgutils.if_unlikely(builder, builder.not_(builder.and_(all_fit, any_whole))):
        message = "the gradient does not have w's shape"
        context.call_conv.return_user_exc(builder, ValueError, (message,))

    def read(index: Any, kind: Any, tree: Any = formula.tree) -> Any:
        if isinstance(tree, int):
            return readers[tree](index, kind)
        if isinstance(tree, float):
            return broadcast(builder, _FLOAT(tree), kind)
        return getattr(builder, tree[0])(*(read(index, kind, each) for each in tree[1:]))

    return read
