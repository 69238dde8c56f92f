"""Have an x86 processor round denormal numbers to 0 within a kernel.

A decaying coordinate passes through them, or sticks among them, and they are many times slower.
Other processors take them at full speed.
"""

import platform
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
_FLUSH_TO_ZERO = 0x8040  # the bits of the MXCSR register for results, and for operands
_INT32 = ir.IntType(32)


def _exchange(builder: Any, instruction: str, value: Any) -> Any:
    """Run ldmxcsr or stmxcsr on a word that holds this value, and return what it then holds."""
    if not _IS_X86:
        return value
    word = cgutils.alloca_once_value(builder, value)
    signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
    function = cgutils.get_or_insert_function(
        builder.module, signature, f"llvm.x86.sse.{instruction}"
    )
    builder.call(function, [builder.bitcast(word, cgutils.voidptr_t)])
    return builder.load(word)


@intrinsic
def flush_denormals(typing_context: Any) -> Any:
    """Begin to round them to 0 in this thread, and return the mode to hand to `restore`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mode = _exchange(builder, "stmxcsr", _INT32(0))
        _exchange(builder, "ldmxcsr", builder.or_(mode, _INT32(_FLUSH_TO_ZERO)))
        return mode

    return types.int32(), generate


@intrinsic
def restore(typing_context: Any, mode: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _exchange(builder, "ldmxcsr", args[0])

    return types.void(types.int32), generate
