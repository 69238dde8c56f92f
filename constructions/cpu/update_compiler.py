"""Compile an algorithm's `update` together with a construction's oracle."""

from collections.abc import Callable
from typing import Any

import numba

from ..core.definition import Point, Samples
from . import oracles, updates
from .compiler import Compiled, inlined
from .freezing import Frozen
from .general_compiler import KEPT_KERNELS, GeneralKernel, record_of

_kernels: dict[str, Compiled] = {}


def update_kernel(
    update: Callable[..., Any], h: Point, kernel: GeneralKernel, data: Samples, states: Any
) -> tuple[Compiled, Any]:
    """Return `updates.advance` for this update and oracle, and the record that it takes as h."""
    oracle, frozen = kernel.oracle, Frozen({"update": update})
    record = record_of(h, frozen.names)
    about = frozen.fingerprint, oracle.name, record.dtype, numba.typeof((data, states))
    if (name := oracles.kernel_name(*about)) not in _kernels:
        if len(_kernels) == KEPT_KERNELS:
            del _kernels[next(iter(_kernels))]
        frozen.rename(name)
        # A step carries these as plain functions, since a dispatcher's address cannot be cached.
        calls = {
            call.__name__: inlined(
                oracles.bound(call, name, loss=oracle.loss, add_gradient=oracle.add_gradient)
            )
            for call in (updates.call_loss, updates.call_add_gradient)
        }
        advance = oracles.bound(updates.advance, name, **frozen.functions, **calls)
        _kernels[name] = Compiled(advance, f"update_{name}", oracle.cacheable and frozen.cacheable)
    return _kernels[name], record
