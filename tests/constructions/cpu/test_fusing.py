"""Array statements that are fused give the bits that NumPy gives, one statement at a time."""

import numba
import numpy as np
import pytest

from scolab.constructions.core.samples import read_only
from scolab.constructions.cpu.freezing import Frozen


def compiled(function):
    inner = Frozen({"f": function}).functions["f"]
    return numba.njit(lambda w, x, s: inner(w, x, s)), inner


def chained(w, x, s):
    a = w * x - 1
    b = np.abs(a) / s
    c = np.sqrt(b + x**2)
    return c / (1 + c)


def read_after_a_write(w, x, s):
    """The first two arrays must be made before g changes, whether by a store or in a helper."""
    g = w + x
    a = 2 * g
    g[0] = 7.0
    b = 3 * g
    _clear(g)
    return a + b + g


def _clear(g):
    g[1] = 0.0


def updated_in_place(w, x, s):
    g = w * s
    same = g
    g += x[:1] * 2
    g -= w / s
    g[1:] += 2 * g[:-1]
    return same


def reassigned(w, x, s):
    total = w * 1.0
    for k in range(3):
        step = total * s
        s = s + k
        total = total + step
    return total


def summed(w, x, s):
    products = w * x
    return w + products.sum() + np.sum(w[:0] * x[:1]) + np.sum((w - x) ** 2)


@pytest.mark.parametrize(
    "function", [chained, read_after_a_write, updated_in_place, reassigned, summed]
)
def test_it_has_numpy_s_bits(function):
    rng = np.random.default_rng(0)
    # Eighths add up exactly in any order.
    w, x = (read_only(rng.integers(-40, 40, size=19) / 8) for _ in range(2))
    kernel, inner = compiled(function)
    np.testing.assert_array_equal(kernel(w, x, 0.3), function(w, x, 0.3))
    if function is chained:  # only c, which is read twice, and the result are stored
        kinds = inner.overloads[inner.signatures[0]].type_annotation.typemap.values()
        assert sum(str(kind).startswith("Formula") for kind in kinds) == 2


@np.errstate(all="ignore")
def test_a_quotient_by_a_number_is_rounded_as_a_division_is():
    kernel, _ = compiled(lambda w, x, s: w / s)
    rng, special = np.random.default_rng(0), [0.0, -0.0, np.inf, -np.inf, np.nan, 1e200, 1e-200]
    for s in [
        *range(1, 200),
        *rng.lognormal(0, 30, size=300),
        np.nextafter(2, 0),
        1e-310,
        *special,
    ]:
        w = np.concatenate([special, s * np.arange(50), rng.lognormal(0, 30, size=500)])
        found, expected = kernel(w, w, float(s)), w / s
        np.testing.assert_array_equal(found, expected)
        assert np.array_equal(np.signbit(found[found == 0]), np.signbit(expected[expected == 0]))
