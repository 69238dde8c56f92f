"""Tell the compiler the shapes of a kernel's arrays, which Numba's types leave out.

Once a user's function is inlined, its loops then have known lengths, and most of its checks of
bounds and shapes are decided at compile time. No result changes by a bit.
"""

from typing import Any, TypeAlias

import numpy as np
from numba import types
from numba.extending import intrinsic

from .simd import borrowed

# The shape of a row of an array, or such shapes nested as tuples of arrays are. None is any shape.
Shapes: TypeAlias = tuple[Any, ...] | None


def row_shapes(arrays: Any) -> Shapes:
    return arrays.shape[1:] if isinstance(arrays, np.ndarray) else tuple(map(row_shapes, arrays))


def _with_shapes(context: Any, builder: Any, kind: Any, value: Any, shapes: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        for index, (inner, own) in enumerate(zip(kind, shapes, strict=True)):
            part = _with_shapes(context, builder, inner, builder.extract_value(value, index), own)
            value = builder.insert_value(value, part, index)
        return value
    assert kind.layout == "C"
    array = context.make_array(kind)(context, builder, value)
    word, stride = (
        array.itemsize.type,
        kind.dtype.bitwidth // 8 if kind.dtype != types.boolean else 1,
    )
    array.meminfo, array.itemsize = array.meminfo.type(None), word(stride)
    for axis in reversed(range(kind.ndim)):
        array.strides = builder.insert_value(array.strides, word(stride), axis)
        if axis:
            array.shape = builder.insert_value(array.shape, word(shapes[axis - 1]), axis)
            stride *= shapes[axis - 1]
    return array._getvalue()


def fixing(shapes: Shapes) -> Any:
    """Make a version of `borrowed` for contiguous arrays whose rows have these shapes."""

    @intrinsic
    def fixed(typing_context: Any, arrays: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _with_shapes(context, builder, arrays, args[0], shapes)

        return arrays(arrays), generate

    return borrowed if shapes is None else fixed


@intrinsic
def read_only(typing_context: Any, array: Any) -> Any:
    """Return an array under a type that no compiled function can write to."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        context.nrt.incref(builder, array, args[0])
        return args[0]

    return array.copy(readonly=True)(array), generate
