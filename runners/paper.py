"""A paper, its claims and their sweeps. Each raises InputError as it is made, if it is not valid.

Users' papers and the built-in ones are both written with these types.
"""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, TypeAlias, Unpack

from ..analysis.bounds import Bound, Toward
from ..analysis.expressions import items_of
from ..analysis.reports.citations import Citation, citation_from
from ..analysis.wording import EXCESS
from ..constructions.core.definition import Point
from ..constructions.core.validation import checked_name
from ..errors import InputError, errors_prefixed, flags_as_keys, normalise_name
from .claims import HOLDS, Options, Regime, ScopedBound, merged, subject_of
from .core.rule import GRADIENT_METHODS
from .core.variant import ITERATES
from .options import Source, SweepOptions
from .planning.grid import CORE
from .planning.typed import switch
from .verify.validation import (
    BOUND_OPTIONS,
    read_expected,
    read_list,
    read_name,
    read_options,
    read_rate,
    read_regime,
    read_settings,
    read_side,
    read_text,
    read_text_by_regime,
    read_where,
    require_distinct,
)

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
        self.name = read_name("sweep", name)
        with errors_prefixed(f"sweep {name}"), flags_as_keys():
            self.options = read_options(options)
            with errors_prefixed("full"):
                self.full = read_options({} if full is None else full)
            if not isinstance(crossover, bool):
                raise InputError("crossover must be True or False.")
            self.crossover = crossover
            self.settings = read_settings(self.options)
            regime = self.options.get("regime")
            self.regime = read_regime(regime) if regime else None
            self.verdicts = read_expected(expected, {name: crossover}, name)

    def __repr__(self) -> str:
        return f"Sweep({self.name!r}, ...)"

    @property
    def axis(self) -> str:
        """The one setting that has a list of values. It is empty if none or several have."""
        axes = [k for k, text in self.settings.items() if ":" in text or len(items_of(text)) > 1]
        return axes[0] if len(axes) == 1 else ""

    @property
    def toward(self) -> Toward:
        """The end of its axis at which the bound is judged, if the sweep names only one."""
        return "small" if self.options.get("toward") == "small" else "large"

    def _with_default_regime(self, regime: Regime) -> "Sweep":
        sweep = copy(self)
        sweep.regime = self.regime or regime
        return sweep

    def _is_plain(self) -> bool:
        """Return whether it is just a grid along one axis, in a regime."""
        return bool(
            self.regime
            and self.axis
            and self.options.keys() <= {*CORE, "params", "trials", "regime", "toward"}
            and self.options.get("toward", "large") == self.toward
            and "n" in self.settings
            and self.settings.keys() & {"steps", "horizon"}
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Case:
    """A case is one instance on which a claim's sweeps run."""

    number: int = 1  # its place among the claim's cases
    options: Options = field(default_factory=dict)  # the claim's, with the case's own over them
    settings: Mapping[str, str] = field(default_factory=dict)  # its parameters, as typed
    # The expected verdicts, by sweep and algorithm. An empty name stands for any.
    verdicts: Mapping[tuple[str, str], str] = field(default_factory=dict)
    default_verdict: str = "tight"  # for the other sweeps, unless they are crossovers
    # These have every regime, and are shown only where the verdicts are the expected ones.
    headlines: Mapping[Regime | None, str] = field(default_factory=dict)
    explanations: Mapping[Regime | None, str] = field(default_factory=dict)

    def expected(self, sweep: Sweep, *algorithm: str) -> str:
        """Return the expected verdict for an algorithm, whose most specific name comes first."""
        # A verdict for every sweep is about limits, and so is not for a crossover.
        sweeps = [sweep.name] if sweep.crossover else [sweep.name, ""]
        keys = ((name, normalise_name(label)) for name in sweeps for label in (*algorithm, ""))
        default = "bounded" if sweep.crossover else self.default_verdict
        return next((self.verdicts[key] for key in keys if key in self.verdicts), default)


def _read_sweeps(value: object, regime: object) -> tuple[Sweep, ...]:
    """Read a claim's sweeps. Those that name no regime take the claim's, if it has one."""
    sweeps = read_list("sweeps", value, Sweep, "scolab.Sweep")
    require_distinct([sweep.name for sweep in sweeps], "sweep")
    if regime:
        return tuple(sweep._with_default_regime(read_regime(regime)) for sweep in sweeps)
    return tuple(sweeps)


def _regimes_of(sweeps: Sequence[Sweep]) -> tuple[Regime, ...]:
    """Return the regimes to which these sweeps confine a claim. One that has none lifts that."""
    regimes = dict.fromkeys(sweep.regime for sweep in sweeps)
    return () if None in regimes else tuple(filter(None, regimes))


def _known_names(value: object, known: Sequence[str], default: tuple[str, ...]) -> tuple[str, ...]:
    """Split an option at its commas. Return nothing unless it is text, and each name is known."""
    if value is None:
        return default
    names = tuple(value.split(",")) if isinstance(value, str) else ()
    return names if set(names) <= set(known) else ()


def _read_bound(
    options: Options, name: str, source: str, conditions: object, subject: str
) -> Bound:
    exact_constants = switch(options, "exact_constants")
    rate, side, up_to = options.get("rate"), options.get("bound"), options.get("up_to")
    if rate is None or side is None:
        raise InputError('it needs a rate and its side, as in rate="1/n", bound="lower".')
    return Bound(
        name=name,
        source=source,
        side=read_side(side),
        rate=read_rate("rate", rate),
        conditions=read_text("conditions", conditions),
        subject=subject,
        up_to=None if up_to is None else read_rate("up_to", up_to),
        exact_constants=exact_constants,
    )


class Claim(ScopedBound):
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
    figure: any name. The claims that share it are drawn in one figure, each with its own rate.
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
        figure: str = "",
        cases: Sequence[Mapping[str, Any]] | None = None,
        **options: Unpack[SweepOptions],
    ) -> None:
        self.name, self.construction = read_name("claim", name), construction
        with errors_prefixed(f"claim {name}"), flags_as_keys():
            self.source, self.on = read_text("source", source), read_text("on", on)
            self.options = read_options(
                {k: v for k, v in options.items() if k not in BOUND_OPTIONS}
            )
            self.sweeps = _read_sweeps(sweeps, self.options.get("regime"))
            algorithms = _known_names(options.get("algorithm"), GRADIENT_METHODS, GRADIENT_METHODS)
            iterates = _known_names(options.get("iterate"), ITERATES, ("average",))
            super().__init__(
                bound=_read_bound(options, name, self.source, conditions, self._subject(iterates)),
                algorithms=algorithms or None,
                iterates=iterates or None,
                regimes=_regimes_of(self.sweeps),
                needs=read_where(where),
                remark=read_text("remark", remark),
                figure=read_text("figure", figure),
            )
            if self.bound.exact_constants and any(sweep.crossover for sweep in self.sweeps):
                raise InputError(
                    "exact_constants tests each point separately. Leave out crossover=True."
                )
            entries = [{}] if cases is None else read_list("cases", cases, dict, "dicts")
            self.cases = tuple(
                self._read_case(number, entry, expected, headline, explanation)
                for number, entry in enumerate(entries, start=1)
            )

    def __repr__(self) -> str:
        return f"Claim({self.name!r}, ...)"

    @property
    def declared(self) -> bool:
        """Whether it is plain enough for its sweeps to be its construction's default ones."""
        return (
            isinstance(self.construction, str)
            and self.algorithms is not None
            and all(self._is_plain(case) for case in self.cases)
            and all(sweep._is_plain() for sweep in self.sweeps)
        )

    def _is_plain(self, case: Case) -> bool:
        """Return whether a case changes nothing but the parameters and the number of trials."""
        shared = ("algorithm", "backend", "iterate")
        if not case.options.keys() <= {"params", "trials", "regime", *shared}:
            return False
        return all(case.options.get(key) is self.options.get(key) for key in shared)

    def _subject(self, iterates: Sequence[str]) -> str:
        """Say what is bounded. Planning says it again, once the plug-ins are loaded."""
        metric = self.options.get("metric")
        if self.options.get("algorithm") == "erm":
            iterates = ()
        return subject_of(self.on, iterates, metric if isinstance(metric, str) else EXCESS)

    def _default_verdict(self) -> str:
        if self.bound.exact_constants:
            return "holds"
        return "tight" if self.bound.up_to is None else HOLDS

    def _read_case(
        self, number: int, entry: object, expected: object, headline: object, explanation: object
    ) -> Case:
        """Read an entry of `cases`. The other arguments are the claim's, which it may override."""
        own = read_options(entry)
        is_crossover = {sweep.name: sweep.crossover for sweep in self.sweeps}
        verdicts = read_expected(expected, is_crossover)
        for sweep in self.sweeps:
            verdicts |= sweep.verdicts
        verdicts |= read_expected(own.pop("expected", None), is_crossover)
        headlines = read_text_by_regime("headline", own.pop("headline", headline))
        explanations = read_text_by_regime("explanation", own.pop("explanation", explanation))
        if "regime" in own:
            raise InputError("a case has no regime. Give it to the claim or to a sweep.")
        options = merged(self.options, own)
        return Case(
            number=number,
            options=options,
            settings=read_settings(options),
            verdicts=verdicts,
            default_verdict=self._default_verdict(),
            headlines=headlines,
            explanations=explanations,
        )

    def _in_paper(self, paper: str, citations: Sequence[Citation]) -> "Claim":
        """Return a copy whose bound has the paper's name, and by default its authors."""
        source = self.source
        if not source.startswith(tuple(citation.cited_as for citation in citations)):
            source = ", ".join(filter(None, [citations[0].cited_as, source]))
        claim = copy(self)
        claim.bound = replace(self.bound, name=f"{paper}/{self.name}", source=source)
        return claim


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
    # These are `citation` and `cited`, parsed.
    reference: Citation = field(init=False)
    other_references: tuple[Citation, ...] = field(init=False)

    _may_have_no_claims: ClassVar[bool] = False

    def __post_init__(self) -> None:
        name = checked_name("paper", self.name, "")
        with errors_prefixed("citation"):
            reference = citation_from(self.citation)
        cited = read_list("cited", self.cited, dict, "dicts like `citation`", may_be_empty=True)
        with errors_prefixed("cited"):
            others = tuple(map(citation_from, cited))
        claims = read_list("claims", self.claims, Claim, "scolab.Claim", self._may_have_no_claims)
        require_distinct([claim.name for claim in claims], "claim")
        # A claim may stand in several papers, so each paper names a copy of its own.
        named = tuple(claim._in_paper(name, (reference, *others)) for claim in claims)
        object.__setattr__(self, "claims", named)
        object.__setattr__(self, "caveat", read_text("caveat", self.caveat))
        object.__setattr__(self, "reference", reference)
        object.__setattr__(self, "other_references", others)

    def __repr__(self) -> str:
        return f"Paper(name={self.name!r}, ...)"
