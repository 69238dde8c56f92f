"""Write a discovered rate as a formula that --rate reads, and as a table."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import pandas as pd

from ..bounds import Rate
from ..means import Estimate
from .measurements import Measurements
from .terms import DiscoveredRate, Term

# A fraction with each denominator must be nearer by this much, in squared half-widths.
_HANDICAPS = {1: 0.0, 2: 0.1, 3: 0.6, 4: 0.75}
_WIDEST_MARGIN = 0.4  # a wider interval does not make a far fraction any nearer


def simplest_within(exponent: Estimate) -> Fraction | None:
    """Return the nearest simple fraction that the interval allows, with some favour for halves."""
    nearest = (Fraction(round(exponent.value * below), below) for below in _HANDICAPS)
    allowed = (each for each in nearest if exponent.low <= each <= exponent.high)
    margin = min(exponent.margin, _WIDEST_MARGIN) or 1.0

    def distance(fraction: Fraction) -> float:
        return ((fraction - exponent.value) / margin) ** 2 + _HANDICAPS[fraction.denominator]

    return min(allowed, key=distance, default=None)


def offered(exponent: Estimate) -> Fraction | float:
    """Return a simple exponent if the interval allows one, and else the estimate, rounded."""
    simple = simplest_within(exponent)
    digits = 2 if exponent.low <= round(exponent.value, 2) <= exponent.high else 3
    return round(exponent.value, digits) if simple is None else simple


def _raised(base: str, power: Fraction | float) -> str:
    if power in (1, 0.5):
        return base if power == 1 else f"sqrt({base})"
    is_third = isinstance(power, Fraction) and power.denominator == 3
    return f"{base}^({power})" if is_third else f"{base}^{float(power):g}"


def monomial(factors: Sequence[tuple[str, Fraction | float]]) -> str:
    """Write a product of powers, with the negative ones below a fraction bar."""
    above = [_raised(base, power) for base, power in factors if power > 0]
    below = [_raised(base, -power) for base, power in factors if power < 0]
    divisor = f"/({'*'.join(below)})" if len(below) > 1 else "".join(f"/{each}" for each in below)
    return ("*".join(above) or "1") + divisor


def _factors(term: Term, measured: Measurements) -> Iterator[tuple[str, Fraction | float]]:
    names = [variable.spelling for variable in measured.variables]
    yield from zip(names, map(offered, term.exponents), strict=True)
    for name, limit, power in zip(names, measured.limits, term.log_powers, strict=True):
        yield f"log(1/{name})" if limit < 0 else f"log({name})", offered(power)


def written(term: Term, measured: Measurements) -> Rate:
    return Rate.in_any_names(monomial(list(_factors(term, measured))))


def rate_of(found: DiscoveredRate) -> Rate:
    terms = list(dict.fromkeys(written(term, found.measured) for term in found.leading))
    parts = ([term.formula, term.text, term.latex] for term in terms)
    return Rate(*map(" + ".join, zip(*parts, strict=True)))


def _columns(name: str, exponent: Estimate) -> dict[str, float]:
    simple = simplest_within(exponent)
    columns = dict(zip((name, f"{name}_low", f"{name}_high"), exponent, strict=True))
    return columns | {f"{name}_simple": float("nan" if simple is None else simple)}


def terms_table(rates: Sequence[DiscoveredRate]) -> pd.DataFrame:
    """Return the table of terms.csv."""
    names = [variable.name for variable in rates[0].measured.variables]
    terms = [(found.measured, term) for found in rates for term in found.leading]
    logged = [k for k in range(len(names)) if any(term.log_powers[k].value for _, term in terms)]
    rows = []
    for measured, term in terms:
        row: dict[str, object] = {"group": measured.label, "term": written(term, measured).formula}
        row["coefficient"] = term.coefficient
        for name, exponent in zip(names, term.exponents, strict=True):
            row |= _columns(name, exponent)
        for index in logged:
            row |= _columns(f"log({names[index]})", term.log_powers[index])
        rows.append(row | {"points_ruled": term.points_ruled, "largest_share": term.largest_share})
    return pd.DataFrame(rows)
