"""What a construction is: a family of learning problems, one at each point."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, match_name, normalise_name
from .streams import Stream, key_of

Value: TypeAlias = int | float | str
Vector: TypeAlias = NDArray[np.float64]
Samples: TypeAlias = NDArray[Any]  # one sample a row
Real: TypeAlias = Any  # a float, or a SIMD vector of them inside a kernel
Trials: TypeAlias = NDArray[np.int64]  # their numbers
# A run calls this every few milliseconds with the share of it that is done. It raises to cancel.
Pause: TypeAlias = Callable[[float], None]

# A kernel keeps each coordinate beside the sum of its iterates w_1 … w_T. The sum begins at T·w_1,
# and a move adds itself once for each iterate still to come, so a step touches nothing else.
NOW, TOTAL = 0, 1

# A decaying coordinate settles here rather than at 0. On the way to 0 it would pass through the
# denormal numbers, or stick among them, where processors are many times slower. Its square is 0.
REST = 1e-200


@dataclass(frozen=True)
class Point:
    """A step size, a number of steps, a sample size, and the parameters, as `p.name`."""

    eta: float
    steps: int
    n: int
    params: tuple[tuple[str, Value], ...] = ()

    @property
    def tau(self) -> float:
        """The horizon ηT."""
        return self.eta * self.steps

    def __getattr__(self, name: str) -> Any:
        for key, value in self.params:
            if key == name:
                return value
        raise AttributeError(name)


@dataclass(frozen=True, kw_only=True)
class Parameter:
    """A positive number, or one of `choices`. Its functions see the parameters before it."""

    name: str
    summary: str
    symbol: str = ""  # its letter in the formulas, accepted for its name
    default: Callable[[Point], Value]
    default_text: str
    choices: tuple[str, ...] = ()
    whole: bool = False
    limits: tuple[float, float] = (1e-100, 1e100)
    applies: Callable[[Point], bool] = lambda p: True

    def checked(self, value: Value) -> Value:
        if isinstance(value, str):
            return match_name(value, self.choices, f"{self.name} value")
        low, high = self.limits
        if not low <= value <= high or (self.whole and value != int(value)):
            raise InputError(f"{self.name} must be {self.range_text}, not {value:.15g}.")
        return int(value) if self.whole else float(value)

    @property
    def range_text(self) -> str:
        if self.choices:
            return " or ".join(self.choices)
        kind = "a whole number" if self.whole else "a positive number"
        return f"{kind} from {self.limits[0]:.15g} to {self.limits[1]:.15g}"


class Cost(NamedTuple):
    """What one trial takes: its scalar updates and draws, and its working memory in bytes."""

    updates: float
    memory: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Construction:
    """The definition of a hard instance. The reference back end runs on this alone."""

    name: str
    alias: str
    summary: str
    formulas: Mapping[str, str]  # what `scolab list NAME` prints
    parameters: tuple[Parameter, ...] = ()

    loss: Callable[[Vector, Any, Point], float]
    gradient: Callable[[Vector, Any, Point], Vector]
    sample: Callable[[Stream, int, Point], Samples]
    start: Callable[[Samples, Point], Vector]
    risk: Callable[[Vector, Point], float]
    dimension: Callable[[Point], int]
    minimiser: Callable[[Point], Vector] | None = None  # the origin unless given

    smoothness: Callable[[Point], float]
    start_distance: float  # a bound on ‖w_1 − w*‖
    realizable: bool
    deterministic: bool = False
    provenance: Callable[[Point], str]

    exact: Callable[[Point, str, str], float | None] = lambda p, algorithm, iterate: None
    # Replaces n independent samples where a smaller object has the same effect.
    training_set: Callable[[Stream, Point], Samples] | None = None
    # A sentence for the reader on how these points were run, if any is needed.
    method: Callable[[Sequence[Point]], str] = lambda points: ""
    # Whether the paper's conditions on the instance itself hold.
    conditions_hold: Callable[[Point], bool] = lambda p: True
    # Raises InputError for parameters that are each in range but cannot go together.
    validate: Callable[[Point], None] = lambda p: None
    # The excess risk below which a result is rounding error.
    roundoff: Callable[[Point], float] = lambda p: 0.0
    tuned_cost: Callable[[Point, str], Cost]

    def parameter(self, typed: str) -> Parameter:
        by_name = {parameter.name: parameter for parameter in self.parameters}
        by_symbol = {each.symbol: each for each in self.parameters if each.symbol}
        return (
            by_symbol.get(normalise_name(typed))
            or by_name[match_name(typed, by_name, f"{self.name} parameter")]
        )

    def point(self, eta: float, steps: int, n: int, /, **given: Value) -> Point:
        """The point with these settings, checked, and with every default filled in."""
        p = Point(float(eta), int(steps), int(n))
        values = {self.parameter(name).name: value for name, value in given.items()}
        for parameter in self.parameters:
            name = parameter.name
            value = parameter.checked(values[name]) if name in values else parameter.default(p)
            if parameter.applies(p):
                p = replace(p, params=(*p.params, (name, value)))
        self.validate(p)
        return p

    def stream_key(self, p: Point, seed: int) -> np.uint64:
        """Parameters at their defaults are left out, so that adding one changes no stream."""
        changed = {
            name: value for name, value in p.params if value != self.parameter(name).default(p)
        }
        return key_of(
            {
                "construction": self.name,
                "seed": seed,
                "eta": p.eta,
                "steps": p.steps,
                "n": p.n,
                "params": changed,
            }
        )

    def draw_training_set(self, stream: Stream, p: Point) -> Samples:
        return self.training_set(stream, p) if self.training_set else self.sample(stream, p.n, p)

    def excess_risk(self, w: Vector, p: Point) -> float:
        best = self.minimiser(p) if self.minimiser else np.zeros_like(w)
        return self.risk(w, p) - self.risk(best, p)
