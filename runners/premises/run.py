"""Choose the points of a check, and test every premise at each."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...constructions.core.definition import Point
from ...constructions.core.family import STANDARD
from ...constructions.core.homogeneous import HOMOGENEOUS
from ...constructions.core.problem import Problem
from ...errors import InputError
from .. import catalogue
from ..planning.grid import CORE, Grid
from ..planning.request import seed_from, settings_from
from . import derivatives, homogeneous, optimum, population, sparse_form
from .findings import FAILS, Finding
from .probes import Probes

if TYPE_CHECKING:
    import pandas as pd

# Small, for speed. No two of η, T, n and τ are equal, so that confusing them shows.
DEFAULT_POINTS = ({"eta": "0.5", "steps": "12", "n": "4"}, {"eta": "0.25", "steps": "80", "n": "7"})
SMALLEST_POINT = {"eta": "0.3", "steps": "5", "n": "2"}  # for a dimension that is exponential in n
MOST_POINTS = 32
LARGEST_DIMENSION = 2**15
LARGEST_SAMPLE = 2**9
LARGEST_N = 2**14


class Report(NamedTuple):
    problem: Problem
    point: Point
    findings: list[Finding]


_Parts = list[tuple[Problem, Point]]


def _parts_at(problem: Problem, defaults: dict[str, str], given: dict[str, str]) -> _Parts:
    """Return the points to check, with every choice of each text parameter that is not given."""
    words = {
        each.name: ",".join(each.choices)
        for each in problem.parameters
        if each.choices and each.changes_problem and problem.family.check_tries_every_choice
    }
    settings = defaults | words | given
    if "horizon" in given and "steps" not in given:
        del settings["steps"]
    points = Grid.parse(problem, settings).points()
    if len(points) > MOST_POINTS:
        raise InputError(
            f"that is {len(points)} points, and a check takes at most {MOST_POINTS}. "
            "Shorten a list."
        )
    # A direct sum meets a premise if each of its parts does.
    return [part for p in points for part in problem.parts_at(p)]


def _too_large(parts: _Parts) -> _Parts:
    return [
        (part, p)
        for part, p in parts
        if p.n > LARGEST_N
        or part.sample_size(p) > LARGEST_SAMPLE
        or part.size(p).dimension > LARGEST_DIMENSION
    ]


def _points(problem: Problem, given: dict[str, str]) -> _Parts:
    """Return the points to check. A default one that is too large gives way to the smallest."""
    found: _Parts = []
    for defaults in DEFAULT_POINTS[: 1 if CORE.keys() & given.keys() else None]:
        if not _too_large(parts := _parts_at(problem, defaults, given)):
            found += parts
            continue
        smallest = _parts_at(problem, SMALLEST_POINT, given)
        if _too_large(smallest):
            [(part, p), *_] = _too_large(parts)
            raise InputError(
                f"{part.name} at {p} is too large to check. The limits are n = {LARGEST_N}, "
                f"{LARGEST_DIMENSION} dimensions and {LARGEST_SAMPLE} numbers in a sample. "
                "Choose a smaller point."
            )
        found += smallest
        break
    return list(dict.fromkeys(found))


def _standard_findings(probes: Probes) -> list[Finding]:
    problem, p = probes.problem, probes.p
    pairs, lipschitz = derivatives.pairs(probes), problem.stated("lipschitz", p)
    return [
        derivatives.gradient(probes),
        *sparse_form.findings(probes),
        derivatives.convexity(probes, pairs),
        derivatives.smoothness(probes, pairs),
        *([] if lipschitz is None else [derivatives.lipschitz(probes, pairs, lipschitz)]),
        *([derivatives.quadratic(probes, pairs)] if problem.construction.quadratic else []),
        optimum.realizability(probes),
        optimum.weak_growth(probes),
        population.population_risk(probes),
        population.minimiser(probes),
        optimum.start_distance(probes),
        optimum.start_uses_sample(probes),
    ]


_FINDINGS_BY_FAMILY = {STANDARD.name: _standard_findings, HOMOGENEOUS.name: homogeneous.findings}


@np.errstate(all="ignore")
def _findings(problem: Problem, p: Point, seed: int) -> list[Finding]:
    return _FINDINGS_BY_FAMILY[problem.family.name](Probes(problem, p, seed))


def _with_counterexample_only(finding: Finding) -> Finding:
    """Keep the worst point only if it refutes the premise."""
    return finding if finding.verdict == FAILS else replace(finding, probe=None, other_w=None)


def check_all(options: Mapping[str, Any]) -> Iterator[Report]:
    problem, seed = catalogue.find(options["construction"]).problem, seed_from(options)
    for part, p in _points(problem, settings_from(options, problem)):
        if part.construction.neighbours:
            part.neighbours(p)  # this raises unless the two sets differ in exactly one sample
        yield Report(part, p, list(map(_with_counterexample_only, _findings(part, p, seed))))


def findings_table(reports: list[Report]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(
        {
            "construction": problem.name,
            "params": json.dumps(dict(p.params), sort_keys=True),
            **{"eta": p.eta, "steps": p.steps, "n": p.n},
            **{
                key: getattr(each, key)
                for key in ("premise", "claimed", "measured", "verdict", "found")
            },
            "w": each.probe and each.probe.w,
            "other_w": each.other_w,
            "z": each.probe and each.probe.z,
        }
        for problem, p, findings in reports
        for each in findings
    )
