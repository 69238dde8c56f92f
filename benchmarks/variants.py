"""Time every convex built-in under every flag, as a ratio to its plain run, and give the worst.

python benchmarks/variants.py
"""

from dataclasses import replace
from typing import Any

from workloads import (
    check_answers,
    median_seconds,
    planned,
    print_machine,
    print_row,
    rounds_wanted,
    scolab_side,
)

from scolab.constructions import BUILT_IN
from scolab.runners.backends import BACKENDS, cpu, dense, driver, reduced, tuned
from scolab.runners.cells import Cell

_SPREAD = {"start": "spread", "copies": 64}
# The options of each plain run. Those that benchmarks/peers.py has keep their sizes.
SIZES: dict[str, dict[str, Any]] = {
    "lemma12": {"steps": 2**15, "n": 1024, "trials": 1024},
    "lemma14": {"steps": 2**13, "n": 256, "trials": 64, "params": _SPREAD},
    "lemma19": {"steps": 2**15, "n": 1024, "trials": 1024},
    "lemma20": {"steps": 2**21, "n": 64},
    "rare": {"steps": 2**15, "n": 1024, "trials": 1024},
    "hinge": {"steps": 2**15, "n": 1024, "trials": 256},
    "regression": {"steps": 2**12, "n": 64, "trials": 64},
    "leak": {"steps": 2**12, "n": 64, "trials": 512},
    "zhang": {"steps": 2**15, "n": 1024, "trials": 1024, "params": {"mu": 0.5}},
    "lattice": {"steps": 2**11, "n": 16, "trials": 8, "params": {"levels": 8}},
    **{name: {"steps": 1024, "n": 1024, "trials": 16, "eta": 1 / 32} for name in ("amir", "koren")},
    "bassily": {"steps": 2**12, "n": 64, "trials": 256, "eta": 2**-8},
    **{
        name: {"steps": 1024, "n": 1024, "trials": 256, "eta": 1 / 32, "sampling": "one_pass"}
        for name in ("shalev_shwartz", "feldman")
    },
}
FLAGS: dict[str, dict[str, Any]] = {
    "Batch of 8": {"batch": 8},
    "Reshuffle": {"sampling": "reshuffle"},
    "Schedule": {"schedule": "1/sqrt(t)"},
    "Suffix": {"iterate": "suffix"},
    "Momentum 0.1": {"momentum": 0.1},
    "Momentum 0.9": {"momentum": 0.9},
    "Radius 10": {"radius": 10},
    "Radius 0.5": {"radius": 0.5},
    "Training risk": {"metric": "training_risk"},
    "Distance": {"metric": "distance_to_minimiser"},
    "Gradient norm": {"metric": "gradient_norm"},
    "Stability": {"coupled": True},
}
ON_THE_DRIVER = "Plain, on the driver"
BACKENDS["driver"] = replace(cpu.BACKEND, executors=(driver.RISKS,))


def options_of(name: str, algorithm: str, flag: dict[str, Any]) -> dict[str, Any] | None:
    """Return the options of a run on as many gradients as the plain one, if the flag applies."""
    options: dict[str, Any] = {"algorithm": algorithm, "eta": 0.5, **SIZES[name], **flag}
    if algorithm == "gd" and {"batch", "sampling"} & options.keys():
        return None
    if "coupled" in flag and BUILT_IN[name].deterministic:
        return None
    return options | {"steps": options["steps"] // options.get("batch", 1)}


def fast_cell(name: str, options: dict[str, Any]) -> Cell | None:
    """Return the cell, unless it needs a dense run, which at this size may well be refused."""
    cell = planned(name, **options)
    return None if not cell or cpu.BACKEND.executor_for(cell) is dense.GENERAL else cell


def check_against_the_reference(name: str, options: dict[str, Any]) -> None:
    """Compare a shorter run's trials. A reduced form draws others, and tests/ compares its law."""
    short: dict[str, Any] = options | {"steps": 320 // options.get("batch", 1), "n": 8, "trials": 2}
    short |= {"params": {"m": 10, "levels": 4}} if name == "lattice" else {}
    if (cell := planned(name, **short)) and cell.problem.is_smooth_and_convex:
        check_answers({each: scolab_side(cell, backend=each) for each in ("reference", "cpu")})


def ratios(name: str, algorithm: str, rounds: int) -> tuple[float, dict[str, float | None]]:
    """Return the plain run's seconds, and each flag's ratio to it, or None for a dense run."""
    wanted = {flag: options_of(name, algorithm, each) for flag, each in {"": {}, **FLAGS}.items()}
    cells = {flag: fast_cell(name, options) for flag, options in wanted.items() if options}
    sides = {flag: scolab_side(cell) for flag, cell in cells.items() if cell}
    plain = cells[""]
    assert plain
    if tuned.EXECUTOR.accepts(plain):
        cells[ON_THE_DRIVER], sides[ON_THE_DRIVER] = plain, scolab_side(plain, backend="driver")
        check_answers({flag: sides[flag] for flag in ("", ON_THE_DRIVER)})
    for flag, side in sides.items():
        side()  # which compiles its kernel
        if (options := wanted.get(flag)) and not reduced.EXECUTOR.accepts(plain):
            check_against_the_reference(name, options)
    seconds = median_seconds(sides, rounds)
    return seconds[""], {
        flag: seconds[flag] / seconds[""] / cell.runs if cell else None
        for flag, cell in cells.items()
    }


def main() -> None:
    rounds = rounds_wanted(__doc__)
    print_machine()
    columns = [ON_THE_DRIVER, *FLAGS]
    print_row("Workload", "Plain", *columns, header=True)
    worst = []
    for name, algorithm in ((name, each) for name in SIZES for each in ("gd", "sgd")):
        if not options_of(name, algorithm, {}):
            continue
        seconds, found = ratios(name, algorithm, rounds)
        row, shown = f"{name} {algorithm.upper()}", dict.fromkeys(columns, "-")
        shown |= {flag: f"{found[flag]:.1f}" if found[flag] else "dense" for flag in found if flag}
        print_row(row, f"{seconds * 1e3:.0f} ms", *shown.values())
        worst += [(ratio, row, flag) for flag in FLAGS if (ratio := found.get(flag))]
    print("\nThe worst ratio is {:.1f}, for {} under {}.".format(*max(worst)))


if __name__ == "__main__":
    main()
