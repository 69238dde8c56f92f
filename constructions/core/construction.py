"""The public description of a construction. The built-in ones are written with it too."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, TypeAlias

from numpy.typing import ArrayLike

from .definition import Point, Vector

Stated: TypeAlias = float | Callable[[Point], float] | None
# A list, a number, or text as on the command line, such as "16:1024:7" or "4*n".
Values: TypeAlias = str | float | Sequence[str | float] | ArrayLike


@dataclass(frozen=True)
class ClaimedRate:
    """A bound on the expected excess risk, up to a constant.

    rate: arithmetic in `eta`, `T`, `n`, `tau` and the parameters, such as "1/(eta*T) + 1/n".
    bound: whether the risk is at least ("lower") or at most ("upper") of that order.
    toward: the end of an axis at which the claim is tested; a mapping gives one for each axis.
    algorithm: built-in ones such as "gd,adam" for their plain forms, or "any" for every variant.
    iterate: "average", "last", "suffix", a list of them with commas, or "any".
    up_to: a factor that the bound leaves open, such as "log(T)^2".
    exact_constants: whether the claim is the inequality itself, at every point.
    """

    rate: str
    _: KW_ONLY
    bound: Literal["lower", "upper"]
    toward: str | Mapping[str, str] = "large"
    algorithm: str = "gd,sgd"
    iterate: str = "average"
    up_to: str | None = None
    exact_constants: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Construction:
    """A family of learning problems, one at each `Point` p.

    loss(w, z, p), gradient(w, z, p): of one sample z at the vector w. These two are compiled.
        Leave out the gradient to have the loss differentiated.
    sparse_gradient(w, z, p): the same gradient for GD and SGD to run faster, and on a GPU. It reads
        w by `scolab.at(w, j)`, and gives the nonzero entries by `scolab.add(w, j, value)`.
    interchangeable_from: k, if the coordinates from k on start equal and are treated alike, and a
        sample z involves only coordinate k + z of them. GD then steps equal ones as one.
    sample(rng, count, p): `count` independent samples from the NumPy Generator `rng`, one a row,
        or a tuple of such arrays. Leave it out if the loss is deterministic.
    components(p): in place of `sample`, the n samples of a fixed finite sum. Every trial trains on
        them, and their mean loss is the risk.
    start(data, p): the first iterate, given the training set.
    random_start(rng, data, p): in place of `start`, one drawn from the NumPy Generator `rng`.
    risk(w, p): the population risk. Leave it out to have it estimated on fresh samples.
    minimiser(p), minimum_risk: what the excess is measured from. Give at least one.
    empirical_minimiser(data, p): the minimiser of the training risk that `erm` returns.
    neighbours(p): two training sets that differ in one sample, on which stability is measured.
        Leave it out to have a random sample of a random training set replaced.
    exact(p, algorithm, iterate): the expected excess risk of plain "gd" or "sgd" with the
        "average" or "last" iterate, or None where it is not known.
    ridge_minimiser(data, ridge, p): the same with ridge·‖w‖²/2 added, for a ridge above 0.
    radius: confines the problem to the ball of this radius about 0, by projection.
    parameters: each name, read as `p.name`, with its default: a float, an int for a whole number,
        a function of p, or a tuple of words whose first is the default.
    convex, realizable, smoothness, lipschitz, start_distance, start_uses_sample: what `check`
        tests. None claims nothing, and a function of p may stand for any but the first two.
    quadratic: that each sample's loss is quadratic in w, which the spectral back end needs.
    claim: the rate that a sweep's verdicts are about.
    grid: the sweep that runs by default, such as {"n": "8:128:5", "horizon": "4*n"}.
    """

    loss: Callable[[Vector, Any, Point], Any]
    gradient: Callable[[Vector, Any, Point], Any] | None = None
    sparse_gradient: Callable[[Any, Any, Point], None] | None = None
    interchangeable_from: int | None = None
    sample: Callable[[Any, int, Point], Any] | None = None
    components: Callable[[Point], Any] | None = None
    start: Callable[[Any, Point], ArrayLike] | None = None
    random_start: Callable[[Any, Any, Point], ArrayLike] | None = None
    risk: Callable[[Vector, Point], Any] | None = None
    minimiser: Callable[[Point], ArrayLike] | None = None
    minimum_risk: Stated = None
    empirical_minimiser: Callable[[Any, Point], ArrayLike] | None = None
    ridge_minimiser: Callable[[Any, float, Point], ArrayLike] | None = None
    radius: Stated = None
    neighbours: Callable[[Point], tuple[Any, Any]] | None = None
    exact: Callable[[Point, str, str], float | None] | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)

    convex: bool | None = None
    smoothness: Stated = None
    lipschitz: Stated = None
    quadratic: bool | None = None
    realizable: bool | None = None
    start_distance: Stated = None
    start_uses_sample: bool | Callable[[Point], bool] | None = None

    claim: ClaimedRate | None = None
    grid: Mapping[str, Values] = field(default_factory=dict)
    name: str = ""

    def __repr__(self) -> str:
        return f"Construction(name={self.name!r}, ...)"
