"""Check the slope 1 in T, which all three rates have, and tell them apart by the slope in n."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from ....analysis.figures.canvas import panel_grid
from ....analysis.figures.series import INTERVALS, SIZE, draw_means, log_log, styled
from ....analysis.metrics import measuring
from ....analysis.reports.scoreboard import Check, Evidence
from ....analysis.wording import EXCESS
from ...verify.bench import Bench
from ...verify.checks import check_inequality, check_tolerance, slope_in
from .rates import NONSMOOTH, SMOOTH
from .statements import STATUS

_SLOPES = {"ηT/n": -1.0, "ηT/n^1.5": -1.5, "ηT/n²": -2.0}
_TOLERANCE = 0.1  # as the minimum's own risk is a term of lower order
_RATES = {"root_lattice": "ηT/n", "gate": "ηT/n^1.5"}


def _checks(name: str, iterate: str, rows: pd.DataFrame) -> Iterator[Check]:
    """Check that the whole interval is nearer to the claimed slope than to each rival's."""
    claimed = _SLOPES[_RATES[name]]
    for rival, slope in _SLOPES.items():
        if slope != claimed:
            yield check_inequality(
                f"{name}, {iterate} iterate: slope in n, against {rival}",
                slope_in(rows, "n"),
                ">" if claimed > slope else "<",
                (claimed + slope) / 2,
                quantity="slope",
                note="the limit is halfway between the two rates",
            )


def _figure(rows: pd.DataFrame) -> Figure:
    title = "The slope in n tells the three rates apart."
    note = f"{INTERVALS} The lines pass through the last iterate's first point. {STATUS}"
    with panel_grid(1, 2, title, note) as (figure, [panels]):
        for axes, (name, own) in zip(panels, rows.groupby("construction", sort=False), strict=True):
            for iterate, line, style in styled(own, "iterate"):
                draw_means(axes, line, "n", label=f"{iterate} iterate", **style)
            for (rate, slope), dashes in zip(_SLOPES.items(), ("--", "-.", ":"), strict=True):
                heights = line["y"].iloc[0] * (line["n"] / line["n"].iloc[0]) ** slope
                axes.plot(line["n"], heights, dashes, color="0.4", label=rate)
            log_log(axes, str(name), SIZE, "excess risk", loc="lower left")
    return figure


def run(bench: Bench) -> Evidence:
    tables = []
    checks: list[Check] = []
    for claim, sweep in [(each, own) for each in (NONSMOOTH, SMOOTH) for own in each.sweeps]:
        name, options = str(claim.construction), {**claim.options, **sweep.settings}
        table = measuring(bench.table(bench.plan(name, **options)), EXCESS)
        tables.append(table.assign(axis=sweep.axis))
        for iterate, own in table.groupby("iterate"):
            if sweep.axis == "n":
                checks += _checks(name, str(iterate), own)
            else:
                what = f"{name}, {iterate} iterate: slope in T"
                checks.append(check_tolerance(what, slope_in(own, "steps"), 1, _TOLERANCE))
    rows = pd.concat(tables, ignore_index=True)
    meaning = "Neither instance follows the other's rate, nor the realizable one."
    columns = ["construction", "iterate", "eta", "steps", "n", "trials", EXCESS, "stderr"]
    return Evidence(checks, _figure(rows[rows["axis"] == "n"]), rows[columns], meaning)
