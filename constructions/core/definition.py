"""The terms in which a construction is stated: points, parameters and costs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError, match_name

Value: TypeAlias = int | float | str
Vector: TypeAlias = NDArray[np.float64]
Samples: TypeAlias = Any  # an array with one sample a row, or a tuple of such arrays
Real: TypeAlias = Any  # a float, or a SIMD vector of them inside a kernel
Trials: TypeAlias = NDArray[np.int64]  # the indices of the trials
# A run calls this every few milliseconds with the fraction that is done. It raises to cancel.
Pause: TypeAlias = Callable[[float], None]

# A tuned kernel stores each coordinate (NOW) beside the sum of its iterates w_1 … w_T (TOTAL). The
# sum starts at T·w_1, and each update is added once for every later iterate, so a step touches only
# the coordinates that it changes.
NOW, TOTAL = 0, 1

# A decaying coordinate settles here rather than at 0. On the way to 0 it would pass through the
# denormal numbers, or stick among them, where processors are many times slower. Its square is 0.
DENORMAL_FLOOR = 1e-200


@dataclass(frozen=True)
class Point:
    """A grid point: step size, number of steps, sample size, and parameters read as `p.name`."""

    eta: float
    steps: int
    n: int
    params: tuple[tuple[str, Value], ...] = ()

    @property
    def tau(self) -> float:
        """The horizon ηT."""
        return self.eta * self.steps

    @property
    def T(self) -> int:
        """Another name for `steps`."""
        return self.steps

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # copy and pickle ask for these before there are any parameters
            raise AttributeError(name)
        for key, value in self.params:
            if key == name:
                self.__dict__[name] = value  # users' functions read it in every trial
                return value
        names = ", ".join(["eta", "steps", "T", "n", "tau", *(key for key, _ in self.params)])
        raise AttributeError(f"p has no {name!r}. It has {names}")

    def __str__(self) -> str:
        shown = ((k, float(f"{v:.12g}") if isinstance(v, float) else v) for k, v in self.params)
        params = "".join(f", {name} = {value}" for name, value in shown)
        return f"η = {self.eta:g}, T = {self.steps}, n = {self.n}{params}"


@dataclass(frozen=True, kw_only=True)
class Parameter:
    """A parameter of a construction: a number, one of `choices`, or free text parsed by `read`.

    Its functions receive a point that holds only the parameters declared before it.
    """

    name: str
    summary: str = ""
    symbol: str = ""  # its letter in the formulas, accepted for its name
    default: Callable[[Point], Value]
    default_text: str
    choices: tuple[str, ...] = ()
    whole: bool = False
    # When a user's default is a function, only its value at a point shows whether it is an integer.
    typed_by_default: bool = False
    limits: tuple[float, float] = (1e-100, 1e100)
    applies: Callable[[Point], bool] = lambda p: True
    read: Callable[[str], str] | None = None  # validates free text and normalises it
    derived: bool = False  # computed from the others for formulas and tables; users cannot set it
    keyed: bool = True  # whether it enters the RNG key; a file name must not
    coupled: str = ""  # its default in coupled runs, where the usual one has no real samples
    names_instance: bool = False  # whether a title always shows the choice, as in "spread start"
    changes_problem: bool = True  # if not, `check` need not try each choice

    @property
    def is_text(self) -> bool:
        return bool(self.choices or self.read)

    def typed(self, whole: bool) -> "Parameter":
        """Return this user-defined parameter as an integer if `whole`, and otherwise as a float."""
        limits = (-1e15, 1e15) if whole else (-1e100, 1e100)
        return replace(self, whole=whole, limits=limits, typed_by_default=False)

    def default_if_any(self, p: Point) -> Value | None:
        """Return the default at p, or None: it may be undefined where the user set a value."""
        try:
            return self.default(p)
        except InputError:
            return None

    def default_at(self, p: Point) -> Value:
        value = self.default(p)
        if not self.typed_by_default:
            return value
        try:
            return self.typed(isinstance(value, int)).checked(value)
        except (InputError, OverflowError):
            raise InputError(
                f"the default of {self.name} is too large, or is no number, at {p}. Choose "
                f"another point, or give a value with --set {self.name}=VALUE."
            ) from None

    def set_at(self, p: Point, value: Value) -> Value:
        """Check a value that was given, and convert it to the parameter's type."""
        if not self.typed_by_default or isinstance(value, str):
            return self.checked(value)
        whole = value % 1 == 0 and not isinstance(self.default_if_any(p), float)
        return self.typed(whole).checked(value)

    def checked(self, value: Value) -> Value:
        """Validate a value against this parameter's range or choices, and convert its type."""
        if self.derived:
            raise InputError(f"{self.name} follows from the other parameters. Leave it out.")
        if self.read:
            return self.read(value if isinstance(value, str) else str(value))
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
        if self.read or self.derived:
            return "text" if self.read else "not to be set"
        if self.limits[0] < 0:  # a user's parameter, whose type comes from its default alone
            return "a whole number, as its default is an int" if self.whole else "a number"
        kind = (
            "a whole number"
            if self.whole
            else "a positive number"
            if self.limits[0]
            else "a number"
        )
        return f"{kind} from {self.limits[0]:.15g} to {self.limits[1]:.15g}"


class ScheduleBounds(NamedTuple):
    """What holds for a schedule's multipliers of η at every step. The defaults are for none."""

    least_positive: float = 1.0
    largest: float = 1.0
    ever_rises: bool = False


class Cost(NamedTuple):
    """The cost of one trial: its scalar updates and draws, and its working memory in bytes."""

    updates: float
    memory: float
