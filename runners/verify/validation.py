"""Read the arguments of `Sweep`, `Claim` and `Paper`, and raise InputError for a bad one.

The values of a sweep's options are read later, when it is planned.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeVar

from ...analysis.bounds import Rate
from ...constructions.core.definition import Point
from ...constructions.core.validation import check_function, checked_name
from ...constructions.user_code.tracebacks import with_users_line
from ...errors import InputError, errors_prefixed, match_name, normalise_name
from ..claims import BY_NAME, HOLDS, REGIMES, Options, Regime
from ..planning.grid import CORE
from ..planning.typed import as_text

_T = TypeVar("_T")
# These say what is claimed, so no case or sweep may change them.
BOUND_OPTIONS = ("rate", "bound", "up_to", "exact_constants")
_VERDICTS = ("tight", "loose", "holds", "fails", "bounded", "unbounded")
_CROSSOVER_VERDICTS = {"bounded", "unbounded"}
# A name in a formula that is not a function, a constant or one of the point's own variables.
_PARAMETER = re.compile(r"(?<![\w.])(?!(?:t|n|eta|tau|steps|pi|η|τ)\b)[^\W\d]\w*\b(?!\s*\()", re.I)


def read_text(field: str, value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"{field} must be text, not {value!r}.")
    return " ".join(value.split())


def read_list(
    field: str, value: object, kind: type[_T], description: str, may_be_empty: bool = False
) -> list[_T]:
    if not (
        isinstance(value, list | tuple)
        and (value or may_be_empty)
        and all(isinstance(item, kind) for item in value)
    ):
        how_many = "" if may_be_empty else "one or more "
        raise InputError(f"{field} must be a list of {how_many}{description}.")
    return list(value)


def read_name(kind: str, value: object) -> str:
    if not value:
        raise InputError(f'a {kind} needs a name, as in scolab.{kind.title()}("first", ...).')
    return checked_name(kind, value, "")


def require_distinct(names: list[str], kind: str) -> None:
    normalised = list(map(normalise_name, names))
    for name in names:
        if normalised.count(normalise_name(name)) > 1:
            raise InputError(f"two {kind}s are called {name}. Give one another name.")


def read_options(value: object) -> dict[str, Any]:
    """Return the options of a case or a sweep, or those of a claim without its bound."""
    if not isinstance(value, Mapping):
        raise InputError(f'it must be a dict, such as {{"n": "8:8192:11"}}, not {value!r}.')
    options = {str(key): option for key, option in value.items() if option is not None}
    for key in options.keys() & {"construction", *BOUND_OPTIONS}:
        raise InputError(f"a claim has one {key}. Give it to the claim, or write another claim.")
    for key in BY_NAME:
        if not isinstance(options.get(key, {}), Mapping):
            raise InputError(f'{key} must be a dict, such as {{"d": 8}}.')
    return options


def read_settings(options: Options) -> dict[str, str]:
    """Return the grid and the parameters among these options, as they would be typed."""
    values = {key: options[key] for key in options if key in CORE} | {**options.get("params", {})}
    return {key: as_text(key, value) for key, value in values.items()}


def read_regime(value: object) -> Regime:
    return REGIMES[match_name(str(value), REGIMES, "regime")]


def read_side(value: object) -> Literal["lower", "upper"]:
    return "lower" if match_name(str(value), ("lower", "upper"), "bound") == "lower" else "upper"


def read_rate(field: str, value: object) -> Rate:
    """Parse a rate, whose other names are taken for parameters until its sweeps are planned."""
    formula = read_text(field, value)
    with errors_prefixed(field):
        return Rate.parse(formula, _PARAMETER.findall(formula))


def _read_verdict(value: object, crossover: bool) -> str:
    typed = read_text("a verdict", value).split(" or ")
    words = [match_name(word, _VERDICTS, "verdict") for word in typed]
    if any((word in _CROSSOVER_VERDICTS) != crossover for word in words):
        raise InputError(
            "a sweep with crossover=True is bounded or unbounded, and any other is tight, loose, "
            f"holds or fails. This one cannot be {value}."
        )
    return " or ".join(HOLDS if word == "holds" else word for word in words)


def read_expected(
    value: object, is_crossover: Mapping[str, bool], sweep: str = ""
) -> dict[tuple[str, str], str]:
    """Read `expected` into verdicts by sweep and algorithm, where an empty name stands for any.

    `is_crossover` has an entry for each sweep. `sweep` is given if `expected` is that sweep's own.
    """
    if value is None:
        return {}
    sweeps = {normalise_name(name): name for name in is_crossover}
    entries = value if isinstance(value, Mapping) else {"": value}
    verdicts = {}
    with errors_prefixed("expected"):
        for key, verdict in entries.items():
            name, algorithm = sweep, str(key)
            first, _, rest = algorithm.partition("/")
            if not sweep and normalise_name(first) in sweeps:
                name, algorithm = sweeps[normalise_name(first)], rest
            crossover = is_crossover.get(name, False)
            verdicts[name, normalise_name(algorithm)] = _read_verdict(verdict, crossover)
    return verdicts


def read_text_by_regime(field: str, value: object) -> dict[Regime | None, str]:
    """Read one text, or a dict of them by regime. The result has every regime, and None."""
    if not isinstance(value, Mapping):
        return dict.fromkeys([None, *REGIMES.values()], read_text(field, value))
    with errors_prefixed(field):
        texts = {read_regime(name): text for name, text in value.items()}
    return {None: ""} | {r: read_text(field, texts.get(r, "")) for r in REGIMES.values()}


def read_where(where: Callable[[Point], bool] | None) -> Callable[[Point], bool]:
    """Return the test of a claim's conditions. An error in it shows the user's own line."""
    if where is None:
        return lambda p: True
    check_function("where", where, ("p",))

    def meets_conditions(p: Point) -> bool:
        try:
            return bool(where(p))
        except Exception as error:
            raise with_users_line(error, f"where failed at {p}") from error

    return meets_conditions
