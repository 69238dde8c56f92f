"""What every claimed bound has: its regimes, its scope, and the options of its sweeps."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from ..analysis.bounds import Bound
from ..analysis.wording import EXCESS, QUANTILE, in_words, listed, without_quantile
from ..constructions.core.definition import Point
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
    options: dict[str, Any] = {}
    for layer in layers:
        if layer.keys() & {"steps", "horizon"}:  # Either of them replaces both.
            options.pop("steps", None)
            options.pop("horizon", None)
        for key, value in layer.items():
            by_name = key in BY_NAME and key in options
            options[key] = {**options[key], **value} if by_name else value
    return options


def subject_of(on: str, iterates: Sequence[str], metric: str = EXCESS) -> str:
    """Say what a claim bounds, as in "on every convex problem, the last iterate's excess risk"."""
    whose = f"{listed(iterates)} iterate's " if iterates else ""
    level = f"{metric.rpartition(QUANTILE)[2]} quantile of the " if QUANTILE in metric else ""
    return f"{on and f'on {on}, '}the {level}{whose}{in_words(without_quantile(metric))}"


@dataclass(kw_only=True, eq=False)
class ScopedBound:
    """A bound, with the algorithms and the points that it covers. It judges a sweep's curves.

    `--rate` and a construction's `ClaimedRate` each give one. A paper's `Claim` is one that also
    has a construction and sweeps.
    """

    bound: Bound
    # None means any. For `algorithms`, that includes all their variants.
    algorithms: tuple[str, ...] | None = None
    iterates: tuple[str, ...] | None = None
    regimes: tuple[Regime, ...] = ()  # those to which it is confined, if it is
    needs: Callable[[Point], bool] = lambda p: True  # conditions beyond regime and step size
    remark: str = ""
    figure: str = ""  # the claims of a paper that give the same name are drawn together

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
