"""Loops over contiguous float arrays of one length, in explicit vectors. No bound is checked.

LLVM vectorises a short loop only if it knows that the arrays do not overlap, and a sum only if it
may reorder it as it likes. These sums have one fixed order, so a result does not depend on how the
kernel around them was optimised.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .formulas import Formula, Reader, length_of, reader_of
from .simd import broadcast, call_llvm

# A coordinate that decays below this becomes 0, to keep it from the slow denormal numbers.
NEGLIGIBLE = 1e-290
_WIDTH = 8
_CHAINS = 4  # independent partial sums, which hide the latency of an addition
_FLOAT = ir.DoubleType()
_VECTOR = ir.VectorType(_FLOAT, _WIDTH)


def _across(builder: Any, vector: Any) -> Any:
    """Add up a vector's entries, by folding it in half again and again."""
    while (half := vector.type.count // 2) > 0:
        halves = (ir.VectorType(ir.IntType(32), half)([*range(k, k + half)]) for k in (0, half))
        vector = builder.fadd(*(builder.shuffle_vector(vector, vector, each) for each in halves))
    return builder.extract_element(vector, ir.IntType(32)(0))


class _Arrays:
    """An intrinsic's arrays and then its formulas, which are all as long as the first of them."""

    def __init__(
        self, context: Any, builder: Any, signature: Any, args: Sequence[Any], whole: bool = False
    ) -> None:
        pairs = zip(signature.args, args, strict=True)
        arrays = (each for each in pairs if isinstance(each[0], types.Array))
        self._arrays = [context.make_array(kind)(context, builder, a) for kind, a in arrays]
        self._builder, first = builder, (signature.args[0], args[0])
        self.length = (
            self._arrays[0].nitems if self._arrays else length_of(context, builder, *first)
        )
        self._done = self.length.type(0)
        self._formulas: list[Reader] = [
            reader_of(
                context, builder, kind, value, length=self.length, widest=_VECTOR, whole=whole
            )
            for kind, value in zip(signature.args, args, strict=True)
            if isinstance(kind, Formula)
        ]

    def _pointer(self, array: Any, index: Any, kind: Any) -> Any:
        entry = self._builder.gep(array.data, [index], inbounds=True)
        return self._builder.bitcast(entry, kind.as_pointer())

    def load(self, index: Any, kind: Any) -> list[Any]:
        stored = [self._builder.load(self._pointer(a, index, kind), align=8) for a in self._arrays]
        return stored + [read(index, kind) for read in self._formulas]

    def loop(self, stride: int, body: Callable[[Any], object]) -> None:
        """Go on through the entries, `stride` at a time, for as long as that many are left."""
        builder, word = self._builder, self.length.type
        stop = builder.and_(self.length, word(-stride))
        with cgutils.for_range_slice(builder, self._done, stop, word(stride)) as (index, _):
            body(index)
        self._done = stop

    def replace_first(self, rule: Callable[..., Any]) -> None:
        """Set each entry of the first array by a rule of the arrays' entries there."""

        def body(kind: Any, index: Any) -> None:
            value = rule(*self.load(index, kind))
            self._builder.store(value, self._pointer(self._arrays[0], index, kind), align=8)

        self.loop(_WIDTH, partial(body, _VECTOR))
        self.loop(1, partial(body, _FLOAT))


def _sum(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Sum the entries of one array, or the products of the entries of two."""
    arrays = _Arrays(context, builder, signature, args)
    word = arrays.length.type

    def add(total: Any, index: Any) -> None:
        before = builder.load(total)
        terms = *arrays.load(index, before.type), before
        after = builder.fadd(*terms) if len(args) == 1 else call_llvm(builder, "fmuladd", *terms)
        builder.store(after, total)

    def add_to_each(index: Any) -> None:
        for number, chain in enumerate(chains):
            add(chain, builder.add(index, word(number * _WIDTH)))

    # Adding -0.0 changes no number, so LLVM drops the chains that a short array leaves unused.
    chains = [cgutils.alloca_once_value(builder, _VECTOR([-0.0] * _WIDTH)) for _ in range(_CHAINS)]
    arrays.loop(_CHAINS * _WIDTH, add_to_each)
    a, b, c, d = map(builder.load, chains)
    builder.store(builder.fadd(builder.fadd(a, b), builder.fadd(c, d)), chains[0])
    arrays.loop(_WIDTH, partial(add, chains[0]))
    total = cgutils.alloca_once_value(builder, _across(builder, builder.load(chains[0])))
    arrays.loop(1, partial(add, total))
    return builder.load(total)


def _contiguous(*arrays: Any) -> bool:
    return all(array.dtype == types.float64 and array.layout == "C" for array in arrays)


@intrinsic
def sum_of(typing_context: Any, a: Any) -> Any:
    return (types.float64(a), _sum) if _contiguous(a) else None


@intrinsic
def sum_of_products(typing_context: Any, a: Any, b: Any) -> Any:
    return (types.float64(a, b), _sum) if _contiguous(a, b) else None


@intrinsic
def sum_of_formula(typing_context: Any, formula: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(_sum(context, builder, signature, args), _FLOAT(0.0))  # never -0.0

    return types.float64(formula), generate


@intrinsic
def evaluated(typing_context: Any, formula: Any) -> Any:
    """Return a new array with a formula's entries."""
    kind = types.float64[::1]

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        length = length_of(context, builder, formula, args[0])
        array = context.compile_internal(builder, _empty, kind(types.intp), [length])
        arrays = _Arrays(context, builder, kind(kind, formula), [array, args[0]])
        arrays.replace_first(lambda unset, entry: entry)
        return array

    return kind(formula), generate


def _empty(length: int) -> Any:
    return np.empty(length)


def _in_place(instruction: str, target: Any, formula: Any) -> Any:
    """Type an intrinsic that updates an array by a formula, and returns it as `+=` does."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _Arrays(context, builder, signature, args).replace_first(getattr(builder, instruction))
        context.nrt.incref(builder, target, args[0])
        return args[0]

    return target(target, formula), generate


@intrinsic
def add_formula(typing_context: Any, target: Any, formula: Any) -> Any:
    return _in_place("fadd", target, formula)


@intrinsic
def subtract_formula(typing_context: Any, target: Any, formula: Any) -> Any:
    return _in_place("fsub", target, formula)


def _flushed(builder: Any, value: Any) -> Any:
    limit = broadcast(builder, _FLOAT(NEGLIGIBLE), value.type)
    negligible = builder.fcmp_ordered("<", call_llvm(builder, "fabs", value), limit)
    return builder.select(negligible, value.type(None), value)


def _writing(rule: Callable[..., Any], flush: bool, *kinds: Any) -> Any:
    """Type an intrinsic that sets each entry of its first array by a rule.

    The rule takes the builder, the intrinsic's arguments, and the arrays' entries there.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def entry(*entries: Any) -> Any:
            value = rule(builder, args, *entries)
            return _flushed(builder, value) if flush else value

        _Arrays(context, builder, signature, args, whole=True).replace_first(entry)

    readable = isinstance(kinds[-1], Formula) or _contiguous(kinds[-1])
    return (types.void(*kinds), generate) if _contiguous(kinds[0]) and readable else None


def _multiple(builder: Any, args: Any, before: Any, entry: Any) -> Any:
    return builder.fmul(broadcast(builder, args[1], entry.type), entry)


def _plus_multiple(builder: Any, args: Any, before: Any, entry: Any) -> Any:
    return call_llvm(builder, "fmuladd", broadcast(builder, args[1], entry.type), entry, before)


def _plus_multiples(builder: Any, args: Any, total: Any, *entries: Any) -> Any:
    for position, entry in enumerate(entries):
        factor = broadcast(builder, builder.extract_value(args[1], position), entry.type)
        total = call_llvm(builder, "fmuladd", factor, entry, total)
    return total


def _copied(builder: Any, args: Any, before: Any, entry: Any) -> Any:
    return entry


@intrinsic
def add_multiple(typing_context: Any, total: Any, factor: Any, v: Any) -> Any:
    """Add factor·v to `total`."""
    return _writing(_plus_multiple, False, total, types.float64, v)


@intrinsic
def add_four_multiples(
    typing_context: Any, total: Any, factors: Any, a: Any, b: Any, c: Any, d: Any
) -> Any:
    """Give the bits of four calls of `add_multiple`, in one pass."""
    kinds = total, types.UniTuple(types.float64, 4), a, b, c, d
    return _writing(_plus_multiples, False, *kinds) if _contiguous(a, b, c) else None


@intrinsic
def move(typing_context: Any, w: Any, factor: Any, v: Any) -> Any:
    """Add factor·v to an iterate, whose negligible coordinates then become 0."""
    return _writing(_plus_multiple, True, w, types.float64, v)


@intrinsic
def assign(typing_context: Any, target: Any, v: Any) -> Any:
    """Copy v into `target`."""
    return _writing(_copied, False, target, v)


@intrinsic
def assign_multiple(typing_context: Any, target: Any, factor: Any, v: Any) -> Any:
    """Copy factor·v into `target`."""
    return _writing(_multiple, False, target, types.float64, v)


@intrinsic
def assign_iterate(typing_context: Any, w: Any, v: Any) -> Any:
    """Copy v into an iterate, whose negligible coordinates then become 0."""
    return _writing(_copied, True, w, v)
