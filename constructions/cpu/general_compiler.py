"""Compile the general kernel for one construction, and compare it with Python."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numba
import numpy as np

from ...errors import InputError
from ..core import samples
from ..core.definition import Point, Samples, Vector
from ..core.problem import Problem
from . import general, oracles
from .compile_errors import is_compile_error, not_compiled, quietly
from .compiler import Compiled
from .differing_line import cause_of_difference
from .freezing import Frozen
from .oracles import Oracle
from .shapes import Shapes, row_shapes

KEPT_KERNELS = 64
_BRIEF_STEPS = 2**11
NO_BALLS = general.Balls(np.zeros(1, dtype=np.int64), np.zeros(0))
_oracles: dict[str, Oracle] = {}


def record_of(p: Point, names: set[str]) -> Any:
    """Pack the point as a record, with only the parameters in use so that kernels are shared."""
    values = {"eta": p.eta, "steps": p.steps, "T": p.steps, "n": p.n, "tau": p.tau}
    values |= {name: value for name, value in p.params if name in names}  # type: ignore[misc]
    return _record(values)


def _record(values: Mapping[str, Any]) -> Any:
    arrays = {name: np.asarray(value) for name, value in values.items()}
    fields = [(k, "U40" if a.dtype.kind == "U" else a.dtype, a.shape) for k, a in arrays.items()]
    return np.array([tuple(values.values())], dtype=np.dtype(fields, align=True))[0]


@lru_cache(maxsize=4 * KEPT_KERNELS)
def _compiled(oracle: Oracle, template: Callable[..., Any], shapes: Shapes = None) -> Compiled:
    return oracle.compiled(template, shapes)


@dataclass(frozen=True)
class GeneralKernel:
    """The functions of `general` on one construction at one point. Each compiles when called."""

    oracle: Oracle
    point: Any  # what the oracle takes as p
    brief: bool = False  # whether a run has so few steps that Python's part of it takes longer

    def stepping(self, runs: general.Runs, data: Samples, singly: bool) -> Compiled:
        """Return `general.advance` or its like. `singly` promises plain steps on one sample."""
        fixed = self.oracle.is_worth_fixing(runs.iterates, data)
        shapes = row_shapes((runs.iterates, runs.totals, data)) if fixed else None
        any_steps = _compiled(self.oracle, general.advance, shapes)
        # Both give the same bits, and short runs would not repay a second compilation.
        if not (singly and self.oracle.gradient) or (self.brief and any_steps.is_loaded):
            return any_steps
        return _compiled(self.oracle, general.advance_singly, shapes)

    def mean_losses(self, points: Vector, data: Samples, spans: Any) -> Vector:
        means, compiled = np.zeros(len(points)), _compiled(self.oracle, general.mean_losses)
        compiled(samples.read_only(points), data, self.point, spans, means)
        return means

    def mean_loss(self, w: Vector, data: Samples) -> float:
        return float(self.mean_losses(w[None].copy(), data, np.array([[0, samples.size(data)]]))[0])

    def mean_gradient(self, w: Vector, data: Samples) -> Vector:
        count, grad = samples.size(data), np.zeros(len(w))
        arguments = data, self.point, count, grad
        _compiled(self.oracle, general.sum_gradients)(samples.read_only(w.copy()), *arguments)
        return grad / count

    def gradient_sums(self, points: Vector, data: Samples, weights: Vector) -> Vector:
        sums = np.zeros((len(points) + 1, points.shape[1]))
        arguments = samples.read_only(points), data, weights, self.point
        _compiled(self.oracle, general.gradient_sums)(*arguments, sums)
        return sums

    def gradient_by_steps(self, w: Vector, data: Samples, singly: bool) -> Vector:
        """Return the mean gradient from a step on each sample, which compiles nothing more."""
        count, none = samples.size(data), np.zeros(0)
        iterates, numbers = np.tile(w, (count, 1)), np.arange(count + 1)
        runs = general.Runs(iterates, np.zeros((count, 0)), iterates.copy(), numbers, none)
        batches = np.ones(1, dtype=np.int64), np.zeros((count, 1), dtype=np.uint32)
        step = general.Steps(np.ones(1), none, *batches, False, NO_BALLS, False)
        self.stepping(runs, data, singly)(runs, data, self.point, step)
        return np.asarray(np.mean(w - iterates, axis=0))


def general_kernel(problem: Problem, p: Point, data: Samples) -> GeneralKernel:
    """Return the kernel for a single problem or a direct sum, and for this type of samples."""
    if form := problem.shortcuts.whole_sparse_form:
        point = oracles.SparsePoint(p.n, form.constants(p))
        return GeneralKernel(oracles.of_sparse_form(form), point)
    if len(problem.parts) == 1:
        return GeneralCompiler(problem, p).kernel(data)
    oracle, link = oracles.OF_NO_PARTS, None
    for (part, at), own in reversed(list(zip(problem.parts_at(p), data, strict=True))):
        first = general_kernel(part, at, own)
        oracle = oracles.of_sum(first.oracle, oracle)
        link = oracles.Link(p.n, part.size(at).dimension, first.point, link)
    return GeneralKernel(oracle, link)


class GeneralCompiler:
    """Compiles the general kernel from a snapshot of the construction's current functions."""

    def __init__(self, problem: Problem, p: Point) -> None:
        derived = None if problem.construction.gradient else problem.derived(p)
        source: Any = derived or problem.construction
        self._functions = {"loss": source.loss, "gradient": source.gradient}
        self._problem, self._p, self._checked = problem, p, not problem.built_in
        self._frozen = Frozen(self._functions, self._checked)
        self._record = (
            _record({"n": p.n, **derived.constants})
            if derived
            else record_of(p, self._frozen.names)
        )

    def kernel(self, data: Samples) -> GeneralKernel:
        record, p = self._record, self._p
        name = oracles.kernel_name(self._frozen.fingerprint, record.dtype, numba.typeof(data))
        if name not in _oracles:
            if len(_oracles) == KEPT_KERNELS:
                del _oracles[next(iter(_oracles))]
            frozen = Frozen(self._functions, self._checked)
            frozen.rename(name)
            _oracles[name] = oracles.of_functions(name, frozen.cacheable, frozen.functions)
        return GeneralKernel(_oracles[name], record, p.steps <= _BRIEF_STEPS)

    def _values_in_python(self, what: str, p: Point, w: Vector, data: Samples) -> Vector:
        return np.array([getattr(self._problem, what)(w, z, p) for z in samples.rows(data)])

    def verify(self, w: Vector, data: Samples, singly: bool, which: Sequence[str]) -> None:
        """Compile a user's functions, and compare their values with those that Python gives."""
        problem, p, kernel = self._problem, self._p, self.kernel(data)
        by_steps = partial(kernel.gradient_by_steps, singly=singly)
        for what in which:
            compiled: Callable[..., Any] = by_steps if what == "gradient" else kernel.mean_loss
            in_python = partial(self._values_in_python, what, p, w, data)
            values = in_python()
            try:
                with quietly():
                    found = compiled(w, data)
            except Exception as error:
                raise self._not_compiled(what, w, data, error) from None
            scale = np.abs(values).max() + (np.abs(w).max() if what == "gradient" else 1e-3)
            expected = np.mean(values, axis=0)
            if np.isfinite(scale) and not np.allclose(found, expected, rtol=0, atol=1e-9 * scale):
                cause = cause_of_difference(self._functions[what], in_python)
                raise InputError(
                    f"{problem.name}: {what} gives other values compiled than in Python, at {p}. "
                    + cause
                )

    def _not_compiled(self, what: str, w: Vector, data: Samples, error: Exception) -> InputError:
        function = self._frozen.functions[what]
        cause: Exception | str = "it is not a plain function"
        if numba.extending.is_jitted(function):
            # Compiled alone, it gives an error that is not wrapped in the kernel's.
            arguments = samples.read_only(w), samples.row(data, 0), self._record
            try:
                with quietly():
                    function.compile(tuple(map(numba.typeof, arguments)))
                unsteady = "what it returns is not always of one type and shape"
                cause = unsteady if is_compile_error(error) else str(error) or error
            except Exception as alone:
                cause = alone
        return not_compiled(self._problem.name, what, self._functions[what], cause)
