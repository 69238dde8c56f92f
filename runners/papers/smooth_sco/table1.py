"""Rebuild the paper's Table 1 from the claims' rates and this run's measurements."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from ....analysis.reports.exports import Table
from ....analysis.reports.latex import Typeset
from ....analysis.reports.scoreboard import Chapter, Check
from ....analysis.wording import EXCESS
from ...claims import LARGE, SMALL, Regime
from ...paper import Claim
from .. import lattice
from . import PAPER
from .statements import AUTHORS
from .theorems import TABLE1

_BY_NAME = {claim.name: claim for claim in PAPER.claims}
_SOURCES = (PAPER.reference, *PAPER.other_references)
_HORIZONS = {None: (0.0, 3.0), SMALL: (0.0, 1.0), LARGE: (1.0, 3.0)}  # as powers of n
_LARGE_N = 2**40
_HEADER = (
    "Bound",
    "Rate",
    "Slope in T",
    "Slope in n",
    "Best sample complexity",
    "Long training overfits",
)
_CAPTION = (
    "Bounds on the average iterate's excess risk. A measured slope has the bound's own in "
    "brackets; † is along ηT = n/4. An upper bound is measured on the lower bound's instance, "
    "for ηT ≥ n. The one that does not need realizability needs a Lipschitz loss, and T ≥ n "
    "under SGD. The last two columns are worked out from the rate. The rates and losses are "
    "reconstructed from the paper's prose. The last block is not from the paper: it is scolab's "
    "own, not peer-reviewed, and not known to be new. There the upper bound is measured on "
    "lattice, whose dimension is exponential in ηT/n. SGD does no better than GD on it, but "
    "cannot be run at the sizes that show a slope."
)
_OWN_BLOCK = "Realizable, on lattice: scolab's own, and not the paper's"


def _rate(claim: Claim, horizon: float, n: int) -> float:
    return claim.bound.rate(1.0, round(horizon), n, {})


def _best_order(claim: Claim, regime: Regime | None) -> str:
    """Return the order in n of the rate at its best horizon."""
    least = [
        min(_rate(claim, float(n) ** power, n) for power in np.linspace(*_HORIZONS[regime], 25))
        for n in (_LARGE_N, 2 * _LARGE_N)
    ]
    order = Fraction(math.log2(least[0] / least[1])).limit_denominator(8)
    forms = {Fraction(1): ("1/n", "$1/n$"), Fraction(1, 2): ("1/√n", r"$1/\sqrt{n}$")}
    return Typeset(*forms.get(order, (f"1/n^({order})", f"$1/n^{{{order}}}$")))


def _overfits(claim: Claim, regime: Regime | None) -> str:
    """Say whether long training overfits.

    A lower bound can only show that it does, and an upper bound can only rule it out.
    """
    if regime == SMALL:
        return "n/a"
    grows = _rate(claim, 1e15, 1000) > 2 * _rate(claim, 1e12, 1000)
    if claim.bound.side == "lower":
        return "yes" if grows else "not shown"
    return "not ruled out" if grows else "no"


def _slope(chapter: Chapter | None, algorithm: str, axis: str) -> str:
    if chapter is None:
        return "not run"
    checks = chapter.evidence.checks
    *_, check = (
        c for c in checks if (c.algorithm, c.quantity, c.axis) == (algorithm, "slope", axis)
    )
    dagger = "†" if check.at_fixed_horizon else ""
    return f"{check.shown(check.measured.value, 2)} ({check.prediction}){dagger}"


def _cited_rate(claim: Claim) -> str:
    bound = claim.bound
    order = r"\Omega" if bound.side == "lower" else "O"
    formula = rf"\mbox{{${order}({bound.rate.latex})$}}"
    if bound.source == lattice.PAPER.reference.cited_as:  # there is no publication to cite
        return Typeset(bound.text, formula)
    [key] = [source.key for source in _SOURCES if bound.source.startswith(source.cited_as)]
    text = f"{bound.text} ({bound.source.removeprefix(f'{AUTHORS}, ')})"
    return Typeset(text, rf"{formula} \cite{{{key}}}")


def _measured(setting: str, ran: Mapping[str, Chapter]) -> list[list[str]]:
    """Return the rows for what the `overfitting` study measured on the lower bound's instance."""
    if (chapter := ran.get(f"{PAPER.name}/overfitting")) is None:
        return []
    checks = [check for check in chapter.evidence.checks if check.setting == setting.lower()]

    def row(slope: Check, rise: Check) -> list[str]:
        order = f"slope {slope.shown(slope.measured.value, 2)}"
        return [f"Measured, {slope.algorithm}", "", "", "", order, rise.verdict]

    slopes = [check for check in checks if check.metric == EXCESS]
    return list(map(row, slopes, (check for check in checks if check.quantity == "ratio")))


def _row(
    label: str,
    claim: Claim,
    algorithm: str,
    regime: Regime | None,
    ran: Mapping[str, Chapter],
) -> list[str]:
    slopes = (_slope(ran.get(claim.bound.name), algorithm, axis) for axis in ("steps", "n"))
    derived = _best_order(claim, regime), _overfits(claim, regime)
    return [f"{label}, {algorithm}", _cited_rate(claim), *slopes, *derived]


def table1(chapters: Sequence[Chapter]) -> Table:
    ran = {chapter.heading.name: chapter for chapter in chapters}
    rows: list[list[str]] = []
    for setting, bounds in TABLE1.items():
        rows.append([setting])
        for label, names, regime in bounds:
            for claim in (_BY_NAME[name] for name in names):
                for algorithm in (name.upper() for name in claim.algorithms or ()):
                    rows.append(_row(label, claim, algorithm, regime, ran))
        rows += _measured(setting, ran)
    lower, upper = lattice.PAPER.claims
    rows += [
        [_OWN_BLOCK],
        _row("Upper", upper, "GD", None, ran),
        _row("Lower, n ≤ ηT ≤ n²", lower, "GD", LARGE, ran),
    ]
    return Table(_CAPTION, _HEADER, rows, (0.14, 0.36, 0.12, 0.12, 0.14, 0.12))
