"""The paper's Table 1, worked out from the claims' rates and this run's measurements."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from ...analysis.exports import Table
from ...analysis.scoreboard import Chapter
from ..claims import LARGE, SMALL, Claim
from ..smooth_sco import CLAIMS
from ..smooth_sco.paper import AUTHORS, PAPER
from ..smooth_sco.theorems import TABLE1

_BY_NAME = {claim.bound.name.removeprefix(f"{PAPER}/"): claim for claim in CLAIMS}
_LARGE_N = 2**40


def _rate(claim: Claim, horizon: float, n: int) -> float:
    return claim.bound.rate(1.0, round(horizon), n, {})


def best_order(claim: Claim, powers: tuple[float, float]) -> str:
    """How the rate falls with n at its best horizon, which lies between these powers of n."""
    least = [
        min(_rate(claim, float(n) ** power, n) for power in np.linspace(*powers, 25))
        for n in (_LARGE_N, 2 * _LARGE_N)
    ]
    order = Fraction(math.log2(least[0] / least[1])).limit_denominator(8)
    return {Fraction(1): "1/n", Fraction(1, 2): "1/√n"}.get(order, f"1/n^({order})")


def overfits(claim: Claim) -> bool:
    return _rate(claim, 1e15, 1000) > 2 * _rate(claim, 1e12, 1000)


def _measured(chapter: Chapter | None, algorithm: str) -> str:
    if chapter is None:
        return "not run"
    slopes = [
        c for c in chapter.evidence.checks if c.quantity == "slope" and c.algorithm == algorithm
    ]
    return "; ".join(
        f"{check.name.removeprefix('slope in ')}: {check.shown(check.measured.value, 2)} "
        f"({check.prediction}, {check.verdict})"
        for check in slopes
    )


def table1(chapters: Sequence[Chapter]) -> Table:
    ran = {chapter.heading.name: chapter for chapter in chapters}
    rows: list[list[str]] = []
    for setting, bounds in TABLE1.items():
        rows.append([setting])
        for label, names, regime in bounds:
            powers = {None: (0.0, 3.0), SMALL: (0.0, 1.0), LARGE: (1.0, 3.0)}[regime]
            for claim in (_BY_NAME[name] for name in names):
                for algorithm in (name.upper() for name in claim.algorithms or ()):
                    source = claim.bound.source.removeprefix(f"{AUTHORS}, ")
                    rises = "n/a" if regime == SMALL else "yes" if overfits(claim) else "no"
                    measured = _measured(ran.get(claim.bound.name), algorithm)
                    rows.append(
                        [
                            f"{label}, {algorithm}",
                            f"{claim.bound.text} ({source})",
                            measured,
                            best_order(claim, powers),
                            rises,
                        ]
                    )
    caption = (
        "Bounds on the average iterate's excess risk. Each measured slope has the bound's own "
        "slope and the verdict in brackets; an upper bound is measured on the lower bound's "
        "instance, for ηT ≥ n. The last two columns are worked out from the rate. The rates and "
        "losses are reconstructed from the paper's prose."
    )
    header = (
        "Bound",
        "Rate",
        "Measured slopes",
        "Best sample complexity",
        "Long training overfits",
    )
    return Table(caption, header, rows, (0.13, 0.22, 0.39, 0.14, 0.12))
