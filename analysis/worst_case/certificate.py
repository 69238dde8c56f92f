"""Round a dual solution to rationals that prove the ceiling in exact arithmetic."""

import math
from decimal import ROUND_CEILING, Context
from fractions import Fraction
from typing import Any

from .answer import Solved
from .check_certificate import check
from .lazy import solve_lazily
from .program import Program
from .question import MINIMISER, OUTPUT
from .solver import Solution

# A less accurate solution lies further inside the cone, and so survives more rounding.
_FALLBACK_TOLERANCES = 1e-6, 1e-4, 1e-2
_BOUND = Context(prec=10, rounding=ROUND_CEILING)


def _rational(number: float) -> str:
    """Write a number as the simple fraction that it is up to round-off, or else in decimals."""
    simple = Fraction(number).limit_denominator(10**4)
    return str(simple) if math.isclose(simple, number, rel_tol=1e-14) else repr(float(number))


def _rounded(program: Program, solution: Solution, label: str) -> dict[str, Any]:
    method, losses, n = program.question
    pairs = zip(program.inequalities, solution.multipliers.tolist(), strict=True)
    used = [(row, Fraction(repr(multiplier))) for row, multiplier in pairs if multiplier > 0]
    multipliers = {row.name: multiplier for row, multiplier in used}
    # Rounding leaves a trace of each value, which an inequality with the minimiser takes up.
    for point in program.points:
        terms = (each * int(row.values.get(point, 0)) for row, each in used)
        trace = sum(terms, Fraction(point == OUTPUT))
        ends = f"{MINIMISER} {point}" if trace > 0 else f"{point} {MINIMISER}"
        multipliers[f"convexity {ends} 0"] += abs(trace)
    # The margin covers the rounding of G² and of the noise's square.
    bound = sum(float(each) * row.constant for row, each in used) * (1 + 1e-13)
    return {
        "n": n,
        **{k: _rational(v) if v < math.inf else None for k, v in losses._asdict().items()},
        "bound": str(_BOUND.create_decimal(bound)),
        "queries": [[*map(_rational, row)] for row in method.queries],
        "iterates": [[*map(_rational, row)] for row in method.iterates],
        "output": [*map(_rational, method.output)],
        "program": program.kept.name,
        "multipliers": {name: _in_decimals(each) for name, each in multipliers.items()},
        "label": label,
    }


def _in_decimals(number: Fraction) -> str:
    """Write out a sum of decimals exactly."""
    return str(Context(prec=1000).divide(number.numerator, number.denominator))


def certificate_of(solved: Solved, label: str) -> dict[str, Any] | None:
    """Return a certificate that the checker has accepted, or None if none was found."""
    program, solution = solved
    for tolerance in (None, *_FALLBACK_TOLERANCES):
        if tolerance:
            solution = solve_lazily(program, tolerance, solution.multipliers)
        try:
            check(certificate := _rounded(program, solution, label))
        except ValueError:
            continue
        return certificate
    return None
