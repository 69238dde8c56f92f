"""Find where a falling curve levels off at the round-off of floating-point numbers."""

import numpy as np

from ..fits import slope_of
from ..means import Array
from ..wording import signed

# Round-off accumulates to some tens or thousands of units in the last place.
DOUBLE_PRECISION, SINGLE_PRECISION = 1e-12, 1e-6
_LEAST_FALL = 30  # from the curve's top to its floor
_HIGHEST_FLOOR = 1e-4  # however large the values are elsewhere
_MOST_DIGITS = 12


def _slopes_up_to_each(u: Array, v: Array) -> Array:
    """Return the least-squares slopes of v on u over the first two points, three, and so on."""
    u, v, counts = u - u[0], v - v[0], np.arange(1, len(u) + 1)
    mean = u.cumsum() / counts
    covariance, variance = (((u * w).cumsum() - mean * w.cumsum())[1:] for w in (v, u))
    return np.asarray(covariance / variance)


@np.errstate(divide="ignore", invalid="ignore")
def _first_on_the_floor(x: Array, y: Array, highest: float) -> int | None:
    """Return the index at which the round-off floor begins, or None.

    The floor is the longest final stretch that begins low, and has lost most of the slope. It may
    rise again, as the round-off of a finite difference does.
    """
    log_x, logs, inner = np.log(x), np.log(y), slice(1, -1)
    low = y[inner] <= min(highest * max(1, y[0]), y[0] / _LEAST_FALL, _HIGHEST_FLOOR)
    if low.any():
        fall = _slopes_up_to_each(log_x, logs)[:-1]
        rest = _slopes_up_to_each(log_x[::-1], logs[::-1])[-2::-1]
        to_next = (np.diff(logs) / np.diff(log_x))[1:]
        if (begins := low & (rest / fall < 0.25) & (to_next / fall < 0.5)).any():
            return int(begins.argmax()) + 1
    # A single point shows no level, but may have been stopped at the last digits of a double.
    slowed = y[-1] < y[0] and abs(slope_of(x[-2:], y[-2:])) < 0.9 * abs(slope_of(x[:-1], y[:-1]))
    return len(x) - 1 if slowed and 1e-18 < y[-1] / max(1, y[0]) < 1e-14 else None


def round_off_floor(
    x: Array, y: Array, symbol: str, highest: float, toward: str | None
) -> tuple[str, str] | None:
    """Describe the floor of these positive values and what to do, if they have one below `highest`.

    It is looked for first at the end `toward` which a claim is tested, or else at the lower end.
    """
    downward = toward == "small" if toward else y[0] < y[-1]
    for order in (-1, 1) if downward else (1, -1):
        across, up = x[::order], y[::order]
        if (first := _first_on_the_floor(across, up, highest)) is not None:
            said = (
                f"from {symbol} = {across[first]:g} {'down' if order < 0 else 'on'} the values "
                f"stop falling, near {up[first]:.2g}, which looks like a round-off floor"
            )
            advice = "leave those points out"
            if first >= 2:
                slope = signed(slope_of(across[:first], up[:first]), 2)
                advice += f" (the rest have a slope of {slope})"
            return said, advice
    return None


def last_digit(values: Array) -> float:
    """Return the largest power of ten, up to 1, that divides all the values, or else 0."""
    steps = (10.0**-digits for digits in range(_MOST_DIGITS))

    def divides(step: float, some: Array) -> bool:
        return np.allclose(some, np.round(some / step) * step, 1e-9, 0)

    # The first few values rule out most steps, so that a long curve is seldom gone through.
    fitting = (step for step in steps if divides(step, values[:100]) and divides(step, values))
    return next(fitting, 0.0) if len(values) else 0.0
