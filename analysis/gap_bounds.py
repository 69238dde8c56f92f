"""Bounds on the generalization gap of SGD, from the constants of the loss.

All are of Ma, Sui, Teng, Wang, Xu and Yang. The first three are for the effective step
2·c2/(degree·least_loss·(t + 2)), and their constants are those of the loss on the unit sphere.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from ..errors import InputError

NO_KINK = "a smooth loss, with no kink"


@dataclass(frozen=True)
class GapBound:
    """A bound on the generalization gap, evaluated at given constants.

    value: the bound, which may be inf.
    vacuous: whether the loss's own range already gives as much.
    unmet: each assumption that the constants given contradict, in words.
    constants: those that the statement derives, such as `m1`.
    """

    value: float
    vacuous: bool
    unmet: tuple[str, ...]
    constants: Mapping[str, float]

    def __str__(self) -> str:
        notes = ["vacuous, as no gap can exceed the largest loss"] if self.vacuous else []
        notes += [f"unmet: {each}" for each in self.unmet]
        return "; ".join([f"gap ≤ {self.value:.4g}", *notes])


def _check(given: Mapping[str, object]) -> None:
    for name, value in given.items():
        if value is None and name == "least_training_loss":
            continue
        may_be_zero = name in ("least_loss", "least_training_loss", "kink", "smoothness")
        lowest = 1 if name in ("n", "steps") else 0
        is_number = isinstance(value, Real) and lowest <= float(value) < math.inf
        if not is_number or (value == 0 and not may_be_zero):
            wanted = f"from {lowest} up" if may_be_zero or lowest else "above 0"
            raise InputError(f"{name} must be a finite number {wanted}, not {value!r}.")


def _unmet(failures: Mapping[str, bool]) -> tuple[str, ...]:
    return tuple(assumption for assumption, fails in failures.items() if fails)


def _shared_failures(
    degree: float, least: float, largest: float, c2: float, training: float | None
) -> dict[str, bool]:
    if least > largest:
        raise InputError("least_loss exceeds largest_loss. Are they the wrong way round?")
    return {
        "a degree above 2": degree <= 2,
        "a least loss above 0, without which the constants are infinite": least == 0,
        "c2 ≥ 1": c2 < 1,
        "a training loss of at least half the least loss": training is not None
        and training < least / 2,
    }


def corollary1(
    *,
    n: float,
    steps: float,
    degree: float,
    least_loss: float,
    largest_loss: float,
    lipschitz: float,
    smoothness: float,
    kink: float = 0.0,
    c2: float = 1.0,
    k1: float,
    k2: float,
    least_training_loss: float | None = None,
) -> GapBound:
    """Evaluate Corollary 1: Theorem 1 for a loss ℓ(z) with 0 < ρ ≤ k1 and z·ℓ′(z) ≤ k2·ℓ(z)."""
    _check(dict(locals()))
    failures = _shared_failures(degree, least_loss, largest_loss, c2, least_training_loss) | {
        "losses of at most 1, which the proof presumes": largest_loss > 1,
        "a kink γ that is small beside T/n, here under a tenth of it": kink > steps / n / 10,
        "k1 ≥ 1": k1 < 1,
    }
    m1 = m2 = value = math.inf
    if least_loss:
        m1 = 4 * c2 * k1 / least_loss * (k1 * k2 * largest_loss + smoothness / degree)
        m2 = 8 * c2 * k1 / (degree * least_loss) * (lipschitz + kink * n)
        value = steps / n * (1 + 1 / m1) * (lipschitz * m2 / steps) ** (1 / (m1 + 1))
    return GapBound(value, value >= largest_loss, _unmet(failures), {"m1": m1, "m2": m2})


def theorem1(
    *,
    n: float,
    steps: float,
    degree: float,
    least_loss: float,
    largest_loss: float,
    lipschitz: float,
    smoothness: float,
    kink: float = 0.0,
    c2: float = 1.0,
    least_training_loss: float | None = None,
) -> GapBound:
    """Evaluate Theorem 1, for a Lipschitz loss with a gradient within `kink` of a smooth one's."""
    return corollary1(**dict(locals()), k1=1.0, k2=1.0)


def theorem4(
    *,
    n: float,
    steps: float,
    degree: float,
    least_loss: float,
    largest_loss: float,
    smoothness: float,
    kink: float = 0.0,
    c2: float = 1.0,
    least_training_loss: float | None = None,
) -> GapBound:
    """Evaluate Theorem 4, for a smooth loss that need not be Lipschitz, with the constant that
    its proof ends with."""
    _check(dict(locals()))
    failures = _shared_failures(degree, least_loss, largest_loss, c2, least_training_loss)
    failures[NO_KINK] = kink > 0
    failures["a smoothness above 0, as any such loss has"] = smoothness == 0
    m1 = m2 = value = math.inf
    if least_loss:
        m1 = c2 / least_loss * (8 * largest_loss + 4 * smoothness / degree)
        m2 = 32 * math.e * smoothness * largest_loss * c2**2 / degree**2 / least_loss / least_loss
        root = 1 / (m1 + 3)
        value = (m1 + 3) * (largest_loss / (n * (m1 + 1))) ** (1 - root) * steps ** (1 - 3 * root)
        value *= (smoothness * math.e * m2 / 2 * (1 + steps / n)) ** root
    return GapBound(value, value >= largest_loss, _unmet(failures), {"m1": m1, "m2": m2})


def proposition3(
    *,
    n: float,
    steps: float,
    eta: float | Sequence[float],
    lipschitz: float,
    smoothness: float,
    convex: bool,
    largest_loss: float | None = None,
) -> GapBound:
    """Evaluate Proposition 3: Hardt, Recht and Singer's bounds for SGD with replacement.

    For a convex loss `eta` is the step, or the list of all steps. For any other it is the c of
    steps that are at most c/t.
    """
    etas = np.ravel(eta)
    _check({"n": n, "steps": steps, "lipschitz": lipschitz, "smoothness": smoothness})
    _check({} if largest_loss is None else {"largest_loss": largest_loss})
    positive = etas.dtype.kind in "iuf" and np.all((etas > 0) & (etas < math.inf))
    if not positive or len(etas) not in (1, steps if convex else 1):
        wanted = f", or a list of {steps:g} of them" if convex else ""
        raise InputError(f"eta must be a finite number above 0{wanted}.")
    largest = math.inf if largest_loss is None else largest_loss
    if convex:
        value = float(2 * lipschitz**2 / n * etas.mean() * steps)
        unmet = _unmet({"steps of at most 2/smoothness": etas.max() * smoothness > 2})
        return GapBound(value, value >= largest, unmet, {})
    c, value = float(etas[0]), math.inf
    q = smoothness * c
    if q and n > 1:
        value = (1 + 1 / q) / (n - 1) * steps * (2 * c * lipschitz**2 / steps) ** (1 / (q + 1))
    unmet = _unmet({"losses of at most 1, which the proof presumes": 1 < largest < math.inf})
    return GapBound(value, value >= (1 if largest_loss is None else largest), unmet, {})
