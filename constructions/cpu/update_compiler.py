"""Compile an algorithm's `update` together with a construction's oracle."""

from collections.abc import Callable
from typing import Any

import numba

from ..core.definition import Point, Samples
from . import oracles, updates
from .compiler import Compiled, bound
from .freezing import Frozen
from .general_compiler import KEPT_KERNELS, GeneralKernel, record_of
from .pipelines import callee
from .shapes import row_shapes

_kernels: dict[str, Compiled] = {}


def update_kernel(
    update: Callable[..., Any], h: Point, kernel: GeneralKernel, data: Samples, runs: updates.Runs
) -> tuple[Compiled, Any]:
    """Return `updates.advance` for this update and oracle, and the record that it takes as h."""
    oracle, frozen = kernel.oracle, Frozen({"update": update})
    record = record_of(h, frozen.names)
    tables = runs.iterates, runs.totals, runs.states, data, (runs.iterates, *runs.states)
    shapes = row_shapes(tables) if oracle.is_worth_fixing(runs.iterates, data) else None
    about = frozen.fingerprint, oracle.name, record.dtype, numba.typeof(tables), shapes
    if (name := oracles.kernel_name(*about)) not in _kernels:
        if len(_kernels) == KEPT_KERNELS:
            del _kernels[next(iter(_kernels))]
        frozen.rename(name)
        # A step carries these as plain functions, since a dispatcher's address cannot be cached.
        calls = {
            call.__name__: callee(
                bound(call, name, loss=oracle.loss, add_gradient=oracle.add_gradient)
            )
            for call in (updates.call_loss, updates.call_add_gradient)
        }
        cacheable, callees = oracle.cacheable and frozen.cacheable, frozen.functions | calls
        _kernels[name] = oracles.kernel_of(updates.advance, name, cacheable, shapes, **callees)
    return _kernels[name], record
