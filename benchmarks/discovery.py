"""Measure how often `scolab.discover` finds the terms, and how often its intervals cover.

    python benchmarks/discovery.py [--tables 60] [--seed 0]

It prints the figures of docs/discovery.md.
"""

import argparse
import time
from itertools import combinations, product

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

import scolab

Array = NDArray[np.float64]
FAMILIES = {
    "sum": "A sum",
    "max": "A maximum",
    "corrected": "A sum, with each term off by up to 30% at the low end of each variable",
    "logarithm": "A sum, with a logarithm in one term",
}
_NOISES = (0.01, 0.05)
_EXPONENTS = (-2, -1.5, -1, -1, -0.5, -0.5, 0, 0, 0, 0.5, 1)
_NAMES = ["n", "d", "k"]
_LEAST_REGION = 0.15


def _grid(variables: int, rng: np.random.Generator) -> Array:
    count = (12, int(rng.integers(5, 9)), 5)[variables - 1]
    lows, spans = rng.choice([4, 16, 64], variables), rng.choice([64, 256, 1024], variables)
    return np.array([*product(*np.geomspace(lows, lows * spans, count).T)])


def _terms(count: int, x: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return distinct exponents, and the terms at each point, such that each rules somewhere."""
    while True:
        exponents = rng.choice(_EXPONENTS, (count, len(x.T)))
        logs = np.log(x / np.exp(np.log(x).mean(axis=0))) @ exponents.T + rng.normal(size=count)
        regions = np.bincount(logs.argmax(axis=1), minlength=count) / len(x)
        are_distinct = all((one != other).any() for one, other in combinations(exponents, 2))
        if exponents.any() and are_distinct and regions.min() >= _LEAST_REGION:
            return exponents, np.exp(logs)


def generated(
    family: str, count: int, noise: float, rng: np.random.Generator
) -> tuple[Array, pd.DataFrame]:
    """Return the exponents of a random rate with this many terms, and a table of it."""
    x = _grid(int(rng.integers(1 if count == 1 else 2, 4)), rng)
    exponents, terms = _terms(count, x, rng)
    if family == "corrected":
        fading = (x.min(axis=0) / x)[:, None] ** rng.choice([0.5, 1, 2], exponents.shape)
        terms *= np.prod(1 + rng.uniform(-0.3, 0.3, exponents.shape) * fading, axis=2)
    if family == "logarithm":
        terms[:, 0] *= np.log(x[:, 0]) / np.log(x[:, 0]).mean()
    risk = terms.max(axis=1) if family == "max" else terms.sum(axis=1)
    table = pd.DataFrame(x, columns=_NAMES[: len(x.T)])
    table["risk"] = risk * np.exp(noise * rng.normal(size=len(x)))
    return exponents, table.assign(stderr=noise * risk) if rng.random() < 0.5 else table


def scores(family: str, noise: float, tables: int, seed: int) -> dict[str, float]:
    """Return the shares of right counts, of logarithms and of covered exponents, and the margin."""
    rng, right, logged, covered, margins = np.random.default_rng(seed), [], [], [], []
    for number in range(tables):
        truth, table = generated(family, 1 + number % 3, noise, rng)
        names = _NAMES[: len(truth.T)]
        terms = scolab.discover(table, names).terms
        assert terms is not None
        value, low, high = (
            terms[[k + end for k in names]].to_numpy() for end in ("", "_low", "_high")
        )
        true, found = linear_sum_assignment(np.abs(truth[:, None] - value).sum(axis=2))
        # The exponents of a term that was missed count as not covered.
        inside = np.zeros(truth.shape, bool)
        inside[true] = (low[found] <= truth[true]) & (truth[true] <= high[found])
        right.append(len(terms) == len(truth))
        logged.append(bool(terms["term"].str.contains("log").any()))
        covered += inside.ravel().tolist()
        margins += ((high - low) / 2).ravel().tolist()
    shares: dict[str, list[bool]] = {"right": right, "logged": logged, "covered": covered}
    return {k: float(np.mean(v)) for k, v in shares.items()} | {"margin": float(np.median(margins))}


def terms_in_noise(tables: int, seed: int) -> int:
    """Count the tables of pure noise that get a term beyond a constant."""
    rng, count = np.random.default_rng(seed), 0
    for number in range(tables):
        x = _grid(1 + number % 3, rng)
        names = _NAMES[: len(x.T)]
        table = pd.DataFrame(x, columns=names).assign(risk=np.exp(rng.normal(0, 0.1, len(x))))
        count += scolab.discover(table, names).rate != "1"
    return count


def _seconds_for_a_long_table(seed: int) -> float:
    rng = np.random.default_rng(seed)
    n, d, k = np.exp(rng.uniform(1, 8, (3, 1000)))
    risk = (n**-0.5 + 3 / d + 0.01 * k / n) * np.exp(rng.normal(0, 0.02, 1000))
    began = time.perf_counter()
    scolab.discover(pd.DataFrame({"n": n, "d": d, "k": k, "risk": risk}), _NAMES)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    print("| The risk | Noise | Right number of terms | With a logarithm | Covered | Margin |")
    print("|---|---|---|---|---|---|")
    for (family, words), noise in product(FAMILIES.items(), _NOISES):
        *shares, margin = scores(family, noise, args.tables, args.seed).values()
        cells = [words, *(f"{share:.0%}" for share in (noise, *shares)), f"{margin:.2f}"]
        print(f"| {' | '.join(cells)} |", flush=True)
    false, seconds = (
        terms_in_noise(5 * args.tables, args.seed),
        _seconds_for_a_long_table(args.seed),
    )
    print(f"\nOf {5 * args.tables} tables of pure noise, {false} got a term beyond a constant.")
    print(f"A table of 1000 rows in three variables took {seconds:.1f} s.")


if __name__ == "__main__":
    main()
