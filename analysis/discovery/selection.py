"""Choose the terms, with their logarithms and corrections, by their error on held-out points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

from ..means import Array
from .features import CORRECTION, EXPONENT, KINDS, LOG_POWER, Features
from .soft_maximum import SoftMaximum, fitted

MOST_TERMS = 5
_MOST_POINTS = 1500  # of a longer table, a random part is enough to choose the terms
_STARTS, _FOLDS, _SPARE_POINTS = 24, 12, 2
# A richer form must raise twice the held-out log-likelihood by this much, and by 1 more for each
# further unknown, which noise seldom does.
_EVIDENCE = 8.0
# It must also explain this much of the relative error, since a rate is never an exact formula.
_MATERIAL = 0.01
_CHANCE_OF_A_TREND = 0.002  # that noise shows, by the F-test
_FIRST_SCATTER, _LEAST_SCATTER = 0.02, 0.005
_SLIGHT_LOG_POWERS = -0.8, 0.4  # one between these is how a lower-order term looks
LEAST_EXPONENT = 0.2  # with a smaller one, a term is taken not to depend on a variable
# A correction that more than doubles its term rules there, and so is a term of its own too.
_LIMITS = {EXPONENT: 8.0, LOG_POWER: 8.0, CORRECTION: 0.7}


class Candidate(NamedTuple):
    form: SoftMaximum
    held_out_error: float  # the weighted root mean square, in log y
    suspect: int | None  # a point that is predicted far worse than the others, if one is


class Selection(NamedTuple):
    chosen: Candidate
    tried: list[Candidate]  # the constant, and then the best of each number of terms
    errors: Array  # the standard error with which each point is weighted
    needs_logarithms: bool  # whether no form without them predicts as well
    is_limited: bool  # whether the points were too few to try a further term


@dataclass(frozen=True, eq=False)
class _Search:
    features: Features
    rows: NDArray[np.intp]  # the indices of the points in use, shuffled
    scatter: float  # what is added to each point's own noise

    @cached_property
    def data(self) -> tuple[Array, Array, Array]:
        measured = self.features.measured
        errors = np.hypot(measured.noise, self.scatter)
        return self.features.matrix[self.rows], measured.log_y[self.rows], errors[self.rows]

    @cached_property
    def plain(self) -> NDArray[np.bool_]:
        """Mark the powers that are free in a term with no logarithm."""
        independent = self.features.independent
        return np.concatenate([[True], independent, np.zeros(2 * len(independent), bool)])

    def fit(self, *starts: SoftMaximum) -> SoftMaximum:
        return fitted(starts, *self.data)

    def has_room_for(self, size: int) -> bool:
        return size + _SPARE_POINTS <= len(self.rows)

    def _local_monomial(self, rng: np.random.Generator) -> Array:
        """Fit a monomial near a random point. Where one term rules, that is close to the term."""
        matrix, logs, _ = self.data
        regressors = matrix[:, self.plain]
        places = regressors[:, 1:] / regressors[:, 1:].std(axis=0)
        # Terms rule toward the edges, so the centre is pushed outward.
        centre = places[rng.integers(len(places))] * rng.uniform(1, 2)
        count = max(2 * len(regressors.T), int(len(places) * rng.uniform(0.03, 0.3)))
        near = np.argsort(((places - centre) ** 2).sum(axis=1))[:count]
        powers = np.zeros(len(self.plain))
        powers[self.plain] = np.linalg.lstsq(regressors[near], logs[near], rcond=1e-6)[0]
        return powers

    def with_another_term(self, form: SoftMaximum, rng: np.random.Generator) -> SoftMaximum:
        """Fit one term more, from starts that keep the form's terms and from some that do not."""
        free, starts = np.vstack([form.free, self.plain]), []
        for number in range(_STARTS):
            powers = np.array([self._local_monomial(rng) for _ in free])
            if number % 2:
                powers[:-1] = form.powers
                powers[-1] += self.plain * rng.normal(scale=0.4, size=len(self.plain))
                powers[-1, 0] -= 1
            starts.append(SoftMaximum(powers, free, form.limits))
        return self.fit(*starts)

    def scored(self, form: SoftMaximum) -> Candidate:
        matrix, logs, errors = self.data
        form, misses = self.fit(form), np.zeros(len(logs))
        # A term that only the held-out points support must not start where they have put it.
        lowered = replace(form, powers=form.powers - np.isinf(form.limits))
        folds = np.arange(len(logs)) % (_FOLDS if len(logs) > 2 * _FOLDS else len(logs))
        for out in (folds == fold for fold in np.unique(folds)):
            without = fitted([lowered], matrix[~out], logs[~out], errors[~out])
            misses[out] = without.logs(matrix[out]) - logs[out]
        sizes = np.abs(misses) / errors
        worst = int(sizes.argmax())
        stands_out = sizes[worst] ** 2 > 9 * np.mean(np.delete(sizes, worst) ** 2)
        error = float(np.sqrt(np.average(misses**2, weights=errors**-2)))
        return Candidate(form, error, int(self.rows[worst]) if stands_out else None)

    def is_better(self, one: Candidate, other: Candidate) -> bool:
        """Tell whether one form predicts better than another, materially and beyond chance."""
        new, old, size = one.held_out_error**2, other.held_out_error**2, one.form.size
        evidence = (_EVIDENCE + max(size - other.form.size, 0)) / (len(self.rows) - size)
        return bool(old - new > _MATERIAL**2 and old > new * np.exp(evidence))

    def simplest(self, candidates: Sequence[Candidate]) -> Candidate:
        """Return the first candidate that no later one beats."""
        return next(
            each
            for index, each in enumerate(candidates)
            if not any(self.is_better(richer, each) for richer in candidates[index + 1 :])
        )

    def misfit(self, form: SoftMaximum) -> float:
        matrix, logs, errors = self.data
        return float((((form.logs(matrix) - logs) / errors) ** 2).sum())

    def is_varying(self, constant: SoftMaximum, monomial: SoftMaximum) -> bool:
        """Tell whether a constant is ruled out, though the points may be too few to predict."""
        matrix, logs, _ = self.data
        noise, count = self.features.measured.noise[self.rows], len(logs)
        deviations = np.abs(logs - constant.logs(matrix))
        if noise.any() and np.median(deviations - 4 * noise) > 5 * _MATERIAL:
            return True
        more, freedom = monomial.size - 1, count - monomial.size
        gain = self.misfit(constant) / max(self.misfit(monomial), 1e-300) - 1
        is_trend = fdtrc(more, freedom, max(gain, 0) * freedom / more) < _CHANCE_OF_A_TREND
        return bool(is_trend and deviations.max() > 5 * _MATERIAL)

    def _amendments(self, form: SoftMaximum, kind: int) -> Iterator[SoftMaximum]:
        """Fit the form with each further feature of this kind."""
        features, offered = self.features, np.zeros_like(form.free)
        low, high = _SLIGHT_LOG_POWERS
        offered[:, features.columns(kind)] = features.usable(kind)
        if kind == CORRECTION:  # a correction to a constant is a term of its own
            exponents = form.powers[:, features.columns(EXPONENT)]
            offered[:, features.columns(kind)] &= np.abs(exponents) >= LEAST_EXPONENT
        for term, column in np.argwhere(offered & ~form.free):
            free = form.free.copy()
            free[term, column] = True
            found = self.fit(replace(form, free=free))
            if kind == CORRECTION or not low < found.powers[term, column] < high:
                yield found

    def amended(self, candidate: Candidate, kind: int) -> Candidate:
        """Add features of this kind one at a time, while each improves the prediction."""
        while self.has_room_for(candidate.form.size + 1) and candidate.held_out_error > _MATERIAL:
            best = min(self._amendments(candidate.form, kind), key=self.misfit, default=None)
            if best is None or not self.is_better(richer := self.scored(best), candidate):
                break
            candidate = richer
        return candidate

    def has_simple_logarithms(self, form: SoftMaximum) -> bool:
        """Tell whether each logarithm's power, and its variable's exponent, is a multiple of ½."""
        distances = np.abs(form.powers - (2 * form.powers).round() / 2)
        exponents, log_powers = map(self.features.columns, (EXPONENT, LOG_POWER))
        is_simple = (distances[:, exponents] < 0.05) & (distances[:, log_powers] < 0.2)
        return bool(is_simple[form.free[:, log_powers]].all())


def _nested_forms(search: _Search, rng: np.random.Generator) -> list[SoftMaximum]:
    """Fit a constant, and then more and more terms until one more changes next to nothing."""
    zero = np.zeros((1, len(search.plain)))
    count = len(search.features.measured.variables)
    limits = np.append(np.inf, np.repeat([_LIMITS[kind] for kind in KINDS], count))
    frees = np.isinf(limits), search.plain
    forms = [search.fit(SoftMaximum(zero, free[None], limits)) for free in frees]
    while len(forms) <= MOST_TERMS and search.has_room_for(len(forms) * search.plain.sum() + 1):
        forms.append(search.with_another_term(forms[-1], rng))
        gain = search.misfit(forms[-2]) / max(search.misfit(forms[-1]), 1e-300)
        if gain < np.exp(_EVIDENCE / len(search.rows)) or search.misfit(forms[-2]) < 1:
            break
    return forms


def _scatter_about(form: SoftMaximum, search: _Search) -> float:
    """Estimate the scatter of the points about a form, beyond their own noise."""
    matrix, logs, errors = search.data
    squares = (form.logs(matrix) - logs) ** 2 * len(logs) / (len(logs) - form.size)
    excess = np.average(squares - (errors**2 - search.scatter**2), weights=errors**-4)
    return float(np.sqrt(max(excess, _LEAST_SCATTER**2)))


def select(features: Features) -> Selection:
    """Return the simplest form that no richer one beats on held-out points."""
    measured, rng = features.measured, np.random.default_rng(0)
    # The order of a table's rows must not matter.
    ordered = np.lexsort([measured.y, *measured.x.T])
    search = _Search(features, rng.permutation(ordered)[:_MOST_POINTS], _FIRST_SCATTER)
    forms = _nested_forms(search, rng)
    search = replace(search, scatter=_scatter_about(forms[-1], search))
    constant, *bare = map(search.scored, forms)
    tried = [constant, *(search.amended(each, CORRECTION) for each in bare)]
    chosen, needs_logarithms = search.simplest(tried[search.is_varying(*forms[:2]) :]), False
    # Logarithms are tried on no more terms than serve without them.
    fewer = bare[: next(index for index, each in enumerate(tried) if each is chosen)]
    with_logs = (new for old in fewer if (new := search.amended(old, LOG_POWER)) is not old)
    if others := [search.amended(each, CORRECTION) for each in with_logs]:
        other = search.simplest(others)
        needs_logarithms = search.is_better(other, chosen)
        # On a short range a logarithm looks like a correction with another exponent.
        is_as_good = not search.is_better(chosen, other)
        if needs_logarithms or (is_as_good and search.has_simple_logarithms(other.form)):
            chosen = other
    is_limited = not search.has_room_for((len(chosen.form.powers) + 1) * search.plain.sum() + 1)
    return Selection(
        chosen, tried, np.hypot(measured.noise, search.scatter), needs_logarithms, is_limited
    )
