"""The homogeneous models: their gradients, degrees, closed forms and kernels."""

from dataclasses import replace

import numpy as np
import pytest
from support import cells_of, label, measures, outcomes

import scolab
from scolab.constructions import BUILT_IN, example3, network, radial
from scolab.constructions.core.streams import Stream
from scolab.constructions.maths import architecture

NETWORKS = [
    {"layers": "20-5-1", "d": 19},
    {"layers": "6b-4-1", "activation": "leaky_relu", "loss": "logistic"},
    {"layers": "6-3-1", "power": 2, "loss": "hinge"},
    {"layers": "4-1", "activation": "linear", "u": 2},
    {"layers": "frob8r-row6b-pool2-17b-1", "normalized_activation": "tanh", "loss": "logistic"},
    {"layers": "pool2-row4br-frob5b-6-pool3-1", "normalized_activation": "sigmoid"},
    {"layers": "row5-frob5r-5-1", "power": 1.5, "u": 1.5},
]
MODELS = [
    *(("network", params) for params in NETWORKS),
    *(("radial", {"H": H, "u": u}) for H, u in ((3, 1), (3, 2), (4.5, 1), (2, 2))),
    *(("example3", {"H": H}) for H in (3, 4, 5)),
]


def some(name, params, count):
    problem = BUILT_IN[name]
    p, stream = problem.point(0.1, 8, 8, **params), Stream(np.uint64(5))
    return problem, p, problem.start(None, p, stream), problem.sample(stream, count, p)


@pytest.mark.parametrize("params", NETWORKS, ids=label)
def test_a_network_s_gradient_is_that_of_a_complex_step(params):
    _, p, w, (x, _) = some("network", params, 4)
    net = network.network_at(p)
    stepped = np.array([net.output(w + 1e-30j * e, x).imag * 1e30 for e in np.eye(len(w))]).T
    assert stepped.any()
    np.testing.assert_allclose([net.gradient(w, each) for each in x], stepped, atol=1e-12)


@pytest.mark.parametrize(("name", "params"), MODELS, ids=label)
@pytest.mark.slow
def test_the_premises_hold(name, params):
    found = scolab.check(name, params=params, n=4, steps=8, eta=0.01).set_index("premise")
    assert list(found.loc[["gradient", "homogeneity"], "verdict"]) == ["holds"] * 2
    assert "fails" not in set(found["verdict"])


@pytest.mark.parametrize(
    ("params", "degree"),
    [({}, 3), ({"power": 2}, 7), ({"power": 3, "layers": "4-1"}, 4), ({"u": 2}, 6)],
)
def test_the_degree_is_computed(params, degree):
    problem, p, w, data = some("network", params, 16)
    losses = [
        problem.sphere.loss(p).of(problem.sphere.margins(c * w[None], data, p)) for c in (1, 2)
    ]
    assert p.H == degree == pytest.approx(np.log2(losses[1].sum() / losses[0].sum()))


def test_the_numerical_test_of_the_degree_catches_a_bias():
    first, second = architecture.build("4b-1", 3, "relu", 1, "").layers
    architecture.verify_degree(architecture.Network((first, second), 1), 2)
    with pytest.raises(scolab.InputError, match="not 2-homogeneous"):
        architecture.verify_degree(architecture.Network((first, second._replace(bias=1)), 1), 2)


@pytest.mark.parametrize(
    "variant",
    [
        {"algorithm": "sgd"},
        {"algorithm": "gd", "step_kind": "effective", "schedule": "4/(t+3)", "n": 4},
        {"algorithm": "sgd", "batch": 5, "sampling": "reshuffle", "step_kind": "effective"},
    ],
    ids=label,
)
@pytest.mark.parametrize(("name", "params"), MODELS, ids=label)
def test_the_kernel_is_literal_sgd(name, params, variant):
    job = {"eta": 0.01, "steps": 300, "n": 11, "trials": 2, "params": params}
    [cell] = cells_of(name, **job | variant)
    cell = replace(cell, checkpoints=(1, 7, 256, 300), test_samples=32)
    found, expected = outcomes(cell), outcomes(cell, "reference")
    assert np.isfinite(found[..., 0]).all()
    assert np.ptp(found[..., 0], axis=1).any()
    np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-13)


def test_threads_and_checkpoints_change_nothing():
    [cell] = cells_of("network", eta=0.1, steps=40_000, n=50, trials=5)
    followed = outcomes(replace(cell, checkpoints=(3, 999, 40_000)), threads=2)
    np.testing.assert_array_equal(outcomes(cell, threads=1)[:, 0], followed[:, -1, 0])


@pytest.mark.parametrize("name", ["example3", "radial"])
def test_nothing_underflows_in_a_million_steps(name):
    [cell] = cells_of(name, eta=0.01, step_kind="effective", steps=10**6, n=20_000, trials=1)
    found = measures(cell)
    # Once the direction has settled, each step multiplies the norm by about 1 − 3·e·loss.
    expected = 1e6 * np.log10(1 - 0.03 * found["training_risk"])
    assert found["log10_norm"] == pytest.approx(expected, rel=0.05)
    assert found["log10_norm"] < -308 < 308 < found["log10_nominal_step"]
    assert 0 <= found["excess_risk"] < 0.01


@pytest.mark.parametrize("u", [1, 2])
def test_radial_s_closed_forms_and_constants(u):
    problem, p, v, data = some("radial", {"u": u, "d": 4, "p": 0.15}, 400_000)
    rows = np.array([v, np.eye(4)[0], -np.eye(4)[0]])
    margins, (excess, accuracy) = radial.margins(rows, data, p), radial.population(rows, p)
    np.testing.assert_allclose(np.mean(np.maximum(-margins, 0) ** u, 1), p.lo + excess, atol=2.5e-3)
    np.testing.assert_allclose(np.mean(margins > 0, axis=1), accuracy, atol=4e-3)
    known, z = radial.constants(p), (v, -1.0)
    steeper = problem.gradient(1.000001 * v, z, p) - problem.gradient(v, z, p)
    worst = problem.loss(v, z, p), np.linalg.norm(problem.gradient(v, z, p)), 1e6 * v @ steeper
    assert worst == pytest.approx(known[2:5], rel=1e-5)


def test_example_3_s_constants():
    p = example3.PROBLEM.point(0.1, 8, 1)
    assert example3.constants(p)[1:5] == pytest.approx((1, 2**1.5, 6 * 2**0.5, 12 * 2**0.5))
    assert example3.pl_constant(p) == pytest.approx(19.4593, abs=1e-4)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("network --set layers=8-8b-1", "bias of 8b would break homogeneity"),
        ("network --set layers=8r-1", "Only a normalized layer"),
        ("network --set layers=8-row8-1", "normalized ones first"),
        ("network --set layers=row4r-1", "needs 8 outputs"),
        ("network --set layers=pool3-1", "equal groups"),
        ("network --set layers=32-32", "32-32-1"),
        ("network --set layers=32x-1", "cannot read the layer"),
        ("network --set power=8 --set layers=4-4-4-1", "limits"),
        ("network --set H=4", "follows from"),
        ("network --set data=digits --n 1797", "none to test on"),
        ("network --set data=absent.csv", "no file"),
        ("network --set loss=hinge --rate 1/n --bound upper", "not known"),
        ("radial --iterate average", "Leave out --iterate"),
        ("radial --momentum 0.5", "Leave out --momentum"),
        ("radial+rare", "Run it alone"),
        ("radial --backend cuda", "no CUDA kernel"),
        ("rare --step-kind effective", "not a homogeneous model"),
        ("rare --metric accuracy", "unknown metric"),
    ],
)
def test_bad_input(scolab, line, message):
    ran = scolab(f"sweep --construction {line}")
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err
