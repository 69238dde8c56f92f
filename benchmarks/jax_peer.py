"""The workloads in JAX, in float64 and with the kernels' sparse updates.

Plain JAX is jit, vmap over all trials, and scan over the steps. Tuned JAX is the fastest, on the
machine at hand, of several forms of each loop, run in small chunks of trials over a thread pool.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import lattice_tables
import numpy as np
from numpy_peer import count_classes
from workloads import Side, median_seconds, stream_keys

from scolab.constructions.core.definition import Point, Vector
from scolab.constructions.core.streams import below, block
from scolab.constructions.maths.lattice_forms import WORD
from scolab.runners.cells import Cell
from scolab.runners.engine.threads import available_cores

jax.config.update("jax_enable_x64", True)

Array: TypeAlias = Any
# (point, unroll, data, picks) -> excess risk, for one trial
Trial: TypeAlias = Callable[[Point, int, Array, Array], Array]

_IN_BOUNDS = {"mode": "promise_in_bounds", "unique_indices": True}
_TUNED_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_multi_thread_eigen": False,
    # XLA would split each long step over threads, which the pool already keeps busy.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
}


def _draw(key: Array, lane: Array, count: int, bound: int) -> Array:
    a, b, c, d = block(key, lane, jnp.arange(count // 4, dtype=jnp.uint64)[:, None])
    # A select fuses with the generator into one vectorised loop; a stack does not.
    word = jnp.arange(4)
    words = jnp.where(word == 0, a, jnp.where(word == 1, b, jnp.where(word == 2, c, d)))
    return below(words, np.uint64(bound)).astype(jnp.uint32).reshape(-1)


def _inputs(job: Cell, data_key: Array, pick_key: Array) -> tuple[Array, Array]:
    p, name, lane = job.point, job.problem.name, np.uint64(0)
    if name == "lemma14":
        copies = jnp.arange(p.copies, dtype=jnp.uint64)
        data = jax.vmap(lambda copy: _draw(data_key, copy, p.n, p.n))(copies)
    elif name == "lattice":
        high, low = (_draw(data_key, np.uint64(k), p.n, WORD).astype(int) for k in range(2))
        data = jnp.unique((high * WORD + low) % p.m, return_inverse=True, size=p.n)[1]
    else:
        data = _draw(data_key, lane, p.n, 2 if name == "lemma12" else p.d)
    return data, _draw(pick_key, lane, p.steps, p.n)


def _remaining(p: Point) -> Array:
    return jnp.arange(p.steps - 1, -1, -1.0)


def _lemma12(p: Point, unroll: int, data: Array, picks: Array) -> Array:
    def step(state: Array, push: Array) -> Array:
        w, total = state
        return ((1 - 1 / p.steps) * w + push, total + w), None

    pushes = (p.eta * (1.0 - 2.0 * data)).at[picks].get(mode="promise_in_bounds")
    (_, total), _ = jax.lax.scan(step, (0.0, 0.0), pushes, unroll=unroll)
    return (total / p.steps) ** 2 / (2 * p.tau)


def _lemma19(p: Point, unroll: int, data: Array, picks: Array) -> Array:
    def step(state: Array, inputs: Array) -> Array:
        (w, total), (place, remaining) = state, inputs
        move = -p.eta * w.at[place].get(**_IN_BOUNDS)
        w = w.at[place].add(move, **_IN_BOUNDS)
        return (w, total.at[place].add(remaining * move, **_IN_BOUNDS)), None

    start = jnp.ones(p.d), jnp.full(p.d, float(p.steps))
    (_, total), _ = jax.lax.scan(step, start, (data[picks], _remaining(p)), unroll=unroll)
    return jnp.sum((total / p.steps) ** 2) / (2 * p.d**2)


def _lemma19_paired(renumbered: bool, p: Point, unroll: int, data: Array, picks: Array) -> Array:
    """A coordinate and its sum as one complex number: XLA then compiles the scan to one loop.

    If `renumbered`, a coordinate lies at the place of its last sample, as in the kernel.
    """

    def step(state: Array, inputs: Array) -> Array:
        place, remaining = inputs
        held = state.at[place].get(**_IN_BOUNDS)
        move = -p.eta * held.real
        held += jax.lax.complex(move, remaining * move)
        return state.at[place].set(held, **_IN_BOUNDS), None

    size = min(p.n, p.d) if renumbered else p.d
    if size < p.d:
        data = jnp.zeros(p.d, data.dtype).at[data].max(jnp.arange(p.n, dtype=data.dtype))[data]
    start = jnp.full(size, complex(1, p.steps))
    state, _ = jax.lax.scan(step, start, (data[picks], _remaining(p)), unroll=unroll)
    return (jnp.sum((state.imag / p.steps) ** 2) + p.d - size) / (2 * p.d**2)


def _lemma14_risk(p: Point, total: Array) -> Array:
    alpha, y = p.c / p.tau, total.reshape(p.copies, p.n) / p.steps
    return alpha / 2 * jnp.mean((1 - alpha * y.sum(axis=1, keepdims=True) - y) ** 2)


def _lemma14(p: Point, unroll: int, data: Array, picks: Array) -> Array:
    places = data.T + p.n * jnp.arange(p.copies, dtype=jnp.uint32)

    def step(state: Array, inputs: Array) -> Array:
        (target, y, total), (pick, remaining) = state, inputs
        place = places[pick]
        move = p.eta * (target - y.at[place].get(**_IN_BOUNDS))
        y = y.at[place].add(move, **_IN_BOUNDS)
        total = total.at[place].add(remaining * move, **_IN_BOUNDS)
        return (target - p.c / p.tau * move, y, total), None

    start = jnp.ones(p.copies), jnp.zeros(data.size), jnp.zeros(data.size)
    (_, _, total), _ = jax.lax.scan(step, start, (picks, _remaining(p)), unroll=unroll)
    return _lemma14_risk(p, total)


def _lemma14_by_copy(p: Point, unroll: int, data: Array, picks: Array) -> Array:
    """One copy at a time. The next coordinate is read after the write, or XLA copies the state."""

    def step(state: Array, inputs: Array) -> Array:
        (target, held, y), (place, following, remaining) = state, inputs
        move = p.eta * (target - held.real)
        y = y.at[place].set(held + jax.lax.complex(move, remaining * move), **_IN_BOUNDS)
        return (target - p.c / p.tau * move, y.at[following].get(**_IN_BOUNDS), y), None

    def one_copy(coordinates: Array) -> Array:
        places = coordinates[picks]
        inputs = places, jnp.roll(places, -1), _remaining(p)
        start = 1.0, 0j, jnp.zeros(p.n, dtype=complex)
        return jax.lax.scan(step, start, inputs, unroll=unroll)[0][2].imag

    return _lemma14_risk(p, jax.lax.map(one_copy, data))


def _lemma14_gd(classes: int, p: Point, unroll: int, data: Array, picks: Array) -> Array:
    alpha, held = p.c / p.tau, jnp.arange(classes)[:, None]
    counts = jax.vmap(partial(jnp.bincount, length=p.n))(data)
    members = jnp.sum(counts == held[:, :, None], axis=2).astype(float)

    def step(state: Array, remaining: Array) -> Array:
        target, y, total = state
        move = p.eta / p.n * held[1:] * (target - y)
        target -= alpha * sum(members[1:] * move)
        return (target, y + move, total + remaining * move), None

    start = jnp.ones(p.copies), jnp.zeros_like(members[1:]), jnp.zeros_like(members[1:])
    (_, _, total), _ = jax.lax.scan(step, start, _remaining(p), unroll=unroll)
    y = jnp.concatenate([jnp.zeros((1, p.copies)), total / p.steps])
    residuals = 1 - alpha * jnp.sum(members * y, axis=0) - y
    return alpha / (2 * p.n) * jnp.sum(members * residuals**2) / p.copies


def _lemma14_gd_sums(classes: int, p: Point, unroll: int, data: Array, picks: Array) -> Array:
    """As in the kernel, a class is the sum of its residuals, so no sum of iterates is kept."""
    alpha, held = p.c / p.tau, jnp.arange(classes)[:, None]
    counts = jax.vmap(partial(jnp.bincount, length=p.n))(data)
    members, rates = jnp.sum(counts == held[:, :, None], axis=2).astype(float), p.eta / p.n * held
    drags = alpha * rates * members

    def step(sums: Array, _: None) -> Array:
        return (1 - rates) * sums + (1 - sum(drags[1:] * sums[1:])), None

    sums, _ = jax.lax.scan(step, jnp.zeros_like(members), length=p.steps, unroll=unroll)
    return alpha / (2 * p.n) * jnp.sum(members * (sums / p.steps) ** 2) / p.copies


def _lemma14_gd_by_size(
    sizes: list[int], p: Point, unroll: int, data: Array, picks: Array
) -> Array:
    """Run the loop that was compiled for this many classes, so that few empty ones are stepped."""
    classes = jax.vmap(partial(jnp.bincount, length=p.n))(data).max() + 1
    loops = [partial(_lemma14_gd_sums, size, p, unroll) for size in sizes]
    return jax.lax.switch(jnp.searchsorted(np.array(sizes), classes), loops, data, picks)


def _lattice_risk(p: Point, slots: int, data: Array, total: Array) -> Array:
    lower, upper, pair_levels, levels = lattice_tables.tables(slots, p.levels)
    charges, distinct = lattice_tables.factors(p)[2], data.max() + 1
    losses = (total[upper] - total[lower]) ** 2 @ charges[pair_levels]
    seen = jnp.sum(jnp.where(jnp.arange(slots) < distinct, losses, 0.0))
    return ((p.m - distinct) * (total**2 @ charges[levels]) + seen) / (p.m * p.steps**2)


def _lattice(slots: int, p: Point, unroll: int, data: Array, picks: Array) -> Array:
    """Gather a slot's pairs, and scatter their moves."""
    lower, upper, pair_levels, levels = lattice_tables.tables(slots, p.levels)
    down, up, _ = (each[pair_levels] for each in lattice_tables.factors(p))
    ends = jnp.asarray(np.hstack([lower, upper]), dtype=jnp.uint32)

    def step(state: Array, slot: Array) -> Array:
        w, total = state
        small, large = w.at[ends[slot]].get(**_IN_BOUNDS).reshape(2, -1)
        moves = jnp.concatenate([down * (large - small), up * (small - large)])
        w = w.at[ends[slot]].add(moves, **_IN_BOUNDS)
        return (w, total + w), None

    start = np.eye(1, len(levels))[0]
    (_, total), _ = jax.lax.scan(step, (start, start), data[picks[:-1]], unroll=unroll)
    return _lattice_risk(p, slots, data, total)


def _lattice_gathered(slots: int, p: Point, unroll: int, data: Array, picks: Array) -> Array:
    """Every subset reads its partner, or itself if it has none, so nothing is scattered."""
    lower, upper, _, levels = lattice_tables.tables(slots, p.levels)
    down, up, _ = lattice_tables.factors(p)
    own = np.arange(len(levels), dtype=np.uint32)
    table, rows = np.tile(own, (slots, 1)), np.arange(slots)[:, None]
    table[rows, lower], table[rows, upper] = upper, lower
    partners = jnp.asarray(table)

    def step(state: Array, slot: Array) -> Array:
        (w, total), partner = state, partners[slot]
        rates = jnp.where(
            partner > jnp.arange(len(w), dtype=own.dtype), down[levels], up[levels - 1]
        )
        w += rates * (w.at[partner].get(mode="promise_in_bounds") - w)
        return (w, total + w), None

    start = np.eye(1, len(levels))[0]
    (_, total), _ = jax.lax.scan(step, (start, start), data[picks[:-1]], unroll=unroll)
    return _lattice_risk(p, slots, data, total)


def _lattice_cube(slots: int, p: Point, unroll: int, data: Array, picks: Array) -> Array:
    """All subsets, by their bits. The large ones stay at 0, and a step needs no table of pairs."""
    down, up, _ = lattice_tables.factors(p)
    sizes = np.sum(np.arange(2**slots)[:, None] >> np.arange(slots) & 1, axis=1)

    def along(slot: int, w: Array) -> Array:
        ends, levels = w.reshape(-1, 2, 2**slot), sizes[: len(w) // 2].reshape(-1, 2**slot)
        small, large = ends[:, 0], ends[:, 1]
        moved = small + down[levels] * (large - small), large - up[levels] * (large - small)
        return jnp.stack(moved, axis=1).reshape(-1)

    def step(state: Array, slot: Array) -> Array:
        w = jax.lax.switch(slot, [partial(along, each) for each in range(slots)], state[0])
        return (w, state[1] + w), None

    start = np.eye(1, len(sizes))[0]
    (_, total), _ = jax.lax.scan(step, (start, start), data[picks[:-1]], unroll=unroll)
    by_rank = np.argsort(sizes, kind="stable")[: np.sum(sizes <= p.levels)]
    return _lattice_risk(p, slots, data, total[by_rank])


def _lattice_by_size(
    form: Callable[..., Array], sizes: list[int], p: Point, unroll: int, data: Array, picks: Array
) -> Array:
    """Run the loop that was compiled for this many distinct values, so that repeats save work."""
    loops = [partial(form, slots, p, unroll) for slots in sizes]
    return jax.lax.switch(jnp.searchsorted(np.array(sizes), data.max() + 1), loops, data, picks)


def _forms(job: Cell) -> list[tuple[Trial, bool]]:
    """Each form of the loop, the plain one first, and whether it is vmapped or run by trial."""
    if job.algorithm.name == "gd":
        # JAX needs the number of classes before it compiles, and is told it for free.
        sizes = sorted({len(count_classes(job.point, key)) for key in stream_keys(job)[0][:, None]})
        vmapped = [(partial(loop, sizes[-1]), True) for loop in (_lemma14_gd, _lemma14_gd_sums)]
        return [*vmapped, (partial(_lemma14_gd_by_size, sizes), False)]
    if job.problem.name == "lattice":
        # It is told for free, too, which numbers of distinct values occur.
        sizes = sorted(set(lattice_tables.distinct_counts(job.point, stream_keys(job)[0])))
        loops = _lattice, _lattice_gathered, _lattice_cube
        by_size = [(partial(_lattice_by_size, loop, sizes), False) for loop in loops]
        return [(partial(_lattice, job.point.n), True), *by_size]
    forms: dict[str, list[tuple[Trial, bool]]] = {
        "lemma12": [(_lemma12, True), (_lemma12, False)],
        "lemma19": [
            (_lemma19, True),
            *((partial(_lemma19_paired, each), False) for each in (False, True)),
        ],
        "lemma14": [(_lemma14, True), (_lemma14_by_copy, False)],
    }
    return forms[job.problem.name]


def _batch(job: Cell, trial: Trial, vmapped: bool, unroll: int) -> Callable[..., Array]:
    def run(data_keys: Array, pick_keys: Array) -> Array:
        inputs = jax.vmap(partial(_inputs, job))(data_keys, pick_keys)
        one = partial(trial, job.point, unroll)
        return jax.vmap(one)(*inputs) if vmapped else jax.lax.map(lambda row: one(*row), inputs)

    return run


def plain_side(job: Cell, platform: str = "cpu") -> Side:
    keys = jax.device_put(stream_keys(job), jax.devices(platform)[0])
    run = jax.jit(_batch(job, *_forms(job)[0], unroll=1))
    return lambda: np.asarray(run(*keys))


def has_gpu() -> bool:
    return any(device.platform == "gpu" for device in jax.devices())


def _pooled(run: Callable[..., Array], keys: tuple[Array, Array], chunk: int) -> Vector:
    def one_chunk(first: int) -> Vector:
        with jax.default_device(jax.devices("cpu")[0]):
            return np.asarray(run(*(each[first : first + chunk] for each in keys)))

    with ThreadPoolExecutor(available_cores()) as pool:
        return np.concatenate(list(pool.map(one_chunk, range(0, len(keys[0]), chunk))))


def tuned_side(job: Cell) -> tuple[Side, str]:
    """The fastest candidate on a quarter of the trials, and its description."""
    keys = stream_keys(job)
    some = keys[0][: job.trials // 4], keys[1][: job.trials // 4]
    chunks = {"lemma14": (1, 4, 8), "lattice": (1,)}.get(job.problem.name, (4, 16, 32))
    trial_runs: dict[str, Side] = {}
    whole_runs: dict[str, Side] = {}
    for form, (trial, vmapped) in enumerate(_forms(job), 1):
        for unroll in (1, 2, 4):
            run = jax.jit(_batch(job, trial, vmapped, unroll), compiler_options=_TUNED_OPTIONS)
            for chunk in chunks:
                name = f"form {form}, {'vmap' if vmapped else 'map'} over {chunk}, unroll {unroll}"
                trial_runs[name] = partial(_pooled, run, some, chunk)
                whole_runs[name] = partial(_pooled, run, keys, chunk)
                _pooled(run, (keys[0][:chunk], keys[1][:chunk]), chunk)
    first_round = median_seconds(trial_runs, rounds=1)
    finalists = sorted(first_round, key=first_round.__getitem__)[:4]
    final = median_seconds({name: whole_runs[name] for name in finalists}, rounds=3)
    best = min(final, key=final.__getitem__)
    return whole_runs[best], best
