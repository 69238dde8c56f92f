"""Make a user's sparse gradient into code that the driver compiles, on either device."""

import types
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..core import sparse
from ..core.definition import Point, Real, Samples
from ..core.sparse import SparseForm
from ..core.users_form import as_one_array
from ..cpu.compiler import source_fingerprint
from ..cpu.freezing import Frozen
from ..cpu.general_compiler import KEPT_KERNELS, record_of
from ..cpu.oracles import kernel_name
from .views import STRAYED, on_any_device, unsigned

_forms: dict[str, SparseForm] = {}


@on_any_device
def _within(w: Any, slot: int) -> np.uint64:
    """Return a slot that exists. A GPU cannot raise an error, so one that does not is flagged."""
    if unsigned(slot) < unsigned(w.slots):
        return unsigned(slot)
    w.lane.norms[w.lane.number, STRAYED] = 1.0
    return unsigned(0)


@on_any_device
def _checked_at(w: Any, slot: int) -> Real:
    return sparse.at(w, _within(w, slot))  # type: ignore[arg-type]


@on_any_device
def _checked_add(w: Any, slot: int, derivative: Real) -> None:
    sparse.add(w, _within(w, slot), derivative)  # type: ignore[arg-type]


class _FrozenForAnyDevice(Frozen):
    stand_ins = ((sparse.at, _checked_at), (sparse.add, _checked_add))

    def jitted(self, copy: types.FunctionType) -> Any:
        return on_any_device(copy, on_the_cpu=self.checks)


def _named(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    function.__qualname__ = f"{function.__name__}_{name}"  # cached code is linked by these names
    return on_any_device(function)


def _unpacker(fields: Sequence[str], name: str) -> Callable[[Any], Any]:
    """Make the function that turns a record of `as_one_array` into the tuple of these fields."""
    first = fields[0]
    if len(fields) == 1:
        return _named(lambda z: (z[first],), f"{name}_{first}")
    others = _unpacker(fields[1:], name)
    return _named(lambda z: (z[first],) + others(z), f"{name}_{first}")  # noqa: RUF005


def ready_to_compile(form: SparseForm, p: Point, example: Samples) -> SparseForm:
    """Return the form with a snapshot of its gradient, for samples like those of the example."""
    frozen = _FrozenForAnyDevice({"sparse_gradient": form.gradient})
    traits = form.layout.shared_slots, form.reads_first, form.vectorises
    sample, point = as_one_array(example), record_of(p, frozen.names)
    kinds = sample.dtype, sample.ndim, point.dtype
    name = kernel_name(frozen.fingerprint, traits, kinds, source_fingerprint(__name__))
    if name not in _forms:
        if len(_forms) == KEPT_KERNELS:
            del _forms[next(iter(_forms))]
        frozen.rename(name)
        gradient = own = frozen.functions["sparse_gradient"]
        if sample.dtype.names:
            unpacked = _unpacker(sample.dtype.names, name)
            gradient = _named(lambda w, z, p: own(w, unpacked(z), p), f"{name}_of_a_record")

        def constants(p: Point) -> Any:
            record = record_of(p, frozen.names)
            return record.view((np.record, record.dtype))  # the simulator reads its attributes

        _forms[name] = replace(
            form, gradient=gradient, constants=constants, digest=name, cacheable=frozen.cacheable
        )
    return _forms[name]
