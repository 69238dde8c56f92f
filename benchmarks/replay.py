"""Measure the share of a sweep's work that goes to replaying a user's compiled steps in Python.

python benchmarks/replay.py
"""

import time
from dataclasses import replace
from typing import Any
from unittest.mock import patch

from user_code import JOBS, SHORT_TRIALS, Job
from workloads import print_machine, print_row

from scolab.runners.backends import replay
from scolab.runners.engine.placement import Placement
from scolab.runners.lab import Lab


def share_of_the_replay(job: Job) -> tuple[float, float]:
    """Return the seconds that a cell takes on one thread, and the share of them in the replay."""
    spent, compare = [0.0], replay.compare

    def timed(*arguments: Any) -> None:
        began = time.perf_counter()
        compare(*arguments)
        spent[0] += time.perf_counter() - began

    with Lab.opened(Placement(threads=1)) as lab:
        lab.measure([replace(job.cell(), trials=1, seed=1)])  # this compiles it
        with patch.object(replay, "compare", timed):
            began = time.perf_counter()
            lab.measure([job.cell()])
            whole = time.perf_counter() - began
    return whole, spent[0] / whole


def main() -> None:
    print_machine()
    print_row("one cell", "seconds", "replay", header=True)
    usual = Job("squares", "sgd", 8, steps=1024, trials=1000)
    for job in (*(job for job in JOBS if job.d == 64), usual, SHORT_TRIALS):
        whole, share = share_of_the_replay(job)
        name = f"{job.loss}, {job.algorithm}, d = {job.d}, T = {job.steps}"
        print_row(name, f"{whole:.2f}", f"{share:.1%}")


if __name__ == "__main__":
    main()
