"""A cell is one algorithm on one construction at one fully resolved grid point."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..analysis.expressions import Expression
from ..constructions.core.definition import Point, Samples, Vector
from ..constructions.core.problem import Problem
from ..constructions.core.streams import PICKS, REPLACED, START, Stream, Words, key_of, trial_key
from .core.measures import (
    ALONG_A_RUN,
    BASIC,
    COUPLED,
    DISTANCE,
    GRADIENT_NORM,
    RISKS,
    UNCONVERGED,
    Measure,
    added_by,
)
from .core.quantiles import Quantile
from .core.variant import Variant

DEFAULT_TEST_SAMPLES = 1024
# The settings of a cell that are not fields of its variant.
ALGORITHM, METRIC, STABILITY, TRAJECTORY = "algorithm", "metric", "stability", "trajectory"


@dataclass(frozen=True)
class Cell:
    problem: Problem
    point: Point
    algorithm: Variant
    trials: int = 1
    seed: int = 0
    test_samples: int = DEFAULT_TEST_SAMPLES  # per trial, where the risk is estimated
    checkpoints: tuple[int, ...] = ()  # the steps after which a trajectory is scored
    # For stability: t₀, the initial steps in which conditional runs avoid the replaced sample.
    coupled: Expression | None = None
    metrics: tuple[Measure, ...] = ()  # those that were asked for, beyond the usual ones
    # These two change its row, and not its trials.
    risks_shown: tuple[Measure, ...] = ()  # those of `measures.RISKS` that were asked for
    quantiles: tuple[Quantile, ...] = ()
    paired: bool = False  # whether it shares its random draws with the other points
    # In a search, all the candidates draw from this key, and so share their random numbers.
    common_key: int | None = None
    found: tuple[tuple[str, Any], ...] = ()  # the columns of the search that chose this cell
    first: int = 0  # a batch leaves out the trials before this one
    whole: "Cell | None" = None  # the cell on the direct sum of which this is a part
    index: int = 0  # its position among the parts of that sum
    # One object for all the batches of a cell in one run, under which they share their set-up.
    origin: object = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.problem.name} {self.algorithm.name} at {self.point}"

    @property
    def numbers(self) -> range:
        return range(self.first, self.trials)

    @property
    def deterministic(self) -> bool:
        """Whether every trial gives the same result."""
        rule, problem = self.algorithm.rule, self.problem
        same_sets = (self.on_own_pair and not problem.estimated) or not problem.draws_training_set
        same_steps = problem.deterministic or (same_sets and not rule.stochastic)
        return same_steps and not (rule.noisy or problem.starts_at_random)

    @property
    def on_own_pair(self) -> bool:
        """Whether stability is measured on the construction's own two training sets."""
        return bool(self.coupled and self.problem.construction.neighbours)

    @cached_property
    def parts(self) -> tuple["Cell", ...]:
        """A cell for each part of a direct sum. Any other cell is its own only part."""
        if len(self.problem.parts) == 1:
            return (self,)
        parts = (
            replace(self, problem=part, point=p, whole=self, index=index)
            for index, (part, p) in enumerate(self.problem.parts_at(self.point))
        )
        # One trial of a deterministic part serves for all the trials of the sum.
        return tuple(replace(c, first=0, trials=1) if c.deterministic else c for c in parts)

    @property
    def pieces(self) -> tuple["Cell", ...]:
        """The cells that a back end runs: the parts, unless something sees the whole iterate."""
        # An estimate of one part's squared gradient may be negative.
        norms = {DISTANCE} if self.problem.estimated else {DISTANCE, GRADIENT_NORM}
        separable = self.algorithm.rule.is_gradient_step and norms.issuperset(self.metrics)
        return self.parts if separable else (self,)

    @cached_property
    def _always_shown(self) -> tuple[Measure, ...]:
        return *(ALONG_A_RUN if self.checkpoints else ()), *added_by(self.problem)

    @cached_property
    def usual_metrics(self) -> tuple[Measure, ...]:
        return tuple(dict.fromkeys([*BASIC, *RISKS, *self._always_shown]))

    @cached_property
    def unshown(self) -> tuple[str, ...]:
        """The names of the measures that are stored, and left out of the results."""
        shown = *self.risks_shown, *self._always_shown
        return tuple(each.name for each in RISKS if each not in shown)

    @cached_property
    def measures(self) -> tuple[str, ...]:
        """The names of the quantities that a trial measures, in the order of its row."""
        names = [each.name for each in (*self.usual_metrics, *self.metrics)]
        names += COUPLED if self.coupled else ()
        return (*names, UNCONVERGED) if self.algorithm.rule.solves else tuple(names)

    @property
    def conditional(self) -> bool:
        """Whether conditional pairs run. Only drawing with replacement can avoid a sample."""
        drawn = self.algorithm.rule.stochastic and self.algorithm.sampling == "replacement"
        return bool(self.coupled) and drawn and self.point.n > 1

    @property
    def runs(self) -> int:
        """The number of runs of the algorithm in one trial."""
        return 1 + bool(self.coupled) + 2 * self.conditional

    @property
    def stated_at(self) -> Point:
        """The point in whose terms the algorithm's formulas are written."""
        return (self.whole or self).point

    @cached_property
    def hyperparameters(self) -> Point:
        return self.algorithm.hyperparameters_at(self.stated_at)

    @cached_property
    def t0(self) -> int:
        if not (self.coupled and self.conditional):
            return 0
        variables = self.algorithm.variables_at(self.stated_at)
        for name in self.coupled.names - variables.keys():
            raise self.algorithm.lacks(name, "--t0")
        return round(self.coupled(variables))

    @property
    def tested(self) -> int:
        """The number of test samples on which each trial's risk is estimated."""
        spare = self.problem.spare_samples(self.point)
        return int(min(self.test_samples, spare)) if self.problem.estimated else 0

    @cached_property
    def settings(self) -> tuple[str, ...]:
        """The ways in which it differs from plain GD or SGD, scored once for its risk and gap."""
        beyond_the_variant = {
            ALGORITHM: not self.algorithm.rule.is_gradient_step,
            STABILITY: self.coupled,
            TRAJECTORY: self.checkpoints,
            METRIC: self.metrics,
        }
        own = (each for each in self.algorithm.settings if each != "radius" or self._ball_can_act)
        return *filter(beyond_the_variant.get, beyond_the_variant), *own

    def _smoothness_if_realizable(self) -> float:
        """Return L for GD or SGD on a smooth, convex and realizable built-in, and else infinity."""
        problem, rule = self.problem, self.algorithm.rule
        known = problem.built_in and len(problem.parts) == 1 and problem.is_smooth_and_convex
        if not (known and problem.construction.realizable and rule.is_gradient_step):
            return math.inf
        return problem.stated("smoothness", self.point) or math.inf

    @cached_property
    def _reach(self) -> tuple[float, float]:
        """Bound the norms of the minimiser and of the iterates without a ball, or give infinities.

        On a realizable problem a step of at most 2/L never moves away from the minimiser.
        """
        form, algorithm, p = self.problem.shortcuts.sparse_form, self.algorithm, self.stated_at
        limit = 2 / self._smoothness_if_realizable()
        if not form or algorithm.momentum or p.eta * algorithm.schedule_bounds(p).largest > limit:
            return math.inf, math.inf
        centre = self.problem.minimiser_norm(self.point) or 0.0
        return centre, centre + (self.problem.stated("start_distance", self.point) or math.inf)

    @property
    def _ball_can_act(self) -> bool:
        return self.radius < self._reach[1]

    @property
    def steps_can_leave_ball(self) -> bool:
        """Whether more than the start may need projecting."""
        return self.radius < math.inf and self._ball_can_act and self._reach[0] > 0

    @cached_property
    def _momentum_is_safe(self) -> bool:
        """Whether this is heavy ball with ηL ≤ 1 − β, at constant η and β, on independent batches.

        With z = w + β·v/(1 − β), the mean of ‖z − w*‖² plus a multiple of the last training risk
        then never rises on a realizable problem.
        """
        algorithm, p = self.algorithm, self.stated_at
        plain = set(algorithm.settings) <= {"momentum", "batch", "iterate", "suffix"}
        if not (plain and algorithm.momentum and "t" not in algorithm.momentum.names):
            return False
        return bool(p.eta * self._smoothness_if_realizable() <= 1 - algorithm.betas(p, range(1))[0])

    @property
    def moving_part_only(self) -> bool:
        """Whether steps leave out the coordinates that never move, which differ in coupled runs."""
        rule, possible = self.algorithm.rule, bool(self.problem.shortcuts.moving_part)
        return possible and rule.zero_respecting and not (rule.solves or self.coupled)

    @cached_property
    def steps_beyond_stability(self) -> bool:
        """Whether a step size exceeds 2/L in some part, which is a plain gradient step's limit."""
        if len(self.parts) > 1:
            return any(part.steps_beyond_stability for part in self.parts)
        smoothness = self.problem.stated("smoothness", self.point)
        if smoothness is None or not self.algorithm.rule.is_gradient_step:
            return False
        return self.largest_step * smoothness > 2

    @cached_property
    def largest_step(self) -> float:
        """The largest step size, of up to 1024 that are spread over the run."""
        p = self.stated_at
        if not self.algorithm.schedule:
            return p.eta
        return float(self.algorithm.etas(p, range(0, p.steps, -(-p.steps // 1024))).max())

    @property
    def watched(self) -> bool:
        """Whether the iterates are monitored for growth, whose record then follows the measures.

        On a built-in, a step with no momentum is safe up to 2/L. Beyond that, the risk alone shows
        whether it diverged only if the problem is realizable.
        """
        rule = self.algorithm.rule
        decided = self.problem.built_in and rule.is_gradient_step and not self.algorithm.momentum
        if decided and not all(part.construction.realizable for part in self.problem.parts):
            decided = not self.steps_beyond_stability
        decided = decided or self._momentum_is_safe
        return self.problem.family.growth_is_divergence and not (decided or rule.solves)

    @property
    def radius(self) -> float:
        """The radius of the projection ball: the smaller of the algorithm's and the problem's."""
        own = self.problem.stated("radius", self.point)
        return min(self.algorithm.radius_at(self.stated_at), math.inf if own is None else own)

    @cached_property
    def balls(self) -> list[tuple[slice, float]]:
        """Each part's coordinates and radius, if any part is projected."""
        radii = [part.radius for part in self.parts]
        if min(radii) == math.inf:
            return []
        return list(zip(self.problem.spans(self.point), radii, strict=True))

    @property
    def batch(self) -> int:
        return self.algorithm.batch_at(self.stated_at)

    @cached_property
    def windows(self) -> list[range]:
        """The steps, counted from 0, whose iterates each output averages.

        An empty window means that the output is the iterate that follows its `stop`.
        """
        stops = self.checkpoints or (self.point.steps,)
        return [range(stop - self.algorithm.averaged(self.stated_at, stop), stop) for stop in stops]

    @cached_property
    def picks_key(self) -> np.uint64:
        """The RNG key for SGD's indices, shared by a point's algorithms and by a sum's parts."""
        if self.common_key is not None:
            return np.uint64(self.common_key)
        owner = self.whole or self
        return owner.problem.stream_key(None if self.paired else owner.point, self.seed)

    @cached_property
    def data_key(self) -> np.uint64:
        """The RNG key from which this cell's training sets are drawn."""
        if self.whole is None:
            return self.picks_key
        return key_of({"sum": int(self.picks_key), "part": self.index})

    def keys_of(self, trials: range, purpose: np.uint64) -> Words:
        """Return the RNG key of each of these trials for one purpose, such as drawing data."""
        key = self.picks_key if purpose in (PICKS, REPLACED) else self.data_key
        return trial_key(key, np.arange(trials.start, trials.stop, dtype=np.uint64), purpose)

    def streams(
        self, trials: range, purpose: np.uint64, kind: type[Stream] = Stream
    ) -> Iterator[Any]:
        """Yield each trial's stream, valid until the next. A sum gets a tuple of its parts'."""
        if len(self.parts) > 1:
            return zip(*(part.streams(trials, purpose, kind) for part in self.parts), strict=True)
        return map(kind(self.data_key).restarted, self.keys_of(trials, purpose))

    def stream(self, trial: int, purpose: np.uint64) -> Any:
        return next(self.streams(range(trial, trial + 1), purpose))

    def starts(self, trials: range) -> Callable[[int, Samples], Vector]:
        """Return a function that gives a trial's start from its index in `trials` and its data."""
        problem, p = self.problem, self.point
        if not problem.starts_at_random:
            return lambda index, data: problem.start(data, p)
        if len(self.parts) > 1:
            by_part = [part.starts(trials) for part in self.parts]
            return lambda index, data: np.concatenate(
                [start(index, own) for start, own in zip(by_part, data, strict=True)]
            )
        keys, stream = self.keys_of(trials, START), Stream(self.data_key)
        return lambda index, data: problem.start(data, p, stream.restarted(keys[index]))


def pieces_of(cells: Iterable[Cell]) -> list[Cell]:
    return [piece for cell in cells for piece in cell.pieces]
