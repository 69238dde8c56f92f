"""Write the sweep that repeats some saved results on another grid."""

import json
import math
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from ...analysis.discovery.doubts import Doubt
from ...analysis.discovery.formulas import monomial
from ...analysis.discovery.measurements import Measurements
from ...analysis.expressions import items_of, parse_expression
from ...analysis.means import Array
from ...analysis.measured_curve import variable_columns
from ...analysis.reading.own_tables import searched_columns
from ...analysis.wording import EXCESS, rounded
from ...errors import normalise_name, shell_word
from ..options import AlgorithmOptions, ClaimOptions, StyleOptions, flags_of

_FLAG_OF = {"eta": "eta", "steps": "steps", "tau": "horizon", "n": "n"}
_REPLACED = {
    *(key for kind in (AlgorithmOptions, ClaimOptions, StyleOptions) for key in flags_of(kind)),
    *("seed", "out", "save_trials"),
}
_POWERS = 1, -1, 0.5, -0.5, 2, -2, 1.5, -1.5
_SAME = 0.02  # logarithms that differ by less are one value, since counts are rounded
_MOST_VALUES = 8


class Axis(NamedTuple):
    """A setting's values on a grid: each of the factors, times a power of another setting."""

    factors: Array
    base: str = ""
    power: float = 0
    is_whole: bool = False

    def typed(self) -> str:
        values = np.maximum(self.factors.round(), 1) if self.is_whole else self.factors
        # Whole numbers and a single value are kept, so that a wider grid has the same points.
        is_exact = np.isclose(values, values.round(), rtol=1e-9, atol=0) | (len(values) == 1)
        shown = (
            f"{v:.10g}" if exact else rounded(v, 3)
            for v, exact in zip(values, is_exact, strict=True)
        )
        power = monomial([("T" if self.base == "steps" else self.base, self.power)])
        suffix = power[1:] if self.power <= 0 else f"*{power}"
        return ",".join((each + suffix).removeprefix("1*") for each in dict.fromkeys(shown))

    @property
    def step(self) -> float:
        """The typical ratio of neighbouring factors, or 2 if there is only one."""
        span, gaps = self.factors[-1] / self.factors[0], len(self.factors) - 1
        return float(span ** (1 / gaps)) if gaps else 2.0


def _distinct(values: Array) -> Array:
    ordered = np.sort(values)
    groups = np.split(ordered, np.flatnonzero(np.diff(np.log(ordered)) > _SAME) + 1)
    return np.array([np.median(group) for group in groups])


def _axes(settings: Mapping[str, Array]) -> dict[str, Axis]:
    """Describe each setting by the fewest factors, given one of those before it."""
    axes: dict[str, Axis] = {}
    for name, values in settings.items():
        ways = [Axis(_distinct(values), is_whole=not (values % 1).any() and name != "eta")]
        for base, power in product(axes, _POWERS):
            ways.append(Axis(_distinct(values / settings[base] ** power), base, power))
        best = min(ways, key=lambda axis: len(axis.factors))
        if len(best.factors) > _MOST_VALUES:
            best = best._replace(
                factors=np.geomspace(best.factors[0], best.factors[-1], _MOST_VALUES)
            )
        axes[name] = best
    return axes


def _typed_flags(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield each flag of a command by its option's name, with its value or an empty text."""
    for word, after in zip(words, [*words[1:], "--"], strict=True):
        if word.startswith("--") or word == "-T":
            flag, _, value = word.partition("=")
            follows = "" if after.startswith("--") or after == "-T" else after
            yield "steps" if flag == "-T" else normalise_name(flag[2:]), value or follows


@dataclass(frozen=True, eq=False)
class NextSweep:
    measured: Measurements  # of one algorithm on one instance
    command: str  # the one that measured it, if that is known

    @cached_property
    def _words(self) -> list[str]:
        is_sweep = self.command.startswith(("scolab sweep ", "scolab stability "))
        return shlex.split(self.command) if is_sweep else ["scolab", "sweep"]

    @cached_property
    def _typed(self) -> list[tuple[str, str]]:
        return list(_typed_flags(self._words))

    @cached_property
    def _known(self) -> dict[str, Array]:
        return variable_columns(self.measured.cells)

    def _settings_in(self, variable: int) -> list[str]:
        spelling = self.measured.variables[variable].spelling
        return sorted(parse_expression(spelling, list(self._known)).names)

    @cached_property
    def _swept(self) -> list[str]:
        """The settings that the variables use, from the one with the fewest values."""
        count = len(self.measured.variables)
        names = dict.fromkeys(name for k in range(count) for name in self._settings_in(k))
        if {"eta", "steps", "tau"} <= names.keys():
            del names["tau"]
        return sorted(names, key=lambda name: (len(_distinct(self._known[name])), name != "n"))

    @cached_property
    def axes(self) -> dict[str, Axis]:
        """The swept settings, and then any of η, T and n that neither they nor the command fix."""
        searched = searched_columns(self.measured.cells).any()
        # A typed list may hold more than this group's one value.
        constant = {key for name, key in _FLAG_OF.items() if np.ptp(self._known[name]) == 0}
        given = {key for key, _ in self._typed if key not in constant} | {*self._swept}
        given |= {str(name).partition("_")[2] for name in searched.index[searched]}
        if {"steps", "tau"} <= {*self._swept}:
            given.add("eta")
        if given & {"tau", "horizon"}:
            given.add("steps")
        others = [name for name in ("n", "steps", "eta") if name not in given]
        return _axes({name: self._known[name] for name in (*self._swept, *others)})

    @property
    def is_a_grid(self) -> bool:
        """Whether the axes describe the points. A claim's own sweeps are separate lines instead."""
        return math.prod(len(axis.factors) for axis in self.axes.values()) <= 2 * len(
            self.measured.cells
        )

    @property
    def can_repeat(self) -> bool:
        return self.is_a_grid or bool(self._typed)

    @property
    def takes_the_rate(self) -> bool:
        """Whether the command's own --rate would be about the quantity that was fitted."""
        return self.measured.metric == EXCESS and self._words[1] == "sweep"

    def folder(self, purpose: str) -> str:
        kind = [] if self._words[1] == "sweep" else [self._words[1]]
        return "results/" + "-".join([self.measured.cells["construction"].iloc[0], *kind, purpose])

    def _as_typed(self, key: str, name: str) -> str:
        """Return the file of a user's construction or algorithm, if the command names it."""
        items = (item for flag, value in self._typed if flag == key for item in items_of(value))
        return next((item for item in items if PurePath(item).stem == name), name)

    def _parameters(self, swept: Collection[str]) -> Iterator[str]:
        """Yield the values for --set. A parameter that was not typed keeps its default."""
        typed = dict(value.partition("=")[::2] for key, value in self._typed if key == "set")
        every = [json.loads(each) for each in self.measured.cells["params"]]
        for name, value in every[0].items():
            is_constant = all(each.get(name) == value for each in every)
            # A word may have been chosen by the claim's own sweeps, as a start is.
            is_chosen = name in typed or not self._typed or (isinstance(value, str) and not typed)
            if name not in swept and is_constant and is_chosen:
                yield f"{name}={value}"
            elif name not in swept and name in typed:
                yield f"{name}={typed[name]}"

    def _flags(self, axes: Mapping[str, Axis]) -> Iterator[tuple[str, str]]:
        first = self.measured.cells.iloc[0]
        params = json.loads(first["params"])
        lists = {name: axis.typed() for name, axis in axes.items()}
        if {"steps", "tau"} <= lists.keys():
            lists["eta"] = ",".join(f"({each})/T" for each in items_of(lists.pop("tau")))
        replaced = _REPLACED | {_FLAG_OF[name] for name in lists if name in _FLAG_OF}
        replaced |= {"regime"} if axes else set()
        replaced |= {"steps", "horizon"} if replaced & {"steps", "horizon"} else set()
        replaced |= {"metric", "quantile"} if self.takes_the_rate else set()
        if not self._typed:
            yield "construction", first["construction"]
            yield from [("metric", self.measured.metric)] * (self.measured.metric != EXCESS)
            yield "trials", str(int(first["trials"]))
        if first.get("backend", "cpu") != "cpu" and "backend" not in dict(self._typed):
            yield "backend", first["backend"]
        for key, value in self._typed:
            if key not in replaced and key != "set":
                yield key, value
        yield from (("set", each) for each in self._parameters(lists))
        yield "algorithm", self._as_typed("algorithm", first["algorithm"])
        yield from [("iterate", first["iterate"])] * (first["iterate"] in ("last", "suffix"))
        for name, value in json.loads(first["algorithm_params"]).items():
            is_setting = name in flags_of(AlgorithmOptions)
            yield (name, str(value)) if is_setting else ("hyper", f"{name}={value}")
        for name, values in lists.items():
            if name in _FLAG_OF:
                yield _FLAG_OF[name], values
            else:
                yield "set" if name in params else "hyper", f"{name}={values}"

    def _command(self, axes: Mapping[str, Axis], *more: tuple[str, str]) -> str:
        words = self._words[:2]
        for key, value in (*self._flags(axes), *more):
            words += [f"--{key.replace('_', '-')}", *[shell_word(value)] * bool(value)]
        return " ".join(words)

    @property
    def _seed(self) -> int:
        return int(float(self.measured.cells.iloc[0].get("seed") or 0))

    def settling(self, doubt: Doubt) -> str:
        """Return the sweep with the further values that would settle a doubt."""
        assert doubt.variable is not None
        own = [name for name in self._settings_in(doubt.variable) if name in self.axes]
        if doubt.untie:  # the setting that follows the others is the one to set free
            own = [name for name in self._swept if len(self.axes[name].factors) == 1] or own
        name = own[-1] if own else self._swept[0]
        axis, factors = self.axes[name], self.axes[name].factors
        if doubt.untie:
            further = np.outer(factors[[0]], [1 / 4, 4, 16]).ravel()
        elif doubt.factor == 1:
            further = np.sqrt(factors[1:] * factors[:-1])
        else:
            step = max(axis.step, 2)
            count = np.ceil(abs(np.log(doubt.factor)) / np.log(step) - 0.1)
            steps = step ** np.arange(1, count + 1)
            further = factors[-1] * steps if doubt.factor > 1 else factors[0] / steps
        wider = axis._replace(factors=np.unique([*factors, *further]))
        return self._command(self.axes | {name: wider}, ("out", self.folder("wider")))

    def _falls(self, name: str) -> bool:
        """Tell whether order notation takes a setting toward 0."""
        return name == "eta" or bool(self._known[name].max() <= 1)

    @property
    def toward(self) -> str:
        """The limit of each axis, as --toward takes it."""
        ends = [f"{k}={'small' if self._falls(k) else 'large'}" for k in self._swept]
        return ",".join(ends) if any(map(self._falls, self._swept)) else "large"

    def testing(self, claim: Mapping[str, str]) -> str:
        """Return a sweep on another seed, with each value half a step nearer to its limit.

        Points that form no grid are kept as they are.
        """
        axes = dict(self.axes) if self.is_a_grid else {}
        for name in (name for name in self._swept if name in axes and len(axes[name].factors) > 1):
            shift = axes[name].step ** (-0.5 if self._falls(name) else 0.5)
            axes[name] = axes[name]._replace(factors=axes[name].factors * shift)
        return self._command(
            axes, ("seed", str(self._seed + 1)), *claim.items(), ("out", self.folder("test"))
        )
