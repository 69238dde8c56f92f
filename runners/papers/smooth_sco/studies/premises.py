"""Test Lemma 4's weak growth on each smooth realizable instance, and Lemma 16 on lemma14."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from .....analysis.reports.scoreboard import Check, Evidence
from .....constructions import BUILT_IN
from .....constructions.core.definition import Value
from ....premises import derivatives, optimum
from ....premises.findings import HOLDS, Finding
from ....premises.probes import Probes
from ....verify.bench import Bench
from ....verify.checks import exactly
from ..figures.proof_steps import weak_growth_figure


def _check(name: str, finding: Finding) -> Check:
    return Check(
        name=name,
        quantity="value",
        predicted=float(finding.claimed or 0),
        relation="" if isinstance(finding.claimed, bool) else "≤",
        measured=exactly(finding.measured),
        verdict=finding.verdict,
        expected=HOLDS,
        note=finding.found,
    )


def _points(probes: Probes) -> Iterator[dict[str, object]]:
    smoothness = probes.problem.stated("smoothness", probes.p)
    assert smoothness
    assert probes.minimiser is not None
    for w, z, _ in probes.all:
        allowed = 2 * smoothness * (probes.loss(w, z) - probes.loss(probes.minimiser, z))
        square = np.sum(probes.gradient(w, z) ** 2)
        yield {"construction": probes.problem.name, "allowed": allowed, "square": square}


def run(bench: Bench) -> Evidence:
    checks = []
    points: list[dict[str, object]] = []
    for name, problem in BUILT_IN.items():
        if not (problem.construction.realizable and problem.construction.smoothness):
            continue
        params: dict[str, Value] = {"start": "spread", "copies": 4} if name == "lemma14" else {}
        probes = Probes(
            problem, problem.point(0.5, 16, 64 if bench.full else 4, **params), bench.seed
        )
        checks.append(_check(f"{name}: ‖∇f‖² over its bound", optimum.weak_growth(probes)))
        points += _points(probes)
        if name == "lemma14":
            pairs = derivatives.pairs(probes)
            checks += [
                _check("lemma14: convex (1 for yes)", derivatives.convexity(probes, pairs)),
                _check("lemma14: realizable (1 for yes)", optimum.realizability(probes)),
                _check("lemma14: smoothness, against 1 + α", derivatives.smoothness(probes, pairs)),
            ]
    meaning = (
        "Weak growth holds, with equality for a square. As reconstructed, lemma14 is (1 + "
        "α)-smooth, and so 2-smooth under its condition α ≤ 1."
    )
    numbers = pd.DataFrame(points)
    return Evidence(checks, weak_growth_figure(numbers), numbers, meaning)
