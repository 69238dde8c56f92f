"""Choose the points at which premises are tested: along runs, at minimisers, and at random."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from ...constructions.core import samples
from ...constructions.core.definition import Point, Vector
from ...constructions.core.problem import Problem
from ...constructions.core.streams import DATA, FRESH
from ...errors import InputError
from ..backends import preflight
from ..backends.reference import iterates
from ..backends.runner import projected
from ..cells import Cell
from ..core.rule import GD, SGD
from ..core.variant import Variant
from .findings import Probe

DATASETS = 64
RANDOM = "a random point"
_RUNS = 3
_PER_SCALE = 8
_MINIMISERS = 24
_SAMPLES_SCANNED = 8192
_GRADIENTS_A_RUN = 4096
_SCALES = (1e-3, 1e-2, 0.1, 0.3, 1.0, 3.0, 10.0)
_FARTHEST = 1e6  # an iterate beyond this many times the start's norm has diverged


class Probes:
    """The pairs (w, z) at which a problem's premises are tested, and the means to evaluate them."""

    def __init__(self, problem: Problem, p: Point, seed: int) -> None:
        self.problem, self.p = problem, p
        cell = Cell(problem, p, Variant(GD), seed=seed)
        preflight.try_out(cell)
        self._cell, self._draws, self.rng = cell, 0, np.random.default_rng(cell.data_key)
        self.radius = cell.radius
        self.minimiser = problem.minimiser(p)
        start, sets = cell.starts(range(DATASETS)), map(self._data, range(DATASETS))
        both = ((start(trial, data), start(0, data)) for trial, data in enumerate(sets))
        # The latter share one draw of a random start, and so differ by their samples alone.
        self.starts, self.starts_by_sample = zip(*both, strict=True)
        self.on_runs = list(self._along_runs())
        self._centre = self.starts[0] if self.minimiser is None else self.minimiser
        smoothness = problem.stated("smoothness", p) or 1.0
        self._loss_at_origin = smoothness * float(self._centre @ self._centre)  # roughly
        distances = [np.linalg.norm(probe.w - self._centre) for probe in self.on_runs]
        # The farthest that a run gets from the centre is the unit for every other distance.
        self.scale = float(max(distances, default=0.0)) or 1.0
        candidates = [*self.on_runs, *self._at_random()]
        self.unusual = list(self._on_unusual_samples(candidates))
        candidates += [*self._at_empirical_minimisers(), *self.unusual]
        losses = np.array([self.loss(probe.w, probe.z) for probe in candidates])
        # A loss may overflow, or have no value, far from where the algorithm goes.
        self.all = [probe for probe, f in zip(candidates, losses, strict=True) if np.isfinite(f)]
        self._usual_loss = float(np.median(np.abs(losses[np.isfinite(losses)])))

    def _where_defined(self, function: Callable[..., Any], w: Vector, *z: Any) -> Any:
        """Call the function, or return NaN beyond the problem's radius or outside its domain."""
        if np.linalg.norm(w) > self.radius * (1 + 1e-12):
            return np.nan
        try:
            return function(w, *z, self.p)
        except InputError as error:
            if isinstance(error.__cause__, ValueError | ArithmeticError):
                return np.nan
            raise

    def loss(self, w: Vector, z: Any) -> float:
        return float(self._where_defined(self.problem.loss, w, z))

    def gradient(self, w: Vector, z: Any) -> Vector:
        return np.broadcast_to(self._where_defined(self.problem.gradient, w, z), w.shape)

    def risk(self, w: Vector) -> float:
        return float(self._where_defined(self.problem.risk, w))

    def round_off(self, *losses: float) -> float:
        """Bound the round-off in a difference of these losses.

        The bound also covers a square that is expanded about a distant centre.
        """
        return 1e-12 * (sum(map(abs, losses)) + self._usual_loss) + 1e-15 * self._loss_at_origin

    def direction(self) -> Vector:
        drawn = self.rng.normal(size=len(self._centre))
        return drawn / np.linalg.norm(drawn)

    def fresh(self, count: int) -> tuple[list[Any], Vector]:
        """Draw new samples, and return the distinct ones with their counts."""
        self._draws += 1
        drawn = self.problem.sample(self._cell.stream(self._draws, FRESH), count, self.p)
        distinct, counts = samples.distinct(drawn)
        return samples.rows(distinct), counts

    def _data(self, trial: int) -> Any:
        return self.problem.draw_training_set(self._cell.stream(trial, DATA), self.p)

    def _along_runs(self) -> Iterator[Probe]:
        for trial in range(_RUNS):
            data = self._data(trial)
            limit = _FARTHEST * (1 + self.p.tau + np.linalg.norm(self.starts[trial]))
            for rule in (GD, SGD):
                cell = Cell(self.problem, self.p, Variant(rule), seed=self._cell.seed)
                steps = max(4, _GRADIENTS_A_RUN // cell.algorithm.batch_at(self.p))
                for t, w in enumerate(islice(iterates(cell, trial, data), steps), start=1):
                    if not np.linalg.norm(w) < limit:
                        break
                    if t & (t - 1) == 0 or t == self.p.steps + 1:
                        z = samples.row(data, self.rng.integers(self.p.n))
                        yield Probe(w, z, f"iterate {t} of a run of {rule.name.upper()}")

    def _at_random(self) -> Iterator[Probe]:
        drawn = self.problem.sample(self._cell.stream(0, FRESH), _PER_SCALE * len(_SCALES), self.p)
        for number, z in enumerate(samples.rows(drawn)):
            centre = self._centre if number % 2 else self.starts[number]
            # In many dimensions a unit vector hardly moves any one coordinate.
            length = np.sqrt(len(centre)) if number % 4 < 2 else 1.0
            shift = self.scale * _SCALES[number // _PER_SCALE] * length * self.direction()
            yield Probe(projected(centre + shift, 0.99 * self.radius), z, RANDOM)

    def _at_empirical_minimisers(self) -> Iterator[Probe]:
        """Probe where an instance overfits, which random points can miss altogether."""
        if not self.problem.construction.empirical_minimiser:
            return
        drawn = self.problem.sample(self._cell.stream(0, FRESH), _MINIMISERS, self.p)
        for trial, z in enumerate(samples.rows(drawn)):
            w = self.problem.empirical_minimiser(self._data(trial), self.p)
            assert w is not None
            yield Probe(projected(w, 0.99 * self.radius), z, "an empirical minimiser")

    def _on_unusual_samples(self, candidates: list[Probe]) -> Iterator[Probe]:
        """Probe the rarest and most extreme samples of a large draw, where a fault may hide."""
        each, counts = self.fresh(_SAMPLES_SCANNED)
        for w in (self.on_runs[0].w, candidates[-_PER_SCALE * 3].w):
            losses = [self.loss(w, z) for z in each]
            grad_norms = [np.linalg.norm(self.gradient(w, z)) for z in each]
            ranks = np.argsort(
                np.array([counts, losses, np.negative(losses), np.negative(grad_norms)])
            )
            for index in np.unique(ranks[:, :3]):
                yield Probe(w, each[index], "an unusual sample")
