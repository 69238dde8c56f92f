"""A claim is declared once, and read by the command line, the tests and the figures."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field

from ..analysis.bounds import Bound, Toward
from ..analysis.wording import listed
from ..constructions.core.definition import Point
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


@dataclass(frozen=True)
class CheckedSweep:
    """A grid along one axis on which a claim is tested."""

    name: str
    regime: Regime
    axis: str
    toward: Toward  # the end of the axis at which the claim is tested
    grid: Mapping[str, str]  # as it would be typed
    _: KW_ONLY
    full: Mapping[str, str]  # changes to the grid that widen its axis at least tenfold
    trials: int | None = None  # overrides the case's number of trials
    crossover: bool = False  # judged by the ratio to the rate, and not by the slope


@dataclass(frozen=True, kw_only=True)
class Case:
    """A case is one instance on which a claim's sweeps run."""

    settings: Mapping[str, str] = field(default_factory=dict)
    trials: int
    # The expected verdicts other than `tight`, keyed by sweep or by "sweep/algorithm".
    not_tight: Mapping[str, str] = field(default_factory=dict)
    # Shown only where the measured verdicts are the expected ones.
    headlines: Mapping[Regime, str]
    explanations: Mapping[Regime, str] = field(default_factory=dict)

    def expected(self, sweep: CheckedSweep, algorithm: str) -> str:
        usual = self.not_tight.get(sweep.name, "bounded" if sweep.crossover else "tight")
        return self.not_tight.get(f"{sweep.name}/{algorithm}", usual)


@dataclass(frozen=True, kw_only=True, eq=False)
class CheckedClaim:
    """A bound on the excess risk, with the algorithms it covers and the sweeps that test it."""

    construction: str = ""  # a built-in's name; a user's claim has none, and no sweeps
    bound: Bound
    # None means any. For `algorithms`, that includes all their variants.
    algorithms: tuple[str, ...] | None = GRADIENT_METHODS
    iterates: tuple[str, ...] | None = ("average",)
    needs: Callable[[Point], bool] = lambda p: True  # conditions beyond regime and step size
    sweeps: tuple[CheckedSweep, ...] = ()
    cases: tuple[Case, ...] = ()
    remark: str = ""

    @property
    def regimes(self) -> list[Regime]:
        return list(dict.fromkeys(sweep.regime for sweep in self.sweeps))

    def covers(self, p: Point) -> bool:
        return not self.sweeps or any(regime.holds(p) for regime in self.regimes)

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
