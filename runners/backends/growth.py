"""Watch runs for exponential growth, which tells divergence from a risk that grows as a power of T.

Only ratios of distances are used, so the problem's scale and smoothness need not be known.
docs/method.md gives the rules.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...constructions.core.definition import Vector
from ..cells import Cell

# The columns of a trial's record. Noise alone can make one run of SGD seem to grow, so those runs
# are judged together: by how many seem to, and by their squared distances from the start at T/4,
# T/2 and T.
RECORD = ("growth seeming", "growth quarter", "growth half", "growth whole", "ran_away")

_STRETCHES = 8
# An exponential that grows 32-fold as t doubles grows 32²-fold at the next doubling.
_EXPLOSION = 32
# Over the second half of a run, a power law's growth rate falls below 0.8 of what it was.
_STEADY_RATE, _STEADY_GROWTH = 0.9, 1.25
# At each doubling of t, an exponential's logarithm gains twice as much, and a power law's the same.
_GAIN = 1.3
# The least growth over the second half: in most runs, and in their root mean square.
_USUAL_GROWTH, _MEAN_GROWTH = 2, 16
_FEWEST_FOR_A_MEAN = 16
_ROUND_OFF = 1e-9

# Maps trial indices, and a point for each, to those trials' training losses at the points.
TrainingLoss = Callable[[NDArray[np.intp], Vector], Vector]


def _even_stops(steps: int) -> range:
    """Return the ends of equally long stretches of steps, the last of which ends the run."""
    length = max(1, steps // _STRETCHES)
    return range(steps - min(_STRETCHES, steps) * length, steps + 1, length)


def _doubling_stops(steps: int) -> list[int]:
    """Return 1, …, T/4, T/2, T. Step 1 gives a scale even to a run that returns to its start."""
    return sorted(steps >> shift for shift in range(steps.bit_length()))


def _is_noisy(cell: Cell) -> bool:
    rule = cell.algorithm.rule
    return rule.noisy or (rule.stochastic and not cell.problem.deterministic)


def _oscillation_stops(cell: Cell) -> tuple[list[int], list[int]]:
    """Return two lists of the steps at which oscillations are measured.

    The first is evenly spaced over the second half, and needs a run with no noise. The second
    doubles each time, and finds a blow-up that a schedule later ends.
    """
    steps = cell.point.steps
    evenly = [] if _is_noisy(cell) else [stop for stop in _even_stops(steps)[-5:] if stop >= 2]
    return evenly, _doubling_stops(steps)[1:] if cell.algorithm.schedule else []


def watched_steps(cell: Cell) -> list[int]:
    """Return the step counts after which a `GrowthWatch` must see the iterates."""
    steps, (evenly, doubling) = cell.point.steps, _oscillation_stops(cell)
    around_oscillations = (stop - back for stop in (*evenly, *doubling) for back in range(3))
    stretches = _even_stops(steps) if _is_noisy(cell) else ()
    return sorted({*stretches, *_doubling_stops(steps), *around_oscillations} - {0})


def _distances(these: Vector, those: Vector, room: Vector | None = None) -> Vector:
    apart = np.subtract(these, those, out=room)
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", apart, apart)))


def _accelerates(quarter: Vector, half: Vector, whole: Vector, least: float) -> NDArray[np.bool_]:
    """Test if lengths at T/4, T/2, T outgrow any power law, and grow `least`-fold at the end."""
    before, after = np.log(half / quarter), np.log(whole / half)
    return np.asarray((quarter > 0) & (after >= np.maximum(math.log(least), _GAIN * before)))


def _grows_steadily(lengths: Sequence[Vector], floor: Vector) -> tuple[NDArray[np.bool_], Vector]:
    """Return whether evenly spaced lengths grow at a rate that does not slow, and the rates."""
    rates = np.diff(np.log(lengths), axis=0)
    steady = (rates >= _STEADY_RATE * rates[0]).all(axis=0) & (rates[0] > 0) & (lengths[0] > floor)
    return steady & (rates.sum(axis=0) >= math.log(_STEADY_GROWTH)), rates


class _Oscillation(NamedTuple):
    """A measurement of the oscillation that an unstable step causes by overshooting."""

    size: Vector  # the norm of the second difference, in which a slow drift cancels
    reverses: NDArray[np.bool_]  # whether the last step went against the one before it


class GrowthWatch:
    """A monitor of the growth of some trials of one cell. Each array has one row per trial."""

    def __init__(self, cell: Cell, starts: Vector) -> None:
        self._noisy, self._scheduled = _is_noisy(cell), cell.algorithm.schedule is not None
        self._plain_steps = cell.algorithm.rule.is_gradient_step
        self._even, self._doubling = (
            _even_stops(cell.point.steps),
            _doubling_stops(cell.point.steps),
        )
        self._evenly, self._at_doublings = _oscillation_stops(cell)
        self._steps = set(watched_steps(cell))
        self._starts = self._stretch_start = starts.copy()
        self._room = np.empty_like(self._starts)  # fresh memory would cost more than the distances
        self._recent = [self._starts]  # the last iterates seen, up to three
        self._moves: list[Vector] = []  # the length of each stretch's net move
        self._farthest: list[Vector] = []  # the greatest distance from the start, at each doubling
        self._oscillations: dict[int, _Oscillation] = {}

    def see(self, step: int, iterates: Vector) -> None:
        if step not in self._steps:
            return
        oscillating = self._evenly or self._at_doublings
        if oscillating or step in self._even:
            self._recent = [*(self._recent[-2:] if oscillating else ()), iterates.copy()]
        if step in self._doubling:
            distance = _distances(iterates, self._starts, self._room)
            self._farthest.append(np.maximum(distance, self._farthest[-1] if self._farthest else 0))
        if self._noisy and step in self._even:
            if step > self._even[0]:
                self._moves.append(_distances(iterates, self._stretch_start, self._room))
            self._stretch_start = self._recent[-1]
        if step in self._evenly or step in self._at_doublings:
            before, last = np.diff(self._recent, axis=0)
            reverses = np.einsum("ij,ij->i", before, last) < 0
            self._oscillations[step] = _Oscillation(_distances(last, before), reverses)

    def _oscillates_ever_wider(self) -> NDArray[np.bool_]:
        sizes, reverses = zip(*(self._oscillations[step] for step in self._evenly), strict=True)
        steady, rates = _grows_steadily(sizes, _ROUND_OFF * self._farthest[-1])
        # Oscillations about a kink, or beats under momentum, may quicken by chance for a while.
        even = _STEADY_RATE * rates.max(axis=0) <= rates.min(axis=0)
        vast = rates.min(axis=0) >= math.log(2)
        return np.asarray(steady & (even | vast) & reverses[-1] & reverses[-2])

    def _oscillations_exploded(self) -> NDArray[np.bool_]:
        """Test whether the oscillations ever grew 32-fold, and did so in more than one jump."""
        sizes, reverses = map(
            np.array, zip(*map(self._oscillations.get, self._at_doublings), strict=True)
        )
        jumps = np.diff(np.log(np.maximum.accumulate(sizes)), axis=0)
        jumps = np.where(reverses[1:] & reverses[:-1], jumps, 0)
        total = jumps.sum(axis=0)
        return np.asarray((total >= math.log(_EXPLOSION)) & (total - jumps.max(axis=0) >= 1))

    def _exploded(self) -> NDArray[np.bool_]:
        """Test whether the distance from the start grew 32-fold, then 1024-fold, as t doubled."""
        # A noisy run's first moves may be tiny by chance.
        distance = np.reshape(self._farthest, (-1, len(self._starts)))[2 if self._noisy else 0 :]
        jumps = distance[1:] / distance[:-1]
        blown = (distance[:-2] > 0) & (jumps[:-1] >= _EXPLOSION) & (jumps[1:] >= _EXPLOSION**2)
        # Under a constant step, growth that has ended leaves a bounded oscillation, as at a kink.
        going_on = self._scheduled or (jumps[-1:] >= 2).any(axis=0)
        return np.asarray(blown.any(axis=0) & going_on)

    def _seems_to_grow(self) -> NDArray[np.bool_]:
        longest, count = np.maximum.accumulate(self._moves), len(self._moves)
        quarter, half, whole = longest[[count // 4 - 1, count // 2 - 1, count - 1]]
        steady, _ = _grows_steadily(self._moves[-1 - count // 2 :], _ROUND_OFF * self._farthest[-1])
        return _accelerates(quarter, half, whole, _USUAL_GROWTH) | steady

    def _ended_well(
        self, trials: NDArray[np.intp], outputs: Vector, training_loss: TrainingLoss
    ) -> NDArray[np.bool_]:
        """Test whether these runs ended with a loss below the start's, or close to the start.

        The escape from a saddle is exponential too, and a run may recover from a blow-up.
        """
        starts, ends = self._starts[trials], (self._recent[-1][trials], outputs[trials])
        first_loss, *last_losses = (training_loss(trials, w) for w in (starts, *ends))
        distance = np.maximum(*(_distances(w, starts) for w in ends))
        near = distance <= self._farthest[0][trials]
        return np.asarray((np.maximum(*last_losses) <= first_loss) | near)

    def record(self, outputs: Vector, training_loss: TrainingLoss) -> Vector:
        """Return each trial's `RECORD`, once the run has ended with these outputs."""
        found = np.zeros((len(RECORD), len(outputs)))
        if not self._farthest or len(self._farthest) < len(self._doubling):
            return found.T  # every trial has overflowed, which its risk shows
        suspected, squares, diverged = found[0], found[1:4], found[4]
        diverged[self._exploded()] = 1
        if len(self._at_doublings) >= 3:
            (suspected if self._noisy else diverged)[self._oscillations_exploded()] = 1
        if len(self._moves) >= 5:
            suspected[self._seems_to_grow()] = 1
        if self._noisy and len(self._farthest) >= 3:
            squares[:] = np.square(self._farthest[-3:])
        widening = len(self._evenly) >= 3 and self._oscillates_ever_wider()
        diverged[widening] = 1
        jumped = squares[2] > (_MEAN_GROWTH / 2) ** 2 * squares[1]
        if len(flagged := np.flatnonzero(diverged + suspected + jumped)):
            found[:, flagged[self._ended_well(flagged, outputs, training_loss)]] = 0
        # An adaptive step may damp its oscillation again, but a plain one cannot.
        if self._plain_steps:
            diverged[widening] = 1
        return found.T


@np.errstate(all="ignore")
def has_diverged(means: Sequence[float], trials: int) -> bool:
    """Decide from the mean of its trials' records whether a cell has diverged."""
    suspected, *squares, diverged = means
    quarter, half, whole = np.sqrt(squares)
    exploded = whole > _EXPLOSION**2 * half > 0
    in_the_mean = exploded or _accelerates(quarter, half, whole, _MEAN_GROWTH)
    # The majority must exceed what a fair coin gives by two standard deviations.
    most = suspected > 1 / 2 + 1 / math.sqrt(trials)
    return bool(diverged or most or (in_the_mean and trials >= _FEWEST_FOR_A_MEAN))
