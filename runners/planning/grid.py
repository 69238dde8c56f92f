"""A grid is a list of values for each setting, and its points are their Cartesian product."""

import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import TypeAlias

from ...analysis.expressions import Expression
from ...constructions.core.definition import Parameter, Point, Value
from ...constructions.core.problem import Problem
from ...errors import InputError, errors_prefixed, match_name, normalise_name
from ..engine import limits
from .values import parse_values, whole_number

Setting: TypeAlias = Expression | str  # a formula, or one of a parameter's choices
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


def _parse_setting(problem: Problem, name: str, text: str) -> tuple[Setting, ...]:
    if name in CORE:
        others = [variable for variable in CORE.values() if variable != CORE[name]]
        with errors_prefixed(f"--{name}", name):
            return parse_values(text, others, name in ("steps", "n"), partial(_checked, name))
    return _parse_parameter(problem.parameter(name), name, text)


def _parse_parameter(parameter: Parameter, name: str, text: str) -> tuple[Setting, ...]:
    with errors_prefixed(f"--set {name}", name):
        if parameter.read and os.path.isfile(text):  # whose name may have a comma
            return (parameter.read(text),)
        if parameter.is_text:
            read = parameter.read or partial(match_name, names=parameter.choices, what=name)
            return tuple(dict.fromkeys(read(word.strip()) for word in text.split(",")))
        return parse_values(text, list(CORE.values()), parameter.whole, parameter.checked)


def _steps_for(horizon: float, eta: float) -> int:
    """Return the T nearest to horizon/η, plus one if rounding would break the claims' ηT ≥ 1."""
    steps = round(horizon / eta)
    return steps + 1 if horizon >= 1 > steps * eta * (1 + 1e-12) else steps


def _resolve_core(choice: Choice) -> dict[str, float]:
    """Evaluate η, T and n, in whichever order their formulas allow. Counts are rounded."""
    waiting = {name: value for name, value in choice.items() if name in CORE}
    known: dict[str, float] = {}
    while waiting:
        before = len(waiting)
        for name, formula in list(waiting.items()):
            assert isinstance(formula, Expression)
            if formula.names <= known.keys():
                with errors_prefixed(f"--{name} {formula.text}", name):
                    value = formula(known)
                    value = _checked(name, round(value) if name in ("steps", "n") else value)
                known[CORE[name]] = value
                del waiting[name]
        if {"eta", "tau"} <= known.keys() and "steps" not in known:
            with errors_prefixed(f"--horizon {known['tau']:g} at η = {known['eta']:g}", "horizon"):
                known["steps"] = _checked("steps", _steps_for(known["tau"], known["eta"]))
        if {"eta", "steps"} <= known.keys():
            known["tau"] = known["eta"] * known["steps"]
        if len(waiting) == before:
            flags = " and ".join(f"--{name}" for name in waiting)
            raise InputError(
                f"the formulas of {flags} depend on each other. Give one a number, or give T "
                "by --steps."
            )
    return known


def _evaluated(problem: Problem, choice: Choice) -> tuple[Point, dict[str, Value]]:
    """Return a point with no parameters yet, and the values of the parameters that are set."""
    core = _resolve_core(choice)
    p = Point(float(core["eta"]), int(core["steps"]), int(core["n"]))
    params: dict[str, Value] = {}
    names = [name for name in choice if name not in CORE]
    # A parameter's default may depend on the parameters declared before it.
    for name in sorted(names, key=lambda name: problem.parameters.index(problem.parameter(name))):
        setting = choice[name]
        if isinstance(setting, str):
            params[name] = setting
            continue
        is_formula = bool(setting.names)
        parameter = problem.parameter_at(name, p, params) if is_formula else problem.parameter(name)
        with errors_prefixed(f"--set {name}={setting.text}", name):
            value = setting(core)
            params[name] = parameter.checked(round(value) if parameter.whole else value)
    return p, params


@dataclass(frozen=True)
class Grid:
    problem: Problem
    settings: Mapping[str, tuple[Setting, ...]]
    # Points are cached, because each lies on one line for every axis.
    _resolved: dict[object, Point] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def parse(cls, problem: Problem, typed: Mapping[str, str]) -> "Grid":
        if {"steps", "horizon"} <= typed.keys():
            raise InputError("--steps and --horizon both set T. Give one of them.")
        settings = {}
        for name, text in typed.items():
            settings[name] = _parse_setting(problem, name, text)
            if (size := math.prod(map(len, settings.values()))) > limits.LARGEST_GRID:
                raise InputError(
                    f"the grid has at least {size} points, and the limit is "
                    f"{limits.LARGEST_GRID}. Shorten a list."
                )
        untyped = [
            each.name for each in problem.parameters if each.typed_by_default and each.name in typed
        ]
        # Whether a range is rounded depends on the default's type, which the first point shows.
        if {"eta", "n"} <= typed.keys() and {"steps", "horizon"} & typed.keys():
            for name in untyped:
                first = {key: values[0] for key, values in settings.items()}
                parameter = problem.parameter_at(name, *_evaluated(problem, first))
                settings[name] = _parse_parameter(parameter, name, typed[name])
        return cls(problem, settings)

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
            yield chosen, Grid(self.problem, {**self.settings, **narrowed})

    def lines(self, axis: str) -> Iterator[tuple[Choice, dict[Point, Choice]]]:
        """Yield each choice of the other settings, with its distinct points along `axis`."""
        others = {name: values for name, values in self.settings.items() if name != axis}
        for combination in product(*others.values()):
            fixed = dict(zip(others, combination, strict=True))
            choices = ({**fixed, axis: value} for value in self.settings[axis])
            yield fixed, {self.point(choice): choice for choice in choices}

    def choices(self) -> Iterator[tuple[Choice, Point]]:
        """Yield each choice of all the settings, with its point."""
        for combination in product(*self.settings.values()):
            choice = dict(zip(self.settings, combination, strict=True))
            yield choice, self.point(choice)

    def points(self) -> list[Point]:
        return list(dict.fromkeys(p for _, p in self.choices()))

    def corners(self) -> list[Point]:
        """Return the corners of the grid, where the costs are at their extremes."""
        numeric = {name: self.settings[name] for name in self.axes[:6]}
        ends = {name: (values[0], values[-1]) for name, values in numeric.items()}
        return Grid(self.problem, {k: v[:1] for k, v in self.settings.items()} | ends).points()

    def point(self, choice: Choice) -> Point:
        key = frozenset(choice.items())
        if key not in self._resolved:
            self._resolved[key] = self._resolve(choice)
        return self._resolved[key]

    def _resolve(self, choice: Choice) -> Point:
        p, params = _evaluated(self.problem, choice)
        return self.problem.point(p.eta, p.steps, p.n, **params)
