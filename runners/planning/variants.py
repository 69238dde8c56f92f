"""Parse the lists of an algorithm's settings, and make a variant of each combination."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import numpy as np

from ...analysis.bounds import VARIABLES, variables_at
from ...analysis.expressions import Expression, items_of, parse_expression
from ...constructions.core.problem import Problem
from ...errors import InputError, errors_prefixed, match_name, normalise_name
from ..core.rule import Rule
from ..core.variant import (
    ITERATES,
    LIMITS,
    MOMENTUM_KINDS,
    PARTS,
    SAMPLINGS,
    SOLUTION,
    STEP_KINDS,
    Variant,
    check_size,
)
from .values import parse_values

MOST_ALGORITHMS = 12  # more could not be told apart in a figure
_WORDS = {
    "sampling": SAMPLINGS,
    "momentum_kind": MOMENTUM_KINDS,
    "iterate": ITERATES,
    "step_kind": STEP_KINDS,
}
_STEP_DEPENDENT = ("schedule", "momentum")
_ABSENT_SPELLINGS = {
    "schedule": ("constant", "none"),
    "momentum": ("none",),
    "radius": ("none", "inf"),
}
_HOW_TO_USE = {
    "batch": "--algorithm sgd",
    "sampling": "--algorithm sgd",
    "momentum": "--algorithm gd or sgd",
    "step_kind": "--algorithm gd or sgd",
    "momentum_kind": "--momentum 0.9",
    "suffix": "--iterate suffix",
}


def _is_proportional_to_eta(formula: Expression) -> bool:
    if "eta" not in formula.names:
        return False
    others = dict.fromkeys(formula.names, 3.0)
    points = (others | variables_at(eta, 64, 16, {}) for eta in (0.25, 0.5))
    once, twice = (formula.over(values, np.arange(1.0, 9.0)) for values in points)
    return bool(np.allclose(twice, 2 * once))


def _parse_part(part: str, text: str, parameters: Sequence[str]) -> Expression | str | None:
    if part in _WORDS:
        return match_name(text, _WORDS[part], part.replace("_", " "))
    if normalise_name(text) in _ABSENT_SPELLINGS.get(part, ()):
        return None
    variables = (*VARIABLES, *parameters)
    formula = parse_expression(text, ("t", *variables) if part in _STEP_DEPENDENT else variables)
    if part == "schedule" and _is_proportional_to_eta(formula):
        raise InputError(
            f"the step is η times the schedule, so {text} would count η twice. Leave eta out, "
            "as in 1/sqrt(t)."
        )
    if formula.names:
        return formula
    value = formula()
    if part in LIMITS:
        check_size(part, value, *LIMITS[part])
    if part == "batch" and value != int(value):
        raise InputError(f"it must be a whole number, not {value:g}.")
    if part == "momentum" and not 0 <= value < 1:
        raise InputError(f"it must be at least 0 and below 1, not {value:g}.")
    if part == "schedule" and value <= 0:
        raise InputError(f"it must be above 0, not {value:g}.")
    neutral = {"batch": 1, "schedule": 1, "momentum": 0}.get(part)
    return None if value == neutral else parse_expression(repr(value))


def _items(part: str, text: str) -> Iterator[str]:
    """Split a list, and write out each range in it."""
    for item in items_of(text):
        if ":" in item and part not in _WORDS:
            values = parse_values(item, (), part == "batch", lambda value: None)
            yield from (each.text for each in values)
        else:
            yield item


def _parse_list(part: str, text: str, parameters: Sequence[str]) -> list[Expression | str | None]:
    with errors_prefixed("--" + part.replace("_", "-")):
        try:
            return [_parse_part(part, item, parameters) for item in _items(part, text)]
        except InputError as error:
            hint = (
                " Commas separate values: write a decimal point."
                if re.search(r"\b0,\d+(?![\d.])", text)
                else ""
            )
            raise InputError(f"{error}{hint}") from None


def _parse_hyperparameter(
    rule: Rule, name: str, text: str, parameters: Sequence[str]
) -> Sequence[Expression | str | None]:
    parameter = rule.parameter(name)
    with errors_prefixed(f"--hyper {name}"):
        items = [item for item in items_of(text) if normalise_name(item) != "auto"]
        default = [None] if len(items) < len(items_of(text)) else []
        if parameter.is_text or not items:
            return [*default, *(str(parameter.checked(word)) for word in items)]
        if re.search(r"\bt\b", text):
            raise InputError("it is fixed for a whole run. Write T, or use step.t in your update.")
        variables = (*VARIABLES, *parameters, *(k for k in rule.numeric_parameters if k != name))
        return [
            *default,
            *parse_values(",".join(items), variables, parameter.whole, parameter.checked),
        ]


def _takes(rule: Rule, part: str) -> bool:
    if part in ("batch", "sampling"):
        return rule.stochastic
    if part in ("momentum", "momentum_kind", "step_kind"):
        return rule.is_gradient_step
    return part == "radius" or not rule.solves


def _canonical(rule: Rule, settings: dict[str, Expression | str | None]) -> Variant:
    """Build a variant without the parts that have no effect, so that equal ones compare equal."""
    hyper = tuple((k.name, settings[k.name]) for k in rule.parameters if settings.get(k.name))
    parts = {part: settings[part] for part in PARTS if part in settings and _takes(rule, part)}
    if not parts.get("momentum"):
        parts.pop("momentum_kind", None)
    suffix = parts.pop("suffix", parse_expression("0.5"))
    if parts.get("iterate") == "suffix":
        parts["suffix"] = suffix
    if rule.solves:
        parts["iterate"] = SOLUTION
    return Variant(rule, hyper=hyper, **parts)  # type: ignore[arg-type]


def variants(
    rule: Rule,
    typed: Mapping[str, str],
    parameters: Sequence[str] = (),
    hyperparameters: Sequence[str] = (),
) -> list[Variant]:
    """Return a variant for each combination of the lists of parts and of hyperparameters.

    A part's formula may use the `parameters`, and the `hyperparameters` of any algorithm that runs.
    """
    names = (*parameters, *hyperparameters)
    lists: dict[str, Sequence[Expression | str | None]] = {
        part: _parse_list(part, typed[part], names) for part in PARTS if part in typed
    }
    for name in (each.name for each in rule.parameters if each.name in typed):
        lists[name] = _parse_hyperparameter(rule, name, typed[name], parameters)
    if math.prod(map(len, lists.values())) > 100 * MOST_ALGORITHMS:
        raise too_many_algorithms()
    combinations = (dict(zip(lists, values, strict=True)) for values in product(*lists.values()))
    return list(dict.fromkeys(_canonical(rule, settings) for settings in combinations))


def too_many_algorithms() -> InputError:
    return InputError(
        f"these lists make more than {MOST_ALGORITHMS} algorithms, which one figure cannot tell "
        "apart. Shorten them, or name one algorithm with --algorithm."
    )


def check_suited(variant: Variant, problem: Problem, name: str) -> None:
    """Raise InputError if the variant has a part that the problem's family does not support."""
    family = problem.family
    if variant.rule.solves and family.why_no_solver:
        raise InputError(
            f"{name} {family.why_no_solver}, so {variant.name} has nothing to find. Choose one "
            "that takes steps."
        )
    usual = Variant(variant.rule, iterate=family.default_iterate)
    for part, reason in family.unsupported_settings.items():
        if getattr(variant, part) != getattr(usual, part):
            raise InputError(f"{name} {reason}. Leave out --{part.replace('_', '-')}.")


def _uses(variant: Variant, part: str) -> bool:
    needed = {"momentum_kind": variant.momentum, "suffix": variant.suffix}
    return _takes(variant.rule, part) and needed.get(part, True) is not None


def check_all_used(found: list[Variant], typed: Mapping[str, str]) -> None:
    """Raise InputError for a flag that affects none of these variants."""
    for part in PARTS:
        if part in typed and not any(_uses(each, part) for each in found):
            flag, fix = "--" + part.replace("_", "-"), _HOW_TO_USE.get(part, "--algorithm sgd")
            raise InputError(f"{flag} has no effect here. Leave it out, or give {fix}.")
