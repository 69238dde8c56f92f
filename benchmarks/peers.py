"""Time the kernels beside NumPy, JAX and C, and check that all give the same answers.

python benchmarks/peers.py [--rounds 5]
"""

import argparse
from importlib.util import find_spec

import c_peer
import numpy_peer
from workloads import (
    WORKLOADS,
    check_answers,
    median_seconds,
    print_machine,
    print_row,
    scolab_side,
)

_PEERS = ("NumPy", "plain JAX", "tuned JAX", "C")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    print_machine()
    print_row("Workload", "scolab", *_PEERS, header=True)
    notes = [] if find_spec("jax") else ["JAX was not run: pip install '.[bench]'"]
    for name, job in WORKLOADS.items():
        sides = {"scolab": scolab_side(job), "NumPy": numpy_peer.side(job)}
        if find_spec("jax"):
            import jax_peer

            sides["plain JAX"] = jax_peer.plain_side(job)
            sides["tuned JAX"], choice = jax_peer.tuned_side(job)
            notes.append(f"Tuned JAX on {name}: {choice}.")
        if c_peer.COMPILER and job.algorithm == "sgd":
            sides["C"] = c_peer.side(job)
        check_answers(sides)
        seconds = median_seconds(sides, rounds)
        ours = seconds["scolab"]
        others = (
            f"{seconds[peer] * 1e3:.0f} ms, {seconds[peer] / ours:.1f}×" if peer in sides else "-"
            for peer in _PEERS
        )
        print_row(name, f"{ours * 1e3:.1f} ms", *others)
    print("\nEvery side gave the same risk in every trial, to 1e-8.", *notes, sep="\n")


if __name__ == "__main__":
    main()
