"""What several test modules share."""

import csv
import json
import os
import runpy
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import scolab
from scolab.constructions import BUILT_IN
from scolab.runners.backends import BACKENDS
from scolab.runners.cells import Cell, pieces_of
from scolab.runners.core.rule import find_rule
from scolab.runners.core.variant import Variant
from scolab.runners.engine.threads import Watch, stream_cells, thread_count
from scolab.runners.lab import Lab
from scolab.runners.planning.planner import make_plan
from scolab.runners.planning.request import request_from
from scolab.runners.planning.variants import variants

ROOT = Path(__file__).resolve().parents[1]
# Older pandas rounds as it reads. A run that has overflowed has no gap.
EXACT_FLOATS = {"excess_risk": float, "gap": lambda text: float(text or "nan")}
posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX signals or terminals")

# Every path through the kernels: (construction, parameters).
INSTANCES = [
    ("lemma12", {}),
    ("lemma20", {}),
    ("lemma19", {}),
    ("lemma19", {"d": 1}),
    ("lemma19", {"d": 3}),
    ("lemma19", {"d": 23}),
    ("rare", {}),
    ("hinge", {}),
    ("regression", {}),
    ("regression", {"d": 3}),
    ("leak", {"d": 2}),
    ("leak", {"d": 21}),
    ("lattice", {}),
    ("lattice", {"m": 4, "levels": 1}),
    ("lemma14", {}),
    ("lemma14", {"c": 0.5, "copies": 9}),
    ("lemma14", {"witness": "law"}),
    ("lemma14", {"start": "spread", "copies": 1}),
    ("lemma14", {"start": "spread", "copies": 19, "c": 3}),
]
SPARSE_INSTANCES = [*(each for each in INSTANCES if each[0] != "lattice"), ("zhang", {"mu": 0.5})]
# For tests beyond plain GD and SGD, where lattice's kernels take several times as long to compile.
INSTANCES_SLOW_ON_LATTICE = [
    pytest.param(name, params, marks=[pytest.mark.slow] if name == "lattice" else [])
    for name, params in INSTANCES
]


def label(value):
    """A readable test id."""
    return ",".join(f"{k}={v}" for k, v in value.items()) if isinstance(value, dict) else None


def make_cell(name, algorithm, eta, steps, n, trials=1, iterate="average", seed=0, **params):
    problem = BUILT_IN[name]
    return Cell(
        problem,
        problem.point(eta, steps, n, **params),
        Variant(find_rule(algorithm), iterate=iterate),
        trials,
        seed,
    )


def variant_cell(name, algorithm, parts, eta, steps, n, trials, **params):
    """A cell under the variant with these parts, which are written as options are."""
    plain = make_cell(name, algorithm, eta, steps, n, trials, **params)
    [variant] = variants(plain.algorithm.rule, parts)
    return replace(plain, algorithm=variant)


def cells_of(construction, coupled=False, **options):
    """What a back end runs for the sweep with these options."""
    plan = make_plan(request_from({"construction": construction, **options}, coupled))
    return pieces_of(plan.cells)


def measures(cell):
    """Every trial's values, by name."""
    with Lab.opened() as lab:
        return lab.measure([cell])[0].trials()


def outcomes(cell, backend="cpu", threads=None):
    """Run a cell's kernel with no store."""
    threads = thread_count([cell], BACKENDS[backend], threads)
    return dict(stream_cells([(cell, 0.0)], BACKENDS[backend], threads, threads, Watch()))[cell]


def peak_memory(cell):
    outcomes(cell, threads=1)
    tracemalloc.start()
    try:
        outcomes(cell, threads=1)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def assert_same_trials(actual, expected):
    assert np.any(expected[:, 0] > 0), "no trial moved, so the comparison shows nothing"
    np.testing.assert_allclose(actual[:, 0], expected[:, 0], rtol=1e-10, atol=1e-22)
    np.testing.assert_allclose(
        actual[:, 1], expected[:, 1], rtol=1e-10, atol=1e-13 * expected.max()
    )


def assert_mean_is(values, expected):
    """Five standard errors: a right answer fails once in a million seeds."""
    stderr = values.std(ddof=1) / np.sqrt(len(values))
    assert stderr < 0.02 * abs(expected), "too noisy to tell a wrong answer from a right one"
    assert abs(values.mean() - expected) <= 5 * stderr + 1e-9 * abs(expected)


def reference_values():
    """Exact expected risks, computed apart from this project: (cell, value)."""
    with (ROOT / "tests/data/reference-values.csv").open() as file:
        for row in csv.DictReader(file):
            point = float(row["eta"]), int(row["steps"]), int(row["n"])
            cell = make_cell(
                row["construction"], row["algorithm"], *point, **json.loads(row["params"])
            )
            yield cell, float(row["expected_excess_risk"])


def run_python(*arguments, cwd=ROOT, root=ROOT, **environment):
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(root / "src"), str(ROOT / "tests")])}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, env=env | environment, capture_output=True, encoding="utf-8", check=False
    )


def least_squares(**changes):
    """A user's construction that is convex, 1-smooth and realizable, with ‖w_1 − w*‖ = 1."""

    def sample(rng, count, p):
        x = rng.choice([-1.0, 1.0], size=(count, p.d)) / np.sqrt(p.d)
        return x, x[:, 0]

    described = {
        "loss": _squared_residual,
        "gradient": lambda w, z, p: _residual(w, z) * z[0],
        "sample": sample,
        "start": lambda data, p: np.zeros(p.d),
        "risk": lambda w, p: np.sum((w - np.eye(p.d)[0]) ** 2) / (2 * p.d),
        "minimiser": lambda p: np.eye(p.d)[0],
        "parameters": {"d": 6},
        "convex": True,
        "smoothness": 1.0,
        "realizable": True,
        "start_distance": 1.0,
        "start_uses_sample": False,
    }
    return scolab.Construction(**described | changes)


def sparse_example(**changes):
    """The construction that `scolab new --kind sparse` writes, which is lemma19."""
    template = runpy.run_path(str(ROOT / "runners/commands/templates/sparse.txt"))
    return replace(template["construction"], **{"claim": None, "grid": {}} | changes)


def _sparse_margin(w, z):
    indices, values, label = z
    total = 0.0
    for k in range(len(indices)):
        total += values[k] * scolab.at(w, indices[k])
    return label * total


def _sparse_hinge_gradient(w, z, p):
    """It branches on w, and reads a repeated index after adding to it."""
    indices, values, label = z
    if _sparse_margin(w, z) < 1:
        for k in range(len(indices)):
            j = indices[k]
            scolab.add(w, j, p.decay * scolab.at(w, j) - label * values[k])


def _hinge_gradient(w, z, p):
    indices, values, label = z
    grad = np.zeros(len(w))
    if label * np.sum(values * w[indices]) < 1:
        for k in range(len(indices)):
            grad[indices[k]] += p.decay * w[indices[k]] - label * values[k]
    return grad


def sparse_hinge(**changes):
    """A user's sparse gradient that needs every precaution, on samples that are tuples."""

    def sample(rng, count, p):
        features = rng.integers(p.d, size=(count, 3)), rng.normal(size=(count, 3))
        return *features, rng.choice([-1.0, 1.0], size=count)

    described = {
        "loss": lambda w, z, p: max(0.0, 1 - z[2] * np.sum(z[1] * w[z[0]])),
        "gradient": _hinge_gradient,
        "sparse_gradient": _sparse_hinge_gradient,
        "sample": sample,
        "start": lambda data, p: np.linspace(-1, 1, p.d),
        "risk": lambda w, p: w @ w,
        "minimum_risk": 0,
        "parameters": {"d": 12, "decay": 0.3},
    }
    return scolab.Construction(**described | changes)


def _residual(w, z):
    x, y = z
    return np.sum(x * w) - y


def _squared_residual(w, z, p):
    return _residual(w, z) ** 2 / 2
