"""A primal-dual interior-point method for the worst-case programs.

It follows the central path from an infeasible start, in the direction of Helmberg, Kojima and
Monteiro, with Mehrotra's predictor and corrector. docs/performance.md compares it with general
solvers.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array, diags_array

from ..means import Array
from .products import InnerProducts

_MOST_STEPS, _PATIENCE = 100, 6
_REFINEMENTS = 4
_RIDGES = 1e-16, 1e-15, 1e-14, 1e-12, 1e-10


@dataclass(frozen=True, eq=False)
class Semidefinite:
    """Maximise objective·f over Gram blocks G ⪰ 0 and values f.

    The constraints are mixing·products(G) + values·f + constants ≥ 0.
    """

    products: InnerProducts
    sides: Array  # of the blocks, which are padded to the largest
    mixing: csr_array
    values: Array
    constants: Array
    objective: Array

    def forward(self, grams: Array) -> Array:
        return np.asarray(self.mixing @ self.products(grams))

    def adjoint(self, multipliers: Array) -> Array:
        return self.products.adjoint(self._transposed @ multipliers)

    @cached_property
    def _transposed(self) -> csr_array:
        return self.mixing.T.tocsr()

    @cached_property
    def identity(self) -> Array:
        return np.tile(np.eye(self.products.vectors.shape[3]), (len(self.sides), 1, 1))

    @cached_property
    def padding(self) -> Array:
        """A cost on the padded coordinates, which drives them to 0."""
        return self.identity * (np.arange(self.identity.shape[1]) >= self.sides[:, None])[:, None]

    @cached_property
    def sizes(self) -> Array:
        """The size of each constraint's terms, where every unknown is about 1."""
        inner = self.products
        squares = np.tensordot(np.abs(inner.weights), (inner.vectors**2).sum(axis=3))
        products = np.sqrt(squares[inner.family, inner.left] * squares[inner.family, inner.right])
        return np.asarray(
            abs(self.mixing) @ products + np.abs(self.values).sum(axis=1) + self.constants
        )

    def with_only(self, rows: NDArray[np.intp]) -> "Semidefinite":
        mixing = self.mixing[rows]
        used = np.unique(mixing.indices).astype(np.intp)
        return replace(
            self,
            products=self.products.with_only(used),
            mixing=mixing[:, used],
            values=self.values[rows],
            constants=self.constants[rows],
        )

    def schur_complement(self, gram_roots: Array, inverse_roots: Array) -> tuple[Array, Array]:
        """Return it, and the size that each diagonal entry had before its terms cancelled."""
        couplings = self.products.couplings(gram_roots, inverse_roots)
        sizes = (abs(self.mixing) @ np.sqrt(np.abs(couplings.diagonal()))) ** 2
        return self.mixing @ (self.mixing @ couplings).T, sizes


class _Point(NamedTuple):
    grams: Array
    values: Array
    slacks: Array
    dual_slacks: Array
    multipliers: Array

    @property
    def complementarity(self) -> float:
        products = np.vdot(self.grams, self.dual_slacks) + self.slacks @ self.multipliers
        return float(products / (len(self.slacks) + self.grams[..., 0].size))

    def moved(self, step: "_Point", primal: float, dual: float) -> "_Point":
        lengths = primal, primal, primal, dual, dual
        return _Point(*(a + length * b for a, b, length in zip(self, step, lengths, strict=True)))


class Solution(NamedTuple):
    dual: float
    primal: float
    accuracy: float  # their difference, plus each side's infeasibility weighted by the other side
    grams: Array
    values: Array
    multipliers: Array


class _Residuals(NamedTuple):
    primal: Array
    dual: Array
    balance: Array  # of the values, in the dual


def _residuals(program: Semidefinite, at: _Point) -> _Residuals:
    return _Residuals(
        at.slacks - program.forward(at.grams) - program.values @ at.values - program.constants,
        program.padding - program.adjoint(at.multipliers) - at.dual_slacks,
        -program.objective - program.values.T @ at.multipliers,
    )


def _solution(program: Semidefinite, at: _Point, residuals: _Residuals) -> Solution:
    dual, primal = float(program.constants @ at.multipliers), float(program.objective @ at.values)
    faults = zip(residuals, (at.multipliers, at.grams, at.values), strict=True)
    accuracy = abs(dual - primal) + sum(float(np.abs(a * b).sum()) for a, b in faults)
    return Solution(dual, primal, accuracy, at.grams, at.values, at.multipliers)


def _factored(program: Semidefinite, at: _Point, inverse_roots: Array) -> Callable[[Array], Array]:
    """Return a solver of the Schur complement, with the least ridge that lets it be factored."""
    matrix, sizes = program.schur_complement(
        np.asarray(np.linalg.cholesky(at.grams), np.float64), inverse_roots
    )
    diagonal = matrix.diagonal() + at.slacks / at.multipliers
    for ridge in _RIDGES:
        np.fill_diagonal(matrix, diagonal + ridge * sizes)
        try:
            factor = cho_factor(matrix.T, lower=True, check_finite=False)
        except np.linalg.LinAlgError:
            continue
        return lambda right: cho_solve(factor, right, check_finite=False)
    raise np.linalg.LinAlgError


def _newton(
    program: Semidefinite, at: _Point, residuals: _Residuals
) -> Callable[[float, _Point | None], _Point]:
    """Return Newton's step toward a given complementarity, after a given predictor."""
    roots = np.linalg.inv(np.linalg.cholesky(at.dual_slacks)).swapaxes(1, 2)
    inverses, solved = roots @ roots.swapaxes(1, 2), _factored(program, at, roots)
    by_value = solved(program.values)
    among_values = program.values.T @ by_value

    def step(target: float, predictor: _Point | None) -> _Point:
        grams, slacks = target * inverses - at.grams, target / at.multipliers - at.slacks
        if predictor:
            grams = grams - predictor.grams @ predictor.dual_slacks @ inverses
            slacks = slacks - predictor.slacks * predictor.multipliers / at.multipliers
        multipliers, values = np.zeros_like(at.multipliers), np.zeros_like(at.values)
        # Each round solves for what the last one left, since the matrix is ill-conditioned.
        for round_ in range(_REFINEMENTS + 2):
            dual_slacks = residuals.dual - program.adjoint(multipliers)
            change = grams - at.grams @ dual_slacks @ inverses
            found = _Point(
                (change + change.swapaxes(1, 2)) / 2,
                values,
                slacks - at.slacks / at.multipliers * multipliers,
                dual_slacks,
                multipliers,
            )
            if round_ > _REFINEMENTS:
                break
            left = residuals.primal + found.slacks - program.forward(found.grams)
            free = solved(left - program.values @ values)
            imbalance = program.values.T @ (multipliers + free) - residuals.balance
            more = np.linalg.solve(among_values, imbalance)
            multipliers, values = multipliers + free - by_value @ more, values + more
        return found

    return step


def _longest(blocks: Array, change: Array, entries: Array, move: Array) -> float:
    """Return the longest step that keeps the blocks positive definite and the entries positive."""
    roots = np.linalg.inv(np.linalg.cholesky(blocks))
    fall = min(
        np.linalg.eigvalsh(roots @ change @ roots.swapaxes(1, 2)).min(), (move / entries).min()
    )
    return float(-1 / min(fall, -1e-9))


def _lengths(at: _Point, step: _Point) -> Array:
    primal = _longest(at.grams, step.grams, at.slacks, step.slacks)
    return np.array(
        [primal, _longest(at.dual_slacks, step.dual_slacks, at.multipliers, step.multipliers)]
    )


def _advanced(program: Semidefinite, at: _Point, residuals: _Residuals) -> _Point:
    newton, now = _newton(program, at, residuals), at.complementarity
    predictor = newton(0.0, None)
    lengths = np.minimum(_lengths(at, predictor), 1)
    gain = at.moved(predictor, *lengths).complementarity / now
    step = newton(now * min(gain, 1) ** max(1, 3 * lengths.min() ** 2), predictor)
    return at.moved(step, *np.minimum((0.9 + 0.08 * lengths.min()) * _lengths(at, step), 1))


@np.errstate(all="ignore")
def solve(program: Semidefinite, tolerance: float = 1e-8) -> Solution:
    """Return the most accurate point on the way to this relative accuracy."""
    rows = 1 / program.sizes
    unit = program.objective.max()
    scaled = replace(
        program,
        mixing=(diags_array(rows) @ program.mixing).tocsr(),
        values=rows[:, None] * program.values,
        constants=rows * program.constants,
        objective=program.objective / unit,
    )
    ones = np.ones(len(rows))
    at = _Point(scaled.identity, 0 * scaled.objective, ones, scaled.identity, ones)
    best, since = Solution(np.nan, np.nan, np.inf, at.grams, at.values, ones), 0
    for _ in range(_MOST_STEPS):
        residuals = _residuals(scaled, at)
        found = _solution(scaled, at, residuals)
        best, since = (found, 0) if found.accuracy < best.accuracy else (best, since + 1)
        is_near = best.accuracy < 1e-3 * abs(best.dual)
        if best.accuracy <= tolerance * abs(best.dual) or (is_near and since > _PATIENCE):
            break
        try:
            at = _advanced(scaled, at, residuals)
        except np.linalg.LinAlgError:
            break
    dual, primal, accuracy = (float(unit * each) for each in best[:3])
    return Solution(dual, primal, accuracy, best.grams, best.values, best.multipliers * rows * unit)
