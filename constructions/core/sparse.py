"""The sparse form of a smooth instance: all that the driver needs to run GD and SGD on it.

Its loss, gradient and risk are written in scalars, and reach the iterate w only through `at`,
`add`, `multiplicity` and `slots`. So the same code runs under every variant and on every device.

A *lane* is one copy of one trial. It holds w in *slots*. A slot may stand for several coordinates
that stay equal throughout the run, such as those that no sample holds.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from .definition import Point, Real
from .layouts import Layout

_Function = TypeVar("_Function", bound=Callable[..., Any])

SCALAR_CODE: list[Callable[..., Any]] = []  # driver/views.py registers these with Numba


def scalar_code(function: _Function) -> _Function:
    """Mark a function of a sparse form, or its helper, as one that the driver compiles."""
    SCALAR_CODE.append(function)
    return function


def at(w: Any, j: int, /) -> Real:
    """Return the value of coordinate j of w, within a sparse gradient."""
    return w.at(j)


def add(w: Any, j: int, value: Real, /) -> None:
    """Add a number to coordinate j of the gradient, within a sparse gradient."""
    w.add(j, value)


def multiplicity(w: Any, slot: int) -> Real:
    """Return how many coordinates this slot stands for."""
    return w.multiplicity(slot)


def slots(w: Any) -> int:
    """Return how many slots are in use."""
    return int(w.slots)


@scalar_code
def square(x: Real) -> Real:
    """Return x². Numba compiles `x**2` under its first caller's flags, which can change a digit."""
    return x * x


@dataclass(frozen=True, kw_only=True, eq=False)
class SparseForm:
    """One copy of an instance whose least population risk is 0."""

    loss: Callable[[Any, Any, Any], Real]  # (w, z, constants)
    gradient: Callable[[Any, Any, Any], None]  # (w, z, constants); it calls `add`
    risk: Callable[[Any, Any], Real]  # (w, constants)
    constants: Callable[[Point], Any]  # a number, or a tuple of them
    # The first coordinates of the start. All further ones have the last of these values.
    start: Callable[[Point], Sequence[float]]
    layout: Layout
    # ‖∇F(w)‖², from (w, constants). Without it, the metric gradient_norm needs the whole vector.
    squared_risk_gradient: Callable[[Any, Any], Real] | None = None
    minimiser: tuple[float, ...] = (0.0,)  # given as the start is. Every loss is 0 there
    # If given, w lists this many independent copies in turn, and a sample has an entry for each.
    copies: Callable[[Point], int] | None = None
    # Whether GD may step several lanes in one vector register. The gradient must then use only
    # +, − and * on floats, and must not begin a sum with a plain number.
    vectorises: bool = True
    # Whether the gradient never reads a slot after adding to it, so a step may apply that at once.
    reads_first: bool = True
    long_loops: bool = False  # whether the gradient loops over many slots, which is vectorised
    for_gd: "SparseForm | None" = None  # a faster form for GD, where the benchmark justifies one
    # Whether each trial either stays at the minimiser or has one and the same training set.
    # The function `moving` in cpu/NAME.py then tells which do not stay.
    moves_or_stays: Callable[[Point], bool] = lambda p: False
    search_work: Callable[[Point], float] = lambda p: 0  # the updates that it takes to tell
    # For a user's gradient: a digest of its code, and whether Numba's cache may hold its kernels.
    digest: str = ""
    cacheable: bool = True

    @property
    def name(self) -> str:
        """A name for its compiled code. A built-in's is from its gradient's file and function."""
        module, function = self.gradient.__module__, self.gradient.__name__
        return self.digest or f"{module.rpartition('.')[2]}_{function.strip('_')}"
