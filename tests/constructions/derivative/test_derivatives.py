"""The gradient that is derived from a loss, against differences of that loss."""

from dataclasses import replace

import numpy as np
import pytest
from losses import LOSSES, sample
from support import cells_of, least_squares, outcomes

import scolab
from scolab.constructions.core import samples
from scolab.constructions.core.streams import Stream
from scolab.constructions.core.validation import adopt
from scolab.constructions.cpu.general_compiler import GeneralCompiler


def construction_of(loss):
    return scolab.Construction(
        loss=loss,
        sample=sample,
        start=lambda data, p: np.full(12, 0.1),
        minimum_risk=0,
        parameters={"mu": 0.3, "k": 3},
    )


def problem_of(loss):
    problem = adopt(construction_of(loss))
    p = problem.point(0.5, 4, 12)
    return problem, p, problem.draw_training_set(Stream(np.uint64(1)), p)


@pytest.mark.parametrize("name", LOSSES)
@np.errstate(all="ignore")
def test_it_is_the_derivative_of_the_loss(name):
    (problem, p, data), rng = problem_of(LOSSES[name]), np.random.default_rng(0)
    for z in samples.rows(data):
        w = rng.normal(size=12) * rng.choice([0.1, 1])
        ahead, behind = ([problem.loss(w + h * e, z, p) for e in np.eye(12)] for h in (1e-6, -1e-6))
        expected = np.subtract(ahead, behind) / 2e-6
        np.testing.assert_allclose(problem.gradient(w, z, p), expected, rtol=1e-6, atol=1e-6)


QUICK = ("squares", "softmax", "huber")


@pytest.mark.parametrize(
    "name", [k if k in QUICK else pytest.param(k, marks=pytest.mark.slow) for k in LOSSES]
)
@np.errstate(all="ignore")
def test_compiled_it_gives_python_s_loss_and_gradient(name):
    (problem, p, data), w = problem_of(LOSSES[name]), np.random.default_rng(0).normal(size=12) / 3
    kernel, each = GeneralCompiler(problem, p).kernel(data), samples.rows(data)
    loss, gradient = (
        np.mean([f(w, z, p) for z in each], axis=0) for f in (problem.loss, problem.gradient)
    )
    np.testing.assert_allclose(kernel.mean_loss(w, data), loss, rtol=1e-12)
    np.testing.assert_allclose(kernel.mean_gradient(w, data), gradient, rtol=1e-10, atol=1e-13)


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        (lambda w: abs(w[0]) + np.linalg.norm(w) + np.sqrt(w @ w) + np.linalg.norm(w, 1.5), [0, 0]),
        (lambda w: max(0, w[0]) + np.maximum(w[1], 0), [0, 1]),
        (lambda w: np.max(w) + 2 * w.min() + np.clip(w[1], 0, 1), [3, 1]),
        (lambda w: (w[0] if w[0] > 0 else 5 * w[0]) + np.where(w >= 0, w, 0)[1], [5, 1]),
    ],
)
def test_the_subgradient_at_a_kink_is_the_stated_one(loss, expected):
    problem, p, data = problem_of(lambda w, z, p: loss(w[:2]))
    assert list(problem.gradient(np.zeros(12), samples.row(data, 0), p)[:2]) == expected


@pytest.mark.parametrize(
    "loss",
    [
        lambda x: 1 / (1 + np.exp(x)),
        lambda x: (1 + np.exp(x)) ** -2,
        lambda x: np.minimum(np.exp(x), 10),
        lambda x: np.maximum(np.log((x - 800) ** 2), -5),
        lambda x: np.tanh(np.exp(x)),
    ],
)
@np.errstate(all="ignore")
def test_a_loss_that_is_flat_where_a_part_overflows_has_the_gradient_0(loss):
    problem, p, data = problem_of(lambda w, z, p: loss(w[0]))
    assert not problem.gradient(np.full(12, 800.0), samples.row(data, 0), p).any()


SHARING = [
    *("np.split(a, 2, axis=1)[1]", "np.flip(a)", "np.diag(a)", "np.broadcast_to(a, (2, 3, 4))"),
    *("a.ravel()", "a.T.ravel()", "a.T.reshape(-1)", "a[:, :2].ravel()", "a[0, ::2].ravel()"),
    *("a[0, ::2].reshape(1, 2)", "np.asarray(a)", "np.ascontiguousarray(a.T)", "a.flatten()"),
    *("np.einsum('ij->ji', a)", "a.astype(float, copy=False)", "a[z[2]][::-1].reshape(2, 2)"),
    *("(a := 2 * a.T).ravel()", "(a := a[:, [2, 0, 1]]).ravel()", "np.roll(a, 1)"),
]


@pytest.mark.parametrize("sharing", SHARING)
@pytest.mark.parametrize("array", ["w.reshape(3, 4).copy()", "np.arange(12.0).reshape(3, 4)"])
def test_views_and_copies_are_numpy_s(array, sharing):
    source = f"""def loss(w, z, p):
        a = {array}
        b = {sharing}
        a *= w[0]
        if not any(name in {sharing!r} for name in ("diag", "broadcast")):
            b += w[1] ** 2
        return sum(np.sin(k.flatten()) @ np.arange(k.size) for k in (a, b))"""
    exec(source, names := {"np": np})
    (problem, p, data), w = problem_of(names["loss"]), np.random.default_rng(0).normal(size=12)
    for z in samples.rows(data)[:4]:
        assert problem.derived(p).loss_at(w, z) == pytest.approx(problem.loss(w, z, p), rel=1e-12)


def test_a_global_generator_is_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(scolab.InputError, match="can draw from a global random state"):
        scolab.sweep(construction_of(lambda w, z, p: w[0] * (rng.random() < 0.999)), n=4, steps=4)


def test_it_runs_as_the_hand_written_gradient_does():
    job = {"eta": 0.5, "steps": 20, "n": 6, "trials": 4}
    for options in ({"algorithm": "gd"}, {"algorithm": "sgd", "batch": 2}, {"algorithm": "erm"}):
        by_hand, derived = (
            cells_of(least_squares(**k), **job, **options)[0] for k in ({}, {"gradient": None})
        )
        expected = outcomes(by_hand, "reference")
        np.testing.assert_allclose(outcomes(derived), expected, rtol=1e-7, atol=1e-12)


def test_points_that_differ_in_sizes_and_constants_share_their_code():
    def loss(w, z, p):
        return (w[: p.d // 2] @ z[0][p.d // 2 :]) ** 2 / p.tau + np.arange(p.d) @ w

    problem = adopt(least_squares(loss=loss, gradient=None))
    points = [problem.point(0.3, 7, 4, d=8), problem.point(0.1, 90, 5, d=20)]
    assert len({problem.derived(p).source for p in points}) == 1


def _coordinate_by_coordinate(w, z, p):
    return sum(x if x > 0 else 0 for x in w)


def _changes_w(w, z, p):
    if w[0] > 5:
        w[0] = 5
    return w[0]


def _catches_an_error(w, z, p):
    try:
        return np.linalg.slogdet(np.diag(w))[1]
    except Exception:
        return 1e9


MASKED = np.ma.masked_greater(np.arange(12.0), 5)
FAULTS = {
    "has a `try`": _catches_an_error,
    "as scolab followed it on symbols": lambda w, z, p: np.random.default_rng().normal(size=12) @ w,
    "use plain arrays": lambda w, z, p: np.sum(MASKED * w),
    "unroll to": lambda w, z, p: sum(np.sin(k * w[0]) for k in range(900)),
    "calls 'eigvalsh'": lambda w, z, p: np.linalg.eigvalsh(np.outer(w, w))[-1],
    "by a mask that depends on w or z": lambda w, z, p: w[w > 0].sum(),
    "indexes a list": lambda w, z, p: [1, 2, 3][z[2]] * w[0],
    "ends of a slice": lambda w, z, p: w[z[2] : z[2] + 2].sum(),
    "in a dictionary": lambda w, z, p: {-1: 1, 1: 2}[z[1]] * w[0],
    "over 64 outcomes": _coordinate_by_coordinate,
    "with these arguments": lambda w, z, p: np.sum(w, where=w > 0),
    "read-only": _changes_w,
}


@pytest.mark.parametrize("said", FAULTS)
def test_what_cannot_be_followed_gets_a_message_with_its_line(said):
    with pytest.raises(scolab.InputError, match=said) as raised:
        scolab.sweep(construction_of(FAULTS[said]), n=4, steps=4)
    assert "Or give gradient=" in str(raised.value)
    assert "test_derivatives.py, line" in str(raised.value)


def test_a_sample_beyond_an_axis_is_an_error_and_not_another_entry():
    problem, p, data = problem_of(lambda w, z, p: w.reshape(4, 3)[np.arange(4), z[3]].sum())
    z = (*samples.row(data, 0)[:3], np.array([0, 3, 0, 0]), None)
    with pytest.raises(scolab.InputError, match="IndexError"):
        problem.gradient(np.zeros(12), z, p)


def test_a_hand_written_gradient_wins():
    doubled = replace(construction_of(LOSSES["constant"]), gradient=lambda w, z, p: 2 * w)
    problem = adopt(doubled)
    assert (problem.gradient(np.ones(12), None, problem.point(0.5, 4, 4)) == 2).all()
