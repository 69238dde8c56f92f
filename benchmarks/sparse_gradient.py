"""Time lemma19 as a user writes it, with a sparse gradient and without, beside the built-in.

python benchmarks/sparse_gradient.py
"""

import runpy
from dataclasses import replace
from typing import Any

from variants import FLAGS, options_of
from workloads import (
    against,
    check_answers,
    median_seconds,
    planned,
    print_machine,
    print_row,
    rounds_wanted,
    scolab_side,
)

from scolab.runners.commands.new import TEMPLATES

SPARSE = runpy.run_path(str(TEMPLATES / "sparse.txt"))["construction"]
PLAIN = replace(SPARSE, sparse_gradient=None, interchangeable_from=None)
_VARIANTS = "Batch of 8", "Reshuffle", "Schedule", "Momentum 0.1", "Momentum 0.9", "Radius 10"
_FEWER = 512  # the plain gradient runs this share of the trials, and its time is scaled up
# A trial's own Python functions weigh less in a longer run.
_LONGER = {"steps": 2**20, "trials": 128}


def _seconds(options: dict[str, Any], rounds: int, with_plain: bool) -> dict[str, float]:
    few = options | {"trials": options["trials"] // _FEWER}
    jobs = {"Built-in": ("lemma19", options), "With": (SPARSE, options)}
    jobs |= {"Without": (PLAIN, few), "Few": (SPARSE, few)} if with_plain else {}
    cells = {name: planned(source, **each) for name, (source, each) in jobs.items()}
    sides = {name: scolab_side(cell) for name, cell in cells.items() if cell}
    for side in sides.values():
        side()
    if with_plain:
        check_answers({"Without": sides["Without"], "Few": sides.pop("Few")})
    seconds = median_seconds(sides, rounds)
    return seconds | ({"Without": _FEWER * seconds["Without"]} if with_plain else {})


def main() -> None:
    rounds = rounds_wanted(__doc__)
    print_machine()
    print_row("Run", "Built-in", "With sparse_gradient", "Without", "With, T = 2^20", header=True)
    rows = [(algorithm, flag) for algorithm in ("sgd", "gd") for flag in ("Plain", *_VARIANTS)]
    for algorithm, flag in rows:
        if not (options := options_of("lemma19", algorithm, FLAGS.get(flag, {}))):
            continue
        # Under GD two trials of the plain gradient would take minutes.
        usual = _seconds(options, rounds, with_plain=algorithm == "sgd")
        steps = _LONGER["steps"] // options.get("batch", 1)
        longer = _seconds(options | _LONGER | {"steps": steps}, rounds, with_plain=False)
        print_row(
            f"{algorithm.upper()}, {flag.lower()}",
            *against(usual, "Built-in", ["With", "Without"]),
            f"{longer['With'] / longer['Built-in']:.1f}×",
        )


if __name__ == "__main__":
    main()
