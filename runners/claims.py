"""The checked forms of a claim, its cases and its sweeps, which plans and reports read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ..analysis.bounds import Bound, Toward
from ..analysis.wording import listed
from ..constructions.core.definition import Point
from ..errors import normalise_name
from .core.rule import GRADIENT_METHODS
from .core.variant import Variant

# τ = ηT is a rounded product, so a point meant to lie on a boundary may miss it by a digit.
_SLACK = 1e-12


@dataclass(frozen=True)
class Regime:
    name: str
    condition: str
    default_horizon: str
    sign: int  # the sign of ηT − n

    def holds(self, p: Point) -> bool:
        """Test the condition to within half a step, as ηT = n may need a fractional T."""
        return self.sign * (p.tau - p.n) >= -p.eta / 2 - _SLACK * p.n


SMALL = Regime("small_horizon", "ηT ≤ n", "n/4", -1)
LARGE = Regime("large_horizon", "ηT ≥ n", "4*n", +1)
REGIMES = {regime.name: regime for regime in (SMALL, LARGE)}


Options: TypeAlias = Mapping[str, Any]  # those of `scolab.sweep`, as they were given
HOLDS = "tight or loose or holds"  # what is expected of a bound that may or may not be attained
BY_NAME = ("params", "hyper", "best", "worst")  # the options that map names to values


def merged(*layers: Options) -> dict[str, Any]:
    """Lay each set of options over the earlier ones. Those in BY_NAME merge name by name."""
    found: dict[str, Any] = {}
    for layer in layers:
        if layer.keys() & {"steps", "horizon"}:
            found = {key: found[key] for key in found if key not in ("steps", "horizon")}
        for key, value in layer.items():
            by_name = key in BY_NAME and key in found
            found[key] = {**found[key], **value} if by_name else value
    return found


@dataclass(frozen=True, kw_only=True, eq=False)
class CheckedSweep:
    """A grid on which a claim is tested."""

    name: str
    regime: Regime | None
    options: Options
    full: Options  # the changes that --full makes
    crossover: bool  # whether the rate is to describe the whole curve, and not its limit
    # These describe it to `scolab sweep` and `scolab list`, if its claim is declared.
    grid: Mapping[str, str]  # the settings and parameters, as they would be typed
    axis: str
    toward: Toward


@dataclass(frozen=True, kw_only=True, eq=False)
class Case:
    """A case is one instance on which a claim's sweeps run."""

    options: Options = field(default_factory=dict)  # the claim's, with the case's own over them
    settings: Mapping[str, str] = field(default_factory=dict)  # its parameters, as typed
    # The expected verdicts, by sweep and algorithm. An empty name stands for any.
    verdicts: Mapping[tuple[str, str], str] = field(default_factory=dict)
    usual: str = "tight"  # what is expected of the other sweeps, unless they are crossovers
    # These have every regime, and are shown only where the verdicts are the expected ones.
    headlines: Mapping[Regime | None, str] = field(default_factory=dict)
    explanations: Mapping[Regime | None, str] = field(default_factory=dict)

    def expected(self, sweep: CheckedSweep, *algorithm: str) -> str:
        """Return the expected verdict for an algorithm, named from the most specific way on."""
        # A verdict for every sweep is about limits, and so is not for a crossover.
        sweeps = [sweep.name] if sweep.crossover else [sweep.name, ""]
        keys = ((name, normalise_name(each)) for name in sweeps for each in (*algorithm, ""))
        usual = "bounded" if sweep.crossover else self.usual
        return next((self.verdicts[key] for key in keys if key in self.verdicts), usual)


@dataclass(frozen=True, kw_only=True, eq=False)
class CheckedClaim:
    """A bound, with the algorithms that it covers and the sweeps that test it."""

    construction: Any = ""  # as given; empty for the claim of a construction or of --rate
    bound: Bound
    on: str = ""  # the problems that it is about, in words
    # None means any. For `algorithms`, that includes all their variants.
    algorithms: tuple[str, ...] | None = GRADIENT_METHODS
    iterates: tuple[str, ...] | None = ("average",)
    needs: Callable[[Point], bool] = lambda p: True  # conditions beyond regime and step size
    sweeps: tuple[CheckedSweep, ...] = ()
    cases: tuple[Case, ...] = ()
    remark: str = ""
    # Whether it is plain enough for its sweeps to be its construction's default ones.
    declared: bool = False

    @property
    def regimes(self) -> list[Regime]:
        """The regimes to which the claim is confined, if it is."""
        found = dict.fromkeys(sweep.regime for sweep in self.sweeps)
        return [] if None in found else list(filter(None, found))

    def covers(self, p: Point) -> bool:
        return not self.regimes or any(regime.holds(p) for regime in self.regimes)

    def is_stated_for(self, algorithm: Variant) -> bool:
        plain = algorithm.params.keys() <= {"suffix", *dict(algorithm.hyper)}
        named = self.algorithms is None or (plain and algorithm.name in self.algorithms)
        any_iterate = self.iterates is None or algorithm.rule.solves
        return named and (any_iterate or algorithm.iterate in (self.iterates or ()))

    @property
    def scope(self) -> str:
        """A phrase that names the iterates and algorithms for which the claim is stated."""
        names = [name.upper() for name in self.algorithms or ()]
        iterates = f"the {listed(self.iterates)} iterate of " if self.iterates else ""
        return iterates + (f"plain {listed(names)}" if names else "any algorithm")
