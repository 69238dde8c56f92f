"""A homogeneous loss with no data.

Setting: H-homogeneous, smooth on the sphere, and deterministic.
Loss: ℓ(w) = (w(1)² + 2·w(2)²)^(H/2).
Claim: an effective step c/t converges polynomially, and a nominal step 1/t logarithmically.
Source: Ma, Sui, Teng, Wang, Xu and Yang, Example 3 and Theorem 2.
"""

import math

import numpy as np

from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Point, Samples, Vector
from .core.homogeneous import adopt_homogeneous
from .core.sphere import DEGREE, Constants, MarginLoss, Sphere

_START = np.full(2, 0.5**0.5)


def gradient(w: Vector, z: float, p: Point) -> Vector:
    return np.asarray(p.H * (w[0] ** 2 + 2 * w[1] ** 2) ** (p.H / 2 - 1) * w * [1, 2])


def margins(rows: Vector, data: Samples, p: Point) -> Vector:
    return np.asarray(-((rows**2 @ [[1.0], [2.0]]) ** (p.H / 2)))


def population(rows: Vector, p: Point) -> tuple[Vector, Vector]:
    """Return the excess of (1 + v(2)²)^(H/2) over 1, precise far below 1e-16, and no accuracy."""
    return np.expm1(p.H / 2 * np.log1p(rows[:, 1] ** 2)), np.full(len(rows), np.nan)


def constants(p: Point) -> Constants:
    """Return the constants for H ≥ 2, where loss, gradient and curvature all peak at (0, 1)."""
    largest = 2 ** (p.H / 2)
    return Constants(p.H, 1.0, largest, p.H * largest, p.H * (p.H - 1) * largest, 0.0)


def pl_constant(p: Point) -> float:
    """Return the PL constant min ‖∇ℓ(v)‖²/(2(ℓ(v) − 1)) on the sphere, searched over s = v(2)²."""
    from scipy.optimize import minimize_scalar

    def ratio(s: float) -> float:
        square = p.H**2 * (1 + s) ** (p.H - 2) * (1 + 3 * s)
        return float(square / (2 * math.expm1(p.H / 2 * math.log1p(s))))

    return float(minimize_scalar(ratio, bounds=(1e-9, 1), options={"xatol": 1e-10}).fun)


CONSTRUCTION = Construction(
    name="example3",
    loss=lambda w, z, p: (w[0] ** 2 + 2 * w[1] ** 2) ** (p.H / 2),
    gradient=gradient,
    start=lambda data, p: _START,
    minimum_risk=0.0,
    parameters={"H": DEGREE},
    grid={"eta": 0.05, "steps": "2^12:2^20:5"},
)

_ABOUT = About(
    alias="homogeneous_ellipse",
    summary="a homogeneous loss with no data, scored on the sphere",
    formulas={
        "loss": "ℓ(w) = (w(1)² + 2·w(2)²)^(H/2)",
        "sample": "none",
        "start": "w_1 = (1, 1)/√2",
        "on the sphere": "the loss is least, 1, at (±1, 0), and largest, 2^(H/2), at (0, ±1)",
    },
    provenance=lambda p: "paper",
    algorithms=("gd",),
)

_SHORTCUTS = Shortcuts(size=lambda p: Size(dimension=2, sample=1))

_SPHERE = Sphere(
    margins=margins,
    loss=lambda p: MarginLoss(),
    least=lambda p: 1.0,
    step_work=lambda p: 40,
    best=lambda p: np.eye(2)[0],
    population=population,
)

PROBLEM = adopt_homogeneous(CONSTRUCTION, _ABOUT, _SHORTCUTS, _SPHERE)
