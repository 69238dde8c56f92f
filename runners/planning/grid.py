"""A grid is a list of values for each setting, and its points are their Cartesian product."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, product
from typing import TypeAlias

from ...analysis.expressions import Expression
from ...constructions.core.definition import Parameter, Point, Value
from ...constructions.core.problem import Problem
from ...errors import InputError, errors_prefixed, match_name, normalise_name
from ..core.formulas import Setting, Settings, require_known, values_of
from ..core.rule import hyperparameters_of
from ..core.variant import Variant
from ..engine import limits
from .values import parse_values, whole_number

Choice: TypeAlias = Mapping[str, Setting]  # one value of each setting

# The settings that every construction has, and the variable that each of them fixes.
CORE = {"eta": "eta", "steps": "steps", "horizon": "tau", "n": "n"}


def core_name(typed: str) -> str:
    """Return the usual name of a setting that has several, as T is `steps`."""
    name = normalise_name(typed)
    return {"t": "steps", "tau": "horizon", "η": "eta", "τ": "horizon"}.get(name, name)


def _checked(name: str, value: float) -> float:
    if name == "steps":
        return whole_number("T", value, 1, limits.LARGEST_STEPS)
    if name == "n":
        return whole_number("n", value, 1, limits.LARGEST_N)
    if not limits.SMALLEST_ETA <= value <= limits.LARGEST_ETA:
        raise InputError(
            f"{'η' if name == 'eta' else 'the horizon ηT'} must be positive, from "
            f"{limits.SMALLEST_ETA:g} to {limits.LARGEST_ETA:g}, not {value:g}."
        )
    return value


def _parse_setting(
    problem: Problem, name: str, text: str, variables: list[str]
) -> tuple[Setting, ...]:
    if name in CORE:
        others = [variable for variable in variables if variable != CORE[name]]
        with errors_prefixed(f"--{name}", name):
            return parse_values(text, others, name in ("steps", "n"), partial(_checked, name))
    return _parse_parameter(problem.parameter(name), name, text, variables)


def _parse_parameter(
    parameter: Parameter, name: str, text: str, variables: list[str]
) -> tuple[Setting, ...]:
    with errors_prefixed(f"--set {name}", name):
        if parameter.read and os.path.isfile(text):  # whose name may have a comma
            return (parameter.read(text),)
        if parameter.is_text:
            read = parameter.read or partial(match_name, names=parameter.choices, what=name)
            return tuple(dict.fromkeys(read(word.strip()) for word in text.split(",")))
        return parse_values(text, variables, parameter.whole, parameter.checked)


def _steps_for(horizon: float, eta: float) -> int:
    """Return the T nearest to horizon/η, plus one if rounding would break the claims' ηT ≥ 1."""
    steps = round(horizon / eta)
    return steps + 1 if horizon >= 1 > steps * eta * (1 + 1e-12) else steps


def _resolve_core(choice: Choice, others: list[Settings]) -> dict[str, float]:
    """Evaluate η, T and n, in whichever order their formulas allow. Counts are rounded."""
    waiting = {k: v for k, v in choice.items() if k in CORE and isinstance(v, Expression)}
    wanted = {name for formula in waiting.values() for name in formula.names}
    core: dict[str, float] = {}
    while waiting:
        before = len(waiting)
        found, beyond = values_of(others, core, wanted) if wanted - {*CORE.values()} else ([], {})
        for name, formula in list(waiting.items()):
            if formula.names <= (known := beyond | core).keys():
                with errors_prefixed(f"--{name} {formula.text}", name):
                    value = formula(known)
                    value = _checked(name, round(value) if name in ("steps", "n") else value)
                core[CORE[name]] = value
                del waiting[name]
        if {"eta", "tau"} <= core.keys() and "steps" not in core:
            with errors_prefixed(f"--horizon {core['tau']:g} at η = {core['eta']:g}", "horizon"):
                core["steps"] = _checked("steps", _steps_for(core["tau"], core["eta"]))
        if {"eta", "steps"} <= core.keys():
            core["tau"] = core["eta"] * core["steps"]
        if len(waiting) == before:
            if "horizon" in choice and "eta" in waiting and "steps" in waiting["eta"].names:
                raise InputError(
                    "--eta and --horizon depend on each other. Fix η, or give T by --steps."
                )
            formulas = {f"--{name}": formula for name, formula in waiting.items()}
            formulas |= {k: v for each in others if found for k, v in each.formulas().items()}
            require_known(formulas, beyond | core, chain(*found))
    return core


def _evaluated(
    problem: Problem, choice: Choice, algorithm: Variant | None = None
) -> tuple[Point, dict[str, Value]]:
    """Return a point with no parameters yet, and the values of the parameters that are set."""
    given = {problem.parameter(name).name: v for name, v in choice.items() if name not in CORE}
    others = [Settings(problem, given, "--set"), *([algorithm.hyper_settings] if algorithm else [])]
    core = _resolve_core(choice, others)
    found, known = values_of(others, core)
    require_known(
        {k: v for each in others for k, v in each.formulas().items()}, known, chain(*found)
    )
    p = Point(float(core["eta"]), int(core["steps"]), int(core["n"]))
    return p, {name: found[0][name] for name in given}


@dataclass(frozen=True)
class Grid:
    problem: Problem
    settings: Mapping[str, tuple[Setting, ...]]
    algorithm: Variant | None = None  # set only if the formulas use its hyperparameters
    # Points are cached, because each lies on one line for every axis.
    _resolved: dict[object, Point] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def parse(
        cls, problem: Problem, typed: Mapping[str, str], algorithms: Sequence[Variant] = ()
    ) -> "Grid":
        if {"steps", "horizon"} <= typed.keys():
            raise InputError("--steps and --horizon both set T. Give one of them.")
        settings, hyper = {}, hyperparameters_of(each.rule for each in algorithms)
        variables = list(dict.fromkeys([*CORE.values(), *problem.numeric_parameters, *hyper]))
        for name, text in typed.items():
            settings[name] = _parse_setting(problem, name, text, variables)
            if (size := math.prod(map(len, settings.values()))) > limits.LARGEST_GRID:
                raise InputError(
                    f"the grid has at least {size} points, and the limit is "
                    f"{limits.LARGEST_GRID}. Shorten a list."
                )
        untyped = [
            each.name for each in problem.parameters if each.typed_by_default and each.name in typed
        ]
        # Whether a range is rounded depends on the default's type, which the first point shows.
        if untyped and {"eta", "n"} <= typed.keys() and {"steps", "horizon"} & typed.keys():
            algorithm = (
                cls(problem, settings).under(algorithms[0]).algorithm if algorithms else None
            )
            for name in untyped:
                first = {key: values[0] for key, values in settings.items()}
                parameter = problem.parameter_at(name, *_evaluated(problem, first, algorithm))
                settings[name] = _parse_parameter(parameter, name, typed[name], variables)
        return cls(problem, settings)

    @cached_property
    def _hyperparameters_used(self) -> dict[str, str]:
        """Map each hyperparameter in the formulas to a flag that uses it."""
        own = {*CORE.values(), *self.problem.numeric_parameters}
        return {
            variable: f"--{name}" if name in CORE else f"--set {name}"
            for name, values in self.settings.items()
            for value in values
            if isinstance(value, Expression)
            for variable in value.names - own
        }

    def under(self, algorithm: Variant) -> "Grid":
        """Return the grid of one algorithm, whose points may depend on its hyperparameters."""
        for name, flag in self._hyperparameters_used.items():
            if name not in algorithm.rule.numeric_parameters:
                raise algorithm.lacks(name, flag)
        return replace(self, algorithm=algorithm) if self._hyperparameters_used else self

    @property
    def axes(self) -> list[str]:
        """The settings that take several numbers, all of which suit a logarithmic axis."""
        return [
            name
            for name, values in self.settings.items()
            if len(values) > 1
            and all(isinstance(v, Expression) and (v.names or v() > 0) for v in values)
        ]

    def variants(self) -> Iterator[tuple[dict[str, str], "Grid"]]:
        """Yield a grid for each combination of the text-valued parameters, such as `start`."""
        words = {name: each for name, each in self.settings.items() if isinstance(each[0], str)}
        for combination in product(*words.values()):
            chosen = dict(zip(words, map(str, combination), strict=True))
            narrowed = {name: (word,) for name, word in zip(words, combination, strict=True)}
            yield chosen, replace(self, settings={**self.settings, **narrowed})

    def lines(self, axis: str) -> Iterator[tuple[Choice, dict[Point, Choice]]]:
        """Yield each choice of the other settings, with its distinct points along `axis`."""
        others = {name: values for name, values in self.settings.items() if name != axis}
        for combination in product(*others.values()):
            fixed = dict(zip(others, combination, strict=True))
            choices = ({**fixed, axis: value} for value in self.settings[axis])
            yield fixed, {self.point(choice): choice for choice in choices}

    def choices(self) -> Iterator[Choice]:
        """Yield each choice of all the settings."""
        for combination in product(*self.settings.values()):
            yield dict(zip(self.settings, combination, strict=True))

    def points(self) -> list[Point]:
        return list(dict.fromkeys(map(self.point, self.choices())))

    def corners(self) -> list[Point]:
        """Return the corners of the grid, where the costs are at their extremes."""
        numeric = {name: self.settings[name] for name in self.axes[:6]}
        ends = {name: (values[0], values[-1]) for name, values in numeric.items()}
        return replace(self, settings={k: v[:1] for k, v in self.settings.items()} | ends).points()

    def point(self, choice: Choice) -> Point:
        key = frozenset(choice.items())
        if key not in self._resolved:
            self._resolved[key] = self._resolve(choice)
        return self._resolved[key]

    def _resolve(self, choice: Choice) -> Point:
        p, params = _evaluated(self.problem, choice, self.algorithm)
        return self.problem.point(p.eta, p.steps, p.n, **params)
