"""A rate's unknown constants: one on each term of a sum, min or max, and one in each logarithm."""

import ast
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product

import numpy as np
from numpy.typing import NDArray

from ...spreadsheets import codes_of
from ..bounds import Rate
from ..expressions import on_arrays
from ..least_squares import Box, minimised
from ..means import Array
from ..notation import Notation
from .descriptions import LARGEST_OFFSET

# A bound fails only if it does so for all constants that differ by at most this factor.
WIDEST_CONSTANTS = 1e4
_LEAST_OFFSET = -1.2
# A term rules where it makes up this share of the rate, and is seen where it makes up that one.
_RULING_SHARE, _SEEN_SHARE = 0.6, 0.2
# A min or a max leaves many local optima, so the fit starts from the best of many choices.
_CHOICES_TRIED, _STARTS = 500, 16
_MOST_UNPOOLED, _POOL_WIDTH = 5000, 0.002  # points, and the logarithm of each variable
_NUDGE, _TYPICAL_MISFIT = 1e-6, 0.001


def _terms_of(node: ast.expr) -> tuple[str, list[ast.expr]]:
    """Return "+", "min" or "max" with the node's terms, or nothing if it is none of those."""
    match node:
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            joiner, halves = "+", [left, right]
        case ast.Call(func=ast.Name(id="min" | "max" as name), args=arguments):
            joiner, halves = name, arguments
        case _:
            return "", []
    inner = zip(halves, map(_terms_of, halves), strict=True)
    return joiner, [t for half, (own, terms) in inner for t in (terms if own == joiner else [half])]


def _joined(joiner: str, terms: list[ast.expr]) -> ast.expr:
    if joiner == "+":
        return reduce(lambda left, right: ast.BinOp(left, ast.Add(), right), terms)
    return reduce(lambda left, right: ast.Call(ast.Name(joiner), [left, right], []), terms)


def _times(factor: ast.expr, node: ast.expr) -> ast.expr:
    if isinstance(factor, ast.Constant) and factor.value == 1:
        return node
    match node:
        case ast.Constant(value=float(number)) if isinstance(factor, ast.Constant):
            return ast.Constant(float(f"{number * float(str(factor.value)):.2g}"))
        case ast.BinOp(left=left, op=ast.Div() | ast.Mult() as op, right=right):
            return ast.BinOp(_times(factor, left), op, right)
    return ast.BinOp(factor, ast.Mult(), node)


def _rewritten(
    node: ast.expr,
    of_terms: Callable[[str, list[ast.expr]], ast.expr],
    of_logarithm: Callable[[ast.expr], ast.expr] = lambda argument: argument,
) -> ast.expr:
    """Rewrite each set of terms, innermost first, and the argument of each logarithm.

    A difference, an exponent and the other functions are left alone, since a constant there would
    change the rate's order.
    """

    def walk(node: ast.expr) -> ast.expr:
        joiner, terms = _terms_of(node)
        if joiner:
            return of_terms(joiner, list(map(walk, terms)))
        match node:
            case ast.BinOp(left=left, op=ast.Mult() | ast.Div() as op, right=right):
                return ast.BinOp(walk(left), op, walk(right))
            case ast.BinOp(left=left, op=ast.Pow(), right=right):
                return ast.BinOp(walk(left), ast.Pow(), right)
            case ast.Call(func=ast.Name(id="sqrt") as function, args=[argument]):
                return ast.Call(function, [walk(argument)], [])
            case ast.Call(func=ast.Name(id="log" | "log2") as function, args=[argument]):
                return ast.Call(function, [of_logarithm(argument)], [])
        return node

    return walk(node)


@dataclass(frozen=True)
class Terms:
    """A rate at some points, as a function of its constants.

    A choice of constants is a vector of their logarithms, so that 0 gives the rate as written.
    """

    tree: ast.expr
    variables: Mapping[str, Array]

    @classmethod
    def of(cls, rate: Rate, variables: Mapping[str, Array]) -> "Terms":
        return cls(rate.tree(variables), variables)

    @property
    def names(self) -> list[str]:
        """The variables that the rate uses."""
        used = {node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name)}
        return sorted(used & self.variables.keys())

    def _with_factors(self, factor: Callable[[str, int], ast.expr]) -> ast.expr:
        """Multiply each term by `factor(joiner, its position in its set)`, always in one order."""
        return _rewritten(
            self.tree,
            lambda joiner, terms: _joined(
                joiner, [_times(factor(joiner, index), term) for index, term in enumerate(terms)]
            ),
            lambda argument: _times(factor("log", 0), argument),
        )

    @cached_property
    def _named(self) -> tuple[ast.expr, list[tuple[str, int]]]:
        """The tree with a name for each constant, and each one's joiner and position."""
        places: list[tuple[str, int]] = []

        def factor(joiner: str, position: int) -> ast.expr:
            places.append((joiner, position))
            return ast.Name(f"#{len(places) - 1}")

        return self._with_factors(factor), places

    @cached_property
    def _is_offset(self) -> NDArray[np.bool_]:
        return np.array([joiner == "log" for joiner, _ in self._named[1]], dtype=bool)

    @property
    def as_written(self) -> Array:
        return np.zeros(len(self._is_offset))

    @property
    def has_several(self) -> bool:
        """Whether the rate has several terms."""
        return not self._is_offset.all()

    @np.errstate(all="ignore")
    def _logs_of(self, tree: ast.expr, constants: Array) -> Array:
        named = {f"#{k}": np.exp(each)[..., None] for k, each in enumerate(constants.T)}
        zeros = np.zeros((*constants.shape[:-1], len(next(iter(self.variables.values())))))
        return np.asarray(np.log(on_arrays(tree, {**self.variables, **named})) + zeros)

    def logs(self, constants: Array) -> Array:
        """Return the rate's logarithm at each point, for one choice or for a row of each."""
        return self._logs_of(self._named[0], constants)

    def in_the_limit(self) -> "Terms":
        """Return the one term that rules beyond the last point, whatever the constants are."""

        def steepest(joiner: str, terms: list[ast.expr]) -> ast.expr:
            sign = -1 if joiner == "min" else 1
            ends = (sign * self._logs_of(term, np.zeros(0))[-2:] for term in terms)
            # Of two terms that are equally steep, the one that rules now goes on ruling.
            order = [np.nan_to_num([round(b - a, 9), b], nan=-np.inf).tolist() for a, b in ends]
            return terms[order.index(max(order))]

        with np.errstate(invalid="ignore"):
            return Terms(_rewritten(self.tree, steepest), self.variables)

    def without_logarithms(self) -> "Terms | None":
        """Return a rate of one term with 1 in place of each logarithm, if it has any."""
        if self.has_several or not self._is_offset.any():
            return None
        logs_of_e = _rewritten(self.tree, _joined, lambda argument: ast.Constant(math.e))
        return Terms(logs_of_e, self.variables)

    def extremes(self) -> Iterator[Array]:
        """Yield the choices of constants that most favour one term of each set."""
        places = self._named[1]
        firsts = [k for k, (_, position) in enumerate(places) if position == 0]
        sets = map(range, firsts, [*firsts[1:], len(places)])
        for favoured in product(*sets):
            signs = [{"log": 0, "min": -1}.get(joiner, 1) for joiner, _ in places]
            sides = np.where(np.isin(range(len(places)), favoured), 0.5, -0.5)
            yield sides * signs * math.log(WIDEST_CONSTANTS)

    def _pooled(self, logs: Array) -> tuple["Terms", Array, Array]:
        """Average the points of a long curve that nearly coincide, and count those in each pool.

        Least squares on the pools, weighted by their counts, differ only to second order in a
        pool's width.
        """
        if len(logs) <= _MOST_UNPOOLED or not self.names:
            return self, logs, np.ones(len(logs))
        used = {name: self.variables[name] for name in self.names}
        with np.errstate(divide="ignore"):
            places = [np.round(np.log(np.abs(each)) / _POOL_WIDTH) for each in used.values()]
        pools = codes_of(*places, *map(np.sign, used.values()))
        counts = np.bincount(pools).astype(np.float64)
        means = {name: np.bincount(pools, each) / counts for name, each in used.items()}
        return Terms(self.tree, means), np.bincount(pools, logs) / counts, counts

    def fitted(self, logs: Array) -> Array:
        """Return the constants that bring the rate closest to these logarithms, up to a factor."""
        count = len(self._is_offset)
        if not count:
            return self.as_written
        nudges = _NUDGE * np.vstack([np.zeros(count), np.eye(count)])
        terms, logs, counts = self._pooled(logs)

        def misfits_of(choices: Array) -> Array:
            misfits = terms.logs(choices) - logs
            level = np.average(misfits, axis=1, weights=counts, keepdims=True)
            return np.asarray((misfits - level) * np.sqrt(counts) / _TYPICAL_MISFIT)

        def residuals(choices: Array) -> tuple[Array, Array]:
            nudged = (choices[:, None] + nudges).reshape(-1, count)
            misfits = misfits_of(nudged).reshape(len(choices), count + 1, -1)
            return misfits[:, 0], (misfits[:, 1:] - misfits[:, :1]).transpose(0, 2, 1) / _NUDGE

        # A term that the points do not ask for must be free to vanish.
        reach = 2 * math.log(WIDEST_CONSTANTS)
        low = np.where(self._is_offset, _LEAST_OFFSET, -reach)
        high = np.where(self._is_offset, LARGEST_OFFSET, reach)
        tried = np.random.default_rng(0).uniform(low, high, (_CHOICES_TRIED, count))
        tried[:, ~self._is_offset] /= 4
        with np.errstate(invalid="ignore"):
            misfits = np.linalg.norm(misfits_of(tried), axis=1)
            best = [row for row in np.argsort(misfits)[:_STARTS] if np.isfinite(misfits[row])]
            starts = np.vstack([self.as_written, tried[best]])
            found = minimised(residuals, Box(*np.broadcast_arrays(low, starts, high)))
        return np.asarray(found[np.argmin((residuals(found)[0] ** 2).sum(axis=1))])

    def within_reason(self, constants: Array) -> Array:
        """Bring the terms' constants to within WIDEST_CONSTANTS of each other.

        An offset at its least stands in for a higher power of its logarithm, and is dropped.
        """
        constants = np.where(self._is_offset & (constants <= _LEAST_OFFSET), 0.0, constants)
        if not self.has_several:
            return constants
        of_terms, reach = constants[~self._is_offset], math.log(WIDEST_CONSTANTS) / 2
        centred = np.clip(constants - (of_terms.max() + of_terms.min()) / 2, -reach, reach)
        return np.where(self._is_offset, constants, centred)

    def _shares(self, constants: Array) -> Array:
        """Return each term's share of the rate at each point, as an elasticity."""
        nudged = constants + _NUDGE * np.eye(len(constants))[~self._is_offset]
        return np.abs(self.logs(nudged) - self.logs(constants)) / _NUDGE

    def keeps_its_terms(self, constants: Array, at: slice = slice(None)) -> bool:
        """Tell whether each term that dominates `at` some points survives these constants.

        Constants that hide such a term, or a logarithm, describe another rate than the claimed one.
        """
        written, fitted = self._shares(self.as_written), self._shares(constants)
        # Under a root, the shares add up to less than 1.
        scale = min(1.0, float(written.sum(axis=0).max()))
        ruling = written[:, at].max(axis=1, initial=0) > _RULING_SHARE * scale
        seen = fitted.max(axis=1, initial=0) > _SEEN_SHARE * scale
        offsets = constants[self._is_offset]
        inside = (offsets > _LEAST_OFFSET) & (offsets < LARGEST_OFFSET)
        return bool(seen[ruling].all() and inside.all())

    def text(self, constants: Array | None = None, level: float = 0.0) -> str:
        """Write the rate, with these constants and times exp(`level`) if they are given."""
        if constants is None:
            return Notation(latex=False).write(self.tree)
        # The outermost terms come last, and take in the overall factor.
        outermost = len(_terms_of(self.tree)[1])
        shifted = constants + level * (np.arange(len(constants)) >= len(constants) - outermost)
        numbers = (ast.Constant(float(f"{value:.2g}")) for value in np.exp(shifted))
        tree = self._with_factors(lambda joiner, position: next(numbers))
        if not outermost:
            tree = _times(ast.Constant(float(f"{math.exp(level):.2g}")), tree)
        return Notation(latex=False).write(tree)
