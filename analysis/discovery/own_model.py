"""Fit a user's own formula, such as E + A/n^a + B/d^b, with a robust loss and from many starts."""

import ast
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import OptimizeResult, least_squares

from ...errors import InputError
from ..expressions import Expression, names_in, on_arrays, parse_expression
from ..means import Array, Estimate, student_t
from .measurements import Measurements, Variable

_DRAWS, _STARTS, _MOST_EVALUATIONS, _MOST_POINTS = 600, 12, 150, 1000
_FIRST_SCALE = 0.01  # of a relative error, until the residuals show their own
_HUBER, _OUTLIER = 2.0, 6.0  # in units of the residuals' scale
_LEAST_OUTLIER = 0.01  # a relative error
_UNDEFINED = 50.0  # stands for the residual where the formula is not positive
_UNFELT = 1e-6  # a direction that changes the fit less than this, relative to others, is open
_FARTHEST = 15.0  # in the solver's coordinates; an interval that reaches further has no end


@dataclass(frozen=True)
class Model:
    expression: Expression
    variables: tuple[str, ...]  # as the formula spells them
    unknowns: tuple[str, ...]

    @classmethod
    def parse(cls, text: str, variables: Sequence[Variable]) -> "Model":
        """Take every name that is not a variable for an unknown. Case tells A from a."""
        names, spelt = names_in(text), []
        for variable in variables:
            own = [*names_in(variable.spelling), variable.name]
            exact = [name for name in names if name in own]
            alike = [name for name in names if name.lower() in map(str.lower, own)]
            if len(own) > 2 or not (exact or alike):
                raise InputError(
                    f"the formula does not use {variable.spelling}. Use it, or take it out of --x, "
                    "which may name only variables here, and no formulas."
                )
            spelt.append((exact or alike)[0])
        if not (unknowns := [name for name in names if name not in spelt]):
            raise InputError('it has no unknown to fit. Write some, as in "A/n^a".')
        return cls(parse_expression(text, names), tuple(spelt), tuple(unknowns))

    def __call__(self, x: Array, unknowns: Array) -> Array:
        values = zip((*self.variables, *self.unknowns), (*x.T, *unknowns), strict=True)
        return np.full(len(x), on_arrays(self.expression.tree, dict(values)))

    @cached_property
    def is_exponent(self) -> NDArray[np.bool_]:
        """Mark the unknowns that stand in the exponent of a power."""
        nodes = ast.walk(self.expression.tree)
        powers = (k.right for k in nodes if isinstance(k, ast.BinOp) and isinstance(k.op, ast.Pow))
        inside = {k.id for power in powers for k in ast.walk(power) if isinstance(k, ast.Name)}
        return np.array([name in inside for name in self.unknowns])


@dataclass(frozen=True, eq=False)
class FittedModel:
    model: Model
    measured: Measurements
    estimates: tuple[Estimate, ...]
    outliers: NDArray[np.intp]  # the points that are left out of the fit

    @cached_property
    def log_fitted(self) -> Array:
        values = np.array([each.value for each in self.estimates])
        return self.measured.log_y + _residuals(self.model, self.measured, values)


@np.errstate(all="ignore")
def _residuals(model: Model, measured: Measurements, unknowns: Array) -> Array:
    logs = np.log(model(measured.x, unknowns)) - measured.log_y
    return np.where(np.isfinite(logs), logs, _UNDEFINED)


@np.errstate(all="ignore")
def _linear_unknowns(model: Model, x: Array, rng: np.random.Generator) -> list[int]:
    """Find unknowns in which the formula is linear, all at once, as it is in its coefficients."""
    first, second = rng.uniform(0.2, 0.6, (2, len(model.unknowns)))
    linear: list[int] = []
    for index in np.flatnonzero(~model.is_exponent).tolist():
        step = np.isin(np.arange(len(first)), [*linear, index]) * second
        low, middle, high = (model(x, first + times * step) for times in range(3))
        if np.allclose(low + high, 2 * middle, rtol=1e-12, atol=0):
            linear.append(index)
    return linear


@np.errstate(all="ignore")
def _draws(model: Model, measured: Measurements) -> Iterator[Array]:
    """Yield random values of the unknowns, with the linear ones solved for."""
    rng, count = np.random.default_rng(0), len(model.unknowns)
    linear = _linear_unknowns(model, measured.x, rng)
    # Any other unknown may be a number near 1, or on the scale of the data or of its reciprocal.
    scales = np.array(
        [0, *np.percentile([*measured.log_x.T, measured.log_y], [0, 100], axis=1).flat]
    )
    for _ in range(_DRAWS):
        sizes = np.exp(rng.choice([*scales, *-scales[1::2]], count) + rng.normal(0, 2, count))
        powers = rng.choice([-1, 1, 1], count) * np.exp(rng.uniform(-3, 1, count))
        drawn = np.where(model.is_exponent, powers, sizes)
        drawn[linear] = 0
        if linear:
            rest, units = model(measured.x, drawn), np.eye(count)[linear]
            parts = (
                np.array([model(measured.x, drawn + unit) - rest for unit in units]) / measured.y
            )
            norms = np.linalg.norm(parts, axis=1)
            if not (np.isfinite(norms).all() and norms.all()):
                continue
            drawn[linear] = np.linalg.lstsq(parts.T / norms, 1 - rest / measured.y, None)[0] / norms
        yield drawn


@dataclass(frozen=True, eq=False)
class _Problem:
    """The solver moves asinh(unknown/unit): like a logarithm for large values, but through 0."""

    model: Model
    measured: Measurements
    start: Array
    errors: Array | float  # the residuals beyond which the loss stops being quadratic
    loss: Literal["soft_l1", "huber"]

    @cached_property
    def _units(self) -> Array:
        return np.abs(self.start) / 10 + 1e-300

    def unknowns(self, place: Array) -> Array:
        stretched = self._units * np.sinh(np.clip(place, -200, 200))
        return np.where(self.model.is_exponent, place, stretched)

    def _scaled(self, place: Array) -> Array:
        return _residuals(self.model, self.measured, self.unknowns(place)) / self.errors

    @cached_property
    def solution(self) -> OptimizeResult:
        origin = np.where(self.model.is_exponent, self.start, np.arcsinh(self.start / self._units))
        return least_squares(self._scaled, origin, loss=self.loss, max_nfev=_MOST_EVALUATIONS)

    def _refitted(self, index: int, place: Array) -> tuple[Array, float]:
        """Fit the other unknowns with this one held, and return them all with the loss."""
        is_held = np.arange(len(place)) == index

        def scaled(tried: Array) -> Array:
            return self._scaled(np.where(is_held, place, tried))

        found = least_squares(scaled, place, loss=self.loss, max_nfev=_MOST_EVALUATIONS)
        return np.where(is_held, place, found.x), found.cost

    def end(self, index: int, sign: int) -> float:
        """Return where an unknown's profile of the loss leaves its 95% interval, on one side."""
        best, freedom = self.solution, len(self.measured.y) - len(self.start)
        rise = student_t(freedom) ** 2 * max(best.cost / freedom, 1e-12)
        _, sizes, directions = np.linalg.svd(best.jac, full_matrices=False)
        is_felt = sizes > _UNFELT * sizes[0]
        if np.abs(directions[~is_felt, index]).max(initial=0) > 0.01:
            return sign * math.inf
        # The walk follows the valley of the linearised problem, in steps that double at first.
        root = directions[is_felt] / sizes[is_felt, None]
        move = sign * root.T @ root[:, index] / np.linalg.norm(root[:, index]) * np.sqrt(rise / 2)
        move /= max(1, 2 * np.abs(move).max())
        place, height = best.x, 0.0
        while abs(place[index] - best.x[index]) < _FARTHEST:
            further, cost = self._refitted(index, place + move)
            reached = np.sqrt(max(cost - best.cost, 0) / rise)
            if reached >= 1:
                share = (1 - height) / (reached - height)
                ends = self.unknowns(place)[index], self.unknowns(further)[index]
                return float(ends[0] + share * (ends[1] - ends[0]))
            place, height, move = further, reached, (further - place) * (1 if reached > 0.4 else 2)
        return sign * math.inf


def _best_of_many(model: Model, measured: Measurements) -> Array:
    def cost(unknowns: Array) -> float:
        return float(np.abs(_residuals(model, measured, unknowns)).sum())

    draws = sorted(_draws(model, measured), key=cost)
    # The best draws lie in one valley, so some starts are taken from further down the list.
    places = np.unique(np.geomspace(1, max(len(draws) // 4, 1), _STARTS).astype(int)) - 1
    starts = (_Problem(model, measured, draws[k], _FIRST_SCALE, "soft_l1") for k in places if draws)
    ends = (each.unknowns(each.solution.x) for each in starts)
    best = min(ends, key=cost, default=None)
    if best is None or (_residuals(model, measured, best) == _UNDEFINED).any():
        raise InputError(
            "no values of the unknowns were found that make the formula positive at every point. "
            "Look for a division by 0, or the logarithm or root of a negative number."
        )
    return best


def fit_model(model: Model, measured: Measurements) -> FittedModel:
    """Minimise Huber's loss of the errors in log y, without the points that are far outliers."""
    count, points = len(model.unknowns), len(measured.y)
    if points < count + 2:
        raise InputError(
            f"{count} unknowns need at least {count + 2} points, and there are {points}. Measure "
            "more, or write numbers for some unknowns."
        )
    ordered = np.lexsort([measured.y, *measured.x.T])
    start = _best_of_many(model, measured.at(ordered[:: math.ceil(points / _MOST_POINTS)]))
    sizes = np.abs(_residuals(model, measured, start))
    # A robust fit passes through about as many points as it has unknowns.
    scale = max(1.48 * float(np.median(np.sort(sizes)[count:])), 1e-6)
    errors = np.maximum(measured.noise, scale)
    is_outlier = (sizes > np.maximum(_OUTLIER * errors, _LEAST_OUTLIER)) & (points >= 3 * count)
    kept = _Problem(model, measured.at(~is_outlier), start, _HUBER * errors[~is_outlier], "huber")
    values = enumerate(kept.unknowns(kept.solution.x).tolist())
    estimates = (Estimate(value, kept.end(k, -1), kept.end(k, 1)) for k, value in values)
    return FittedModel(model, measured, tuple(estimates), np.flatnonzero(is_outlier))


def model_table(fits: Sequence[FittedModel]) -> pd.DataFrame:
    """Return the table of model.csv."""
    rows = [
        (fit.measured.label, name, *estimate)
        for fit in fits
        for name, estimate in zip(fit.model.unknowns, fit.estimates, strict=True)
    ]
    return pd.DataFrame(rows, columns=["group", "unknown", "value", "low", "high"])
