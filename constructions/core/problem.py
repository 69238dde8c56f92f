"""A construction as the laboratory runs it: a tuple of parts, with every call checked."""

import math
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np

from ...errors import InputError
from ..derivative.faithfulness import SAMPLES_TRIED, refuse_difference, refuse_handlers
from ..derivative.graph import NotDifferentiable
from ..derivative.tracing import Derived, derived
from ..user_code.tracebacks import first_line, users_line, with_users_line
from . import samples
from .built_in import About, Shortcuts, Size
from .construction import Construction
from .definition import Point, Samples, Value, Vector
from .family import STANDARD, Family
from .parametrised import Parametrised
from .streams import Stream, key_of

LARGEST_DIMENSION = 2**26  # of a user's construction
_DIFFERENCE_STEP = (
    1e-5  # relative to max(1, |w|); it balances a central difference's round-off and its bias
)


@dataclass(frozen=True, eq=False)
class Problem(Parametrised):
    """A validated construction. Its methods call the construction's and check the results."""

    family: ClassVar[Family] = STANDARD
    construction: Construction
    about: About = field(default_factory=About)
    shortcuts: Shortcuts = field(default_factory=Shortcuts)
    source: str = ""  # a digest of the user's file
    _sizes: dict[Point, Size] = field(default_factory=dict, init=False, repr=False)

    @property
    def parts(self) -> tuple["Problem", ...]:
        """The problems that occupy disjoint coordinates. A single problem is its own only part."""
        return (self,)

    @property
    def part_names(self) -> list[str]:
        return [self.name]

    def parts_at(self, p: Point) -> list[tuple["Problem", Point]]:
        """Pair each part with the point as it sees it, under its own parameter names."""
        return [(self, p)]

    def spans(self, p: Point) -> list[slice]:
        """Return the coordinates of each part."""
        return [slice(0, None)]

    @property
    def built_in(self) -> bool:
        return all(part.about.alias for part in self.parts)

    @property
    def is_smooth_and_convex(self) -> bool:
        stated = (part.construction for part in self.parts)
        return all(each.convex and each.smoothness is not None for each in stated)

    @property
    def deterministic(self) -> bool:
        """Whether the loss has no samples."""
        return not (self.construction.sample or self.construction.components)

    @property
    def is_finite_sum(self) -> bool:
        """Whether every trial has the same training set, which is also the population."""
        return all(part.construction.components for part in self.parts)

    @property
    def draws_training_set(self) -> bool:
        return any(part.construction.sample for part in self.parts)

    @property
    def starts_at_random(self) -> bool:
        return any(part.construction.random_start for part in self.parts)

    @property
    def estimated(self) -> bool:
        """Whether the population risk must be estimated on fresh samples."""
        return self.draws_training_set and not self.construction.risk

    def spare_samples(self, p: Point) -> float:
        """Return how many samples exist beyond the training set, for estimating the risk."""
        return math.inf

    def least_risk_is_known(self, p: Point) -> bool:
        """Return whether the excess risk is measured from the true minimum."""
        return True

    def gradient_work(self, p: Point) -> float | None:
        """Return about how many nanoseconds a gradient takes, or None if its size shows that."""
        return None

    def provenance(self, p: Point) -> str:
        """Return where the instance at p comes from, such as "paper", "own" or "user"."""
        found = {part.about.provenance(at) for part, at in self.parts_at(p)}
        return "user" if "user" in found else "own" if len(found) > 1 else found.pop()

    def point(self, eta: float, steps: int, n: int, /, **given: Value) -> Point:
        """Return the validated point with these settings and every default filled in."""
        p = self.with_parameters(Point(float(eta), int(steps), int(n)), given)
        for part, at in self.parts_at(p):
            part.about.validate(at)
        return p

    def stream_key(self, p: Point | None, seed: int) -> np.uint64:
        """Return the RNG key from which all random draws derive, at one point or else at them all.

        It omits parameters at their defaults, so that adding a parameter changes no draw. It also
        omits a user's name for a construction, so that renaming its file changes none.
        """
        name = "+".join(part.name if part.built_in else "" for part in self.parts)
        if p is None:
            return key_of({"construction": name, "seed": seed})
        changed = {
            key: value
            for key, value in p.params
            if self.parameter(key).keyed and value != self.parameter(key).default_if_any(p)
        }
        where = {"eta": p.eta, "steps": p.steps, "n": p.n, "params": changed}
        return key_of({"construction": name, "seed": seed, **where})

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Pickle a built-in by its name alone, since every worker already has it."""
        if self.about.alias:
            return resolve_name, (f"scolab.constructions.{self.name}:PROBLEM",)
        return super().__reduce_ex__(protocol)

    def _call(self, what: str, p: Point, *args: Any) -> Any:
        try:
            return getattr(self.construction, what)(*args)
        except Exception as error:
            raise with_users_line(error, f"{self.name}: {what} failed at {p}") from error

    def _bad_result(self, what: str, p: Point, wanted: str, got: Any) -> InputError:
        found = "None: is its `return` missing?" if got is None else f"a {type(got).__name__}."
        if isinstance(got, np.ndarray | np.generic | float | int):
            array = np.asarray(got)
            found = f"shape {array.shape}." if array.ndim else "a single number."
            if array.dtype.kind not in "biuf":
                found = f"values of type {array.dtype}."
        return InputError(f"{self.name}: {what} must return {wanted}, but at {p} it gave {found}")

    def _numbers(self, what: str, p: Point, value: Any, wanted: str) -> Vector:
        try:
            array = np.asarray(value)
        except ValueError:  # ragged
            array = np.asarray(None)
        if array.dtype.kind not in "biuf":
            raise self._bad_result(what, p, wanted, value)
        return array

    def _number(self, what: str, p: Point, value: Any) -> float:
        if isinstance(value, float):
            return float(value)
        array = self._numbers(what, p, value, "one number")
        if array.size != 1:
            raise self._bad_result(what, p, "one number", array)
        return float(array.item())

    def _vector(self, what: str, p: Point, *args: Any) -> Vector:
        wanted = "a vector of finite numbers"
        array = self._numbers(what, p, self._call(what, p, *args), wanted)
        if array.ndim > 1 or array.size == 0:
            raise self._bad_result(what, p, wanted, array)
        if array.size > LARGEST_DIMENSION and not self.built_in:
            raise InputError(
                f"{self.name}: at {p} {what} has {array.size} coordinates, and the limit is "
                f"{LARGEST_DIMENSION}. Lower the dimension."
            )
        if not np.isfinite(array).all():
            raise InputError(f"{self.name}: {what} must return {wanted}, but at {p} it does not.")
        return np.array(array, dtype=np.float64, ndmin=1)

    def loss(self, w: Vector, z: Any, p: Point) -> float:
        return self._number("loss", p, self._call("loss", p, samples.read_only(w), z, p))

    def gradient(self, w: Vector, z: Any, p: Point) -> Vector:
        if self.construction.gradient is None:
            return self._derived_gradient(w, z, p)
        wanted = f"an array of w's shape, {w.shape}"
        value = self._call("gradient", p, samples.read_only(w), z, p)
        grad = self._numbers("gradient", p, value, wanted)
        if grad.shape != w.shape:
            raise self._bad_result("gradient", p, wanted, grad)
        return grad.astype(np.float64)

    def derived(self, p: Point) -> Derived:
        """Return the loss and its gradient at p, as tracing the loss gives them."""
        return _derived_at(self, p)

    def _derived_gradient(self, w: Vector, z: Any, p: Point) -> Vector:
        try:
            return np.asarray(self.derived(p).gradient_at(w, z), dtype=np.float64)
        except (IndexError, ValueError):
            self.loss(w, z, p)  # which fails on the same sample, and shows the user's line
            raise

    def sample(self, stream: Stream, count: int, p: Point) -> Samples:
        if self.is_finite_sum:
            chosen = samples.row(_components_at(self, p), stream.integers(p.n, size=count))
            return samples.each(samples.read_only, chosen)
        if self.deterministic:
            return samples.read_only(np.zeros(count))
        wanted = f"`count` samples, one a row ({count} were asked for)"
        return self._samples("sample", p, self._call("sample", p, stream, count, p), count, wanted)

    def components(self, p: Point) -> Samples:
        wanted = f"n = {p.n} samples, one a row (for a table of fixed length, give that as --n)"
        return self._samples("components", p, self._call("components", p, p), p.n, wanted)

    def _samples(self, what: str, p: Point, given: Any, count: int, wanted: str) -> Samples:
        def checked(column: Any) -> Vector:
            array = self._numbers(what, p, column, wanted)
            if array.shape[:1] != (count,):
                raise self._bad_result(what, p, wanted, array)
            if array.dtype.kind == "f" and not np.isfinite(array).all():
                raise InputError(f"{self.name}: at {p} {what} gave a number that is not finite.")
            # Narrow numbers would wrap or round in NumPy, where compiled code widens them.
            return samples.read_only(samples.widened(array))

        return tuple(map(checked, given)) if isinstance(given, tuple) else checked(given)

    def neighbours(self, p: Point) -> samples.Neighbours:
        """Return the construction's own pair of training sets, in the form of its samples."""
        given, wanted = self._call("neighbours", p, p), f"two training sets of n = {p.n} samples"
        if not (isinstance(given, tuple | list) and len(given) == 2):
            raise self._bad_result(
                "neighbours", p, f"{wanted}, as in `return first, second`", given
            )
        drawn = self.sample(Stream(np.uint64(0)), 1, p)
        first, second = (
            samples.like(drawn, self._samples("neighbours", p, each, p.n, wanted)) for each in given
        )
        if first is None or second is None:
            raise InputError(
                f"{self.name}: at {p} the samples of neighbours differ in shape or type from "
                "those that sample draws. Give each set in the form that sample returns."
            )
        differing = samples.differing(first, second)
        if len(differing) != 1:
            raise InputError(
                f"{self.name}: the two sets of neighbours must differ in exactly one sample, but "
                f"at {p} they differ in {len(differing)}."
            )
        return samples.Neighbours(first, second, int(differing[0]))

    def draw_training_set(self, stream: Stream, p: Point) -> Samples:
        if self.shortcuts.training_set:
            return self.shortcuts.training_set(stream, p)
        return _components_at(self, p) if self.is_finite_sum else self.sample(stream, p.n, p)

    def start(self, data: Samples, p: Point, stream: Stream | None = None) -> Vector:
        """Return the first iterate. With no stream, a random one is always the same example."""
        if not self.construction.random_start:
            return self._vector("start", p, data, p)
        return self._vector("random_start", p, stream or Stream(np.uint64(0)), data, p)

    def minimiser(self, p: Point) -> Vector | None:
        return self._vector("minimiser", p, p) if self.construction.minimiser else None

    def minimiser_norm(self, p: Point) -> float | None:
        """Return ‖w*‖, without forming a vector that may be too large to hold."""
        if form := self.shortcuts.sparse_form:
            return math.hypot(*form.minimiser)
        best = self.minimiser(p)
        return None if best is None else float(np.linalg.norm(best))

    def empirical_minimiser(self, data: Samples, p: Point) -> Vector | None:
        given = self.construction.empirical_minimiser
        return self._vector("empirical_minimiser", p, data, p) if given else None

    def ridge_minimiser(self, data: Samples, ridge: float, p: Point) -> Vector | None:
        if ridge == 0:
            return self.empirical_minimiser(data, p)
        given = self.construction.ridge_minimiser
        return self._vector("ridge_minimiser", p, data, ridge, p) if given else None

    def _population(self, p: Point) -> list[Any]:
        """Return the equally likely samples of a problem that draws no training set."""
        assert not self.draws_training_set
        return samples.rows(_components_at(self, p)) if self.is_finite_sum else [np.float64(0)]

    def risk(self, w: Vector, p: Point) -> float:
        if self.construction.risk is None:
            return float(np.mean([self.loss(w, z, p) for z in self._population(p)]))
        return self._number("risk", p, self._call("risk", p, samples.read_only(w), p))

    def risk_gradient(self, w: Vector, p: Point) -> Vector:
        """Return the gradient of a population risk that has a closed form."""
        if self.shortcuts.risk_gradient:
            return self.shortcuts.risk_gradient(w, p)
        if not self.draws_training_set:
            population = self._population(p)
            return np.asarray(sum(self.gradient(w, z, p) for z in population) / len(population))
        step, grad = _DIFFERENCE_STEP * max(np.abs(w).max(), 1.0), np.zeros_like(w)
        for index, unit in enumerate(np.eye(1, len(w), k)[0] for k in range(len(w))):
            grad[index] = self.risk(w + step * unit, p) - self.risk(w - step * unit, p)
        return np.asarray(grad / (2 * step))

    def stated(self, what: str, p: Point) -> float | None:
        """Evaluate a declared property at p, whether it is a constant or a function of p."""
        value = getattr(self.construction, what)
        if callable(value):
            value = self._call(what, p, p)
        return None if value is None else self._number(what, p, value)

    def least_risk(self, p: Point) -> float | None:
        """Return the minimum population risk, or None if it must be estimated from samples."""
        best = None if self.estimated else self.minimiser(p)
        return self.stated("minimum_risk", p) if best is None else self.risk(best, p)

    def exact(self, p: Point, algorithm: str, iterate: str) -> float | None:
        value = self.construction.exact and self._call("exact", p, p, algorithm, iterate)
        return None if value is None else self._number("exact", p, value)

    def roundoff(self, p: Point) -> float:
        """Return the excess risk below which a result is only rounding error."""
        if self.built_in:
            return self.about.roundoff(p)
        # The excess is a difference of two risks, at iterates that resolve w* to its last digit.
        best = self.minimiser(p)
        square = 0.0 if best is None else float(best @ best)
        return 1e-14 * abs(self.least_risk(p) or 0) + 1e-28 * square

    def sample_size(self, p: Point) -> int:
        """Return how many numbers one sample holds."""
        if self.shortcuts.size:
            return self.shortcuts.size(p).sample
        if p in self._sizes:
            return self._sizes[p].sample
        drawn = self.sample(Stream(np.uint64(0)), 3, p)
        return sum(math.prod(column.shape[1:]) for column in samples.columns(drawn))

    def size(self, p: Point) -> Size:
        """Return the dimension and a sample's length, which may take drawing a training set."""
        if self.shortcuts.size:
            return self.shortcuts.size(p)
        if p not in self._sizes:
            start = self.start(self.draw_training_set(Stream(np.uint64(0)), p), p)
            self._sizes[p] = Size(len(start), self.sample_size(p))
        return self._sizes[p]


@lru_cache(maxsize=8)
def _components_at(problem: Problem, p: Point) -> Samples:
    return problem.components(p)


@lru_cache(maxsize=256)
def _derived_at(problem: Problem, p: Point) -> Derived:
    data = problem.draw_training_set(Stream(np.uint64(0)), p)
    w, each = problem.start(data, p), samples.rows(samples.row(data, slice(SAMPLES_TRIED)))
    loss = problem.construction.loss
    problem.loss(w, each[0], p)  # a fault of its own is not one of differentiation
    try:
        refuse_handlers(loss)
        found = derived(loss, w, each[0], p)
        refuse_difference(partial(problem.loss, p=p), found.loss_at, w, each)
    except Exception as error:
        why, line = f"{type(error).__name__}: {error}", users_line(error)
        if isinstance(error, NotDifferentiable):
            why, line = str(error), error.quoted_line or line
        raise InputError(
            f"{problem.name}: the loss cannot be differentiated: {why.rstrip('.')}. Or give "
            f"gradient=.{line or first_line(loss)}"
        ) from None
    return found
