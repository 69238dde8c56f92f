"""Check a paper's description, and make the `CheckedPaper` that the laboratory runs.

The options of its sweeps are read later, when they are planned.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from ...analysis.bounds import Bound, Rate
from ...analysis.expressions import items_of
from ...analysis.reports.citations import Citation, citation_from
from ...analysis.wording import EXCESS, QUANTILE, in_words, listed, without_quantile
from ...constructions.core.definition import Point
from ...constructions.core.validation import check_function, checked_name
from ...constructions.user_code.tracebacks import with_users_line
from ...errors import InputError, errors_prefixed, match_name, normalise_name
from ..claims import (
    BY_NAME,
    HOLDS,
    REGIMES,
    Case,
    CheckedClaim,
    CheckedSweep,
    Options,
    Regime,
    merged,
)
from ..core.rule import GRADIENT_METHODS
from ..core.variant import ITERATES
from ..paper import Claim, Paper, Sweep
from ..planning.typed import as_text, switch
from .checked_paper import CheckedPaper

_T = TypeVar("_T")
_GRID = ("eta", "steps", "horizon", "n")
_VERDICTS = ("tight", "loose", "holds", "fails", "bounded", "unbounded")
_OF_A_RATIO = {"bounded", "unbounded"}
# A name in a formula that is not a function, a constant or one of the point's own variables.
_PARAMETER = re.compile(r"(?<![\w.])(?!(?:t|n|eta|tau|steps|pi|η|τ)\b)[^\W\d]\w*\b(?!\s*\()", re.I)


def subject_of(on: str, iterates: Sequence[str], metric: str = EXCESS) -> str:
    """Say what a claim bounds, as in "on every convex problem, the last iterate's excess risk"."""
    whose = f"{listed(iterates)} iterate's " if iterates else ""
    level = f"{metric.rpartition(QUANTILE)[2]} quantile of the " if QUANTILE in metric else ""
    return f"{on and f'on {on}, '}the {level}{whose}{in_words(without_quantile(metric))}"


def _text(name: str, given: object) -> str:
    if not isinstance(given, str):
        raise InputError(f"{name} must be text, not {given!r}.")
    return " ".join(given.split())


def _list_of(name: str, given: object, kind: type[_T], items: str, least: int = 1) -> list[_T]:
    if not (
        isinstance(given, list | tuple)
        and len(given) >= least
        and all(isinstance(each, kind) for each in given)
    ):
        raise InputError(f"{name} must be a list of {'one or more ' if least else ''}{items}.")
    return list(given)


def _name(kind: str, given: object) -> str:
    if not given:
        raise InputError(f'a {kind} needs a name, as in scolab.{kind.title()}("first", ...).')
    return checked_name(kind, given, "")


def _require_distinct(names: list[str], kind: str) -> None:
    plain = list(map(normalise_name, names))
    for name in (name for name in names if plain.count(normalise_name(name)) > 1):
        raise InputError(f"two {kind}s are called {name}. Give one another name.")


def _options(given: object) -> dict[str, Any]:
    """Return the options of a case or a sweep, or those of a claim without its rate and side."""
    if not isinstance(given, Mapping):
        raise InputError(f'it must be a dict, such as {{"n": "8:8192:11"}}, not {given!r}.')
    options = {str(key): value for key, value in given.items() if value is not None}
    for key in options.keys() & {"rate", "bound", "construction", "up_to", "exact_constants"}:
        raise InputError(f"a claim has one {key}. Give it to the claim, or write another claim.")
    for key in BY_NAME:
        if not isinstance(options.get(key, {}), Mapping):
            raise InputError(f'{key} must be a dict, such as {{"d": 8}}.')
    return options


def _settings(options: Options) -> dict[str, str]:
    given = {key: options[key] for key in options if key in _GRID} | {**options.get("params", {})}
    return {key: as_text(key, value) for key, value in given.items()}


def _sweep(sweep: Sweep, shared: Options) -> CheckedSweep:
    name = _name("sweep", sweep._name)
    with errors_prefixed(f"sweep {name}"):
        options = _options(sweep._options)
        with errors_prefixed("full"):
            full = _options({} if sweep._full is None else sweep._full)
        if not isinstance(sweep._crossover, bool):
            raise InputError("crossover must be True or False.")
        grid, both = _settings(options), merged(shared, options)
        lists = [key for key, text in grid.items() if ":" in text or len(items_of(text)) > 1]
        regime = both.get("regime") and match_name(str(both["regime"]), REGIMES, "regime")
    return CheckedSweep(
        name=name,
        regime=REGIMES[regime] if regime else None,
        options=options,
        full=full,
        crossover=sweep._crossover,
        grid=grid,
        axis=lists[0] if len(lists) == 1 else "",
        toward="small" if both.get("toward") == "small" else "large",
    )


def _verdict(given: object, crossover: bool) -> str:
    typed = _text("a verdict", given).split(" or ")
    words = [match_name(word, _VERDICTS, "verdict") for word in typed]
    if any((word in _OF_A_RATIO) != crossover for word in words):
        raise InputError(
            "a sweep with crossover=True is bounded or unbounded, and any other is tight, loose, "
            f"holds or fails. This one cannot be {given}."
        )
    return " or ".join(HOLDS if word == "holds" else word for word in words)


def _verdicts(
    given: object, sweeps: Sequence[CheckedSweep], of: CheckedSweep | None = None
) -> dict[tuple[str, str], str]:
    """Read `expected` into verdicts by sweep and algorithm. It may be that `of` one sweep."""
    by_name = {normalise_name(sweep.name): sweep for sweep in sweeps}
    entries = given if isinstance(given, Mapping) else {} if given is None else {"": given}
    found = {}
    with errors_prefixed("expected"):
        for key, word in entries.items():
            first, _, rest = str(key).partition("/")
            named = None if of else by_name.get(normalise_name(first))
            sweep, algorithm = (named, rest) if named else (of, str(key))
            verdict = _verdict(word, bool(sweep and sweep.crossover))
            found[sweep.name if sweep else "", normalise_name(algorithm)] = verdict
    return found


def _by_regime(name: str, given: object) -> dict[Regime | None, str]:
    if not isinstance(given, Mapping):
        return dict.fromkeys([None, *REGIMES.values()], _text(name, given))
    with errors_prefixed(name):
        own = {REGIMES[match_name(str(k), REGIMES, "regime")]: given[k] for k in given}
    return {None: ""} | {regime: _text(name, own.get(regime, "")) for regime in REGIMES.values()}


def _case(
    given: Mapping[str, Any], claim: Claim, shared: Options, sweeps: Sequence[CheckedSweep]
) -> Case:
    own = _options(given)
    verdicts = _verdicts(claim._expected, sweeps)
    for sweep, described in zip(sweeps, claim._sweeps, strict=True):
        with errors_prefixed(f"sweep {sweep.name}"):
            verdicts |= _verdicts(described._expected, sweeps, sweep)
    verdicts |= _verdicts(own.pop("expected", None), sweeps)
    headlines = _by_regime("headline", own.pop("headline", claim._headline))
    explanations = _by_regime("explanation", own.pop("explanation", claim._explanation))
    if "regime" in own:
        raise InputError("a case has no regime. Give it to the claim or to a sweep.")
    options = merged(shared, own)
    return Case(
        options=options,
        settings=_settings(options),
        verdicts=verdicts,
        headlines=headlines,
        explanations=explanations,
    )


def _rate(name: str, formula: object) -> Rate:
    """Parse a rate, whose other names are taken for parameters until its sweeps are planned."""
    text = _text(name, formula)
    with errors_prefixed(name):
        return Rate.parse(text, _PARAMETER.findall(text))


def _needs(claim: Claim) -> Callable[[Point], bool]:
    if (where := claim._where) is None:
        return lambda p: True
    check_function("where", where, ("p",))

    def needs(p: Point) -> bool:
        try:
            return bool(where(p))
        except Exception as error:
            raise with_users_line(error, f"where failed at {p}") from error

    return needs


def _words(given: object, known: Sequence[str], usual: tuple[str, ...]) -> tuple[str, ...]:
    """Return the words of a plain list of known ones, or nothing if it is not one."""
    words = usual if given is None else tuple(given.split(",")) if isinstance(given, str) else ()
    return words if set(words) <= set(known) else ()


def _is_plain(shared: Options, sweeps: Sequence[CheckedSweep], cases: Sequence[Case]) -> bool:
    """Return whether each sweep is just a grid along one axis, in a regime."""
    of_the_claim = ("algorithm", "backend", "iterate")
    of_a_case = {"params", "trials", "regime", *of_the_claim}
    return all(
        case.options.keys() <= of_a_case
        and all(case.options.get(key) is shared.get(key) for key in of_the_claim)
        for case in cases
    ) and all(
        sweep.regime
        and sweep.axis
        and sweep.options.keys() <= {*_GRID, "params", "trials", "regime", "toward"}
        and sweep.options.get("toward", "large") == sweep.toward
        and "n" in sweep.grid
        and sweep.grid.keys() & {"steps", "horizon"}
        for sweep in sweeps
    )


def _claim(claim: Claim, paper: str, citations: Sequence[Citation]) -> CheckedClaim:
    given = dict(claim._options)
    rate, side = given.pop("rate", None), given.pop("bound", None)
    up_to, exact = given.pop("up_to", None), switch(given, "exact_constants")
    given.pop("exact_constants", None)
    if rate is None or side is None:
        raise InputError('it needs a rate and its side, as in rate="1/n", bound="lower".')
    shared, on, source = _options(given), _text("on", claim._on), _text("source", claim._source)
    if not source.startswith(tuple(each.cited_as for each in citations)):
        source = ", ".join(filter(None, [citations[0].cited_as, source]))
    described = _list_of("sweeps", claim._sweeps, Sweep, "scolab.Sweep")
    sweeps = tuple(_sweep(sweep, shared) for sweep in described)
    _require_distinct([sweep.name for sweep in sweeps], "sweep")
    dicts = [{}] if claim._cases is None else _list_of("cases", claim._cases, dict, "dicts")
    usual = "holds" if exact else "tight" if up_to is None else HOLDS
    cases = tuple(replace(_case(case, claim, shared, sweeps), usual=usual) for case in dicts)
    if exact and any(sweep.crossover for sweep in sweeps):
        raise InputError("exact_constants tests every point alike. Leave out crossover=True.")
    algorithms = _words(shared.get("algorithm"), GRADIENT_METHODS, GRADIENT_METHODS)
    iterates = _words(shared.get("iterate"), ITERATES, ("average",))
    named, metric = isinstance(claim._construction, str), shared.get("metric")
    # Planning words it again, once it has loaded the algorithms and metrics.
    whose = () if shared.get("algorithm") == "erm" else iterates
    subject = subject_of(on, whose, metric if isinstance(metric, str) else EXCESS)
    return CheckedClaim(
        construction=claim._construction,
        bound=Bound(
            name=f"{paper}/{claim._name}",
            source=source,
            side="lower"
            if match_name(str(side), ("lower", "upper"), "bound") == "lower"
            else "upper",
            rate=_rate("rate", rate),
            conditions=_text("conditions", claim._conditions),
            subject=subject,
            up_to=None if up_to is None else _rate("up_to", up_to),
            exact_constants=exact,
        ),
        on=on,
        algorithms=algorithms or None,
        iterates=iterates or None,
        needs=_needs(claim),
        sweeps=sweeps,
        cases=cases,
        remark=_text("remark", claim._remark),
        declared=named and bool(algorithms) and _is_plain(shared, sweeps, cases),
    )


def adopt(paper: Paper, **built_in: Any) -> CheckedPaper:
    """Validate a paper. A built-in one may also give its topic, studies, instances and table."""
    name = checked_name("paper", paper.name, "")
    with errors_prefixed("citation"):
        citation = citation_from(paper.citation)
    others = _list_of("cited", paper.cited, dict, "dicts like `citation`", 0)
    with errors_prefixed("cited"):
        cited = tuple(map(citation_from, others))
    described = _list_of("claims", paper.claims, Claim, "scolab.Claim", 0 if built_in else 1)
    _require_distinct([_name("claim", claim._name) for claim in described], "claim")
    claims = []
    for claim in described:
        with errors_prefixed(f"claim {claim._name}"):
            claims.append(_claim(claim, name, (citation, *cited)))
    return CheckedPaper(
        name=name,
        citation=citation,
        cited=cited,
        caveat=_text("caveat", paper.caveat),
        claims=tuple(claims),
        **built_in,
    )
