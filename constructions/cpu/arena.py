"""Put a kernel's temporary arrays on its stack, where they need no allocator and no counting.

A kernel takes a `mark` before it calls a user's function, and hands that to `release` once it has
read the result. No array made in between may be read afterwards. An array that does not fit in the
arena goes on the heap, and is counted and freed as usual, so memory is bounded in any loop.

`with_arena` edits a compiled kernel's LLVM assembly. Without that, both calls do nothing.
"""

import os
import re
import threading
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

CAPACITY = 2**18  # bytes: a small part of a thread's stack
_LINE = 64  # an array's header takes one cache line, and its data begin on the next
_WORD = ir.IntType(64)


def has_room() -> bool:
    """Return whether the stacks of this process's threads can hold an arena."""
    size = threading.stack_size()  # 0 is the system's, of several MiB
    threading.stack_size(size)  # reading it resets it
    # Windows gives a thread a small stack, and needs a probe for each page of a frame.
    return os.name == "posix" and not 0 < size < 4 * CAPACITY


def _call_marker(builder: Any, name: str, value: Any) -> Any:
    """Call a function that returns its argument, and that LLVM may neither inline nor drop."""
    function = builder.module.globals.get(name)
    if function is None:
        function = ir.Function(builder.module, ir.FunctionType(_WORD, [_WORD]), name)
        function.linkage = "weak"
        ir.IRBuilder(function.append_basic_block()).ret(function.args[0])
    return builder.call(function, [value])


@intrinsic
def mark(typing_context: Any) -> Any:
    """Return how much of the arena is in use."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call_marker(builder, "scolab_mark", _WORD(0))

    return types.int64(), generate


@intrinsic
def release(typing_context: Any, used: Any) -> Any:
    """Give back all that was taken from the arena since this mark."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call_marker(builder, "scolab_release", args[0])

    return types.int64(types.int64), generate


def _counting(name: str) -> str:
    return f"""
define internal void @arena.{name}(i8* %arena, i64* %used, i8* %header) alwaysinline {{
  %base = ptrtoint i8* %arena to i64
  %address = ptrtoint i8* %header to i64
  %offset = sub i64 %address, %base
  %ours = icmp ult i64 %offset, {CAPACITY}
  %borrowed = icmp eq i8* %header, null
  %uncounted = or i1 %ours, %borrowed
  br i1 %uncounted, label %done, label %count
count:
  call void @{name}(i8* %header)
  br label %done
done:
  ret void
}}"""


# The header is a real one, with a count too large to reach 0, because code that is not inlined
# into the kernel still counts references.
_REPLACEMENTS = {
    "NRT_MemInfo_alloc_aligned": f"""
define internal i8* @arena.NRT_MemInfo_alloc_aligned(i8* %arena, i64* %used, i64 %size, i32 %align)
    alwaysinline {{
  %first = load i64, i64* %used
  %padded = add i64 %size, {2 * _LINE - 1}
  %taken = and i64 %padded, -{_LINE}
  %free = sub i64 {CAPACITY}, %first
  %fits = icmp ult i64 %taken, %free
  br i1 %fits, label %stack, label %heap
stack:
  %last = add i64 %first, %taken
  store i64 %last, i64* %used
  %header = getelementptr inbounds i8, i8* %arena, i64 %first
  %data = getelementptr inbounds i8, i8* %header, i64 {_LINE}
  %words = bitcast i8* %header to i64*
  store i64 {2**62}, i64* %words
  %pointers = bitcast i8* %header to i8**
  %data_field = getelementptr inbounds i8*, i8** %pointers, i64 3
  store i8* %data, i8** %data_field
  ret i8* %header
heap:
  %allocated = call i8* @NRT_MemInfo_alloc_aligned(i64 %size, i32 %align)
  ret i8* %allocated
}}""",
    "NRT_incref": _counting("NRT_incref"),
    "NRT_decref": _counting("NRT_decref"),
    "scolab_mark": """
define internal i64 @arena.scolab_mark(i8* %arena, i64* %used, i64 %zero) alwaysinline {
  %found = load i64, i64* %used
  ret i64 %found
}""",
    "scolab_release": """
define internal i64 @arena.scolab_release(i8* %arena, i64* %used, i64 %mark) alwaysinline {
  store i64 %mark, i64* %used
  ret i64 %mark
}""",
}
_PROLOGUE = f"""
  %arena.base = alloca i8, i64 {CAPACITY}, align {_LINE}
  %arena.used = alloca i64
  store i64 0, i64* %arena.used"""
# Inlined, the kernel would be copied into its wrapper for Python. And a load waits long for two
# narrower stores, so LLVM's own loops must be as wide as those of `vectors`.
_ATTRIBUTES = ' noinline "prefer-vector-width"="512"'
_CALL = re.compile(rf"@({'|'.join(_REPLACEMENTS)})\(")
# These hand an array or a container to Python, as `print(2 * w)` and `raise ValueError(2 * w)` do.
_ESCAPE = re.compile("@NRT_adapt_ndarray_to_python|@NRT_meminfo_as_pyobject")


def _header(kernel: str) -> str:
    """Return a pattern for the first line of a function, without its closing brace."""
    return rf'^define [^\n]*@"?{re.escape(kernel)}"?\([^\n]*(?= {{$)'


def with_attributes(assembly: str, kernel: str) -> str:
    """Prepare the function of this name for its callees to be inlined."""
    return re.sub(_header(kernel), lambda found: found[0] + _ATTRIBUTES, assembly, flags=re.M)


def with_arena(assembly: str, kernel: str) -> str | None:
    """Give an arena to the function of this name, or return None if an array could outlive it."""
    found = re.search(_header(kernel) + r" {\n[^\n]*:$(.*?)^}", assembly, re.M | re.S)
    if found is None or _ESCAPE.search(assembly):
        return None
    # `tail` promises that the callee reads nothing on the caller's stack.
    body = re.sub(r"\btail call\b", "call", found[1])
    replaced = sorted(set(_CALL.findall(body)))
    body = _CALL.sub(r"@arena.\1(i8* %arena.base, i64* %arena.used, ", body)
    edited = assembly[: found.start(1)], _PROLOGUE, body, assembly[found.end(1) :]
    return "".join([*edited, *(_REPLACEMENTS[each] for each in replaced)])
