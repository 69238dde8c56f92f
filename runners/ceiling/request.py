"""Read and check the options of `scolab ceiling`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

from ...analysis.expressions import Expression, parse_expression
from ...analysis.worst_case.coefficients import coefficients_of, require_linear
from ...analysis.worst_case.question import Losses, Question
from ...constructions.core.definition import Point
from ...errors import InputError, errors_prefixed, match_name, normalise_name
from .. import catalogue
from ..backends import BACKENDS
from ..core.rule import GD, SGD
from ..engine import limits
from ..planning.grid import Grid
from ..planning.methods import algorithms_from
from ..planning.request import settings_from
from ..planning.typed import assignments, switch, text_of
from ..search.ranges import ends_of
from .walks import VariantWalk

DEFAULTS = {"eta": "1", "steps": "1:16:5", "n": "6"}
DEFAULT_TRIALS = 2000
_WITH_NO_PARAMETERS = "lemma20"  # any such construction serves to read a grid and its algorithms
_SIZES = 1e-30, 1e30


class Search(NamedTuple):
    setting: str  # eta, or the whole schedule
    low: Expression
    high: Expression

    def range_at(self, p: Point) -> tuple[float, float]:
        low, high = (end({"steps": p.steps, "n": p.n}) for end in (self.low, self.high))
        if not _SIZES[0] <= low < high <= _SIZES[1]:
            raise InputError(f"--best needs 0 < LOW < HIGH, and has {low:g}:{high:g} at {p}.")
        return low, high


@dataclass(frozen=True)
class CeilingRequest:
    walks: list[VariantWalk]
    losses: Losses
    projected: bool
    search: Search | None
    instance: bool
    certify: bool

    def question(self, walk: VariantWalk) -> Question:
        return Question(coefficients_of(walk, self.projected), self.losses, walk.point.n)


def _size(options: Mapping[str, Any], key: str, default: float) -> float:
    """Read a positive number, or `inf`. The noise may also be 0."""
    if (text := text_of(options, key)) is None:
        return default
    if normalise_name(text) in ("inf", "infinity", "∞"):
        return math.inf
    with errors_prefixed(f"--{key}"):
        value = parse_expression(text)()
        if not (_SIZES[0] <= value <= _SIZES[1] or (key, value) == ("noise", 0)):
            raise InputError(f"it must be one number from 1e-30 to 1e30, or inf, not {text}.")
    return value


def _losses(options: Mapping[str, Any]) -> Losses:
    smoothness, lipschitz = _size(options, "smoothness", 1.0), _size(options, "lipschitz", math.inf)
    noise = _size(options, "noise", math.inf if switch(options, "not_realizable") else 0.0)
    if smoothness == lipschitz == math.inf:
        raise InputError(
            "the worst case is unbounded, as nothing limits the gradients. Give --lipschitz, or "
            "a finite --smoothness."
        )
    if noise == lipschitz == math.inf:
        raise InputError(
            "after any step the worst case is unbounded, as the gradients at the minimiser may "
            "have any size. Give --noise or --lipschitz."
        )
    return Losses(smoothness, lipschitz, noise)


def _search(options: Mapping[str, Any]) -> Search | None:
    if not (pairs := assignments(options, "best")):
        return None
    with errors_prefixed("--best"):
        if len(pairs) > 1:
            raise InputError("search either eta or the schedule, and not both.")
        [(key, value)] = pairs
        setting = match_name(key, ("eta", "schedule"), "setting to search")
        for rival in ("eta", "horizon", setting):
            if options.get(rival) is not None:
                raise InputError(f"it searches the step sizes, so leave out --{rival}.")
        return Search(setting, *(parse_expression(k, ("steps", "n")) for k in ends_of(key, value)))


def _require_covered(walk: VariantWalk, request: CeilingRequest) -> None:
    rule, p, search = walk.algorithm.rule, walk.point, request.search
    walk.algorithm.check_at(p)
    if p.n < 2:
        raise InputError("the ceiling is computed only for n ≥ 2. Give --n 2 or more.")
    most = limits.LARGEST_CEILING_STEPS // (1 + request.projected)
    if search and search.setting == "schedule":
        most = limits.LARGEST_DESIGNED_SCHEDULE
    if p.steps > most:
        raise InputError(
            f"T = {p.steps} is beyond the limit of {most} for such a program, whose cost grows "
            "faster than T^3. Lower --steps."
        )
    walk = walk.with_eta(search.range_at(p)[0]) if search else walk
    if rule is SGD or rule.solves:
        why = "takes no steps" if rule.solves else "draws samples at random"
        raise InputError(f"{rule.name} is not covered: it {why}. Give gd, or a full-batch update.")
    if rule is not GD:
        with errors_prefixed(f"the ceiling of {rule.name}"):
            require_linear(walk)
    if rule.stochastic:
        raise InputError(
            f"{rule.name} draws minibatches. To use every sample, give full_batch=True."
        )
    if (queries := len(request.question(walk).method.queries)) > most:
        raise InputError(
            f"{rule.name} takes {queries} gradients, and the limit is {most}. Lower --steps."
        )


def ceiling_request(options: Mapping[str, Any]) -> CeilingRequest:
    entry, losses, search = catalogue.find(_WITH_NO_PARAMETERS), _losses(options), _search(options)
    given = settings_from(options, entry.problem)
    usual = {k: text for k, text in DEFAULTS.items() if k != "steps" or "horizon" not in given}
    points = Grid.parse(entry.problem, usual | given).points()
    algorithms = algorithms_from(options, entry, BACKENDS["cpu"], {"algorithm": GD.name})
    if (count := len(points) * len(algorithms)) > limits.LARGEST_CEILING_GRID:
        raise InputError(
            f"these lists make {count} programs, and the limit is {limits.LARGEST_CEILING_GRID}. "
            "Shorten one."
        )
    request = CeilingRequest(
        [VariantWalk(algorithm, p) for p, algorithm in product(points, algorithms)],
        losses,
        switch(options, "projected"),
        search,
        *(switch(options, key) for key in ("instance", "certify")),
    )
    for walk in request.walks:
        for part in {"batch", "sampling", "radius", "step_kind"} & {*walk.algorithm.settings}:
            raise InputError(f"the ceiling takes no {part}. For a bounded domain give --projected.")
        _require_covered(walk, request)
    return request
