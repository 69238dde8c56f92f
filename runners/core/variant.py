"""A variant is an algorithm with its hyperparameters, sampling, schedule and output iterate.

Under GD and SGD, with w_0 = w_1 and Π the projection, step t = 1, …, T is

    w_{t+1} = Π(w_t + β_t·(w_t − w_{t−1}) − η·s_t·g)

where g is the batch's mean gradient at w_t, or under Nesterov's momentum at the point that the
first two terms give.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ...analysis.bounds import variables_at
from ...analysis.expressions import Expression
from ...constructions.core.definition import Point, ScheduleBounds, Value, Vector
from ...errors import InputError, errors_prefixed
from .formulas import Settings, require_known, values_of
from .rule import Rule

SAMPLINGS = ("replacement", "reshuffle", "shuffle_once", "one_pass")
STEP_KINDS = ("nominal", "effective")
MOMENTUM_KINDS = ("heavy_ball", "nesterov")
ITERATES = ("average", "last", "suffix")
SOLUTION = "solution"  # stands for the iterate of an algorithm that takes no steps
_LARGEST_BATCH = 2**26
_LONGEST_SCHEDULE_EXAMINED, _STEPS_AT_ONCE = 2**24, 2**16


@dataclass(frozen=True)
class Variant:
    """An algorithm as a cell runs it. None leaves a part out: no batching, a constant step, …"""

    rule: Rule
    batch: Expression | None = None
    sampling: str = "replacement"
    schedule: Expression | None = None
    step_kind: str = "nominal"  # on the sphere, η·s_t may instead be the step times ‖w‖^(H−2)
    momentum: Expression | None = None
    momentum_kind: str = "heavy_ball"
    radius: Expression | None = None
    iterate: str = "average"
    suffix: Expression | None = None  # the fraction averaged; set only for the suffix average
    hyper: tuple[tuple[str, Expression | str], ...] = ()  # the hyperparameters that were set

    @property
    def name(self) -> str:
        return self.rule.name

    @property
    def params(self) -> dict[str, object]:
        """The parts that differ from the defaults, with numbers evaluated and formulas as typed."""
        usual, found = Variant(self.rule, iterate=self.iterate), dict[str, object]()
        changed = [(k, getattr(self, k)) for k in PARTS if getattr(self, k) != getattr(usual, k)]
        whole = {"batch", *(each.name for each in self.rule.parameters if each.whole)}
        for name, value in (*changed, *self.hyper):
            if isinstance(value, Expression) and not value.names:
                found[name] = int(value()) if name in whole else value()
            else:
                found[name] = value if isinstance(value, str) else value.text
        return found

    @cached_property
    def settings(self) -> tuple[str, ...]:
        """The names of the fields that are not at their defaults, whichever fields there are."""
        optional = (each for each in fields(self) if each.name != "rule")
        return tuple(each.name for each in optional if getattr(self, each.name) != each.default)

    @cached_property
    def params_json(self) -> str:
        return json.dumps(self.params, sort_keys=True)

    @cached_property
    def plain(self) -> bool:
        """Whether this is the papers' GD or SGD, as the tuned kernels and closed forms require."""
        return self.rule.is_gradient_step and self == Variant(self.rule, iterate=self.iterate)

    @property
    def effective(self) -> bool:
        return self.step_kind == "effective"

    def hyperparameters_at(self, p: Point) -> Point:
        """Return the `h` that the algorithm's functions get at p."""
        settings, given = self.hyper_settings, dict[str, Value]()
        if self.hyper:
            with errors_prefixed(f"at {p}"):
                [found], known = values_of([settings], _variables(p))
                require_known(settings.formulas(), known, [*found, *dict(p.params)])
            given = {name: found[name] for name in settings.given}
        return self.rule.hyperparameters_at(p, given)

    @property
    def hyper_settings(self) -> Settings:
        return Settings(self.rule, dict(self.hyper), "--hyper")

    def with_hyperparameters(self, p: Point) -> Point:
        """Add the hyperparameters to p. A name that p already has keeps its meaning."""
        own = dict(self.hyperparameters_at(p).params) if self.rule.parameters else {}
        return replace(p, params=tuple((own | dict(p.params)).items())) if own else p

    def variables_at(self, p: Point) -> dict[str, float]:
        """Return the values of all that a formula may use."""
        return _variables(self.with_hyperparameters(p))

    def batch_at(self, p: Point) -> int:
        if not self.rule.stochastic:
            return p.n
        return round(self.batch(self.variables_at(p))) if self.batch else 1

    def radius_at(self, p: Point) -> float:
        return self.radius(self.variables_at(p)) if self.radius else math.inf

    def averaged(self, p: Point, t: int) -> int:
        """Count the iterates up to w_t that the output averages after t steps; 0 means w_{t+1}."""
        if self.suffix:
            return math.ceil(self.suffix(self.variables_at(p)) * t * (1 - 1e-14))
        return t if self.iterate == "average" else 0

    def etas(self, p: Point, steps: range) -> Vector:
        """Return the step size at each of these steps, which count from 0."""
        if self.schedule is None:
            return np.full(len(steps), p.eta)
        return p.eta * _by_step(
            "schedule", self.schedule, self.with_hyperparameters(p), steps, math.inf
        )

    def schedule_bounds(self, p: Point) -> ScheduleBounds:
        return (
            _bounds_of(self.schedule, self.with_hyperparameters(p))
            if self.schedule
            else ScheduleBounds()
        )

    def etas_at(self, p: Point, counts: Sequence[int]) -> Vector:
        """Return the step size at each of these steps, which count from 1."""
        if self.schedule is None:
            return np.full(len(counts), p.eta)
        return p.eta * self.schedule.over(self.variables_at(p), np.array(counts, dtype=np.float64))

    def betas(self, p: Point, steps: range) -> Vector:
        """Return the momentum coefficient at each of these steps, which count from 0."""
        if self.momentum is None:
            return np.zeros(len(steps))
        return _by_step("momentum", self.momentum, self.with_hyperparameters(p), steps, 1.0)

    def stepped(
        self, w: Vector, previous: Vector, beta: float, state: Any, step: Any, h: Point
    ) -> tuple[Vector, Any]:
        """Return the next iterate, before it is projected, and the update's next state."""
        push = beta * (w - previous) if self.momentum else 0.0
        before, after = (push, 0.0) if self.momentum_kind == "nesterov" else (0.0, push)
        moved, state = self.rule.update(w + before, state, step, h)
        return moved + after, state

    def lacks(self, name: str, flag: str) -> InputError:
        return InputError(f"{flag} uses {name}, which {self.name} lacks. Run it separately.")

    def check_at(self, p: Point) -> None:
        """Raise InputError if a part of the algorithm is invalid at this point."""
        variables = self.variables_at(p)
        for part in (part for part in PARTS if isinstance(getattr(self, part), Expression)):
            formula = getattr(self, part)
            for name in formula.names - {"t", *variables}:
                if name in dict(p.params):
                    raise InputError(
                        f"{formula.text} needs {name} as a number. Give it with --set."
                    )
                raise self.lacks(name, f"--{part}")
        for part, (low, high) in LIMITS.items():
            if formula := getattr(self, part):
                with errors_prefixed(f"--{part} {formula.text} at {p}"):
                    check_size(part, formula(variables), low, high)
        batch = self.batch_at(p)
        if self.sampling != "replacement" and batch > p.n:
            raise InputError(
                f"a batch of {batch} cannot be drawn without replacement from n = {p.n}. "
                "Lower --batch, or write it in n, as in n/4."
            )
        if self.sampling == "one_pass" and p.steps > -(-p.n // batch):
            most = f"'ceil(n/{batch})'" if batch > 1 else "n"
            raise InputError(
                f"one pass over n = {p.n} samples ends after {-(-p.n // batch)} steps, but "
                f"T = {p.steps}. Give a grid such as --n 16:1024:7 --steps {most}."
            )
        # Checking every step could be slow, and the run itself does so. A spread is enough here.
        spread = range(p.steps - 1, -1, -max(1, p.steps // 1024))
        for steps in (range(min(p.steps, 1024)), spread) if self.schedule or self.momentum else ():
            self.etas(p, steps)
            self.betas(p, steps)


PARTS = tuple(part.name for part in fields(Variant))[1:-1]
LIMITS = {"batch": (0.5, _LARGEST_BATCH), "radius": (0.0, 1e100), "suffix": (0.0, 1.0)}


def _variables(p: Point) -> dict[str, float]:
    return variables_at(p.eta, p.steps, p.n, dict(p.params))


@lru_cache(maxsize=4096)
def _bounds_of(schedule: Expression, p: Point) -> ScheduleBounds:
    if p.steps > _LONGEST_SCHEDULE_EXAMINED:
        return ScheduleBounds(0.0, math.inf, True)
    least, largest, rises = math.inf, 0.0, False
    for first in range(0, p.steps, _STEPS_AT_ONCE):
        steps = range(first, min(first + _STEPS_AT_ONCE + 1, p.steps))
        values = _by_step("schedule", schedule, p, steps, math.inf)
        least = min(least, values[values > 0].min(initial=math.inf))
        largest, rises = max(largest, values.max()), rises or bool((np.diff(values) > 0).any())
    return ScheduleBounds(float(least), float(largest), rises)


def check_size(part: str, value: float, low: float, high: float) -> None:
    if not low < value <= high:
        wanted = f"from 1 to {high}" if part == "batch" else f"above 0 and at most {high:g}"
        raise InputError(f"it must be {wanted}, not {value:g}.")


def _by_step(part: str, formula: Expression, p: Point, steps: range, bound: float) -> Vector:
    t = np.arange(steps.start + 1, steps.stop + 1, steps.step, dtype=np.float64)
    values = formula.over(_variables(p), t)
    allowed = (values >= 0) & (values < bound)
    if not allowed.all():
        first = int(np.argmin(allowed))
        wanted = "at least 0 and below 1" if part == "momentum" else "finite and not negative"
        raise InputError(
            f"--{part} {formula.text} is {values[first]:g} at t = {t[first]:.0f}, and must be "
            f"{wanted} for t = 1, …, T (T = {p.steps} here)."
        )
    return values
