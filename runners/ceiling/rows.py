"""Answer one question of a ceiling's grid, with its search, its certificate and its instance."""

import json
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...analysis.reports.ceilings import method_in
from ...analysis.worst_case.answer import answer, upper_program
from ...analysis.worst_case.certificate import certificate_of
from ...analysis.worst_case.coordinates import checked
from ...analysis.worst_case.decomposition import Optimization, Whole
from ...analysis.worst_case.design import best_schedule, best_step
from ...analysis.worst_case.instance import instance_of
from ...analysis.worst_case.program import Program
from ...analysis.worst_case.question import Question
from ...constructions.core.definition import Vector
from .request import CeilingRequest, Search
from .stored import StoredPrograms, described
from .walks import VariantWalk

Row = dict[str, Any]


def point_of(walk: VariantWalk) -> Row:
    p = walk.point
    return {"eta": p.eta, "steps": p.steps, "n": p.n, "iterate": walk.algorithm.iterate}


def method_of(walk: VariantWalk) -> Row:
    return {"algorithm": walk.algorithm.name, "algorithm_params": walk.algorithm.params_json}


def _searched(
    request: CeilingRequest,
    programs: StoredPrograms,
    walk: VariantWalk,
    search: Search,
    kept: Whole,
    *starts: Vector,
) -> Vector:
    """Return the best η, or the best step sizes, under one program."""
    (low, high), count = search.range_at(walk.point), walk.point.steps
    moved: Callable[[Vector], VariantWalk] = walk.with_step_sizes
    if search.setting == "eta":
        moved, count = lambda etas: walk.with_eta(etas[0]), 1

    def asked(sizes: Vector) -> Question:
        return request.question(moved(sizes))

    def compute() -> Vector:
        if search.setting == "eta":
            return np.array([best_step(asked, kept, low, high)])
        return best_schedule(asked, kept, low, high, count, *starts)

    # The method's coefficients at a few step sizes stand for the method.
    probes = [described(asked(each)) for each in np.geomspace(low, high, 3 * count).reshape(3, -1)]
    return programs.remembered(f"best {search.setting}", [kept.name, low, high, probes], compute)


def _is_at_edge(sizes: Vector, search: Search, walk: VariantWalk) -> bool:
    return bool(np.isclose(sizes[:, None], search.range_at(walk.point), rtol=1e-3, atol=0).any())


def _designed(
    request: CeilingRequest, programs: StoredPrograms, walk: VariantWalk, search: Search
) -> tuple[VariantWalk, Row]:
    """Design the schedule, and set it beside the best constant step and optimization's own."""
    searched = partial(_searched, request, programs, walk)
    kept = upper_program(request.question(walk))
    for_optimization = searched(search, Optimization())
    schedules = {
        "samples": searched(search, kept, for_optimization),
        "constant": searched(search._replace(setting="eta"), kept).repeat(walk.point.steps),
        "optimization": for_optimization,
    }
    # The last step of an average moves no iterate that is averaged.
    used = walk.point.steps - (walk.algorithm.iterate != "last")
    designs = []
    for name, sizes in schedules.items():
        question = request.question(walk.with_step_sizes(sizes))
        ceiling, error = (programs.solve(Program(question, k)).dual for k in (kept, Optimization()))
        steps = json.dumps([float(f"{each:.6g}") for each in sizes[:used]])
        designs.append(
            {"designed_for": name, "ceiling": ceiling, "optimization": error, "step_sizes": steps}
        )
    best = schedules["samples"]
    columns: Row = {
        "eta": float(best[: max(used, 1)].mean()),
        "step_sizes": designs[0]["step_sizes"],
    }
    columns |= {"at_edge": _is_at_edge(best[:used], search, walk), "schedules": designs}
    return walk.with_step_sizes(best), columns


def row_of(
    request: CeilingRequest, programs: StoredPrograms, walk: VariantWalk
) -> tuple[VariantWalk, Row]:
    """Return the method with any step sizes that were searched, and its row of the table."""
    search, more = request.search, Row()
    if search and search.setting == "eta":
        [eta] = _searched(request, programs, walk, search, upper_program(request.question(walk)))
        walk = walk.with_eta(eta)
        more = {"at_edge": _is_at_edge(np.array([eta]), search, walk)}
    elif search:
        walk, more = _designed(request, programs, walk, search)
    question = request.question(walk)
    found = answer(question, programs.solve)
    row = point_of(walk) | found.columns | method_of(walk) | request.losses._asdict()
    row |= {"projected": request.projected} | ({"best": search.setting} if search else {}) | more
    is_solved = row["status"] != "failed"
    steps = "designed step sizes" if walk.step_sizes else f"eta = {walk.point.eta:.6g}"
    label = f"{method_in(row)}, {steps}, T = {walk.point.steps}"
    if request.certify:
        certificate = certificate_of(found.upper, label) if is_solved else None
        row |= {"certified": float(certificate["bound"]) if certificate else math.nan}
        row |= {"certificate": certificate}
    if request.instance:
        instance = instance_of(found.lower, label) if is_solved else None
        check = instance and checked(instance, walk, question.method)
        names = "population", "inequalities", "violation"
        row |= dict(zip(names, check or [math.nan] * 3, strict=True)) | {"instance": instance}
    return walk, row
