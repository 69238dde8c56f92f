"""Test Theorem 2 on each smooth built-in within a ball, and on the exact worst case."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ....analysis.figures.canvas import panel_grid
from ....analysis.figures.series import log_log, styled
from ....analysis.means import Estimate
from ....analysis.reports.scoreboard import Evidence
from ....constructions import BUILT_IN
from ....constructions.core import samples
from ....constructions.core.definition import Point
from ....constructions.core.problem import Problem
from ....constructions.core.streams import Stream
from ...ceiling.job import Ceilings
from ...verify.bench import Bench
from ...verify.checks import check_inequality, exactly, mean_of
from .statements import ITERATES, STATUS

_ETA, _STEPS, _SIZES, _TRIALS = 0.5, (16, 1024), (4, 64), 100
_LARGEST_DIMENSION = 2**16  # in which a ball is found for an instance that has none
_SAMPLES = 2048  # among which the steepest is looked for
_PARAMETERS: dict[str, dict[str, str | float]] = {
    "lemma14": {"start": "spread"},  # the other start depends on the sample
    "zhang": {"mu": 0.5},  # without curvature every point has an excess risk of 0
}
_WORST_CASE = "the worst case"


def proved_bound(
    p: Point, iterate: str, smoothness: float, lipschitz: float, reach: float
) -> float:
    """Return Theorem 2's bound, on a domain that lies within `reach` of the start."""
    both = lipschitz * reach
    last = reach**2 / p.tau + 2 * both / math.sqrt(p.n) + 4 * smoothness * both * p.tau / p.n**1.5
    last += (4 * (smoothness * reach) ** 2 + 12 * lipschitz**2) * p.tau / p.n**2
    return float(last + (iterate == "average") * both / p.steps)


def _on_a_ball(problem: Problem, p: Point, smoothness: float) -> tuple[float, float, float] | None:
    """Return a radius about 0, with the Lipschitz constant there and its reach from the start."""
    radius, lipschitz = (problem.stated(what, p) for what in ("radius", "lipschitz"))
    if radius and lipschitz:
        return radius, lipschitz, radius  # such an instance starts at the centre
    if problem.size(p).dimension > _LARGEST_DIMENSION:
        return None
    drawn = problem.sample(Stream(np.uint64(0)), _SAMPLES, p)
    start = problem.start(samples.row(drawn, slice(p.n)), p)
    length = float(np.linalg.norm(start))
    radius = max(length, problem.minimiser_norm(p) or 0.0, 1.0)
    each = samples.rows(samples.distinct(drawn)[0])
    steepest = max(float(np.linalg.norm(problem.gradient(0 * start, z, p))) for z in each)
    return radius, steepest + smoothness * radius, radius + length


def _of_the_built_ins(bench: Bench) -> Iterator[dict[str, object]]:
    smooth = (problem for problem in BUILT_IN.values() if problem.is_smooth_and_convex)
    for problem, steps, n in product(smooth, _STEPS, _SIZES + (1024,) * bench.full):
        params = _PARAMETERS.get(problem.name, {})
        eta = _ETA / max(
            1, problem.stated("smoothness", problem.point(_ETA, steps, n, **params)) or 1
        )
        p = problem.point(eta, steps, n, **params)
        smoothness = problem.stated("smoothness", p) or 0.0
        if eta * smoothness > 1 or not (ball := _on_a_ball(problem, p, smoothness)):
            continue
        job = {"eta": eta, "steps": steps, "n": n, "params": params, "trials": _TRIALS}
        job |= {} if problem.construction.radius else {"radius": ball[0]}
        cells = bench.cells(problem.name, algorithm="gd", iterate=ITERATES, **job)
        for cell, risks in zip(cells, bench.risks(cells), strict=True):
            bound = proved_bound(p, cell.algorithm.iterate, smoothness, *ball[1:])
            yield _row(problem.name, p, cell.algorithm.iterate, mean_of(risks), bound)


def _row(name: str, p: Point, iterate: str, risk: Estimate, bound: float) -> dict[str, object]:
    point = {"instance": name, "eta": p.eta, "steps": p.steps, "n": p.n, "iterate": iterate}
    return point | {"risk": risk.value, "low": risk.low, "high": risk.high, "bound": bound}


def _of_the_worst_case(bench: Bench) -> Iterator[dict[str, object]]:
    grid = {"steps": (2, 4, 8) if bench.full else (2, 6), "n": (2, 16, 10**4), "iterate": ITERATES}
    job = Ceilings.checked(grid | {"lipschitz": 1, "not_realizable": True, "projected": True})
    walks, table = job.solved(bench.lab.quiet())
    for walk, ceiling in zip(walks, table["ceiling"], strict=True):
        p, iterate = walk.point, walk.algorithm.iterate
        yield _row(_WORST_CASE, p, iterate, exactly(ceiling), proved_bound(p, iterate, 1, 1, 1))


def _figure(rows: pd.DataFrame) -> Figure:
    title = "Every risk of projected GD lies under Theorem 2's bound."
    note = f"Risks under 1e-6 are not drawn. {STATUS}"
    with panel_grid(1, 1, title, note, gap=1.5) as (figure, [[axes]]):
        for name, own, style in styled(rows[rows["risk"] > 1e-6], "instance"):
            style |= {"color": "#D55E00"} if name == _WORST_CASE else {}
            axes.plot(own["bound"], own["risk"], label=name, linestyle="", **style)
        ends = [rows["bound"].min(), rows["bound"].max()]
        axes.plot(ends, ends, "k--", label="the bound")
        log_log(axes, "", "proved bound", "excess risk", loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def run(bench: Bench) -> Evidence:
    rows, checks = pd.DataFrame([*_of_the_built_ins(bench), *_of_the_worst_case(bench)]), []
    for name, own in rows.groupby("instance", sort=False):
        ratios = own[["risk", "low", "high"]].to_numpy() / own[["bound"]].to_numpy()
        largest = Estimate(*ratios[ratios[:, 2].argmax()])  # or one that is not a number
        note = f"the largest of {len(own)} points"
        checks.append(check_inequality(f"{name}: risk over the bound", largest, "≤", 1, note=note))
    meaning = "The bound holds, with room to spare: its constants are not tight."
    return Evidence(checks, _figure(rows), rows, meaning)
