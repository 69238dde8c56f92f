"""The ceiling's program as it is first written, with n + 1 losses and n + 1 runs, in PEPit."""

from PEPit import PEP
from PEPit.functions import SmoothConvexFunction
from PEPit.point import Point


def unreduced(eta: float, steps: int, n: int, iterate: str) -> float:
    problem = PEP()
    losses = [problem.declare_function(SmoothConvexFunction, L=1) for _ in range(n + 1)]
    best, least = losses[0].stationary_point(return_gradient_and_function_value=True)[::2]
    flat = Point(is_leaf=False, decomposition_dict={})
    for loss in losses[1:]:
        loss.add_point((best, flat, least))
    start = problem.set_initial_point()
    problem.set_initial_condition((start - best) ** 2 <= 1)
    total = 0 * least
    for left_out in losses:
        w, mean = start, flat
        for step in range(steps):
            mean = mean + w / steps
            if iterate == "last" or step < steps - 1:
                slopes = (loss.gradient(w) for loss in losses if loss is not left_out)
                w = w - eta / n * sum(slopes, flat)
        total = total + left_out(w if iterate == "last" else mean) - least
    problem.set_performance_metric(total / (n + 1))
    return float(problem.solve(solver="CLARABEL", verbose=0))
