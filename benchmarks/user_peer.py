"""A user's small dense construction, and the NumPy loops that its author would have written.

The loops take scolab's samples and picks, drawn before the clock starts, so that the answers can be
held against each other. scolab draws its own within its time.
"""

import numpy as np
from workloads import Side

import scolab
from scolab.constructions.core.definition import Vector
from scolab.constructions.core.streams import DATA, PICKS
from scolab.constructions.core.validation import adopt
from scolab.runners.cells import Cell
from scolab.runners.core.rule import find_rule
from scolab.runners.core.variant import Variant


def loss(w: Vector, z: tuple[Vector, float], p: scolab.Point) -> float:
    x, y = z
    return float((x @ w - y) ** 2 / 2)


def gradient(w: Vector, z: tuple[Vector, float], p: scolab.Point) -> Vector:
    x, y = z
    return np.asarray((x @ w - y) * x)


def sample(rng: np.random.Generator, count: int, p: scolab.Point) -> tuple[Vector, Vector]:
    x = rng.normal(size=(count, p.d)) / np.sqrt(p.d)
    return x, x.sum(axis=1) + rng.normal(size=count)


def risk(w: Vector, p: scolab.Point) -> float:
    return float((np.sum((w - 1) ** 2) / p.d + 1) / 2)


LEAST_SQUARES = scolab.Construction(
    loss=loss,
    gradient=gradient,
    sample=sample,
    start=lambda data, p: np.zeros(p.d),
    risk=risk,
    minimiser=lambda p: np.ones(p.d),
    parameters={"d": 8},
)


def job(algorithm: str, steps: int, n: int, trials: int) -> Cell:
    problem = adopt(LEAST_SQUARES)
    return Cell(problem, problem.point(0.5, steps, n), Variant(find_rule(algorithm)), trials)


JOBS = {"user's SGD": job("sgd", 4096, 64, 128), "user's GD": job("gd", 1024, 64, 64)}


def side(cell: Cell) -> Side:
    """GD's loop is vectorised over the samples, as its author would have it."""
    p, trials = cell.point, range(cell.trials)
    datasets = [sample(cell.stream(trial, DATA), p.n, p) for trial in trials]
    picks = [cell.stream(trial, PICKS).indices(p.n, p.steps)[:, 0].tolist() for trial in trials]

    def excess(trial: int) -> float:
        x, y = datasets[trial]
        w, total, eta = np.zeros(p.d), np.zeros(p.d), p.eta
        if cell.algorithm.name == "sgd":
            for i in picks[trial]:
                total += w
                w -= eta * (x[i] @ w - y[i]) * x[i]
        else:
            for _ in range(p.steps):
                total += w
                w -= eta / p.n * (x.T @ (x @ w - y))
        return risk(total / p.steps, p) - 1 / 2

    return lambda: np.array([excess(trial) for trial in trials])
