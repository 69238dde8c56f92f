"""The plain worst-case program in PEPit, with m losses and a run of GD on every subset of n."""

import math
from itertools import combinations

from PEPit import PEP
from PEPit.functions import SmoothConvexFunction
from PEPit.point import Point


def plain(eta: float, steps: int, n: int, iterate: str, m: int) -> float:
    """Return an upper bound on the worst case, which falls toward it as m grows."""
    problem = PEP()
    losses = [problem.declare_function(SmoothConvexFunction, L=1) for _ in range(m)]
    best, least = losses[0].stationary_point(return_gradient_and_function_value=True)[::2]
    flat = Point(is_leaf=False, decomposition_dict={})
    for loss in losses[1:]:
        loss.add_point((best, flat, least))
    start = problem.set_initial_point()
    problem.set_initial_condition((start - best) ** 2 <= 1)
    total = 0 * least
    for training in combinations(losses, n):
        w, mean = start, flat
        for step in range(steps):
            mean = mean + w / steps
            if iterate == "last" or step < steps - 1:
                w = w - eta / n * sum((loss.gradient(w) for loss in training), flat)
        for fresh in (loss for loss in losses if loss not in training):
            total = total + fresh(w if iterate == "last" else mean) - least
    problem.set_performance_metric(total / (math.comb(m, n) * (m - n)))
    return float(problem.solve(solver="CLARABEL", verbose=0))
