"""Time a sweep of a user's own code beside a loop fused by hand in Numba, and beside plain JAX.

python benchmarks/user_code.py
"""

from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from itertools import product
from typing import Any, NamedTuple

import fused_peer
import numpy as np
from user_problems import ADAM, CONSTRUCTIONS, ROWS, risk
from workloads import (
    Side,
    check_answers,
    median_seconds,
    print_machine,
    print_row,
    rounds_wanted,
    scolab_side,
)

import scolab
from scolab.constructions.core.streams import DATA, PICKS
from scolab.constructions.core.validation import adopt
from scolab.constructions.cpu.draws import CompiledStream
from scolab.runners.cells import Cell
from scolab.runners.core.rule import find_rule
from scolab.runners.core.variant import Variant
from scolab.runners.engine.threads import available_cores

_PEERS = "fused by hand", "plain JAX"


class Job(NamedTuple):
    loss: str
    algorithm: str
    d: int
    steps: int
    trials: int
    n: int = 64

    @property
    def eta(self) -> float:
        return 0.002 if self.algorithm == "adam" else 0.25

    @property
    def rule(self) -> Any:
        return ADAM if self.algorithm == "adam" else self.algorithm

    @property
    def gradients(self) -> int:
        return self.trials * self.steps * (self.n if self.algorithm == "gd" else 1)

    def cell(self) -> Cell:
        problem = adopt(CONSTRUCTIONS[self.loss])
        point = problem.point(self.eta, self.steps, self.n, d=self.d)
        return Cell(problem, point, Variant(find_rule(self.rule)), self.trials)


def sized(loss: str, algorithm: str, d: int) -> Job:
    """Size a job so that the fused loop takes some tenths of a second."""
    steps, trials = {8: (2**17, 256), 64: (2**16, 128), 1024: (2**15, 32)}[d]
    cost = {"gd": 32, "sgd": 1, "adam": 4}[algorithm] * (ROWS // 2 if loss == "matrix" else 1)
    return Job(loss, algorithm, d, steps // cost, trials)


_KINDS = [*product(CONSTRUCTIONS, ("gd", "sgd")), ("squares", "adam")]
JOBS = [sized(loss, algorithm, d) for loss, algorithm in _KINDS for d in (8, 64, 1024)]
SHORT_TRIALS = Job("squares", "sgd", 8, steps=64, trials=10_000, n=16)


def sweep_side(job: Job) -> Side:
    """Run the whole of `scolab.sweep`, with its checks, planning and table, and give the mean."""
    grid: dict[str, Any] = {"eta": job.eta, "steps": job.steps, "n": job.n, "trials": job.trials}

    def run() -> Any:
        construction = CONSTRUCTIONS[job.loss]
        result = scolab.sweep(construction, algorithm=job.rule, params={"d": job.d}, **grid)
        return result.results["excess_risk"].to_numpy()

    return run


def peer_sides(job: Job) -> dict[str, Side]:
    """The peers call the user's sampler and risk within their time, but are given SGD's indices."""
    cell, sample = job.cell(), CONSTRUCTIONS[job.loss].sample
    p, cores = cell.point, available_cores()
    streams = cell.streams(cell.numbers, PICKS, CompiledStream)
    picks = np.array([each.indices(p.n, p.steps)[:, 0] for each in streams], dtype=np.uint32)
    assert sample

    def fused_share(trials: range) -> list[float]:
        loop, pairs = (
            fused_peer.loop(job.loss, job.algorithm),
            enumerate(cell.streams(trials, DATA)),
        )
        return [
            risk(loop(*sample(stream, p.n, p), picks[trials[k]], p.eta, p.steps), p)
            for k, stream in pairs
        ]

    def fused(threads: int) -> Any:
        edges = [job.trials * k // threads for k in range(threads + 1)]
        with ThreadPoolExecutor(threads) as pool:
            return np.concatenate(list(pool.map(fused_share, map(range, edges, edges[1:]))))

    def in_jax() -> Any:
        import user_jax_peer

        drawn = [sample(stream, p.n, p) for stream in cell.streams(cell.numbers, DATA)]
        loop = user_jax_peer.loop(job.loss, job.algorithm, p.eta, p.steps)
        outputs = np.asarray(loop(*map(np.array, zip(*drawn, strict=True)), picks))
        return np.array([risk(w, p) for w in outputs])

    # Threads only get in each other's way where most of the time is spent in Python.
    sides = {_PEERS[0]: lambda: fused(1 if job == SHORT_TRIALS else cores)}
    return sides | ({_PEERS[1]: in_jax} if find_spec("jax") else {})


def compare(job: Job, rounds: int) -> dict[str, float]:
    """Check that every side gives the same risks, and return each one's time."""
    peers, whole, by_trial = peer_sides(job), sweep_side(job), scolab_side(job.cell())
    check_answers({"scolab": by_trial, **peers})
    np.testing.assert_allclose(whole(), by_trial().mean(), rtol=1e-12)
    return median_seconds({"scolab": whole, **peers}, rounds)


def _print(job: Job, rounds: int, count: float) -> None:
    seconds = compare(job, rounds)
    times = {name: f"{each / count * 1e9:.1f}" for name, each in seconds.items()}
    fused, jax = (seconds.get(peer, np.nan) / seconds["scolab"] for peer in _PEERS)
    name = f"{job.loss}, {job.algorithm}, d = {job.d}"
    each = (times.get(side, "-") for side in ("scolab", *_PEERS))
    print_row(name, *each, f"{1 / fused:.2f}", f"{jax:.1f}")


def main() -> None:
    rounds = rounds_wanted(__doc__)
    print_machine()
    columns = "scolab", *_PEERS, "scolab / fused", "JAX / scolab"
    print_row("ns for a gradient", *columns, header=True)
    for job in JOBS:
        _print(job, rounds, job.gradients)
    print()
    print_row("µs for a short trial", *columns, header=True)
    _print(SHORT_TRIALS, rounds, SHORT_TRIALS.trials * 1000)
    print("\nEvery side gave the same risk in every trial, to 1e-8.")


if __name__ == "__main__":
    main()
