"""A noisy halfspace, made H-homogeneous by a power of the norm.

Setting: H-homogeneous, with a least loss on the sphere above 0, as the paper's theorems assume.
Loss: ℓ(w, x, y) = ‖w‖^(H−u)·max(0, −y⟨w, x⟩)^u, with x uniform on the sphere and y = ±sign x(1).
Claim: under an effective step c/t the gap vanishes as n grows, and the nominal step need not decay.
Source: for Ma, Sui, Teng, Wang, Xu and Yang, Lemma 3 and Theorems 1 and 4. It is scolab's own.
"""

import math

import numpy as np

from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Parameter, Point, Samples, Vector
from .core.homogeneous import adopt_homogeneous
from .core.sphere import DEGREE, Constants, MarginLoss, Sphere, label_noise, noisy_points
from .core.streams import Stream


def loss(w: Vector, z: Samples, p: Point) -> float:
    x, y = z
    return float(np.linalg.norm(w) ** (p.H - p.u) * max(0.0, -y * (w @ x)) ** p.u)


def gradient(w: Vector, z: Samples, p: Point) -> Vector:
    x, y = z
    r, error = np.linalg.norm(w), -y * (w @ x)
    if error <= 0:
        return np.zeros_like(w)
    along = (p.H - p.u) * error / r**2 * w
    return np.asarray(r ** (p.H - p.u) * error ** (p.u - 1) * (along - p.u * y * x))


def sample(stream: Stream, count: int, p: Point) -> Samples:
    x, flips = noisy_points(stream, count, p)
    return x, np.sign(x[:, 0]) * flips


def margins(rows: Vector, data: Samples, p: Point) -> Vector:
    x, y = data
    factors = np.linalg.norm(rows, axis=1, keepdims=True) ** (p.H / p.u - 1)
    return np.asarray((factors * rows) @ x.T * y)


def mean_abs_coordinate(d: int) -> float:
    """Return E|x(1)| for x uniform on the unit sphere in R^d."""
    return math.exp(math.lgamma(d / 2) - math.lgamma((d + 1) / 2)) / math.sqrt(math.pi)


def least(p: Point) -> float:
    """Return the minimum population loss on the sphere."""
    return float(p.flip * (mean_abs_coordinate(p.d) if p.u == 1 else 1 / p.d))


def population(rows: Vector, p: Point) -> tuple[Vector, Vector]:
    """Return the excess risk and the population accuracy of each row's direction."""
    angle = np.arctan2(np.linalg.norm(rows[:, 1:], axis=1), rows[:, 0])
    if p.u == 1:
        excess = mean_abs_coordinate(p.d) * np.sin(angle / 2) ** 2
    else:
        series = 2 / 3 * angle**3 * (1 - angle**2 / 5)
        excess = np.where(angle < 1e-3, series, angle - np.sin(2 * angle) / 2) / (math.pi * p.d)
    accuracy = 1 - p.flip - (1 - 2 * p.flip) * angle / math.pi
    return (1 - 2 * p.flip) * excess, np.nan_to_num(accuracy)


def risk(w: Vector, p: Point) -> float:
    return float(np.linalg.norm(w) ** p.H * (least(p) + population(w[None], p)[0][0]))


def constants(p: Point) -> Constants:
    """Return the constants for H ≥ 3. At u = 1 the gradient jumps by 1, so the kink γ is 1/2."""
    return Constants(p.H, least(p), 1.0, p.H, p.H * (p.H - 1), 0.5 if p.u == 1 else 0.0)


def random_start(stream: Stream, data: Samples, p: Point) -> Vector:
    w = stream.standard_normal(p.d)
    return np.asarray(w / np.linalg.norm(w))


_PARAMETERS = (
    DEGREE,
    Parameter(
        name="u",
        summary="the power of the loss: 1 has a kink, and 2 is smooth",
        default=lambda p: 1,
        default_text="1",
        whole=True,
        limits=(1, 2),
    ),
    Parameter(
        name="d",
        summary="the dimension",
        default=lambda p: 5,
        default_text="5",
        whole=True,
        limits=(2, 2**20),
    ),
    label_noise(0.2),
    Parameter(
        name="lo",
        summary="the minimum population loss on the sphere",
        default=least,
        default_text="p·E|x(1)| at u = 1, and p/d at u = 2",
        derived=True,
    ),
)

CONSTRUCTION = Construction(
    name="radial",
    loss=loss,
    gradient=gradient,
    sample=sample,
    random_start=random_start,
    risk=risk,
    minimum_risk=0.0,
    parameters={parameter.name: parameter for parameter in _PARAMETERS},
    grid={"n": "100:1600:5", "steps": "20*n"},
)

_ABOUT = About(
    alias="noisy_halfspace",
    summary="a homogeneous classifier with label noise and closed-form risks, on the sphere",
    formulas={
        "loss": "ℓ(w, x, y) = ‖w‖^(H−u)·max(0, −y⟨w, x⟩)^u",
        "sample": "x uniform on the unit sphere in R^d; y = sign x(1), flipped with probability p",
        "population risk": "at an angle θ from e_1: E|x(1)|·(1 − (1 − 2p)·cos θ)/2 for u = 1, and "
        "(p + (1 − 2p)(θ − sin θ·cos θ)/π)/d for u = 2",
        "start": "uniform on the sphere, anew in each trial",
    },
    provenance=lambda p: "illustration",
    algorithms=("sgd",),
)

_SHORTCUTS = Shortcuts(size=lambda p: Size(dimension=p.d, sample=p.d + 1))

_SPHERE = Sphere(
    margins=margins,
    loss=lambda p: MarginLoss(power=float(p.u)),
    least=least,
    step_work=lambda p: 20 + p.d,
    best=lambda p: np.eye(1, p.d)[0],
    population=population,
)

PROBLEM = adopt_homogeneous(CONSTRUCTION, _ABOUT, _SHORTCUTS, _SPHERE)
