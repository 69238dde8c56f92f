"""Measure how often the verdicts are right, and how often the intervals cover.

    python benchmarks/verdicts.py [--curves 100] [--seed 0]

It prints the tables of docs/method.md.
"""

import argparse
from itertools import product

import numpy as np
import pandas as pd
from interval_coverage import LAWS, coverage
from known_limits import FAMILIES, MEASURED, NOISES, SUMS, drawn, measured, outcome

_OUTCOMES = ["right", "undecided", "wrong"]
_TRIALS = (5, 30, 100, 1000)
_CASES_A_SEED = 50  # that `measured` gives


def error_rates(count: int, seed: int) -> pd.DataFrame:
    """Return each outcome's percentage, by family and by whether the curves are exact."""
    rng = np.random.default_rng(seed)
    rows = [
        (family, kind, outcome(drawn(family, rng.choice(NOISES[kind]), rng)))
        for family, kind, _ in product([*FAMILIES, SUMS], NOISES, range(count))
    ]
    for offset in range(max(1, count // _CASES_A_SEED)):
        rows += ((MEASURED, "noisy", outcome(case)) for case in measured(seed + offset))
    table = pd.DataFrame(rows, columns=["family", "kind", "outcome"])
    table = pd.concat([table, table.assign(family="all")])
    shares = table.groupby(["family", "kind"], sort=False)["outcome"].value_counts(normalize=True)
    by_outcome = shares.unstack().reindex(columns=_OUTCOMES).fillna(0)
    return 100 * pd.DataFrame(by_outcome.unstack(sort=False))


def coverages(repeats: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    found = {(law, n): coverage(law, n, repeats, rng) for law, n in product(LAWS, _TRIALS)}
    return 100 * pd.DataFrame(found).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--curves", type=int, default=100, help="The curves of each family.")
    parser.add_argument("--seed", type=int, default=0, help="The seed of every draw.")
    args = parser.parse_args()
    print(error_rates(args.curves, args.seed).round(1).to_string(), flush=True)
    print(coverages(10 * args.curves, args.seed).round(1).to_string())


if __name__ == "__main__":
    main()
