"""Measure how often the event of Lemmas 12 and 13 occurs, and one run's risk reaches the rate."""

import numpy as np
import pandas as pd

from .....analysis.reports.scoreboard import Evidence
from .....constructions.core.streams import DATA
from .....constructions.cpu.draws import CompiledStream
from .....constructions.maths import lemma12_law
from ....cells import Cell
from ....verify.bench import Bench
from ....verify.probabilities import check_binomial, share
from ..figures.proof_steps import anti_concentration_figure

CONSTANT = 1 / 64  # below the constant 1/(8e²) that the event implies for GD
_TRIALS = 10_000
_EDGES = 10 ** np.linspace(-4, 0.2, 15)


def _event(cell: Cell) -> dict[str, float]:
    """Return how often a training set's mean is at most −1/(2√n), and the exact probability."""
    stream, p = CompiledStream(cell.data_key), cell.point
    keys = cell.keys_of(cell.numbers, DATA)
    totals = np.array([cell.problem.sample(stream.restarted(key), p.n, p).sum() for key in keys])
    hits = int(lemma12_law.strays(totals, p.n).sum())
    return share(hits, cell.trials, lemma12_law.event_probability(p.n))


def run(bench: Bench) -> Evidence:
    sizes = 4 ** np.arange(2, 7 if bench.full else 5)
    cells = bench.cells("lemma12", n=sizes, horizon="4*n", trials=_TRIALS)
    of_gd = [
        cell for cell in cells if cell.algorithm.name == "gd"
    ]  # SGD has the same training sets
    rows = [{"algorithm": "", "n": cell.point.n, **_event(cell)} for cell in of_gd]
    bins = {}
    for cell, risks in zip(cells, bench.risks(cells), strict=True):
        p, name = cell.point, cell.algorithm.name
        ratios = risks / (p.tau / p.n)
        small, *below = lemma12_law.risk_below(p, name, np.array([CONSTANT, *_EDGES]) * p.tau / p.n)
        where = {"algorithm": name.upper(), "n": p.n}
        rows.append(where | share(int((ratios >= CONSTANT).sum()), cell.trials, 1 - small))
        counts = np.histogram(ratios, _EDGES)[0]
        columns = {"left": _EDGES[:-1], "right": _EDGES[1:], "measured": counts / cell.trials}
        bins[name] = pd.DataFrame({**where, **columns, "exact": np.diff(below)})
    shares = pd.DataFrame(rows)
    reaches = "chance that a run's risk reaches ηT/(64n)"
    checks = [
        check_binomial(reaches if algorithm else "chance of the event", own, "n", str(algorithm))
        for algorithm, own in shares.groupby("algorithm")
    ]
    least = shares.groupby("algorithm")["measured"].min()
    meaning = (
        f"Neither chance fades with n: the event comes in at least {least['']:.0%} of the "
        f"training sets, and at least {least[['GD', 'SGD']].min():.0%} of single runs reach the "
        "rate."
    )
    figure = anti_concentration_figure(shares, pd.concat(bins.values()), CONSTANT)
    return Evidence(checks, figure, shares, meaning)
