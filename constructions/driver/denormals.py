"""Have an x86 processor round denormal numbers to 0 while a kernel runs.

A decaying coordinate passes through them, or sticks among them, and they are many times slower.
Other processors take them at full speed.
"""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..cpu.compiler import Compiled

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
def _swap(typing_context: Any, kept: Any, added: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mode = _exchange(builder, "stmxcsr", _INT32(0))
        _exchange(builder, "ldmxcsr", builder.or_(builder.and_(mode, args[0]), args[1]))
        return mode

    return types.int32(types.int32, types.int32), generate


@Compiled
def _set_mode(kept: int, added: int) -> Any:
    """Keep these bits of this thread's mode, add others, and return the mode as it was."""
    return _swap(kept, added)


@contextmanager
def denormals_flushed() -> Iterator[None]:
    mode = _set_mode(-1, _FLUSH_TO_ZERO)
    try:
        yield
    finally:  # a user's gradient may raise an error
        _set_mode(0, mode)
