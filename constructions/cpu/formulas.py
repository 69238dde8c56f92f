"""An array expression, left unevaluated to be fused with a sum, an update or the kernel's step.

`return r * x + penalty * w` would write a vector that the kernel reads straight back, and at large
d that vector crowds the others out of the L1 cache. A formula's entries have that vector's bits.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from .simd import broadcast, call_llvm, host_has

# LLVM's instructions, by the operator and its number of operands.
INSTRUCTIONS: dict[tuple[object, int], str] = {
    (operator.add, 2): "fadd",
    (operator.sub, 2): "fsub",
    (operator.mul, 2): "fmul",
    (operator.truediv, 2): "fdiv",
    (operator.neg, 1): "fneg",
    (np.sqrt, 1): "sqrt",
    (np.abs, 1): "fabs",
    (np.square, 1): "square",
}
_MULTIPLY_ADD_IS_FUSED = host_has("fma")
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


def _quotient(builder: Any, x: Any, divisor: Any) -> Any:
    """Divide by a number through Markstein's correction of a product, so a loop divides once."""

    def constant(value: float) -> Any:
        return broadcast(builder, _FLOAT(value), x.type)

    # The reciprocal of a denormal number would overflow.
    tiny = builder.fcmp_ordered("<", call_llvm(builder, "fabs", divisor), constant(2.0**-900))
    scale = builder.select(tiny, constant(2.0**200), constant(1.0))
    x, divisor = builder.fmul(x, scale), builder.fmul(divisor, scale)
    reciprocal = builder.fdiv(constant(1.0), divisor)
    rough = builder.fmul(x, reciprocal)
    remainder = call_llvm(builder, "fma", builder.fneg(rough), divisor, x)
    exact = call_llvm(builder, "fma", remainder, reciprocal, rough)
    # The correction would lose the sign of a 0, and turn an infinity into NaN.
    return builder.select(builder.fcmp_ordered("!=", exact, rough), exact, rough)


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


def length_of(context: Any, builder: Any, formula: Formula, value: Any) -> Any:
    """Return the length to which the operands broadcast, if they do."""
    length = context.get_constant(types.intp, 1)
    for position, kind in enumerate(formula):
        if isinstance(kind, types.Array):
            own = context.make_array(kind)(context, builder, builder.extract_value(value, position))
            single = builder.icmp_signed("==", own.nitems, length.type(1))
            length = builder.select(single, length, own.nitems)
    return length


def reader_of(
    context: Any,
    builder: Any,
    formula: Formula,
    value: Any,
    *,
    length: Any,
    widest: Any,
    whole: bool,
) -> Reader:
    """Raise unless the operands broadcast to this length, and return a reader of the entries.

    If the result must be `whole`, one of them must have that length.
    """
    readers, all_fit, any_whole = [], cgutils.true_bit, cgutils.true_bit.type(not whole)
    for position, kind in enumerate(formula):
        operand = builder.extract_value(value, position)
        if not isinstance(kind, types.Array):
            scalar = context.cast(builder, operand, kind, types.float64)
            readers.append(_scalar_reader(builder, scalar))
            continue
        array = context.make_array(kind)(context, builder, operand)
        fits, single = (
            builder.icmp_signed("==", array.nitems, n) for n in (length, length.type(1))
        )
        all_fit = builder.and_(all_fit, builder.or_(fits, single))
        any_whole = builder.or_(any_whole, fits)
        readers.append(_array_reader(builder, array, widest))
    with cgutils.if_unlikely(builder, builder.not_(builder.and_(all_fit, any_whole))):
        message = "the gradient does not have w's shape" if whole else "the shapes do not match"
        context.call_conv.return_user_exc(builder, ValueError, (message,))

    def is_a_number(tree: Any) -> bool:
        return isinstance(tree, float) or (
            isinstance(tree, int) and not isinstance(formula.operands[tree], types.Array)
        )

    def read(index: Any, kind: Any, tree: Any = formula.tree) -> Any:
        if isinstance(tree, int):
            return readers[tree](index, kind)
        if isinstance(tree, float):
            return broadcast(builder, _FLOAT(tree), kind)
        instruction, values = tree[0], [read(index, kind, each) for each in tree[1:]]
        if instruction == "square":
            return builder.fmul(*values, *values)
        if instruction == "fdiv" and _MULTIPLY_ADD_IS_FUSED and is_a_number(tree[2]):
            return _quotient(builder, *values)
        emit = getattr(builder, instruction, None) or partial(call_llvm, builder, instruction)
        return emit(*values)

    return read
