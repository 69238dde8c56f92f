"""Run a user's `sparse_gradient` in Python, to compare it with the plain one and to examine it."""

from numbers import Integral
from typing import Any, NoReturn

import numpy as np

from ...errors import InputError
from ..user_code.tracebacks import with_users_line
from . import samples
from .definition import Point, Vector
from .problem import Problem

_ROUND_OFF = 1e-9


class _Whole:
    """The view of a whole vector, with every index checked."""

    def __init__(self, w: Vector) -> None:
        self._w, self.gradient, self.used = w, np.zeros(len(w)), set[int]()

    def _checked(self, slot: int) -> int:
        if not isinstance(slot, Integral):
            raise TypeError(f"a coordinate's index must be an integer, not {slot}: write int(j)")
        if not 0 <= slot < len(self._w):
            raise IndexError(f"w has the coordinates 0 to {len(self._w) - 1}, and not {slot}")
        self.used.add(int(slot))
        return slot

    def at(self, slot: int) -> Any:
        return self._w[self._checked(slot)]

    def add(self, slot: int, derivative: float) -> None:
        self.gradient[self._checked(slot)] += derivative

    def _not_an_array(self, *arguments: Any, **named: Any) -> NoReturn:
        raise TypeError(
            "here w is not an array. Read one coordinate at a time, by scolab.at(w, j), and take "
            "its length from a parameter, such as p.d"
        )

    __getitem__ = __len__ = __array__ = __getattr__ = _not_an_array


def in_python(problem: Problem, w: Vector, z: Any, p: Point) -> _Whole:
    """Return the view that a call has filled with the gradient, and the coordinates it used."""
    function, view = problem.construction.sparse_gradient, _Whole(w)
    assert function
    try:
        returned: object = function(view, z, p)
    except Exception as error:
        raise with_users_line(error, f"{problem.name}: sparse_gradient failed at {p}") from error
    if returned is not None:
        raise InputError(
            f"{problem.name}: sparse_gradient must return nothing. Give each nonzero entry by "
            "scolab.add(w, j, value)."
        )
    return view


def _difference(found: Vector, expected: Vector) -> int | None:
    """Return the coordinate in which two gradients differ most, if that is beyond round-off."""
    apart = np.nan_to_num(np.abs(found - expected), nan=np.inf)
    differs = (
        np.isfinite(expected).all() and apart.max() > _ROUND_OFF * np.abs(expected).max() + 1e-14
    )
    return int(apart.argmax()) if differs else None


def difference_from_plain(problem: Problem, w: Vector, z: Any, p: Point) -> str:
    """Say how the sparse gradient differs from the plain one at w and z, if it does."""
    sparse, plain = in_python(problem, w, z, p).gradient, problem.gradient(w, z, p)
    if (j := _difference(sparse, plain)) is None:
        return ""
    return f"in coordinate {j} sparse_gradient gives {sparse[j]:.6g}, and gradient {plain[j]:.6g}"


def is_coordinate(z: Any, count: int) -> bool:
    """Test whether a sample, or each of an array of them, is a whole number below `count`."""
    array = np.asarray(None if isinstance(z, tuple) else z)
    return array.dtype.kind == "i" and array.min() >= 0 and array.max() < count


def starts_equal(problem: Problem, starts: Vector) -> bool:
    """Test whether a start, or each row of them, is equal in any interchangeable coordinates."""
    first = problem.construction.interchangeable_from
    return first is None or bool((starts[..., first:] == starts[..., -1:]).all())


def asymmetry(problem: Problem, w: Vector, z: Any, p: Point) -> str:
    """Say how `interchangeable_from` fails at w and z, if it is given and does."""
    if (first := problem.construction.interchangeable_from) is None:
        return ""
    if np.ndim(samples.columns(z)[0]) or not is_coordinate(z, count := len(w) - first):
        return f"a sample must then be one whole number from 0 to {len(w) - first - 1}, not {z}"
    view = in_python(problem, w, z, p)
    if others := sorted(j for j in view.used if j >= first and j != first + z):
        return f"the sample {z} involves coordinate {others[0]}, and not only {first + z}"
    for other in {0, count - 1, (z + 1) % count}:
        order = np.arange(len(w))
        order[[first + z, first + other]] = first + other, first + z
        swapped = in_python(problem, w[order], np.int64(other), p).gradient[order]
        if _difference(swapped, view.gradient) is not None:
            return f"the samples {z} and {other} treat their coordinates differently"
    return ""


class _Unknown:
    """A number on which arithmetic works, and on which no branch can be taken."""

    __array_ufunc__ = None

    def _arithmetic(self, *others: object) -> "_Unknown":
        return self

    def _undecided(self, *others: object) -> NoReturn:
        raise TypeError

    __add__ = __sub__ = __mul__ = __truediv__ = __pow__ = __floordiv__ = __mod__ = _arithmetic
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __neg__ = __abs__ = __getitem__ = _arithmetic
    __bool__ = __iter__ = __eq__ = __ne__ = __hash__ = _undecided


class _Order:
    """The view that raises an error if w is read after any addition."""

    added = False

    def at(self, slot: object) -> _Unknown:
        if self.added:
            raise TypeError
        return _Unknown()

    def add(self, slot: object, derivative: object) -> None:
        self.added = True


def reads_first(problem: Problem, z: Any, p: Point) -> bool:
    """Prove, if possible, that for all w and all samples like z, every read precedes every add."""
    assert problem.construction.sparse_gradient
    try:
        problem.construction.sparse_gradient(_Order(), samples.each(lambda _: _Unknown(), z), p)
    except Exception:  # it branches, or does anything else that needs a value
        return False
    return True
