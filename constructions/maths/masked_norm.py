"""N(u) = E[√(δ² + ‖α∘u‖²) − δ], for independent bits α_i that are 1 with probability p.

It is the integral of e^(−sδ²)·(1 − Π_i (1 − p + p·e^(−s·u_i²)))·s^(−3/2)/(2√π) over s > 0. In log s
the trapezoid rule converges geometrically, here to about 1e-13.
"""

import math
from functools import lru_cache

import numpy as np

from ..core.definition import Vector

_SPACING = 1 / 3
_NODES = np.exp(_SPACING * np.arange(-180, 181))
# The logarithm of a factor is a power series in s·u_i² below _SMALL, and constant above _LARGE. So
# each coordinate is evaluated at 17 nodes at most, and at the rest counts through a running sum.
_SMALL, _LARGE, _TERMS = 0.15, 40.0, 10
_POWERS = _NODES ** np.arange(1, _TERMS + 1)[:, None]


@lru_cache(maxsize=64)
def _series(p: float) -> Vector:
    """Return the coefficients of x, x², … in log(1 − p + p·e^(−x))."""
    inner = [p * (-1) ** k / math.factorial(k) for k in range(_TERMS + 1)]
    logarithm = [0.0]
    for k in range(1, _TERMS + 1):
        logarithm.append(inner[k] - sum(j * logarithm[j] * inner[k - j] for j in range(1, k)) / k)
    return np.array(logarithm[1:])


def _log_products(squares: Vector, p: float) -> Vector:
    """Return the logarithm of the product at each node, given the squares in rising order."""
    small, large = (np.searchsorted(squares, limit / _NODES) for limit in (_SMALL, _LARGE))
    logs, power = (len(squares) - large) * math.log1p(-p), np.ones(len(squares))
    for coefficient, at_nodes in zip(_series(p), _POWERS, strict=True):
        power *= squares
        logs += coefficient * at_nodes * np.append(0, power.cumsum())[small]
    # Where the product is already negligible, the remaining factors cannot matter.
    counts = np.where(logs > -_LARGE, large - small, 0)
    nodes = np.repeat(np.arange(len(_NODES)), counts)
    between = squares[np.arange(len(nodes)) + (small + counts - counts.cumsum())[nodes]]
    factors = np.log1p(p * np.expm1(-_NODES[nodes] * between))
    return np.asarray(logs + np.bincount(nodes, factors, len(_NODES)))


def masked_norm(u: Vector, probability: float = 0.5, offset: float = 0.0) -> float:
    """Return N(u), with p = `probability` and δ = `offset`."""
    squares = np.sort(np.square(u[u != 0]))
    total = float(squares.sum())
    if not 0 < total < math.inf:
        return total
    unit = total + offset**2
    terms = -np.expm1(_log_products(squares / unit, probability)) / np.sqrt(_NODES)
    integral = _SPACING * np.sum(terms * np.exp(-_NODES * (offset**2 / unit)))
    return float(math.sqrt(unit / math.pi) / 2 * integral)
