"""A learning rule is an algorithm as the laboratory runs it: named, and with every call checked."""

import re
import types
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from ...constructions.core.construction import Construction
from ...constructions.core.definition import Point, Value, Vector
from ...constructions.core.parametrised import Parametrised
from ...constructions.core.validation import check_function, parameters_from
from ...constructions.user_code.contents import codes_in
from ...constructions.user_code.reach import Reach
from ...constructions.user_code.tracebacks import with_users_line
from ...errors import InputError, errors_prefixed
from .. import algorithms
from .algorithm import Algorithm
from .plug_ins import Folder, Identity

FOLDER = Folder(Algorithm, algorithms)
_ARGUMENTS = {
    "update": ("w", "state", "step", "h"),
    "state": ("w", "h"),
    "solve": ("training", "h"),
    "caption": ("construction", "h"),
}
# These share the column algorithm_params with the hyperparameters.
_SETTINGS = "name batch sampling schedule step_kind momentum momentum_kind radius iterate suffix"
_END = r"\s*([-+]?(?:inf|\d*\.?\d+(?:e[-+]?\d+)?))\s*"
_INTERVAL = re.compile(rf"\s*([\[(]){_END},{_END}([\])])\s*")


def _lies_in(value: float, interval: str) -> bool:
    opening, low, high, closing = _INTERVAL.findall(interval)[0]
    above = value >= float(low) if opening == "[" else value > float(low)
    return above and (value <= float(high) if closing == "]" else value < float(high))


@dataclass(frozen=True, eq=False)
class Rule(Parametrised):
    """A validated algorithm. Its `parameters` are the hyperparameters."""

    described: Algorithm
    version: str

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Pickle a built-in by its name, so that it keeps its identity on a worker."""
        return super().__reduce_ex__(protocol) if self.version else (_built_in, (self.name,))

    @property
    def is_gradient_step(self) -> bool:
        """Whether this is GD or SGD, which have kernels, closed forms and momentum of their own."""
        return self in (GD, SGD)

    @property
    def solves(self) -> bool:
        return self.described.solve is not None

    @property
    def stochastic(self) -> bool:
        """Whether each step draws a batch."""
        return not (self.solves or self.described.full_batch)

    @cached_property
    def noisy(self) -> bool:
        """Whether the algorithm, or a helper of it, can draw noise."""
        reached = Reach(self.described.update or self.described.solve).values.values()
        functions = (each for each in reached if isinstance(each, types.FunctionType))
        codes = (code for function in functions for code in codes_in(function.__code__))
        return any({"normal", "uniform"} & {*code.co_names} for code in codes)

    @property
    def zero_respecting(self) -> bool:
        return self.described.zero_respecting

    def hyperparameters_at(self, p: Point, given: Mapping[str, Value]) -> Point:
        """Return `h`: the point's η, T and n, with every hyperparameter."""
        h = self.with_parameters(Point(p.eta, p.steps, p.n), given)
        for name, interval in self.described.ranges.items():
            if not _lies_in(value := getattr(h, name), interval):
                raise InputError(f"{self.name}'s {name} must lie in {interval}, not at {value:g}.")
        return h

    def _call(self, what: str, h: Point, *args: Any) -> Any:
        try:
            return getattr(self.described, what)(*args, h)
        except InputError:  # from the construction, which has named itself
            raise
        except Exception as error:
            if isinstance(error, AttributeError) and error.obj is h:  # a point calls itself p
                names = ", ".join(["eta", "steps", "T", "n", "tau", *dict(h.params)])
                error.args = (f"h has no {error.name!r}. It has {names}",)
            raise with_users_line(error, f"{self.name}: {what} failed at {h}") from error

    def _is_like(self, found: object, w: Vector) -> bool:
        return isinstance(found, np.ndarray) and found.shape == w.shape and found.dtype.kind in "if"

    def first_state(self, w: Vector, h: Point) -> tuple[Any, ...]:
        state = self._call("state", h, w.copy()) if self.described.state else ()
        numeric = int | float | np.number | np.ndarray
        if not (isinstance(state, tuple) and all(isinstance(each, numeric) for each in state)):
            raise InputError(
                f"{self.name}: state must return a tuple of numbers and arrays, as in "
                "(np.zeros_like(w),) with its comma."
            )
        return tuple(np.array(each, dtype=np.float64)[()] for each in state)

    def update(self, w: Vector, state: tuple[Any, ...], step: Any, h: Point) -> tuple[Vector, Any]:
        found = self._call("update", h, w.copy(), state, step)
        if not (isinstance(found, tuple) and len(found) == 2 and self._is_like(found[0], w)):
            raise InputError(
                f"{self.name}: update must end with `return w, state`, where the new w is an array "
                f"of the old one's shape, {w.shape}."
            )
        moved, new = found
        if not isinstance(new, tuple) or [*map(np.shape, new)] != [*map(np.shape, state)]:
            raise InputError(
                f"{self.name}: update must return a state like the one that it got, a tuple of "
                f"the shapes {[*map(np.shape, state)]}. Give the first one with state=."
            )
        return np.array(moved, dtype=np.float64), new

    def solve(self, training: Any, h: Point) -> tuple[Vector, bool]:
        """Return the solver's output, and whether it converged."""
        found = self._call("solve", h, training)
        w, converged = found if isinstance(found, tuple) and len(found) == 2 else (found, True)
        if not (self._is_like(w, training.start) and isinstance(converged, bool | np.bool_)):
            raise InputError(
                f"{self.name}: solve must return an array of the start's shape, "
                f"{training.start.shape}, or a pair of that and True or False."
            )
        return w, bool(converged)

    def caption(self, construction: Construction, h: Point) -> str:
        return str(self._call("caption", h, construction)) if self.described.caption else ""


def hyperparameters_of(rules: Iterable[Rule]) -> list[str]:
    """Name the numeric hyperparameters of all these algorithms, which formulas may use."""
    return list(dict.fromkeys(name for rule in rules for name in rule.numeric_parameters))


def _check_description(algorithm: Algorithm) -> None:
    if (algorithm.update is None) == (algorithm.solve is None):
        raise InputError("give either update= or solve=, and not both.")
    if algorithm.solve and algorithm.state:
        raise InputError("only an update has a state. Leave out state=.")
    for name, arguments in _ARGUMENTS.items():
        if (function := getattr(algorithm, name)) is not None:
            check_function(name, function, arguments)
    for name in ("full_batch", "zero_respecting"):
        if not isinstance(getattr(algorithm, name), bool):
            raise InputError(f"{name} must be True or False.")
    for name, example in (("hyperparameters", '{"beta": 0.9}'), ("ranges", '{"beta": "[0, 1)"}')):
        if not isinstance(getattr(algorithm, name), Mapping):
            raise InputError(f"{name} must be a dict, such as {example}.")


def _checked(algorithm: Algorithm, identity: Identity) -> Rule:
    with errors_prefixed(identity.name):
        _check_description(algorithm)
        parameters = parameters_from(algorithm.hyperparameters, _SETTINGS.split())
        rule = Rule(identity.name, parameters, algorithm, identity.version)
        for name, interval in algorithm.ranges.items():
            if name not in rule.numeric_parameters or not _INTERVAL.fullmatch(str(interval)):
                raise InputError(
                    f'ranges gives a numeric hyperparameter an interval such as "[0, 1)" or '
                    f'"(0, inf)", and cannot have {name!r}: {interval!r}.'
                )
    return rule


@cache
def _built_in(name: str) -> Rule:
    return _checked(*FOLDER.built_in(name))


def find_rule(given: object) -> Rule:
    """Find an algorithm from a built-in's name, a file or an object."""
    if FOLDER.is_users(given):
        return _checked(*FOLDER.users(given))
    return _built_in(FOLDER.built_in(str(given))[1].name)


GD, SGD = find_rule("gd"), find_rule("sgd")
GRADIENT_METHODS = (GD.name, SGD.name)
