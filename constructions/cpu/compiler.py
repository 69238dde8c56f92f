"""Compile on first use, through a disk cache that is never stale and never required."""

import functools
import hashlib
import sys
import threading
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from llvmlite import binding
from numba.extending import register_jitable

from ..core.sharing import SHARED
from . import pruning
from .sources import files_of, reach_of, source_digest

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Fused multiply-adds only: the other fast-math flags would hide the inf and NaN of a divergence.
_OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy"}
INLINED = _OPTIONS | {"forceinline": True}


def jitable(function: _Function) -> _Function:
    """Let kernels call a plain function."""
    register_jitable(**_OPTIONS)(function)
    return function


def summing(function: _Function) -> _Function:
    """Let kernels call a function and reorder its long sums, which otherwise cannot vectorise."""
    register_jitable(**_OPTIONS | {"fastmath": {"contract", "reassoc"}})(function)
    return function


def inlined(function: _Function) -> _Function:
    """Let kernels inline a function, since a hot loop cannot be vectorised around a call."""
    register_jitable(**INLINED)(function)
    return function


for _shared in SHARED:
    inlined(_shared)


@functools.cache
def _target() -> tuple[object, ...]:
    """Describe what compiles the kernels, and for which processor."""
    try:
        features = binding.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot read them on every system
        features = ""
    settings = numba.config.CPU_NAME, numba.config.CPU_FEATURES, bool(numba.config.ENABLE_AVX)
    processor = binding.get_process_triple(), binding.get_host_cpu_name(), features, *settings
    return sys.implementation.cache_tag, numba.__version__, numba.config.BOUNDSCHECK, *processor


def source_fingerprint(*modules: str) -> str:
    """Hash the compilation target, and these modules with all that they import, to name a kernel.

    Numba watches only a kernel's own file, and not its callees or whether bounds are checked. It
    also numbers the cache files of one name without a lock, so two kinds of processor that share a
    cache could load each other's code. With this hash they never share a name.
    """
    facts = _target(), source_digest((__name__, *modules))
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def bound(template: Callable[..., Any], name: str, **callees: Any) -> Any:
    """Copy a template, a plain function that calls globals left as None, with those set.

    A closure would not do: Numba's cache pickles it, differently in every process.
    """
    copy = types.FunctionType(template.__code__, template.__globals__ | callees)
    copy.__qualname__ = f"{template.__name__}_{name}"
    return copy


class Compiled:
    """A function compiled for the argument types of its first call. It releases the GIL."""

    def __init__(
        self,
        function: Callable[..., Any],
        name: str | None = None,
        cache: bool = True,
        **options: Any,
    ) -> None:
        self._function = types.FunctionType(
            function.__code__, function.__globals__, closure=function.__closure__
        )
        self._name = name or function.__name__
        self._cache = cache
        self._options = {"nogil": True, "no_cfunc_wrapper": True, **_OPTIONS, **options}
        self._lock = threading.Lock()
        self._dispatcher: Any = None

    @property
    def is_loaded(self) -> bool:
        return self._dispatcher is not None

    def __call__(self, *args: Any) -> Any:
        if self._dispatcher is None:
            with self._lock:
                if self._dispatcher is None:
                    self._dispatcher = self._load(args)
        return self._dispatcher(*args)

    def _load(self, args: tuple[Any, ...]) -> Any:
        reach = reach_of(self._function, args)
        name = self._function.__qualname__ = f"{self._name}_{source_fingerprint(*reach.modules)}"
        dispatcher = self._compile(tuple(numba.typeof(arg) for arg in args))
        if folder := dispatcher.stats.cache_path:
            files, compiled = reach.files | files_of(reach.modules), not dispatcher.stats.cache_hits
            pruning.note_use(Path(folder), name, _target(), files, compiled)
        return dispatcher

    def _compile(self, signature: tuple[Any, ...]) -> Any:
        try:
            dispatcher = numba.njit(cache=self._cache, **self._options)(self._function)
            try:
                dispatcher.compile(signature)
            except numba.TypingError:
                raise
            except Exception:
                # A damaged cache file can raise anything. A true error comes again on the retry.
                dispatcher.recompile()
                dispatcher.compile(signature)
        except (RuntimeError, OSError):  # no folder can be written, or the disk is full
            dispatcher = numba.njit(**self._options)(self._function)
            dispatcher.compile(signature)
        return dispatcher
