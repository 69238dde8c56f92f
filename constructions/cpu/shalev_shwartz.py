"""The reduced forms of `shalev_shwartz`: ERM from the number of bad coordinates, and one pass."""

import math

import numpy as np

from ..core.definition import Pause, Point, Vector
from ..core.reduced import ReducedRun
from ..core.streams import uniform_at
from ..maths.bad_coordinates import gap_to_next, mean_count
from ..maths.outputs import iterate_weights
from ..shalev_shwartz import height, norm_of_ones, slope
from .compiler import Compiled
from .kernel import Keys
from .kicks import Counts


def _count_bad(keys: Keys, n: int, mean: float) -> Counts:
    """Count each trial's bad coordinates, by going from one to the next."""
    counts = np.zeros(len(keys), dtype=np.int64)
    for trial in range(len(keys)):
        position = gap_to_next(uniform_at(keys[trial], np.uint64(0)), n, n)
        while position <= mean:
            counts[trial] += 1
            position += gap_to_next(uniform_at(keys[trial], np.uint64(counts[trial])), n, n)
    return counts


def _one_pass(weights: Vector, sizes: Vector, n: int) -> tuple[float, float, float]:
    """Return the two risks and the squared norm of Σ weights[t]·w_(t+1), at η = 1 and d = ∞.

    Step 1 moves by ε, and step 2 by its size along the coordinates that its sample holds. A later
    step of size s multiplies those that it holds by 1 − s√2/‖w‖, as they carry half of ‖w‖².
    So a coordinate is a product of independent factors, and all norms are second moments of those.
    """
    last = len(weights) - 1
    if last < 2 or sizes[1] == 0:
        return 0.0, 0.0, 0.0
    squares, factors = np.ones(last + 1), np.zeros(last + 1)
    squares[2] = sizes[1] * sizes[1]
    for t in range(2, last):
        factors[t] = 1 - sizes[t] * math.sqrt(2 / squares[t])
        squares[t + 1] = squares[t] * (1 + factors[t] * factors[t]) / 2
    # The output's terms from iterate t on are that iterate times a factor with these two moments.
    means, seconds = weights.copy(), weights * weights
    for t in range(last - 1, 1, -1):
        later = means[t + 1] * (1 + factors[t]) / 2
        means[t] += later
        seconds[t] += 2 * weights[t] * later + seconds[t + 1] * (1 + factors[t] * factors[t]) / 2
    norm = math.sqrt(squares[2] * seconds[2])
    # The second sample holds all of the output. The first, and any not yet drawn, hold half of it.
    training = norm + (n - last + 1) * norm / math.sqrt(2)
    earlier, overlap = 0.0, 0.0  # the squared norm of the terms up to iterate t, and ⟨them, it⟩
    for t in range(2, last):
        earlier += weights[t] * (2 * overlap + weights[t] * squares[t])
        overlap += weights[t] * squares[t]
        rest = factors[t] * (2 * overlap * means[t + 1] + factors[t] * squares[t] * seconds[t + 1])
        training += math.sqrt(max(0.0, earlier + rest) / 2)
        overlap *= (1 + factors[t]) / 2
    return norm / math.sqrt(2), training / n, squares[2] * seconds[2]


count_bad, one_pass = Compiled(_count_bad), Compiled(_one_pass)


def _of_erm(count: int, ridge: float, p: Point) -> tuple[float, float, float]:
    value = height(count, ridge, p)
    gain = slope(p) * count * value
    return value * norm_of_ones(count) - gain, -gain, count * value * value


def reduced(run: ReducedRun, data_keys: Keys, pick_keys: Keys, pause: Pause) -> Vector:
    p = run.p
    if run.algorithm == "erm":
        counts = count_bad(data_keys, p.n, mean_count(p.bad, p.n))
        distinct, which = np.unique(counts, return_inverse=True)
        return np.array([[_of_erm(int(count), run.h.ridge, p)] for count in distinct])[which]
    sizes = run.multipliers()
    found = np.array([one_pass(iterate_weights(window), sizes, p.n) for window in run.windows])
    return np.tile(found * [p.eta, p.eta, p.eta * p.eta], (len(data_keys), 1, 1))
