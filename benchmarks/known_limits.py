"""Curves whose behaviour in the limit is known, each with a claim and the truth about it."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

import scolab

Array = NDArray[np.float64]
# It maps x over the grid's first x, and log x, to a ratio of the risk to the rate.
Shape = Callable[[Array, Array, Generator], Any]


class Case(NamedTuple):
    table: pd.DataFrame
    claim: dict[str, Any]  # the keywords of `scolab.fit`
    truth: str  # "tight", "loose" or "fails"


def _term(s: Array, rng: Generator) -> Any:
    return 1 + rng.choice([-0.6, 1, 5, 20]) * s ** -rng.choice([0.5, 1])


def _between_levels(s: Array, rng: Generator) -> Any:
    return 1 + rng.uniform(0.5, 4) / (1 + (s / rng.uniform(2, 10)) ** 2)


# Each family has its shape, and whether that grows without limit. The prices of the method were
# set with the first eleven families in view. The rest were written afterwards, as a test of them.
FAMILIES: dict[str, tuple[Shape, bool]] = {
    "level": (lambda s, log, rng: 1 + 0 * s, False),
    "power": (lambda s, log, rng: s ** rng.choice([0.25, 0.5, 1]), True),
    "level and a term": (lambda s, log, rng: _term(s, rng), False),
    "power and a term": (lambda s, log, rng: s ** rng.choice([0.25, 0.5]) * _term(s, rng), True),
    "logarithm": (lambda s, log, rng: (log + rng.uniform(-1, 4)) ** rng.choice([1, 2]), True),
    "root of a logarithm": (lambda s, log, rng: np.sqrt(log + rng.uniform(-0.5, 2)), True),
    "harmonic sum": (lambda s, log, rng: log + 0.577 + rng.uniform(0, 3) / s, True),
    "two terms": (lambda s, log, rng: 1 + rng.uniform(1, 10) * (s**-0.5 + 3 / s), False),
    "slow term": (lambda s, log, rng: 1 + rng.uniform(0.5, 5) * s ** (-1 / 3), False),
    "exponential term": (lambda s, log, rng: 1 + 9 * np.exp(-s / rng.uniform(1, 10)), False),
    "corner": (lambda s, log, rng: np.maximum(1, rng.uniform(2, 12) / s), False),
    "between two levels": (lambda s, log, rng: _between_levels(s, rng), False),
    "stretched exponential": (lambda s, log, rng: 1 + rng.uniform(2, 9) * np.exp(-(s**0.5)), False),
    "oscillating term": (lambda s, log, rng: 1 + 0.4 * np.cos(rng.uniform(1, 9) * s) / s, False),
    "arctangent": (lambda s, log, rng: np.arctan(s / rng.uniform(1, 10)), False),
    "rounded power": (lambda s, log, rng: np.ceil(rng.uniform(4, 9) * s**0.5), True),
    "late power": (lambda s, log, rng: np.hypot(1, (s / rng.uniform(2, 30)) ** 0.5), True),
    "steep and then shallow": (lambda s, log, rng: s / (1 + s / rng.uniform(2, 20)) ** 0.5, True),
}
SUMS, MEASURED = "sums", "measured"
NOISES = {"exact": [0.0], "noisy": [0.001, 0.005, 0.02]}


def _grid(rng: Generator) -> Array:
    first = 2.0 ** rng.integers(3, 11)
    return np.geomspace(first, first * 10 ** rng.uniform(2.5, 4), rng.integers(8, 13))


def _truth(direction: float, side: str) -> str:
    return (
        "tight" if direction == 0 else "fails" if (direction > 0) == (side == "upper") else "loose"
    )


def _case(x: Array, y: Array, noise: float, rng: Generator, truth: str, **claim: str) -> Case:
    y = y * rng.uniform(0.01, 3) * np.exp(noise * rng.normal(size=len(x)))
    table = pd.DataFrame({"x": x, "y": y, "se": noise * y})
    return Case(table, {"x": "x", "y": "y", "stderr": "se", "toward": "large", **claim}, truth)


def drawn(family: str, noise: float, rng: Generator) -> Case:
    """Draw a curve of this family, with this relative noise, and a claim about it."""
    x, side, power = _grid(rng), str(rng.choice(["upper", "lower"])), rng.choice([0.5, 1, 2])
    if family == SUMS:
        # The terms cross inside the grid, with constants of their own. The last may be wrong.
        crossing, factor = rng.choice(x[2:-3]), rng.choice([0.1, 1, 10]) ** min(power, 1)
        last = rng.choice([-power, -power / 4, 0.5, 0, 0, 0])
        y = factor * (x / crossing) ** -power + (x / crossing) ** last
        rate = f"(x/{crossing:.6g})^-{power} + 1"
        return _case(x, y, noise, rng, _truth(last, side), rate=rate, bound=side)
    (shape, grows), sign = FAMILIES[family], int(rng.choice([1, -1]))
    y = x**-power * shape(x / x[0], np.log(x), rng) ** sign
    return _case(x, y, noise, rng, _truth(sign * grows, side), rate=f"x^-{power}", bound=side)


# Each sweep has its construction, its options, its axis, and the exponent that a closed form gives.
_SWEEPS: list[tuple[str, dict[str, Any], str, float]] = [
    ("lemma12", {"algorithm": "gd", "n": "64:16384:7", "steps": 32, "trials": 4000}, "n", -1),
    ("lemma12", {"algorithm": "sgd", "n": 16, "steps": "64:16384:7", "trials": 2000}, "steps", 1),
    ("lemma19", {"algorithm": "sgd", "n": "8:1024:8", "horizon": "4*n", "trials": 200}, "n", -1),
    ("lemma20", {"algorithm": "gd", "n": 8, "steps": "8:8192:8"}, "steps", -1),
    ("rare", {"algorithm": "sgd", "n": "8:1024:8", "horizon": "16*n", "trials": 2000}, "n", -1),
]
_FALSE_FACTORS = {"1": 0, "{}^0.25": -1, "{}^-0.25": 1, "log({})": -1, "(1/log({}))": 1}


def measured(seed: int) -> Iterator[Case]:
    """Run built-ins, and claim their true rate times a factor, on either side."""
    for name, options, axis, exponent in _SWEEPS:
        ran = scolab.sweep(name, seed=seed, progress=False, **options)
        for factor, direction in _FALSE_FACTORS.items():
            for side in ("upper", "lower"):
                rate = f"{axis}^{exponent}*{factor.format(axis)}"
                claim = {"axis": axis, "rate": rate, "bound": side, "toward": "large"}
                yield Case(ran.results, claim, _truth(direction, side))


def outcome(case: Case) -> str:
    """Judge a case, and say whether the verdict is right, undecided or wrong."""
    [word] = scolab.fit(case.table, **case.claim)["verdict"]
    if word == "inconclusive":
        return "undecided"
    return "right" if word == case.truth or (word == "holds" and case.truth != "fails") else "wrong"
