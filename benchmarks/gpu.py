"""On a machine with a card: run the tests marked `gpu`, then time CUDA beside the CPU and JAX.

python benchmarks/gpu.py
"""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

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

from scolab.constructions.cuda import availability
from scolab.constructions.cuda.card import simulated

# JAX would otherwise take most of the card's memory as it starts.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

_PEERS = ("CPU kernels", "JAX on the GPU")
JOBS = WORKLOADS | {
    "lemma14 SGD, 2^20 copies": cell("lemma14", "sgd", 1024, 16, 1, start="spread", copies=2**20),
    "lemma14 SGD, 2^20 trials": cell("lemma14", "sgd", 1024, 16, 2**20, start="spread", copies=1),
    "lattice SGD, 2^18 trials": cell("lattice", "sgd", 512, 8, 2**18, levels=4),
    "lattice SGD, n = 24": cell("lattice", "sgd", 256, 24, 2, levels=12),
}


def _reason_to_skip() -> str | None:
    usable, text = availability.status()
    return None if usable and not simulated() else text


def print_table(rounds: int) -> None:
    if reason := _reason_to_skip():
        print(f"\nCUDA was not timed: {reason}.")
        return
    print(f"\n{availability.status().text}\n")
    print_row("Workload", "CUDA", *_PEERS, header=True)
    for name, job in JOBS.items():
        sides = {"CPU kernels": scolab_side(job), "CUDA": scolab_side(job, backend="cuda")}
        # The peer holds every trial's picks at once, which 2^20 trials would not fit.
        # On lattice it also lists every pair, which takes gigabytes at n = 24.
        listed = job.problem.name != "lattice" or job.point.n <= 20
        if find_spec("jax") and job.trials * job.point.steps <= 2**26 and listed:
            import jax_peer

            if jax_peer.has_gpu():
                sides["JAX on the GPU"] = jax_peer.plain_side(job, "gpu")
        check_answers(sides)
        print_row(name, *against(median_seconds(sides, rounds), "CUDA", _PEERS))


def main() -> int:
    rounds = rounds_wanted(__doc__)
    if reason := _reason_to_skip():
        print(f"Skipped: {reason}.")
        return 0
    root = Path(__file__).resolve().parents[1]
    if failed := subprocess.call([sys.executable, "-m", "pytest", "-m", "gpu"], cwd=root):
        return failed
    print_machine()
    print_table(rounds)
    return 0


if __name__ == "__main__":
    sys.exit(main())
