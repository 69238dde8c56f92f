"""Set the last iterate's exact risk against the ceiling, which bounds it on every instance."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from ....analysis.figures.canvas import panel_grid
from ....analysis.figures.series import STEPS, log_log, styled
from ....analysis.reports.scoreboard import Evidence
from ....analysis.wording import EXCESS
from ....constructions.lattice import PROBLEM
from ...ceiling.job import Ceilings
from ...verify.bench import Bench
from ...verify.checks import check_inequality, exactly
from .measuring import STATUS

_STEPS, _FULL_STEPS = (1, 2, 4, 8), (1, 2, 4, 8, 12, 16, 20)
_SIZES, _FULL_SIZES = (2, 3, 6), (2, 3, 6, 12)


def _rows(found: Mapping[Any, Any]) -> Iterator[dict[str, object]]:
    """Yield a row for every number of levels, since the ceiling bounds them all."""
    steps, n = found["steps"], found["n"]
    for levels in range(1, n + 1):
        p = PROBLEM.point(1.0, steps, n, levels=levels)
        yield (
            {"eta": p.eta, "steps": steps, "n": n, "levels": levels}
            | {EXCESS: PROBLEM.exact(p, "gd", "last")}
            | {"ceiling": found["ceiling"], "status": found["status"]}
        )


def _figure(rows: pd.DataFrame) -> Figure:
    title = "GD's last iterate on lattice stays under the ceiling."
    note = (
        "Lines are the ceiling, at η = 1. Markers are the exact expected risk, at the number of "
        f"levels that makes it largest. {STATUS}"
    )
    worst = rows.groupby(["n", "steps"], as_index=False)[[EXCESS, "ceiling"]].max()
    with panel_grid(1, 1, title, note, gap=1.0) as (figure, [[axes]]):
        for n, own, style in styled(worst, "n"):
            axes.plot(own["steps"], own["ceiling"], color=style["color"])
            axes.plot(own["steps"], own[EXCESS], label=f"$n = {n}$", **style | {"linestyle": ""})
        log_log(axes, "", STEPS, "excess risk", loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def run(bench: Bench) -> Evidence:
    steps, sizes = (_FULL_STEPS, _FULL_SIZES) if bench.full else (_STEPS, _SIZES)
    job = Ceilings.checked({"eta": 1, "steps": steps, "n": sizes, "iterate": "last"})
    ceilings = job.solved(bench.lab.quiet())[1].to_dict("records")
    rows = pd.DataFrame(row for found in ceilings for row in _rows(found)).astype({EXCESS: float})
    checks = [
        check_inequality(
            f"n = {n}: largest risk over the ceiling",
            exactly((own[EXCESS] / own["ceiling"]).max(skipna=False)),
            "≤",
            1,
            note=f"the largest of {len(own)} points",
        )
        for n, own in rows.groupby("n")
    ]
    meaning = (
        "The two computations are consistent. The ceiling reaches only short runs, so this says "
        "nothing of the rate."
    )
    return Evidence(checks, _figure(rows), rows, meaning)
