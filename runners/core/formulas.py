"""Evaluate parameters and hyperparameters whose formulas and defaults may use one another."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, NoReturn, TypeAlias

from ...analysis.expressions import Expression
from ...analysis.wording import listed
from ...constructions.core.definition import Parameter, Point, Value
from ...constructions.core.parametrised import Parametrised
from ...errors import InputError, errors_prefixed

Setting: TypeAlias = Expression | str  # a formula, or one of a parameter's choices


class _NotYetKnown:
    """What a default reads for a value that is still to be found. Any use raises a TypeError."""

    def _refuse(self, *others: object) -> NoReturn:
        raise TypeError

    def __format__(self, form: str) -> str:
        return "?"

    __bool__ = __eq__ = __ne__ = __hash__ = _refuse


_NOT_YET_KNOWN: Any = _NotYetKnown()


class Settings(NamedTuple):
    """What was set for a construction or an algorithm."""

    owner: Parametrised
    given: Mapping[str, Setting]
    flag: str

    def formulas(self) -> dict[str, Expression]:
        """Return each formula under its flag as it is typed, such as `--set d`."""
        return {f"{self.flag} {k}": v for k, v in self.given.items() if isinstance(v, Expression)}


def _value(settings: Settings, parameter: Parameter, p: Point, known: dict[str, float]) -> Any:
    """Return a parameter's value, or None if it has no part in this instance."""
    inputs = p.eta, p.steps, p.n, *(value for _, value in p.params)
    if parameter.name in settings.given:
        return _evaluated(settings, parameter, p, known)
    try:
        return parameter.default_at(p) if parameter.applies(p) else None
    except (InputError, TypeError):
        if any(each is _NOT_YET_KNOWN for each in inputs):
            return _NOT_YET_KNOWN
        raise


def _evaluated(settings: Settings, parameter: Parameter, p: Point, known: dict[str, float]) -> Any:
    """Return the value of a parameter that is set. `p` has those that are declared before it."""
    name, setting = parameter.name, settings.given[parameter.name]
    if isinstance(setting, str):
        return setting
    if not setting.names <= known.keys():
        return _NOT_YET_KNOWN
    if parameter.typed_by_default and setting.names:
        parameter = parameter.typed(isinstance(parameter.default_if_any(p), int))
    with errors_prefixed(f"{settings.flag} {name}={setting.text}", name):
        value = setting(known)
        return parameter.set_at(p, round(value) if parameter.whole else value)


def _one_pass(settings: Settings, known: dict[str, float], wanted: set[str]) -> dict[str, Value]:
    """Return the values that can now be found, in the declared order up to the last one wanted."""
    parameters, found = list(settings.owner.parameters), dict[str, Value]()
    while parameters and parameters[-1].name not in {*wanted, *settings.given}:
        parameters.pop()
    eta, steps, n = (known.get(name, _NOT_YET_KNOWN) for name in ("eta", "steps", "n"))
    p = Point(eta, steps, n)  # type: ignore[arg-type]
    for parameter in parameters:
        value = _value(settings, parameter, p, known)
        if value is not None:
            p = replace(p, params=(*p.params, (parameter.name, value)))
        if value is not _NOT_YET_KNOWN:
            found[parameter.name] = "" if value is None else value
    return found


def values_of(
    each: Iterable[Settings], outer: Mapping[str, float], wanted: Iterable[str] = ()
) -> tuple[list[dict[str, Value]], dict[str, float]]:
    """Find all that follows from the `outer` variables, such as n.

    Return each owner's values, and all the numbers by name. Where two owners share a name, it means
    the first one's. A default is evaluated only if it is `wanted`, or a formula may need it.
    """
    each, known = list(each), dict(outer)
    named = {*wanted, *(k for own in each for f in own.formulas().values() for k in f.names)}
    while True:
        count, found, taken = len(known), [], set(outer)
        for settings in each:
            found.append(values := _one_pass(settings, known, named))
            known |= {k: v for k, v in values.items() if k not in taken and not isinstance(v, str)}
            taken |= {parameter.name for parameter in settings.owner.parameters}
        if len(known) == count or not named - outer.keys():
            return found, known


def require_known(
    formulas: Mapping[str, Expression], known: Mapping[str, float], found: Iterable[str]
) -> None:
    """Raise InputError if some formula, given by its flag, uses what is not `known`.

    `found` names the parameters that have a value of any kind.
    """
    waiting = {flag: each for flag, each in formulas.items() if not each.names <= known.keys()}
    for flag, formula in waiting.items():
        for name in formula.names.intersection(found) - known.keys():
            raise InputError(f"{flag} needs {name} as a number. Give it with --set.")
    if len(waiting) > 1:
        raise InputError(
            f"the formulas of {listed(list(waiting))} depend on each other, or on a default that "
            "depends on them. Give one of them a number."
        )
    for flag, formula in waiting.items():
        missing = listed(sorted(formula.names - known.keys())).replace("steps", "T")
        raise InputError(
            f"{flag} uses {missing}, which in turn depends on it. Give one of them a number."
        )
