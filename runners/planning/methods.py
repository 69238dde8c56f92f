"""Read the options that say what runs on a construction: its algorithms and its metrics."""

import os
from collections.abc import Mapping
from typing import Any

from ...analysis.wording import EXCESS
from ...constructions.core.problem import Problem
from ...errors import InputError, errors_prefixed, match_name, normalise_name
from ..backends.executor import Backend
from ..catalogue import Entry
from ..core import measures
from ..core.measures import Measure, find_measure
from ..core.quantiles import Quantile
from ..core.rule import GD, SGD, Rule, find_rule, hyperparameters_of
from ..core.variant import PARTS, Variant
from . import variants
from .typed import as_text, assignments, text_of
from .values import parse_values

_MOST_QUANTILES = 32  # each has four columns, and a panel for every sweep


def _items(given: object) -> list[Any]:
    """Flatten a list, and split text at its commas, unless it is the name of a file."""
    if isinstance(given, list | tuple) and given:
        return [item for each in given for item in _items(each)]
    if isinstance(given, str) and not os.path.isfile(given):
        return given.split(",")
    return [given]


def _require_distinct_names(found: list[Rule] | list[Measure], kind: str) -> None:
    names = [normalise_name(each.name) for each in found]
    for name in (name for name in names if names.count(name) > 1):
        raise InputError(f"two {kind} are called {name}. Give one another name=.")


def _default_algorithms(entry: Entry, backend: Backend, stated: Mapping[str, str]) -> str:
    default = stated.get("algorithm", ",".join(entry.algorithms))
    if "," in default and entry.problem.deterministic and not entry.alias:
        return GD.name
    return (backend.only_algorithm or default) if "," in default else default


def _choices(given: object) -> list[tuple[Rule, dict[str, str]]]:
    """Pair each chosen algorithm with the settings that were given for it alone."""
    rules: dict[object, Rule] = {}  # so that a file that is named twice is loaded once
    found = []
    for item in given if isinstance(given, list | tuple) and given else [given]:
        own = dict(item) if isinstance(item, Mapping) else {"name": item}
        names = [own.pop(key) for key in list(own) if normalise_name(str(key)) == "name"]
        if not names:
            raise InputError(f'an algorithm needs a name, such as "sgd". {own!r} has none.')
        chosen = []
        for name in _items(names):
            key = str(name) if isinstance(name, str | os.PathLike) else id(name)
            chosen.append(rules[key] if key in rules else rules.setdefault(key, find_rule(name)))
        for rule in sorted(chosen, key=lambda rule: (rule is not GD, rule is not SGD)):
            known = ("name", *PARTS, *(each.name for each in rule.parameters))
            keys = {key: match_name(str(key), known, "key of an algorithm") for key in own}
            found.append((rule, {keys[key]: as_text(str(key), own[key]) for key in own}))
    _require_distinct_names(list(dict.fromkeys(rule for rule, _ in found)), "algorithms")
    return found


def _hyperparameters(
    options: Mapping[str, Any], rules: list[Rule], problem: Problem
) -> dict[str, str]:
    names = dict.fromkeys(each.name for rule in rules for each in rule.parameters)
    owners = " and ".join(dict.fromkeys(rule.name for rule in rules))
    typed: dict[str, str] = {}
    parameters = {each.name for each in problem.parameters}
    for key, value in assignments(options, "params"):
        if key in names.keys() - parameters:
            raise InputError(
                f"{key} is a hyperparameter. Write --hyper {key}={as_text(key, value)}."
            )
    for key, value in assignments(options, "hyper"):
        if key in parameters - names.keys():
            raise InputError(f"{key} is a parameter of {problem.name}. Give it with --set {key}=….")
        if normalise_name(key) in (*PARTS, "eta"):
            raise InputError(f"{key} has a flag of its own. Write --{key} {as_text(key, value)}.")
        name = match_name(key, names, f"hyperparameter of {owners}")
        if name in typed:
            raise InputError(f"--hyper {name} is given twice. Write one list, such as {name}=A,B.")
        typed[name] = as_text(f"hyper {key}", value)
    return typed


def algorithms_from(
    options: Mapping[str, Any], entry: Entry, backend: Backend, stated: Mapping[str, str]
) -> tuple[Variant, ...]:
    """Read `algorithm`: names, files, objects, or mappings that override the shared settings."""
    problem, given = entry.problem, options.get("algorithm")
    choices = _choices(_default_algorithms(entry, backend, stated) if given is None else given)
    shared = {part: text for part in PARTS if (text := text_of(options, part)) is not None}
    hyper = _hyperparameters(options, [rule for rule, _ in choices], problem)
    usual = {"iterate": stated.get("iterate", problem.family.default_iterate)}
    hyper_names = hyperparameters_of(rule for rule, _ in choices)
    found: list[Variant] = []
    by_settings: dict[object, list[Variant]] = {}
    for rule, own in choices:
        typed = usual | shared | hyper | own
        new = variants.variants(rule, typed, problem.numeric_parameters, hyper_names)
        by_settings.setdefault(tuple(own.items()), []).extend(new)
        found += new
    for own_settings, those in by_settings.items():
        variants.check_all_used(those, dict(own_settings))  # type: ignore[call-overload]
    variants.check_all_used(found, shared)
    for each in found:
        variants.check_suited(each, problem, entry.name)
    return tuple(dict.fromkeys(found))


def _level(value: float) -> None:
    if not 0 < value < 1:
        raise InputError(f"it must be above 0 and below 1, as 0.9 is for 90%, not {value:g}.")


def quantiles_from(options: Mapping[str, Any], metrics: tuple[str, ...]) -> tuple[Quantile, ...]:
    if (typed := text_of(options, "quantile")) is None:
        return ()
    with errors_prefixed("--quantile"):
        levels = [float(each()) for each in parse_values(typed, (), False, _level)]
        if len(levels) > _MOST_QUANTILES:
            raise InputError(
                f"it takes up to {_MOST_QUANTILES} levels, not {len(levels)}. For the whole "
                "distribution, use --save-trials."
            )
    return tuple(Quantile(metric, level) for metric in metrics for level in levels)


def metrics_from(
    options: Mapping[str, Any], problem: Problem, coupled: bool
) -> tuple[tuple[str, ...], tuple[Measure, ...]]:
    """Read `metric`. Return the columns to fit, and the metrics that are scored only on demand."""
    if (given := options.get("metric")) is None:
        # Only on random training sets is the implied gap an estimate of the generalization gap.
        of_a_pair = measures.DISTANCES if problem.construction.neighbours else measures.STABILITY
        return of_a_pair if coupled else (EXCESS,), ()
    usual = [each.name for each in (*measures.BASIC, *measures.added_by(problem))]
    if coupled:
        usual += measures.OF_A_PAIR
    usual = [name.removeprefix("log10_") for name in usual]
    names, further = [], []
    for item in dict.fromkeys(_items(given)):
        if not measures.FOLDER.is_users(item) and not os.path.isfile(f"{item}.py"):
            item = match_name(item, dict.fromkeys([*usual, *measures.FOLDER.names]), "metric")
        if item not in usual:
            further.append(find_measure(item))
            if further[-1].name in usual:
                raise InputError(
                    f"{problem.name} already has a metric called {further[-1].name}. Give "
                    "yours another name=."
                )
        names.append(item if item in usual else further[-1].name)
    further = list(dict.fromkeys(further))
    _require_distinct_names(further, "metrics")
    return tuple(dict.fromkeys(names)), tuple(further)
