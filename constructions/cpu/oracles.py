"""An oracle is a construction's compiled loss and gradient of one sample, which kernels call.

The functions here that call globals left as None are templates for `compiler.bound`.
"""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numba

from ..core.definition import Samples, Vector
from ..core.sparse import SparseForm
from ..core.sphere import HINGE, LOGISTIC, slope_at
from ..driver.views import Dense
from .arena import has_room
from .compiler import Compiled, bound, source_fingerprint
from .general import dense, number
from .pipelines import CALLEE_OPTIONS, WITH_ARENA, callee
from .shapes import Shapes, fixing, row_shapes
from .sphere import SphereKernel, dot
from .vectors import add_multiple

gradient: Any = None
first_loss: Any = None
other_losses: Any = None
add_first_gradient: Any = None
add_other_gradients: Any = None
forward: Any = None
backward: Any = None
sparse_loss: Any = None
sparse_gradient: Any = None
by_copy: Any = None

_MOST_FIXED_SHAPES = 3
# These, and whatever they import, decide how a construction's or an update's code is compiled.
_COMPILERS = source_fingerprint(f"{__package__}.general_compiler", f"{__package__}.update_compiler")


def kernel_name(*facts: object) -> str:
    """Name compiled code by all that it depends on, so that no cache holds other code under it."""
    return hashlib.sha256(repr((_COMPILERS, facts)).encode()).hexdigest()[:24]


def _jitted(template: Callable[..., Any], name: str, **callees: Any) -> Any:
    return numba.njit(**CALLEE_OPTIONS)(bound(template, name, **callees))


@dataclass(frozen=True)
class Oracle:
    name: str
    cacheable: bool
    loss: Any
    add_gradient: Any  # (w, z, p, weight, grad) adds weight·∇f to `grad`
    gradient: Any = None  # the plain one, if `add_gradient` is made from it
    _fixed: set[Shapes] = field(default_factory=set, compare=False)

    def is_worth_fixing(self, iterates: Vector, data: Samples) -> bool:
        """Return whether iterates and samples of these shapes are to have kernels of their own.

        Each takes a second or two to compile, so in a sweep over many dimensions the later ones
        share a kernel. Both kinds give the same bits.
        """
        shapes = row_shapes((iterates, data))
        if self.gradient and len(self._fixed) < _MOST_FIXED_SHAPES:
            self._fixed.add(shapes)
        return shapes in self._fixed

    def compiled(self, template: Callable[..., Any], shapes: Shapes = None) -> Compiled:
        """Bind a kernel to this oracle. It compiles at its first call."""
        callees = {"loss": self.loss, "add_gradient": self.add_gradient, "gradient": self.gradient}
        return kernel_of(template, self.name, self.cacheable, shapes, **callees)


def kernel_of(
    template: Callable[..., Any], name: str, cacheable: bool, shapes: Shapes, **callees: Any
) -> Compiled:
    """Make a kernel with an arena. With `shapes`, it serves arrays of those shapes alone."""
    function = bound(
        template, kernel_name(name, shapes, has_room()), fixed=fixing(shapes), **callees
    )
    return Compiled(function, function.__qualname__, cacheable, pipeline_class=WITH_ARENA)


def _add_dense_gradient(w: Vector, z: Any, p: Any, weight: float, grad: Vector) -> None:
    add_multiple(grad, weight, dense(gradient(w, z, p), len(grad)))


def of_functions(name: str, cacheable: bool, jitted: dict[str, Any]) -> Oracle:
    """Make an oracle from a `loss` and a `gradient`."""
    add = _jitted(_add_dense_gradient, name, **jitted)
    return Oracle(name, cacheable, jitted["loss"], add, jitted["gradient"])


class SparsePoint(NamedTuple):
    """The point of a sparse form's oracle."""

    n: int
    constants: Any


def _loss_of_copies(w: Vector, z: Any, p: SparsePoint) -> float:
    entries, total = by_copy(z), 0.0
    slots = len(w) // len(entries)
    for copy in range(len(entries)):
        total += sparse_loss(Dense(w, w, 0.0, copy * slots, slots), entries[copy], p.constants)
    return total


def _add_gradient_of_copies(w: Vector, z: Any, p: SparsePoint, weight: float, grad: Vector) -> None:
    entries = by_copy(z)
    slots = len(w) // len(entries)
    for copy in range(len(entries)):
        sparse_gradient(Dense(w, grad, weight, copy * slots, slots), entries[copy], p.constants)


@callee
def _several_copies(z: Any) -> Any:
    return z


@callee
def _one_copy(z: Any) -> Any:
    return (z,)


@cache
def of_sparse_form(form: SparseForm) -> Oracle:
    """Make the oracle of a sparse form, whose gradient costs only the coordinates that it moves."""
    name = kernel_name(form.name, source_fingerprint(form.gradient.__module__))
    callees = {
        "sparse_loss": form.loss,
        "sparse_gradient": form.gradient,
        "by_copy": _several_copies if form.copies else _one_copy,
    }
    templates = _loss_of_copies, _add_gradient_of_copies
    return Oracle(name, True, *(_jitted(each, name, **callees) for each in templates))


class Link(NamedTuple):
    """The point of a direct sum, as a chain: its first part's point, and then the others'."""

    n: int
    dimension: int  # of the first part
    first: Any
    others: Any


def _loss_of_sum(w: Vector, z: Any, p: Link) -> Any:
    own = number(first_loss(w[: p.dimension], z[0], p.first))
    return own + other_losses(w[p.dimension :], z[1:], p.others)


def _add_gradient_of_sum(w: Vector, z: Any, p: Link, weight: float, grad: Vector) -> None:
    cut = p.dimension
    add_first_gradient(w[:cut], z[0], p.first, weight, grad[:cut])
    add_other_gradients(w[cut:], z[1:], p.others, weight, grad[cut:])


OF_NO_PARTS = Oracle(
    "",
    True,
    numba.njit(lambda w, z, p: 0.0),
    numba.njit(lambda w, z, p, weight, grad: None),
)


@cache
def of_sum(first: Oracle, others: Oracle) -> Oracle:
    name = kernel_name(first.name, others.name)
    adding = {"add_first_gradient": first.add_gradient, "add_other_gradients": others.add_gradient}
    return Oracle(
        name,
        first.cacheable and others.cacheable,
        _jitted(_loss_of_sum, name, first_loss=first.loss, other_losses=others.loss),
        _jitted(_add_gradient_of_sum, name, **adding),
    )


def _margin_loss(w: Vector, z: Any, p: Any) -> Any:
    (x, y), (model, loss) = z, p
    margin = y * forward(model, w, x, dot(w, w))
    if loss.kind == LOGISTIC:
        return max(-margin, 0.0) + math.log1p(math.exp(-abs(margin)))
    return max((1.0 if loss.kind == HINGE else 0.0) - margin, 0.0) ** loss.power


def _add_margin_gradient(w: Vector, z: Any, p: Any, weight: float, grad: Vector) -> None:
    (x, y), (model, loss), square = z, p, dot(w, w)
    derivative = slope_at(loss, y * forward(model, w, x, square))
    if derivative != 0:
        backward(model, w, grad, x, square, weight * derivative * y)


@cache
def of_homogeneous_model(kernel: SphereKernel) -> Oracle:
    """Make the oracle of a homogeneous model. Its point is the kernel's model and a MarginLoss."""
    modules = kernel.forward.__module__, kernel.backward.__module__
    name = kernel_name(modules, source_fingerprint(*modules))
    passes = {"forward": kernel.forward, "backward": kernel.backward}
    templates = _margin_loss, _add_margin_gradient
    return Oracle(name, True, *(_jitted(each, name, **passes) for each in templates))
