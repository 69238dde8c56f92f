"""Give `scolab discover` a grid in the horizon and n, and no hint of either exponent."""

from typing import Any

from ....analysis.discovery.formulas import rate_of, terms_table
from ....analysis.discovery.terms import DiscoveredRate, discover_rate
from ....analysis.figures.discovery import discovery_figure
from ....analysis.reading.several_variables import Chosen, measurements_in_results
from ....analysis.reports.scoreboard import Evidence
from ....analysis.wording import listed
from ...experiments.redrawing import provenance_of_row
from ...verify.bench import Bench
from ...verify.checks import check_tolerance, exactly
from .statements import TRIALS

_VARIABLES, _TOLERANCE = ("tau", "n"), 0.1
# Each grid keeps within the range of its rate, and has the exponent of n that is proved there.
_GRIDS: dict[str, tuple[dict[str, Any], float]] = {
    "root_lattice": (
        {"n": "2^9:2^11:4", "steps": "64*n,128*n,256*n,512*n,1024*n", "eta": "1/sqrt(T)"},
        -1,
    ),
    "gate": (
        {"n": "2^12:2^18:4", "horizon": ",".join(f"{2**k}*sqrt(n)" for k in range(8, 12))},
        -1.5,
    ),
    "lattice": (
        {"n": "2^12:2^15:4", "horizon": "512*n,1024*n,2048*n,4096*n", "eta": 1}
        | {"backend": "spectral"},
        -2,
    ),
}


def _discovered(bench: Bench, name: str) -> DiscoveredRate:
    table = bench.table(bench.plan(name, algorithm="gd", trials=TRIALS, **_GRIDS[name][0]))
    [measured] = measurements_in_results(table, Chosen(_VARIABLES), provenance_of_row)
    return discover_rate(measured)


def run(bench: Bench) -> Evidence:
    rates, checks = {name: _discovered(bench, name) for name in _GRIDS}, []
    for name, found in rates.items():
        widest = max(found.terms, key=lambda term: term.points_ruled)
        for variable, estimate, proved in zip(
            _VARIABLES, widest.exponents, (1, _GRIDS[name][1]), strict=True
        ):
            what, value = f"{name}: the exponent of {variable}", exactly(estimate.value)
            checks.append(check_tolerance(what, value, proved, _TOLERANCE))
    said = listed([f"{rate_of(found).text} on {name}" for name, found in rates.items()])
    every = list(rates.values())
    return Evidence(checks, discovery_figure(every), terms_table(every), f"It finds {said}.")
