"""How the CPU kernels scale with threads, with each size, and over long horizons.

python benchmarks/scaling.py
"""

import tracemalloc
from dataclasses import replace

import numpy as np
from workloads import (
    WORKLOADS,
    cell,
    median_seconds,
    print_machine,
    print_row,
    rounds_wanted,
    scolab_side,
)

from scolab.runners.cells import Cell

_KEPT = ("start", "copies", "levels")
# Not every workload has copies, and lattice's state is exponential in n.
_FIXED = {"lemma14": (), "lattice": ("copies", "n")}


def _tenfold(job: Cell, size: str) -> Cell:
    if size == "trials":
        return replace(job, trials=10 * job.trials)
    p = job.point
    sizes = {"steps": p.steps, "n": p.n} | {k: v for k, v in p.params if k in _KEPT}
    sizes[size] = 10 * int(sizes[size])
    steps, n = int(sizes.pop("steps")), int(sizes.pop("n"))
    return replace(job, point=job.problem.point(p.eta, steps, n, **sizes))


def _seconds(jobs: dict[str, Cell], rounds: int) -> dict[str, float]:
    sides = {name: scolab_side(job) for name, job in jobs.items()}
    median_seconds(sides, rounds=1)  # compiles
    return median_seconds(sides, rounds)


def _peak_memory(job: Cell) -> str:
    """What the run allocates, arrays included, beyond the interpreter and its libraries."""
    tracemalloc.start()
    scolab_side(job)()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 1e6:.2f} MB"


def _threads(rounds: int) -> None:
    print_row("Two threads against one", "As given", "10 × trials", header=True)
    for name, job in WORKLOADS.items():
        gains = []
        for each in (job, _tenfold(job, "trials")):
            sides = {str(threads): scolab_side(each, threads) for threads in (1, 2)}
            sides["1"]()
            seconds = median_seconds(sides, rounds)
            gains.append(f"{seconds['1'] / seconds['2']:.2f}×")
        print_row(name, *gains)


def _sizes(rounds: int) -> None:
    sizes = {"steps": "T", "n": "n", "copies": "copies", "trials": "trials"}
    print_row("Time, peak memory", "As given", *(f"10 × {s}" for s in sizes.values()), header=True)
    for name, job in WORKLOADS.items():
        fixed = _FIXED.get(job.problem.name, ("copies",))
        jobs = {size: _tenfold(job, size) for size in sizes if size not in fixed}
        seconds = _seconds({"": job, **jobs}, rounds)
        grown = {
            size: f"{seconds[size] / seconds['']:.1f}×, {_peak_memory(larger)}"
            for size, larger in jobs.items()
        }
        given = f"{seconds[''] * 1e3:.1f} ms, {_peak_memory(job)}"
        print_row(name, given, *(grown.get(size, "-") for size in sizes))


def _long_horizons(rounds: int) -> None:
    """At η = 2^-20 nothing decays far. At η = 0.5 coordinates would soon be denormal."""
    print_row("A step at T = 2^23", "η = 2^-20", "η = 0.5", header=True)
    for name, job in {
        "lemma19 SGD": cell("lemma19", "sgd", 2**23, 1024, 8),
        "lemma19 GD": cell("lemma19", "gd", 2**23, 1024, 8),
        "lemma20": cell("lemma20", "gd", 2**23, 1, 1),
        "lemma14 SGD": cell("lemma14", "sgd", 2**23, 256, 2, start="spread", copies=8),
        "lemma14 GD": cell("lemma14", "gd", 2**23, 256, 2, start="spread", copies=8),
    }.items():
        slow = replace(job, point=replace(job.point, eta=2.0**-20))
        seconds = _seconds({"slow": slow, "fast": job}, rounds)
        steps = job.point.steps * job.trials * getattr(job.point, "copies", 1)
        print_row(name, *(f"{each / steps * 1e9:.2f} ns" for each in seconds.values()))


def _reduced_forms(rounds: int) -> None:
    """A dense run of amir has 2T·2^n coordinates, so its cost would grow as 2^n."""
    sizes = (2**10, 10 * 2**10, 100 * 2**10)
    print_row("amir, 8 trials", *(f"n = {n}" for n in sizes), header=True)
    for name, (algorithm, sampling, epochs, soft) in {
        "GD, T = n": ("gd", "replacement", 1, 0),
        "One pass": ("sgd", "one_pass", 1, 0),
        "Two epochs, soft = 1": ("sgd", "reshuffle", 2, 1),
    }.items():
        jobs = {}
        for n in sizes:
            job = cell("amir", algorithm, epochs * n, n, 8)
            point = job.problem.point((epochs * n) ** -0.5, epochs * n, n, soft=soft)
            variant = replace(job.algorithm, sampling=sampling)
            jobs[str(n)] = replace(job, point=point, algorithm=variant)
        seconds = _seconds(jobs, rounds)
        print_row(name, *(f"{seconds[n] * 1e3:.0f} ms, {_peak_memory(jobs[n])}" for n in jobs))


def _search(rounds: int) -> None:
    job = cell("lemma14", "gd", 1, 20, rounds, witness="search")
    sides = {"search": scolab_side(job, threads=1)}
    found = int(np.count_nonzero(sides["search"]()))
    seconds = median_seconds(sides, rounds=1)["search"] / job.trials
    print(
        f"The witness search at n = 20 ({job.point.copies} copies): {seconds:.2f} s a trial on one "
        f"thread, with a witness in {found} of {job.trials}."
    )


def main() -> None:
    rounds = rounds_wanted(__doc__)
    print_machine()
    for measure in (_threads, _sizes, _long_horizons, _reduced_forms, _search):
        measure(rounds)
        print()


if __name__ == "__main__":
    main()
