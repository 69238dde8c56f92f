"""Time each built-in's variants beside its plain run, and a tuned kernel beside the driver.

python benchmarks/variants.py
"""

from dataclasses import replace

from workloads import (
    WORKLOADS,
    against,
    cell,
    check_answers,
    median_seconds,
    print_machine,
    print_row,
    rounds_wanted,
    scolab_side,
)

from scolab.runners.backends import BACKENDS, cpu, dense, driver, tuned
from scolab.runners.cells import Cell
from scolab.runners.planning.variants import variants

# T, n and the trials, in the rows that benchmarks/peers.py lacks.
_SIZES = {
    "lemma12": (2**15, 1024, 1024),
    "lemma19": (2**15, 1024, 1024),
    "rare": (2**15, 1024, 1024),
    "hinge": (2**15, 1024, 256),
    "regression": (2**12, 64, 64),
    "leak": (2**12, 64, 512),
    "lemma20": (2**21, 64, 1),
}
ROWS = WORKLOADS | {
    f"{name} {algorithm.upper()}": cell(name, algorithm, *sizes)
    for name, sizes in _SIZES.items()
    for algorithm in ("sgd", "gd")
}
VARIANTS = {
    "Batch of 8": {"batch": "8"},
    "Reshuffle": {"sampling": "reshuffle"},
    "Schedule": {"schedule": "1/sqrt(t)"},
    "Momentum": {"momentum": "0.1"},
    "Radius": {"radius": "10"},
}
BACKENDS["driver"] = replace(cpu.BACKEND, executors=(driver.RISKS,))


def resized(job: Cell, steps: int, trials: int) -> Cell:
    p = job.point
    return replace(job, point=job.problem.point(p.eta, steps, p.n, **dict(p.params)), trials=trials)


def variants_of(plain: Cell) -> dict[str, Cell]:
    """The variants that need no dense run, each with as many sample gradients."""
    rule, found = plain.algorithm.rule, {}
    for name, parts in VARIANTS.items():
        if rule.stochastic or not {"batch", "sampling"} & parts.keys():
            [algorithm] = variants(rule, parts)
            steps = plain.point.steps // int(parts.get("batch", 1))
            found[name] = resized(replace(plain, algorithm=algorithm), steps, plain.trials)
    return {
        name: job
        for name, job in found.items()
        if cpu.BACKEND.executor_for(job) is not dense.GENERAL
    }


def check_against_the_reference(job: Cell) -> None:
    short = resized(job, min(job.point.steps, 1200 // job.batch), trials=2)
    if job.problem.name == "lattice":  # the reference back end holds all subsets of all m values
        short = replace(short, point=job.problem.point(0.5, 40, 8, m=10, levels=4))
    check_answers({name: scolab_side(short, backend=name) for name in ("reference", "cpu")})


def main() -> None:
    rounds = rounds_wanted(__doc__)
    print_machine()
    columns = ["On the driver", *VARIANTS]
    print_row("Workload", "Plain", *columns, header=True)
    for row, plain in sorted(ROWS.items()):
        jobs = {"Plain": plain, **variants_of(plain)}
        for job in jobs.values():
            check_against_the_reference(job)  # which also compiles its kernel
        sides = {name: scolab_side(job) for name, job in jobs.items()}
        if tuned.EXECUTOR.accepts(plain) and driver.RISKS.accepts(plain):
            sides["On the driver"] = scolab_side(plain, backend="driver")
            check_answers({name: sides[name] for name in ("Plain", "On the driver")})
        print_row(row, *against(median_seconds(sides, rounds), "Plain", columns))
    print(
        "\nA batch of 8 takes an eighth of the steps, and so as many sample gradients.\n"
        "On a shorter run, each gave the reference back end's risks to 1e-8."
    )


if __name__ == "__main__":
    main()
