"""Call a user's functions once at each point, so that a fault shows before any work."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ...constructions.core import samples
from ...constructions.core.built_in import Size
from ...constructions.core.definition import Point, Samples, Vector
from ...constructions.core.problem import Problem
from ...constructions.core.sparse_gradient import asymmetry, difference_from_plain
from ...constructions.core.streams import DATA
from ...constructions.user_code.randomness import refuse_global_randomness
from ...errors import InputError
from ..cells import Cell

LARGEST_MEMORY = 4 * 2**30  # for the states of all threads together
_SAMPLES_TRIED = 8
_FIRST_TRIED, _SAFE_PARAMETER, _SAFE_SIZE = 2**8, 2**12, 2**18


@lru_cache(maxsize=256)
def _extrapolated_size(problem: Problem, p: Point) -> Size | None:
    """Estimate the size of a user's problem that may be too large to build and measure.

    Its large integer parameters are doubled from small values, and the growth is extrapolated.
    """
    large = {k: v for k, v in p.params if isinstance(v, int) and v > _SAFE_PARAMETER}
    fraction, before = _FIRST_TRIED / max(large.values(), default=1), None
    while fraction < 1:
        params = tuple(
            (k, math.ceil(large[k] * fraction) if k in large else v) for k, v in p.params
        )
        try:
            size = np.array(problem.size(replace(p, n=min(p.n, 2), params=params)))
        except InputError:  # the problem need not be valid at other values
            return None
        if before is not None and size.max() > _SAFE_SIZE:
            whole = size * (size / before) ** math.log2(1 / fraction)
            return Size(*map(round, np.minimum(whole, 1e30)))
        fraction, before = 2 * fraction, np.maximum(size, 1)
    return None


def size_of(cell: Cell) -> Size:
    """Return the problem's size, with dimension 1 if finding it needs too large a training set."""
    if not cell.problem.built_in and (size := _extrapolated_size(cell.problem, cell.point)):
        return size
    sample = cell.problem.sample_size(cell.point)
    if not cell.problem.built_in and 32 * sample * cell.point.n > LARGEST_MEMORY:
        return Size(1, sample)
    return cell.problem.size(cell.point)


def one_cell_per_user_point(cells: Sequence[Cell]) -> Iterator[Cell]:
    """Yield one cell for each grid point of a user's construction."""
    users = (part for cell in cells for part in cell.parts if not part.problem.built_in)
    yield from {(cell.problem, cell.point): cell for cell in users}.values()


def one_cell_per_plug_in(cells: Sequence[Cell]) -> Iterator[Cell]:
    """Yield the smallest cell of each algorithm that is a user's, or that has further metrics."""
    tried = (cell for cell in cells if cell.algorithm.rule.version or cell.metrics)
    largest_first = sorted(tried, key=lambda cell: -cell.point.n)
    yield from {cell.algorithm: cell for cell in largest_first}.values()


@np.errstate(all="ignore")
def try_out(cell: Cell) -> tuple[Vector, Samples]:
    """Call each of a user's functions once, and return the start and the samples that were used."""
    problem, p = cell.problem, cell.point
    for what in ("loss", "gradient", "sparse_gradient"):
        if function := getattr(problem.construction, what):
            refuse_global_randomness(problem.name, what, function, "Draw in sample, from its rng.")
    data, again = (problem.draw_training_set(cell.stream(0, DATA), p) for _ in range(2))
    start = partial(cell.starts(range(1)), 0, data)
    w, best = start(), problem.minimiser(p)
    if problem.is_finite_sum and samples.differing(data, problem.components(p)).size:
        raise InputError(
            f"{problem.name}: components gives other samples each time. For a fixed random set, "
            "use np.random.default_rng(0)."
        )
    if not np.array_equal(samples.as_bytes(data), samples.as_bytes(again)):
        raise InputError(
            f"{problem.name}: sample gives other samples each time for the same seed. Draw from "
            "its argument rng, as in rng.normal(size=count), and not from np.random."
        )
    drawn = [samples.as_bytes(problem.sample(cell.stream(k, DATA), 64, p)) for k in range(4)]
    if (drawn[0] != drawn[0][0]).any() and all(np.array_equal(drawn[0], other) for other in drawn):
        raise InputError(
            f"{problem.name}: sample gives every trial the same samples. Draw them from its "
            "argument rng, as in rng.normal(size=count). For a fixed finite sum, give "
            "components=lambda p: ... in its place."
        )
    if not np.array_equal(w, start()):
        raise InputError(
            f"{problem.name}: the start is another vector each time for the same seed. Give "
            "random_start=lambda rng, data, p: ... in place of start, and draw only from its rng."
        )
    if best is not None and best.shape != w.shape:
        raise InputError(
            f"{problem.name}: at {p} the start has {len(w)} coordinates and the minimiser "
            f"{len(best)}. Give both the same length."
        )
    if best is not None and np.linalg.norm(best) > (problem.stated("radius", p) or np.inf) * (
        1 + 1e-9
    ):
        raise InputError(
            f"{problem.name}: at {p} the minimiser lies beyond the radius. Fix either."
        )
    few = samples.joined([samples.row(data, slice(_SAMPLES_TRIED))])
    for z in samples.rows(few):
        if not np.isfinite([problem.loss(w, z, p), *problem.gradient(w, z, p)]).all():
            raise InputError(
                f"{problem.name}: at {p} the loss or its gradient is not finite at the start. "
                "Look for a division by 0, or a root or logarithm outside its domain."
            )
    risks = [problem.least_risk(p) or 0.0, 0.0 if problem.estimated else problem.risk(w, p)]
    if not np.isfinite(risks).all():
        raise InputError(
            f"{problem.name}: at {p} the risk is not finite at the start or the minimiser. "
            "Look for a division by 0."
        )
    for what in ("smoothness", "lipschitz", "start_distance"):
        problem.stated(what, p)
    if cell.on_own_pair:
        _check_pair_is_fixed(problem, p)
    return w, few


def near(start: Vector) -> Vector:
    """Return a second point at which to try a user's code, since a start is often special."""
    return start + np.abs(np.random.default_rng(0).normal(size=len(start))) / 8


def unequal_start(problem: Problem, p: Point) -> InputError:
    first = problem.construction.interchangeable_from
    return InputError(
        f"{problem.name}: interchangeable_from={first} needs a start that is equal in all the "
        f"coordinates from {first} on, and at {p} it is not. Fix start, or leave that out."
    )


@np.errstate(all="ignore")
def check_sparse_gradient(problem: Problem, w: Vector, z: Any, p: Point) -> None:
    """Raise InputError if the sparse gradient is not the plain one, or is not as it is declared."""
    if difference := difference_from_plain(problem, w, z, p):
        raise InputError(
            f"{problem.name}: at {p} the two gradients differ: {difference}. Fix either; "
            "`scolab check` compares gradient with the loss."
        )
    if reason := asymmetry(problem, w, z, p):
        raise InputError(
            f"{problem.name}: interchangeable_from is wrong at {p}: {reason}. "
            "Fix it, or leave it out."
        )


def _check_pair_is_fixed(problem: Problem, p: Point) -> None:
    one, again = (problem.neighbours(p)[:2] for _ in range(2))
    if samples.differing(one, again).size:
        raise InputError(
            f"{problem.name}: neighbours gives another pair each time. For a fixed random one, "
            "use np.random.default_rng(0)."
        )
