"""The loss that `amir` and `koren` share, and its term M, which `bassily` has too.

    f(w, α) = √(δ² + ‖α∘h(w)‖²) − δ + γ₁⟨v, w⟩ + M(w),  with h(w)_i = min(0, w_i + γ₂)

The tilt v, which each instance makes from α, lifts some coordinates just above 0. A step along M's
subgradient, a kick, sends the highest to −η. The norm then pulls it back if its bit in α is 1.
"""

import math

import numpy as np

from ..core.definition import Cost, Point, Samples, Vector
from ..core.reduced import ReducedRun
from .bad_coordinates import chance_of_running_out
from .masked_norm import masked_norm

THRESHOLD = 2.0**-30  # γ₂/η
_RARELY = 1e-4  # the largest share of trials that a reduced form may get wrong


def kicked(x: Vector) -> int:
    """Return the lowest index of the maximum if that is strictly positive, and otherwise −1."""
    index = int(np.argmax(x))
    return index if x[index] > 0 else -1


def tilt_weight(w: Vector, p: Point) -> float:
    """Return γ₁, which is so small that T steps along the tilt stay within γ₂ of their start."""
    return THRESHOLD / (2 * p.steps * math.sqrt(len(w)))


def sunk(w: Vector, p: Point) -> Vector:
    """Return h(w)."""
    return np.minimum(w + THRESHOLD * p.eta, 0.0)


def loss(w: Vector, bits: Samples, tilt: Vector, p: Point) -> float:
    held, offset = bits * sunk(w, p), p.soft * p.eta
    square = np.sum(held * held)
    # This is √(δ² + square) − δ without the cancellation.
    norm = square / (math.sqrt(offset * offset + square) + offset) if square else 0.0
    return float(norm + tilt_weight(w, p) * np.sum(tilt * w) + max(0.0, np.max(w)))


def gradient(w: Vector, bits: Samples, tilt: Vector, p: Point) -> Vector:
    held, offset = bits * sunk(w, p), p.soft * p.eta
    norm = math.sqrt(offset * offset + np.sum(held * held))
    grad = tilt_weight(w, p) * tilt + held / (norm if norm else 1.0)
    index = kicked(w)
    if index >= 0:
        grad[index] += 1
    return np.asarray(grad)


def risk(w: Vector, probability: float, mean_tilt: float, p: Point) -> float:
    norm = masked_norm(sunk(w, p), probability, p.soft * p.eta)
    return float(norm + tilt_weight(w, p) * mean_tilt * w.sum() + w.max(initial=0))


def ball_can_bind(p: Point, kicks: float = math.inf) -> bool:
    """Return whether so many kicks, or one at each step but the first, can leave the unit ball."""
    return p.eta**2 * min(kicks, p.steps - 1) > 1 + 1e-12


def may_run_out(run: ReducedRun, bad: float, chance: float) -> bool:
    """Return whether the coordinates that all the samples so far have lifted may all be kicked."""
    p = run.p
    seen = p.n if run.algorithm == "gd" else 1
    return chance_of_running_out(bad, p.n, chance, seen, p.steps - 1) > _RARELY


def obstacle(run: ReducedRun) -> str:
    """Name what neither instance's reduced form covers."""
    if run.algorithm not in ("gd", "sgd"):
        return "covers only GD and SGD"
    # A longer step could make a pull overshoot, or the tilt cross the threshold.
    too_long = run.schedule and run.schedule.largest > 1 + 1e-12
    return "needs a --schedule of at most 1, so scale --eta instead" if too_long else ""


def cost(run: ReducedRun, kicks: float, visits: float, scoring: float) -> Cost:
    """Estimate a trial's cost from its kicks, a step's visits, and one training risk's work."""
    p, outputs = run.p, len(run.windows)
    shrinking = kicks / 2 if ball_can_bind(p, kicks) else 0
    runs = 1 if not run.coupled else 2 if run.t0 is None else 4
    work = runs * p.steps * (60 + 8 * visits + shrinking)
    work += outputs * (300_000 + 300 * kicks + scoring)
    return Cost(work, (400 + 8 * outputs + 1200 * run.coupled) * p.steps + 24 * p.n)
