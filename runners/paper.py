"""The public description of a paper and its claims. The built-in ones are written with it too."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, Unpack

from ..constructions.core.definition import Point
from .options import Source, SweepOptions

Texts: TypeAlias = str | Mapping[str, str]


class Sweep:
    """A grid on which a claim is tested.

    The options are those of `scolab.sweep`, and override the claim's. The bound is judged along
    each list of three values or more, at the end `toward`, which by default is "large".

    full: the options that `--full` changes, such as {"n": "8:8192:11"}.
    crossover: that the rate's terms cross here, and that the rate is to describe the whole curve.
    expected: the verdict that theory expects, or a dict of them by algorithm.
    """

    def __init__(
        self,
        name: str,
        *,
        full: SweepOptions | None = None,
        crossover: bool = False,
        expected: Texts | None = None,
        **options: Unpack[SweepOptions],
    ) -> None:
        self._name, self._options, self._full = name, dict(options), full
        self._crossover, self._expected = crossover, expected

    def __repr__(self) -> str:
        return f"Sweep({self._name!r}, ...)"


class Claim:
    """A bound on a metric of a construction, with the sweeps that test it.

    The options are those of `scolab.sweep`, and hold for every sweep. `rate` and `bound` are
    required, and the bound is up to constants unless `exact_constants` is true. The claim is about
    the first `metric`, or its `quantile`, under each `algorithm`.

    source: where it is stated, such as "Theorem 2". It may begin with a cited paper's authors.
    on: the problems that it is about, in words, such as "every smooth convex problem".
    conditions: its conditions in words, such as "T ≥ n".
    where(p): whether a point meets them. Any other point is left out of the fits.
    expected: the verdict that theory expects, or a dict of them by "SWEEP", "ALGORITHM" or
        "SWEEP/ALGORITHM". By default it is "tight", or "holds" with `up_to` or `exact_constants`.
    headline, explanation: what the sweeps show and why, or a dict of that by regime. They appear
        only if the verdicts are the expected ones.
    remark: what follows for the paper.
    cases: a dict for each instance on which all the sweeps run. It has options, such as `params`,
        and may have an `expected`, a `headline` and an `explanation` of its own.
    """

    def __init__(
        self,
        name: str,
        *,
        construction: Source,
        sweeps: Sequence[Sweep],
        source: str = "",
        on: str = "",
        conditions: str = "",
        where: Callable[[Point], bool] | None = None,
        expected: Texts | None = None,
        headline: Texts = "",
        explanation: Texts = "",
        remark: str = "",
        cases: Sequence[Mapping[str, Any]] | None = None,
        **options: Unpack[SweepOptions],
    ) -> None:
        self._name, self._construction, self._options = name, construction, dict(options)
        self._sweeps, self._cases, self._where = sweeps, cases, where
        self._source, self._on, self._conditions, self._remark = source, on, conditions, remark
        self._expected, self._headline, self._explanation = expected, headline, explanation

    def __repr__(self) -> str:
        return f"Claim({self._name!r}, ...)"


@dataclass(frozen=True, kw_only=True, eq=False)
class Paper:
    """A citation, and the claims that `scolab verify` tests.

    citation: a dict with `authors`, a list of names, and `title`. It may have `year`, `arxiv`,
        `proceedings`, `journal` and `pages`, a BibTeX `key`, and the short form `cited_as`.
        A `note` describes a work that has no venue.
    cited: such a dict for each other paper whose bounds the claims restate.
    caveat: what a reader must know of every verdict.
    name: the first part of each claim's name; by default the file's.
    """

    citation: Mapping[str, Any]
    claims: Sequence[Claim]
    cited: Sequence[Mapping[str, Any]] = ()
    caveat: str = ""
    name: str = ""

    def __repr__(self) -> str:
        return f"Paper(name={self.name!r}, ...)"
