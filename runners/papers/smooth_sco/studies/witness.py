"""Test Lemma 17's probability of a witness, by an actual search of the copies."""

import pandas as pd

from .....analysis.reports.scoreboard import Evidence
from .....constructions.maths import witness
from ....verify.bench import Bench
from ....verify.probabilities import check_binomial, share
from ..figures.proof_steps import witness_figure

_TRIALS = 4000
_AGAINST_N: dict[str, dict[str, object]] = {"k = n^n/n!": {}, "k = 100": {"copies": 100}}


def run(bench: Bench) -> Evidence:
    sizes, n, copies = (
        (range(2, 17), 9, "1:2^14:15") if bench.full else (range(2, 14), 6, "1:2^10:11")
    )
    series: dict[str, tuple[object, dict[str, object]]] = {
        f"against k, n = {n}": (n, {"copies": copies}),
        **{f"against n, {label}": (sizes, params) for label, params in _AGAINST_N.items()},
    }
    rows = []
    for name, (each_n, params) in series.items():
        # With no witness a run starts at the minimiser, so a risk above 0 says that one was found.
        job = {"n": each_n, "steps": 2, "params": {"witness": "search", **params}}
        cells = bench.cells("lemma14", **job, algorithm="gd", trials=_TRIALS)
        for cell, risks in zip(cells, bench.risks(cells), strict=True):
            p = cell.point
            found = share(int((risks > 0).sum()), cell.trials, witness.probability(p))
            rows.append({"series": name, "n": p.n, "copies": p.copies, **found})
    shares = pd.DataFrame(rows)
    checks = [
        check_binomial(
            f"chance of a witness {name}",
            shares[shares["series"] == name],
            "n" if index else "copies",
        )
        for index, name in enumerate(series)
    ]
    meaning = (
        "With n^n/n! copies the chance settles at 1 − 1/e. With any fixed number it vanishes as "
        "n grows."
    )
    return Evidence(checks, witness_figure(shares, list(_AGAINST_N)), shares, meaning)
