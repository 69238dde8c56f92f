"""The rate that some measurements suggest: its terms, with their exponents and their regions."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from ..means import Array, Estimate
from .features import CORRECTION, EXPONENT, LOG_POWER, Features
from .intervals import Linearisation, posterior
from .measurements import Measurements
from .selection import LEAST_EXPONENT, Selection, select
from .soft_maximum import SOFTNESS_ERROR, SoftMaximum, fitted

_MISS = 0.05  # the chance that any of a rate's intervals misses its exponent
_ABSORBED = 0.25  # how far a lower-order term's exponents may lie from those that others bound
_VAGUE_LEVEL = 100.0
_LARGEST_HIDDEN = 0.05
_MOST_OUTLIERS, _POINTS_FOR_AN_OUTLIER = 3, 12
_OUTLIER, _LEAST_OUTLIER = 8.0, 0.4  # in units of the usual error, and in log y
_SHAPELESS = 1.0  # the margin of an exponent that could be almost anything
_WIDE = 0.6  # an exponent's interval that is wider holds two multiples of ½
_ZERO = Estimate(0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Term:
    coefficient: float
    exponents: tuple[Estimate, ...]  # of each variable
    log_powers: tuple[Estimate, ...]  # of each variable's logarithm
    points_ruled: int  # those at which it is the largest term
    largest_share: float
    is_lower_order: bool  # whether it rules nowhere, and the other terms bound it in the limit

    @property
    def is_vague(self) -> NDArray[np.bool_]:
        """Mark the exponents that are poorly determined, other than by a tie of variables."""
        widths = np.array([each.high - each.low for each in self.exponents])
        return (widths > _WIDE) & (widths < np.inf)

    @property
    def is_in_the_rate(self) -> bool:
        is_shapeless = any(_SHAPELESS < each.margin < math.inf for each in self.exponents)
        return bool(self.points_ruled) or not (self.is_lower_order or is_shapeless)


@dataclass(frozen=True, eq=False)
class DiscoveredRate:
    features: Features
    selection: Selection
    form: SoftMaximum
    terms: tuple[Term, ...]  # one for each of the form's, in its order

    @property
    def measured(self) -> Measurements:
        return self.features.measured

    @property
    def leading(self) -> list[Term]:
        """The terms of the rate itself."""
        return [term for term in self.terms if term.is_in_the_rate]

    @cached_property
    def log_fitted(self) -> Array:
        return self.form.logs(self.features.matrix)

    @property
    def has_logarithm(self) -> NDArray[np.bool_]:
        """Mark the variables whose logarithm is a factor of some term."""
        return np.asarray(self.form.free[:, self.features.columns(LOG_POWER)].any(axis=0))

    @property
    def is_constant(self) -> bool:
        return self.selection.chosen is self.selection.tried[0]

    @property
    def misfit(self) -> float:
        """The error on held-out points, beyond their known noise."""
        noise = np.average(self.measured.noise**2, weights=self.selection.errors**-2)
        return float(np.sqrt(max(self.selection.chosen.held_out_error**2 - noise, 0)))

    def ruling(self, log_x: Array) -> NDArray[np.intp]:
        """Return the index of the largest term at each of these points."""
        return np.asarray(self.form.log_terms(self.features.at(log_x)).argmax(axis=1))


def _misfit_shapes(features: Features, shares: Array) -> Iterator[Array]:
    """Yield the ways in which a true risk departs from its rate, each of size about 1.

    A term may have a lower-order correction at either end of a variable, or of the ratio or the
    product of two. And a crossover between two terms may have another shape.
    """
    log_x = features.measured.log_x[:, features.independent]
    log_x = np.column_stack(
        [
            log_x,
            *(one + sign * other for one, other in combinations(log_x.T, 2) for sign in (-1, 1)),
        ]
    )
    above, below = log_x - log_x.min(axis=0), log_x.max(axis=0) - log_x
    corrections = [np.exp(-power * end).T for end in (above, below) for power in (0.5, 1, 2)]
    for share in shares.T:
        yield from (share * shape for shape in np.vstack(corrections))
    yield from (4 * first * second for first, second in combinations(shares.T, 2))


def _least_misfit(features: Features, form: SoftMaximum) -> float:
    """Return the size below which a misfit is not believed, however small the residuals are."""
    measured = features.measured
    # Where one correction has been found there are others, which the exponents may have absorbed.
    corrections = np.abs(form.powers[:, features.columns(CORRECTION)]).max() / 5
    # A misfit of about the size of the residuals may hide among them.
    hidden = min(2 * np.std(measured.log_y - form.logs(features.matrix)), _LARGEST_HIDDEN)
    # Points that share their trials err together, which looks like a smooth misfit.
    return float(max(corrections, hidden, 2 * np.median(measured.noise) * measured.correlated))


def _estimates(features: Features, form: SoftMaximum) -> dict[tuple[int, int], Estimate]:
    """Return each free exponent with its interval, by its place in the form's powers."""
    measured, matrix, parameters = features.measured, features.matrix, form.parameters
    [logs], [jacobian] = form.linearised(matrix, parameters[None])
    places = [(int(term), int(column)) for term, column in np.argwhere(form.free)]
    vague = np.minimum(form.limits[np.nonzero(form.free)[1]] / 2, _VAGUE_LEVEL)
    priors = np.append(parameters[:-1], 1), np.append(vague, SOFTNESS_ERROR)
    law = posterior(
        Linearisation(parameters, jacobian, measured.log_y - logs, *priors),
        measured.noise,
        np.column_stack([*_misfit_shapes(features, form.shares(matrix))]),
        _least_misfit(features, form),
    )
    miss = _MISS / max(1, len(places) - len(form.powers))
    return {place: law.estimate(k, miss) for k, place in enumerate(places) if place[1]}


def _is_bounded_by(exponents: Array, others: Array, limits: Array) -> bool:
    """Tell whether a monomial is at most a weighted geometric mean of others, in the limit."""
    columns = np.vstack([others, -np.diag(limits)]).T
    sums_to_one = 100.0 * (np.arange(len(columns.T)) < len(others))
    return bool(nnls(np.vstack([columns, sums_to_one]), np.append(exponents, 100))[1] < _ABSORBED)


def _terms(
    features: Features, form: SoftMaximum, estimates: dict[tuple[int, int], Estimate]
) -> Iterator[Term]:
    count, shares = len(features.measured.variables), form.shares(features.matrix)
    ruled = np.bincount(shares.argmax(axis=1), minlength=len(form.powers))
    tied = {*features.ties, *(int(k) for own in features.ties.values() for k in own.nonzero()[0])}
    exponents = form.powers[:, features.columns(EXPONENT)]
    # A constant bounds every decaying term, but such a term is what a scaling law is about.
    bounding = exponents[(ruled > 0) & (np.abs(exponents).max(axis=1) >= LEAST_EXPONENT)]
    for index, (level, *powers) in enumerate(form.powers):
        own = [estimates.get((index, 1 + k), _ZERO) for k in range(2 * count)]
        for k in tied:
            own[k] = Estimate(own[k].value, -math.inf, math.inf)
        with np.errstate(over="ignore"):
            coefficient = float(np.exp(level - features.centre @ powers))
        yield Term(
            coefficient=coefficient,
            exponents=tuple(own[:count]),
            log_powers=tuple(own[count:]),
            points_ruled=int(ruled[index]),
            largest_share=float(shares[:, index].max()),
            is_lower_order=not ruled[index]
            and _is_bounded_by(exponents[index], bounding, features.measured.limits),
        )


def _without_outliers(measured: Measurements) -> tuple[Features, Selection]:
    """Choose the terms, after leaving out any lone point that all the others contradict."""
    features = Features(measured)
    selection = select(features)
    for _ in range(min(_MOST_OUTLIERS, len(measured.y) // _POINTS_FOR_AN_OUTLIER)):
        row = min(selection.tried, key=lambda each: each.held_out_error).suspect
        if row is None:
            break
        others = Features(measured.at(np.arange(len(measured.y)) != row))
        if not (others.independent == features.independent).all():
            break
        without = select(others)
        [miss] = measured.log_y[row] - without.chosen.form.logs(others.at(measured.log_x[[row]]))
        usual = max(without.chosen.held_out_error, measured.noise[row])
        if not abs(miss) > max(_OUTLIER * usual, _LEAST_OUTLIER):
            break
        note = (
            f"the point at {measured.place(row)} is left out, as it is {np.exp(miss):.3g} times "
            "what the others predict: it is wrong, or a further term rules only there"
        )
        measured = replace(others.measured, notes=(*measured.notes, note))
        features, selection = Features(measured), without
    return features, selection


def discover_rate(measured: Measurements) -> DiscoveredRate:
    features, selection = _without_outliers(measured)
    measured = features.measured
    data = features.matrix, measured.log_y, selection.errors
    form = fitted([selection.chosen.form], *data)
    # The terms are listed by their exponents, which does not depend on how they were found.
    order = np.lexsort(form.powers[:, features.columns(EXPONENT)].T[::-1].round(1))
    form = replace(form, powers=form.powers[order], free=form.free[order])
    estimates, powers = _estimates(features, form), form.powers.copy()
    for place, estimate in estimates.items():
        powers[place] = estimate.value
    # Allowing for the misfit has moved the exponents, so the coefficients must follow them.
    levels = np.zeros_like(form.free) | (np.arange(len(powers.T)) == 0)
    form = replace(fitted([replace(form, powers=powers, free=levels)], *data), free=form.free)
    return DiscoveredRate(features, selection, form, tuple(_terms(features, form, estimates)))
