"""What a homogeneous model adds to a construction. Its loss is a function of a margin, which is
homogeneous in the weights w, and it is scored at v = w/‖w‖."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from .definition import Parameter, Point, Samples, Vector
from .sharing import shared_with_kernels
from .streams import Stream

LOSSES = ("perceptron", "hinge", "logistic")
PERCEPTRON, HINGE, LOGISTIC = range(3)


class MarginLoss(NamedTuple):
    """A loss as a function of the margin: perceptron, hinge or logistic."""

    kind: int = PERCEPTRON
    power: float = 1.0  # of the perceptron's max(0, −margin)

    def of(self, margins: Vector) -> Vector:
        if self.kind == LOGISTIC:
            return np.asarray(np.logaddexp(0, -margins))
        return np.asarray(np.maximum((self.kind == HINGE) - margins, 0) ** self.power)


@shared_with_kernels
def slope_at(loss: MarginLoss, margin: float) -> float:
    """Return the loss's derivative in the margin. At the kink it is the right derivative, 0."""
    if loss.kind == LOGISTIC:
        small = math.exp(-abs(margin))
        return -(small if margin > 0 else 1.0) / (1.0 + small)
    if margin >= (1.0 if loss.kind == HINGE else 0.0):
        return 0.0
    return -1.0 if loss.power == 1 else -loss.power * math.pow(-margin, loss.power - 1)


class Constants(NamedTuple):
    """The constants of the loss on the unit sphere that the paper's assumptions refer to."""

    degree: float
    least_loss: float
    largest_loss: float
    lipschitz: float
    smoothness: float
    kink: float


@dataclass(frozen=True, kw_only=True)
class Sphere:
    """How a homogeneous model is trained, and scored on the unit sphere."""

    # (weight vectors as rows, samples, p) -> the margins, indexed by row and sample
    margins: Callable[[Vector, Samples, Point], Vector]
    loss: Callable[[Point], MarginLoss]
    least: Callable[[Point], float]  # the population loss from which the excess is measured
    least_is_known: Callable[[Point], bool] = lambda p: True
    step_work: Callable[[Point], float]  # the approximate nanoseconds per gradient
    best: Callable[[Point], Vector] | None = None
    # (directions by row, p) -> their excess risks and population accuracies
    population: Callable[[Vector, Point], tuple[Vector, Vector]] | None = None
    # How many held-out samples are available, for a risk that has no closed form.
    spare: Callable[[Point], float] = lambda p: math.inf


DEGREE = Parameter(
    name="H",
    summary="the degree of the loss",
    default=lambda p: 3.0,
    default_text="3",
    limits=(1, 32),
)


def label_noise(default: float) -> Parameter:
    """Return the parameter `flip`, the probability that a label is flipped."""
    return Parameter(
        name="flip",
        symbol="p",
        summary="p, the probability that a label is flipped",
        default=lambda p: default,
        default_text=f"{default:g}",
        limits=(0, 0.5),
    )


def noisy_points(stream: Stream, count: int, p: Point) -> tuple[Vector, Vector]:
    """Draw points uniform on the sphere, and signs that are −1 where the label is flipped.

    A longer draw from the same stream begins with the shorter one.
    """
    drawn = stream.standard_normal((count, p.d + 1))
    x = drawn[:, 1:]
    norms = np.sqrt(np.einsum("ij,ij->i", x, x))
    flipped = drawn[:, 0] < (NormalDist().inv_cdf(p.flip) if p.flip else -math.inf)
    return x / norms[:, None], np.where(flipped, -1.0, 1.0)
