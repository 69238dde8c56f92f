"""Time the kernels beside NumPy, JAX and C, and check that all give the same answers.

python benchmarks/peers.py
"""

from importlib.util import find_spec

import c_peer
import draw_limit
import gpu
import numpy_peer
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

_PEERS = ("NumPy", "plain JAX", "tuned JAX", "C")


def main() -> None:
    rounds = rounds_wanted(__doc__)
    print_machine()
    print_row("Workload", "scolab", *_PEERS, "Draws alone", header=True)
    notes = [] if find_spec("jax") else ['JAX was not run: pip install ".[bench]"']
    for name, job in WORKLOADS.items():
        sides = {"scolab": scolab_side(job), "NumPy": numpy_peer.side(job)}
        if find_spec("jax"):
            import jax_peer

            sides["plain JAX"] = jax_peer.plain_side(job)
            sides["tuned JAX"], choice = jax_peer.tuned_side(job)
            notes.append(f"Tuned JAX on {name}: {choice}.")
        if c_peer.COMPILER and c_peer.runs(job):
            sides["C"] = c_peer.side(job)
        check_answers(sides)
        if job.algorithm.name == "sgd":
            sides["limit"] = draw_limit.side(job)
        seconds, limit = median_seconds(sides, rounds), "-"
        if least := seconds.get("limit"):
            limit = f"{least * 1e3:.1f} ms; scolab takes {seconds['scolab'] / least:.1f}×"
        print_row(name, *against(seconds, "scolab", _PEERS), limit)
    print("\nEvery side gave the same risk in every trial, to 1e-8.", *notes, sep="\n")
    gpu.print_table(rounds)


if __name__ == "__main__":
    main()
