"""Compiled code means what NumPy means, or is refused, on any branch and at any step."""

import dataclasses
import random

import numpy as np
import pytest
from numpy.random import randn

import scolab

LARGE = 2**62
JOB = {"algorithm": "sgd", "n": 8, "eta": 0.1, "steps": 64, "trials": 3, "iterate": "last"}


def with_gradient(gradient):
    """Its iterates go from 0 to near 3, so a branch on w[0] > 1 is taken only after some steps."""
    return scolab.Construction(
        loss=lambda w, z, p: np.sum((w - 3 - z) ** 2) / 2,
        gradient=gradient,
        sample=lambda rng, count, p: rng.normal(size=(count, 6)),
        start=lambda data, p: np.zeros(6),
        minimiser=lambda p: np.full(6, 3.0),
        risk=lambda w, p: np.sum((w - 3) ** 2) / 2 + 3,
    )


PLAIN = with_gradient(lambda w, z, p: w - 3 - z)


def assert_the_back_ends_agree(construction, **changes):
    compiled, python = (
        scolab.sweep(construction, **JOB | changes, backend=name).results
        for name in ("cpu", "reference")
    )
    assert set(compiled.status) == {"ok"}
    np.testing.assert_allclose(compiled.excess_risk, python.excess_risk, rtol=1e-7)


def with_known_differences(w, z, p):
    late = np.maximum(w - 1, 0)
    late[1:] += late[:-1]
    late[::-1] *= 0.5
    late -= late[::-1] / 4
    late[:3] -= late[2:5]
    np.subtract(late[1:], late[:-1], late[1:])
    high, low = w[0] > 1, w[1] > 1
    ranks = np.argsort(np.floor(w[:3]))
    late[w > 2] += 0.25 * (high + low) + 0.01 * ranks[0] + 0.01 * (3 << int(w[0] > 2))
    return w - 3 - z + late / 4 + 0.01 * w.reshape(2, 3).flat[4]


def test_the_known_differences_are_gone():
    assert_the_back_ends_agree(with_gradient(with_known_differences))


def natural_step(w, state, step, h):
    rows = step.gradients(w)
    return w - step.eta * np.linalg.lstsq(rows.T @ rows / len(rows), step.gradient(w))[0], state


def test_least_squares_has_numpy_s_cut_off():
    natural = scolab.Algorithm(update=natural_step)
    assert_the_back_ends_agree(PLAIN, algorithm=natural, batch=2, steps=16, trials=10)


def with_a_late_fault(w, z, p):
    g = w - 3 - z
    if w[0] > 1:
        if p.fault == 0:
            g[np.diff(w) > 0] = 0.0
        elif p.fault == 1:
            g[0] += g.reshape(2, 3).flat[6]
        elif p.fault == 2:
            g[0] += 1e-30 * (1 << (60 + p.n))
        elif p.fault == 3:  # no check knows of this one
            g[0] += 1e-19 * (p.n + LARGE + LARGE)
        elif p.fault == 5:
            g[0] += 1e-20 * (p.n * LARGE)
        else:  # a kink, on which every late iterate sits to within round-off
            g[1] += np.sign(np.sum(w * z) - np.sum((w * z)[::-1]))
    return g


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (0, "boolean index did not match"),
        (1, "index 6 is out of bounds"),
        (2, "does not fit in 64 bits"),
        (3, r"(?s)gradient gives other values compiled .* after \d+ steps.*p.n \+ LARGE"),
        (5, "a product of whole numbers does not fit"),
    ],
)
@pytest.mark.parametrize("algorithm", ["sgd", "gd"])
def test_a_fault_on_a_late_branch_is_refused(fault, said, algorithm):
    faulty = dataclasses.replace(with_gradient(with_a_late_fault), parameters={"fault": fault})
    with pytest.raises(scolab.InputError, match=said):
        scolab.sweep(faulty, **JOB | {"algorithm": algorithm})


def test_a_kink_raises_no_false_alarm():
    kinked = dataclasses.replace(with_gradient(with_a_late_fault), parameters={"fault": 4})
    assert set(scolab.sweep(kinked, **JOB).results.status) == {"ok"}


def overflowing_late(w, state, step, h):
    (total,) = state
    if step.t > 40:
        total = total + 1e-20 * (h.n + LARGE + LARGE)
    return w - step.eta * step.gradient(w), (total,)


def test_an_update_is_replayed_to_the_end_with_its_state():
    late = scolab.Algorithm(name="late", update=overflowing_late, state=lambda w, h: (0.0,))
    with pytest.raises(
        scolab.InputError, match=r"late: update gives other .* in step [4-6]\d"
    ) as e:
        scolab.sweep(PLAIN, **JOB | {"algorithm": late})
    assert "total = total + 1e-20" in str(e.value)


def wrapped_around(n):
    doubled = n + LARGE + LARGE
    return doubled / 1e19


def test_a_late_difference_in_the_loss_is_traced_to_its_line_in_a_helper():
    def loss(w, z, p):
        return np.sum((w - 3 - z) ** 2) / 2 + (wrapped_around(p.n) if w[0] > 1 else 0.0)

    with pytest.raises(scolab.InputError, match="loss gives other values") as refusal:
        scolab.sweep(dataclasses.replace(PLAIN, loss=loss), **JOB)
    assert "doubled = n + LARGE + LARGE" in str(refusal.value)


def kick(w):
    return randn(len(w))


@pytest.mark.parametrize(
    "noise", [lambda w: np.random.randn(len(w)), lambda w: random.random(), kick]
)
@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_a_global_random_state_is_refused_on_any_branch(noise, backend):
    def update(w, state, step, h):
        return w - step.eta * step.gradient(w) + (noise(w) if step.t > 1000 else 0.0), state

    with pytest.raises(scolab.InputError, match=r"global random state.*step\.normal"):
        scolab.sweep(PLAIN, **JOB | {"algorithm": scolab.Algorithm(update=update)}, backend=backend)
    noisy = with_gradient(lambda w, z, p: w - z + (noise(w) if w[0] > 1000 else 0.0))
    with pytest.raises(scolab.InputError, match="gradient can draw from a global random state"):
        scolab.sweep(noisy, **JOB, backend=backend)
