"""Time minibatches, shuffling and a schedule beside each built-in's tuned kernel.

python benchmarks/variants.py
"""

from dataclasses import replace

from workloads import (
    WORKLOADS,
    against,
    check_answers,
    median_seconds,
    print_machine,
    print_row,
    rounds_wanted,
    scolab_side,
)

from scolab.runners.cells import Cell
from scolab.runners.planning.variants import variants

ROWS = ("lemma12 SGD", "lemma19 SGD", "lemma14 SGD", "lemma14 GD")
VARIANTS = {
    "Batch of 8": {"batch": "8"},
    "Reshuffle": {"sampling": "reshuffle"},
    "Shuffle once": {"sampling": "shuffle_once"},
    "Schedule": {"schedule": "1/sqrt(t)"},
}


def resized(job: Cell, steps: int, trials: int) -> Cell:
    p = job.point
    return replace(job, point=job.problem.point(p.eta, steps, p.n, **dict(p.params)), trials=trials)


def variants_of(plain: Cell) -> dict[str, Cell]:
    """The variants that its algorithm has, each with as many sample gradients as it takes."""
    rule, found = plain.algorithm.rule, {}
    for name, parts in VARIANTS.items():
        if rule.stochastic or "schedule" in parts:
            [algorithm] = variants(rule, parts)
            steps = plain.point.steps // int(parts.get("batch", 1))
            found[name] = resized(replace(plain, algorithm=algorithm), steps, plain.trials)
    return found


def check_against_the_reference(job: Cell) -> None:
    short = resized(job, min(job.point.steps, 1200 // job.batch), trials=2)
    check_answers({name: scolab_side(short, backend=name) for name in ("reference", "cpu")})


def main() -> None:
    rounds = rounds_wanted(__doc__)
    print_machine()
    print_row("Workload", "Tuned", *VARIANTS, header=True)
    for row in ROWS:
        jobs = {"Tuned": WORKLOADS[row], **variants_of(WORKLOADS[row])}
        for job in jobs.values():
            check_against_the_reference(job)  # which also compiles its kernel
        seconds = median_seconds({name: scolab_side(job) for name, job in jobs.items()}, rounds)
        print_row(row, *against(seconds, "Tuned", list(VARIANTS)))
    print(
        "\nA batch of 8 takes an eighth of the steps, and so as many sample gradients.\n"
        "On a shorter run, each gave the reference back end's risks to 1e-8."
    )


if __name__ == "__main__":
    main()
