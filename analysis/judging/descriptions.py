"""The ways in which a ratio can behave toward a limit, and which of them fit a measured one.

Let w be the distance in log x from the grid's first point toward the limit. Every description is

    log ratio = level + power·w + log_power·log(1 + w/offset) + surge·e^(growth·w)
                + lower-order terms,

with most of these numbers held at 0. It pays a price in χ² for each one that it frees, so that a
flexible description counts only where the points ask for it. docs/method.md lists the penalties,
and `benchmarks/verdicts.py` measures the errors that they lead to.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ..fits import TOLERANCE, slope_weights, turns_one_way
from ..least_squares import Box, Residuals, minimised, standard_errors
from ..means import MANY_TRIALS, Array, Estimate, student_t

Kind: TypeAlias = Literal["settles", "power", "logarithm", "exponential"]
_Ranges: TypeAlias = dict[str, tuple[float, ...]]  # each free number's low, first and high value

# A description fits if its χ² and its price come to within this of the least such sum.
_CLOSE = 6.0
_PRICE_OF_A_TERM, _PRICE_OF_SLOW_DECAY, _PRICE_OF_A_FREE_SHAPE = 9.0, 3.0, 6.0
# A term that has not faded by the grid's end is an extrapolation, and pays up to this much more.
_PRICE_OF_NOT_FADING = 9.0
_PRICE_OF_AN_EXPONENTIAL = 16.0
_SIMPLE = 13.0  # descriptions up to this price are fitted first, and often rule out the rest
# No description is exact. Each may miss by a share of the curve's bend, and by the small steps
# that rounding T or a dimension leaves in a curve with no noise.
_SHARE_OF_THE_BEND, _ROUNDING_STEPS, _ROUND_OFF = 0.03, 0.002, 1e-7
LARGEST_OFFSET = 5.0  # log x may stand for log x + 5, which is log(150x)
SLOW_DECAY = 0.45
_NUMBERS = (
    *("level", "power", "log_power", "surge"),  # the values are linear in these four
    *("log_offset", "growth", "size", "decay", "shape", "second"),
)
_LEVEL, _DECAY = map(_NUMBERS.index, ("level", "decay"))
_EXPONENTS = {
    "settles": "power",
    "power": "power",
    "logarithm": "log_power",
    "exponential": "surge",
}
_FIRST_OF_A_TERM = _NUMBERS.index("size")


class Description(NamedTuple):
    """One way in which a ratio may go on beyond the grid."""

    kind: Kind
    exponent: Estimate  # the power, `log_power` or `surge` that decides its limit
    level: Estimate  # the logarithm of the ratio at the grid's end, without lower-order terms
    unfaded: float  # the logarithm of the factor that lower-order terms contribute there
    decay: float  # the power of x at which those terms fade
    late_slope: float  # the ratio's slope toward the limit, over the grid's second half
    misfit: float  # the root mean square of its errors, in the ratio's logarithm

    @property
    def direction(self) -> int:
        """1 if the ratio grows without limit, −1 if it falls to 0, and 0 if it settles."""
        return 0 if self.kind == "settles" else 1 if self.exponent.value > 0 else -1


class _Limit(NamedTuple):
    kind: Kind
    price: float
    price_beneath_a_term: float  # a trend that is slight could be the term's own misfit
    ranges: _Ranges


def _limits(first: float, tolerance: float) -> Iterator[_Limit]:
    """Yield the behaviours in the limit, for a grid whose first point has this ±log x."""
    offsets = 0.5, max(first, 0.5), max(first, 0) + LARGEST_OFFSET
    offset: _Ranges = {"log_offset": tuple(map(math.log, offsets))}
    yield _Limit("settles", 0, 0, {})
    yield _Limit("settles", 3, 3, {"power": (-tolerance, 0, tolerance)})
    trends: list[tuple[Kind, float, float, tuple[float, ...]]] = [
        ("power", 4, 7, (0.15, 0.3, 1e3)),
        ("power", 4, 13, (tolerance, 0.1, 0.15)),
        ("logarithm", 6, 12, (0.9, 1, 2.2)),
        ("logarithm", 9, 15, (0.45, 0.6, 0.9)),
        ("logarithm", 12, 18, (2.2, 3, 4.5)),
    ]
    for (kind, alone, beneath_a_term, exponents), sign in product(trends, (1, -1)):
        signed = tuple(sorted(sign * each for each in exponents))
        ranges = {"power": signed} if kind == "power" else {"log_power": signed} | offset
        yield _Limit(kind, alone, beneath_a_term, ranges)


def _lower_order_terms() -> Iterator[tuple[float, _Ranges]]:
    """Yield each price and form of (1 + A·x^−decay)^shape, from several first values.

    `size` is log(1 + A) at the first point. A shape of ±1 is a term added to the ratio or to its
    reciprocal. A free shape, with a second term, stands for corners and for longer expansions.
    """
    slow, fast = (0.25, 0.3, SLOW_DECAY), (SLOW_DECAY, 1, 6)
    starts = (1.5, slow), (-0.5, slow), (2, fast), (-0.4, fast), (9, fast)
    for sign, (size, decay) in product((1, -1), starts):
        price = _PRICE_OF_A_TERM + (_PRICE_OF_SLOW_DECAY if decay is slow else 0)
        term: _Ranges = {"size": (-5, size, 60), "decay": decay, "shape": (sign, sign, sign)}
        yield price, term
        if size in (1.5, 2):
            shapes = tuple(sorted(sign * each for each in (0.02, 1, 50)))
            yield price + _PRICE_OF_A_FREE_SHAPE, term | {"shape": shapes, "second": (-20, 0, 20)}


@lru_cache(maxsize=64)
def _candidates(first: float, tolerance: float) -> tuple[tuple[Kind, ...], Array, Box]:
    rows = []
    for limit in _limits(first, tolerance):
        rows.append((limit.kind, limit.price, limit.ranges))
        for price, term in _lower_order_terms():
            rows.append((limit.kind, limit.price_beneath_a_term + price, limit.ranges | term))
    for sign in (1, -1):  # it must already make up a factor of e at the grid's end
        surges = tuple(sorted(sign * each for each in (1, 2, 1e4)))
        free = {"power": (-1e3, 0, 1e3), "surge": surges, "growth": (0.45, 1, 2.2)}
        rows.append(("exponential", _PRICE_OF_AN_EXPONENTIAL, free))
    kinds, prices, ranges = zip(*rows, strict=True)
    usual = dict.fromkeys(_NUMBERS, (0, 0, 0)) | {"level": (-np.inf, 0, np.inf)}
    boxes = np.array([list((usual | own).values()) for own in ranges], dtype=np.float64)
    return kinds, np.array(prices, dtype=np.float64), Box(*np.moveaxis(boxes, 2, 0))


class _Values(NamedTuple):
    """Each description's values on the grid."""

    logs: Array
    derivatives: Array  # with respect to each of its numbers
    lower_order: Array


def _values(numbers: Array, w: Array) -> _Values:
    level, power, log_power, surge, log_offset, growth, *of_a_term = numbers.T[:, :, None]
    size, decay, shape, second = of_a_term
    # The trend is measured from the grid's end, so that `level` is the ratio there.
    offset = np.exp(log_offset)
    logarithm, fading = np.log((offset + w) / (offset + w[-1])), np.exp(-decay * w)
    term = np.expm1(size) * fading
    lower_order = shape * np.log1p(term) + second * fading**2
    steepness = shape * term / (1 + term) + 2 * second * fading**2
    derivatives = np.empty((*term.shape, len(_NUMBERS)))
    surging = np.exp(growth * (w - w[-1]))
    of_the_offset = log_power * offset * (1 / (offset + w) - 1 / (offset + w[-1]))
    by_number = (
        *(1, w - w[-1], logarithm, surging, of_the_offset, surge * (w - w[-1]) * surging),
        *(shape * np.exp(size) * fading / (1 + term), -w * steepness, np.log1p(term), fading**2),
    )
    for index, derivative in enumerate(by_number):
        derivatives[..., index] = derivative
    logs = level + power * (w - w[-1]) + log_power * logarithm + surge * surging + lower_order
    return _Values(logs, derivatives, lower_order)


def _residuals(w: Array, logs: Array, whitening: Array) -> Residuals:
    """Return each point's misfit in standard errors, and then one more for an unfaded term."""
    root = math.sqrt(_PRICE_OF_NOT_FADING)
    of_a_term = np.arange(len(_NUMBERS)) >= _FIRST_OF_A_TERM

    def residuals(numbers: Array) -> tuple[Array, Array]:
        values = _values(numbers, w)
        unfaded = np.tanh(values.lower_order[:, -1:])
        of_unfaded = root * (1 - unfaded**2)[..., None] * values.derivatives[:, -1:] * of_a_term
        return (
            np.concatenate([(values.logs - logs) @ whitening.T, root * unfaded], axis=1),
            np.concatenate([whitening @ values.derivatives, of_unfaded], axis=1),
        )

    return residuals


def _allowed_misfit(w: Array, logs: Array, tolerance: float) -> float:
    slope = slope_weights(np.exp(w - w.mean())) @ logs
    # A steep ratio that bends smoothly may be about to level off, however slight the bend is.
    bends_smoothly = abs(slope) > tolerance and turns_one_way(np.diff(logs) / np.diff(w))
    bend = float(np.std(logs - slope * w))
    return math.hypot(_SHARE_OF_THE_BEND * bend, _ROUND_OFF if bends_smoothly else _ROUNDING_STEPS)


def _inflation(errors: Array, box: Box, noise_is_known: bool) -> float:
    """Return the factor by which even the closest description misses the points.

    Where the scatter is the only measure of the noise, the factor allows for its own error: at 5%
    about a straight line, and at 1% about a bend, which was chosen from many.
    """
    free = (box.high > box.low).sum(axis=1)
    freedom = errors.shape[1] - free
    factors = np.sqrt((errors**2).sum(axis=1) / np.maximum(freedom, 1))
    if not noise_is_known:
        for those, miss in ((free <= 2, 0.05), (free > 2, 0.01)):
            factors[those] *= student_t(freedom[those], miss) / student_t(MANY_TRIALS, miss)
    return max(1.0, float(factors[freedom > 0].min()))


def _fitted(residuals: Residuals, prices: Array, box: Box) -> tuple[Array, Array]:
    """Return each description's numbers, and its χ² plus its price, or ∞ if it cannot compete."""
    numbers, scores = box.start.copy(), np.full(len(prices), np.inf)
    for simple in (True, False):
        rows = prices <= _SIMPLE if simple else np.isinf(scores) & (prices <= scores.min() + _CLOSE)
        if rows.any():
            numbers[rows] = minimised(residuals, Box(*(each[rows] for each in box)), linear=4)
            scores[rows] = (residuals(numbers[rows])[0] ** 2).sum(axis=1) + prices[rows]
    return numbers, scores


def descriptions_of(
    u: Array, logs: Array, covariance: Array | None, rounding: Array
) -> list[Description]:
    """Return the descriptions that fit a ratio's logarithms, the best first.

    `u` is ±log x, in increasing order toward the limit. With no `covariance`, the noise is
    estimated from the scatter. `rounding` is the relative error that a table's digits leave.
    """
    w, middle = u - u[0], float(logs.mean())
    logs = logs - middle
    # Far out, even √log x is flatter than the usual tolerance.
    tolerance = min(TOLERANCE, 0.5 / max(float(u.mean()), 1))
    kinds, prices, box = _candidates(float(u[0]), tolerance)
    misfit = np.diag(_allowed_misfit(w, logs, tolerance) ** 2 + rounding**2)
    whitening = np.linalg.inv(
        np.linalg.cholesky(misfit + (0 if covariance is None else covariance))
    )
    residuals = _residuals(w, logs, whitening)
    numbers, scores = _fitted(residuals, prices, box)
    inflation = _inflation(residuals(numbers)[0][:, :-1], box, covariance is not None)
    if inflation > 1:
        residuals = _residuals(w, logs, whitening / inflation)
        numbers, scores = _fitted(residuals, prices, box._replace(start=numbers))

    def described(row: int) -> Description:
        own, low, high = numbers[row], box.low[row], box.high[row]
        values = _values(own[None], w[-1] * np.array([0.5, 1]))
        errors = standard_errors(residuals(own[None])[1][0], low, high)
        index = _NUMBERS.index(_EXPONENTS[kinds[row]])
        return Description(
            kinds[row],
            Estimate.of_mean(own[index], errors[index], MANY_TRIALS),
            Estimate.of_mean(own[_LEVEL] + middle, errors[_LEVEL], MANY_TRIALS),
            values.lower_order[0, -1],
            own[_DECAY],
            2 * np.diff(values.logs[0])[0] / w[-1],
            float(np.std(_values(own[None], w).logs - logs)),
        )

    return [described(row) for row in np.argsort(scores) if scores[row] <= scores.min() + _CLOSE]
